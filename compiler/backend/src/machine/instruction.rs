//! One machine instruction, with the registers that it reads and writes.

use crate::Reg;

/// A bit for each register: the integer registers from bit 0, [`FLAGS`], and the vector registers from bit 32.
pub type RegisterMask = u64;

pub const FLAGS: RegisterMask = 1 << 31;
/// The bit index of vector register 0.
pub const FIRST_VECTOR: u8 = 32;

impl Reg {
    /// Returns the bit index of this register in a [`RegisterMask`], if it has one.
    pub const fn get_mask_index(self) -> Option<u8> {
        match self {
            Self::Int(number @ ..31) => Some(number),
            Self::Vector(number @ ..32) => Some(FIRST_VECTOR + number),
            _ => None,
        }
    }

    pub const fn to_mask(self) -> RegisterMask {
        if let Some(index) = self.get_mask_index() { 1 << index } else { 0 }
    }

    pub const fn from_mask_index(index: u8) -> Self {
        if index < FIRST_VECTOR { Self::Int(index) } else { Self::Vector(index - FIRST_VECTOR) }
    }
}

pub fn build_register_mask<'a>(registers: impl IntoIterator<Item = &'a Reg>) -> RegisterMask {
    registers.into_iter().fold(0, |mask, register| mask | register.to_mask())
}

/// Yields the index of each set bit of `mask`, in ascending order.
pub fn iter_bits(mut mask: u64) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros() as u8)?;
        mask &= mask - 1;
        Some(index)
    })
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub bytes: [u8; 15],
    pub len: u8,
    /// Includes each register of `writes` that is only partly or conditionally overwritten.
    pub reads: RegisterMask,
    pub writes: RegisterMask,
    /// The offset in Cranelift's output of the instruction that this one derives from.
    pub origin: u32,
    /// One more than an index into [`super::MachineFunction::relocations`], or 0.
    pub relocation: u32,
    /// The offset of the frame operand from the stack pointer in Cranelift's frame.
    pub frame_offset: i32,
    /// One more than the index of the spill slot that the frame operand is, or 0.
    pub slot: u32,
    pub frame_access: FrameAccess,
    pub kind: InstructionKind,
    /// The range of the frame operand in `bytes`, for an instruction set that needs it.
    pub operand_range: [u8; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameAccess {
    None,
    /// The address is computed, but not dereferenced.
    Address,
    Read,
    Write,
    Modify,
}

/// Registers are identified by their bit index in a [`RegisterMask`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionKind {
    Deleted,
    /// It has no effect other than on `writes`.
    Pure,
    Other,
    Copy {
        to: u8,
        from: u8,
    },
    /// A load of a whole register from the frame.
    Reload {
        to: u8,
    },
    /// A store of a whole register to the frame.
    Spill {
        from: u8,
    },
    Call,
    /// The jump of a tail call.
    TailCall,
    /// Code that is encoded when the frame is final. `frame_offset` is an index into `MachineFunction::stubs`.
    Stub,
}

impl Instruction {
    pub const DELETED: Self = Self {
        bytes: [0; 15],
        len: 0,
        reads: 0,
        writes: 0,
        origin: 0,
        relocation: 0,
        frame_offset: 0,
        slot: 0,
        frame_access: FrameAccess::None,
        kind: InstructionKind::Deleted,
        operand_range: [0; 2],
    };

    #[inline]
    pub fn new(bytes: &[u8], kind: InstructionKind, reads: RegisterMask, writes: RegisterMask) -> Self {
        let mut instruction = Self { len: bytes.len() as u8, kind, reads, writes, ..Self::DELETED };
        instruction.bytes[..bytes.len()].copy_from_slice(bytes);
        instruction
    }

    #[inline]
    pub fn get_bytes(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }

    #[inline]
    pub fn is_deleted(&self) -> bool {
        self.kind == InstructionKind::Deleted
    }

    /// Whether it is the call of a TLS sequence, which linkers rewrite as a whole. No other call reads the flags.
    pub fn is_tls_call(&self) -> bool {
        self.kind == InstructionKind::Call && self.reads & FLAGS != 0
    }

    pub fn delete(&mut self) {
        self.replace_with(Self::DELETED);
    }

    pub fn replace_with(&mut self, replacement: Self) {
        *self = Self { origin: self.origin, ..replacement };
    }
}

/// The condition of a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    /// The instruction set defines its meaning.
    pub encoding: u32,
    pub reads: RegisterMask,
}

pub struct Decoded {
    pub instruction: Instruction,
    /// The number of input bytes consumed.
    pub size: u32,
    pub flow: ControlFlow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ControlFlow {
    Next,
    /// The instruction changes the stack pointer or the frame pointer, so it belongs to a prologue or an epilogue.
    FrameSetup,
    /// `distance` is from the start of the instruction.
    Branch {
        condition: Option<Condition>,
        distance: i32,
    },
    IndirectJump,
    Return,
    Trap,
}

/// Returns the registers of the class of `register`, which is a bit index.
pub fn get_class_mask(register: u8) -> RegisterMask {
    if register < FIRST_VECTOR { FLAGS - 1 } else { !0 << FIRST_VECTOR }
}
