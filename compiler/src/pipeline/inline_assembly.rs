//! Generates the code of functions with inline assembly again, once the assembler has measured their templates.

use llc_ir::{Body, FunctionFlags, GlobalId, Result};
use llc_linkage::{FunctionAssembly, MachineCode};
use rayon::prelude::*;

use super::{Pipeline, Worker, drain_in_source_order};
use crate::Architecture;

/// A function with assembly, and its optimised body unless it is naked.
pub(super) type PendingFunction = (FunctionAssembly, Option<Body>);

impl Pipeline<'_> {
    /// Returns what the second pass needs of the function `id`, if `code` has assembly.
    pub(super) fn defer_function(&self, id: GlobalId, body: &Body, code: &MachineCode) -> Option<PendingFunction> {
        code.assembly.first()?;
        let is_naked = self.module.globals[id].attributes.flags.contains(FunctionFlags::NAKED);
        let body = (!is_naked).then(|| Body { warnings: Vec::new(), ..body.clone() });
        Some((FunctionAssembly { function: id, snippets: code.assembly.clone(), is_naked }, body))
    }

    pub fn compile_inline_assembly(&self, workers: &mut Vec<Worker>) -> Result<()> {
        let pending = drain_in_source_order(workers, |worker| &mut worker.assembly);
        let (functions, bodies): (Vec<_>, Vec<_>) = pending.filter(|it| !self.plan.is_discarded(it.0.function)).unzip();
        if functions.iter().all(|function| function.is_naked) {
            return Ok(());
        }
        let layouts = llc_linkage::measure_templates(self.plan, &functions, &|text| self.assemble_text(text))?;
        let mut remaining = &layouts[..];
        let jobs: Vec<_> = (functions.iter().zip(bodies))
            .filter_map(|(it, body)| Some((it.function, body?, remaining.split_off(..it.snippets.len())?)))
            .collect();
        let run_job = |mut worker: Worker, (id, body, layouts)| {
            worker.scratch.body = body;
            self.run_job(&mut worker, id, |this, worker, id| this.generate_code(worker, id, layouts));
            worker
        };
        match workers.len() {
            1 => workers.push(jobs.into_iter().fold(Worker::default(), run_job)),
            _ => workers.par_extend(jobs.into_par_iter().fold(Worker::default, run_job)),
        }
        Ok(())
    }

    pub(super) fn assemble_text(&self, text: &[u8]) -> Result<Vec<u8>, String> {
        let architecture = Architecture::from_info(self.module.target);
        self.options.assembler.assemble(architecture, &self.target.get_asm_syntax().convert_to_gnu_syntax(text))
    }
}
