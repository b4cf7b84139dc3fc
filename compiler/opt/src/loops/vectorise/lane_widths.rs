//! Selects the values to vectorise, and the narrowest lanes that hold the bits that their users demand. C promotes
//! arithmetic on bytes to 32 bits, which would otherwise leave four lanes per vector.

use llc_ir::BinaryOp::*;
use llc_ir::Intrinsic::{Abs, SMax, SMin, UMax, UMin};
use llc_ir::{CastOp, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::ranges::{ValueRanges, find_reciprocal};
use crate::editor::Editor;
use crate::loops::{LoopContext, SimpleLoop};

pub struct LaneWidths {
    /// The number of low bits of each value that are used.
    demanded_bits: FxHashMap<Value, u32>,
    /// For each vectorised value, the lane width of its operation. For a comparison, it is that of the operands.
    widths: FxHashMap<Value, u32>,
    pub ranges: ValueRanges,
    /// The width of the narrowest load or store. Narrower lanes would cost more to pack than they save.
    pub min_width: u32,
}

#[derive(Clone, Copy)]
pub enum Division {
    /// A signed division by this power of two.
    Shift(u32),
    /// A multiplication and a logical shift.
    Reciprocal(u128, u32),
}

impl LaneWidths {
    /// `roots` are the stores, and the values whose bits are all used. Returns `None` if a type has no vector form.
    pub fn new(
        editor: &Editor,
        context: &LoopContext,
        simple: &SimpleLoop,
        roots: &[Value],
        min_width: u32,
    ) -> Option<Self> {
        let mut widths = Self {
            demanded_bits: roots.iter().map(|&root| (root, u32::MAX)).collect(),
            widths: FxHashMap::default(),
            ranges: ValueRanges::new(editor, simple),
            min_width,
        };
        for &block in simple.blocks.iter().rev() {
            for inst in editor.iter_non_debug_insts(block).rev() {
                if let Some(&demanded) = widths.demanded_bits.get(&inst) {
                    widths.visit_instruction(editor, inst, demanded)?;
                }
            }
            for (index, &param) in editor[block].params.iter().enumerate() {
                if widths.demanded_bits.contains_key(&param) {
                    widths.widths.insert(param, get_lane_width(editor.get_type(param))?);
                    for &edge in context.cfg.predecessors.get_edges(block).iter().filter(|_| block != simple.header) {
                        widths.demand_bits(editor.get_edge_arguments(edge)[index], u32::MAX);
                    }
                }
            }
        }
        Some(widths)
    }

    fn demand_bits(&mut self, value: Value, bit_count: u32) {
        let demanded = self.demanded_bits.entry(value).or_default();
        *demanded = bit_count.max(*demanded);
    }

    fn visit_instruction(&mut self, editor: &Editor, inst: Value, demanded: u32) -> Option<()> {
        let (op, mut operands) = (editor[inst].op, editor.get_operands(inst));
        let ty =
            editor.get_type(if matches!(op, Op::Store(_) | Op::ICmp(_) | Op::FCmp(_)) { operands[1] } else { inst });
        let full_width = get_lane_width(ty)?;
        let demanded = demanded.min(full_width);
        let get_amount = || {
            editor.get_scalar_bits(operands[1]).filter(|&amount| amount < full_width.into()).map(|amount| amount as u32)
        };
        if !operands.iter().all(|&operand| get_lane_width(editor.get_type(operand)).is_some()) {
            return None;
        }
        let get_range = |value: Value| self.ranges.get_range(editor, value);
        // No target multiplies or shifts bytes at full speed.
        let round_up = |bit_count: u32| bit_count.next_power_of_two().max(16).max(self.min_width);
        // A result with a small range is computed exactly in narrow lanes, and extended for its users.
        let get_result_bits = || demanded.min(round_up(get_range(inst).count_significant_bits()));
        let (operand_bits, width) = match op {
            Op::Load(_) | Op::Store(_) => {
                operands = &operands[1..];
                (u32::MAX, full_width)
            }
            _ if !ty.is_int() || ty == Type::I1 => (u32::MAX, full_width),
            Op::Binary(Add | Sub | And | Or | Xor)
            | Op::Select
            | Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt) => (get_result_bits(), get_result_bits()),
            Op::Binary(Mul) => (get_result_bits(), round_up(get_result_bits())),
            Op::Binary(Shl) if let Some(amount) = get_amount() => {
                let bit_count = if amount < get_result_bits() { get_result_bits() } else { demanded };
                (bit_count, round_up(bit_count.max(amount + 1)))
            }
            Op::Binary(shift @ (LShr | AShr)) if let Some(amount) = get_amount() => {
                let range = get_range(operands[0]);
                let bit_count = match shift {
                    AShr => range.count_signed_bits(),
                    _ if range.min >= 0 => range.count_significant_bits(),
                    _ => full_width,
                };
                let bit_count = round_up(bit_count.max(amount + 1)).min(demanded + amount);
                (bit_count, round_up(bit_count))
            }
            Op::Binary(SDiv | UDiv) if let Some(division) = self.match_division(editor, inst) => {
                let width = match division {
                    Division::Shift(amount) => round_up(get_range(operands[0]).count_signed_bits().max(amount + 1)),
                    Division::Reciprocal(..) => u32::BITS,
                };
                (width, width)
            }
            // Sign extension preserves both the signed and the unsigned order.
            Op::ICmp(_) | Op::Intrinsic(SMin | SMax | UMin | UMax | Abs) => {
                let bit_counts = operands.iter().map(|&operand| get_range(operand).count_signed_bits());
                let width = bit_counts.max()?.next_power_of_two().max(self.min_width);
                (width, width)
            }
            _ => (u32::MAX, full_width),
        };
        self.widths.insert(inst, width.next_power_of_two().max(self.min_width).min(full_width));
        operands.iter().for_each(|&operand| self.demand_bits(operand, operand_bits));
        Some(())
    }

    /// Returns how the division `inst` by a literal is computed in vectors, which have no division instruction.
    pub fn match_division(&self, editor: &Editor, inst: Value) -> Option<Division> {
        let divisor = editor.get_scalar_bits(editor.get_operand(inst, 1)).filter(|&divisor| divisor > 1)?;
        let range = self.ranges.get_range(editor, editor.get_operand(inst, 0));
        if editor[inst].op == Op::Binary(SDiv) && divisor.is_power_of_two() {
            return Some(Division::Shift(divisor.ilog2()));
        }
        let max = u128::try_from(range.max).ok().filter(|_| range.min >= 0 && editor.get_type(inst) == Type::I32)?;
        find_reciprocal(divisor, max).map(|(multiplier, shift)| Division::Reciprocal(multiplier, shift))
    }

    /// Returns the extension that restores the demanded bits of `value` from narrower lanes.
    pub fn get_extension(&self, editor: &Editor, value: Value) -> CastOp {
        let is_exact = self.demanded_bits.get(&value) > self.widths.get(&value) && editor.get_type(value).is_int();
        if is_exact && self.ranges.get_range(editor, value).min < 0 { CastOp::SExt } else { CastOp::ZExt }
    }

    /// Returns `None` if `value` is not vectorised.
    pub fn get_width(&self, value: Value) -> Option<u32> {
        self.widths.get(&value).copied()
    }

    pub fn get_max_width(&self) -> Option<u32> {
        self.widths.values().copied().max().filter(|&width| width >= 8)
    }
}

fn get_lane_width(ty: Type) -> Option<u32> {
    match ty {
        Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64 => ty.get_int_width(),
        Type::FLOAT => Some(32),
        Type::DOUBLE | Type::PTR => Some(64),
        _ => None,
    }
}
