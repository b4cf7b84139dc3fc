//! A representation of ELF sections and symbols that is independent of the ELF class and byte order.

use std::borrow::Cow;

use object::elf::{self, RelocationType, SectionFlags, SectionType, SymbolBind, SymbolType};
use object::read::elf::{CompressionHeader, Crel, FileHeader, SectionHeader, Sym};
use object::{CompressedData, CompressionFormat, Endianness};

use super::{Detail, get_group_signature};

pub(super) struct ParsedObject<'d> {
    pub machine: elf::Machine,
    pub sections: Vec<Section<'d>>,
    pub symbols: Vec<Symbol<'d>>,
    pub groups: Vec<Group<'d>>,
}

pub(super) struct Section<'d> {
    pub name: Cow<'d, [u8]>,
    pub sh_type: SectionType,
    pub flags: SectionFlags,
    pub size: u64,
    pub align: u64,
    pub entry_size: u64,
    pub link: usize,
    pub group: Option<&'d [u8]>,
    pub bytes: Cow<'d, [u8]>,
    /// Sorted by offset.
    pub relocations: Vec<Relocation>,
}

pub(super) struct Relocation {
    pub offset: u64,
    pub r_type: RelocationType,
    pub symbol: usize,
    pub addend: i64,
}

pub(super) struct Symbol<'d> {
    pub name: &'d [u8],
    pub binding: SymbolBind,
    pub st_type: SymbolType,
    pub other: u8,
    pub section: SymbolSection,
    pub value: u64,
    pub size: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SymbolSection {
    Undefined,
    Absolute,
    Common,
    Section(usize),
}

pub(super) struct Group<'d> {
    pub name: &'d [u8],
    pub is_comdat: bool,
}

impl<'d> ParsedObject<'d> {
    /// Parses a relocatable object. All section and symbol indices in the result are in bounds.
    pub fn parse_file<Elf: FileHeader<Endian = Endianness>>(
        header: &Elf,
        data: &'d [u8],
        detail: Detail,
    ) -> object::Result<Self> {
        let endian = header.endian()?;
        let table = header.sections(endian, data)?;
        let symbol_table = table.symbols(endian, data, elf::SHT_SYMTAB)?;
        let (mut sections, mut symbols, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        for section in table.iter() {
            let name = table.section_name(endian, section)?;
            let (contents, align) = read_contents::<Elf>(section, name, endian, data)?;
            let is_compressed = contents.format != CompressionFormat::None;
            let name: Cow<_> = match name.strip_prefix(b".zdebug_").filter(|_| is_compressed) {
                Some(suffix) => [b".debug_", suffix].concat().into(),
                None => name.into(),
            };
            sections.push(Section {
                sh_type: section.sh_type(endian),
                flags: section.sh_flags(endian),
                size: if is_compressed { contents.uncompressed_size } else { section.sh_size(endian).into() },
                align,
                entry_size: section.sh_entsize(endian).into(),
                link: section.sh_link(endian) as usize,
                group: None,
                // Without `detail.code`, no property depends on the contents of a debug section.
                bytes: if is_compressed && !detail.code && name.starts_with(b".debug_") {
                    Cow::default()
                } else {
                    contents.decompress()?
                },
                relocations: Vec::new(),
                name,
            });
        }
        for (index, symbol) in symbol_table.enumerate() {
            let symbol_section = match symbol_table.symbol_section(endian, symbol, index)? {
                Some(section) => table.section(section).map(|_| SymbolSection::Section(section.0))?,
                None if symbol.is_common(endian) => SymbolSection::Common,
                None if symbol.is_absolute(endian) => SymbolSection::Absolute,
                None => SymbolSection::Undefined,
            };
            let (name, value, size) =
                (symbol_table.symbol_name(endian, symbol)?, symbol.st_value(endian), symbol.st_size(endian));
            let (binding, st_type, other) = (symbol.st_bind(), symbol.st_type(), symbol.st_other().0);
            symbols.push(Symbol {
                name,
                binding,
                st_type,
                other,
                section: symbol_section,
                value: value.into(),
                size: size.into(),
            });
        }
        for section in table.iter() {
            if let Some((flags, members)) = section.group(endian, data)? {
                let name = get_group_signature(&table, &symbol_table, section, endian)?;
                groups.push(Group { name, is_comdat: flags.contains(elf::GRP_COMDAT) });
                for member in members {
                    let member = object::SectionIndex(member.get(endian) as usize);
                    table.section(member)?;
                    sections[member.0].group = Some(name);
                }
            }
            let relocations = parse_relocations(header, section, data)?;
            if let Some(max_symbol_index) = relocations.iter().map(|relocation| relocation.symbol).max() {
                symbol_table.symbol(object::SymbolIndex(max_symbol_index.max(1)))?;
                table.section(section.info_link(endian))?;
                sections[section.info_link(endian).0].relocations = relocations;
            }
        }
        Ok(Self { machine: header.e_machine(endian), sections, symbols, groups })
    }
}

/// Returns the possibly compressed contents of `section`, and their alignment when decompressed.
pub(super) fn read_contents<'d, Elf: FileHeader>(
    section: &Elf::SectionHeader,
    name: &[u8],
    endian: Elf::Endian,
    data: &'d [u8],
) -> object::Result<(CompressedData<'d>, u64)> {
    let bytes = if section.sh_type(endian) == elf::SHT_NULL { &[] } else { section.data(endian, data)? };
    if let Some((header, _, size)) = section.compression(endian, data)? {
        let format = match header.ch_type(endian) {
            elf::ELFCOMPRESS_ZLIB => CompressionFormat::Zlib,
            elf::ELFCOMPRESS_ZSTD => CompressionFormat::Zstandard,
            _ => CompressionFormat::Unknown,
        };
        let data = &bytes[bytes.len().saturating_sub(size as usize)..];
        let uncompressed_size = header.ch_size(endian).into();
        return Ok((CompressedData { format, data, uncompressed_size }, header.ch_addralign(endian).into()));
    }
    // GNU's older format has a signature and a big-endian size.
    let contents = match bytes.strip_prefix(b"ZLIB").and_then(<[u8]>::split_first_chunk) {
        Some((size, data)) if name.starts_with(b".zdebug_") => {
            CompressedData { format: CompressionFormat::Zlib, data, uncompressed_size: u64::from_be_bytes(*size) }
        }
        _ => CompressedData::none(bytes),
    };
    Ok((contents, section.sh_addralign(endian).into()))
}

fn parse_relocations<Elf: FileHeader>(
    header: &Elf,
    section: &Elf::SectionHeader,
    data: &[u8],
) -> object::Result<Vec<Relocation>> {
    let endian = header.endian()?;
    let is_mips64el = header.is_mips64el(endian);
    let rela = section.rela(endian, data)?.into_iter().flat_map(|table| table.0);
    let rel = section.rel(endian, data)?.into_iter().flat_map(|table| table.0);
    let entries = (rela.map(|entry| Ok(Crel::from_rela(entry, endian, is_mips64el))))
        .chain(rel.map(|entry| Ok(Crel::from_rel(entry, endian))))
        .chain(section.crel(endian, data)?.into_iter().flat_map(|table| table.0));
    let convert = |Crel { r_offset, r_sym, r_type, r_addend }| Relocation {
        offset: r_offset,
        r_type,
        symbol: r_sym as usize,
        addend: r_addend,
    };
    let mut relocations: Vec<_> = entries.map(|entry| entry.map(convert)).collect::<object::Result<_>>()?;
    relocations.sort_by_key(|relocation| relocation.offset);
    Ok(relocations)
}
