//! Prints data as strings, integers and addresses.

use object::elf;

use super::buffer::TextBuffer;
use super::printer::{Cursor, Printer};
use crate::RelocationKind;
use crate::model::*;

const BYTES_PER_LINE: usize = 32;

/// A relocation that has a data directive: its kind, its field size, and the prefix and suffix of the address.
type DataDirective = (RelocationKind, u8, &'static str, &'static str);

static DATA_DIRECTIVES: [DataDirective; 3] = [
    (RelocationKind::Absolute, 8, "\t.quad\t", "\n"),
    (RelocationKind::Absolute, 4, "\t.long\t", "\n"),
    (RelocationKind::Relative, 4, "\t.long\t", "-.\n"),
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum DataStyle {
    /// Strings or integers, whichever the bytes resemble.
    Inferred,
    /// The bytes of an instruction.
    Bytes,
}

pub(super) fn find_data_directive(object: &Object, relocation: &Relocation) -> Option<&'static DataDirective> {
    DATA_DIRECTIVES.iter().find(|&&(kind, size, ..)| object.target.get_relocation_type(kind, size) == relocation.r_type)
}

impl Printer<'_> {
    /// Prints the bytes from `cursor` to `end`, with their labels and relocations.
    pub fn print_data(&self, text: &mut TextBuffer, cursor: &mut Cursor, end: u64, style: DataStyle) {
        let header = &self.object.sections[cursor.section].header;
        while cursor.offset < end {
            self.print_pending_labels(text, cursor);
            if self.try_print_address(text, cursor, end) {
                continue;
            }
            let start = cursor.offset;
            let next_relocation =
                cursor.relocations.iter().map(|relocation| relocation.offset).find(|&offset| offset > start);
            let (bytes, size) = cursor.peek_run(end.min(next_relocation.unwrap_or(end)));
            self.advance_cursor(text, cursor, size);
            match bytes {
                None => _ = text.write_str("\t.zero\t").write_decimal(size).write_str("\n"),
                Some(bytes) if style == DataStyle::Bytes => print_integers(text, bytes, 1),
                Some(bytes) if header.flags.contains(elf::SHF_STRINGS) && header.entry_size == 1 || is_text(bytes) => {
                    print_strings(text, bytes)
                }
                Some(bytes) if header.flags.contains(elf::SHF_ALLOC) => {
                    let max_size = if bytes.len() == 8 { 8 } else { 4 };
                    print_integers(text, bytes, 1 << (start | size | max_size).trailing_zeros())
                }
                Some(bytes) => bytes.chunks(BYTES_PER_LINE).for_each(|line| {
                    text.write_str("\t.ascii\t").write_hex_literal(line).write_str("\n");
                }),
            }
        }
    }

    /// Prints the field at `cursor` with one of [`DATA_DIRECTIVES`]. Returns `false` if none matches.
    fn try_print_address(&self, text: &mut TextBuffer, cursor: &mut Cursor, end: u64) -> bool {
        let Some(relocation) = cursor.relocations.first().filter(|first| first.offset == cursor.offset) else {
            return false;
        };
        let Some(&(_, size, prefix, suffix)) = find_data_directive(self.object, relocation)
            .filter(|directive| cursor.offset + u64::from(directive.1) <= end)
        else {
            return false;
        };
        if let Some((target, table)) = self.names.functions.find_table_entry(cursor.section, cursor.offset) {
            table.write_name(target.write_name(text.write_str(prefix)).write_str("-")).write_str("\n");
        } else if self.object.sections[cursor.section].header.flags.contains(elf::SHF_ALLOC) {
            self.names.write_operand(text.write_str(prefix), relocation, 0).write_str(suffix);
        } else {
            self.names.write_target(text.write_str(prefix), relocation, 0).write_str(suffix);
        }
        (cursor.relocations, cursor.offset) = (&cursor.relocations[1..], cursor.offset + u64::from(size));
        true
    }
}

/// Whether `bytes` resembles a string, possibly padded with NULs, more than an array of integers.
fn is_text(bytes: &[u8]) -> bool {
    let length = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |index| index + 1);
    let is_readable = |character: char| !character.is_control() || "\t\n\r\x1b".contains(character);
    (length >= 4 || length >= 2 && length + 1 == bytes.len())
        && str::from_utf8(&bytes[..length]).is_ok_and(|string| string.chars().all(is_readable))
}

fn print_strings(text: &mut TextBuffer, mut bytes: &[u8]) {
    while let Some(length) = bytes.iter().position(|&byte| byte == 0) {
        let zero_count = bytes[length..].iter().take_while(|&&byte| byte == 0).count();
        text.write_str("\t.asciz\t").write_string_literal(&bytes[..length]).write_str("\n");
        if zero_count > 1 {
            text.write_str("\t.zero\t").write_decimal(zero_count - 1).write_str("\n");
        }
        bytes = &bytes[length + zero_count..];
    }
    if !bytes.is_empty() {
        text.write_str("\t.ascii\t").write_string_literal(bytes).write_str("\n");
    }
}

/// Prints single bytes in hexadecimal, and wider integers in signed decimal.
fn print_integers(text: &mut TextBuffer, bytes: &[u8], size: usize) {
    for line in bytes.chunks(if size == 1 { 16 } else { BYTES_PER_LINE }) {
        text.write_str(["\t.byte\t", "\t.short\t", "\t.long\t", "\t.quad\t"][size.ilog2() as usize]);
        for (index, integer) in line.chunks(size).enumerate() {
            let value = integer
                .iter()
                .rev()
                .fold(-i64::from(integer[size - 1] >> 7), |value, &byte| value << 8 | i64::from(byte));
            text.write_str(if index == 0 { "" } else { ", " });
            if size == 1 {
                text.write_str("0x").write_hex(integer[0].into(), 2)
            } else {
                text.write_decimal(value)
            };
        }
        text.write_str("\n");
    }
}
