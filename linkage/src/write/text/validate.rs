//! Rejects an object that assembly cannot express.

use llc_ir::{Diagnostic, Position, Result};
use rustc_hash::FxHashSet;

use super::buffer::is_identifier;
use super::data::find_data_directive;
use super::symbols::{RETAINED_PREFIX, is_generated_label, is_generated_mapping_symbol};
use crate::Plan;
use crate::model::*;

impl Object<'_> {
    /// Fails if an assembler would drop or alter one of the object's names, or lacks one of its relocation types.
    pub fn validate_assembly(&self, plan: &Plan) -> Result<()> {
        let module = plan.module;
        let assembly_position = module.assembly.first().map_or(Position::NONE, |line| line.0);
        let (position, message) = if let Some(name) = find_invalid_name(self) {
            let owner = module.globals.iter().find(|&(id, global)| {
                let comdat_name = global.comdat.map(|comdat| &*module.comdats[comdat].name);
                [Some(plan.get_symbol_name(id)), global.section.as_deref(), comdat_name].contains(&Some(name))
            });
            let position = owner.map_or(assembly_position, |(_, global)| global.position);
            (position, format!("assembly cannot spell the name `{}`", name.escape_ascii()))
        } else if let Some(Relocation { r_type, .. }) = self.iter_relocations().find(|relocation| {
            find_data_directive(self, relocation).is_none() && self.get_relocation_name(relocation).is_none()
        }) {
            (assembly_position, format!("unknown relocation type {}: `.reloc` requires its name", r_type.0))
        } else {
            return Ok(());
        };
        Err(Diagnostic::new_unsupported(position, message).with_help("write an object instead, with `-filetype=obj`"))
    }
}

fn find_invalid_name<'a>(object: &'a Object) -> Option<&'a Name<'a>> {
    let section_names: FxHashSet<&[u8]> = object.sections.values().map(|section| &*section.header.name).collect();
    let is_unrepresentable = |name: &[u8]| name.contains(&b'\n') || str::from_utf8(name).is_err();
    // An assembler would take these for the location counter, a register, a section or one of its own symbols.
    let is_ambiguous = |symbol: &Symbol| {
        matches!(&*symbol.name, b"." | b".text" | b".data" | b".bss")
            || section_names.contains(&*symbol.name)
            || is_generated_label(&symbol.name)
            || symbol.name.strip_prefix(RETAINED_PREFIX.as_bytes()).is_some_and(|name| name.starts_with(b".L"))
            || symbol.name.strip_prefix(b"%").is_some_and(is_identifier)
            || object.target.has_mapping_symbols
                && is_mapping_symbol(&symbol.name)
                && !is_generated_mapping_symbol(object, symbol)
    };
    let symbols = object.symbols.values().filter(|symbol| symbol.in_symtab);
    let mut invalid_symbols =
        symbols.filter(|symbol| is_unrepresentable(&symbol.name) || !symbol.is_private() && is_ambiguous(symbol));
    // In a `.section` directive, GNU `as` interprets escape sequences and clang does not.
    let signatures = object.groups.values().map(|group| &object.symbols[group.signature].name);
    let mut directive_names = object.sections.values().map(|section| &section.header.name).chain(signatures);
    let needs_escape = |name: &&Name| is_unrepresentable(name) || name.contains(&b'\\') || name.contains(&b'"');
    invalid_symbols.next().map(|symbol| &symbol.name).or_else(|| directive_names.find(needs_escape))
}
