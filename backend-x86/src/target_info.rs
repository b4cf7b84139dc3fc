//! Describes the x86-64 names, data layout and ELF ABI to the architecture-independent crates.

use gimli::{DW_CFA_def_cfa, DW_CFA_offset, X86_64};
use llc_ir::TargetInfo;
use llc_linkage::ElfTarget;
use llc_linkage::RelocationKind::*;
use object::elf::*;

use crate::hardening;

const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];

pub static TARGET_INFO: TargetInfo = TargetInfo {
    march_names: &[("x86-64", "64-bit X86: EM64T and AMD64")],
    triple_names: &["x86_64", "amd64", "x86_64h"],
    gnu_triple: "x86_64-linux-gnu",
    assembler_arguments: &[],
    data_layout: "p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128",
};

pub static ELF_TARGET: ElfTarget = ElfTarget {
    machine: EM_X86_64,
    min_instruction_size: 1,
    preferred_function_alignment: 16,
    nops: &[0x90; 256],
    find_branch_target_marker: |_, _, code| code.starts_with(&ENDBR64).then_some(ENDBR64),
    has_mapping_symbols: false,
    has_large_sections: true,
    has_kernel_code_model: true,
    encode_kcfi_type: |type_id| [&[0xb8][..], &hardening::mask_kcfi_type(type_id).to_le_bytes()].concat(), // mov eax
    has_kcfi_instruction: true,
    thunks: &[llc_linkage::Thunk {
        name: hardening::RETPOLINE_THUNK_NAME,
        encode: || {
            let mut code = llc_backend::Code::default();
            hardening::encode_retpoline(&mut code, crate::registers::R11);
            code.bytes
        },
    }],
    binds_absolute_pointers: false,
    data_relocations: &[
        (Absolute, 8, R_X86_64_64),
        (Absolute, 4, R_X86_64_32),
        (Relative, 4, R_X86_64_PC32),
        (Absolute, 2, R_X86_64_16),
        (Absolute, 1, R_X86_64_8),
        (Relative, 8, R_X86_64_PC64),
        (Relative, 2, R_X86_64_PC16),
        (Relative, 1, R_X86_64_PC8),
        (RelativeToPlt, 4, R_X86_64_PLT32),
        (TlsOffset, 8, R_X86_64_DTPOFF64),
        (TlsOffset, 4, R_X86_64_DTPOFF32),
    ],
    needs_only_address: |r_type| {
        matches!(r_type, R_X86_64_64 | R_X86_64_PC32 | R_X86_64_PLT32 | R_X86_64_PC64)
            || (R_X86_64_32..=R_X86_64_PC8).contains(&r_type)
    },
    get_relocation_name: |r_type| const { machine_names(EM_X86_64).r }.name(r_type),
    feature_property: GNU_PROPERTY_X86_FEATURE_1_AND,
    feature_flags: &["cf-protection-branch", "cf-protection-return"],
    eh_frame_section_type: SHT_X86_64_UNWIND,
    return_address_register: X86_64::RA,
    frame_pointer_register: X86_64::RBP,
    initial_cfi_instructions: &[DW_CFA_def_cfa.0, X86_64::RSP.0 as u8, 8, DW_CFA_offset.0 | X86_64::RA.0 as u8, 1],
    assembler_reset_directives: ".att_syntax\n.code64",
    assembly_preamble: "",
    is_operand_keyword: |_| false,
    register_names: &[
        "%rax", "%rdx", "%rcx", "%rbx", "%rsi", "%rdi", "%rbp", "%rsp", "%r8", "%r9", "%r10", "%r11", "%r12", "%r13",
        "%r14", "%r15", "%rip",
    ],
    comment_prefix: "#",
    disassembler: crate::disassembler::disassemble_code,
};
