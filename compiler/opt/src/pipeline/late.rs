//! The passes that must follow inlining, because their output would inhibit it.

use cranelift_entity::EntitySet;
use llc_ir::{BlockId, OptLevel};

use super::PassManager;
use crate::branch_merging::merge_branches;
use crate::constant_intrinsics::lower_constant_intrinsics;
use crate::diagnostics::Pass;
use crate::div_rem_pairs::decompose_remainders;
use crate::editor::Editor;
use crate::lookup_tables::convert_switches_to_tables;
use crate::loops::{self, LoopContext, Vectorisation};
use crate::scalarisation::scalarise_accesses;
use crate::simplify_libcalls::expand_library_calls;
use crate::sinking::sink_instructions;
use crate::slp::vectorise_blocks;
use crate::store_sinking::sink_common_stores;

/// Unrolling or unswitching a loop may enable the same for its copies or for the enclosing loop.
const MAX_UNROLLING_ROUNDS: usize = 3;
/// Few loops of a larger function are hot, and each pass over it is slow. It gets fewer passes and no partial unrolling.
const MAX_THOROUGH_BLOCK_COUNT: usize = 200;

impl PassManager {
    pub fn run_late_passes(&mut self, editor: &mut Editor, can_use_vectors: &dyn Fn() -> bool) {
        if lower_constant_intrinsics(editor) {
            self.run_scalar_passes(editor);
        }
        expand_library_calls(editor);
        let may_grow = editor.context.level > OptLevel::Less && !editor.prefers_size();
        editor.run_pass(Pass::Scalarizer, scalarise_accesses);
        editor.run_pass(Pass::DivRemPairs, decompose_remainders);
        self.cfg.compute_tree(editor);
        // The last CFG simplification and the iteration limit may have left folds and threadable edges.
        self.run_jump_threading(editor);
        self.run_gvn(editor);
        self.run_dce_and_simplify_cfg(editor, false);
        editor.allows_late_folds = true;
        self.cfg.compute_tree(editor);
        let merged = editor.run_pass(Pass::SimplifyCfg, |editor| merge_branches(editor, &self.cfg));
        if editor.run_pass(Pass::SwitchToLookup, convert_switches_to_tables) || merged {
            self.cfg.compute_tree(editor);
            self.run_dce_and_simplify_cfg(editor, false);
            self.cfg.compute_tree(editor);
        }
        let has_loops = self.loop_info.find_loops(editor, &self.cfg);
        if has_loops {
            self.rotate_loops(editor);
        }
        if has_loops && self.run_loop_passes(editor, may_grow, can_use_vectors) {
            self.run_gvn(editor);
            self.run_dce_and_simplify_cfg(editor, false);
        }
        if may_grow
            && editor
                .run_pass(Pass::SlpVectorizer, |editor| vectorise_blocks(editor, &mut self.aliases, can_use_vectors))
        {
            self.cfg.compute_tree(editor);
            self.run_gvn(editor);
            self.run_dce_and_simplify_cfg(editor, false);
        }
        if editor.blocks.len() == 1 {
            return;
        }
        self.cfg.compute_tree(editor);
        let has_loops = self.loop_info.find_loops(editor, &self.cfg);
        editor.run_pass(Pass::Sink, |editor| sink_instructions(editor, &self.cfg, &self.loop_info));
        if has_loops {
            editor.run_pass(Pass::ConstantHoisting, |editor| {
                loops::hoist_constants(editor, &LoopContext::new(editor, &self.cfg, &self.loop_info))
            });
        }
    }

    /// Requires the dominator tree and the loops, and invalidates both.
    fn rotate_loops(&mut self, editor: &mut Editor) {
        editor.run_pass(Pass::StoreSinking, |editor| sink_common_stores(editor, &self.cfg, &self.loop_info));
        editor.run_pass(Pass::LoopRotate, |editor| {
            loops::insert_preheaders_and_latches(editor, &mut self.cfg, &mut self.loop_info);
            let mut context = LoopContext::new(editor, &self.cfg, &self.loop_info);
            loops::hoist_header_invariants(editor, &mut context, &mut self.aliases);
            self.jump_threading.rotate_loops(editor, &mut self.cfg, &mut self.ssa, &self.loop_info)
        });
        if editor.blocks.len() <= MAX_THOROUGH_BLOCK_COUNT {
            self.run_gvn(editor);
        }
        self.run_dce_and_simplify_cfg(editor, false);
    }

    /// Returns whether any loop remains. If so, the dominator tree is valid.
    fn run_loop_passes(&mut self, editor: &mut Editor, may_grow: bool, can_use_vectors: &dyn Fn() -> bool) -> bool {
        let round_count = MAX_UNROLLING_ROUNDS - usize::from(editor.blocks.len() > MAX_THOROUGH_BLOCK_COUNT);
        for round in 0..=round_count {
            if !loops::canonicalise_loops(editor, &mut self.cfg, &mut self.loop_info) {
                return false;
            }
            editor.run_pass(Pass::Licm, |editor| {
                let mut context = LoopContext::new(editor, &self.cfg, &self.loop_info);
                loops::eliminate_delayed_counters(editor, &context);
                loops::hoist_invariants(editor, &mut context, &mut self.aliases, &mut self.ssa);
            });
            if round == round_count
                || !editor.run_pass(Pass::LoopUnroll, |editor| self.restructure_loops(editor, may_grow))
            {
                break;
            }
            self.run_scalar_passes(editor);
        }
        let scalar_headers = self.vectorise_loops(editor, may_grow, can_use_vectors);
        if may_grow && !scalar_headers.is_empty() && editor.blocks.len() <= MAX_THOROUGH_BLOCK_COUNT {
            editor.run_pass(Pass::LoopUnroll, |editor| self.unroll_scalar_loops(editor, &scalar_headers));
        }
        true
    }

    /// Deletes, unrolls and unswitches loops. Returns whether any loop changed.
    fn restructure_loops(&mut self, editor: &mut Editor, may_grow: bool) -> bool {
        let (context, mut changed) = (LoopContext::new(editor, &self.cfg, &self.loop_info), false);
        self.duplicator.begin_function(editor);
        for simple in context.find_simple_loops(editor).into_iter().filter_map(|entry| entry.1.ok()) {
            changed |= loops::delete_dead_loop(editor, &context, &simple)
                || may_grow && loops::unroll_fully(editor, &context, &simple, &mut self.duplicator)
                || may_grow && loops::unswitch_loop(editor, &context, &simple, &mut self.duplicator);
        }
        if changed {
            self.duplicator.update_ssa(editor, &mut self.cfg, &mut self.ssa);
        }
        changed
    }

    /// Vectorises loops, and optimises the recurrences and counters of those that stay scalar. Returns their headers.
    fn vectorise_loops(
        &mut self,
        editor: &mut Editor,
        may_grow: bool,
        can_use_vectors: &dyn Fn() -> bool,
    ) -> EntitySet<BlockId> {
        let (mut context, mut changed) = (LoopContext::new(editor, &self.cfg, &self.loop_info), false);
        loops::close_loop_exits(editor, &mut context);
        let mut scalar_loops = Vec::new();
        editor.run_pass(Pass::LoopVectorize, |editor| {
            for (header, simple) in context.find_simple_loops(editor) {
                let decision = simple.and_then(|simple| {
                    may_grow.ok_or("it is optimised for size or at `-O1`")?;
                    loops::vectorise_loop(editor, &context, &simple, &mut self.aliases, can_use_vectors)
                });
                editor.add_remark(Pass::LoopVectorize, editor[header].get_terminator(), || match decision {
                    Ok(Vectorisation::Lanes(lane_count)) => format!("the loop was vectorised with {lane_count} lanes"),
                    Ok(Vectorisation::Idiom(intrinsic)) => format!("the loop was replaced with `{}`", intrinsic.name()),
                    Err(reason) => format!("the loop was not vectorised: {reason}"),
                });
                changed |= decision.is_ok();
                scalar_loops.extend(simple.ok().filter(|_| decision.is_err()));
            }
        });
        editor.run_pass(Pass::InductionVariables, |editor| {
            for simple in &scalar_loops {
                loops::forward_previous_stores(editor, &context, simple, &mut self.aliases);
            }
            // The new pointers invalidate the escape analysis.
            scalar_loops.iter().for_each(|simple| loops::reduce_address_strength(editor, &context, simple));
            // A vectorised loop has no preheader any more, and is therefore not widened.
            self.loop_info.iter_loops().for_each(|id| loops::widen_induction_variables(editor, &context, id));
        });
        let mut scalar_headers = EntitySet::new();
        scalar_headers.extend(scalar_loops.iter().map(|simple| simple.header));
        if changed {
            self.cfg.compute_tree(editor);
        }
        scalar_headers
    }

    /// Partially unrolls the loops that have one of `headers`. Requires and preserves the dominator tree.
    fn unroll_scalar_loops(&mut self, editor: &mut Editor, headers: &EntitySet<BlockId>) {
        self.loop_info.find_loops(editor, &self.cfg);
        let (context, mut changed) = (LoopContext::new(editor, &self.cfg, &self.loop_info), false);
        self.duplicator.begin_function(editor);
        for simple in context.find_simple_loops(editor).into_iter().filter_map(|entry| entry.1.ok()) {
            changed |= headers.contains(simple.header)
                && loops::unroll_partially(editor, &context, &simple, &mut self.duplicator);
        }
        if changed {
            self.duplicator.update_ssa(editor, &mut self.cfg, &mut self.ssa);
        }
    }
}
