//! IR operations. Each variant documents its operands in brackets; terminators list their edges after `->`.

use bitflags::bitflags;
use cranelift_entity::packed_option::PackedOption;

use crate::{Align, ByteRange, CallId, DebugRecordId, GlobalId, IndexRange, Intrinsic, MetadataId, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// An integer, float or pointer constant of at most 64 bits, zero-extended. This is the canonical form of zero for
    /// these types.
    Scalar(u64),
    /// The little-endian byte representation of a wider scalar or an array of scalars. Its length is the store size of
    /// the type.
    Bytes(ByteRange),
    /// Zero of a wider scalar, a vector or an aggregate, and the token `none`.
    Zero,
    /// `undef` or `poison`.
    Undef,
    /// `[members...]`: a constant struct, array or vector.
    Aggregate,
    /// `[lane]`: a constant vector of equal lanes.
    Splat,
    /// The address of `global` plus a constant byte `offset`.
    Global {
        global: GlobalId,
        offset: i64,
    },
    DsoLocalEquivalent(GlobalId),
    /// The address of read-only bytes that belong to the function, such as a lookup table.
    DataAddress(ByteRange),
    /// `blockaddress`. `block` is the block's index in the source.
    BlockAddress {
        function: GlobalId,
        block: u32,
    },
    /// A metadata argument of an intrinsic.
    Metadata(MetadataId),
    /// A metadata argument that is a string.
    MetadataString(ByteRange),

    /// A block parameter: a phi, or in the entry block a parameter of the function.
    Param,

    /// `[left, right]`
    Binary(BinaryOp),
    /// `[value]`
    FNeg,
    /// `[left, right]`
    ICmp(IntPredicate),
    /// `[left, right]`
    FCmp(FloatPredicate),
    /// `[value]`
    Cast(CastOp),
    /// `[condition, if_true, if_false]`
    Select,
    /// `[value]`
    Freeze,
    /// `[base]`: the constant byte offset of a `getelementptr`. `base` has the result type.
    Offset(i64),
    /// `[base, index]`: `base + index * scale`, with a signed index of any width. With a vector result, either operand
    /// may be a scalar.
    Index {
        scale: u64,
    },
    /// `[vector, index]`
    ExtractElement,
    /// `[vector, lane, index]`
    InsertElement,
    /// `[first, second]`. An undefined lane of the mask is [`UNDEFINED_LANE`].
    Shuffle(IndexRange),
    /// `[aggregate]`
    ExtractValue(IndexRange),
    /// `[aggregate, member]`
    InsertValue(IndexRange),

    /// `[count]`
    Alloca {
        element: Type,
        align: Align,
    },
    /// `[address]`
    Load(MemoryAccess),
    /// `[address, value]`
    Store(MemoryAccess),
    Fence {
        ordering: Ordering,
        single_thread: bool,
    },
    /// `[address, expected, replacement]`. The ordering is the stronger of the success and failure orderings; `weak` is
    /// ignored.
    CmpXchg(MemoryAccess),
    /// `[address, value]`
    AtomicRmw(RmwOp, MemoryAccess),
    /// `[va_list]`
    VaArg,
    /// `[clauses...]`: an array operand is a filter clause, any other operand is a catch clause. Must be the first
    /// instruction of its block.
    LandingPad {
        cleanup: bool,
    },
    /// `[arguments..., bundle operands..., callee]`; `callee` is present only for [`crate::Callee::Pointer`].
    Call(CallId),
    /// `[arguments...]`
    Intrinsic(Intrinsic),
    /// `[values...]`. The operands do not count as uses for liveness, and need not dominate the record.
    Debug(DebugRecordId),

    /// `[]` or `[value]`
    Return,
    /// `-> target`
    Jump,
    /// `[condition] -> if_true, if_false`
    Branch,
    /// `[value, cases...] -> default, targets...`
    Switch,
    /// `[address, the BlockAddress of each target...] -> targets...`
    IndirectBranch,
    /// As [`Op::Call`], `-> normal, unwind`. The result may be an argument of the normal edge.
    Invoke(CallId),
    /// `[arguments..., the BlockAddress of each label...] -> fallthrough, labels...`. The result may be an argument of any edge.
    CallBranch(CallId),
    /// `[exception]`
    Resume,
    Unreachable,
}

pub const UNDEFINED_LANE: u32 = u32::MAX;

impl Op {
    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(
            self,
            Return | Jump | Branch | Switch | IndirectBranch | Invoke(_) | CallBranch(_) | Resume | Unreachable
        )
    }

    pub fn as_call(self) -> Option<CallId> {
        match self {
            Self::Call(call) | Self::Invoke(call) | Self::CallBranch(call) => Some(call),
            _ => None,
        }
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct NodeFlags: u16 {
        /// The node is in no block, and all its operands are constants. On an ordinary operation it marks a constant
        /// expression.
        const CONSTANT = 1;
        const NO_SIGNED_WRAP = 1 << 1;
        const NO_UNSIGNED_WRAP = 1 << 2;
        const EXACT = 1 << 3;
        const NO_NANS = 1 << 4;
        const NO_SIGNED_ZEROS = 1 << 5;
        const REASSOCIATE = 1 << 6;
        /// From `llvm.experimental.constrained.*`: the operation reads the rounding mode and raises exceptions, so it
        /// is never folded, moved, merged or eliminated.
        const STRICT = 1 << 7;
        /// From `llvm.experimental.constrained.fcmps`: a quiet NaN raises an exception too.
        const SIGNALING = 1 << 8;
        /// On an alloca: `swifterror`.
        const SWIFT_ERROR = 1 << 9;
        /// From `llvm.expect`: the value is usually zero, or usually not zero.
        const LIKELY_ZERO = 1 << 10;
        const LIKELY_NON_ZERO = 1 << 11;
        /// Set by the optimiser: a block parameter, or the operand of a `zext`, is not negative.
        const NON_NEGATIVE = 1 << 12;
        /// On an alloca: `!coro.outside.frame`.
        const OUTSIDE_FRAME = 1 << 14;
        /// On an alloca: a debug spill slot, which holds a copy of a value and replaces that value in debug records and
        /// names.
        const DEBUG_SPILL_SLOT = 1 << 15;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FRem,
}

impl BinaryOp {
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMul | Self::FDiv | Self::FRem)
    }

    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor | Self::FAdd | Self::FMul)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CastOp {
    Trunc,
    ZExt,
    SExt,
    FPTrunc,
    FPExt,
    FPToUI,
    FPToSI,
    UIToFP,
    SIToFP,
    /// `ptrtoint` and `ptrtoaddr`.
    PtrToInt,
    IntToPtr,
    BitCast,
    AddrSpaceCast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntPredicate {
    Eq,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
}

impl IntPredicate {
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Sgt | Self::Sge | Self::Slt | Self::Sle)
    }

    /// Returns the logical negation of this predicate.
    pub fn get_inverse(self) -> Self {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// Returns the equivalent predicate for swapped operands.
    pub fn get_swapped(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }
}

bitflags! {
    /// The outcomes for which an `fcmp` is true. The bits are LLVM's predicate numbers.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct FloatPredicate: u8 {
        const EQUAL = 1;
        const GREATER = 2;
        const LESS = 4;
        const UNORDERED = 8;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ordering {
    NotAtomic,
    Unordered,
    Monotonic,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

/// The alignment, volatility and atomic ordering of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryAccess {
    /// The explicit alignment, or the alignment of the accessed type by default.
    pub align: Align,
    pub volatile: bool,
    pub ordering: Ordering,
    /// The `!tbaa` attachment of a load or store.
    pub type_tag: PackedOption<MetadataId>,
}

impl MemoryAccess {
    pub fn new_simple(align: Align) -> Self {
        Self { align, volatile: false, ordering: Ordering::NotAtomic, type_tag: None.into() }
    }

    /// Whether the access is neither volatile nor atomic.
    pub fn is_simple(self) -> bool {
        !self.volatile && self.ordering == Ordering::NotAtomic
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RmwOp {
    Xchg,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    Max,
    Min,
    UMax,
    UMin,
    FAdd,
    FSub,
    FMax,
    FMin,
    FMaximum,
    FMinimum,
    FMaximumNum,
    FMinimumNum,
    UIncWrap,
    UDecWrap,
    USubCond,
    USubSat,
}
