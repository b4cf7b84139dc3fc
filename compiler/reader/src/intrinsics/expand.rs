//! Expands intrinsic calls into IR operations for code generation, and upgrades legacy signatures.

use llc_ir::{Callee, CastOp, Float, Intrinsic, NodeFlags, Op, Result, Type, Value};

use super::{ConstrainedOp, IntrinsicKind, arbitrary_fp, coroutines, shuffles, signature};
use crate::ir_builder::{Builder, CallSite};
use crate::keywords::parse_float_predicate;

pub enum Expansion {
    /// The call was expanded; holds its result value, if any.
    Expanded(Option<Value>),
    /// The call is emitted as a call to this callee.
    Call(Callee),
}

pub fn expand_intrinsic(
    builder: &mut Builder,
    kind: IntrinsicKind,
    name: &[u8],
    site: &mut CallSite,
) -> Result<Expansion> {
    let result_type = site.result.ty;
    let value = match (kind, site.get_arguments()) {
        (
            IntrinsicKind::Plain(intrinsic @ (Intrinsic::Statepoint | Intrinsic::StackMap | Intrinsic::PatchPoint)),
            arguments,
        ) => {
            signature::check_signature(builder, intrinsic, result_type, arguments)?;
            return Ok(Expansion::Call(Callee::Intrinsic(intrinsic)));
        }
        (IntrinsicKind::Plain(intrinsic), _) if intrinsic.is_coroutine() => {
            return coroutines::expand_structure_intrinsic(builder, intrinsic, site);
        }
        (IntrinsicKind::Coroutine(op), _) => return coroutines::expand_handle_intrinsic(builder, op, name, site),
        (IntrinsicKind::Target, _) => {
            builder.check_operands(site)?;
            return Ok(Expansion::Call(Callee::TargetIntrinsic(String::from_utf8_lossy(name).into())));
        }
        (IntrinsicKind::Plain(intrinsic), _) => {
            site.operands.truncate(site.attributes.len());
            upgrade_arguments(builder, intrinsic, site);
            emit_intrinsic(builder, intrinsic, result_type, &site.operands, site.math_flags)?
        }
        (IntrinsicKind::Constrained(operation), arguments) => {
            expand_constrained(builder, operation, result_type, arguments, site.math_flags)?
        }
        (IntrinsicKind::Hint | IntrinsicKind::Debug(_), _) if result_type == Type::VOID => {
            return Ok(Expansion::Expanded(None));
        }
        (IntrinsicKind::Hint, _) if result_type.is_pointer() => builder.build_undef(result_type)?,
        (IntrinsicKind::Expect, &[value, expected]) if !builder.body[value].is_constant() => {
            let copy = builder.build_copy(value);
            let is_zero = builder.body.get_scalar_bits(expected).map(|bits| bits == 0);
            builder.body[copy].flags.extend(
                is_zero.map(|is_zero| if is_zero { NodeFlags::LIKELY_ZERO } else { NodeFlags::LIKELY_NON_ZERO }),
            );
            copy
        }
        (IntrinsicKind::Identity | IntrinsicKind::Expect, &[value, ..]) => builder.build_copy(value),
        (IntrinsicKind::AlwaysTrue, _) => builder.build_word(Type::I1, 1),
        (IntrinsicKind::TypeTest, [_, _]) => builder.build_type_test(),
        (IntrinsicKind::CheckedLoad { is_relative }, &[table, offset, _]) => {
            builder.build_checked_load(result_type, table, offset, is_relative)?
        }
        (IntrinsicKind::ToHalf, &[value]) => {
            let half = builder.build_cast(CastOp::FPTrunc, value, Type::get_float(Float::Half), NodeFlags::empty())?;
            builder.build_cast(CastOp::BitCast, half, Type::I16, NodeFlags::empty())?
        }
        (IntrinsicKind::FromHalf, &[bits]) => {
            let half = builder.build_cast(CastOp::BitCast, bits, Type::get_float(Float::Half), NodeFlags::empty())?;
            builder.build_cast(CastOp::FPExt, half, result_type, NodeFlags::empty())?
        }
        (IntrinsicKind::FromArbitraryFloat, &[bits, format]) => {
            arbitrary_fp::expand_decoding(builder, bits, format, result_type)?
        }
        (IntrinsicKind::ToArbitraryFloat, &[value, format, rounding, saturates]) => {
            arbitrary_fp::expand_encoding(builder, value, [format, rounding, saturates], result_type)?
        }
        (IntrinsicKind::MaskedDivision(op), &[dividend, divisor, mask]) => {
            let (element, _) = builder.get_vector_shape(result_type, "the result")?;
            builder.require_kind(element.is_int(), "the result", "a vector of integers", result_type)?;
            let one = builder.build_uniform(result_type, 1)?;
            let divisor = builder.build_select(mask, divisor, one, NodeFlags::empty())?;
            builder.build_binary(op, dividend, divisor, NodeFlags::empty())?
        }
        (IntrinsicKind::LoopTrap, []) => {
            let condition = builder.build_word(Type::I1, 1);
            emit_intrinsic(builder, Intrinsic::CondLoop, result_type, &[condition], NodeFlags::empty())?
        }
        (IntrinsicKind::PreserveArrayIndex, &[base, dimension, index]) => {
            let dimension = builder
                .body
                .get_scalar_bits(dimension)
                .filter(|&count| count <= crate::limits::MAX_NESTING_DEPTH.maximum.into());
            let dimension = dimension.ok_or_else(|| {
                builder.create_error(format!(
                    "the dimension must be an integer literal of at most {}",
                    crate::limits::MAX_NESTING_DEPTH.maximum
                ))
            })?;
            expand_preserve_access_index(builder, site, base, dimension as usize, index)?
        }
        (IntrinsicKind::PreserveStructIndex, &[base, index, _]) => {
            expand_preserve_access_index(builder, site, base, 1, index)?
        }
        (IntrinsicKind::Shuffle(shuffle_kind), arguments) => {
            shuffles::expand_shuffle_intrinsic(builder, shuffle_kind, result_type, arguments)?
        }
        (IntrinsicKind::PartialReduction(op), &[accumulator, vector]) => {
            shuffles::expand_partial_reduction(builder, op, accumulator, vector)?
        }
        (IntrinsicKind::MaskAdd | IntrinsicKind::MaskTest { .. }, &[first, second]) => {
            expand_mask_operation(builder, kind, [first, second], result_type)?
        }
        (IntrinsicKind::VScale, []) => builder.build_vscale(result_type)?,
        (IntrinsicKind::Predicated, _) => super::predicated::expand_predicated(builder, name, site)?,
        (IntrinsicKind::Matrix, _) => match super::matrix::expand_matrix_intrinsic(builder, name, site)? {
            Some(value) => value,
            None => return Ok(Expansion::Expanded(None)),
        },
        (IntrinsicKind::Unsupported, _) => {
            return Err(builder.create_unsupported_error(&format!("the intrinsic `{}`", String::from_utf8_lossy(name))));
        }
        (IntrinsicKind::Unknown, _) => return Err(super::create_unknown_intrinsic_error(name, builder.position)),
        _ => {
            return Err(
                builder.create_error(format!("invalid signature for intrinsic `{}`", String::from_utf8_lossy(name)))
            );
        }
    };
    builder.require_kind(
        builder.get_type(value) == result_type,
        "the result of this intrinsic",
        "of another type",
        result_type,
    )?;
    Ok(Expansion::Expanded((result_type != Type::VOID).then_some(value)))
}

pub(super) fn emit_intrinsic(
    builder: &mut Builder,
    intrinsic: Intrinsic,
    result_type: Type,
    arguments: &[Value],
    flags: NodeFlags,
) -> Result<Value> {
    signature::check_signature(builder, intrinsic, result_type, arguments)?;
    Ok(builder.emit_with_flags(Op::Intrinsic(intrinsic), result_type, arguments, flags))
}

/// Removes the arguments of `intrinsic` that are obsolete or unused, and adds defaults for those introduced by later
/// LLVM releases.
fn upgrade_arguments(builder: &mut Builder, intrinsic: Intrinsic, site: &mut CallSite) {
    use Intrinsic::*;
    let operands = &mut site.operands;
    let removed_index = match (intrinsic, operands.len()) {
        (LifetimeStart | LifetimeEnd, 2) => 0,
        (MaskedLoad | MaskedGather, 4) => 1,
        (MaskedStore | MaskedScatter, 4) => 2,
        (MemCpy | MemMove | MemSet, 5) => 3,
        (ObjectSize, 3 | 4) => return operands.truncate(2),
        (Ctlz | Cttz, 1) => return operands.push(builder.build_word(Type::I1, 0)),
        (Prefetch, 3) => return operands.push(builder.build_word(Type::I32, 1)),
        _ => return,
    };
    // A non-literal argument is retained so that the signature check rejects it.
    if matches!(builder.body[operands[removed_index]].op, Op::Scalar(_))
        && builder.get_type(operands[removed_index]).is_int()
    {
        operands.remove(removed_index);
    }
}

fn expand_constrained(
    builder: &mut Builder,
    operation: ConstrainedOp,
    result_type: Type,
    arguments: &[Value],
    flags: NodeFlags,
) -> Result<Value> {
    let flags = flags | NodeFlags::STRICT;
    let value_count = arguments.iter().take_while(|&&argument| builder.get_type(argument) != Type::METADATA).count();
    let (values, modes) = arguments.split_at(value_count);
    let first_mode = match modes.first().map(|&mode| builder.body[mode].op) {
        Some(Op::MetadataString(text)) => &builder.body[text],
        _ => {
            return Err(builder
                .create_error("expected trailing metadata string arguments for the modes of a constrained intrinsic"));
        }
    };
    match (operation, values) {
        (ConstrainedOp::Binary(op), &[lhs, rhs]) => builder.build_binary(op, lhs, rhs, flags),
        (ConstrainedOp::Cast(op), &[value]) => builder.build_cast(op, value, result_type, flags),
        (ConstrainedOp::Compare { signaling }, &[lhs, rhs]) => {
            let predicate = parse_float_predicate(first_mode).ok_or_else(|| {
                builder.create_error(format!("unknown comparison predicate `{}`", String::from_utf8_lossy(first_mode)))
            })?;
            builder.build_fcmp(predicate, lhs, rhs, if signaling { flags | NodeFlags::SIGNALING } else { flags })
        }
        (ConstrainedOp::Plain(intrinsic), _) => emit_intrinsic(builder, intrinsic, result_type, values, flags),
        _ => {
            Err(builder.create_error(format!("invalid value argument count {value_count} for a constrained intrinsic")))
        }
    }
}

/// Emits the `getelementptr` equivalent to a `preserve.*.access.index` call: `zero_count` zero indices, then `index`.
fn expand_preserve_access_index(
    builder: &mut Builder,
    site: &CallSite,
    base: Value,
    zero_count: usize,
    index: Value,
) -> Result<Value> {
    let source_type = site.attributes[0]
        .pointee
        .ok_or_else(|| builder.create_error("the base pointer requires an `elementtype` attribute"))?;
    let mut indices = vec![builder.build_word(Type::I32, 0); zero_count];
    indices.push(index);
    builder.build_gep(source_type, base, &indices)
}

fn expand_mask_operation(
    builder: &mut Builder,
    kind: IntrinsicKind,
    masks: [Value; 2],
    result_type: Type,
) -> Result<Value> {
    use llc_ir::{BinaryOp, IntPredicate};
    let (int, flags) =
        (Type::get_int(builder.get_vector_shape(builder.get_type(masks[0]), "a mask")?.1), NodeFlags::empty());
    let [first, second] = masks.map(|mask| builder.build_cast(CastOp::BitCast, mask, int, flags));
    let (first, second) = (first?, second?);
    let IntrinsicKind::MaskTest { complements } = kind else {
        let sum = builder.build_binary(BinaryOp::Add, first, second, flags)?;
        return builder.build_cast(CastOp::BitCast, sum, result_type, flags);
    };
    let common = builder.build_binary(BinaryOp::And, first, second, flags)?;
    let expected = if complements { second } else { builder.build_scalar(int, 0)? };
    let is_set = builder.build_icmp(IntPredicate::Eq, common, expected)?;
    builder.build_cast(CastOp::ZExt, is_set, result_type, flags)
}
