//! Expands the vector predication intrinsics, `llvm.vp.*`.
//!
//! The result of a disabled lane is poison, so an operation without effects ignores its mask and its length.

use llc_ir::{BinaryOp, CastOp, IntPredicate, Intrinsic, NodeFlags, Op, Result, Type, Value};

use super::expand::emit_intrinsic;
use super::{CONSTRAINED_OPERATIONS, ConstrainedOp, ShuffleKind, find_longest_prefix, shuffles};
use crate::ir_builder::{Builder, CallSite};
use crate::keywords::{parse_float_predicate, parse_int_predicate};

#[derive(Clone, Copy)]
enum PredicatedOp {
    /// An operation that also has a constrained form.
    Ordinary(ConstrainedOp),
    FNeg,
    ICmp,
    Select,
    Merge,
    Load(Intrinsic),
    Store(Intrinsic),
    StridedLoad,
    StridedStore,
    Splat,
    Reverse,
}

#[rustfmt::skip]
const OPERATIONS: &[(&str, PredicatedOp)] = {
    use {BinaryOp::*, CastOp::*, ConstrainedOp::{Binary, Cast, Plain}, PredicatedOp::*};
    &[
        ("add", Ordinary(Binary(Add))), ("sub", Ordinary(Binary(Sub))), ("mul", Ordinary(Binary(Mul))),
        ("udiv", Ordinary(Binary(UDiv))), ("sdiv", Ordinary(Binary(SDiv))), ("urem", Ordinary(Binary(URem))),
        ("srem", Ordinary(Binary(SRem))), ("shl", Ordinary(Binary(Shl))), ("lshr", Ordinary(Binary(LShr))),
        ("ashr", Ordinary(Binary(AShr))), ("and", Ordinary(Binary(And))), ("or", Ordinary(Binary(Or))),
        ("xor", Ordinary(Binary(Xor))), ("trunc", Ordinary(Cast(Trunc))), ("zext", Ordinary(Cast(ZExt))),
        ("sext", Ordinary(Cast(SExt))), ("ptrtoint", Ordinary(Cast(PtrToInt))), ("inttoptr", Ordinary(Cast(IntToPtr))),
        ("roundtozero", Ordinary(Plain(Intrinsic::Trunc))), ("cttz.elts", Ordinary(Plain(Intrinsic::CttzElements))),
        ("fneg", FNeg), ("icmp", ICmp), ("select", Select), ("merge", Merge), ("splat", Splat), ("reverse", Reverse),
        ("load", Load(Intrinsic::MaskedLoad)), ("gather", Load(Intrinsic::MaskedGather)),
        ("store", Store(Intrinsic::MaskedStore)), ("scatter", Store(Intrinsic::MaskedScatter)),
        ("strided.load", StridedLoad), ("strided.store", StridedStore),
    ]
};

fn find_operation(name: &[u8]) -> Option<PredicatedOp> {
    let name = name.strip_prefix(b"llvm.vp.").or(name.strip_prefix(b"llvm.experimental.vp."))?;
    let intrinsics = Intrinsic::ALL.iter().filter(|intrinsic| intrinsic.is_pure());
    let ordinary = intrinsics
        .map(|&intrinsic| (intrinsic.name().trim_start_matches("vector."), ConstrainedOp::Plain(intrinsic)))
        .chain(CONSTRAINED_OPERATIONS.iter().copied());
    // Of two equal names, the last takes precedence.
    find_longest_prefix(
        name,
        ordinary.map(|(name, op)| (name, PredicatedOp::Ordinary(op))).chain(OPERATIONS.iter().copied()),
    )
}

struct Expander<'e, 'b> {
    builder: &'e mut Builder<'b>,
    result_type: Type,
    flags: NodeFlags,
    mask: Value,
    length: Value,
}

pub fn expand_predicated(builder: &mut Builder, name: &[u8], site: &CallSite) -> Result<Value> {
    let name_text = String::from_utf8_lossy(name);
    let operation = find_operation(name)
        .ok_or_else(|| builder.create_unsupported_error(&format!("the intrinsic `{name_text}`")))?;
    let create_signature_error =
        |builder: &Builder| builder.create_error(format!("invalid signature for intrinsic `{name_text}`"));
    let (operands, mask, length) = match (operation, site.get_arguments()) {
        (PredicatedOp::Select | PredicatedOp::Merge, &[mask, ref operands @ .., length])
        | (_, &[ref operands @ .., mask, length]) => (operands, mask, length),
        _ => return Err(create_signature_error(builder)),
    };
    builder.require_type(length, "the vector length", Type::I32)?;
    let mask_type = builder.get_type(mask);
    builder.require_kind(
        matches!(builder.types.as_vector(mask_type), Some((Type::I1, _))),
        "the mask",
        "a vector of `i1`",
        mask_type,
    )?;
    let mut expander = Expander { builder, result_type: site.result.ty, flags: site.math_flags, mask, length };
    expander.expand_operation(operation, operands)?.ok_or_else(|| create_signature_error(builder))
}

impl Expander<'_, '_> {
    /// Returns `None` if `operation` does not take `operands`.
    fn expand_operation(&mut self, operation: PredicatedOp, operands: &[Value]) -> Result<Option<Value>> {
        use {ConstrainedOp::*, PredicatedOp::*};
        let (result_type, flags) = (self.result_type, self.flags);
        let predicate = match operands.last().map(|&operand| self.builder.body[operand].op) {
            Some(Op::MetadataString(text)) => self.builder.body[text].to_vec(),
            _ => Vec::new(),
        };
        Some(match (operation, operands) {
            (
                Ordinary(Binary(op @ (BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem))),
                &[dividend, divisor],
            ) => {
                let one = self.builder.build_uniform(self.require_vector(divisor)?, 1)?;
                let divisor = self.build_merge(divisor, one)?;
                self.builder.build_binary(op, dividend, divisor, flags)
            }
            (Ordinary(Binary(op)), &[left, right]) => self.builder.build_binary(op, left, right, flags),
            (Ordinary(Cast(op)), &[value]) => self.builder.build_cast(op, value, result_type, flags),
            (Ordinary(Compare { .. }), &[left, right, _])
                if let Some(predicate) = parse_float_predicate(&predicate) =>
            {
                self.builder.build_fcmp(predicate, left, right, flags)
            }
            (ICmp, &[left, right, _]) if let Some(predicate) = parse_int_predicate(&predicate) => {
                self.builder.build_icmp(predicate, left, right)
            }
            (Ordinary(Plain(Intrinsic::CttzElements)), &[vector, _]) => self.build_trailing_zero_count(vector),
            (Ordinary(Plain(reduction)), &[start, vector]) if reduction.name().starts_with("vector.reduce") => {
                self.build_reduction(reduction, start, vector)
            }
            (Ordinary(Plain(intrinsic)), _) => emit_intrinsic(self.builder, intrinsic, result_type, operands, flags),
            (FNeg, &[value]) => self.builder.build_fneg(value, flags),
            (Select | Merge, &[if_true, if_false]) => self.build_merge(if_true, if_false),
            (Load(intrinsic), &[pointer]) => self.build_load(intrinsic, pointer),
            (Store(intrinsic), &[vector, pointer]) => self.build_store(intrinsic, vector, pointer),
            (StridedLoad, &[base, stride]) => {
                let pointers = self.build_strided_pointers(base, stride)?;
                self.build_load(Intrinsic::MaskedGather, pointers)
            }
            (StridedStore, &[vector, base, stride]) => {
                let pointers = self.build_strided_pointers(base, stride)?;
                self.build_store(Intrinsic::MaskedScatter, vector, pointers)
            }
            (Splat, &[lane]) => self.build_broadcast(lane),
            (Reverse, &[vector]) => self.build_reversal(vector),
            _ => return Ok(None),
        })
        .transpose()
    }

    fn require_vector(&self, value: Value) -> Result<Type> {
        let ty = self.builder.get_type(value);
        self.builder.get_vector_shape(ty, "this intrinsic's operand").map(|_| ty)
    }

    fn get_lane_count(&self) -> u32 {
        self.builder.types.as_vector(self.builder.get_type(self.mask)).map_or(0, |(_, lane_count)| lane_count)
    }

    /// Returns the lanes that the mask enables and that are below the vector length.
    fn build_active_lanes(&mut self) -> Result<Value> {
        let (bounds, mask_type) =
            ([self.builder.build_word(Type::I32, 0), self.length], self.builder.get_type(self.mask));
        let in_length =
            emit_intrinsic(self.builder, Intrinsic::ActiveLaneMask, mask_type, &bounds, NodeFlags::empty())?;
        // A lane of the mask past the length may be poison.
        let none = self.builder.build_uniform(mask_type, 0)?;
        self.builder.build_select(in_length, self.mask, none, NodeFlags::empty())
    }

    fn build_merge(&mut self, if_active: Value, otherwise: Value) -> Result<Value> {
        let is_active = self.build_active_lanes()?;
        self.builder.build_select(is_active, if_active, otherwise, NodeFlags::empty())
    }

    fn build_broadcast(&mut self, lane: Value) -> Result<Value> {
        let (ty, lane_count) = (self.builder.get_type(lane), self.get_lane_count());
        let vector_type = self.builder.get_type_rules().get_vector_type(ty, lane_count.into(), false)?;
        let (undefined, zero) = (self.builder.build_undef(vector_type)?, self.builder.build_word(Type::I32, 0));
        let vector = self.builder.build_insert_element(undefined, lane, zero)?;
        self.builder.build_shuffle_from_indices(vector, undefined, (0..lane_count).map(|_| 0))
    }

    fn build_load(&mut self, intrinsic: Intrinsic, pointer: Value) -> Result<Value> {
        let operands = [pointer, self.build_active_lanes()?, self.builder.build_undef(self.result_type)?];
        emit_intrinsic(self.builder, intrinsic, self.result_type, &operands, NodeFlags::empty())
    }

    fn build_store(&mut self, intrinsic: Intrinsic, vector: Value, pointer: Value) -> Result<Value> {
        let operands = [vector, pointer, self.build_active_lanes()?];
        emit_intrinsic(self.builder, intrinsic, self.result_type, &operands, NodeFlags::empty())
    }

    fn build_strided_pointers(&mut self, base: Value, stride: Value) -> Result<Value> {
        let strides = self.build_broadcast(stride)?;
        let indices =
            shuffles::expand_shuffle_intrinsic(self.builder, ShuffleKind::Step, self.builder.get_type(strides), &[])?;
        let offsets = self.builder.build_binary(BinaryOp::Mul, indices, strides, NodeFlags::empty())?;
        self.builder.build_gep(Type::I8, base, &[offsets])
    }

    fn build_reversal(&mut self, vector: Value) -> Result<Value> {
        (0..self.get_lane_count()).try_fold(vector, |reversed, index| {
            let [index, distance] = [index, index + 1].map(|index| self.builder.build_word(Type::I32, index.into()));
            let source_index = self.builder.build_binary(BinaryOp::Sub, self.length, distance, NodeFlags::empty())?;
            let lane = self.builder.build_extract_element(vector, source_index)?;
            self.builder.build_insert_element(reversed, lane, index)
        })
    }

    fn build_trailing_zero_count(&mut self, vector: Value) -> Result<Value> {
        let zero = self.builder.build_uniform(self.require_vector(vector)?, 0)?;
        let operands = [self.build_merge(vector, zero)?, self.builder.build_word(Type::I1, 0)];
        let count = emit_intrinsic(self.builder, Intrinsic::CttzElements, Type::I32, &operands, NodeFlags::empty())?;
        let is_within_length = self.builder.build_icmp(IntPredicate::Ult, count, self.length)?;
        let count = self.builder.build_select(is_within_length, count, self.length, NodeFlags::empty())?;
        match self.result_type.get_int_width() {
            Some(32) => Ok(count),
            Some(..32) => self.builder.build_cast(CastOp::Trunc, count, self.result_type, NodeFlags::empty()),
            _ => self.builder.build_cast(CastOp::ZExt, count, self.result_type, NodeFlags::empty()),
        }
    }

    fn build_reduction(&mut self, reduction: Intrinsic, start: Value, vector: Value) -> Result<Value> {
        use Intrinsic::*;
        let (ty, flags) = (self.require_vector(vector)?, self.flags);
        let build_float = |builder: &mut Builder, value| {
            let int = builder.build_uniform(builder.types.with_lane_type(ty, Type::I8), value)?;
            builder.build_cast(CastOp::UIToFP, int, ty, NodeFlags::empty())
        };
        let neutral = match reduction {
            ReduceAdd | ReduceXor => self.builder.build_uniform(ty, 0)?,
            ReduceMul => self.builder.build_uniform(ty, 1)?,
            ReduceFMul => build_float(self.builder, 1)?,
            ReduceFAdd => {
                let zero = build_float(self.builder, 0)?;
                self.builder.build_fneg(zero, NodeFlags::empty())?
            }
            // The other operations are idempotent.
            _ => self.build_broadcast(start)?,
        };
        let lanes = self.build_merge(vector, neutral)?;
        if matches!(reduction, ReduceFAdd | ReduceFMul) {
            return emit_intrinsic(self.builder, reduction, self.result_type, &[start, lanes], flags);
        }
        let (starts, lane_count) = (self.build_broadcast(start)?, self.get_lane_count());
        let lanes_and_start = self.builder.build_shuffle_from_indices(lanes, starts, 0..lane_count + 1)?;
        emit_intrinsic(self.builder, reduction, self.result_type, &[lanes_and_start], flags)
    }
}
