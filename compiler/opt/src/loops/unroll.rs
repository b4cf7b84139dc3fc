//! Full unrolling of loops with a small constant trip count.

use llc_ir::{Op, OptLevel};

use super::induction::Inductions;
use super::{LoopContext, SimpleLoop};
use crate::alias_analysis::MemoryObject;
use crate::duplication::BlockDuplicator;
use crate::editor::Editor;
use crate::sroa::MAX_SPLIT_BYTES;

const MAX_TRIP_COUNT: u128 = 32;
/// The limits on the cost of all copies, for loops without and with calls. The first doubles if constant indices
/// would let SROA promote an array.
const MAX_UNROLLED_COST: u32 = 160;
const MAX_UNROLLED_COST_WITH_CALLS: u32 = 40;
/// The cost of the increment, the comparison and the branch, which are folded in each copy.
const LOOP_OVERHEAD: u32 = 3;

/// Peels every iteration of the loop, and returns whether it did. Each copy keeps its exit tests, so the transformation
/// is valid for any count; GVN then folds the tests and removes the loop.
pub fn unroll_fully(
    editor: &mut Editor,
    context: &LoopContext,
    simple: &SimpleLoop,
    duplicator: &mut BlockDuplicator,
) -> bool {
    let mut inductions = Inductions::new(editor, simple);
    let tests = simple.blocks.iter().flat_map(|&block| inductions.match_exit_tests(editor, context, simple, block));
    let tests: Vec<_> = tests.flatten().collect();
    let continue_counts = tests.into_iter().filter_map(|test| {
        let count = inductions.emit_continue_count(editor, test);
        editor.get_scalar_bits(count)
    });
    let trip_count = continue_counts.min().map(|count| count + 1);
    editor.discard_emitted_instructions();
    let Some(trip_count) = trip_count.filter(|&count| count <= MAX_TRIP_COUNT).map(|count| count as u32) else {
        return false;
    };

    let has_call = simple.iter_insts(editor).any(|inst| editor.get_callee(inst).is_some());
    let folded_count = simple.iter_insts(editor).filter(|&inst| {
        matches!(editor[inst].op, Op::Index { .. } | Op::Cast(_)) && inductions.get_stride(inst).is_some()
    });
    let copy_cost = simple.cost.saturating_sub(LOOP_OVERHEAD + folded_count.count() as u32);
    let indexes_alloca = simple.iter_insts(editor).any(|inst| {
        matches!(editor[inst].op, Op::Index { .. })
            && inductions.get_stride(inst).is_some()
            && matches!(editor.find_underlying_object(inst), MemoryObject::Alloca(alloca)
                if editor.get_alloca_size(editor.types, alloca).is_some_and(|size| size <= MAX_SPLIT_BYTES))
    });
    let limit = match (has_call, indexes_alloca) {
        (true, _) => MAX_UNROLLED_COST_WITH_CALLS,
        (false, true) => 2 * MAX_UNROLLED_COST,
        (false, false) => MAX_UNROLLED_COST,
    };
    if trip_count * copy_cost > limit << u32::from(editor.context.level == OptLevel::Aggressive) {
        return false;
    }
    let mut entering_edge = (simple.preheader, 0);
    for _ in 0..trip_count {
        simple.append_copy(editor, duplicator, &mut entering_edge);
    }
    editor[entering_edge.0].edges[entering_edge.1].target = simple.header;
    true
}
