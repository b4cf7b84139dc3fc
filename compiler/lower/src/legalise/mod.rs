//! The legaliser: expands operations on values of any IR type into instructions that Cranelift can lower.
//!
//! It is independent of the function being translated, so expansions can be composed from these same operations.

mod aggregate;
mod atomic;
mod bits;
mod control;
mod convert;
mod copy;
mod divide;
mod dynamic_index;
mod float;
mod idioms;
mod int;
mod known_bits;
mod memory;
mod narrow_float;
mod segment;
mod shuffle;
mod strict;
mod vector;
mod wide_int;

pub use copy::CopyKind;
pub use float::get_fraction_bits;
pub use segment::SegmentedAddress;

use llc_backend::repr::{self, Parts, Representation, TypeMapping};
use llc_backend::{Builder, Operation, clif};
use llc_ir::{NodeFlags, Type};

/// Evaluates nested legaliser method calls by binding each argument to a temporary, because the borrow checker rejects
/// direct nesting. An argument is one token, a block or another call.
macro_rules! calc {
    ($on:expr, $method:ident($($argument:tt $(($($nested:tt)*))?),* $(,)?)) => {
        calc!(@arguments $on, $method, [] $([$argument $(($($nested)*))?])*)
    };
    (@arguments $on:expr, $method:ident, [$($done:ident)*] [$($next:tt)*] $($rest:tt)*) => {{
        let argument = calc!($on, $($next)*);
        calc!(@arguments $on, $method, [$($done)* argument] $($rest)*)
    }};
    (@arguments $on:expr, $method:ident, [$($done:ident)*]) => { $on.$method($($done),*) };
    ($on:expr, $leaf:expr) => { $leaf };
}
pub(crate) use calc;

/// A value of an IR type, represented as a sequence of Cranelift values (parts).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Val {
    pub ty: Type,
    /// The part itself if `count` is 1, otherwise the pool index of the first part.
    first: u32,
    count: u32,
}

impl Val {
    pub const VOID: Self = Self { ty: Type::VOID, first: 0, count: 0 };

    pub fn from_part(ty: Type, part: clif::Value) -> Self {
        Self { ty, first: part.as_u32(), count: 1 }
    }

    /// Returns the part of a value whose `count` is 1.
    #[inline]
    pub fn get_single_part(self) -> clif::Value {
        debug_assert_eq!(self.count, 1);
        clif::Value::from_u32(self.first)
    }

    /// Returns the same parts with type `ty`, which must have the same representation.
    pub fn with_type(self, ty: Type) -> Self {
        Self { ty, ..self }
    }
}

pub struct Legaliser<'a> {
    pub builder: Builder<'a>,
    /// The fast-math and strictness flags of the instruction being translated.
    pub math_flags: NodeFlags,
    /// The name of the function being translated, which must not be the library call of one of its own operations.
    pub function_name: &'a [u8],
    pool: &'a mut Vec<clif::Value>,
    /// Whether aggregates and `byval` arguments may be copied and zeroed with libc calls. llc expands them inline.
    can_call_libc: bool,
}

impl<'a> Legaliser<'a> {
    pub fn new(
        builder: Builder<'a>,
        pool: &'a mut Vec<clif::Value>,
        function_name: &'a [u8],
        can_call_libc: bool,
    ) -> Self {
        pool.clear();
        Self { builder, math_flags: NodeFlags::empty(), function_name, pool, can_call_libc }
    }

    #[inline]
    pub fn get_type_mapping(&self) -> TypeMapping<'a> {
        TypeMapping { types: self.builder.types, is_soft_float: self.builder.subtarget.soft_float_feature.is_some() }
    }

    #[inline]
    pub fn get_shape(&self, ty: Type) -> Representation {
        repr::get_representation(self.get_type_mapping(), ty)
    }

    /// Returns the bit width of a scalar `ty`, or of one lane of a vector `ty`.
    #[inline]
    pub fn get_lane_width(&self, ty: Type) -> u32 {
        ty.get_int_width()
            .unwrap_or_else(|| self.builder.types.get_bit_width(self.builder.types.get_lane_type(ty)) as u32)
    }

    /// Returns the integer or integer vector type with the lane count of `ty` and a lane width of `bits`.
    pub fn get_int_type(&self, ty: Type, bits: u32) -> Type {
        self.builder.types.with_lane_type(ty, Type::get_int(bits))
    }

    pub fn pack_parts(&mut self, ty: Type, parts: &[clif::Value]) -> Val {
        if let &[part] = parts {
            return Val::from_part(ty, part);
        }
        self.pool.extend_from_slice(parts);
        Val { ty, first: (self.pool.len() - parts.len()) as u32, count: parts.len() as u32 }
    }

    #[inline]
    pub fn get_part(&self, value: Val, index: usize) -> clif::Value {
        if value.count == 1 { value.get_single_part() } else { self.pool[value.first as usize + index] }
    }

    #[inline]
    pub fn get_parts(&self, value: Val) -> Parts {
        (0..value.count as usize).map(|index| self.get_part(value, index)).collect()
    }

    /// Returns the value of type `ty` that consists of the parts of `value` from index `start`.
    fn slice_parts(&self, value: Val, ty: Type, start: usize) -> Val {
        match repr::count_parts(self.get_type_mapping(), ty) as u32 {
            1 => Val::from_part(ty, self.get_part(value, start)),
            count => Val { ty, first: value.first + start as u32, count },
        }
    }

    /// Returns `value` with its parts from index `start` replaced by those of `replacement`. `in_place` asserts that no
    /// other live `Val` shares the parts of `value`.
    fn replace_parts(&mut self, value: Val, start: usize, replacement: Val, in_place: bool) -> Val {
        let replacement = self.get_parts(replacement);
        if in_place && value.count > 1 {
            self.pool[value.first as usize + start..][..replacement.len()].copy_from_slice(&replacement);
            return value;
        }
        let mut parts = self.get_parts(value);
        parts[start..][..replacement.len()].copy_from_slice(&replacement);
        self.pack_parts(value.ty, &parts)
    }

    /// Returns the total number of parts allocated for multi-part values.
    pub fn get_pooled_part_count(&self) -> usize {
        self.pool.len()
    }

    /// Builds a value of type `ty` by calling `create_part` with the Cranelift type of each part.
    pub fn build_parts(&mut self, ty: Type, mut create_part: impl FnMut(&mut Self, clif::Type) -> clif::Value) -> Val {
        if let Representation::Scalar(word) = self.get_shape(ty) {
            return Val::from_part(ty, create_part(self, word));
        }
        let mut parts = Parts::new();
        repr::for_each_part(self.get_type_mapping(), ty, &mut |part_type| parts.push(create_part(self, part_type)));
        self.pack_parts(ty, &parts)
    }

    /// Applies `combine` to the corresponding parts of `operands`.
    pub fn map_parts<const N: usize>(
        &mut self,
        ty: Type,
        operands: [Val; N],
        mut combine: impl FnMut(&mut Self, [clif::Value; N]) -> clif::Value,
    ) -> Val {
        let indices = 0..operands[0].count as usize;
        let parts: Parts =
            indices.map(|index| combine(self, operands.map(|value| self.get_part(value, index)))).collect();
        self.pack_parts(ty, &parts)
    }

    pub fn emit_zero(&mut self, ty: Type) -> Val {
        if self.get_shape(ty) == Representation::Memory {
            return self.emit_zeroed_aggregate(ty);
        }
        self.build_parts(ty, |this, part| this.builder.emit_constant(part, 0))
    }

    /// Emits the backend's lowering of `operation`. If it has none, reports `description` as unsupported.
    pub fn emit_target_operation(
        &mut self,
        operation: Operation,
        operands: &[clif::Value],
        result: Type,
        description: &str,
    ) -> Val {
        match self.builder.target.emit_operation(&mut self.builder, operation, operands) {
            Some(parts) => self.pack_parts(result, &parts),
            None => {
                self.builder.report_unsupported(format!("{description} is not supported on this target"));
                self.emit_zero(result)
            }
        }
    }
}
