//! Removes a copy by renaming its register in the instructions that compute it.

use super::*;

/// The number of earlier instructions that are searched.
const MAX_SEARCH_DISTANCE: usize = 6;

/// Which operands [`InstructionSet::rename_register`] changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RenamedOperands {
    Inputs,
    Outputs,
    All,
}

impl RenamedOperands {
    /// Returns whether an operand is renamed, or `None` if it is both an input and an output and only one is renamed.
    pub fn includes(self, is_read: bool, is_written: bool) -> Option<bool> {
        match self {
            Self::All => Some(is_read || is_written),
            _ if is_read && is_written => None,
            Self::Inputs => Some(is_read),
            Self::Outputs => Some(is_written),
        }
    }
}

pub(super) fn rename<T: InstructionSet>(
    function: &MachineFunction,
    instruction: &Instruction,
    from: u8,
    to: u8,
    renamed: RenamedOperands,
) -> Option<Instruction> {
    if matches!(instruction.kind, InstructionKind::Call | InstructionKind::TailCall | InstructionKind::Stub)
        || T::TEMPORARIES >> to & 1 != 0
        || function.get_relocation(instruction).is_some_and(T::has_fixed_registers)
    {
        return None;
    }
    let Instruction { origin, relocation, slot, .. } = *instruction;
    let instruction = T::rename_register(instruction, from, to, renamed)?;
    Some(match instruction.kind {
        InstructionKind::Copy { to, from } if to == from => Instruction { origin, ..Instruction::DELETED },
        _ => Instruction { origin, relocation, slot, ..instruction },
    })
}

/// If the last of the instructions `indices` copies a register that is dead afterwards, computes its value in the
/// destination.
#[inline]
pub(super) fn coalesce_copy<T: InstructionSet>(
    function: &mut MachineFunction,
    indices: Range<usize>,
    live_after: RegisterMask,
) -> Option<()> {
    let copy_index = indices.end - 1;
    let InstructionKind::Copy { to, from } = function.instructions[copy_index].kind else { return None };
    let (to_bit, from_bit) = (1 << to, 1 << from);
    if live_after & from_bit != 0 {
        return None;
    }
    let mut replacements = smallvec::SmallVec::<_, MAX_SEARCH_DISTANCE>::new();
    for index in (indices.start..copy_index).rev().take(MAX_SEARCH_DISTANCE) {
        if index > indices.start {
            hoist_save(&mut function.instructions[index - 1..=index], to, from);
        }
        let instruction = &function.instructions[index];
        if instruction.writes & (from_bit | to_bit) == from_bit
            && let Some(definition) = rename::<T>(function, instruction, from, to, RenamedOperands::Outputs)
        {
            replacements.push((index, definition));
            replacements.into_iter().for_each(|(index, replacement)| function.instructions[index] = replacement);
            function.instructions[copy_index].delete();
            return Some(());
        }
        let operands = instruction.reads | instruction.writes;
        if operands & to_bit != 0 {
            return None;
        }
        if operands & from_bit != 0 {
            replacements.push((index, rename::<T>(function, instruction, from, to, RenamedOperands::All)?));
        }
    }
    None
}

/// If the second of `pair` copies `saved` elsewhere and the first defines `defined`, exchanges them where possible.
#[inline]
fn hoist_save(pair: &mut [Instruction], saved: u8, defined: u8) {
    if let [definition, save] = pair
        && matches!(save.kind, InstructionKind::Copy { from, .. } if from == saved)
        && definition.writes & !FLAGS == 1 << defined
        && (definition.reads | definition.writes) & save.writes == 0
        && matches!(definition.kind, InstructionKind::Pure | InstructionKind::Other)
    {
        (*definition, *save) = (Instruction { origin: definition.origin, ..*save }, *definition);
    }
}
