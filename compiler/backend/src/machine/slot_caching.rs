//! Keeps the spill slots that an inner loop reloads in registers that it leaves unused. Spills still update the slot, and
//! dead-code elimination removes those that nothing after the loop reads.
//!
//! A value that passes through a slot within the loop waits for store forwarding. For such a slot, a register that is
//! only live through the loop is spilled around it.

use std::cmp::Reverse;

use super::control_flow::ControlFlowInfo;
use super::inner_loop::InnerLoop;
use super::*;

/// The number of slots of one loop that are considered.
const MAX_SLOT_COUNT: usize = 32;
/// Each costs a reload on every exit.
const MAX_EVICTED_REGISTER_COUNT: usize = 3;

struct SlotUse {
    /// The first access.
    access: Instruction,
    reload_count: u32,
    has_spill: bool,
    /// The class of the registers that are spilled and reloaded, or 0 if the slot is also accessed otherwise.
    class: RegisterMask,
}

pub(super) fn cache_slots<T: InstructionSet>(
    function: &mut MachineFunction,
    control_flow: &ControlFlowInfo,
    slots: &mut SlotMap,
) -> Option<()> {
    control_flow.loops.iter_loops().next().filter(|_| slots.get_slot_count() > slots.get_first_spill_slot())?;
    let mut liveness = Liveness::compute(function)?;
    for id in control_flow.loops.iter_loops() {
        let Some(mut inner_loop) = InnerLoop::new::<T>(function, &liveness, control_flow, id) else { continue };
        let (mut loads, mut saves, mut restores) = (Vec::new(), Vec::new(), Vec::new());
        for SlotUse { access, class, has_spill, .. } in find_slot_uses(function, &inner_loop, slots) {
            let may_evict = has_spill && saves.len() < MAX_EVICTED_REGISTER_COUNT && class == get_class_mask(0);
            let evictable = if may_evict { inner_loop.live_through } else { 0 };
            let Some(register) = iter_bits(inner_loop.free & class).chain(iter_bits(evictable & class)).next() else {
                continue;
            };
            if evictable >> register & 1 != 0 {
                let slot = slots.add_slot();
                saves.push(create_slot_move::<T>(register, slot, true));
                restores.push(create_slot_move::<T>(register, slot, false));
            }
            inner_loop.free &= !(1 << register);
            inner_loop.live_through &= !(1 << register);
            loads.push(create_slot_move::<T>(register, (access.slot, access.frame_offset), false));
        }
        if !loads.is_empty() {
            inner_loop.blocks.iter().for_each(|&block| rewrite_block::<T>(function, block as usize, &loads));
            inner_loop.insert_after(function, &mut liveness, &restores);
            inner_loop.insert_before(function, &mut liveness, &[saves, loads].concat());
        }
    }
    Some(())
}

fn create_slot_move<T: InstructionSet>(register: u8, (slot, frame_offset): (u32, i32), is_store: bool) -> Instruction {
    Instruction { frame_offset, slot, ..T::create_frame_move(register, is_store) }
}

/// Returns the slots that the loop reloads, those that it also writes first, then the most frequently reloaded.
fn find_slot_uses(function: &MachineFunction, inner_loop: &InnerLoop, slots: &SlotMap) -> Vec<SlotUse> {
    let mut uses: Vec<SlotUse> = Vec::new();
    let instructions = inner_loop.blocks.iter().flat_map(|&block| function.iter_instructions(block));
    for &access in instructions.filter(|it| it.slot as usize >= slots.get_first_spill_slot()) {
        let (class, reload_count) = match access.kind {
            InstructionKind::Reload { to } => (get_class_mask(to), 1),
            InstructionKind::Spill { from } => (get_class_mask(from), 0),
            _ => (0, 0),
        };
        let has_capacity = uses.len() < MAX_SLOT_COUNT;
        match uses.iter_mut().find(|it| it.access.slot == access.slot) {
            Some(it) => {
                (it.class, it.reload_count) = (it.class & class, it.reload_count + reload_count);
                it.has_spill |= reload_count == 0;
            }
            None => uses.extend(has_capacity.then_some(SlotUse {
                access,
                reload_count,
                has_spill: reload_count == 0,
                class,
            })),
        }
    }
    uses.retain(|it| it.reload_count > 0);
    uses.sort_by_key(|it| Reverse((it.has_spill, it.reload_count)));
    uses
}

/// `loads` has the reload of each cached slot into its register.
fn rewrite_block<T: InstructionSet>(function: &mut MachineFunction, block: usize, loads: &[Instruction]) {
    let start = function.instructions.len() as u32;
    for index in function.blocks[block].get_indices() {
        let mut instruction = function.instructions[index];
        if let Some(load) = loads.iter().find(|load| load.slot == instruction.slot) {
            let cache = load.writes.trailing_zeros() as u8;
            match instruction.kind {
                InstructionKind::Reload { to } => instruction.replace_with(T::create_copy(to, cache)),
                InstructionKind::Spill { from } => {
                    let Instruction { origin, frame_offset, slot, .. } = instruction;
                    function.instructions.push(Instruction { origin, ..T::create_copy(cache, from) });
                    instruction = Instruction { origin, ..create_slot_move::<T>(cache, (slot, frame_offset), true) };
                }
                _ => unreachable!("only spills and reloads access a cached slot"),
            }
        }
        function.instructions.push(instruction);
    }
    function.blocks[block].range = start..function.instructions.len() as u32;
}
