//! Integer arithmetic, comparison and resizing.

use llc_backend::clif::condcodes::IntCC;
use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::repr::Representation;
use llc_ir::{BinaryOp, IntPredicate, Type};

use super::{Legaliser, Val, calc};

macro_rules! define_binary_emitters {
    ($($name:ident $op:ident),*; $($shift:ident $shift_op:ident),*) => {
        impl Legaliser<'_> {
            $(pub fn $name(&mut self, left: Val, right: Val) -> Val {
                self.emit_binary(BinaryOp::$op, left, right)
            })*

            $(pub fn $shift(&mut self, value: Val, bits: u32) -> Val {
                if bits == 0 {
                    return value;
                }
                let amount = self.emit_typed_int(value.ty, bits.into());
                self.emit_binary(BinaryOp::$shift_op, value, amount)
            })*
        }
    };
}

define_binary_emitters!(emit_add Add, emit_sub Sub, emit_mul Mul, emit_and And, emit_or Or, emit_xor Xor, emit_shl Shl, emit_lshr LShr; emit_shl_imm Shl, emit_lshr_imm LShr, emit_ashr_imm AShr);

pub fn get_condition_code(predicate: IntPredicate) -> IntCC {
    match predicate {
        IntPredicate::Eq => IntCC::Equal,
        IntPredicate::Ne => IntCC::NotEqual,
        IntPredicate::Ugt => IntCC::UnsignedGreaterThan,
        IntPredicate::Uge => IntCC::UnsignedGreaterThanOrEqual,
        IntPredicate::Ult => IntCC::UnsignedLessThan,
        IntPredicate::Ule => IntCC::UnsignedLessThanOrEqual,
        IntPredicate::Sgt => IntCC::SignedGreaterThan,
        IntPredicate::Sge => IntCC::SignedGreaterThanOrEqual,
        IntPredicate::Slt => IntCC::SignedLessThan,
        IntPredicate::Sle => IntCC::SignedLessThanOrEqual,
    }
}

impl Legaliser<'_> {
    pub fn emit_binary(&mut self, op: BinaryOp, left: Val, right: Val) -> Val {
        let ty = left.ty;
        if op.is_float() {
            return self.emit_float_binary(op, left, right);
        }
        if matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) {
            return self.map_parts(ty, [left, right], |this, [a, b]| this.emit_bitwise(op, a, b));
        }
        match self.get_shape(ty) {
            Representation::Scalar(_) => Val::from_part(
                ty,
                self.emit_word_binary(op, self.get_lane_width(ty), left.get_single_part(), right.get_single_part()),
            ),
            Representation::Limbs(_) => self.emit_wide_binary(op, left, right),
            _ => self
                .emit_simd_binary(op, left, right)
                .unwrap_or_else(|| self.map_lanes(ty, [left, right], |this, [a, b]| this.emit_binary(op, a, b))),
        }
    }

    pub fn emit_native_binary(&mut self, op: BinaryOp, left: clif::Value, right: clif::Value) -> clif::Value {
        use clif::Opcode::*;
        let opcode = match op {
            BinaryOp::Add => Iadd,
            BinaryOp::Sub => Isub,
            BinaryOp::Mul => Imul,
            BinaryOp::UDiv => Udiv,
            BinaryOp::SDiv => Sdiv,
            BinaryOp::URem => Urem,
            BinaryOp::SRem => Srem,
            BinaryOp::Shl => Ishl,
            BinaryOp::LShr => Ushr,
            BinaryOp::AShr => Sshr,
            BinaryOp::And => Band,
            BinaryOp::Or => Bor,
            BinaryOp::Xor => Bxor,
            BinaryOp::FAdd => Fadd,
            BinaryOp::FSub => Fsub,
            BinaryOp::FMul => Fmul,
            BinaryOp::FDiv => Fdiv,
            BinaryOp::FRem => unreachable!("`frem` is a library call"),
        };
        self.emit_opcode(opcode, [left, right])
    }

    /// Emits a Cranelift instruction whose result has the type of `operands[0]`.
    pub fn emit_opcode<const N: usize>(&mut self, opcode: clif::Opcode, operands: [clif::Value; N]) -> clif::Value {
        let ty = self.builder.get_value_type(operands[0]);
        let (inst, dfg) = match operands[..] {
            [a] => self.builder.ins().Unary(opcode, ty, a),
            [a, b] => self.builder.ins().Binary(opcode, ty, a, b),
            _ => self.builder.ins().Ternary(opcode, ty, operands[0], operands[1], operands[2]),
        };
        dfg.first_result(inst)
    }

    fn emit_word_binary(&mut self, op: BinaryOp, bits: u32, left: clif::Value, right: clif::Value) -> clif::Value {
        let result = match op {
            BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem => {
                self.emit_word_division(op, bits, left, right)
            }
            BinaryOp::Mul => self.emit_word_multiply(left, right),
            BinaryOp::Add
                if bits == 64
                    && let Some(sum) = self.try_emit_add_with_carry(left, right) =>
            {
                sum
            }
            BinaryOp::Sub if self.builder.get_int_constant(left) == Some(0) => self.builder.ins().ineg(right),
            BinaryOp::AShr => {
                let signed = self.emit_sext_in_reg(left, bits);
                self.emit_arithmetic_shift(signed, right)
            }
            _ => self.emit_native_binary(op, left, right),
        };
        if op == BinaryOp::LShr { result } else { self.emit_zext_in_reg(result, bits) }
    }

    /// Emits an `i8` or `i16` shift in 32 bits. An `amount` of at least the width is poison, but llc's code shifts out
    /// every bit, whereas Cranelift would mask `amount`.
    pub fn emit_narrow_shift(&mut self, op: BinaryOp, value: Val, amount: Val) -> Val {
        if self
            .builder
            .get_int_constant(amount.get_single_part())
            .is_some_and(|amount| amount < self.get_lane_width(value.ty).into())
        {
            return self.emit_binary(op, value, amount);
        }
        let word = self.emit_int_cast(value, Type::I32, op == BinaryOp::AShr).get_single_part();
        let shifted = Val::from_part(Type::I32, self.emit_native_binary(op, word, amount.get_single_part()));
        self.emit_zext(shifted, value.ty)
    }

    pub fn emit_word_multiply(&mut self, left: clif::Value, right: clif::Value) -> clif::Value {
        let shifted =
            self.builder.get_int_constant(right).and_then(|factor| self.try_multiply_by_shifting(left, factor));
        shifted.unwrap_or_else(|| self.builder.ins().imul(left, right))
    }

    pub fn try_multiply_by_shifting(&mut self, value: clif::Value, factor: u64) -> Option<clif::Value> {
        Some(match factor {
            1 => value,
            _ if factor.is_power_of_two() => self.builder.ins().ishl_imm_u(value, i64::from(factor.ilog2())),
            // The last shift can be the scale of an address.
            3 | 5 | 9 | 6 | 10 | 18 | 12 | 20 | 36 | 24 | 40 | 72
                if self.builder.get_value_type(value).bits() >= 32 =>
            {
                let scale = factor.trailing_zeros();
                let shifted = self.builder.ins().ishl_imm_u(value, i64::from(factor.ilog2() - scale));
                let sum = self.builder.ins().iadd(value, shifted);
                if scale == 0 { sum } else { self.builder.ins().ishl_imm_u(sum, i64::from(scale)) }
            }
            _ => return None,
        })
    }

    fn emit_simd_binary(&mut self, op: BinaryOp, left: Val, right: Val) -> Option<Val> {
        let Representation::Simd { chunk, .. } = self.get_shape(left.ty) else { return None };
        match op {
            _ if self.get_lane_width(left.ty) == 1 => None,
            BinaryOp::Mul if chunk == types::I8X16 => {
                let wide = self.get_int_type(left.ty, 16);
                Some(calc!(self, emit_zext(emit_mul(emit_zext(left, wide), emit_zext(right, wide)), { left.ty })))
            }
            BinaryOp::Add => Some(self.map_parts(left.ty, [left, right], |this, [a, b]| {
                match (this.match_extended_mask(a), this.match_extended_mask(b)) {
                    (_, Some(mask)) => this.builder.ins().isub(a, mask),
                    (Some(mask), _) => this.builder.ins().isub(b, mask),
                    _ => this.builder.ins().iadd(a, b),
                }
            })),
            BinaryOp::Sub | BinaryOp::Mul => {
                Some(self.map_parts(left.ty, [left, right], |this, [a, b]| this.emit_native_binary(op, a, b)))
            }
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => {
                let amount = self.find_splat_value(right)?;
                Some(self.map_parts(left.ty, [left], |this, [part]| this.emit_native_binary(op, part, amount)))
            }
            _ => None,
        }
    }

    pub fn emit_not(&mut self, value: Val) -> Val {
        calc!(self, emit_xor(value, emit_typed_int({ value.ty }, { -1 })))
    }

    pub fn emit_neg(&mut self, value: Val) -> Val {
        calc!(self, emit_sub(emit_zero({ value.ty }), value))
    }

    pub fn emit_icmp(&mut self, predicate: IntPredicate, left: Val, right: Val) -> Val {
        let code = get_condition_code(predicate);
        match self.get_shape(left.ty) {
            Representation::Scalar(_) => {
                let bits = self.get_lane_width(left.ty);
                let [left, right] = [left.get_single_part(), right.get_single_part()]
                    .map(|word| if predicate.is_signed() { self.emit_sext_in_reg(word, bits) } else { word });
                Val::from_part(Type::I1, self.emit_word_icmp(code, left, right))
            }
            Representation::Limbs(_) => Val::from_part(Type::I1, self.emit_wide_icmp(predicate, left, right)),
            Representation::Simd { .. } => {
                let code = get_condition_code(self.prefer_signed(predicate, left, right));
                self.emit_simd_compare(left, right, |this, [a, b]| this.builder.ins().icmp(code, a, b))
            }
            _ => self.map_lanes(self.get_int_type(left.ty, 1), [left, right], |this, [a, b]| {
                this.emit_icmp(predicate, a, b)
            }),
        }
    }

    /// SSE2 compares only signed lanes.
    fn prefer_signed(&self, predicate: IntPredicate, left: Val, right: Val) -> IntPredicate {
        let signed = match predicate {
            IntPredicate::Ugt => IntPredicate::Sgt,
            IntPredicate::Uge => IntPredicate::Sge,
            IntPredicate::Ult => IntPredicate::Slt,
            IntPredicate::Ule => IntPredicate::Sle,
            _ => return predicate,
        };
        if self.is_non_negative(left) && self.is_non_negative(right) { signed } else { predicate }
    }

    pub fn emit_icmp_imm(&mut self, predicate: IntPredicate, left: Val, right: i64) -> Val {
        calc!(self, emit_icmp(predicate, left, emit_typed_int({ left.ty }, right)))
    }

    pub fn emit_is_negative(&mut self, value: Val) -> Val {
        self.emit_icmp_imm(IntPredicate::Slt, value, 0)
    }

    /// Selects `left` in lanes where `predicate(left, right)` holds, and `right` in the others.
    pub fn emit_min_max(&mut self, predicate: IntPredicate, left: Val, right: Val) -> Val {
        if matches!(self.get_shape(left.ty), Representation::Simd { chunk, .. } if chunk.lane_bits() < 64) {
            // SSE2 has only the unsigned minimum and maximum of bytes.
            let has_bytes = self.get_lane_width(left.ty) <= 8;
            let opcode = match if has_bytes { predicate } else { self.prefer_signed(predicate, left, right) } {
                IntPredicate::Slt => clif::Opcode::Smin,
                IntPredicate::Sgt => clif::Opcode::Smax,
                IntPredicate::Ult => clif::Opcode::Umin,
                _ => clif::Opcode::Umax,
            };
            return self.map_parts(left.ty, [left, right], |this, parts| this.emit_opcode(opcode, parts));
        }
        calc!(self, emit_select(emit_icmp(predicate, left, right), left, right))
    }

    /// Zero-extends or truncates `value` to `ty`.
    pub fn emit_zext(&mut self, value: Val, ty: Type) -> Val {
        self.emit_int_cast(value, ty, false)
    }

    /// Sign-extends or truncates `value` to `ty`.
    pub fn emit_sext(&mut self, value: Val, ty: Type) -> Val {
        self.emit_int_cast(value, ty, true)
    }

    /// Extends or truncates each integer or pointer lane of `value` to `ty`.
    pub fn emit_int_cast(&mut self, value: Val, ty: Type, signed: bool) -> Val {
        let (source_bits, result_bits) = (self.get_lane_width(value.ty), self.get_lane_width(ty));
        let signed = signed && result_bits > source_bits;
        match (self.get_shape(value.ty), self.get_shape(ty)) {
            _ if source_bits == result_bits => value.with_type(ty),
            (Representation::Scalar(_), Representation::Scalar(word)) => {
                let source = if signed {
                    self.emit_sext_in_reg(value.get_single_part(), source_bits)
                } else {
                    value.get_single_part()
                };
                let resized = self.builder.emit_resize(word, source, signed);
                Val::from_part(
                    ty,
                    if signed || result_bits < source_bits {
                        self.emit_zext_in_reg(resized, result_bits)
                    } else {
                        resized
                    },
                )
            }
            (Representation::Simd { .. }, Representation::Simd { .. }) => self.emit_simd_int_cast(value, ty, signed),
            _ if ty.is_scalar() => {
                let limbs = self.extend_limbs(value, result_bits.div_ceil(64) as usize, signed);
                self.join_limbs(ty, &limbs)
            }
            _ => self.map_lanes(ty, [value], |this, [lane]| {
                this.emit_int_cast(lane, this.builder.types.get_lane_type(ty), signed)
            }),
        }
    }
}
