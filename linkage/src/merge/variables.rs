//! Emits variables and the constructor and destructor arrays.

use llc_ir::{Align, Attachment, Compound, Global, GlobalId, Linkage, RelocationModel, Result, Variable};
use object::elf;

use super::section_selection::SectionKind;
use super::{Merge, create_unsupported_error, get_pointer_align};
use crate::fragment::Structor;
use crate::fragment::data::{ConstantData, Fixup, SymbolTermKind};
use crate::model::*;

impl Merge<'_> {
    pub(super) fn emit_variable(&mut self, id: GlobalId, mut data: ConstantData) -> Result<()> {
        let global = &self.module.globals[id];
        let variable = global.as_variable().expect("a data fragment must belong to a variable");
        let align = self.compute_variable_alignment(global, variable);
        if global.thread_local.is_some() && self.plan.emulates_tls {
            self.emit_emulated_thread_local(id, data, align);
            return Ok(());
        }
        if global.linkage == Linkage::Common && global.thread_local.is_none() {
            self.define_symbol(id, SymbolLocation::Common(align), data.contents.size.max(1));
            return Ok(());
        }
        let section = self.select_section(id, self.classify_variable(global, variable, &data, align))?;
        let Section { header, contents, .. } = &self.object.sections[section];
        if header.sh_type == elf::SHT_NOBITS && !data.is_zero() {
            return Err(create_unsupported_error(
                global,
                format_args!("`{}` can hold only zeros", String::from_utf8_lossy(&header.name)),
            ));
        }
        if contents.size >= 1 << 62 {
            return Err(create_unsupported_error(
                global,
                format_args!("section size of {} bytes exceeds the address space", contents.size),
            ));
        }
        if *header.name == *b".bss" && global.linkage.is_local() && global.section.is_none() {
            data.contents.size = data.contents.size.max(1); // llc emits these as local common symbols, with a minimum size of 1.
        }
        let size = data.contents.size;
        self.align_section(section, align);
        let offset = self.append_data(id, section, data);
        self.define_symbol(id, SymbolLocation::Section(section, offset), size);
        Ok(())
    }

    fn compute_variable_alignment(&self, global: &Global, variable: &Variable) -> Align {
        let natural = self.module.types.get_alignments(variable.value_type);
        match global.align {
            // Use exactly `align` in an explicit section: extra padding would change a user-defined layout.
            Some(align) if global.section.is_some() => align,
            Some(align) => align.max(natural.abi),
            None if self.module.types.get_store_size(variable.value_type) > 16 => {
                natural.preferred.max(Align::from_min_bytes(16))
            }
            None => natural.preferred,
        }
    }

    fn classify_variable(
        &self,
        global: &Global,
        variable: &Variable,
        data: &ConstantData,
        align: Align,
    ) -> SectionKind {
        let is_bss = data.is_zero() && !variable.constant && global.section.is_none();
        if global.thread_local.is_some() {
            if is_bss { SectionKind::ThreadBss } else { SectionKind::ThreadData }
        } else if is_bss {
            SectionKind::Bss
        } else if global.section.is_some() && global.find_attachment(Attachment::Exclude).is_some() {
            SectionKind::Excluded
        } else if !variable.constant {
            SectionKind::Data
        } else if data.fixups.is_empty() && global.unnamed_addr {
            self.classify_mergeable_constant(variable, data, align)
        } else if self.plan.relocation_model == RelocationModel::Pic
            && data.fixups.iter().any(|fixup| self.needs_dynamic_relocation(fixup))
        {
            SectionKind::RelRo
        } else {
            SectionKind::ReadOnly
        }
    }

    fn classify_mergeable_constant(&self, variable: &Variable, data: &ConstantData, align: Align) -> SectionKind {
        if let Some(Compound::Array { element, .. }) = self.module.types.get_compound(variable.value_type)
            && let Some(bits @ (8 | 16 | 32)) = element.get_int_width()
            && data.is_c_string(bits as usize / 8)
        {
            return SectionKind::MergeableStrings(u64::from(bits / 8), align);
        }
        match data.contents.size {
            size @ (4 | 8 | 16 | 32) => SectionKind::MergeableConstants(size),
            _ => SectionKind::ReadOnly,
        }
    }

    fn needs_dynamic_relocation(&self, fixup: &Fixup) -> bool {
        let is_local = |global| self.module.globals[global].dso_local;
        let plus_is_local = fixup.plus.kind == SymbolTermKind::PltEntry || is_local(fixup.plus.global);
        !fixup.minus.is_some_and(|minus| plus_is_local && is_local(minus.global))
    }

    /// Emits a weak definition of `llvm_gc_root_chain` if a function uses the `shadow-stack` GC strategy.
    pub(super) fn emit_gc_root_chain(&mut self) {
        let mut functions = self.module.globals.values().filter_map(Global::as_function);
        if !functions.any(|function| function.gc.as_deref() == Some("shadow-stack")) {
            return;
        }
        let id = self.intern_symbol(b"llvm_gc_root_chain".into());
        if self.object.symbols[id].location == SymbolLocation::Undefined {
            let bss = self.intern_section(SectionHeader::new(".bss", elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE));
            self.align_section(bss, get_pointer_align());
            let location = SymbolLocation::Section(bss, self.append_contents(bss, Contents::new_zeroed(8)));
            let symbol = &mut self.object.symbols[id];
            (symbol.binding, symbol.st_type) = (elf::STB_WEAK, elf::STT_OBJECT);
            (symbol.location, symbol.size, symbol.in_symtab) = (location, 8, true);
        }
    }

    pub(super) fn emit_structors(&mut self, list: GlobalId, section_prefix: &'static str, entries: Vec<Structor>) {
        let sh_type = SectionKind::Data.get_section_type(section_prefix.as_bytes());
        for Structor { priority, function, key } in entries {
            let mut header = SectionHeader::new(section_prefix, sh_type, elf::SHF_ALLOC | elf::SHF_WRITE);
            if priority != u16::MAX {
                header.name = format!("{section_prefix}.{priority}").into_bytes().into();
            }
            header.group = key.map(|key| self.intern_group(self.symbols[key], true));
            let section = self.intern_section(header);
            self.align_section(section, get_pointer_align());
            self.append_data(list, section, function);
        }
    }
}
