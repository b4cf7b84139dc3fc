//! Liveness of registers and spill slots, and the elimination of instructions whose results are dead.

use super::coalescing::coalesce_copy;
use super::function::{BlockIndex, Terminator};
use super::*;

/// The analysis is abandoned beyond these limits, which keep its time linear.
const MAX_SET_WORD_COUNT: usize = 1 << 20;
const MAX_ITERATION_COUNT: usize = 24;

/// A set is a [`RegisterMask`] followed by a bit for each spill slot.
pub(super) struct Liveness {
    /// The number of words in a set.
    width: usize,
    live_in: Vec<u64>,
}

#[inline]
fn locate_slot(slot: u32) -> (usize, u64) {
    (1 + slot as usize / 64, 1 << (slot % 64))
}

/// Turns the set that is live after `instruction` into the set that is live before it. `slot` is the index by
/// which the set knows its spill slot, or 0.
#[inline]
pub(super) fn step_backward(live: &mut [u64], instruction: &Instruction, slot: u32) {
    live[0] = live[0] & !instruction.writes | instruction.reads;
    let (word, bit) = locate_slot(slot);
    if slot != 0 && word < live.len() {
        live[word] = if instruction.frame_access == FrameAccess::Write { live[word] & !bit } else { live[word] | bit };
    }
}

impl Liveness {
    /// Tracks only registers.
    pub fn compute(function: &MachineFunction) -> Option<Self> {
        Self::compute_with_slots(function, 0, |_| 0)
    }

    /// Also tracks the slots for which `get_slot` returns an index from 1 to below `slot_count`.
    pub fn compute_with_slots(
        function: &MachineFunction,
        slot_count: usize,
        get_slot: impl Fn(&Instruction) -> u32,
    ) -> Option<Self> {
        let (width, block_count) = (1 + slot_count.div_ceil(64), function.blocks.len());
        if width > 2 && width * block_count > MAX_SET_WORD_COUNT {
            return None;
        }
        let mut liveness = Self { width, live_in: vec![0; width * block_count] };
        // What remains of a full set after a backward step through each block.
        let mut survivors = vec![!0; width * block_count];
        let sets = liveness.live_in.chunks_mut(width).zip(survivors.chunks_mut(width));
        for (block, (live_in, survivors)) in function.blocks.iter().zip(sets) {
            for instruction in function.instructions[block.get_indices()].iter().rev() {
                step_backward(live_in, instruction, get_slot(instruction));
                step_backward(survivors, instruction, get_slot(instruction));
            }
        }
        let mut live_out = vec![0; width];
        for _ in 0..MAX_ITERATION_COUNT {
            let mut has_converged = true;
            for block in (0..block_count).rev() {
                liveness.compute_live_out(function, block as u32, &mut live_out);
                let live_in = liveness.live_in[block * width..].iter_mut().zip(&survivors[block * width..]);
                for ((live_in, survivors), live_out) in live_in.zip(&live_out) {
                    has_converged &= live_out & survivors & !*live_in == 0;
                    *live_in |= live_out & survivors;
                }
            }
            if has_converged {
                return Some(liveness);
            }
        }
        None
    }

    pub fn get_live_in(&self, block: BlockIndex) -> &[u64] {
        &self.live_in[block as usize * self.width..][..self.width]
    }

    /// Sets `live` to the set that is live after the last instruction of `block`, before its branch.
    #[inline]
    pub fn compute_live_out(&self, function: &MachineFunction, block: BlockIndex, live: &mut [u64]) {
        live.fill(0);
        live[0] = match function.blocks[block as usize].terminator {
            Terminator::Branch { condition, .. } => condition.reads,
            Terminator::Return => function.results,
            _ => 0,
        };
        function.for_each_successor(block, |target| {
            live.iter_mut().zip(self.get_live_in(target)).for_each(|(live, live_in)| *live |= live_in);
        });
    }

    #[inline]
    pub fn get_live_out_registers(&self, function: &MachineFunction, block: BlockIndex) -> RegisterMask {
        let mut live = [0];
        self.compute_live_out(function, block, &mut live);
        live[0]
    }

    pub fn add_live_in_registers(&mut self, block: BlockIndex, registers: RegisterMask) {
        self.live_in[block as usize * self.width] |= registers;
    }

    /// Computes the set of `block`, which is the only block without one.
    pub fn add_block(&mut self, function: &MachineFunction, block: BlockIndex) {
        let mut live = self.create_set();
        self.compute_live_out(function, block, &mut live);
        function.iter_instructions(block).rev().for_each(|it| step_backward(&mut live, it, it.slot));
        self.live_in.extend(live);
    }

    pub fn has_slots(&self) -> bool {
        self.width > 1
    }

    pub fn create_set(&self) -> Vec<u64> {
        vec![0; self.width]
    }

    /// `coalesces` also removes copies by renaming. The sets remain supersets of what is live.
    pub fn eliminate_dead_code<T: InstructionSet>(&mut self, function: &mut MachineFunction, coalesces: bool) {
        let mut live = self.create_set();
        for block in (0..function.blocks.len()).rev() {
            self.compute_live_out(function, block as u32, &mut live);
            let indices = function.blocks[block].get_indices();
            for index in indices.clone().rev() {
                let instruction = &mut function.instructions[index];
                if instruction.is_deleted() || is_dead(instruction, &live) {
                    instruction.delete();
                    continue;
                }
                if coalesces {
                    coalesce_copy::<T>(function, indices.start..index + 1, live[0]);
                }
                step_backward(&mut live, &function.instructions[index], function.instructions[index].slot);
            }
            self.live_in[block * self.width..][..self.width].copy_from_slice(&live);
        }
    }
}

#[inline]
fn is_dead(instruction: &Instruction, live: &[u64]) -> bool {
    let (word, bit) = locate_slot(instruction.slot);
    let is_removable = match instruction.frame_access {
        // Any other memory access may be volatile.
        FrameAccess::Read => instruction.slot != 0 && matches!(instruction.kind, InstructionKind::Reload { .. }),
        FrameAccess::Write => instruction.slot != 0 && live.get(word).is_some_and(|word| word & bit == 0),
        _ => matches!(instruction.kind, InstructionKind::Pure | InstructionKind::Copy { .. }),
    };
    is_removable && instruction.writes & live[0] == 0
}
