//! Metadata blocks and nodes. A node's `MetadataId` is the bit offset of its record.

use llc_ir::fold::sign_extend;
use llc_ir::metadata::{Field, Kind, Node, Operand};
use llc_ir::{Attachment, Body, GlobalId, MetadataId, Position, Result};

use super::bit_reader::BitReader;
use super::codes::{function, metadata as code};
use super::constants::{ConstantStorage, Entry as Constant};
use super::debug_layouts::{FieldEncoding, INSTRUCTION_LOCATION, RecordLayout, get_record_layout};
use super::record::{Record, check_format, create_malformed_error, decode_signed, decode_string, get_entry};
use super::stream::{Block, BlockFormat, StreamEntry};
use super::{Bitcode, FunctionBlockInfo};
use crate::metadata::{add_field, convert_constant_to_operand, reset_node};

/// Set in a compile unit's language field if the language is encoded as a name and a version.
const LANGUAGE_IS_NAME: u64 = 1 << 63;

#[derive(Default)]
pub struct MetadataTable {
    entries: Vec<Entry>,
    format: BlockFormat,
    /// The byte range of the block.
    byte_range: std::ops::Range<usize>,
}

/// The byte offset and length of a string, or the bit offset of a record if `length` is `RECORD_SENTINEL`.
#[derive(Clone, Copy)]
struct Entry {
    start: u32,
    length: u32,
}

const RECORD_SENTINEL: u32 = u32::MAX;

/// The string or record that a bitcode metadata ID refers to.
pub enum MetadataRef<'t> {
    String(&'t [u8]),
    Record { code: u64, id: MetadataId, format: &'t BlockFormat },
}

/// The function whose local metadata is in scope, if any.
type Scope<'s> = Option<&'s FunctionBlockInfo>;

impl MetadataTable {
    /// Indexes `block`, and calls `visit` for each record that defines no metadata ID.
    pub fn read_block<'a>(
        bitcode: &Bitcode<'a>,
        block: Block,
        mut visit: impl FnMut(&Record<'a>) -> Result<()>,
    ) -> Result<Self> {
        let (mut cursor, mut record, mut entries) = (bitcode.enter_block(block), Record::default(), Vec::new());
        let mut index_base = None;
        loop {
            match cursor.skip_entry(&mut record)? {
                StreamEntry::Record if defines_node(record.code) => {
                    entries.push(Entry { start: record.bit_offset, length: RECORD_SENTINEL });
                    continue;
                }
                StreamEntry::Record => cursor.decode_fields(&mut record)?,
                StreamEntry::Block(_) => continue,
                StreamEntry::End => break,
            }
            match record.code {
                code::STRINGS => add_strings(bitcode.bytes, &record, &mut entries)?,
                code::INDEX_OFFSET => {
                    let index_offset = record.get_field(0) | record.get_field(1) << 32;
                    check_format(
                        index_offset < 8 * block.end as u64,
                        format_args!("metadata index offset {index_offset} is out of bounds"),
                    )?;
                    index_base = Some(cursor.bits.bit_offset as u32);
                    cursor.bits.bit_offset += index_offset as usize;
                }
                code::INDEX => {
                    let mut start = index_base.take().ok_or_else(|| {
                        create_malformed_error("metadata index record has no preceding index offset record")
                    })?;
                    entries.extend(record.fields.iter().map(|&delta| {
                        start = start.saturating_add(delta as u32);
                        Entry { start, length: RECORD_SENTINEL }
                    }));
                    check_format(
                        start < record.bit_offset,
                        format_args!("metadata index entry at bit {start} is out of bounds"),
                    )?;
                }
                _ => visit(&record)?,
            }
        }
        Ok(Self { entries, format: cursor.format, byte_range: block.start..block.end })
    }
}

fn defines_node(code: u64) -> bool {
    use code::*;
    !matches!(code, STRINGS | INDEX_OFFSET | INDEX | NAME | NAMED_NODE | KIND | GLOBAL_ATTACHMENT)
}

/// Whether valid metadata never has a constant in `field`. Checking would cost a cache miss for each reference.
fn excludes_constants(field: Field) -> bool {
    use Field::*;
    matches!(
        field,
        Scope
            | File
            | Type
            | BaseType
            | InlinedAt
            | Elements
            | TemplateParams
            | Unit
            | Declaration
            | RetainedNodes
            | Types
    )
}

/// Indexes a metadata strings record, whose blob holds the VBR6 lengths followed by the string data.
fn add_strings(bytes: &[u8], record: &Record, entries: &mut Vec<Entry>) -> Result<()> {
    let create_error = || create_malformed_error("metadata string lengths exceed the size of the blob");
    let (lengths, characters) = record.blob.split_at_checked(record.get_field(1) as usize).ok_or_else(create_error)?;
    let mut start = (characters.as_ptr().addr().wrapping_sub(bytes.as_ptr().addr())) as u64;
    let (end, mut bits) = (start.wrapping_add(characters.len() as u64), BitReader { bytes: lengths, bit_offset: 0 });
    for _ in 0..record.get_field(0) {
        let length = bits.read_vbr6();
        if bits.bit_offset > 8 * lengths.len() || length > end - start {
            return Err(create_error());
        }
        entries.push(Entry { start: start as u32, length: length as u32 });
        start += length;
    }
    Ok(())
}

impl Bitcode<'_> {
    pub fn add_module_metadata(&mut self, block: Block) -> Result<()> {
        let (mut name, mut named_nodes, mut attachment_records) = (Box::default(), Vec::new(), Vec::new());
        self.metadata = MetadataTable::read_block(self, block, |record| {
            match record.code {
                code::NAME => name = decode_string(&record.fields),
                code::NAMED_NODE => named_nodes.push((std::mem::take(&mut name), record.fields.clone())),
                code::GLOBAL_ATTACHMENT => attachment_records.push(record.fields.clone()),
                _ => {}
            }
            Ok(())
        })?;
        for (name, metadata_ids) in named_nodes {
            let nodes =
                metadata_ids.iter().map(|&metadata_id| self.get_node_id(None, metadata_id)).collect::<Result<_>>()?;
            self.context.get_module_mut().named_metadata.push((name, nodes));
        }
        for fields in attachment_records {
            let owner = fields.split_first().filter(|(value_id, _)| **value_id < self.global_operands.len() as u64);
            let (&value_id, pairs) = owner
                .ok_or_else(|| create_malformed_error("metadata attachment record has an invalid global value ID"))?;
            let attachments = self.read_attachments(None, pairs)?;
            self.context.get_module_mut().globals[GlobalId::from_u32(value_id as u32)].attachments = attachments;
        }
        Ok(())
    }

    /// Decodes `pairs` of kind ID and metadata ID, and drops the attachment kinds that the compiler does not use.
    pub fn read_attachments(&self, scope: Scope, pairs: &[u64]) -> Result<Vec<(Attachment, MetadataId)>> {
        let known_pairs =
            pairs.as_chunks().0.iter().filter_map(|[kind, node]| Some((*self.attachment_kinds.get(kind)?, *node)));
        known_pairs.map(|(kind, node)| Ok((kind, self.get_node_id(scope, node)?))).collect()
    }

    #[inline(always)]
    fn get_metadata_entry<'t>(&'t self, scope: Scope<'t>, metadata_id: u64) -> Result<(&'t MetadataTable, Entry)> {
        let (table, index) = match (scope, metadata_id.checked_sub(self.metadata.entries.len() as u64)) {
            (Some(function), Some(index)) => (&function.metadata, index),
            _ => (&self.metadata, metadata_id),
        };
        Ok((table, *get_entry(&table.entries, index, "metadata")?))
    }

    #[inline]
    pub fn resolve_metadata<'t>(&'t self, scope: Scope<'t>, metadata_id: u64) -> Result<MetadataRef<'t>> {
        let (table, Entry { start, length }) = self.get_metadata_entry(scope, metadata_id)?;
        if length != RECORD_SENTINEL {
            return Ok(MetadataRef::String(&self.bytes[start as usize..][..length as usize]));
        }
        let format = &table.format;
        Ok(MetadataRef::Record {
            code: format.read_code_at(self.bytes, start)?,
            id: MetadataId::from_u32(start),
            format,
        })
    }

    pub fn get_node_id(&self, scope: Scope, metadata_id: u64) -> Result<MetadataId> {
        match self.resolve_metadata(scope, metadata_id)? {
            MetadataRef::Record { code, id, .. } if code != code::VALUE => Ok(id),
            _ => Err(create_malformed_error(format_args!(
                "expected a node for metadata ID {metadata_id}, found a string or a value"
            ))),
        }
    }

    /// Decodes the operand that `field` refers to: a metadata ID biased by one, or 0 for null.
    #[inline]
    fn read_metadata_operand<'t>(&'t self, scope: Scope<'t>, field: u64) -> Result<Operand<'t>> {
        let Some(metadata_id) = field.checked_sub(1) else { return Ok(Operand::Null) };
        match self.resolve_metadata(scope, metadata_id)? {
            MetadataRef::String(text) => Ok(Operand::String(text.into())),
            MetadataRef::Record { code: code::VALUE, id, format } => {
                let mut record = Record::default();
                format.read_record_at(self.bytes, id.as_u32(), &mut record)?;
                self.read_constant_operand(record.get_field(1))
            }
            MetadataRef::Record { id, .. } => Ok(Operand::Node(id)),
        }
    }

    fn read_constant_operand(&self, value_id: u64) -> Result<Operand<'static>> {
        let Some(index) = value_id.checked_sub(self.global_operands.len() as u64) else {
            return Ok(Operand::Global(GlobalId::from_u32(value_id as u32)));
        };
        let &Constant { ty, storage: form } = get_entry(&self.constants.entries, index, "a constant")?;
        match form {
            ConstantStorage::Word(bits) => {
                Ok(Operand::Int(sign_extend(bits.into(), ty.get_int_width().unwrap_or(128))))
            }
            _ if !self.context.module.types.is_sized(ty) => Ok(Operand::Other),
            _ => self.with_decoder(None, &mut Body::default(), |decoder| {
                decoder.read_constant(value_id).map(|value| convert_constant_to_operand(decoder.builder.body, value))
            }),
        }
    }

    pub fn read_node<'s>(&'s self, id: MetadataId, node: &mut Node<'s>) -> Result<()> {
        let byte_offset = id.as_u32() as usize / 8;
        let function = (!self.metadata.byte_range.contains(&byte_offset))
            .then(|| self.functions.get(self.function_ends.partition_point(|&end| end as usize <= byte_offset)));
        let scope = function.flatten().filter(|function| function.block.start <= byte_offset);
        let (format, is_function_record) = match scope {
            Some(function) if function.metadata.byte_range.contains(&byte_offset) => (&function.metadata.format, false),
            Some(function) => (&function.format, true),
            None => (&self.metadata.format, false),
        };
        let mut record = Record::default();
        format.read_record_at(self.bytes, id.as_u32(), &mut record)?;
        match record.code {
            function::LOCATION if is_function_record => {
                self.read_debug_node(scope, &record, INSTRUCTION_LOCATION, node)
            }
            code::TUPLE | code::DISTINCT_TUPLE => {
                reset_node(node, Kind::Tuple, Position::NONE);
                record.fields.iter().try_for_each(|&field| {
                    self.read_metadata_operand(scope, field).map(|operand| node.elements.push(operand))
                })
            }
            code::EXPRESSION => {
                reset_node(node, Kind::Expression, Position::NONE);
                node.elements.extend(record.fields.iter().skip(1).map(|&field| Operand::Int(field.into())));
                Ok(())
            }
            code => self.read_debug_node(
                scope,
                &record,
                get_record_layout(code)
                    .ok_or_else(|| create_malformed_error(format_args!("unknown metadata record code {code}")))?,
                node,
            ),
        }
    }

    fn read_debug_node<'s>(
        &'s self,
        scope: Scope<'s>,
        record: &Record,
        (kind, encodings): RecordLayout,
        node: &mut Node<'s>,
    ) -> Result<()> {
        reset_node(node, kind, Position::NONE);
        let has_flag = |bit: u8| record.get_field(0) >> bit & 1 != 0;
        for (index, (&encoding, &raw_value)) in encodings.iter().zip(&record.fields).enumerate() {
            let (field, value) = match encoding {
                FieldEncoding::Skip => continue,
                FieldEncoding::Number(_) | FieldEncoding::Reference(_) if raw_value == 0 => continue,
                FieldEncoding::Reference(field)
                    if excludes_constants(field)
                        && let (_, Entry { start, length: RECORD_SENTINEL }) =
                            self.get_metadata_entry(scope, raw_value - 1)? =>
                {
                    node.fields.push((field, Operand::Node(MetadataId::from_u32(start))));
                    continue;
                }
                FieldEncoding::Reference(field) => (field, self.read_metadata_operand(scope, raw_value)?),
                FieldEncoding::Required(field) => {
                    (field, self.read_metadata_operand(scope, raw_value.wrapping_add(1))?)
                }
                FieldEncoding::Bits(field, bit) if has_flag(bit) => {
                    (field, self.read_metadata_operand(scope, raw_value)?)
                }
                FieldEncoding::Number(Field::Language) if raw_value & LANGUAGE_IS_NAME != 0 => {
                    (Field::SourceLanguageName, Operand::Int((raw_value ^ LANGUAGE_IS_NAME).into()))
                }
                FieldEncoding::Number(field) | FieldEncoding::Explicit(field) | FieldEncoding::Bits(field, _) => {
                    (field, Operand::Int(raw_value.into()))
                }
                FieldEncoding::Optional(field) => {
                    (field, raw_value.checked_sub(1).map_or(Operand::Null, |integer| Operand::Int(integer.into())))
                }
                FieldEncoding::Flag(field, bit) => (field, Operand::Int(has_flag(bit).into())),
                FieldEncoding::Enumerator => {
                    let limb = |field_index| u128::from(decode_signed(record.get_field(field_index)) as u64);
                    let bits = limb(index) | limb(index + 1) << 64;
                    let width = if has_flag(1) { 128 } else { record.get_field(1).clamp(1, 128) as u32 };
                    (Field::Value, Operand::Int(sign_extend(bits, width)))
                }
            };
            add_field(node, field, value);
        }
        Ok(())
    }
}
