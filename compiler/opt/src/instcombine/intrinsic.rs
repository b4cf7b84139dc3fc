//! Folds integer intrinsics.

use llc_ir::Intrinsic::{self, *};
use llc_ir::{BinaryOp, IntPredicate, Op, Type, Value, fold};

use crate::editor::Editor;

impl Editor<'_> {
    pub(super) fn fold_intrinsic(&mut self, inst: Value, intrinsic: Intrinsic) -> Option<Value> {
        let (ty, &first) = (self.get_type(inst), self.get_operands(inst).first()?);
        if intrinsic == IsConstant {
            return self.get_scalar_bits(first).map(|_| self.get_bool(true));
        }
        let (left, width) = (self.get_int_constant(first)?, self.get_foldable_width(first)?);
        let right = self.get_operands(inst).get(1).and_then(|&right| self.get_int_constant(right));
        let to_signed = |bits| fold::sign_extend(bits, width);
        let bits = match intrinsic {
            CtPop => left.count_ones().into(),
            Ctlz => (left.leading_zeros() - (128 - width)).into(),
            Cttz => left.trailing_zeros().min(width).into(),
            BSwap => left.swap_bytes() >> (128 - width),
            Abs => to_signed(left).unsigned_abs(),
            UMin => left.min(right?),
            UMax => left.max(right?),
            SMin => to_signed(left).min(to_signed(right?)) as u128,
            SMax => to_signed(left).max(to_signed(right?)) as u128,
            UCmp => left.cmp(&right?) as i128 as u128,
            SCmp => to_signed(left).cmp(&to_signed(right?)) as i128 as u128,
            USubSat => left.saturating_sub(right?),
            UAddSat => left.saturating_add(right?).min(fold::truncate_bits(u128::MAX, width)),
            _ => return None,
        };
        self.get_foldable_width(inst).map(|_| self.get_literal(ty, bits))
    }

    /// Returns the intrinsic that is equivalent to selecting between the two operands of the comparison `condition`.
    pub(super) fn match_min_max(&self, condition: Value, true_value: Value, false_value: Value) -> Option<Intrinsic> {
        use IntPredicate::*;
        let Op::ICmp(predicate) = self[condition].op else { return None };
        let predicate = match self.get_operands(condition) {
            _ if !matches!(self.get_type(true_value), Type::I8 | Type::I16 | Type::I32 | Type::I64) => return None,
            operands if operands == [true_value, false_value] => predicate,
            operands if operands == [false_value, true_value] => predicate.get_swapped(),
            _ => return None,
        };
        match predicate {
            Slt | Sle => Some(SMin),
            Sgt | Sge => Some(SMax),
            Ult | Ule => Some(UMin),
            Ugt | Uge => Some(UMax),
            Eq | Ne => None,
        }
    }

    /// Folds the result, or the overflow flag if `is_flag` is set, of the `with.overflow` intrinsic `inst`.
    pub(super) fn fold_overflow_result(&mut self, inst: Value, intrinsic: Intrinsic, is_flag: bool) -> Option<Value> {
        let op = match intrinsic {
            SAddOverflow | UAddOverflow => BinaryOp::Add,
            SSubOverflow | USubOverflow => BinaryOp::Sub,
            SMulOverflow | UMulOverflow => BinaryOp::Mul,
            _ => return None,
        };
        let (mut left, mut right) = (self.get_operand(inst, 0), self.get_operand(inst, 1));
        if op.is_commutative() && self.get_int_constant(right).is_none() {
            (left, right) = (right, left);
        }
        let (width, right) =
            (self.get_foldable_width(left).filter(|width| (2..=64).contains(width))?, self.get_int_constant(right)?);
        let is_signed = matches!(intrinsic, SAddOverflow | SSubOverflow | SMulOverflow);
        let extend =
            |bits| if is_signed { fold::sign_extend(bits, width) as u128 } else { fold::truncate_bits(bits, width) };
        let overflows = match self.get_int_constant(left) {
            Some(left) => {
                fold::evaluate_binary(op, 128, extend(left), extend(right)).map(|exact| extend(exact) != exact)?
            }
            None if right <= u128::from(op == BinaryOp::Mul) => false,
            None => return None,
        };
        Some(if is_flag { self.get_bool(overflows) } else { self.emit_binary_with_literal(op, left, right) })
    }
}
