//! Emits the note and metadata sections for the linker and other tools.

use llc_ir::Result;
use object::elf::{self, SectionFlags, SectionType};

use super::{Merge, get_pointer_align};
use crate::model::*;

const SHT_LLVM_LINKER_OPTIONS: SectionType = SectionType(0x6fff_4c01);
const SHT_LLVM_SYMPART: SectionType = SectionType(0x6fff_4c05);

impl<'a> Merge<'a> {
    pub(super) fn emit_notes(&mut self) -> Result<()> {
        self.emit_metadata_strings("llvm.ident", SectionHeader::new_string_section(".comment", elf::SHT_PROGBITS))?;
        self.emit_metadata_strings(
            "llvm.commandline",
            SectionHeader::new_string_section(".GCC.command.line", elf::SHT_PROGBITS),
        )?;
        let libraries = SectionHeader::new_string_section(".deplibs", elf::SHT_LLVM_DEPENDENT_LIBRARIES);
        self.emit_metadata_strings("llvm.dependent-libraries", libraries)?;
        let options = SectionHeader::new(".linker-options", SHT_LLVM_LINKER_OPTIONS, elf::SHF_EXCLUDE);
        self.emit_metadata_strings("llvm.linker.options", options)?;
        self.emit_partitions();
        self.emit_gnu_property_note();
        if !self.object.sections.values().any(|section| *section.header.name == *b".note.GNU-stack") {
            let flags = if self.needs_executable_stack { elf::SHF_EXECINSTR } else { SectionFlags(0) };
            self.intern_section(SectionHeader::new(".note.GNU-stack", elf::SHT_PROGBITS, flags));
        }
        Ok(())
    }

    fn emit_metadata_strings(&mut self, metadata_name: &str, header: SectionHeader<'a>) -> Result<()> {
        let nodes = self.module.get_named_metadata(metadata_name);
        if nodes.is_empty() {
            return Ok(());
        }
        // By convention, an `SHT_PROGBITS` string section starts with an empty string.
        let mut bytes = if header.sh_type == elf::SHT_PROGBITS { vec![0] } else { Vec::new() };
        for &node in nodes {
            for string in self.read_metadata(node)?.elements.iter().filter_map(|element| element.as_string()) {
                bytes.extend(string.iter().chain(&[0]));
            }
        }
        let section = self.intern_section(header);
        self.append_bytes(section, bytes);
        Ok(())
    }

    fn emit_partitions(&mut self) {
        for (id, global) in &self.module.globals {
            if let Some(partition) = &global.partition
                && !partition.is_empty()
                && self.plan.has_definition(id)
                && global.visibility == llc_ir::Visibility::Default
            {
                let section =
                    self.create_section(SectionHeader::new(".llvm_sympart", SHT_LLVM_SYMPART, SectionFlags(0)));
                self.append_bytes(section, [partition, b"\0".as_slice()].concat());
                self.append_pointer(section, self.get_symbol_target(id), 0);
            }
        }
    }

    /// Emits `.note.gnu.property`. The linker enables CET, BTI, PAC or GCS only if every input object sets the feature
    /// bit.
    fn emit_gnu_property_note(&mut self) {
        let (property, flags) = (self.object.target.feature_property.0, self.object.target.feature_flags);
        let features: u32 =
            (0..).zip(flags).map(|(bit, flag)| u32::from(self.module.get_int_flag(flag) != 0) << bit).sum();
        let header = SectionHeader::new(".note.gnu.property", elf::SHT_NOTE, elf::SHF_ALLOC);
        if features == 0 || self.shared_sections.contains_key(&header) {
            return;
        }
        let note = [4, 16, elf::NT_GNU_PROPERTY_TYPE_0.0, u32::from_le_bytes(*b"GNU\0"), property, 4, features, 0];
        let section = self.intern_section(header);
        self.align_section(section, get_pointer_align());
        self.append_bytes(section, note.into_iter().flat_map(u32::to_le_bytes).collect());
    }
}
