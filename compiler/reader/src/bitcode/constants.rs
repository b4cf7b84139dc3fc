//! Indexes constants blocks, and materialises IR nodes for each use of a constant.

use llc_ir::{Compound, Float, GlobalId, InlineAsm, NodeFlags, Position, Result, Type, Value};

use super::codes::constant as code;
use super::record::{
    FieldReader, Record, check_format, create_malformed_error, decode_bytes, decode_signed, decode_string, get_entry,
};
use super::stream::{Block, BlockFormat};
use super::{Bitcode, Decoder};
use crate::ir_builder::{ArrayBuilder, Constant};
use crate::limits;

#[derive(Default)]
pub struct ConstantTable {
    pub entries: Vec<Entry>,
    format: BlockFormat,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub ty: Type,
    pub storage: ConstantStorage,
}

#[derive(Clone, Copy)]
pub enum ConstantStorage {
    /// An integer of at most 64 bits or a null pointer, decoded once during indexing.
    Word(u64),
    Record(u32),
    Asm(u32),
}

impl ConstantTable {
    pub fn read_block(bitcode: &Bitcode, block: Block) -> Result<Self> {
        let (mut cursor, mut record) = (bitcode.enter_block(block), Record::default());
        let (mut entries, mut ty) = (Vec::new(), Type::I32);
        while cursor.read_next_record(&mut record)? {
            let storage = match (record.code, ty.get_int_width()) {
                (code::SET_TYPE, _) => {
                    ty = bitcode.get_type(record.get_field(0))?;
                    continue;
                }
                (code::INTEGER | code::BYTE, Some(width @ ..=64)) => {
                    ConstantStorage::Word(decode_signed(record.get_field(0)) as u64 & u64::MAX >> (64 - width))
                }
                (code::NULL, Some(..=64)) => ConstantStorage::Word(0),
                (code::NULL, _) if ty == Type::PTR => ConstantStorage::Word(0),
                (code::ASM | code::UNTYPED_ASM | code::UNTYPED_UNWINDING_ASM, _) => {
                    ConstantStorage::Asm(record.bit_offset)
                }
                _ => ConstantStorage::Record(record.bit_offset),
            };
            entries.push(Entry { ty, storage });
        }
        Ok(Self { entries, format: cursor.format })
    }
}

impl<'a> Decoder<'_, 'a> {
    #[inline]
    pub fn get_global(&self, value_id: u64) -> Option<GlobalId> {
        (value_id < self.bitcode.global_operands.len() as u64).then(|| GlobalId::from_u32(value_id as u32))
    }

    /// Returns the number of module-level values, which is the value ID of the function's first parameter.
    #[inline]
    pub fn get_module_value_count(&self) -> u64 {
        (self.bitcode.global_operands.len() + self.bitcode.constants.entries.len()) as u64
    }

    /// Returns the entry of the constant `value_id`, which must not be a global, and the table that contains it.
    #[inline]
    fn get_constant_entry(&self, value_id: u64) -> Result<(Entry, &ConstantTable)> {
        let (table, first_id) = match self.get_module_value_count() {
            count if value_id < count => (&self.bitcode.constants, self.bitcode.global_operands.len() as u64),
            count => (&self.constants, count + self.parameter_count),
        };
        Ok((*get_entry(&table.entries, value_id.wrapping_sub(first_id), "a constant")?, table))
    }

    fn read_constant_record(&self, table: &ConstantTable, bit_offset: u32) -> Result<Record<'a>> {
        let mut record = Record::default();
        table.format.read_record_at(self.bitcode.bytes, bit_offset, &mut record)?;
        Ok(record)
    }

    #[inline]
    pub fn read_constant(&mut self, value_id: u64) -> Result<Value> {
        let (ty, constant) = self.read_lazy_constant(value_id)?;
        Ok(self.builder.materialise_constant(ty, constant))
    }

    #[inline]
    fn read_lazy_constant(&mut self, value_id: u64) -> Result<(Type, Constant)> {
        if let Some(global) = self.get_global(value_id) {
            let value = self.builder.build_global_address(global)?;
            return Ok((self.builder.get_type(value), Constant::Node(value)));
        }
        let (Entry { ty, storage }, table) = self.get_constant_entry(value_id)?;
        let ty = self.builder.fix_vscale(ty);
        let constant = match storage {
            ConstantStorage::Word(bits) => Constant::Word(bits),
            ConstantStorage::Record(bit_offset) => {
                self.decode_constant(ty, &self.read_constant_record(table, bit_offset)?)?
            }
            ConstantStorage::Asm(_) => {
                return Err(create_malformed_error(format_args!(
                    "inline assembly constant {value_id} is used as a value"
                )));
            }
        };
        Ok((ty, constant))
    }

    /// Returns `None` if the constant `value_id` is not inline assembly.
    pub fn read_inline_asm(&self, value_id: u64) -> Result<Option<Box<InlineAsm>>> {
        let (Entry { storage: ConstantStorage::Asm(bit_offset), .. }, table) = self.get_constant_entry(value_id)?
        else {
            return Ok(None);
        };
        let record = self.read_constant_record(table, bit_offset)?;
        let mut fields = record.to_field_reader();
        fields.read_slice((record.code == code::ASM).into())?;
        let flags = fields.read_field()?;
        let mut read_length_prefixed = || fields.read_field().and_then(|length| fields.read_slice(length));
        let (template, constraints) = (decode_bytes(read_length_prefixed()?), decode_string(read_length_prefixed()?));
        let [side_effects, _aligns_stack, intel_dialect, unwinds] = [0, 1, 2, 3].map(|bit| flags >> bit & 1 != 0);
        Ok(Some(Box::new(InlineAsm { template, constraints, side_effects, intel_dialect, unwinds })))
    }

    fn decode_constant(&mut self, ty: Type, record: &Record) -> Result<Constant> {
        self.decoded_field_count += 1 + record.fields.len() as u64;
        let excess_field_count = self.decoded_field_count.saturating_sub(8 * self.bitcode.bytes.len() as u64);
        limits::MAX_SHARED_CONSTANT_COUNT.check_value(excess_field_count, Position::NONE)?;
        let outer_position = self.builder.enter_constant(Position::NONE)?;
        let constant = match record.code {
            code::NULL => self.builder.build_zero(ty)?,
            code::INTEGER | code::WIDE_INTEGER | code::BYTE | code::WIDE_BYTE | code::FLOAT => {
                self.decode_numeric_constant(ty, record)?
            }
            _ => {
                let value = self.decode_compound_constant(ty, record)?;
                check_format(
                    self.builder.get_type(value) == ty,
                    format_args!("constant at bit {} does not have its declared type", record.bit_offset),
                )?;
                Constant::Node(value)
            }
        };
        self.builder.leave_constant(outer_position);
        Ok(constant)
    }

    /// Decodes an integer or floating-point constant. If `ty` is a vector type, the result is a splat.
    fn decode_numeric_constant(&mut self, ty: Type, record: &Record) -> Result<Constant> {
        let lane = self.builder.types.get_lane_type(ty);
        let (first, second) = (record.get_field(0), record.get_field(1));
        let constant = match (record.code, lane.as_float()) {
            (code::FLOAT, Some(Float::X87)) => {
                self.builder.build_scalar_from_limbs(lane, &[first << 16 | second & 0xffff, first >> 48], 0)?
            }
            (code::FLOAT, Some(_)) => self.builder.build_scalar_from_limbs(lane, &[first, second], 0)?,
            (code::INTEGER | code::WIDE_INTEGER | code::BYTE | code::WIDE_BYTE, _) if lane.is_int() => {
                let limbs: Vec<_> = record.fields.iter().map(|&limb| decode_signed(limb) as u64).collect();
                let is_negative = matches!(record.code, code::INTEGER | code::BYTE) && decode_signed(first) < 0;
                self.builder.build_scalar_from_limbs(lane, &limbs, if is_negative { u64::MAX } else { 0 })?
            }
            _ => {
                self.builder.get_type_rules().require_sized_type(ty)?;
                return Err(create_malformed_error(format_args!(
                    "numeric constant with record code {} has an incompatible type",
                    record.code
                )));
            }
        };
        if lane == ty {
            return Ok(constant);
        }
        let lane = self.builder.materialise_constant(lane, constant);
        self.builder.build_splat(ty, lane).map(Constant::Node)
    }

    fn decode_compound_constant(&mut self, ty: Type, record: &Record) -> Result<Value> {
        let get_global_operand = || {
            self.get_global(record.get_field(1)).ok_or_else(|| {
                create_malformed_error(format!("constant operand {} is not a global value", record.get_field(1)))
            })
        };
        match record.code {
            code::UNDEF | code::POISON => self.builder.build_undef(ty),
            code::AGGREGATE | code::DATA => self.decode_aggregate(ty, record),
            code::STRING | code::C_STRING => {
                let pool = &mut self.builder.body.byte_pool;
                let start = pool.len();
                pool.extend(record.fields.iter().map(|&byte| byte as u8));
                pool.extend((record.code == code::C_STRING).then_some(0));
                self.builder.build_string(ty, start)
            }
            code::BLOCK_ADDRESS => {
                let (function, block) = (get_global_operand()?, record.get_field(2));
                self.builder.require_defined_function(function)?;
                let function_info = &self.bitcode.functions[self.bitcode.global_operands[function].function_index];
                check_format(
                    block < function_info.block_count,
                    format_args!("`blockaddress` block index {block} is out of range"),
                )?;
                Ok(self.builder.build_block_address(function, block as u32))
            }
            code::DSO_LOCAL_EQUIVALENT => self.builder.build_dso_local_equivalent(get_global_operand()?),
            code::NO_CFI => self.builder.build_global_address(get_global_operand()?),
            code::PTRAUTH | code::PTRAUTH_2 => Err(self.builder.create_unsupported_error("the constant `ptrauth`")),
            _ => self.decode_constant_expression(ty, record.code, record.to_field_reader()),
        }
    }

    fn decode_aggregate(&mut self, ty: Type, record: &Record) -> Result<Value> {
        self.builder.get_type_rules().require_sized_type(ty)?;
        let decode_member = |decoder: &mut Self, expected: Type, field: u64| {
            if record.code == code::DATA {
                check_format(expected.is_scalar(), "data constant has a non-scalar element type")?;
                return decoder.builder.build_scalar_from_limbs(expected, &[field], 0);
            }
            let (found, constant) = decoder.read_lazy_constant(field)?;
            check_format(
                found == expected,
                "aggregate constant has a member whose type differs from the declared member type",
            )
            .map(|()| constant)
        };
        if let Some(&Compound::Array { element, .. }) = self.builder.types.get_compound(ty) {
            let mut array = ArrayBuilder::new(&self.builder, ty, element);
            for &field in &record.fields {
                let constant = decode_member(self, element, field)?;
                array.push(&mut self.builder, constant);
            }
            return array.finish_array(&mut self.builder);
        }
        check_format(self.builder.types.get_compound(ty).is_some(), "aggregate constant record has a scalar type")?;
        let mut members = Vec::with_capacity(record.fields.len());
        for (index, &field) in record.fields.iter().enumerate() {
            let expected = self.builder.get_member_type(ty, index)?;
            let constant = decode_member(self, expected, field)?;
            members.push(self.builder.materialise_constant(expected, constant));
        }
        self.builder.build_aggregate(ty, &members)
    }

    /// Reads the constants whose value IDs are at `field_indices` in `fields`.
    fn read_constant_operands<const N: usize>(
        &mut self,
        fields: &FieldReader,
        field_indices: [u64; N],
    ) -> Result<[Value; N]> {
        let mut values = [Value::from_u32(0); N];
        for (value, field_index) in values.iter_mut().zip(field_indices) {
            *value = self.read_constant(*get_entry(fields.0, field_index, "an operand")?)?;
        }
        Ok(values)
    }

    fn decode_constant_expression(&mut self, ty: Type, code: u64, mut fields: FieldReader) -> Result<Value> {
        match code {
            code::BINARY => {
                let [left, right] = self.read_constant_operands(&fields, [1, 2])?;
                self.decode_binary(fields.read_field()?, left, right, 0)
            }
            code::UNARY => self
                .read_constant_operands(&fields, [1])
                .and_then(|[value]| self.builder.build_fneg(value, NodeFlags::empty())),
            code::CAST => {
                let [value] = self.read_constant_operands(&fields, [2])?;
                self.decode_cast(fields.read_field()?, value, ty, 0)
            }
            code::COMPARE => {
                let [left, right] = self.read_constant_operands(&fields, [1, 2])?;
                self.decode_compare(fields.read_slice(4)?[3], left, right, 0)
            }
            code::SELECT => {
                let [condition, if_true, if_false] = self.read_constant_operands(&fields, [0, 1, 2])?;
                self.builder.build_select(condition, if_true, if_false, NodeFlags::empty())
            }
            code::EXTRACT_ELEMENT => {
                let [vector, index] = self.read_constant_operands(&fields, [1, 3])?;
                self.builder.build_extract_element(vector, index)
            }
            code::INSERT_ELEMENT => {
                let [vector, lane, index] = self.read_constant_operands(&fields, [0, 1, 3])?;
                self.builder.build_insert_element(vector, lane, index)
            }
            code::SHUFFLE | code::RESIZING_SHUFFLE => {
                fields.read_slice((code == code::RESIZING_SHUFFLE).into())?;
                let [first, second, mask] = self.read_constant_operands(&fields, [0, 1, 2])?;
                self.builder.build_shuffle(first, second, mask)
            }
            code::PLAIN_GEP | code::INBOUNDS_GEP | code::INRANGE_INDEX_GEP | code::INRANGE_GEP | code::GEP => {
                self.decode_constant_gep(code, fields)
            }
            _ => Err(create_malformed_error(format_args!("unknown constant record code {code}"))),
        }
    }

    fn decode_constant_gep(&mut self, code: u64, mut fields: FieldReader) -> Result<Value> {
        let source_type = self.builder.fix_vscale(self.bitcode.get_type(fields.read_field()?)?);
        let has_flags = !matches!(code, code::PLAIN_GEP | code::INBOUNDS_GEP);
        fields.read_slice(has_flags.into())?;
        if code == code::INRANGE_GEP {
            let width = fields.read_field()?;
            fields.skip_range(width)?;
        }
        let typed_operands = fields.0.as_chunks().0.iter();
        let operands = typed_operands.map(|&[_, value_id]| self.read_constant(value_id)).collect::<Result<Vec<_>>>()?;
        let (&base, indices) = operands
            .split_first()
            .ok_or_else(|| create_malformed_error("`getelementptr` constant has no base operand"))?;
        self.builder.build_gep(source_type, base, indices)
    }
}
