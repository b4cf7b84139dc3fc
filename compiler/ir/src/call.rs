//! The call-site data of a call, invoke or callbr, excluding its operands.

use crate::{AttributeRange, Convention, FunctionFlags, Intrinsic, ParamAttributes};

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Callee,
    pub convention: Convention,
    pub tail: TailCallKind,
    /// The call-site function attributes, excluding those of the callee.
    pub flags: FunctionFlags,
    pub result: ParamAttributes,
    /// The call-site attributes of each argument.
    pub arguments: AttributeRange,
    /// For a variadic call, the number of fixed arguments.
    pub fixed_argument_count: Option<u32>,
    /// The tag and operand count of each operand bundle.
    pub bundles: Vec<(Box<str>, u32)>,
}

impl Call {
    /// Creates a non-variadic call with the C convention and no function attributes.
    pub fn new(callee: Callee, arguments: AttributeRange) -> Self {
        let (convention, tail, flags, result, fixed_argument_count, bundles) = Default::default();
        Self { callee, convention, tail, flags, result, arguments, fixed_argument_count, bundles }
    }
}

#[derive(Clone, Debug)]
pub enum Callee {
    /// The callee is the last operand.
    Pointer,
    Asm(Box<InlineAsm>),
    /// An intrinsic that is lowered as a call, and therefore needs the other fields of [`Call`].
    Intrinsic(Intrinsic),
    /// An `llvm.x86.*` or `llvm.aarch64.*` intrinsic, identified by its full name.
    TargetIntrinsic(Box<str>),
}

#[derive(Clone, Debug)]
pub struct InlineAsm {
    pub template: Box<[u8]>,
    pub constraints: Box<str>,
    pub side_effects: bool,
    pub intel_dialect: bool,
    pub unwinds: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TailCallKind {
    #[default]
    Unmarked,
    /// `tail`
    Tail,
    /// `musttail`
    MustTail,
    /// `notail`
    NoTail,
}
