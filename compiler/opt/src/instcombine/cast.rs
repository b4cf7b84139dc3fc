//! Folds casts of constants and cast pairs.

use llc_ir::CastOp::{self, *};
use llc_ir::{NodeFlags, Op, Type, Value, fold};

use super::known_bits::MAX_ANALYSIS_DEPTH;
use crate::editor::Editor;

impl Editor<'_> {
    pub(super) fn fold_cast(&mut self, op: CastOp, value: Value, to: Type) -> Option<Value> {
        let from = self.get_type(value);
        if from == to && op == BitCast {
            return Some(value);
        }
        if self.is_undef(value) && matches!(op, Trunc | BitCast | PtrToInt | IntToPtr) {
            return Some(self.get_undef(to));
        }
        if let (FPExt | FPTrunc, Some(number)) = (op, self.get_float_constant(value)) {
            return self.get_float_literal(to, number);
        }
        if let Some(bits) = self.get_scalar_bits(value).or(self.get_int_constant(value)) {
            return self.evaluate_cast(op, bits, from, to).map(|bits| self.get_literal(to, bits));
        }
        if op == SExt && self.is_known_non_negative(value) {
            return Some(self.fold_or_emit_with_flags(Op::Cast(ZExt), to, &[value], NodeFlags::NON_NEGATIVE));
        }
        let Op::Cast(inner_op) = self[value].op else {
            return if op == Trunc { self.extract_packed_field(value, 0, to, MAX_ANALYSIS_DEPTH) } else { None };
        };
        let source = self.get_operand(value, 0);
        let is_round_trip = self.get_type(source) == to;
        match (inner_op, op) {
            (BitCast, BitCast) | (Trunc, Trunc) | (SExt, SExt) | (ZExt, ZExt | SExt) => {
                Some(self.fold_or_emit(Op::Cast(inner_op), to, &[source]))
            }
            (ZExt | SExt, Trunc) if to.is_int() => Some(self.emit_int_cast(inner_op, source, to)),
            (Trunc, ZExt) if is_round_trip => {
                self.get_foldable_width(source)?;
                (self.compute_maybe_set_bits(source, MAX_ANALYSIS_DEPTH) >> from.get_int_width()? == 0)
                    .then_some(source)
            }
            (PtrToInt, IntToPtr) | (IntToPtr, PtrToInt) if is_round_trip => {
                (self.get_foldable_width(source) == Some(64) && self.get_foldable_width(value) == Some(64))
                    .then_some(source)
            }
            _ => None,
        }
    }

    /// Returns the source of `value` if `value` equals its sign extension.
    #[inline]
    pub fn match_sign_extension(&self, value: Value) -> Option<Value> {
        let is_signed = self[value].op == Op::Cast(SExt)
            || self[value].op == Op::Cast(ZExt) && self[value].flags.contains(NodeFlags::NON_NEGATIVE);
        is_signed.then(|| self.get_operand(value, 0))
    }

    /// Evaluates the cast `op` of the literal `bits` from type `from` to type `to`.
    pub fn evaluate_cast(&self, op: CastOp, bits: u128, from: Type, to: Type) -> Option<u128> {
        let width = |ty: Type| {
            let is_foldable = ty.is_scalar() && (ty == Type::PTR || !ty.is_pointer());
            u32::try_from(self.types.get_bit_width(ty)).ok().filter(|&width| is_foldable && width <= 128)
        };
        let (signed, to_width) = (fold::sign_extend(bits, width(from)?), width(to)?);
        let bits = match (op, to) {
            (Trunc | ZExt | BitCast | PtrToInt | IntToPtr, _) => bits,
            (SExt, _) => signed as u128,
            (SIToFP, Type::DOUBLE) => (signed as f64).to_bits().into(),
            (SIToFP, Type::FLOAT) => (signed as f32).to_bits().into(),
            (UIToFP, Type::DOUBLE) => (bits as f64).to_bits().into(),
            (UIToFP, Type::FLOAT) => (bits as f32).to_bits().into(),
            _ => return None,
        };
        Some(fold::truncate_bits(bits, to_width))
    }

    /// Converts the integer `value` to type `to` by truncation, or by extension with `extension`.
    pub fn emit_int_cast(&mut self, extension: CastOp, value: Value, to: Type) -> Value {
        match self.get_type(value).get_int_width().cmp(&to.get_int_width()) {
            std::cmp::Ordering::Less => self.fold_or_emit(Op::Cast(extension), to, &[value]),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.fold_or_emit(Op::Cast(Trunc), to, &[value]),
        }
    }
}
