//! Describes the AArch64 names, data layout and ELF ABI to the architecture-independent crates.

use gimli::{AArch64, DW_CFA_def_cfa};
use llc_ir::TargetInfo;
use llc_linkage::ElfTarget;
use llc_linkage::RelocationKind::*;
use object::elf::*;

use crate::encode::NOP;

const BTI_C: u32 = 0xd503_245f;

pub static TARGET_INFO: TargetInfo = TargetInfo {
    march_names: &[("aarch64", "AArch64 (little endian)"), ("arm64", "ARM64 (little endian)")],
    triple_names: &["aarch64", "arm64"],
    gnu_triple: "aarch64-linux-gnu",
    assembler_arguments: &["-march=all"],
    data_layout: "p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128",
};

pub static ELF_TARGET: ElfTarget = ElfTarget {
    machine: EM_AARCH64,
    min_instruction_size: 4,
    preferred_function_alignment: 4,
    nops: [NOP.to_le_bytes(); 64].as_flattened(),
    find_branch_target_marker: |module, function, _| {
        let name = "branch-target-enforcement";
        (function.attributes.get_string(name).is_some() || module.get_int_flag(name) != 0)
            .then_some(BTI_C.to_le_bytes())
    },
    has_mapping_symbols: true,
    has_large_sections: false,
    has_kernel_code_model: false,
    encode_kcfi_type: |type_id| type_id.to_le_bytes().into(),
    has_kcfi_instruction: false,
    thunks: &[],
    binds_absolute_pointers: true,
    // There is no `TlsOffset`: AArch64 linkers do not resolve DTP-relative relocations in debug sections.
    data_relocations: &[
        (Absolute, 8, R_AARCH64_ABS64),
        (Absolute, 4, R_AARCH64_ABS32),
        (Relative, 4, R_AARCH64_PREL32),
        (Absolute, 2, R_AARCH64_ABS16),
        (Relative, 8, R_AARCH64_PREL64),
        (Relative, 2, R_AARCH64_PREL16),
        (RelativeToPlt, 4, R_AARCH64_PLT32),
    ],
    needs_only_address: |r_type| {
        (R_AARCH64_ABS64..=R_AARCH64_LDST128_ABS_LO12_NC).contains(&r_type) || r_type == R_AARCH64_PLT32
    },
    get_relocation_name: |r_type| const { machine_names(EM_AARCH64).r }.name(r_type),
    feature_property: GNU_PROPERTY_AARCH64_FEATURE_1_AND,
    feature_flags: &["branch-target-enforcement", "sign-return-address", "guarded-control-stack"],
    eh_frame_section_type: SHT_PROGBITS,
    return_address_register: AArch64::X30,
    frame_pointer_register: AArch64::X29,
    initial_cfi_instructions: &[DW_CFA_def_cfa.0, AArch64::SP.0 as u8, 0],
    assembler_reset_directives: "",
    assembly_preamble: "\t.arch armv8.5-a+crypto+fp16\n",
    is_operand_keyword: crate::disassembler::is_operand_keyword,
    register_names: &[
        "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x16",
        "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",
    ],
    comment_prefix: "//",
    disassembler: crate::disassembler::disassemble_code,
};
