//! Encodes the instructions of out-of-line stubs. Each encoded sequence may clobber x17.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::{MachConstantRef, MachReloc};
use llc_backend::features::Subtarget;
use llc_backend::{AddressKind, BranchKind, Code, Encoder, IndirectBranchKind, MemoryOperand, Reg, RegisterInfo};
use llc_linkage::SymbolRef;
use object::elf;

use crate::registers::*;
use crate::{hardening, reloc};

pub const NOP: u32 = 0xd503_201f;
pub const MOVZ: u32 = 0xd280_0000;
pub const MOVK: u32 = 0xf280_0000;
const ADD_IMMEDIATE: u32 = 0x9100_0000;
const SUB_IMMEDIATE: u32 = 0xd100_0000;
const BTI_C: u32 = 0xd503_245f;
const BRANCH_IF_NOT_EQUAL: u32 = 0x5400_0001;
const BRANCH_IF_HIGHER: u32 = 0x5400_0008;

pub fn encode_words(instructions: &[u32]) -> Code {
    let mut code = Code::default();
    instructions.iter().for_each(|&word| code.write_word(word));
    code
}

/// Encodes `destination` in the `Rd` or `Rt` field, and `source` in the `Rn` field.
fn encode_register_fields(destination: Reg, source: Reg) -> u32 {
    u32::from(destination.get_number()) | u32::from(source.get_number()) << 5
}

fn encode_move_immediate(code: &mut Code, register: Reg, value: u32) {
    code.write_word(MOVZ | (value & 0xffff) << 5 | u32::from(register.get_number()));
    if value > 0xffff {
        code.write_word(MOVK | 1 << 21 | (value >> 16) << 5 | u32::from(register.get_number()));
    }
}

/// Only the last instruction writes `register`, so the stack pointer never holds an intermediate value.
fn encode_add_offset(code: &mut Code, register: Reg, address: MemoryOperand) {
    let (distance, is_negative) = (address.offset.unsigned_abs(), address.offset < 0);
    if distance < 1 << 12 {
        let opcode = if is_negative { SUB_IMMEDIATE } else { ADD_IMMEDIATE };
        code.write_word(opcode | distance << 10 | encode_register_fields(register, address.base));
    } else {
        encode_move_immediate(code, IP1, distance);
        let opcode = if is_negative { 0xcb20_6000 } else { 0x8b20_6000 }; // sub or add, extended register
        code.write_word(opcode | u32::from(IP1.get_number()) << 16 | encode_register_fields(register, address.base));
    }
}

/// Encodes `opcode`, an unscaled load or store of `1 << log2_size` bytes without its base register and offset.
pub fn encode_memory_access(code: &mut Code, opcode: u32, log2_size: u32, mut memory: MemoryOperand) {
    let scaled_offset = (memory.offset as u32).rotate_right(log2_size);
    let offset_fields = if scaled_offset < 1 << 12 {
        1 << 24 | scaled_offset << 10
    } else if (-256..256).contains(&memory.offset) {
        (memory.offset as u32 & 0x1ff) << 12
    } else {
        encode_add_offset(code, IP1, memory);
        memory.base = IP1;
        0
    };
    code.write_word(opcode | offset_fields | encode_register_fields(x(0), memory.base));
}

fn encode_load_store(code: &mut Code, register: Reg, size: u8, memory: MemoryOperand, is_load: bool) {
    let (stur, log2_size) = match (register, size) {
        (Reg::Vector(_), 8) => (0xfc00_0000, 3),
        (Reg::Vector(_), _) => (0x3c80_0000, 4),
        _ => (0xf800_0000, 3),
    };
    encode_memory_access(code, stur | u32::from(is_load) << 22 | u32::from(register.get_number()), log2_size, memory);
}

/// Ends a loop with a conditional branch back to `start`.
fn encode_loop_branch(code: &mut Code, opcode: u32, start: u32) {
    code.write_word(opcode | (start.wrapping_sub(code.get_offset()) >> 2 & 0x7_ffff) << 5);
}

pub struct Aarch64Encoder;

impl Encoder for Aarch64Encoder {
    fn get_register_info(&self) -> &'static RegisterInfo {
        &REGISTERS
    }

    fn get_call_layout(&self) -> (u32, u32) {
        (4, 0)
    }

    fn encode_load(&self, code: &mut Code, register: Reg, size: u8, source_address: MemoryOperand) {
        encode_load_store(code, register, size, source_address, true);
    }

    fn encode_store(&self, code: &mut Code, register: Reg, size: u8, destination_address: MemoryOperand) {
        encode_load_store(code, register, size, destination_address, false);
    }

    fn encode_load_address(&self, code: &mut Code, register: Reg, address: MemoryOperand, align: u32) {
        if align == 1 {
            return encode_add_offset(code, register, address);
        }
        encode_add_offset(code, IP1, address);
        let zero_bit_count = align.ilog2();
        code.write_word(
            0x9240_0000
                | (64 - zero_bit_count) << 16
                | (63 - zero_bit_count) << 10
                | encode_register_fields(register, IP1),
        ); // and
    }

    fn encode_copy(
        &self,
        code: &mut Code,
        destination_address: MemoryOperand,
        source_address: MemoryOperand,
        size: u32,
    ) {
        let (source, destination, count, temporary) = (x(9), x(10), x(11), x(12));
        encode_add_offset(code, source, source_address);
        encode_add_offset(code, destination, destination_address);
        encode_move_immediate(code, count, size);
        let (start, post_index) = (code.get_offset(), 8 << 12);
        code.write_word(0xf840_0400 | post_index | encode_register_fields(temporary, source)); // ldr
        code.write_word(0xf800_0400 | post_index | encode_register_fields(temporary, destination)); // str
        code.write_word(0xf100_2000 | encode_register_fields(count, count)); // subs 8
        encode_loop_branch(code, BRANCH_IF_NOT_EQUAL, start);
    }

    fn encode_stack_probe(&self, code: &mut Code, limit: Reg) {
        let start = code.get_offset();
        code.write_word(0xf940_03ff); // ldr xzr, [sp]
        code.write_word(0xd140_07ff); // sub sp, sp, #4096
        code.write_word(0xeb20_63ff | u32::from(limit.get_number()) << 16); // cmp sp
        encode_loop_branch(code, BRANCH_IF_HIGHER, start);
    }

    fn encode_vector_count(&self, _: &mut Code, _: u8) {}

    fn encode_relative_branch(&self, code: &mut Code, branch: BranchKind, distance: i32) {
        assert!(distance.unsigned_abs() < 1 << 27, "branch distance {distance} exceeds the range of 128 MiB");
        code.write_word(
            if branch == BranchKind::Call { 0x9400_0000 } else { 0x1400_0000 } | distance as u32 >> 2 & 0x3ff_ffff,
        );
    }

    fn encode_symbol_branch(&self, code: &mut Code, branch: BranchKind, symbol: SymbolRef) {
        self.encode_relative_branch(code, branch, 0);
        reloc::relocate_call(code, code.get_offset() - 4, symbol);
    }

    fn encode_indirect_branch(&self, code: &mut Code, branch: BranchKind, register: Reg) {
        code.write_word(
            if branch == BranchKind::Call { 0xd63f_0000 } else { 0xd61f_0000 } | encode_register_fields(x(0), register),
        );
    }

    fn encode_frame_teardown(&self, code: &mut Code, subtarget: &Subtarget) {
        encode_add_offset(code, SP, FP.to_memory_operand(0));
        crate::machine::encode_frame_record_pop(code, subtarget);
    }

    fn encode_return(&self, code: &mut Code, argument_bytes: u32, subtarget: &Subtarget) {
        if argument_bytes > 0 {
            encode_add_offset(code, SP, SP.to_memory_operand(argument_bytes as i32));
        }
        code.write_word(0xd65f_03c0);
        if subtarget.hardening.stops_after_returns {
            self.encode_speculation_barrier(code, subtarget);
        }
    }

    fn encode_hardened_branch(&self, code: &mut Code, kind: IndirectBranchKind, register: Reg, subtarget: &Subtarget) {
        hardening::encode_indirect_branch(code, kind, register, subtarget);
    }

    /// As in llc, an address that fits in 48 bits takes three moves.
    fn encode_absolute_call(&self, code: &mut Code, address: u64) {
        for index in 0..if address >> 48 == 0 { 3 } else { 4 } {
            let fields = index << 21 | u32::from((address >> (16 * index)) as u16) << 5 | u32::from(IP0.get_number());
            code.write_word(fields | if index == 0 { MOVZ } else { MOVK });
        }
        self.encode_indirect_branch(code, BranchKind::Call, IP0);
    }

    fn encode_kcfi_check(&self, code: &mut Code, type_id: u32, subtarget: &Subtarget) {
        hardening::encode_kcfi_check(code, type_id, subtarget);
    }

    fn encode_speculation_barrier(&self, code: &mut Code, subtarget: &Subtarget) {
        hardening::encode_speculation_barrier(code, subtarget);
    }

    fn encode_branch_target_marker(&self, code: &mut Code) {
        code.write_word(0xd503_249f); // bti j
    }

    fn encode_nops(&self, code: &mut Code, size: u32) {
        (0..size / 4).for_each(|_| code.write_word(NOP));
    }

    fn encode_setjmp(&self) -> Code {
        // adr x9, resume; str x9, [x0, #8]; mov x0, #0; b done
        let mut code = encode_words(&[0x1000_0089, 0xf900_0409, MOVZ, 0x1400_0003]);
        self.encode_branch_target_marker(&mut code); // resume:
        encode_move_immediate(&mut code, x(0), 1); // done:
        code
    }

    /// A function that always signs its return address starts with `paciasp`, which is a branch target too.
    fn encode_function_prefix(&self, subtarget: &Subtarget) -> Code {
        let always_signs = subtarget.signing.is_some_and(|signing| signing.includes_leaf_functions);
        encode_words(if subtarget.enforces_branch_targets && !always_signs { &[BTI_C] } else { &[] })
    }

    fn relocate_address(&self, code: &mut Code, relocation: &MachReloc, kind: &AddressKind) {
        reloc::relocate_address(code, relocation, kind);
    }

    fn relocate_constant(&self, code: &mut Code, reference: &MachConstantRef, constant_offset: u32) {
        let r_type = match reference.kind {
            Reloc::Aarch64AdrPrelPgHi21 => elf::R_AARCH64_ADR_PREL_PG_HI21,
            Reloc::Aarch64Ldst64AbsLo12Nc => elf::R_AARCH64_LDST64_ABS_LO12_NC,
            Reloc::Aarch64Ldst128AbsLo12Nc => elf::R_AARCH64_LDST128_ABS_LO12_NC,
            other => panic!("unexpected Cranelift relocation {other:?} for a constant"),
        };
        code.add_relocation(
            reference.offset,
            r_type,
            SymbolRef::Constants,
            reference.addend + i64::from(constant_offset),
        );
    }

    fn relocate_call(&self, code: &mut Code, offset: u32, callee: SymbolRef) {
        reloc::relocate_call(code, offset, callee);
    }
}
