//! Bottom-up inlining of already simplified callees.

mod candidate;
mod compatibility;
mod cost_model;
mod inline_function;
mod specialised_cost;

use cranelift_entity::EntityRef;
use llc_ir::cfg::{DominatorTree, LoopInfo};
use llc_ir::{BlockId, Value};

pub use self::candidate::{InlineCandidate, InlineSummary, needs_own_frame};
pub use self::compatibility::matches_signature;
use self::cost_model::CallSite;
pub use self::cost_model::{InlineBudget, find_cold_blocks};
use self::inline_function::FunctionInliner;
use crate::cloning::BodyCloner;
use crate::context::FunctionSummary;
use crate::diagnostics::Pass;
use crate::editor::Editor;

/// Inlines the profitable calls, and returns whether there were any. Calls whose value is below `first_inlined_value`
/// are in the caller's original body.
pub fn inline_calls(
    editor: &mut Editor,
    (cfg, loops): (&mut DominatorTree, &mut LoopInfo),
    budget: &mut InlineBudget,
    cloner: &mut BodyCloner,
    first_inlined_value: Value,
) -> bool {
    let mut sites: Vec<(BlockId, Value, &InlineCandidate)> = Vec::new();
    for (block, block_data) in &editor.blocks {
        let get_candidate = |inst| editor.get_callee_summary(inst)?.candidate.as_deref().ok();
        sites.extend(block_data.insts.iter().filter_map(|&inst| Some((block, inst, get_candidate(inst)?))));
    }
    if editor.context.diagnostics.has_remarks(Pass::Inline) {
        let is_defined =
            |inst| editor.get_direct_callee(inst).is_some_and(|callee| editor.module.globals[callee].is_definition);
        for &inst in editor.blocks.values().flat_map(|block| &block.insts).filter(|&&inst| is_defined(inst)) {
            match editor.get_callee_summary(inst) {
                None => add_inlining_remark(editor, inst, Err("the call is recursive")),
                Some(&FunctionSummary { candidate: Err(reason), .. }) => add_inlining_remark(editor, inst, Err(reason)),
                Some(_) => {}
            }
        }
    }
    if sites.is_empty() {
        return false;
    }
    cfg.compute_tree(editor);
    loops.find_loops(editor, cfg);
    let cold_blocks = find_cold_blocks(editor, cfg);
    sites.retain(|&(block, call, candidate)| {
        let (is_cold, loop_depth) = (cold_blocks[block.index()], loops.get_loop_depth(block));
        let site = CallSite { call, is_cold, loop_depth, is_original: call < first_inlined_value };
        let decision = budget.reserve_budget(editor, candidate, site);
        add_inlining_remark(editor, call, decision);
        decision.is_ok()
    });
    if sites.is_empty() {
        return false;
    }
    FunctionInliner::new(editor, cloner).inline_call_sites(&sites);
    editor.intern_constants();
    true
}

fn add_inlining_remark(editor: &Editor, call: Value, decision: Result<(), &str>) {
    editor.add_remark(Pass::Inline, call, || {
        let callee = editor
            .get_direct_callee(call)
            .map(|callee| editor.module.globals[callee].get_display_name())
            .unwrap_or_default();
        decision
            .map_or_else(|reason| format!("{callee} was not inlined: {reason}"), |()| format!("{callee} was inlined"))
    });
}
