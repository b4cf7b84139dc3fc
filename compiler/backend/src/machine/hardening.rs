//! Selects the instructions and blocks that the mitigations of [`crate::Hardening`] change.

use super::function::Terminator;
use super::*;
use crate::IndirectBranchKind;

/// Encodes `instruction` with the mitigations of `subtarget`, if it is an indirect branch. Returns whether it is.
pub(super) fn try_encode_hardened_branch<T: InstructionSet>(
    code: &mut Code,
    instruction: &Instruction,
    subtarget: &Subtarget,
) -> bool {
    // The linker rewrites the call of a TLS descriptor, which has a relocation.
    let Some(register) = T::decode_branch_register(instruction).filter(|_| instruction.relocation == 0) else {
        return false;
    };
    let kind = match instruction.kind {
        InstructionKind::Call => IndirectBranchKind::Call,
        InstructionKind::TailCall => IndirectBranchKind::TailCall,
        _ => IndirectBranchKind::Local,
    };
    T::ENCODER.encode_hardened_branch(code, kind, register, subtarget);
    true
}

/// Returns whether each block starts with a speculation barrier, or an empty list if none does.
pub(super) fn find_fenced_blocks(function: &MachineFunction, subtarget: &Subtarget) -> Vec<bool> {
    if !subtarget.hardening.fences_branch_targets {
        return Vec::new();
    }
    let mut is_fenced = vec![false; function.blocks.len()];
    for &block in &function.order {
        if matches!(function.blocks[block as usize].terminator, Terminator::Branch { .. } | Terminator::Dispatch(_)) {
            function.for_each_successor(block, |successor| is_fenced[successor as usize] = true);
        }
    }
    is_fenced
}
