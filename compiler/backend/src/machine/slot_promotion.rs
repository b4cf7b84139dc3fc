//! Keeps the most used spill slots in the frame pointer, which Cranelift never allocates.

use std::cmp::Reverse;

use super::*;

/// At most the number of bits in a mask of candidates.
const MAX_CANDIDATE_COUNT: usize = 32;

pub(super) fn promote_slots<T: InstructionSet>(function: &mut MachineFunction, slots: &SlotMap, register: u8) {
    let candidates = select_candidates(function, slots);
    if candidates.is_empty() {
        return;
    }
    // The analysis tracks only the candidates, as the slots from 1.
    let mut indices = vec![0; slots.get_slot_count()];
    (1..).zip(&candidates).for_each(|(index, &slot)| indices[slot] = index);
    let get_index = |instruction: &Instruction| indices[instruction.slot as usize];
    let Some(liveness) = Liveness::compute_with_slots(function, MAX_CANDIDATE_COUNT + 1, get_index) else { return };
    let mut conflicts = [0u64; MAX_CANDIDATE_COUNT + 1];
    for (block, data) in function.blocks.iter().enumerate() {
        let mut live = [0; 2];
        liveness.compute_live_out(function, block as u32, &mut live);
        for instruction in function.instructions[data.get_indices()].iter().rev() {
            let index = get_index(instruction);
            if index != 0 && instruction.frame_access == FrameAccess::Write {
                live[1] &= !(1 << index);
                conflicts[index as usize] |= live[1];
            } else if index != 0 {
                live[1] |= 1 << index;
            }
        }
    }
    let (mut promoted, mut excluded) = (0u64, 0);
    for (index, conflicts) in conflicts.iter().enumerate().take(candidates.len() + 1).skip(1) {
        if conflicts & promoted == 0 && excluded >> index & 1 == 0 {
            (promoted, excluded) = (promoted | 1 << index, excluded | conflicts);
        }
    }
    function.clobbered |= 1 << register;
    for instruction in function.instructions.iter_mut().filter(|it| promoted >> get_index(it) & 1 != 0) {
        match instruction.kind {
            InstructionKind::Spill { from } => instruction.replace_with(T::create_copy(register, from)),
            InstructionKind::Reload { to } => instruction.replace_with(T::create_copy(to, register)),
            _ => {}
        }
    }
}

/// Returns the slots that only integer spills and reloads access, most frequently accessed first.
fn select_candidates(function: &MachineFunction, slots: &SlotMap) -> Vec<usize> {
    let mut weights = vec![Some(0u32); slots.get_slot_count()];
    for block in &function.blocks {
        for instruction in function.instructions[block.get_indices()].iter().filter(|it| it.slot != 0) {
            let is_promotable = matches!(
                instruction.kind,
                InstructionKind::Spill { from: ..FIRST_VECTOR } | InstructionKind::Reload { to: ..FIRST_VECTOR }
            );
            let weight = &mut weights[instruction.slot as usize];
            *weight = weight.filter(|_| is_promotable).map(|it| it.saturating_add(1 << (3 * block.loop_depth.min(5))));
        }
    }
    let mut candidates: Vec<_> =
        (slots.get_first_spill_slot()..weights.len()).filter(|&it| weights[it] > Some(1)).collect();
    candidates.sort_by_key(|&slot| Reverse(weights[slot]));
    candidates.truncate(MAX_CANDIDATE_COUNT);
    candidates
}
