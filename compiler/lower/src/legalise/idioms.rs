//! Scalar operations with a constant that have a cheaper Cranelift form.

use llc_backend::clif::condcodes::IntCC;
use llc_backend::clif::{self, InstBuilder, InstructionData, Opcode, types};
use llc_ir::BinaryOp;

use super::Legaliser;

impl Legaliser<'_> {
    /// Emits `and`, `or` or `xor`.
    pub(super) fn emit_bitwise(&mut self, op: BinaryOp, left: clif::Value, right: clif::Value) -> clif::Value {
        let word = self.builder.get_value_type(left);
        match (op, self.builder.get_int_constant(right)) {
            (BinaryOp::And, Some(0xffff_ffff)) if word == types::I64 => {
                let low = self.builder.ins().ireduce(types::I32, left);
                self.builder.ins().uextend(word, low)
            }
            (BinaryOp::And, Some(mask)) => {
                let left = self.strip_undemanded_bits(left, mask);
                self.builder.ins().band(left, right)
            }
            (BinaryOp::Xor, Some(mask)) if mask.count_ones() == word.bits() => self.builder.ins().bnot(left),
            _ => self.emit_native_binary(op, left, right),
        }
    }

    /// Returns a value with the same bits in `demanded` as `value`. A bit field then needs only its own part of a
    /// load of odd size.
    fn strip_undemanded_bits(&mut self, mut value: clif::Value, demanded: u64) -> clif::Value {
        let (mut stripped, word) = (value, self.builder.get_value_type(value));
        // A load has a mask, a truncation and at most three parts.
        for _ in 0..4 {
            let (opcode, [a, b]) = match self.builder.get_defining_inst(value) {
                Some(InstructionData::Binary { opcode, args }) => (opcode, args),
                Some(InstructionData::Unary { opcode: Opcode::Ireduce, arg }) => {
                    value = arg;
                    continue;
                }
                _ => break,
            };
            value = match opcode {
                Opcode::Band if self.builder.get_int_constant(b).is_some_and(|mask| mask & demanded == demanded) => a,
                Opcode::Bor if self.match_left_shift(b).is_some_and(|(_, amount)| demanded >> amount == 0) => a,
                _ => break,
            };
            stripped = value;
        }
        self.builder.emit_resize(word, stripped, false)
    }

    fn match_left_shift(&self, value: clif::Value) -> Option<(clif::Value, u32)> {
        let InstructionData::Binary { opcode: Opcode::Ishl, args } = self.builder.get_defining_inst(value)? else {
            return None;
        };
        Some((args[0], self.builder.get_int_constant(args[1])? as u32 % self.builder.get_value_type(value).bits()))
    }

    /// Emits `ashr`, or the sign extension that it forms with a preceding `shl`.
    pub(super) fn emit_arithmetic_shift(&mut self, value: clif::Value, amount: clif::Value) -> clif::Value {
        let word = self.builder.get_value_type(value);
        if let Some((source, shift)) = self.match_left_shift(value)
            && self.builder.get_int_constant(amount) == Some(shift.into())
            && let Some(narrow) = clif::Type::int((word.bits() - shift) as u16).filter(|&narrow| narrow != word)
        {
            let low = self.builder.ins().ireduce(narrow, source);
            return self.builder.ins().sextend(word, low);
        }
        self.builder.ins().sshr(value, amount)
    }

    pub(super) fn emit_word_icmp(&mut self, code: IntCC, left: clif::Value, right: clif::Value) -> clif::Value {
        let minus_one = u64::MAX >> (64 - self.builder.get_value_type(right).bits());
        match (self.builder.get_int_constant(right), self.builder.get_defining_inst(left)) {
            // A comparison with zero needs no immediate.
            (Some(constant), _) if code == IntCC::SignedGreaterThan && constant == minus_one => {
                self.builder.ins().icmp_imm_u(IntCC::SignedGreaterThanOrEqual, left, 0)
            }
            (Some(constant @ ..=0xffff_ffff), Some(InstructionData::Unary { opcode: Opcode::Uextend, arg }))
                if code == code.unsigned() && self.builder.get_value_type(arg) == types::I32 =>
            {
                let narrow = self.builder.emit_int_constant(types::I32, constant as i64);
                self.builder.ins().icmp(code, arg, narrow)
            }
            _ => self.builder.ins().icmp(code, left, right),
        }
    }

    /// Adds a carry as the high half of an `i128` addition, which keeps it in the flags.
    pub(super) fn try_emit_add_with_carry(&mut self, left: clif::Value, right: clif::Value) -> Option<clif::Value> {
        let mut orders = [(left, right), (right, left)].into_iter();
        let (high, [first, second]) = orders.find_map(|(high, carry)| Some((high, self.match_carry(carry)?)))?;
        let (first, second) =
            (self.builder.ins().iconcat(first, high), self.builder.ins().uextend(types::I128, second));
        let sum = self.builder.ins().iadd(first, second);
        Some(self.builder.ins().isplit(sum).1)
    }
}
