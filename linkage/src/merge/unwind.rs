//! Builds `.eh_frame` and the exception tables from each function's encoded entries.

use llc_ir::{Align, GlobalId};
use object::elf::{self, SymbolOther};
use rustc_hash::FxHashMap;

use super::{Merge, get_pointer_align};
use crate::RelocationKind;
use crate::fragment::eh_frame::{self, FDE_CIE_POINTER_OFFSET, FDE_LSDA_POINTER_OFFSET, FDE_PC_BEGIN_OFFSET};
use crate::fragment::lsda::Lsda;
use crate::model::*;

const PCREL32: (RelocationKind, u8) = (RelocationKind::Relative, 4);

#[derive(Default)]
pub(super) struct UnwindTables {
    eh_frame: Option<SectionId>,
    /// The offset of the last FDE.
    last_fde_offset: u64,
    /// The offset of each CIE, keyed by personality routine and B-key signing.
    cies: FxHashMap<(Option<SymbolId>, bool), u64>,
    indirect_pointers: FxHashMap<SymbolId, (Target, i64)>,
}

impl Merge<'_> {
    /// Returns `.eh_frame`, creating it if necessary. Its entries must be contiguous: zero padding is parsed as a
    /// terminator.
    pub(super) fn get_eh_frame_section(&mut self) -> SectionId {
        if let Some(section) = self.unwind.eh_frame {
            return section;
        }
        let sh_type = self.object.target.eh_frame_section_type;
        let section = self.intern_section(SectionHeader::new(".eh_frame", sh_type, elf::SHF_ALLOC));
        self.align_section(section, get_pointer_align());
        *self.unwind.eh_frame.insert(section)
    }

    pub(super) fn emit_fde(
        &mut self,
        function: GlobalId,
        mut fde: Vec<u8>,
        lsda: Option<Lsda>,
        signs_with_b_key: bool,
    ) {
        let section = self.get_eh_frame_section();
        let personality = lsda.as_ref().map(|lsda| match lsda.personality {
            Some(global) => self.symbols[global],
            None => self.intern_symbol(b"__gcc_personality_v0".into()),
        });
        let cie = self.intern_cie(personality, signs_with_b_key);
        let cie_pointer = self.object.sections[section].contents.size + FDE_CIE_POINTER_OFFSET as u64 - cie;
        fde[FDE_CIE_POINTER_OFFSET..][..4].copy_from_slice(&(cie_pointer as u32).to_le_bytes());
        let start = self.append_bytes(section, fde);
        self.unwind.last_fde_offset = start;
        let (code, offset) = self.get_code_start(function);
        self.add_relocation(section, start + FDE_PC_BEGIN_OFFSET as u64, PCREL32, code, offset);
        if let Some(lsda) = lsda {
            let (table, offset) = self.emit_lsda(function, lsda);
            self.add_relocation(
                section,
                start + FDE_LSDA_POINTER_OFFSET as u64,
                PCREL32,
                Target::Section(table),
                offset as i64,
            );
        }
    }

    /// Extends the last FDE to the section alignment. Otherwise `ld -r` would insert zero padding, which is parsed as a
    /// terminator.
    pub(super) fn pad_last_fde(&mut self) {
        let Some(section) = self.unwind.eh_frame else { return };
        let (start, end) = (self.unwind.last_fde_offset, self.align_section(section, get_pointer_align()));
        let length = (end - start - 4) as u32;
        self.object.sections[section].contents.patch_bytes(start, &length.to_le_bytes());
    }

    fn intern_cie(&mut self, personality: Option<SymbolId>, signs_with_b_key: bool) -> u64 {
        if let Some(&offset) = self.unwind.cies.get(&(personality, signs_with_b_key)) {
            return offset;
        }
        let section = self.get_eh_frame_section();
        let (bytes, field_offset) = eh_frame::encode_cie(self.object.target, personality.is_some(), signs_with_b_key);
        let start = self.append_bytes(section, bytes);
        if let Some(personality) = personality {
            let (pointer, offset) = self.intern_personality_pointer(personality);
            self.add_relocation(section, start + field_offset as u64, PCREL32, pointer, offset);
        }
        self.unwind.cies.insert((personality, signs_with_b_key), start);
        start
    }

    fn emit_lsda(&mut self, function: GlobalId, lsda: Lsda) -> (SectionId, u64) {
        let mut header = SectionHeader::new(".gcc_except_table", elf::SHT_PROGBITS, elf::SHF_ALLOC);
        header.group = self.get_comdat_group(&self.module.globals[function]);
        let section = if header.group.is_some() || self.plan.sections.function_sections {
            header.name = [&header.name, self.plan.get_symbol_name(function)].join(&b'.').into();
            self.create_section(header)
        } else {
            self.intern_section(header)
        };
        self.align_section(section, Align::from_min_bytes(4));
        let start = self.append_bytes(section, lsda.bytes);
        for (field_offset, type_info) in lsda.type_relocations {
            let (pointer, offset) = self.intern_private_pointer(self.symbols[type_info]);
            self.add_relocation(section, start + u64::from(field_offset), PCREL32, pointer, offset);
        }
        (section, start)
    }

    /// Returns the location of a private pointer to `symbol`, creating it if necessary.
    fn intern_private_pointer(&mut self, symbol: SymbolId) -> (Target, i64) {
        if let Some(&pointer) = self.unwind.indirect_pointers.get(&symbol) {
            return pointer;
        }
        let data = self.intern_section(SectionHeader::new(".data", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE));
        self.align_section(data, get_pointer_align());
        let pointer = (Target::Section(data), self.append_pointer(data, Target::Symbol(symbol), 0) as i64);
        self.unwind.indirect_pointers.insert(symbol, pointer);
        pointer
    }

    /// Returns the `DW.ref.NAME` pointer to `personality`. All linked objects share it, so that the linker can merge
    /// their CIEs.
    fn intern_personality_pointer(&mut self, personality: SymbolId) -> (Target, i64) {
        if self.object.symbols[personality].binding == elf::STB_LOCAL {
            return self.intern_private_pointer(personality);
        }
        let name = [b"DW.ref.", &*self.object.symbols[personality].name].concat();
        let section_name = [b".data.", &*name].concat().into();
        let id = self.intern_symbol(name.into());
        if self.object.symbols[id].st_type == elf::STT_NOTYPE {
            let data = SectionHeader::new(".data", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE);
            let group = Some(self.intern_group(id, true));
            let section = self.create_section(SectionHeader { name: section_name, group, ..data });
            self.align_section(section, get_pointer_align());
            self.append_pointer(section, Target::Symbol(personality), 0);
            let symbol = &mut self.object.symbols[id];
            (symbol.binding, symbol.st_type) = (elf::STB_WEAK, elf::STT_OBJECT);
            (symbol.other, symbol.location, symbol.size) =
                (SymbolOther(elf::STV_HIDDEN.0), SymbolLocation::Section(section, 0), 8);
        }
        (Target::Symbol(id), 0)
    }
}
