//! Cranelift's frame, and the final frame that replaces it.
//!
//! | Cranelift, from the stack pointer up | Final |
//! |---|---|
//! | Outgoing arguments | Outgoing arguments |
//! | Operand slots | Spill and operand slots |
//! | Stack slots | Stack slots |
//! | Spill slots | A copy of the spill slots for each `returns_twice` call |
//! | Callee-saved registers, frame record | Callee-saved registers, optional frame record |

use cranelift_codegen::RegClass;
use cranelift_codegen::isa::unwind::UnwindInst;
use smallvec::SmallVec;

use super::*;
use crate::Reg;

/// The distance from the frame pointer to the canonical frame address.
pub const FRAME_RECORD_SIZE: i32 = 16;

/// The value of [`Instruction::frame_offset`] for the address in the frame pointer. It is below every other offset.
pub(super) const FRAME_POINTER_OFFSET: i32 = -3 << 29;

/// A page, less a margin for the differences between the two frames.
const MIN_PROBED_FRAME_SIZE: u32 = 4096 - 256;

/// Offsets are from the stack pointer.
pub(super) struct OriginalFrame {
    pub saved_registers: RegisterMask,
    stack_slot_offsets: Vec<i32>,
    operand_area: Range<i32>,
    spill_area: Range<i32>,
    /// The distance to the frame pointer.
    size: i32,
}

impl OriginalFrame {
    pub fn new(input: &StageInput) -> Self {
        let (buffer, function) = (&input.compiled.buffer, input.function);
        let (mut saved_registers, mut save_area_size) = (0, 0);
        for (_, instruction) in buffer.unwind_info() {
            match *instruction {
                UnwindInst::DefineNewFrame { offset_downward_to_clobbers: size, .. } => save_area_size = size as i32,
                UnwindInst::SaveReg { reg, .. } => {
                    saved_registers |=
                        1 << (reg.hw_enc() + if reg.class() == RegClass::Int { 0 } else { FIRST_VECTOR });
                }
                _ => {}
            }
        }
        let layout = buffer.frame_layout().expect("Cranelift records the frame layout");
        let slots = &function.func.sized_stack_slots;
        let stack_slot_offsets: Vec<_> = slots.keys().map(|slot| layout.stackslots[slot].offset as i32).collect();
        // The first slot is the operand area, and the last is an empty marker.
        let (size, start) = (layout.frame_to_fp_offset as i32, stack_slot_offsets[0]);
        let operand_area = start..start + slots[crate::frame::get_operand_area()].size as i32;
        let spill_area = stack_slot_offsets[slots.len() - 1]..size - save_area_size;
        Self { saved_registers, stack_slot_offsets, operand_area, spill_area, size }
    }

    pub fn is_callee_save(&self, register: u8, offset: i32) -> bool {
        (self.spill_area.end..self.size).contains(&offset) && self.saved_registers >> register & 1 != 0
    }

    /// Returns the value of [`Instruction::slot`] for an access at `offset`.
    #[inline]
    pub fn find_slot(&self, offset: i32) -> u32 {
        let distance = if self.spill_area.contains(&offset) {
            offset - self.spill_area.start + self.operand_area.len() as i32
        } else if self.operand_area.contains(&offset) {
            offset - self.operand_area.start
        } else {
            return 0;
        };
        distance as u32 / 8 + 1
    }

    pub fn get_operand_offset(&self, index: u32) -> i32 {
        self.operand_area.start + (index * crate::frame::OPERAND_SLOT_BYTES) as i32
    }

    pub fn get_slot_offset(&self, slot: Slot) -> i32 {
        match slot {
            Slot::Fixed(slot) => self.stack_slot_offsets[slot.as_u32() as usize],
            Slot::FrameOffset(offset) => self.size + offset,
        }
    }
}

/// Maps Cranelift's frame to the final one.
pub(super) struct SlotMap {
    original: OriginalFrame,
    /// The offset of each spill slot in the final spill area. If empty, the slots keep their order.
    pub spill_offsets: Vec<u32>,
    pub spill_area_size: u32,
    added_slot_count: usize,
    /// The distance by which the stack slots move.
    shift: i32,
}

impl SlotMap {
    pub fn new(original: OriginalFrame) -> Self {
        let spill_area_size = (original.operand_area.len() + original.spill_area.len()) as u32;
        Self { original, spill_offsets: Vec::new(), spill_area_size, added_slot_count: 0, shift: 0 }
    }

    /// Returns the number of values of [`Instruction::slot`], including 0.
    pub fn get_slot_count(&self) -> usize {
        (self.original.operand_area.len() + self.original.spill_area.len()) / 8 + 1 + self.added_slot_count
    }

    /// Adds a spill slot for an integer register, and returns it with a frame offset that no other operand has.
    pub fn add_slot(&mut self) -> (u32, i32) {
        let slot = (self.get_slot_count() as u32, self.original.spill_area.end + 8 * self.added_slot_count as i32);
        (self.added_slot_count, self.spill_area_size) = (self.added_slot_count + 1, self.spill_area_size + 8);
        slot
    }

    /// Returns the first value of [`Instruction::slot`] after those of the operand area.
    pub fn get_first_spill_slot(&self) -> usize {
        self.original.operand_area.len() / 8 + 1
    }

    /// Returns the size of the outgoing arguments, which is also the offset of the spill area.
    pub fn get_outgoing_size(&self) -> i32 {
        self.original.operand_area.start
    }

    /// Returns the final offset from the stack pointer of the frame operand of `instruction`.
    #[inline]
    pub fn map_operand(&self, instruction: &Instruction, layout: &FrameLayout) -> i32 {
        match instruction.slot {
            0 if instruction.frame_offset < -1 << 30 => {
                instruction.frame_offset - FRAME_POINTER_OFFSET + layout.get_frame_pointer_offset()
            }
            0 if self.is_outgoing_argument(instruction) => instruction.frame_offset,
            0 => instruction.frame_offset + self.shift,
            slot => self.get_spill_offset(slot),
        }
    }

    pub fn is_outgoing_argument(&self, instruction: &Instruction) -> bool {
        instruction.frame_access == FrameAccess::Write
            && (0..self.get_outgoing_size()).contains(&instruction.frame_offset)
    }

    fn get_spill_offset(&self, slot: u32) -> i32 {
        self.get_outgoing_size() + self.spill_offsets.get(slot as usize).copied().unwrap_or(8 * (slot - 1)) as i32
    }

    pub fn map_spill_slot(&self, cfa_offset: i32) -> Option<i32> {
        let slot = self.original.find_slot(cfa_offset + FRAME_RECORD_SIZE + self.original.size);
        (slot != 0).then(|| self.get_spill_offset(slot))
    }

    pub fn get_frame_pointer_offset(&self, slot: Slot, layout: &FrameLayout) -> i32 {
        match slot {
            Slot::Fixed(_) => self.original.get_slot_offset(slot) + self.shift - layout.get_frame_pointer_offset(),
            Slot::FrameOffset(offset) => offset,
        }
    }

    /// Returns the offset from the stack pointer of the spill area copy `index`.
    pub fn get_spill_copy_offset(&self, index: u32) -> i32 {
        self.original.spill_area.start + self.shift + (index * self.spill_area_size) as i32
    }
}

#[derive(Default)]
pub struct FrameLayout {
    /// Whether the function has a frame record, and the frame pointer points to it.
    pub has_frame_pointer: bool,
    pub has_calls: bool,
    /// See [`crate::Frame::preserves_scratch_register`].
    pub preserves_scratch_register: bool,
    /// Whether the stack pointer changes after the prologue, so that slots are addressed from the frame pointer.
    pub is_dynamic: bool,
    /// The alignment that the prologue gives the stack pointer, whatever its alignment on entry.
    pub realignment: Option<u32>,
    /// Each with its offset from the canonical frame address, in descending order of offset.
    pub saved_registers: SmallVec<(Reg, i32), 6>,
    /// The size of the return address, the frame record and the saved registers.
    pub save_area_size: u32,
    /// The distance from the stack pointer after the prologue to the canonical frame address.
    pub size: u32,
}

impl FrameLayout {
    pub(super) fn new<T: InstructionSet>(function: &MachineFunction, slots: &mut SlotMap, input: &StageInput) -> Self {
        let frame = &input.function.frame;
        let (mut writes, mut has_calls, mut uses_slots) = (0, false, frame.uses_frame_pointer);
        for instruction in function.order.iter().flat_map(|&block| function.iter_instructions(block)) {
            writes |= instruction.writes;
            has_calls |= matches!(instruction.kind, InstructionKind::Call | InstructionKind::Stub);
            uses_slots |= instruction.frame_access != FrameAccess::None || instruction.kind == InstructionKind::Stub;
        }
        let has_frame_pointer =
            function.requires_frame_pointer(input) || has_calls && T::OPTIONAL_FRAME_POINTER.is_none();
        let (is_dynamic, realignment) = (frame.is_dynamic, frame.realignment);
        let mut layout = Self { has_frame_pointer, has_calls, is_dynamic, realignment, ..Self::default() };
        layout.preserves_scratch_register = frame.preserves_scratch_register;
        T::assign_save_slots(&mut layout, writes & function.clobbered);

        let stack_slots = slots.original.operand_area.end..slots.original.spill_area.start;
        if !stack_slots.is_empty() {
            slots.spill_area_size = slots.spill_area_size.next_multiple_of(16);
        }
        slots.shift = slots.get_outgoing_size() + slots.spill_area_size as i32 - stack_slots.start;
        // Debug information may refer to a slot that no instruction does.
        let local_size = match uses_slots || input.needs_offset_map {
            true => slots.get_spill_copy_offset(function.spill_copy_count) as u32,
            false => 0,
        };
        let needs_alignment = has_calls || local_size > 0;
        layout.size = (layout.save_area_size + local_size).next_multiple_of(if needs_alignment { 16 } else { 8 });
        layout
    }

    /// Returns the distance from the stack pointer after the prologue to the frame pointer.
    pub fn get_frame_pointer_offset(&self) -> i32 {
        self.size as i32 - FRAME_RECORD_SIZE
    }

    /// Returns the size of a static frame, without a return address that the call pushed.
    pub fn get_allocated_size(&self, registers: &crate::RegisterInfo) -> Option<u64> {
        (!self.is_dynamic).then(|| u64::from(self.size) - if registers.link_register.is_some() { 0 } else { 8 })
    }

    /// Returns the number of bytes that the prologue allocates below the saved registers.
    pub fn get_local_size(&self) -> u32 {
        self.size - self.save_area_size
    }
}

impl MachineFunction {
    pub(super) fn requires_frame_pointer(&self, input: &StageInput) -> bool {
        let frame = &input.function.frame;
        // The CFA needs a fixed base during the loop that probes a large frame.
        let is_probed = input.function.subtarget.probes_stack
            && input
                .compiled
                .buffer
                .frame_layout()
                .is_some_and(|layout| layout.frame_to_fp_offset >= MIN_PROBED_FRAME_SIZE);
        is_probed
            || self.needs_frame_pointer
            || input.keeps_frame_pointer
            || frame.uses_frame_pointer
            || frame.is_dynamic
    }
}
