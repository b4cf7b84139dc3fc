//! Decodes call, operand bundle and debug records.

use llc_ir::{
    Compound, Convention, DebugRecord, DebugRecordKind, MetadataId, NodeFlags, Op, Position, Result, TailCallKind,
    Type, Value,
};
use smallvec::SmallVec;

use super::codes::{function as code, metadata};
use super::function::FunctionReader;
use super::instructions::decode_math_flags;
use super::metadata::MetadataRef;
use super::record::{FieldReader, Record, check_format, create_malformed_error, get_entry};
use crate::intrinsics::IntrinsicKind;
use crate::ir_builder::{Builder, CallKind, CallSite, CallTarget};

/// Flag bits in the calling convention field of a call record.
const TAIL: u64 = 1;
const MUST_TAIL: u64 = 1 << 14;
const NO_TAIL: u64 = 1 << 16;
const HAS_MATH_FLAGS: u64 = 1 << 17;
const CONVENTION_MASK: u64 = 0x3ff;
/// Precedes the ID of a metadata operand in an operand bundle record.
const METADATA_MARKER: u64 = 1 << 31;

type DebugValues = SmallVec<Value, 2>;

impl<'d> FunctionReader<'_, 'd, '_> {
    pub fn read_call(&mut self, code: u64, fields: &mut FieldReader) -> Result<Option<Value>> {
        let (attributes, call_flags) =
            (self.decoder.bitcode.get_attribute_list(fields.read_field()?)?, fields.read_field()?);
        let (mut targets, mut flags) = (Vec::new(), NodeFlags::empty());
        let kind = match code {
            code::INVOKE => CallKind::Invoke([self.read_block_id(fields)?, self.read_block_id(fields)?]),
            code::CALL_BRANCH => {
                targets.push(self.read_block_id(fields)?);
                for _ in 0..fields.read_field()? {
                    targets.push(self.read_block_id(fields)?);
                }
                CallKind::Branch(&targets)
            }
            _ => {
                if call_flags & HAS_MATH_FLAGS != 0 {
                    flags = decode_math_flags(fields.read_field()?);
                }
                let tails =
                    [(MUST_TAIL, TailCallKind::MustTail), (NO_TAIL, TailCallKind::NoTail), (TAIL, TailCallKind::Tail)];
                CallKind::Plain(
                    tails.iter().find(|tail| call_flags & tail.0 != 0).map_or(TailCallKind::Unmarked, |tail| tail.1),
                )
            }
        };
        let convention = Convention((call_flags >> u32::from(code != code::INVOKE) & CONVENTION_MASK) as u32);
        let Some(Compound::Function { result, params, variadic }) =
            self.decoder.builder.types.get_compound(self.read_type(fields)?)
        else {
            return Err(create_malformed_error("the type operand of a call record is not a function type"));
        };
        let target = self.read_callee(fields)?;
        if let (&CallTarget::Intrinsic { intrinsic_kind: IntrinsicKind::Debug(kind), .. }, code::CALL, Type::VOID) =
            (&target, code, *result)
        {
            return self.read_debug_intrinsic(kind, params, fields).map(|()| None);
        }
        let fix_vscale = |builder: &Builder, ty| match builder.fix_vscale(ty) {
            fixed if fixed == ty || target.accepts_scalable_vectors() => Ok(fixed),
            _ => Err(builder.create_scalable_call_error()),
        };
        let mut site =
            CallSite::new(convention, attributes.get_result(fix_vscale(&self.decoder.builder, *result)?), flags);
        site.set_attributes(&attributes.function, &target);
        site.named_arguments = variadic.then_some(params.len() as u32);
        for &ty in params {
            let argument = match ty {
                Type::METADATA => self.read_metadata_argument(self.to_absolute_id(fields.read_field()?))?,
                _ => self.read_value(fields, fix_vscale(&self.decoder.builder, ty)?)?,
            };
            site.operands.push(argument);
        }
        while *variadic && !fields.is_empty() {
            site.operands.push(self.read_typed_value(fields)?);
        }
        site.attributes.extend((0..site.operands.len()).map(|index| attributes.get_parameter(index)));
        if !self.bundles.is_empty() {
            site.bundles = std::mem::take(&mut self.bundles);
            site.operands.extend(self.bundle_operands.drain(..));
        }
        self.decoder.builder.build_call(kind, target, &mut site)
    }

    #[inline]
    fn read_callee(&mut self, fields: &mut FieldReader) -> Result<CallTarget<'d>> {
        let value_id = self.to_absolute_id(FieldReader(fields.0).read_field()?);
        let context = &self.decoder.bitcode.context;
        let non_pointer_target = match self.decoder.get_global(value_id) {
            Some(global) => context.get_intrinsic_kind(global).map(|meaning| CallTarget::Intrinsic {
                intrinsic_kind: meaning,
                name: &context.module.globals[global].name,
                declaration: Some(global),
            }),
            None if self.resolve_local(value_id)?.is_none() => {
                self.decoder.read_inline_asm(value_id)?.map(CallTarget::Asm)
            }
            None => None,
        };
        match non_pointer_target {
            Some(target) => fields.read_field().map(|_| target),
            None => self.read_typed_value(fields).map(CallTarget::Pointer),
        }
    }

    pub fn read_operand_bundle(&mut self, mut fields: FieldReader) -> Result<()> {
        let tag = get_entry(&self.decoder.bitcode.bundle_tags, fields.read_field()?, "an operand bundle tag")?.clone();
        let first_operand_index = self.bundle_operands.len();
        while let Some(&first) = fields.0.first() {
            let operand = match first {
                METADATA_MARKER => self.read_metadata_argument(self.to_absolute_id(fields.read_array::<2>()?[1]))?,
                _ => self.read_typed_value(&mut fields)?,
            };
            self.bundle_operands.push(operand);
        }
        self.bundles.push((tag, (self.bundle_operands.len() - first_operand_index) as u32));
        Ok(())
    }

    fn read_metadata_argument(&mut self, metadata_id: u64) -> Result<Value> {
        let builder = &mut self.decoder.builder;
        let op = match self.decoder.bitcode.resolve_metadata(Some(self.info), metadata_id)? {
            MetadataRef::String(text) => Op::MetadataString(builder.body.add_bytes(text)),
            MetadataRef::Record { code: metadata::VALUE | metadata::ARGUMENT_LIST, .. } => Op::Undef,
            MetadataRef::Record { id, .. } => Op::Metadata(id),
        };
        Ok(builder.build_literal(op, Type::METADATA, &[]))
    }

    fn get_node_id(&self, metadata_id: u64) -> Result<MetadataId> {
        self.decoder.bitcode.get_node_id(Some(self.info), metadata_id)
    }

    /// Converts an `llvm.dbg.*` call to a debug record.
    fn read_debug_intrinsic(&mut self, kind: DebugRecordKind, params: &[Type], fields: &mut FieldReader) -> Result<()> {
        if !self.decoder.builder.context.is_debug_info_enabled() {
            return Ok(());
        }
        check_format(
            params.iter().all(|&param| param == Type::METADATA),
            "debug intrinsic has a parameter whose type is not `metadata`",
        )?;
        let mut values = DebugValues::new();
        if kind != DebugRecordKind::Label {
            self.read_debug_values(self.to_absolute_id(fields.read_field()?), &mut values, true)?;
        }
        let record =
            self.read_debug_operands(kind, fields, |reader, relative_id| reader.to_absolute_id(relative_id))?;
        self.decoder.builder.emit_debug_record(record, &values, None);
        Ok(())
    }

    /// Reads the label operand, or the variable and expression operands. `to_metadata_id` converts a field to a
    /// metadata ID.
    fn read_debug_operands(
        &self,
        kind: DebugRecordKind,
        fields: &mut FieldReader,
        to_metadata_id: fn(&Self, u64) -> u64,
    ) -> Result<DebugRecord> {
        let mut read_node_id = || self.get_node_id(to_metadata_id(self, fields.read_field()?));
        let subject = read_node_id()?;
        let expression = if kind == DebugRecordKind::Label { None } else { Some(read_node_id()?) };
        Ok(DebugRecord { kind, entity: subject, expression, fragment: None })
    }

    /// Reads a debug record, which the bitcode stores after the instruction that it precedes in the IR.
    pub fn read_debug_record(&mut self, raw_record: &Record) -> Result<()> {
        let kind = match raw_record.code {
            code::DEBUG_DECLARE | code::DEBUG_DECLARE_VALUE => DebugRecordKind::Declare,
            code::DEBUG_LABEL => DebugRecordKind::Label,
            _ => DebugRecordKind::Value,
        };
        let (fields, mut values) = (&mut raw_record.to_field_reader(), DebugValues::new());
        let (location, record) = (
            self.get_node_id(fields.read_field()?)?,
            self.read_debug_operands(kind, fields, |_, metadata_id| metadata_id)?,
        );
        match raw_record.code {
            code::DEBUG_LABEL => {}
            code::DEBUG_SIMPLE_VALUE => {
                let value_id = self.to_absolute_id(fields.read_field()?);
                values.push(self.read_debug_value(value_id, fields)?);
            }
            _ => self.read_debug_values(fields.read_field()?, &mut values, true)?,
        }
        self.decoder.builder.insert_debug_record_before_instruction(record, &values, location);
        Ok(())
    }

    /// `type_fields` must hold the type of the value if `value_id` is a forward reference.
    fn read_debug_value(&mut self, value_id: u64, type_fields: &mut FieldReader) -> Result<Value> {
        let Some(id) = self.resolve_local(value_id)? else { return self.decoder.read_constant(value_id) };
        let ty = self.read_local_type(id, type_fields)?;
        self.decoder.builder.reference_local(id, ty, Position::NONE)
    }

    fn read_debug_values(&mut self, metadata_id: u64, values: &mut DebugValues, allow_list: bool) -> Result<()> {
        let bitcode = self.decoder.bitcode;
        let MetadataRef::Record { code: code @ (metadata::VALUE | metadata::ARGUMENT_LIST), id, format } =
            bitcode.resolve_metadata(Some(self.info), metadata_id)?
        else {
            return Ok(());
        };
        let mut record = Record::default();
        format.read_record_at(bitcode.bytes, id.as_u32(), &mut record)?;
        if code == metadata::VALUE {
            return self
                .read_debug_value(record.get_field(1), &mut record.to_field_reader())
                .map(|value| values.push(value));
        }
        check_format(
            allow_list,
            format_args!("metadata {metadata_id} is a `DIArgList` nested in another `DIArgList`"),
        )?;
        record.fields.iter().try_for_each(|&member| self.read_debug_values(member, values, false))
    }
}
