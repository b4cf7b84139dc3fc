//! Converts data fixups to relocations, and selects the symbol that each relocation references.

use llc_ir::{GlobalId, Result, fold};
use object::elf;
use rustc_hash::FxHashMap;

use super::{Merge, create_unsupported_error};
use crate::RelocationKind;
use crate::fragment::data::{Fixup, SymbolTerm, SymbolTermKind};
use crate::model::*;

impl Merge<'_> {
    pub(super) fn add_fixup(&mut self, owner: GlobalId, section: SectionId, data_fixup: Fixup) {
        if data_fixup.minus.is_none() && data_fixup.size == 8 && !data_fixup.plus.is_block() {
            self.add_relocation(
                section,
                data_fixup.offset,
                (RelocationKind::Absolute, 8),
                self.get_fixup_target(&data_fixup),
                data_fixup.addend,
            );
        } else {
            self.deferred_fixups.push((owner, section, data_fixup));
        }
    }

    fn get_fixup_target(&self, &Fixup { plus, minus, .. }: &Fixup) -> Target {
        let may_bind = minus.is_some() || self.object.target.binds_absolute_pointers;
        if plus.is_block() || may_bind && self.plan.is_locally_bound(plus.global) {
            Target::Definition(self.symbols[plus.global])
        } else {
            self.get_symbol_target(plus.global)
        }
    }

    pub(super) fn resolve_deferred_fixups(&mut self) -> Result<()> {
        for (owner, section, fixup) in std::mem::take(&mut self.deferred_fixups) {
            self.resolve_fixup(section, fixup)
                .map_err(|reason| create_unsupported_error(&self.module.globals[owner], reason))?;
        }
        Ok(())
    }

    fn resolve_fixup(&mut self, section: SectionId, fixup: Fixup) -> Result<(), String> {
        let Fixup { offset, size, plus, minus, addend } = fixup;
        let get_displacement = |term: SymbolTerm| match term.kind {
            SymbolTermKind::Block(block) => self.get_block_displacement(term.global, block),
            _ => 0,
        };
        let addend = addend.wrapping_add(get_displacement(plus) - minus.map_or(0, get_displacement));
        let get_location = |term: SymbolTerm| self.object.symbols[self.symbols[term.global]].location;
        let (kind, addend) = match (get_location(plus), minus.map(get_location)) {
            (_, None) => (RelocationKind::Absolute, addend),
            (SymbolLocation::Section(first, end), Some(SymbolLocation::Section(second, start))) if first == second => {
                let difference = (end.wrapping_sub(start) as i64).wrapping_add(addend);
                let bits = u32::from(size) * 8;
                if fold::sign_extend(difference as u128, (bits + 1).min(64)) != difference.into() {
                    return Err(format!("address difference {difference} does not fit in {bits} bits"));
                }
                self.object.sections[section].contents.patch_bytes(offset, &difference.to_le_bytes()[..size.into()]);
                return Ok(());
            }
            (_, Some(SymbolLocation::Section(base, start))) if base == section => {
                let through_plt = plus.kind == SymbolTermKind::PltEntry && size == 4;
                let kind = if through_plt { RelocationKind::RelativeToPlt } else { RelocationKind::Relative };
                (kind, addend.wrapping_add(offset.wrapping_sub(start) as i64))
            }
            _ => {
                return Err(
                    "ELF can subtract only an address in the same section as the left operand or the relocated field"
                        .into(),
                );
            }
        };
        let r_type = self.object.target.find_relocation_type(kind, size);
        let r_type = r_type.ok_or_else(|| format!("ELF has no relocation for an address of {} bits", size * 8))?;
        let target = self.get_fixup_target(&fixup);
        self.object.sections[section].relocations.push(Relocation { offset, r_type, target, addend });
        Ok(())
    }

    /// Replaces private symbols with section symbols where equivalent, and sets `in_symtab` on every symbol that is
    /// still referenced.
    pub(super) fn bind_relocations(&mut self, sections: impl Iterator<Item = SectionId>) {
        let mut local_aliases = FxHashMap::default();
        for id in sections {
            let mut relocations = std::mem::take(&mut self.object.sections[id].relocations);
            for relocation in &mut relocations {
                self.bind_relocation(id, relocation, &mut local_aliases);
            }
            relocations.sort_by_key(|relocation| relocation.offset);
            self.object.sections[id].relocations = relocations;
        }
    }

    /// Must run last, because earlier steps treat every symbol with a type as defined.
    pub(super) fn mark_undefined_thread_locals(&mut self) {
        for (id, global) in &self.module.globals {
            let symbol = &mut self.object.symbols[self.symbols[id]];
            if global.thread_local.is_some() && !self.plan.emulates_tls && symbol.location == SymbolLocation::Undefined
            {
                symbol.st_type = elf::STT_TLS;
            }
        }
    }

    fn bind_relocation(
        &mut self,
        owner: SectionId,
        relocation: &mut Relocation,
        local_aliases: &mut FxHashMap<SymbolId, SymbolId>,
    ) {
        let Object { target, sections, symbols, groups, .. } = &mut self.object;
        let (Target::Symbol(mut id) | Target::Definition(mut id)) = relocation.target else { return };
        let symbol = &symbols[id];
        // A reference from outside a comdat must use a symbol, so that it resolves to the copy that the linker retains.
        let may_be_discarded = |section: SectionId| {
            let group = sections[section].header.group;
            group != sections[owner].header.group && group.is_some_and(|group| groups[group].is_comdat)
        };
        let binds_to_definition = relocation.target == Target::Definition(id) && symbol.binding != elf::STB_LOCAL;
        if let SymbolLocation::Section(section, offset) = symbol.location
            && (binds_to_definition && !may_be_discarded(section) || symbol.is_private())
        {
            // The linker identifies an entry of a mergeable section only by the section and the addend.
            let has_mergeable_addend =
                relocation.addend != 0 && sections[section].header.flags.contains(elf::SHF_MERGE);
            let is_regular_symbol = !matches!(symbol.st_type, elf::STT_GNU_IFUNC | elf::STT_TLS);
            if is_regular_symbol && !has_mergeable_addend && (target.needs_only_address)(relocation.r_type) {
                relocation.target = Target::Section(section);
                relocation.addend = relocation.addend.wrapping_add(offset as i64);
                return;
            }
            if binds_to_definition {
                id = *local_aliases.entry(id).or_insert_with(|| {
                    let name = [b".L", &*symbols[id].name, b"$local"].concat().into();
                    symbols.push(Symbol { name, binding: elf::STB_LOCAL, ..symbols[id].clone() })
                });
            }
        }
        symbols[id].in_symtab = true;
        relocation.target = Target::Symbol(id);
    }
}
