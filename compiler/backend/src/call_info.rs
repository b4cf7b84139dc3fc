//! Describes calls to inline assembly and target intrinsics to a backend.

use std::ops::RangeInclusive;

use llc_ir::{
    Body, Diagnostic, GlobalId, InlineAsm, Module, Op, ParamAttributes, Position, Result, Type, Types, Value,
};
use llc_linkage::Plan;

use crate::repr::{self, Parts};
use crate::{Builder, clif};

#[derive(Clone, Debug)]
pub struct Operand {
    pub ty: Type,
    pub attributes: ParamAttributes,
    /// In the representation of [`crate::repr`].
    pub parts: Parts,
    pub constant: Option<Constant>,
}

/// The value of a compile-time or link-time constant operand.
#[derive(Clone, Copy, Debug)]
pub enum Constant {
    Bits(u128),
    Address { global: GlobalId, offset: i64 },
}

impl Operand {
    /// Returns the value of an operand that matched [`OperandSpec::Immediate`].
    pub fn get_immediate(&self) -> u32 {
        match self.constant {
            Some(Constant::Bits(bits)) => bits as u32,
            _ => unreachable!("the prototype requires an immediate operand"),
        }
    }
}

impl Constant {
    pub fn from_value(body: &Body, value: Value) -> Option<Self> {
        match body[value].op {
            Op::Global { global, offset } => Some(Self::Address { global, offset }),
            Op::DsoLocalEquivalent(global) => Some(Self::Address { global, offset: 0 }),
            Op::Undef if body.get_type(value).is_scalar() => Some(Self::Bits(0)),
            _ => body.get_scalar_bits(value).map(Self::Bits),
        }
    }
}

pub struct IntrinsicCall<'a> {
    pub name: &'a str,
    pub operands: &'a [Operand],
    pub result: Type,
}

/// The signature of one overload of an intrinsic.
#[derive(Clone, Debug)]
pub struct Prototype {
    /// Multiple results form a struct.
    pub results: Vec<Type>,
    pub params: Vec<OperandSpec>,
    /// The required CPU features, space-separated. `a|b` requires either `a` or `b`.
    pub features: String,
}

#[derive(Clone, Debug)]
pub enum OperandSpec {
    Value(Type),
    /// An integer immediate. Its type differs between LLVM releases, so any integer type is accepted.
    Immediate(Type, RangeInclusive<u32>),
}

impl Prototype {
    /// `pattern` has a letter for each result, a colon, and a letter for each parameter.
    pub fn new(pattern: &str, features: String, decode_letter: impl Fn(char) -> OperandSpec) -> Self {
        let (results, params) = pattern.split_once(':').expect("`pattern` contains a colon");
        let results = results.chars().map(|result| decode_letter(result).get_type()).collect();
        Self { results, params: params.chars().map(decode_letter).collect(), features }
    }

    fn matches_call(&self, types: &Types, call: &IntrinsicCall) -> bool {
        // A vector of pointers is treated as a vector of `i64`.
        let is_compatible = |expected: Type, actual: Type| {
            let is_pointer_vector = actual != Type::PTR && types.get_lane_type(actual) == Type::PTR;
            expected == if is_pointer_vector { types.with_lane_type(actual, Type::I64) } else { actual }
        };
        let results: Vec<_> = match call.result {
            Type::VOID => Vec::new(),
            ty if types.is_aggregate(ty) => repr::iter_members(types, ty).take(5).map(|member| member.0).collect(),
            ty => vec![ty],
        };
        (results.len(), call.operands.len()) == (self.results.len(), self.params.len())
            && self.results.iter().zip(results).all(|(&expected, actual)| is_compatible(expected, actual))
            && self.params.iter().zip(call.operands).all(|(expected, operand)| match (expected, operand.constant) {
                (&OperandSpec::Value(ty), _) => is_compatible(ty, operand.ty),
                (OperandSpec::Immediate(_, range), Some(Constant::Bits(bits))) => {
                    operand.ty.is_int() && u32::try_from(bits).is_ok_and(|value| range.contains(&value))
                }
                (OperandSpec::Immediate(..), _) => false,
            })
    }
}

impl OperandSpec {
    pub fn get_type(&self) -> Type {
        let (Self::Value(ty) | Self::Immediate(ty, _)) = *self;
        ty
    }
}

impl IntrinsicCall<'_> {
    /// Selects the entry of `overloads` that matches this call, and checks that the subtarget has its CPU features.
    pub fn resolve_overload<T>(&self, builder: &Builder, overloads: impl Iterator<Item = (Prototype, T)>) -> Result<T> {
        let (name, mut overloads) = (self.name, overloads.peekable());
        if overloads.peek().is_none() {
            return Err(self.create_unsupported_error(builder.position));
        }
        let (prototype, overload) =
            overloads.find(|overload| overload.0.matches_call(builder.types, self)).ok_or_else(|| {
                Diagnostic::new_unsupported(builder.position, format!("`{name}` is not supported with these operands"))
            })?;
        let is_missing =
            |alternatives: &&str| !alternatives.split('|').any(|feature| builder.subtarget.has_feature(feature));
        match prototype
            .features
            .split_whitespace()
            .find(is_missing)
            .and_then(|alternatives| alternatives.split('|').next())
        {
            None => Ok(overload),
            Some(feature) => Err(Diagnostic::new_invalid(
                builder.position,
                format!("`{name}` needs the CPU feature `{feature}`, which this function lacks"),
            )
            .with_help(format!("pass `-mattr=+{feature}`, or add it to the function's \"target-features\""))),
        }
    }

    fn create_unsupported_error(&self, position: Position) -> Box<Diagnostic> {
        const FAMILIES: [(&str, &str); 5] =
            [(".avx512", "AVX-512"), (".avx10", "AVX10"), (".mmx.", "MMX"), (".sve.", "SVE"), (".sme.", "SME")];
        let name = self.name;
        let message = match FAMILIES.iter().find(|family| name.contains(family.0)) {
            Some((_, family)) => format!("{family} intrinsics such as `{name}` are not supported"),
            None => format!("the intrinsic `{name}` is not supported"),
        };
        Diagnostic::new_unsupported(position, message)
    }

    /// Returns the type of each part of the result.
    pub fn get_result_part_types(&self, types: &Types) -> Vec<clif::Type> {
        let mut parts = Vec::new();
        if self.result != Type::VOID {
            repr::for_each_part(types, self.result, &mut |part| parts.push(part));
        }
        parts
    }
}

pub struct AsmCall<'a> {
    pub module: &'a Module,
    pub plan: &'a Plan<'a>,
    /// The function that contains the call.
    pub function: GlobalId,
    pub asm: &'a InlineAsm,
    pub operands: &'a [Operand],
    pub result: Type,
    /// The number of indirect destinations of a `callbr`.
    pub label_count: u32,
    /// The source index of each of those destinations, where it is known.
    pub label_blocks: &'a [u32],
    /// The measured layout of each template of the function. Empty until the assembler has run.
    pub snippet_layouts: &'a [llc_linkage::SnippetLayout],
}

pub struct AsmResult {
    pub result: Parts,
    /// For a `callbr`, an i32: 0 for the fallthrough destination, otherwise the label index plus 1.
    pub exit_index: Option<clif::Value>,
}
