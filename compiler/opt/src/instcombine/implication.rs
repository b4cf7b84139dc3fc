//! Decides comparisons from value ranges and dominating conditions.

use llc_ir::IntPredicate::{self, *};
use llc_ir::{BinaryOp, CastOp, Op, Type, Value, fold};

use super::compare::get_truth_table;
use super::known_bits::MAX_ANALYSIS_DEPTH;
use crate::editor::Editor;

/// The maximum nesting of `and` and `or` that is searched in a condition.
const MAX_CONDITION_DEPTH: u32 = 2;

/// The operand of a branch or switch, whose value is known because one edge was taken.
#[derive(Clone, Copy)]
pub struct DominatingCondition {
    pub value: Value,
    pub bits: u64,
}

/// A non-empty inclusive range of integers, which may wrap around.
#[derive(Clone, Copy)]
pub(super) struct IntRange {
    first: u128,
    last: u128,
    width: u32,
}

impl IntRange {
    /// Returns the values `x` for which `x predicate literal` holds, or `None` if there are none.
    fn from_comparison(predicate: IntPredicate, literal: u128, width: u32) -> Option<Self> {
        let minimum: u128 = if predicate.is_signed() { 1 << (width - 1) } else { 0 };
        let maximum = fold::truncate_bits(minimum.wrapping_sub(1), width);
        let (first, last) = match predicate {
            Eq => (literal, literal),
            Ne => (literal.wrapping_add(1), literal.wrapping_sub(1)),
            Ult | Slt => (literal != minimum).then_some((minimum, literal.wrapping_sub(1)))?,
            Ule | Sle => (minimum, literal),
            Ugt | Sgt => (literal != maximum).then_some((literal.wrapping_add(1), maximum))?,
            Uge | Sge => (literal, maximum),
        };
        Some(Self { first, last, width })
    }

    pub fn from_value(editor: &Editor, value: Value, width: u32) -> Self {
        let get_source_width = || editor.get_foldable_width(editor.get_operand(value, 0));
        let (first, last) = match editor[value].op {
            Op::Cast(CastOp::SExt) if let Some(source_width) = get_source_width() => {
                (u128::MAX << (source_width - 1), (1 << (source_width - 1)) - 1)
            }
            Op::Binary(BinaryOp::URem)
                if let Some(divisor @ 1..) = editor.get_int_constant(editor.get_operand(value, 1)) =>
            {
                (0, divisor - 1)
            }
            _ => (0, editor.compute_maybe_set_bits(value, MAX_ANALYSIS_DEPTH)),
        };
        Self { first, last, width }
    }

    fn contains_range(self, inner: Self) -> bool {
        let [first, last, own_last] = [inner.first, inner.last, self.last]
            .map(|bound| fold::truncate_bits(bound.wrapping_sub(self.first), self.width));
        first <= last && last <= own_last
    }

    /// Returns `None` if the intersection is empty or is not one range.
    fn intersect_range(self, other: Self) -> Option<Self> {
        let [first, last, own_last] = [other.first, other.last, self.last]
            .map(|bound| fold::truncate_bits(bound.wrapping_sub(self.first), self.width));
        let (first, last) = match (first <= last, first <= own_last) {
            (true, true) => (first, last.min(own_last)),
            (false, false) => (0, last.min(own_last)),
            _ => return None,
        };
        Some(Self { first: first.wrapping_add(self.first), last: last.wrapping_add(self.first), width: self.width })
    }

    /// Returns the result of `x predicate literal` if it is the same for every `x` in the range.
    pub fn evaluate_icmp(self, predicate: IntPredicate, literal: u128) -> Option<bool> {
        let [if_true, if_false] =
            [predicate, predicate.get_inverse()].map(|predicate| Self::from_comparison(predicate, literal, self.width));
        match (if_true, if_false) {
            (Some(if_true), Some(if_false)) => {
                (if_true.contains_range(self) || if_false.contains_range(self)).then(|| if_true.contains_range(self))
            }
            _ => Some(if_true.is_some()),
        }
    }
}

impl Editor<'_> {
    /// Emits one comparison that holds if each of `conditions` has its outcome, if they confine one value to a range.
    pub fn emit_range_test(&mut self, conditions: [(Value, bool); 2]) -> Option<Value> {
        let [first, second] = conditions.map(|(condition, outcome)| {
            let (Op::ICmp(predicate), &[value, bound]) = (self[condition].op, self.get_operands(condition)) else {
                return None;
            };
            let predicate = if outcome { predicate } else { predicate.get_inverse() };
            let width = self.get_type(value).get_int_width().filter(|width| (2..=64).contains(width))?;
            Some((value, IntRange::from_comparison(predicate, self.get_scalar_bits(bound)?, width)?))
        });
        let ((value, first), (other, second)) = (first?, second?);
        let range = (value == other).then(|| first.intersect_range(second))??;
        let relative = self.emit_binary_with_literal(BinaryOp::Sub, value, range.first);
        let span = self.get_literal(self.get_type(value), range.last.wrapping_sub(range.first));
        Some(self.emit_icmp(Ule, relative, span))
    }

    /// Applies `query` to `known`, and to the operands of an `and` that is true or an `or` that is false.
    fn search_condition<T>(
        &self,
        known: DominatingCondition,
        depth: u32,
        query: &impl Fn(DominatingCondition) -> Option<T>,
    ) -> Option<T> {
        query(known).or_else(|| match (self[known.value].op, known.bits) {
            (Op::Binary(BinaryOp::And), 1) | (Op::Binary(BinaryOp::Or), 0)
                if depth > 0 && self.get_type(known.value) == Type::I1 =>
            {
                let mut operands = self.get_operands(known.value).iter();
                operands
                    .find_map(|&value| self.search_condition(DominatingCondition { value, ..known }, depth - 1, query))
            }
            _ => None,
        })
    }

    /// Returns the bits of `value` if `known` determines them.
    pub fn find_implied_value(&self, known: DominatingCondition, value: Value) -> Option<u128> {
        self.search_condition(known, MAX_CONDITION_DEPTH, &|known| match (
            self[known.value].op,
            known.bits,
            self.get_operands(known.value),
        ) {
            _ if known.value == value => Some(known.bits.into()),
            (Op::ICmp(Eq), 1, &[left, right]) | (Op::ICmp(Ne), 0, &[left, right]) if left == value => {
                self.get_scalar_bits(right)
            }
            _ => None,
        })
    }

    /// Returns the result of the comparison if `known` implies it.
    pub fn evaluate_implied_icmp(
        &self,
        known: DominatingCondition,
        predicate: IntPredicate,
        left: Value,
        right: Value,
    ) -> Option<bool> {
        self.search_condition(known, MAX_CONDITION_DEPTH, &|known| {
            if known.value == left {
                return Some(fold::evaluate_icmp(
                    predicate,
                    self.get_foldable_width(left)?,
                    known.bits.into(),
                    self.get_int_constant(right)?,
                ));
            }
            let (Op::ICmp(known_predicate), &[first, second]) = (self[known.value].op, self.get_operands(known.value))
            else {
                return None;
            };
            let known_predicate = if known.bits != 0 { known_predicate } else { known_predicate.get_inverse() };
            let (known_predicate, bound) = match left {
                _ if left == first => (known_predicate, second),
                _ if left == second => (known_predicate.get_swapped(), first),
                _ => return None,
            };
            if bound == right
                && let Some(result) = compare_predicates(known_predicate, predicate)
            {
                return Some(result);
            }
            let (width, literal) = (self.get_foldable_width(left)?, self.get_int_constant(right)?);
            // A strict inequality with any bound excludes one extreme value.
            let bound = self.get_int_constant(bound).or(match known_predicate {
                Ugt => Some(0),
                Sgt => Some(1 << (width - 1)),
                Slt => Some((1 << (width - 1)) - 1),
                Ult => Some(fold::truncate_bits(u128::MAX, width)),
                _ => None,
            })?;
            IntRange::from_comparison(known_predicate, bound, width)?.evaluate_icmp(predicate, literal)
        })
    }
}

/// Returns the result of `predicate` for two operands that satisfy `known_predicate`, if that determines it.
fn compare_predicates(known_predicate: IntPredicate, predicate: IntPredicate) -> Option<bool> {
    let is_equality = |predicate| matches!(predicate, Eq | Ne);
    if known_predicate.is_signed() != predicate.is_signed() && !is_equality(known_predicate) && !is_equality(predicate)
    {
        return None;
    }
    let mut outcomes = get_truth_table(known_predicate)
        .into_iter()
        .zip(get_truth_table(predicate))
        .filter(|pair| pair.0)
        .map(|pair| pair.1);
    let outcome = outcomes.next()?;
    outcomes.all(|other| other == outcome).then_some(outcome)
}
