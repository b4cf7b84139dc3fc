//! The encodings for which the disassembler's text assembles to the same instruction under GNU `as` and clang.
//!
//! The disassembler misprints some instructions and ignores reserved bits, so this is an allowlist.

/// The mask and value of a 32-bit pattern of `0`, `1` and `.`, most significant bit first. Spaces are ignored.
struct Pattern(u32, u32);

const fn parse_pattern(text: &str) -> Pattern {
    let (mut mask, mut value, mut index, mut bit_count) = (0, 0, 0, 0);
    while index < text.len() {
        let character = text.as_bytes()[index];
        if character != b' ' {
            mask = mask << 1 | (character != b'.') as u32;
            value = value << 1 | (character == b'1') as u32;
            bit_count += 1;
        }
        index += 1;
    }
    assert!(bit_count == 32, "a pattern must have 32 bits");
    Pattern(mask, value)
}

macro_rules! patterns {
    ($($text:literal,)*) => { &[$(parse_pattern($text)),*] };
}

static ALLOWED: &[Pattern] = patterns![
    "..111.01 ........ ........ ........", // Load or store, unsigned offset
    "..111.00 ..0..... ........ ........", // Load or store, unscaled offset or writeback
    "..111.00 ..1..... .1..10.. ........", // Load or store, register offset
    "..101.0. ........ ........ ........", // Load or store pair
    "..011.00 ........ ........ ........", // Load literal
    "..001000 1.011111 111111.. ........", // `ldar`, `stlr`
    "..001000 01011111 .11111.. ........", // Load exclusive
    "..001000 000..... .11111.. ........", // Store exclusive
    "..001000 1.1..... .11111.. ........", // `cas`
    "..111000 ..1..... 0...00.. ........", // Atomic operations
    "..111000 ..1..... 100000.. ........", // `swp`
    "...1000. 0....... ........ ........", // `adr`, `adrp`; add or subtract immediate
    "...10000 1....... ........ ........", // `adr`, `adrp`
    "...1001. ........ ........ ........", // Logical immediate, move wide, bit field, `extr`
    "...01010 ........ ........ ........", // Logical, shifted register
    "...01011 ..0..... ........ ........", // Add or subtract, shifted register
    "...01011 001..... ........ ........", // Add or subtract, extended register
    "...11010 000..... 000000.. ........", // Add or subtract with carry
    "..111010 010..... .....0.. ...0....", // Conditional compare
    "..011010 100..... ....0... ........", // Conditional select
    ".0011010 110..... 00001... ........", // Divide
    ".0011010 110..... 0010.... ........", // Variable shift
    ".1011010 11000000 000..... ........", // Bit reversal and counting
    ".0011011 000..... ........ ........", // Multiply-add
    "10011011 .01..... ........ ........", // Long multiply-add
    "10011011 .10..... 011111.. ........", // Multiply high
    ".00101.. ........ ........ ........", // `b`, `bl`
    "01010100 ........ ........ ...0....", // `b.cond`
    ".01101.. ........ ........ ........", // `cbz`, `tbz`
    "11010110 0..11111 000000.. ...00000", // `br`, `blr`, `ret`
    "11010101 00000011 00100000 00011111", // `nop`
    "11010101 00000011 00111011 10111111", // `dmb ish`
    "11010100 001..... ........ ...00000", // `brk`
    "00000000 00000000 ........ ........", // `udf`
    ".0011110 0.1..... ........ ........", // Scalar floating point
    "00011111 0....... ........ ........", // Scalar fused multiply-add
    "0..01110 ..1..... .....1.. ........", // Vector, three registers of one type
    "0..01110 ..1..... ....00.. ........", // Vector, long and wide
    "0..01110 ..1.000. ....10.. ........", // Vector, two registers or across lanes
    "0..01110 000..... 0....1.. ........", // Lane moves
    "0.001110 ..0..... 0....0.. ........", // Permutes and table lookups
    "0.101110 000..... 0....0.. ........", // `ext`
    "0..01111 0....... .....1.. ........", // Vector shift or move by an immediate
];

/// The exceptions to `ALLOWED`.
static EXCLUDED: &[Pattern] = patterns![
    "...0101. .1...... 000000.. ........", // A shift by zero is printed without its amount.
    "...0101. 1....... 000000.. ........",
    "00111.00 ..1..... ...110.. ........", // A scaled index of a byte access is printed as unscaled.
    "0110100. .0...... ........ ........", // `stgp`
    "11101.0. ........ ........ ........", // Unprivileged pairs
    ".1.10011 1....... ........ ........", // Pointer authentication with the program counter
];

pub fn is_verified_encoding(word: u32) -> bool {
    let matches_word = |&Pattern(mask, value): &Pattern| word & mask == value;
    ALLOWED.iter().any(matches_word) && !EXCLUDED.iter().any(matches_word) && !is_unpredictable_access(word)
}

/// Whether `word` is a load or store whose registers overlap in a way that assemblers reject.
fn is_unpredictable_access(word: u32) -> bool {
    let [transfer, base, second, status] = [0, 5, 10, 16].map(|start| word >> start & 31);
    let overlaps_base = |register| register == base && base != 31 && word >> 26 & 1 == 0;
    match word {
        _ if word & 0x3b20_0400 == 0x3800_0400 => overlaps_base(transfer),
        _ if word & 0x3a00_0000 == 0x2800_0000 => {
            word >> 22 & 1 == 1 && transfer == second
                || word >> 23 & 1 == 1 && (overlaps_base(transfer) || overlaps_base(second))
        }
        _ if word & 0x3fe0_0000 == 0x0800_0000 => status == transfer || status == base,
        _ => false,
    }
}
