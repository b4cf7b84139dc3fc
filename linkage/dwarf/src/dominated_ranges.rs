//! Computes the code ranges dominated by a store, in which a debugger may display the stored value.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use llc_ir::cfg::DominatorTree;
use llc_ir::{BlockId, Body, Op, Value};
use llc_linkage::MachineCode;

use crate::lists::add_range;

/// The maximum number of disjoint code ranges in the location list of one value.
const MAX_RANGE_COUNT: usize = 16;

pub struct DominatedRanges {
    /// The store instruction of each debug spill slot.
    pub stores: SecondaryMap<Value, Option<Value>>,
    pub blocks: SecondaryMap<Value, Option<BlockId>>,
    /// The end offset of each instruction.
    end_offsets: SecondaryMap<Value, u32>,
    block_ranges: SecondaryMap<BlockId, Vec<Range<u32>>>,
    /// For each block, the code ranges of the blocks that it strictly dominates.
    dominated_ranges: SecondaryMap<BlockId, Vec<Range<u32>>>,
}

impl DominatedRanges {
    pub fn new(body: &Body, code: &MachineCode) -> Self {
        let (stores, blocks, end_offsets, block_ranges, dominated_ranges) = Default::default();
        let mut this = Self { stores, blocks, end_offsets, block_ranges, dominated_ranges };
        for (id, block) in &body.blocks {
            for &value in block.params.iter().chain(&block.insts) {
                this.blocks[value] = Some(id);
                if let Op::Store(_) = body[value].op {
                    this.stores[body.get_operands(value)[0]] = Some(value);
                }
            }
        }
        let instructions = &code.debug.instructions;
        let next_starts = instructions.iter().skip(1).map(|next| next.0.start).chain([code.bytes.len() as u32]);
        for ((range, inst), next_start) in instructions.iter().zip(next_starts) {
            this.end_offsets[*inst] = range.end;
            if let Some(block) = this.blocks[*inst] {
                add_range(&mut this.block_ranges[block], range.start..next_start);
            }
        }
        let mut dominators = DominatorTree::default();
        dominators.compute_tree(body);
        for &block in dominators.order.get_reverse_postorder().iter().rev() {
            let descendant_ranges = merge_ranges(std::mem::take(&mut this.dominated_ranges[block]));
            if let Some(dominator) = dominators.get_immediate_dominator(block) {
                this.dominated_ranges[dominator]
                    .extend(this.block_ranges[block].iter().chain(&descendant_ranges).cloned());
            }
            this.dominated_ranges[block] = descendant_ranges;
        }
        this
    }

    pub fn get_ranges_after(&self, store: Value) -> Vec<Range<u32>> {
        let Some(block) = self.blocks[store] else { return Vec::new() };
        let block_tail_ranges =
            self.block_ranges[block].iter().map(|range| range.start.max(self.end_offsets[store])..range.end);
        merge_ranges(block_tail_ranges.chain(self.dominated_ranges[block].iter().cloned()).collect())
    }
}

fn merge_ranges(mut ranges: Vec<Range<u32>>) -> Vec<Range<u32>> {
    ranges.sort_by_key(|range| range.start);
    let mut merged = Vec::new();
    ranges.into_iter().for_each(|range| add_range(&mut merged, range));
    merged.truncate(MAX_RANGE_COUNT);
    merged
}
