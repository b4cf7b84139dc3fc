//! Decodes backslash escape sequences in strings and quoted names.

use std::borrow::Cow;

use memchr::memchr;

pub fn unescape_string(text: &[u8]) -> Cow<'_, [u8]> {
    if memchr(b'\\', text).is_none() {
        return Cow::Borrowed(text);
    }
    let mut bytes = Vec::with_capacity(text.len());
    append_unescaped(text, &mut bytes);
    Cow::Owned(bytes)
}

/// Appends the unescaped `text` to `bytes`. A backslash that starts no valid escape sequence is copied literally.
pub fn append_unescaped(mut text: &[u8], bytes: &mut Vec<u8>) {
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    loop {
        let (byte, rest) = match *text {
            [] => return,
            [b'\\', b'\\', ref rest @ ..] => (b'\\', rest),
            [b'\\', high, low, ref rest @ ..] => match (digit(high), digit(low)) {
                (Some(high), Some(low)) => (high << 4 | low, rest),
                _ => (b'\\', &text[1..]),
            },
            [byte, ref rest @ ..] => (byte, rest),
        };
        bytes.push(byte);
        text = rest;
    }
}
