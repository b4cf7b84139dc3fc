//! Assigns registers to the operands of inline code, and surrounds the code with the moves that this requires.
//!
//! Cranelift's code stores each input in an operand slot and loads each output from one, and knows of no register that
//! the inline code uses. Where the stored register still has its value, or the loaded one is free, it becomes the
//! operand, and the later passes delete the store or the load.

use smallvec::SmallVec;

use super::frame_layout::OriginalFrame;
use super::function::{Block, BlockIndex, Terminator};
use super::liveness::{Liveness, step_backward};
use super::stub::Stub;
use super::*;
use crate::{AssemblyBlock, InlineBody, InlineCode, OperandRegister};

/// The number of instructions that are searched for the store of an input or the load of an output.
const MAX_SEARCH_DISTANCE: usize = 24;

/// Where a live register waits while inline code uses it: in the register `copy`, or else in the operand slot `slot`.
struct Save {
    register: u8,
    slot: u32,
    copy: Option<u8>,
}

struct Binder<'a, T> {
    function: &'a mut MachineFunction,
    frame: &'a OriginalFrame,
    /// The new instructions of the current block.
    instructions: Vec<Instruction>,
    origin: u32,
    instruction_set: std::marker::PhantomData<T>,
}

pub(super) fn bind_operands<T: InstructionSet>(function: &mut MachineFunction, frame: &OriginalFrame) {
    if !function.stubs.iter().any(|stub| matches!(stub, Stub::Unbound(_))) {
        return;
    }
    let (liveness, order) = (Liveness::compute(function), std::mem::take(&mut function.order));
    let mut binder =
        Binder { function, frame, instructions: Vec::new(), origin: 0, instruction_set: std::marker::PhantomData::<T> };
    for block in order {
        let mut live = [T::ALLOCATABLE];
        liveness.as_ref().inspect(|liveness| liveness.compute_live_out(binder.function, block, &mut live));
        binder.bind_block(block, live);
    }
}

impl<T: InstructionSet> Binder<'_, T> {
    fn bind_block(&mut self, mut block: BlockIndex, mut live: [RegisterMask; 1]) {
        self.function.order.push(block);
        let original = self.function.instructions[self.function.blocks[block as usize].get_indices()].to_vec();
        let mut sites = Vec::new();
        for (index, instruction) in original.iter().enumerate().rev() {
            if instruction.kind == InstructionKind::Stub
                && let Stub::Unbound(code) = &self.function.stubs[instruction.frame_offset as usize]
            {
                sites.push((index, code.clone(), live[0] & !instruction.writes));
            }
            step_backward(&mut live, instruction, 0);
        }
        if sites.is_empty() {
            return;
        }
        let mut start = 0;
        for (index, code, live) in sites.into_iter().rev() {
            self.instructions.extend_from_slice(&original[start..index]);
            (start, self.origin) = (index + 1, original[index].origin);
            self.expand_site(&mut block, &code, live, original[index].writes, &original[start..]);
        }
        self.instructions.extend_from_slice(&original[start..]);
        self.finish_block(block);
    }

    fn finish_block(&mut self, block: BlockIndex) {
        self.function.blocks[block as usize].range = self.function.append_instructions(&self.instructions);
        self.instructions.clear();
    }

    /// `live` has the registers that must keep their values. `assumed_writes` has those that Cranelift expects to change.
    fn expand_site(
        &mut self,
        block: &mut BlockIndex,
        code: &InlineCode,
        live: RegisterMask,
        assumed_writes: RegisterMask,
        following: &[Instruction],
    ) {
        let (registers, loaded) = self.assign_registers(code, live, following);
        let select = |is_selected: fn(&crate::InlineOperand) -> bool| {
            let operands = (0..).zip(&code.operands).zip(registers.iter().copied());
            operands.filter(move |((_, operand), _)| is_selected(operand)).map(|((slot, _), register)| (slot, register))
        };
        let to_mask = |mask: RegisterMask, (_, register): (u32, u8)| mask | 1 << register;
        let reads = select(|operand| operand.is_input).fold(0, to_mask);
        let writes = select(|operand| operand.is_output).fold(code.clobbers, to_mask);
        self.function.clobbered |= (writes | loaded) & T::CALLEE_SAVED;
        // Neither the sources of the inputs nor the destinations of the outputs may hold a saved register.
        let slots = 0..code.operands.len() as u32;
        let endpoints = slots.flat_map(|slot| [self.find_holder(slot), self.find_destination(slot, following)]);
        let occupied = endpoints.flatten().fold(live | reads | writes | assumed_writes, |mask, it| mask | 1 << it);
        let saves = self.assign_save_locations(code, (writes | loaded) & live & !FLAGS, occupied);
        saves.iter().for_each(|save| self.push_save(save, true));
        // The last register may be the temporary with which a large frame is addressed.
        let mut inputs: SmallVec<_, 4> =
            select(|operand| operand.is_input).filter(|it| loaded >> it.1 & 1 != 0).collect();
        inputs.sort_by_key(|&(_, register)| T::TEMPORARIES >> register & 1 != 0);
        inputs.into_iter().for_each(|(slot, register)| self.push_move(slot, register, false));
        match &code.body {
            InlineBody::Instruction(encode) => {
                let numbers: SmallVec<_, 4> = registers.iter().map(|register| register % FIRST_VECTOR).collect();
                self.push(Instruction::new(&encode(&numbers).bytes, InstructionKind::Other, reads, writes));
            }
            InlineBody::Assembly(assembly) => self.push_assembly(block, assembly, reads, writes | assumed_writes),
        }
        for (slot, mut register) in select(|operand| operand.is_output) {
            let is_usable = |&it: &u8| (get_class_mask(register) & !(live | writes | T::TEMPORARIES)) >> it & 1 != 0;
            // The output's own register is about to be restored.
            if let Some(destination) = self.find_destination(slot, following).filter(is_usable)
                && live >> register & 1 != 0
            {
                self.push(T::create_copy(destination, register));
                register = destination;
            }
            self.push_move(slot, register, true);
        }
        saves.iter().for_each(|save| self.push_save(save, false));
    }

    /// Prefers a register outside `occupied`. A template with transfers uses further registers.
    fn assign_save_locations(&mut self, code: &InlineCode, saved: RegisterMask, occupied: RegisterMask) -> Vec<Save> {
        let has_transfers = matches!(&code.body, InlineBody::Assembly(assembly) if !assembly.uses_only_operands());
        let mut free = if has_transfers { 0 } else { T::ALLOCATABLE & !(T::TEMPORARIES | occupied) };
        let create_save = |(slot, register): (u32, u8)| {
            let candidates = if register < FIRST_VECTOR { free & get_class_mask(0) } else { 0 };
            let unsaved = T::CALLEE_SAVED & !self.function.clobbered;
            let copy = iter_bits(candidates & !unsaved).chain(iter_bits(candidates)).next();
            let mask = copy.map_or(0, |copy| 1 << copy);
            (free, self.function.clobbered) = (free & !mask, self.function.clobbered | mask & T::CALLEE_SAVED);
            Save { register, slot, copy }
        };
        (code.operands.len() as u32..).zip(iter_bits(saved)).map(create_save).collect()
    }

    fn push_save(&mut self, &Save { register, slot, copy }: &Save, is_store: bool) {
        match copy {
            Some(copy) if is_store => self.push(T::create_copy(copy, register)),
            Some(copy) => self.push(T::create_copy(register, copy)),
            None => self.push_move(slot, register, is_store),
        }
    }

    /// Returns the register of each operand, and those among them that do not have their input yet.
    fn assign_registers(
        &self,
        code: &InlineCode,
        live: RegisterMask,
        following: &[Instruction],
    ) -> (SmallVec<u8, 4>, RegisterMask) {
        let holders: SmallVec<_, 4> =
            (0..).zip(&code.operands).map(|(slot, it)| self.find_holder(slot).filter(|_| it.is_input)).collect();
        let mut unavailable = holders.iter().flatten().fold(0, |mask, holder| mask | 1 << holder);
        let (mut registers, mut loaded) = (SmallVec::new(), 0);
        for ((slot, operand), &holder) in (0..).zip(&code.operands).zip(&holders) {
            let register = match (operand.register, holder) {
                (OperandRegister::Fixed(register), _) => register,
                (_, Some(holder)) if !operand.is_output || live >> holder & 1 == 0 => holder,
                (OperandRegister::Any { is_vector }, _) => {
                    let class =
                        get_class_mask(if is_vector { FIRST_VECTOR } else { 0 }) & T::ALLOCATABLE & !T::TEMPORARIES;
                    // An instruction reads its inputs before it writes its output.
                    let candidates = class & !if operand.is_input { unavailable } else { 0 };
                    let destination = self.find_destination(slot, following).map_or(0, |register| 1 << register);
                    let is_free = !(live | T::CALLEE_SAVED & !self.function.clobbered);
                    let mut preferences = [destination & !live, is_free, !live, !0].into_iter();
                    preferences
                        .find_map(|mask| iter_bits(candidates & mask).next())
                        .expect("there are more registers than operands")
                }
            };
            // With fixed registers, loading one input may overwrite the holder of another.
            let needs_load = holder != Some(register) || matches!(operand.register, OperandRegister::Fixed(_));
            loaded |= u64::from(operand.is_input && needs_load) << register;
            unavailable |= 1 << register;
            registers.push(register);
        }
        (registers, loaded)
    }

    /// Returns the register that was stored in the operand slot `index`, if it is unchanged.
    fn find_holder(&self, index: u32) -> Option<u8> {
        let (slot, mut overwritten) = (self.frame.find_slot(self.frame.get_operand_offset(index)), 0);
        for instruction in self.instructions.iter().rev().take(MAX_SEARCH_DISTANCE) {
            if instruction.slot == slot {
                let InstructionKind::Spill { from } = instruction.kind else { return None };
                return (overwritten >> from & 1 == 0).then_some(from);
            }
            overwritten |= instruction.writes;
        }
        None
    }

    /// Returns the register into which one of `following` loads the operand slot `index`.
    fn find_destination(&self, index: u32, following: &[Instruction]) -> Option<u8> {
        let slot = self.frame.find_slot(self.frame.get_operand_offset(index));
        let access = following.iter().take(MAX_SEARCH_DISTANCE).find(|instruction| instruction.slot == slot)?;
        if let InstructionKind::Reload { to } = access.kind { Some(to) } else { None }
    }

    fn push(&mut self, instruction: Instruction) {
        self.instructions.push(Instruction { origin: self.origin, ..instruction });
    }

    fn push_move(&mut self, slot_index: u32, register: u8, is_store: bool) {
        let frame_offset = self.frame.get_operand_offset(slot_index);
        self.push(Instruction {
            frame_offset,
            slot: self.frame.find_slot(frame_offset),
            ..T::create_frame_move(register, is_store)
        });
    }

    fn push_stub(&mut self, stub: Stub, reads: RegisterMask, writes: RegisterMask) {
        let instruction = self.function.create_stub(stub, reads, writes);
        self.push(instruction);
    }

    /// An aligned template starts a new block, which becomes `block`.
    fn push_assembly(
        &mut self,
        block: &mut BlockIndex,
        assembly: &AssemblyBlock,
        reads: RegisterMask,
        writes: RegisterMask,
    ) {
        let frame_pointer = T::ENCODER.get_register_info().frame_pointer;
        self.function.needs_frame_pointer |= !assembly.uses_only_operands();
        let [inputs, outputs] = [&assembly.inputs, &assembly.outputs]
            .map(|slots| slots.iter().copied().partition::<Vec<_>, _>(|slot| slot.register == frame_pointer));
        if !inputs.1.is_empty() {
            self.push_stub(Stub::Load(inputs.1), 0, 0);
        }
        if assembly.clobbers_frame_pointer {
            self.push_stub(Stub::SaveFramePointer(inputs.0.first().copied()), 0, 0);
        }
        if assembly.layout.alignment > 1 {
            self.finish_block(*block);
            let (next, current) = (self.function.blocks.len() as u32, &mut self.function.blocks[*block as usize]);
            let terminator = std::mem::replace(&mut current.terminator, Terminator::Jump(next));
            let terminator_origin = std::mem::replace(&mut current.terminator_origin, self.origin);
            let alignment = assembly.layout.alignment;
            self.function.blocks.push(Block {
                alignment,
                terminator_origin,
                ..Block::new(0..0, terminator, self.origin)
            });
            self.function.order.push(next);
            *block = next;
        }
        self.push_stub(Stub::Assembly { index: assembly.index, layout: assembly.layout.clone() }, reads, writes);
        if assembly.clobbers_frame_pointer {
            self.push_stub(Stub::RestoreFramePointer(outputs.0.first().copied()), 0, 0);
        }
        if !outputs.1.is_empty() || !assembly.suffix.bytes.is_empty() {
            self.push_stub(Stub::Store(outputs.1), 0, 0);
            self.push_stub(Stub::Code(assembly.suffix.clone()), 0, 0);
        }
    }
}
