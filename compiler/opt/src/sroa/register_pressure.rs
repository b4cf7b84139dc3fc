//! Limits promotion where so many allocas are simultaneously live that promoting all of them would take quadratic time.
//! Most of them would be spilled anyway.

use llc_ir::cfg::DominatorTree;

use super::{PromotionState, Sroa};

/// Register allocation time is proportional to live values times blocks. In each region of `REGION_BLOCK_COUNT` blocks,
/// at most `MAX_ALLOCAS_PER_REGION` allocas that span several blocks are promoted.
const REGION_BLOCK_COUNT: u32 = 64;
const MAX_ALLOCAS_PER_REGION: u32 = 512;

/// A reassigned variable may need a move on each incoming edge of a block. Across a block with at least
/// `MIN_LARGE_JOIN_EDGE_COUNT` incoming edges, at most `MAX_ALLOCAS_PER_LARGE_JOIN` reassigned allocas are promoted.
const MIN_LARGE_JOIN_EDGE_COUNT: usize = 32;
const MAX_ALLOCAS_PER_LARGE_JOIN: u32 = 64;

impl Sroa {
    pub(super) fn limit_register_pressure(&mut self, cfg: &DominatorTree) {
        if self.allocas.len() <= MAX_ALLOCAS_PER_LARGE_JOIN as usize {
            return;
        }
        let blocks = cfg.order.get_reverse_postorder();
        let large_joins = (0..)
            .zip(blocks)
            .filter(|&(_, &block)| cfg.predecessors.get_edges(block).len() >= MIN_LARGE_JOIN_EDGE_COUNT);
        let join_rpo_indices: Vec<u32> = large_joins.map(|(rpo_index, _)| rpo_index).collect();
        let count_joins_up_to = |rpo_index| join_rpo_indices.partition_point(|&join| join <= rpo_index);
        let mut allocas_per_join = vec![0; join_rpo_indices.len()];
        let mut allocas_per_region = vec![0; blocks.len() / REGION_BLOCK_COUNT as usize + 1];
        for alloca in self.allocas.values_mut().filter(|alloca| alloca.state == PromotionState::Promoted) {
            let Some((first, last)) = alloca.rpo_range.filter(|span| span.0 != span.1) else { continue };
            let regions =
                &mut allocas_per_region[(first / REGION_BLOCK_COUNT) as usize..=(last / REGION_BLOCK_COUNT) as usize];
            let joins = if alloca.is_reassigned {
                &mut allocas_per_join[count_joins_up_to(first)..count_joins_up_to(last)]
            } else {
                &mut []
            };
            if regions.contains(&MAX_ALLOCAS_PER_REGION) || joins.contains(&MAX_ALLOCAS_PER_LARGE_JOIN) {
                alloca.state = PromotionState::Unpromotable;
            } else {
                regions.iter_mut().chain(joins).for_each(|count| *count += 1);
            }
        }
    }
}
