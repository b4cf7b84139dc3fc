//! Cast instructions.

use llc_backend::X87Operation;
use llc_backend::clif::{InstBuilder, types};
use llc_backend::repr::Representation;
use llc_ir::{BinaryOp, CastOp, Float, FloatPredicate, IntPredicate::*, Type};

use super::float::{get_exponent_bias, get_fraction_bits};
use super::{Legaliser, Val, calc};

/// x86's `ptr32_sptr` address space, whose pointers are sign-extended.
const SIGNED_POINTER_ADDRESS_SPACE: u32 = 270;

/// The precision of `double`, in bits.
const DOUBLE_PRECISION: u32 = 53;

/// Returns the GCC machine mode that libgcc function names use for `float`.
pub fn get_machine_mode(float: Float) -> &'static str {
    match float {
        Float::Half => "hf",
        Float::BFloat => "bf",
        Float::Single => "sf",
        Float::Double => "df",
        Float::X87 => "xf",
        Float::Quad => "tf",
    }
}

/// Returns the narrowest integer type of at least `bits` bits that libgcc converts, and its machine mode.
fn get_libgcc_int_type(bits: u32) -> (Type, &'static str) {
    match bits {
        ..=32 => (Type::I32, "si"),
        33..=64 => (Type::I64, "di"),
        _ => (Type::I128, "ti"),
    }
}

impl Legaliser<'_> {
    pub fn emit_cast(&mut self, op: CastOp, value: Val, ty: Type) -> Val {
        match op {
            CastOp::Trunc | CastOp::ZExt | CastOp::PtrToInt | CastOp::IntToPtr => self.emit_zext(value, ty),
            CastOp::SExt => self.emit_sext(value, ty),
            CastOp::AddrSpaceCast => self.emit_int_cast(
                value,
                ty,
                self.builder.types.get_lane_type(value.ty).get_address_space() == Some(SIGNED_POINTER_ADDRESS_SPACE),
            ),
            CastOp::BitCast => self.emit_typed_bitcast(value, ty),
            _ if !ty.is_scalar() => self.emit_simd_conversion(op, value, ty).unwrap_or_else(|| {
                self.map_lanes(ty, [value], |this, [lane]| {
                    this.emit_cast(op, lane, this.builder.types.get_lane_type(ty))
                })
            }),
            CastOp::FPTrunc | CastOp::FPExt => self.emit_float_cast(value, ty),
            CastOp::FPToUI | CastOp::FPToSI if self.is_strict() => {
                self.emit_strict_float_to_int(value, ty, op == CastOp::FPToSI)
            }
            CastOp::FPToUI | CastOp::FPToSI => self.emit_float_to_int(value, ty, op == CastOp::FPToSI),
            CastOp::UIToFP | CastOp::SIToFP => self.emit_int_to_float(value, ty, op == CastOp::SIToFP),
        }
    }

    fn emit_simd_conversion(&mut self, op: CastOp, value: Val, ty: Type) -> Option<Val> {
        let (Representation::Simd { chunk: from, lanes }, Representation::Simd { chunk: to, .. }) =
            (self.get_shape(value.ty), self.get_shape(ty))
        else {
            return None;
        };
        let (i32_vector_type, from_bits, to_bits) =
            (self.get_int_type(ty, 32), self.get_lane_width(value.ty), self.get_lane_width(ty));
        Some(match (op, from, to) {
            (CastOp::FPExt, types::F32X4, types::F64X2) if lanes == 2 => {
                Val::from_part(ty, self.builder.ins().fvpromote_low(value.get_single_part()))
            }
            (CastOp::FPTrunc, types::F64X2, types::F32X4) if lanes == 2 => {
                Val::from_part(ty, self.builder.ins().fvdemote(value.get_single_part()))
            }
            (CastOp::SIToFP | CastOp::UIToFP, _, types::F32X4) if from_bits + u32::from(op == CastOp::UIToFP) <= 32 => {
                let ints = self.emit_int_cast(value, i32_vector_type, op == CastOp::SIToFP);
                self.map_parts(ty, [ints], |this, [part]| this.builder.ins().fcvt_from_sint(to, part))
            }
            (CastOp::FPToSI | CastOp::FPToUI, types::F32X4, _) if to_bits + u32::from(op == CastOp::FPToUI) <= 32 => {
                let ints = self.map_parts(i32_vector_type, [value], |this, [part]| {
                    if this.builder.subtarget.has_saturating_conversions {
                        this.builder.ins().fcvt_to_sint_sat(types::I32X4, part)
                    } else {
                        this.builder.ins().x86_cvtt2dq(types::I32X4, part)
                    }
                });
                self.emit_zext(ints, ty)
            }
            _ => return None,
        })
    }

    pub fn emit_float_cast(&mut self, value: Val, ty: Type) -> Val {
        use Float::*;
        match (self.get_float_format(value.ty), self.get_float_format(ty)) {
            (from, to) if from == to => value,
            (Half | BFloat, _) => calc!(self, emit_float_cast(emit_narrow_float_extend(value), ty)),
            (X87 | Quad, Half | BFloat) => calc!(self, emit_narrow_float_round(emit_round_to_odd(value), ty)),
            // The CPU may flush a subnormal `float`, which is within the range of `bfloat`.
            (Single, BFloat) => calc!(self, emit_narrow_float_round(emit_exact_extend(value, { Type::DOUBLE }), ty)),
            (_, Half | BFloat) => calc!(self, emit_narrow_float_round(emit_float_cast(value, { Type::DOUBLE }), ty)),
            (Single | Double, X87) => self.emit_x87_operation(X87Operation::From(value.ty), &[value], ty),
            (X87, Single | Double) => self.emit_x87_operation(X87Operation::To(ty), &[value], ty),
            (Single, Double) if self.is_native_float(ty) => {
                Val::from_part(ty, self.builder.ins().fpromote(types::F64, value.get_single_part()))
            }
            (Double, Single) if self.is_native_float(ty) => {
                Val::from_part(ty, self.builder.ins().fdemote(types::F32, value.get_single_part()))
            }
            (from, to) => {
                let operation_name = if to.get_bit_width() > from.get_bit_width() { "extend" } else { "trunc" };
                self.emit_libcall(
                    format!("__{operation_name}{}{}2", get_machine_mode(from), get_machine_mode(to)),
                    &[value],
                    ty,
                )
            }
        }
    }

    /// An out-of-range `value` produces an unspecified result and never traps.
    pub fn emit_float_to_int(&mut self, value: Val, ty: Type, signed: bool) -> Val {
        let (float, bits) = (self.get_float_format(value.ty), self.get_lane_width(ty));
        let (signed_bits, is_native) = (bits + u32::from(!signed), self.is_native_float(value.ty));
        let int = match float {
            Float::Half | Float::BFloat => {
                calc!(self, emit_float_to_int(emit_float_cast(value, { Type::FLOAT }), ty, signed))
            }
            _ if is_native && signed_bits <= 64 => {
                let (int, word) = if signed_bits <= 32 { (Type::I32, types::I32) } else { (Type::I64, types::I64) };
                let is_saturating = self.builder.subtarget.has_saturating_conversions;
                let (ins, operand) = (self.builder.ins(), value.get_single_part());
                // The machine-code stage removes the range check of `fcvt_to_sint`.
                Val::from_part(
                    int,
                    if is_saturating { ins.fcvt_to_sint_sat(word, operand) } else { ins.fcvt_to_sint(word, operand) },
                )
            }
            _ if is_native && bits == 64 && self.builder.subtarget.has_saturating_conversions => {
                Val::from_part(ty, self.builder.ins().fcvt_to_uint_sat(types::I64, value.get_single_part()))
            }
            // Front ends without unsigned types depend on the wrapping.
            _ if is_native && bits == 64 && !self.is_strict() => self.emit_wrapping_float_to_int(value),
            Float::X87 if signed_bits <= 64 => {
                self.emit_x87_operation(X87Operation::To(Type::I64), &[value], Type::I64)
            }
            _ if (is_native || float == Float::X87) && bits == 64 => self.emit_biased_float_to_unsigned(value),
            _ if bits <= 128 => {
                let (int, mode) = get_libgcc_int_type(bits);
                let prefix = if signed_bits <= self.get_lane_width(int) { "" } else { "uns" };
                self.emit_libcall(format!("__fix{prefix}{}{mode}", get_machine_mode(float)), &[value], int)
            }
            _ => self.emit_float_to_wide_int(value, ty),
        };
        self.emit_zext(int, ty)
    }

    /// Converts `value` to an unsigned `i64` with a signed conversion, after an exact subtraction of 2⁶³ if it is large.
    fn emit_biased_float_to_unsigned(&mut self, value: Val) -> Val {
        let threshold = self.emit_power_of_two(value.ty, 63);
        let is_large = self.emit_fcmp(FloatPredicate::GREATER | FloatPredicate::EQUAL, value, threshold);
        let reduced = calc!(
            self,
            emit_binary({ BinaryOp::FSub }, value, emit_select(is_large, threshold, emit_zero({ value.ty })))
        );
        calc!(
            self,
            emit_xor(
                emit_float_to_int(reduced, { Type::I64 }, true),
                emit_shl_imm(emit_zext(is_large, { Type::I64 }), 63)
            )
        )
    }

    /// Converts a float in the range [-2⁶³, 2⁶⁴) to an `i64`, modulo 2⁶⁴.
    fn emit_wrapping_float_to_int(&mut self, value: Val) -> Val {
        // From 2⁶³ the signed conversion sets only the most significant bit.
        let signed = self.emit_float_to_int(value, Type::I64, true);
        let reduced = calc!(self, emit_binary({ BinaryOp::FSub }, value, emit_power_of_two({ value.ty }, 63)));
        calc!(
            self,
            emit_or(signed, emit_and(emit_float_to_int(reduced, { Type::I64 }, true), emit_ashr_imm(signed, 63)))
        )
    }

    fn emit_float_to_wide_int(&mut self, value: Val, ty: Type) -> Val {
        let (float, bits) = (self.get_float_format(value.ty), self.emit_float_bits(value));
        let (fraction, significand_bits) = (get_fraction_bits(float), float.get_significand_width());
        let magnitude = calc!(self, emit_zext(emit_and(bits, emit_signed_max({ bits.ty })), ty));
        let significand = calc!(
            self,
            emit_or(
                emit_and(magnitude, emit_bit_mask(ty, { 0..fraction })),
                emit_bit_mask(ty, { fraction..fraction + 1 })
            )
        );
        let exponent = calc!(
            self,
            emit_sub(
                emit_lshr_imm(magnitude, significand_bits),
                emit_typed_int(ty, { get_exponent_bias(float) + i64::from(fraction) })
            )
        );
        // A wide shift by more than the width produces zero.
        let integer_part = calc!(
            self,
            emit_select(
                emit_is_negative(exponent),
                emit_lshr(significand, emit_neg(exponent)),
                emit_shl(significand, exponent)
            )
        );
        calc!(self, emit_select(emit_is_negative(bits), emit_neg(integer_part), integer_part))
    }

    pub fn emit_int_to_float(&mut self, value: Val, ty: Type, signed: bool) -> Val {
        let (float, bits) = (self.get_float_format(ty), self.get_lane_width(value.ty));
        let signed_bits = bits + u32::from(!signed);
        match (float, self.get_shape(ty)) {
            (Float::BFloat, _) if bits > DOUBLE_PRECISION => {
                calc!(
                    self,
                    emit_float_cast(emit_wide_int_to_float(value, { Type::DOUBLE }, signed, DOUBLE_PRECISION), ty)
                )
            }
            // Double rounding cannot occur: an integer that is inexact as a `double` overflows `half`.
            (Float::Half | Float::BFloat, _) => {
                calc!(self, emit_float_cast(emit_int_to_float(value, { Type::DOUBLE }, signed), ty))
            }
            (_, Representation::Scalar(word)) if word.is_float() && bits <= 64 => {
                let int = self
                    .emit_int_cast(value, if signed_bits <= 32 { Type::I32 } else { Type::I64 }, signed)
                    .get_single_part();
                Val::from_part(
                    ty,
                    if signed_bits <= 64 {
                        self.builder.ins().fcvt_from_sint(word, int)
                    } else {
                        self.builder.ins().fcvt_from_uint(word, int)
                    },
                )
            }
            (Float::X87, _) if signed_bits <= 64 => {
                let int = self.emit_int_cast(value, Type::I64, signed);
                self.emit_x87_operation(X87Operation::From(Type::I64), &[int], ty)
            }
            (Float::X87, _) if bits == 64 => {
                let correction =
                    calc!(self, emit_select(emit_is_negative(value), emit_power_of_two(ty, 64), emit_zero(ty)));
                calc!(self, emit_binary({ BinaryOp::FAdd }, emit_int_to_float(value, ty, true), correction))
            }
            _ if bits <= 128 => {
                let (int, mode) = get_libgcc_int_type(bits);
                let int = self.emit_int_cast(value, int, signed);
                self.emit_libcall(
                    format!("__float{}{mode}{}", if signed { "" } else { "un" }, get_machine_mode(float)),
                    &[int],
                    ty,
                )
            }
            _ => self.emit_wide_int_to_float(value, ty, signed, 127),
        }
    }

    /// Converts the `top_bit_count` leading bits of the magnitude of `value`, with its sign, and scales the result.
    fn emit_wide_int_to_float(&mut self, value: Val, ty: Type, signed: bool, top_bit_count: u32) -> Val {
        let magnitude = if signed { self.emit_abs(value) } else { value };
        let (top, dropped_bits) = self.extract_top_bits(magnitude, top_bit_count);
        let mut top = self.emit_zext(top, get_libgcc_int_type(top_bit_count).0);
        // The sign precedes the conversion, because it determines the result of a directed rounding.
        if signed {
            top = calc!(self, emit_select(emit_is_negative(value), emit_neg(top), top));
        }
        let (float, int) = (self.get_float_format(ty), Type::get_int(self.get_lane_width(ty)));
        // The product also overflows with the clamped exponent.
        let exponent =
            calc!(self, emit_min_max(Slt, dropped_bits, emit_typed_int({ Type::I32 }, { get_exponent_bias(float) })));
        let scale = calc!(
            self,
            emit_add(
                emit_float_bits(emit_power_of_two(ty, 0)),
                emit_shl_imm(emit_zext(exponent, int), { float.get_significand_width() })
            )
        );
        calc!(self, emit_binary({ BinaryOp::FMul }, emit_int_to_float(top, ty, true), emit_typed_bitcast(scale, ty)))
    }

    /// Returns the `count` most significant bits of `value`, ignoring leading zeros, and the number of dropped bits as
    /// an `i32`. The lowest result bit is a sticky bit, so the result rounds like `value`.
    fn extract_top_bits(&mut self, value: Val, count: u32) -> (Val, Val) {
        let (ty, int, max_dropped_bits) = (value.ty, Type::I32, self.get_lane_width(value.ty) - count);
        let dropped_bits =
            calc!(self, emit_sub(emit_typed_int(int, { max_dropped_bits.into() }), emit_zext(emit_ctlz(value), int)));
        let dropped_bits = calc!(self, emit_min_max(Sgt, dropped_bits, emit_zero(int)));
        let shift = self.emit_zext(dropped_bits, ty);
        let top = self.emit_lshr(value, shift);
        (calc!(self, emit_or(top, emit_zext(emit_icmp(Ne, emit_shl(top, shift), value), ty))), dropped_bits)
    }
}
