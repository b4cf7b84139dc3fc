//! Writes an object as assembly that the GNU and LLVM assemblers assemble to an equivalent object.
//!
//! Every byte keeps its offset: see [`crate::Instruction`]. The text is many times larger than the object, so worker
//! threads format one round of batches while the calling thread writes the previous round.

mod buffer;
mod code;
mod data;
mod functions;
mod labels;
mod lines;
mod printer;
mod reader;
mod symbols;
mod unwind;
mod validate;

use std::io::{self, Write};
use std::ops::Range;

use object::elf;
use rustc_hash::FxHashSet;

use self::buffer::TextBuffer;
use self::labels::Labels;
use self::printer::Printer;
use self::symbols::SymbolNames;
use crate::model::*;

/// The approximate number of object bytes that one job formats.
const BATCH_BYTES: u64 = 8 << 10;
/// The cost of the directives at the start of a section, in object bytes.
const SECTION_DIRECTIVE_COST_BYTES: u64 = 32;
const BATCHES_PER_THREAD: usize = 4;
/// Limits memory use. Additional threads would only block on the writer thread.
const MAX_CONCURRENT_BATCH_COUNT: usize = 16;

/// A byte range of one section.
struct SectionRange {
    section: SectionId,
    range: Range<u64>,
    /// Whether an earlier section or a predefined assembler section has the same name and group.
    needs_unique_id: bool,
    /// The estimated formatting cost, in object bytes.
    cost: u64,
}

impl Object<'_> {
    /// [`Self::validate_assembly`] must have succeeded.
    pub fn write_assembly(&self, out: &mut dyn Write) -> io::Result<()> {
        let names = SymbolNames::new(self);
        let mut preamble = TextBuffer::default();
        preamble.write_str(self.target.assembly_preamble);
        if let Some(name) = self.file_name {
            preamble.write_str("\t.file\t").write_string_literal(name).write_str("\n");
        }
        let labels = Labels::collect_all(self, &names, &mut preamble);
        let has_patchable_entries =
            self.sections.values().any(|section| *section.header.name == *b"__patchable_function_entries");
        let printer = Printer { object: self, names: &names, labels: &labels, has_patchable_entries };
        let ranges = self.split_sections(&printer);
        let mut cost = 0;
        let batches: Vec<&[SectionRange]> = ranges
            .split_inclusive(|section_range| {
                cost = if cost >= BATCH_BYTES { 0 } else { cost } + section_range.cost;
                cost >= BATCH_BYTES
            })
            .collect();

        printer.print_declarations(&mut preamble);
        if let [single_batch] = batches[..] {
            printer.print_ranges(&mut preamble, single_batch);
            return out.write_all(preamble.as_bytes());
        }
        let round_size = MAX_CONCURRENT_BATCH_COUNT.min(BATCHES_PER_THREAD * rayon::current_num_threads());
        let (mut completed_buffers, mut pending_buffers) = (vec![preamble], Vec::new());
        for round in batches.chunks(round_size) {
            pending_buffers.resize_with(round.len(), TextBuffer::default);
            rayon::in_place_scope(|scope| {
                for (batch, slot) in round.iter().zip(&mut pending_buffers) {
                    scope.spawn(|_| {
                        // Move the buffer out of `slot` to avoid false sharing of its length field between threads.
                        let mut text = std::mem::take(slot);
                        text.clear();
                        printer.print_ranges(&mut text, batch);
                        *slot = text;
                    });
                }
                completed_buffers.iter().try_for_each(|text| out.write_all(text.as_bytes()))
            })?;
            std::mem::swap(&mut completed_buffers, &mut pending_buffers);
        }
        completed_buffers.iter().try_for_each(|text| out.write_all(text.as_bytes()))
    }

    /// Returns the location in an executable section that `relocation` refers to.
    fn find_code_location(&self, relocation: &Relocation) -> Option<(SectionId, u64)> {
        let (section, base) = match relocation.target {
            Target::Section(section) => (section, 0),
            Target::Symbol(id) if let SymbolLocation::Section(section, offset) = self.symbols[id].location => {
                (section, offset)
            }
            _ => return None,
        };
        let offset = base.checked_add_signed(relocation.addend)?;
        (self.sections[section].is_code() && offset <= self.sections[section].contents.size)
            .then_some((section, offset))
    }

    /// Splits the sections into ranges, in output order. The split offsets depend only on the section contents.
    fn split_sections(&self, printer: &Printer) -> Vec<SectionRange> {
        // The LLVM assembler requires a section to precede the sections that are linked to it.
        let mut order: Vec<SectionId> = self.sections.keys().collect();
        order.sort_by_key(|&id| self.sections[id].link.is_some());
        let (mut ranges, mut seen) = (Vec::with_capacity(order.len()), FxHashSet::default());
        for id in order {
            let Section { header, contents, .. } = &self.sections[id];
            let needs_unique_id =
                has_conflicting_predefined_section(header) || !seen.insert((&header.name, header.group));
            let (mut start, mut cost) = (0, SECTION_DIRECTIVE_COST_BYTES);
            // In code, only a chunk start is guaranteed to be an instruction boundary.
            let step = if self.sections[id].is_code() { u64::MAX } else { BATCH_BYTES };
            for chunk in contents.chunks.iter().filter(|_| !printer.is_ident_section(id)) {
                for split_offset in (chunk.offset..chunk.get_end_offset()).step_by(step as usize) {
                    if cost >= BATCH_BYTES {
                        ranges.push(SectionRange { section: id, range: start..split_offset, needs_unique_id, cost });
                        (start, cost) = (split_offset, 0);
                    }
                    cost += step.min(chunk.get_end_offset() - split_offset);
                }
            }
            ranges.push(SectionRange { section: id, range: start..contents.size, needs_unique_id, cost });
        }
        ranges
    }
}

/// Whether assemblers predefine a section with the name of `header` but different flags. They would reject or ignore
/// `header.flags`.
fn has_conflicting_predefined_section(header: &SectionHeader) -> bool {
    let additional_flags = match &*header.name {
        b".text" => elf::SHF_EXECINSTR,
        b".data" | b".data.rel.ro" | b".bss" => elf::SHF_WRITE,
        b".tdata" | b".tbss" => elf::SHF_WRITE | elf::SHF_TLS,
        b".rodata" | b".gcc_except_table" => elf::SectionFlags(0),
        b".rodata.cst4" | b".rodata.cst8" | b".rodata.cst16" | b".rodata.cst32" => elf::SHF_MERGE,
        _ => return false,
    };
    header.group.is_none() && header.flags != elf::SHF_ALLOC | additional_flags
}
