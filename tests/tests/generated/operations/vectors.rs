//! Probes for cross-lane vector operations.

use super::floats::canonicalise_zero;
use super::{BOOL, I32, I64, ProbeGenerator};
use crate::types::{DOUBLE, FLOAT, Ty};

pub fn generate_lane_operation(generator: &mut ProbeGenerator) -> Option<()> {
    let lane = generator.choose_lane();
    let ty = generator.choose_vector_type(lane)?;
    let [first, second] = [(); 2].map(|()| generator.generate_operand(ty));
    let operation = generator.choose_token(
        "extractelement insertelement shuffle shuffle shuffle splat reverse compress interleave2 \
         addresses lane.mask cttz.elts",
    );
    let result = match operation {
        "extractelement" => {
            let index = generate_lane_index(generator, ty);
            let element = generator.emit_value(format!("extractelement {ty} {first}, i32 {index}"));
            return generator.store_result(lane.to_scalar(), &element);
        }
        "insertelement" => {
            let (index, element) = (generate_lane_index(generator, ty), generator.generate_operand(lane.to_scalar()));
            generator.emit_value(format!("insertelement {ty} {first}, {lane} {element}, i32 {index}"))
        }
        "shuffle" | "splat" => {
            let result_type = if generator.rng.bool() { ty } else { generator.choose_vector_type(lane)? };
            let (source_lane_count, start, stride) =
                (2 * ty.get_lane_count(), generator.rng.u32(..ty.get_lane_count()), generator.rng.u32(1..3));
            let mask_pattern = if operation == "splat" { 0 } else { generator.rng.u8(1..6) };
            let mask = result_type.with_lane(I32).format_constant((0..result_type.get_lane_count()).map(|lane| {
                let source = match mask_pattern {
                    0 => start,
                    1 => start + stride * lane,
                    2 => lane / 2 + lane % 2 * ty.get_lane_count(),
                    3 => lane + generator.rng.u32(..2) * ty.get_lane_count(),
                    _ => generator.rng.u32(..source_lane_count),
                };
                (source % source_lane_count).to_string()
            }));
            let shuffled = generator.emit_value(format!(
                "shufflevector {ty} {first}, {ty} {second}, {} {mask}",
                result_type.with_lane(I32)
            ));
            return generator.store_result(result_type, &shuffled);
        }
        "interleave2" => {
            let interleaved_type = generator.accept_type(lane.to_vector(2 * ty.get_lane_count()))?;
            let interleaved =
                generator.emit_intrinsic(interleaved_type, "vector.interleave2", &[(ty, &first), (ty, &second)]);
            generator.probe.store_output(interleaved_type, &interleaved);
            generator.emit_pair_intrinsic([ty; 2], "vector.deinterleave2", &[(interleaved_type, &interleaved)])[1]
                .clone()
        }
        "addresses" | "cttz.elts" if ty.is_float() => return None,
        "addresses" => {
            let element = generator.choose_item(&["i8", "i64", "[3 x i32]"]);
            let pointers = generator.emit_value(format!("getelementptr {element}, ptr %in, {ty} {first}"));
            let address_type = generator.accept_type(ty.with_lane(I64))?;
            let addresses =
                generator.emit_value(format!("ptrtoint <{} x ptr> {pointers} to {address_type}", ty.get_lane_count()));
            return generator.store_result(address_type, &addresses);
        }
        "lane.mask" => {
            let [start, end] = [(); 2].map(|()| generate_lane_index(generator, ty));
            let mask = generator.emit_intrinsic(
                ty.with_lane(BOOL),
                "get.active.lane.mask",
                &[(I32.to_scalar(), &start), (I32.to_scalar(), &end)],
            );
            return generator.store_result(ty.with_lane(BOOL), &mask);
        }
        "cttz.elts" => {
            let mask = generator.probe.load_input(ty.with_lane(BOOL));
            let count = generator.emit_intrinsic(
                I32,
                "experimental.cttz.elts",
                &[(ty.with_lane(BOOL), &mask), (BOOL.to_scalar(), "false")],
            );
            return generator.store_result(I32.to_scalar(), &count);
        }
        "reverse" => generator.emit_intrinsic(ty, "vector.reverse", &[(ty, &first)]),
        // llc miscompiles `compress` for these types.
        _ if !ty.get_lane_count().is_power_of_two()
            || ty.get_lane_count() == 1
            || lane.get_bit_width() > 64
            || ty.get_storage_type() != ty.as_int() =>
        {
            return None;
        }
        _ => {
            let mask = generator.probe.load_input(ty.with_lane(BOOL));
            generator.emit_intrinsic(
                ty,
                "experimental.vector.compress",
                &[(ty, &first), (ty.with_lane(BOOL), &mask), (ty, &second)],
            )
        }
    };
    generator.store_result(ty, &result)
}

fn generate_lane_index(generator: &mut ProbeGenerator, vector_type: Ty) -> String {
    let raw_index = generator.probe.load_input(I32.to_scalar());
    match generator.rng.bool() {
        true => generator.rng.u32(..vector_type.get_lane_count()).to_string(),
        false => generator.emit_binary("urem", I32.to_scalar(), &raw_index, &vector_type.get_lane_count().to_string()),
    }
}

pub fn generate_reduction(generator: &mut ProbeGenerator) -> Option<()> {
    let lane =
        if generator.rng.u8(..3) == 0 { generator.choose_item(&[FLOAT, DOUBLE]) } else { generator.choose_int_lane() };
    let (ty, scalar) = (generator.choose_vector_type(lane)?, lane.to_scalar());
    let (accumulator, vector) = (generator.generate_operand(scalar), generator.generate_operand(ty));
    let operation = generator.choose_token(match ty.is_float() {
        true => "fadd fmul fmax fmin fmaximum fminimum",
        false => "add mul and or xor smax smin umax umin",
    });
    let arguments = [(scalar, &*accumulator), (ty, &*vector)];
    let first_argument_index = usize::from(!matches!(operation, "fadd" | "fmul"));
    let mut result =
        generator.emit_intrinsic(scalar, &format!("vector.reduce.{operation}"), &arguments[first_argument_index..]);
    if matches!(operation, "fmax" | "fmin") {
        result = canonicalise_zero(generator, scalar, &result);
    }
    generator.store_result(scalar, &result)
}
