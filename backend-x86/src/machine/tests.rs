//! Compares the decoder, the encoder and the register effects with those of iced-x86.

use iced_x86::{Decoder, DecoderOptions, InstructionInfoFactory, OpAccess, Register, RflagsBits};
use llc_backend::machine::{FIRST_VECTOR, FLAGS, InstructionKind, RegisterMask};

use super::effects::{create_instruction, describe_instruction, parse_instruction};
use super::fields::Fields;

const STATUS_FLAGS: u32 =
    RflagsBits::OF | RflagsBits::SF | RflagsBits::ZF | RflagsBits::AF | RflagsBits::CF | RflagsBits::PF;

#[derive(Debug, Default)]
struct ReferenceEffects {
    reads: RegisterMask,
    writes: RegisterMask,
    accesses_memory: bool,
}

/// Returns every opcode with each combination of prefixes, opcode extension and kind of operand.
fn generate_encodings() -> impl Iterator<Item = Vec<u8>> {
    let mut prefixes = Vec::new();
    for (vex_prefix, legacy_prefix) in (0..).zip([&[][..], &[0x66], &[0xf3], &[0xf2]]) {
        for (map, escape) in (0..).zip([&[][..], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]]) {
            prefixes.extend([&[][..], &[0x40], &[0x4d]].map(|rex| [legacy_prefix, rex, escape].concat()));
            prefixes.extend([0x78, 0xf8, 0x28, 0xa8].map(|fields| vec![0xc4, 0x60 | map, fields | vex_prefix]));
        }
    }
    prefixes.into_iter().flat_map(|prefix| {
        (0..=u8::MAX).flat_map(|opcode| (0..8).map(move |reg| (opcode, reg << 3))).flat_map(move |(opcode, reg)| {
            // A register, and `[rbx + 2 * rsi + disp8]`.
            [0xc3 | reg, 0x44 | reg].map(|modrm| [&prefix[..], &[opcode, modrm, 0x73], &[3; 16]].concat())
        })
    })
}

fn decode_reference(bytes: &[u8]) -> iced_x86::Instruction {
    Decoder::new(64, bytes, DecoderOptions::NONE).decode()
}

/// Returns `None` for an instruction with an MMX or a mask register, which Cranelift does not emit.
fn compute_reference_effects(
    factory: &mut InstructionInfoFactory,
    instruction: &iced_x86::Instruction,
) -> Option<ReferenceEffects> {
    let info = factory.info(instruction);
    let mut effects = ReferenceEffects { accesses_memory: !info.used_memory().is_empty(), ..Default::default() };
    for used in info.used_registers() {
        let bit: RegisterMask = match used.register().full_register() {
            register if register.is_gpr() => 1 << register.number(),
            register if register.is_zmm() => 1 << (usize::from(FIRST_VECTOR) + register.number()),
            Register::DS | Register::SS => continue,
            _ => return None,
        };
        let is_overwritten = used.access() == OpAccess::Write;
        effects.reads |= if is_overwritten { 0 } else { bit };
        effects.writes |= if matches!(used.access(), OpAccess::Read | OpAccess::CondRead) { 0 } else { bit };
    }
    let modified_flags = instruction.rflags_modified() & STATUS_FLAGS;
    effects.reads |= FLAGS * u64::from(instruction.rflags_read() != 0 || !matches!(modified_flags, 0 | STATUS_FLAGS));
    effects.writes |= FLAGS * u64::from(modified_flags != 0);
    Some(effects)
}

#[test]
fn modelled_instructions_match_an_independent_decoder() {
    let (mut factory, mut compared_count, mut mismatches) = (InstructionInfoFactory::new(), 0, Vec::new());
    for bytes in generate_encodings() {
        let reference = decode_reference(&bytes);
        let parsed = (!reference.is_invalid()).then(|| Fields::parse(&bytes)).flatten();
        let Some((fields, offsets)) = parsed.filter(|(fields, _)| !fields.is_call()) else { continue };
        let actual = describe_instruction(&bytes, &fields, &offsets);
        let Some(expected) =
            parse_instruction(&actual).and_then(|_| compute_reference_effects(&mut factory, &reference))
        else {
            continue;
        };
        compared_count += 1;
        let [actual_kills, expected_kills] = [actual.writes & !actual.reads, expected.writes & !expected.reads];
        let encoded = decode_reference(create_instruction(&fields).get_bytes());
        let get_operands =
            |it: &iced_x86::Instruction| (0..it.op_count()).map(|i| it.op_register(i)).collect::<Vec<_>>();
        let is_consistent = usize::from(actual.len) == reference.len()
            && expected.reads & !actual.reads == 0
            && expected.writes & !actual.writes == 0
            && actual_kills & !expected_kills == 0
            && !(expected.accesses_memory && actual.kind == InstructionKind::Pure)
            && (encoded.code(), get_operands(&encoded)) == (reference.code(), get_operands(&reference));
        if !is_consistent {
            let masks = [actual.reads, actual.writes];
            mismatches.push(format!("{:?} {:02x?}: {masks:x?} {expected:x?}", reference.code(), actual.get_bytes()));
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
    assert!(compared_count > 20_000, "only {compared_count} instructions were compared");
}
