//! The pass pipelines.

mod late;

use llc_ir::cfg::{DominatorTree, LoopInfo};
use llc_ir::{Op, OptLevel, TailCallKind};

use crate::aggregate_params::split_aggregate_params;
use crate::alias_analysis::AliasAnalysis;
use crate::cloning::BodyCloner;
use crate::constant_intrinsics::lower_constant_intrinsics;
use crate::dce::DeadCodeElimination;
use crate::debug_spill_slots::remove_stale_names;
use crate::diagnostics::Pass;
use crate::dse::eliminate_dead_stores;
use crate::duplication::BlockDuplicator;
use crate::editor::Editor;
use crate::expected_values::mark_unexpected_edges;
use crate::gvn::Gvn;
use crate::inline::{InlineBudget, InlineSummary, inline_calls};
use crate::interprocedural::{InferredAttributes, apply_constant_arguments, remove_dead_arguments};
use crate::jump_threading::JumpThreading;
use crate::mem2reg::promote_allocas;
use crate::simplify_cfg::{SimplifyCfg, duplicate_return_for_tail_call};
use crate::simplify_libcalls::expand_library_calls;
use crate::sroa::Sroa;
use crate::ssa::SsaBuilder;
use crate::tail_recursion::eliminate_tail_recursion;

/// The maximum number of iterations of the pass pipeline, which repeats while one pass exposes opportunities for
/// another.
const MAX_ITERATIONS: usize = 4;
const MAX_LARGE_FUNCTION_ITERATIONS: usize = 2;
const LARGE_FUNCTION_BLOCK_COUNT: usize = 100;

#[derive(Default)]
pub struct PassManager {
    cfg: DominatorTree,
    loop_info: LoopInfo,
    aliases: AliasAnalysis,
    duplicator: BlockDuplicator,
    sroa: Sroa,
    ssa: SsaBuilder,
    gvn: Gvn,
    dce: DeadCodeElimination,
    simplify_cfg: SimplifyCfg,
    jump_threading: JumpThreading,
}

impl PassManager {
    /// Reduces code size without promoting source variables to registers or removing source lines.
    pub fn run_o0_passes(&mut self, editor: &mut Editor) {
        let lowered_intrinsics = lower_constant_intrinsics(editor);
        // With debug records, variables must stay in memory, so the passes would cost more compile time than they save.
        if !lowered_intrinsics && !editor.debug_records.is_empty() {
            return;
        }
        self.cfg.compute_tree(editor);
        if has_allocas(editor) {
            self.run_sroa(editor, true);
        }
        if lowered_intrinsics {
            self.run_gvn(editor);
        }
        self.run_dce_and_simplify_cfg(editor, true);
    }

    /// Lowers constant intrinsics and removes the code that becomes dead. Does not promote allocas.
    pub fn run_mandatory_passes(&mut self, editor: &mut Editor) {
        if lower_constant_intrinsics(editor) {
            self.cfg.compute_tree(editor);
            self.run_gvn(editor);
            self.run_dce_and_simplify_cfg(editor, true);
            remove_stale_names(editor);
        }
    }

    /// Simplifies a function before anything is known about other functions.
    pub fn run_early_passes(&mut self, editor: &mut Editor) {
        mark_unexpected_edges(editor);
        expand_library_calls(editor);
        self.cfg.compute_tree(editor);
        if has_allocas(editor) {
            self.run_sroa(editor, false);
        }
        self.run_gvn(editor);
        self.run_dce_and_simplify_cfg(editor, false);
    }

    /// Propagates constant arguments, inlines calls and simplifies the result. Returns the maximum `original_size` of the
    /// inlined callees.
    pub fn run_inliner(&mut self, editor: &mut Editor, cloner: &mut BodyCloner) -> usize {
        let (first_inlined_value, mut budget) = (editor.nodes.next_key(), InlineBudget::new(editor));
        apply_constant_arguments(editor);
        remove_dead_arguments(editor);
        // A further round inlines the calls that simplification made direct or cheaper.
        let round_count = match editor.context.level {
            OptLevel::Aggressive => 3,
            OptLevel::Default if editor.blocks.len() <= LARGE_FUNCTION_BLOCK_COUNT => 2,
            _ => 1,
        };
        for round in 0..round_count {
            let analyses = (&mut self.cfg, &mut self.loop_info);
            let inlined = editor.run_pass(Pass::Inline, |editor| {
                inline_calls(editor, analyses, &mut budget, cloner, first_inlined_value)
            });
            if !inlined && round > 0 {
                break;
            }
            self.run_scalar_passes(editor);
        }
        self.cfg.order.compute_order(editor);
        if editor.run_pass(Pass::Dse, |editor| eliminate_dead_stores(editor, &self.cfg.order, &mut self.aliases)) {
            self.cfg.compute_tree(editor);
            self.run_dce_and_simplify_cfg(editor, false);
        }
        budget.max_callee_size
    }

    pub fn summarise_function(
        &mut self,
        editor: &Editor,
        original_size: usize,
    ) -> (InferredAttributes, Result<InlineSummary, &'static str>) {
        self.cfg.compute_tree(editor);
        let attributes = InferredAttributes::from_body(editor, &self.cfg, &mut self.aliases.escapes);
        (attributes, InlineSummary::from_body(editor, &self.cfg, original_size))
    }

    fn run_scalar_passes(&mut self, editor: &mut Editor) {
        expand_library_calls(editor);
        let mut may_promote = has_allocas(editor);
        let max_iterations = if editor.blocks.len() > LARGE_FUNCTION_BLOCK_COUNT {
            MAX_LARGE_FUNCTION_ITERATIONS
        } else {
            MAX_ITERATIONS
        };
        self.cfg.compute_tree(editor);
        for iteration in 1..=max_iterations {
            let promoted = may_promote && self.run_sroa(editor, false);
            may_promote = may_promote && self.sroa.has_deferred_allocas();
            split_aggregate_params(editor, &self.cfg);
            self.run_gvn(editor);
            self.run_dce_and_simplify_cfg(editor, false);
            if iteration == max_iterations || editor.blocks.len() == 1 && !may_promote {
                break;
            }
            self.cfg.compute_tree(editor);
            let threaded = self.run_jump_threading(editor);
            if !(threaded || may_promote && (promoted || iteration == 1)) {
                break;
            }
        }
        if editor.run_pass(Pass::TailCallElimination, eliminate_tail_recursion) {
            self.cfg.compute_tree(editor);
            self.run_dce_and_simplify_cfg(editor, false);
        }
    }

    fn run_sroa(&mut self, editor: &mut Editor, preserve_debug_variables: bool) -> bool {
        editor.run_pass(Pass::Sroa, |editor| {
            self.sroa.analyse_allocas(editor, &self.cfg, preserve_debug_variables);
            // Promotion may move such a call into tail position, where a tail call would deallocate the alloca passed to it.
            for &call in &self.sroa.invalid_tail_calls {
                editor[call].tail = TailCallKind::Unmarked;
            }
            promote_allocas(editor, &self.cfg, &self.sroa, &mut self.ssa)
        })
    }

    /// Requires and preserves the dominator tree. Returns whether the function changed.
    fn run_jump_threading(&mut self, editor: &mut Editor) -> bool {
        editor.run_pass(Pass::JumpThreading, |editor| {
            self.jump_threading.thread_jumps(editor, &mut self.cfg, &mut self.ssa)
        })
    }

    /// Invalidates the dominator tree.
    fn run_gvn(&mut self, editor: &mut Editor) {
        if editor.run_pass(Pass::Gvn, |editor| self.gvn.run_on_function(editor, &self.cfg, &mut self.aliases)) {
            self.cfg.order.compute_order(editor);
            self.cfg.predecessors.compute_edges(editor, self.cfg.order.get_reverse_postorder().iter().copied());
        }
    }

    fn run_dce_and_simplify_cfg(&mut self, editor: &mut Editor, preserve_source_lines: bool) {
        let DominatorTree { order, predecessors, .. } = &mut self.cfg;
        editor.run_pass(Pass::SimplifyCfg, |editor| {
            self.dce.run_on_function(editor, order, predecessors);
            self.simplify_cfg.run_on_function(editor, order, predecessors, &self.dce.use_counts, preserve_source_lines);
        });
    }
}

/// Runs the transformations that LLVM's optimiser defers to its code generator.
pub fn run_codegen_prepare(editor: &mut Editor) {
    expand_library_calls(editor);
    editor.blocks.keys().for_each(|block| duplicate_return_for_tail_call(editor, block));
}

fn has_allocas(editor: &Editor) -> bool {
    editor.blocks.values().flat_map(|block| &block.insts).any(|&inst| matches!(editor[inst].op, Op::Alloca { .. }))
}
