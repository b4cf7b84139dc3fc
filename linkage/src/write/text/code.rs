//! Prints machine code as instructions with labels and symbols.

use std::collections::BTreeMap;
use std::ops::Range;

use object::elf;

use super::buffer::TextBuffer;
use super::data::DataStyle;
use super::functions::FunctionLabel;
use super::printer::{Cursor, Printer};
use crate::model::*;
use crate::{BranchRelaxation, REFERENCE_PLACEHOLDER, Reference};

/// A decoded instruction.
struct Item {
    range: Range<u64>,
    /// A range of [`Listing::text`].
    text: Range<usize>,
    reference: Option<Reference>,
    is_reproducible: bool,
    relaxation: Option<&'static BranchRelaxation>,
}

/// The decoded contents of a function, or of other bytes in an executable section.
#[derive(Default)]
struct Listing {
    function_index: usize,
    start: u64,
    items: Vec<Item>,
    text: String,
    /// The offset of each branch target, and whether its label is defined elsewhere.
    labels: BTreeMap<u64, bool>,
    /// The offsets of the branches that assemblers could shorten.
    long_branches: Vec<u64>,
}

impl Printer<'_> {
    /// Prints the part of an executable section that `cursor` covers.
    pub fn print_code(&self, text: &mut TextBuffer, cursor: &mut Cursor) {
        while cursor.offset < cursor.end {
            self.print_pending_labels(text, cursor);
            let next_function = self.names.functions.find_next_function(cursor.section, cursor.offset);
            if let Some((index, function)) = next_function.filter(|(_, function)| function.range.start == cursor.offset)
                && let Some(bytes) = cursor.peek_chunk().get(..(function.range.end - cursor.offset) as usize)
            {
                let listing = self.decode_function(cursor, index, bytes);
                self.print_listing(text, cursor, &listing, bytes);
                continue;
            }
            let next_start =
                next_function.map(|(_, function)| function.range.start).filter(|&start| start > cursor.offset);
            match cursor.peek_run(next_start.unwrap_or(u64::MAX)) {
                (None, size) => self.print_data(text, cursor, cursor.offset + size, DataStyle::Inferred),
                (Some(bytes), _) if self.try_print_padding(text, cursor, bytes) => {}
                (Some(bytes), _) => {
                    let mut listing = Listing::default();
                    self.decode_instructions(&mut listing, cursor, cursor.offset, bytes, false);
                    self.print_listing(text, cursor, &listing, bytes);
                }
            }
        }
    }

    /// Prints `bytes` as an alignment directive if they are the padding before a function.
    fn try_print_padding(&self, text: &mut TextBuffer, cursor: &mut Cursor, bytes: &[u8]) -> bool {
        let (end, alignment) =
            (cursor.offset + bytes.len() as u64, (bytes.len() as u64 + 1).next_power_of_two().max(16));
        let is_padding = std::ptr::eq(bytes.as_ptr(), self.object.target.nops.as_ptr())
            && !self.has_patchable_entries
            && end.is_multiple_of(alignment)
            && alignment <= self.object.sections[cursor.section].align.to_bytes();
        if is_padding {
            text.write_str("\t.p2align ").write_decimal(alignment.ilog2()).write_str("\n");
            cursor.offset = end;
        }
        is_padding
    }

    /// Only if `is_generated` are the bytes known to be instructions, for which an equivalent encoding suffices.
    fn decode_instructions(
        &self,
        listing: &mut Listing,
        cursor: &Cursor,
        mut offset: u64,
        bytes: &[u8],
        is_generated: bool,
    ) {
        let relocations =
            &cursor.relocations[cursor.relocations.partition_point(|relocation| relocation.offset < offset)..];
        let relocations = relocations.iter().take_while(|relocation| relocation.offset < offset + bytes.len() as u64);
        let relocations = Vec::from_iter(relocations.map(|relocation| (relocation.offset, relocation.r_type)));
        (self.object.target.disassembler)(bytes, offset, &relocations, &mut |instruction| {
            listing.long_branches.extend(instruction.relaxation.map(|_| offset));
            listing.items.push(Item {
                range: offset..offset + instruction.size as u64,
                text: listing.text.len()..listing.text.len() + instruction.text.len(),
                reference: instruction.reference,
                is_reproducible: is_generated && instruction.is_reproducible,
                relaxation: instruction.relaxation,
            });
            listing.text += instruction.text;
            offset += instruction.size as u64;
        });
    }

    fn decode_function(&self, cursor: &Cursor, function_index: usize, bytes: &[u8]) -> Listing {
        let (function, start) = (&self.object.functions[function_index], cursor.offset);
        let mut listing = Listing { function_index, start, ..Listing::default() };
        let mut boundaries = Vec::from_iter(function.templates.iter().flat_map(|range| [range.start, range.end]));
        boundaries.extend([0, bytes.len() as u32]);
        boundaries.sort_unstable();
        // Generated code and templates alternate.
        for (index, &[first, end]) in boundaries.array_windows().enumerate() {
            let segment = &bytes[first as usize..end as usize];
            self.decode_instructions(&mut listing, cursor, start + u64::from(first), segment, index % 2 == 0);
        }
        let is_instruction_start =
            |target: &u64| listing.items.binary_search_by_key(target, |item| item.range.start).is_ok();
        let targets = listing.items.iter().filter_map(|item| match item.reference? {
            Reference::Address(target) => Some(target).filter(is_instruction_start),
            Reference::Symbol { .. } => None,
        });
        // `Labels` defines the targets of jump tables.
        let table_targets = function.iter_table_targets().map(|offset| (start + offset, true));
        listing.labels = targets.map(|target| (target, false)).chain(table_targets).collect();
        listing
    }

    /// `bytes` are those of `listing`, and start at `cursor`.
    fn print_listing(&self, text: &mut TextBuffer, cursor: &mut Cursor, listing: &Listing, bytes: &[u8]) {
        let (start, mut offsets) =
            (cursor.offset, listing.labels.iter().filter(|label| !label.1).map(|label| *label.0).peekable());
        for item in &listing.items {
            if let Some(label) = offsets.next_if_eq(&cursor.offset).and_then(|offset| listing.find_label(offset)) {
                label.write_name(text).write_str(":\n");
            }
            self.print_pending_labels(text, cursor);
            let item_bytes = &bytes[(item.range.start - start) as usize..(item.range.end - start) as usize];
            self.print_instruction(text, cursor, listing, item, item_bytes);
        }
    }

    fn print_instruction(
        &self,
        text: &mut TextBuffer,
        cursor: &mut Cursor,
        listing: &Listing,
        item: &Item,
        bytes: &[u8],
    ) {
        let relocations = cursor.get_relocations_before(item.range.end);
        let is_expressible = match (item.reference, relocations) {
            (None, []) => true,
            (Some(Reference::Address(target)), []) => listing.find_label(target).is_some(),
            (Some(Reference::Symbol { addend_bias, allows_offset, .. }), [relocation]) => {
                let has_no_offset =
                    matches!(relocation.target, Target::Section(_)) || relocation.addend == -addend_bias;
                self.names.has_plain_name(relocation) && (allows_offset || has_no_offset)
            }
            _ => false,
        };
        if item.is_reproducible && is_expressible && !cursor.has_label_before(item.range.end) {
            text.write_str("\t");
            if let Some(relaxation) = item.relaxation
                && self.may_be_shortened(cursor.section, listing, item, relaxation, relocations)
            {
                text.write_str(relaxation.long_form_prefix);
            }
            (cursor.relocations, cursor.offset) = (&cursor.relocations[relocations.len()..], item.range.end);
        } else {
            if let Ok(word) = bytes.try_into()
                && self.object.target.min_instruction_size == 4
                && cursor.offset.is_multiple_of(4)
                && !cursor.has_label_before(item.range.end)
                && relocations
                    .iter()
                    .all(|relocation| super::data::find_data_directive(self.object, relocation).is_none())
            {
                self.advance_cursor(text, cursor, 4);
                text.write_str("\t.inst\t0x").write_hex(u32::from_le_bytes(word).into(), 8);
            } else {
                self.print_data(text, cursor, item.range.end, DataStyle::Bytes);
                text.remove_newline();
            }
            text.write_str("\t").write_str(self.object.target.comment_prefix).write_str(" ");
        }
        self.write_instruction_text(text, listing, item, relocations.first());
    }

    fn write_instruction_text(
        &self,
        text: &mut TextBuffer,
        listing: &Listing,
        item: &Item,
        relocation: Option<&Relocation>,
    ) {
        let template = &listing.text[item.text.clone()];
        let (head, tail) = template.split_once(REFERENCE_PLACEHOLDER).unwrap_or((template, ""));
        text.write_str(head);
        match (item.reference, relocation) {
            (Some(Reference::Address(target)), _) => match listing.find_label(target) {
                Some(label) => label.write_name(text),
                None => text.write_str(".").write_addend(target.wrapping_sub(item.range.start) as i64),
            },
            (Some(Reference::Symbol { addend_bias, global_suffix, .. }), Some(relocation)) => {
                let is_global = matches!(relocation.target, Target::Symbol(id) if self.object.symbols[id].binding != elf::STB_LOCAL);
                self.names.write_operand(text, relocation, addend_bias).write_str(if is_global { global_suffix } else { "" })
            }
            _ => text,
        }
        .write_str(tail)
        .write_str("\n");
    }

    /// Whether an assembler could find the target of the long branch `item` within range of the short form. It starts
    /// with every branch short, and with no alignment padding.
    fn may_be_shortened(
        &self,
        section: SectionId,
        listing: &Listing,
        item: &Item,
        relaxation: &BranchRelaxation,
        relocations: &[Relocation],
    ) -> bool {
        let Some(Reference::Address(target)) = item.reference else {
            return relocations.iter().any(|relocation| match relocation.target {
                Target::Section(id) => id == section,
                Target::Symbol(id) | Target::Definition(id) => {
                    matches!(self.object.symbols[id].location, SymbolLocation::Section(id, _) if id == section)
                }
                Target::Null => false,
            });
        };
        let (low, high) = (target.min(item.range.end), target.max(item.range.end));
        let count_before = |offset| listing.long_branches.partition_point(|&branch| branch < offset) as u64;
        // A long branch is at most three times the size of a short one.
        let max_saving = (count_before(high) - count_before(low)) * 2 * relaxation.short_size;
        (high - low).saturating_sub(max_saving) <= relaxation.max_short_distance
    }
}

impl Listing {
    fn find_label(&self, offset: u64) -> Option<FunctionLabel> {
        self.labels.contains_key(&offset).then(|| FunctionLabel::Block(self.function_index, offset - self.start))
    }
}
