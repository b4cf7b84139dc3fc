//! Algebraic simplification of integer arithmetic.

use llc_ir::BinaryOp::{self, *};
use llc_ir::{CastOp, Intrinsic, NodeFlags, Op, Type, Value, fold};

use super::known_bits::MAX_ANALYSIS_DEPTH;
use crate::editor::Editor;

impl Editor<'_> {
    pub(super) fn fold_binary(&mut self, inst: Value, op: BinaryOp, left: Value, right: Value) -> Option<Value> {
        let (ty, width) = (self.get_type(inst), self.get_foldable_width(inst)?);
        match (self.get_int_constant(left), self.get_int_constant(right)) {
            (Some(left), Some(right)) => {
                fold::evaluate_binary(op, width, left, right).map(|bits| self.get_literal(ty, bits))
            }
            (Some(_), None) if op.is_commutative() => {
                Some(self.fold_or_emit_with_flags(Op::Binary(op), ty, &[right, left], self[inst].flags))
            }
            (None, Some(literal)) => self.fold_with_literal(inst, op, left, literal, width),
            _ if left == right && matches!(op, Sub | Xor) => Some(self.get_literal(ty, 0)),
            _ if left == right && matches!(op, And | Or) => Some(left),
            (Some(0), None) if matches!(op, Shl | LShr | AShr) => Some(self.get_literal(ty, 0)),
            _ => self
                .fold_operand_pair(op, left, right)
                .or_else(|| if op.is_commutative() { self.fold_operand_pair(op, right, left) } else { None }),
        }
    }

    /// Folds `left op right` by the operation that defines an operand.
    fn fold_operand_pair(&mut self, op: BinaryOp, left: Value, right: Value) -> Option<Value> {
        let ty = self.get_type(left);
        match (op, self[left].op, self.get_operands(left)) {
            (Add, Op::Binary(Sub), &[first, second]) if second == right => Some(first),
            (Add, Op::Binary(Sub), &[first, second]) if self.get_int_constant(first) == Some(0) => {
                Some(self.fold_or_emit(Op::Binary(Sub), ty, &[right, second]))
            }
            (Sub, Op::Binary(Add), &[first, second]) | (Xor, Op::Binary(Xor), &[first, second])
                if right == first || right == second =>
            {
                Some(if right == first { second } else { first })
            }
            (Sub, Op::Cast(CastOp::PtrToInt), &[end]) if ty == Type::I64 && self[right].op == self[left].op => {
                self.fold_pointer_difference(end, self.get_operand(right, 0))
            }
            (And | Or | Xor, Op::Cast(CastOp::ZExt), &[first]) if self[right].op == self[left].op => {
                let second = self.get_operand(right, 0);
                ([first, second].map(|source| self.get_type(source)) == [Type::I1; 2]).then(|| {
                    let combined = self.fold_or_emit(Op::Binary(op), Type::I1, &[first, second]);
                    self.emit_int_cast(CastOp::ZExt, combined, ty)
                })
            }
            (Or, Op::Binary(Shl), &[source, amount]) if matches!(ty, Type::I32 | Type::I64) => {
                let (Op::Binary(LShr), &[other, other_amount]) = (self[right].op, self.get_operands(right)) else {
                    return None;
                };
                let width = self.get_foldable_width(left).filter(|_| other == source)?;
                let (intrinsic, amount) = match () {
                    () if self.is_complementary_amount(amount, other_amount, width) => (Intrinsic::FShl, amount),
                    () if self.is_complementary_amount(other_amount, amount, width) => (Intrinsic::FShr, other_amount),
                    () => return None,
                };
                Some(self.fold_or_emit(Op::Intrinsic(intrinsic), ty, &[source, source, amount]))
            }
            (And | Or, Op::ICmp(_), _) if self.allows_late_folds => {
                let is_in_range = self.emit_range_test([left, right].map(|condition| (condition, op == And)))?;
                Some(if op == And { is_in_range } else { self.emit_not(is_in_range) })
            }
            (Or, Op::Binary(And), _) => {
                let [(source, first_mask), (other, second_mask)] =
                    [self.match_masked_value(left)?, self.match_masked_value(right)?];
                (source == other).then(|| self.emit_binary_with_literal(And, source, first_mask | second_mask))
            }
            _ => None,
        }
    }

    /// Whether the sum of the shift amounts `first` and `second` is a multiple of `width`, a power of two.
    fn is_complementary_amount(&self, first: Value, second: Value, width: u32) -> bool {
        let mask = u128::from(width - 1);
        let strip_extension = |amount: Value| {
            let is_extension = self[amount].op == Op::Cast(CastOp::ZExt)
                && self.get_foldable_width(self.get_operand(amount, 0)) >= Some(u8::BITS);
            if is_extension { self.get_operand(amount, 0) } else { amount }
        };
        let [first, second] = [first, second].map(strip_extension).map(|amount| {
            self.match_binary_with_literal(amount, And).filter(|inner| inner.1 == mask).map_or(amount, |inner| inner.0)
        });
        let is_multiple = |bits: Option<u128>| bits.is_some_and(|bits| bits & mask == 0);
        match (self[second].op, self.get_operands(second)) {
            (Op::Binary(Sub), &[minuend, subtrahend]) => {
                let masked = self.match_binary_with_literal(subtrahend, And);
                (subtrahend == first || masked == Some((first, mask))) && is_multiple(self.get_int_constant(minuend))
            }
            _ => is_multiple(self.get_scalar_bits(first).zip(self.get_scalar_bits(second)).map(|(a, b)| a + b)),
        }
    }

    fn fold_with_literal(&mut self, inst: Value, op: BinaryOp, left: Value, right: u128, width: u32) -> Option<Value> {
        let (ty, all_ones) = (self.get_type(inst), fold::truncate_bits(u128::MAX, width));
        let log2 = right.is_power_of_two().then(|| u128::from(right.trailing_zeros()));
        let exact = self[inst].flags.contains(NodeFlags::EXACT);
        // Negating the minimum signed value, or shifting into the sign bit, changes which operands overflow.
        let signed_wrap_flag =
            if right == 1 << (width - 1) { NodeFlags::empty() } else { self[inst].flags & NodeFlags::NO_SIGNED_WRAP };
        Some(match (op, right) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, 0) | (Mul | UDiv | SDiv, 1) => left,
            (Mul, 0) => self.get_literal(ty, 0),
            (Or, _) if right == all_ones => self.get_literal(ty, all_ones),
            (Sub, _) => self.emit_flagged_binary(Add, left, right.wrapping_neg(), signed_wrap_flag),
            (Mul, _) if let Some(dividend) = self.match_exact_division(left, SDiv, right) => dividend,
            (Mul, _)
                if log2.is_none()
                    && let Some((source, amount)) = self.match_binary_with_literal(left, Shl)
                    && amount < width.into()
                    && signed_wrap_flag.is_empty() =>
            {
                self.emit_binary_with_literal(Mul, source, right << amount)
            }
            (Mul, _) => self.emit_flagged_binary(Shl, left, log2?, signed_wrap_flag),
            (Shl | LShr | AShr, _) if right < width.into() => self.fold_shift(op, left, right, width)?,
            (SDiv | SRem, _) if right <= all_ones >> 1 && self.is_known_non_negative(left) => {
                self.emit_binary_with_literal(if op == SDiv { UDiv } else { URem }, left, right)
            }
            (UDiv, _) => self.emit_binary_with_literal(LShr, left, log2?),
            (SDiv, _) if exact && right <= all_ones >> 1 => {
                self.emit_flagged_binary(AShr, left, log2?, NodeFlags::EXACT)
            }
            (URem, _) => self.emit_binary_with_literal(And, left, log2.map(|_| right - 1)?),
            (And, _) => match self.compute_maybe_set_bits(left, MAX_ANALYSIS_DEPTH) {
                bits if bits & right == 0 => self.get_literal(ty, 0),
                bits if bits & !right == 0 => left,
                _ if let Some(source) = self.strip_undemanded_operation(left, right) => {
                    self.emit_binary_with_literal(And, source, right)
                }
                _ => self.reassociate_constants(op, left, right, width)?,
            },
            (Xor, 1) if ty == Type::I1 && !self[left].flags.contains(NodeFlags::STRICT) => {
                let inverse_op = match self[left].op {
                    Op::ICmp(predicate) => Op::ICmp(predicate.get_inverse()),
                    Op::FCmp(predicate) => Op::FCmp(predicate.complement()),
                    _ => return self.reassociate_constants(op, left, right, width),
                };
                self.fold_or_emit(inverse_op, ty, &[self.get_operand(left, 0), self.get_operand(left, 1)])
            }
            (Add, _) if let Some((inner, addend)) = self.match_binary_with_literal(left, Add) => {
                let sum = fold::sign_extend(addend, width).wrapping_add(fold::sign_extend(right, width));
                let is_exact_sum = width < 128 && fold::sign_extend(sum as u128, width) == sum;
                let flags = if is_exact_sum {
                    self[inst].flags & self[left].flags & NodeFlags::NO_SIGNED_WRAP
                } else {
                    NodeFlags::empty()
                };
                self.emit_flagged_binary(Add, inner, sum as u128, flags)
            }
            (Or | Xor, _) => self.reassociate_constants(op, left, right, width)?,
            _ => return None,
        })
    }

    fn fold_shift(&mut self, op: BinaryOp, left: Value, amount: u128, width: u32) -> Option<Value> {
        let all_ones = fold::truncate_bits(u128::MAX, width);
        if let Some((source, inner_amount)) = self.match_binary_with_literal(left, op) {
            let total = inner_amount.checked_add(amount).filter(|&total| total < width.into())?;
            return Some(self.emit_binary_with_literal(op, source, total));
        }
        let match_inverse = |inverse| {
            self.match_binary_with_literal(left, inverse).filter(|inner| inner.1 == amount).map(|inner| inner.0)
        };
        match op {
            Shl => {
                let source = match_inverse(LShr).or(match_inverse(AShr))?;
                let is_exact = self[left].flags.contains(NodeFlags::EXACT);
                Some(if is_exact { source } else { self.emit_binary_with_literal(And, source, all_ones << amount) })
            }
            LShr if let Some(source) = match_inverse(Shl) => {
                Some(self.emit_binary_with_literal(And, source, all_ones >> amount))
            }
            LShr if let Some(source) = self.strip_undemanded_operation(left, all_ones >> amount << amount) => {
                Some(self.emit_binary_with_literal(LShr, source, amount))
            }
            LShr => (self.compute_maybe_set_bits(left, MAX_ANALYSIS_DEPTH) >> amount == 0)
                .then(|| self.get_literal(self.get_type(left), 0)),
            _ if self.is_known_non_negative(left) => Some(self.emit_binary_with_literal(LShr, left, amount)),
            _ => match_inverse(Shl).filter(|_| self[left].flags.contains(NodeFlags::NO_SIGNED_WRAP)),
        }
    }

    /// Returns `x` if `value` is the exact division `x op divisor`.
    fn match_exact_division(&self, value: Value, op: BinaryOp, divisor: u128) -> Option<Value> {
        let (dividend, literal) = self.match_binary_with_literal(value, op)?;
        (literal == divisor && self[value].flags.contains(NodeFlags::EXACT)).then_some(dividend)
    }

    /// Rewrites `(x op a) op b` as `x op (a op b)`.
    fn reassociate_constants(&mut self, op: BinaryOp, left: Value, right: u128, width: u32) -> Option<Value> {
        let (inner, inner_constant) = self.match_binary_with_literal(left, op)?;
        Some(self.emit_binary_with_literal(op, inner, fold::evaluate_binary(op, width, inner_constant, right)?))
    }
}
