//! Adds the debug sections.

use gimli::SectionId::DebugStr;
use object::elf;

use super::Merge;
use crate::RelocationKind;
use crate::model::*;
use crate::{DebugRelocation, DebugSection, DebugTarget};

/// The start offset of the generated data in a debug section. Data from module assembly may precede it.
struct DebugSectionStart {
    id: gimli::SectionId,
    section: SectionId,
    offset: u64,
}

impl Merge<'_> {
    pub(super) fn emit_debug_sections(&mut self, sections: Vec<DebugSection>) {
        let mut starts = Vec::new();
        for &DebugSection { id, .. } in &sections {
            let section = self.intern_section(match id {
                DebugStr => SectionHeader::new_string_section(id.name(), elf::SHT_PROGBITS),
                _ => SectionHeader::new(id.name(), elf::SHT_PROGBITS, Default::default()),
            });
            starts.push(DebugSectionStart { id, section, offset: self.object.sections[section].contents.size });
        }
        for (DebugSection { chunks, .. }, &DebugSectionStart { section, .. }) in sections.into_iter().zip(&starts) {
            let relocation_count = chunks.iter().map(|chunk| chunk.relocations.len()).sum();
            self.object.sections[section].relocations.reserve_exact(relocation_count);
            for chunk in chunks {
                let start = self.append_bytes(section, chunk.bytes);
                for DebugRelocation { offset, size, target, addend } in chunk.relocations {
                    let (kind, (target, target_offset)) = self.resolve_debug_target(target, &starts);
                    self.add_relocation(
                        section,
                        start + u64::from(offset),
                        (kind, size),
                        target,
                        target_offset + addend,
                    );
                }
            }
        }
        self.bind_relocations(starts.iter().map(|start| start.section));
    }

    fn resolve_debug_target(
        &self,
        target: DebugTarget,
        starts: &[DebugSectionStart],
    ) -> (RelocationKind, (Target, i64)) {
        match target {
            DebugTarget::Code(function) => (RelocationKind::Absolute, self.get_code_start(function)),
            DebugTarget::Global(global) => (RelocationKind::Absolute, (self.get_symbol_target(global), 0)),
            DebugTarget::ThreadLocal(global) => (RelocationKind::TlsOffset, (self.get_symbol_target(global), 0)),
            DebugTarget::Section(id) => {
                let start = starts
                    .iter()
                    .find(|start| start.id == id)
                    .unwrap_or_else(|| panic!("relocation references the missing debug section {id:?}"));
                (RelocationKind::Absolute, (Target::Section(start.section), start.offset as i64))
            }
        }
    }
}
