//! Assigns argument and result locations as LLVM does. Cranelift's own ABI classification is never used.

mod assign;
mod classify;
mod layout;
mod variadic;

pub use classify::{Classifier, IndirectPieces, PassingMode};
pub use layout::{Location, Piece, Pieces, SignatureLayout};
use llc_ir::ParamFlags;
pub use variadic::{VariadicArea, VariadicArgument, VariadicClass, emit_stack_va_arg};

use crate::{Reg, RegSet};

/// The registers for each class of value, in allocation order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterPools {
    pub int: &'static [Reg],
    /// For integers of up to 16 bits.
    pub narrow_int: &'static [Reg],
    pub half: &'static [Reg],
    pub float: &'static [Reg],
    pub double: &'static [Reg],
    pub quad: &'static [Reg],
    pub vector: &'static [Reg],
    pub x87: &'static [Reg],
}

impl RegisterPools {
    pub const fn new(int: &'static [Reg], vector: &'static [Reg]) -> Self {
        Self { int, narrow_int: int, half: vector, float: vector, double: vector, quad: vector, vector, x87: &[] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AbiKind {
    /// An `i128` is passed in two registers or on the stack. Short vectors are widened and keep their lane type.
    SystemV,
    /// A wide integer starts at an even register, and an array is passed entirely in registers or entirely on the
    /// stack. The lanes of a short integer vector are promoted.
    Aapcs,
    /// An argument's index selects its register, and values wider than 64 bits are passed indirectly.
    Win64,
    /// A stack argument occupies its own size, with a minimum of 4 bytes.
    WebKit,
}

/// A calling convention on one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallingConventionInfo {
    pub abi_kind: AbiKind,
    pub arguments: RegisterPools,
    pub results: RegisterPools,
    /// The registers of `sret`, `nest` and Swift's parameters.
    pub special_registers: &'static [(ParamFlags, Reg)],
    /// Whether a function returns the address of its `sret` parameter.
    pub returns_struct_address: bool,
    /// If false, variadic functions are unsupported too.
    pub has_stack_arguments: bool,
    /// If the callee pops its stack arguments, their size modulo 16.
    pub callee_pops: Option<u32>,
    /// Whether a variadic call passes the count of vector argument registers.
    pub passes_vector_count: bool,
    /// The callee-saved registers in addition to those of the C calling convention.
    pub extra_callee_saved: RegSet,
    /// Whether the callee may clobber the callee-saved registers of the C calling convention.
    pub clobbers_callee_saves: bool,
    pub clobbers_frame_pointer: bool,
    /// Whether only the processor calls the function, with any stack alignment.
    pub is_interrupt: bool,
}

impl CallingConventionInfo {
    pub fn find_special_register(&self, flags: ParamFlags) -> Option<Reg> {
        self.special_registers.iter().find(|entry| flags.intersects(entry.0)).map(|entry| entry.1)
    }
}
