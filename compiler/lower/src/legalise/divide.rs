//! Single-word division. Division by a constant is lowered to multiplication (Granlund and Montgomery).

use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::repr::Representation;
use llc_ir::{BinaryOp, fold};

use super::{Legaliser, Val, calc};

impl Legaliser<'_> {
    /// The result bits above the low `bits` bits are undefined.
    pub(super) fn emit_word_division(
        &mut self,
        op: BinaryOp,
        bits: u32,
        left: clif::Value,
        right: clif::Value,
    ) -> clif::Value {
        let signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
        let (container, promoted_type) =
            (self.builder.get_value_type(left), if bits <= 32 { types::I32 } else { types::I64 });
        let constant_divisor = self.builder.get_int_constant(right).filter(|&divisor| divisor != 0);
        let [left, right] = [left, right].map(|word| {
            let word = if signed { self.emit_sext_in_reg(word, bits) } else { word };
            self.builder.emit_resize(promoted_type, word, signed)
        });
        let result = match constant_divisor {
            None => self.emit_native_binary(op, left, right),
            Some(divisor) if op == BinaryOp::URem && divisor.is_power_of_two() => {
                self.builder.ins().band_imm_u(left, (divisor - 1) as i64)
            }
            Some(divisor) => {
                let quotient = if signed {
                    self.emit_sdiv_by_constant(left, fold::sign_extend(divisor.into(), bits) as i64)
                } else {
                    self.emit_udiv_by_constant(left, divisor)
                };
                if matches!(op, BinaryOp::UDiv | BinaryOp::SDiv) {
                    quotient
                } else {
                    let multiple = self.emit_word_multiply(quotient, right);
                    self.builder.ins().isub(left, multiple)
                }
            }
        };
        self.builder.emit_resize(container, result, false)
    }

    fn emit_udiv_by_constant(&mut self, dividend: clif::Value, divisor: u64) -> clif::Value {
        let floor_log = i64::from(divisor.ilog2());
        if divisor.is_power_of_two() {
            return self.builder.ins().ushr_imm_u(dividend, floor_log);
        }
        let (word, divisor) = (self.builder.get_value_type(dividend), u128::from(divisor));
        let high_product = |this: &mut Self, factor: u128| {
            let (dividend, factor) = (
                this.builder.emit_resize(types::I64, dividend, false),
                this.builder.emit_int_constant(types::I64, factor as i64),
            );
            this.builder.ins().umulhi(dividend, factor)
        };
        let scale = 1u128 << (i64::from(word.bits()) + floor_log);
        let factor = scale / divisor + 1;
        let is_precise = factor * divisor - scale <= 1 << floor_log;
        let quotient = match (word, is_precise) {
            (types::I32, true) => {
                let wide = self.builder.ins().uextend(types::I64, dividend);
                let product = self.builder.ins().imul_imm_u(wide, factor as i64);
                self.builder.ins().ushr_imm_u(product, 32 + floor_log)
            }
            (types::I32, false) => high_product(self, (1 << 64) / divisor + 1),
            (_, true) => {
                let high = high_product(self, factor);
                self.builder.ins().ushr_imm_u(high, floor_log)
            }
            (_, false) => {
                // The multiplier has 65 bits, so its most significant bit is applied by a separate addition.
                let high = high_product(self, (((2 << floor_log) - divisor) << 64) / divisor + 1);
                let difference = self.builder.ins().isub(dividend, high);
                let half = self.builder.ins().ushr_imm_u(difference, 1);
                let sum = self.builder.ins().iadd(half, high);
                self.builder.ins().ushr_imm_u(sum, floor_log)
            }
        };
        self.builder.emit_resize(word, quotient, false)
    }

    fn emit_sdiv_by_constant(&mut self, dividend: clif::Value, divisor: i64) -> clif::Value {
        let (word, magnitude) = (self.builder.get_value_type(dividend), divisor.unsigned_abs());
        let (bits, floor_log) = (i64::from(word.bits()), i64::from(magnitude.ilog2()));
        let sign = self.builder.ins().sshr_imm_u(dividend, bits - 1);
        let quotient = if magnitude == 1 {
            dividend
        } else if magnitude.is_power_of_two() {
            let bias = self.builder.ins().ushr_imm_u(sign, bits - floor_log);
            let biased = self.builder.ins().iadd(dividend, bias);
            self.builder.ins().sshr_imm_u(biased, floor_log)
        } else {
            let factor = self
                .builder
                .emit_int_constant(types::I64, ((1u128 << (bits + floor_log)) / u128::from(magnitude) + 1) as i64);
            let floor = if word == types::I32 {
                let wide = self.builder.ins().sextend(types::I64, dividend);
                let product = self.builder.ins().imul(wide, factor);
                let floor = self.builder.ins().sshr_imm_u(product, bits + floor_log);
                self.builder.ins().ireduce(word, floor)
            } else {
                let high = self.builder.ins().smulhi(dividend, factor);
                let high = self.builder.ins().iadd(high, dividend);
                self.builder.ins().sshr_imm_u(high, floor_log)
            };
            self.builder.ins().isub(floor, sign)
        };
        if divisor < 0 { self.builder.ins().ineg(quotient) } else { quotient }
    }

    /// Lowers `sdiv exact` by a positive constant to a shift and a multiplication by the modular inverse of the
    /// divisor's odd factor.
    pub fn emit_exact_sdiv(&mut self, dividend: Val, divisor: Val) -> Option<Val> {
        let Representation::Scalar(_) = self.get_shape(dividend.ty) else { return None };
        let bits = self.get_lane_width(dividend.ty);
        let divisor = self
            .builder
            .get_int_constant(divisor.get_single_part())
            .filter(|&divisor| fold::sign_extend(divisor.into(), bits) > 0)?;
        let (shift, odd) = (divisor.trailing_zeros(), divisor >> divisor.trailing_zeros());
        // Each Newton iteration doubles the number of correct bits. An odd number is its own inverse modulo 8.
        let inverse = (0..5).fold(odd, |inverse, _| inverse.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(inverse))));
        Some(calc!(self, emit_mul(emit_ashr_imm(dividend, shift), emit_typed_int({ dividend.ty }, { inverse as i64 }))))
    }
}
