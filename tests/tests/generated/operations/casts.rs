//! Probes for cast operations.

use super::ProbeGenerator;
use super::floats::limit_magnitude;
use crate::types::{BFLOAT, FLOAT, HALF, Lane, Ty, X87};

pub fn generate_cast(generator: &mut ProbeGenerator) -> Option<()> {
    let lanes = [(); 2]
        .map(|()| if generator.rng.bool() { generator.choose_float_lane() } else { generator.choose_int_lane() });
    let source_type = generator.choose_scalar_or_vector(lanes[0])?;
    if generator.rng.u8(..6) == 0 {
        return generate_bitcast(generator, source_type, lanes[1]);
    }
    let result_type = generator.accept_type(source_type.with_lane(lanes[1]))?;
    let (mut value, is_narrowing) =
        (generator.generate_operand(source_type), result_type.get_bit_width() < source_type.get_bit_width());
    // llc converts through `float`, which causes double rounding.
    if result_type.lane == BFLOAT && source_type.lane != FLOAT && source_type.lane.get_bit_width() > 24 {
        return None;
    }
    // llc miscompiles vector casts from `bfloat` to `x86_fp80`.
    if source_type.lane_count.is_some() && source_type.lane == BFLOAT && result_type.lane == X87 {
        return None;
    }
    // llc's conversion of integers wider than 128 bits overflows into the sign bit.
    if result_type.is_float() && source_type.lane.get_bit_width() > 128 {
        let retained_bits =
            if matches!(result_type.lane, HALF | FLOAT) { 15 } else { source_type.lane.get_bit_width() - 1 };
        value = generator.emit_binary(
            "lshr",
            source_type,
            &value,
            &source_type.format_splat(source_type.lane.get_bit_width() - retained_bits),
        );
    }
    let operation = generator.choose_token(match (source_type.is_float(), result_type.is_float()) {
        (false, true) => "sitofp uitofp",
        (true, false) => "fptosi fptoui fptosi.sat fptoui.sat",
        _ if source_type.get_bit_width() == result_type.get_bit_width() => "bitcast",
        (false, false) if is_narrowing => "trunc",
        (false, false) => "zext sext",
        (true, true) if is_narrowing => "fptrunc",
        (true, true) => "fpext",
    });
    match operation {
        "fptosi.sat" | "fptoui.sat" => {
            let result = generator.emit_intrinsic(result_type, operation, &[(source_type, &value)]);
            return generator.store_result(result_type, &result).filter(|()| result_type.lane.get_bit_width() <= 128);
        }
        "fptosi" => value = limit_magnitude(generator, source_type, &value, result_type.lane.get_bit_width() - 1),
        "fptoui" => {
            let magnitude = generator.emit_intrinsic(source_type, "fabs", &[(source_type, &value)]);
            value = limit_magnitude(generator, source_type, &magnitude, result_type.lane.get_bit_width());
        }
        _ => {}
    }
    let result = generator.emit_value(format!("{operation} {source_type} {value} to {result_type}"));
    generator.store_result(result_type, &result)
}

fn generate_bitcast(generator: &mut ProbeGenerator, source_type: Ty, lane: Lane) -> Option<()> {
    let result_type = match source_type.get_bit_width() / lane.get_bit_width() {
        lane_count @ 1..=64 if lane_count * lane.get_bit_width() == source_type.get_bit_width() => {
            lane.to_vector(lane_count)
        }
        _ => Lane::Int(source_type.get_bit_width()).to_scalar(),
    };
    let (result_type, value) = (generator.accept_type(result_type)?, generator.generate_operand(source_type));
    generator.append_to_name("bitcast");
    let result = generator.emit_value(format!("bitcast {source_type} {value} to {result_type}"));
    generator.probe.store_output_bits(result_type, &result);
    Some(())
}
