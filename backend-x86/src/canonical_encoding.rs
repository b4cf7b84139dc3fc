//! Decides whether assemblers reproduce the size of an instruction from its text.

use iced_x86::{Code, ConstantOffsets, Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};

/// Whether `bytes` has the size of the encoding that assemblers select for the text of `instruction`.
pub fn is_shortest_encoding(instruction: &Instruction, bytes: &[u8], offsets: &ConstantOffsets) -> bool {
    let prefix_count = bytes
        .iter()
        .take_while(|byte| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3))
        .count();
    let (prefixes, opcode) = bytes.split_at(prefix_count);
    !instruction.is_invalid()
        && is_portable_opcode(instruction, opcode)
        && !has_ambiguous_text(instruction, prefixes, opcode)
        && (0..prefix_count).all(|index| is_prefix_required(instruction, bytes, index))
        && has_shortest_address(instruction, bytes, offsets, prefixes.len() + get_opcode_size(opcode))
        && has_shortest_operands(instruction, opcode)
}

/// Returns the number of bytes that precede the ModRM byte.
fn get_opcode_size(opcode: &[u8]) -> usize {
    match opcode {
        [0xc4, ..] => 4,
        [0xc5, ..] | [0x0f, 0x38 | 0x3a, ..] => 3,
        [0x0f, ..] => 2,
        _ => 1,
    }
}

/// Whether `opcode` is a general-purpose, x87, SSE or AVX instruction that GNU `as` and clang both spell as iced does.
/// System instructions, MMX and AVX-512 are excluded.
fn is_portable_opcode(instruction: &Instruction, opcode: &[u8]) -> bool {
    let is_portable = match *opcode {
        [0xc5, _, byte, ..] => is_vector_opcode(1, byte),
        [0xc4, map, _, byte, ..] => is_vector_opcode(map & 31, byte),
        [0x0f, 0x38, byte, ..] => is_vector_opcode(2, byte),
        [0x0f, 0x3a, byte, ..] => is_vector_opcode(3, byte),
        [0x0f, 0x1f, modrm, ..] => modrm & 0x38 == 0 && instruction.op_count() == 1,
        [0x0f, 0x1e, ..] => instruction.code() == Code::Endbr64,
        [0x0f, 0xae, ..] => matches!(instruction.mnemonic(), Mnemonic::Mfence | Mnemonic::Lfence | Mnemonic::Sfence),
        [0x0f, 0x0b | 0x31 | 0x40..=0x4f | 0x80..=0x9f | 0xa3..=0xa5 | 0xab..=0xad | 0xaf..=0xb1 | 0xb3, ..]
        | [0x0f, 0xb6..=0xb8 | 0xba..=0xc1 | 0xc8..=0xcf, ..] => true,
        [0x0f, byte, ..] => is_vector_opcode(1, byte),
        [0x00..=0x5f | 0x63 | 0x68..=0x6b | 0x70..=0x8b | 0x8d | 0x90 | 0x98 | 0x99 | 0xa8 | 0xa9, ..]
        | [0xb0..=0xc3 | 0xc6 | 0xc7 | 0xc9 | 0xcc | 0xd0..=0xd3 | 0xd8..=0xdf | 0xe8 | 0xe9 | 0xeb, ..]
        | [0xf6 | 0xf7 | 0xfe | 0xff, ..] => true,
        _ => false,
    };
    is_portable && !iter_registers(instruction).any(|register| (Register::K0..=Register::MM7).contains(&register))
}

/// Whether `instruction` is a redundant variant that assemblers lack or replace with the usual one.
fn has_ambiguous_text(instruction: &Instruction, prefixes: &[u8], opcode: &[u8]) -> bool {
    use Mnemonic::*;
    let has_w_bit = matches!(prefixes, [.., 0x48..=0x4f]) || matches!(opcode, [0xc4, _, 0x80..=0xff, ..]);
    match instruction.mnemonic() {
        Sal | Fstpnce | Fndisi | Fneni | Fnsetpm | Fldenv | Fnstenv | Fnsave | Frstor => true,
        Pextrw | Vpextrw
            if matches!(opcode, [0x0f, 0x3a, ..] | [0xc4, _, _, 0x15, ..]) && !has_memory_operand(instruction) =>
        {
            true
        }
        Extractps | Movmskpd | Movmskps | Pextrb | Pextrw | Pinsrb | Pinsrw | Pmovmskb | Vextractps | Vmovmskpd
        | Vmovmskps | Vpextrb | Vpextrw | Vpinsrb | Vpinsrw | Vpmovmskb => has_w_bit,
        Test => matches!(opcode, [0xf6 | 0xf7, modrm, ..] if modrm & 8 != 0),
        Fcom | Fcomp | Fxch | Fstp => matches!(opcode, [0xdc | 0xde | 0xdf, 0xc0..=0xff, ..] | [0xdd, 0xc8..=0xcf, ..]),
        Lea => instruction.segment_prefix() != Register::None,
        _ => matches!(
            instruction.code(),
            Code::Bswap_r16
                | Code::Leavew
                | Code::Movsxd_r16_rm16
                | Code::Movsxd_r32_rm32
                | Code::Movsx_r16_rm16
                | Code::Movzx_r16_rm16
                | Code::Nopq
                | Code::Nopw
        ),
    }
}

fn is_vector_opcode(map: u8, byte: u8) -> bool {
    match map {
        1 => {
            matches!(byte, 0x10..=0x17 | 0x28..=0x2f | 0x50..=0x77 | 0x7c..=0x7f | 0xc2 | 0xc4..=0xc6 | 0xd0..=0xf6 | 0xf8..=0xfe)
        }
        2 => {
            matches!(byte, 0x00..=0x47 | 0x58..=0x5a | 0x78 | 0x79 | 0x8c | 0x8e | 0x96..=0xaf | 0xb6..=0xbf | 0xdb..=0xdf | 0xf0..=0xf3 | 0xf5..=0xf7)
        }
        3 => matches!(byte, 0x00..=0x22 | 0x38 | 0x39 | 0x40..=0x46 | 0x4a..=0x4c | 0xdf | 0xf0),
        _ => false,
    }
}

fn iter_registers(instruction: &Instruction) -> impl Iterator<Item = Register> {
    (0..instruction.op_count()).map(|index| instruction.op_register(index))
}

/// Whether removing the prefix at `index` of `bytes` would change the text of `instruction`.
fn is_prefix_required(instruction: &Instruction, bytes: &[u8], index: usize) -> bool {
    let mut shorter = [0; 16];
    shorter[..index].copy_from_slice(&bytes[..index]);
    shorter[index..bytes.len() - 1].copy_from_slice(&bytes[index + 1..]);
    let decode_shorter = || Decoder::with_ip(64, &shorter, instruction.ip() + 1, DecoderOptions::NONE).decode();
    match bytes[index] {
        0x40..=0x4f | 0x66 => decode_shorter() != *instruction,
        0xf2 | 0xf3 => {
            decode_shorter().code() != instruction.code()
                && !instruction.has_rep_prefix()
                && !instruction.has_repne_prefix()
        }
        0x64 | 0x65 => {
            index == 0 && has_memory_operand(instruction) && decode_shorter().segment_prefix() == Register::None
        }
        0xf0 => !bytes[..index].contains(&0xf0),
        _ => false,
    }
}

fn has_memory_operand(instruction: &Instruction) -> bool {
    instruction.op_kinds().any(|kind| kind == OpKind::Memory)
}

fn has_shortest_address(
    instruction: &Instruction,
    bytes: &[u8],
    offsets: &ConstantOffsets,
    modrm_offset: usize,
) -> bool {
    if !has_memory_operand(instruction) {
        return true;
    }
    let (base, displacement) = (instruction.memory_base(), instruction.memory_displacement64() as i64);
    let has_sib = bytes[modrm_offset] & 7 == 4;
    let needs_sib =
        instruction.memory_index() != Register::None || matches!(base, Register::None | Register::RSP | Register::R12);
    let displacement_size = match base {
        Register::None | Register::RIP => 4,
        _ if displacement == 0 && !matches!(base, Register::RBP | Register::R13) => 0,
        _ if i8::try_from(displacement).is_ok() => 1,
        _ => 4,
    };
    let has_unused_scale = instruction.memory_index() == Register::None && instruction.memory_index_scale() != 1;
    has_sib == needs_sib && !has_unused_scale && offsets.displacement_size() == displacement_size
}

/// Whether no other opcode encodes `instruction` in fewer bytes.
fn has_shortest_operands(instruction: &Instruction, opcode: &[u8]) -> bool {
    use Register::{AL, AX, EAX, RAX};
    let is_accumulator = |register| matches!(register, AL | AX | EAX | RAX);
    let uses_accumulator = is_accumulator(instruction.op0_register());
    let immediate = match instruction.op_kind(instruction.op_count().saturating_sub(1)) {
        OpKind::Immediate8 => i64::from(instruction.immediate8()),
        OpKind::Immediate16 => i64::from(instruction.immediate16() as i16),
        OpKind::Immediate32 | OpKind::Immediate32to64 => i64::from(instruction.immediate32() as i32),
        _ => 0,
    };
    let fits_in_byte = i8::try_from(immediate).is_ok();
    let has_only_registers = !has_memory_operand(instruction);
    match *opcode {
        [byte @ 0x00..=0x3f, ..] if byte & 7 == 5 => !fits_in_byte,
        [0x68 | 0x69, ..] => !fits_in_byte,
        [0x81, ..] => !fits_in_byte && !uses_accumulator,
        [0x80, ..] => !uses_accumulator,
        [0xf6 | 0xf7, ..] => !(instruction.mnemonic() == Mnemonic::Test && uses_accumulator),
        [0xc0 | 0xc1, ..] => immediate != 1,
        [0xc6 | 0xc7, ..] => {
            instruction.mnemonic() == Mnemonic::Mov
                && (!has_only_registers || instruction.code() == Code::Mov_rm64_imm32)
        }
        [0x0f, 0x6e | 0x7e, ..] if !has_only_registers => {
            !matches!(instruction.code(), Code::Movq_xmm_rm64 | Code::Movq_rm64_xmm)
        }
        [0x87, ..] => !(has_only_registers && iter_registers(instruction).any(is_accumulator)),
        [0xff, modrm, ..] => {
            !matches!(modrm >> 3 & 7, 3 | 5) && !(has_only_registers && instruction.mnemonic() == Mnemonic::Push)
        }
        _ => true,
    }
}

/// Whether `bytes` has a three-byte VEX prefix that assemblers might replace with a two-byte one. That has no X, B or W
/// bit, but assemblers exchange register operands to avoid B.
pub fn needs_vex3_prefix(instruction: &Instruction, bytes: &[u8]) -> bool {
    let is_extended = |register| (Register::R8..=Register::R15).contains(&register);
    matches!(*bytes, [0xc4, map, ..] | [0x64 | 0x65, 0xc4, map, ..] if map & 31 == 1)
        && !is_extended(instruction.memory_base())
        && !is_extended(instruction.memory_index())
}
