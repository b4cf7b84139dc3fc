//! Input size limits. Exceeding one is an unsupported-feature error. `docs/input.md` lists them.

use llc_ir::{Diagnostic, Position, Result};

pub struct Limit {
    pub maximum: u64,
    description: &'static str,
}

/// A `Position` is a 32-bit byte offset.
pub const MAX_TEXT_BYTES: Limit =
    Limit { maximum: u32::MAX as u64 - 1, description: "the size of text input in bytes" };
/// The `Position` of a bitcode record is a 32-bit bit offset.
pub const MAX_BITCODE_BYTES: Limit =
    Limit { maximum: (1 << 29) - 1, description: "the size of bitcode input in bytes" };
/// Bounds the expansion of shared constants: bitcode stores each once, but the reader expands every use.
pub const MAX_SHARED_CONSTANT_COUNT: Limit =
    Limit { maximum: 1 << 24, description: "the number of repeated members in a constant" };
/// Bounds stack usage, because every stage recurses over types and constants.
pub const MAX_NESTING_DEPTH: Limit = Limit { maximum: 256, description: "the nesting of types and constants" };
pub const MAX_INTEGER_BITS: Limit = Limit { maximum: 1 << 16, description: "the width of an integer in bits" };
/// Bounds the time of an exact conversion, which is quadratic. Every `fp128` value has a shorter exact literal.
pub const MAX_FLOAT_LITERAL_BYTES: Limit =
    Limit { maximum: 1 << 15, description: "the length of a floating-point literal" };
pub const MAX_VECTOR_LANES: Limit = Limit { maximum: 1 << 16, description: "the number of lanes in a vector" };
pub const MAX_VECTOR_BITS: Limit = Limit { maximum: 1 << 22, description: "the width of a vector in bits" };
pub const MAX_ADDRESS_SPACE: Limit = Limit { maximum: (1 << 24) - 1, description: "the number of an address space" };
pub const MAX_ALIGNMENT_BYTES: Limit = Limit { maximum: 1 << 32, description: "an alignment in bytes" };
/// Bounds memory usage, because a few input bytes can encode a wide literal.
pub const MAX_LITERAL_BYTES: Limit =
    Limit { maximum: llc_ir::MAX_LITERAL_BYTES, description: "the bytes of literals in one function or initialiser" };

impl Limit {
    #[inline]
    pub fn check_value(&self, value: u64, position: Position) -> Result<()> {
        if value <= self.maximum { Ok(()) } else { Err(self.create_exceeded_error(position)) }
    }

    #[cold]
    pub fn create_exceeded_error(&self, position: Position) -> Box<Diagnostic> {
        Diagnostic::new_unsupported(position, format!("{} is limited to {}", self.description, self.maximum))
    }
}
