//! Estimates whether a vector loop is faster. The costs are those of the poorest instruction set, SSE2.

use llc_ir::BinaryOp::*;
use llc_ir::CastOp::*;
use llc_ir::Intrinsic::{Abs, FAbs, FMulAdd, SAddSat, SMax, SMin, SSubSat, Sqrt, UAddSat, UMax, UMin, USubSat};
use llc_ir::{Op, Type, Value};

use super::lane_widths::Division;
use super::legality::{AccessKind, AffineAccess, VectorPlan};
use crate::editor::Editor;
use crate::loops::SimpleLoop;
use crate::slp::VECTOR_BITS;

/// The maximum vector body costs for four and for two parts. Larger bodies have enough independent work in one.
const MAX_COST_FOR_FOUR_PARTS: u32 = 4;
const MAX_COST_FOR_TWO_PARTS: u32 = 24;
/// The scalar loop executes up to this many remaining iterations.
const MAX_STEP: u32 = 32;
/// The maximum number of registers that one value occupies.
const MAX_CHUNK_COUNT: u32 = 4;
/// The increment, comparison and branch of the vector loop.
const LOOP_OVERHEAD: u32 = 2;

/// Sets the lane and part counts of `plan`, for a loop of `trip_count` iterations if that is known.
pub fn select_shape(
    editor: &Editor,
    simple: &SimpleLoop,
    plan: &mut VectorPlan,
    trip_count: Option<u128>,
) -> Result<(), &'static str> {
    let fits_twice = |step: u32| trip_count.is_none_or(|count| count >= 2 * u128::from(step));
    let min_lane_count = VECTOR_BITS / plan.widths.get_max_width().unwrap_or(VECTOR_BITS);
    let estimate_cost = |lane_count| CostModel { editor, simple, plan, lane_count }.estimate_body_cost();
    let mut best = (min_lane_count, estimate_cost(min_lane_count).ok_or("an operation has no vector form")?);
    // More lanes fill the registers of the narrow values, and need several registers for each wide one.
    for lane_count in [2, MAX_CHUNK_COUNT].map(|chunk_count| chunk_count * min_lane_count) {
        if lane_count * plan.widths.min_width <= VECTOR_BITS
            && fits_twice(lane_count)
            && let Some(cost) = estimate_cost(lane_count)
            && 10 * cost * best.0 < 9 * best.1 * lane_count
        {
            best = (lane_count, cost);
        }
    }
    let (lane_count, vector_cost) = best;
    let mut part_count = match vector_cost {
        ..=MAX_COST_FOR_FOUR_PARTS => 4,
        ..=MAX_COST_FOR_TWO_PARTS if lane_count == min_lane_count => 2,
        _ => 1,
    };
    while part_count > 1 && (lane_count * part_count > MAX_STEP || !fits_twice(lane_count * part_count)) {
        part_count /= 2;
    }
    let vectorised_values = simple.iter_values(editor).filter(|&value| plan.widths.get_width(value).is_some());
    let scalar_cost = LOOP_OVERHEAD + vectorised_values.map(|value| estimate_scalar_cost(editor, value)).sum::<u32>();
    (plan.lane_count, plan.part_count) = (lane_count, part_count);
    (4 * (vector_cost + LOOP_OVERHEAD / part_count) <= 3 * scalar_cost * lane_count)
        .ok_or("the vector operations would not be faster")
}

fn estimate_scalar_cost(editor: &Editor, value: Value) -> u32 {
    match editor[value].op {
        Op::Param | Op::Cast(Trunc | ZExt | SExt) => 0,
        Op::Binary(FDiv | SDiv | UDiv) | Op::Intrinsic(Sqrt) => 4,
        Op::Intrinsic(_) => 2,
        _ => 1,
    }
}

struct CostModel<'a, 'b> {
    editor: &'a Editor<'b>,
    simple: &'a SimpleLoop<'a>,
    plan: &'a VectorPlan,
    lane_count: u32,
}

impl CostModel<'_, '_> {
    /// Returns `None` if an operation has no vector form.
    fn estimate_body_cost(&self) -> Option<u32> {
        let (editor, mut total_cost) = (self.editor, 0);
        for value in self.simple.iter_values(editor) {
            let Some(width) = self.plan.widths.get_width(value) else { continue };
            total_cost += match editor[value].op {
                Op::Param if editor[self.simple.header].params.contains(&value) => {
                    (!editor.get_type(value).is_pointer()).then_some(0)?
                }
                Op::Param => 2 + self.estimate_select_cost(width),
                Op::Load(_) | Op::Store(_) => self.estimate_access_cost(self.plan.find_access(value)?),
                _ => self.estimate_operation_cost(value, width)?,
            };
            let resize_costs =
                editor.get_operands(value).iter().map(|&operand| self.estimate_resize_cost(operand, width));
            total_cost += if editor.get_type(value).is_int() || editor.get_type(value) == Type::VOID {
                resize_costs.sum()
            } else {
                0
            };
        }
        Some(total_cost)
    }

    /// Returns the number of registers for lanes of `width` bits.
    fn count_chunks(&self, width: u32) -> u32 {
        (width * self.lane_count).div_ceil(VECTOR_BITS)
    }

    /// A mask fills one register, so it is resized for lanes of any other width.
    fn estimate_select_cost(&self, width: u32) -> u32 {
        let chunk_count = self.count_chunks(width);
        2 * chunk_count + if width > 1 && width * self.lane_count != VECTOR_BITS { 2 * chunk_count } else { 0 }
    }

    fn estimate_resize_cost(&self, operand: Value, to: u32) -> u32 {
        let ty = self.editor.get_type(operand);
        let from = self.plan.widths.get_width(operand).filter(|_| ty.is_int() && ty != Type::I1 && to >= 8);
        let from = match self.plan.find_access(operand) {
            Some(access) if access.kind == AccessKind::Invariant => None,
            Some(access) if access.kind == AccessKind::Truncated => Some(8 * access.stride as u32),
            _ => from,
        };
        let estimate_step_cost = |from: u32, width: u32| match width {
            _ if (from + 1..=to).contains(&width) => (3 * self.count_chunks(width)).div_ceil(2),
            32 if (to..from).contains(&width) => self.count_chunks(width),
            _ if (to..from).contains(&width) => 3 * self.count_chunks(width),
            _ => 0,
        };
        from.map_or(0, |from| [8, 16, 32, 64].into_iter().map(|width| estimate_step_cost(from, width)).sum())
    }

    fn estimate_access_cost(&self, access: AffineAccess) -> u32 {
        let width = 8 * access.size as u32;
        let (chunk_count, is_partial) = (self.count_chunks(width), width * self.lane_count < VECTOR_BITS);
        match access.kind {
            AccessKind::Invariant => 0,
            AccessKind::Consecutive if access.stride > 0 => chunk_count + u32::from(is_partial),
            AccessKind::Consecutive if width >= 32 => 2 * chunk_count,
            AccessKind::Truncated => 2 * self.count_chunks(8 * access.stride as u32),
            AccessKind::Deinterleaved if !is_partial => 3 * chunk_count,
            AccessKind::FirstInterleaved | AccessKind::SecondInterleaved { .. } => 2 * chunk_count,
            _ => 3 * self.lane_count,
        }
    }

    fn estimate_operation_cost(&self, inst: Value, width: u32) -> Option<u32> {
        let (editor, chunk_count) = (self.editor, self.count_chunks(width));
        let (operands, is_wide) = (editor.get_operands(inst), width == 64);
        let is_invariant = |operand| self.plan.widths.get_width(operand).is_none();
        let chunk_cost = match editor[inst].op {
            Op::Binary(Add | Sub | And | Or | Xor | FAdd | FSub | FMul) | Op::FNeg | Op::Intrinsic(FAbs) => 1,
            Op::Binary(FDiv) | Op::Intrinsic(Sqrt) => 4,
            Op::Binary(Mul) => [7, 1, 5, 9].get(width.checked_ilog2()?.checked_sub(3)? as usize).copied()?,
            Op::Binary(op @ (Shl | LShr | AShr)) if is_invariant(operands[1]) => {
                if width == 8 || is_wide && op == AShr { 4 } else { 1 }
            }
            Op::Binary(SDiv | UDiv) if matches!(width, 16 | 32) => {
                match self.plan.widths.match_division(editor, inst)? {
                    Division::Shift(_) => 4,
                    Division::Reciprocal(..) => 6,
                }
            }
            Op::ICmp(_) if is_wide => 7,
            Op::ICmp(_) | Op::Intrinsic(FMulAdd) => 2,
            Op::FCmp(_) => 1,
            Op::Select => return Some(self.estimate_select_cost(width)),
            Op::Intrinsic(SMin | SMax | UMin | UMax) if is_wide => 10,
            Op::Intrinsic(SMin | SMax | UMin | UMax) => width.div_ceil(12),
            Op::Intrinsic(Abs) if !is_wide => 3,
            Op::Intrinsic(UAddSat | USubSat | SAddSat | SSubSat) if width <= 16 => 1,
            Op::Cast(Trunc | ZExt | SExt)
                if [operands[0], inst].iter().any(|&end| editor.get_type(end) == Type::I1) =>
            {
                return Some(self.estimate_select_cost(width) - chunk_count);
            }
            Op::Cast(BitCast | Trunc | ZExt | SExt) => 0,
            Op::Cast(op @ (SIToFP | UIToFP | FPToSI | FPToUI)) => {
                let types = [editor.get_type(operands[0]), editor.get_type(inst)];
                let int_width =
                    types.into_iter().find_map(Type::get_int_width)? + u32::from(matches!(op, UIToFP | FPToUI));
                let is_native = types.contains(&Type::FLOAT) && int_width <= 32;
                return Some(if is_native { 3 * self.count_chunks(32) } else { 3 * self.lane_count });
            }
            Op::Cast(FPExt | FPTrunc) => return Some(2 * self.count_chunks(64) - 1),
            _ => return None,
        };
        Some(chunk_cost * chunk_count)
    }
}
