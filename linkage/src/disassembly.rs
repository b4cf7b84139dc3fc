//! The interface through which assembly output obtains the text of instructions from a backend.
//!
//! Unwind tables, exception tables and debug information contain code offsets, so an instruction is written as a
//! mnemonic only if assemblers encode that text with the same size and meaning. Otherwise it is written as bytes.

use object::elf::RelocationType;

/// Marks the position of the [`Reference`] in [`Instruction::text`].
pub const REFERENCE_PLACEHOLDER: &str = "\0";

/// Splits all of `code`, which starts at `address`, into instructions, and calls `visit` for each. `relocations` has
/// the address and type of each relocation in `code`, in address order.
pub type Disassembler =
    fn(code: &[u8], address: u64, relocations: &[(u64, RelocationType)], visit: &mut dyn FnMut(Instruction));

pub struct Instruction<'a> {
    pub size: usize,
    pub text: &'a str,
    pub reference: Option<Reference>,
    /// Whether assemblers encode `text` as an equivalent instruction of `size` bytes.
    pub is_reproducible: bool,
    /// Present for a branch that assemblers would shorten if its target were near.
    pub relaxation: Option<&'static BranchRelaxation>,
}

/// An operand that assembly expresses with a label or a symbol.
#[derive(Clone, Copy)]
pub enum Reference {
    /// A PC-relative reference to this address, without a relocation.
    Address(u64),
    /// The target of the instruction's relocation.
    Symbol {
        /// The amount by which the offset from the symbol exceeds the addend of the relocation.
        addend_bias: i64,
        /// Whether the operand may have an offset from the symbol.
        allows_offset: bool,
        /// Follows the name of a symbol that is not local.
        global_suffix: &'static str,
    },
}

pub struct BranchRelaxation {
    /// The greatest distance in bytes that the short form reaches.
    pub max_short_distance: u64,
    /// The size in bytes of the short form.
    pub short_size: u64,
    /// The prefix that selects the long form.
    pub long_form_prefix: &'static str,
}
