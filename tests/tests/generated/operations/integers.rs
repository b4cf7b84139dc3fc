//! Probes for integer operations.

use super::{BOOL, I32, ProbeGenerator};
use crate::types::{Lane, Ty};

pub fn generate_instruction(generator: &mut ProbeGenerator) -> Option<()> {
    let lane = generator.choose_int_lane();
    let ty = generator.choose_scalar_or_vector(lane)?;
    let (lhs, mut rhs) = (generator.generate_operand(ty), generator.generate_operand(ty));
    let operation =
        generator.choose_token("add sub mul and or xor udiv urem sdiv srem shl lshr ashr icmp icmp icmp select");
    match operation {
        "icmp" => {
            let predicate = generator.choose_token("eq ne ugt uge ult ule sgt sge slt sle");
            let condition = generator.emit_binary(&format!("icmp {predicate}"), ty, &lhs, &rhs);
            return generator.store_condition(ty, &condition);
        }
        "select" => {
            let condition = generator.generate_operand(BOOL.to_scalar());
            let selected = generator.emit_value(format!("select i1 {condition}, {ty} {lhs}, {ty} {rhs}"));
            return generator.store_result(ty, &selected);
        }
        "sdiv" | "srem" if lane == BOOL => return None,
        "udiv" | "urem" | "sdiv" | "srem" => rhs = emit_safe_divisor(generator, ty, &lhs, &rhs),
        "shl" | "lshr" | "ashr" => rhs = emit_shift_amount(generator, ty, &rhs),
        _ => {}
    }
    let result = generator.emit_binary(operation, ty, &lhs, &rhs);
    generator.store_result(ty, &result)
}

/// Returns `raw_divisor` with 1 in each lane where dividing `dividend` could trap or overflow.
pub fn emit_safe_divisor(generator: &mut ProbeGenerator, ty: Ty, dividend: &str, raw_divisor: &str) -> String {
    let doubled = generator.emit_binary("add", ty, dividend, dividend);
    let [is_min_or_zero, is_minus_one, is_zero] = [(&*doubled, 0), (raw_divisor, -1), (raw_divisor, 0)]
        .map(|(value, literal)| generator.emit_binary("icmp eq", ty, value, &ty.format_splat(literal)));
    let overflows = generator.emit_binary("and", ty.with_lane(BOOL), &is_min_or_zero, &is_minus_one);
    let is_undefined = generator.emit_binary("or", ty.with_lane(BOOL), &overflows, &is_zero);
    generator.probe.emit_select(ty, &is_undefined, &ty.format_splat(1), raw_divisor)
}

pub fn emit_shift_amount(generator: &mut ProbeGenerator, ty: Ty, shift_amount: &str) -> String {
    let bits = ty.lane.get_bit_width();
    match generator.rng.u8(..4) {
        0 => ty.format_splat(generator.rng.u32(..bits)),
        1 => ty.format_constant((0..ty.get_lane_count()).map(|_| generator.rng.u32(..bits).to_string())),
        _ => generator.emit_binary("urem", ty, shift_amount, &ty.format_splat(bits)),
    }
}

pub fn generate_intrinsic(generator: &mut ProbeGenerator) -> Option<()> {
    let lane = generator.choose_int_lane();
    let (ty, bits) = (generator.choose_scalar_or_vector(lane)?, lane.get_bit_width());
    let [lhs, rhs] = [(); 2].map(|()| generator.generate_operand(ty));
    let name = generator.choose_token(
        "clmul abs ctlz cttz ctpop bitreverse bswap smax smin umax umin scmp ucmp fshl fshr fshl fshr sadd.sat uadd.sat \
         ssub.sat usub.sat sshl.sat ushl.sat smul.fix umul.fix smul.fix.sat umul.fix.sat sdiv.fix.sat udiv.fix.sat \
         sadd.with.overflow uadd.with.overflow ssub.with.overflow usub.with.overflow smul.with.overflow \
         umul.with.overflow",
    );
    let operands = [(ty, &*lhs), (ty, &*rhs)];
    let result = match name {
        "clmul" if bits > 64 || ty.get_lane_count() > 4 => return None,
        "bswap" if bits % 16 != 0 => return None,
        "abs" | "ctlz" | "cttz" => generator.emit_intrinsic(ty, name, &[operands[0], (BOOL.to_scalar(), "false")]),
        "ctpop" | "bitreverse" | "bswap" => generator.emit_intrinsic(ty, name, &operands[..1]),
        "scmp" | "ucmp" => {
            let result_type = ty.with_lane(Lane::Int(generator.choose_item(&[2, 8, 32])));
            let result = generator.emit_intrinsic(result_type, name, &operands);
            return generator.store_result(result_type, &result);
        }
        "fshl" | "fshr" => {
            let (shift_amount, second) = (generator.generate_operand(ty), generator.choose_item(&operands));
            generator.emit_intrinsic(ty, name, &[operands[0], second, (ty, &shift_amount)])
        }
        "sshl.sat" | "ushl.sat" => {
            let shift_amount = emit_shift_amount(generator, ty, &rhs);
            generator.emit_intrinsic(ty, name, &[operands[0], (ty, &shift_amount)])
        }
        _ if name.contains(".fix") => return generate_fixed_point(generator, name, ty, [&lhs, &rhs]),
        _ if name.ends_with("overflow") => {
            let [result, overflows] = generator.emit_pair_intrinsic([ty, ty.with_lane(BOOL)], name, &operands);
            generator.probe.store_output(ty.with_lane(BOOL), &overflows);
            result
        }
        _ => generator.emit_intrinsic(ty, name, &operands),
    };
    generator.store_result(ty, &result)
}

fn generate_fixed_point(generator: &mut ProbeGenerator, name: &str, ty: Ty, [lhs, rhs]: [&str; 2]) -> Option<()> {
    // llc supports only these bit widths and lane counts.
    let bits = Some(ty.lane.get_bit_width()).filter(|bits| {
        (2..=if name.contains("div") { 63 } else { 64 }).contains(bits) && ty.get_lane_count().is_power_of_two()
    })?;
    let rhs = if name.contains("div") { emit_safe_divisor(generator, ty, lhs, rhs) } else { rhs.into() };
    let scale = generator.rng.u32(..bits).to_string();
    generator.append_to_name(&scale);
    let result = generator.emit_intrinsic(ty, name, &[(ty, lhs), (ty, &rhs), (I32.to_scalar(), &scale)]);
    generator.store_result(ty, &result)
}
