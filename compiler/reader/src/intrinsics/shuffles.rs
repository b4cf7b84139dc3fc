//! Expands lane permutation and partial reduction intrinsics into shuffles.

use llc_ir::{BinaryOp, NodeFlags, Op, Result, Type, UNDEFINED_LANE, Value, fold};

use super::ShuffleKind;
use crate::ir_builder::Builder;
use crate::limits;

pub fn expand_shuffle_intrinsic(
    builder: &mut Builder,
    kind: ShuffleKind,
    result_type: Type,
    arguments: &[Value],
) -> Result<Value> {
    let Some(&first) = arguments.first() else {
        builder
            .require_condition(kind == ShuffleKind::Step, "expected at least one argument for this vector intrinsic")?;
        return build_step_vector(builder, result_type);
    };
    let lane_count = get_lane_count(builder, builder.get_type(first))?;
    match (kind, &arguments[1..]) {
        (ShuffleKind::Reverse, []) => emit_unary_shuffle(builder, first, (0..lane_count).rev()),
        (ShuffleKind::Extract, &[index]) => {
            let subvector_length = get_lane_count(builder, result_type)?;
            let start =
                get_immediate_index(builder, index, 0, i64::from(lane_count) - i64::from(subvector_length))? as u32;
            emit_unary_shuffle(builder, first, start..start + subvector_length)
        }
        (ShuffleKind::Insert, &[subvector, index]) => {
            let subvector_length = get_lane_count(builder, builder.get_type(subvector))?;
            let start =
                get_immediate_index(builder, index, 0, i64::from(lane_count) - i64::from(subvector_length))? as u32;
            let widened = widen_vector(builder, subvector, subvector_length, lane_count)?;
            let source =
                |lane| if (start..start + subvector_length).contains(&lane) { lane_count + lane - start } else { lane };
            emit_binary_shuffle(builder, first, widened, (0..lane_count).map(source))
        }
        (ShuffleKind::SpliceLeft | ShuffleKind::SpliceRight, &[second, amount])
            if !matches!(builder.body[amount].op, Op::Scalar(_)) =>
        {
            let concatenation = emit_binary_shuffle(builder, first, second, 0..2 * lane_count)?;
            let (op, base) =
                if kind == ShuffleKind::SpliceLeft { (BinaryOp::Add, 0) } else { (BinaryOp::Sub, lane_count) };
            (0..lane_count).try_fold(first, |result, lane| {
                let [start, index] = [base + lane, lane].map(|index| builder.build_word(Type::I32, index.into()));
                let source = builder.build_binary(op, start, amount, NodeFlags::empty())?;
                let element = builder.build_extract_element(concatenation, source)?;
                builder.build_insert_element(result, element, index)
            })
        }
        (ShuffleKind::Splice | ShuffleKind::SpliceLeft | ShuffleKind::SpliceRight, &[second, amount]) => {
            let maximum = i64::from(lane_count);
            let start = match kind {
                ShuffleKind::SpliceLeft => get_immediate_index(builder, amount, 0, maximum)?,
                ShuffleKind::SpliceRight => maximum - get_immediate_index(builder, amount, 0, maximum)?,
                _ => get_immediate_index(builder, amount, -maximum, maximum - 1)?.rem_euclid(maximum),
            } as u32;
            emit_binary_shuffle(builder, first, second, start..start + lane_count)
        }
        (ShuffleKind::Interleave, others @ [_, ..]) if others.len() < 8 => {
            let mut interleaved = first;
            for (merged_count, &next) in (1..).zip(others) {
                builder.require_type(next, "each interleaved vector", builder.get_type(first))?;
                let next = widen_vector(builder, next, lane_count, merged_count * lane_count)?;
                let group =
                    |lane| (lane * merged_count..(lane + 1) * merged_count).chain([merged_count * lane_count + lane]);
                interleaved = emit_binary_shuffle(builder, interleaved, next, (0..lane_count).flat_map(group))?;
            }
            Ok(interleaved)
        }
        (ShuffleKind::Deinterleave, []) => {
            let factor = builder.types.get_member_count(result_type);
            let is_valid = (2..=8).contains(&factor) && u64::from(lane_count) % factor == 0;
            builder.require_kind(is_valid, "the result", "a struct of equal parts of the vector", result_type)?;
            (0..factor as u32).try_fold(builder.build_undef(result_type)?, |parts, part_index| {
                let subvector = emit_unary_shuffle(builder, first, (part_index..lane_count).step_by(factor as usize))?;
                builder.build_insert_value(parts, subvector, &[part_index])
            })
        }
        _ => Err(builder.create_error(format!("invalid argument count {} for this vector intrinsic", arguments.len()))),
    }
}

/// LLVM leaves the mapping from `vector` lanes to `accumulator` lanes unspecified, so `vector` is reduced in slices of
/// the accumulator's length.
pub fn expand_partial_reduction(
    builder: &mut Builder,
    op: BinaryOp,
    accumulator: Value,
    vector: Value,
) -> Result<Value> {
    let ty = builder.get_type(vector);
    let (subvector_length, lane_count) =
        (get_lane_count(builder, builder.get_type(accumulator))?, get_lane_count(builder, ty)?);
    builder.require_kind(
        lane_count % subvector_length == 0,
        "the second vector",
        "a whole multiple of the first in length",
        ty,
    )?;
    (0..lane_count).step_by(subvector_length as usize).try_fold(accumulator, |accumulator, start| {
        let slice = emit_unary_shuffle(builder, vector, start..start + subvector_length)?;
        builder.build_binary(op, accumulator, slice, NodeFlags::empty())
    })
}

fn get_lane_count(builder: &Builder, ty: Type) -> Result<u32> {
    Ok(builder.get_vector_shape(ty, "this intrinsic's operand")?.1)
}

fn get_immediate_index(builder: &Builder, value: Value, minimum: i64, maximum: i64) -> Result<i64> {
    match (builder.body[value].op, builder.get_type(value).get_int_width()) {
        (Op::Scalar(bits), Some(width)) => Some(fold::sign_extend(bits.into(), width) as i64),
        _ => None,
    }
    .filter(|offset| (minimum..=maximum).contains(offset))
    .ok_or_else(|| builder.create_error(format!("the index must be a literal from {minimum} to {maximum}")))
}

fn emit_binary_shuffle(
    builder: &mut Builder,
    first: Value,
    second: Value,
    mask: impl Iterator<Item = u32>,
) -> Result<Value> {
    builder.require_type(second, "the second vector", builder.get_type(first))?;
    builder.build_shuffle_from_indices(first, second, mask)
}

fn emit_unary_shuffle(builder: &mut Builder, vector: Value, mask: impl Iterator<Item = u32>) -> Result<Value> {
    let undef_vector = builder.build_undef(builder.get_type(vector))?;
    builder.build_shuffle_from_indices(vector, undef_vector, mask)
}

fn widen_vector(builder: &mut Builder, vector: Value, source_length: u32, target_length: u32) -> Result<Value> {
    if source_length == target_length {
        return Ok(vector);
    }
    emit_unary_shuffle(
        builder,
        vector,
        (0..target_length).map(|lane| if lane < source_length { lane } else { UNDEFINED_LANE }),
    )
}

fn build_step_vector(builder: &mut Builder, ty: Type) -> Result<Value> {
    let (element, lane_count) = builder.get_vector_shape(ty, "the result")?;
    builder.require_kind(element.is_int(), "the result", "a vector of integers", ty)?;
    let byte_count = (builder.body.nodes.len() + lane_count as usize) * size_of::<llc_ir::Node>();
    limits::MAX_LITERAL_BYTES.check_value(byte_count as u64, builder.position)?;
    let members = (0..lane_count).map(|lane| builder.build_scalar(element, lane.into())).collect::<Result<Vec<_>>>()?;
    builder.build_aggregate(ty, &members)
}
