//! Drives the peephole rules of an instruction set.

use super::coalescing::rename;
use super::*;

/// The number of earlier instructions that are searched for a definition.
const MAX_SEARCH_DISTANCE: usize = 8;

/// One instruction, and those before it in its block.
pub struct Window<'a> {
    pub function: &'a mut MachineFunction,
    pub index: usize,
    /// Whether a memory access must keep its size.
    pub has_volatile_accesses: bool,
    /// Whether an indirect call or jump must have its target in a register.
    pub hardens_branches: bool,
    /// The frame offsets of the outgoing stack arguments, which move differently from stack slots.
    pub outgoing_arguments: Range<i32>,
    block_start: usize,
    /// The registers that are live after each instruction of the block.
    live_sets: &'a [RegisterMask],
}

/// Visits each block forwards, so that a rule sees definitions that have already been simplified.
pub(super) fn combine_instructions<T: InstructionSet>(
    function: &mut MachineFunction,
    liveness: &Liveness,
    slots: &SlotMap,
    input: &StageInput,
) {
    let has_volatile_accesses = input.function.has_volatile_accesses();
    let hardens_branches = input.function.subtarget.hardening.changes_indirect_branches();
    let mut live_sets = Vec::new();
    for block in 0..function.blocks.len() {
        let (indices, mut live) =
            (function.blocks[block].get_indices(), liveness.get_live_out_registers(function, block as u32));
        live_sets.resize(indices.len(), 0);
        for (live_after, instruction) in live_sets.iter_mut().zip(&function.instructions[indices.clone()]).rev() {
            *live_after = live;
            live = live & !instruction.writes | instruction.reads;
        }
        let (block_start, live_sets) = (indices.start, &live_sets[..]);
        let outgoing_arguments = 0..slots.get_outgoing_size();
        let mut window = Window {
            function,
            index: 0,
            has_volatile_accesses,
            hardens_branches,
            outgoing_arguments,
            block_start,
            live_sets,
        };
        for index in indices {
            window.index = index;
            while !window.get_instruction().is_deleted() && window.try_combine::<T>() {}
        }
    }
}

impl Window<'_> {
    #[inline]
    pub fn get_instruction(&self) -> &Instruction {
        &self.function.instructions[self.index]
    }

    #[inline]
    pub fn get_live_after(&self) -> RegisterMask {
        self.live_sets[self.index - self.block_start]
    }

    /// Returns the index of the last instruction before `index` in the block.
    pub fn find_previous(&self, index: usize) -> Option<usize> {
        self.iter_earlier(index).find(|&earlier| !self.function.instructions[earlier].is_deleted())
    }

    fn iter_earlier(&self, index: usize) -> impl Iterator<Item = usize> + use<> {
        (self.block_start..index).rev().take(MAX_SEARCH_DISTANCE)
    }

    /// Returns the index of the instruction that writes only `register` for the instruction at `user`, if no
    /// instruction between them reads the register, and the definition may move down to `user`.
    #[inline]
    pub fn find_definition(&self, user: usize, register: u8) -> Option<usize> {
        let (mut overwritten, mut has_memory_access, mut has_spill) = (0, false, false);
        for index in self.iter_earlier(user) {
            let instruction = &self.function.instructions[index];
            if instruction.writes >> register & 1 != 0 {
                let live_writes = instruction.writes & (self.live_sets[index - self.block_start] | !FLAGS);
                let may_move = match instruction.kind {
                    InstructionKind::Pure | InstructionKind::Copy { .. } => true,
                    InstructionKind::Call | InstructionKind::Stub => false,
                    _ if instruction.slot != 0 => !has_spill,
                    _ => !has_memory_access,
                };
                return (may_move && live_writes == 1 << register && instruction.reads & overwritten == 0)
                    .then_some(index);
            }
            if instruction.reads >> register & 1 != 0 {
                return None;
            }
            overwritten |= instruction.writes;
            has_spill |= instruction.slot != 0 && instruction.frame_access != FrameAccess::Read;
            has_memory_access |= match instruction.kind {
                InstructionKind::Deleted | InstructionKind::Pure | InstructionKind::Copy { .. } => false,
                InstructionKind::Spill { .. } | InstructionKind::Reload { .. } => instruction.slot == 0,
                _ => true,
            };
        }
        None
    }

    fn try_combine<T: InstructionSet>(&mut self) -> bool {
        let user = *self.get_instruction();
        if matches!(user.kind, InstructionKind::Stub | InstructionKind::TailCall) {
            return false;
        }
        for register in iter_bits(user.reads & (user.writes | !self.get_live_after()) & !FLAGS) {
            let Some(definition) = self.find_definition(self.index, register) else { continue };
            let defining = &self.function.instructions[definition];
            let forwarded = match (defining.kind, user.kind) {
                (InstructionKind::Copy { to, from }, _) => {
                    rename::<T>(self.function, &user, to, from, RenamedOperands::Inputs)
                }
                (_, InstructionKind::Copy { to, from }) if defining.writes & self.get_live_after() & FLAGS == 0 => {
                    rename::<T>(self.function, defining, from, to, RenamedOperands::Outputs)
                }
                _ => None,
            };
            if let Some(combined) = forwarded.or_else(|| T::fold_definition(self, definition)) {
                self.function.instructions[definition].delete();
                self.function.instructions[self.index].replace_with(combined);
                return true;
            }
        }
        let Some(simplified) = T::simplify_instruction(self) else { return false };
        self.function.instructions[self.index].replace_with(simplified);
        true
    }
}
