//! Evaluates scalar constant expressions to the relocatable form `plus - minus + offset`.

use std::cell::RefCell;

use llc_ir::{
    BinaryOp, Body, CastOp, Diagnostic, Global, GlobalId, IntPredicate, Linkage, Op, Position, Result, Types, Value,
    fold,
};
use rustc_hash::FxHashMap;

use crate::Plan;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RelocatableValue {
    pub plus: Option<SymbolTerm>,
    pub minus: Option<SymbolTerm>,
    /// Sign-extended if `plus` or `minus` is present, otherwise zero-extended.
    pub offset: u128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SymbolTerm {
    pub global: GlobalId,
    pub kind: SymbolTermKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SymbolTermKind {
    Symbol,
    /// `dso_local_equivalent`
    PltEntry,
    /// `blockaddress`: the block with this source index in this module's definition of the function.
    Block(u32),
}

impl SymbolTerm {
    pub fn is_block(self) -> bool {
        matches!(self.kind, SymbolTermKind::Block(_))
    }
}

impl RelocatableValue {
    fn from_integer(offset: u128) -> Self {
        Self { offset, ..Self::default() }
    }

    fn from_address(global: GlobalId, kind: SymbolTermKind, offset: i64) -> Self {
        Self { plus: Some(SymbolTerm { global, kind }), minus: None, offset: offset as u128 }
    }

    pub fn as_integer(self) -> Option<u128> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.offset)
    }

    fn to_negated(self) -> Self {
        Self { plus: self.minus, minus: self.plus, offset: self.offset.wrapping_neg() }
    }

    /// Returns `None` if the sum has two symbol terms with the same sign.
    fn checked_add(mut self, mut other: Self) -> Option<Self> {
        for (first, second) in [(&mut self.plus, &mut other.minus), (&mut self.minus, &mut other.plus)] {
            if first == second {
                (*first, *second) = (None, None);
            }
        }
        let merge_terms = |first: Option<SymbolTerm>, second: Option<SymbolTerm>| {
            first.and(second).is_none().then(|| first.or(second))
        };
        let (plus, minus) = (merge_terms(self.plus, other.plus)?, merge_terms(self.minus, other.minus)?);
        Some(Self { plus, minus, offset: self.offset.wrapping_add(other.offset) })
    }
}

pub(crate) struct Evaluator<'a> {
    pub plan: &'a Plan<'a>,
    pub types: &'a Types,
    /// The global whose constants are evaluated.
    pub global: &'a Global,
    pub body: &'a Body,
    /// Memoised results by value and lane. Operands shared in bitcode would otherwise cause exponential evaluation
    /// time.
    cache: RefCell<FxHashMap<(Value, u32), RelocatableValue>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(plan: &'a Plan, id: GlobalId, body: &'a Body) -> Self {
        Self { plan, types: &plan.module.types, global: &plan.module.globals[id], body, cache: RefCell::default() }
    }

    pub fn create_unsupported_error(&self, value: Value, reason: &str) -> Box<Diagnostic> {
        let value_position = self.body[value].position;
        let position = if value_position == Position::NONE { self.global.position } else { value_position };
        Diagnostic::new_unsupported(position, format!("{}: {reason}", self.global.get_display_name()))
    }

    /// Returns the global that `value` refers to, ignoring casts.
    pub fn get_referenced_global(&self, value: Value) -> Option<GlobalId> {
        match self.evaluate_scalar(value).ok()? {
            RelocatableValue { plus, minus: None, offset: 0 } => plus.map(|term| term.global),
            _ => None,
        }
    }

    pub fn evaluate_scalar(&self, value: Value) -> Result<RelocatableValue> {
        self.evaluate_lane(value, 0)
    }

    /// Evaluates lane `lane_index` of the vector `value`. A scalar has the same result for every lane.
    pub fn evaluate_lane(&self, value: Value, lane_index: u32) -> Result<RelocatableValue> {
        let should_cache = self.body[value].operands.len > 1;
        if should_cache && let Some(&scalar) = self.cache.borrow().get(&(value, lane_index)) {
            return Ok(scalar);
        }
        let bits = self.get_lane_bit_width(value);
        let scalar = self.evaluate_untruncated(value, lane_index, bits)?.ok_or_else(|| {
            self.create_unsupported_error(
                value,
                "constant expression is not relocatable: expected `symbol + offset` or `symbol - symbol + offset`",
            )
            .with_help("compute the value in a constructor")
        })?;
        let scalar = scalar
            .as_integer()
            .map_or(scalar, |integer| RelocatableValue::from_integer(fold::truncate_bits(integer, bits.clamp(1, 128))));
        if should_cache {
            self.cache.borrow_mut().insert((value, lane_index), scalar);
        }
        Ok(scalar)
    }

    fn get_lane_bit_width(&self, value: Value) -> u32 {
        self.types.get_bit_width(self.types.get_lane_type(self.body.get_type(value))) as u32
    }

    fn evaluate_untruncated(&self, value: Value, lane: u32, bits: u32) -> Result<Option<RelocatableValue>> {
        let operands = self.body.get_operands(value);
        let operand = |operand_index: usize| self.evaluate_lane(operands[operand_index], lane);
        Ok(match self.body[value].op {
            Op::Zero | Op::Undef => Some(RelocatableValue::default()),
            Op::Scalar(_) | Op::Bytes(_) => self.body.get_scalar_bits(value).map(RelocatableValue::from_integer),
            Op::Aggregate => operands.get(lane as usize).map(|&member| self.evaluate_scalar(member)).transpose()?,
            Op::Splat => Some(self.evaluate_scalar(operands[0])?),
            Op::Global { global, offset } => {
                Some(RelocatableValue::from_address(global, SymbolTermKind::Symbol, offset))
            }
            Op::DsoLocalEquivalent(global) => Some(RelocatableValue::from_address(global, SymbolTermKind::PltEntry, 0)),
            Op::BlockAddress { function, block } => {
                Some(RelocatableValue::from_address(function, SymbolTermKind::Block(block), 0))
            }
            _ if !(1..=128).contains(&bits) => None,
            Op::Offset(offset) => operand(0)?.checked_add(RelocatableValue::from_integer(offset as u128)),
            Op::Index { scale } => {
                let index = self.sign_extend_value(operands[1], operand(1)?);
                let scaled =
                    index.as_integer().map(|index| RelocatableValue::from_integer(index.wrapping_mul(scale.into())));
                let base = operand(0)?;
                scaled.or((scale == 1).then_some(index)).and_then(|offset| base.checked_add(offset))
            }
            Op::Binary(op) => self.fold_binary(
                op,
                bits,
                self.sign_extend_value(value, operand(0)?),
                self.sign_extend_value(value, operand(1)?),
            ),
            Op::Cast(CastOp::BitCast) if self.get_lane_bit_width(operands[0]) != bits => None,
            // A truncated address cannot be extended.
            Op::Cast(CastOp::SExt) => {
                self.sign_extend_value(operands[0], operand(0)?).as_integer().map(RelocatableValue::from_integer)
            }
            Op::Cast(CastOp::ZExt | CastOp::IntToPtr) if self.get_lane_bit_width(operands[0]) < bits.min(64) => {
                operand(0)?.as_integer().map(RelocatableValue::from_integer)
            }
            Op::Cast(
                CastOp::Trunc
                | CastOp::ZExt
                | CastOp::PtrToInt
                | CastOp::IntToPtr
                | CastOp::BitCast
                | CastOp::AddrSpaceCast,
            ) => Some(operand(0)?),
            Op::ICmp(predicate) => self
                .fold_comparison(predicate, self.get_lane_bit_width(operands[0]), operand(0)?, operand(1)?)
                .map(|result| RelocatableValue::from_integer(result.into())),
            Op::Select => operand(0)?.as_integer().map(|condition| operand(2 - condition as usize)).transpose()?,
            Op::ExtractElement => {
                let index = self.evaluate_scalar(operands[1])?.as_integer().and_then(|index| u32::try_from(index).ok());
                index.map(|index| self.evaluate_lane(operands[0], index)).transpose()?
            }
            _ => None,
        })
    }

    fn sign_extend_value(&self, value: Value, scalar: RelocatableValue) -> RelocatableValue {
        let extend = |integer| {
            RelocatableValue::from_integer(
                fold::sign_extend(integer, self.get_lane_bit_width(value).clamp(1, 128)) as u128
            )
        };
        scalar.as_integer().map_or(scalar, extend)
    }

    fn fold_binary(
        &self,
        op: BinaryOp,
        bits: u32,
        left: RelocatableValue,
        right: RelocatableValue,
    ) -> Option<RelocatableValue> {
        let truncate = |scalar: RelocatableValue| scalar.as_integer().map(|integer| fold::truncate_bits(integer, bits));
        match op {
            BinaryOp::Add => left.checked_add(right),
            BinaryOp::Sub => left.checked_add(right.to_negated()),
            _ => fold::evaluate_binary(op, bits, truncate(left)?, truncate(right)?).map(RelocatableValue::from_integer),
        }
    }

    fn fold_comparison(
        &self,
        predicate: IntPredicate,
        bits: u32,
        left: RelocatableValue,
        right: RelocatableValue,
    ) -> Option<bool> {
        if let (Some(left), Some(right)) = (left.as_integer(), right.as_integer()) {
            return Some(fold::evaluate_icmp(predicate, bits.min(128), left, right));
        }
        let is_never_null = |scalar| {
            matches!(scalar, RelocatableValue { plus: Some(term), minus: None, offset: 0 }
                if self.plan.module.globals[term.global].linkage != Linkage::ExternWeak)
        };
        let is_unequal = match left.checked_add(right.to_negated()).and_then(RelocatableValue::as_integer) {
            Some(difference) => difference != 0,
            None if right.as_integer() == Some(0) && is_never_null(left) => true,
            None => return None,
        };
        match predicate {
            IntPredicate::Eq => Some(!is_unequal),
            IntPredicate::Ne => Some(is_unequal),
            _ => None,
        }
    }
}
