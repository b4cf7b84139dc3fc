//! Shrink-wrapping: moves the prologue past the blocks that return without needing a frame.

use super::function::{BlockIndex, FrameState, Terminator};
use super::liveness::Liveness;
use super::*;

const MAX_FRAMELESS_BLOCK_COUNT: usize = 24;
/// Each costs the size of a prologue.
const MAX_PROLOGUE_COUNT: usize = 2;
const MAX_DUPLICATED_INSTRUCTION_COUNT: usize = 4;

/// The copies into callee-saved registers that have been postponed until after the prologue, as `(to, from)`.
type PendingCopies = smallvec::SmallVec<(u8, u8), 6>;

/// A block that runs before the prologue.
struct FramelessBlock {
    index: BlockIndex,
    instructions: Vec<Instruction>,
    terminator: Terminator,
    /// Those at the end of the block.
    copies: PendingCopies,
}

pub(super) fn shrink_wrap<T: InstructionSet>(function: &mut MachineFunction, liveness: &Liveness) {
    let blocks = find_frameless_blocks::<T>(function, liveness);
    let is_frameless = |block: BlockIndex| blocks.iter().any(|it| it.index == block);
    let (mut entries, mut returns, mut has_exit) = (Vec::new(), Vec::new(), false);
    for (position, block) in blocks.iter().enumerate() {
        has_exit |= matches!(block.terminator, Terminator::Return | Terminator::TailCall);
        function.for_each_successor(block.index, |target| {
            if is_frameless(target) {
                return;
            }
            match rewrite_block::<T>(function, liveness, target, block.copies.clone()) {
                Some(copy)
                    if copy.terminator == Terminator::Return
                        && copy.instructions.len() <= MAX_DUPLICATED_INSTRUCTION_COUNT =>
                {
                    returns.push((position, copy));
                }
                _ => entries.push((position, target, select_live_copies(&block.copies, liveness, target))),
            }
        });
    }
    let mut prologues: Vec<_> = entries.iter().map(|(_, target, copies)| (*target, copies.clone())).collect();
    prologues.sort_unstable();
    prologues.dedup();
    if !has_exit && returns.is_empty() || !(1..=MAX_PROLOGUE_COUNT).contains(&prologues.len()) {
        return;
    }

    let mut terminators: Vec<_> = blocks.iter().map(|block| block.terminator).collect();
    let mut redirect =
        |position: usize, from, to| terminators[position].map_targets(|it| if it == from { to } else { it });
    for (position, copy) in returns {
        let duplicate =
            insert_block(function, &copy.instructions, Terminator::Return, find_gap(function, blocks[position].index));
        function.blocks[duplicate as usize].frame = FrameState::Absent;
        redirect(position, copy.index, duplicate);
    }
    for (target, copies) in prologues {
        let instructions: Vec<_> = copies.iter().map(|&(to, from)| T::create_copy(to, from)).collect();
        let sources = entries.iter().filter(|entry| (entry.1, &entry.2) == (target, &copies));
        let mut position = find_position(function, target);
        // The prologue must not separate `target` from a block with the frame that falls into it.
        if !is_frameless(function.order[position - 1]) && function.falls_through(position - 1) {
            position = sources
                .clone()
                .map(|entry| find_position(function, blocks[entry.0].index) + 1)
                .max()
                .unwrap_or(position);
        }
        let setup = insert_block(function, &instructions, Terminator::Jump(target), position);
        function.blocks[setup as usize].frame = FrameState::Setup;
        sources.for_each(|entry| redirect(entry.0, target, setup));
    }
    for (block, terminator) in blocks.iter().zip(terminators) {
        let range = function.append_instructions(&block.instructions);
        let data = &mut function.blocks[block.index as usize];
        (data.range, data.terminator, data.frame) = (range, terminator, FrameState::Absent);
    }
    branch_folding::remove_unreachable_blocks(function);
}

fn find_position(function: &MachineFunction, block: BlockIndex) -> usize {
    function.order.iter().position(|&it| it == block).expect("`block` is reachable")
}

/// Returns the first position after `block` that no block falls into.
fn find_gap(function: &MachineFunction, block: BlockIndex) -> usize {
    (find_position(function, block)..).find(|&position| !function.falls_through(position)).map_or(0, |it| it + 1)
}

fn insert_block(
    function: &mut MachineFunction,
    instructions: &[Instruction],
    terminator: Terminator,
    position: usize,
) -> BlockIndex {
    let block = function.add_block(instructions, terminator, 0);
    function.order.insert(position, block);
    block
}

fn select_live_copies(copies: &PendingCopies, liveness: &Liveness, block: BlockIndex) -> PendingCopies {
    copies.iter().copied().filter(|&(to, _)| liveness.get_live_in(block)[0] >> to & 1 != 0).collect()
}

/// Grows a region from the entry, by blocks whose predecessors are all in it and agree on the pending copies.
fn find_frameless_blocks<T: InstructionSet>(function: &MachineFunction, liveness: &Liveness) -> Vec<FramelessBlock> {
    let Some(entry) = rewrite_block::<T>(function, liveness, 0, PendingCopies::new()) else { return Vec::new() };
    let mut unvisited_edges = function.count_incoming_edges();
    let (mut blocks, mut incoming, mut position) = (vec![entry], Vec::new(), 0);
    while position < blocks.len() {
        function.for_each_successor(blocks[position].index, |target| {
            let copies = select_live_copies(&blocks[position].copies, liveness, target);
            unvisited_edges[target as usize] -= 1;
            if unvisited_edges[target as usize] == 0
                && blocks.len() < MAX_FRAMELESS_BLOCK_COUNT
                && incoming.iter().all(|(other, other_copies)| *other != target || *other_copies == copies)
            {
                blocks.extend(rewrite_block::<T>(function, liveness, target, copies));
            } else {
                incoming.push((target, copies));
            }
        });
        position += 1;
    }
    blocks
}

/// Returns `index` as it would run without a frame, if it can.
fn rewrite_block<T: InstructionSet>(
    function: &MachineFunction,
    liveness: &Liveness,
    index: BlockIndex,
    mut copies: PendingCopies,
) -> Option<FramelessBlock> {
    let (terminator, registers) = (function.blocks[index as usize].terminator, T::ENCODER.get_register_info());
    if matches!(terminator, Terminator::Invoke { .. } | Terminator::Dispatch(_) | Terminator::Stop) {
        return None;
    }
    copies = select_live_copies(&copies, liveness, index);
    let frame_registers = T::CALLEE_SAVED | T::TEMPORARIES | registers.frame_pointer.to_mask();
    let (mut instructions, mut lost) = (Vec::new(), 0);
    for mut instruction in function.iter_instructions(index).copied() {
        if instruction.frame_access != FrameAccess::None
            || matches!(instruction.kind, InstructionKind::Call | InstructionKind::Stub)
        {
            return None;
        }
        for &(to, from) in &copies {
            if instruction.reads >> to & 1 != 0 {
                instruction = coalescing::rename::<T>(function, &instruction, to, from, RenamedOperands::Inputs)?;
            }
        }
        match instruction.kind {
            InstructionKind::Copy { to, from }
                if instruction.writes & frame_registers != 0 && instruction.reads & frame_registers == 0 =>
            {
                copies.retain(|copy| copy.0 != to);
                copies.push((to, from));
            }
            _ if (instruction.reads | instruction.writes) & frame_registers != 0 => return None,
            _ => {
                // A source that is overwritten no longer stands for its copy.
                let is_lost = |copy: &mut (u8, u8)| instruction.writes >> copy.1 & 1 != 0;
                lost = copies.extract_if(.., is_lost).fold(lost, |mask, copy| mask | 1 << copy.0);
                instructions.push(instruction);
            }
        }
    }
    let live_out = liveness.get_live_out_registers(function, index);
    let tests_frame_register =
        matches!(terminator, Terminator::Branch { condition, .. } if condition.reads & frame_registers != 0);
    (live_out & lost == 0 && !tests_frame_register).then_some(FramelessBlock {
        index,
        instructions,
        terminator,
        copies,
    })
}
