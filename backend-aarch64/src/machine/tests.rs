//! Compares the register effects with the disassembly of yaxpeax-arm.

use llc_backend::machine::{FIRST_VECTOR, FLAGS, RegisterMask};
use yaxpeax_arch::{Decoder as _, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

use super::effects::describe_word;
use super::forms::find_form;

const SAMPLE_COUNT: u32 = 400_000;
/// These have no destination register.
const COMPARISONS: [&str; 9] = ["cmp", "cmn", "tst", "ccmp", "ccmn", "fcmp", "fcmpe", "fccmp", "fccmpe"];
/// These keep a part of their destination.
const INSERTIONS: [&str; 6] = ["movk", "bfi", "bfc", "bfxil", "bfm", "ins"];
const FLAG_SETTERS: [&str; 8] = ["adds", "subs", "ands", "bics", "adcs", "sbcs", "negs", "ngcs"];
const FLAG_READER_PREFIXES: [&str; 9] = ["adc", "sbc", "ngc", "cs", "cin", "cneg", "ccm", "fcs", "fcc"];

/// Returns the registers that `operand` names.
fn parse_registers(operand: &str) -> RegisterMask {
    let parse_register = |token: &str| {
        let (class, number) = token.split_at_checked(1)?;
        let first_index = if "wx".contains(class) { 0 } else { "bhsdqv".contains(class).then_some(FIRST_VECTOR)? };
        Some(1 << (first_index + number.parse::<u8>().ok()?))
    };
    operand
        .split(|it: char| !it.is_ascii_alphanumeric())
        .filter_map(parse_register)
        .fold(0, |mask, bit: u64| mask | bit)
}

#[test]
fn modelled_instructions_match_an_independent_decoder() {
    let (mut compared_count, mut mismatches) = (0, Vec::new());
    // An odd multiplier spreads the indices over all words.
    for word in (0..SAMPLE_COUNT).map(|index| index.wrapping_mul(0x9e37_79b9)) {
        let Some(form) = find_form(word) else { continue };
        let Ok(reference) = InstDecoder::default().decode(&mut U8Reader::new(&word.to_le_bytes())) else { continue };
        compared_count += 1;
        let (actual, text) = (describe_word(word), reference.to_string());
        let (mnemonic, operands) = text.split_once(' ').unwrap_or((&text, ""));
        let (first, others) = operands.split_once(',').unwrap_or((operands, ""));
        let (mut reads, mut writes) = (parse_registers(others), parse_registers(first));
        if mnemonic.starts_with("st") || COMPARISONS.contains(&mnemonic) {
            (reads, writes) = (reads | writes, 0);
        } else if INSERTIONS.contains(&mnemonic) || first.contains('[') {
            reads |= writes;
        }
        reads |= FLAGS * u64::from(FLAG_READER_PREFIXES.iter().any(|prefix| mnemonic.starts_with(prefix)));
        writes |= FLAGS * u64::from(COMPARISONS.contains(&mnemonic) || FLAG_SETTERS.contains(&mnemonic));
        if reads & !actual.reads != 0 || writes & !actual.writes != 0 || !form.is_approximate && writes != actual.writes
        {
            mismatches.push(format!("{text} {word:#x}: {:x?}", [actual.reads, actual.writes]));
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
    assert!(compared_count > 50_000, "only {compared_count} instructions were compared");
}
