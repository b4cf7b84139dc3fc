//! The ELF and assembly writers for an [`Object`].

mod binary;
mod text;

use crate::model::{Object, Relocation, Section, SectionId, SymbolLocation, Target};

impl Object<'_> {
    pub fn iter_undefined_symbols(&self) -> impl Iterator<Item = &[u8]> {
        let symbols =
            self.symbols.values().filter(|symbol| symbol.in_symtab && symbol.location == SymbolLocation::Undefined);
        symbols.map(|symbol| &*symbol.name)
    }

    fn iter_relocations(&self) -> impl Iterator<Item = &Relocation> {
        self.sections.values().flat_map(|section| &section.relocations)
    }

    fn get_relocation_name(&self, relocation: &Relocation) -> Option<&'static str> {
        (self.target.get_relocation_name)(relocation.r_type)
    }

    /// Returns the section that the `SHF_LINK_ORDER` section `section` is linked to.
    fn get_linked_section(&self, section: &Section) -> Option<SectionId> {
        match section.link? {
            Target::Section(id) => Some(id),
            Target::Symbol(symbol) | Target::Definition(symbol) => match self.symbols[symbol].location {
                SymbolLocation::Section(id, _) => Some(id),
                _ => None,
            },
            Target::Null => None,
        }
    }
}
