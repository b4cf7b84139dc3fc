//! Detects input from a release of LLVM that is newer than the readers.

use memchr::memmem;

use crate::{bitcode, is_bitcode};

const LATEST_LLVM_VERSION: u32 = 23;
/// The last minor version of rustc that is known to contain `LATEST_LLVM_VERSION`.
const LATEST_RUSTC_VERSION: u32 = 100;

/// The text that precedes a version number in a producer string, and the latest known value of that number.
const VERSION_PREFIXES: [(&str, u32); 5] = [
    ("clang version ", LATEST_LLVM_VERSION),
    ("flang version ", LATEST_LLVM_VERSION),
    ("LLVM version ", LATEST_LLVM_VERSION),
    ("LLVM", LATEST_LLVM_VERSION),
    ("rustc version 1.", LATEST_RUSTC_VERSION),
];

/// Returns a help message for an error in `input` if its bitcode producer or `llvm.ident` is a newer release. `input`
/// need not be valid.
#[cold]
pub fn describe_newer_producer(input: &[u8]) -> Option<String> {
    let producer = if is_bitcode(input) { bitcode::read_producer(input)?.into() } else { find_ident(input)? };
    let is_newer = |&(prefix, latest): &(&str, u32)| {
        let digits =
            producer.split_once(prefix).and_then(|(_, rest)| rest.split(|next: char| !next.is_ascii_digit()).next());
        digits.and_then(|digits| digits.parse::<u32>().ok()).is_some_and(|version| version > latest)
    };
    VERSION_PREFIXES.iter().any(is_newer).then(|| {
        format!("the module is from `{producer}`, which may use newer IR than LLVM {LATEST_LLVM_VERSION}, the latest release that llc-rs reads")
    })
}

/// Returns the first string of `!llvm.ident`, in the form that LLVM prints.
fn find_ident(text: &[u8]) -> Option<String> {
    let find_between = |start: &[u8], terminators: [u8; 2]| {
        let rest = &text[memmem::rfind(text, start)? + start.len()..];
        rest.split(|byte| terminators.contains(byte)).next()
    };
    let reference = find_between(b"!llvm.ident = !{", *b",}")?;
    let ident = find_between(&[b"\n", reference, b" = !{!\""].concat(), *b"\"\n")?;
    Some(String::from_utf8_lossy(ident).into())
}
