//! Merges stores to one address that end both predecessors of a block into one store in that block. The branch can then
//! become a `select`, and its loop can be vectorised.

use llc_ir::cfg::{DominatorTree, LoopInfo};
use llc_ir::{BlockId, MemoryAccess, Op, Type, Value};

use crate::editor::Editor;

/// The maximum depth of an address computation that is repeated in both predecessors.
const MAX_ADDRESS_DEPTH: u32 = 3;
const MAX_PREDECESSOR_SIZE: usize = 16;

/// Applies only in loops. Leaves the dominator tree valid.
pub fn sink_common_stores(editor: &mut Editor, cfg: &DominatorTree, loops: &LoopInfo) {
    let mut merged_insts = Vec::new();
    for &block in cfg.order.get_reverse_postorder().iter().filter(|&&block| loops.get_loop(block).is_some()) {
        let &[first, second] = cfg.predecessors.get_edges(block) else { continue };
        let arms = [first.from, second.from];
        let is_diamond = arms.iter().all(|&arm| cfg.get_immediate_dominator(arm) == cfg.get_immediate_dominator(block));
        let (Some(first), Some(second), true) =
            (find_final_store(editor, arms[0]), find_final_store(editor, arms[1]), is_diamond)
        else {
            continue;
        };
        let ((Op::Store(first_access), Op::Store(second_access)), ty) =
            ((editor[first].op, editor[second].op), editor.get_accessed_type(first))
        else {
            continue;
        };
        let addresses = [first, second].map(|store| editor.get_operand(store, 0));
        if !ty.is_scalar()
            || editor.get_accessed_type(second) != ty
            || !are_equal_addresses(editor, arms, addresses, MAX_ADDRESS_DEPTH)
        {
            continue;
        }
        editor.set_location_from(first);
        let (address, value) = (
            clone_address(editor, arms[0], addresses[0], block, &mut merged_insts),
            editor.add_node(Op::Param, ty, &[]),
        );
        let access = MemoryAccess::new_simple(first_access.align.min(second_access.align));
        merged_insts.push((block, editor.create_instruction(Op::Store(access), Type::VOID, &[address, value])));
        editor[block].params.push(value);
        for (arm, store) in arms.into_iter().zip([first, second]) {
            editor.append_edge_arguments(arm, 0, &[editor.get_operand(store, 1)]);
            editor[arm].insts.retain(|&inst| inst != store);
        }
    }
    editor.prepend_instructions(&mut merged_insts);
}

/// Returns the simple store that precedes the jump of the small block `block`.
fn find_final_store(editor: &Editor, block: BlockId) -> Option<Value> {
    let mut insts = editor.iter_non_debug_insts(block).rev();
    let (terminator, store) = (insts.next()?, insts.next()?);
    let is_store = matches!(editor[store].op, Op::Store(access) if access.is_simple());
    (is_store
        && editor[terminator].op == Op::Jump
        && editor[block].params.is_empty()
        && insts.nth(MAX_PREDECESSOR_SIZE).is_none())
    .then_some(store)
}

/// Whether `values` are one value that dominates both `arms`, or are computed from such values in the same way.
fn are_equal_addresses(editor: &Editor, arms: [BlockId; 2], values: [Value; 2], depth: u32) -> bool {
    let [first, second] = values;
    first == second
        || depth > 0
            && matches!(editor[first].op, Op::Offset(_) | Op::Index { .. } | Op::Cast(_))
            && (editor[first].op, editor.get_type(first)) == (editor[second].op, editor.get_type(second))
            && arms.into_iter().zip(values).all(|(arm, value)| editor[arm].insts.contains(&value))
            && (editor.get_operands(first).iter().zip(editor.get_operands(second)))
                .all(|(&a, &b)| are_equal_addresses(editor, arms, [a, b], depth - 1))
}

/// Repeats in `block` the instructions of `arm` that compute `value`.
fn clone_address(
    editor: &mut Editor,
    arm: BlockId,
    value: Value,
    block: BlockId,
    insts: &mut Vec<(BlockId, Value)>,
) -> Value {
    if !editor[arm].insts.contains(&value) {
        return value;
    }
    let copy = editor.clone_node(value);
    for index in 0..editor[copy].operands.len as usize {
        let operand = clone_address(editor, arm, editor.get_operand(copy, index), block, insts);
        editor.set_operand(copy, index, operand);
    }
    insts.push((block, copy));
    copy
}
