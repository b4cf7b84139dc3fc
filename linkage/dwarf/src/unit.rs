//! Compilation units: the functions and root entities of each unit.
//!
//! Each unit contains its own copy of every type that it references, so units are written independently.

mod tree;
mod write;

use llc_ir::metadata::{Field, Kind};
use llc_ir::{MetadataId, Result};
use rustc_hash::FxHashMap;

use self::tree::DieTree;
pub use self::tree::{EntityIndex, EntityNodeMap};
pub use self::write::{SECTIONS, UnitSections, get_section_index};
use crate::die_buffer::{AbbreviationKey, DieBuffer, DieFixup, Entity};
use crate::entity_registry::EntityKey;
use crate::function::RecordedFunction;
use crate::lines::SourceFile;
use crate::nodes::NodeFields;
use crate::recorder::Recorder;
use crate::{DebugWriter, FunctionDebugInfo, IrFile, ThreadBuffers};

const EMISSION_KIND_NO_DEBUG: u64 = 0;

/// The functions of a unit, each with the DIE buffer that contains it.
type UnitFunctions<'t> = Vec<(&'t DieBuffer, &'t RecordedFunction)>;

pub struct CompileUnit<'t> {
    file: SourceFile,
    /// The `DW_TAG_compile_unit` DIE.
    unit_die: (DieBuffer, Entity),
    functions: UnitFunctions<'t>,
    /// The entities that are emitted even if no function references them.
    pub roots: Vec<EntityKey>,
}

/// The attributes of the `DW_TAG_compile_unit` DIE.
struct UnitAttributes<'n> {
    file: SourceFile,
    producer: &'n [u8],
    language: u64,
    macros: Option<MetadataId>,
}

impl<'t> CompileUnit<'t> {
    pub fn collect_units(writer: &DebugWriter, jobs: &'t [FunctionDebugInfo]) -> Result<Vec<Self>> {
        let mut functions = FxHashMap::<Option<MetadataId>, Vec<_>>::default();
        for job in jobs {
            if let Some(function) = job.function.as_ref().map_err(Clone::clone)? {
                functions.entry(function.metadata.map(|(_, unit)| unit)).or_default().push((&job.buffer, function));
            }
        }
        let mut scratch = ThreadBuffers::default();
        let recorder = &mut Recorder::new(writer, &mut scratch);
        if !writer.ir_files.is_empty() {
            return Self::from_ir_files(recorder, functions.remove(&None).unwrap_or_default());
        }
        let mut units = Vec::new();
        for &id in writer.module.get_named_metadata("llvm.dbg.cu") {
            units.extend(Self::read_unit(recorder, id, functions.remove(&Some(id)).unwrap_or_default())?);
        }
        let unlisted_function =
            functions.values().flatten().map(|(_, function)| function).min_by_key(|function| function.id);
        match unlisted_function.and_then(|function| function.metadata) {
            Some((_, unit)) => recorder
                .with_node(unit, |_, unit| Err(unit.create_error("compile unit is not listed in `!llvm.dbg.cu`"))),
            None => Ok(units),
        }
    }

    fn from_ir_files(recorder: &mut Recorder, functions: UnitFunctions<'t>) -> Result<Vec<Self>> {
        let writer @ DebugWriter { module, plan, ir_files, .. } = recorder.writer;
        let mut contents = vec![(Vec::new(), Vec::new()); ir_files.len()];
        for entry @ (_, function) in functions {
            if let Some(index) = writer.find_ir_file(function.id) {
                contents[index].0.push(entry);
            }
        }
        for (id, global) in &module.globals {
            if global.as_variable().is_some()
                && plan.has_definition(id)
                && !global.name.is_empty()
                && let Some(index) = writer.find_ir_file(id)
            {
                contents[index].1.push(EntityKey::Global(id));
            }
        }
        let create_unit = |(ir_file, (functions, variables)): (&IrFile, _)| {
            let (file, language) = (ir_file.to_source_file(), gimli::DW_LANG_C11.0.into());
            Self::new(
                recorder,
                UnitAttributes { file, producer: b"llc-rs", language, macros: None },
                functions,
                variables,
            )
        };
        ir_files.iter().zip(contents).map(create_unit).collect()
    }

    fn read_unit(recorder: &mut Recorder, id: MetadataId, functions: UnitFunctions<'t>) -> Result<Option<Self>> {
        recorder.with_node_of_kind(id, Kind::CompileUnit, "a `!DICompileUnit`", |recorder, node| {
            let mut roots = Vec::new();
            for field in [Field::Globals, Field::Enums, Field::RetainedTypes, Field::Imports] {
                recorder.for_each_member(node.get_node(field), |recorder, member| {
                    let Some(member) = member else { return Ok(()) };
                    roots.push(EntityKey::Node(if field == Field::Globals {
                        recorder.read_global_expression(member)?.0
                    } else {
                        member
                    }));
                    Ok(())
                })?;
            }
            let static_locals = functions.iter().flat_map(|(_, function)| &function.static_locals);
            roots.extend(static_locals.copied().map(EntityKey::Node));
            let is_empty = roots.is_empty() && functions.is_empty() && node.get_node(Field::Macros).is_none();
            if node.get_integer(Field::EmissionKind) == EMISSION_KIND_NO_DEBUG || is_empty {
                return Ok(None);
            }
            let file = SourceFile::read_file_node(recorder, node.get_required_node(Field::File, "file")?)?;
            let language = match node.get_integer(Field::Language) {
                0 => convert_language_name(node.get_integer(Field::SourceLanguageName)),
                language => language,
            };
            let attributes = UnitAttributes {
                file,
                producer: node.get_string(Field::Producer),
                language,
                macros: node.get_node(Field::Macros),
            };
            Self::new(recorder, attributes, functions, roots).map(Some)
        })
    }

    fn new(
        recorder: &mut Recorder,
        attributes: UnitAttributes,
        functions: UnitFunctions<'t>,
        roots: Vec<EntityKey>,
    ) -> Result<Self> {
        let start = recorder.begin_range();
        recorder.begin_die(gimli::DW_TAG_compile_unit);
        recorder.add_string(gimli::DW_AT_producer, attributes.producer);
        recorder.add_nonzero(gimli::DW_AT_language, attributes.language);
        recorder.add_string(gimli::DW_AT_name, &attributes.file.name);
        recorder.add_string(gimli::DW_AT_comp_dir, &attributes.file.directory);
        recorder.begin_attribute(gimli::DW_AT_stmt_list, gimli::DW_FORM_sec_offset);
        recorder.add_fixup(DieFixup::LineTable);
        if let Some(macros) = attributes.macros {
            recorder.add_macros(macros)?;
        }
        if !functions.is_empty() {
            recorder.begin_attribute(gimli::DW_AT_low_pc, gimli::DW_FORM_addr);
            recorder.write_bytes(&[0; 8]);
            recorder.add_function_ranges(functions.iter().map(|(_, function)| (function.id, function.size)));
        }
        recorder.end_die();
        let entity = recorder.end_entity(start, None);
        Ok(Self { file: attributes.file, unit_die: (recorder.take_buffer(), entity), functions, roots })
    }

    /// Writes the unit. Section offsets in the result are relative to the unit's contribution to that section.
    pub fn write_sections(
        &self,
        writer: &DebugWriter,
        index: &EntityIndex,
        abbreviations: &[AbbreviationKey],
        node_map: &mut EntityNodeMap,
    ) -> Result<UnitSections> {
        let mut scratch = ThreadBuffers::default();
        let recorder = &mut Recorder::new(writer, &mut scratch);
        let tree = DieTree::build_tree(recorder, self, index, node_map)?;
        write::write_unit(recorder, self, &tree, abbreviations)
    }
}

/// Converts the DWARF 6 `DW_LNAME_*` code `name` to a `DW_LANG_*` code, or to 0 if debuggers do not support the
/// language.
fn convert_language_name(name: u64) -> u64 {
    let language = match name {
        0x03 => gimli::DW_LANG_C11,
        0x04 => gimli::DW_LANG_C_plus_plus_14,
        0x07 => gimli::DW_LANG_D,
        0x09 => gimli::DW_LANG_Fortran08,
        0x0a => gimli::DW_LANG_Go,
        _ => return 0,
    };
    language.0.into()
}
