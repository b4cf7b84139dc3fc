//! Constrained floating-point operations, which raise exactly the exceptions of IEEE 754, in program order.

use llc_ir::{BinaryOp, FloatPredicate, NodeFlags, Type};

use super::float::{get_exponent_bias, get_fraction_bits};
use super::{Legaliser, Val, calc};

/// The `llvm.is.fpclass` mask of signalling NaNs.
const SIGNALING_NAN_CLASS: u64 = 1;

#[derive(Clone, Copy)]
pub enum FloatException {
    Invalid,
    Overflow,
    Underflow,
}

impl Legaliser<'_> {
    pub fn is_strict(&self) -> bool {
        self.math_flags.contains(NodeFlags::STRICT)
    }

    /// Copies `value` through memory. Cranelift then neither eliminates its computation nor repeats it at a later use.
    pub fn emit_opaque_copy(&mut self, value: Val) -> Val {
        let scratch = self.builder.get_scratch_slot();
        self.with_sequence_points(|this| {
            this.map_parts(value.ty, [value], |this, [part]| {
                this.builder.emit_store(part, scratch);
                this.builder.emit_load(this.builder.get_value_type(part), scratch)
            })
        })
    }

    /// Raises `exception` if `condition` is true. An overflow or underflow also raises the inexact exception.
    pub fn emit_raise_if(&mut self, condition: Val, exception: FloatException) {
        // Soft-float arithmetic has no exception flags.
        if !self.is_native_float(Type::FLOAT) {
            return;
        }
        let factors = match exception {
            FloatException::Invalid => [f32::INFINITY, 0.0],
            FloatException::Overflow => [f32::MAX; 2],
            FloatException::Underflow => [f32::MIN_POSITIVE; 2],
        };
        let [left, right] = factors.map(|factor| self.emit_typed_int(Type::I32, factor.to_bits().into()));
        let left = calc!(self, emit_select(condition, left, emit_zero({ Type::I32 })));
        let [left, right] = [left, right].map(|bits| self.emit_typed_bitcast(bits, Type::FLOAT));
        calc!(self, emit_opaque_copy(emit_binary({ BinaryOp::FMul }, left, right)));
    }

    /// Raises the invalid-operation exception if `value` is a signalling NaN, and returns whether it is.
    pub(super) fn emit_signaling_nan_check(&mut self, value: Val) -> Val {
        let is_signaling = self.emit_fpclass_test(value, SIGNALING_NAN_CLASS);
        self.emit_raise_if(is_signaling, FloatException::Invalid);
        is_signaling
    }

    /// Compares two scalars. Under [`NodeFlags::SIGNALING`], a quiet NaN also raises the invalid-operation exception.
    pub fn emit_strict_fcmp(&mut self, predicate: FloatPredicate, left: Val, right: Val) -> Val {
        if self.math_flags.contains(NodeFlags::SIGNALING) {
            let is_unordered = self.emit_fcmp(FloatPredicate::UNORDERED, left, right);
            self.emit_raise_if(is_unordered, FloatException::Invalid);
        }
        self.emit_fcmp(predicate, left, right)
    }

    /// Converts the scalar `value` to the integer type `ty`, and raises only the invalid-operation exception if it is
    /// out of range.
    pub(super) fn emit_strict_float_to_int(&mut self, value: Val, ty: Type, signed: bool) -> Val {
        let value = self.promote_narrow_float(value);
        let (float, magnitude_bits) = (self.get_float_format(value.ty), self.get_lane_width(ty) - u32::from(signed));
        let limit = self.emit_power_of_two(value.ty, magnitude_bits);
        // The magnitude of the greatest value that truncates to less than the minimum of `ty`.
        let lower_bound = match magnitude_bits {
            _ if !signed => self.emit_power_of_two(value.ty, 0),
            0 => self.emit_power_of_two(value.ty, 1),
            _ if i64::from(magnitude_bits) > get_exponent_bias(float) => limit,
            _ => {
                let bit_index = get_fraction_bits(float).saturating_sub(magnitude_bits);
                calc!(self, emit_or(limit, emit_bit_mask({ value.ty }, { bit_index..bit_index + 1 })))
            }
        };
        let is_in_range = calc!(
            self,
            emit_and(
                emit_fcmp({ FloatPredicate::GREATER }, value, emit_fneg(lower_bound)),
                emit_fcmp({ FloatPredicate::LESS }, value, limit)
            )
        );
        calc!(self, emit_raise_if(emit_not(is_in_range), { FloatException::Invalid }));
        let operand = calc!(self, emit_select(is_in_range, value, emit_zero({ value.ty })));
        self.emit_float_to_int(operand, ty, signed)
    }
}
