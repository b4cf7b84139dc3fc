//! Branch relaxation: assigns each block its offset, and each branch the shortest encoding that reaches its target.

use super::function::BlockIndex;
use super::*;

/// After this many iterations every branch gets its longest encoding, which bounds the time.
const MAX_ITERATION_COUNT: usize = 12;

pub(super) struct Branch {
    pub condition: Option<Condition>,
    pub target: BlockIndex,
    pub size: u32,
}

impl Branch {
    pub fn new(condition: Option<Condition>, target: BlockIndex) -> Self {
        Self { condition, target, size: 0 }
    }
}

/// An encoded block body and the branches that follow it.
pub(super) struct PlacedBlock {
    pub index: BlockIndex,
    /// The range in the concatenated bodies.
    pub body: Range<u32>,
    pub alignment: u32,
    pub branches: [Option<Branch>; 2],
    /// The number of relocations, CFI instructions and origins up to the end of the block.
    pub relocation_end: usize,
    pub cfi_end: usize,
    pub origin_end: usize,
}

/// Fills `offsets`, which is indexed by block, and returns the size of the function.
pub(super) fn relax_branches<T: InstructionSet>(blocks: &mut [PlacedBlock], offsets: &mut [u32]) -> u32 {
    for branch in blocks.iter_mut().flat_map(|block| block.branches.iter_mut().flatten()) {
        branch.size = T::get_branch_size(branch.condition, 0);
    }
    for iteration in 1.. {
        let mut size = 0u32;
        for block in &*blocks {
            size = (size + block.alignment - 1) & !(block.alignment - 1);
            offsets[block.index as usize] = size;
            size += block.body.len() as u32 + block.branches.iter().flatten().map(|branch| branch.size).sum::<u32>();
        }
        let mut has_converged = true;
        for block in &mut *blocks {
            let mut offset = offsets[block.index as usize] + block.body.len() as u32;
            for branch in block.branches.iter_mut().flatten() {
                let distance = offsets[branch.target as usize].wrapping_sub(offset) as i32;
                let distance = if iteration < MAX_ITERATION_COUNT { distance } else { i32::MAX };
                let required_size = T::get_branch_size(branch.condition, distance);
                offset += branch.size;
                has_converged &= required_size <= branch.size;
                branch.size = branch.size.max(required_size);
            }
        }
        if has_converged {
            return size;
        }
    }
    unreachable!("relaxation converges once every branch has its longest encoding")
}
