//! Expands the conversions to and from the 8-, 6- and 4-bit floating-point formats into integer arithmetic.

use llc_ir::BinaryOp::{Add, And, FMul, LShr, Or, Shl, Sub};
use llc_ir::IntPredicate::{Eq, Ne, Slt, Ugt, Ult};
use llc_ir::{BinaryOp, CastOp, Float, IntPredicate, NodeFlags, Op, Result, Type, Value};

use crate::ir_builder::Builder;

/// The encoding of the values that are not finite.
#[derive(Clone, Copy, PartialEq, Eq)]
enum NonFinite {
    /// The maximum exponent encodes the infinities and NaNs.
    Ieee,
    /// The maximum magnitude is NaN.
    AllOnesNan,
    /// The encoding of negative zero is NaN.
    NegativeZeroNan,
    None,
}

#[derive(Clone, Copy)]
struct Format {
    name: &'static str,
    exponent_width: u32,
    /// Zero for the scale format, which has no sign, no zero and no subnormals.
    significand_width: u32,
    bias: u32,
    non_finite: NonFinite,
}

const fn define_format(
    name: &'static str,
    [exponent_width, significand_width, bias]: [u32; 3],
    non_finite: NonFinite,
) -> Format {
    Format { name, exponent_width, significand_width, bias, non_finite }
}

const FORMATS: [Format; 11] = [
    define_format("Float8E5M2", [5, 2, 15], NonFinite::Ieee),
    define_format("Float8E5M2FNUZ", [5, 2, 16], NonFinite::NegativeZeroNan),
    define_format("Float8E4M3", [4, 3, 7], NonFinite::Ieee),
    define_format("Float8E4M3FN", [4, 3, 7], NonFinite::AllOnesNan),
    define_format("Float8E4M3FNUZ", [4, 3, 8], NonFinite::NegativeZeroNan),
    define_format("Float8E4M3B11FNUZ", [4, 3, 11], NonFinite::NegativeZeroNan),
    define_format("Float8E3M4", [3, 4, 3], NonFinite::Ieee),
    define_format("Float8E8M0FNU", [8, 0, 127], NonFinite::AllOnesNan),
    define_format("Float6E3M2FN", [3, 2, 3], NonFinite::None),
    define_format("Float6E2M3FN", [2, 3, 1], NonFinite::None),
    define_format("Float4E2M1FN", [2, 1, 1], NonFinite::None),
];

impl Format {
    fn is_scale(self) -> bool {
        self.significand_width == 0
    }

    fn get_magnitude_width(self) -> u32 {
        self.exponent_width + self.significand_width
    }

    fn get_sign_bit(self) -> u128 {
        1 << self.get_magnitude_width()
    }

    fn get_max_finite_magnitude(self) -> u128 {
        let non_finite_count = match self.non_finite {
            NonFinite::Ieee => 1 << self.significand_width,
            NonFinite::AllOnesNan => 1,
            NonFinite::NegativeZeroNan | NonFinite::None => 0,
        };
        self.get_sign_bit() - 1 - non_finite_count
    }
}

fn get_string_argument<'b>(builder: &'b Builder, argument: Value) -> Result<&'b [u8]> {
    match builder.body[argument].op {
        Op::MetadataString(text) => Ok(&builder.body[text]),
        _ => Err(builder.create_error("the format and the rounding mode must be metadata strings")),
    }
}

/// Looks up the format `name`, and checks it against the types of the encoded and the decoded value.
fn resolve_format(builder: &Builder, name: Value, encoded: Type, decoded: Type) -> Result<Format> {
    let (types, name) = (builder.types, get_string_argument(builder, name)?);
    let format = FORMATS.into_iter().find(|format| format.name.as_bytes() == name);
    let format = format
        .ok_or_else(|| builder.create_error(format!("unknown floating-point format `{}`", name.escape_ascii())))?;
    builder.require_kind(types.get_lane_type(decoded).as_float().is_some(), "the value", "floating-point", decoded)?;
    let expected =
        types.with_lane_type(decoded, Type::get_int(format.get_magnitude_width() + u32::from(!format.is_scale())));
    builder.require_kind(
        encoded == expected,
        "the encoding",
        &format!("`{}`", types.display_type(expected)),
        encoded,
    )?;
    Ok(format)
}

/// Emits operations on the bit patterns of an IEEE format that holds every narrow value as a normal number.
struct Emitter<'e, 'b> {
    builder: &'e mut Builder<'b>,
    float_type: Type,
    int_type: Type,
}

/// An operand of an [`Emitter`] operation.
#[derive(Clone, Copy)]
enum Operand {
    Value(Value),
    Literal(u128),
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<u128> for Operand {
    fn from(bits: u128) -> Self {
        Self::Literal(bits)
    }
}

impl<'e, 'b> Emitter<'e, 'b> {
    fn new(builder: &'e mut Builder<'b>, shape: Type, float: Float) -> Self {
        let [float_type, int_type] = [Type::get_float(float), Type::get_int(float.get_bit_width())]
            .map(|lane| builder.types.with_lane_type(shape, lane));
        Self { builder, float_type, int_type }
    }

    fn materialise_operand(&mut self, operand: impl Into<Operand>) -> Result<Value> {
        match operand.into() {
            Operand::Value(value) => Ok(value),
            Operand::Literal(bits) => self.builder.build_uniform(self.int_type, bits),
        }
    }

    fn emit_binary(&mut self, op: BinaryOp, left: impl Into<Operand>, right: impl Into<Operand>) -> Result<Value> {
        let (left, right) = (self.materialise_operand(left)?, self.materialise_operand(right)?);
        self.builder.build_binary(op, left, right, NodeFlags::empty())
    }

    fn emit_comparison(&mut self, predicate: IntPredicate, left: Value, right: u128) -> Result<Value> {
        let right = self.materialise_operand(right)?;
        self.builder.build_icmp(predicate, left, right)
    }

    fn emit_select(
        &mut self,
        condition: Value,
        if_true: impl Into<Operand>,
        if_false: impl Into<Operand>,
    ) -> Result<Value> {
        let (if_true, if_false) = (self.materialise_operand(if_true)?, self.materialise_operand(if_false)?);
        self.builder.build_select(condition, if_true, if_false, NodeFlags::empty())
    }

    fn emit_cast(&mut self, op: CastOp, value: Value, to: Type) -> Result<Value> {
        self.builder.build_cast(op, value, to, NodeFlags::empty())
    }

    fn emit_float_resize(&mut self, value: Value, to: Type) -> Result<Value> {
        let [from_width, to_width] = [self.builder.get_type(value), to].map(|ty| self.builder.types.get_bit_width(ty));
        match from_width.cmp(&to_width) {
            std::cmp::Ordering::Less => self.emit_cast(CastOp::FPExt, value, to),
            std::cmp::Ordering::Equal => Ok(value),
            std::cmp::Ordering::Greater => self.emit_cast(CastOp::FPTrunc, value, to),
        }
    }

    /// Returns the value to add to `bits` so that a right shift by `shift` rounds in the mode `rounding`.
    fn emit_rounding_increment(
        &mut self,
        rounding: Value,
        bits: Value,
        shift: Value,
        is_negative: Value,
    ) -> Result<Value> {
        let unit = self.emit_binary(Shl, 1, shift)?;
        let mask = self.emit_binary(Sub, unit, 1)?;
        match get_string_argument(self.builder, rounding)? {
            b"round.tonearest" => {
                let (truncated, below_half) = (self.emit_binary(LShr, bits, shift)?, self.emit_binary(LShr, mask, 1)?);
                let parity = self.emit_binary(And, truncated, 1)?;
                self.emit_binary(Add, below_half, parity)
            }
            b"round.tonearestaway" => self.emit_binary(LShr, unit, 1),
            b"round.towardzero" => self.materialise_operand(0),
            b"round.upward" => self.emit_select(is_negative, 0, mask),
            b"round.downward" => self.emit_select(is_negative, mask, 0),
            mode => Err(self.builder.create_error(format!("invalid static rounding mode `{}`", mode.escape_ascii()))),
        }
    }
}

/// Expands `llvm.convert.from.arbitrary.fp`. The significand is scaled in `double`, which is exact.
pub fn expand_decoding(builder: &mut Builder, encoded: Value, format: Value, result_type: Type) -> Result<Value> {
    let format = resolve_format(builder, format, builder.get_type(encoded), result_type)?;
    let emitter = &mut Emitter::new(builder, result_type, Float::Double);
    let significand_width = u128::from(format.significand_width);
    let bits = emitter.emit_cast(CastOp::ZExt, encoded, emitter.int_type)?;
    let magnitude = emitter.emit_binary(And, bits, format.get_sign_bit() - 1)?;
    let mut exponent = emitter.emit_binary(LShr, magnitude, significand_width)?;
    let fraction = emitter.emit_binary(And, magnitude, (1 << significand_width) - 1)?;
    let mut significand = emitter.emit_binary(Or, fraction, 1 << significand_width)?;
    if !format.is_scale() {
        let is_subnormal = emitter.emit_comparison(Eq, exponent, 0)?;
        exponent = emitter.emit_select(is_subnormal, 1, exponent)?;
        significand = emitter.emit_select(is_subnormal, fraction, significand)?;
    }
    let exponent = emitter.emit_binary(Add, exponent, 1023 - u128::from(format.bias) - significand_width)?;
    let scale = emitter.emit_binary(Shl, exponent, 52)?;
    let scale = emitter.emit_cast(CastOp::BitCast, scale, emitter.float_type)?;
    let significand = emitter.emit_cast(CastOp::SIToFP, significand, emitter.float_type)?;
    let finite = emitter.emit_binary(FMul, significand, scale)?;
    let mut result = emitter.emit_cast(CastOp::BitCast, finite, emitter.int_type)?;

    let mut max_magnitude = format.get_max_finite_magnitude();
    if format.non_finite == NonFinite::Ieee {
        max_magnitude += 1;
        let is_infinite = emitter.emit_comparison(Eq, magnitude, max_magnitude)?;
        result = emitter.emit_select(is_infinite, u128::from(f64::INFINITY.to_bits()), result)?;
    }
    let sign = emitter.emit_binary(LShr, bits, u128::from(format.get_magnitude_width()))?;
    let sign = emitter.emit_binary(Shl, sign, 63)?;
    let result = emitter.emit_binary(Or, result, sign)?;
    let is_nan = match format.non_finite {
        NonFinite::NegativeZeroNan => emitter.emit_comparison(Eq, bits, format.get_sign_bit())?,
        _ => emitter.emit_comparison(Ugt, magnitude, max_magnitude)?,
    };
    let result = emitter.emit_select(is_nan, 0x7ff8 << 48, result)?;
    let result = emitter.emit_cast(CastOp::BitCast, result, emitter.float_type)?;
    emitter.emit_float_resize(result, result_type)
}

/// Expands `llvm.convert.to.arbitrary.fp`.
pub fn expand_encoding(
    builder: &mut Builder,
    value: Value,
    [format, rounding, saturates]: [Value; 3],
    result_type: Type,
) -> Result<Value> {
    let source_type = builder.get_type(value);
    let format = resolve_format(builder, format, result_type, source_type)?;
    if format.is_scale() {
        return Err(builder.create_unsupported_error(&format!("conversion to `{}`", format.name)));
    }
    let (Op::Scalar(saturates), Type::I1) = (builder.body[saturates].op, builder.get_type(saturates)) else {
        return Err(builder.create_error("the saturation argument must be `true` or `false`"));
    };
    let is_wide = builder.types.get_bit_width(builder.types.get_lane_type(source_type)) > 64;
    let (float, bias) = if is_wide { (Float::Quad, 16383) } else { (Float::Double, 1023) };
    let fraction_width = u128::from(float.get_significand_width());
    let emitter = &mut Emitter::new(builder, source_type, float);
    let value = emitter.emit_float_resize(value, emitter.float_type)?;
    let bits = emitter.emit_cast(CastOp::BitCast, value, emitter.int_type)?;
    let is_negative = emitter.emit_comparison(Slt, bits, 0)?;
    let magnitude = emitter.emit_binary(And, bits, (1 << (float.get_bit_width() - 1)) - 1)?;

    // The result is the rebiased magnitude, or for a subnormal result the significand, shifted right.
    let min_exponent = bias + 1 - u128::from(format.bias);
    let normal_shift = fraction_width - u128::from(format.significand_width);
    let rebiased = emitter.emit_binary(Sub, magnitude, (min_exponent - 1) << fraction_width)?;
    let exponent = emitter.emit_binary(LShr, magnitude, fraction_width)?;
    let fraction = emitter.emit_binary(And, magnitude, (1 << fraction_width) - 1)?;
    let has_integer_bit = emitter.emit_comparison(Ne, exponent, 0)?;
    let integer_bit = emitter.emit_select(has_integer_bit, 1 << fraction_width, 0)?;
    let significand = emitter.emit_binary(Or, fraction, integer_bit)?;
    let is_subnormal = emitter.emit_comparison(Ult, exponent, min_exponent)?;
    let unrounded = emitter.emit_select(is_subnormal, significand, rebiased)?;
    let subnormal_shift = emitter.emit_binary(Sub, normal_shift + min_exponent, exponent)?;
    let shift = emitter.emit_select(is_subnormal, subnormal_shift, normal_shift)?;
    let is_below_half_unit = emitter.emit_comparison(Ugt, shift, fraction_width + 2)?;
    let shift = emitter.emit_select(is_below_half_unit, fraction_width + 2, shift)?;
    let increment = emitter.emit_rounding_increment(rounding, unrounded, shift, is_negative)?;
    let incremented = emitter.emit_binary(Add, unrounded, increment)?;
    let rounded = emitter.emit_binary(LShr, incremented, shift)?;

    // Without saturation, overflow in a format that has no infinity is poison.
    let max_finite = format.get_max_finite_magnitude();
    let overflows = emitter.emit_comparison(Ugt, rounded, max_finite)?;
    let has_infinite_result = saturates == 0 && format.non_finite == NonFinite::Ieee;
    let clamped = emitter.emit_select(overflows, max_finite + u128::from(has_infinite_result), rounded)?;
    let mut sign = emitter.emit_select(is_negative, format.get_sign_bit(), 0)?;
    if format.non_finite == NonFinite::NegativeZeroNan {
        let is_zero = emitter.emit_comparison(Eq, clamped, 0)?;
        sign = emitter.emit_select(is_zero, 0, sign)?;
    }
    let signed = emitter.emit_binary(Or, clamped, sign)?;
    let nan = match format.non_finite {
        NonFinite::Ieee => (max_finite + 1) | 1 << (format.significand_width - 1),
        NonFinite::AllOnesNan | NonFinite::NegativeZeroNan => max_finite + 1,
        NonFinite::None => 0,
    };
    let is_nan = emitter.emit_comparison(Ugt, magnitude, (2 * bias + 1) << fraction_width)?;
    let result = emitter.emit_select(is_nan, nan, signed)?;
    emitter.emit_cast(CastOp::Trunc, result, result_type)
}
