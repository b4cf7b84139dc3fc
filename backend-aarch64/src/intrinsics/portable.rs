//! The intrinsics that map to Cranelift instructions, which are much faster than a stub call.

use llc_backend::Builder;
use llc_backend::call_info::IntrinsicCall;
use llc_backend::clif::{InstBuilder, Value, types};
use llc_backend::repr::Parts;

use super::shape::Shape;

/// Returns `None` if `call` must be encoded from its table entry.
pub fn try_emit_intrinsic(builder: &mut Builder, name: &str, shape: Shape, call: &IntrinsicCall) -> Option<Parts> {
    let name = name.strip_prefix("neon.").filter(|_| shape.get_lane_count() > 1 && !shape.is_half())?;
    let result = match call.operands {
        [operand] => emit_unary(builder, name, shape, operand.parts[0]),
        [left, right] => emit_binary(builder, name, shape, left.parts[0], right.parts[0]),
        _ => None,
    };
    Some(Parts::from([result?]))
}

fn emit_unary(builder: &mut Builder, name: &str, shape: Shape, vector: Value) -> Option<Value> {
    Some(match name {
        "abs" => builder.ins().iabs(vector),
        "sqxtn" => builder.ins().snarrow(vector, vector),
        "sqxtun" => builder.ins().unarrow(vector, vector),
        "uqxtn" => builder.ins().uunarrow(vector, vector),
        "saddlp" if shape.get_lane_bits() < 32 => {
            let (low, high) = (builder.ins().swiden_low(vector), builder.ins().swiden_high(vector));
            builder.ins().iadd_pairwise(low, high)
        }
        "uaddlp" if shape.get_lane_bits() < 32 => {
            let (low, high) = (builder.ins().uwiden_low(vector), builder.ins().uwiden_high(vector));
            builder.ins().iadd_pairwise(low, high)
        }
        _ => return None,
    })
}

fn emit_binary(builder: &mut Builder, name: &str, shape: Shape, left: Value, right: Value) -> Option<Value> {
    Some(match name {
        "sqadd" => builder.ins().sadd_sat(left, right),
        "uqadd" => builder.ins().uadd_sat(left, right),
        "sqsub" => builder.ins().ssub_sat(left, right),
        "uqsub" => builder.ins().usub_sat(left, right),
        "smax" => builder.ins().smax(left, right),
        "smin" => builder.ins().smin(left, right),
        "umax" => builder.ins().umax(left, right),
        "umin" => builder.ins().umin(left, right),
        "fmax" => builder.ins().fmax(left, right),
        "fmin" => builder.ins().fmin(left, right),
        "urhadd" => builder.ins().avg_round(left, right),
        "sqrdmulh" => builder.ins().sqmul_round_sat(left, right),
        "tbl1" => builder.ins().swizzle(left, right),
        "addp" if shape.is_128_bits() && !shape.is_float() && shape.get_lane_bits() < 64 => {
            builder.ins().iadd_pairwise(left, right)
        }
        "smull" => {
            let [left, right] = [left, right].map(|vector| builder.ins().swiden_low(vector));
            builder.ins().imul(left, right)
        }
        "umull" => {
            let [left, right] = [left, right].map(|vector| builder.ins().uwiden_low(vector));
            builder.ins().imul(left, right)
        }
        "sabd" | "uabd" => {
            let larger = emit_binary(builder, if name == "sabd" { "smax" } else { "umax" }, shape, left, right)?;
            let smaller = emit_binary(builder, if name == "sabd" { "smin" } else { "umin" }, shape, left, right)?;
            builder.ins().isub(larger, smaller)
        }
        "smaxp" | "sminp" | "umaxp" | "uminp" if shape.is_128_bits() => {
            let [even, odd] = [0, 1].map(|first_lane| emit_deinterleave(builder, left, right, first_lane));
            emit_binary(builder, &name[..4], shape, even, odd)?
        }
        _ => return None,
    })
}

/// Emits `uzp1` if `first_lane` is 0, or `uzp2` if it is 1.
fn emit_deinterleave(builder: &mut Builder, left: Value, right: Value, first_lane: u8) -> Value {
    let ty = builder.get_value_type(left);
    let size = ty.lane_type().bytes() as u8;
    let byte_indices: Vec<u8> = (0..16).map(|byte| (byte / size * 2 + first_lane) * size + byte % size).collect();
    let mask = builder.func.dfg.immediates.push(byte_indices.into());
    let [left, right] = [left, right].map(|vector| builder.emit_bitcast(types::I8X16, vector));
    let shuffled = builder.ins().shuffle(left, right, mask);
    builder.emit_bitcast(ty, shuffled)
}
