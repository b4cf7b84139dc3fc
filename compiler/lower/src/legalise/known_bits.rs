//! What the defining instructions of a Cranelift value imply about its lanes.

use llc_backend::clif::{self, InstructionData, Opcode};

use super::{Legaliser, Val};

const MAX_DEPTH: u32 = 5;

impl Legaliser<'_> {
    /// Returns an upper bound on the number of bits in each lane of `value`, without its leading zeros.
    pub(super) fn count_active_bits(&self, value: clif::Value) -> u32 {
        self.count_active_bits_at_depth(value, 0)
    }

    pub(super) fn is_non_negative(&self, value: Val) -> bool {
        let bits = self.get_lane_width(value.ty);
        self.get_parts(value).into_iter().all(|part| self.count_active_bits(part) < bits)
    }

    fn count_active_bits_at_depth(&self, value: clif::Value, depth: u32) -> u32 {
        use Opcode::*;
        let bits = self.builder.get_value_type(value).lane_bits();
        let Some(definition) = self.builder.get_defining_inst(value).filter(|_| depth < MAX_DEPTH) else { return bits };
        let count = |operand| self.count_active_bits_at_depth(operand, depth + 1);
        let count = match definition {
            InstructionData::UnaryImm { imm, .. } => (imm.bits() as u64).bit_width(),
            InstructionData::UnaryConst { constant_handle, .. } => {
                let lanes = self.builder.func.dfg.constants.get(constant_handle).as_slice().chunks(bits as usize / 8);
                let decode_lane = |bytes: &[u8]| bytes.iter().rev().fold(0, |lane, &byte| lane << 8 | u64::from(byte));
                lanes.map(decode_lane).fold(0, |all, lane| all | lane).bit_width()
            }
            InstructionData::Load { opcode: Uload8, .. } => 8,
            InstructionData::Load { opcode: Uload16, .. } => 16,
            InstructionData::Unary { opcode: Splat | Uextend | Ireduce | UwidenLow | UwidenHigh, arg } => count(arg),
            InstructionData::Binary { opcode, args: [a, b] } => match opcode {
                Band | Umin => count(a).min(count(b)),
                Bor | Bxor | Umax | Smax => count(a).max(count(b)),
                Iadd => count(a).max(count(b)) + 1,
                Imul => count(a) + count(b),
                Ushr => count(a).saturating_sub(self.builder.get_int_constant(b).map_or(0, |it| it as u32 % bits)),
                Smin | Snarrow | Unarrow => match [count(a), count(b)] {
                    [first, second] if first.max(second) >= bits => bits,
                    [first, second] if opcode == Smin => first.min(second),
                    [first, second] => first.max(second),
                },
                _ => bits,
            },
            _ => bits,
        };
        count.min(bits)
    }

    /// If each lane of `value` is 1 or 0 according to a comparison, returns the mask of that comparison.
    pub(super) fn match_extended_mask(&self, value: clif::Value) -> Option<clif::Value> {
        let InstructionData::Binary { opcode: Opcode::Ushr, args: [mask, amount] } =
            self.builder.get_defining_inst(value)?
        else {
            return None;
        };
        let mut source = mask;
        while let InstructionData::Unary { opcode: Opcode::SwidenLow | Opcode::SwidenHigh, arg } =
            self.builder.get_defining_inst(source)?
        {
            source = arg;
        }
        let top_bit = u64::from(self.builder.get_value_type(mask).lane_bits() - 1);
        let is_comparison = matches!(self.builder.get_defining_inst(source)?.opcode(), Opcode::Icmp | Opcode::Fcmp);
        (is_comparison && self.builder.get_int_constant(amount) == Some(top_bit)).then_some(mask)
    }

    /// If `value` is the carry of an `i64` addition, returns the operands of the addition.
    pub(super) fn match_carry(&self, value: clif::Value) -> Option<[clif::Value; 2]> {
        let InstructionData::Unary { opcode: Opcode::Uextend, arg } = self.builder.get_defining_inst(value)? else {
            return None;
        };
        let (sum, operand) = match self.builder.get_defining_inst(arg)? {
            InstructionData::IntCompare { cond: clif::condcodes::IntCC::UnsignedLessThan, args: [a, b], .. } => (a, b),
            InstructionData::IntCompare { cond: clif::condcodes::IntCC::UnsignedGreaterThan, args: [a, b], .. } => {
                (b, a)
            }
            _ => return None,
        };
        match self.builder.get_defining_inst(sum)? {
            InstructionData::Binary { opcode: Opcode::Iadd, args } if args.contains(&operand) => {
                (self.builder.get_value_type(sum) == clif::types::I64).then_some(args)
            }
            _ => None,
        }
    }
}
