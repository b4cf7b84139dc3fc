//! Rounding operations that Cranelift lacks. They avoid libm calls wherever llc's output has none.

use llc_backend::Builder;
use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::repr::Parts;
use llc_ir::Intrinsic;

use crate::encode::REX_W;

/// Bits of the immediate of `roundss`, `roundsd`, `roundps` and `roundpd`.
const ROUND_CURRENT_MODE: u8 = 4;
const ROUND_SUPPRESS_INEXACT: u8 = 8;

pub fn emit_rounding(
    builder: &mut Builder,
    intrinsic: Intrinsic,
    is_strict: bool,
    value: clif::Value,
) -> Option<Parts> {
    let ty = builder.get_value_type(value);
    let is_double = ty.lane_type() == types::F64;
    let mode = match intrinsic {
        Intrinsic::LRint => {
            let convert = [if is_double { 0xf2 } else { 0xf3 }, REX_W, 0x0f, 0x2d, 0xc0]; // cvtsd2si or cvtss2si
            return Some(builder.emit_machine_code(&convert[..], &[value], &[types::I64]));
        }
        _ if !builder.subtarget.has_float_rounding => return None,
        // The addition in this expansion may raise the inexact exception.
        Intrinsic::Round if !is_strict => return Some(Parts::from([emit_round_half_away(builder, value)])),
        Intrinsic::RoundEven => ROUND_SUPPRESS_INEXACT,
        Intrinsic::Floor => ROUND_SUPPRESS_INEXACT | 1,
        Intrinsic::Ceil => ROUND_SUPPRESS_INEXACT | 2,
        Intrinsic::Trunc => ROUND_SUPPRESS_INEXACT | 3,
        Intrinsic::NearbyInt => ROUND_SUPPRESS_INEXACT | ROUND_CURRENT_MODE,
        Intrinsic::Rint => ROUND_CURRENT_MODE,
        _ => return None,
    };
    let opcode = 0x08 | u8::from(!ty.is_vector()) << 1 | u8::from(is_double);
    Some(builder.emit_machine_code(&[0x66, 0x0f, 0x3a, opcode, 0xc0, mode][..], &[value], &[ty]))
}

/// Adds the largest float below 0.5, with the sign of `value`, and truncates.
fn emit_round_half_away(builder: &mut Builder, value: clif::Value) -> clif::Value {
    let ty = builder.get_value_type(value);
    let bits = ty.lane_bits();
    let largest_below_half =
        if bits == 64 { 0.5f64.next_down().to_bits() } else { 0.5f32.next_down().to_bits().into() };
    let splat_bits = |lane: u64| (0..ty.lane_count()).map(|index| u128::from(lane) << (index * bits)).sum();
    let [sign_bit, largest_below_half] =
        [1 << (bits - 1), largest_below_half].map(|lane| builder.emit_constant(ty, splat_bits(lane)));
    let sign = builder.ins().band(value, sign_bit);
    let bias = builder.ins().bor(sign, largest_below_half);
    let biased = builder.ins().fadd(value, bias);
    builder.ins().trunc(biased)
}
