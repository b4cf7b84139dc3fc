//! Imports the sections, symbols, groups and relocations of the system assembler's output into the merged object.

use llc_ir::{Align, Diagnostic, GlobalId, Position, Result};
use object::elf::{self, FileHeader64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, Rela, SectionHeader as _, SectionTable, Sym, SymbolTable};
use object::{LittleEndian, SectionIndex, SymbolIndex};

use super::Merge;
use super::assembly::PlaceholderSection;
use crate::model::*;

type Header = FileHeader64<LittleEndian>;
const LE: LittleEndian = LittleEndian;

/// A symbol that assembly defines at `offset` from the IR symbol `base`, which may not have a location yet.
pub(super) struct AssembledAlias {
    symbol: SymbolId,
    base: SymbolId,
    offset: u64,
}

enum ImportError {
    Malformed(String),
    Unsupported(Box<Diagnostic>),
}

impl From<object::Error> for ImportError {
    fn from(error: object::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

struct Importer<'m, 'a, 'd> {
    merge: &'m mut Merge<'a>,
    data: &'d [u8],
    sections: SectionTable<'d, Header>,
    symbols: SymbolTable<'d, Header>,
    /// The target and offset in the merged object of each input section and each input symbol.
    section_starts: Vec<(Target, u64)>,
    symbol_targets: Vec<(Target, u64)>,
    aliases: Vec<AssembledAlias>,
}

impl Merge<'_> {
    pub(super) fn import_object(&mut self, data: &[u8], position: Position) -> Result<Vec<AssembledAlias>> {
        Importer::import_all(self, data).map_err(|error| match error {
            ImportError::Malformed(reason) => {
                Diagnostic::new_unsupported(position, format!("cannot import the assembler output: {reason}"))
            }
            ImportError::Unsupported(diagnostic) => diagnostic,
        })
    }

    pub(super) fn resolve_assembled_aliases(&mut self, aliases: Vec<AssembledAlias>) {
        for AssembledAlias { symbol, base, offset } in aliases {
            let Symbol { location, st_type, size, .. } = self.object.symbols[base];
            let symbol = &mut self.object.symbols[symbol];
            symbol.location = match location {
                SymbolLocation::Section(section, start) => SymbolLocation::Section(section, start.wrapping_add(offset)),
                other => other,
            };
            if symbol.st_type == elf::STT_NOTYPE {
                symbol.st_type = st_type;
            }
            if symbol.size == 0 {
                symbol.size = size;
            }
        }
    }
}

impl<'a, 'd> Importer<'_, 'a, 'd> {
    fn import_all(merge: &mut Merge<'a>, data: &'d [u8]) -> Result<Vec<AssembledAlias>, ImportError> {
        let header = Header::parse(data)?;
        if header.e_machine(header.endian()?) != merge.object.target.machine {
            return Err(ImportError::Malformed(format!(
                "`e_machine` is {}, expected {}",
                header.e_machine(LE).0,
                merge.object.target.machine.0
            )));
        }
        let sections = header.sections(LE, data)?;
        let symbols = sections.symbols(LE, data, elf::SHT_SYMTAB)?;
        let (section_starts, symbol_targets, aliases) = Default::default();
        let mut importer = Importer { merge, data, sections, symbols, section_starts, symbol_targets, aliases };
        let groups = importer.import_groups()?;
        for (section, group) in sections.iter().zip(groups) {
            let start = importer.import_section(section, group)?;
            importer.section_starts.push(start);
        }
        for (index, symbol) in symbols.enumerate() {
            let target = importer.import_symbol(index, symbol)?;
            importer.symbol_targets.push(target);
        }
        for (index, section) in sections.enumerate().skip(1) {
            importer.import_section_link(index, section)?;
            importer.import_relocations(section)?;
        }
        if !importer.merge.assembly.naked.is_empty() {
            return Err(ImportError::Malformed("missing code section for a naked function".into()));
        }
        Ok(importer.aliases)
    }

    fn parse_placeholder(&self, name: &[u8]) -> Option<PlaceholderSection> {
        PlaceholderSection::parse_name(name, self.merge.module.globals.len(), self.merge.object.symbols.len())
    }

    fn get_section_placeholder(&self, index: SectionIndex) -> Result<Option<PlaceholderSection>, ImportError> {
        Ok(self.parse_placeholder(self.sections.section_name(LE, self.sections.section(index)?)?))
    }

    /// Returns the output group of each input section.
    fn import_groups(&mut self) -> Result<Vec<Option<GroupId>>, ImportError> {
        let mut groups = vec![None; self.sections.len()];
        for section in self.sections.iter() {
            let Some((flags, members)) = section.group(LE, self.data)? else { continue };
            let name = crate::inspect::get_group_signature(&self.sections, &self.symbols, section, LE)?;
            let group = match name.strip_suffix(b".group").and_then(|name| self.parse_placeholder(name)) {
                Some(PlaceholderSection::Function(id)) => self.merge.get_comdat_group(&self.merge.module.globals[id]),
                _ => {
                    let signature = self.merge.intern_symbol(name.to_vec().into());
                    Some(self.merge.intern_group(signature, flags.contains(elf::GRP_COMDAT)))
                }
            };
            for member in members {
                if let Some(slot) = groups.get_mut(member.get(LE) as usize) {
                    *slot = group;
                }
            }
        }
        Ok(groups)
    }

    fn import_section(
        &mut self,
        section: &SectionHeader64<LittleEndian>,
        group: Option<GroupId>,
    ) -> Result<(Target, u64), ImportError> {
        let (name, sh_type) = (self.sections.section_name(LE, section)?, section.sh_type(LE));
        let (bytes, size) = (section.data(LE, self.data)?, section.sh_size(LE));
        let align = Align::from_min_bytes(section.sh_addralign(LE));
        if crate::inspect::is_structural(sh_type) {
            return Ok((Target::Null, 0));
        }
        let id = match self.parse_placeholder(name) {
            Some(PlaceholderSection::Declaration(_)) => return Ok((Target::Null, 0)),
            Some(PlaceholderSection::Definition(id)) => return Ok((self.merge.get_symbol_target(id), 0)),
            Some(PlaceholderSection::Function(id)) => return self.import_naked_function(id, bytes, align),
            Some(PlaceholderSection::Template(index)) => {
                let template = self.merge.assembly.templates.get(index as usize).cloned();
                let location =
                    template.and_then(|(id, range)| Some((self.merge.code_starts[id.as_u32() as usize]?, range)));
                match location
                    .ok_or_else(|| ImportError::Malformed(format!("reserved section name used for template {index}")))?
                {
                    // The template is unreachable, but may define symbols.
                    ((section, _), None) => section,
                    ((section, start), Some(range)) if range.len() == bytes.len() => {
                        let offset = start + u64::from(range.start);
                        self.merge.object.sections[section].contents.patch_bytes(offset, bytes);
                        return Ok((Target::Section(section), offset));
                    }
                    _ => {
                        return Err(ImportError::Malformed(
                            "the size of a template depends on a symbol of the module".into(),
                        ));
                    }
                }
            }
            None if name == b".eh_frame" => {
                let eh_frame = self.merge.get_eh_frame_section();
                return Ok((Target::Section(eh_frame), self.merge.append_bytes(eh_frame, bytes.to_vec())));
            }
            None => {
                let flags = section.sh_flags(LE).without(elf::SHF_GROUP);
                let entry_size = if flags.contains(elf::SHF_MERGE) { section.sh_entsize(LE) } else { 0 };
                let header = SectionHeader { name: name.to_vec().into(), sh_type, flags, entry_size, group };
                if flags.contains(elf::SHF_LINK_ORDER) {
                    self.merge.create_section(header)
                } else {
                    self.merge.intern_section(header)
                }
            }
        };
        let start = self.merge.align_section(id, align);
        if bytes.is_empty() {
            self.merge.append_contents(id, Contents::new_zeroed(size));
        } else {
            self.merge.append_bytes(id, bytes.to_vec());
        }
        Ok((Target::Section(id), start))
    }

    fn import_naked_function(&mut self, id: GlobalId, code: &[u8], align: Align) -> Result<(Target, u64), ImportError> {
        let function = self.merge.assembly.naked.remove(&id);
        let mut function = function
            .ok_or_else(|| ImportError::Malformed(format!("reserved section name used for global {}", id.as_u32())))?;
        (function.code.bytes, function.code.alignment) = (code.to_vec(), align.to_bytes() as u32);
        let (section, start) = self.merge.emit_code(id, &mut function).map_err(ImportError::Unsupported)?;
        Ok((Target::Section(section), start))
    }

    fn get_section_start(&self, section: SectionIndex) -> Result<(Target, u64), ImportError> {
        self.sections.section(section)?;
        Ok(self.section_starts[section.0])
    }

    fn import_symbol(
        &mut self,
        index: SymbolIndex,
        input_symbol: &Sym64<LittleEndian>,
    ) -> Result<(Target, u64), ImportError> {
        let (name, value) = (self.symbols.symbol_name(LE, input_symbol)?, input_symbol.st_value(LE));
        let start = self
            .symbols
            .symbol_section(LE, input_symbol, index)?
            .map(|section| self.get_section_start(section))
            .transpose()?;
        if name.is_empty() || matches!(input_symbol.st_type(), elf::STT_SECTION | elf::STT_FILE) {
            return Ok(start.unwrap_or((Target::Null, 0)));
        }
        let location = match start {
            Some((Target::Section(section), start)) => SymbolLocation::Section(section, start.wrapping_add(value)),
            Some((Target::Null, _)) => return Ok((Target::Null, 0)),
            None if input_symbol.is_common(LE) => SymbolLocation::Common(Align::from_min_bytes(value)),
            None if input_symbol.is_absolute(LE) => SymbolLocation::Absolute(value),
            _ => SymbolLocation::Undefined,
        };
        let id = if is_mapping_symbol(name) {
            self.merge.object.symbols.push(Symbol::new_undefined(name.to_vec().into()))
        } else {
            self.resolve_symbol_name(name, input_symbol.is_undefined(LE))
        };
        let is_alias = matches!(start, Some((Target::Symbol(base), _)) if base != id);
        if let Some((Target::Symbol(base), _)) = start.filter(|_| is_alias) {
            self.aliases.push(AssembledAlias { symbol: id, base, offset: value });
        }
        let output_symbol = &mut self.merge.object.symbols[id];
        if location != SymbolLocation::Undefined || is_alias {
            if output_symbol.location != SymbolLocation::Undefined {
                let name = String::from_utf8_lossy(name);
                return Err(ImportError::Malformed(format!(
                    "symbol `{name}` is defined in both the IR and the assembly"
                )));
            }
            (output_symbol.location, output_symbol.st_type, output_symbol.size) =
                (location, input_symbol.st_type(), input_symbol.st_size(LE));
            // A local label keeps weak binding if the IR declares it weak.
            if output_symbol.binding != elf::STB_WEAK || input_symbol.st_bind() != elf::STB_LOCAL {
                output_symbol.binding = input_symbol.st_bind();
            }
            output_symbol.in_symtab = !output_symbol.is_private();
        } else {
            if input_symbol.st_bind() == elf::STB_WEAK || start.is_some() && output_symbol.binding == elf::STB_LOCAL {
                output_symbol.binding = input_symbol.st_bind();
            }
            if output_symbol.st_type == elf::STT_NOTYPE || input_symbol.st_type() == elf::STT_GNU_IFUNC {
                output_symbol.st_type = input_symbol.st_type();
            }
            output_symbol.in_symtab |= output_symbol.binding != elf::STB_LOCAL;
        }
        if input_symbol.st_other().0 != 0 {
            (output_symbol.other, output_symbol.in_symtab) = (input_symbol.st_other(), !output_symbol.is_private());
        }
        Ok((Target::Symbol(id), 0))
    }

    /// Resolves `name` to an output symbol. Assembly may refer to a private global by its IR name, without the `.L`
    /// prefix.
    fn resolve_symbol_name(&mut self, name: &[u8], is_undefined: bool) -> SymbolId {
        let by_name = &self.merge.symbols_by_name;
        let find_private_symbol = || by_name.get(&*[b".L", name].concat()).filter(|_| is_undefined);
        by_name
            .get(name)
            .or_else(find_private_symbol)
            .copied()
            .unwrap_or_else(|| self.merge.intern_symbol(name.to_vec().into()))
    }

    fn import_section_link(
        &mut self,
        index: SectionIndex,
        section: &SectionHeader64<LittleEndian>,
    ) -> Result<(), ImportError> {
        if let (Target::Section(id), _) = self.get_section_start(index)?
            && section.sh_flags(LE).contains(elf::SHF_LINK_ORDER)
        {
            self.merge.object.sections[id].link = self.section_starts.get(section.link(LE).0).map(|start| start.0);
        }
        Ok(())
    }

    fn import_relocations(&mut self, section: &SectionHeader64<LittleEndian>) -> Result<(), ImportError> {
        let Some((entries, _)) = section.rela(LE, self.data)? else { return Ok(()) };
        let (owner, placeholder) =
            (self.get_section_start(section.info_link(LE))?, self.get_section_placeholder(section.info_link(LE))?);
        for entry in entries {
            let symbol_target = self.symbol_targets.get(entry.r_sym(LE, false) as usize);
            let &(target, target_offset) = symbol_target.ok_or_else(|| {
                ImportError::Malformed(format!("relocation symbol index {} is out of range", entry.r_sym(LE, false)))
            })?;
            if let (Target::Section(id), start) = owner {
                let (offset, r_type) = (start + entry.r_offset(LE), entry.r_type(LE, false));
                let addend = entry.r_addend(LE).wrapping_add(target_offset as i64);
                self.merge.object.sections[id].relocations.push(Relocation { offset, r_type, target, addend });
            } else if let (Some(PlaceholderSection::Declaration(declared)), Target::Symbol(actual)) =
                (placeholder, target)
            {
                let symbols = &mut self.merge.object.symbols;
                if symbols[declared].location == SymbolLocation::Undefined
                    && symbols[actual].location == SymbolLocation::Undefined
                {
                    symbols[declared] = Symbol { in_symtab: symbols[declared].in_symtab, ..symbols[actual].clone() };
                    // The reference from the placeholder section must not add `actual` to the symbol table.
                    symbols[actual].in_symtab &= actual == declared;
                }
            }
        }
        Ok(())
    }
}
