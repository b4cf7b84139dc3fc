//! Emits functions, including their prefix data, prologue data and patchable entry padding.

use llc_ir::{Align, Attachment, FunctionFlags, Global, GlobalId, Result};
use object::elf::{self, RelocationType};

use super::section_selection::SectionKind;
use super::{Merge, create_nop_padding, create_unsupported_error, get_pointer_align};
use crate::fragment::Function;
use crate::model::*;
use crate::{AccessModel, CodeRelocation, ElfTarget, SymbolRef};

impl<'a> Merge<'a> {
    pub(super) fn emit_function(&mut self, id: GlobalId, mut fragment: Box<Function>) -> Result<()> {
        self.needs_executable_stack |= fragment.initialises_trampoline;
        let snippets = std::mem::take(&mut fragment.code.assembly);
        if fragment.code.bytes.is_empty() && !snippets.is_empty() {
            self.assembly.add_function(id, snippets, Some(fragment));
            return Ok(());
        }
        let (section, start) = self.emit_code(id, &mut fragment)?;
        let Function { code, fde, lsda, .. } = *fragment;
        let (range, pool_size) =
            (start..self.object.sections[section].contents.size, code.constants.bytes.len() as u64);
        let jump_tables = code.constants.jump_tables.clone();
        let constants = self.emit_constant_pool(id, code.constants, (section, start));
        self.object.functions.push(FunctionRange {
            section,
            range,
            templates: snippets.iter().filter_map(|snippet| snippet.placement.clone()).collect(),
            constants: (constants.0, constants.1..constants.1 + pool_size),
            jump_tables,
        });
        self.add_block_addresses(id, code.block_addresses, start);
        self.object.sections[section].relocations.reserve(code.relocations.len());
        let mut kcfi_traps = Vec::new();
        for CodeRelocation { offset, r_type, target, mut addend } in code.relocations {
            let target = match target {
                SymbolRef::KcfiTrap => {
                    kcfi_traps.push(start + u64::from(offset));
                    continue;
                }
                SymbolRef::Global(global) => self.get_code_target(global),
                SymbolRef::Block(function, block) => {
                    self.blocks.references.push((
                        section,
                        self.object.sections[section].relocations.len(),
                        function,
                        block,
                    ));
                    Target::Definition(self.symbols[function])
                }
                SymbolRef::Constants => {
                    addend += constants.1 as i64;
                    Target::Section(constants.0)
                }
                SymbolRef::Named(name) => Target::Symbol(self.intern_symbol(match name {
                    std::borrow::Cow::Borrowed(name) => name.as_bytes().into(),
                    std::borrow::Cow::Owned(name) => name.into_bytes().into(),
                })),
            };
            let (offset, r_type) = (start + u64::from(offset), RelocationType(r_type));
            self.object.sections[section].relocations.push(Relocation { offset, r_type, target, addend });
        }
        self.emit_kcfi_traps(section, kcfi_traps);
        self.emit_fde(id, fde, lsda, code.signs_with_b_key);
        if let Some(frame_size) = code.frame_size.filter(|_| self.plan.records_stack_sizes) {
            self.emit_stack_size(id, frame_size);
        }
        self.stack_maps.extend(code.stack_maps.map(|maps| (id, maps)));
        if !snippets.is_empty() {
            self.assembly.add_function(id, snippets, None);
        }
        Ok(())
    }

    /// Appends the address of the function `id` and its ULEB128 `frame_size` to `.stack_sizes`.
    fn emit_stack_size(&mut self, id: GlobalId, frame_size: u64) {
        let SymbolLocation::Section(code, entry) = self.object.symbols[self.symbols[id]].location else { return };
        let section = self
            .create_linked_section(SectionHeader::new(".stack_sizes", elf::SHT_PROGBITS, elf::SHF_LINK_ORDER), code);
        self.append_pointer(section, Target::Section(code), entry as i64);
        self.append_bytes(section, gimli::leb128::write::Leb128::unsigned(frame_size).bytes().to_vec());
    }

    /// Creates an `SHF_LINK_ORDER` section, which the linker discards together with `code`.
    pub(super) fn create_linked_section(&mut self, header: SectionHeader<'a>, code: SectionId) -> SectionId {
        let section = self.create_section(SectionHeader { group: self.object.sections[code].header.group, ..header });
        self.object.sections[section].link = Some(Target::Section(code));
        section
    }

    fn get_code_target(&self, global: GlobalId) -> Target {
        let is_direct =
            self.plan.is_locally_bound(global) && self.plan.get_address_access(global) == AccessModel::Direct;
        if is_direct { Target::Definition(self.symbols[global]) } else { self.get_symbol_target(global) }
    }

    /// Moves the code of `function` into its section and defines its symbol. Returns the section and the code offset.
    pub(super) fn emit_code(&mut self, id: GlobalId, function: &mut Function) -> Result<(SectionId, u64)> {
        let (global, target) = (&self.module.globals[id], self.object.target);
        let section = self.select_section(id, SectionKind::Text)?;
        if !self.object.sections[section].is_code() {
            return Err(create_unsupported_error(
                global,
                format_args!(
                    "function is assigned to the non-executable section `{}`",
                    String::from_utf8_lossy(&self.object.sections[section].header.name)
                ),
            ));
        }
        let instruction_align = Align::from_min_bytes(target.min_instruction_size.into());
        let code_align = Align::from_min_bytes(function.code.alignment.into()).max(instruction_align);
        let align = compute_entry_alignment(target, global).max(instruction_align);
        let is_patchable = global.attributes.get_string("patchable-function-entry").is_some()
            || global.attributes.get_string("patchable-function-prefix").is_some();
        let signature = self.read_sanitizer_signature(global)?;
        let has_data = global.find_attachment(Attachment::KcfiType).is_some()
            || !signature.is_empty()
            || function.prefix.is_some()
            || function.prologue.is_some();
        self.align_section(section, if has_data || is_patchable { align } else { align.max(code_align) });

        if let Some(prefix) = function.prefix.take() {
            // The prefix data ends at the entry point, which must be aligned to `instruction_align`.
            let size = prefix.contents.size;
            self.append_contents(section, Contents::new_zeroed(instruction_align.align_offset(size) - size));
            self.append_data(id, section, prefix);
        }
        if self.emit_kcfi_type(id, section, align)? && !signature.is_empty() {
            return Err(create_unsupported_error(
                global,
                "`!kcfi_type` and `!func_sanitize` both need the bytes before the entry point",
            ));
        }
        let entry = if is_patchable {
            self.emit_patchable_entry(id, section, signature, &function.code.bytes)?
        } else {
            self.append_bytes(section, signature);
            self.object.sections[section].contents.size
        };
        if let Some(prologue) = function.prologue.take() {
            self.append_data(id, section, prologue);
        }
        self.align_section(section, code_align);
        let start = self.append_bytes(section, std::mem::take(&mut function.code.bytes));
        self.define_symbol(
            id,
            SymbolLocation::Section(section, entry),
            self.object.sections[section].contents.size - entry,
        );
        self.code_starts[id.as_u32() as usize] = Some((section, start));
        Ok((section, start))
    }

    /// Returns the `!func_sanitize` signature and type hash, which `-fsanitize=function` reads before the entry point.
    fn read_sanitizer_signature(&self, global: &Global) -> Result<Vec<u8>> {
        let words = self.read_integer_pair(global, Attachment::FunctionSanitizer)?;
        Ok(words.into_iter().flatten().flat_map(u32::to_le_bytes).collect())
    }

    /// Emits the NOPs that tracers patch, records their address in `__patchable_function_entries`, and returns the
    /// entry point offset.
    fn emit_patchable_entry(
        &mut self,
        id: GlobalId,
        section: SectionId,
        signature: Vec<u8>,
        code: &[u8],
    ) -> Result<u64> {
        let (global, target) = (&self.module.globals[id], self.object.target);
        let padding = |attribute| match global.attributes.get_string(attribute).map_or(Ok(0), str::parse::<u8>) {
            Ok(count) => Ok(create_nop_padding(target, u64::from(count) * u64::from(target.min_instruction_size))),
            Err(_) => {
                Err(create_unsupported_error(global, format_args!("\"{attribute}\" must be an integer from 0 to 255")))
            }
        };
        let (prefix_nops, entry_nops) = (padding("patchable-function-prefix")?, padding("patchable-function-entry")?);
        let (has_prefix_nops, has_entry_nops) = (prefix_nops.size > 0, entry_nops.size > 0);
        let prefix_offset = self.append_contents(section, prefix_nops);
        self.append_bytes(section, signature);
        let entry = self.object.sections[section].contents.size;
        let branch_target = (target.find_branch_target_marker)(self.module, global, code);
        if let Some(branch_target) = branch_target.filter(|_| has_entry_nops) {
            self.append_bytes(section, branch_target.to_vec());
        }
        let entry_nops_offset = self.append_contents(section, entry_nops);
        if has_prefix_nops || has_entry_nops {
            let flags = elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_LINK_ORDER;
            let mut header = SectionHeader::new("__patchable_function_entries", elf::SHT_PROGBITS, flags);
            if let Some(name) =
                global.attributes.get_string("patchable-function-entry-section").filter(|name| !name.is_empty())
            {
                if name.contains('\0') {
                    return Err(create_unsupported_error(
                        global,
                        "\"patchable-function-entry-section\" contains a NUL byte",
                    ));
                }
                header.name = name.as_bytes().into();
            }
            let table = self.create_linked_section(header, section);
            self.align_section(table, get_pointer_align());
            self.append_pointer(
                table,
                Target::Section(section),
                if has_prefix_nops { prefix_offset } else { entry_nops_offset } as i64,
            );
        }
        Ok(entry)
    }
}

fn compute_entry_alignment(target: &ElfTarget, global: &Global) -> Align {
    let is_optimised_for_size = global.attributes.flags.contains(FunctionFlags::OPT_SIZE);
    let preferred =
        Align::from_min_bytes(if is_optimised_for_size { 1 } else { target.preferred_function_alignment.into() });
    match global.align {
        Some(align) if global.section.is_some() => align,
        align => align.map_or(preferred, |align| align.max(preferred)),
    }
}
