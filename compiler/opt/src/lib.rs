//! The optimiser of llc-rs. Cranelift's mid-end optimiser is disabled.
//!
//! Every pass runs in near-linear time, and no decision depends on node ids or debug records.

mod aggregate_params;
mod alias_analysis;
mod branch_merging;
mod cloning;
mod constant_globals;
mod constant_intrinsics;
mod context;
mod dce;
mod debug_records;
mod debug_spill_slots;
mod diagnostics;
mod div_rem_pairs;
mod dse;
mod duplication;
mod edges;
mod editor;
mod effects;
mod expected_values;
mod function_classifier;
mod gvn;
mod if_conversion;
mod inline;
mod instcombine;
mod interprocedural;
mod jump_threading;
mod lifetime_markers;
mod lookup_tables;
mod loops;
mod mem2reg;
mod pipeline;
mod printer;
mod reinterpret;
mod scalarisation;
mod simplify_cfg;
mod simplify_libcalls;
mod sinking;
mod slp;
mod sroa;
mod ssa;
mod store_sinking;
mod tail_recursion;
mod verifier;

use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cranelift_entity::{EntityRef, EntitySet};
use llc_ir::{Body, FunctionFlags, GlobalId, Linkage, Module, OptLevel, Position, Result, Source, Value};

use crate::context::{FunctionSummary, ModuleContext};
pub use crate::diagnostics::Pass;
use crate::editor::Editor;
use crate::function_classifier::{FunctionClassifier, OptimisationState};
use crate::inline::InlineCandidate;
use crate::interprocedural::{CallGraph, References};
pub use crate::printer::{Listing, Printer};

/// The options of the optimiser other than its level.
#[derive(Clone, Debug, Default)]
pub struct OptimizerOptions {
    /// `-Os` and `-Oz`: treat every function as `optsize`.
    pub prefers_size: bool,
    /// The passes after which each function is printed to the log.
    pub print_after: Vec<Pass>,
    /// The passes whose decisions are written to the log.
    pub remarks: Vec<Pass>,
}

/// The text that the positions of a module refer to.
pub trait InputText: Sync {
    /// Returns the name and the contents of the input that contains `position`, and the byte offset within it.
    fn locate_position(&self, position: Position) -> Option<(&str, &[u8], usize)>;
}

/// Reads and optimises the functions of one module. Shared by all threads.
///
/// Each phase must end before the next one starts. At `-O0`, only the first is required.
///
/// 1. [`Self::read_function`] or [`Self::record_initializer`] for every definition.
/// 2. [`Self::simplify_function`] for each result of [`Self::schedule_functions`], started in that order.
/// 3. [`Self::finish_function`] for each deferred function in the result of [`Self::find_live_globals`].
pub struct Optimizer<'a> {
    context: ModuleContext<'a>,
    classifier: FunctionClassifier<'a>,
    has_debug_metadata: bool,
    /// Indexed by global id. Empty at `-O0`.
    definitions: Box<[Mutex<Definition>]>,
}

#[derive(Default)]
struct Definition {
    references: References,
    deferred: Option<DeferredFunction>,
}

struct DeferredFunction {
    /// `None` if the body is that of the function's inline candidate.
    body: Option<Box<Body>>,
    state: OptimisationState,
}

/// Per-thread reusable buffers.
#[derive(Default)]
pub struct Scratch {
    tables: editor::EditorTables,
    passes: pipeline::PassManager,
    cloner: cloning::BodyCloner,
}

impl<'a> Optimizer<'a> {
    pub fn new(
        module: &'a Module,
        source: &'a dyn Source,
        level: OptLevel,
        options: &'a OptimizerOptions,
        measures_time: bool,
        input: &'a dyn InputText,
    ) -> Self {
        Self {
            context: ModuleContext::new(module, source, level, options, measures_time, input),
            classifier: FunctionClassifier::new(module, level),
            has_debug_metadata: !module.get_named_metadata("llvm.dbg.cu").is_empty(),
            definitions: module.globals.keys().filter(|_| level > OptLevel::None).map(|_| Mutex::default()).collect(),
        }
    }

    /// Returns the printed functions and the remarks, in the order of the functions.
    pub fn take_log(&self) -> String {
        self.context.diagnostics.take_log()
    }

    /// Returns the time of each pass that ran, summed over all threads.
    pub fn get_pass_times(&self) -> Vec<(Pass, Duration)> {
        self.context.diagnostics.get_pass_times()
    }

    /// Ignores mutex poisoning: the job that panicked reports the panic.
    fn lock_definition(&self, id: GlobalId) -> MutexGuard<'_, Definition> {
        self.definitions[id.index()].lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Records the globals that the initialiser `value` of `global` refers to.
    pub fn record_initializer(&self, global: GlobalId, body: &Body, value: Value) {
        if self.context.level > OptLevel::None {
            self.lock_definition(global).references = References::from_initializer(body, value);
        }
    }

    /// Reads `function` into `body`. Returns `true` if `body` is ready for code generation, or `false` if the function
    /// is deferred to the later phases.
    pub fn read_function(&self, function: GlobalId, body: &mut Body, scratch: &mut Scratch) -> Result<bool> {
        self.context.source.read_body(function, body)?;
        let state = self.classifier.classify_function(function, body);
        let is_deferred = self.context.level > OptLevel::None && self.should_defer(function, state);
        if !is_deferred {
            self.run_final_passes(function, body, state, scratch, &|| false);
        } else if self.is_optimisable(function, state) {
            scratch.passes.run_early_passes(&mut Editor::new(&self.context, function, 0, body, &mut scratch.tables));
        }
        if self.context.level > OptLevel::None {
            let references = References::from_function(self.context.module, body);
            let deferred =
                is_deferred.then(|| DeferredFunction { body: Some(scratch.cloner.compact_body(body)), state });
            *self.lock_definition(function) = Definition { references, deferred };
        }
        Ok(!is_deferred)
    }

    fn is_optimisable(&self, function: GlobalId, state: OptimisationState) -> bool {
        let flags = self.context.module.globals[function].attributes.flags;
        state == OptimisationState::Unoptimised
            && self.context.level > OptLevel::None
            && !flags.intersects(FunctionFlags::OPT_NONE | FunctionFlags::NAKED)
    }

    /// In a module that LLVM has optimised, inlining and global DCE would seldom justify the memory for all bodies.
    fn has_summary(&self, function: GlobalId, state: OptimisationState) -> bool {
        let flags = self.context.module.globals[function].attributes.flags;
        self.is_optimisable(function, state)
            || state == OptimisationState::Optimised
                && !flags.intersects(FunctionFlags::OPT_NONE | FunctionFlags::NAKED)
                && (flags.contains(FunctionFlags::ALWAYS_INLINE) || !self.classifier.is_module_optimised())
    }

    /// The debug information of a function depends on which variables are discarded.
    fn should_defer(&self, function: GlobalId, state: OptimisationState) -> bool {
        self.has_summary(function, state) || self.has_debug_metadata
    }

    /// Calls `analyse` with the references of all globals, indexed by global id.
    fn with_references<T>(&self, analyse: impl FnOnce(&mut [References]) -> T) -> T {
        let ids = || self.context.module.globals.keys();
        let mut references: Vec<_> = ids().map(|id| mem::take(&mut self.lock_definition(id).references)).collect();
        let result = analyse(&mut references);
        ids().zip(references).for_each(|(id, references)| self.lock_definition(id).references = references);
        result
    }

    fn get_call_graph(&self) -> &CallGraph {
        let ModuleContext { module, source, .. } = self.context;
        self.context
            .call_graph
            .get_or_init(|| self.with_references(|references| CallGraph::new(module, source, references)))
    }

    /// Returns the live function definitions in bottom-up order.
    pub fn schedule_functions(&self) -> &[GlobalId] {
        &self.get_call_graph().bottom_up_order
    }

    /// Inlines the callees of `function` and simplifies it. May wait for the functions that precede it in the schedule.
    pub fn simplify_function(&self, function: GlobalId, scratch: &mut Scratch) {
        /// Releases the threads that wait for the summary, even after a panic.
        struct SummaryGuard<'a, 'b>(&'a ModuleContext<'b>, GlobalId);

        impl Drop for SummaryGuard<'_, '_> {
            fn drop(&mut self) {
                self.0.publish_summary(self.1, FunctionSummary::default());
            }
        }

        let (context, _guard) = (&self.context, SummaryGuard(&self.context, function));
        let Definition { references, deferred } = &mut *self.lock_definition(function);
        let Some(DeferredFunction { body: stored_body, state }) = deferred.take() else { return };
        let Some(mut body) = stored_body else { return };
        if !self.has_summary(function, state) {
            *deferred = Some(DeferredFunction { body: Some(body), state });
            return;
        }
        let Scratch { tables, passes, cloner } = scratch;
        let editor = &mut Editor::new(context, function, self.get_call_graph().get_rank(function), &mut body, tables);
        let original_size = references.instruction_count as usize;
        let inlined_size = self.is_optimisable(function, state).then(|| passes.run_inliner(editor, cloner));
        let (attributes, summary) = passes.summarise_function(editor, original_size + inlined_size.unwrap_or(0));
        if inlined_size.is_some() {
            body = cloner.compact_body(&body);
            *references = References::from_function(context.module, &body);
        }
        let (body, candidate) = match summary {
            Ok(summary) => (None, Ok(Box::new(InlineCandidate { id: function, body: *body, summary }))),
            Err(reason) => (Some(body), Err(reason)),
        };
        *deferred = Some(DeferredFunction { body, state });
        context.publish_summary(function, FunctionSummary { attributes, candidate });
    }

    /// Returns the globals that are still referenced or exported. The other definitions must be discarded.
    pub fn find_live_globals(&self) -> EntitySet<GlobalId> {
        let (module, roots) = (self.context.module, &self.get_call_graph().roots);
        self.with_references(|references| {
            // The body of an `available_externally` function is used only through its inlined copies.
            let is_emitted = |id| module.globals[id].linkage != Linkage::AvailableExternally;
            for id in self.schedule_functions().iter().filter(|&&id| !is_emitted(id)) {
                references[id.index()].uses.clear();
            }
            interprocedural::find_live_globals(module, roots, references)
        })
    }

    /// Replaces `body` with the final body of `function`. Returns `false` if `function` was not deferred.
    /// `can_use_vectors` returns whether its target features permit new vector instructions.
    pub fn finish_function(
        &self,
        function: GlobalId,
        body: &mut Body,
        scratch: &mut Scratch,
        can_use_vectors: &dyn Fn() -> bool,
    ) -> bool {
        let Some(deferred) = self.lock_definition(function).deferred.take() else { return false };
        let find_candidate = || self.context.get_summary(function, u32::MAX)?.candidate.as_ref().ok();
        match deferred.body {
            Some(stored_body) => *body = *stored_body,
            None => scratch.cloner.clone_body(&find_candidate().expect("the candidate owns the body").body, body),
        }
        self.run_final_passes(function, body, deferred.state, scratch, can_use_vectors);
        true
    }

    fn run_final_passes(
        &self,
        function: GlobalId,
        body: &mut Body,
        state: OptimisationState,
        scratch: &mut Scratch,
        can_use_vectors: &dyn Fn() -> bool,
    ) {
        let flags = self.context.module.globals[function].attributes.flags;
        let skips_optimisation = self.context.level == OptLevel::None || flags.contains(FunctionFlags::OPT_NONE);
        if flags.contains(FunctionFlags::NAKED) || state == OptimisationState::Optimised && skips_optimisation {
            return;
        }
        let (is_optimisable, passes) = (self.is_optimisable(function, state), &mut scratch.passes);
        let rank_limit = if is_optimisable { u32::MAX } else { 0 };
        let editor = &mut Editor::new(&self.context, function, rank_limit, body, &mut scratch.tables);
        match state {
            OptimisationState::Unoptimised if is_optimisable => passes.run_late_passes(editor, can_use_vectors),
            OptimisationState::Unoptimised => {
                passes.run_o0_passes(editor);
                debug_spill_slots::insert_debug_spill_slots(editor);
            }
            OptimisationState::Optimised => pipeline::run_codegen_prepare(editor),
            OptimisationState::OptimisationDisabled => {
                passes.run_mandatory_passes(editor);
                debug_spill_slots::insert_debug_spill_slots(editor);
            }
        }
        if cfg!(debug_assertions) {
            verifier::verify_body(editor.types, editor);
        }
    }
}
