//! Conservative cycle analyses from reverse postorder, in which every cycle contains a retreating edge. Unlike
//! [`super::LoopInfo`], they cover irreducible control flow and need no dominator tree.

use cranelift_entity::EntityRef;

use super::{BlockOrder, reset_table};
use crate::{BlockId, Body};

/// Approximates the set of cycles that contain each block by a bit mask. Bits are reused every 64 cycles, so the result
/// is suitable only for heuristics.
#[derive(Default)]
pub struct CycleMasks {
    blocks: Vec<BlockMasks>,
}

#[derive(Clone, Copy, Default)]
struct BlockMasks {
    is_visited: bool,
    /// The bit of the cycle that has this block as its header, or 0.
    header_bit: u64,
    cycle_mask: u64,
}

impl CycleMasks {
    pub fn compute_masks(&mut self, body: &Body, order: &BlockOrder) {
        reset_table(&mut self.blocks, body.blocks.len(), BlockMasks::default());
        let (masks, mut next_bit) = (&mut self.blocks, 1u64);
        for &block in order.get_reverse_postorder() {
            masks[block.index()].is_visited = true;
            for edge in &body[block].edges {
                let target = &mut masks[edge.target.index()];
                if target.is_visited && target.header_bit == 0 {
                    (target.header_bit, next_bit) = (next_bit, next_bit.rotate_left(1));
                }
            }
        }
        // In postorder, a block belongs to the cycles of its successors, except for a cycle that the edge enters.
        for &block in order.get_reverse_postorder().iter().rev() {
            let cycle_mask = (body[block].edges.iter().map(|edge| masks[edge.target.index()]))
                .map(|next| if next.is_visited { next.header_bit } else { next.cycle_mask & !next.header_bit })
                .fold(0, |all, cycle_mask| all | cycle_mask);
            (masks[block.index()].cycle_mask, masks[block.index()].is_visited) = (cycle_mask, false);
        }
    }

    pub fn count_common_cycles(&self, first: BlockId, second: BlockId) -> u32 {
        (self.blocks[first.index()].cycle_mask & self.blocks[second.index()].cycle_mask).count_ones()
    }
}

/// Returns, for each block, whether it may execute more than once. False positives are possible.
pub fn find_blocks_in_cycles(body: &Body, order: &BlockOrder) -> Vec<bool> {
    let rpo_indices = compute_rpo_indices(body, order);
    let (mut in_cycle, mut earliest_target) = (vec![false; body.blocks.len()], usize::MAX);
    for (rpo_index, &block) in order.get_reverse_postorder().iter().enumerate().rev() {
        earliest_target =
            body[block].edges.iter().map(|edge| rpo_indices[edge.target.index()]).fold(earliest_target, usize::min);
        in_cycle[block.index()] = earliest_target <= rpo_index;
    }
    in_cycle
}

/// Returns, for each instruction, the number of retreating-edge targets up to and including its block in reverse
/// postorder.
pub fn count_preceding_loop_headers(body: &Body, order: &BlockOrder) -> Vec<u32> {
    let (blocks, rpo_indices) = (order.get_reverse_postorder(), compute_rpo_indices(body, order));
    let mut is_header = vec![false; blocks.len()];
    for (rpo_index, &block) in blocks.iter().enumerate() {
        let targets = body[block].edges.iter().map(|edge| rpo_indices[edge.target.index()]);
        targets.filter(|&target| target <= rpo_index).for_each(|target| is_header[target] = true);
    }
    let (mut counts, mut count) = (vec![0; body.nodes.len()], 0);
    for (&block, is_header) in blocks.iter().zip(is_header) {
        count += u32::from(is_header);
        body[block].insts.iter().for_each(|inst| counts[inst.index()] = count);
    }
    counts
}

fn compute_rpo_indices(body: &Body, order: &BlockOrder) -> Vec<usize> {
    let mut rpo_indices = vec![0; body.blocks.len()];
    order
        .get_reverse_postorder()
        .iter()
        .enumerate()
        .for_each(|(rpo_index, block)| rpo_indices[block.index()] = rpo_index);
    rpo_indices
}
