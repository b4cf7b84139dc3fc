//! The forest of natural loops.

use std::ops::{Index, Range};

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

use super::{ControlFlowGraph, DominatorTree, reset_table};
use crate::BlockId;

/// A loop has a lower id than the loops that contain it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LoopId(u32);
entity_impl!(LoopId, "loop");

#[derive(Clone)]
pub struct Loop {
    pub header: BlockId,
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    pub is_innermost: bool,
    /// The outermost enclosing loop found so far, with path compression.
    ancestor: Option<LoopId>,
    block_count: u32,
    /// The positions of its blocks in `LoopInfo::ordered_blocks`.
    positions: Range<u32>,
}

#[derive(Default)]
pub struct LoopInfo {
    loops: PrimaryMap<LoopId, Loop>,
    /// Indexed by block: its innermost loop and its position in `ordered_blocks`.
    block_loops: Vec<(PackedOption<LoopId>, u32)>,
    /// The blocks that are in loops. The blocks of each loop are contiguous and in topological order.
    ordered_blocks: Vec<BlockId>,
    worklist: Vec<BlockId>,
}

impl LoopInfo {
    /// Returns whether `graph` has any loop.
    pub fn find_loops(&mut self, graph: &impl ControlFlowGraph, cfg: &DominatorTree) -> bool {
        self.loops.clear();
        reset_table(&mut self.block_loops, graph.get_block_count(), (None.into(), u32::MAX));
        // Inner loops are discovered first, so that the traversal of an outer loop can skip their bodies.
        for &header in cfg.order.get_reverse_postorder().iter().rev() {
            self.worklist.extend(iter_predecessors(cfg, header).filter(|&from| cfg.dominates(header, from)));
            if !self.worklist.is_empty() {
                self.discover_loop(cfg, header);
            }
        }
        if !self.loops.is_empty() {
            self.order_blocks(cfg);
        }
        !self.loops.is_empty()
    }

    /// Adds the loop of `header`. `worklist` contains its latches.
    fn discover_loop(&mut self, cfg: &DominatorTree, header: BlockId) {
        let (parent, ancestor, positions) = Default::default();
        let id =
            self.loops.push(Loop { header, parent, depth: 1, is_innermost: true, ancestor, block_count: 1, positions });
        self.block_loops[header.index()].0 = id.into();
        while let Some(block) = self.worklist.pop() {
            match self.get_loop(block).map(|inner| self.find_outermost_loop(inner)) {
                Some(inner) if inner == id => {}
                Some(inner) => {
                    (self.loops[inner].parent, self.loops[inner].ancestor) = (Some(id), Some(id));
                    self.loops[id].is_innermost = false;
                    self.loops[id].block_count += self.loops[inner].block_count;
                    self.worklist.extend(iter_predecessors(cfg, self.loops[inner].header));
                }
                None => {
                    self.block_loops[block.index()].0 = id.into();
                    self.loops[id].block_count += 1;
                    self.worklist.extend(iter_predecessors(cfg, block));
                }
            }
        }
    }

    fn find_outermost_loop(&mut self, mut id: LoopId) -> LoopId {
        while let Some(ancestor) = self.loops[id].ancestor {
            self.loops[id].ancestor = self.loops[ancestor].ancestor.or(Some(ancestor));
            id = ancestor;
        }
        id
    }

    /// Each header reserves the positions of its loop in the enclosing loop.
    fn order_blocks(&mut self, cfg: &DominatorTree) {
        self.ordered_blocks.clear();
        for &block in cfg.order.get_reverse_postorder() {
            let Some(id) = self.get_loop(block) else { continue };
            let Loop { header, parent, block_count, .. } = self.loops[id];
            if block == header {
                let start = parent.map_or(self.ordered_blocks.len() as u32, |parent| self.loops[parent].positions.end);
                match parent {
                    Some(parent) => {
                        self.loops[parent].positions.end += block_count;
                        self.loops[id].depth = self.loops[parent].depth + 1;
                    }
                    None => self.ordered_blocks.resize((start + block_count) as usize, header),
                }
                self.loops[id].positions = start..start;
            }
            let position = &mut self.loops[id].positions.end;
            self.ordered_blocks[*position as usize] = block;
            self.block_loops[block.index()].1 = *position;
            *position += 1;
        }
    }

    /// Iterates over the loops, each before the loops that contain it.
    pub fn iter_loops(&self) -> impl DoubleEndedIterator<Item = LoopId> + use<> {
        self.loops.keys()
    }

    /// Returns the innermost loop that contains `block`. A block that was added after the analysis is in no loop.
    #[inline]
    pub fn get_loop(&self, block: BlockId) -> Option<LoopId> {
        self.block_loops.get(block.index())?.0.expand()
    }

    pub fn get_loop_depth(&self, block: BlockId) -> u32 {
        self.get_loop(block).map_or(0, |id| self.loops[id].depth)
    }

    /// Returns the blocks of the loop `id` and of its subloops in topological order, starting with the header.
    pub fn get_blocks(&self, id: LoopId) -> &[BlockId] {
        let positions = &self.loops[id].positions;
        &self.ordered_blocks[positions.start as usize..positions.end as usize]
    }

    #[inline]
    pub fn contains_block(&self, id: LoopId, block: BlockId) -> bool {
        self.block_loops.get(block.index()).is_some_and(|entry| self.loops[id].positions.contains(&entry.1))
    }
}

impl Index<LoopId> for LoopInfo {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id]
    }
}

fn iter_predecessors(cfg: &DominatorTree, block: BlockId) -> impl Iterator<Item = BlockId> {
    cfg.predecessors.get_edges(block).iter().map(|edge| edge.from)
}
