//! Integers wider than 64 bits. Two-limb operations use Cranelift's `i128` where it is supported. Wider operations use
//! loops, so that code size is linear in the width.

use llc_backend::Address;
use llc_backend::clif::condcodes::IntCC;
use llc_backend::clif::{self, InstBuilder, InstructionData, Opcode, types};
use llc_backend::repr::Parts;
use llc_ir::{BinaryOp, IntPredicate, Type};

use super::int::get_condition_code;
use super::{Legaliser, Val, calc};

/// A multiplication with more limbs is emitted as a loop.
const MAX_UNROLLED_LIMB_COUNT: usize = 4;

impl Legaliser<'_> {
    /// Clears the bits of the most significant limb above the width of `ty`.
    pub(super) fn normalise_limbs(&mut self, ty: Type, mut limbs: Parts) -> Val {
        let top = limbs.len() - 1;
        limbs[top] = self.emit_zext_in_reg(limbs[top], self.get_lane_width(ty) - 64 * top as u32);
        self.pack_parts(ty, &limbs)
    }

    /// Returns at least `count` limbs of `value`, sign-extended if `signed` and otherwise zero-extended.
    pub(super) fn extend_limbs(&mut self, value: Val, count: usize, signed: bool) -> Parts {
        let bits = self.get_lane_width(value.ty);
        let mut limbs = if signed && bits < 64 {
            calc!(self, split_into_limbs(emit_sext(value, { Type::I64 })))
        } else {
            self.split_into_limbs(value)
        };
        let top = limbs.len() - 1;
        if signed && bits > 64 {
            limbs[top] = self.emit_sext_in_reg(limbs[top], bits - 64 * top as u32);
        }
        if count > limbs.len() {
            let fill = if signed {
                self.builder.ins().sshr_imm_u(limbs[top], 63)
            } else {
                self.builder.emit_int_constant(types::I64, 0)
            };
            limbs.resize(count, fill);
        }
        limbs
    }

    /// Concatenates two limbs into an `i128`, using `uextend` or `sextend` if the high limb only extends the low limb.
    fn emit_i128_concat(&mut self, limbs: &[clif::Value]) -> clif::Value {
        match self.builder.get_defining_inst(limbs[1]) {
            _ if self.builder.get_int_constant(limbs[1]) == Some(0) => {
                self.builder.ins().uextend(types::I128, limbs[0])
            }
            Some(InstructionData::Binary { opcode: Opcode::Sshr, args: [low, amount] })
                if low == limbs[0] && self.builder.get_int_constant(amount) == Some(63) =>
            {
                self.builder.ins().sextend(types::I128, low)
            }
            _ => self.builder.ins().iconcat(limbs[0], limbs[1]),
        }
    }

    fn emit_i128_split(&mut self, wide: clif::Value) -> Parts {
        let (low, high) = self.builder.ins().isplit(wide);
        Parts::from(&[low, high])
    }

    pub(super) fn emit_wide_binary(&mut self, op: BinaryOp, left: Val, right: Val) -> Val {
        let (a, b) = (self.get_parts(left), self.get_parts(right));
        let limbs = match op {
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => self.emit_wide_shift(op, left, b[0]),
            BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem => {
                return self.emit_wide_division(op, left, right);
            }
            _ if a.len() == 2 => {
                calc!(self, emit_i128_split(emit_native_binary(op, emit_i128_concat({ &a }), emit_i128_concat({ &b }))))
            }
            BinaryOp::Mul => self.emit_wide_multiply(left, right),
            _ => self.emit_carry_chain(op, &a, &b),
        };
        self.normalise_limbs(left.ty, limbs)
    }

    fn emit_carry_chain(&mut self, op: BinaryOp, left: &[clif::Value], right: &[clif::Value]) -> Parts {
        let step = |this: &mut Self, a, b| {
            if op == BinaryOp::Add {
                this.builder.ins().uadd_overflow(a, b)
            } else {
                this.builder.ins().usub_overflow(a, b)
            }
        };
        let mut carry = self.builder.emit_int_constant(types::I64, 0);
        let limbs = left.iter().zip(right).map(|(&a, &b)| {
            let (partial, first_carry) = step(self, a, b);
            let (limb, second_carry) = step(self, partial, carry);
            let carry_out = self.builder.ins().bor(first_carry, second_carry);
            carry = self.builder.ins().uextend(types::I64, carry_out);
            limb
        });
        limbs.collect()
    }

    /// Multiplies by Horner's rule over the limbs of `right`, most significant first.
    fn emit_wide_multiply(&mut self, left: Val, right: Val) -> Parts {
        let factor = self.get_parts(left);
        let padded_type = Type::get_int(64 * factor.len() as u32);
        let step = |this: &mut Self, [sum, multiplier]: [Val; 2]| {
            let digit = this.get_part(multiplier, factor.len() - 1);
            let [low, high] = [Opcode::Imul, Opcode::Umulhi].map(|opcode| {
                let limbs: Parts = factor.iter().map(|&limb| this.emit_opcode(opcode, [limb, digit])).collect();
                this.pack_parts(padded_type, &limbs)
            });
            [calc!(this, emit_add(emit_shl_imm(emit_add(sum, high), 64), low)), this.emit_shl_imm(multiplier, 64)]
        };
        let start = [self.emit_zero(padded_type), right.with_type(padded_type)];
        let [product, _] = if factor.len() <= MAX_UNROLLED_LIMB_COUNT {
            factor.iter().fold(start, |state, _| step(self, state))
        } else {
            self.emit_counted_loop(factor.len() as u32, start, step)
        };
        self.get_parts(product)
    }

    fn emit_wide_shift(&mut self, op: BinaryOp, value: Val, amount: clif::Value) -> Parts {
        let count = self.get_lane_width(value.ty).div_ceil(64) as usize;
        let constant_amount = self.builder.get_int_constant(amount);
        let mut window = self.extend_limbs(value, 2 * count, op == BinaryOp::AShr);
        if count == 2 && constant_amount.is_none() {
            return calc!(self, emit_i128_split(emit_native_binary(op, emit_i128_concat({ &window }), amount)));
        }
        // The result is a bit field of `value` concatenated with `count` extension limbs.
        if op == BinaryOp::Shl {
            window.rotate_right(count);
        }
        let Some(amount) = constant_amount else {
            return self.emit_variable_wide_shift(&window, op == BinaryOp::Shl, amount);
        };
        let amount = amount.min(64 * count as u64) as u32;
        let start = if op == BinaryOp::Shl { 64 * count as u32 - amount } else { amount };
        (0..count as u32).map(|index| self.extract_bit_field(&window, start + 64 * index, 64)).collect()
    }

    /// Extracts half of `window`, starting `amount` bits above its least significant bit or, if `from_top`, ending
    /// `amount` bits below its most significant bit.
    fn emit_variable_wide_shift(&mut self, window: &[clif::Value], from_top: bool, amount: clif::Value) -> Parts {
        let (count, memory) =
            (window.len() as u64 / 2, Address::from(self.builder.allocate_temporary(8 * window.len() as u64 + 8, 8)));
        for (offset, &limb) in (0..).step_by(8).zip(window.iter().chain(&window[..1])) {
            self.builder.emit_store(limb, memory.add_offset(offset));
        }
        let half = self.builder.emit_int_constant(types::I64, 64 * count as i64);
        let amount = self.builder.ins().umin(amount, half);
        let start = if from_top { self.builder.ins().isub(half, amount) } else { amount };
        let (base, byte_offset) = (self.builder.emit_address(memory), self.builder.ins().ushr_imm_u(start, 3));
        let byte_offset = self.builder.ins().band_imm_s(byte_offset, -8);
        let first = Address::from(self.builder.ins().iadd(base, byte_offset));
        let limbs: Parts =
            (0..=count).map(|index| self.builder.emit_load(types::I64, first.add_offset(8 * index))).collect();
        // Shift amounts are taken modulo 64, so the shift is split in two to make a shift by 64 produce zero.
        let complement = self.builder.ins().bnot(start);
        let fields = limbs.windows(2).map(|pair| {
            let (low, high) = (self.builder.ins().ushr(pair[0], start), self.builder.ins().ishl_imm_u(pair[1], 1));
            let high = self.builder.ins().ishl(high, complement);
            self.builder.ins().bor(low, high)
        });
        fields.collect()
    }

    fn emit_wide_division(&mut self, op: BinaryOp, left: Val, right: Val) -> Val {
        let (ty, bits) = (left.ty, self.get_lane_width(left.ty));
        let signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
        let is_division = matches!(op, BinaryOp::UDiv | BinaryOp::SDiv);
        if bits <= 128 {
            let name = match op {
                BinaryOp::UDiv => "__udivti3",
                BinaryOp::SDiv => "__divti3",
                BinaryOp::URem => "__umodti3",
                _ => "__modti3",
            };
            let operands: Parts =
                [left, right].into_iter().flat_map(|value| self.extend_limbs(value, 2, signed)).collect();
            let limbs = self.builder.emit_runtime_call(name, &operands, &[types::I64; 2]);
            return self.normalise_limbs(ty, limbs);
        }
        let [dividend, divisor] = [left, right].map(|value| if signed { self.emit_abs(value) } else { value });
        // Restoring division: each iteration shifts one dividend bit into the remainder and one quotient bit into the
        // dividend.
        let extended_type = Type::get_int(bits + 1);
        let (divisor, zero) = (self.emit_zext(divisor, extended_type), self.emit_zero(extended_type));
        let [quotient, remainder] = self.emit_counted_loop(bits, [dividend, zero], |this, [digits, remainder]| {
            let shifted =
                calc!(this, emit_or(emit_shl_imm(remainder, 1), emit_zext(emit_is_negative(digits), extended_type)));
            let quotient_bit = this.emit_icmp(IntPredicate::Uge, shifted, divisor);
            [
                calc!(this, emit_or(emit_shl_imm(digits, 1), emit_zext(quotient_bit, ty))),
                calc!(this, emit_select(quotient_bit, emit_sub(shifted, divisor), shifted)),
            ]
        });
        let magnitude = if is_division { quotient } else { self.emit_zext(remainder, ty) };
        if !signed {
            return magnitude;
        }
        let sign = if is_division { self.emit_xor(left, right) } else { left };
        calc!(self, emit_select(emit_is_negative(sign), emit_neg(magnitude), magnitude))
    }

    pub(super) fn emit_wide_icmp(&mut self, predicate: IntPredicate, left: Val, right: Val) -> clif::Value {
        let code = get_condition_code(predicate);
        let [a, b] = [left, right].map(|value| self.extend_limbs(value, 0, predicate.is_signed()));
        if a.len() == 2 {
            let (a, b) = (self.builder.ins().iconcat(a[0], a[1]), self.builder.ins().iconcat(b[0], b[1]));
            return self.builder.ins().icmp(code, a, b);
        }
        // The most significant pair of unequal limbs determines the result.
        let mut result = self.builder.ins().icmp(code.unsigned(), a[0], b[0]);
        for index in 1..a.len() {
            let code = if index + 1 == a.len() { code } else { code.unsigned() };
            let (limb_result, is_equal) = (
                self.builder.ins().icmp(code, a[index], b[index]),
                self.builder.ins().icmp(IntCC::Equal, a[index], b[index]),
            );
            result = self.builder.ins().select(is_equal, result, limb_result);
        }
        result
    }
}
