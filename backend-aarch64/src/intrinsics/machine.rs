//! Encodes an intrinsic's instruction on allocated registers, or on the argument registers of the C calling convention
//! if it accesses memory, needs consecutive registers or is a sequence.
//!
//! A table entry contains the instruction word with its register fields, and the shape determines the remaining fields.
//! Scalars and single-lane vectors use the vector encoding.

use llc_backend::call_info::{IntrinsicCall, Operand};
use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::repr::{self, Parts};
use llc_backend::{Builder, InstructionResult};
use llc_ir::Type;

use super::IntrinsicEntry;
use super::shape::Shape;
use crate::encode::encode_words;

const Q: u32 = 1 << 30;
/// Set in the "three same" encoding class, and clear in the two-register class.
const THREE_SAME: u32 = 1 << 10;
/// The `U` bit. In a floating-point reduction, it distinguishes 32-bit lanes from 16-bit lanes.
const U: u32 = 1 << 29;

/// The register fields, with destination `v0`: `v0 op v1`, `v0 op= v1`, and `v0 op= v1, v2`.
pub const BINARY_REGS: u32 = 1 << 16;
pub const ACCUMULATE_REGS: u32 = 1 << 5;
pub const TERNARY_REGS: u32 = 1 << 5 | 2 << 16;

#[derive(Clone, Copy)]
pub enum IntrinsicLowering {
    /// Encodes the shape in the size and `Q` fields.
    SizeAndQ(u32),
    /// Encodes only the `Q` field.
    QOnly(u32),
    /// Encodes the `Q` field, and the floating-point lane size in the integer size field.
    Complex(u32),
    /// `SizeAndQ`, with a second operand that is one lane of a vector.
    ByLane(u32),
    /// `SizeAndQ`, after setting the negative lanes of the first operand to zero.
    Clamped(u32),
    /// Encodes the last operand as the shift amount.
    ShiftRight(u32),
    ShiftLeft(u32),
    /// The across-lanes instruction, if one exists, and the pairwise instruction, which is used for two lanes.
    Reduce(Option<u32>, u32),
    /// Encodes the type field of a scalar floating-point instruction.
    Scalar(u32),
    /// A load or store of whole vectors.
    Structures(u32),
    /// A load or store of one lane of each vector.
    Lane(u32),
    /// An exclusive access with the size of its pointer's `elementtype`. The remaining words are emitted unchanged.
    Exclusive(&'static [u32]),
    /// Encodes the read/write, cache level, streaming and data/instruction operands.
    Prefetch,
    Fixed(&'static [u32]),
    /// Encodes the last operand, if it is an immediate, at this bit offset.
    ImmediateField(u32, u32),
}

pub fn emit_encoded_intrinsic(
    builder: &mut Builder,
    entry: &IntrinsicEntry,
    shape: Shape,
    call: &IntrinsicCall,
) -> Parts {
    let (result_letters, param_letters) = entry.1.split_once(':').expect("the pattern contains a colon");
    let (mut arguments, mut immediate) = (Parts::new(), 0);
    for (letter, operand) in param_letters.chars().zip(call.operands) {
        match letter {
            '?' | '2' | '3' | '>' | '<' | '#' | '[' | ']' | 'i' | 'r' | 'j' | 'z' => {
                immediate = operand.get_immediate()
            }
            '4' | '8' | 'p' => arguments.push(operand.parts[0]),
            _ => arguments.push(emit_scalar_to_vector(builder, operand.parts[0])),
        }
    }
    match entry.3 {
        IntrinsicLowering::ByLane(_) => {
            let (ty, lane) =
                (builder.get_value_type(arguments[0]), builder.ins().extractlane(arguments[1], immediate as u8));
            arguments[1] = builder.ins().splat(ty, lane);
        }
        IntrinsicLowering::Clamped(_) => {
            let sign_mask = builder.ins().sshr_imm_u(arguments[0], i64::from(shape.get_lane_bits() - 1));
            arguments[0] = builder.ins().band_not(arguments[0], sign_mask);
        }
        _ => {}
    }
    let words = encode_instructions(builder, entry.3, shape, immediate, call.operands);
    let code = encode_words(&words);
    let part_types = call.get_result_part_types(builder.types);
    if part_types.is_empty() && !matches!(entry.3, IntrinsicLowering::Fixed(_)) {
        builder.emit_preserving_machine_code(code, &arguments);
        return Parts::new();
    }
    // A reduction writes a lane that is narrower than its result type.
    let get_register_type = |(letter, &ty): (char, &clif::Type)| match letter {
        '1' | '4' | '8' | 'p' => ty,
        'E' if !shape.is_float() => repr::get_chunk_type(repr::get_container_type(shape.get_lane_bits())),
        'L' => repr::get_chunk_type(repr::get_container_type(2 * shape.get_lane_bits())),
        _ => repr::get_chunk_type(ty.lane_type()),
    };
    let register_types: Vec<_> = result_letters.chars().zip(&part_types).map(get_register_type).collect();
    let result = match (&words[..], &register_types[..]) {
        (&[word], &[ty]) if !param_letters.contains('p') => emit_on_registers(builder, word, &arguments, ty),
        _ => None,
    };
    let results =
        result.map_or_else(|| builder.emit_machine_code(code, &arguments, &register_types), |value| [value].into());
    let is_signed = matches!(entry.3, IntrinsicLowering::Reduce(..)) && entry.0.starts_with("neon.s");
    let convert_result = |(value, ty): (clif::Value, clif::Type)| {
        if builder.get_value_type(value) == ty {
            return value;
        }
        let lane = builder.ins().extractlane(value, 0);
        builder.emit_resize(ty, lane, is_signed)
    };
    results.into_iter().zip(part_types).map(convert_result).collect()
}

/// Emits `word` if its fields name the registers 0, 1 and so on for `arguments`, which must be of one class.
fn emit_on_registers(
    builder: &mut Builder,
    word: u32,
    arguments: &[clif::Value],
    ty: clif::Type,
) -> Option<clif::Value> {
    const FIELD_SHIFTS: [u32; 4] = [0, 5, 16, 10];
    let is_vector = builder.get_value_type(*arguments.first()?).is_vector();
    // The destination is also the first argument if `Rn` is the second.
    let is_tied = word >> 5 & 31 == 1;
    let shifts = FIELD_SHIFTS[usize::from(!is_tied)..].get(..arguments.len())?;
    let is_in_order = (0..).zip(shifts).all(|(number, shift)| word >> shift & 31 == number);
    if !is_in_order || word & 31 != 0 || arguments.iter().any(|&it| builder.get_value_type(it).is_vector() != is_vector)
    {
        return None;
    }
    let encode = move |registers: &[u8]| {
        let fields = shifts.iter().chain(&[0]).zip(registers);
        encode_words(&[
            fields.fold(word, |word, (shift, &register)| word & !(31 << shift) | u32::from(register) << shift)
        ])
    };
    Some(builder.emit_instruction(
        arguments,
        if is_tied { InstructionResult::Tied(ty) } else { InstructionResult::Separate(ty) },
        encode,
    ))
}

fn emit_scalar_to_vector(builder: &mut Builder, value: clif::Value) -> clif::Value {
    match builder.get_value_type(value) {
        ty if ty.is_vector() => value,
        types::I16 => builder.ins().splat(types::I16X8, value),
        ty => builder.ins().scalar_to_vector(repr::get_chunk_type(ty), value),
    }
}

fn encode_instructions(
    builder: &mut Builder,
    lowering: IntrinsicLowering,
    shape: Shape,
    immediate: u32,
    operands: &[Operand],
) -> Vec<u32> {
    let (bits, size) = (shape.get_lane_bits(), shape.get_lane_bits().ilog2() - 3);
    // 64-bit lanes have only the `2d` arrangement.
    let q = if shape.is_128_bits() || bits == 64 { Q } else { 0 };
    let encode_shape = |word: u32| match bits {
        _ if !shape.is_float() => word | q | size << 22,
        16 if word & THREE_SAME != 0 => word & !(1 << 21 | 3 << 14) | q | 1 << 22,
        16 => word | q | 0x58 << 16,
        _ => word | q | (size - 2) << 22,
    };
    let word = match lowering {
        IntrinsicLowering::SizeAndQ(word) | IntrinsicLowering::ByLane(word) | IntrinsicLowering::Clamped(word) => {
            encode_shape(word)
        }
        IntrinsicLowering::QOnly(word) => word | q,
        IntrinsicLowering::Complex(word) => word | q | size << 22,
        IntrinsicLowering::ShiftRight(word) => word | q | (2 * bits - immediate) << 16,
        IntrinsicLowering::ShiftLeft(word) => word | q | (bits + immediate) << 16,
        IntrinsicLowering::Reduce(Some(across_lanes), _) if shape.is_half() => across_lanes & !U | q,
        IntrinsicLowering::Reduce(Some(across_lanes), _) if shape.get_lane_count() > 2 => encode_shape(across_lanes),
        IntrinsicLowering::Reduce(_, pairwise) => {
            return vec![encode_shape(pairwise); shape.get_lane_count().ilog2() as usize];
        }
        IntrinsicLowering::Scalar(word) => word | [3, 0, 1][size as usize - 1] << 22,
        // Single-lane vectors need no interleaving, and only the `ld1` and `st1` encodings support them.
        IntrinsicLowering::Structures(word) if shape.get_lane_count() == 1 && word & 0x0100_3000 == 0 => {
            word & !0xf000 | [0x2000, 0x6000, 0xa000][word as usize >> 14 & 3] | size << 10
        }
        IntrinsicLowering::Structures(word) => word | if shape.is_128_bits() { Q } else { 0 } | size << 10,
        IntrinsicLowering::Lane(word) => {
            let lane_field = immediate << size | u32::from(size == 3);
            word | size.min(2) << 14 | (lane_field & 7) << 10 | lane_field >> 3 << 30
        }
        IntrinsicLowering::Exclusive(words) => {
            let pointee = operands.last().and_then(|pointer| pointer.attributes.pointee);
            let sizes = [Type::I8, Type::I16, Type::I32, Type::I64];
            let size = sizes.iter().position(|&ty| Some(ty) == pointee).unwrap_or_else(|| {
                builder.report_unsupported("an exclusive access needs an `elementtype` of `i8`, `i16`, `i32` or `i64`");
                0
            });
            return [&[words[0] | (size as u32) << 30], &words[1..]].concat();
        }
        IntrinsicLowering::Prefetch => {
            let [is_write, level, is_streaming, is_data] = [1, 2, 3, 4].map(|index| operands[index].get_immediate());
            0xf980_0000 | is_write << 4 | (is_data ^ 1) << 3 | level << 1 | is_streaming
        }
        IntrinsicLowering::Fixed(words) => return words.to_vec(),
        IntrinsicLowering::ImmediateField(word, shift) => word | immediate << shift,
    };
    vec![word]
}
