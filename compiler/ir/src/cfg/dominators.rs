//! The dominator tree.

use cranelift_entity::EntityRef;

use super::{BlockOrder, ControlFlowGraph, Predecessors};
use crate::BlockId;

/// The dominator tree of the reachable blocks, by the Semi-NCA algorithm.
#[derive(Default)]
pub struct DominatorTree {
    pub order: BlockOrder,
    /// Contains only edges from reachable blocks.
    pub predecessors: Predecessors,
    /// Indexed by preorder number.
    vertices: Vec<Vertex>,
    path: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Vertex {
    ancestor: u32,
    semidominator: u32,
    /// The minimum semidominator on the compressed path to `ancestor`.
    min_semidominator: u32,
    dominator: u32,
    /// The subtree of this vertex has the numbers `subtree_start..subtree_start + subtree_size` in a preorder traversal
    /// of the dominator tree.
    subtree_start: u32,
    subtree_size: u32,
}

impl DominatorTree {
    pub fn compute_tree(&mut self, graph: &impl ControlFlowGraph) {
        self.order.compute_order(graph);
        self.predecessors.compute_edges(graph, self.order.reverse_postorder.iter().copied());
        let vertices = &mut self.vertices;
        vertices.clear();
        vertices.extend((0..).zip(&self.order.preorder).map(|(preorder_number, &(_, parent))| Vertex {
            ancestor: parent,
            semidominator: preorder_number,
            min_semidominator: preorder_number,
            dominator: parent,
            subtree_start: 0,
            subtree_size: 1,
        }));
        for preorder_number in (1..vertices.len()).rev() {
            let mut semidominator = vertices[preorder_number].dominator;
            for edge in self.predecessors.get_edges(self.order.preorder[preorder_number].0) {
                let from = self.order.preorder_numbers[edge.from.index()];
                semidominator =
                    semidominator.min(find_min_semidominator(vertices, &mut self.path, from, preorder_number as u32));
            }
            (vertices[preorder_number].semidominator, vertices[preorder_number].min_semidominator) =
                (semidominator, semidominator);
        }
        for preorder_number in 1..vertices.len() {
            while vertices[preorder_number].dominator > vertices[preorder_number].semidominator {
                vertices[preorder_number].dominator = vertices[vertices[preorder_number].dominator as usize].dominator;
            }
        }
        // Children have higher preorder numbers than their parents, so two linear passes number the tree without a
        // traversal.
        for preorder_number in (1..vertices.len()).rev() {
            let parent = vertices[preorder_number].dominator as usize;
            vertices[preorder_number].subtree_start = vertices[parent].subtree_size;
            vertices[parent].subtree_size += vertices[preorder_number].subtree_size;
        }
        for preorder_number in 1..vertices.len() {
            vertices[preorder_number].subtree_start +=
                vertices[vertices[preorder_number].dominator as usize].subtree_start;
        }
    }

    #[inline]
    fn get_vertex(&self, block: BlockId) -> Option<&Vertex> {
        self.vertices.get(self.order.preorder_numbers[block.index()] as usize)
    }

    /// Returns `None` if `block` is the entry block or is unreachable.
    pub fn get_immediate_dominator(&self, block: BlockId) -> Option<BlockId> {
        let vertex = self.get_vertex(block).filter(|_| block != BlockId::ENTRY)?;
        Some(self.order.preorder[vertex.dominator as usize].0)
    }

    /// A block dominates itself, and every block dominates an unreachable one.
    #[inline]
    pub fn dominates(&self, dominator: BlockId, dominated: BlockId) -> bool {
        match (self.get_vertex(dominator), self.get_vertex(dominated)) {
            (Some(dominator), Some(dominated)) => {
                dominated.subtree_start.wrapping_sub(dominator.subtree_start) < dominator.subtree_size
            }
            (_, dominated) => dominated.is_none(),
        }
    }
}

/// Returns the minimum semidominator of `start` and its ancestors with preorder numbers above `current`. Performs path
/// compression.
fn find_min_semidominator(vertices: &mut [Vertex], path: &mut Vec<u32>, start: u32, current: u32) -> u32 {
    let mut top = start;
    while top > current && vertices[top as usize].ancestor > current {
        path.push(top);
        top = vertices[top as usize].ancestor;
    }
    while let Some(descendant) = path.pop() {
        let parent = vertices[top as usize];
        let vertex = &mut vertices[descendant as usize];
        (vertex.ancestor, vertex.min_semidominator) =
            (parent.ancestor, vertex.min_semidominator.min(parent.min_semidominator));
        top = descendant;
    }
    vertices[start as usize].min_semidominator
}
