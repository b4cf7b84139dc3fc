//! The module-level state that all threads share.

use std::sync::OnceLock;

use cranelift_entity::EntityRef;
use llc_ir::{GlobalId, LibraryFunction, Module, OptLevel, Source};

use crate::constant_globals::ConstantGlobals;
use crate::diagnostics::Diagnostics;
use crate::inline::InlineCandidate;
use crate::interprocedural::{CallGraph, InferredAttributes};
use crate::{InputText, OptimizerOptions};

pub struct ModuleContext<'a> {
    pub module: &'a Module,
    pub source: &'a dyn Source,
    pub level: OptLevel,
    pub prefers_size: bool,
    pub diagnostics: Diagnostics<'a>,
    pub constant_globals: ConstantGlobals,
    /// Set once every definition has been read.
    pub call_graph: OnceLock<CallGraph>,
    links_libc: OnceLock<bool>,
    /// Indexed by global id. Empty at `-O0`.
    summaries: Box<[OnceLock<FunctionSummary>]>,
}

/// What the callers of a simplified function may use.
pub struct FunctionSummary {
    pub attributes: InferredAttributes,
    /// The body to inline, or the reason why there is none.
    pub candidate: Result<Box<InlineCandidate>, &'static str>,
}

impl Default for FunctionSummary {
    fn default() -> Self {
        Self { attributes: InferredAttributes::default(), candidate: Err("it is excluded from optimisation") }
    }
}

impl<'a> ModuleContext<'a> {
    pub fn new(
        module: &'a Module,
        source: &'a dyn Source,
        level: OptLevel,
        options: &'a OptimizerOptions,
        measures_time: bool,
        input: &'a dyn InputText,
    ) -> Self {
        let summaries = module.globals.keys().filter(|_| level > OptLevel::None).map(|_| OnceLock::new()).collect();
        Self {
            module,
            source,
            level,
            prefers_size: options.prefers_size,
            diagnostics: Diagnostics::new(options, measures_time, input),
            constant_globals: ConstantGlobals::new(module),
            call_graph: OnceLock::new(),
            links_libc: OnceLock::new(),
            summaries,
        }
    }

    #[inline]
    pub fn get_call_graph(&self) -> Option<&CallGraph> {
        self.call_graph.get()
    }

    /// Returns the summary of `function` if its rank in the bottom-up order is below `rank_limit`, waiting for it if
    /// necessary. The result is therefore independent of thread scheduling.
    #[inline]
    pub fn get_summary(&self, function: GlobalId, rank_limit: u32) -> Option<&FunctionSummary> {
        (self.get_call_graph()?.get_rank(function) < rank_limit).then(|| self.summaries[function.index()].wait())
    }

    /// Whether the module already needs the C library, so that a new call of `memset` cannot break its link.
    pub fn links_libc(&self) -> bool {
        use LibraryFunction::{Allocate, Printf};
        *self.links_libc.get_or_init(|| {
            let mut declarations = self.module.globals.values().filter_map(LibraryFunction::from_declaration);
            declarations.any(|function| matches!(function, Allocate | Printf)) && self.module.can_call_libc()
        })
    }

    /// Has no effect if `function` already has a summary.
    pub fn publish_summary(&self, function: GlobalId, summary: FunctionSummary) {
        self.summaries[function.index()].get_or_init(|| summary);
    }
}
