//! Attribute groups, and the attribute lists that functions and calls refer to.

use llc_ir::{Diagnostic, Param, ParamAttributes, Position, Result, Type};
use rustc_hash::FxHashMap;

use super::Bitcode;
use super::codes::attribute as form;
use super::record::{FieldReader, create_malformed_error, decode_string, get_optional_entry};
use super::stream::Block;
use crate::attributes::{ATTRIBUTE_NAMES, Attribute, AttributeSet, parse_attribute_name};
use crate::types::decode_alignment;

/// The attribute index of the function itself. Index 0 is the return value, and parameter indices start at 1.
const FUNCTION_INDEX: u32 = u32::MAX;
/// The read bits of `memory(...)`, which has one read bit and one write bit per location kind.
const READ_BITS: u64 = 0x5555_5555;
const ARGUMENT_MEMORY_BITS: u64 = 0b11;

#[derive(Default)]
pub struct AttributeList {
    pub function: AttributeSet,
    /// Return value and parameter attributes, sorted by attribute index.
    values: Vec<(u32, ParamAttributes)>,
}

impl AttributeList {
    #[inline]
    fn get_attributes(&self, attribute_index: u32) -> ParamAttributes {
        self.values
            .binary_search_by_key(&attribute_index, |entry| entry.0)
            .map(|entry_index| self.values[entry_index].1)
            .unwrap_or_default()
    }

    pub fn get_result(&self, ty: Type) -> Param {
        Param { ty, attributes: self.get_attributes(0) }
    }

    #[inline]
    pub fn get_parameter(&self, index: usize) -> ParamAttributes {
        self.get_attributes(index as u32 + 1)
    }
}

impl Bitcode<'_> {
    #[inline]
    pub fn get_attribute_list(&self, list_id: u64) -> Result<&AttributeList> {
        const NONE: &AttributeList = &AttributeList { function: AttributeSet::EMPTY, values: Vec::new() };
        Ok(get_optional_entry(&self.attribute_lists, list_id, "an attribute list")?.unwrap_or(NONE))
    }

    pub fn add_attributes(&mut self, groups_block: Option<Block>, lists_block: Option<Block>) -> Result<()> {
        let attributes_by_kind: Vec<_> =
            ATTRIBUTE_NAMES.split(' ').map(|name| parse_attribute_name(name.as_bytes())).collect();
        let (mut groups, mut lists, mut has_unknown) = (FxHashMap::default(), Vec::new(), false);
        self.for_each_record(groups_block, |record| {
            let mut fields = record.to_field_reader();
            let (group_id, attribute_index) = (fields.read_field()?, fields.read_field()? as u32);
            let mut decode_kind = |kind: u64| {
                let found = attributes_by_kind.get(kind.wrapping_sub(1) as usize).copied().flatten();
                has_unknown |= found.is_none();
                found
            };
            groups.insert(group_id, (attribute_index, self.read_attribute_group(fields, &mut decode_kind)?));
            Ok(())
        })?;
        self.for_each_record(lists_block, |record| {
            let mut list = AttributeList::default();
            for group_id in &record.fields {
                match groups
                    .get(group_id)
                    .ok_or_else(|| create_malformed_error(format_args!("undefined attribute group {group_id}")))?
                {
                    (FUNCTION_INDEX, set) => list.function.clone_from(set),
                    (attribute_index, set) => list.values.push((*attribute_index, set.value)),
                }
            }
            list.values.sort_by_key(|entry| entry.0);
            lists.push(list);
            Ok(())
        })?;
        self.attribute_lists = lists;
        if has_unknown {
            let warning =
                Diagnostic::new_warning(Position::NONE, "attributes from a newer release of LLVM are ignored");
            self.context.get_module_mut().warnings.push(*warning);
        }
        Ok(())
    }

    fn read_attribute_group(
        &self,
        mut fields: FieldReader,
        mut decode_kind: impl FnMut(u64) -> Option<Attribute>,
    ) -> Result<AttributeSet> {
        let (mut set, mut strings) = (AttributeSet::default(), Vec::new());
        while !fields.is_empty() {
            let form = fields.read_field()?;
            if let form::KEY | form::KEY_AND_VALUE = form {
                let key = read_c_string(&mut fields)?;
                strings.push((key, if form == form::KEY { "".into() } else { read_c_string(&mut fields)? }));
                continue;
            }
            let (attribute, argument) =
                (decode_kind(fields.read_field()?), read_attribute_argument(form, &mut fields)?);
            let Some(attribute) = attribute else { continue };
            set.add_attribute(attribute);
            match attribute {
                Attribute::Align => set.value.align = Some(decode_alignment(argument, Position::NONE)?),
                Attribute::StackAlign => set.value.stack_align = Some(decode_alignment(argument, Position::NONE)?),
                Attribute::Typed(_) if form == form::WITH_TYPE => set.value.pointee = Some(self.get_type(argument)?),
                Attribute::VScaleRange => set.set_min_vscale(argument >> 32),
                Attribute::Memory => set.set_memory_effects(
                    argument & READ_BITS != 0,
                    argument & READ_BITS << 1 != 0,
                    argument & !ARGUMENT_MEMORY_BITS != 0,
                ),
                _ => {}
            }
        }
        if !strings.is_empty() {
            set.add_string_attributes(strings.into());
        }
        Ok(set)
    }
}

/// Reads the integer or type ID argument of an attribute. Range arguments are skipped and return 0.
fn read_attribute_argument(form: u64, fields: &mut FieldReader) -> Result<u64> {
    let range_count = match form {
        form::BARE | form::WITHOUT_TYPE => return Ok(0),
        form::WITH_NUMBER | form::WITH_TYPE => return fields.read_field(),
        form::WITH_RANGE => 1,
        form::WITH_RANGES => fields.read_field()?,
        _ => return Err(create_malformed_error(format_args!("unknown attribute encoding {form}"))),
    };
    let width = fields.read_field()?;
    (0..range_count).try_for_each(|_| fields.skip_range(width)).map(|()| 0)
}

fn read_c_string(fields: &mut FieldReader) -> Result<Box<str>> {
    let length = fields.0.iter().take_while(|&&field| field != 0).count();
    Ok(decode_string(&fields.read_slice(length as u64 + 1)?[..length]))
}
