//! Folds integer comparisons.

use llc_ir::IntPredicate::{self, *};
use llc_ir::{BinaryOp, CastOp, Intrinsic, Linkage, Op, Type, Value, fold};

use super::implication::IntRange;
use crate::editor::Editor;

impl Editor<'_> {
    pub(super) fn fold_compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<Value> {
        if let Some(result) = self.try_evaluate_icmp(predicate, left, right) {
            return Some(self.get_bool(result));
        }
        if self.get_int_constant(left).is_some() {
            return Some(self.emit_icmp(predicate.get_swapped(), right, left));
        }
        let width = self.get_foldable_width(right)?;
        let Some(literal) = self.get_int_constant(right) else {
            return self.fold_compare_of_casts(predicate, left, right);
        };
        let evaluate_for =
            |bits: u128| fold::evaluate_icmp(predicate, width, fold::truncate_bits(bits, width), literal);
        match (self[left].op, self.get_operands(left)) {
            _ if width == 1 => Some(self.select_bool(left, evaluate_for(1), evaluate_for(0))),
            _ if let (Ugt | Ule, 0) | (Uge | Ult, 1) = (predicate, literal) => {
                let zero = self.get_literal(self.get_type(left), 0);
                Some(self.emit_icmp(if matches!(predicate, Ugt | Uge) { Ne } else { Eq }, left, zero))
            }
            (Op::Cast(CastOp::ZExt), &[source]) if self.get_type(source) == Type::I1 => {
                Some(self.select_bool(source, evaluate_for(1), evaluate_for(0)))
            }
            (Op::Select, &[condition, true_value, false_value]) => {
                let results = [true_value, false_value].map(|value| self.try_evaluate_icmp(predicate, value, right));
                if let [Some(if_true), Some(if_false)] = results {
                    return Some(self.select_bool(condition, if_true, if_false));
                }
                // A select of literals inside a select with a literal is a three-way comparison.
                let is_foldable = |value| self.get_int_constant(value).is_some();
                let is_foldable_select = |value: Value| {
                    self[value].op == Op::Select && self.get_operands(value)[1..].iter().all(|&arm| is_foldable(arm))
                };
                let is_three_way =
                    [true_value, false_value].into_iter().all(|value| is_foldable(value) || is_foldable_select(value));
                // An optional value is tested against the literal that stands for its absence.
                let is_sentinel = matches!(predicate, Eq | Ne) && (true_value == right || false_value == right);
                (is_three_way || is_sentinel).then(|| {
                    let [if_true, if_false] =
                        [true_value, false_value].map(|value| self.emit_icmp(predicate, value, right));
                    self.fold_or_emit(Op::Select, Type::I1, &[condition, if_true, if_false])
                })
            }
            (Op::Cast(cast @ (CastOp::ZExt | CastOp::SExt)), &[source]) => {
                let narrow_literal = fold::truncate_bits(literal, self.get_foldable_width(source)?);
                if self.evaluate_cast(cast, narrow_literal, self.get_type(source), self.get_type(left))? != literal {
                    return matches!(predicate, Eq | Ne).then(|| self.get_bool(predicate == Ne));
                }
                let narrow_literal = self.get_literal(self.get_type(source), narrow_literal);
                Some(self.emit_icmp(get_narrow_predicate(predicate, cast), source, narrow_literal))
            }
            (Op::Binary(BinaryOp::Sub), &[first, second])
                if let Some((predicate, operands)) = self.match_three_way_difference(first, second) =>
            {
                let equivalent_predicate = find_predicate([u128::MAX, 0, 1].map(evaluate_for), predicate.is_signed())?;
                Some(self.emit_icmp(equivalent_predicate, operands[0], operands[1]))
            }
            (Op::Binary(BinaryOp::Sub | BinaryOp::Xor), &[first, second])
                if literal == 0 && matches!(predicate, Eq | Ne) =>
            {
                Some(self.emit_icmp(predicate, first, second))
            }
            (Op::Cast(CastOp::PtrToInt | CastOp::IntToPtr), &[source])
                if self.get_foldable_width(source) == Some(width) =>
            {
                let literal = self.get_literal(self.get_type(source), literal);
                Some(self.emit_icmp(predicate, source, literal))
            }
            (Op::Intrinsic(three_way_compare @ (Intrinsic::SCmp | Intrinsic::UCmp)), &[first, second]) => {
                let equivalent_predicate =
                    find_predicate([u128::MAX, 0, 1].map(evaluate_for), three_way_compare == Intrinsic::SCmp)?;
                Some(self.emit_icmp(equivalent_predicate, first, second))
            }
            _ => None,
        }
    }

    /// Compares the sources of two equal extensions or pointer casts.
    fn fold_compare_of_casts(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<Value> {
        let Op::Cast(cast @ (CastOp::ZExt | CastOp::SExt | CastOp::PtrToInt)) = self[left].op else { return None };
        let (first, second) = (self.get_operand(left, 0), *self.get_operands(right).first()?);
        let is_lossless =
            cast != CastOp::PtrToInt || (self.get_type(first), self.get_type(left)) == (Type::PTR, Type::I64);
        (self[right].op == self[left].op && self.get_type(first) == self.get_type(second) && is_lossless)
            .then(|| self.emit_icmp(get_narrow_predicate(predicate, cast), first, second))
    }

    /// Matches `zext (a > b) - zext (a < b)`, and returns the first predicate, `a` and `b`.
    fn match_three_way_difference(&self, minuend: Value, subtrahend: Value) -> Option<(IntPredicate, [Value; 2])> {
        let [first, second] = [minuend, subtrahend].map(|value| {
            let source = (self[value].op == Op::Cast(CastOp::ZExt)).then(|| self.get_operand(value, 0))?;
            let (Op::ICmp(predicate), &[left, right]) = (self[source].op, self.get_operands(source)) else {
                return None;
            };
            Some((predicate, [left, right]))
        });
        first.filter(|first| matches!(first.0, Sgt | Ugt) && second == Some((first.0.get_swapped(), first.1)))
    }

    pub fn emit_icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.fold_or_emit(Op::ICmp(predicate), Type::I1, &[left, right])
    }

    fn select_bool(&mut self, condition: Value, if_true: bool, if_false: bool) -> Value {
        match (if_true, if_false) {
            (true, false) => condition,
            (false, true) => self.emit_not(condition),
            (result, _) => self.get_bool(result),
        }
    }

    /// Returns the result of the comparison if `left` and `right` alone determine it.
    pub fn try_evaluate_icmp(&self, predicate: IntPredicate, left: Value, right: Value) -> Option<bool> {
        let width = self.get_foldable_width(left)?;
        match (self.get_int_constant(left), self.get_int_constant(right)) {
            (Some(left), Some(right)) => Some(fold::evaluate_icmp(predicate, width, left, right)),
            _ if left == right => Some(get_truth_table(predicate)[1]),
            (_, Some(0)) if matches!(predicate, Eq | Ne) && self.is_known_non_null(left) => Some(predicate == Ne),
            (_, Some(literal)) => IntRange::from_value(self, left, width).evaluate_icmp(predicate, literal),
            _ if matches!(predicate, Eq | Ne) => {
                let [first, second] = [left, right].map(|pointer| self.split_address(pointer));
                (first.0 == second.0).then_some((first.1 == second.1) == (predicate == Eq))
            }
            _ => None,
        }
    }

    fn is_known_non_null(&self, pointer: Value) -> bool {
        match self[pointer].op {
            Op::Alloca { .. } => true,
            Op::Offset(_) => self.is_dereferenceable(pointer, 1),
            Op::Global { global, offset: 0 } => {
                let global = &self.module.globals[global];
                let is_object = global.as_variable().is_some() || global.as_function().is_some();
                is_object && global.is_definition && global.linkage != Linkage::AvailableExternally
            }
            _ => false,
        }
    }
}

/// Returns the result of `predicate` for a first operand that is less than, equal to and greater than the second.
pub(super) fn get_truth_table(predicate: IntPredicate) -> [bool; 3] {
    [0, 1, 2].map(|left| fold::evaluate_icmp(predicate, 8, left, 1))
}

/// Returns the predicate with the truth table `outcomes`.
fn find_predicate(outcomes: [bool; 3], is_signed: bool) -> Option<IntPredicate> {
    let candidates = if is_signed { [Eq, Ne, Slt, Sle, Sgt, Sge] } else { [Eq, Ne, Ult, Ule, Ugt, Uge] };
    candidates.into_iter().find(|&candidate| get_truth_table(candidate) == outcomes)
}

/// Returns the predicate that compares two values as `predicate` compares their extensions by `cast`.
fn get_narrow_predicate(predicate: IntPredicate, cast: CastOp) -> IntPredicate {
    match (cast, predicate) {
        (CastOp::ZExt, Slt) => Ult,
        (CastOp::ZExt, Sle) => Ule,
        (CastOp::ZExt, Sgt) => Ugt,
        (CastOp::ZExt, Sge) => Uge,
        _ => predicate,
    }
}
