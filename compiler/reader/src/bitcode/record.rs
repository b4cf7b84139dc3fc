//! Decoded records and bounds-checked access to their fields.

use llc_ir::{Diagnostic, Position, Result};

/// The initial capacity of a record, which is sufficient for every instruction and debug node of fixed size.
const TYPICAL_FIELD_COUNT: usize = 32;

pub struct Record<'a> {
    /// Bit offset of the start of the record.
    pub bit_offset: u32,
    pub code: u64,
    pub fields: Vec<u64>,
    pub blob: &'a [u8],
}

impl Default for Record<'_> {
    #[inline]
    fn default() -> Self {
        Self { bit_offset: 0, code: 0, fields: Vec::with_capacity(TYPICAL_FIELD_COUNT), blob: &[] }
    }
}

impl Record<'_> {
    /// Returns 0 if `index` is out of range: newer LLVM releases append fields for which 0 preserves the old semantics.
    #[inline]
    pub fn get_field(&self, index: usize) -> u64 {
        self.fields.get(index).copied().unwrap_or(0)
    }

    #[inline]
    pub fn to_field_reader(&self) -> FieldReader<'_> {
        FieldReader(&self.fields)
    }
}

/// The unread fields of a record.
pub struct FieldReader<'r>(pub &'r [u64]);

impl<'r> FieldReader<'r> {
    #[inline]
    pub fn read_field(&mut self) -> Result<u64> {
        self.0
            .split_off_first()
            .copied()
            .ok_or_else(|| create_malformed_error("unexpected end of record: expected another operand"))
    }

    #[inline]
    pub fn read_or_zero(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub fn read_slice(&mut self, count: u64) -> Result<&'r [u64]> {
        self.0.split_off(..count as usize).ok_or_else(|| {
            create_malformed_error(format!("record has {} remaining operands, expected at least {count}", self.0.len()))
        })
    }

    pub fn read_array<const N: usize>(&mut self) -> Result<[u64; N]> {
        Ok(self.read_slice(N as u64)?.try_into().expect("the slice has exactly N fields"))
    }

    /// Skips the lower and upper bounds of a constant range of `width`-bit integers.
    pub fn skip_range(&mut self, width: u64) -> Result<()> {
        let count = if width > 64 {
            self.read_field().map(|word_counts| (word_counts >> 32) + u64::from(word_counts as u32))?
        } else {
            2
        };
        self.read_slice(count).map(drop)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[cold]
pub fn create_malformed_error(message: impl std::fmt::Display) -> Box<Diagnostic> {
    Diagnostic::new_invalid(Position::NONE, format!("malformed bitcode: {message}"))
}

#[inline]
pub fn check_format(condition: bool, message: impl std::fmt::Display) -> Result<()> {
    if condition { Ok(()) } else { Err(create_malformed_error(message)) }
}

/// Returns `table[index]`, or an error that names `description` if `index` is out of bounds.
#[inline]
pub fn get_entry<'t, T>(table: &'t [T], index: u64, description: &str) -> Result<&'t T> {
    table.get(index as usize).ok_or_else(|| {
        create_malformed_error(format!(
            "record refers to {description} at index {index}, but the table has {} entries",
            table.len()
        ))
    })
}

/// Like `get_entry`, but `biased_index` is 1-based and 0 means `None`.
pub fn get_optional_entry<'t, T>(table: &'t [T], biased_index: u64, description: &str) -> Result<Option<&'t T>> {
    biased_index.checked_sub(1).map(|index| get_entry(table, index, description)).transpose()
}

/// Decodes a signed integer whose sign is stored in bit 0 of `field`.
#[inline]
pub fn decode_signed(field: u64) -> i64 {
    match field {
        1 => i64::MIN,
        _ if field & 1 == 0 => (field >> 1) as i64,
        _ => -((field >> 1) as i64),
    }
}

pub fn decode_bytes(fields: &[u64]) -> Box<[u8]> {
    fields.iter().map(|&field| field as u8).collect()
}

pub fn decode_string(fields: &[u64]) -> Box<str> {
    String::from_utf8_lossy(&decode_bytes(fields)).into()
}
