//! Writes `.llvm_stackmaps`, in version 3 of LLVM's format.

use object::elf;
use rustc_hash::FxHashMap;

use super::{Merge, get_pointer_align};
use crate::model::*;
use crate::{StackMapLocation, StackMapRecord};

const VERSION: u32 = 3;

impl Merge<'_> {
    pub(super) fn emit_stack_maps(&mut self) {
        let mut functions = std::mem::take(&mut self.stack_maps);
        functions.retain(|(_, maps)| !maps.records.is_empty());
        if functions.is_empty() {
            return;
        }
        let mut records = RecordEncoder::default();
        for (id, maps) in &functions {
            let (SymbolLocation::Section(_, entry), (_, start)) =
                (self.object.symbols[self.symbols[*id]].location, self.get_code_start(*id))
            else {
                unreachable!("the symbol of a function with stack maps must be defined in a section")
            };
            maps.records.iter().for_each(|record| records.encode_record(record, (start as u64 - entry) as u32));
        }

        let section = self.intern_section(SectionHeader::new(".llvm_stackmaps", elf::SHT_PROGBITS, elf::SHF_ALLOC));
        let start = self.align_section(section, get_pointer_align());
        let label = self.intern_symbol(b"__LLVM_StackMaps".into());
        if self.object.symbols[label].location == SymbolLocation::Undefined {
            let symbol = &mut self.object.symbols[label];
            if !symbol.in_symtab {
                symbol.binding = elf::STB_LOCAL;
            }
            (symbol.location, symbol.in_symtab) = (SymbolLocation::Section(section, start), true);
        }
        let header = [VERSION, functions.len() as u32, records.indices.len() as u32, records.record_count];
        self.append_bytes(section, header.into_iter().flat_map(u32::to_le_bytes).collect());
        for (id, maps) in functions {
            self.append_pointer(section, self.get_symbol_target(id), 0);
            let fields = [maps.frame_size, maps.records.len() as u64];
            self.append_bytes(section, fields.into_iter().flat_map(u64::to_le_bytes).collect());
        }
        self.append_bytes(section, records.constants);
        self.append_bytes(section, records.bytes);
    }
}

#[derive(Default)]
struct RecordEncoder {
    bytes: Vec<u8>,
    record_count: u32,
    /// The pool of constants that do not fit in 32 bits. `indices` maps each value to its pool index.
    constants: Vec<u8>,
    indices: FxHashMap<i64, i32>,
}

impl RecordEncoder {
    /// Encodes `record`. `code_offset` is the offset of the machine code from the function symbol.
    fn encode_record(&mut self, record: &StackMapRecord, code_offset: u32) {
        self.record_count += 1;
        self.bytes.extend(record.id.to_le_bytes());
        self.bytes.extend((code_offset + record.offset).to_le_bytes());
        self.bytes.extend([0; 2]);
        self.bytes.extend((record.locations.len() as u16).to_le_bytes());
        for &location in &record.locations {
            let (kind, size, register, value) = match location {
                StackMapLocation::Register { register, size } => (1, size, register, 0),
                StackMapLocation::Direct { register, offset } => (2, 8, register, offset),
                StackMapLocation::Indirect { register, offset, size } => (3, size, register, offset),
                StackMapLocation::Constant(value) => match i32::try_from(value) {
                    Ok(value) => (4, 8, 0, value),
                    Err(_) => (5, 8, 0, self.intern_constant(value)),
                },
            };
            self.bytes.extend([kind, size, register, 0].into_iter().flat_map(u16::to_le_bytes));
            self.bytes.extend(value.to_le_bytes());
        }
        // Padding, then an empty list of live-out registers with its own padding.
        self.bytes.resize(self.bytes.len().next_multiple_of(8) + 8, 0);
    }

    fn intern_constant(&mut self, value: i64) -> i32 {
        let next_index = self.indices.len() as i32;
        *self.indices.entry(value).or_insert_with(|| {
            self.constants.extend(value.to_le_bytes());
            next_index
        })
    }
}
