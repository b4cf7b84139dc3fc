//! Creates the symbols of globals (binding, visibility and type) and resolves aliases.

use std::collections::hash_map::Entry;

use llc_ir::{Compound, Convention, Diagnostic, Global, GlobalId, GlobalKind, Linkage, Result, Visibility};
use object::elf::{self, SymbolOther, SymbolType};
use rustc_hash::FxHashMap;

use super::{Merge, create_unsupported_error};
use crate::model::*;

/// An alias or an ifunc. If `base` is `None`, `offset` is an absolute address.
#[derive(Clone, Copy)]
pub(super) struct Alias {
    pub id: GlobalId,
    pub base: Option<GlobalId>,
    pub offset: u64,
}

impl<'a> Merge<'a> {
    /// Returns the symbol called `name`, creating an undefined symbol if none exists.
    pub(super) fn intern_symbol(&mut self, name: Name<'a>) -> SymbolId {
        match self.symbols_by_name.entry(name) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                let symbol = self.object.symbols.push(Symbol::new_undefined(entry.key().clone()));
                *entry.insert(symbol)
            }
        }
    }

    pub(super) fn declare_globals(&mut self) -> Result<()> {
        for (id, global) in &self.module.globals {
            let next_symbol = self.object.symbols.next_key();
            let symbol = self.intern_symbol(self.plan.get_symbol_name(id).into());
            let is_defined = self.plan.has_definition(id);
            let is_already_defined = symbol != next_symbol && self.object.symbols[symbol].st_type != elf::STT_NOTYPE;
            if is_already_defined && is_defined {
                let name = String::from_utf8_lossy(self.plan.get_symbol_name(id));
                return Err(Diagnostic::new_invalid(global.position, format!("the symbol `{name}` is defined twice")));
            }
            self.symbols.push(symbol);
            if !is_already_defined && !self.plan.is_discarded(id) {
                set_symbol_attributes(&mut self.object.symbols[symbol], global, is_defined);
            }
        }
        Ok(())
    }

    /// Each OpenBSD executable and shared object has its own stack guard.
    pub(super) fn hide_local_stack_guard(&mut self) {
        if self.plan.operating_system == llc_ir::OperatingSystem::OpenBsd
            && let Some(&guard) = self.symbols_by_name.get(b"__guard_local".as_slice())
        {
            self.object.symbols[guard].other = SymbolOther(elf::STV_HIDDEN.0);
        }
    }

    pub(super) fn define_symbol(&mut self, id: GlobalId, location: SymbolLocation, size: u64) {
        let symbol = &mut self.object.symbols[self.symbols[id]];
        (symbol.location, symbol.size) = (location, size);
    }

    pub(super) fn resolve_aliases(&mut self, unresolved_aliases: Vec<Alias>) -> Result<()> {
        let mut pending: FxHashMap<GlobalId, Alias> =
            unresolved_aliases.iter().map(|&alias| (alias.id, alias)).collect();
        let mut chain = Vec::new();
        for first in unresolved_aliases {
            // In a chain of aliases, each base is resolved before its alias.
            let mut next = Some(first.id);
            while let Some(alias) = next.and_then(|id| pending.remove(&id)) {
                chain.push(alias);
                next = alias.base;
            }
            while let Some(alias) = chain.pop() {
                self.resolve_alias(alias)?;
            }
        }
        Ok(())
    }

    fn resolve_alias(&mut self, Alias { id, base, offset }: Alias) -> Result<()> {
        let global = &self.module.globals[id];
        if global.thread_local.is_some() && self.plan.emulates_tls && offset != 0 {
            return Err(create_unsupported_error(global, "emulated TLS does not support an alias with an offset"));
        }
        let base_symbol = base.map(|base| &self.object.symbols[self.symbols[base]]);
        let location = match base_symbol.map_or(SymbolLocation::Absolute(0), |symbol| symbol.location) {
            SymbolLocation::Section(section, start) => SymbolLocation::Section(section, start.wrapping_add(offset)),
            SymbolLocation::Absolute(address) => SymbolLocation::Absolute(address.wrapping_add(offset)),
            SymbolLocation::Common(_) => {
                return Err(create_unsupported_error(global, "ELF does not support an alias of a `common` variable"));
            }
            SymbolLocation::Undefined => {
                return Err(create_unsupported_error(global, "ELF does not support an alias of an undefined symbol"));
            }
        };
        let base_type = base_symbol.map_or(elf::STT_NOTYPE, |symbol| symbol.st_type);
        let mut size = base_symbol.map_or(0, |symbol| symbol.size);
        let mut st_type = elf::STT_GNU_IFUNC;
        if let GlobalKind::Alias { value_type } = global.kind {
            let is_function = matches!(self.module.types.get_compound(value_type), Some(Compound::Function { .. }));
            let keeps_type = !is_function || matches!(base_type, elf::STT_GNU_IFUNC | elf::STT_TLS);
            st_type = if keeps_type { base_type } else { elf::STT_FUNC };
            if !is_function && base_symbol.is_none_or(Symbol::is_private) {
                size = self.module.types.get_alloc_size(value_type);
            }
        }
        self.define_symbol(id, location, size);
        self.object.symbols[self.symbols[id]].st_type = st_type;
        Ok(())
    }
}

fn set_symbol_attributes(symbol: &mut Symbol, global: &Global, is_defined: bool) {
    use Linkage::*;
    symbol.binding = match global.linkage {
        Private | Internal if is_defined => elf::STB_LOCAL,
        LinkOnce | LinkOnceOdr | Weak | WeakOdr | ExternWeak => elf::STB_WEAK,
        // ELF has no thread-local common symbols.
        Common if global.thread_local.is_some() => elf::STB_WEAK,
        External | AvailableExternally | Common | Appending | Private | Internal => elf::STB_GLOBAL,
    };
    let is_available_externally_variable = global.linkage == AvailableExternally && global.as_variable().is_some();
    let visibility = if is_available_externally_variable { Visibility::Default } else { global.visibility };
    symbol.other = SymbolOther(match visibility {
        Visibility::Default => elf::STV_DEFAULT.0,
        Visibility::Hidden => elf::STV_HIDDEN.0,
        Visibility::Protected => elf::STV_PROTECTED.0,
    });
    if global.as_function().is_some_and(|function| function.convention == Convention::AARCH64_VECTOR) {
        symbol.other.0 |= STO_VARIANT_PCS;
    }
    if is_defined {
        symbol.st_type = get_definition_type(global);
        symbol.in_symtab = !symbol.is_private();
    } else {
        symbol.in_symtab |= global.linkage == ExternWeak || visibility != Visibility::Default;
    }
}

/// Returns the initial symbol type of `global`. `resolve_alias` later replaces it for an alias.
fn get_definition_type(global: &Global) -> SymbolType {
    match global.kind {
        GlobalKind::Function(_) => elf::STT_FUNC,
        _ if global.thread_local.is_some() => elf::STT_TLS,
        _ => elf::STT_OBJECT,
    }
}
