//! Prologues and epilogues.

use gimli::write::CallFrameInstruction as CfiInstruction;
use llc_backend::features::Subtarget;
use llc_backend::machine::{FRAME_RECORD_SIZE, FrameLayout, RegisterMask, iter_bits};
use llc_backend::{Code, Encoder, Reg};

use crate::encode::{PAGE_SIZE, REX_W, X86Encoder};
use crate::registers::{RAX, RBP, REGISTERS, RSP};

const PUSH: u8 = 0x50;
const POP: u8 = 0x58;
/// Opcode extensions.
const ADD: u8 = 0;
const SUB: u8 = 5;

pub fn assign_save_slots(layout: &mut FrameLayout, registers: RegisterMask) {
    layout.save_area_size = if layout.has_frame_pointer { 16 } else { 8 };
    for number in iter_bits(registers) {
        layout.save_area_size += 8;
        layout.saved_registers.push((Reg::Int(number), -(layout.save_area_size as i32)));
    }
}

pub fn encode_prologue(code: &mut Code, layout: &FrameLayout, subtarget: &Subtarget) {
    let set_cfa_offset = |code: &mut Code, offset: i32| {
        if !layout.has_frame_pointer {
            code.add_cfi(CfiInstruction::CfaOffset(offset));
        }
    };
    if layout.has_frame_pointer {
        encode_push_or_pop(code, PUSH, RBP);
        code.add_cfi(CfiInstruction::CfaOffset(FRAME_RECORD_SIZE));
        code.add_cfi(CfiInstruction::Offset(REGISTERS.to_dwarf_register(RBP), -FRAME_RECORD_SIZE));
        code.write_bytes(&[REX_W, 0x89, 0xe5]); // mov rbp, rsp
        code.add_cfi(CfiInstruction::CfaRegister(REGISTERS.to_dwarf_register(RBP)));
    }
    for &(register, offset) in &layout.saved_registers {
        encode_push_or_pop(code, PUSH, register);
        set_cfa_offset(code, -offset);
    }
    // The registers keep their values until the prologue ends, so one row describes all the saves.
    for &(register, offset) in &layout.saved_registers {
        code.add_cfi(CfiInstruction::Offset(REGISTERS.to_dwarf_register(register), offset));
    }
    match layout.get_local_size() {
        size if layout.realignment.is_some() || subtarget.probes_stack && size >= PAGE_SIZE => {
            // The probing loop overwrites the scratch register, which waits in the first word of the frame.
            let saves_scratch = layout.preserves_scratch_register && subtarget.probes_stack;
            if saves_scratch {
                encode_push_or_pop(code, PUSH, REGISTERS.scratch);
            }
            let address = RSP.to_memory_operand(8 * i32::from(saves_scratch) - size as i32);
            X86Encoder.encode_stack_pointer_update(
                code,
                address,
                layout.realignment.unwrap_or(1),
                subtarget.probes_stack,
            );
            if saves_scratch {
                let saved = RBP.to_memory_operand(FRAME_RECORD_SIZE - layout.save_area_size as i32 - 8);
                X86Encoder.encode_load(code, REGISTERS.scratch, 8, saved);
            }
        }
        0 => return,
        8 => encode_push_or_pop(code, PUSH, RAX),
        size => encode_stack_adjustment(code, SUB, size),
    }
    set_cfa_offset(code, layout.size as i32);
}

pub fn encode_epilogue(code: &mut Code, layout: &FrameLayout, subtarget: &Subtarget) {
    if layout.has_frame_pointer && layout.saved_registers.is_empty() {
        return X86Encoder.encode_frame_teardown(code, subtarget);
    }
    let mut cfa_offset = layout.save_area_size as i32;
    if layout.is_dynamic {
        X86Encoder.encode_load_address(code, RSP, RBP.to_memory_operand(FRAME_RECORD_SIZE - cfa_offset), 1);
    } else if layout.get_local_size() > 0 {
        encode_stack_adjustment(code, ADD, layout.get_local_size());
        if !layout.has_frame_pointer {
            code.add_cfi(CfiInstruction::CfaOffset(cfa_offset));
        }
    }
    for &(register, _) in layout.saved_registers.iter().rev() {
        encode_push_or_pop(code, POP, register);
        cfa_offset -= 8;
        if !layout.has_frame_pointer {
            code.add_cfi(CfiInstruction::CfaOffset(cfa_offset));
        }
    }
    if layout.has_frame_pointer {
        encode_push_or_pop(code, POP, RBP);
        code.add_cfi(CfiInstruction::Cfa(REGISTERS.to_dwarf_register(RSP), 8));
        code.add_cfi(CfiInstruction::Restore(REGISTERS.to_dwarf_register(RBP)));
    }
    // A popped register remains readable in the red zone until the function returns.
    for &(register, _) in &layout.saved_registers {
        code.add_cfi(CfiInstruction::Restore(REGISTERS.to_dwarf_register(register)));
    }
}

fn encode_push_or_pop(code: &mut Code, opcode: u8, register: Reg) {
    code.bytes.extend((register.get_number() >= 8).then_some(0x41));
    code.bytes.push(opcode + (register.get_number() & 7));
}

fn encode_stack_adjustment(code: &mut Code, extension: u8, size: u32) {
    code.write_bytes(&[REX_W, if size < 128 { 0x83 } else { 0x81 }, 0xc4 | extension << 3]);
    code.write_bytes(&size.to_le_bytes()[..if size < 128 { 1 } else { 4 }]);
}
