//! Formats instructions for assembly output.

use std::cell::RefCell;

use llc_linkage::{Instruction, REFERENCE_PLACEHOLDER, Reference};
use object::elf::{self, RelocationType};
use rustc_hash::FxHashMap;
use yaxpeax_arch::{Decoder as _, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

use crate::verified_encodings::is_verified_encoding;

/// Maximum number of entries in the per-thread disassembly cache.
const MAX_CACHE_ENTRIES: usize = 1 << 14;

/// Caches the text of each encoding, because formatting is slow and most encodings recur.
pub fn disassemble_code(
    code: &[u8],
    start: u64,
    relocations: &[(u64, RelocationType)],
    visit: &mut dyn FnMut(Instruction),
) {
    thread_local!(static CACHE: RefCell<FxHashMap<u32, (String, bool)>> = RefCell::default());
    let (mut relocations, mut relocated_text) = (relocations.iter().peekable(), String::new());
    let (words, rest) = code.as_chunks();
    CACHE.with_borrow_mut(|cache| {
        for (address, &bytes) in (start..).step_by(4).zip(words) {
            if cache.len() == MAX_CACHE_ENTRIES {
                cache.clear();
            }
            let word = u32::from_le_bytes(bytes);
            let (mask, displacement) = decode_displacement(word).unwrap_or_default();
            let (text, is_verified) = cache.entry(word & !mask).or_insert_with(|| format_instruction(word & !mask));
            let relocation = std::iter::from_fn(|| relocations.next_if(|relocation| relocation.0 < address + 4)).last();
            let reference = match relocation {
                Some(&(field, r_type)) if field == address => insert_symbol(word, text, r_type, &mut relocated_text),
                Some(_) => None,
                None => (mask != 0).then(|| Reference::Address(address.wrapping_add_signed(displacement))),
            };
            // The page that `adrp` addresses depends on the link-time address of the instruction.
            let is_unrelocated_page = relocation.is_none() && is_adrp(word);
            visit(Instruction {
                size: 4,
                text: if relocation.is_some() && reference.is_some() { &relocated_text } else { text },
                reference,
                is_reproducible: *is_verified && address.is_multiple_of(4) && !is_unrelocated_page,
                relaxation: None,
            });
        }
    });
    if !rest.is_empty() {
        visit(Instruction { size: rest.len(), text: "", reference: None, is_reproducible: false, relaxation: None });
    }
}

/// Whether `name` is a register, possibly with an arrangement, or a shift, extension or condition.
pub fn is_operand_keyword(name: &[u8]) -> bool {
    const REGISTER_CLASSES: &str = "x w b h s d q v z p c pn ip za zt";
    const KEYWORDS: &str = "sp wsp xzr wzr fp lr za ffr vg nzcv fpcr fpsr fpmr lsl lsr asr ror msl mul uxtb uxth uxtw uxtx \
        sxtb sxth sxtw sxtx eq ne cs hs cc lo mi pl vs vc hi ls ge lt gt le al nv";
    let stem = name.split(|&byte| byte == b'.').next().unwrap_or_default();
    let is_listed = |list: &str, word: &[u8]| list.split(' ').any(|entry| entry.as_bytes().eq_ignore_ascii_case(word));
    match stem.iter().position(u8::is_ascii_digit) {
        _ if stem.len() > 5 => false,
        Some(index) => is_listed(REGISTER_CLASSES, &stem[..index]),
        None => is_listed(KEYWORDS, stem),
    }
}

fn is_adrp(word: u32) -> bool {
    word & 0x9f00_0000 == 0x9000_0000
}

/// Returns the mask of the PC-relative field of `word`, and its value in bytes.
fn decode_displacement(word: u32) -> Option<(u32, i64)> {
    let extract_field = |start: u32, width: u32| {
        (((1 << width) - 1) << start, 4 * i64::from((word << (32 - start - width)).cast_signed() >> (32 - width)))
    };
    Some(match word >> 24 {
        byte if byte & 0x7c == 0x14 => extract_field(0, 26),
        byte if byte == 0x54 || byte & 0x7e == 0x34 || byte & 0x3b == 0x18 => extract_field(5, 19),
        byte if byte & 0x7e == 0x36 => extract_field(5, 14),
        byte if byte & 0x1f == 0x10 => {
            let (mask, displacement) = extract_field(5, 19);
            (mask | 3 << 29, displacement + i64::from(word >> 29 & 3))
        }
        _ => return None,
    })
}

/// Returns the text of `word`, and whether it is known to assemble to `word`.
fn format_instruction(word: u32) -> (String, bool) {
    if word & !31 == 0xd53b_d040 && word & 31 != 31 {
        return (format!("mrs\tx{}, tpidr_el0", word & 31), true);
    }
    // `word` may be data, and a decoder panic must not fail the compilation.
    let disassemble = || Some(InstDecoder::default().decode(&mut U8Reader::new(&word.to_le_bytes())).ok()?.to_string());
    let Some(mut text) = std::panic::catch_unwind(disassemble).ok().flatten() else { return (String::new(), false) };
    if let Some(start) = text.find('$') {
        text.replace_range(start.., REFERENCE_PLACEHOLDER);
    }
    correct_text(word, &mut text);
    (convert_to_decimal(&text.replacen(' ', "\t", 1)), is_verified_encoding(word))
}

/// Corrects the disassembler's text for common instructions that it misprints.
fn correct_text(word: u32, text: &mut String) {
    if text.ends_with(" #0]") {
        *text = text.replace(" #0]", "]");
    } else if word & 0xbfe0_fc00 == 0x0e00_0400 {
        *text = text.replacen("mov", "dup", 1);
    } else if word & 0x1fe0_c000 == 0x0b20_4000 {
        // `lsl`, or no operator, may replace `uxtw` and `uxtx` only if an operand is the stack pointer.
        text.truncate(text.find(", lsl").or(text.find(", uxt")).unwrap_or(text.len()));
        text.push_str(if word >> 13 & 1 == 0 { ", uxtw" } else { ", uxtx" });
        if let amount @ 1.. = word >> 10 & 7 {
            *text += &format!(" #{amount}");
        }
    }
}

/// Converts the immediates below 4,096 to decimal. Larger ones are usually masks or addresses.
fn convert_to_decimal(text: &str) -> String {
    let mut parts = text.split("0x");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |converted, part| {
        let rest = part.trim_start_matches(|character: char| character.is_ascii_hexdigit());
        match u64::from_str_radix(&part[..part.len() - rest.len()], 16) {
            Ok(value @ ..4096) => format!("{converted}{value}{rest}"),
            _ => format!("{converted}0x{part}"),
        }
    })
}

/// Writes `text` to `out` with the operand that `r_type` relocates replaced by a symbol.
fn insert_symbol(word: u32, text: &str, r_type: RelocationType, out: &mut String) -> Option<Reference> {
    // The relocated immediate must be zero.
    let is_add = word & 0xffff_fc00 == 0x9100_0000;
    let access_size_log2 =
        (word & 0x3b3f_fc00 == 0x3900_0000).then_some(word >> 30 | (word >> 26 & word >> 23 & 1) << 2);
    let is_pointer_load = word & 0xffff_fc00 == 0xf940_0000;
    let modifier = match r_type {
        elf::R_AARCH64_CALL26 if word >> 26 == 0b100101 => "",
        elf::R_AARCH64_JUMP26 if word >> 26 == 0b000101 => "",
        elf::R_AARCH64_ADR_PREL_PG_HI21 if is_adrp(word) => "",
        elf::R_AARCH64_ADR_GOT_PAGE if is_adrp(word) => ":got:",
        elf::R_AARCH64_TLSDESC_ADR_PAGE21 if is_adrp(word) => ":tlsdesc:",
        elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 if is_adrp(word) => ":gottprel:",
        elf::R_AARCH64_ADD_ABS_LO12_NC if is_add => ":lo12:",
        elf::R_AARCH64_TLSDESC_ADD_LO12 if is_add => ":tlsdesc_lo12:",
        elf::R_AARCH64_LD64_GOT_LO12_NC if is_pointer_load => ":got_lo12:",
        elf::R_AARCH64_TLSDESC_LD64_LO12 if is_pointer_load => ":tlsdesc_lo12:",
        elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC if is_pointer_load => ":gottprel_lo12:",
        _ if access_size_log2
            .is_some_and(|size_log2| LOW_ACCESS_RELOCATIONS.get(size_log2 as usize) == Some(&r_type)) =>
        {
            ":lo12:"
        }
        _ => return None,
    };
    out.clear();
    if let Some(head) = text.strip_suffix(REFERENCE_PLACEHOLDER) {
        out.extend([head, modifier, REFERENCE_PLACEHOLDER]);
    } else if is_add {
        out.extend(["add\t", text.split_once('\t')?.1.trim_end_matches(", #0"), ", ", modifier, REFERENCE_PLACEHOLDER]);
    } else {
        out.extend([text.strip_suffix(']')?, ", ", modifier, REFERENCE_PLACEHOLDER, "]"]);
    }
    Some(Reference::Symbol { addend_bias: 0, allows_offset: matches!(modifier, "" | ":lo12:"), global_suffix: "" })
}

/// The relocation for the low 12 bits of the address of a load or store, by the logarithm of its size.
const LOW_ACCESS_RELOCATIONS: [RelocationType; 5] = [
    elf::R_AARCH64_LDST8_ABS_LO12_NC,
    elf::R_AARCH64_LDST16_ABS_LO12_NC,
    elf::R_AARCH64_LDST32_ABS_LO12_NC,
    elf::R_AARCH64_LDST64_ABS_LO12_NC,
    elf::R_AARCH64_LDST128_ABS_LO12_NC,
];
