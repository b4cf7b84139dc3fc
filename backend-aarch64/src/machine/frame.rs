//! Prologues and epilogues.

use gimli::write::CallFrameInstruction as CfiInstruction;
use llc_backend::features::{ReturnAddressSigning, Subtarget};
use llc_backend::machine::{FRAME_RECORD_SIZE, FrameLayout, RegisterMask, iter_bits};
use llc_backend::{Code, Encoder, Reg};

use crate::encode::Aarch64Encoder;
use crate::registers::{FP, LR, REGISTERS, SP};

const PACIASP: u32 = 0xd503_233f;
const AUTIASP: u32 = 0xd503_23bf;
/// Selects the B key in `PACIASP` and `AUTIASP`.
const B_KEY: u32 = 0x40;
const PAGE_SIZE: u32 = 4096;
const FRAME_RECORD: [(Reg, i32); 2] = [(FP, -FRAME_RECORD_SIZE), (LR, -8)];

/// Registers of one class are saved in pairs, each in 16 bytes.
pub fn assign_save_slots(layout: &mut FrameLayout, registers: RegisterMask) {
    layout.save_area_size = if layout.has_frame_pointer { 16 } else { 0 };
    for class in [registers as u32 as u64, registers >> 32 << 32] {
        for (index, register) in iter_bits(class).map(Reg::from_mask_index).enumerate() {
            layout.save_area_size += if index % 2 == 0 { 16 } else { 0 };
            layout.saved_registers.push((register, 8 * (index as i32 % 2) - layout.save_area_size as i32));
        }
    }
}

/// Yields the registers of each 16 bytes of the save area, from the top.
fn iter_pairs(layout: &FrameLayout) -> impl DoubleEndedIterator<Item = &[(Reg, i32)]> {
    layout.saved_registers.chunk_by(|first, second| second.1 == first.1 + 8)
}

/// Encodes a push or a pop of one or two registers, which moves `sp` by 16 bytes.
fn encode_push_or_pop(code: &mut Code, pair: &[(Reg, i32)], is_pop: bool) {
    let opcode = match (pair, is_pop) {
        ([(Reg::Int(_), _), _], false) => 0xa9bf_03e0,
        ([(Reg::Int(_), _), _], true) => 0xa8c1_03e0,
        ([_, _], false) => 0x6dbf_03e0,
        ([_, _], true) => 0x6cc1_03e0,
        (_, _) => {
            (if is_pop { 0xf841_07e0 } else { 0xf81f_0fe0 }) | u32::from(matches!(pair[0].0, Reg::Vector(_))) << 26
        }
    };
    let get_number = |index: usize| pair.get(index).map_or(0, |entry| u32::from(entry.0.get_number()));
    code.write_word(opcode | get_number(1) << 10 | get_number(0));
    for &(register, offset) in pair {
        let register = REGISTERS.to_dwarf_register(register);
        code.add_cfi(if is_pop { CfiInstruction::Restore(register) } else { CfiInstruction::Offset(register, offset) });
    }
}

fn get_signing(layout: &FrameLayout, subtarget: &Subtarget) -> Option<ReturnAddressSigning> {
    subtarget.signing.filter(|signing| signing.includes_leaf_functions || layout.has_frame_pointer)
}

fn encode_signing(code: &mut Code, opcode: u32, signing: Option<ReturnAddressSigning>) {
    if let Some(signing) = signing {
        code.write_word(opcode | if signing.uses_b_key { B_KEY } else { 0 });
        code.add_cfi(CfiInstruction::NegateRaState);
    }
}

fn set_cfa_offset(code: &mut Code, layout: &FrameLayout, offset: i32) {
    if !layout.has_frame_pointer {
        code.add_cfi(CfiInstruction::CfaOffset(offset));
    }
}

pub fn encode_prologue(code: &mut Code, layout: &FrameLayout, subtarget: &Subtarget) {
    encode_signing(code, PACIASP, get_signing(layout, subtarget));
    if layout.has_frame_pointer {
        if subtarget.hardening.has_shadow_call_stack {
            crate::hardening::encode_shadow_call_stack_push(code);
        }
        encode_push_or_pop(code, &FRAME_RECORD, false);
        code.add_cfi(CfiInstruction::CfaOffset(FRAME_RECORD_SIZE));
        Aarch64Encoder.encode_load_address(code, FP, SP.to_memory_operand(0), 1);
        code.add_cfi(CfiInstruction::CfaRegister(REGISTERS.to_dwarf_register(FP)));
    }
    for pair in iter_pairs(layout) {
        encode_push_or_pop(code, pair, false);
        set_cfa_offset(code, layout, -pair[0].1);
    }
    let size = layout.get_local_size();
    if size > 0 || layout.realignment.is_some() {
        let (address, probes) = (SP.to_memory_operand(-(size as i32)), subtarget.probes_stack && size >= PAGE_SIZE);
        Aarch64Encoder.encode_stack_pointer_update(code, address, layout.realignment.unwrap_or(1), probes);
        set_cfa_offset(code, layout, layout.size as i32);
    }
}

pub fn encode_epilogue(code: &mut Code, layout: &FrameLayout, subtarget: &Subtarget) {
    let save_area_size = layout.save_area_size as i32;
    if layout.is_dynamic || layout.has_frame_pointer && layout.get_local_size() > 0 {
        Aarch64Encoder.encode_load_address(code, SP, FP.to_memory_operand(FRAME_RECORD_SIZE - save_area_size), 1);
    } else if layout.get_local_size() > 0 {
        Aarch64Encoder.encode_load_address(code, SP, SP.to_memory_operand(layout.get_local_size() as i32), 1);
        set_cfa_offset(code, layout, save_area_size);
    }
    for pair in iter_pairs(layout).rev() {
        encode_push_or_pop(code, pair, true);
        set_cfa_offset(code, layout, -pair[0].1 - 16);
    }
    if layout.has_frame_pointer {
        encode_frame_record_pop(code, subtarget);
    } else {
        encode_signing(code, AUTIASP, get_signing(layout, subtarget));
    }
}

/// Pops the frame record at `sp`, and authenticates the return address.
pub fn encode_frame_record_pop(code: &mut Code, subtarget: &Subtarget) {
    encode_push_or_pop(code, &FRAME_RECORD, true);
    code.add_cfi(CfiInstruction::Cfa(REGISTERS.to_dwarf_register(SP), 0));
    if subtarget.hardening.has_shadow_call_stack {
        crate::hardening::encode_shadow_call_stack_pop(code);
    }
    encode_signing(code, AUTIASP, subtarget.signing);
}
