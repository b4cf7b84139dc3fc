//! Rounding operations. They avoid a libm dependency wherever llc's output has none.

use llc_backend::Builder;
use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::repr::Parts;
use llc_ir::Intrinsic;

use crate::encode::encode_words;

/// The scalar and vector encodings of each instruction, for `float`.
const FRINTX: [u32; 2] = [0x1e27_4000, 0x6e21_9800];
const FRINTI: [u32; 2] = [0x1e27_c000, 0x6ea1_9800];
const FRINTA: [u32; 2] = [0x1e26_4000, 0x6e21_8800];
const FCVTZS: u32 = 0x9e38_0000;
const FCVTAS: u32 = 0x9e24_0000;

pub fn emit_round(builder: &mut Builder, intrinsic: Intrinsic, value: clif::Value) -> Option<Parts> {
    let ty = builder.get_value_type(value);
    let encoding_index = usize::from(ty.is_vector());
    let (code, result_type) = match intrinsic {
        Intrinsic::RoundEven => return Some(Parts::from([builder.ins().nearest(value)])),
        Intrinsic::Floor => return Some(Parts::from([builder.ins().floor(value)])),
        Intrinsic::Ceil => return Some(Parts::from([builder.ins().ceil(value)])),
        Intrinsic::Trunc => return Some(Parts::from([builder.ins().trunc(value)])),
        Intrinsic::Rint => (vec![FRINTX[encoding_index]], ty),
        Intrinsic::NearbyInt => (vec![FRINTI[encoding_index]], ty),
        Intrinsic::Round => (vec![FRINTA[encoding_index]], ty),
        Intrinsic::LRint => (vec![FRINTX[0], FCVTZS], types::I64),
        Intrinsic::LRound => (vec![FCVTAS], types::I64),
        _ => return None,
    };
    let code: Vec<_> = code.iter().map(|word| word | u32::from(ty.lane_type() == types::F64) << 22).collect();
    Some(builder.emit_machine_code(encode_words(&code), &[value], &[result_type]))
}
