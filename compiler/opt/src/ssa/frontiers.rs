//! The dominance frontier of each block, and the reverse-postorder extent of its enclosing loops.

use cranelift_entity::EntityRef;
use llc_ir::cfg::{DominatorTree, reset_table};
use llc_ir::{BlockId, Body};

use super::LIST_END;

/// Dominance frontiers can have quadratic size, so their computation is aborted above `BASE_ENTRY_LIMIT +
/// MAX_ENTRIES_PER_BLOCK * block count` entries.
const BASE_ENTRY_LIMIT: usize = 100_000;
const MAX_ENTRIES_PER_BLOCK: usize = 32;

/// The dominance frontiers of a function. An RPO index is the index of a block in reverse postorder.
#[derive(Default)]
pub struct DominanceFrontiers {
    /// If `false`, every frontier is empty, and every join block must be treated as a member of all frontiers.
    pub is_complete: bool,
    /// Indexed by block: the index of the first node of its frontier list in `list_nodes`.
    list_heads: Vec<u32>,
    list_nodes: Vec<(BlockId, u32)>,
    rpo_indices: Vec<u32>,
    /// Indexed by RPO index: the maximum RPO index of a block with a back edge to that block.
    back_edge_sources: Vec<u32>,
    /// Indexed by RPO index: the maximum RPO index from which a path reaches that block or an earlier one.
    loop_ends: Vec<u32>,
}

impl DominanceFrontiers {
    pub fn compute_frontiers(&mut self, body: &Body, cfg: &DominatorTree) {
        self.list_nodes.clear();
        reset_table(&mut self.list_heads, body.blocks.len(), LIST_END);
        reset_table(&mut self.rpo_indices, body.blocks.len(), u32::MAX);
        for (rpo_index, &block) in (0..).zip(cfg.order.get_reverse_postorder()) {
            self.rpo_indices[block.index()] = rpo_index;
        }
        self.compute_loop_ends(cfg);
        self.is_complete = self.try_build_frontiers(cfg, BASE_ENTRY_LIMIT + MAX_ENTRIES_PER_BLOCK * body.blocks.len());
        if !self.is_complete {
            self.list_heads.fill(LIST_END);
        }
    }

    #[inline]
    pub fn iter_frontier(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let first = self.list_nodes.get(self.list_heads[block.index()] as usize);
        std::iter::successors(first, |node| self.list_nodes.get(node.1 as usize)).map(|node| node.0)
    }

    #[inline]
    pub fn get_rpo_index(&self, block: BlockId) -> u32 {
        self.rpo_indices[block.index()]
    }

    /// Returns the maximum RPO index from which a path reaches `first..=last` without visiting an index below `first`.
    pub fn find_loop_end(&self, mut first: u32, mut last: u32) -> u32 {
        while first <= last {
            last = last.max(self.back_edge_sources[first as usize]);
            first += 1;
        }
        last
    }

    /// Returns the maximum RPO index from which a path reaches `rpo_index` or a lower index.
    pub fn get_outermost_loop_end(&self, rpo_index: u32) -> u32 {
        self.loop_ends[rpo_index as usize]
    }

    /// Returns `false` if the entry count exceeds `limit`.
    fn try_build_frontiers(&mut self, cfg: &DominatorTree, limit: usize) -> bool {
        for &join in cfg.order.get_reverse_postorder() {
            let immediate_dominator = cfg.get_immediate_dominator(join);
            for edge in cfg.predecessors.get_edges(join) {
                let mut runner = Some(edge.from);
                while let Some(block) = runner.filter(|_| runner != immediate_dominator) {
                    let head = &mut self.list_heads[block.index()];
                    if self.list_nodes.get(*head as usize).is_some_and(|node| node.0 == join) {
                        break;
                    }
                    self.list_nodes.push((join, *head));
                    *head = self.list_nodes.len() as u32 - 1;
                    runner = cfg.get_immediate_dominator(block);
                }
            }
            if self.list_nodes.len() > limit {
                return false;
            }
        }
        true
    }

    fn compute_loop_ends(&mut self, cfg: &DominatorTree) {
        let find_last_source = |&block: &BlockId| {
            let sources = cfg.predecessors.get_edges(block).iter().map(|edge| self.rpo_indices[edge.from.index()]);
            sources.fold(self.rpo_indices[block.index()], u32::max)
        };
        self.back_edge_sources.clear();
        self.back_edge_sources.extend(cfg.order.get_reverse_postorder().iter().map(find_last_source));
        self.loop_ends.clear();
        while self.loop_ends.len() < self.back_edge_sources.len() {
            let rpo_index = self.loop_ends.len() as u32;
            let loop_end = self.find_loop_end(rpo_index, rpo_index);
            self.loop_ends.resize(loop_end as usize + 1, loop_end);
        }
    }
}
