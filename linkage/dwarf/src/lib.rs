//! DWARF 4 and 5 for llc-rs.
//!
//! Each function's job records its line table rows, its debugging information entries (DIEs) and every type that it
//! references first, in a DIE buffer that refers to other DIEs by entity ID. The merge step then only lays out each
//! unit and copies the buffers into it. It follows references in source order, so the output does not depend on which
//! job recorded an entity.

mod availability;
mod di_expression;
mod die_buffer;
mod dominated_ranges;
mod entities;
mod entity_registry;
mod expression;
mod function;
mod ir_file;
mod lines;
mod lists;
mod macros;
mod nodes;
mod recorder;
mod scopes;
mod signatures;
mod sizes;
mod types;
mod unit;
mod value_locations;
mod variables;

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use gimli::Register;
use llc_ir::{Body, GlobalId, Module, Result, Severity, Source};
use llc_linkage::{DebugSection, DebugTarget, MachineCode, Plan};
use rayon::prelude::*;

use crate::die_buffer::{AbbreviationTable, DieBuffer};
use crate::entities::GlobalLocations;
use crate::entity_registry::EntityRegistry;
use crate::function::RecordedFunction;
pub use crate::ir_file::IrFile;
use crate::recorder::{AbbreviationCache, Recorder};
use crate::unit::{CompileUnit, EntityIndex, EntityNodeMap, SECTIONS, UnitSections};

const ADDRESS_SIZE: u8 = 8;

/// The number of root entities (those listed by compilation units) that one job records.
const ROOT_ENTITIES_PER_JOB: usize = 64;

/// Generates the debug info of one module. Shared by all threads.
pub struct DebugWriter<'a> {
    module: &'a Module,
    source: &'a dyn Source,
    plan: &'a Plan<'a>,
    /// Not empty if the debug info describes the IR files instead of the source-level metadata.
    ir_files: Vec<IrFile<'a>>,
    version: u16,
    frame_pointer: Register,
    abbreviations: AbbreviationTable,
    entity_registry: EntityRegistry,
    global_locations: OnceLock<Result<GlobalLocations>>,
}

/// Per-thread reusable buffers and caches.
#[derive(Default)]
pub struct ThreadBuffers {
    abbreviations: AbbreviationCache,
    buffer: DieBuffer,
    signatures: signatures::SignatureCache,
    type_sizes: sizes::TypeSizeCache,
}

/// The debug info recorded by one function's job.
pub struct FunctionDebugInfo {
    buffer: DieBuffer,
    /// `None` for a function without debug metadata.
    function: Result<Option<RecordedFunction>>,
}

impl<'a> DebugWriter<'a> {
    /// Creates a writer for the debug metadata of `module`. Returns `None` if `module` has no `!llvm.dbg.cu`.
    pub fn from_metadata(module: &'a Module, source: &'a dyn Source, plan: &'a Plan<'a>) -> Option<Self> {
        let version = if plan.dwarf_version >= 5 { 5 } else { 4 };
        (!module.get_named_metadata("llvm.dbg.cu").is_empty())
            .then(|| Self::new(module, source, plan, Vec::new(), version))
    }

    /// Creates a writer whose debug info refers to the IR text `files`, which are in source order.
    pub fn from_ir_files(
        module: &'a Module,
        source: &'a dyn Source,
        plan: &'a Plan<'a>,
        files: Vec<IrFile<'a>>,
    ) -> Self {
        Self::new(module, source, plan, files, 4)
    }

    fn new(
        module: &'a Module,
        source: &'a dyn Source,
        plan: &'a Plan<'a>,
        ir_files: Vec<IrFile<'a>>,
        version: u16,
    ) -> Self {
        let frame_pointer = plan.target.frame_pointer_register;
        let (abbreviations, entity_registry, global_locations) = Default::default();
        Self {
            module,
            source,
            plan,
            ir_files,
            version,
            frame_pointer,
            abbreviations,
            entity_registry,
            global_locations,
        }
    }

    /// Records the debug info of function `id`, whose `code` was generated from `body`.
    pub fn describe_function(
        &self,
        id: GlobalId,
        body: &Body,
        code: &MachineCode,
        scratch: &mut ThreadBuffers,
    ) -> FunctionDebugInfo {
        let mut recorder = Recorder::new(self, scratch);
        let function = match self.find_ir_file(id) {
            _ if code.bytes.is_empty() => Ok(None),
            Some(index) => Ok(Some(recorder.record_ir_function(&self.ir_files[index], id, body, code))),
            None => recorder.record_function(id, body, code),
        };
        FunctionDebugInfo { buffer: recorder.record_pending_entities(), function }
    }

    /// Builds the debug sections from `functions`, which are in source order.
    ///
    /// An error has warning severity: the metadata is invalid, and the caller should write the object without debug
    /// info.
    pub fn build_sections(&self, functions: &[FunctionDebugInfo]) -> Result<Vec<DebugSection>> {
        self.write_sections(functions).map_err(|mut error| {
            error.severity = Severity::Warning;
            error.message.insert_str(0, "dropping all debug info: ");
            error
        })
    }

    fn write_sections(&self, functions: &[FunctionDebugInfo]) -> Result<Vec<DebugSection>> {
        let units = CompileUnit::collect_units(self, functions)?;
        let roots: Vec<_> = units.iter().flat_map(|unit| &unit.roots).copied().collect();
        let root_buffers: Vec<DieBuffer> = (roots.par_chunks(ROOT_ENTITIES_PER_JOB))
            .map_init(ThreadBuffers::default, |scratch, roots| {
                let mut recorder = Recorder::new(self, scratch);
                roots.iter().for_each(|&root| _ = recorder.require_entity(root));
                recorder.record_pending_entities()
            })
            .collect();
        let buffers = functions.iter().map(|function| &function.buffer).chain(&root_buffers);
        let (index, abbreviations) =
            (EntityIndex::new(buffers, self.entity_registry.get_entity_count()), self.abbreviations.to_vec());
        let write = |node_map: &mut _, unit: &CompileUnit| unit.write_sections(self, &index, &abbreviations, node_map);
        let unit_sections: Vec<_> = units.par_iter().map_init(EntityNodeMap::default, write).collect();
        Ok(concatenate_units(unit_sections.into_iter().collect::<Result<_>>()?))
    }
}

/// Concatenates the section contributions of `units` and adjusts their section-relative relocation addends.
fn concatenate_units(units: Vec<UnitSections>) -> Vec<DebugSection> {
    let mut sections = SECTIONS.map(|id| DebugSection { id, chunks: Vec::new() });
    let mut sizes = [0; SECTIONS.len()];
    for pieces in units {
        let start_offsets = sizes;
        for ((section, size), mut piece) in sections.iter_mut().zip(&mut sizes).zip(pieces) {
            for relocation in &mut piece.relocations {
                if let DebugTarget::Section(target) = relocation.target {
                    relocation.addend += start_offsets[unit::get_section_index(target)];
                }
            }
            *size += piece.bytes.len() as i64;
            section.chunks.push(piece);
        }
    }
    sections.into_iter().zip(sizes).filter(|(_, size)| *size > 0).map(|(section, _)| section).collect()
}

/// Locks `mutex`, ignoring poisoning: the panicking job reports its own panic, and the guarded value stays consistent.
fn lock_ignoring_poison<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
