//! Code that depends on the final frame, and is therefore encoded last.

use gimli::write::CallFrameInstruction as CfiInstruction;

use super::frame_layout::{FRAME_RECORD_SIZE, SlotMap};
use super::*;
use crate::{
    BranchKind, BranchTarget, CustomCall, CustomExit, InlineCode, Reg, RegisterInfo, RegisterSlot, StackArgumentArea,
    TemplateLayout,
};

pub(super) enum Stub {
    Code(Code),
    Load(Vec<RegisterSlot>),
    Store(Vec<RegisterSlot>),
    /// Replaced when its operands are bound to registers.
    Unbound(std::sync::Arc<InlineCode>),
    /// The space for the assembly template `index`.
    Assembly {
        index: u32,
        layout: TemplateLayout,
    },
    /// Pushes the frame pointer, then loads it from the slot.
    SaveFramePointer(Option<RegisterSlot>),
    /// Pops the frame pointer, and stores its previous value in the slot.
    RestoreFramePointer(Option<RegisterSlot>),
    ReadStackPointer {
        skips_arguments: bool,
    },
    SetStackTop {
        probes: bool,
    },
    /// `spill_copy` is the index of the spill area copy of a `returns_twice` call.
    Call {
        call: Box<CustomCall>,
        spill_copy: Option<u32>,
    },
    /// Reloads the stack pointer that a [`Stub::Call`] saved in this slot.
    RestoreStackPointer(Slot),
    Exit(Box<CustomExit>),
}

impl MachineFunction {
    pub(super) fn create_stub(&mut self, stub: Stub, reads: RegisterMask, writes: RegisterMask) -> Instruction {
        self.stubs.push(stub);
        let frame_offset = self.stubs.len() as i32 - 1;
        Instruction { frame_offset, ..Instruction::new(&[], InstructionKind::Stub, reads, writes) }
    }
}

pub(super) struct StubWriter<'a> {
    pub encoder: &'static dyn Encoder,
    pub registers: &'static RegisterInfo,
    pub subtarget: &'a Subtarget,
    pub layout: &'a FrameLayout,
    pub slots: &'a SlotMap,
    pub code: &'a mut Code,
}

impl StubWriter<'_> {
    /// Returns the range of the stub's call or template, if it has one.
    pub fn write_stub(&mut self, stub: &Stub) -> Option<Range<u32>> {
        let (start, stack) = (self.code.get_offset(), self.registers.stack_pointer);
        match *stub {
            Stub::Code(ref code) => self.code.append(code),
            Stub::Unbound(_) => unreachable!("inline code is expanded before it is encoded"),
            Stub::Assembly { ref layout, .. } => {
                let cfi_instructions =
                    layout.cfi_instructions.iter().map(|(offset, cfi)| (start + offset, cfi.clone()));
                self.code.cfi_instructions.extend(cfi_instructions);
                self.code.bytes.resize((start + layout.size) as usize, 0);
                return Some(start..self.code.get_offset());
            }
            Stub::SaveFramePointer(ref input) => {
                self.encode_load_address(stack, stack.to_memory_operand(-FRAME_RECORD_SIZE));
                self.save_frame_pointer(stack.to_memory_operand(0));
                input.iter().for_each(|slot| self.load_register(slot));
            }
            Stub::RestoreFramePointer(ref output) => {
                self.encoder.encode_store(self.code, self.registers.frame_pointer, 8, stack.to_memory_operand(8));
                self.restore_frame_pointer(stack.to_memory_operand(0));
                if let Some(slot) = output {
                    let register = self.registers.vector_scratch;
                    self.encoder.encode_load(self.code, register, 8, stack.to_memory_operand(8));
                    self.store_register(&RegisterSlot { register, ..*slot });
                }
                self.encode_load_address(stack, stack.to_memory_operand(FRAME_RECORD_SIZE));
            }
            Stub::Load(ref slots) => slots.iter().for_each(|slot| self.load_register(slot)),
            Stub::Store(ref slots) => slots.iter().for_each(|slot| self.store_register(slot)),
            Stub::ReadStackPointer { skips_arguments } => {
                let offset = if skips_arguments { self.slots.get_outgoing_size() } else { 0 };
                self.encode_load_address(self.registers.native_results[0][0], stack.to_memory_operand(offset));
            }
            Stub::SetStackTop { probes } => {
                let bottom = self.registers.native_arguments[0][0].to_memory_operand(-self.slots.get_outgoing_size());
                self.set_stack_pointer(bottom, self.layout.realignment.unwrap_or(1), probes);
            }
            Stub::Call { ref call, spill_copy } => return Some(self.write_custom_call(call, spill_copy)),
            Stub::RestoreStackPointer(slot) => self.restore_stack_pointer(slot),
            Stub::Exit(ref exit) => self.write_exit(exit),
        }
        None
    }

    fn get_slot_address(&self, slot: Slot) -> MemoryOperand {
        self.registers.frame_pointer.to_memory_operand(self.slots.get_frame_pointer_offset(slot, self.layout))
    }

    /// Returns the address that is `offset` bytes above the stack pointer after the prologue.
    fn get_frame_address(&self, offset: i32) -> MemoryOperand {
        self.registers.frame_pointer.to_memory_operand(offset - self.layout.get_frame_pointer_offset())
    }

    fn load_register(&mut self, &RegisterSlot { register, size, slot }: &RegisterSlot) {
        self.encoder.encode_load(self.code, register, size, self.get_slot_address(slot));
    }

    fn store_register(&mut self, &RegisterSlot { register, size, slot }: &RegisterSlot) {
        self.encoder.encode_store(self.code, register, size, self.get_slot_address(slot));
    }

    fn encode_load_address(&mut self, register: Reg, address: MemoryOperand) {
        self.encoder.encode_load_address(self.code, register, address, 1);
    }

    fn encode_copy(&mut self, destination: MemoryOperand, source: MemoryOperand, size: u32) {
        if size > 0 {
            self.encoder.encode_copy(self.code, destination, source, size);
        }
    }

    fn set_stack_pointer(&mut self, address: MemoryOperand, align: u32, probes: bool) {
        self.encoder.encode_stack_pointer_update(self.code, address, align, probes && self.subtarget.probes_stack);
    }

    /// Loads the target of an indirect branch before the frame is deallocated, and sets `vector_count`.
    fn prepare_branch(&mut self, callee: &BranchTarget, vector_count: Option<u8>) {
        if let &BranchTarget::Pointer { slot, kcfi_type } = callee {
            self.load_register(&RegisterSlot { register: self.registers.scratch, size: 8, slot });
            kcfi_type
                .into_iter()
                .for_each(|type_id| self.encoder.encode_kcfi_check(self.code, type_id, self.subtarget));
        }
        if let Some(count) = vector_count {
            self.encoder.encode_vector_count(self.code, count);
        }
    }

    fn encode_branch(&mut self, branch: BranchKind, callee: &BranchTarget) {
        match callee {
            BranchTarget::Symbol(symbol) => self.encoder.encode_symbol_branch(self.code, branch, symbol.clone()),
            BranchTarget::Pointer { .. } => {
                self.encoder.encode_hardened_branch(self.code, branch.into(), self.registers.scratch, self.subtarget)
            }
            BranchTarget::Inline(code) => self.code.append(code),
        }
    }

    /// Returns the range of the call instruction.
    fn write_custom_call(&mut self, call: &CustomCall, spill_copy: Option<u32>) -> Range<u32> {
        let RegisterInfo { stack_pointer: stack, frame_pointer: frame, scratch, .. } = *self.registers;
        let (argument_area, argument_size) = (self.get_slot_address(call.stack.slot), call.stack.size as i32);
        let (spill_area, spill_size) =
            (self.get_frame_address(self.slots.get_outgoing_size()), self.slots.spill_area_size);
        let spill_copy = spill_copy.map(|index| self.get_frame_address(self.slots.get_spill_copy_offset(index)));
        if let Some(copy) = spill_copy {
            self.encode_copy(copy, spill_area, spill_size);
        }
        self.encode_load_address(scratch, stack.to_memory_operand(0));
        self.encoder.encode_store(self.code, scratch, 8, argument_area);
        if argument_size > 0 || call.clobbers_frame_pointer {
            self.set_stack_pointer(stack.to_memory_operand(-argument_size - 8), call.stack.align, true);
            let arguments = argument_area.add_offset(StackArgumentArea::HEADER_SIZE as i32);
            self.encode_copy(stack.to_memory_operand(0), arguments, call.stack.size);
        }
        call.arguments.iter().rev().filter(|slot| slot.register != frame).for_each(|slot| self.load_register(slot));
        self.prepare_branch(&call.callee, call.vector_count);
        if call.clobbers_frame_pointer {
            self.save_frame_pointer(stack.to_memory_operand(argument_size));
        }
        call.arguments.iter().filter(|slot| slot.register == frame).for_each(|slot| self.load_register(slot));
        let call_start = self.code.get_offset();
        self.encode_branch(BranchKind::Call, &call.callee);
        let call_range = call_start..self.code.get_offset();
        if call.returns_twice && self.subtarget.enforces_branch_targets {
            self.encoder.encode_branch_target_marker(self.code);
        }
        if call.clobbers_frame_pointer {
            self.encode_load_address(scratch, frame.to_memory_operand(0));
            self.restore_frame_pointer(stack.to_memory_operand(if call.callee_pops { 0 } else { argument_size }));
        }
        for slot in &call.results {
            self.store_register(&RegisterSlot {
                register: if slot.register == frame { scratch } else { slot.register },
                ..*slot
            });
        }
        self.restore_stack_pointer(call.stack.slot);
        if let Some(copy) = spill_copy {
            self.encode_copy(spill_area, copy, spill_size);
        }
        call_range
    }

    fn restore_stack_pointer(&mut self, slot: Slot) {
        let scratch = self.registers.scratch;
        self.load_register(&RegisterSlot { register: scratch, size: 8, slot });
        self.encode_load_address(self.registers.stack_pointer, scratch.to_memory_operand(0));
    }

    /// Stores the frame pointer at `address`, and tells the unwinder to compute the CFA from that copy.
    fn save_frame_pointer(&mut self, address: MemoryOperand) {
        self.encoder.encode_store(self.code, self.registers.frame_pointer, 8, address);
        let mut cfa = gimli::write::Expression::new();
        cfa.op_breg(self.registers.to_dwarf_register(address.base), address.offset.into());
        cfa.op_deref();
        cfa.op_plus_uconst(FRAME_RECORD_SIZE as u64);
        self.code.add_cfi(CfiInstruction::CfaExpression(cfa));
    }

    /// Reloads the frame pointer from `address`.
    fn restore_frame_pointer(&mut self, address: MemoryOperand) {
        let frame = self.registers.frame_pointer;
        self.encoder.encode_load(self.code, frame, 8, address);
        self.code.add_cfi(CfiInstruction::Cfa(self.registers.to_dwarf_register(frame), FRAME_RECORD_SIZE));
    }

    fn write_exit(&mut self, exit: &CustomExit) {
        let frame = self.registers.frame_pointer;
        let moves_frame_record = exit.callee.is_some() && exit.popped_bytes != 0;
        self.code.add_cfi(CfiInstruction::RememberState);
        if let Some(area) = exit.stack {
            let (address, header_size) = (self.get_slot_address(area.slot), StackArgumentArea::HEADER_SIZE);
            if moves_frame_record {
                self.encode_copy(address, frame.to_memory_operand(0), header_size);
            } else {
                let arguments = address.add_offset(header_size as i32);
                self.encode_copy(frame.to_memory_operand(FRAME_RECORD_SIZE), arguments, area.size);
            }
        }
        for &(register, offset) in &self.layout.saved_registers {
            self.encoder.encode_load(self.code, register, 8, frame.to_memory_operand(offset + FRAME_RECORD_SIZE));
        }
        exit.registers.iter().rev().for_each(|slot| self.load_register(slot));
        if let Some(callee) = &exit.callee {
            self.prepare_branch(callee, exit.vector_count);
        }
        for &(register, _) in &self.layout.saved_registers {
            self.code.add_cfi(CfiInstruction::Restore(self.registers.to_dwarf_register(register)));
        }
        if let Some(area) = exit.stack.filter(|_| moves_frame_record) {
            self.move_frame_record_and_arguments(area, exit.popped_bytes);
        }
        self.encoder.encode_frame_teardown(self.code, self.subtarget);
        match &exit.callee {
            Some(callee) => self.encode_branch(BranchKind::Jump, callee),
            None if exit.is_interrupt_return => self.encoder.encode_interrupt_return(self.code, exit.popped_bytes),
            None => self.encoder.encode_return(self.code, exit.popped_bytes as u32, self.subtarget),
        }
        self.code.add_cfi(CfiInstruction::RestoreState);
    }

    /// Moves the frame record and stack arguments by `distance` bytes, as if the function had been called with the tail
    /// callee's stack arguments.
    fn move_frame_record_and_arguments(&mut self, area: StackArgumentArea, distance: i32) {
        let RegisterInfo { frame_pointer: frame, vector_scratch, dwarf_return_address, .. } = *self.registers;
        let return_address = gimli::Register(dwarf_return_address);
        // The frame record is invalid during the move, so unwinding must stop at this frame.
        self.code.add_cfi(CfiInstruction::Undefined(return_address));
        for offset in (0..(StackArgumentArea::HEADER_SIZE + area.size) as i32).step_by(8).rev() {
            self.encoder.encode_load(self.code, vector_scratch, 8, self.get_slot_address(area.slot).add_offset(offset));
            self.encoder.encode_store(self.code, vector_scratch, 8, frame.to_memory_operand(distance + offset));
        }
        self.encode_load_address(frame, frame.to_memory_operand(distance));
        self.code.add_cfi(CfiInstruction::Offset(return_address, -8));
    }
}
