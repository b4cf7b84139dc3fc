//! Deletes copies, spills and reloads whose destination already has the value, and reloads from a register if one has it.
//! Also makes instructions read the source of a copy, so that the copy may become dead.

use cranelift_entity::EntityRef;
use llc_ir::BlockId;

use super::coalescing::rename;
use super::control_flow::Overwritten;
use super::*;

/// The equalities that hold at a program point.
#[derive(Clone, Copy)]
struct AvailableCopies {
    /// The registers that have a valid entry in `slots`.
    in_slot: RegisterMask,
    /// The registers that have a valid entry in `sources`.
    is_copy: RegisterMask,
    /// The copies whose uses are renamed. A copy of a value that has just been computed is left to the coalescer.
    is_forwarded: RegisterMask,
    /// A spill slot with the value of each register.
    slots: [u16; 64],
    /// Another register with the value of each register.
    sources: [u8; 64],
}

impl AvailableCopies {
    const EMPTY: Self = Self { in_slot: 0, is_copy: 0, is_forwarded: 0, slots: [0; 64], sources: [0; 64] };

    fn intersect_with(&mut self, other: &Self) {
        (self.in_slot, self.is_copy) = (self.in_slot & other.in_slot, self.is_copy & other.is_copy);
        for register in iter_bits(self.in_slot).map(usize::from) {
            self.in_slot &= !(u64::from(self.slots[register] != other.slots[register]) << register);
        }
        for register in iter_bits(self.is_copy).map(usize::from) {
            self.is_copy &= !(u64::from(self.sources[register] != other.sources[register]) << register);
        }
    }

    #[inline]
    fn invalidate_registers(&mut self, registers: RegisterMask) {
        (self.in_slot, self.is_copy) = (self.in_slot & !registers, self.is_copy & !registers);
        for register in iter_bits(self.is_copy) {
            self.is_copy &= !((registers >> self.sources[usize::from(register)] & 1) << register);
        }
    }

    fn invalidate_overwritten(&mut self, overwritten: Overwritten) {
        self.invalidate_registers(overwritten.registers);
        for register in iter_bits(self.in_slot) {
            let slot = self.slots[usize::from(register)];
            self.in_slot &= !(u64::from(overwritten.may_include_slot(slot.into())) << register);
        }
    }

    /// Returns the registers that have the value of `slot`.
    fn find_registers(&self, slot: u16) -> RegisterMask {
        iter_bits(self.in_slot).fold(0, |mask, it| mask | u64::from(self.slots[usize::from(it)] == slot) << it)
    }

    fn get_slot(&self, register: u8) -> Option<u16> {
        (self.in_slot >> register & 1 != 0).then(|| self.slots[usize::from(register)])
    }

    fn set_slot(&mut self, register: u8, slot: u16) {
        (self.slots[usize::from(register)], self.in_slot) = (slot, self.in_slot | 1 << register);
    }

    /// Returns the register that `register` is a copy of, or `register` itself.
    fn get_source(&self, register: u8) -> u8 {
        if self.is_copy >> register & 1 != 0 { self.sources[usize::from(register)] } else { register }
    }

    fn visit_copy(&mut self, instruction: &mut Instruction, to: u8, from: u8) {
        let (source, slot) = (self.get_source(from), self.get_slot(from));
        if [from, source].contains(&self.get_source(to)) || source == to || slot.is_some() && slot == self.get_slot(to)
        {
            return instruction.delete();
        }
        self.invalidate_registers(1 << to);
        (self.sources[usize::from(to)], self.is_copy) = (from, self.is_copy | 1 << to);
        slot.inspect(|&slot| self.set_slot(to, slot));
    }

    #[inline]
    fn visit_instruction<T: InstructionSet>(&mut self, instruction: &mut Instruction) {
        let slot = u16::try_from(instruction.slot).unwrap_or(0);
        match instruction.kind {
            InstructionKind::Copy { to, from } => self.visit_copy(instruction, to, from),
            InstructionKind::Reload { to } if slot != 0 => {
                let holders = self.find_registers(slot) & get_class_mask(to);
                if holders >> to & 1 != 0 {
                    instruction.delete();
                } else if let Some(from) = iter_bits(holders).next() {
                    instruction.replace_with(T::create_copy(to, from));
                    self.visit_copy(instruction, to, from);
                } else {
                    self.invalidate_registers(1 << to);
                    self.set_slot(to, slot);
                }
            }
            InstructionKind::Spill { from } if slot != 0 && self.get_slot(from) == Some(slot) => instruction.delete(),
            kind => {
                self.invalidate_registers(instruction.writes);
                if slot != 0 && instruction.frame_access != FrameAccess::Read {
                    self.in_slot &= !self.find_registers(slot);
                    if let InstructionKind::Spill { from } = kind {
                        // A copy keeps the value if `from` is overwritten.
                        let copies = iter_bits(self.is_copy).filter(|&it| self.sources[usize::from(it)] == from);
                        let holders = copies.fold(1 << from, |mask, it| mask | 1 << it);
                        iter_bits(holders).for_each(|holder| self.set_slot(holder, slot));
                    }
                }
            }
        }
    }
}

/// Returns, for each block, what may be overwritten on the way back to it around a cycle.
fn find_cycle_effects(function: &MachineFunction, control_flow: &ControlFlowInfo) -> Vec<Overwritten> {
    let mut effects = vec![Overwritten::default(); function.blocks.len()];
    for (id, summary) in control_flow.loops.iter_loops().zip(control_flow.summarise_loops(function)) {
        effects[control_flow.loops[id].header.index()] = summary;
    }
    let mut is_visited = vec![false; function.blocks.len()];
    for block in control_flow.iter_reverse_postorder() {
        is_visited[block as usize] = true;
        function.for_each_successor(block, |target| {
            let [header, latch] = [target, block].map(BlockId::from_u32);
            // The cycle is irreducible.
            if is_visited[target as usize] && !control_flow.dominators.dominates(header, latch) {
                effects[target as usize] = Overwritten::ALL;
            }
        });
    }
    effects
}

/// Makes one pass in reverse postorder. Uses are renamed only if `renames_uses`.
pub(super) fn propagate_copies<T: InstructionSet>(
    function: &mut MachineFunction,
    control_flow: &ControlFlowInfo,
    renames_uses: bool,
) {
    const UNVISITED: u32 = u32::MAX;
    // An index into `states` for each block. State 0 is empty, and marks a block that has been visited.
    let (mut state_indices, mut states) = (vec![UNVISITED; function.blocks.len()], vec![AvailableCopies::EMPTY]);
    let (cycle_effects, mut free_indices) = (find_cycle_effects(function, control_flow), Vec::new());
    for block in control_flow.iter_reverse_postorder() {
        let index = std::mem::replace(&mut state_indices[block as usize], 0);
        let mut state = *states.get(index as usize).unwrap_or(&AvailableCopies::EMPTY);
        free_indices.extend((index != UNVISITED).then_some(index));
        state.invalidate_overwritten(cycle_effects[block as usize]);
        let mut recent_writes = [0; 3];
        for index in function.blocks[block as usize].get_indices() {
            for register in iter_bits(function.instructions[index].reads & state.is_copy & state.is_forwarded) {
                let (user, source) = (&function.instructions[index], state.sources[usize::from(register)]);
                if let Some(renamed) = rename::<T>(function, user, register, source, RenamedOperands::Inputs) {
                    function.instructions[index] = renamed;
                }
            }
            let instruction = &mut function.instructions[index];
            state.visit_instruction::<T>(instruction);
            if renames_uses {
                let is_fresh = instruction.reads & (recent_writes[0] | recent_writes[1] | recent_writes[2]) != 0;
                state.is_forwarded =
                    state.is_forwarded & !instruction.writes | (instruction.writes * u64::from(!is_fresh));
                let is_computed = matches!(instruction.kind, InstructionKind::Pure | InstructionKind::Other);
                recent_writes = [instruction.writes * u64::from(is_computed), recent_writes[0], recent_writes[1]];
            }
        }
        function.for_each_successor(block, |target| match state_indices[target as usize] {
            0 => {}
            UNVISITED => {
                let index = free_indices.pop().unwrap_or(states.len() as u32);
                states.resize(states.len().max(index as usize + 1), AvailableCopies::EMPTY);
                (states[index as usize], state_indices[target as usize]) = (state, index);
            }
            index => states[index as usize].intersect_with(&state),
        });
    }
}
