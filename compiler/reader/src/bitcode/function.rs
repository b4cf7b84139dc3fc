//! Reads a function block: record dispatch and value numbering.

use llc_ir::metadata::Node;
use llc_ir::{Attachment, BlockId, MetadataId, NodeFlags, Position, Result, Type, Value};

use super::codes::{block, function as code};
use super::constants::ConstantTable;
use super::record::{FieldReader, Record, check_format, create_malformed_error};
use super::stream::{Block, StreamEntry};
use super::{Decoder, FunctionBlockInfo, GlobalOperands};
use crate::ir_builder::LocalId;

pub struct FunctionReader<'f, 'd, 'a> {
    pub decoder: &'f mut Decoder<'d, 'a>,
    pub info: &'d FunctionBlockInfo,
    /// The operand bundles of the next call, and their operands.
    pub bundles: Vec<(Box<str>, u32)>,
    pub bundle_operands: Vec<Value>,
    /// Number of parameters and instruction results defined so far.
    defined_count: LocalId,
    instruction_count: u64,
    /// Instruction index and block of each conditional branch or switch, to which `!prof` weights can apply.
    branches: Vec<(u64, BlockId)>,
    /// Instruction index and node of each load and store, to which `!tbaa` can apply, and of each alloca of a
    /// coroutine.
    accesses: Vec<(u64, Value)>,
    last_location: Option<MetadataId>,
}

pub fn read_function(decoder: &mut Decoder, operands: GlobalOperands) -> Result<()> {
    let info = &decoder.bitcode.functions[operands.function_index];
    decoder.builder.start_block();
    for param in &decoder.builder.get_function().params {
        let (id, value) = (decoder.builder.create_local(), decoder.builder.add_parameter(param.ty));
        decoder.builder.define_local(id, value, Position::NONE)?;
        decoder.parameter_count += 1;
    }
    decoder.builder.body.prefix = operands.prefix.map(|value_id| decoder.read_constant(value_id)).transpose()?;
    decoder.builder.body.prologue = operands.prologue.map(|value_id| decoder.read_constant(value_id)).transpose()?;
    decoder.builder.body.personality =
        operands.personality.map(|value_id| decoder.read_constant(value_id)).transpose()?;
    let defined_count = decoder.parameter_count as LocalId;
    let (bundles, bundle_operands, branches, accesses, last_location) = Default::default();
    FunctionReader {
        decoder,
        info,
        bundles,
        bundle_operands,
        defined_count,
        instruction_count: 0,
        branches,
        accesses,
        last_location,
    }
    .read_records()
}

impl FunctionReader<'_, '_, '_> {
    fn read_records(mut self) -> Result<()> {
        let bitcode = self.decoder.bitcode;
        let (mut cursor, mut record) = (bitcode.enter_block(self.info.block), Record::default());
        loop {
            match cursor.read_entry(&mut record)? {
                StreamEntry::Record => self.read_record(&record)?,
                StreamEntry::Block(sub_block) if sub_block.kind == block::CONSTANTS => {
                    let is_first = self.instruction_count == 0 && self.decoder.constants.entries.is_empty();
                    check_format(
                        is_first,
                        format_args!(
                            "duplicate constants block, or constants block after {} instructions",
                            self.instruction_count
                        ),
                    )?;
                    self.decoder.constants = ConstantTable::read_block(bitcode, sub_block)?;
                }
                StreamEntry::Block(sub_block) if sub_block.kind == block::ATTACHMENTS => {
                    self.read_attachments(sub_block)?
                }
                StreamEntry::Block(_) => {}
                StreamEntry::End => break,
            }
        }
        let builder = &mut self.decoder.builder;
        let has_all_blocks = builder.is_terminated() && builder.body.blocks.len() as u64 == self.info.block_count;
        check_format(
            has_all_blocks,
            format_args!(
                "function does not have the {} terminated basic blocks that it declares",
                self.info.block_count
            ),
        )?;
        check_format(
            builder.find_undefined_local().is_none(),
            "function has an unresolved forward reference to a value",
        )?;
        builder.finish_function(|block| block)
    }

    #[inline]
    fn read_record(&mut self, record: &Record) -> Result<()> {
        let builder = &mut self.decoder.builder;
        match record.code {
            code::BLOCK_COUNT | code::BLOCK_ADDRESS_USERS => {}
            code::LOCATION | code::SAME_LOCATION | code::DEBUG_VALUE..=code::DEBUG_DECLARE_VALUE
                if !builder.context.is_debug_info_enabled() => {}
            code::LOCATION | code::SAME_LOCATION => {
                if record.code == code::LOCATION {
                    self.last_location = Some(MetadataId::from_u32(record.bit_offset));
                }
                builder.set_location(self.last_location.ok_or_else(|| {
                    create_malformed_error("`DEBUG_LOC_AGAIN` record has no preceding debug location")
                })?);
            }
            code::DEBUG_VALUE..=code::DEBUG_DECLARE_VALUE => self.read_debug_record(record)?,
            _ => {
                if builder.is_terminated() {
                    builder.start_block();
                }
                if record.code == code::BUNDLE {
                    return self.read_operand_bundle(record.to_field_reader());
                }
                builder.start_instruction(Position::NONE);
                self.read_instruction_record(record)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn read_instruction_record(&mut self, record: &Record) -> Result<()> {
        if let Some(value) = self.read_instruction(record.code, &mut record.to_field_reader())? {
            self.decoder.builder.reserve_local(self.defined_count);
            self.decoder.builder.define_local(self.defined_count, value, Position::NONE)?;
            self.defined_count += 1;
        }
        if matches!(record.code, code::BRANCH | code::SWITCH) {
            let branch = self.decoder.builder.get_conditional_block();
            self.branches.extend(branch.map(|block| (self.instruction_count, block)));
        } else if matches!(record.code, code::LOAD | code::STORE | code::ATOMIC_LOAD | code::ATOMIC_STORE) {
            self.accesses.extend(self.decoder.builder.get_current_access().map(|inst| (self.instruction_count, inst)));
        } else if record.code == code::ALLOCA {
            self.accesses
                .extend(self.decoder.builder.get_coroutine_alloca().map(|inst| (self.instruction_count, inst)));
        }
        self.instruction_count += 1;
        Ok(())
    }

    fn read_attachments(&mut self, attachments: Block) -> Result<()> {
        let (bitcode, mut profile) = (self.decoder.bitcode, Node::default());
        bitcode.for_each_record(Some(attachments), |record| {
            let ([instruction_index], pairs) = record.fields.as_rchunks() else { return Ok(()) };
            if pairs.iter().any(|pair| {
                matches!(bitcode.attachment_kinds.get(&pair[0]), Some(Attachment::Unsupported("pcsections")))
            }) {
                return Err(self.decoder.builder.create_pc_sections_error());
            } else if let Some(&[_, node]) = pairs.iter().find(|pair| Some(pair[0]) == bitcode.profile_kind)
                && let Ok(branch_index) = self.branches.binary_search_by_key(instruction_index, |branch| branch.0)
            {
                bitcode.read_node(bitcode.get_node_id(Some(self.info), node)?, &mut profile)?;
                self.decoder.builder.apply_branch_weights(self.branches[branch_index].1, &profile);
            } else if let Some(&[_, node]) = pairs.iter().find(|pair| Some(pair[0]) == bitcode.type_tag_kind)
                && let Ok(access_index) = self.accesses.binary_search_by_key(instruction_index, |access| access.0)
            {
                let tag = bitcode.get_node_id(Some(self.info), node)?;
                self.decoder.builder.set_type_tag(self.accesses[access_index].1, tag);
            } else if pairs.iter().any(|pair| Some(pair[0]) == bitcode.outside_frame_kind)
                && let Ok(access_index) = self.accesses.binary_search_by_key(instruction_index, |access| access.0)
            {
                self.decoder.builder.body[self.accesses[access_index].1].flags |= NodeFlags::OUTSIDE_FRAME;
            }
            Ok(())
        })
    }

    /// Converts `relative_id`, which counts back from the next value ID modulo 2^32, to an absolute value ID.
    #[inline]
    pub fn to_absolute_id(&self, relative_id: u64) -> u64 {
        let next_id = self.decoder.get_module_value_count()
            + self.decoder.constants.entries.len() as u64
            + u64::from(self.defined_count);
        u64::from(next_id.wrapping_sub(relative_id) as u32)
    }

    /// Returns `None` if `value_id` is a global or a constant.
    #[inline]
    pub fn resolve_local(&mut self, value_id: u64) -> Result<Option<LocalId>> {
        let (parameter_count, constant_count) =
            (self.decoder.parameter_count, self.decoder.constants.entries.len() as u64);
        let id = match value_id.checked_sub(self.decoder.get_module_value_count()) {
            Some(index) if index < parameter_count => index,
            Some(index) if index >= parameter_count + constant_count => index - constant_count,
            _ => return Ok(None),
        };
        if id >= self.defined_count.into() {
            check_format(
                id < parameter_count + self.info.record_count,
                format_args!("value ID {value_id} is out of range for its function"),
            )?;
            self.decoder.builder.reserve_local(id as LocalId);
        }
        Ok(Some(id as LocalId))
    }

    #[inline]
    pub fn get_value(&mut self, value_id: u64, ty: Type) -> Result<Value> {
        match self.resolve_local(value_id)? {
            Some(id) => self.decoder.builder.use_local(id, ty, Position::NONE),
            None => self.read_typed_constant(value_id, ty),
        }
    }

    #[inline]
    pub fn read_typed_constant(&mut self, value_id: u64, ty: Type) -> Result<Value> {
        let value = self.decoder.read_constant(value_id)?;
        check_format(
            self.decoder.builder.get_type(value) == ty,
            "constant operand does not have the type that the instruction requires",
        )
        .map(|()| value)
    }

    /// Reads an operand whose type `ty` is implied by the other operands.
    #[inline]
    pub fn read_value(&mut self, fields: &mut FieldReader, ty: Type) -> Result<Value> {
        self.get_value(self.to_absolute_id(fields.read_field()?), ty)
    }

    /// Returns the type of local `id`. It is read from `fields` only for a forward reference.
    #[inline]
    pub fn read_local_type(&self, id: LocalId, fields: &mut FieldReader) -> Result<Type> {
        if id < self.defined_count { Ok(self.decoder.builder.get_local_type(id)) } else { self.read_type(fields) }
    }

    pub fn read_typed_value(&mut self, fields: &mut FieldReader) -> Result<Value> {
        let value_id = self.to_absolute_id(fields.read_field()?);
        let Some(id) = self.resolve_local(value_id)? else { return self.decoder.read_constant(value_id) };
        let ty = self.read_local_type(id, fields)?;
        self.decoder.builder.use_local(id, ty, Position::NONE)
    }

    #[inline]
    pub fn read_type(&self, fields: &mut FieldReader) -> Result<Type> {
        Ok(self.decoder.builder.fix_vscale(self.decoder.bitcode.get_type(fields.read_field()?)?))
    }

    #[inline]
    pub fn read_block_id(&self, fields: &mut FieldReader) -> Result<BlockId> {
        let block_index = fields.read_field()?;
        check_format(
            block_index < self.info.block_count,
            format_args!("basic block index {block_index} is out of range"),
        )
        .map(|()| BlockId::from_u32(block_index as u32))
    }
}
