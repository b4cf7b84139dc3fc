//! Loop unswitching: moves a branch on an invariant condition before the loop, with a copy of the loop for each outcome.

use llc_ir::{BlockId, Op};

use super::{LoopContext, SimpleLoop};
use crate::duplication::BlockDuplicator;
use crate::editor::Editor;

const MAX_DUPLICATED_COST: u32 = 50;

/// Returns whether the loop was unswitched.
pub fn unswitch_loop(
    editor: &mut Editor,
    context: &LoopContext,
    simple: &SimpleLoop,
    duplicator: &mut BlockDuplicator,
) -> bool {
    let has_call = simple.has_hot_call(editor);
    let is_candidate = |&block: &BlockId| {
        let terminator = editor[block].get_terminator();
        editor[terminator].op == Op::Branch && context.is_invariant(simple.id, editor.get_operand(terminator, 0)) && {
            // If the branch leaves the loop in every iteration or in none, one of the copies is no longer a loop.
            let is_exit = editor[block].edges.iter().any(|edge| !context.loops.contains_block(simple.id, edge.target));
            is_exit && context.cfg.dominates(block, simple.back_edge.from) || simple.cost <= MAX_DUPLICATED_COST
        }
    };
    let Some(index) = simple.blocks.iter().position(is_candidate).filter(|_| !has_call) else { return false };
    let (block, copies) = (simple.blocks[index], duplicator.clone_blocks(editor, simple.blocks));
    let terminator = editor[block].get_terminator();
    let (condition, initial_values) = (editor.get_operand(terminator, 0), simple.get_initial_values(editor));
    let mut entry_edges = [simple.header, copies[0]].map(|header| editor.create_edge(header, &initial_values));
    for (edge_index, version) in [block, copies[index]].into_iter().enumerate() {
        let edge = editor[version].edges[edge_index];
        entry_edges[edge_index].unlikely = edge.unlikely;
        // GVN folds the branch. Until then, the edges that other loops were analysed with remain.
        let outcome = editor.get_bool(edge_index == 0);
        editor.set_operand(editor[version].get_terminator(), 0, outcome);
    }
    editor.set_location_from(terminator);
    editor[simple.preheader].insts.pop();
    editor.finish_with_branch(simple.preheader, condition, entry_edges);
    true
}
