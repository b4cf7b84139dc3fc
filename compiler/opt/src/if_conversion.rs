//! If-conversion: replaces a branch over a few speculatable instructions with `select`s.

use cranelift_entity::EntityRef;
use llc_ir::{BinaryOp, BlockId, FloatPredicate, Op, Type, Value};

use crate::alias_analysis::PointerBase;
use crate::editor::Editor;
use crate::effects::estimate_cost;

/// The maximum total cost of both arms and the inserted selects.
const MAX_SPECULATION_COST: u32 = 4;

/// Returns whether the branch of `block` was replaced with a jump. Updates `predecessor_counts`, the number of incoming
/// edges of each block.
pub fn convert_branch_to_select(editor: &mut Editor, block: BlockId, predecessor_counts: &mut [u32]) -> bool {
    let branch = editor[block].get_terminator();
    let (Op::Branch, &[true_edge, false_edge]) = (editor[branch].op, &editor[block].edges[..]) else { return false };
    let arms = [true_edge, false_edge]
        .map(|edge| is_speculatable_arm(editor, edge.target, predecessor_counts).then_some(edge.target));
    let [true_exit, false_exit] =
        [(true_edge, arms[0]), (false_edge, arms[1])].map(|(edge, arm)| arm.map_or(edge, |arm| editor[arm].edges[0]));
    if true_exit.target != false_exit.target || true_edge.unlikely || false_edge.unlikely {
        return false;
    }
    let condition = editor.get_operand(branch, 0);
    let mut total_cost: u32 = arms
        .iter()
        .flatten()
        .flat_map(|&arm| editor.iter_non_debug_insts(arm))
        .map(|inst| estimate_cost(editor, inst))
        .sum();
    for (&true_value, &false_value) in editor[true_exit.arguments].iter().zip(&editor[false_exit.arguments]) {
        if is_index_of_extremum(editor, condition, [true_value, false_value]) {
            return false;
        }
        if true_value != false_value {
            let is_float_min_max = matches!(editor.get_type(true_value), Type::FLOAT | Type::DOUBLE)
                && matches!(editor[condition].op, Op::FCmp(FloatPredicate::LESS | FloatPredicate::GREATER))
                && editor.is_comparison_of(condition, [true_value, false_value]);
            let is_cheap = is_float_min_max || editor.get_foldable_width(true_value).is_some_and(|width| width <= 64);
            total_cost += if is_cheap { 1 } else { MAX_SPECULATION_COST + 1 };
        }
    }
    if total_cost > MAX_SPECULATION_COST {
        return false;
    }
    editor[block].insts.pop();
    for arm in arms.into_iter().flatten() {
        predecessor_counts[arm.index()] = 0;
        for inst in std::mem::take(&mut editor[arm].insts) {
            let moved = match editor[inst].op {
                Op::Jump => None,
                Op::Debug(_) => editor.invalidate_debug_record(inst),
                _ => Some(inst),
            };
            moved.into_iter().for_each(|inst| editor.append_instruction(inst));
        }
    }
    editor.set_location_from(branch);
    for (true_index, false_index) in true_exit.arguments.range().zip(false_exit.arguments.range()) {
        let operands = [condition, editor.value_pool[true_index], editor.value_pool[false_index]];
        editor.value_pool[true_index] = editor.fold_or_emit(Op::Select, editor.get_type(operands[1]), &operands);
    }
    editor.append_instruction(branch);
    editor.finish_block(block);
    editor.replace_with_jump(block, true_exit);
    predecessor_counts[true_exit.target.index()] -= 1;
    true
}

/// Whether `condition` compares the elements at `indices`, as in the search for the index of a minimum. That branch is
/// predictable, and a `select` would make the load of each iteration wait for the previous one.
fn is_index_of_extremum(editor: &Editor, condition: Value, indices: [Value; 2]) -> bool {
    let strip_cast =
        |value: Value| if let Op::Cast(_) = editor[value].op { editor.get_operand(value, 0) } else { value };
    let indices = indices.map(strip_cast);
    let find_index = |load: Value| {
        matches!(editor[load].op, Op::Load(_)).then_some(())?;
        let PointerBase::Value(address) = editor.split_address(editor.get_operand(load, 0)).0 else { return None };
        let index = if let Op::Index { .. } = editor[address].op { editor.get_operand(address, 1) } else { address };
        Some(strip_cast(index))
    };
    // Unrolling adds a literal to a counter.
    let strip_term = |value: Value| editor.match_binary_with_literal(value, BinaryOp::Add).map_or(value, |sum| sum.0);
    let indices = indices.map(strip_term);
    indices.iter().all(|&index| editor[index].op == Op::Param)
        && indices[0] != indices[1]
        && matches!(editor[condition].op, Op::ICmp(_) | Op::FCmp(_))
        && editor
            .get_operands(condition)
            .iter()
            .all(|&load| find_index(load).is_some_and(|index| indices.contains(&strip_term(index))))
}

fn is_speculatable_arm(editor: &Editor, block: BlockId, predecessor_counts: &[u32]) -> bool {
    predecessor_counts[block.index()] == 1
        && editor[block].params.is_empty()
        && editor
            .iter_non_debug_insts(block)
            .all(|inst| editor[inst].op == Op::Jump || editor.is_cheap_to_speculate(inst))
}
