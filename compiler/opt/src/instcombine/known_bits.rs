//! Known-bits analysis.

use llc_ir::BinaryOp::*;
use llc_ir::{CastOp, Intrinsic, NodeFlags, Op, Type, Value, fold};

use crate::editor::Editor;

/// The maximum recursion depth of known-bits analysis.
pub const MAX_ANALYSIS_DEPTH: u32 = 6;

impl Editor<'_> {
    pub fn is_known_non_negative(&self, value: Value) -> bool {
        self.get_foldable_width(value)
            .is_some_and(|width| self.compute_maybe_set_bits(value, MAX_ANALYSIS_DEPTH) >> (width - 1) == 0)
    }

    /// Returns the mask of the bits of `value` that are not known to be zero.
    pub fn compute_maybe_set_bits(&self, value: Value, depth: u32) -> u128 {
        let Some(width) = self.get_foldable_width(value) else { return u128::MAX };
        let operand_bits = |index| self.compute_maybe_set_bits(self.get_operand(value, index), depth - 1);
        let amount = || self.get_int_constant(self.get_operand(value, 1)).filter(|&amount| amount < width.into());
        let max_signed = (1 << (width - 1)) - 1;
        let bits = match self[value].op {
            Op::Scalar(bits) => bits.into(),
            Op::Param if self[value].flags.contains(NodeFlags::NON_NEGATIVE) => max_signed,
            _ if depth == 0 => u128::MAX,
            Op::Cast(CastOp::ZExt | CastOp::Trunc) => operand_bits(0),
            Op::Binary(And) => operand_bits(0) & operand_bits(1),
            Op::Binary(Or | Xor) => operand_bits(0) | operand_bits(1),
            Op::Binary(Shl) => amount().map_or(u128::MAX, |amount| operand_bits(0) << amount),
            Op::Binary(LShr) => amount().map_or(u128::MAX, |amount| operand_bits(0) >> amount),
            Op::Select => operand_bits(1) | operand_bits(2),
            Op::Intrinsic(Intrinsic::SMin | Intrinsic::SMax | Intrinsic::UMin | Intrinsic::UMax) => {
                operand_bits(0) | operand_bits(1)
            }
            Op::Binary(UDiv) => fill_lower_bits(operand_bits(0)),
            Op::Binary(URem) => fill_lower_bits(operand_bits(1)),
            Op::Binary(op @ (Add | Mul)) => match operand_bits(1) {
                right if right > max_signed => u128::MAX,
                right => {
                    let left = operand_bits(0);
                    let maximum = if op == Add { left.saturating_add(right) } else { left.saturating_mul(right) };
                    let keeps_sign = left <= max_signed && self[value].flags.contains(NodeFlags::NO_SIGNED_WRAP);
                    fill_lower_bits(if keeps_sign { maximum.min(max_signed) } else { maximum })
                }
            },
            Op::Intrinsic(Intrinsic::CtPop | Intrinsic::Ctlz | Intrinsic::Cttz) => fill_lower_bits(width.into()),
            _ => u128::MAX,
        };
        fold::truncate_bits(bits, width)
    }

    /// Returns `value` without an `or` or `and` that cannot change its bits in `demanded`.
    pub(super) fn strip_undemanded_operation(&self, value: Value, demanded: u128) -> Option<Value> {
        let is_zero = |operand| self.compute_maybe_set_bits(operand, MAX_ANALYSIS_DEPTH) & demanded == 0;
        match (self[value].op, self.get_operands(value)) {
            (Op::Binary(Or), &[left, right]) if is_zero(right) => Some(left),
            (Op::Binary(Or), &[left, right]) if is_zero(left) => Some(right),
            (Op::Binary(And), &[left, right]) => (!self.get_int_constant(right)? & demanded == 0).then_some(left),
            _ => None,
        }
    }

    /// Matches `value` against `source & mask`, which may be written as a truncation and an extension.
    pub(super) fn match_masked_value(&self, value: Value) -> Option<(Value, u128)> {
        if self[value].op != Op::Cast(CastOp::ZExt) {
            return self.match_binary_with_literal(value, And);
        }
        let narrow = self.get_operand(value, 0);
        let source = (self[narrow].op == Op::Cast(CastOp::Trunc)).then(|| self.get_operand(narrow, 0))?;
        let mask = fold::truncate_bits(u128::MAX, self.get_foldable_width(narrow)?);
        (self.get_type(source) == self.get_type(value)).then_some((source, mask))
    }

    /// Finds the value of type `ty` that was shifted and merged into `value` at `bit_offset`, as when a struct is
    /// passed in an integer register.
    pub(super) fn extract_packed_field(
        &mut self,
        value: Value,
        bit_offset: u32,
        ty: Type,
        depth: u32,
    ) -> Option<Value> {
        let (width, field_width) = (self.get_foldable_width(value)?, ty.get_int_width()?);
        if bit_offset + field_width > width {
            return None;
        }
        if let Some(bits) = self.get_int_constant(value) {
            return Some(self.get_literal(ty, bits >> bit_offset));
        }
        if self.get_type(value) == ty {
            return Some(value);
        }
        let depth = depth.checked_sub(1)?;
        let is_known_zero = |index| {
            fold::truncate_bits(
                self.compute_maybe_set_bits(self.get_operand(value, index), depth) >> bit_offset,
                field_width,
            ) == 0
        };
        let amount = || {
            self.get_int_constant(self.get_operand(value, 1))
                .filter(|&amount| amount < width.into())
                .map(|amount| amount as u32)
        };
        let is_field_kept = || {
            let mask = self.get_int_constant(self.get_operand(value, 1));
            mask.is_some_and(|mask| fold::truncate_bits(!mask >> bit_offset, field_width) == 0)
        };
        let (index, bit_offset) = match self[value].op {
            Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc) => (0, bit_offset),
            Op::Binary(Or) if is_known_zero(1) => (0, bit_offset),
            Op::Binary(Or) if is_known_zero(0) => (1, bit_offset),
            Op::Binary(And) if is_field_kept() => (0, bit_offset),
            Op::Binary(Shl) => (0, bit_offset.checked_sub(amount()?)?),
            Op::Binary(LShr) => (0, bit_offset + amount()?),
            _ => return None,
        };
        self.extract_packed_field(self.get_operand(value, index), bit_offset, ty, depth)
    }
}

/// Sets every bit below the highest set bit of `bits`.
fn fill_lower_bits(bits: u128) -> u128 {
    u128::MAX.unbounded_shr(bits.leading_zeros())
}
