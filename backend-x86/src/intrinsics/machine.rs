//! Encodes one instruction: on allocated registers if it is independent in each 128-bit chunk and has no implicit
//! operand, and otherwise on the argument registers of the C calling convention.

use crate::machine::fields::{self, Encoding, Fields};
use llc_backend::call_info::Operand;
use llc_backend::repr::Parts;
use llc_backend::{Builder, Code, InstructionResult, clif};

use super::IntrinsicLowering;
use crate::encode::REX_W;
use crate::registers::INT_ARGUMENTS;

/// The instruction has only a VEX form.
pub const VEX: u32 = 1 << 24;
/// `REX.W` or `VEX.W`. Also set for a pattern with `n` when `n` is `i64`.
pub const W: u32 = 1 << 25;

/// Its `reg` field is an opcode extension, which equals the number of `xmm0`.
const EXTRQ_IMMEDIATE: u32 = 0x66_0f_78;
pub const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];

#[derive(Clone, Copy)]
pub struct Instruction {
    /// From the most significant byte: the `VEX` and `W` flags, the prefix, the opcode map (0f, 38 or 3a) and the
    /// opcode.
    opcode: u32,
    /// ModRM's `reg`, VEX's `vvvv`, and ModRM's `rm`. By default: the result, the first of two operands, and the last.
    fields: Option<[OperandField; 3]>,
    prologue: &'static [u8],
    epilogue: &'static [u8],
}

#[derive(Clone, Copy)]
pub enum OperandField {
    Result,
    /// The register of the operand with this index, or the memory that it points to.
    Source(usize),
    /// A gather's base, indices and scale, which are operands 1, 2 and 4.
    GatherAddress,
    Unused,
}

/// The first operand is in `rm`, and the second in `vvvv`.
pub const REVERSED_OPERANDS: [OperandField; 3] =
    [OperandField::Result, OperandField::Source(1), OperandField::Source(0)];

pub const fn from_opcode(opcode: u32) -> IntrinsicLowering {
    IntrinsicLowering::SingleInstruction(Instruction { opcode, fields: None, prologue: &[], epilogue: &[] })
}

pub const fn with_fields(opcode: u32, fields: [OperandField; 3]) -> IntrinsicLowering {
    with_prologue_and_epilogue(&[], opcode, fields, &[])
}

pub const fn with_prologue_and_epilogue(
    prologue: &'static [u8],
    opcode: u32,
    fields: [OperandField; 3],
    epilogue: &'static [u8],
) -> IntrinsicLowering {
    IntrinsicLowering::SingleInstruction(Instruction { opcode, fields: Some(fields), prologue, epilogue })
}

impl Instruction {
    /// Emits the instruction. A 256-bit operand is passed in two xmm registers and is combined into the first ymm
    /// register.
    pub fn emit_instruction(
        &self,
        builder: &mut Builder,
        pattern: &str,
        integer_bits: u32,
        operands: &[Operand],
        results: &[clif::Type],
    ) -> Parts {
        let letters = &pattern.as_bytes()[pattern.len() - operands.len()..];
        let value_count = letters.iter().take_while(|letter| !b"ijcz".contains(letter)).count();
        let (values, immediates) = operands.split_at(value_count);
        let is_256_bit = results.len() == 2 || values.iter().any(|operand| operand.parts.len() == 2);
        let is_avx_predicate = letters.last() == Some(&b'c') && immediates[0].get_immediate() > 7;
        if is_avx_predicate && !builder.subtarget.has_feature("avx") {
            builder.report_unsupported(format!(
                "comparison predicate {} requires the CPU feature `avx`",
                immediates[0].get_immediate()
            ));
        }
        let opcode = self.opcode | if pattern.contains('n') && integer_bits == 64 { W } else { 0 };
        let first = if value_count > 1 { OperandField::Source(0) } else { OperandField::Unused };
        let fields = self.fields.unwrap_or([OperandField::Result, first, OperandField::Source(value_count - 1)]);
        // A legacy instruction without a result field writes a fixed register.
        let has_implicit_operand = opcode == EXTRQ_IMMEDIATE
            || letters.contains(&b'p')
            || opcode & VEX == 0 && !fields.iter().any(|it| matches!(it, OperandField::Result));
        if self.prologue.is_empty()
            && self.epilogue.is_empty()
            && !has_implicit_operand
            && is_separable(opcode, values, results)
        {
            let prefers_vex = builder.subtarget.has_feature("avx")
                && value_count > 1
                && results[0].is_vector()
                && has_vex_form(opcode);
            let opcode = opcode | if is_avx_predicate || prefers_vex { VEX } else { 0 };
            return emit_on_registers(builder, opcode, fields, values, immediates, results);
        }
        let (mut code, mut registers, mut arguments) = (Code::from(self.prologue), Vec::new(), Parts::new());
        for operand in values {
            let is_vector = |part: &clif::Value| builder.get_value_type(*part).is_vector();
            let vector_count = arguments.iter().filter(|part| is_vector(part)).count();
            let register = if is_vector(&operand.parts[0]) {
                vector_count as u8
            } else {
                INT_ARGUMENTS[arguments.len() - vector_count].get_number()
            };
            if operand.parts.len() == 2 {
                emit_vex_opcode(&mut code, 0x66_3a_18, register, true); // vinsertf128
                code.write_bytes(&[0xc0 | register << 3 | (register + 1), 1]);
            }
            registers.push(register);
            arguments.extend(&operand.parts);
        }
        let [reg, vvvv, rm] =
            fields.map(|field| if let OperandField::Source(index) = field { registers[index] } else { 0 });
        if is_256_bit || is_avx_predicate || opcode & VEX != 0 {
            emit_vex_opcode(&mut code, opcode, vvvv, is_256_bit);
        } else {
            emit_legacy_opcode(&mut code, opcode);
        }
        match fields[2] {
            OperandField::GatherAddress => {
                let scale = immediates[0].get_immediate();
                if !scale.is_power_of_two() {
                    builder.report_unsupported(format!("invalid gather scale {scale}: expected 1, 2, 4 or 8"));
                }
                code.write_bytes(&[reg << 3 | 4, (scale.ilog2() as u8) << 6 | registers[2] << 3 | registers[1]]);
            }
            field => {
                let is_memory = matches!(field, OperandField::Source(index) if letters[index] == b'p');
                code.write_bytes(&[if is_memory { 0 } else { 0xc0 } | reg << 3 | rm]);
                immediates.iter().for_each(|immediate| code.write_bytes(&[immediate.get_immediate() as u8]));
            }
        }
        if results.len() == 2 {
            emit_vex_opcode(&mut code, 0x66_3a_19, 0, true); // vextractf128 xmm1, ymm0
            code.write_bytes(&[0xc1, 1]);
        }
        code.write_bytes(if is_256_bit { &VZEROUPPER } else { &[] });
        code.write_bytes(self.epilogue);
        builder.emit_machine_code(code, &arguments, results)
    }
}

/// Whether the instruction has one result, and computes each of its chunks from the same chunk of each operand.
pub fn is_separable<'a>(opcode: u32, operands: impl IntoIterator<Item = &'a Operand>, results: &[clif::Type]) -> bool {
    // Permutations, `vpconflict`, and `mpsadbw`, whose immediate has separate bits for each chunk.
    let crosses_chunks =
        matches!(opcode & 0xffff, 0x3816 | 0x3836 | 0x3875..=0x3877 | 0x387d..=0x387f | 0x388d | 0x38c4 | 0x3a42);
    !results.is_empty()
        && operands.into_iter().all(|operand| operand.parts.len() == results.len())
        && (results.len() == 1 || results[0].is_vector() && !crosses_chunks)
}

/// The SHA and SSE4a instructions have only legacy encodings.
fn has_vex_form(opcode: u32) -> bool {
    !matches!(opcode & 0xff_ffff, 0x00_38_c8..=0x00_38_cd | 0x00_3a_cc) && opcode & 0xfffe != 0x0f_78
}

/// Emits the instruction once for each chunk of `results`.
fn emit_on_registers(
    builder: &mut Builder,
    opcode: u32,
    fields: [OperandField; 3],
    values: &[Operand],
    immediates: &[Operand],
    results: &[clif::Type],
) -> Parts {
    let ([_, prefix, _, opcode_byte], (map, _)) = (opcode.to_be_bytes(), encode_map_and_prefix(opcode));
    let template = Fields {
        has_operand_size_prefix: prefix == 0x66,
        repeat_prefix: if prefix == 0x66 { 0 } else { prefix },
        encoding: if opcode & VEX != 0 { Encoding::Vex { is_256_bit: false } } else { Encoding::Legacy },
        is_wide: opcode & W != 0,
        opcode: u16::from_be_bytes([map, opcode_byte]),
        immediate: immediates
            .iter()
            .rev()
            .fold(0, |bits, operand| bits << 8 | i64::from(operand.get_immediate() as u8)),
        immediate_size: immediates.len() as u8,
        ..Fields::default()
    };
    // Without VEX, a vector result replaces the first operand.
    let is_tied = !fields.iter().any(|field| matches!(field, OperandField::Result))
        || opcode & VEX == 0 && results[0].is_vector();
    let indices = fields.map(|field| match field {
        OperandField::Source(index) => Some(index),
        OperandField::Result => Some(if is_tied { 0 } else { values.len() }),
        OperandField::GatherAddress | OperandField::Unused => None,
    });
    let encode = move |registers: &[u8]| {
        let [reg, source, rm] = indices.map(|index| index.map_or(0, |index| registers[index]));
        Code::from(&Fields { reg, source, rm: fields::Operand::Register(rm), ..template }.encode(false)[..])
    };
    emit_for_each_chunk(builder, values, results, is_tied, encode)
}

pub fn emit_for_each_chunk<'a>(
    builder: &mut Builder,
    operands: impl IntoIterator<Item = &'a Operand> + Copy,
    results: &[clif::Type],
    is_tied: bool,
    encode: impl Fn(&[u8]) -> Code + Copy + Send + Sync + 'static,
) -> Parts {
    let emit_chunk = |(chunk, &ty): (usize, &clif::Type)| {
        let inputs: Parts = operands.into_iter().map(|operand| operand.parts[chunk]).collect();
        builder.emit_instruction(
            &inputs,
            if is_tied { InstructionResult::Tied(ty) } else { InstructionResult::Separate(ty) },
            encode,
        )
    };
    results.iter().enumerate().map(emit_chunk).collect()
}

fn emit_legacy_opcode(code: &mut Code, opcode: u32) {
    let [_, prefix, map, opcode_byte] = opcode.to_be_bytes();
    let rex = if opcode & W != 0 { REX_W } else { 0 };
    let escape = if map == 0x0f { 0 } else { 0x0f };
    code.bytes.extend([prefix, rex, escape].into_iter().filter(|&byte| byte != 0).chain([map, opcode_byte]));
}

/// Returns the VEX and EVEX field values for the opcode map and the prefix of `opcode`.
pub fn encode_map_and_prefix(opcode: u32) -> (u8, u8) {
    let [_, prefix, map, _] = opcode.to_be_bytes();
    let position = |list: &[u8], byte| {
        list.iter().position(|&item| item == byte).expect("valid opcode map and prefix bytes") as u8
    };
    (position(&[0, 0x0f, 0x38, 0x3a], map), position(&[0, 0x66, 0xf3, 0xf2], prefix))
}

/// Emits a three-byte VEX prefix and the opcode. Supports only registers 0 to 7.
fn emit_vex_opcode(code: &mut Code, opcode: u32, vvvv: u8, is_256_bit: bool) {
    let (map, prefix) = encode_map_and_prefix(opcode);
    code.write_bytes(&[
        0xc4,
        0xe0 | map,
        u8::from(opcode & W != 0) << 7 | (!vvvv & 15) << 3 | u8::from(is_256_bit) << 2 | prefix,
        opcode as u8,
    ]);
}
