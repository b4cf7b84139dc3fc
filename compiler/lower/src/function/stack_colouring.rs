//! Stack colouring: assigns one stack slot to allocas with disjoint live ranges, which reduces frame size after
//! inlining.

use cranelift_entity::EntityRef;
use llc_ir::cfg::BlockOrder;
use llc_ir::{BlockId, Body, Intrinsic, Op, Value};
use rustc_hash::FxHashMap;

use super::stack::SlotGroup;

/// Stack colouring is skipped if the allocas total fewer bytes.
const MIN_FRAME_BYTES: u64 = 128;
/// The budget of block visits per block and per alloca, which keeps the analysis linear.
const MAX_VISITS_PER_ITEM: usize = 32;
/// The number of most recently created slots that are considered for each alloca.
const MAX_CANDIDATE_SLOT_COUNT: usize = 32;

#[derive(Clone, Copy)]
struct LifetimeMarker {
    block: BlockId,
    /// The marker's index among all instructions, in reverse postorder.
    inst_index: u32,
    is_start: bool,
}

/// On entry, each element of `groups` has exactly one member.
pub(super) fn colour_stack_slots(body: &Body, order: &BlockOrder, groups: &mut Vec<SlotGroup>) {
    if groups.len() < 2 || groups.iter().map(|group| group.size).sum::<u64>() < MIN_FRAME_BYTES {
        return;
    }
    let Some(mut liveness) = LivenessAnalysis::new(body, order, groups.len()) else { return };
    let mut live_ranges: Vec<_> =
        groups.drain(..).map(|group| (liveness.compute_live_range(group.members[0]), group)).collect();
    live_ranges.sort_by_key(|(live_range, _)| live_range.map(|(first, _)| first));
    // For each slot in `groups`, the last instruction index at which it is live.
    let mut free_after: Vec<u32> = Vec::new();
    for (live_range, group) in live_ranges {
        let (first, last) = live_range.unwrap_or((0, u32::MAX));
        let candidates = (0..groups.len()).rev().take(MAX_CANDIDATE_SLOT_COUNT);
        let free = candidates.filter(|&slot| free_after[slot] < first && groups[slot].has_array == group.has_array);
        let Some(slot) = free.min_by_key(|&slot| groups[slot].size.abs_diff(group.size)) else {
            groups.push(group);
            free_after.push(last);
            continue;
        };
        let shared = &mut groups[slot];
        (shared.size, shared.align, free_after[slot]) =
            (shared.size.max(group.size), shared.align.max(group.align), last);
        shared.members.extend(group.members);
    }
}

struct LivenessAnalysis<'a> {
    body: &'a Body,
    /// The lifetime markers of each alloca, sorted by `inst_index`.
    markers: FxHashMap<Value, Vec<LifetimeMarker>>,
    /// The first and last instruction index of each block.
    block_ranges: Vec<(u32, u32)>,
    /// For each block, the alloca whose traversal last visited it.
    visited: Vec<Option<Value>>,
    budget: usize,
}

impl<'a> LivenessAnalysis<'a> {
    /// Returns `None` if a `lifetime.start` operand could alias any alloca.
    fn new(body: &'a Body, order: &BlockOrder, alloca_count: usize) -> Option<Self> {
        let (mut markers, mut block_ranges, mut inst_index) =
            (FxHashMap::<_, Vec<_>>::default(), vec![(0, 0); body.blocks.len()], 0);
        for &block in order.get_reverse_postorder() {
            block_ranges[block.index()] = (inst_index + 1, inst_index + body[block].insts.len() as u32);
            for &inst in &body[block].insts {
                inst_index += 1;
                let Op::Intrinsic(marker @ (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)) = body[inst].op else {
                    continue;
                };
                let (object, is_start) = (body.get_operands(inst)[0], marker == Intrinsic::LifetimeStart);
                match body[object].op {
                    Op::Alloca { .. } => {
                        markers.entry(object).or_default().push(LifetimeMarker { block, inst_index, is_start })
                    }
                    _ if is_start && !body[object].is_constant() => return None,
                    _ => {}
                }
            }
        }
        Some(Self {
            body,
            markers,
            block_ranges,
            visited: vec![None; body.blocks.len()],
            budget: MAX_VISITS_PER_ITEM * (body.blocks.len() + alloca_count),
        })
    }

    /// Returns the first and last instruction index at which `alloca` may be live, or `None` if it may be live
    /// throughout the function.
    fn compute_live_range(&mut self, alloca: Value) -> Option<(u32, u32)> {
        let markers = self.markers.get(&alloca)?;
        let mut worklist: Vec<_> =
            markers.iter().filter(|marker| marker.is_start).map(|marker| (marker.block, marker.inst_index)).collect();
        let (mut first, mut last) = (worklist.first()?.1, 0);
        while let Some((block, start_index)) = worklist.pop() {
            self.budget = self.budget.checked_sub(1)?;
            let later_markers = markers[markers.partition_point(|marker| marker.inst_index < start_index)..].iter();
            let end = later_markers.take_while(|marker| marker.block == block).find(|marker| !marker.is_start);
            (first, last) = (
                first.min(start_index),
                last.max(end.map_or(self.block_ranges[block.index()].1, |end| end.inst_index)),
            );
            for edge in self.body[block].edges.iter().filter(|_| end.is_none()) {
                if self.visited[edge.target.index()].replace(alloca) != Some(alloca) {
                    worklist.push((edge.target, self.block_ranges[edge.target.index()].0));
                }
            }
        }
        Some((first, last))
    }
}
