//! Represents an object as sorted properties that are independent of its machine code and layout.

use std::fmt;

use object::elf::{self, FileHeader32, FileHeader64, SymbolBind, SymbolType};
use object::read::elf::FileHeader;
use object::{Endianness, FileKind};
use rayon::slice::ParallelSliceMut;

use super::describe::SummaryBuilder;
use super::linked::LinkedFile;
use super::names;
use super::parsed_object::ParsedObject;

/// Smaller summaries do not start the thread pool.
const MIN_PARALLEL_SORT_COUNT: usize = 10_000;

/// The linker-visible properties of an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    /// Sorted by kind, then by name.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub kind: Kind,
    /// If several entries have the same kind and name, the later names have the suffixes ` #2`, ` #3` and so on.
    pub name: String,
    pub facts: Vec<Fact>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Machine,
    Group,
    Section,
    Symbol,
}

/// A property name, which is unique within its entry, and the property value.
pub type Fact = (String, String);

/// Options that add properties to a summary, in addition to linkage and data.
#[derive(Clone, Copy, Debug, Default)]
pub struct Detail {
    /// Includes code bytes, code relocations, symbol access models, and the unwind and debug sections.
    pub code: bool,
    /// Includes section order, size and alignment, and symbol offsets.
    pub layout: bool,
}

impl Summary {
    /// Parses and summarises `object`. Returns an error message if it is not a valid relocatable object, shared library
    /// or executable in ELF format.
    pub fn of(object: &[u8], detail: Detail) -> Result<Self, String> {
        let entries = match FileKind::parse(object) {
            Ok(FileKind::Elf64) => build_entries::<FileHeader64<Endianness>>(object, detail),
            Ok(FileKind::Elf32) => build_entries::<FileHeader32<Endianness>>(object, detail),
            _ => return Err("it is not an ELF file".into()),
        };
        let mut summary = Self { entries: entries.map_err(|error| format!("it is damaged: {error}"))?? };
        summary.sort_entries();
        Ok(summary)
    }

    /// Sorts the entries, and numbers those that have the same kind and name.
    pub(super) fn sort_entries(&mut self) {
        if self.entries.len() >= MIN_PARALLEL_SORT_COUNT {
            self.entries.par_sort_unstable();
        } else {
            self.entries.sort_unstable();
        }
        for duplicates in
            self.entries.chunk_by_mut(|first, second| (first.kind, &first.name) == (second.kind, &second.name))
        {
            (2..).zip(&mut duplicates[1..]).for_each(|(ordinal, entry)| entry.name += &format!(" #{ordinal}"));
        }
    }

    pub fn entry(&self, kind: Kind, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.kind == kind && entry.name == name)
    }
}

impl Entry {
    pub fn fact(&self, property: &str) -> Option<&str> {
        self.facts.iter().find(|fact| fact.0 == property).map(|fact| &*fact.1)
    }

    pub(super) fn new(kind: Kind, name: &[u8]) -> Self {
        Self { kind, name: escape_name(name), facts: Vec::new() }
    }

    pub(super) fn new_symbol(name: &[u8], binding: SymbolBind, other: u8, st_type: SymbolType) -> Self {
        let mut entry = Self::new(Kind::Symbol, name);
        entry.facts.extend([
            ("binding".into(), names::format_binding(binding)),
            ("visibility".into(), names::format_visibility(other)),
            ("type".into(), names::format_symbol_type(st_type)),
        ]);
        entry
    }

    /// Adds `property` unless `values` is empty.
    pub(super) fn add_list(&mut self, property: &str, values: Vec<String>) {
        self.facts.extend((!values.is_empty()).then(|| (property.into(), values.join(", "))));
    }

    pub(super) fn add_property(&mut self, property: impl Into<String>, value: impl ToString) {
        self.facts.push((property.into(), value.to_string()));
    }
}

impl Kind {
    pub fn get_name(self) -> &'static str {
        ["machine", "group", "section", "symbol"][self as usize]
    }

    pub(super) fn from_name(name: &str) -> Option<Self> {
        [Self::Machine, Self::Group, Self::Section, Self::Symbol].into_iter().find(|kind| kind.get_name() == name)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.get_name())
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.entries.iter().try_for_each(|entry| write_record(out, entry.kind.get_name(), &entry.name, &entry.facts))
    }
}

pub(super) fn write_record(out: &mut fmt::Formatter, kind: &str, name: &str, properties: &[Fact]) -> fmt::Result {
    // One write per record is several times faster than formatting each piece.
    let mut text = String::with_capacity(name.len() + 32 * (1 + properties.len()));
    text.extend([kind, " ", name, "\n"]);
    properties.iter().for_each(|(property, value)| text.extend(["  ", property, ": ", value, "\n"]));
    out.write_str(&text)
}

/// The outer error is for a malformed file, and the inner one for a valid file that has no summary.
fn build_entries<Elf: FileHeader<Endian = Endianness>>(
    data: &[u8],
    detail: Detail,
) -> object::Result<Result<Vec<Entry>, String>> {
    let header = Elf::parse(data)?;
    Ok(match header.e_type(header.endian()?) {
        elf::ET_REL => {
            Ok(SummaryBuilder::new(&ParsedObject::parse_file(header, data, detail)?, detail).build_entries())
        }
        elf::ET_EXEC | elf::ET_DYN => match LinkedFile::parse_file(header, data)? {
            file if file.has_section_headers() => Ok(file.build_entries(detail)?),
            _ => Err("it has no section headers".into()),
        },
        e_type => Err(format!("its ELF type is {}, not an object, a shared library or an executable", e_type.0)),
    })
}

/// Escapes `name` as a single line. Distinct names produce distinct strings.
pub fn escape_name(name: &[u8]) -> String {
    // The check does not short-circuit, so that it can be vectorised.
    let is_plain = name.iter().fold(true, |is_plain, &byte| is_plain & matches!(byte, b' '..=b'~') & (byte != b'\\'));
    match str::from_utf8(name) {
        Ok(name) if is_plain => name.into(),
        Ok(name) if !name.contains(|character: char| character.is_control() || character == '\\') => name.into(),
        _ => name.escape_ascii().to_string(),
    }
}
