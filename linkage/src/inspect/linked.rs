//! Summarises a shared library or an executable: its dynamic symbols, dependencies and hardening.

use object::elf::{self, DynamicTag};
use object::read::elf::{Dynamic, FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};
use object::{Endianness, SymbolIndex};

use super::summary_set::format_checksum;
use super::{Detail, Entry, Kind, escape_name, names};
use crate::model::format_section_flags;

const STRING_TAGS: [(DynamicTag, &str); 4] =
    [(elf::DT_SONAME, "soname"), (elf::DT_NEEDED, "needed"), (elf::DT_RPATH, "rpath"), (elf::DT_RUNPATH, "runpath")];

pub(super) struct LinkedFile<'d, Elf: FileHeader> {
    header: &'d Elf,
    data: &'d [u8],
    endian: Endianness,
    sections: SectionTable<'d, Elf>,
    segments: &'d [Elf::ProgramHeader],
}

impl<'d, Elf: FileHeader<Endian = Endianness>> LinkedFile<'d, Elf> {
    pub fn parse_file(header: &'d Elf, data: &'d [u8]) -> object::Result<Self> {
        let endian = header.endian()?;
        let (sections, segments) = (header.sections(endian, data)?, header.program_headers(endian, data)?);
        Ok(Self { header, data, endian, sections, segments })
    }

    pub fn has_section_headers(&self) -> bool {
        !self.sections.is_empty()
    }

    pub fn build_entries(&self, detail: Detail) -> object::Result<Vec<Entry>> {
        let mut entries = vec![self.describe_headers()?];
        self.describe_dynamic_symbols(&mut entries, detail)?;
        if detail.code || detail.layout {
            self.describe_sections(&mut entries, detail)?;
        }
        Ok(entries)
    }

    fn find_segment(&self, p_type: elf::ProgramType) -> Option<&'d Elf::ProgramHeader> {
        self.segments.iter().find(|segment| segment.p_type(self.endian) == p_type)
    }

    /// The properties of the whole file belong to its `machine` entry.
    fn describe_headers(&self) -> object::Result<Entry> {
        let Self { header, data, endian, .. } = *self;
        let mut entry = Entry::new(Kind::Machine, names::format_machine(header.e_machine(endian)).as_bytes());
        let dynamic_table = self.sections.dynamic_table(endian, data)?;
        let iter_tag = |tag| dynamic_table.iter().filter(move |entry: &Dynamic| entry.tag == tag);
        let has_flag = |tag, flag: u64| iter_tag(tag).any(|entry| entry.val & flag != 0);
        entry.add_property(
            "type",
            match header.e_type(endian) {
                elf::ET_EXEC => "executable",
                _ if has_flag(elf::DT_FLAGS_1, elf::DF_1_PIE.0) => "position-independent executable",
                _ => "shared library",
            },
        );
        if let Some(segment) = self.find_segment(elf::PT_INTERP) {
            entry.add_property("interpreter", escape_name(segment.interpreter(endian, data)?.unwrap_or_default()));
        }
        for (tag, property) in STRING_TAGS {
            let strings = iter_tag(tag).map(|entry| dynamic_table.string(entry).map(escape_name));
            entry.add_list(property, strings.collect::<object::Result<_>>()?);
        }
        entry.add_list("versions", self.read_version_definitions()?);

        let binds_now = iter_tag(elf::DT_BIND_NOW).next().is_some()
            || has_flag(elf::DT_FLAGS, elf::DF_BIND_NOW.0)
            || has_flag(elf::DT_FLAGS_1, elf::DF_1_NOW.0);
        let has_text_relocations =
            iter_tag(elf::DT_TEXTREL).next().is_some() || has_flag(elf::DT_FLAGS, elf::DF_TEXTREL.0);
        let has_executable_stack =
            self.find_segment(elf::PT_GNU_STACK).is_none_or(|segment| segment.p_flags(endian).contains(elf::PF_X));
        let has_writable_code = self.segments.iter().any(|segment| {
            segment.p_type(endian) == elf::PT_LOAD && segment.p_flags(endian).contains(elf::PF_W | elf::PF_X)
        });
        for (property, value) in [
            ("relro", self.find_segment(elf::PT_GNU_RELRO).is_some()),
            ("bind now", binds_now),
            ("executable stack", has_executable_stack),
            ("writable code", has_writable_code),
            ("text relocations", has_text_relocations),
        ] {
            entry.add_property(property, if value { "yes" } else { "no" });
        }
        entry.add_list("control-flow protection", self.read_protection_features()?);
        Ok(entry)
    }

    fn read_version_definitions(&self) -> object::Result<Vec<String>> {
        let (mut versions, endian) = (Vec::new(), self.endian);
        if let Some((mut definitions, link)) = self.sections.gnu_verdef(endian, self.data)? {
            let strings = self.sections.strings(endian, self.data, link)?;
            while let Some((definition, mut names)) = definitions.next()? {
                // The base version only repeats the file's name.
                if let Some(name) =
                    names.next()?.filter(|_| !definition.vd_flags.get(endian).contains(elf::VER_FLG_BASE))
                {
                    versions.push(escape_name(name.name(endian, strings)?));
                }
            }
        }
        versions.sort();
        Ok(versions)
    }

    fn read_protection_features(&self) -> object::Result<Vec<String>> {
        let (mut features, endian) = (Vec::new(), self.endian);
        for segment in self.segments {
            let Some(mut notes) = segment.notes(endian, self.data)? else { continue };
            while let Some(note) = notes.next()? {
                let Some(mut properties) = note.gnu_properties(endian) else { continue };
                while let Some(property) = properties.next()? {
                    for (bit, name) in
                        names::get_feature_names(self.header.e_machine(endian), property.pr_type()).iter().enumerate()
                    {
                        features.extend((property.data_u32(endian)? >> bit & 1 == 1).then(|| name.to_string()));
                    }
                }
            }
        }
        Ok(features)
    }

    fn describe_dynamic_symbols(&self, entries: &mut Vec<Entry>, detail: Detail) -> object::Result<()> {
        let Self { data, endian, .. } = *self;
        let symbols = self.sections.symbols(endian, data, elf::SHT_DYNSYM)?;
        let versions = self.sections.versions(endian, data)?.unwrap_or_default();
        for (SymbolIndex(index), symbol) in symbols.enumerate().filter(|(_, symbol)| symbol.st_bind() != elf::STB_LOCAL)
        {
            let mut name = symbols.symbol_name(endian, symbol)?.to_vec();
            let version_index = versions.version_index(endian, SymbolIndex(index));
            if let Some(version) = versions.version(version_index.index())? {
                if symbol.is_absolute(endian) && version.name() == name {
                    continue; // Only GNU ld defines a symbol for each version.
                }
                let is_default = version.file().is_none() && !version_index.is_hidden();
                name.extend([if is_default { "@@" } else { "@" }.as_bytes(), version.name()].concat());
            }
            let mut entry = Entry::new_symbol(&name, symbol.st_bind(), symbol.st_other().0, symbol.st_type());
            entry.add_property("place", if symbol.is_undefined(endian) { "undefined" } else { "defined" });
            if !symbol.is_undefined(endian) {
                if detail.layout {
                    entry.add_property("address", format_args!("{:#x}", symbol.st_value(endian).into()));
                }
                if detail.code || matches!(symbol.st_type(), elf::STT_OBJECT | elf::STT_TLS) {
                    entry.add_property("size", symbol.st_size(endian).into());
                }
            }
            entries.push(entry);
        }
        Ok(())
    }

    /// Linked code and data are full of addresses, so that any change moves most bytes. A checksum represents them.
    fn describe_sections(&self, entries: &mut Vec<Entry>, detail: Detail) -> object::Result<()> {
        let Self { data, endian, .. } = *self;
        for (index, section) in self.sections.enumerate().skip(1) {
            let mut entry = Entry::new(Kind::Section, self.sections.section_name(endian, section)?);
            entry.add_property("type", names::format_section_type(section.sh_type(endian)));
            entry.add_property("flags", format_args!("\"{}\"", format_section_flags(section.sh_flags(endian))));
            if detail.layout {
                entry.add_property("index", index.0);
                entry.add_property("address", format_args!("{:#x}", section.sh_addr(endian).into()));
                entry.add_property("size", section.sh_size(endian).into());
            }
            if detail.code && section.sh_type(endian) != elf::SHT_NOBITS {
                let contents = super::parsed_object::read_contents::<Elf>(section, b"", endian, data)?.0;
                entry.add_property("contents", format_checksum(&contents.decompress()?));
            }
            entries.push(entry);
        }
        Ok(())
    }
}
