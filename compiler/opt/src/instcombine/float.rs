//! Folds `float` and `double` operations where the result is exact. NaN results are left to the target, which determines
//! their payload.

use llc_ir::{BinaryOp, FloatPredicate, Op, Type, Value};

use crate::editor::Editor;

impl Editor<'_> {
    /// Returns the value of a `float` or `double` literal that is neither NaN nor subnormal. The target may be
    /// configured to flush subnormal values to zero.
    pub(super) fn get_float_constant(&self, value: Value) -> Option<f64> {
        let (number, is_subnormal) = match (self[value].op, self.get_type(value)) {
            (Op::Scalar(bits), Type::FLOAT) => {
                (f32::from_bits(bits as u32).into(), f32::from_bits(bits as u32).is_subnormal())
            }
            (Op::Scalar(bits), Type::DOUBLE) => (f64::from_bits(bits), f64::from_bits(bits).is_subnormal()),
            _ => return None,
        };
        (!is_subnormal && !number.is_nan()).then_some(number)
    }

    /// Rounds `number` to `ty`. Returns `None` if the result is not a value that `get_float_constant` accepts.
    pub(super) fn get_float_literal(&mut self, ty: Type, number: f64) -> Option<Value> {
        let bits = if ty == Type::FLOAT { (number as f32).to_bits().into() } else { number.to_bits() };
        let literal = matches!(ty, Type::FLOAT | Type::DOUBLE).then(|| self.get_literal(ty, bits.into()))?;
        self.get_float_constant(literal).map(|_| literal)
    }

    pub(super) fn fold_float_operation(&mut self, inst: Value) -> Option<Value> {
        let (ty, operands) = (self.get_type(inst), self.get_operands(inst));
        let (first, right) = (operands[0], self.get_float_constant(*operands.last()?)?);
        // Rounding twice is exact for these operations, because `double` has over twice the precision of `float`.
        let result = match (self[inst].op, self.get_float_constant(first)) {
            (Op::FNeg, _) => -right,
            (Op::Binary(BinaryOp::FAdd), Some(left)) => left + right,
            (Op::Binary(BinaryOp::FSub), Some(left)) => left - right,
            (Op::Binary(BinaryOp::FMul), Some(left)) => left * right,
            (Op::Binary(BinaryOp::FDiv), Some(left)) => left / right,
            (Op::Binary(BinaryOp::FDiv), None) if right.is_normal() && right.to_bits() << 12 == 0 => {
                let reciprocal = self.get_float_literal(ty, right.recip())?;
                return Some(self.fold_or_emit_with_flags(
                    Op::Binary(BinaryOp::FMul),
                    ty,
                    &[first, reciprocal],
                    self[inst].flags,
                ));
            }
            (Op::FCmp(predicate), Some(left)) => {
                let outcomes = [FloatPredicate::LESS, FloatPredicate::EQUAL, FloatPredicate::GREATER];
                return Some(
                    self.get_bool(predicate.contains(outcomes[(left.partial_cmp(&right)? as i8 + 1) as usize])),
                );
            }
            _ => return None,
        };
        self.get_float_literal(ty, result)
    }
}
