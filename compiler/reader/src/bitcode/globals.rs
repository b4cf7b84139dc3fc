//! Decodes comdat, variable, function, alias and ifunc records.

use cranelift_entity::EntityRef;
use llc_ir::{
    Align, Comdat, ComdatId, ComdatSelectionKind, Compound, DllStorage, Function, Global, GlobalKind, Linkage, Param,
    Position, Result, TlsModel, Variable, Visibility,
};
use rustc_hash::FxHashSet;

use super::codes::module;
use super::index::ModuleIndex;
use super::record::{FieldReader, Record, check_format, create_malformed_error, get_entry, get_optional_entry};
use super::{Bitcode, GlobalOperands};
use crate::keywords::CODE_MODELS;
use crate::limits;
use crate::types::decode_alignment;

const SANITIZE_MEMTAG: u64 = 1 << 2;

/// Decodes an alignment stored as its base-2 logarithm plus one; 0 means unspecified.
#[inline]
pub fn decode_log_alignment(field: u64) -> Result<Option<Align>> {
    field.checked_sub(1).map(|log| decode_alignment(1 << log.min(63), Position::NONE)).transpose()
}

/// Builds a `Global` from a record. Each `read_*` method consumes the fields that it names.
struct GlobalReader<'g, 'a> {
    bitcode: &'g Bitcode<'a>,
    module_index: &'g ModuleIndex<'g>,
    fields: FieldReader<'g>,
    global: Global,
    operands: GlobalOperands,
}

impl Bitcode<'_> {
    pub fn add_globals(&mut self, module_index: &ModuleIndex) -> Result<()> {
        let mut record = Record::default();
        let mut names = FxHashSet::with_capacity_and_hasher(module_index.symbol_offsets.len(), Default::default());
        self.context.get_module_mut().globals.reserve_exact(module_index.symbol_offsets.len());
        for &bit_offset in &module_index.symbol_offsets {
            module_index.format.read_record_at(self.bytes, bit_offset, &mut record)?;
            let mut fields = record.to_field_reader();
            let name = read_strtab_name(module_index, &mut fields)?;
            let is_comdat = record.code == module::COMDAT;
            check_format(
                name.is_empty() || names.insert((is_comdat, name)),
                format_args!("duplicate symbol name `{}`", name.escape_ascii()),
            )?;
            if is_comdat {
                use ComdatSelectionKind::*;
                let selections = [Any, ExactMatch, Largest, NoDeduplicate, SameSize];
                let selection =
                    *get_entry(&selections, fields.read_field()?.wrapping_sub(1), "a comdat selection kind")?;
                self.context.get_module_mut().comdats.push(Comdat {
                    name: name.into(),
                    position: Position::NONE,
                    selection,
                });
                continue;
            }
            let global = Global::new(name.into(), Position::NONE, GlobalKind::IFunc);
            let mut reader =
                GlobalReader { bitcode: self, module_index, fields, global, operands: GlobalOperands::default() };
            match record.code {
                module::VARIABLE => reader.read_variable()?,
                module::FUNCTION => reader.read_function()?,
                code => reader.read_indirect_symbol(code == module::ALIAS)?,
            }
            let GlobalReader { global, operands, .. } = reader;
            self.context.get_module_mut().globals.push(global);
            self.global_operands.push(operands);
        }
        Ok(())
    }
}

fn read_strtab_name<'a>(module_index: &ModuleIndex<'a>, fields: &mut FieldReader) -> Result<&'a [u8]> {
    let (offset, size) = (fields.read_or_zero() as usize, fields.read_or_zero() as usize);
    let found = module_index.string_table.get(offset..).and_then(|rest| rest.get(..size));
    found.ok_or_else(|| {
        create_malformed_error(format_args!(
            "name of {size} bytes at offset {offset} is outside the string table; the file may be truncated"
        ))
    })
}

impl GlobalReader<'_, '_> {
    fn read_variable(&mut self) -> Result<()> {
        const EXPLICIT_TYPE: u64 = 2;
        let (value_type, flags) = (self.bitcode.get_type(self.fields.read_field()?)?, self.fields.read_field()?);
        check_format(flags & EXPLICIT_TYPE != 0, "global variable record has no explicit value type")?;
        self.set_address_space(flags >> 2)?;
        let initializer = self.read_optional_value_id();
        (self.global.is_definition, self.operands.initializer) = (initializer.is_some(), initializer.unwrap_or(0));
        self.read_linkage()?;
        self.read_alignment_and_section()?;
        self.read_visibility()?;
        self.read_tls_model()?;
        self.read_unnamed_addr();
        let externally_initialized = self.fields.read_or_zero() != 0;
        self.read_dll_storage()?;
        self.read_comdat()?;
        let attributes = self.bitcode.get_attribute_list(self.fields.read_or_zero())?;
        self.global.attributes = attributes.function.clone().into_function_attributes();
        self.read_dso_local();
        self.read_partition()?;
        let sanitize_memtag = self.fields.read_or_zero() & SANITIZE_MEMTAG != 0;
        let code_model =
            get_optional_entry(&CODE_MODELS, self.fields.read_or_zero(), "a code model")?.map(|model| model.1);
        let constant = flags & 1 != 0;
        self.global.kind = GlobalKind::Variable(Variable {
            value_type,
            constant,
            externally_initialized,
            sanitize_memtag,
            code_model,
        });
        Ok(())
    }

    fn read_function(&mut self) -> Result<()> {
        let types = &self.bitcode.context.module.types;
        let Some(Compound::Function { result, params, variadic }) =
            types.get_compound(self.bitcode.get_type(self.fields.read_field()?)?)
        else {
            return Err(create_malformed_error("the type operand of a function record is not a function type"));
        };
        let convention = llc_ir::Convention(self.fields.read_field()? as u32);
        self.global.is_definition = self.fields.read_field()? == 0;
        self.read_linkage()?;
        let attributes = self.bitcode.get_attribute_list(self.fields.read_field()?)?;
        self.global.attributes = attributes.function.clone().into_function_attributes();
        self.read_alignment_and_section()?;
        self.read_visibility()?;
        let gc = get_optional_entry(&self.module_index.gc_names, self.fields.read_or_zero(), "a GC strategy")?.cloned();
        self.read_unnamed_addr();
        self.operands.prologue = self.read_optional_value_id();
        self.read_dll_storage()?;
        self.read_comdat()?;
        (self.operands.prefix, self.operands.personality) =
            (self.read_optional_value_id(), self.read_optional_value_id());
        self.read_dso_local();
        let address_space = self.fields.read_or_zero();
        self.set_address_space(address_space)?;
        self.read_partition()?;
        let preferred_align = decode_log_alignment(self.fields.read_or_zero())?;
        self.global.align = self.global.align.max(preferred_align);
        let params =
            params.iter().enumerate().map(|(index, &ty)| Param { ty, attributes: attributes.get_parameter(index) });
        let (result, params) = (attributes.get_result(*result), params.collect());
        self.global.kind = GlobalKind::Function(Function { convention, result, params, variadic: *variadic, gc });
        Ok(())
    }

    fn read_indirect_symbol(&mut self, is_alias: bool) -> Result<()> {
        let (value_type, address_space) =
            (self.bitcode.get_type(self.fields.read_field()?)?, self.fields.read_field()?);
        self.set_address_space(address_space)?;
        self.operands.initializer = self.fields.read_field()?;
        self.read_linkage()?;
        self.read_visibility()?;
        if is_alias {
            self.global.kind = GlobalKind::Alias { value_type };
            self.read_dll_storage()?;
            self.read_tls_model()?;
            self.read_unnamed_addr();
        }
        self.read_dso_local();
        self.read_partition()
    }

    fn read_optional_value_id(&mut self) -> Option<u64> {
        self.fields.read_or_zero().checked_sub(1)
    }

    fn set_address_space(&mut self, address_space: u64) -> Result<()> {
        self.global.address_space = address_space as u32;
        limits::MAX_ADDRESS_SPACE.check_value(address_space, Position::NONE)
    }

    fn read_linkage(&mut self) -> Result<()> {
        self.global.linkage = match self.fields.read_field()? {
            0 => Linkage::External,
            2 => Linkage::Appending,
            3 => Linkage::Internal,
            7 => Linkage::ExternWeak,
            8 => Linkage::Common,
            9 => Linkage::Private,
            12 => Linkage::AvailableExternally,
            1 | 16 => Linkage::Weak,
            10 | 17 => Linkage::WeakOdr,
            4 | 18 => Linkage::LinkOnce,
            11 | 19 => Linkage::LinkOnceOdr,
            code => {
                return Err(create_malformed_error(format_args!(
                    "unknown linkage code {code} in a global value record"
                )));
            }
        };
        Ok(())
    }

    fn read_alignment_and_section(&mut self) -> Result<()> {
        self.global.align = decode_log_alignment(self.fields.read_field()?)?;
        self.global.section =
            get_optional_entry(&self.module_index.sections, self.fields.read_field()?, "a section")?.cloned();
        Ok(())
    }

    fn read_visibility(&mut self) -> Result<()> {
        let visibilities = [Visibility::Default, Visibility::Hidden, Visibility::Protected];
        get_entry(&visibilities, self.fields.read_or_zero(), "a visibility")
            .map(|&found| self.global.visibility = found)
    }

    fn read_dll_storage(&mut self) -> Result<()> {
        let classes = [DllStorage::None, DllStorage::Import, DllStorage::Export];
        get_entry(&classes, self.fields.read_or_zero(), "a storage class").map(|&found| self.global.dll_storage = found)
    }

    fn read_tls_model(&mut self) -> Result<()> {
        use TlsModel::*;
        let models = [GeneralDynamic, LocalDynamic, InitialExec, LocalExec];
        self.global.thread_local = get_optional_entry(&models, self.fields.read_or_zero(), "a TLS model")?.copied();
        Ok(())
    }

    fn read_unnamed_addr(&mut self) {
        let kind = self.fields.read_or_zero();
        (self.global.unnamed_addr, self.global.local_unnamed_addr) = (kind == 1, kind == 2);
    }

    fn read_dso_local(&mut self) {
        self.global.dso_local = self.fields.read_or_zero() != 0;
    }

    fn read_comdat(&mut self) -> Result<()> {
        let comdat_id = self.fields.read_or_zero() as usize;
        check_format(
            comdat_id <= self.bitcode.context.module.comdats.len(),
            format_args!("undefined comdat {comdat_id} in a global value record"),
        )?;
        self.global.comdat = comdat_id.checked_sub(1).map(ComdatId::new);
        Ok(())
    }

    fn read_partition(&mut self) -> Result<()> {
        let name = read_strtab_name(self.module_index, &mut self.fields)?;
        self.global.partition = (!name.is_empty()).then(|| name.into());
        Ok(())
    }
}
