//! Converts the hints of `llvm.expect` to unlikely edges.

use llc_ir::{BinaryOp, CastOp, IntPredicate, NodeFlags, Op, Value};

use crate::editor::Editor;

const MAX_SEARCH_DEPTH: u32 = 4;

pub fn mark_unexpected_edges(editor: &mut Editor) {
    for block in editor.blocks.keys() {
        let terminator = editor[block].get_terminator();
        if editor[terminator].op == Op::Branch
            && let Some(is_true) = is_likely_non_zero(editor, editor.get_operand(terminator, 0), MAX_SEARCH_DEPTH)
        {
            editor[block].edges[usize::from(is_true)].unlikely = true;
        }
    }
}

fn is_likely_non_zero(editor: &Editor, value: Value, depth: u32) -> Option<bool> {
    let hint = editor[value].flags & (NodeFlags::LIKELY_ZERO | NodeFlags::LIKELY_NON_ZERO);
    if !hint.is_empty() {
        return Some(hint == NodeFlags::LIKELY_NON_ZERO);
    }
    let (operand, is_inverted) = match (editor[value].op, editor.get_operands(value)) {
        (Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc), &[source]) => (source, false),
        (Op::ICmp(predicate @ (IntPredicate::Eq | IntPredicate::Ne)), &[left, right])
            if editor.get_scalar_bits(right) == Some(0) =>
        {
            (left, predicate == IntPredicate::Eq)
        }
        (Op::Binary(BinaryOp::Xor), _) => (editor.match_not(value)?, true),
        _ => return None,
    };
    Some(is_likely_non_zero(editor, operand, depth.checked_sub(1)?)? != is_inverted)
}
