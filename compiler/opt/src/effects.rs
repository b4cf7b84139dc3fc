//! The side effects and estimated cost of instructions.

use llc_ir::{BinaryOp, Body, CastOp, FunctionFlags, Intrinsic, NodeFlags, Op, Type, Value};

use crate::editor::Editor;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// The instruction can be speculated wherever its operands are available.
    None,
    /// The result depends only on the operands, but the instruction traps for some operand values.
    MayTrap,
    /// The instruction can be eliminated if its result is unused, but cannot be moved or merged.
    Reads,
    Writes,
}

/// A non-volatile `memcpy`, `memmove` or `memset`.
#[derive(Clone, Copy)]
pub struct MemoryIntrinsic {
    pub destination: Value,
    /// `None` for `memset`.
    pub source: Option<Value>,
    /// `u64::MAX` if the length is not a literal.
    pub size: u64,
}

impl Editor<'_> {
    /// Returns the type that the load or store `inst` accesses.
    #[inline]
    pub fn get_accessed_type(&self, inst: Value) -> Type {
        self.get_type(self.get_operands(inst).get(1).copied().unwrap_or(inst))
    }

    #[inline]
    pub fn is_lifetime_marker(&self, inst: Value) -> bool {
        matches!(self[inst].op, Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd))
    }

    #[inline]
    pub fn match_memory_intrinsic(&self, inst: Value) -> Option<MemoryIntrinsic> {
        let (Op::Intrinsic(intrinsic), &[destination, source, size, volatile]) =
            (self[inst].op, self.get_operands(inst))
        else {
            return None;
        };
        let size = self.get_scalar_bits(size).and_then(|size| size.try_into().ok()).unwrap_or(u64::MAX);
        let source = is_mem_transfer(intrinsic).then_some(source);
        ((source.is_some() || is_memset(intrinsic)) && self.get_scalar_bits(volatile) == Some(0))
            .then_some(MemoryIntrinsic { destination, source, size })
    }

    #[inline]
    pub fn get_effect(&self, inst: Value) -> Effect {
        use BinaryOp::{SDiv, SRem, UDiv, URem};
        use Op::*;
        let node = &self[inst];
        match node.op {
            _ if node.flags.contains(NodeFlags::STRICT) => Effect::Writes,
            Binary(UDiv | SDiv | URem | SRem) => match self.get_scalar_bits(self.get_operand(inst, 1)) {
                Some(divisor @ 1..) if self.types.get_bit_width(node.ty) > u64::from(divisor.ilog2() + 1) => {
                    Effect::None
                }
                _ => Effect::MayTrap,
            },
            ExtractElement | InsertElement => Effect::MayTrap,
            Binary(_) | FNeg | ICmp(_) | FCmp(_) | Cast(_) | Select | Freeze | Offset(_) | Index { .. } => Effect::None,
            Shuffle(_) | ExtractValue(_) | InsertValue(_) => Effect::None,
            Intrinsic(intrinsic) if intrinsic.is_pure() => Effect::None,
            Intrinsic(intrinsic) if intrinsic.is_read_only() => Effect::Reads,
            Load(access) if access.is_simple() => Effect::Reads,
            Alloca { .. } | Debug(_) => Effect::Reads,
            Call(call) if self[call].bundles.is_empty() && self.get_callee(inst).is_some() => {
                let side_effect_free_flags =
                    FunctionFlags::NO_WRITE | FunctionFlags::NO_UNWIND | FunctionFlags::WILL_RETURN;
                if self.get_call_flags(inst).contains(side_effect_free_flags) { Effect::Reads } else { Effect::Writes }
            }
            _ => Effect::Writes,
        }
    }

    /// Whether `inst` is a single low-latency operation on general-purpose registers that is safe to speculate.
    pub fn is_cheap_to_speculate(&self, inst: Value) -> bool {
        use {BinaryOp::*, CastOp::*};
        let fits_in_register = |value| {
            let ty = self.get_type(value);
            ty.is_pointer() || ty.get_int_width().is_some_and(|bits| bits <= 64)
        };
        let is_low_latency = matches!(
            self[inst].op,
            Op::Binary(Add | Sub | Mul | Shl | LShr | AShr | And | Or | Xor)
                | Op::ICmp(_)
                | Op::Select
                | Op::Intrinsic(Intrinsic::SMin | Intrinsic::SMax | Intrinsic::UMin | Intrinsic::UMax)
                | Op::Offset(_)
                | Op::Index { .. }
                | Op::Cast(Trunc | ZExt | SExt | PtrToInt | IntToPtr)
        );
        is_low_latency
            && self.get_effect(inst) == Effect::None
            && fits_in_register(inst)
            && fits_in_register(self.get_operand(inst, 0))
    }
}

pub fn is_mem_transfer(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, Intrinsic::MemCpy | Intrinsic::MemCpyInline | Intrinsic::MemMove)
}

pub fn is_memset(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, Intrinsic::MemSet | Intrinsic::MemSetInline)
}

/// Estimates the number of machine instructions for `inst`.
pub fn estimate_cost(body: &Body, inst: Value) -> u32 {
    match body[inst].op {
        Op::Debug(_) | Op::Alloca { .. } | Op::Offset(_) | Op::Freeze | Op::Jump | Op::Return => 0,
        Op::ExtractValue(_) | Op::InsertValue(_) | Op::Unreachable => 0,
        Op::Cast(CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::BitCast) => 0,
        Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => 0,
        Op::Intrinsic(Intrinsic::MemCpy | Intrinsic::MemMove | Intrinsic::MemSet) => 4,
        Op::Call(_) | Op::Invoke(_) | Op::Switch => 1 + body[inst].operands.len,
        _ => 1,
    }
}
