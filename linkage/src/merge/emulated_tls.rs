//! Emulated TLS: a thread-local variable becomes a control variable for `__emutls_get_address`, and a template of its
//! initial value.

use llc_ir::{Align, ComdatSelectionKind, GlobalId, RelocationModel};
use object::elf::{self, SectionFlags};

use super::{Merge, get_pointer_align};
use crate::fragment::data::ConstantData;
use crate::model::*;
use crate::plan::EMULATED_TLS_CONTROL_PREFIX;

/// The size, the alignment, a word for the runtime and the address of the template.
const CONTROL_SIZE: u64 = 32;

impl Merge<'_> {
    pub(super) fn emit_emulated_thread_local(&mut self, id: GlobalId, data: ConstantData, align: Align) {
        let (control, size) = (self.symbols[id], data.contents.size);
        self.object.symbols[control].st_type = elf::STT_OBJECT;
        let template = (!data.is_zero()).then(|| self.emit_tls_template(id, data, align));
        let section = self.select_emulated_tls_section(id, control, ".data", elf::SHF_WRITE);
        let start = self.align_section(section, get_pointer_align());
        self.append_bytes(section, [size, align.to_bytes(), 0].into_iter().flat_map(u64::to_le_bytes).collect());
        match template {
            Some(template) => self.append_pointer(section, Target::Symbol(template), 0),
            None => self.append_contents(section, Contents::new_zeroed(8)),
        };
        self.define_symbol(id, SymbolLocation::Section(section, start), CONTROL_SIZE);
    }

    fn emit_tls_template(&mut self, id: GlobalId, data: ConstantData, align: Align) -> SymbolId {
        let control = self.object.symbols[self.symbols[id]].clone();
        let mut name = control.name.to_vec();
        let prefix_end = if control.is_private() { ".L".len() } else { 0 } + EMULATED_TLS_CONTROL_PREFIX.len();
        name[prefix_end - "v.".len()] = b't';
        let template = self.intern_symbol(name.clone().into());
        let section = if data.fixups.is_empty() || self.plan.relocation_model == RelocationModel::Static {
            self.select_emulated_tls_section(id, template, ".rodata", SectionFlags(0))
        } else {
            self.select_emulated_tls_section(id, template, ".data.rel.ro", elf::SHF_WRITE)
        };
        self.align_section(section, align);
        let size = data.contents.size;
        let location = SymbolLocation::Section(section, self.append_data(id, section, data));
        self.object.symbols[template] = Symbol { name: name.into(), location, size, ..control };
        template
    }

    /// As in llc, each symbol of a variable in a comdat has its own group.
    fn select_emulated_tls_section(
        &mut self,
        id: GlobalId,
        symbol: SymbolId,
        name: &'static str,
        flags: SectionFlags,
    ) -> SectionId {
        let mut header = SectionHeader::new(name, elf::SHT_PROGBITS, elf::SHF_ALLOC | flags);
        let selection = self.module.globals[id].comdat.map(|comdat| self.module.comdats[comdat].selection);
        header.group = selection.map(|selection| self.intern_group(symbol, selection == ComdatSelectionKind::Any));
        if header.group.is_some() || self.plan.sections.data_sections {
            header.name = [name.as_bytes(), &self.object.symbols[symbol].name].join(&b'.').into();
        }
        self.intern_section(header)
    }
}
