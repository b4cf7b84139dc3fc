//! Writes an object as ELF: computes the file layout, then writes the file in one pass.

use std::io;

use cranelift_entity::SecondaryMap;
use llc_ir::OperatingSystem;
use object::LittleEndian;
use object::elf::{self, SymbolInfo};
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader as RawHeader, Sym};
use object::write::{CountingBuffer, StreamingBuffer, WritableBuffer};

use crate::model::*;

/// Linkers access sections in the mapped file, but never require a larger file offset alignment than this.
const MAX_FILE_ALIGNMENT_BYTES: u64 = 64;

impl Object<'_> {
    pub fn write_elf(&self, out: &mut dyn io::Write) -> io::Result<()> {
        let layout = Layout::new(self);
        if u32::try_from(layout.strings.len()).is_err() {
            return Err(io::Error::other(format!(
                "string table size of {} bytes exceeds the limit of 4 GiB",
                layout.strings.len()
            )));
        }
        let mut out = CountingBuffer::new(StreamingBuffer::new(io::BufWriter::with_capacity(1 << 16, out)));
        layout.write_file(&mut out).map_err(io::Error::other)?;
        out.into_inner().flush()
    }
}

/// The section order is: the null section, the groups, each object section followed by its relocations, the symbol and
/// string tables.
struct Layout<'a> {
    object: &'a Object<'a>,
    encoder: Encoder<LittleEndian>,
    headers: Vec<RawHeader>,
    section_indices: SecondaryMap<SectionId, u32>,
    group_members: SecondaryMap<GroupId, Vec<u32>>,
    /// The string table, shared by section names and symbol names.
    strings: Vec<u8>,
    symbols: Vec<Sym>,
    symbol_indices: SecondaryMap<SymbolId, u32>,
    section_symbols: SecondaryMap<SectionId, u32>,
    /// The end offset of each section name in `strings`.
    name_end_offsets: SecondaryMap<SectionId, u32>,
    has_extended_indices: bool,
    end_offset: u64,
}

impl<'a> Layout<'a> {
    fn new(object: &'a Object<'a>) -> Self {
        let encoder = Encoder::new(LittleEndian, true, object.target.machine);
        let mut layout = Self {
            object,
            encoder,
            headers: vec![RawHeader::default(); 1 + object.groups.len()],
            section_indices: SecondaryMap::new(),
            group_members: SecondaryMap::new(),
            strings: vec![0],
            symbols: Vec::with_capacity(object.symbols.len() + object.sections.len() + 2),
            symbol_indices: SecondaryMap::with_capacity(object.symbols.len()),
            section_symbols: SecondaryMap::new(),
            name_end_offsets: SecondaryMap::new(),
            has_extended_indices: false,
            end_offset: encoder.file_header_size(),
        };
        layout.assign_section_indices();
        let local_count = layout.assign_symbol_indices();
        layout.link_headers(local_count);
        for header in &mut layout.headers[1..] {
            header.sh_offset = layout.end_offset.next_multiple_of(header.sh_addralign.min(MAX_FILE_ALIGNMENT_BYTES));
            if header.sh_type != elf::SHT_NOBITS {
                layout.end_offset = header.sh_offset + header.sh_size;
            }
        }
        layout
    }

    fn add_string(&mut self, text: &[u8]) -> u32 {
        let start = self.strings.len() as u32;
        self.strings.extend_from_slice(text);
        self.strings.push(0);
        start
    }

    fn add_header(&mut self, group: Option<GroupId>, mut header: RawHeader) -> u32 {
        let index = self.headers.len() as u32;
        if let Some(group) = group {
            header.sh_flags |= elf::SHF_GROUP;
            self.group_members[group].push(index);
        }
        self.headers.push(header);
        index
    }

    fn assign_section_indices(&mut self) {
        for (id, section) in &self.object.sections {
            let SectionHeader { ref name, sh_type, flags, entry_size, group } = section.header;
            let rela_name_offset = self.strings.len() as u32;
            if !section.relocations.is_empty() {
                self.strings.extend_from_slice(b".rela");
            }
            let header = RawHeader {
                sh_name: self.add_string(name),
                sh_type,
                sh_flags: flags,
                sh_size: section.contents.size,
                sh_addralign: section.align.to_bytes(),
                sh_entsize: entry_size,
                ..RawHeader::default()
            };
            self.name_end_offsets[id] = self.strings.len() as u32 - 1;
            self.section_indices[id] = self.add_header(group, header);
            if !section.relocations.is_empty() {
                let header = RawHeader {
                    sh_name: rela_name_offset,
                    sh_size: section.relocations.len() as u64 * self.encoder.rel_size(true),
                    sh_info: self.section_indices[id],
                    ..self.encoder.relocation_section_header(true)
                };
                self.add_header(group, header);
            }
        }
        self.has_extended_indices = self.headers.len() >= elf::SHN_LORESERVE.into();
    }

    /// Adds the local symbols before the global symbols, and returns the local symbol count.
    fn assign_symbol_indices(&mut self) -> u32 {
        let object = self.object;
        let create_local_symbol = |st_type| {
            let (st_name, st_other, st_shndx, st_value, st_size) = Default::default();
            let st_info = SymbolInfo::new(elf::STB_LOCAL, st_type);
            Sym { section: None, st_name, st_info, st_other, st_shndx, st_value, st_size }
        };
        self.symbols.push(create_local_symbol(elf::STT_NOTYPE));
        if let Some(name) = object.file_name {
            let st_name = self.add_string(name);
            self.symbols.push(Sym { st_name, st_shndx: elf::SHN_ABS, ..create_local_symbol(elf::STT_FILE) });
        }
        for relocation in object.iter_relocations() {
            if let Target::Section(id) = relocation.target
                && self.section_symbols[id] == 0
            {
                self.section_symbols[id] = self.symbols.len() as u32;
                self.symbols
                    .push(Sym { section: Some(self.section_indices[id]), ..create_local_symbol(elf::STT_SECTION) });
            }
        }
        for (id, &Group { signature, .. }) in &object.groups {
            let symbol = &object.symbols[signature];
            if !symbol.in_symtab {
                self.symbol_indices[signature] = self.symbols.len() as u32;
                let st_name = self.add_string(&symbol.name);
                self.symbols.push(Sym {
                    st_name,
                    section: Some(1 + id.as_u32()),
                    ..create_local_symbol(elf::STT_NOTYPE)
                });
            }
        }
        self.add_symbols(true);
        let local_count = self.symbols.len() as u32;
        self.add_symbols(false);
        local_count
    }

    fn add_symbols(&mut self, is_local: bool) {
        for (id, symbol) in &self.object.symbols {
            if !symbol.in_symtab || (symbol.binding == elf::STB_LOCAL) != is_local {
                continue;
            }
            let (section, st_shndx, st_value) = match symbol.location {
                SymbolLocation::Undefined => (None, elf::SHN_UNDEF, 0),
                SymbolLocation::Absolute(address) => (None, elf::SHN_ABS, address),
                SymbolLocation::Common(align) => (None, elf::SHN_COMMON, align.to_bytes()),
                SymbolLocation::Section(section, offset) => {
                    (Some(self.section_indices[section]), elf::SHN_UNDEF, offset)
                }
            };
            let st_name = match symbol.location {
                SymbolLocation::Section(section, _)
                    if self.object.sections[section].header.name.ends_with(&symbol.name) =>
                {
                    self.name_end_offsets[section] - symbol.name.len() as u32
                }
                _ => self.add_string(&symbol.name),
            };
            let (st_info, st_other) = (SymbolInfo::new(symbol.binding, symbol.st_type), symbol.other);
            self.symbol_indices[id] = self.symbols.len() as u32;
            self.symbols.push(Sym { section, st_name, st_info, st_other, st_shndx, st_value, st_size: symbol.size });
        }
    }

    /// Adds the symbol and string table headers, and sets the `sh_link` and `sh_info` fields.
    fn link_headers(&mut self, local_count: u32) {
        let (object, encoder) = (self.object, self.encoder);
        let symtab = self.headers.len() as u32;
        for (id, section) in &object.sections {
            let index = self.section_indices[id] as usize;
            self.headers[index].sh_link = object.get_linked_section(section).map_or(0, |id| self.section_indices[id]);
            if !section.relocations.is_empty() {
                self.headers[index + 1].sh_link = symtab;
            }
        }
        let group_name = self.add_string(b".group");
        for (id, group) in &object.groups {
            self.headers[1 + id.as_u32() as usize] = RawHeader {
                sh_name: group_name,
                sh_size: 4 * (1 + self.group_members[id].len() as u64),
                sh_link: symtab,
                sh_info: self.symbol_indices[group.signature],
                ..encoder.comdat_section_header()
            };
        }
        let (symbol_count, strtab) = (self.symbols.len() as u64, symtab + 1 + u32::from(self.has_extended_indices));
        let (sh_name, sh_size) = (self.add_string(b".symtab"), symbol_count * encoder.sym_size());
        self.headers.push(RawHeader { sh_name, sh_size, ..encoder.symtab_section_header(strtab, local_count) });
        if self.has_extended_indices {
            let sh_name = self.add_string(b".symtab_shndx");
            self.headers.push(RawHeader {
                sh_name,
                sh_size: symbol_count * 4,
                ..encoder.symtab_shndx_section_header(symtab)
            });
        }
        let (sh_name, sh_size) = (self.add_string(b".strtab"), self.strings.len() as u64);
        self.headers.push(RawHeader { sh_name, sh_size, ..encoder.strtab_section_header() });
    }

    fn write_file(&self, out: &mut CountingBuffer<impl WritableBuffer>) -> object::write::Result<()> {
        let (object, encoder) = (self.object, self.encoder);
        let section_num = self.headers.len() as u32;
        let e_shoff = self.end_offset.next_multiple_of(8);
        let layout = FileHeaderLayout { e_shoff, section_num, shstrtab_index: section_num - 1, ..Default::default() };
        let e_machine = object.target.machine;
        let header =
            FileHeader { os_abi: self.select_os_abi(), e_type: elf::ET_REL, e_machine, ..FileHeader::default() };
        encoder.file_header(out, &header, &layout)?;

        let mut offsets = self.headers[1..].iter().map(|header| header.sh_offset);
        let mut next_offset = || offsets.next().expect("each section has a header");
        for (id, group) in &object.groups {
            out.resize(next_offset());
            let flags = if group.is_comdat { elf::GRP_COMDAT.0 } else { 0 };
            [flags].iter().chain(&self.group_members[id]).for_each(|word| out.write_bytes(&word.to_le_bytes()));
        }
        for section in object.sections.values() {
            let start = next_offset();
            for chunk in &section.contents.chunks {
                out.resize(start + chunk.offset);
                out.write_bytes(&chunk.bytes);
            }
            if !section.relocations.is_empty() {
                out.resize(next_offset());
                section
                    .relocations
                    .iter()
                    .for_each(|entry| encoder.relocation(out, true, &self.encode_relocation(entry)));
            }
        }
        out.resize(next_offset());
        let mut extended_indices = Vec::new();
        for symbol in &self.symbols {
            let index = encoder.symbol(out, symbol).unwrap_or(0);
            if self.has_extended_indices {
                extended_indices.extend(index.to_le_bytes());
            }
        }
        out.write_bytes(&extended_indices);
        out.write_bytes(&self.strings);
        out.resize(e_shoff);
        encoder.null_section_header(out, &layout);
        self.headers[1..].iter().for_each(|header| encoder.section_header(out, header));
        Ok(())
    }

    fn encode_relocation(&self, &Relocation { offset, r_type, target, addend }: &Relocation) -> Rel {
        let r_sym = match target {
            Target::Symbol(id) | Target::Definition(id) => self.symbol_indices[id],
            Target::Section(id) => self.section_symbols[id],
            Target::Null => 0,
        };
        Rel { r_offset: offset, r_sym, r_type, r_addend: addend }
    }

    /// GNU ld ignores the GNU extensions of an object with `ELFOSABI_NONE`.
    fn select_os_abi(&self) -> elf::OsAbi {
        let is_gnu = |symbol: &Symbol| symbol.st_type == elf::STT_GNU_IFUNC || symbol.binding == elf::STB_GNU_UNIQUE;
        let has_retained_section = self.headers.iter().any(|header| header.sh_flags.contains(elf::SHF_GNU_RETAIN));
        match self.object.operating_system {
            OperatingSystem::FreeBsd => elf::ELFOSABI_FREEBSD,
            OperatingSystem::OpenBsd => elf::ELFOSABI_OPENBSD,
            _ if has_retained_section || self.object.symbols.values().any(is_gnu) => elf::ELFOSABI_GNU,
            _ => elf::ELFOSABI_NONE,
        }
    }
}
