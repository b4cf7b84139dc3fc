//! Control-flow analyses: block order, predecessors, dominators and loops. Recomputing an analysis reuses its
//! allocations.

mod cycles;
mod dominators;
mod loops;

use cranelift_entity::EntityRef;

pub use self::cycles::{CycleMasks, count_preceding_loop_headers, find_blocks_in_cycles};
pub use self::dominators::DominatorTree;
pub use self::loops::{Loop, LoopId, LoopInfo};
use crate::{BlockId, Body};

const UNVISITED: u32 = u32::MAX;

/// A graph whose entry is [`BlockId::ENTRY`].
pub trait ControlFlowGraph {
    fn get_block_count(&self) -> usize;

    fn get_successor_count(&self, block: BlockId) -> usize;

    fn get_successor(&self, block: BlockId, index: usize) -> BlockId;
}

impl ControlFlowGraph for Body {
    #[inline]
    fn get_block_count(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    fn get_successor_count(&self, block: BlockId) -> usize {
        self[block].edges.len()
    }

    #[inline]
    fn get_successor(&self, block: BlockId, index: usize) -> BlockId {
        self[block].edges[index].target
    }
}

impl<T: std::ops::Deref<Target = Body>> ControlFlowGraph for T {
    #[inline]
    fn get_block_count(&self) -> usize {
        Body::get_block_count(self)
    }

    #[inline]
    fn get_successor_count(&self, block: BlockId) -> usize {
        Body::get_successor_count(self, block)
    }

    #[inline]
    fn get_successor(&self, block: BlockId, index: usize) -> BlockId {
        Body::get_successor(self, block, index)
    }
}

fn iter_successors(graph: &impl ControlFlowGraph, block: BlockId) -> impl Iterator<Item = BlockId> {
    (0..graph.get_successor_count(block)).map(move |index| graph.get_successor(block, index))
}

/// A depth-first traversal from the entry block.
#[derive(Default)]
pub struct BlockOrder {
    reverse_postorder: Vec<BlockId>,
    /// Each block in preorder, with the preorder number of its parent in the depth-first spanning tree.
    preorder: Vec<(BlockId, u32)>,
    preorder_numbers: Vec<u32>,
    stack: Vec<(BlockId, usize)>,
}

impl BlockOrder {
    pub fn compute_order(&mut self, graph: &impl ControlFlowGraph) {
        reset_table(&mut self.preorder_numbers, graph.get_block_count(), UNVISITED);
        self.reverse_postorder.clear();
        self.preorder.clear();
        self.visit_block(graph, BlockId::ENTRY, 0);
        while let Some((block, remaining_edges)) = self.stack.last_mut() {
            let block = *block;
            // Visiting edges in reverse places the first successor directly after its block in reverse postorder.
            let Some(edge_index) = remaining_edges.checked_sub(1) else {
                self.reverse_postorder.push(block);
                self.stack.pop();
                continue;
            };
            *remaining_edges = edge_index;
            let target = graph.get_successor(block, edge_index);
            if !self.is_reachable(target) {
                self.visit_block(graph, target, self.preorder_numbers[block.index()]);
            }
        }
        self.reverse_postorder.reverse();
    }

    fn visit_block(&mut self, graph: &impl ControlFlowGraph, block: BlockId, parent: u32) {
        self.preorder_numbers[block.index()] = self.preorder.len() as u32;
        self.preorder.push((block, parent));
        self.stack.push((block, graph.get_successor_count(block)));
    }

    /// Returns the reachable blocks in reverse postorder, so each block follows its dominators.
    pub fn get_reverse_postorder(&self) -> &[BlockId] {
        &self.reverse_postorder
    }

    /// Whether the reachable blocks contain a cycle.
    pub fn has_cycle(&self, body: &Body) -> bool {
        find_blocks_in_cycles(body, self).contains(&true)
    }

    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.preorder_numbers[block.index()] != UNVISITED
    }
}

/// A CFG edge, identified by its source block and its index in that block's edge list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EdgeRef {
    pub from: BlockId,
    pub index: u32,
}

/// The incoming edges of each block, restricted to the `sources` passed to `compute_edges`.
#[derive(Default)]
pub struct Predecessors {
    start_indices: Vec<u32>,
    edges: Vec<EdgeRef>,
}

impl Predecessors {
    pub fn compute_edges(&mut self, graph: &impl ControlFlowGraph, sources: impl Iterator<Item = BlockId> + Clone) {
        reset_table(&mut self.start_indices, graph.get_block_count() + 2, 0);
        for target in sources.clone().flat_map(|block| iter_successors(graph, block)) {
            self.start_indices[target.index() + 2] += 1;
        }
        for index in 2..self.start_indices.len() {
            self.start_indices[index] += self.start_indices[index - 1];
        }
        let edge_count = self.start_indices[graph.get_block_count() + 1] as usize;
        reset_table(&mut self.edges, edge_count, EdgeRef { from: BlockId::ENTRY, index: 0 });
        for from in sources {
            for (index, target) in (0..).zip(iter_successors(graph, from)) {
                let next = &mut self.start_indices[target.index() + 1];
                self.edges[*next as usize] = EdgeRef { from, index };
                *next += 1;
            }
        }
    }

    #[inline]
    pub fn get_edges(&self, block: BlockId) -> &[EdgeRef] {
        &self.edges[self.start_indices[block.index()] as usize..self.start_indices[block.index() + 1] as usize]
    }
}

/// Resets `table` to `len` copies of `value`, reusing its allocation.
pub fn reset_table<T: Clone>(table: &mut Vec<T>, len: usize, value: T) {
    table.clear();
    table.resize(len, value);
}
