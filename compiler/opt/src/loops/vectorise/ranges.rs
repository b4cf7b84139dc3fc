//! Computes the range of each integer in a loop, from the widths of the values that it is computed from.

use llc_ir::BinaryOp::*;
use llc_ir::Intrinsic::{Abs, SMax, SMin, UMax, UMin};
use llc_ir::{CastOp, Op, Value, fold};
use rustc_hash::FxHashMap;

use crate::editor::Editor;
use crate::instcombine::MAX_ANALYSIS_DEPTH;
use crate::loops::SimpleLoop;

/// An inclusive range of signed integers of up to 64 bits.
#[derive(Clone, Copy)]
pub struct SignedRange {
    pub min: i128,
    pub max: i128,
}

impl SignedRange {
    fn from_width(width: u32) -> Self {
        Self { min: -1 << (width - 1), max: (1 << (width - 1)) - 1 }
    }

    fn from_bounds<const N: usize>(bounds: [i128; N]) -> Self {
        Self { min: bounds.into_iter().fold(i128::MAX, i128::min), max: bounds.into_iter().fold(i128::MIN, i128::max) }
    }

    /// Returns the number of bits from which sign extension restores each member.
    pub fn count_signed_bits(self) -> u32 {
        129 - self.max.max(!self.min).leading_zeros()
    }

    /// Returns the number of bits from which each member is restored, by zero extension if none is negative.
    pub fn count_significant_bits(self) -> u32 {
        self.count_signed_bits() - u32::from(self.min >= 0)
    }
}

pub struct ValueRanges(FxHashMap<Value, SignedRange>);

impl ValueRanges {
    pub fn new(editor: &Editor, simple: &SimpleLoop) -> Self {
        let mut ranges = Self(FxHashMap::default());
        for inst in simple.iter_insts(editor) {
            let Some(width @ 8..=64) = editor.get_type(inst).get_int_width() else { continue };
            // A result that does not fit wraps around.
            let range = ranges.evaluate_instruction(editor, inst).filter(|range| range.count_signed_bits() <= width);
            ranges.0.extend(range.map(|range| (inst, range)));
        }
        ranges
    }

    /// `value` must be an integer of up to 64 bits. An `i1` has the range of its sign extension.
    pub fn get_range(&self, editor: &Editor, value: Value) -> SignedRange {
        let width = editor.types.get_bit_width(editor.get_type(value)) as u32;
        if let Some(&range) = self.0.get(&value) {
            return range;
        }
        if let Some(bits) = editor.get_scalar_bits(value) {
            return SignedRange::from_bounds([fold::sign_extend(bits, width)]);
        }
        match editor.compute_maybe_set_bits(value, MAX_ANALYSIS_DEPTH) {
            bits if bits >> (width - 1) == 0 => SignedRange { min: 0, max: bits as i128 },
            _ if editor[value].op == Op::Cast(CastOp::SExt) => {
                SignedRange::from_width(editor.types.get_bit_width(editor.get_type(editor.get_operand(value, 0))) as u32)
            }
            _ => SignedRange::from_width(width),
        }
    }

    fn evaluate_instruction(&self, editor: &Editor, inst: Value) -> Option<SignedRange> {
        let (op, operands) = (editor[inst].op, editor.get_operands(inst));
        let operands = if op == Op::Select { &operands[1..] } else { operands };
        let [first, second] = [operands.first()?, operands.last()?].map(|&operand| {
            let width = editor.get_type(operand).get_int_width().filter(|&width| width <= 64);
            width.map(|_| self.get_range(editor, operand))
        });
        let (SignedRange { min, max }, other) = (first?, second?);
        let literal = (other.min == other.max).then_some(other.min);
        let amount = || literal.filter(|amount| (0..64).contains(amount));
        Some(match op {
            Op::Cast(CastOp::SExt | CastOp::Trunc) => SignedRange { min, max },
            Op::Cast(CastOp::ZExt) if min >= 0 => SignedRange { min, max },
            Op::Binary(Add) => SignedRange { min: min + other.min, max: max + other.max },
            Op::Binary(Sub) => SignedRange { min: min - other.max, max: max - other.min },
            Op::Binary(Mul) => {
                SignedRange::from_bounds([min * other.min, min * other.max, max * other.min, max * other.max])
            }
            Op::Binary(Shl) => SignedRange { min: min << amount()?, max: max << amount()? },
            Op::Binary(op @ (AShr | LShr)) if op == AShr || min >= 0 => {
                SignedRange { min: min >> amount()?, max: max >> amount()? }
            }
            Op::Binary(op @ (SDiv | UDiv)) if op == SDiv || min >= 0 => {
                let divisor = literal.filter(|&divisor| divisor > 0)?;
                SignedRange { min: min / divisor, max: max / divisor }
            }
            Op::Intrinsic(Abs) => SignedRange { min: 0, max: max.max(-min) },
            Op::Intrinsic(op @ (SMin | UMin)) if op == SMin || min.min(other.min) >= 0 => {
                SignedRange { min: min.min(other.min), max: max.min(other.max) }
            }
            Op::Intrinsic(op @ (SMax | UMax)) if op == SMax || min.min(other.min) >= 0 => {
                SignedRange { min: min.max(other.min), max: max.max(other.max) }
            }
            Op::Select => SignedRange::from_bounds([min, max, other.min, other.max]),
            _ => return None,
        })
    }
}

/// Returns a multiplier and a shift that divide each integer from 0 to `max` by `divisor`, with a 32-bit product.
pub fn find_reciprocal(divisor: u128, max: u128) -> Option<(u128, u32)> {
    (0..u32::BITS).map(|shift| ((1u128 << shift).div_ceil(divisor), shift)).find(|&(multiplier, shift)| {
        max * multiplier <= u32::MAX.into() && max.saturating_mul(multiplier * divisor - (1 << shift)) < 1 << shift
    })
}
