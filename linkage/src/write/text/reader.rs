//! Reads the fields of the unwind and line tables, which are converted back to directives.

use crate::model::{Relocation, Section};

/// Every method returns `None` at the end of the data.
#[derive(Clone)]
pub(super) struct TableReader<'a> {
    /// The section's bytes, up to the end of the current record.
    bytes: &'a [u8],
    pub offset: usize,
}

/// Returns all bytes of `section`, or `None` if it is mostly zeros, as no valid table is.
pub(super) fn flatten_contents(section: &Section) -> Option<Vec<u8>> {
    let stored_size: u64 = section.contents.chunks.iter().map(|chunk| chunk.bytes.len() as u64).sum();
    let mut bytes = (section.contents.size <= 2 * stored_size).then(|| vec![0; section.contents.size as usize])?;
    for chunk in &section.contents.chunks {
        bytes[chunk.offset as usize..][..chunk.bytes.len()].copy_from_slice(&chunk.bytes);
    }
    Some(bytes)
}

impl<'a> TableReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, offset: 0 }
    }

    pub fn is_at_end(&self) -> bool {
        self.offset == self.bytes.len()
    }

    pub fn read_bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        let bytes = self.bytes[self.offset..].get(..count)?;
        self.offset += count;
        Some(bytes)
    }

    /// Reads a little-endian integer of `size` bytes.
    pub fn read_integer(&mut self, size: usize) -> Option<u64> {
        Some(self.read_bytes(size)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    pub fn read_byte(&mut self) -> Option<u8> {
        Some(self.read_bytes(1)?[0])
    }

    pub fn read_uleb(&mut self) -> Option<u64> {
        let size = self.bytes[self.offset..].iter().take(9).position(|&byte| byte < 0x80)? + 1;
        Some(self.read_bytes(size)?.iter().rev().fold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)))
    }

    pub fn read_sleb(&mut self) -> Option<i64> {
        let (start, value) = (self.offset, self.read_uleb()?);
        let unused_bit_count = 64 - 7 * (self.offset - start);
        Some((value << unused_bit_count).cast_signed() >> unused_bit_count)
    }

    /// Reads a NUL-terminated string.
    pub fn read_string(&mut self) -> Option<&'a [u8]> {
        let length = self.bytes[self.offset..].iter().position(|&byte| byte == 0)?;
        Some(&self.read_bytes(length + 1)?[..length])
    }

    /// Skips a record that starts with its 32-bit length, and returns a reader for its contents.
    pub fn read_record(&mut self) -> Option<Self> {
        let (length, offset) = (self.read_integer(4)?, self.offset);
        self.read_bytes(length as usize)?;
        Some(Self { bytes: &self.bytes[..self.offset], offset })
    }

    /// Skips a field of `size` bytes, and returns its relocation in `section`.
    pub fn read_relocation(&mut self, section: &Section, size: usize) -> Option<Relocation> {
        let index = section.relocations.binary_search_by_key(&(self.offset as u64), |relocation| relocation.offset);
        self.read_bytes(size)?;
        Some(section.relocations[index.ok()?])
    }
}
