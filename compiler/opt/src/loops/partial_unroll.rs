//! Partial unrolling of small loops whose trip count is known when they start.
//!
//! A loop of several copies without the counted exit tests runs first. The original loop then executes the remaining
//! iterations, including the one that exits.

use llc_ir::{BinaryOp, IntPredicate, Op, OptLevel, Type};

use super::induction::Inductions;
use super::{LoopContext, SimpleLoop};
use crate::duplication::BlockDuplicator;
use crate::editor::Editor;

/// The maximum loop costs for four and for two copies.
const MAX_COST_FOR_FOUR_COPIES: u32 = 10;
const MAX_COST_FOR_TWO_COPIES: u32 = 22;
const MAX_BLOCK_COUNT: usize = 4;
const MAX_COUNTER_DEPTH: usize = 4;
/// The minimum number of iterations of the unrolled loop, if it is a constant.
const MIN_UNROLLED_TRIP_COUNT: u128 = 4;

/// Returns whether the loop was unrolled.
pub fn unroll_partially(
    editor: &mut Editor,
    context: &LoopContext,
    simple: &SimpleLoop,
    duplicator: &mut BlockDuplicator,
) -> bool {
    let unrolled = try_unroll(editor, context, simple, duplicator);
    editor.discard_emitted_instructions();
    unrolled.is_some()
}

fn try_unroll(
    editor: &mut Editor,
    context: &LoopContext,
    simple: &SimpleLoop,
    duplicator: &mut BlockDuplicator,
) -> Option<()> {
    let copy_count: u32 = match simple.cost >> u32::from(editor.context.level == OptLevel::Aggressive) {
        _ if simple.blocks.len() > MAX_BLOCK_COUNT => return None,
        cost if cost <= MAX_COST_FOR_FOUR_COPIES => 4,
        cost if cost <= MAX_COST_FOR_TWO_COPIES => 2,
        _ => return None,
    };
    simple.iter_insts(editor).all(|inst| editor[inst].op.as_call().is_none()).then_some(())?;
    let mut inductions = Inductions::new(editor, simple);
    let (mut tests, mut counted_exits) = (Vec::new(), Vec::new());
    for (index, &block) in simple.blocks.iter().enumerate() {
        let edges = &editor[block].edges;
        let Some(exit_index) = edges.iter().position(|edge| !context.loops.contains_block(simple.id, edge.target))
        else {
            continue;
        };
        match inductions.match_exit_tests(editor, context, simple, block).into_iter().collect::<Option<Vec<_>>>() {
            Some(block_tests) => {
                tests.extend(block_tests);
                counted_exits.push((index, exit_index));
            }
            // A search loop seldom reaches its bound.
            None => (editor[editor[edges[exit_index].target].get_terminator()].op == Op::Unreachable).then_some(())?,
        }
    }
    // Comparing the counter of a test with its final value needs no new register.
    let tested_values =
        std::iter::successors(Some(tests.first()?.value), |&value| editor.get_operands(value).first().copied());
    let params = editor[simple.header].params.clone();
    let counter_index = (tested_values.take(MAX_COUNTER_DEPTH))
        .find_map(|value| params.iter().position(|&param| param == value))
        .filter(|&index| inductions.get_stride(params[index]).is_some_and(|stride| stride != 0))?;

    editor.set_location_from(editor[simple.back_edge.from].get_terminator());
    let count = inductions.emit_min_continue_count(editor, &tests);
    let count = editor.emit_binary_with_literal(BinaryOp::And, count, !u128::from(copy_count - 1));
    editor
        .get_scalar_bits(count)
        .is_none_or(|count| count >= MIN_UNROLLED_TRIP_COUNT * u128::from(copy_count))
        .then_some(())?;
    let (end, zero) =
        (inductions.emit_value_at(editor, params[counter_index], count), editor.get_literal(Type::I64, 0));
    let is_long = editor.emit_icmp(IntPredicate::Ne, count, zero);
    let is_enabled = inductions.emit_guard(editor, count, vec![is_long])?;
    let initial_values = simple.get_initial_values(editor);
    let edges = [(); 2].map(|()| editor.create_edge(simple.header, &initial_values));
    editor[simple.preheader].insts.pop();
    editor.finish_with_branch(simple.preheader, is_enabled, edges);

    let latch = editor.create_block(&editor.get_param_types(simple.header));
    let mut entering_edge = (simple.preheader, 0);
    for _ in 0..copy_count {
        let copies = simple.append_copy(editor, duplicator, &mut entering_edge);
        for &(index, exit_index) in &counted_exits {
            let outcome = editor.get_bool(exit_index != 0);
            editor.set_operand(editor[copies[index]].get_terminator(), 0, outcome);
        }
    }
    editor[entering_edge.0].edges[entering_edge.1].target = latch;
    let (next_values, first_copy) = (editor[latch].params.clone(), editor[simple.preheader].edges[0].target);
    let continues = editor.emit_icmp(IntPredicate::Ne, next_values[counter_index], end);
    let edges = [first_copy, simple.header].map(|target| editor.create_edge(target, &next_values));
    editor.finish_with_branch(latch, continues, edges);
    Some(())
}
