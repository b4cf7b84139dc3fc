//! Prints the directives for sections, symbols and relocations.

use object::elf;

use super::SectionRange;
use super::buffer::TextBuffer;
use super::data::DataStyle;
use super::labels::{Label, Labels};
use super::symbols::SymbolNames;
use crate::inspect::names::format_section_type;
use crate::model::*;

pub(super) struct Printer<'a> {
    pub object: &'a Object<'a>,
    pub names: &'a SymbolNames<'a>,
    pub labels: &'a Labels,
    /// Whether NOPs between functions must keep their encoding.
    pub has_patchable_entries: bool,
}

/// The unprinted remainder of a `SectionRange`.
pub(super) struct Cursor<'a> {
    pub section: SectionId,
    pub offset: u64,
    pub end: u64,
    chunks: &'a [Chunk],
    labels: &'a [(i64, Label)],
    pub relocations: &'a [Relocation],
}

impl Printer<'_> {
    /// Prints the symbols that are not defined in a section.
    pub fn print_declarations(&self, text: &mut TextBuffer) {
        for (id, symbol) in &self.object.symbols {
            if symbol.in_symtab && !matches!(symbol.location, SymbolLocation::Section(..)) {
                self.print_symbol(text, id, 0);
            }
        }
    }

    pub fn print_ranges(&self, text: &mut TextBuffer, ranges: &[SectionRange]) {
        for section_range in ranges {
            if self.is_ident_section(section_range.section) {
                let chunks = &self.object.sections[section_range.section].contents.chunks;
                let strings = chunks.iter().flat_map(|chunk| chunk.bytes.split(|&byte| byte == 0));
                for string in strings.filter(|string| !string.is_empty()) {
                    text.write_str("\t.ident ").write_string_literal(string).write_str("\n");
                }
                continue;
            }
            let is_generated = self.labels.generated_sections.contains(&section_range.section);
            // Only the line table is referenced, and so needs its label.
            if section_range.range.start == 0
                && !(is_generated && *self.object.sections[section_range.section].header.name == *b".eh_frame")
            {
                self.print_section_directive(text, section_range);
            }
            if !is_generated {
                self.print_contents(text, section_range);
            }
        }
    }

    /// Whether section `id` is printed as `.ident` directives. The GNU assembler warns if `.section` sets the flags of
    /// `.comment`.
    pub fn is_ident_section(&self, id: SectionId) -> bool {
        self.object.sections[id].header == SectionHeader::new_string_section(".comment", elf::SHT_PROGBITS)
            && self.labels.by_section[id].is_empty()
    }

    fn print_section_directive(&self, text: &mut TextBuffer, section_range: &SectionRange) {
        let (object, section) = (self.object, &self.object.sections[section_range.section]);
        let SectionHeader { ref name, sh_type, mut flags, entry_size, group } = section.header;
        if group.is_some() {
            flags |= elf::SHF_GROUP;
        }
        let is_unwind = **name == *b".eh_frame" && sh_type != elf::SHT_PROGBITS;
        let sh_type = if is_unwind { "unwind".into() } else { format_section_type(sh_type) };
        text.write_str("\n\t.section ")
            .write_name("", name)
            .write_str(",\"")
            .write_str(&format_section_flags(flags))
            .write_str("\",@")
            .write_str(&sh_type);
        if flags.contains(elf::SHF_MERGE) {
            text.write_str(",").write_decimal(entry_size);
        }
        if flags.contains(elf::SHF_LINK_ORDER) {
            match object.get_linked_section(section) {
                Some(linked) => text.write_str(",").write_section_label(linked),
                None => text.write_str(",0"),
            };
        }
        if let Some(&Group { signature, is_comdat }) = group.map(|group| &object.groups[group]) {
            self.names.write_symbol(text.write_str(","), signature).write_str(if is_comdat { ",comdat" } else { "" });
        }
        if section_range.needs_unique_id {
            text.write_str(",unique,").write_decimal(section_range.section.as_u32());
        }
        text.write_str("\n\t.balign ")
            .write_decimal(section.align.to_bytes())
            .write_str("\n")
            .write_section_label(section_range.section)
            .write_str(":\n");
    }

    fn create_cursor(&self, section_range: &SectionRange) -> Cursor<'_> {
        let Section { contents, relocations, .. } = &self.object.sections[section_range.section];
        let (current_offset, end) = (section_range.range.start, section_range.range.end);
        // The first and last ranges also include the labels and relocations outside the section bounds.
        let first = if current_offset == 0 { i64::MIN } else { current_offset as i64 };
        let last = if end == contents.size { i64::MAX } else { end as i64 - 1 };
        Cursor {
            section: section_range.section,
            offset: current_offset,
            end,
            chunks: &contents.chunks
                [contents.chunks.partition_point(|chunk| chunk.get_end_offset() <= current_offset)..],
            labels: slice_by_offset(&self.labels.by_section[section_range.section], first, last, |label| label.0),
            relocations: slice_by_offset(relocations, first, last, |relocation| relocation.offset as i64),
        }
    }

    fn print_contents(&self, text: &mut TextBuffer, section_range: &SectionRange) {
        let cursor = &mut self.create_cursor(section_range);
        if self.object.sections[section_range.section].is_code() {
            self.print_code(text, cursor);
        } else {
            self.print_data(text, cursor, section_range.range.end, DataStyle::Inferred);
        }
        cursor.relocations.iter().for_each(|relocation| self.print_reloc_directive(text, relocation, cursor.offset));
        cursor.labels.iter().for_each(|&label| self.print_label(text, cursor, label));
    }

    #[inline]
    pub fn print_pending_labels(&self, text: &mut TextBuffer, cursor: &mut Cursor) {
        for &label in take_prefix_while(&mut cursor.labels, |label| label.0 <= cursor.offset as i64) {
            self.print_label(text, cursor, label);
        }
    }

    fn print_label(&self, text: &mut TextBuffer, cursor: &Cursor, (offset, label): (i64, Label)) {
        let displacement = offset.wrapping_sub(cursor.offset as i64);
        match label {
            Label::ProcedureEnd => _ = text.write_str("\t.cfi_endproc\n"),
            Label::Symbol(id) => self.print_symbol(text, id, displacement),
            Label::LocalAlias(id) => define_label(text, displacement, |text| self.names.write_local_alias(text, id)),
            Label::Offset
                if self.object.sections[cursor.section].header.flags.contains(elf::SHF_MERGE)
                    && self.names.find_entry_label(cursor.section, offset).is_some() => {}
            Label::Offset => define_label(text, displacement, |text| text.write_offset_label(cursor.section, offset)),
            Label::Function(label) => define_label(text, displacement, |text| label.write_name(text)),
            Label::Directive(start, end) => _ = text.write_bytes(self.labels.get_directive(start..end)),
        }
    }

    /// Advances `cursor` by `size` bytes, and prints the relocations that start in those bytes.
    #[inline]
    pub fn advance_cursor(&self, text: &mut TextBuffer, cursor: &mut Cursor, size: u64) {
        for relocation in
            take_prefix_while(&mut cursor.relocations, |relocation| relocation.offset < cursor.offset + size)
        {
            self.print_reloc_directive(text, relocation, cursor.offset);
        }
        cursor.offset += size;
    }

    fn print_reloc_directive(&self, text: &mut TextBuffer, relocation: &Relocation, current_offset: u64) {
        let name =
            self.object.get_relocation_name(relocation).expect("`validate_assembly` rejects unknown relocation types");
        text.write_str("\t.reloc\t.").write_addend(relocation.offset.wrapping_sub(current_offset) as i64);
        self.names.write_target(text.write_str(", ").write_str(name).write_str(", "), relocation, 0).write_str("\n");
    }

    /// Prints the directives for symbol `id`. If it is in a section, it is `displacement` bytes from the location counter.
    fn print_symbol(&self, text: &mut TextBuffer, id: SymbolId, displacement: i64) {
        let symbol = &self.object.symbols[id];
        let print_directive = |text: &mut TextBuffer, directive: &str, operands: std::fmt::Arguments| {
            self.names
                .write_symbol(text.write_str("\t").write_str(directive).write_str("\t"), id)
                .write_arguments(operands)
                .write_str("\n");
        };
        if !self.names.is_temporary_label(id) {
            text.write_str(if matches!(symbol.location, SymbolLocation::Section(..)) { "\n" } else { "" });
            let binding = match symbol.binding {
                elf::STB_LOCAL => None,
                elf::STB_WEAK => Some(".weak"),
                _ => Some(".globl"),
            };
            let visibility =
                [None, Some(".internal"), Some(".hidden"), Some(".protected")][usize::from(symbol.other.0 & 3)];
            let variant_pcs = (symbol.other.0 & STO_VARIANT_PCS != 0).then_some(".variant_pcs");
            [binding, variant_pcs, visibility]
                .into_iter()
                .flatten()
                .for_each(|directive| print_directive(text, directive, format_args!("")));
            if let Some(st_type) = get_type_name(symbol) {
                print_directive(text, ".type", format_args!(", @{st_type}"));
            }
        }
        let print_size = |text: &mut TextBuffer| {
            if !self.names.is_temporary_label(id) {
                print_directive(text, ".size", format_args!(", {}", symbol.size));
            }
        };
        match symbol.location {
            SymbolLocation::Undefined => {}
            SymbolLocation::Common(align) => {
                print_directive(text, ".comm", format_args!(", {}, {}", symbol.size, align.to_bytes()))
            }
            SymbolLocation::Absolute(address) => {
                print_directive(text, ".set", format_args!(", {address}"));
                print_size(text);
            }
            SymbolLocation::Section(..) => {
                print_size(text);
                define_label(text, displacement, |text| self.names.write_symbol(text, id));
            }
        }
    }
}

fn get_type_name(symbol: &Symbol) -> Option<&'static str> {
    Some(match symbol.st_type {
        _ if symbol.binding == elf::STB_GNU_UNIQUE => "gnu_unique_object",
        elf::STT_FUNC => "function",
        elf::STT_OBJECT => "object",
        elf::STT_TLS => "tls_object",
        elf::STT_GNU_IFUNC => "gnu_indirect_function",
        _ => return None,
    })
}

/// Defines the label that `write_name` writes, `displacement` bytes from the location counter.
fn define_label(text: &mut TextBuffer, displacement: i64, write_name: impl Fn(&mut TextBuffer) -> &mut TextBuffer) {
    if displacement == 0 {
        write_name(text).write_str(":\n");
    } else {
        write_name(text.write_str("\t.set\t")).write_str(", .").write_addend(displacement).write_str("\n");
    }
}

impl<'a> Cursor<'a> {
    /// Returns the stored bytes from the cursor to the end of their chunk.
    pub fn peek_chunk(&mut self) -> &'a [u8] {
        take_prefix_while(&mut self.chunks, |chunk| chunk.get_end_offset() <= self.offset);
        let chunk = self.chunks.first().filter(|chunk| chunk.offset <= self.offset);
        chunk.map_or(&[], |chunk| &chunk.bytes[(self.offset - chunk.offset) as usize..])
    }

    /// Returns the next run, which ends at or before `limit` and the next label, and its size. The run is the bytes of
    /// one chunk, or `None` for zeros.
    pub fn peek_run(&mut self, limit: u64) -> (Option<&'a [u8]>, u64) {
        let max_size =
            self.end.min(limit).min(self.labels.first().map_or(u64::MAX, |label| label.0 as u64)) - self.offset;
        match self.peek_chunk() {
            [] => (None, self.chunks.first().map_or(max_size, |chunk| max_size.min(chunk.offset - self.offset))),
            bytes => {
                let size = max_size.min(bytes.len() as u64);
                (Some(&bytes[..size as usize]), size)
            }
        }
    }

    pub fn has_label_before(&self, end: u64) -> bool {
        self.labels.first().is_some_and(|label| label.0 < end as i64)
    }

    pub fn get_relocations_before(&self, end: u64) -> &'a [Relocation] {
        take_prefix_while(&mut { self.relocations }, |relocation| relocation.offset < end)
    }
}

/// Returns the elements of the sorted slice `items` whose offsets are in `first..=last`.
fn slice_by_offset<T>(items: &[T], first: i64, last: i64, offset: impl Fn(&T) -> i64) -> &[T] {
    &items[items.partition_point(|item| offset(item) < first)..items.partition_point(|item| offset(item) <= last)]
}

/// Removes and returns the longest prefix of `items` that satisfies `predicate`.
fn take_prefix_while<'a, T>(items: &mut &'a [T], predicate: impl Fn(&T) -> bool) -> &'a [T] {
    let (taken, rest) = items.split_at(items.iter().take_while(|item| predicate(item)).count());
    *items = rest;
    taken
}
