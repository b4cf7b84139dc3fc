//! Formats names, integers and bytes without `core::fmt`, which would dominate the time of assembly output.

use crate::model::SectionId;

const HEX_DIGITS: &[u8; 16] = b"0123456789abcdef";

/// Whether assemblers accept the symbol or section name `name` without quotes.
pub(super) fn is_identifier(name: &[u8]) -> bool {
    // The check does not short-circuit, so that it can be vectorised.
    let is_valid = |all_valid, &byte: &u8| {
        all_valid & (byte.is_ascii_alphanumeric() | (byte == b'_') | (byte == b'.') | (byte == b'$'))
    };
    name.iter().fold(!matches!(name, [] | [b'0'..=b'9' | b'$', ..] | [b'.', b'0'..=b'9', ..]), is_valid)
}

#[derive(Default)]
pub(super) struct TextBuffer(Vec<u8>);

impl TextBuffer {
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn write_str(&mut self, text: &str) -> &mut Self {
        self.write_bytes(text.as_bytes())
    }

    #[inline]
    pub fn write_bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn write_arguments(&mut self, arguments: std::fmt::Arguments) -> &mut Self {
        std::io::Write::write_fmt(&mut self.0, arguments).expect("writing to a `Vec` cannot fail");
        self
    }

    pub fn remove_newline(&mut self) {
        self.0.pop_if(|byte| *byte == b'\n');
    }

    /// Writes the label of the start of section `id`.
    pub fn write_section_label(&mut self, id: SectionId) -> &mut Self {
        self.write_str(".L").write_decimal(id.as_u32())
    }

    /// Writes the name of the label at `offset` in `section`.
    pub fn write_offset_label(&mut self, section: SectionId, offset: i64) -> &mut Self {
        self.write_section_label(section).write_str(".").write_decimal(offset as u64)
    }

    pub fn write_decimal(&mut self, value: impl itoa::Integer) -> &mut Self {
        self.write_str(itoa::Buffer::new().format(value))
    }

    /// Writes `value` with an explicit sign, or nothing if it is zero.
    pub fn write_addend(&mut self, value: i64) -> &mut Self {
        match value {
            0 => self,
            1.. => self.write_str("+").write_decimal(value),
            _ => self.write_decimal(value),
        }
    }

    /// Writes `value` in hexadecimal with at least `min_digit_count` digits and no `0x` prefix.
    #[inline]
    pub fn write_hex(&mut self, value: u64, min_digit_count: u32) -> &mut Self {
        let digit_count = (u64::BITS - value.leading_zeros()).div_ceil(4).max(min_digit_count);
        self.0.extend((0..digit_count).rev().map(|digit_index| HEX_DIGITS[(value >> (4 * digit_index)) as usize & 15]));
        self
    }

    /// Writes `prefix` and the symbol or section name `identifier`, quoted if necessary.
    pub fn write_name(&mut self, prefix: &str, identifier: &[u8]) -> &mut Self {
        if is_identifier(identifier) {
            self.write_str(prefix).0.extend_from_slice(identifier);
            return self;
        }
        self.write_str("\"").write_str(prefix);
        for &byte in identifier {
            if matches!(byte, b'"' | b'\\') {
                self.0.push(b'\\');
            }
            self.0.push(byte);
        }
        self.write_str("\"")
    }

    /// Writes `bytes` as a string literal, with escapes for non-printable characters, quotes and backslashes.
    pub fn write_string_literal(&mut self, bytes: &[u8]) -> &mut Self {
        self.write_str("\"");
        for &byte in bytes {
            match byte {
                b'"' | b'\\' | b'\n' | b'\t' | b'\r' => self.0.extend(byte.escape_ascii()),
                b' '..=b'~' => self.0.push(byte),
                _ => self.0.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
            }
        }
        self.write_str("\"")
    }

    /// Writes `bytes` as a string literal of hexadecimal escapes, which assemblers parse twice as fast as a list of
    /// integers.
    #[inline]
    pub fn write_hex_literal(&mut self, bytes: &[u8]) -> &mut Self {
        let escape = |&byte: &u8| [b'\\', b'x', HEX_DIGITS[usize::from(byte >> 4)], HEX_DIGITS[usize::from(byte & 15)]];
        self.write_str("\"").0.extend(bytes.iter().flat_map(escape));
        self.write_str("\"")
    }
}
