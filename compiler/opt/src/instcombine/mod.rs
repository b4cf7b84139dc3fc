//! Instruction combining: constant folding and algebraic simplification of single instructions.
//!
//! Each rule returns an existing value or emits simpler instructions. The result of an operation that violates `nsw` or
//! `exact` is treated as an arbitrary value, which never makes other behaviour undefined.

mod address;
mod aggregate;
mod arithmetic;
mod cast;
mod compare;
mod float;
mod implication;
mod intrinsic;
mod known_bits;

use llc_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, NodeFlags, Op, Type, Value};

pub use self::implication::DominatingCondition;
pub use self::known_bits::MAX_ANALYSIS_DEPTH;
use crate::editor::Editor;

impl Editor<'_> {
    /// Returns a simpler value equivalent to the result of `inst`, which must not be a strict floating-point operation.
    pub fn fold_instruction(&mut self, inst: Value) -> Option<Value> {
        let ty = self.get_type(inst);
        match (self[inst].op, self.get_operands(inst)) {
            (Op::Binary(op), _) if op.is_float() => self.fold_float_operation(inst),
            (Op::Binary(op), &[left, right]) => self.fold_binary(inst, op, left, right),
            (Op::ICmp(predicate), &[left, right]) if ty == Type::I1 => self.fold_compare(predicate, left, right),
            (Op::Cast(op), &[value]) => self.fold_cast(op, value, ty),
            (Op::Select, &[condition, true_value, false_value]) => self.fold_select(condition, true_value, false_value),
            (Op::Freeze, &[value]) => self.get_int_constant(value).map(|bits| self.get_literal(ty, bits)),
            (Op::Offset(byte_offset), &[base]) if ty == Type::PTR => self.fold_offset(base, byte_offset),
            (Op::Index { scale }, &[base, index]) if ty == Type::PTR => self.fold_index(base, index, scale),
            (Op::ExtractElement, &[vector, index]) => self.fold_extract_element(vector, index, ty),
            (Op::InsertElement, _) => self.fold_inserted_splat(inst),
            (Op::InsertValue(path), &[aggregate, member]) => self.fold_rebuilt_pair(aggregate, member, path, ty),
            (Op::FNeg | Op::FCmp(_), _) => self.fold_float_operation(inst),
            (Op::ExtractValue(path), &[aggregate]) => self.fold_extract_value(aggregate, path, ty),
            (Op::Load(access), &[address]) if access.is_simple() => {
                self.fold_load(address, ty).or_else(|| self.speculate_load(inst, address))
            }
            (Op::Intrinsic(intrinsic), _) => self.fold_intrinsic(inst, intrinsic),
            _ => None,
        }
    }

    /// Returns the bit width of `value` if it is an integer of at most 128 bits or a pointer in address space 0.
    #[inline]
    pub fn get_foldable_width(&self, value: Value) -> Option<u32> {
        let ty = self.get_type(value);
        if ty == Type::PTR { Some(64) } else { ty.get_int_width().filter(|&bits| bits <= 128) }
    }

    /// Returns the bits of an integer or pointer literal. `undef` is treated as zero.
    #[inline]
    pub fn get_int_constant(&self, value: Value) -> Option<u128> {
        let bits = if self.is_undef(value) { 0 } else { self.get_scalar_bits(value)? };
        self.get_foldable_width(value).map(|_| bits)
    }

    /// Matches `value` against `left op literal`, and returns `left` and the literal.
    pub fn match_binary_with_literal(&self, value: Value, op: BinaryOp) -> Option<(Value, u128)> {
        match (self[value].op, self.get_operands(value)) {
            (Op::Binary(actual_op), &[left, right]) if actual_op == op => Some((left, self.get_int_constant(right)?)),
            _ => None,
        }
    }

    /// Returns `x` if `condition` is `xor x, 1`.
    pub fn match_not(&self, condition: Value) -> Option<Value> {
        self.match_binary_with_literal(condition, BinaryOp::Xor)
            .filter(|operands| operands.1 == 1)
            .map(|operands| operands.0)
    }

    pub fn emit_not(&mut self, condition: Value) -> Value {
        self.emit_binary_with_literal(BinaryOp::Xor, condition, 1)
    }

    pub fn emit_binary_with_literal(&mut self, op: BinaryOp, left: Value, right: u128) -> Value {
        self.emit_flagged_binary(op, left, right, NodeFlags::empty())
    }

    fn emit_flagged_binary(&mut self, op: BinaryOp, left: Value, right: u128, flags: NodeFlags) -> Value {
        let ty = self.get_type(left);
        let right = self.get_literal(ty, right);
        self.fold_or_emit_with_flags(Op::Binary(op), ty, &[left, right], flags)
    }

    /// Whether `condition` compares `first` with `second`, in either order.
    pub fn is_comparison_of(&self, condition: Value, [first, second]: [Value; 2]) -> bool {
        let operands = self.get_operands(condition);
        matches!(self[condition].op, Op::ICmp(_) | Op::FCmp(_))
            && (operands == [first, second] || operands == [second, first])
    }

    fn fold_select_of_compared_values(&mut self, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
        if !self.is_comparison_of(condition, [if_true, if_false]) {
            return None;
        }
        let (ty, [left, right]) = (self.get_type(if_true), [0, 1].map(|index| self.get_operand(condition, index)));
        // Equal pointers may belong to different objects, unless they are null.
        let is_interchangeable = ty.is_int() || self.get_scalar_bits(right) == Some(0);
        match self[condition].op {
            Op::ICmp(IntPredicate::Eq) if is_interchangeable => Some(if_false),
            Op::ICmp(IntPredicate::Ne) if is_interchangeable => Some(if_true),
            // Instruction selection recognises a minimum or maximum only by `<`.
            Op::FCmp(FloatPredicate::GREATER) if !self[condition].flags.contains(NodeFlags::STRICT) => {
                let swapped = self.fold_or_emit(Op::FCmp(FloatPredicate::LESS), Type::I1, &[right, left]);
                Some(self.fold_or_emit(Op::Select, ty, &[swapped, if_true, if_false]))
            }
            _ => None,
        }
    }

    /// Selects before the extension, if one arm is an extended `i1` and the other is 0 or 1.
    fn fold_select_of_booleans(&mut self, condition: Value, arms: [Value; 2]) -> Option<Value> {
        let is_extension =
            |arm: Value| self[arm].op == Op::Cast(CastOp::ZExt) && self.get_type(self.get_operand(arm, 0)) == Type::I1;
        let is_literal = |arm: Value| self.get_scalar_bits(arm).is_some_and(|bits| bits <= 1);
        (is_extension(arms[0]) && is_literal(arms[1]) || is_literal(arms[0]) && is_extension(arms[1])).then(|| {
            let [if_true, if_false] = arms.map(|arm| self.emit_int_cast(CastOp::ZExt, arm, Type::I1));
            let selected = self.fold_or_emit(Op::Select, Type::I1, &[condition, if_true, if_false]);
            self.emit_int_cast(CastOp::ZExt, selected, self.get_type(arms[0]))
        })
    }

    fn fold_select(&mut self, condition: Value, true_value: Value, false_value: Value) -> Option<Value> {
        let ty = self.get_type(true_value);
        if let Some(condition_bits) = self.get_int_constant(condition) {
            return Some(if condition_bits != 0 { true_value } else { false_value });
        }
        if true_value == false_value || self.is_undef(false_value) {
            return Some(true_value);
        }
        if self.is_undef(true_value) {
            return Some(false_value);
        }
        if self.get_type(condition) != Type::I1 {
            return None;
        }
        if let Some(folded) = self.fold_select_of_compared_values(condition, true_value, false_value) {
            return Some(folded);
        }
        if !ty.is_int() {
            return None;
        }
        if let Some(intrinsic) = self.match_min_max(condition, true_value, false_value) {
            return Some(self.fold_or_emit(Op::Intrinsic(intrinsic), ty, &[true_value, false_value]));
        }
        if self.allows_late_folds
            && ty != Type::I1
            && self.match_binary_with_literal(true_value, BinaryOp::Add) == Some((false_value, 1))
        {
            let increment = self.emit_int_cast(CastOp::ZExt, condition, ty);
            return Some(self.fold_or_emit(Op::Binary(BinaryOp::Add), ty, &[false_value, increment]));
        }
        if let Some(folded) = self.fold_select_of_booleans(condition, [true_value, false_value]) {
            return Some(folded);
        }
        match (self.get_int_constant(true_value), self.get_int_constant(false_value)) {
            (Some(1), Some(0)) => Some(self.emit_int_cast(CastOp::ZExt, condition, ty)),
            (Some(0), Some(1)) => {
                let inverted = self.emit_not(condition);
                Some(self.emit_int_cast(CastOp::ZExt, inverted, ty))
            }
            (Some(1), _) if ty == Type::I1 => {
                Some(self.fold_or_emit(Op::Binary(BinaryOp::Or), ty, &[condition, false_value]))
            }
            (_, Some(0)) if ty == Type::I1 => {
                Some(self.fold_or_emit(Op::Binary(BinaryOp::And), ty, &[condition, true_value]))
            }
            (Some(0), _) | (_, Some(1)) if ty == Type::I1 => {
                let inverted = self.emit_not(condition);
                Some(self.fold_or_emit(Op::Select, ty, &[inverted, false_value, true_value]))
            }
            _ => None,
        }
    }
}
