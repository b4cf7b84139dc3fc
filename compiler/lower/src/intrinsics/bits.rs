//! Bit count, bit permutation and funnel shift intrinsics.

use llc_backend::Operation;
use llc_backend::clif::Opcode;
use llc_backend::repr::{Parts, Representation};
use llc_ir::{BinaryOp, IntPredicate, Intrinsic, Type};

use crate::legalise::{Legaliser, Val, calc};

impl Legaliser<'_> {
    pub(super) fn emit_bit_intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Val]) -> Option<Val> {
        if let (Intrinsic::Ctlz | Intrinsic::Cttz, &[value, is_zero_poison]) = (intrinsic, arguments)
            && matches!(value.ty, Type::I32 | Type::I64)
            && self.get_constant_lane(is_zero_poison) == Some(1)
            && let operation = (Operation::CountZerosOfNonZero { is_leading: intrinsic == Intrinsic::Ctlz })
            && let Some(count) =
                self.builder.target.emit_operation(&mut self.builder, operation, &[value.get_single_part()])
        {
            return Some(self.pack_parts(value.ty, &count));
        }
        let emit_scalar: fn(&mut Self, Val) -> Val = match (intrinsic, arguments) {
            (Intrinsic::CtPop, _) => Self::emit_ctpop,
            (Intrinsic::Ctlz, _) => Self::emit_ctlz,
            (Intrinsic::Cttz, _) => Self::emit_cttz,
            (Intrinsic::BSwap, _) => |this, value| this.emit_reversal(value, Opcode::Bswap),
            (Intrinsic::BitReverse, _) => |this, value| this.emit_reversal(value, Opcode::Bitrev),
            (Intrinsic::FShl, &[high, low, amount]) => return Some(self.emit_funnel_shift(true, [high, low, amount])),
            (Intrinsic::FShr, &[high, low, amount]) => return Some(self.emit_funnel_shift(false, [high, low, amount])),
            (Intrinsic::ClMul, &[left, right]) => return Some(self.emit_clmul(left, right)),
            (Intrinsic::PDep | Intrinsic::PExt, &[value, mask]) => {
                let is_deposit = intrinsic == Intrinsic::PDep;
                return Some(self.map_lanes(value.ty, [value, mask], |this, [value, mask]| {
                    this.emit_masked_bit_move(is_deposit, value, mask)
                }));
            }
            _ => return None,
        };
        Some(self.map_lanes(arguments[0].ty, [arguments[0]], |this, [lane]| emit_scalar(this, lane)))
    }

    /// Returns the parts of the scalar `value`, each zero-extended to at least 32 bits, and the number of padding bits.
    fn split_into_padded_words(&mut self, value: Val) -> (Vec<Val>, u32) {
        let bits = self.get_lane_width(value.ty);
        let word = if bits <= 32 { Type::I32 } else { Type::I64 };
        let padded = self.emit_zext(value, Type::get_int(bits.next_multiple_of(self.get_lane_width(word))));
        (
            self.get_parts(padded).into_iter().map(|part| Val::from_part(word, part)).collect(),
            self.get_lane_width(padded.ty) - bits,
        )
    }

    fn emit_unary(&mut self, opcode: Opcode, word: Val) -> Val {
        Val::from_part(word.ty, self.emit_opcode(opcode, [word.get_single_part()]))
    }

    fn emit_ctpop(&mut self, value: Val) -> Val {
        let counts: Vec<_> =
            self.split_into_padded_words(value).0.into_iter().map(|word| self.emit_word_ctpop(word)).collect();
        let total = counts[1..].iter().fold(counts[0], |total, &count| self.emit_add(total, count));
        self.emit_zext(total, value.ty)
    }

    fn emit_word_ctpop(&mut self, word: Val) -> Val {
        if !self.builder.subtarget.avoids_vector_registers {
            return self.emit_unary(Opcode::Popcnt, word);
        }
        // AArch64 `cnt` needs a vector register, so this sums bit fields of doubling width instead.
        (0..self.get_lane_width(word.ty).ilog2()).fold(word, |sums, step| {
            let fields = self.emit_bit_pattern(word.ty, |_| u64::MAX / ((1 << (1 << step)) + 1));
            calc!(self, emit_add(emit_and(sums, fields), emit_and(emit_lshr_imm(sums, { 1 << step }), fields)))
        })
    }

    /// Counts consecutive zero bits across `words`, starting at the last element.
    fn emit_zero_count(&mut self, opcode: Opcode, words: &[Val]) -> Val {
        let first = self.emit_unary(opcode, words[0]);
        words[1..].iter().fold(first, |previous_count, &word| {
            let count_if_zero = calc!(self, emit_add(previous_count, emit_typed_int({ word.ty }, 64)));
            calc!(
                self,
                emit_select(emit_icmp_imm({ IntPredicate::Eq }, word, 0), count_if_zero, emit_unary(opcode, word))
            )
        })
    }

    pub fn emit_ctlz(&mut self, value: Val) -> Val {
        let (words, padding_bit_count) = self.split_into_padded_words(value);
        let count = self.emit_zero_count(Opcode::Clz, &words);
        let count = if padding_bit_count > 0 {
            calc!(self, emit_sub(count, emit_typed_int({ count.ty }, { padding_bit_count.into() })))
        } else {
            count
        };
        self.emit_zext(count, value.ty)
    }

    pub fn emit_cttz(&mut self, value: Val) -> Val {
        let (mut words, padding_bit_count) = self.split_into_padded_words(value);
        words.reverse();
        if padding_bit_count > 0 {
            // Setting the padding bits limits the count to the width of `value`.
            let bits = self.get_lane_width(words[0].ty);
            words[0] =
                calc!(self, emit_or({ words[0] }, emit_bit_mask({ words[0].ty }, { bits - padding_bit_count..bits })));
        }
        calc!(self, emit_zext(emit_zero_count({ Opcode::Ctz }, { &words }), { value.ty }))
    }

    fn emit_reversal(&mut self, value: Val, opcode: Opcode) -> Val {
        let (words, padding_bit_count) = self.split_into_padded_words(value);
        let parts: Parts = words.iter().rev().map(|&word| self.emit_unary(opcode, word).get_single_part()).collect();
        let padded = self.pack_parts(Type::get_int(self.get_lane_width(value.ty) + padding_bit_count), &parts);
        calc!(self, emit_zext(emit_lshr_imm(padded, padding_bit_count), { value.ty }))
    }

    fn emit_funnel_shift(&mut self, is_left: bool, operands @ [high, low, amount]: [Val; 3]) -> Val {
        let (ty, bits) = (high.ty, self.get_lane_width(high.ty));
        if high == low && matches!(self.get_shape(ty), Representation::Scalar(word) if word.bits() == bits) {
            return Val::from_part(
                ty,
                self.emit_opcode(
                    if is_left { Opcode::Rotl } else { Opcode::Rotr },
                    [high.get_single_part(), amount.get_single_part()],
                ),
            );
        }
        let constant_amount = if bits == 1 {
            Some(0)
        } else {
            self.get_constant_lane(amount).filter(|_| bits <= 64 || bits.is_power_of_two())
        };
        match constant_amount.map(|amount| (amount % u64::from(bits)) as u32) {
            Some(0) if is_left => high,
            Some(0) => low,
            Some(shift) => {
                let shift = if is_left { shift } else { bits - shift };
                calc!(self, emit_or(emit_shl_imm(high, shift), emit_lshr_imm(low, { bits - shift })))
            }
            None if !ty.is_scalar() => {
                self.map_lanes(ty, operands, |this, lanes| this.emit_funnel_shift(is_left, lanes))
            }
            None => {
                let max_shift = self.emit_typed_int(ty, (bits - 1).into());
                let shift = if bits.is_power_of_two() {
                    self.emit_and(amount, max_shift)
                } else {
                    calc!(self, emit_binary({ BinaryOp::URem }, amount, emit_typed_int(ty, { bits.into() })))
                };
                // The other operand is shifted in two steps, so that neither shift amount equals the width.
                let inverse_shift = self.emit_sub(max_shift, shift);
                if is_left {
                    calc!(self, emit_or(emit_shl(high, shift), emit_lshr(emit_lshr_imm(low, 1), inverse_shift)))
                } else {
                    calc!(self, emit_or(emit_shl(emit_shl_imm(high, 1), inverse_shift), emit_lshr(low, shift)))
                }
            }
        }
    }

    /// Emits a scalar `pdep` if `is_deposit` is set, and otherwise a `pext`.
    fn emit_masked_bit_move(&mut self, is_deposit: bool, value: Val, mask: Val) -> Val {
        let ty = value.ty;
        if self.get_lane_width(ty) <= 64 {
            let operands = [value, mask].map(|operand| self.emit_zext(operand, Type::I64).get_single_part());
            let operation = if is_deposit { Operation::DepositBits } else { Operation::ExtractBits };
            if let Some(parts) = self.builder.target.emit_operation(&mut self.builder, operation, &operands) {
                return self.emit_zext(Val::from_part(Type::I64, parts[0]), ty);
            }
        }
        // Each iteration pairs the lowest remaining bit of `mask` with the next bit of the packed value.
        let (zero, one) = (self.emit_zero(ty), self.emit_typed_int(ty, 1));
        self.emit_do_while([zero, mask, one], |this, [result, mask, packed_bit]| {
            let mask_bit = calc!(this, emit_and(mask, emit_sub(zero, mask)));
            let (source, destination) = if is_deposit { (packed_bit, mask_bit) } else { (mask_bit, packed_bit) };
            let source = this.emit_and(source, value);
            let is_set = this.emit_icmp(IntPredicate::Ne, source, zero);
            let result = calc!(this, emit_or(result, emit_select(is_set, destination, zero)));
            let mask = this.emit_xor(mask, mask_bit);
            let has_more = this.emit_icmp(IntPredicate::Ne, mask, zero).get_single_part();
            (has_more, [result, mask, this.emit_add(packed_bit, packed_bit)])
        })[0]
    }

    fn emit_clmul(&mut self, left: Val, right: Val) -> Val {
        let zero = self.emit_zero(left.ty);
        self.emit_counted_loop(self.get_lane_width(left.ty), [zero, right], |this, [product, digits]| {
            [
                calc!(this, emit_xor(emit_add(product, product), emit_select(emit_is_negative(digits), left, zero))),
                this.emit_add(digits, digits),
            ]
        })[0]
    }
}
