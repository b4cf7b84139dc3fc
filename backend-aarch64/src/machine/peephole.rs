//! Peephole rules: folds constants, shifts and extensions into the instruction that uses or computes their operand.

use llc_backend::machine::{FrameAccess, Instruction, Window};

use super::decode_logical_immediate;
use super::effects::{describe_word, get_word};
use super::forms::{SP_OR_ZERO, decode_memory_access, find_form};

const IS_64_BIT: u32 = 1 << 31;
const SUBTRACTS: u32 = 1 << 30;
const SETS_FLAGS: u32 = 1 << 29;

pub fn fold_definition(window: &mut Window, index: usize) -> Option<Instruction> {
    let (definition, user) = (&window.function.instructions[index], window.get_instruction());
    if [definition, user].iter().any(|it| it.relocation != 0 || it.frame_access != FrameAccess::None || it.len != 4) {
        return None;
    }
    let (register, definition, user) = (definition.writes.trailing_zeros(), get_word(definition), get_word(user));
    let combined = match definition >> 23 & 0xff {
        _ if register >= SP_OR_ZERO => None,
        // movn, movz
        0x25 | 0xa5 => fold_constant(decode_wide_move(definition), user, register),
        // sbfm, ubfm
        0x26 | 0xa6 => fold_shift(definition, user, register),
        // and with an immediate
        0x24 => fold_mask(definition, user),
        _ => fold_load(definition, user),
    };
    combined.map(describe_word)
}

fn get_field(word: u32, shift: u32) -> u32 {
    word >> shift & 31
}

fn set_field(word: u32, shift: u32, register: u32) -> u32 {
    word & !(31 << shift) | register << shift
}

fn decode_wide_move(word: u32) -> i64 {
    let bits = u64::from(word >> 5 & 0xffff) << (16 * (word >> 21 & 3));
    let value = if word >> 30 & 1 == 0 { !bits } else { bits };
    if word & IS_64_BIT != 0 { value as i64 } else { i64::from(value as u32) }
}

/// Uses the zero register, or the immediate form of `add`, `sub` or `cmp`.
fn fold_constant(value: i64, user: u32, register: u32) -> Option<u32> {
    if value == 0 {
        let form = find_form(user).filter(|form| !form.is_approximate)?;
        let mut inputs =
            form.fields.into_iter().filter(|it| it.is_read && it.get_mask_index(user) == Some(register as u8));
        return inputs.try_fold(user, |word, field| {
            (!field.is_written && !field.allows_sp).then(|| set_field(word, field.shift.into(), SP_OR_ZERO))
        });
    }
    let value = match (user & 0x1fe0_1c00, user >> 13 & 7) {
        (0x0b00_0000, 0) => value,
        (0x0b20_0000, extension @ ..4) => (value as u64 & u64::MAX >> (64 - (8 << extension))) as i64,
        (0x0b20_0000, extension) => value << (64 - (8 << (extension - 4))) >> (64 - (8 << (extension - 4))),
        _ => return None,
    };
    let value = if user & IS_64_BIT != 0 { value } else { i64::from(value as i32) };
    // In the immediate form, register 31 is `sp`.
    let has_sp = get_field(user, 5) == SP_OR_ZERO || get_field(user, 0) == SP_OR_ZERO && user & SETS_FLAGS == 0;
    let magnitude = u32::try_from(value.unsigned_abs()).ok().filter(|&magnitude| magnitude < 1 << 12)?;
    let word = (user & 0xe000_03ff | 0x1100_0000 | magnitude << 10) ^ if value < 0 { SUBTRACTS } else { 0 };
    (!has_sp && get_field(user, 5) != register).then_some(word)
}

/// Folds `lsl`, `lsr` or `asr` into the second operand of an arithmetic or logical instruction.
fn fold_shift(shift: u32, mut user: u32, register: u32) -> Option<u32> {
    let (rotation, top_bit, size) = (shift >> 16 & 63, shift >> 10 & 63, 32 << (shift >> 31));
    let is_unsigned = shift >> 30 & 1 != 0;
    let (kind, amount) = match top_bit + 1 {
        end if end == size => (if is_unsigned { 1 } else { 2 }, rotation),
        end if end == rotation && is_unsigned => (0, size - rotation),
        _ => return None,
    };
    let is_commutative = match user & 0x1fe0_fc00 {
        0x0a00_0000 => true,
        0x0a20_0000 => false,
        0x0b00_0000 => user & SUBTRACTS == 0,
        _ => return None,
    };
    if is_commutative && get_field(user, 5) == register {
        user = set_field(set_field(user, 5, get_field(user, 16)), 16, register);
    }
    let is_foldable = (shift ^ user) & IS_64_BIT == 0 && get_field(user, 5) != register;
    is_foldable.then(|| set_field(user, 16, get_field(shift, 5)) | kind << 22 | amount << 10)
}

/// If `word` extends the low bits of its source, returns their number and whether the extension is signed.
fn decode_extension(word: u32) -> Option<(u32, bool)> {
    let is_extension = matches!(word & 0x7fbf_0000, 0x1300_0000 | 0x5300_0000);
    is_extension.then_some(((word >> 10 & 63) + 1, word >> 30 & 1 == 0))
}

/// Removes a zero extension, or the mask of a test, that the `and` instruction `mask` has made redundant.
fn fold_mask(mask: u32, user: u32) -> Option<u32> {
    let kept_bits = decode_logical_immediate(mask) as u32;
    if mask & IS_64_BIT != 0 {
        return None;
    }
    let (word, user_bits) = match decode_extension(user) {
        Some((bit_count @ ..32, false)) => (mask, (1 << bit_count) - 1),
        // ands
        None if user >> 23 == 0xe4 => (mask | 3 << 29, decode_logical_immediate(user) as u32),
        _ => return None,
    };
    (kept_bits & !user_bits == 0).then(|| set_field(word, 0, get_field(user, 0)))
}

/// Folds an extension into the load of its operand.
fn fold_load(load: u32, user: u32) -> Option<u32> {
    let (access, (bit_count, is_signed)) = (decode_memory_access(load)?, decode_extension(user)?);
    let is_wide = user & IS_64_BIT != 0;
    let is_foldable = load >> 22 & 3 == 1 && bit_count == 8 << access.log2_size && bit_count < 32 << u32::from(is_wide);
    let opcode = if is_signed { 3 - u32::from(is_wide) } else { 1 };
    is_foldable.then(|| set_field(load & !(3 << 22) | opcode << 22, 0, get_field(user, 0)))
}
