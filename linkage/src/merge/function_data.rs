//! Emits the constant pools of functions, and resolves the addresses of their blocks.

use llc_ir::{Align, GlobalId};
use object::elf;
use rustc_hash::FxHashMap;

use super::Merge;
use crate::ConstantPool;
use crate::RelocationKind;
use crate::model::{SectionHeader, SectionId, SymbolLocation, Target};

#[derive(Default)]
pub(super) struct BlockAddresses {
    /// The distance from a function's symbol to the block with a source index.
    displacements: FxHashMap<(GlobalId, u32), i64>,
    /// The section and the index of each code relocation whose addend lacks the displacement of this block.
    pub references: Vec<(SectionId, usize, GlobalId, u32)>,
}

impl Merge<'_> {
    /// Returns the location of `pool`. `code` is the location of the code of the function `id`.
    pub(super) fn emit_constant_pool(
        &mut self,
        id: GlobalId,
        pool: ConstantPool,
        code: (SectionId, u64),
    ) -> (SectionId, u64) {
        if pool.bytes.is_empty() {
            return code;
        }
        let (global, code_header) = (&self.module.globals[id], &self.object.sections[code.0].header);
        let header = SectionHeader::new(".rodata", elf::SHT_PROGBITS, elf::SHF_ALLOC);
        let name = self.plan.get_symbol_name(id);
        let section = if self.plan.is_large(global) {
            // Large code may be too far from `.rodata` for a PC-relative reference.
            code.0
        } else if code_header.group.is_some() && !pool.jump_tables.is_empty() || self.plan.sections.function_sections {
            // A jump table refers to its function, so the linker must be able to discard the two together.
            let (name, group) = ([b".rodata.", name].concat().into(), code_header.group);
            self.create_section(SectionHeader { name, group, ..header })
        } else {
            self.intern_section(header)
        };
        self.align_section(section, Align::from_min_bytes(pool.alignment.into()));
        let start = self.append_bytes(section, pool.bytes);
        for (table_offset, targets) in pool.jump_tables {
            for (entry_offset, target) in (0..).step_by(4).zip(targets) {
                let (offset, addend) =
                    (start + u64::from(table_offset) + entry_offset, code.1 + u64::from(target) + entry_offset);
                self.add_relocation(
                    section,
                    offset,
                    (RelocationKind::Relative, 4),
                    Target::Section(code.0),
                    addend as i64,
                );
            }
        }
        (section, start)
    }

    /// `addresses` has offsets in the code of the function `id`, which starts at `code_start` in its section.
    pub(super) fn add_block_addresses(&mut self, id: GlobalId, addresses: Vec<(u32, u32)>, code_start: u64) {
        let SymbolLocation::Section(_, entry) = self.object.symbols[self.symbols[id]].location else { return };
        let displacements =
            addresses.into_iter().map(|(block, offset)| ((id, block), (code_start - entry) as i64 + i64::from(offset)));
        self.blocks.displacements.extend(displacements);
    }

    /// A block that no indirect branch targets may have been merged or deleted, and has only a distinct address.
    pub(super) fn get_block_displacement(&self, function: GlobalId, block: u32) -> i64 {
        self.blocks.displacements.get(&(function, block)).copied().unwrap_or(block.into())
    }

    pub(super) fn resolve_block_references(&mut self) {
        for (section, index, function, block) in std::mem::take(&mut self.blocks.references) {
            self.object.sections[section].relocations[index].addend += self.get_block_displacement(function, block);
        }
    }
}
