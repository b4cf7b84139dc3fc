//! Table-driven lowering of x86 intrinsics. None requires the assembler.

mod avx512;
mod evex;
mod form;
mod machine;
mod portable;
mod rounding;
mod scalar;
mod vector;

use llc_backend::call_info::{IntrinsicCall, Operand, Prototype};
use llc_backend::repr::Parts;
use llc_backend::{Builder, clif};
use llc_ir::{Result, Types};
pub use rounding::emit_rounding;

/// Rows with the same required CPU features: one feature set for a row's first name, and one for its other names.
struct FeatureGroup([&'static str; 2], &'static [Row]);

/// The intrinsic names, a signature pattern for [`Prototype::new`], and the lowering.
///
/// A row's first name is the 128-bit form and its second the 256-bit form; `-` marks a missing form. The pattern
/// letters are:
///
/// | `B W D Q S F` | a vector of that width, of `i8`, `i16`, `i32`, `i64`, `float` or `double` |
/// | `b w d q s f` | the same, always of 128 bits |
/// | `1 2 4 8`     | an integer of that size in bytes |
/// | `n`           | an integer whose bit width is the name's numeric suffix, or `i32` without one |
/// | `i j`         | an `i8` or `i32` immediate |
/// | `c k z`       | an immediate predicate, condition code or scale |
/// | `p`           | a pointer |
///
/// [AVX-512 rows](avx512::IntrinsicFamily) have more letters. The first of `B W D Q S F` in a pattern sets the lane
/// count.
///
/// | `x y u v`     | a vector with that lane count, of `i8`, `i16`, `i32` or `float`, of at least 128 bits |
/// | `M m`         | a lane mask, as a vector of `i1` or as an integer |
/// | `l g`         | an `i32` immediate predicate or scale |
/// | `r e`         | 512-bit forms only: an immediate rounding mode, or a suppress-all-exceptions operand |
struct Row(&'static str, &'static str, IntrinsicLowering);

#[derive(Clone, Copy)]
enum IntrinsicLowering {
    /// Cranelift instructions applied to each 128-bit chunk. An operand with one part is used for every chunk.
    PerChunk(fn(&mut Builder, &[clif::Value]) -> clif::Value),
    Custom(fn(&mut Builder, &[Operand]) -> Parts),
    SingleInstruction(machine::Instruction),
    Evex(evex::Instruction),
    /// Machine code that receives its operands and returns its results in the C calling convention.
    RawBytes(&'static [u8]),
    /// Like `RawBytes`, but preserves all registers. An immediate operand is appended as one byte.
    RawPreserving(&'static [u8]),
}

const INTRINSIC_PREFIX: &str = "llvm.x86.";

pub fn lower_intrinsic(builder: &mut Builder, call: &IntrinsicCall) -> Result<Parts> {
    let forms = call.name.strip_prefix(INTRINSIC_PREFIX).map_or(&[][..], form::find_forms);
    // Some intrinsics have one encoding with AVX-512 and another without it.
    let supported_forms = forms.iter().filter(|form| forms.len() > 1 && form.is_supported(builder.subtarget));
    let form = call.resolve_overload(
        builder,
        supported_forms.chain(forms).map(|form| (form.build_prototype(builder.types), form)),
    )?;
    let results = call.get_result_part_types(builder.types);
    let parts = || call.operands.iter().flat_map(|operand| &operand.parts).copied().collect::<Parts>();
    Ok(match form.row.2 {
        IntrinsicLowering::PerChunk(operation) => (results.iter().enumerate())
            .map(|(chunk_index, &ty)| {
                let operands =
                    call.operands.iter().map(|operand| operand.parts[chunk_index.min(operand.parts.len() - 1)]);
                let result = operation(builder, &operands.collect::<Parts>());
                builder.emit_bitcast(ty, result)
            })
            .collect(),
        IntrinsicLowering::Custom(operation) => operation(builder, call.operands),
        IntrinsicLowering::SingleInstruction(instruction) => {
            instruction.emit_instruction(builder, form.row.1, form.get_integer_width(), call.operands, &results)
        }
        IntrinsicLowering::Evex(instruction) => {
            instruction.emit_instruction(builder, form.get_pattern(), form.bits, call.operands, &results)
        }
        IntrinsicLowering::RawBytes(bytes) => builder.emit_machine_code(bytes, &parts(), &results),
        IntrinsicLowering::RawPreserving(bytes) if form.row.1 == ":i" => {
            builder.emit_preserving_machine_code(&[bytes, &[call.operands[0].get_immediate() as u8]].concat()[..], &[]);
            Parts::new()
        }
        IntrinsicLowering::RawPreserving(bytes) => {
            builder.emit_preserving_machine_code(bytes, &parts());
            Parts::new()
        }
    })
}

/// Returns the name and prototype of every form of every supported intrinsic.
pub fn get_intrinsic_prototypes(types: &Types) -> Vec<(String, Prototype)> {
    form::iter_forms().map(|form| (format!("{INTRINSIC_PREFIX}{}", form.name), form.build_prototype(types))).collect()
}
