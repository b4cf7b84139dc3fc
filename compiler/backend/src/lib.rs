//! The interface between llc-rs and its backends, and the logic that both backends share.
//!
//! A backend supplies tables (registers, calling conventions, CPU features), an [`Encoder`] for a small set of
//! instructions, and the operations that Cranelift lacks. This crate is architecture-independent.

pub mod abi;
pub mod asm;
mod builder;
pub mod call_info;
mod encoder;
mod feature_table;
pub mod features;
mod frame;
mod hardening;
pub mod machine;
mod patch_site;
mod registers;
pub mod repr;
mod stack_guard;

pub use builder::*;
pub use cranelift_codegen::ir as clif;
pub use encoder::*;
pub use frame::*;
pub use hardening::*;
pub use patch_site::*;
pub use registers::*;
pub use stack_guard::*;

use llc_ir::{BinaryOp, Convention, GlobalId, Intrinsic, Ordering, Result, TlsModel, Type};

pub trait Target: Sync {
    fn get_encoder(&self) -> &'static dyn Encoder;

    fn get_asm_syntax(&self) -> &'static dyn asm::AsmSyntax;

    /// Runs [`machine::rewrite_function`] with this target's instruction set.
    fn rewrite_function(
        &self,
        input: &machine::StageInput,
        buffers: &mut machine::MachineFunction,
    ) -> machine::FinalCode;

    fn get_feature_table(&self) -> &'static features::FeatureTable;

    /// Sets the architecture-specific fields of `subtarget` from the function attributes and module flags in `request`.
    /// Returns an error message if one of them is unsupported.
    fn configure_subtarget(
        &self,
        subtarget: &mut features::Subtarget,
        request: &features::SubtargetRequest,
    ) -> Result<(), String>;

    /// Returns `None` if this target does not support `convention`.
    fn get_calling_convention(&self, convention: Convention) -> Option<&'static abi::CallingConventionInfo>;

    /// Returns the size in bytes of a `va_list` in the C calling convention.
    fn get_va_list_size(&self) -> u32;

    fn emit_va_start(&self, builder: &mut Builder, va_list: clif::Value, area: &abi::VariadicArea);

    /// Advances `va_list` past `argument`, and returns the argument's address.
    fn emit_va_arg(&self, builder: &mut Builder, va_list: clif::Value, argument: abi::VariadicArgument) -> clif::Value;

    fn get_segment(&self, address_space: u32) -> Segment;

    /// Returns the inline assembly template and constraints that access the register `name`, which Cranelift never
    /// allocates.
    fn get_register_access_template(&self, _name: &str, _access: RegisterAccess) -> Option<(String, &'static str)> {
        None
    }

    fn emit_tls_address(&self, builder: &mut Builder, global: GlobalId, model: TlsModel) -> clif::Value;

    /// Emits an operation that Cranelift lacks. Returns `None` if this target does not support `operation`.
    fn emit_operation(
        &self,
        builder: &mut Builder,
        operation: Operation,
        operands: &[clif::Value],
    ) -> Option<repr::Parts>;

    /// Emits an `llvm.x86.*` or `llvm.aarch64.*` intrinsic, and returns the parts of its result.
    fn emit_intrinsic(&self, builder: &mut Builder, call: &call_info::IntrinsicCall) -> Result<repr::Parts>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterAccess {
    Read,
    Write,
    /// A write of an integer constant.
    WriteConstant(u64),
}

/// The base that the addresses of an address space are relative to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    Flat,
    ThreadPointer,
    /// A segment base that only an instruction with a segment-override prefix can add.
    Prefixed,
}

/// A target-specific operation that lowering requests from a backend. Each variant documents `[operands] -> [results]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation<'a> {
    /// `[] -> [pointer]`
    ThreadPointer,
    /// `[address] -> [integer]`, in a [`Segment::Prefixed`] address space.
    SegmentLoad(clif::Type),
    /// `[address, integer] -> []`
    SegmentStore,
    /// `[value, mask] -> [result]`: `llvm.pdep.i64`, if the subtarget has an instruction for it.
    DepositBits,
    /// Likewise for `llvm.pext.i64`.
    ExtractBits,
    /// `[i32 or i64] -> [count]`: `llvm.ctlz` or `llvm.cttz`, if the subtarget is faster without the case of zero.
    CountZerosOfNonZero { is_leading: bool },
    /// `[] -> [count]`
    CycleCounter,
    /// `[address] -> []`
    Prefetch { write: bool, locality: u8 },
    /// `[start, end] -> []`
    ClearCache,
    /// `[] -> []`
    DebugTrap,
    /// `[] -> []`
    UbsanTrap { kind: u8 },
    /// `[] -> [i32]`, in the encoding of `FLT_ROUNDS`.
    GetRounding,
    /// `[i32] -> []`
    SetRounding,
    /// `[] -> [i64]`
    ReadRegister(&'a str),
    /// `[signed] -> [stripped]`: removes the pointer authentication code from a return address.
    StripReturnAddress,
    /// `[trampoline, function, nest] -> []`
    InitTrampoline,
    /// `[address, expected low, high, replacement low, high] -> [old low, high]`
    CompareExchange128,
    /// `[address] -> [low, high]`, if the subtarget `has_atomic_load_128`.
    AtomicLoad128(Ordering),
    /// `[destination, source] -> []`: copies `size` bytes with one load and one store instruction.
    SingleAccessCopy { size: u64 },
    /// `[] -> []`: zeroes the call-used registers, or the parts of them, that Cranelift never allocates.
    ZeroUnallocatedRegisters,
    /// `[buffer] -> []`: saves the hardware shadow stack pointer for [`Self::LongJump`].
    SaveShadowStack,
    /// `[] -> []`: establishes the processor state that compiled code assumes.
    EnterInterrupt,
    /// `[] -> [pointer]`, with absolute relocations of all 64 bits.
    AbsoluteAddress(&'a llc_linkage::SymbolRef),
    /// `[buffer] -> []`, and never returns.
    LongJump,
    /// `[float] -> [float]`: rounds a scalar or a chunk to an integral value. `[float] -> [i64]`: `lrint` or `lround`, of
    /// a scalar. If `is_strict`, only `rint` and `lrint` may raise the inexact exception.
    Round { intrinsic: Intrinsic, is_strict: bool },
    /// Operands and results use the representation of [`repr`].
    X87(X87Operation),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum X87Operation {
    /// Add, subtract, multiply or divide.
    Binary(BinaryOp),
    Sqrt,
    /// Returns an i8 in which only the [`llc_ir::FloatPredicate`] bit for the comparison result is set.
    Compare,
    /// Converts from `float`, `double` or a signed `i64`.
    From(Type),
    /// Converts to `float`, `double` or, with truncation, a signed `i64`.
    To(Type),
    /// Converts to a signed `i64` in the dynamic rounding mode.
    RoundToLong,
}
