//! The description of a target's ELF ABI, which each backend supplies.

use gimli::Register;
use llc_ir::{Global, Module};
use object::elf::{GnuPropertyType, Machine, RelocationType, SectionType};

use crate::Disassembler;

/// The architecture-specific parts of an object file.
pub struct ElfTarget {
    pub machine: Machine,
    /// The size and alignment in bytes of the shortest instruction.
    pub min_instruction_size: u8,
    /// The entry alignment in bytes of a function that is not optimised for size.
    pub preferred_function_alignment: u8,
    /// Consecutive NOP instructions of `min_instruction_size` bytes each.
    pub nops: &'static [u8],
    /// Returns the instruction that must remain at the entry point of `function`, whose machine code is `code`, so that
    /// indirect branches can target it.
    pub find_branch_target_marker: fn(module: &Module, function: &Global, code: &[u8]) -> Option<[u8; 4]>,
    /// Whether `$x` and `$d` symbols mark the start of code and data.
    pub has_mapping_symbols: bool,
    /// Whether the medium and large code models assign globals to `SHF_X86_64_LARGE` sections.
    pub has_large_sections: bool,
    /// Whether the kernel code model places every symbol at a sign-extended 32-bit address.
    pub has_kernel_code_model: bool,
    /// Returns the bytes before a function's entry point that hold its kCFI type identifier.
    pub encode_kcfi_type: fn(u32) -> Vec<u8>,
    /// Whether those bytes are an instruction, which is padded to align the entry point and has a `__cfi_` symbol.
    pub has_kcfi_instruction: bool,
    /// The functions that an object must define if it references them.
    pub thunks: &'static [Thunk],
    /// Whether an absolute pointer to a `dso_local` global binds to this module's definition, as it does under llc.
    pub binds_absolute_pointers: bool,
    /// The relocation type for each kind and size in bytes of data field.
    pub data_relocations: &'static [(RelocationKind, u8, RelocationType)],
    /// Whether a relocation depends only on the target address, so that a section symbol and an addend can replace its
    /// symbol.
    pub needs_only_address: fn(RelocationType) -> bool,
    pub get_relocation_name: fn(RelocationType) -> Option<&'static str>,
    /// The `FEATURE_1_AND` property of `.note.gnu.property`.
    pub feature_property: GnuPropertyType,
    /// The module flag that enables each bit of `feature_property`, from bit 0.
    pub feature_flags: &'static [&'static str],
    pub eh_frame_section_type: SectionType,
    pub return_address_register: Register,
    pub frame_pointer_register: Register,
    /// The encoded CFI instructions that describe the frame at a function's entry point.
    pub initial_cfi_instructions: &'static [u8],
    /// The directives that restore the assembler's default state after module-level assembly.
    pub assembler_reset_directives: &'static str,
    /// The directives with which assemblers accept every instruction that `disassembler` reports as reproducible.
    pub assembly_preamble: &'static str,
    /// Whether an assembler may parse a name in an operand as a register or an operator.
    pub is_operand_keyword: fn(&[u8]) -> bool,
    /// The assembly name of each general-purpose register, by DWARF register number.
    pub register_names: &'static [&'static str],
    /// The token that starts a comment in assembly.
    pub comment_prefix: &'static str,
    pub disassembler: Disassembler,
}

pub struct Thunk {
    pub name: &'static str,
    pub encode: fn() -> Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    Absolute,
    /// Relative to the address of the relocated field.
    Relative,
    /// As `Relative`, to a function or its PLT entry.
    RelativeToPlt,
    /// The offset of a thread-local variable in its module's TLS block.
    TlsOffset,
}

impl ElfTarget {
    /// Returns the relocation type for a field of `size` bytes, or `None` if the target has none.
    pub fn find_relocation_type(&self, kind: RelocationKind, size: u8) -> Option<RelocationType> {
        self.data_relocations.iter().find(|entry| (entry.0, entry.1) == (kind, size)).map(|entry| entry.2)
    }

    pub(crate) fn get_relocation_type(&self, kind: RelocationKind, size: u8) -> RelocationType {
        self.find_relocation_type(kind, size).unwrap_or_else(|| panic!("no {size}-byte relocation of kind {kind:?}"))
    }
}
