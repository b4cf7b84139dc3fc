//! Floating-point minimum, maximum and classification.

use llc_backend::clif::Opcode;
use llc_ir::{BinaryOp, FloatPredicate, IntPredicate::*, Intrinsic, NodeFlags};

use crate::legalise::{Legaliser, Val, calc, get_fraction_bits};

impl Legaliser<'_> {
    /// Returns `b` if either operand is a NaN.
    fn emit_ordered_min_max(&mut self, is_min: bool, a: Val, b: Val) -> Val {
        let (lesser, greater) = if is_min { (a, b) } else { (b, a) };
        calc!(self, emit_select(emit_fcmp({ FloatPredicate::LESS }, lesser, greater), a, b))
    }

    pub fn emit_float_min_max(&mut self, intrinsic: Intrinsic, a: Val, b: Val) -> Val {
        use Intrinsic::*;
        let is_min = matches!(intrinsic, MinNum | Minimum | MinimumNum);
        // The x86-64 instructions for an ordered minimum or maximum raise an exception for a quiet NaN.
        let ignores_zero_sign = self.math_flags.contains(NodeFlags::NO_SIGNED_ZEROS) && !self.is_strict();
        match intrinsic {
            _ if ignores_zero_sign && self.math_flags.contains(NodeFlags::NO_NANS) => {
                self.emit_ordered_min_max(is_min, a, b)
            }
            MinNum | MaxNum if ignores_zero_sign => {
                calc!(self, emit_select(emit_is_nan(b), a, emit_ordered_min_max(is_min, a, b)))
            }
            MinNum | MaxNum | MinimumNum | MaximumNum => {
                let [a, b] = [(a, b), (b, a)]
                    .map(|(operand, other)| calc!(self, emit_select(emit_is_nan(operand), other, operand)));
                self.emit_float_min_max(if is_min { Minimum } else { Maximum }, a, b)
            }
            _ if self.is_native_float(a.ty) => self.map_parts(a.ty, [a, b], |this, parts| {
                this.emit_opcode(if is_min { Opcode::Fmin } else { Opcode::Fmax }, parts)
            }),
            _ => {
                // Equal values differ at most in the sign of a zero.
                let merged = self.emit_binary(if is_min { BinaryOp::Or } else { BinaryOp::And }, a, b);
                let unequal = calc!(self, emit_select(emit_is_nan(a), a, emit_ordered_min_max(is_min, a, b)));
                calc!(self, emit_select(emit_fcmp({ FloatPredicate::EQUAL }, a, b), merged, unequal))
            }
        }
    }

    /// The bits of `classes` are, from the least significant: signalling NaN, quiet NaN; negative infinity, normal,
    /// subnormal and zero; positive zero, subnormal, normal and infinity.
    pub fn emit_fpclass_test(&mut self, value: Val, classes: u64) -> Val {
        let (float, bits) = (self.get_float_format(value.ty), self.emit_float_bits(value));
        let (int, mask) = (bits.ty, self.get_int_type(value.ty, 1));
        let magnitude = calc!(self, emit_and(bits, emit_signed_max(int)));
        let (significand_bits, fraction) = (float.get_significand_width(), get_fraction_bits(float));
        let (one, infinity) = (self.emit_typed_int(int, 1), calc!(self, emit_float_bits(emit_infinity({ value.ty }))));
        let quiet = calc!(self, emit_or(infinity, emit_bit_mask(int, { fraction - 1..fraction })));
        let bounds = [
            self.emit_zero(int),
            one,
            self.emit_bit_mask(int, significand_bits..significand_bits + 1),
            infinity,
            self.emit_add(infinity, one),
            quiet,
            self.emit_sign_mask(int),
        ];
        // For each interval between consecutive `bounds`, its bit index in `classes` for a negative and a positive
        // sign.
        let class_bits = [(5, 6), (4, 7), (3, 8), (2, 9), (0, 0), (1, 1)];
        let (negative, mut result) = (self.emit_is_negative(bits), self.emit_zero(mask));
        for (bounds, (if_negative, if_positive)) in bounds.windows(2).zip(class_bits) {
            let sign_matches = match (classes >> if_negative & 1, classes >> if_positive & 1) {
                (0, 0) => continue,
                (0, _) => self.emit_not(negative),
                (_, 0) => negative,
                _ => self.emit_typed_int(mask, 1),
            };
            let in_range = calc!(
                self,
                emit_and(emit_icmp(Uge, magnitude, { bounds[0] }), emit_icmp(Ult, magnitude, { bounds[1] }))
            );
            result = calc!(self, emit_or(result, emit_and(in_range, sign_matches)));
        }
        result
    }
}
