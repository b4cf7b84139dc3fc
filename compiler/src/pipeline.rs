//! The per-definition compilation pipeline, and the merge of the job results.

mod inline_assembly;

use llc_backend::Target;
use llc_backend::features::{Subtarget, SubtargetRequest};
use llc_dwarf::{DebugWriter, FunctionDebugInfo, IrFile};
use llc_ir::{
    Attachment, Body, CodegenOptions, DebugInfo, Diagnostic, GlobalId, Module, OptLevel, Position, Result, Source,
};
use llc_linkage::{Fragment, Merge, Plan, SnippetLayout};
use llc_opt::{Listing, Optimizer, Printer};

use crate::driver::{Artifact, catch_panic};
use crate::error_limit::ErrorLimit;
use crate::forbidden_calls::ForbiddenCalls;
use crate::inputs::SourceMap;
use crate::jobs::JobQueue;
use crate::timing::{JobStage, StageTimes, Stopwatch};
use crate::{Architecture, Format, Options};

/// State shared by all worker threads.
pub(crate) struct Pipeline<'a> {
    module: &'a Module,
    source: &'a dyn Source,
    plan: &'a Plan<'a>,
    options: &'a Options<'a>,
    codegen: &'a CodegenOptions,
    pub optimizer: Optimizer<'a>,
    target: Box<dyn Target>,
    code_cache: llc_lower::CodeCache,
    debug: Option<DebugWriter<'a>>,
    sources: &'a SourceMap<'a>,
    forbidden_calls: ForbiddenCalls,
    pub error_limit: ErrorLimit<'a>,
}

/// One thread's scratch buffers and job results.
#[derive(Default)]
pub(crate) struct Worker {
    scratch: Scratch,
    fragments: Vec<(GlobalId, Fragment)>,
    pub function_debug_info: Vec<(GlobalId, FunctionDebugInfo)>,
    assembly: Vec<(GlobalId, inline_assembly::PendingFunction)>,
    listings: Vec<(GlobalId, String)>,
    ir_listings: Vec<(GlobalId, Listing)>,
    pub diagnostics: Vec<(GlobalId, Diagnostic)>,
    pub times: StageTimes,
}

#[derive(Default)]
struct Scratch {
    body: Body,
    optimizer: llc_opt::Scratch,
    lower: llc_lower::Scratch,
    debug: llc_dwarf::ThreadBuffers,
}

impl<'a> Pipeline<'a> {
    pub fn new(
        sources: &'a SourceMap<'a>,
        module: &'a Module,
        source: &'a dyn Source,
        plan: &'a Plan<'a>,
        codegen: &'a CodegenOptions,
        options: &'a Options<'a>,
    ) -> Result<Self> {
        let target = (Architecture::from_info(module.target).get_backend().create_target)(module, codegen)?;
        let debug = match options.debug_info {
            DebugInfo::Strip => None,
            DebugInfo::Source => DebugWriter::from_metadata(module, source, plan),
            DebugInfo::Ir => Some(DebugWriter::from_ir_files(module, source, plan, index_ir_files(sources, options)?)),
        };
        Ok(Self {
            module,
            source,
            plan,
            options,
            sources,
            codegen,
            target,
            code_cache: Default::default(),
            debug,
            optimizer: Optimizer::new(module, source, codegen.level, &options.optimiser, options.time_passes, sources),
            forbidden_calls: ForbiddenCalls::new(module),
            error_limit: ErrorLimit::new(module),
        })
    }

    /// Compiles every definition, and returns the workers that hold the results.
    pub fn compile_definitions(&self, input_size: usize) -> Vec<Worker> {
        let module = self.module;
        // Above `-O0`, each function counts once when it is read and once when its code is generated.
        let is_optimising = self.codegen.level > OptLevel::None;
        let mut queue = JobQueue::new(module, input_size, self.options, is_optimising);
        let definitions = || module.globals.keys().filter(|&id| module.globals[id].is_definition);
        queue.run_largest_first(definitions().collect(), |worker, id| match module.globals[id].as_function() {
            Some(_) => self.run_job(worker, id, Self::read_function),
            None => self.run_job(worker, id, Self::compile_initializer),
        });
        if is_optimising {
            queue.run_in_order(self.optimizer.schedule_functions(), |worker, id| {
                self.run_job(worker, id, Self::simplify_function)
            });
            self.plan.discard_dead_definitions(self.optimizer.find_live_globals());
            let functions = definitions().filter(|&id| module.globals[id].as_function().is_some());
            queue.run_largest_first(functions.collect(), |worker, id| self.run_job(worker, id, Self::finish_function));
        }
        let mut workers = queue.into_states();
        for worker in &mut workers {
            worker.fragments.retain(|entry| !self.plan.is_discarded(entry.0));
            worker.function_debug_info.retain(|entry| !self.plan.is_discarded(entry.0));
            worker.ir_listings.retain(|entry| !self.plan.is_discarded(entry.0));
            worker.listings.retain(|entry| !self.plan.is_discarded(entry.0));
        }
        workers
    }

    fn run_job(&self, worker: &mut Worker, id: GlobalId, job: impl FnOnce(&Self, &mut Worker, GlobalId) -> Result<()>) {
        let global = &self.module.globals[id];
        let result = catch_panic(|| job(self, worker, id));
        let warnings = worker.scratch.body.warnings.drain(..);
        worker.diagnostics.extend(warnings.map(|warning| (id, warning)));
        if let Err(mut error) = result {
            error.global.get_or_insert_with(|| global.get_display_name());
            if error.position == Position::NONE {
                error.position = global.position;
            }
            worker.diagnostics.push((id, *error));
            self.error_limit.add_failure(id);
            worker.scratch = Scratch::default(); // A failed pass may leave its buffers in an inconsistent state.
        }
    }

    fn compile_initializer(&self, worker: &mut Worker, id: GlobalId) -> Result<()> {
        if !self.error_limit.is_within_limit(id) {
            return Ok(());
        }
        let mut stopwatch = Stopwatch::from_options(self.options);
        let value = self.source.read_initializer(id, &mut worker.scratch.body)?;
        self.optimizer.record_initializer(id, &worker.scratch.body, value);
        if self.options.format == Format::LlvmIr {
            worker.ir_listings.push((id, self.create_printer().print_initializer(id, &worker.scratch.body, value)?));
        }
        worker.fragments.push((id, Fragment::from_initializer(self.plan, id, &worker.scratch.body, value)?));
        worker.times[JobStage::Data as usize] += stopwatch.take_elapsed();
        Ok(())
    }

    fn read_function(&self, worker: &mut Worker, id: GlobalId) -> Result<()> {
        self.optimise_and_compile(worker, id, |body, scratch| self.optimizer.read_function(id, body, scratch))
    }

    /// Runs regardless of the error limit, because other jobs may wait for the result.
    fn simplify_function(&self, worker: &mut Worker, id: GlobalId) -> Result<()> {
        let mut stopwatch = Stopwatch::from_options(self.options);
        self.optimizer.simplify_function(id, &mut worker.scratch.optimizer);
        worker.times[JobStage::Prepare as usize] += stopwatch.take_elapsed();
        Ok(())
    }

    fn finish_function(&self, worker: &mut Worker, id: GlobalId) -> Result<()> {
        let can_use_vectors = || {
            let request = SubtargetRequest {
                module: self.module,
                options: self.codegen,
                attributes: &self.module.globals[id].attributes,
            };
            Subtarget::new(&*self.target, &request).is_ok_and(|subtarget| !subtarget.avoids_vector_registers)
        };
        self.optimise_and_compile(worker, id, |body, scratch| {
            Ok(self.plan.has_definition(id) && self.optimizer.finish_function(id, body, scratch, &can_use_vectors))
        })
    }

    /// `optimise` returns whether the body is ready for code generation.
    fn optimise_and_compile(
        &self,
        worker: &mut Worker,
        id: GlobalId,
        optimise: impl FnOnce(&mut Body, &mut llc_opt::Scratch) -> Result<bool>,
    ) -> Result<()> {
        let mut stopwatch = Stopwatch::from_options(self.options);
        let Scratch { body, optimizer, .. } = &mut worker.scratch;
        let is_ready = self.error_limit.is_within_limit(id) && optimise(body, optimizer)?;
        worker.times[JobStage::Prepare as usize] += stopwatch.take_elapsed();
        if !is_ready || !self.plan.has_definition(id) {
            return Ok(());
        }
        self.forbidden_calls.check_body(body)?;
        self.generate_code(worker, id, &[])
    }

    /// `snippet_layouts` is empty until the function's assembly templates have been measured.
    fn generate_code(&self, worker: &mut Worker, id: GlobalId, snippet_layouts: &[SnippetLayout]) -> Result<()> {
        let mut stopwatch = Stopwatch::from_options(self.options);
        let Scratch { body, lower, debug: debug_scratch, .. } = &mut worker.scratch;
        if self.options.format == Format::LlvmIr {
            worker.ir_listings.push((id, self.create_printer().print_function(id, body)?));
            return Ok(());
        }
        let Self { module, source, plan, codegen, .. } = *self;
        let has_metadata = module.globals[id].find_attachment(Attachment::Debug).is_some();
        let debug = self.debug.is_some() && (has_metadata || self.options.debug_info == DebugInfo::Ir);
        let context = llc_lower::Context {
            module,
            source,
            plan,
            target: &*self.target,
            options: codegen,
            code_cache: &self.code_cache,
            debug,
            snippet_layouts,
        };
        if self.options.format == Format::Clif {
            worker.listings.push((id, llc_lower::format_clif(&context, lower, id, body)? + "\n"));
            return Ok(());
        }
        let code = llc_lower::compile_function(&context, lower, id, body)?;
        worker.times[JobStage::Code as usize] += stopwatch.take_elapsed();
        if snippet_layouts.is_empty()
            && let Some(pending) = self.defer_function(id, body, &code)
        {
            let is_naked = pending.0.is_naked;
            worker.assembly.push((id, pending));
            if !is_naked {
                return Ok(());
            }
        }

        worker
            .function_debug_info
            .extend(self.debug.as_ref().map(|writer| (id, writer.describe_function(id, body, &code, debug_scratch))));
        worker.fragments.push((id, Fragment::from_function(self.plan, id, body, code)?));
        worker.times[JobStage::Tables as usize] += stopwatch.take_elapsed();
        Ok(())
    }

    fn create_printer(&self) -> Printer<'a> {
        Printer::new(self.module, self.source, self.sources)
    }

    pub fn merge_results(
        &self,
        workers: &mut [Worker],
        function_debug_info: &[FunctionDebugInfo],
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Artifact<'a>> {
        if self.options.format == Format::Clif {
            return Ok(Artifact::Text(drain_in_source_order(workers, |worker| &mut worker.listings).collect()));
        }
        if self.options.format == Format::LlvmIr {
            let listings = workers.iter_mut().flat_map(|worker| std::mem::take(&mut worker.ir_listings)).collect();
            return Ok(Artifact::Text(self.create_printer().print_module(listings, |id| !self.plan.is_discarded(id))));
        }
        let mut fragments: Vec<_> = self.module.globals.keys().map(|_| Fragment::default()).collect();
        for (id, fragment) in workers.iter_mut().flat_map(|worker| std::mem::take(&mut worker.fragments)) {
            fragments[id.as_u32() as usize] = fragment;
        }
        let assemble = |text: &[u8]| self.assemble_text(text);
        let name = self.sources.inputs[0].name.as_bytes();
        let merge = || Merge::from_fragments(self.plan, self.source, name, fragments, &assemble);
        let (merged, debug) = match &self.debug {
            Some(writer) => rayon::join(merge, || writer.build_sections(function_debug_info)),
            None => (merge(), Ok(Vec::new())),
        };
        let object = merged?.finish_object(debug.map_err(|warning| warnings.push(*warning)).unwrap_or_default())?;
        Ok(match self.options.format {
            Format::Object => Artifact::Object(object),
            Format::Assembly => {
                object.validate_assembly(self.plan)?;
                Artifact::Assembly(object)
            }
            Format::LlvmIr | Format::Clif | Format::Nothing => Artifact::Text(Vec::new()),
        })
    }
}

/// Drains the list that `select_list` returns from every worker, and yields the entries sorted by `GlobalId`.
pub(crate) fn drain_in_source_order<T>(
    workers: &mut [Worker],
    select_list: impl Fn(&mut Worker) -> &mut Vec<(GlobalId, T)>,
) -> impl Iterator<Item = T> {
    let mut entries: Vec<_> = workers.iter_mut().flat_map(|worker| std::mem::take(select_list(worker))).collect();
    entries.sort_by_key(|entry| entry.0);
    entries.into_iter().map(|entry| entry.1)
}

fn index_ir_files<'a>(sources: &SourceMap<'a>, options: &Options<'a>) -> Result<Vec<IrFile<'a>>> {
    let mut files = Vec::new();
    for (input, range) in sources.inputs.iter().zip(sources.positions.get_ranges()) {
        if llc_reader::is_bitcode(input.bytes) {
            let message = "`-g` requires textual IR: bitcode has no source lines";
            return Err(Diagnostic::new_unsupported(range.relocate_position(Position::NONE), message)
                .with_help("convert it to textual IR with `llvm-dis`, or omit `-g`"));
        }
        files.push(IrFile::new(options.directory.as_bytes(), input.name.as_bytes(), input.bytes, range.start));
    }
    Ok(files)
}
