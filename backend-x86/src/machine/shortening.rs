//! Shorter encodings with the same effect on every register and flag.

use llc_backend::machine::Instruction;

use super::effects::{create_instruction, parse_instruction};
use super::fields::{Fields, Operand};
use super::parsed::AND;

/// Whether [`shorten_instruction`] may find a shorter encoding for the instruction that starts with `bytes`.
#[inline]
fn may_have_shorter_encoding(bytes: &[u8; 15]) -> bool {
    let has_rex = bytes[0] & 0xf0 == 0x40;
    bytes[0] == 0x40 || !matches!(bytes[usize::from(has_rex)], 0x01 | 0x03 | 0x39 | 0x3b | 0x85 | 0x89 | 0x8b | 0x8d)
}

pub fn shorten_instruction(instruction: &mut Instruction) {
    if !may_have_shorter_encoding(&instruction.bytes) {
        return;
    }
    let Some((original, _)) = parse_instruction(instruction) else { return };
    let mut fields = original;
    let is_small = fields.immediate_size > 1 && i8::try_from(fields.immediate).is_ok();
    match (fields.opcode, fields.rm) {
        (0x69 | 0x81, _) if is_small => (fields.opcode, fields.immediate_size) = (fields.opcode + 2, 1),
        (opcode @ ..0x40, _) if is_small => {
            fields =
                Fields { opcode: 0x83, reg: opcode as u8 >> 3, rm: Operand::Register(0), immediate_size: 1, ..fields };
        }
        // `test` with a mask of 7 bits sets the same flags on the low byte alone.
        (0xf7, Operand::Register(_)) if is_small && fields.immediate >= 0 => {
            fields =
                Fields { opcode: 0xf6, is_wide: false, has_operand_size_prefix: false, immediate_size: 1, ..fields };
        }
        (0xa9, _) if is_small && fields.immediate >= 0 => {
            fields = Fields { opcode: 0xa8, immediate: fields.immediate, immediate_size: 1, ..Fields::default() };
        }
        (0x157 | 0x1ef, Operand::Register(rm)) if rm == fields.reg && !fields.is_vex() => {
            (fields.opcode, fields.has_operand_size_prefix) = (0x157, false);
        }
        // The single-precision forms of the whole-register moves need no prefix.
        (opcode @ (0x16f | 0x17f | 0x128 | 0x129), _) if !fields.is_vex() => {
            let is_store = matches!(opcode, 0x17f | 0x129);
            fields.opcode = if fields.repeat_prefix == 0 { 0x128 } else { 0x110 } + u16::from(is_store);
            (fields.has_operand_size_prefix, fields.repeat_prefix) = (false, 0);
        }
        // Writing 32 bits clears the upper 32.
        (0x1b6 | 0x1b7, _) => fields.is_wide = false,
        (0x31 | 0x33, Operand::Register(rm)) if rm == fields.reg => fields.is_wide = false,
        (0xc7, Operand::Register(reg)) if fields.immediate >= 0 => {
            fields = Fields { opcode: 0xb8, reg, rm: Operand::None, is_wide: false, ..fields };
        }
        _ => {}
    }
    // A non-negative mask clears the upper half anyway.
    if let Fields { opcode: 0x81 | 0x83, reg: AND, rm: Operand::Register(_), immediate: 0.., .. } = fields
        && !fields.has_operand_size_prefix
    {
        fields.is_wide = false;
    }
    if fields != original || instruction.bytes[0] == 0x40 {
        instruction.replace_with(create_instruction(&fields));
    }
}
