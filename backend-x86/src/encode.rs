//! Encodes the instructions of out-of-line stubs.

use cranelift_codegen::{MachConstantRef, MachReloc};
use gimli::write::CallFrameInstruction as Rule;
use llc_backend::features::Subtarget;
use llc_backend::{AddressKind, BranchKind, Code, Encoder, IndirectBranchKind, MemoryOperand, Reg, RegisterInfo};
use llc_linkage::SymbolRef;
use object::elf;

use crate::asm::FIRST_MASK_REGISTER;
use crate::registers::*;
use crate::{hardening, reloc};

pub const REX_W: u8 = 0x48;
const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
const MOV_LOAD: u8 = 0x8b;
const MOV_STORE: u8 = 0x89;
pub const PAGE_SIZE: u32 = 4096;

/// Returns the REX bits that extend the ModRM fields `reg` and `rm`.
pub fn compute_rex_bits(reg: u8, rm: u8) -> u8 {
    (reg >> 3) << 2 | rm >> 3
}

/// Writes an instruction with a memory operand. `rex` is 0 or [`REX_W`], and `reg` a register or an opcode extension.
pub fn emit_memory_instruction(code: &mut Code, rex: u8, opcode: &[u8], reg: u8, memory: MemoryOperand) {
    let extension = compute_rex_bits(reg, memory.base.get_number());
    if rex | extension != 0 {
        code.write_bytes(&[0x40 | rex | extension]);
    }
    code.write_bytes(opcode);
    emit_memory_operand(code, reg, memory, None, true);
}

fn emit_memory_operand(code: &mut Code, reg: u8, memory: MemoryOperand, index: Option<Reg>, allows_disp8: bool) {
    let base = memory.base.get_number() & 7;
    let disp8 = i8::try_from(memory.offset).ok().filter(|_| allows_disp8);
    let mode = if disp8.is_some() { 0x40 } else { 0x80 } | (reg & 7) << 3;
    match index {
        None if base != 4 => code.write_bytes(&[mode | base]),
        _ => code.write_bytes(&[mode | 4, index.map_or(4, Reg::get_number) << 3 | base]),
    }
    match disp8 {
        Some(offset) => code.write_bytes(&[offset as u8]),
        None => code.write_word(memory.offset as u32),
    }
}

fn emit_load_or_store(code: &mut Code, register: Reg, size: u8, memory: MemoryOperand, is_store: bool) {
    let (reg, movups) = (register.get_number(), 0x10 + u8::from(is_store));
    let inverted_rex = (!compute_rex_bits(reg, memory.base.get_number()) & 7) << 5;
    match (register, size) {
        (Reg::Int(_), _) => {
            emit_memory_instruction(code, REX_W, &[if is_store { MOV_STORE } else { MOV_LOAD }], reg, memory)
        }
        (Reg::Vector(FIRST_MASK_REGISTER..), _) => {
            let base_bit = (!memory.base.get_number() & 8) << 2;
            code.write_bytes(&[0xc4, 0xc1 | base_bit, 0xf8, 0x90 + u8::from(is_store)]); // kmovq
            emit_memory_operand(code, reg, memory, None, true);
        }
        (Reg::Vector(16..), _) | (Reg::Vector(_), 64) => {
            let inverted_rex = (!compute_rex_bits(reg & 15, memory.base.get_number()) & 7) << 5 | !reg & 16;
            code.write_bytes(&[0x62, inverted_rex | 1, 0x7c, (size.max(16).ilog2() as u8 - 4) << 5 | 8, movups]);
            // EVEX would scale an 8-bit displacement.
            emit_memory_operand(code, reg, memory, None, false);
        }
        (Reg::Vector(_), 8) => {
            code.write_bytes(&[0xf2]); // movsd
            emit_memory_instruction(code, 0, &[0x0f, movups], reg, memory);
        }
        (Reg::Vector(_), 16) => emit_memory_instruction(code, 0, &[0x0f, movups], reg, memory),
        (Reg::Vector(_), _) => {
            code.write_bytes(&[0xc4, inverted_rex | 1, 0x7c, movups]);
            emit_memory_operand(code, reg, memory, None, true);
        }
        (Reg::X87(_), 4) => emit_memory_instruction(code, 0, &[0xd9], if is_store { 3 } else { 0 }, memory),
        (Reg::X87(_), 8) => emit_memory_instruction(code, 0, &[0xdd], if is_store { 3 } else { 0 }, memory),
        (Reg::X87(_), _) => emit_memory_instruction(code, 0, &[0xdb], if is_store { 7 } else { 5 }, memory),
    }
}

/// Emits a short backward branch with `opcode` to the offset `start`.
fn emit_backward_branch(code: &mut Code, opcode: u8, start: u32) {
    code.write_bytes(&[opcode, start.wrapping_sub(code.get_offset() + 2) as u8]);
}

pub struct X86Encoder;

impl Encoder for X86Encoder {
    fn get_register_info(&self) -> &'static RegisterInfo {
        &REGISTERS
    }

    fn get_call_layout(&self) -> (u32, u32) {
        (5, 1)
    }

    fn encode_load(&self, code: &mut Code, register: Reg, size: u8, from: MemoryOperand) {
        emit_load_or_store(code, register, size, from, false);
    }

    fn encode_store(&self, code: &mut Code, register: Reg, size: u8, to: MemoryOperand) {
        emit_load_or_store(code, register, size, to, true);
    }

    fn encode_load_address(&self, code: &mut Code, register: Reg, address: MemoryOperand, align: u32) {
        let number = register.get_number();
        emit_memory_instruction(code, REX_W, &[0x8d], number, address);
        if align > 1 {
            code.write_bytes(&[REX_W | compute_rex_bits(0, number), 0x81, 0xe0 | number & 7]); // and
            code.write_word(align.wrapping_neg());
        }
    }

    fn encode_copy(&self, code: &mut Code, to: MemoryOperand, from: MemoryOperand, byte_count: u32) {
        let bias = byte_count as i32;
        // rax counts up to zero.
        code.write_bytes(&[REX_W, 0xc7, 0xc0]); // mov rax
        code.write_word(byte_count.wrapping_neg());
        let start = code.get_offset();
        for (opcode, memory) in [(MOV_LOAD, from), (MOV_STORE, to)] {
            code.write_bytes(&[REX_W | compute_rex_bits(R11.get_number(), memory.base.get_number()), opcode]);
            emit_memory_operand(code, R11.get_number(), memory.add_offset(bias), Some(RAX), true);
        }
        code.write_bytes(&[REX_W, 0x83, 0xc0, 8]); // add rax
        emit_backward_branch(code, 0x75, start); // jnz
    }

    fn encode_stack_probe(&self, code: &mut Code, limit: Reg) {
        let start = code.get_offset();
        emit_memory_instruction(code, 0, &[0x85], 0, RSP.to_memory_operand(0)); // test
        self.encode_load_address(code, RSP, RSP.to_memory_operand(-(PAGE_SIZE as i32)), 1);
        code.write_bytes(&[
            REX_W | compute_rex_bits(limit.get_number(), 0),
            0x39,
            0xc4 | (limit.get_number() & 7) << 3,
        ]); // cmp rsp
        emit_backward_branch(code, 0x77, start); // ja
    }

    fn encode_vector_count(&self, code: &mut Code, count: u8) {
        code.write_bytes(&[0xb8]); // mov eax
        code.write_word(count.into());
    }

    fn encode_relative_branch(&self, code: &mut Code, branch: BranchKind, displacement: i32) {
        code.write_bytes(&[if branch == BranchKind::Call { 0xe8 } else { 0xe9 }]);
        code.write_word((displacement - 5) as u32);
    }

    fn encode_symbol_branch(&self, code: &mut Code, branch: BranchKind, symbol: SymbolRef) {
        reloc::add_call_relocation(code, code.get_offset(), symbol);
        self.encode_relative_branch(code, branch, 5);
    }

    fn encode_indirect_branch(&self, code: &mut Code, branch: BranchKind, register: Reg) {
        let operation = if branch == BranchKind::Call { 0xd0 } else { 0xe0 };
        code.write_bytes(&[
            0x40 | compute_rex_bits(0, register.get_number()),
            0xff,
            operation | register.get_number() & 7,
        ]);
    }

    fn encode_frame_teardown(&self, code: &mut Code, _: &Subtarget) {
        code.write_bytes(&[0xc9]);
        code.add_cfi(Rule::Cfa(REGISTERS.to_dwarf_register(RSP), 8));
        code.add_cfi(Rule::Restore(REGISTERS.to_dwarf_register(RBP)));
    }

    fn encode_return(&self, code: &mut Code, argument_bytes: u32, subtarget: &Subtarget) {
        hardening::encode_return(code, argument_bytes, &subtarget.hardening);
    }

    fn encode_interrupt_return(&self, code: &mut Code, error_code_bytes: i32) {
        if error_code_bytes > 0 {
            self.encode_load_address(code, RSP, RSP.to_memory_operand(error_code_bytes), 1);
        }
        code.write_bytes(&[REX_W, 0xcf]); // iretq
    }

    fn encode_hardened_branch(&self, code: &mut Code, kind: IndirectBranchKind, register: Reg, subtarget: &Subtarget) {
        hardening::encode_indirect_branch(code, kind, register, &subtarget.hardening);
    }

    fn encode_absolute_call(&self, code: &mut Code, address: u64) {
        code.write_bytes(&[0x49, 0xbb]); // movabs r11
        code.write_bytes(&address.to_le_bytes());
        self.encode_indirect_branch(code, BranchKind::Call, R11);
    }

    fn encode_kcfi_check(&self, code: &mut Code, type_id: u32, subtarget: &Subtarget) {
        hardening::encode_kcfi_check(code, type_id, &subtarget.hardening);
    }

    fn encode_speculation_barrier(&self, code: &mut Code, _: &Subtarget) {
        code.write_bytes(hardening::LFENCE);
    }

    fn encode_branch_target_marker(&self, code: &mut Code) {
        code.write_bytes(&ENDBR64);
    }

    fn encode_nops(&self, code: &mut Code, mut byte_count: u32) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0x00],
            &[0x0f, 0x1f, 0x40, 0x00],
            &[0x0f, 0x1f, 0x44, 0x00, 0x00],
            &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
            &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
            &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
        ];
        while byte_count > 0 {
            let nop = NOPS[NOPS.len().min(byte_count as usize) - 1];
            code.write_bytes(nop);
            byte_count -= nop.len() as u32;
        }
    }

    fn encode_setjmp(&self) -> Code {
        let mut code = Code::default();
        code.write_bytes(&[REX_W, 0x8d, 0x05, 8, 0, 0, 0]); // lea rax, resume
        self.encode_store(&mut code, RAX, 8, RDI.to_memory_operand(8));
        code.write_bytes(&[0x31, 0xc0, 0xeb, 9]); // xor eax, eax; jmp done
        self.encode_branch_target_marker(&mut code); // resume:
        code.write_bytes(&[0xb8, 1, 0, 0, 0]); // mov eax, 1; done:
        code
    }

    fn encode_function_prefix(&self, subtarget: &Subtarget) -> Code {
        if subtarget.enforces_branch_targets { Code::from(&ENDBR64[..]) } else { Code::default() }
    }

    fn relocate_address(&self, code: &mut Code, relocation: &MachReloc, kind: &AddressKind) {
        reloc::add_address_relocation(code, relocation, kind);
    }

    /// If an immediate follows the displacement, Cranelift leaves its size in the field as a further addend.
    fn relocate_constant(&self, code: &mut Code, reference: &MachConstantRef, constant_offset: u32) {
        let addend = reference.addend + i64::from(code.read_word(reference.offset) as i32) + i64::from(constant_offset);
        code.overwrite_bytes(reference.offset, &[0; 4]);
        code.add_relocation(reference.offset, elf::R_X86_64_PC32, SymbolRef::Constants, addend);
    }

    fn relocate_call(&self, code: &mut Code, offset: u32, callee: SymbolRef) {
        reloc::add_call_relocation(code, offset, callee);
    }
}
