//! Merges the fragments into one object, in source order.

mod assembler_input;
mod assembler_output;
mod assembly;
mod debug;
mod emulated_tls;
mod fixups;
mod frame_tables;
mod function_data;
mod functions;
mod hardening;
mod measurement;
mod notes;
mod profile;
mod section_selection;
mod stack_maps;
mod symbols;
mod unwind;
mod variables;

pub use measurement::{FunctionAssembly, measure_templates};
use std::collections::hash_map::Entry;

use cranelift_entity::PrimaryMap;
use llc_ir::metadata::Node;
use llc_ir::{Align, Diagnostic, Global, GlobalId, MetadataId, Module, Position, Result, Source};
use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::assembly::Assemble;
use crate::fragment::FragmentKind;
use crate::fragment::data::{ConstantData, Fixup};
use crate::model::*;
use crate::{DebugSection, ElfTarget, Fragment, Plan, RelocationKind};

/// The maximum total section size of one object, excluding `SHT_NOBITS` sections.
pub(crate) const MAX_FILE_SIZE_BYTES: u64 = 4 << 30;

/// An object that is complete except for its debug sections, which can be generated concurrently.
pub struct Merge<'a> {
    plan: &'a Plan<'a>,
    module: &'a Module,
    source: &'a dyn Source,
    object: Object<'a>,
    file_size: u64,
    shared_sections: FxHashMap<SectionHeader<'a>, SectionId>,
    symbols_by_name: FxHashMap<Name<'a>, SymbolId>,
    groups_by_signature: FxHashMap<SymbolId, GroupId>,
    /// Two globals share a symbol if their names are equal after a `\01` prefix is removed.
    symbols: PrimaryMap<GlobalId, SymbolId>,
    retained: FxHashSet<GlobalId>,
    /// The section and offset of each function's machine code, which follows any prologue data.
    code_starts: Vec<Option<(SectionId, u64)>>,
    /// Address-difference fixups and the globals that contain them. They are resolved after all symbols have locations.
    deferred_fixups: Vec<(GlobalId, SectionId, Fixup)>,
    blocks: function_data::BlockAddresses,
    profile: Option<profile::Profile>,
    unwind: unwind::UnwindTables,
    assembly: assembly::PendingAssembly,
    stack_maps: Vec<(GlobalId, crate::StackMaps)>,
    needs_executable_stack: bool,
}

impl<'a> Merge<'a> {
    /// `fragments` has one element per global, in module order. `assemble` is called once if the module contains
    /// assembly. `input_name` is the fallback for a missing `source_filename`.
    pub fn from_fragments(
        plan: &'a Plan<'a>,
        source: &'a dyn Source,
        input_name: &'a [u8],
        fragments: Vec<Fragment>,
        assemble: &Assemble,
    ) -> Result<Self> {
        let mut merge = Self::new(plan, source, input_name, &fragments)?;
        let (mut aliases, mut structors, mut deferred_variables) = (Vec::new(), Vec::new(), Vec::new());
        // Module assembly is emitted first in each shared section, so that one of its labels can mark the start of a
        // table.
        let may_share_section = |id| !plan.module.assembly.is_empty() && plan.module.globals[id].section.is_some();
        for (id, Fragment(kind)) in plan.module.globals.keys().zip(fragments) {
            match kind {
                FragmentKind::Empty | FragmentKind::Retained(_) => {}
                FragmentKind::Function(function) => merge.emit_function(id, function)?,
                FragmentKind::Variable(data) if may_share_section(id) => deferred_variables.push((id, data)),
                FragmentKind::Variable(data) => merge.emit_variable(id, data)?,
                FragmentKind::Alias { base, offset } => aliases.push(symbols::Alias { id, base, offset }),
                FragmentKind::Structors(section, list) => structors.push((id, section, list)),
            }
            merge.check_size(plan.module.globals[id].position)?;
        }
        for (id, section, list) in structors {
            merge.emit_structors(id, section, list);
        }
        merge.pad_last_fde();
        let assembled_aliases = merge.run_assembler(assemble)?;
        for (id, data) in deferred_variables {
            let global = &plan.module.globals[id];
            if merge.object.symbols[merge.symbols[id]].location != SymbolLocation::Undefined {
                return Err(create_unsupported_error(global, "the symbol is defined in both the IR and the assembly"));
            }
            merge.emit_variable(id, data)?;
            merge.check_size(global.position)?;
        }
        merge.resolve_aliases(aliases)?;
        merge.resolve_assembled_aliases(assembled_aliases);
        merge.emit_thunks();
        merge.emit_gc_root_chain();
        merge.emit_frame_tables(input_name)?;
        merge.emit_stack_maps();
        merge.emit_call_graph_profile()?;
        merge.hide_local_stack_guard();
        merge.emit_notes()?;
        merge.resolve_block_references();
        merge.resolve_deferred_fixups()?;
        merge.bind_relocations(merge.object.sections.keys());
        merge.mark_undefined_thread_locals();
        Ok(merge)
    }

    pub fn finish_object(mut self, debug: Vec<DebugSection>) -> Result<Object<'a>> {
        self.emit_debug_sections(debug);
        self.check_size(Position::NONE)?;
        Ok(self.object)
    }

    fn new(plan: &'a Plan<'a>, source: &'a dyn Source, input_name: &'a [u8], fragments: &[Fragment]) -> Result<Self> {
        let module = plan.module;
        let path = module.source_filename.as_deref().unwrap_or(input_name);
        let file_name = path.rsplit(|&byte| byte == b'/').next().filter(|name| !name.is_empty() && !name.contains(&0));
        let retained = fragments.iter().flat_map(|fragment| match &fragment.0 {
            FragmentKind::Retained(globals) => globals.as_slice(),
            _ => &[],
        });
        let mut merge = Self {
            plan,
            module,
            source,
            object: Object {
                target: plan.target,
                operating_system: plan.operating_system,
                file_name,
                sections: PrimaryMap::new(),
                symbols: PrimaryMap::with_capacity(module.globals.len() * 9 / 8 + 16),
                groups: PrimaryMap::new(),
                functions: Vec::new(),
            },
            file_size: 0,
            shared_sections: FxHashMap::default(),
            symbols_by_name: FxHashMap::with_capacity_and_hasher(module.globals.len() + 16, Default::default()),
            groups_by_signature: FxHashMap::default(),
            symbols: PrimaryMap::with_capacity(module.globals.len()),
            retained: retained.copied().collect(),
            code_starts: vec![None; module.globals.len()],
            deferred_fixups: Vec::new(),
            blocks: Default::default(),
            profile: None,
            unwind: Default::default(),
            assembly: Default::default(),
            needs_executable_stack: false,
            stack_maps: Vec::new(),
        };
        merge.intern_section(SectionHeader::new(".text", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR));
        merge.declare_globals()?;
        merge.profile = merge.read_profile(fragments)?;
        Ok(merge)
    }

    /// Returns the shared section for `header`, creating it if necessary.
    fn intern_section(&mut self, header: SectionHeader<'a>) -> SectionId {
        match self.shared_sections.entry(header) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                let header = entry.key().clone();
                entry.insert(self.object.sections.next_key());
                self.create_section(header)
            }
        }
    }

    fn create_section(&mut self, header: SectionHeader<'a>) -> SectionId {
        let (align, link, contents, relocations) = Default::default();
        let id = self.object.sections.push(Section { header, align, link, contents, relocations });
        if self.object.target.has_mapping_symbols && self.object.sections[id].is_code() {
            // The mapping symbol identifies the section as code for disassemblers and for linker errata workarounds.
            self.object.symbols.push(Symbol::new_local("$x", SymbolLocation::Section(id, 0)));
        }
        id
    }

    fn intern_group(&mut self, signature: SymbolId, is_comdat: bool) -> GroupId {
        let groups = &mut self.object.groups;
        *self.groups_by_signature.entry(signature).or_insert_with(|| groups.push(Group { signature, is_comdat }))
    }

    /// Pads section `id` to `alignment`, and returns its new size.
    fn align_section(&mut self, id: SectionId, alignment: Align) -> u64 {
        let section = &mut self.object.sections[id];
        section.align = section.align.max(alignment);
        let padding = alignment.align_offset(section.contents.size) - section.contents.size;
        if padding == 0 {
            return section.contents.size;
        }
        if section.is_code() && section.contents.size.is_multiple_of(self.object.target.min_instruction_size.into()) {
            self.append_contents(id, create_nop_padding(self.object.target, padding));
        } else {
            self.append_contents(id, Contents::new_zeroed(padding));
        }
        self.object.sections[id].contents.size
    }

    /// Appends `contents` to section `id`, and returns their start offset.
    fn append_contents(&mut self, id: SectionId, contents: Contents) -> u64 {
        let section = &mut self.object.sections[id];
        let (start, file_size) = (section.contents.size, section.get_file_size());
        section.contents.extend(contents);
        self.file_size += section.get_file_size() - file_size;
        start
    }

    fn append_bytes(&mut self, id: SectionId, bytes: Vec<u8>) -> u64 {
        let contents = &mut self.object.sections[id].contents;
        let start = contents.size;
        self.file_size += bytes.len() as u64;
        contents.push(bytes);
        start
    }

    fn append_data(&mut self, owner: GlobalId, section: SectionId, data: ConstantData) -> u64 {
        let start = self.append_contents(section, data.contents);
        for fixup in data.fixups {
            self.add_fixup(owner, section, Fixup { offset: start + fixup.offset, ..fixup });
        }
        start
    }

    /// Appends a pointer to `target + addend` without aligning `section`, and returns its offset.
    fn append_pointer(&mut self, section: SectionId, target: Target, addend: i64) -> u64 {
        let offset = self.append_contents(section, Contents::new_zeroed(8));
        self.add_relocation(section, offset, (RelocationKind::Absolute, 8), target, addend);
        offset
    }

    fn add_relocation(
        &mut self,
        section: SectionId,
        offset: u64,
        field: (RelocationKind, u8),
        target: Target,
        addend: i64,
    ) {
        let r_type = self.object.target.get_relocation_type(field.0, field.1);
        self.object.sections[section].relocations.push(Relocation { offset, r_type, target, addend });
    }

    fn check_size(&self, position: Position) -> Result<()> {
        if self.file_size > MAX_FILE_SIZE_BYTES {
            return Err(Diagnostic::new_unsupported(
                position,
                format!("object size of {} bytes is larger than the limit of 4 GiB", self.file_size),
            )
            .with_help("a zero-initialised variable without `constant` or `section` occupies no file space"));
        }
        Ok(())
    }

    fn read_metadata(&self, id: MetadataId) -> Result<Node<'a>> {
        let mut node = Node::default();
        self.source.read_metadata(id, &mut node)?;
        Ok(node)
    }

    fn get_code_start(&self, function: GlobalId) -> (Target, i64) {
        let (section, offset) =
            self.code_starts[function.as_u32() as usize].expect("`code_starts` has an entry for each emitted function");
        (Target::Section(section), offset as i64)
    }

    fn get_symbol_target(&self, global: GlobalId) -> Target {
        Target::Symbol(self.symbols[global])
    }
}

fn create_unsupported_error(global: &Global, reason: impl std::fmt::Display) -> Box<Diagnostic> {
    Diagnostic::new_unsupported(global.position, format!("{}: {reason}", global.get_display_name()))
}

/// Returns `size` bytes of NOP instructions. Bytes after the first 64 KiB are zero, because no code falls through that
/// far.
fn create_nop_padding(target: &ElfTarget, size: u64) -> Contents {
    let mut contents = Contents::default();
    while contents.size < size.min(1 << 16) {
        contents.push(&target.nops[..(size - contents.size).min(target.nops.len() as u64) as usize]);
    }
    contents.size = size;
    contents
}

fn get_pointer_align() -> Align {
    Align::from_min_bytes(8)
}
