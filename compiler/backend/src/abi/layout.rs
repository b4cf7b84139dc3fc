//! The location of each piece of a signature.

use smallvec::SmallVec;

use crate::{Reg, RegSet, clif};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(Reg),
    Stack(u32),
}

/// One Cranelift value of an argument or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub ty: clif::Type,
    pub location: Location,
    /// An x87 or wide vector register holds several pieces: `offset` is this piece's offset, and `size` their total
    /// size.
    pub offset: u8,
    pub size: u8,
}

impl Piece {
    pub fn from_register(ty: clif::Type, register: Reg) -> Self {
        Self { ty, location: Location::Register(register), offset: 0, size: ty.bytes().max(8) as u8 }
    }

    /// Returns the number of bytes from this piece to the end of its register or stack slot.
    pub fn get_remaining_size(&self) -> u64 {
        (self.size - self.offset).into()
    }

    pub fn get_register(&self) -> Option<Reg> {
        if let Location::Register(register) = self.location { Some(register) } else { None }
    }
}

pub type Pieces = SmallVec<Piece, 8>;

#[derive(Clone, Debug, Default)]
pub struct SignatureLayout {
    /// In the order of the parameters, after the address of a demoted result. A `byval` parameter has none.
    pub arguments: Pieces,
    /// The stack offset of each `byval` parameter.
    pub byval_offsets: SmallVec<u32, 2>,
    /// The pieces of the result, then the `sret` address if it is returned, then the `swifterror` value.
    pub results: Pieces,
    /// Whether the result is too large for registers, and is stored through a hidden first parameter.
    pub is_result_demoted: bool,
    /// The registers that are assigned to arguments or skipped.
    pub used_registers: RegSet,
    /// The end offset of the stack arguments.
    pub stack_end: u32,
    /// `stack_end` plus the padding that the callee pops.
    pub stack_bytes: u32,
    pub stack_align: u32,
}
