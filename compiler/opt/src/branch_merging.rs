//! Merges consecutive branches that compare one integer with literals into a `switch` or a range test.

use cranelift_entity::EntitySet;
use llc_ir::cfg::DominatorTree;
use llc_ir::{BlockId, Edge, IntPredicate, Op, Value};

use crate::editor::Editor;

/// A shorter chain of equality tests is not faster as a `switch`.
const MIN_CASE_COUNT: usize = 4;
const MAX_CASE_COUNT: usize = 256;

/// Returns whether any branches were merged. If so, `cfg` is invalid and the merged blocks are unreachable.
pub fn merge_branches(editor: &mut Editor, cfg: &DominatorTree) -> bool {
    let mut merged_blocks = EntitySet::new();
    for &block in cfg.order.get_reverse_postorder() {
        if merged_blocks.contains(block) {
            continue;
        }
        let successors = form_switch(editor, cfg, block).or_else(|| form_range_test(editor, cfg, block));
        merged_blocks.extend(successors.into_iter().flatten());
    }
    !merged_blocks.is_empty()
}

/// If `block` ends in a branch on a comparison with a literal, returns that comparison.
fn match_literal_test(editor: &Editor, block: BlockId) -> Option<Value> {
    let terminator = editor[block].get_terminator();
    let (Op::Branch, &[condition]) = (editor[terminator].op, editor.get_operands(terminator)) else { return None };
    let (Op::ICmp(_), &[value, literal]) = (editor[condition].op, editor.get_operands(condition)) else { return None };
    (editor.get_type(value).is_int() && matches!(editor[literal].op, Op::Scalar(_))).then_some(condition)
}

/// If `block` has one predecessor and only tests `value`, returns its comparison.
fn match_chained_test(editor: &Editor, cfg: &DominatorTree, block: BlockId, value: Value) -> Option<Value> {
    let condition = match_literal_test(editor, block)?;
    (cfg.predecessors.get_edges(block).len() == 1
        && editor[block].params.is_empty()
        && editor.get_operand(condition, 0) == value
        && editor.iter_non_debug_insts(block).rev().skip(1).all(|inst| inst == condition))
    .then_some(condition)
}

/// Replaces the terminator of `block`. The comparisons of `merged_blocks` move into it, in case they have other uses.
fn replace_terminator(editor: &mut Editor, block: BlockId, merged_blocks: &[BlockId], op: Op, operands: &[Value]) {
    let terminator = editor[block].get_terminator();
    for &merged in merged_blocks {
        let mut insts = std::mem::take(&mut editor[merged].insts);
        editor[merged].insts.extend(insts.pop());
        for inst in insts {
            let moved =
                if let Op::Debug(_) = editor[inst].op { editor.invalidate_debug_record(inst) } else { Some(inst) };
            moved.into_iter().for_each(|inst| editor.append_instruction(inst));
        }
    }
    editor.insert_before_terminator(block);
    editor.replace_instruction(terminator, op, operands);
}

/// Returns the merged successors of `block`.
fn form_switch(editor: &mut Editor, cfg: &DominatorTree, block: BlockId) -> Option<Vec<BlockId>> {
    let mut next_test = match_literal_test(editor, block).map(|condition| (block, condition));
    let value = editor.get_operand(next_test?.1, 0);
    let (mut operands, mut edges, mut blocks) = (vec![value], vec![Edge::from_target(block)], Vec::new());
    while let Some((current, condition)) = next_test.filter(|_| blocks.len() < MAX_CASE_COUNT) {
        let literal = editor.get_operand(condition, 1);
        let equal_index = match editor[condition].op {
            _ if operands.contains(&literal) => break,
            Op::ICmp(IntPredicate::Eq) => 0,
            Op::ICmp(IntPredicate::Ne) => 1,
            _ => break,
        };
        let default = editor[current].edges[1 - equal_index];
        operands.push(literal);
        edges.push(editor[current].edges[equal_index]);
        blocks.push(current);
        edges[0] = default;
        next_test = match_chained_test(editor, cfg, default.target, value)
            .filter(|_| !default.unlikely)
            .map(|condition| (default.target, condition));
    }
    (blocks.len() >= MIN_CASE_COUNT).then_some(())?;
    replace_terminator(editor, block, &blocks[1..], Op::Switch, &operands);
    editor[block].edges = edges.into_iter().map(|edge| editor.copy_edge(edge)).collect();
    Some(blocks.split_off(1))
}

/// Returns the merged successor of `block`.
fn form_range_test(editor: &mut Editor, cfg: &DominatorTree, block: BlockId) -> Option<Vec<BlockId>> {
    let first = match_literal_test(editor, block)?;
    [0, 1].into_iter().find_map(|index| {
        let [inner, outer] = [index, 1 - index].map(|index| editor[block].edges[index]);
        let second = match_chained_test(editor, cfg, inner.target, editor.get_operand(first, 0))?;
        let is_outer = |edge: &Edge| edge.target == outer.target && editor[edge.arguments] == editor[outer.arguments];
        let outer_index = editor[inner.target].edges.iter().position(is_outer)?;
        editor.set_location_from(first);
        let is_in_range = editor.emit_range_test([(first, index == 0), (second, outer_index == 1)])?;
        replace_terminator(editor, block, &[inner.target], Op::Branch, &[is_in_range]);
        let [inside, outside] = [1 - outer_index, outer_index].map(|index| editor[inner.target].edges[index]);
        let inside = editor.copy_edge(Edge { unlikely: inside.unlikely || inner.unlikely, ..inside });
        editor[block].edges =
            [inside, Edge { unlikely: outer.unlikely && outside.unlikely, ..outer }].into_iter().collect();
        Some(vec![inner.target])
    })
}
