//! Block placement: replaces jumps with fallthroughs, and aligns small loops. Cranelift's order is otherwise kept.

use super::InstructionKind;
use super::function::{BlockIndex, MachineFunction, Terminator};

/// A longer loop gains too little from alignment or rotation. The limit also keeps the pass linear.
const MAX_LOOP_BLOCK_COUNT: usize = 12;

/// Moves a chain of blocks that nothing falls into up to a block that would jump to it.
pub(super) fn join_chains(function: &mut MachineFunction) {
    let (positions, block_count) = (function.compute_positions(), function.order.len());
    let falls_through: Vec<_> = (0..block_count).map(|position| function.falls_through(position)).collect();
    let (mut is_placed, mut order) = (vec![false; block_count], Vec::with_capacity(block_count));
    for start in 0..block_count {
        let mut next = Some(start);
        while let Some(position) = next.filter(|&position| !is_placed[position]) {
            let block = function.order[position];
            is_placed[position] = true;
            order.push(block);
            let data = &function.blocks[block as usize];
            let targets = match data.terminator {
                Terminator::Jump(target) | Terminator::Invoke { next: target, .. } => [target; 2],
                Terminator::Branch { taken, next, .. } => [next, taken],
                _ => [block; 2],
            };
            // A block that does not continue is cold.
            let is_movable = |&position: &usize| {
                let target = &function.blocks[function.order[position] as usize];
                !is_placed[position]
                    && !falls_through[position - 1]
                    && target.loop_depth >= data.loop_depth
                    && target.terminator != Terminator::Stop
            };
            let mut movable = targets.into_iter().map(|target| positions[target as usize] as usize).filter(is_movable);
            next = if falls_through[position] { Some(position + 1) } else { movable.next() };
        }
    }
    function.order = order;
}

/// Unless `may_reorder`, the blocks keep their order.
pub(super) fn place_loops(function: &mut MachineFunction, alignment: u32, may_reorder: bool) {
    // The position after the previous loop. A loop that starts before it is not an innermost one.
    let mut first_free = 1;
    for latch_position in 1..function.order.len() {
        let latch = function.order[latch_position];
        let targets = match function.blocks[latch as usize].terminator {
            _ if function.blocks[latch as usize].loop_depth == 0 => continue,
            Terminator::Jump(target) => [target; 2],
            Terminator::Branch { taken, next, .. } => [taken, next],
            _ => continue,
        };
        let mut window = first_free.max(latch_position.saturating_sub(MAX_LOOP_BLOCK_COUNT))..=latch_position;
        let Some(header_position) = window.rfind(|&position| targets.contains(&function.order[position])) else {
            continue;
        };
        first_free = latch_position + 1;
        let body = &function.order[header_position..=latch_position];
        if body.iter().any(|&block| function.iter_instructions(block).any(|it| it.kind == InstructionKind::Call)) {
            continue;
        }
        if may_reorder && header_position != latch_position && is_after_exit_branch(function, latch_position) {
            function.order[header_position..=latch_position].rotate_right(1);
        }
        let first = &mut function.blocks[function.order[header_position] as usize];
        first.alignment = first.alignment.max(alignment);
    }
}

/// Whether the block at `position` ends in a jump, and the block before it branches either to it or over it.
fn is_after_exit_branch(function: &MachineFunction, position: usize) -> bool {
    let Some(&[previous, latch, exit]) = function.order.get(position - 1..position + 2) else { return false };
    let get_terminator = |block: BlockIndex| function.blocks[block as usize].terminator;
    matches!(get_terminator(latch), Terminator::Jump(_))
        && matches!(get_terminator(previous), Terminator::Branch { taken, next, .. }
            if [taken, next] == [latch, exit] || [next, taken] == [latch, exit])
}
