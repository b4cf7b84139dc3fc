//! Writes the frame tables of the `ocaml` and `erlang` collectors, in LLVM's formats.
//!
//! Each stack map record of such a function is a safepoint, and its locations are the function's roots.

use llc_ir::{GlobalId, Result};
use object::elf::{self, SectionFlags};

use super::{Merge, create_unsupported_error, get_pointer_align};
use crate::model::*;
use crate::{RelocationKind, StackMapLocation, StackMapRecord, StackMaps};

/// The number of arguments that Erlang's runtime expects in registers.
const ERLANG_REGISTER_ARGUMENT_COUNT: usize = 6;

impl Merge<'_> {
    pub(super) fn emit_frame_tables(&mut self, input_name: &[u8]) -> Result<()> {
        let module = self.module;
        let uses_strategy = |id: GlobalId, strategy: &str| {
            module.globals[id].as_function().is_some_and(|function| function.gc.as_deref() == Some(strategy))
        };
        let [ocaml_functions, erlang_functions]: [Vec<_>; 2] = ["ocaml", "erlang"]
            .map(|strategy| self.stack_maps.extract_if(.., |entry| uses_strategy(entry.0, strategy)).collect());
        if module.globals.keys().any(|id| uses_strategy(id, "ocaml") && self.plan.has_definition(id)) {
            self.emit_ocaml_frame_table(input_name, &ocaml_functions)?;
        }
        erlang_functions.iter().try_for_each(|(id, maps)| self.emit_erlang_frame_map(*id, maps))
    }

    fn emit_ocaml_frame_table(&mut self, input_name: &[u8], functions: &[(GlobalId, StackMaps)]) -> Result<()> {
        let [text, data] = [(".text", elf::SHF_EXECINSTR), (".data", elf::SHF_WRITE)].map(|(name, flag)| {
            self.intern_section(SectionHeader::new(name, elf::SHT_PROGBITS, elf::SHF_ALLOC | flag))
        });
        let (code_end, data_end) =
            (self.object.sections[text].contents.size, self.align_section(data, get_pointer_align()));
        self.append_contents(data, Contents::new_zeroed(8));
        // As in llc, the OCaml module is named after the input file.
        let mut module_name = input_name.split(|&byte| byte == b'.').next().unwrap_or_default().to_vec();
        module_name.iter_mut().take(1).for_each(u8::make_ascii_uppercase);
        for (suffix, section, offset) in [
            ("__code_begin", text, 0),
            ("__code_end", text, code_end),
            ("__data_begin", data, 0),
            ("__data_end", data, data_end),
            ("__frametable", data, data_end + 8),
        ] {
            let id = self.intern_symbol([b"caml", &module_name[..], suffix.as_bytes()].concat().into());
            let symbol = &mut self.object.symbols[id];
            (symbol.location, symbol.in_symtab) = (SymbolLocation::Section(section, offset), true);
        }
        let descriptor_count: usize = functions.iter().map(|entry| entry.1.records.len()).sum();
        self.append_bytes(data, (descriptor_count as u64).to_le_bytes().into());
        for (id, maps) in functions {
            let (code, start) = self.get_code_start(*id);
            for record in &maps.records {
                self.append_pointer(data, code, start + i64::from(record.offset));
                let fields =
                    [maps.frame_size, record.locations.len() as u64].into_iter().chain(iter_root_offsets(record));
                self.append_half_words(*id, data, fields)?;
                self.align_section(data, get_pointer_align());
            }
        }
        Ok(())
    }

    fn emit_erlang_frame_map(&mut self, id: GlobalId, maps: &StackMaps) -> Result<()> {
        let Some(first_record) = maps.records.first() else { return Ok(()) };
        let section = self.intern_section(SectionHeader::new(".note.gc", elf::SHT_PROGBITS, SectionFlags(0)));
        self.align_section(section, get_pointer_align());
        self.append_half_words(id, section, [maps.records.len() as u64].into_iter())?;
        let (code, start) = self.get_code_start(id);
        for record in &maps.records {
            let offset = self.append_contents(section, Contents::new_zeroed(4));
            self.add_relocation(section, offset, (RelocationKind::Absolute, 4), code, start + i64::from(record.offset));
        }
        let param_count = self.module.globals[id].as_function().map_or(0, |function| function.params.len());
        let stack_arity = param_count.saturating_sub(ERLANG_REGISTER_ARGUMENT_COUNT);
        let header = [maps.frame_size / 8, stack_arity as u64, first_record.locations.len() as u64];
        self.append_half_words(
            id,
            section,
            header.into_iter().chain(iter_root_offsets(first_record).map(|offset| offset / 8)),
        )
    }

    fn append_half_words(
        &mut self,
        function: GlobalId,
        section: SectionId,
        fields: impl Iterator<Item = u64>,
    ) -> Result<()> {
        let half_words: Option<Vec<_>> = fields.map(|field| u16::try_from(field).ok().map(u16::to_le_bytes)).collect();
        let half_words = half_words.ok_or_else(|| {
            create_unsupported_error(
                &self.module.globals[function],
                "the collector's frame table requires a frame of fixed size, and sizes and counts of at most 65,535",
            )
        })?;
        self.append_bytes(section, half_words.into_flattened());
        Ok(())
    }
}

/// Yields the offset of each root from the stack pointer.
fn iter_root_offsets(record: &StackMapRecord) -> impl Iterator<Item = u64> {
    record.locations.iter().map(|location| match *location {
        StackMapLocation::Direct { offset, .. } => offset as u64,
        _ => unreachable!("a root is a stack slot"),
    })
}
