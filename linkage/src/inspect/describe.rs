//! Selects the summary properties of each section, group and symbol.

use std::collections::BTreeSet;
use std::ops::Range;

use object::elf;
use rustc_hash::FxHashMap;

use super::parsed_object::{ParsedObject, Relocation, Section, Symbol, SymbolSection};
use super::summary::escape_name;
use super::{Detail, Entry, Kind, is_structural, names};
use crate::model::{format_section_flags, is_mapping_symbol};
use crate::plan::has_section_prefix;

const BYTES_PER_ROW: usize = 32;

pub(super) struct SummaryBuilder<'a> {
    parsed_object: &'a ParsedObject<'a>,
    detail: Detail,
    /// The named symbols of each section, sorted by offset and then by name.
    section_symbols: Vec<Vec<&'a Symbol<'a>>>,
}

impl<'a> SummaryBuilder<'a> {
    pub fn new(parsed_object: &'a ParsedObject<'a>, detail: Detail) -> Self {
        let mut section_symbols = vec![Vec::new(); parsed_object.sections.len()];
        for symbol in parsed_object.symbols.iter().filter(|symbol| is_program_symbol(symbol)) {
            if let SymbolSection::Section(section) = symbol.section
                && !is_structural(parsed_object.sections[section].sh_type)
            {
                section_symbols[section].push(symbol);
            }
        }
        section_symbols.iter_mut().for_each(|symbols| symbols.sort_by_key(|symbol| (symbol.value, symbol.name)));
        Self { parsed_object, detail, section_symbols }
    }

    pub fn build_entries(&self) -> Vec<Entry> {
        let parsed_object = self.parsed_object;
        let mut entries = vec![Entry::new(Kind::Machine, names::format_machine(parsed_object.machine).as_bytes())];
        let mut members: FxHashMap<&[u8], Vec<String>> = FxHashMap::default();
        for (index, section) in
            parsed_object.sections.iter().enumerate().filter(|&(index, _)| self.is_section_included(index))
        {
            entries.push(self.describe_section(index, section));
            if let Some(group) = section.group {
                members.entry(group).or_default().push(escape_name(&section.name));
            }
        }
        for group in parsed_object.groups.iter().filter(|group| self.detail.code || !group.name.starts_with(b"DW.ref."))
        {
            let mut entry = Entry::new(Kind::Group, group.name);
            let mut members = members.remove(group.name).unwrap_or_default();
            members.sort();
            entry.add_property("duplicates", if group.is_comdat { "dropped" } else { "kept" });
            entry.add_property("members", members.join(", "));
            entries.push(entry);
        }
        entries.extend(self.describe_symbols());
        entries
    }

    fn describe_symbols(&self) -> Vec<Entry> {
        let (parsed_object, mut entries) = (self.parsed_object, Vec::new());
        let access_models = if self.detail.code { self.collect_access_models() } else { FxHashMap::default() };
        let is_referenced = |index| {
            parsed_object.sections.iter().flat_map(|section| &section.relocations).any(|entry| entry.symbol == index)
        };
        for (index, symbol) in parsed_object.symbols.iter().enumerate().filter(|(_, symbol)| is_program_symbol(symbol))
        {
            let is_signature = matches!(symbol.section, SymbolSection::Section(section_index) if is_structural(parsed_object.sections[section_index].sh_type));
            let is_unreferenced_got = symbol.name == b"_GLOBAL_OFFSET_TABLE_" && !is_referenced(index);
            if !is_signature && !is_unreferenced_got {
                let mut entry = self.describe_symbol(symbol);
                if let Some(access_models) = access_models.get(symbol.name) {
                    entry.add_property("reached by", Vec::from_iter(access_models.clone()).join(", "));
                }
                entries.push(entry);
            }
        }
        entries
    }

    fn is_section_included(&self, index: usize) -> bool {
        let section = &self.parsed_object.sections[index];
        let is_codegen_artifact = self.section_symbols[index].is_empty() && is_codegen_section_name(&section.name);
        !is_structural(section.sh_type) && (self.detail.code && section.size > 0 || !is_codegen_artifact)
    }

    fn describe_section(&self, index: usize, section: &Section) -> Entry {
        let mut entry = Entry::new(Kind::Section, &section.name);
        entry.add_property("type", names::format_section_type(section.sh_type));
        entry.add_property("flags", format_args!("\"{}\"", format_section_flags(section.flags)));
        if section.flags.contains(elf::SHF_MERGE) {
            entry.add_property("entry size", section.entry_size);
        }
        entry.facts.extend(section.group.map(|group| ("group".into(), escape_name(group))));
        if section.flags.contains(elf::SHF_LINK_ORDER) {
            let linked = self.parsed_object.sections.get(section.link).filter(|_| section.link != 0);
            entry.add_property("lives with", linked.map_or("nothing".into(), |linked| escape_name(&linked.name)));
        }
        let is_anonymous = self.section_symbols[index].is_empty();
        if self.detail.layout {
            entry.add_property("index", index);
            entry.add_property("size", section.size);
        }
        if self.detail.layout || !is_standard_section_name(&section.name) && !is_code(section) {
            entry.add_property("alignment", section.align.max(1));
        }
        if is_anonymous && (self.detail.code || !is_code(section)) {
            self.describe_contents(&mut entry, section, 0..section.size);
        }
        entry
    }

    fn describe_symbol(&self, symbol: &Symbol) -> Entry {
        let mut entry = Entry::new_symbol(symbol.name, symbol.binding, symbol.other, symbol.st_type);
        match symbol.section {
            SymbolSection::Undefined => entry.add_property("place", "undefined"),
            SymbolSection::Absolute => entry.add_property("place", format_args!("absolute {:#x}", symbol.value)),
            SymbolSection::Common => {
                entry.add_property("place", "common");
                entry.add_property("size", symbol.size);
                entry.add_property("alignment", symbol.value);
            }
            SymbolSection::Section(index) => {
                let section = &self.parsed_object.sections[index];
                entry.add_property(
                    "place",
                    format_args!("{} \"{}\"", escape_name(&section.name), format_section_flags(section.flags)),
                );
                entry.facts.extend(section.group.map(|group| ("group".into(), escape_name(group))));
                if self.detail.layout {
                    entry.add_property("offset", format_args!("{:#x}", symbol.value));
                }
                if self.detail.code || !is_code(section) {
                    entry.add_property("size", symbol.size);
                    self.describe_contents(&mut entry, section, symbol.value..symbol.value.saturating_add(symbol.size));
                }
            }
        }
        entry
    }

    /// Adds the bytes and relocations in `range` to `entry`. Rows that contain only zeros are omitted.
    fn describe_contents(&self, entry: &mut Entry, section: &Section, range: Range<u64>) {
        let clamp = |offset: u64| offset.min(section.bytes.len() as u64) as usize;
        for (row_index, row) in section.bytes[clamp(range.start)..clamp(range.end)].chunks(BYTES_PER_ROW).enumerate() {
            if row.iter().any(|&byte| byte != 0) {
                let digits: String = row
                    .iter()
                    .flat_map(|byte| [byte >> 4, byte & 15])
                    .map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)]))
                    .collect();
                entry.facts.push((format!("bytes at {}", row_index * BYTES_PER_ROW), digits));
            }
        }
        let count_before = |offset| section.relocations.partition_point(|relocation| relocation.offset < offset);
        for same_offset_relocations in section.relocations[count_before(range.start)..count_before(range.end)]
            .chunk_by(|a, b| a.offset == b.offset)
        {
            let describe = |entry: &Relocation| {
                format!(
                    "{} {}",
                    names::format_relocation_type(self.parsed_object.machine, entry.r_type),
                    self.describe_target(entry)
                )
            };
            let descriptions: Vec<String> = same_offset_relocations.iter().map(describe).collect();
            entry.add_property(
                format!("relocation at {}", same_offset_relocations[0].offset - range.start),
                descriptions.join(", "),
            );
        }
    }

    /// Describes the target of `relocation`. A local target is described by the symbol or string at its address,
    /// whether the relocation references a symbol or a section.
    fn describe_target(&self, relocation: &Relocation) -> String {
        let symbol = &self.parsed_object.symbols[relocation.symbol];
        let (SymbolSection::Section(index), elf::STB_LOCAL) = (symbol.section, symbol.binding) else {
            return format_with_offset(escape_name(symbol.name), relocation.addend);
        };
        let section = &self.parsed_object.sections[index];
        let address = symbol.value.wrapping_add_signed(relocation.addend);
        let section_symbols = &self.section_symbols[index];
        let start = section_symbols[..section_symbols.partition_point(|symbol| symbol.value <= address)]
            .last()
            .map(|symbol| symbol.value);
        let enclosing_symbol =
            start.map(|start| section_symbols[section_symbols.partition_point(|symbol| symbol.value < start)]);
        match enclosing_symbol
            .filter(|enclosing_symbol| address - enclosing_symbol.value < enclosing_symbol.size.max(1))
        {
            Some(enclosing_symbol) if is_code(section) && address > enclosing_symbol.value && !self.detail.code => {
                format!("inside {}", escape_name(enclosing_symbol.name))
            }
            Some(enclosing_symbol) => {
                format_with_offset(escape_name(enclosing_symbol.name), (address - enclosing_symbol.value) as i64)
            }
            None if section.flags.contains(elf::SHF_STRINGS) && section.entry_size == 1 => {
                let rest = section.bytes.get(address as usize..).unwrap_or_default();
                format!("\"{}\"", rest.split(|&byte| byte == 0).next().unwrap_or_default().escape_ascii())
            }
            None if self.detail.layout => format_with_offset(escape_name(&section.name), address as i64),
            None => format!("something private in {}", escape_name(&section.name)),
        }
    }

    fn collect_access_models(&self) -> FxHashMap<&'a [u8], BTreeSet<&'static str>> {
        let mut access_models: FxHashMap<_, BTreeSet<_>> = FxHashMap::default();
        for relocation in self
            .parsed_object
            .sections
            .iter()
            .filter(|section| is_code(section))
            .flat_map(|section| &section.relocations)
        {
            if let Some(access_model) = names::get_access_model(self.parsed_object.machine, relocation.r_type) {
                let name = self.parsed_object.symbols[relocation.symbol].name;
                let aliased_name = name.strip_prefix(b".L").and_then(|name| name.strip_suffix(b"$local"));
                access_models.entry(aliased_name.unwrap_or(name)).or_default().insert(access_model);
            }
        }
        access_models
    }
}

fn format_with_offset(name: String, offset: i64) -> String {
    if offset == 0 { name } else { format!("{name}{offset:+}") }
}

/// Whether `symbol` comes from the source program and is not a compiler-generated label.
fn is_program_symbol(symbol: &Symbol) -> bool {
    let label_prefixes: [&[u8]; 3] = [b".L", b"GCC_except_table", b"llc_rs."];
    let is_label =
        label_prefixes.iter().any(|prefix| symbol.name.starts_with(prefix)) || is_mapping_symbol(symbol.name);
    !(symbol.name.is_empty()
        || matches!(symbol.st_type, elf::STT_SECTION | elf::STT_FILE)
        || is_label && symbol.binding == elf::STB_LOCAL
        || symbol.name.starts_with(b"DW.ref."))
}

fn is_code(section: &Section) -> bool {
    section.flags.contains(elf::SHF_EXECINSTR)
}

/// Whether `name` is that of a standard section, in which a compiler also emits its own constants and tables.
fn is_standard_section_name(name: &[u8]) -> bool {
    [".text", ".rodata", ".data", ".bss", ".tdata", ".tbss"].iter().any(|prefix| has_section_prefix(name, prefix))
}

/// Whether a section called `name` that defines no symbol holds only compiler-generated code or data.
pub(super) fn is_codegen_section_name(name: &[u8]) -> bool {
    let metadata_prefixes = [".eh_frame", ".gcc_except_table", ".llvm_addrsig", ".ARM.attributes"];
    is_standard_section_name(name)
        || name.starts_with(b".debug_")
        || metadata_prefixes.iter().any(|prefix| has_section_prefix(name, prefix))
}
