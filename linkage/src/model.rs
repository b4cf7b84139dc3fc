//! The in-memory object file: sections, symbols and section groups. `Merge` builds it and the writers serialise it.

use std::borrow::Cow;
use std::ops::Range;

use cranelift_entity::{PrimaryMap, entity_impl};
use llc_ir::{Align, OperatingSystem};
use object::elf::{self, RelocationType, SectionFlags, SectionType, SymbolBind, SymbolOther, SymbolType};

use crate::ElfTarget;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SectionId(u32);
entity_impl!(SectionId, "section");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SymbolId(u32);
entity_impl!(SymbolId, "symbol");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct GroupId(u32);
entity_impl!(GroupId, "group");

pub(crate) const SHF_X86_64_LARGE: SectionFlags = SectionFlags(0x1000_0000);

/// `STO_AARCH64_VARIANT_PCS`: the dynamic linker binds the function eagerly, since its resolver would clobber registers.
pub(crate) const STO_VARIANT_PCS: u8 = 0x80;

pub(crate) type Name<'a> = Cow<'a, [u8]>;

/// A finished relocatable object.
pub struct Object<'a> {
    pub(crate) target: &'static ElfTarget,
    pub(crate) operating_system: OperatingSystem,
    pub(crate) file_name: Option<&'a [u8]>,
    pub(crate) sections: PrimaryMap<SectionId, Section<'a>>,
    pub(crate) symbols: PrimaryMap<SymbolId, Symbol<'a>>,
    pub(crate) groups: PrimaryMap<GroupId, Group>,
    /// The code that llc-rs generated. Other bytes of executable sections may be data.
    pub(crate) functions: Vec<FunctionRange>,
}

/// The locations of a function's code and data, from which assembly output derives its labels.
pub(crate) struct FunctionRange {
    pub section: SectionId,
    pub range: Range<u64>,
    /// The ranges of inline assembly, which may contain data, relative to the start of `range`.
    pub templates: Vec<Range<u32>>,
    /// The section and range of the constant pool.
    pub constants: (SectionId, Range<u64>),
    /// See [`crate::ConstantPool::jump_tables`].
    pub jump_tables: Vec<(u32, Vec<u32>)>,
}

/// The section attributes. Fragments can share a section only if all fields are equal.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct SectionHeader<'a> {
    pub name: Name<'a>,
    pub sh_type: SectionType,
    /// Excludes `SHF_GROUP`, which is derived from `group`.
    pub flags: SectionFlags,
    pub entry_size: u64,
    pub group: Option<GroupId>,
}

impl<'a> SectionHeader<'a> {
    pub fn new(name: &'a str, sh_type: SectionType, flags: SectionFlags) -> Self {
        Self { name: name.as_bytes().into(), sh_type, flags, entry_size: 0, group: None }
    }

    /// Creates the header of a non-allocated `SHF_MERGE | SHF_STRINGS` section, whose strings the linker deduplicates.
    pub fn new_string_section(name: &'a str, sh_type: SectionType) -> Self {
        Self { entry_size: 1, ..Self::new(name, sh_type, elf::SHF_MERGE | elf::SHF_STRINGS) }
    }
}

pub(crate) struct Section<'a> {
    pub header: SectionHeader<'a>,
    pub align: Align,
    /// For `SHF_LINK_ORDER`: the linked section. The linker retains or discards both sections together.
    pub link: Option<Target>,
    pub contents: Contents,
    pub relocations: Vec<Relocation>,
}

impl Section<'_> {
    pub fn is_code(&self) -> bool {
        self.header.flags.contains(elf::SHF_EXECINSTR)
    }

    pub fn get_file_size(&self) -> u64 {
        if self.header.sh_type == elf::SHT_NOBITS { 0 } else { self.contents.size }
    }
}

/// Sparse section contents: every byte outside `chunks` is zero.
#[derive(Debug, Default)]
pub(crate) struct Contents {
    pub size: u64,
    /// Sorted by offset.
    pub chunks: Vec<Chunk>,
}

#[derive(Debug)]
pub(crate) struct Chunk {
    pub offset: u64,
    pub bytes: Cow<'static, [u8]>,
}

impl Chunk {
    pub fn get_end_offset(&self) -> u64 {
        self.offset + self.bytes.len() as u64
    }
}

impl Contents {
    pub fn new_zeroed(size: u64) -> Self {
        Self { size, chunks: Vec::new() }
    }

    pub fn push(&mut self, bytes: impl Into<Cow<'static, [u8]>>) {
        let chunk = Chunk { offset: self.size, bytes: bytes.into() };
        self.size = chunk.get_end_offset();
        if !chunk.bytes.is_empty() {
            self.chunks.push(chunk);
        }
    }

    pub fn extend(&mut self, other: Self) {
        let start = self.size;
        self.chunks.extend(other.chunks.into_iter().map(|chunk| Chunk { offset: start + chunk.offset, ..chunk }));
        self.size += other.size;
    }

    /// Overwrites the contents at `offset` with `bytes`. The range must lie within one chunk.
    pub fn patch_bytes(&mut self, offset: u64, bytes: &[u8]) {
        let chunk_index = self.chunks.partition_point(|chunk| chunk.offset <= offset) - 1;
        let chunk = &mut self.chunks[chunk_index];
        chunk.bytes.to_mut()[(offset - chunk.offset) as usize..][..bytes.len()].copy_from_slice(bytes);
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Relocation {
    pub offset: u64,
    pub r_type: RelocationType,
    pub target: Target,
    pub addend: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    Symbol(SymbolId),
    /// This object's definition of a symbol, even if it is preempted. `bind_relocations` eliminates this variant.
    Definition(SymbolId),
    Section(SectionId),
    /// The null symbol, with address zero.
    Null,
}

#[derive(Clone)]
pub(crate) struct Symbol<'a> {
    pub name: Name<'a>,
    pub binding: SymbolBind,
    pub st_type: SymbolType,
    pub other: SymbolOther,
    pub location: SymbolLocation,
    pub size: u64,
    /// Whether the symbol is emitted to `.symtab`. Private labels and declarations are emitted only if referenced.
    pub in_symtab: bool,
}

impl<'a> Symbol<'a> {
    pub fn new_undefined(name: Name<'a>) -> Self {
        let (st_type, other) = (elf::STT_NOTYPE, SymbolOther::default());
        Self {
            name,
            binding: elf::STB_GLOBAL,
            st_type,
            other,
            location: SymbolLocation::Undefined,
            size: 0,
            in_symtab: false,
        }
    }

    pub fn new_local(name: &'a str, location: SymbolLocation) -> Self {
        Self { binding: elf::STB_LOCAL, location, in_symtab: true, ..Self::new_undefined(name.as_bytes().into()) }
    }

    pub fn is_private(&self) -> bool {
        self.binding == elf::STB_LOCAL && self.name.starts_with(b".L")
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SymbolLocation {
    Undefined,
    Absolute(u64),
    Common(Align),
    Section(SectionId, u64),
}

pub(crate) struct Group {
    /// If this symbol is undefined and not `in_symtab`, it only provides the group name.
    pub signature: SymbolId,
    /// Whether the linker deduplicates groups with this signature (`GRP_COMDAT`).
    pub is_comdat: bool,
}

/// Formats `flags` as the flag string of the GNU `.section` directive.
pub(crate) fn format_section_flags(flags: SectionFlags) -> String {
    let letters = [
        (elf::SHF_ALLOC, 'a'),
        (elf::SHF_WRITE, 'w'),
        (elf::SHF_EXECINSTR, 'x'),
        (elf::SHF_MERGE, 'M'),
        (elf::SHF_STRINGS, 'S'),
        (elf::SHF_TLS, 'T'),
        (elf::SHF_LINK_ORDER, 'o'),
        (elf::SHF_GROUP, 'G'),
        (elf::SHF_GNU_RETAIN, 'R'),
        (elf::SHF_EXCLUDE, 'e'),
        (SHF_X86_64_LARGE, 'l'),
    ];
    letters.into_iter().filter(|&(flag, _)| flags.contains(flag)).map(|(_, letter)| letter).collect()
}

/// Whether `name` is an AArch64 mapping symbol (`$x` or `$d`), which marks the start of code or data.
pub(crate) fn is_mapping_symbol(name: &[u8]) -> bool {
    matches!(name, [b'$', b'x' | b'd'] | [b'$', b'x' | b'd', b'.', ..])
}
