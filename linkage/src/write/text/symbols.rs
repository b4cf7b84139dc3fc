//! Selects the spelling of each symbol and of each relocation target.

use cranelift_entity::{EntitySet, SecondaryMap};
use object::elf;
use rustc_hash::FxHashMap;

use super::buffer::TextBuffer;
use super::data::find_data_directive;
use super::functions::FunctionIndex;
use crate::model::*;

/// Prefixes a private symbol that must reach the symbol table: assemblers omit a name that starts with `.L`.
pub(super) const RETAINED_PREFIX: &str = "llc_rs";
const LOCAL_ALIAS_SUFFIX: &str = "$local";
/// The greatest distance in bytes from a relocated field to the address that it is relative to.
const MAX_ADDEND_BIAS: i64 = 8;

pub(super) struct SymbolNames<'a> {
    object: &'a Object<'a>,
    pub functions: FunctionIndex<'a>,
    /// The private symbols that are printed under their own names, and so become temporary labels.
    temporary_labels: EntitySet<SymbolId>,
    /// The symbols that can stand for an address in each section, sorted by offset.
    anchors: SecondaryMap<SectionId, Vec<(i64, SymbolId)>>,
    /// The global symbols among `anchors` that some relocation may be expressed with.
    local_aliases: EntitySet<SymbolId>,
}

impl<'a> SymbolNames<'a> {
    pub fn new(object: &'a Object<'a>) -> Self {
        let functions = FunctionIndex::new(&object.functions);
        let mut retained = EntitySet::new();
        object.groups.values().for_each(|group| _ = retained.insert(group.signature));
        for (id, section) in &object.sections {
            for relocation in &section.relocations {
                // A `.reloc` directive would replace a temporary label with its section symbol.
                if let Target::Symbol(symbol) = relocation.target
                    && object.symbols[symbol].is_private()
                    && find_data_directive(object, relocation).is_none()
                    && !((object.target.needs_only_address)(relocation.r_type)
                        && functions.is_generated_code(id, relocation.offset))
                {
                    retained.insert(symbol);
                }
            }
        }
        let mut label_counts: FxHashMap<&[u8], usize> = FxHashMap::default();
        let labels = object.symbols.values().filter(|symbol| symbol.name.starts_with(b".L"));
        labels.for_each(|symbol| *label_counts.entry(&symbol.name).or_default() += 1);

        let (temporary_labels, anchors, local_aliases) = Default::default();
        let mut names = Self { object, functions, temporary_labels, anchors, local_aliases };
        for (id, symbol) in &object.symbols {
            let SymbolLocation::Section(section, offset) = symbol.location else { continue };
            let is_anchor = match symbol.binding {
                _ if matches!(symbol.st_type, elf::STT_GNU_IFUNC | elf::STT_TLS)
                    || !is_plain_name(object, &symbol.name) =>
                {
                    false
                }
                _ if symbol.is_private() => {
                    !retained.contains(id) && !is_generated_label(&symbol.name) && label_counts[&*symbol.name] == 1
                }
                elf::STB_LOCAL => symbol.in_symtab,
                _ => {
                    let alias = [b".L", &*symbol.name, LOCAL_ALIAS_SUFFIX.as_bytes()].concat();
                    symbol.in_symtab && !label_counts.contains_key(&*alias)
                }
            };
            if is_anchor {
                names.anchors[section].push((offset as i64, id));
                if symbol.is_private() {
                    names.temporary_labels.insert(id);
                }
            }
        }
        // Of several symbols at one offset, the last is used.
        let get_order = |&(offset, id): &(i64, SymbolId)| {
            (offset, object.symbols[id].size, object.symbols[id].binding == elf::STB_LOCAL, id)
        };
        names.anchors.values_mut().for_each(|anchors| anchors.sort_unstable_by_key(get_order));
        names.collect_local_aliases();
        names
    }

    fn collect_local_aliases(&mut self) {
        let object = self.object;
        let is_symbolic =
            |section: &&Section| section.header.flags.contains(elf::SHF_ALLOC) && *section.header.name != *b".eh_frame";
        for relocation in object.sections.values().filter(is_symbolic).flat_map(|section| &section.relocations) {
            let Target::Section(section) = relocation.target else { continue };
            let anchors = &self.anchors[section];
            let count_until = |address: i64| anchors.partition_point(|anchor| anchor.0 <= address);
            let first = count_until(relocation.addend).saturating_sub(1);
            for &(offset, id) in &anchors[first..count_until(relocation.addend.saturating_add(MAX_ADDEND_BIAS))] {
                let symbol = &object.symbols[id];
                if symbol.binding != elf::STB_LOCAL
                    && relocation.addend < offset.saturating_add(symbol.size.max(1) as i64)
                {
                    self.local_aliases.insert(id);
                }
            }
        }
    }

    pub fn iter_local_aliases(&self) -> impl Iterator<Item = (SectionId, i64, SymbolId)> {
        let anchors = self
            .anchors
            .iter()
            .flat_map(|(section, anchors)| anchors.iter().map(move |&(offset, id)| (section, offset, id)));
        anchors.filter(|anchor| self.local_aliases.contains(anchor.2))
    }

    /// Whether symbol `id` is defined or declared in the output. Assemblers generate their own mapping symbols.
    pub fn is_printed(&self, id: SymbolId) -> bool {
        let symbol = &self.object.symbols[id];
        self.is_temporary_label(id) || symbol.in_symtab && !is_generated_mapping_symbol(self.object, symbol)
    }

    pub fn is_temporary_label(&self, id: SymbolId) -> bool {
        self.temporary_labels.contains(id)
    }

    pub fn write_symbol<'t>(&self, text: &'t mut TextBuffer, id: SymbolId) -> &'t mut TextBuffer {
        let symbol = &self.object.symbols[id];
        text.write_name(
            if symbol.is_private() && !self.is_temporary_label(id) { RETAINED_PREFIX } else { "" },
            &symbol.name,
        )
    }

    pub fn write_local_alias<'t>(&self, text: &'t mut TextBuffer, id: SymbolId) -> &'t mut TextBuffer {
        text.write_str(".L").write_bytes(&self.object.symbols[id].name).write_str(LOCAL_ALIAS_SUFFIX)
    }

    /// Whether the target of `relocation` can be the operand of an instruction.
    pub fn has_plain_name(&self, relocation: &Relocation) -> bool {
        match relocation.target {
            Target::Symbol(id) | Target::Definition(id) => is_plain_name(self.object, &self.object.symbols[id].name),
            Target::Section(_) => true,
            Target::Null => false,
        }
    }

    /// Returns the symbol that contains `address` of `section`, and the offset from it.
    fn find_anchor(&self, section: SectionId, address: i64) -> Option<(SymbolId, i64)> {
        let anchors = &self.anchors[section];
        let &(offset, id) = anchors[..anchors.partition_point(|anchor| anchor.0 <= address)].last()?;
        let (symbol, distance) = (&self.object.symbols[id], address.checked_sub(offset)?);
        let has_label = symbol.binding == elf::STB_LOCAL || self.local_aliases.contains(id);
        (has_label && (distance as u64) < symbol.size.max(1)).then_some((id, distance))
    }

    /// Writes the target of `relocation`, plus its addend and `addend_bias`, in terms of the nearest symbol.
    pub fn write_operand<'t>(
        &self,
        text: &'t mut TextBuffer,
        relocation: &Relocation,
        addend_bias: i64,
    ) -> &'t mut TextBuffer {
        let address = relocation.addend.wrapping_add(addend_bias);
        if let Target::Section(section) = relocation.target
            && !self.object.sections[section].header.flags.contains(elf::SHF_MERGE)
            && let Some((id, distance)) = self.find_anchor(section, address)
        {
            let is_local = self.object.symbols[id].binding == elf::STB_LOCAL;
            return if is_local { self.write_symbol(text, id) } else { self.write_local_alias(text, id) }
                .write_addend(distance);
        }
        if let Target::Section(section) = relocation.target
            && let Some((label, distance)) = self.functions.find_data_label(section, address as u64)
        {
            return label.write_name(text).write_addend(distance as i64);
        }
        self.write_target(text, relocation, addend_bias)
    }

    /// As [`Self::write_operand`], but in terms of the symbol or section that `relocation` names.
    pub fn write_target<'t>(
        &self,
        text: &'t mut TextBuffer,
        relocation: &Relocation,
        addend_bias: i64,
    ) -> &'t mut TextBuffer {
        let address = relocation.addend.wrapping_add(addend_bias);
        match relocation.target {
            // The linker identifies an entry of a mergeable section by its label, and applies the offset afterwards.
            Target::Section(id) if self.object.sections[id].header.flags.contains(elf::SHF_MERGE) => {
                match self.find_entry_label(id, relocation.addend) {
                    Some(symbol) => self.write_symbol(text, symbol),
                    None => text.write_offset_label(id, relocation.addend),
                }
                .write_addend(addend_bias)
            }
            Target::Section(id) => text.write_section_label(id).write_addend(address),
            Target::Symbol(id) | Target::Definition(id) => self.write_symbol(text, id).write_addend(address),
            Target::Null => text.write_decimal(address),
        }
    }

    /// Returns the temporary label at `offset` of the mergeable section `section`.
    pub fn find_entry_label(&self, section: SectionId, offset: i64) -> Option<SymbolId> {
        self.find_anchor(section, offset)
            .filter(|&(id, distance)| distance == 0 && self.is_temporary_label(id))
            .map(|anchor| anchor.0)
    }
}

/// Whether every assembler parses `name` as a symbol in every operand.
fn is_plain_name(object: &Object, name: &[u8]) -> bool {
    super::buffer::is_identifier(name) && name != b"_GLOBAL_OFFSET_TABLE_" && !(object.target.is_operand_keyword)(name)
}

/// Whether `name` has the form of a label of a section, an offset, a block, a constant or a jump table.
pub(super) fn is_generated_label(name: &[u8]) -> bool {
    let has_number = |prefix: &&str| matches!(name.strip_prefix(prefix.as_bytes()), Some([b'0'..=b'9', ..]));
    [".L", ".LBB", ".LCPI", ".LJTI"].iter().any(has_number)
}

pub(super) fn is_generated_mapping_symbol(object: &Object, symbol: &Symbol) -> bool {
    object.target.has_mapping_symbols
        && (symbol.binding, symbol.st_type) == (elf::STB_LOCAL, elf::STT_NOTYPE)
        && is_mapping_symbol(&symbol.name)
}
