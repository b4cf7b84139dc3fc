//! Block placement: identifies cold blocks and selects the fallthrough successor of each branch.

use cranelift_entity::EntityRef;
use llc_ir::cfg::{BlockOrder, CycleMasks, reset_table};
use llc_ir::{BlockId, Body, FunctionFlags, Op};

use super::{calls, exceptions};
use crate::Context;

#[derive(Default)]
pub(super) struct BlockPlacement {
    blocks: Vec<BlockLayoutInfo>,
    cycles: CycleMasks,
}

#[derive(Clone, Copy, Default)]
struct BlockLayoutInfo {
    is_hot: bool,
    is_visited: bool,
}

impl BlockPlacement {
    pub fn compute_placement(&mut self, cx: &Context, body: &Body, order: &BlockOrder) {
        reset_table(&mut self.blocks, body.blocks.len(), BlockLayoutInfo::default());
        let infos = &mut self.blocks;
        for &block in order.get_reverse_postorder() {
            let info = &mut infos[block.index()];
            info.is_hot = block == BlockId::ENTRY || info.is_hot && !is_rarely_executed(cx, body, block);
            info.is_visited = true;
            let is_hot = info.is_hot;
            for edge in &body[block].edges {
                let target = &mut infos[edge.target.index()];
                target.is_hot |= !target.is_visited && is_hot && !edge.unlikely;
            }
        }
        self.cycles.compute_masks(body, order);
    }

    /// A block is cold if every path to it contains an unlikely edge or a rarely executed block.
    pub fn is_cold(&self, block: BlockId) -> bool {
        !self.blocks[block.index()].is_hot
    }

    /// Returns whether `first` is a better fallthrough of `from` than `second`. The criteria, in order: not cold, more
    /// loops in common with `from`, lower block index.
    pub fn is_preferred_successor(&self, from: BlockId, first: BlockId, second: BlockId) -> bool {
        let priority = |block: BlockId| {
            (!self.is_cold(block), self.cycles.count_common_cycles(from, block), std::cmp::Reverse(block))
        };
        priority(first) > priority(second)
    }
}

/// Returns whether `block` ends in `unreachable` or `resume`, is a landing pad, or contains a cold call.
fn is_rarely_executed(cx: &Context, body: &Body, block: BlockId) -> bool {
    let mut calls = body[block].insts.iter().filter(|&&inst| body[inst].op.as_call().is_some());
    matches!(body[body[block].get_terminator()].op, Op::Unreachable | Op::Resume)
        || exceptions::find_landing_pad(body, block).is_some()
        || calls.any(|&call| calls::get_call_flags(cx, body, call).contains(FunctionFlags::COLD))
}
