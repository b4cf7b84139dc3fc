//! Expands `llvm.matrix.*`, whose operands are vectors in column-major order.

use llc_ir::{Align, BinaryOp, MemoryAccess, NodeFlags, Ordering, Result, Type, Value};

use super::find_longest_prefix;
use crate::ir_builder::{Builder, CallSite};

#[derive(Clone, Copy)]
enum MatrixOp {
    Transpose,
    Multiply,
    Load,
    Store,
}

const OPERATIONS: [(&str, MatrixOp); 4] = [
    ("llvm.matrix.transpose", MatrixOp::Transpose),
    ("llvm.matrix.multiply", MatrixOp::Multiply),
    ("llvm.matrix.column.major.load", MatrixOp::Load),
    ("llvm.matrix.column.major.store", MatrixOp::Store),
];

/// Returns `None` for a store.
pub fn expand_matrix_intrinsic(builder: &mut Builder, name: &[u8], site: &CallSite) -> Result<Option<Value>> {
    let result_type = site.result.ty;
    match (find_longest_prefix(name, OPERATIONS.into_iter()), site.get_arguments()) {
        (Some(MatrixOp::Transpose), &[matrix, rows, columns]) => {
            let [row_count, column_count] = read_shape(builder, builder.get_type(matrix), [rows, columns])?;
            let mask =
                (0..row_count * column_count).map(|index| index % column_count * row_count + index / column_count);
            builder.build_shuffle_from_indices(matrix, matrix, mask).map(Some)
        }
        (Some(MatrixOp::Multiply), &[left, right, rows, inner, columns]) => {
            let [row_count, inner_count] = read_shape(builder, builder.get_type(left), [rows, inner])?;
            read_shape(builder, builder.get_type(right), [inner, columns])?;
            let [_, column_count] = read_shape(builder, result_type, [rows, columns])?;
            let is_float = builder.types.get_lane_type(result_type).as_float().is_some();
            let [multiply, add] =
                if is_float { [BinaryOp::FMul, BinaryOp::FAdd] } else { [BinaryOp::Mul, BinaryOp::Add] };
            let mut sum = None;
            for inner in 0..inner_count {
                let lanes = 0..row_count * column_count;
                let left = builder.build_shuffle_from_indices(
                    left,
                    left,
                    lanes.clone().map(|lane| inner * row_count + lane % row_count),
                )?;
                let right = builder.build_shuffle_from_indices(
                    right,
                    right,
                    lanes.map(|lane| lane / row_count * inner_count + inner),
                )?;
                let product = builder.build_binary(multiply, left, right, site.math_flags)?;
                sum = Some(sum.map_or(Ok(product), |sum| builder.build_binary(add, sum, product, site.math_flags))?);
            }
            Ok(sum)
        }
        (Some(MatrixOp::Load), &[pointer, stride, volatile, rows, columns]) => {
            let (mut matrix, element) = (builder.build_undef(result_type)?, builder.types.get_lane_type(result_type));
            for_each_element(
                builder,
                result_type,
                [pointer, stride, volatile, rows, columns],
                |builder, index, address, access| {
                    let lane = builder.build_load(element, address, access)?;
                    matrix = builder.build_insert_element(matrix, lane, index)?;
                    Ok(())
                },
            )?;
            Ok(Some(matrix))
        }
        (Some(MatrixOp::Store), &[matrix, pointer, stride, volatile, rows, columns]) if result_type == Type::VOID => {
            for_each_element(
                builder,
                builder.get_type(matrix),
                [pointer, stride, volatile, rows, columns],
                |builder, index, address, access| {
                    let lane = builder.build_extract_element(matrix, index)?;
                    builder.build_store(address, lane, access)
                },
            )?;
            Ok(None)
        }
        _ => Err(builder.create_error(format!(
            "unknown name or invalid signature of intrinsic `{}`",
            String::from_utf8_lossy(name)
        ))),
    }
}

/// Returns the row and column counts in `dimensions`, whose product must be the lane count of `ty`.
fn read_shape(builder: &Builder, ty: Type, dimensions: [Value; 2]) -> Result<[u32; 2]> {
    let (_, lane_count) = builder.get_vector_shape(ty, "a matrix")?;
    match dimensions.map(|dimension| u32::try_from(builder.body.get_scalar_bits(dimension)?).ok()) {
        [Some(row_count), Some(column_count)] if row_count.checked_mul(column_count) == Some(lane_count) => {
            Ok([row_count, column_count])
        }
        _ => Err(builder.create_error(format!("expected literal row and column counts whose product is {lane_count}"))),
    }
}

/// Calls `visit` with the lane index and the address of each element of a matrix of type `ty` in memory.
fn for_each_element(
    builder: &mut Builder,
    ty: Type,
    [pointer, stride, volatile, rows, columns]: [Value; 5],
    mut visit: impl FnMut(&mut Builder, Value, Value, MemoryAccess) -> Result<()>,
) -> Result<()> {
    let [row_count, column_count] = read_shape(builder, ty, [rows, columns])?;
    let (element, stride_type) = (builder.types.get_lane_type(ty), builder.get_type(stride));
    builder.require_kind(stride_type.is_int(), "the stride", "an integer", stride_type)?;
    let is_volatile = builder.body.get_scalar_bits(volatile) != Some(0);
    let access = builder.build_access(pointer, element, Some(Align::ONE), is_volatile, Ordering::NotAtomic)?;
    for column in 0..column_count {
        let column_index = builder.build_scalar(stride_type, column.into())?;
        let column_offset = builder.build_binary(BinaryOp::Mul, stride, column_index, NodeFlags::empty())?;
        let column_start = builder.build_gep(element, pointer, &[column_offset])?;
        for row in 0..row_count {
            let [row_index, lane_index] =
                [row, column * row_count + row].map(|index| builder.build_word(Type::I32, index.into()));
            let address = builder.build_gep(element, column_start, &[row_index])?;
            visit(builder, lane_index, address, access)?;
        }
    }
    Ok(())
}
