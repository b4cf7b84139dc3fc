//! The data and code that hardened functions need besides their own: kCFI type identifiers and trap tables, and thunks.

use llc_ir::metadata::Operand;
use llc_ir::{Align, Attachment, Diagnostic, GlobalId, Result};
use object::elf::{self, SymbolOther};

use super::{Merge, create_nop_padding};
use crate::RelocationKind;
use crate::model::*;

impl Merge<'_> {
    /// Appends the kCFI type identifier of the function `id`, if it has one, to `section`, which is aligned to `align`.
    /// Returns whether it has one.
    pub(super) fn emit_kcfi_type(&mut self, id: GlobalId, section: SectionId, align: Align) -> Result<bool> {
        let (global, target) = (&self.module.globals[id], self.object.target);
        let Some(node) = global.find_attachment(Attachment::KcfiType) else { return Ok(false) };
        let node = self.read_metadata(node)?;
        let [Operand::Int(type_id)] = node.elements[..] else {
            return Err(Diagnostic::new_invalid(node.position, "expected one `i32` constant in `!kcfi_type`"));
        };
        let bytes = (target.encode_kcfi_type)(type_id as u32);
        if target.has_kcfi_instruction {
            let prefix_size =
                global.attributes.get_string("patchable-function-prefix").and_then(|count| count.parse::<u8>().ok());
            let unpadded_size = u64::from(prefix_size.unwrap_or(0)) + bytes.len() as u64;
            let padding = align.align_offset(unpadded_size) - unpadded_size;
            let location =
                SymbolLocation::Section(section, self.append_contents(section, create_nop_padding(target, padding)));
            let function = self.object.symbols[self.symbols[id]].clone();
            let name: Name = [b"__cfi_", &*function.name].concat().into();
            let symbol = self.intern_symbol(name.clone());
            self.object.symbols[symbol] = Symbol { name, location, size: padding + bytes.len() as u64, ..function };
        }
        self.append_bytes(section, bytes);
        Ok(true)
    }

    /// Records the address of each trap in `offsets`, which are relative to the section `code`.
    pub(super) fn emit_kcfi_traps(&mut self, code: SectionId, offsets: Vec<u64>) {
        if offsets.is_empty() {
            return;
        }
        let header = SectionHeader::new(".kcfi_traps", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_LINK_ORDER);
        let table = self.create_linked_section(header, code);
        for offset in offsets {
            let entry = self.append_contents(table, Contents::new_zeroed(4));
            self.add_relocation(table, entry, (RelocationKind::Relative, 4), Target::Section(code), offset as i64);
        }
    }

    /// Each referenced thunk is a hidden weak function in its own comdat, as in llc's objects.
    pub(super) fn emit_thunks(&mut self) {
        for thunk in self.object.target.thunks {
            let Some(&id) = self.symbols_by_name.get(thunk.name.as_bytes()) else { continue };
            if self.object.symbols[id].location != SymbolLocation::Undefined {
                continue;
            }
            let header = SectionHeader::new("", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR);
            let (name, group) =
                (format!(".text.{}", thunk.name).into_bytes().into(), Some(self.intern_group(id, true)));
            let section = self.create_section(SectionHeader { name, group, ..header });
            self.align_section(section, Align::from_min_bytes(self.object.target.preferred_function_alignment.into()));
            self.append_bytes(section, (thunk.encode)());
            let (size, symbol) = (self.object.sections[section].contents.size, &mut self.object.symbols[id]);
            (symbol.binding, symbol.st_type, symbol.other) =
                (elf::STB_WEAK, elf::STT_FUNC, SymbolOther(elf::STV_HIDDEN.0));
            (symbol.location, symbol.size, symbol.in_symtab) = (SymbolLocation::Section(section, 0), size, true);
        }
    }
}
