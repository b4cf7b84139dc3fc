//! Branch folding: threads jumps, duplicates indirect jumps and removes unreachable blocks.

use super::function::{BlockIndex, Terminator};
use super::*;

const MAX_JUMP_CHAIN_LENGTH: usize = 16;
const MAX_DUPLICATED_INSTRUCTION_COUNT: usize = 20;

pub(super) fn thread_jumps(function: &mut MachineFunction) {
    let block_count = function.blocks.len() as u32;
    let destinations: Vec<_> = (0..block_count).map(|block| follow_jumps(function, block)).collect();
    function.map_targets(|target| destinations[target as usize]);
    for block in &mut function.blocks {
        if let Terminator::Branch { taken, next, .. } = block.terminator
            && taken == next
        {
            block.terminator = Terminator::Jump(next);
        }
    }
    remove_unreachable_blocks(function);
}

/// Returns the first block with instructions or a real terminator that `block` leads to.
fn follow_jumps(function: &MachineFunction, mut block: BlockIndex) -> BlockIndex {
    for _ in 0..MAX_JUMP_CHAIN_LENGTH {
        match function.blocks[block as usize].terminator {
            Terminator::Jump(target) if block != 0 && function.iter_instructions(block).next().is_none() => {
                block = target
            }
            _ => break,
        }
    }
    block
}

pub(super) fn remove_unreachable_blocks(function: &mut MachineFunction) {
    let (mut is_reached, mut worklist) = (vec![false; function.blocks.len()], vec![function.order[0]]);
    is_reached[function.order[0] as usize] = true;
    while let Some(block) = worklist.pop() {
        function.for_each_successor(block, |target| {
            if !std::mem::replace(&mut is_reached[target as usize], true) {
                worklist.push(target);
            }
        });
    }
    function.order.retain(|&block| is_reached[block as usize]);
}

/// Gives each handler of an interpreter its own copy of the dispatch, which the branch predictor tracks separately.
/// Returns whether the function has an indirect jump.
pub(super) fn duplicate_indirect_jumps(function: &mut MachineFunction) -> bool {
    if function.tables.iter().all(|table| table.offset.is_some()) {
        return false;
    }
    // Handlers may reach the dispatch through a shared block.
    for position in (0..function.order.len()).cycle().take(2 * function.order.len()) {
        let block = function.order[position];
        let Terminator::Jump(target) = function.blocks[block as usize].terminator else { continue };
        let terminator = function.blocks[target as usize].terminator;
        if function.is_indirect_dispatch(target)
            && function.iter_instructions(target).nth(MAX_DUPLICATED_INSTRUCTION_COUNT).is_none()
            && function.iter_instructions(target).all(|instruction| instruction.kind != InstructionKind::Stub)
        {
            let origin = function.blocks[block as usize].terminator_origin;
            let copies = function.iter_instructions(target).map(|&instruction| Instruction { origin, ..instruction });
            let instructions: Vec<_> = function.iter_instructions(block).copied().chain(copies).collect();
            function.blocks[block as usize].range = function.append_instructions(&instructions);
            function.blocks[block as usize].terminator = terminator;
        }
    }
    remove_unreachable_blocks(function);
    true
}
