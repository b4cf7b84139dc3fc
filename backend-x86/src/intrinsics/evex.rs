//! Encodes one AVX-512 instruction. Cranelift's registers have 128 bits, so an instruction either runs once for each chunk
//! or has its vector operands passed in a stack buffer.

use llc_backend::call_info::Operand;
use llc_backend::clif::condcodes::IntCC;
use llc_backend::clif::{InstBuilder, types};
use llc_backend::repr::Parts;
use llc_backend::{Address, Builder, Code, Encoder, clif};

use super::IntrinsicLowering;
use super::machine::{VZEROUPPER, W, emit_for_each_chunk, encode_map_and_prefix, is_separable};
use super::portable::extract_sign_bits;
use crate::encode::X86Encoder;
use crate::encode::compute_rex_bits;
use crate::registers::{RDI, RDX, get_xmm};

/// Zero masking: lanes whose mask bit is clear are set to zero.
pub const ZEROING: u32 = 1 << 26;

/// The buffer size for each vector, in bytes.
const VECTOR_STRIDE_BYTES: u8 = 64;
/// The rounding operand that selects the current MXCSR mode.
const CURRENT_ROUNDING: u32 = 4;

const KMOVW_K1_ESI: &[u8] = &[0xc5, 0xf8, 0x92, 0xce];
const KMOVQ_K1_RSI: &[u8] = &[0xc4, 0xe1, 0xfb, 0x92, 0xce];
const KMOVW_EAX_K1: &[u8] = &[0xc5, 0xf8, 0x93, 0xc1];
const KMOVQ_RAX_K1: &[u8] = &[0xc4, 0xe1, 0xfb, 0x93, 0xc1];

#[derive(Clone, Copy)]
pub struct Instruction {
    /// As in [`super::machine::Instruction`].
    opcode: u32,
    order: OperandOrder,
}

/// The assignment of vector operands to instruction fields.
#[derive(Clone, Copy)]
pub enum OperandOrder {
    /// The sources in order. With a mask, the last vector is the pass-through operand.
    Plain,
    /// The first of three sources is also the destination.
    TiedDestination,
    /// The second operand, the indices, is encoded in `vvvv`.
    IndicesInVvvv,
    /// The source is in `reg`; the destination is the second vector or memory.
    DestinationInRm,
    Gather,
    Scatter,
}

pub const fn describe_evex(opcode: u32) -> IntrinsicLowering {
    with_order(opcode, OperandOrder::Plain)
}

pub const fn with_order(opcode: u32, order: OperandOrder) -> IntrinsicLowering {
    IntrinsicLowering::Evex(Instruction { opcode, order })
}

/// The operands, classified by purpose. Vector `n` is loaded into register `n`.
#[derive(Default)]
struct ClassifiedOperands<'a> {
    vectors: Vec<&'a Parts>,
    mask: Option<clif::Value>,
    pointer: Option<clif::Value>,
    immediate: Option<u32>,
    rounding: Option<u32>,
}

impl<'a> ClassifiedOperands<'a> {
    fn classify_operands(builder: &mut Builder, letters: &str, operands: &'a [Operand]) -> Self {
        let mut classified = Self::default();
        for (letter, operand) in letters.chars().zip(operands) {
            match letter {
                'm' => classified.mask = Some(builder.emit_resize(types::I64, operand.parts[0], false)),
                'M' => classified.mask = Some(extract_sign_bits(builder, &operand.parts, types::I64)),
                'p' => classified.pointer = Some(operand.parts[0]),
                'r' | 'e' => {
                    classified.rounding = Some(operand.get_immediate()).filter(|&mode| mode != CURRENT_ROUNDING)
                }
                'i' | 'j' | 'k' | 'l' | 'g' => classified.immediate = Some(operand.get_immediate()),
                _ => classified.vectors.push(&operand.parts),
            }
        }
        if classified.rounding.is_some_and(|mode| mode < 8) {
            builder.report_unsupported(
                "invalid rounding mode: expected 4, or a value with the suppress-all-exceptions bit (8) set",
            );
        }
        classified
    }
}

impl Instruction {
    /// Emits the instruction as a stub that receives the buffer in rdi, the mask in rsi and any pointer operand in rdx.
    pub fn emit_instruction(
        &self,
        builder: &mut Builder,
        pattern: &str,
        bits: u32,
        operands: &[Operand],
        results: &[clif::Type],
    ) -> Parts {
        let (result, letters) = pattern.split_once(':').expect("a signature pattern contains a colon");
        let classified = ClassifiedOperands::classify_operands(builder, letters, operands);
        let vectors = &operands[..classified.vectors.len()];
        // Every CPU with AVX-512BW also has the 128-bit forms of AVX-512VL.
        if ["avx512vl", "avx512bw"].iter().any(|feature| builder.subtarget.has_feature(feature))
            && result != "M"
            && (classified.mask.or(classified.pointer), classified.rounding) == (None, None)
            && matches!(self.order, OperandOrder::Plain | OperandOrder::TiedDestination)
            && 16 * results.len() as u32 == bits / 8
            && is_separable(self.opcode, vectors, results)
        {
            return self.emit_on_registers(builder, vectors, classified.immediate, results);
        }
        let buffer = Address::from(
            builder.allocate_temporary(u64::from(VECTOR_STRIDE_BYTES) * classified.vectors.len() as u64, 16),
        );
        let mut code = Code::default();
        for (register_index, parts) in (0..).zip(&classified.vectors) {
            for (offset, &part) in (u64::from(register_index * VECTOR_STRIDE_BYTES)..).step_by(16).zip(*parts) {
                builder.emit_store(part, buffer.add_offset(offset));
            }
            X86Encoder.encode_load(
                &mut code,
                get_xmm(register_index),
                16 * parts.len() as u8,
                RDI.to_memory_operand((register_index * VECTOR_STRIDE_BYTES).into()),
            );
        }
        // Masks wider than 16 bits, and the `kmovq` instruction, require AVX-512BW.
        let has_64_bit_masks = builder.subtarget.has_feature("avx512bw");
        if classified.mask.is_some() {
            code.write_bytes(if has_64_bit_masks { KMOVQ_K1_RSI } else { KMOVW_K1_ESI });
        }
        let returns_mask = result == "M";
        let destination = self.encode_instruction(builder, &mut code, &classified, bits, returns_mask);
        if returns_mask {
            code.write_bytes(if has_64_bit_masks { KMOVQ_RAX_K1 } else { KMOVW_EAX_K1 });
        } else if !results.is_empty() {
            X86Encoder.encode_store(
                &mut code,
                get_xmm(destination),
                16 * results.len() as u8,
                RDI.to_memory_operand(0),
            );
        }
        code.write_bytes(&VZEROUPPER);
        let (start, unused) = (builder.emit_address(buffer), builder.emit_int_constant(types::I64, 0));
        let arguments = [start, classified.mask.unwrap_or(unused), classified.pointer.unwrap_or(unused)];
        let mask = builder.emit_machine_code(code, &arguments, &[types::I64])[0];
        if returns_mask {
            return expand_mask_to_lanes(builder, mask, results);
        }
        (0..).step_by(16).zip(results).map(|(offset, &ty)| builder.emit_load(ty, buffer.add_offset(offset))).collect()
    }

    fn emit_on_registers(
        self,
        builder: &mut Builder,
        vectors: &[Operand],
        immediate: Option<u32>,
        results: &[clif::Type],
    ) -> Parts {
        let is_tied = matches!(self.order, OperandOrder::TiedDestination);
        let encode = move |registers: &[u8]| {
            let fields = match *registers {
                [reg, vvvv, rm] if is_tied => [reg, vvvv, rm],
                [vvvv, rm, reg] => [reg, vvvv, rm],
                [rm, reg] => [reg, 0, rm],
                _ => unreachable!("an instruction has two or three registers"),
            };
            let mut code = Code::default();
            self.encode_prefix_and_opcode(&mut code, fields, 0);
            code.write_bytes(&[0xc0 | (fields[0] & 7) << 3 | fields[2] & 7]);
            code.bytes.extend(immediate.map(|immediate| immediate as u8));
            code
        };
        emit_for_each_chunk(builder, vectors, results, is_tied, encode)
    }

    /// `options` has the zeroing, length, broadcast and mask fields.
    fn encode_prefix_and_opcode(&self, code: &mut Code, [reg, vvvv, rm]: [u8; 3], options: u8) {
        let (map, prefix) = encode_map_and_prefix(self.opcode);
        let (inverted_rex, wide) = (!compute_rex_bits(reg, rm) << 5, u8::from(self.opcode & W != 0) << 7);
        code.write_bytes(&[
            0x62,
            inverted_rex | 0x10 | map,
            wide | (!vvvv & 15) << 3 | 4 | prefix,
            options | 8,
            self.opcode as u8,
        ]);
    }

    /// Encodes the instruction into `code`, and returns the number of the destination vector register.
    fn encode_instruction(
        &self,
        builder: &mut Builder,
        code: &mut Code,
        classified: &ClassifiedOperands,
        bits: u32,
        returns_mask: bool,
    ) -> u8 {
        let (count, is_masked) = (classified.vectors.len() as u8, classified.mask.is_some());
        let [reg, vvvv, rm] = match self.order {
            OperandOrder::Plain if returns_mask => [1, 0, count - 1],
            OperandOrder::Plain if is_masked => [count - 1, 0, count - 2],
            OperandOrder::Plain => [0, 0, count - 1],
            OperandOrder::TiedDestination => [0, 1, 2],
            OperandOrder::IndicesInVvvv => [0, 1, 0],
            OperandOrder::DestinationInRm | OperandOrder::Gather => [0, 0, 1],
            OperandOrder::Scatter => [1, 0, 0],
        };
        // An embedded rounding mode replaces the vector length field.
        let length = classified.rounding.map_or((bits.ilog2() - 7) << 5, |mode| (mode & 3) << 5 | 0x10) as u8;
        let zeroing = u8::from(self.opcode & ZEROING != 0) << 7;
        self.encode_prefix_and_opcode(code, [reg, vvvv, rm], zeroing | length | u8::from(is_masked));
        if let OperandOrder::Gather | OperandOrder::Scatter = self.order {
            let scale = classified.immediate.expect("a gather or scatter pattern has a scale operand");
            if !scale.is_power_of_two() {
                builder.report_unsupported(format!("invalid gather or scatter scale {scale}: expected 1, 2, 4 or 8"));
            }
            code.write_bytes(&[reg << 3 | 4, (scale.ilog2() as u8) << 6 | rm << 3 | RDX.get_number()]);
            return reg;
        }
        code.write_bytes(&[reg << 3 | if classified.pointer.is_some() { RDX.get_number() } else { 0xc0 | rm }]);
        code.bytes.extend(classified.immediate.map(|immediate| immediate as u8));
        if let OperandOrder::DestinationInRm = self.order { rm } else { reg }
    }
}

/// Expands the low bits of `mask` to a vector of `i1` with the chunk types `chunks`.
fn expand_mask_to_lanes(builder: &mut Builder, mask: clif::Value, chunks: &[clif::Type]) -> Parts {
    let mut parts = Parts::new();
    for (index, &ty) in (0..).zip(chunks) {
        // Broadcast to each lane the byte that contains its mask bit.
        let [low, high] = [0, u32::from(ty.lane_count() > 8)].map(|byte| {
            let shifted = builder.ins().ushr_imm_u(mask, i64::from(index * ty.lane_count() + 8 * byte));
            let byte = builder.ins().band_imm_u(shifted, 0xff);
            builder.ins().imul_imm_u(byte, 0x0101_0101_0101_0101)
        });
        let copies = builder.ins().splat(types::I64X2, low);
        let copies = builder.ins().insertlane(copies, high, 1);
        let lane_bit_masks = (0..ty.lane_count()).map(|lane| 1u128 << (lane * ty.lane_bits() + lane % 8)).sum();
        let (copies, lane_bit_masks) =
            (builder.emit_bitcast(ty, copies), builder.emit_vector_constant(ty, lane_bit_masks));
        let selected = builder.ins().band(copies, lane_bit_masks);
        parts.push(builder.ins().icmp(IntCC::Equal, selected, lane_bit_masks));
    }
    parts
}
