//! Retpolines, return thunks, kCFI checks and shadow stack unwinding.

use llc_backend::{BranchKind, Code, Encoder, Hardening, IndirectBranchKind, Reg};
use llc_linkage::SymbolRef;
use object::elf;

use crate::encode::{REX_W, X86Encoder, compute_rex_bits, emit_memory_instruction};
use crate::registers::{R10, R11, RSP};

pub const LFENCE: &[u8] = &[0x0f, 0xae, 0xe8];
const INT3: u8 = 0xcc;
const RET: u8 = 0xc3;
const CS_PREFIX: u8 = 0x2e;

const REGISTER_NAMES: [&str; 16] =
    ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"];

pub const RETPOLINE_THUNK_NAME: &str = "__llvm_retpoline_r11";

/// `call target; capture: pause; lfence; jmp capture; target:`
const RETPOLINE_START: [u8; 12] = [0xe8, 7, 0, 0, 0, 0xf3, 0x90, 0x0f, 0xae, 0xe8, 0xeb, 0xf9];

/// Stores the shadow stack pointer in the fourth word of the `setjmp` buffer. It is zero if there is no shadow stack.
pub const SAVE_SHADOW_STACK: &[u8] = &[
    0x31, 0xc0, // xor eax, eax
    0xf3, REX_W, 0x0f, 0x1e, 0xc8, // rdsspq rax
    REX_W, 0x89, 0x47, 24, // mov [rdi + 24], rax
];

/// Pops the shadow stack to the pointer that [`SAVE_SHADOW_STACK`] stored, at most 255 entries at a time.
pub const RESTORE_SHADOW_STACK: &[u8] = &[
    0x31, 0xc0, // xor eax, eax
    0xf3, REX_W, 0x0f, 0x1e, 0xc8, // rdsspq rax
    REX_W, 0x85, 0xc0, // test rax, rax
    0x74, 35, // jz done
    REX_W, 0x8b, 0x4f, 24, // mov rcx, [rdi + 24]
    REX_W, 0x29, 0xc1, // sub rcx, rax
    0x76, 26, // jbe done
    REX_W, 0xc1, 0xe9, 3, // shr rcx, 3
    0xb8, 255, 0, 0, 0, // next: mov eax, 255
    REX_W, 0x39, 0xc1, // cmp rcx, rax
    REX_W, 0x0f, 0x42, 0xc1, // cmovb rax, rcx
    0xf3, REX_W, 0x0f, 0xae, 0xe8, // incsspq rax
    REX_W, 0x29, 0xc1, // sub rcx, rax
    0x75, 0xea, // jnz next; done:
];

/// Jumps to `register` with a return, whose prediction leads to a loop.
pub fn encode_retpoline(code: &mut Code, register: Reg) {
    code.write_bytes(&RETPOLINE_START);
    emit_memory_instruction(code, REX_W, &[0x89], register.get_number(), RSP.to_memory_operand(0));
    code.write_bytes(&[RET, INT3]);
}

fn encode_thunk_branch(code: &mut Code, branch: BranchKind, name: String, is_padded: bool) {
    code.bytes.extend(is_padded.then_some(CS_PREFIX));
    X86Encoder.encode_symbol_branch(code, branch, SymbolRef::Named(name.into()));
}

pub fn encode_indirect_branch(code: &mut Code, kind: IndirectBranchKind, mut register: Reg, hardening: &Hardening) {
    let branch = if kind == IndirectBranchKind::Call { BranchKind::Call } else { BranchKind::Jump };
    let is_local = kind == IndirectBranchKind::Local;
    let is_retpoline = if is_local { hardening.uses_jump_retpolines } else { hardening.uses_call_retpolines };
    if is_retpoline && !is_local && register != R11 {
        let number = register.get_number();
        code.write_bytes(&[REX_W | compute_rex_bits(number, R11.get_number()), 0x89, 0xc3 | (number & 7) << 3]);
        register = R11;
    }
    if !is_retpoline {
        X86Encoder.encode_indirect_branch(code, branch, register);
    } else if hardening.uses_external_thunks {
        let name = format!("__x86_indirect_thunk_{}", REGISTER_NAMES[usize::from(register.get_number())]);
        encode_thunk_branch(code, branch, name, hardening.pads_thunk_branches && register.get_number() >= 8);
    } else if is_local {
        encode_retpoline(code, register);
    } else {
        encode_thunk_branch(code, branch, RETPOLINE_THUNK_NAME.into(), false);
    }
    code.bytes.extend((hardening.stops_after_jumps && branch == BranchKind::Jump).then_some(INT3));
}

/// Encodes a return that pops `argument_bytes` of stack arguments.
pub fn encode_return(code: &mut Code, argument_bytes: u32, hardening: &Hardening) {
    let immediate = u16::try_from(argument_bytes).ok().filter(|_| !hardening.uses_return_thunk);
    if argument_bytes > 0 && immediate.is_none() {
        let return_address_slot = RSP.to_memory_operand(argument_bytes as i32);
        X86Encoder.encode_load(code, R11, 8, RSP.to_memory_operand(0));
        X86Encoder.encode_store(code, R11, 8, return_address_slot);
        X86Encoder.encode_load_address(code, RSP, return_address_slot, 1);
    }
    match immediate {
        _ if hardening.uses_return_thunk => {
            return encode_thunk_branch(
                code,
                BranchKind::Jump,
                "__x86_return_thunk".into(),
                hardening.pads_thunk_branches,
            );
        }
        Some(byte_count @ 1..) => code.write_bytes(&[0xc2, byte_count as u8, (byte_count >> 8) as u8]),
        _ => code.write_bytes(&[RET]),
    }
    code.bytes.extend(hardening.stops_after_returns.then_some(INT3));
}

/// Neither a type identifier nor its negation may be an `endbr` instruction, which would be a valid branch target.
pub fn mask_kcfi_type(type_id: u32) -> u32 {
    let is_branch_target = |word: u32| matches!(word, 0xfa1e_0ff3 | 0xfb1e_0ff3);
    type_id + u32::from(is_branch_target(type_id) || is_branch_target(type_id.wrapping_neg()))
}

/// Linux decodes and patches exactly this sequence.
pub fn encode_kcfi_check(code: &mut Code, type_id: u32, hardening: &Hardening) {
    code.write_bytes(&[0x41, 0xba]); // mov r10d
    code.write_word(mask_kcfi_type(type_id).wrapping_neg());
    let type_address = R11.to_memory_operand(-4 - i32::from(hardening.kcfi_prefix_nop_count));
    emit_memory_instruction(code, 0, &[0x03], R10.get_number(), type_address); // add
    code.write_bytes(&[0x74, 2]); // je
    code.add_relocation(code.get_offset(), elf::R_X86_64_NONE, SymbolRef::KcfiTrap, 0);
    code.write_bytes(&[0x0f, 0x0b]); // ud2
}
