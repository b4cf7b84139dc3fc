//! Moves the copies of an edge above its branch where the other edge does not mind, which saves a jump.

use smallvec::SmallVec;

use super::function::{BlockIndex, FrameState, Terminator};
use super::*;

/// The limit for an edge that leaves no loop. The back edge of a loop may have twice as many.
const MAX_INSTRUCTION_COUNT: usize = 2;

type EdgeInstructions = SmallVec<Instruction, { 2 * MAX_INSTRUCTION_COUNT }>;

/// Runs after shrink-wrapping, since a speculated write of a callee-saved register would need the frame.
pub(super) fn speculate_edge_blocks(function: &mut MachineFunction, liveness: &Liveness) {
    let (edge_counts, positions) = (function.count_incoming_edges(), function.compute_positions());
    for position in 0..function.order.len() {
        let block = function.order[position];
        let data = &function.blocks[block as usize];
        let Terminator::Branch { condition, taken, next } = data.terminator else { continue };
        if data.frame == FrameState::Absent {
            continue;
        }
        let speculation = [(next, taken), (taken, next)].into_iter().find_map(|(edge, other)| {
            let Terminator::Jump(target) = function.blocks[edge as usize].terminator else { return None };
            let has_no_jump = function.order[position + 1..].starts_with(&[edge, target]);
            let leaves_loop = function.blocks[target as usize].loop_depth < data.loop_depth;
            if edge_counts[edge as usize] != 1 || has_no_jump || leaves_loop {
                return None;
            }
            let is_back_edge = data.loop_depth > 0 && positions[target as usize] <= position as u32;
            let instructions = collect_instructions(function, edge, MAX_INSTRUCTION_COUNT << u32::from(is_back_edge))?;
            let preserved = (liveness.get_live_in(other)[0] | condition.reads) & !FLAGS;
            let reads_flags = (liveness.get_live_in(edge)[0] | liveness.get_live_in(target)[0]) & FLAGS != 0;
            let index = find_insertion_index(function, block, &instructions, preserved).filter(|_| !reads_flags)?;
            Some((edge, target, index, instructions))
        });
        if let Some((edge, target, index, instructions)) = speculation {
            function.insert_instructions(block, index, &instructions);
            function.blocks[block as usize].terminator.map_targets(|it| if it == edge { target } else { it });
        }
    }
    branch_folding::remove_unreachable_blocks(function);
}

/// Returns the instructions of `block`, if there are at most `limit` and none has a side effect.
fn collect_instructions(function: &MachineFunction, block: BlockIndex, limit: usize) -> Option<EdgeInstructions> {
    let mut instructions = EdgeInstructions::new();
    for instruction in function.iter_instructions(block) {
        let is_cheap = match instruction.kind {
            InstructionKind::Copy { .. } => true,
            InstructionKind::Pure => (instruction.reads & !FLAGS).count_ones() <= 1,
            InstructionKind::Reload { .. } => instruction.slot != 0,
            _ => false,
        };
        if !is_cheap || instructions.len() == limit {
            return None;
        }
        instructions.push(*instruction);
    }
    Some(instructions)
}

/// Returns the index in `block` at which `instructions` leave the flags and the registers `preserved` to the branch.
fn find_insertion_index(
    function: &MachineFunction,
    block: BlockIndex,
    instructions: &[Instruction],
    preserved: RegisterMask,
) -> Option<usize> {
    let (reads, writes) =
        instructions.iter().fold((0, 0), |(reads, writes), it| (reads | it.reads, writes | it.writes));
    let indices = function.blocks[block as usize].get_indices();
    if writes & preserved != 0 {
        return None;
    }
    if writes & FLAGS == 0 {
        return Some(indices.end);
    }
    for index in indices.rev() {
        let crossed = &function.instructions[index];
        let has_dependence = (crossed.reads & writes | crossed.writes & (reads | writes)) & !FLAGS != 0;
        let writes_frame = matches!(crossed.frame_access, FrameAccess::Write | FrameAccess::Modify);
        if has_dependence || writes_frame || matches!(crossed.kind, InstructionKind::Call | InstructionKind::Stub) {
            return None;
        }
        if crossed.writes & !crossed.reads & FLAGS != 0 {
            return Some(index);
        }
    }
    None
}
