//! Floating-point intrinsics, lowered to Cranelift instructions if the subtarget supports them and otherwise to libm
//! calls.

use llc_backend::clif::{self, InstBuilder, Opcode};
use llc_backend::repr::{self, Parts};
use llc_backend::{Operation, X87Operation};
use llc_ir::{BinaryOp, Float, FloatPredicate, IntPredicate::*, Intrinsic, Type, fold};

use crate::legalise::{Legaliser, Val, calc};

impl Legaliser<'_> {
    pub(super) fn emit_float_intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Val], ty: Type) -> Option<Val> {
        use Intrinsic::*;
        let (&a, name) = (arguments.first()?, intrinsic.name());
        self.builder.types.get_lane_type(a.ty).as_float()?;
        let [b, c] = [1, 2].map(|index| arguments.get(index).copied().unwrap_or(a));
        let (element, is_native) = (self.builder.types.get_lane_type(ty), self.is_native_float(a.ty));
        if self.is_strict() && ty != element {
            let mut is_supported = true;
            let lanes = self.map_lanes(ty, [a, b, c], |this, lanes| {
                this.emit_float_intrinsic(intrinsic, &lanes, element).unwrap_or_else(|| {
                    is_supported = false;
                    this.emit_zero(element)
                })
            });
            return is_supported.then_some(lanes);
        }
        if is_native && let Some(result) = self.emit_native_unary(intrinsic, a) {
            return Some(result);
        }
        Some(match intrinsic {
            FAbs => self.emit_fabs(a),
            CopySign => {
                let [a, b] = [a, b].map(|operand| self.emit_float_bits(operand));
                calc!(
                    self,
                    emit_typed_bitcast(
                        emit_or(emit_and(a, emit_signed_max({ a.ty })), emit_and(b, emit_sign_mask({ a.ty }))),
                        ty
                    )
                )
            }
            Canonicalize => calc!(self, emit_binary({ BinaryOp::FMul }, a, emit_power_of_two(ty, 0))),
            Fma | FMulAdd if is_native && self.builder.subtarget.has_fma => {
                self.map_parts(ty, [a, b, c], |this, parts| this.emit_opcode(Opcode::Fma, parts))
            }
            FMulAdd => calc!(self, emit_binary({ BinaryOp::FAdd }, emit_binary({ BinaryOp::FMul }, a, b), c)),
            Fma | Sqrt | Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven
                if self.get_lane_width(element) == 16 =>
            {
                let wide = if intrinsic == Fma { Type::DOUBLE } else { Type::FLOAT };
                let widened = |this: &mut Self, lanes: &[Val]| {
                    this.emit_float_intrinsic(intrinsic, lanes, wide)
                        .expect("the intrinsic has a lowering for the promoted float type")
                };
                match intrinsic {
                    Fma => self.scalarise_float_operation([a, b, c], wide, |this, lanes| widened(this, &lanes)),
                    _ => self.scalarise_float_operation([a], wide, |this, lanes| widened(this, &lanes)),
                }
            }
            Fma => self.emit_lanewise_libm_call(name, [a, b, c]),
            MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => self.emit_float_min_max(intrinsic, a, b),
            Sqrt if element.as_float() == Some(Float::X87) => {
                self.map_lanes(ty, [a], |this, lane| this.emit_x87_operation(X87Operation::Sqrt, &lane, element))
            }
            Sqrt | Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven | Sin | Cos | Tan | ASin | ACos
            | ATan | SinH | CosH | TanH | Exp | Exp2 | Exp10 | Log | Log2 | Log10 => {
                self.emit_lanewise_libm_call(name, [a])
            }
            Pow | ATan2 => self.emit_lanewise_libm_call(name, [a, b]),
            PowI if !self.is_strict()
                && self.get_lane_width(element) > 16
                && self.get_lane_width(b.ty) <= 32
                && let Some(bits) = self.get_constant_lane(b) =>
            {
                self.emit_constant_power(a, fold::sign_extend(bits.into(), self.get_lane_width(b.ty)) as i32)
            }
            PowI | LdExp => self.scalarise_float_operation([a, b], Type::FLOAT, |this, [x, exponent]| {
                this.emit_powi_or_ldexp(intrinsic, x, exponent)
            }),
            LRound | LLRound | LRint | LLRint => {
                self.map_lanes(ty, [a], |this, [x]| calc!(this, emit_sext(emit_round_to_long(intrinsic, x), element)))
            }
            SinCos
                if matches!(self.function_name, [b's', b'i', b'n', ..] | [b'c', b'o', b's', ..])
                    && !self.function_name.starts_with(b"sincos") =>
            {
                self.emit_libm_pair(intrinsic, a, ty)
            }
            SinCos => {
                calc!(self, build_pair(ty, { ["sin", "cos"].map(|name| self.emit_lanewise_libm_call(name, [a])) }))
            }
            ModF | FrExp => self.emit_libm_pair(intrinsic, a, ty),
            IsFPClass => calc!(self, emit_fpclass_test(a, { self.get_constant_lane(b)? })),
            FPToSISat | FPToUISat => self
                .map_lanes(ty, [a], |this, [x]| this.emit_saturating_float_to_int(x, element, intrinsic == FPToSISat)),
            _ => return None,
        })
    }

    /// Emits `sqrt` or a rounding intrinsic inline. Returns `None` if neither the subtarget nor the backend supports
    /// it.
    fn emit_native_unary(&mut self, intrinsic: Intrinsic, value: Val) -> Option<Val> {
        let opcode = match intrinsic {
            Intrinsic::Sqrt => Opcode::Sqrt,
            // The first two use the dynamic rounding mode, which programs change even without `strictfp`.
            Intrinsic::Rint | Intrinsic::NearbyInt | Intrinsic::Round => return self.emit_rounding(intrinsic, value),
            // Cranelift's instructions may raise the inexact exception.
            Intrinsic::Floor | Intrinsic::Ceil | Intrinsic::Trunc | Intrinsic::RoundEven if self.is_strict() => {
                return self.emit_rounding(intrinsic, value);
            }
            _ if !self.builder.subtarget.has_float_rounding => return None,
            Intrinsic::Floor => Opcode::Floor,
            Intrinsic::Ceil => Opcode::Ceil,
            Intrinsic::Trunc => Opcode::Trunc,
            Intrinsic::RoundEven => Opcode::Nearest,
            _ => return None,
        };
        Some(self.map_parts(value.ty, [value], |this, parts| this.emit_opcode(opcode, parts)))
    }

    fn emit_rounding(&mut self, intrinsic: Intrinsic, value: Val) -> Option<Val> {
        let parts: Option<Parts> =
            self.get_parts(value).into_iter().map(|part| self.emit_part_rounding(intrinsic, part)).collect();
        Some(self.pack_parts(value.ty, &parts?))
    }

    /// Emits `lround`, `lrint`, `llround` or `llrint` of the scalar `value`.
    fn emit_round_to_long(&mut self, intrinsic: Intrinsic, value: Val) -> Val {
        use Intrinsic::{LLRound, LRint, LRound};
        let (value, kind) =
            (self.promote_narrow_float(value), if matches!(intrinsic, LRound | LLRound) { LRound } else { LRint });
        match self.is_native_float(value.ty).then(|| self.emit_part_rounding(kind, value.get_single_part())).flatten() {
            Some(long) => Val::from_part(Type::I64, long),
            None if kind == LRint && value.ty.as_float() == Some(Float::X87) => {
                self.emit_x87_operation(X87Operation::RoundToLong, &[value], Type::I64)
            }
            None => self.emit_libm_call(intrinsic.name(), value.ty, &[value], Type::I64),
        }
    }

    fn emit_part_rounding(&mut self, intrinsic: Intrinsic, part: clif::Value) -> Option<clif::Value> {
        let operation = Operation::Round { intrinsic, is_strict: self.is_strict() };
        Some(self.builder.target.emit_operation(&mut self.builder, operation, &[part])?[0])
    }

    fn emit_lanewise_libm_call<const N: usize>(&mut self, name: &str, operands: [Val; N]) -> Val {
        self.scalarise_float_operation(operands, Type::FLOAT, |this, lanes| {
            this.emit_libm_call(name, lanes[0].ty, &lanes, lanes[0].ty)
        })
    }

    pub fn emit_fabs(&mut self, value: Val) -> Val {
        if self.is_native_float(value.ty) {
            return self.map_parts(value.ty, [value], |this, parts| this.emit_opcode(Opcode::Fabs, parts));
        }
        calc!(self, emit_and(value, emit_signed_max({ value.ty })))
    }

    /// Expands `powi` into the multiplications that libgcc performs, as llc does.
    fn emit_constant_power(&mut self, base: Val, exponent: i32) -> Val {
        let (one, magnitude) = (self.emit_power_of_two(base.ty, 0), exponent.unsigned_abs());
        let (mut square, mut product) = (base, None);
        for bit_index in 0..u32::BITS - magnitude.leading_zeros() {
            if bit_index > 0 {
                square = self.emit_binary(BinaryOp::FMul, square, square);
            }
            if magnitude >> bit_index & 1 == 1 {
                product = Some(product.map_or(square, |product| self.emit_binary(BinaryOp::FMul, product, square)));
            }
        }
        let power = product.unwrap_or(one);
        if exponent < 0 { self.emit_binary(BinaryOp::FDiv, one, power) } else { power }
    }

    /// Emits `powi` or `ldexp`, clamping `exponent` to the `int` that the library functions take.
    fn emit_powi_or_ldexp(&mut self, intrinsic: Intrinsic, value: Val, mut exponent: Val) -> Val {
        if self.get_lane_width(exponent.ty) > 32 {
            let max_value = self.emit_bit_mask(exponent.ty, 0..31);
            exponent = calc!(self, emit_min_max(Sgt, emit_min_max(Slt, exponent, max_value), emit_not(max_value)));
        }
        let arguments = [value, self.emit_sext(exponent, Type::I32)];
        match intrinsic {
            Intrinsic::PowI => self.emit_soft_float_call("powi", 2, &arguments, value.ty),
            _ => self.emit_libm_call("ldexp", value.ty, &arguments, value.ty),
        }
    }

    /// Emits `modf`, `frexp` or `sincos`, whose library functions return their second result through a pointer.
    fn emit_libm_pair(&mut self, intrinsic: Intrinsic, value: Val, pair: Type) -> Val {
        let second_type = self.builder.types.get_member(pair, 1).map_or(value.ty, |member| member.0);
        let (second_lane, mut second_results) = (self.builder.types.get_lane_type(second_type), Vec::new());
        let first_results = self.scalarise_float_operation([value], Type::FLOAT, |this, [x]| {
            let scratch = this.builder.get_scratch_slot();
            let pointer = Val::from_part(Type::PTR, this.builder.emit_address(scratch));
            let first = if intrinsic == Intrinsic::SinCos {
                let sine_pointer = Val::from_part(Type::PTR, this.builder.emit_address(scratch.add_offset(16)));
                this.emit_libm_call("sincos", x.ty, &[x, sine_pointer, pointer], Type::VOID);
                this.emit_typed_load(x.ty, scratch.add_offset(16))
            } else {
                this.emit_libm_call(intrinsic.name(), x.ty, &[x, pointer], x.ty)
            };
            second_results.push(if second_lane.is_int() {
                calc!(this, emit_sext(emit_typed_load({ Type::I32 }, scratch), second_lane))
            } else {
                calc!(this, emit_float_cast(emit_typed_load({ x.ty }, scratch), second_lane))
            });
            first
        });
        let second_results = self.build_vector(second_type, &second_results);
        self.build_pair(pair, [first_results, second_results])
    }

    fn emit_saturating_float_to_int(&mut self, value: Val, ty: Type, signed: bool) -> Val {
        let (value, bits) = (self.promote_narrow_float(value), self.get_lane_width(ty));
        if self.is_native_float(value.ty) && matches!(bits, 32 | 64) {
            let (word, ins) = (repr::get_container_type(bits), self.builder.ins());
            return Val::from_part(
                ty,
                if signed {
                    ins.fcvt_to_sint_sat(word, value.get_single_part())
                } else {
                    ins.fcvt_to_uint_sat(word, value.get_single_part())
                },
            );
        }
        let (magnitude_bits, zero) = (bits - u32::from(signed), self.emit_zero(ty));
        let (limit, max_value) =
            (self.emit_power_of_two(value.ty, magnitude_bits), self.emit_bit_mask(ty, 0..magnitude_bits));
        let (lower_bound, min_value) =
            if signed { (self.emit_fneg(limit), self.emit_not(max_value)) } else { (self.emit_zero(value.ty), zero) };
        let greater_or_equal = FloatPredicate::GREATER | FloatPredicate::EQUAL;
        let clamped = calc!(
            self,
            emit_select(
                emit_fcmp(greater_or_equal, lower_bound, value),
                min_value,
                emit_float_to_int(value, ty, signed)
            )
        );
        calc!(
            self,
            emit_select(
                emit_is_nan(value),
                zero,
                emit_select(emit_fcmp(greater_or_equal, value, limit), max_value, clamped)
            )
        )
    }
}
