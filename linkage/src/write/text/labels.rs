//! Collects the labels and directives that are printed between the bytes of each section.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use object::elf;

use super::buffer::TextBuffer;
use super::functions::FunctionLabel;
use super::symbols::SymbolNames;
use super::{lines, unwind};
use crate::model::*;

/// The variants are in the order in which they are printed at one offset.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Label {
    /// `.cfi_endproc`
    ProcedureEnd,
    Symbol(SymbolId),
    /// The `.LNAME$local` label of a global symbol, for references that bind to this definition.
    LocalAlias(SymbolId),
    /// A label that is named after its offset, for a reference that must have no addend.
    Offset,
    Function(FunctionLabel),
    /// The start and end of a line in [`Labels::directive_text`].
    Directive(usize, usize),
}

/// The result of converting a table to directives.
#[derive(Default)]
pub(super) struct DirectiveList {
    text: TextBuffer,
    labels: Vec<(SectionId, u64, Label)>,
}

impl DirectiveList {
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    pub fn add_label(&mut self, section: SectionId, offset: u64, label: Label) {
        self.labels.push((section, offset, label));
    }

    pub fn add_directive(&mut self, (section, offset): (SectionId, u64), write_line: impl FnOnce(&mut TextBuffer)) {
        let start = self.text.as_bytes().len();
        write_line(&mut self.text);
        let end = self.text.write_str("\n").as_bytes().len();
        self.add_label(section, offset, Label::Directive(start, end));
    }
}

#[derive(Default)]
pub(super) struct Labels {
    /// Sorted by offset. The offset of an alias may be outside the section bounds.
    pub by_section: SecondaryMap<SectionId, Vec<(i64, Label)>>,
    directive_text: TextBuffer,
    /// `.eh_frame` and `.debug_line`, if the assembler generates their contents from directives.
    pub generated_sections: Vec<SectionId>,
}

impl Labels {
    /// Appends any `.file` directives of the line table to `preamble`.
    pub fn collect_all(object: &Object, names: &SymbolNames, preamble: &mut TextBuffer) -> Self {
        let mut labels = Self::default();
        for (id, symbol) in &object.symbols {
            if let SymbolLocation::Section(section, offset) = symbol.location
                && names.is_printed(id)
            {
                labels.by_section[section].push((offset as i64, Label::Symbol(id)));
            }
        }
        for (id, section) in &object.sections {
            let is_convertible = section.header.group.is_none() && labels.by_section[id].is_empty();
            // Only a reference to the start of the line table remains valid.
            let has_reference = |min_offset| {
                object
                    .iter_relocations()
                    .any(|relocation| relocation.target == Target::Section(id) && relocation.addend >= min_offset)
            };
            let list = match &*section.header.name {
                b".eh_frame" if is_convertible && !has_reference(0) => unwind::convert_eh_frame(object, names, id),
                b".debug_line" if is_convertible && !has_reference(1) => {
                    lines::convert_line_table(object, id, preamble)
                }
                _ => None,
            };
            if let Some(list) = list {
                labels.generated_sections.push(id);
                labels.append_directives(list);
            }
        }
        for (_, section) in object.sections.iter().filter(|entry| !labels.generated_sections.contains(&entry.0)) {
            for relocation in &section.relocations {
                if let Target::Section(id) = relocation.target
                    && object.sections[id].header.flags.contains(elf::SHF_MERGE)
                {
                    labels.by_section[id].push((relocation.addend, Label::Offset));
                }
            }
        }
        names
            .iter_local_aliases()
            .for_each(|(section, offset, id)| labels.by_section[section].push((offset, Label::LocalAlias(id))));
        for (section, offset, label) in names.functions.iter_labels() {
            labels.by_section[section].push((offset as i64, Label::Function(label)));
        }
        for section_labels in labels.by_section.values_mut() {
            section_labels.sort();
            section_labels.dedup();
        }
        labels
    }

    fn append_directives(&mut self, list: DirectiveList) {
        let base = self.directive_text.as_bytes().len();
        self.directive_text.write_bytes(list.text.as_bytes());
        for (section, offset, label) in list.labels {
            let label = if let Label::Directive(start, end) = label {
                Label::Directive(base + start, base + end)
            } else {
                label
            };
            self.by_section[section].push((offset as i64, label));
        }
    }

    pub fn get_directive(&self, range: Range<usize>) -> &[u8] {
        &self.directive_text.as_bytes()[range]
    }
}
