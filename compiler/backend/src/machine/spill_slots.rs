//! Spill slot colouring: slots with disjoint live intervals share an offset.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::frame_layout::SlotMap;
use super::liveness::Liveness;
use super::*;

/// The hull of the program points, in block order, at which a slot is live.
#[derive(Clone, Copy)]
struct Interval {
    start: u32,
    end: u32,
    has_vector: bool,
}

impl Interval {
    const EMPTY: Self = Self { start: u32::MAX, end: 0, has_vector: false };

    fn add_point(&mut self, point: u32) {
        (self.start, self.end) = (self.start.min(point), self.end.max(point));
    }
}

pub(super) fn assign_spill_slots(function: &MachineFunction, liveness: &Liveness, slots: &mut SlotMap) {
    let intervals = compute_intervals(function, liveness, slots.get_slot_count());
    let mut order: Vec<usize> = (0..intervals.len()).filter(|&slot| intervals[slot].start != u32::MAX).collect();
    // Vectors come first, so that they are aligned.
    order.sort_by_key(|&slot| (!intervals[slot].has_vector, intervals[slot].start));
    (slots.spill_offsets, slots.spill_area_size) = (vec![0; intervals.len()], 0);
    for class in order.chunk_by(|&first, &second| intervals[first].has_vector == intervals[second].has_vector) {
        // The end of the last interval at each offset.
        let mut occupied = BinaryHeap::new();
        for &slot in class {
            let Interval { start, end, has_vector, .. } = intervals[slot];
            slots.spill_offsets[slot] = match occupied.peek() {
                Some(&Reverse((last_end, offset))) if last_end < start => occupied.pop().map_or(offset, |_| offset),
                _ => {
                    let offset = slots.spill_area_size;
                    slots.spill_area_size += if has_vector { 16 } else { 8 };
                    offset
                }
            };
            occupied.push(Reverse((end, slots.spill_offsets[slot])));
        }
    }
}

fn compute_intervals(function: &MachineFunction, liveness: &Liveness, slot_count: usize) -> Vec<Interval> {
    let mut intervals = vec![Interval::EMPTY; slot_count];
    let mut block_points = vec![0];
    for block in &function.blocks {
        let start = block_points[block_points.len() - 1];
        for (point, instruction) in (start + 1..).zip(&function.instructions[block.get_indices()]) {
            if instruction.slot != 0 {
                let interval = &mut intervals[instruction.slot as usize];
                interval.add_point(point);
                interval.has_vector |= (instruction.reads | instruction.writes) >> FIRST_VECTOR != 0;
            }
        }
        block_points.push(start + block.range.len() as u32 + 2);
    }
    let is_accessed: Vec<_> = intervals.iter().map(|interval| interval.start != u32::MAX).collect();
    // Only the first block that a slot is live into, and the last that it is live out of, can extend its interval.
    let mut extend_intervals = |seen: &mut [u64], live: &[u64], point: u32| {
        for (word, (seen, live)) in seen.iter_mut().zip(live).skip(1).enumerate() {
            let slots = iter_bits(live & !*seen).map(|bit| 64 * word + usize::from(bit));
            slots.filter(|&slot| is_accessed[slot]).for_each(|slot| intervals[slot].add_point(point));
            *seen |= live;
        }
    };
    let [mut seen_in, mut seen_out, mut live_out] = [(); 3].map(|()| liveness.create_set());
    for (first, last) in (0..function.blocks.len()).zip((0..function.blocks.len()).rev()) {
        extend_intervals(&mut seen_in, liveness.get_live_in(first as u32), block_points[first]);
        liveness.compute_live_out(function, last as u32, &mut live_out);
        extend_intervals(&mut seen_out, &live_out, block_points[last + 1] - 1);
    }
    intervals
}
