//! `half` and `bfloat` conversions, expanded inline because libgcc provides them only for some targets and versions.
//!
//! They use the dynamic rounding mode, and do not depend on whether the CPU flushes subnormal `float` operands.

use llc_ir::{BinaryOp, Float, FloatPredicate, IntPredicate::*, Type};

use super::float::get_exponent_bias;
use super::strict::FloatException;
use super::{Legaliser, Val, calc};

const DOUBLE_FRACTION_BITS: u32 = 52;

impl Legaliser<'_> {
    /// Extends the `half` or `bfloat` `value` to `float`. The conversion is exact.
    pub(super) fn emit_narrow_float_extend(&mut self, value: Val) -> Val {
        if self.get_float_format(value.ty) == Float::Half {
            return self.emit_exact_extend(value, Type::FLOAT);
        }
        let mut bits = calc!(self, emit_shl_imm(emit_zext({ value.with_type(Type::I16) }, { Type::I32 }), 16));
        if self.is_strict() {
            let is_signaling = self.emit_signaling_nan_check(value);
            bits = calc!(self, emit_or(bits, emit_shl_imm(emit_zext(is_signaling, { Type::I32 }), 22)));
        }
        self.emit_typed_bitcast(bits, Type::FLOAT)
    }

    /// Extends `value` to `ty`, in which every subnormal `value` is normal, without a subnormal operand.
    pub(super) fn emit_exact_extend(&mut self, value: Val, ty: Type) -> Val {
        let [source, target] = [value.ty, ty].map(|ty| self.get_float_format(ty));
        let [source_fraction, target_fraction] = [source, target].map(Float::get_significand_width);
        let (int, sign_index) = (Type::get_int(target.get_bit_width()), source.get_bit_width() - 1);
        let bias_difference = get_exponent_bias(target) - get_exponent_bias(source);
        let infinity = (2 * get_exponent_bias(source) + 1) << source_fraction;
        if self.is_strict() {
            self.emit_signaling_nan_check(value);
        }
        let bits = calc!(self, emit_zext(emit_float_bits(value), int));
        let magnitude = calc!(self, emit_and(bits, emit_bit_mask(int, { 0..sign_index })));
        let shifted = self.emit_shl_imm(magnitude, target_fraction - source_fraction);
        let normal = calc!(self, emit_add(shifted, emit_typed_int(int, { bias_difference << target_fraction })));
        // A subnormal is its fraction times the smallest subnormal. Both factors and their product are exact.
        let min_subnormal =
            self.emit_typed_int(int, (bias_difference + 1 - i64::from(source_fraction)) << target_fraction);
        let subnormal = calc!(
            self,
            emit_float_bits(emit_binary(
                { BinaryOp::FMul },
                emit_int_to_float(magnitude, ty, true),
                emit_typed_bitcast(min_subnormal, ty)
            ))
        );
        let quiet_bit =
            calc!(self, emit_shl_imm(emit_zext(emit_icmp_imm(Ugt, magnitude, infinity), int), { target_fraction - 1 }));
        let non_finite = calc!(self, emit_or(emit_or(shifted, quiet_bit), emit_float_bits(emit_infinity(ty))));
        let finite =
            calc!(self, emit_select(emit_icmp_imm(Ult, magnitude, { 1 << source_fraction }), subnormal, normal));
        let extended = calc!(self, emit_select(emit_icmp_imm(Ult, magnitude, infinity), finite, non_finite));
        let sign = calc!(self, emit_shl_imm(emit_lshr_imm(bits, sign_index), { target.get_bit_width() - 1 }));
        calc!(self, emit_typed_bitcast(emit_or(extended, sign), ty))
    }

    /// Rounds the `double` `value` to the `half` or `bfloat` type `ty`.
    pub(super) fn emit_narrow_float_round(&mut self, value: Val, ty: Type) -> Val {
        let (float, int) = (self.get_float_format(ty), Type::I64);
        let (fraction, bias) = (float.get_significand_width(), get_exponent_bias(float));
        let (min_exponent, dropped_bits) =
            (get_exponent_bias(Float::Double) - bias + 1, DOUBLE_FRACTION_BITS - fraction);
        // The bits of the least `double` that overflows in every rounding mode.
        let overflow_bits = (min_exponent + 2 * bias) << DOUBLE_FRACTION_BITS;
        let infinity_bits = f64::INFINITY.to_bits() as i64;
        let bits = self.emit_float_bits(value);
        let sign = calc!(self, emit_and(bits, emit_sign_mask(int)));
        let magnitude = self.emit_xor(bits, sign);
        let is_finite = self.emit_icmp_imm(Ult, magnitude, infinity_bits);
        // The clamped value rounds to infinity or to the largest finite value, as an overflow does in each mode.
        let clamped = calc!(self, emit_min_max(Ult, magnitude, emit_typed_int(int, { overflow_bits - 1 })));
        let clamped = calc!(self, emit_select(is_finite, clamped, emit_zero(int)));
        let exponent = calc!(
            self,
            emit_min_max(Ugt, emit_lshr_imm(clamped, DOUBLE_FRACTION_BITS), emit_typed_int(int, min_exponent))
        );
        let (ulp_count, rounded) = self.emit_ulp_count([sign, clamped], exponent, dropped_bits);
        // A carry out of `ulp_count` increments the exponent, at most to that of infinity.
        let finite = calc!(
            self,
            emit_add(emit_shl_imm(emit_sub(exponent, emit_typed_int(int, min_exponent)), fraction), ulp_count)
        );
        let infinity = self.emit_bit_mask(int, fraction..15);
        if let Some(rounded) = rounded {
            self.emit_signaling_nan_check(value);
            let is_too_large = calc!(self, emit_and(is_finite, emit_icmp_imm(Uge, magnitude, overflow_bits)));
            let overflows = calc!(self, emit_or(is_too_large, emit_icmp(Eq, finite, infinity)));
            self.emit_raise_if(overflows, FloatException::Overflow);
            let is_tiny = self.emit_is_tiny([sign, clamped], float, min_exponent);
            let underflows = calc!(self, emit_and(is_tiny, emit_icmp(Ne, rounded, clamped)));
            self.emit_raise_if(underflows, FloatException::Underflow);
        }
        let payload = calc!(self, emit_and(emit_lshr_imm(bits, dropped_bits), emit_bit_mask(int, { 0..fraction })));
        let quiet_bit =
            calc!(self, emit_shl_imm(emit_zext(emit_icmp_imm(Ugt, magnitude, infinity_bits), int), { fraction - 1 }));
        let non_finite = calc!(self, emit_or(emit_or(payload, quiet_bit), infinity));
        let result = calc!(self, emit_or(emit_select(is_finite, finite, non_finite), emit_lshr_imm(sign, 48)));
        self.emit_zext(result, Type::I16).with_type(ty)
    }

    /// Rounds the `double` with the bits `sign | magnitude` to a multiple of the ULP that a `double` with the biased
    /// `exponent` has without its low `dropped_bits`. Returns that multiple and, if strict, the rounded magnitude's bits.
    fn emit_ulp_count(&mut self, [sign, magnitude]: [Val; 2], exponent: Val, dropped_bits: u32) -> (Val, Option<Val>) {
        let int = Type::I64;
        // The sum with this power of two has the required ULP, and so holds the count in its low bits.
        let addend_magnitude = calc!(
            self,
            emit_shl_imm(emit_add(exponent, emit_typed_int(int, { dropped_bits.into() })), DOUBLE_FRACTION_BITS)
        );
        let [value, addend] = [magnitude, addend_magnitude]
            .map(|magnitude| calc!(self, emit_typed_bitcast(emit_or(sign, magnitude), { Type::DOUBLE })));
        let sum = self.emit_binary(BinaryOp::FAdd, value, addend);
        let rounded = self
            .is_strict()
            .then(|| calc!(self, emit_float_bits(emit_fabs(emit_binary({ BinaryOp::FSub }, sum, addend)))));
        (calc!(self, emit_sub(emit_float_bits(sum), emit_float_bits(addend))), rounded)
    }

    /// Returns whether the `double` with the bits `sign | magnitude` is below the normal range of `float`.
    fn emit_is_tiny(&mut self, [sign, magnitude]: [Val; 2], float: Float, min_exponent: i64) -> Val {
        let is_subnormal = self.emit_icmp_imm(Ult, magnitude, min_exponent << DOUBLE_FRACTION_BITS);
        if !self.builder.subtarget.detects_tininess_after_rounding {
            return is_subnormal;
        }
        let fraction = float.get_significand_width();
        let magnitude = calc!(self, emit_select(is_subnormal, magnitude, emit_zero({ Type::I64 })));
        let exponent = self.emit_typed_int(Type::I64, min_exponent - 1);
        let (ulp_count, _) = self.emit_ulp_count([sign, magnitude], exponent, DOUBLE_FRACTION_BITS - fraction);
        calc!(self, emit_and(is_subnormal, emit_icmp_imm(Ult, ulp_count, { 2 << fraction })))
    }

    /// Truncates `value` to `double`, rounding to odd to avoid a double-rounding error in a subsequent truncation.
    pub(super) fn emit_round_to_odd(&mut self, value: Val) -> Val {
        let (int, nearest) = (Type::I64, self.emit_float_cast(value, Type::DOUBLE));
        let [exact, rounded] = [value, self.emit_float_cast(nearest, value.ty)].map(|value| self.emit_fabs(value));
        let rounded_up = self.emit_fcmp(FloatPredicate::GREATER, rounded, exact);
        let inexact = calc!(self, emit_or(rounded_up, emit_fcmp({ FloatPredicate::LESS }, rounded, exact)));
        calc!(
            self,
            emit_typed_bitcast(
                emit_or(emit_sub(emit_float_bits(nearest), emit_zext(rounded_up, int)), emit_zext(inexact, int)),
                { Type::DOUBLE }
            )
        )
    }
}
