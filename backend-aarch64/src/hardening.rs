//! Speculation barriers, kCFI checks and the shadow call stack.

use gimli::write::{CallFrameInstruction as CfiInstruction, Expression};
use llc_backend::features::Subtarget;
use llc_backend::{BranchKind, Code, Encoder, IndirectBranchKind, Reg};

use crate::encode::{Aarch64Encoder, encode_words};
use crate::registers::{IP0, REGISTERS, x};

const SHADOW_CALL_STACK_POINTER: Reg = x(18);

pub fn encode_speculation_barrier(code: &mut Code, subtarget: &Subtarget) {
    const SB: &[u32] = &[0xd503_30ff];
    const DSB_SY_AND_ISB: &[u32] = &[0xd503_3f9f, 0xd503_3fdf];
    code.append(&encode_words(if subtarget.has_feature("sb") { SB } else { DSB_SY_AND_ISB }));
}

pub fn encode_indirect_branch(code: &mut Code, kind: IndirectBranchKind, register: Reg, subtarget: &Subtarget) {
    if kind != IndirectBranchKind::Call {
        Aarch64Encoder.encode_indirect_branch(code, BranchKind::Jump, register);
        if subtarget.hardening.stops_after_jumps {
            encode_speculation_barrier(code, subtarget);
        }
    } else if subtarget.hardening.stops_after_calls {
        // The instruction after `blr` must execute, so a direct call leads to a jump. x16 may enter a `bti c`.
        let mut thunk = encode_words(&[0xaa00_03f0 | u32::from(register.get_number()) << 16]); // mov x16
        Aarch64Encoder.encode_indirect_branch(&mut thunk, BranchKind::Jump, IP0);
        encode_speculation_barrier(&mut thunk, subtarget);
        let size = thunk.get_offset() as i32;
        Aarch64Encoder.encode_relative_branch(code, BranchKind::Jump, 4 + size);
        code.append(&thunk);
        Aarch64Encoder.encode_relative_branch(code, BranchKind::Call, -size);
    } else {
        Aarch64Encoder.encode_indirect_branch(code, BranchKind::Call, register);
    }
}

/// The immediate of `brk` tells Linux's handler that the target is in x16 and the expected type in w17.
pub fn encode_kcfi_check(code: &mut Code, type_id: u32, subtarget: &Subtarget) {
    let distance = 4 + 4 * u32::from(subtarget.hardening.kcfi_prefix_nop_count);
    code.append(&encode_words(&[
        0xd100_0209 | distance << 10,          // sub x9, x16, distance
        0xb940_0129,                           // ldr w9, [x9]
        0x5280_0011 | (type_id & 0xffff) << 5, // movz w17
        0x72a0_0011 | (type_id >> 16) << 5,    // movk w17, lsl 16
        0x6b11_013f,                           // cmp w9, w17
        0x5400_0040,                           // b.eq over the trap
        0xd420_0000 | (0x8000 | 17 << 5 | 16) << 5,
    ]));
}

pub fn encode_shadow_call_stack_push(code: &mut Code) {
    code.write_word(0xf800_865e); // str x30, [x18], #8
    let (register, mut callers_value) = (REGISTERS.to_dwarf_register(SHADOW_CALL_STACK_POINTER), Expression::new());
    callers_value.op_breg(register, -8);
    code.add_cfi(CfiInstruction::ValExpression(register, callers_value));
}

pub fn encode_shadow_call_stack_pop(code: &mut Code) {
    code.write_word(0xf85f_8e5e); // ldr x30, [x18, #-8]!
    code.add_cfi(CfiInstruction::Restore(REGISTERS.to_dwarf_register(SHADOW_CALL_STACK_POINTER)));
}
