//! Demangles the C++ and Rust symbols within a name or a property value.

use std::fmt::{self, Write};

/// Substitutions let a short symbol expand exponentially, so a longer result is left mangled.
const MAX_DEMANGLED_BYTES: usize = 64 << 10;

struct BoundedString(String);

impl Write for BoundedString {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_DEMANGLED_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

/// Returns `text` with each mangled symbol replaced, as in `.text._Z1fv` or `_Z1fv@@V1`. Rust's hash is kept.
pub fn demangle_text(text: &str) -> String {
    let is_symbol_character = |character: char| character.is_ascii_alphanumeric() || "_$.".contains(character);
    let (mut result, mut copied_end) = (String::new(), 0);
    for (start, _) in text.match_indices('_') {
        let is_word_start = !text[..start].ends_with(|character| character != '.' && is_symbol_character(character));
        if start < copied_end || !is_word_start || !text[start + 1..].starts_with(['Z', 'R']) {
            continue;
        }
        let symbol = text[start..].split(|character| !is_symbol_character(character)).next().unwrap_or_default();
        result += &text[copied_end..start];
        result += demangle_symbol(symbol).as_deref().unwrap_or(symbol);
        copied_end = start + symbol.len();
    }
    result + &text[copied_end..]
}

fn demangle_symbol(symbol: &str) -> Option<String> {
    let mut out = BoundedString(String::new());
    // Rust's legacy symbols are also valid C++ symbols, and differ by their final component, a hash.
    match rustc_demangle::try_demangle(symbol).ok().filter(|_| symbol.starts_with("_R") || symbol.contains("17h")) {
        Some(demangled) => write!(out, "{demangled}").ok()?,
        None => cpp_demangle::Symbol::new(symbol).ok()?.structured_demangle(&mut out, &Default::default()).ok()?,
    }
    Some(out.0)
}
