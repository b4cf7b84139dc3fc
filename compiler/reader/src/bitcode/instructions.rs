//! Decodes all instruction records except calls.

use llc_ir::{
    BinaryOp, CastOp, FloatPredicate, IntPredicate, MemoryAccess, NodeFlags, Ordering, Position, Result, Type, Value,
};
use smallvec::SmallVec;

use super::Decoder;
use super::codes::function as code;
use super::function::FunctionReader;
use super::globals::decode_log_alignment;
use super::record::{FieldReader, create_malformed_error, decode_signed, get_entry};
use crate::ir_builder::Builder;
use crate::keywords::{CAST_OPS, RMW_OPS};

/// LLVM's fixed ID of the `singlethread` synchronisation scope.
const SINGLE_THREAD: u64 = 0;
/// A flag in the operation field of an `atomicrmw` record.
const ELEMENTWISE: u64 = 1 << 5;
const FIRST_INT_PREDICATE: u64 = 32;

#[inline]
fn decode_flags<const N: usize>(encoded: u64, flag_bits: [(u32, NodeFlags); N]) -> NodeFlags {
    flag_bits.into_iter().filter(|flag_bit| encoded >> flag_bit.0 & 1 != 0).map(|flag_bit| flag_bit.1).collect()
}

#[inline]
pub fn decode_math_flags(encoded: u64) -> NodeFlags {
    decode_flags(encoded, [(1, NodeFlags::NO_NANS), (3, NodeFlags::NO_SIGNED_ZEROS), (7, NodeFlags::REASSOCIATE)])
}

fn decode_ordering(field: u64) -> Result<Ordering> {
    use Ordering::*;
    get_entry(&[NotAtomic, Unordered, Monotonic, Acquire, Release, AcqRel, SeqCst], field, "an ordering").copied()
}

/// Operations shared by instructions and constant expressions, selected by their bitcode opcodes.
impl Decoder<'_, '_> {
    #[inline]
    pub fn decode_binary(&mut self, opcode: u64, left: Value, right: Value, flags: u64) -> Result<Value> {
        use BinaryOp::*;
        let op =
            *get_entry(&[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor], opcode, "an operator")?;
        let is_float = self.builder.types.get_lane_type(self.builder.get_type(left)).as_float().is_some();
        let (op, flags) = match op {
            Add if is_float => (FAdd, decode_math_flags(flags)),
            Sub if is_float => (FSub, decode_math_flags(flags)),
            Mul if is_float => (FMul, decode_math_flags(flags)),
            SDiv if is_float => (FDiv, decode_math_flags(flags)),
            SRem if is_float => (FRem, decode_math_flags(flags)),
            Add | Sub | Mul | Shl => {
                (op, decode_flags(flags, [(0, NodeFlags::NO_UNSIGNED_WRAP), (1, NodeFlags::NO_SIGNED_WRAP)]))
            }
            UDiv | SDiv | LShr | AShr => (op, decode_flags(flags, [(0, NodeFlags::EXACT)])),
            _ => (op, NodeFlags::empty()),
        };
        self.builder.build_binary(op, left, right, flags)
    }

    pub fn decode_cast(&mut self, opcode: u64, value: Value, ty: Type, flags: u64) -> Result<Value> {
        use CastOp::*;
        let op = *get_entry(&CAST_OPS, opcode, "a cast")?;
        let math_flags = match op {
            BitCast => return self.builder.build_byte_cast(value, ty),
            FPTrunc | FPExt | SIToFP => flags,
            UIToFP => flags >> 1, // Bit 0 is `nneg`.
            _ => 0,
        };
        self.builder.build_cast(op, value, ty, decode_math_flags(math_flags))
    }

    pub fn decode_compare(&mut self, predicate: u64, left: Value, right: Value, flags: u64) -> Result<Value> {
        use IntPredicate::*;
        if let Some(condition) = u8::try_from(predicate).ok().and_then(FloatPredicate::from_bits) {
            return self.builder.build_fcmp(condition, left, right, decode_math_flags(flags));
        }
        let conditions = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle];
        let condition = *get_entry(&conditions, predicate.wrapping_sub(FIRST_INT_PREDICATE), "a comparison")?;
        self.builder.build_icmp(condition, left, right)
    }
}

impl FunctionReader<'_, '_, '_> {
    /// Returns the instruction's result, or `None` if it defines no value.
    #[inline]
    pub fn read_instruction(&mut self, code: u64, fields: &mut FieldReader) -> Result<Option<Value>> {
        match code {
            code::CALL | code::INVOKE | code::CALL_BRANCH => return self.read_call(code, fields),
            code::STORE | code::ATOMIC_STORE => {
                let (address, value) = (self.read_typed_value(fields)?, self.read_typed_value(fields)?);
                let access = self.read_access(address, self.decoder.builder.get_type(value), fields)?;
                self.decoder.builder.build_store(address, value, access)?;
            }
            code::FENCE => self
                .decoder
                .builder
                .build_fence(decode_ordering(fields.read_field()?)?, fields.read_field()? == SINGLE_THREAD)?,
            code::RETURN => {
                let value = if fields.is_empty() { None } else { Some(self.read_typed_value(fields)?) };
                self.decoder.builder.build_return(value)?;
            }
            code::BRANCH => self.read_branch(fields)?,
            code::SWITCH => self.read_switch(fields)?,
            code::INDIRECT_BRANCH => {
                let ty = self.read_type(fields)?;
                let address = self.read_value(fields, ty)?;
                let targets = (0..fields.0.len()).map(|_| self.read_block_id(fields)).collect::<Result<Vec<_>>>()?;
                self.decoder.builder.build_indirect_branch(address, &targets)?;
            }
            code::RESUME => self.read_typed_value(fields).and_then(|value| self.decoder.builder.build_resume(value))?,
            code::UNREACHABLE => self.decoder.builder.build_unreachable(),
            code::CLEANUP_RETURN..=code::CATCH_SWITCH => return Err(self.decoder.builder.create_windows_eh_error()),
            _ => return self.read_value_instruction(code, fields).map(Some),
        }
        Ok(None)
    }

    #[inline]
    fn read_value_instruction(&mut self, code: u64, fields: &mut FieldReader) -> Result<Value> {
        match code {
            code::LOAD | code::ATOMIC_LOAD => {
                let (address, ty) = (self.read_typed_value(fields)?, self.read_type(fields)?);
                let access = self.read_access(address, ty, fields)?;
                self.decoder.builder.build_load(ty, address, access)
            }
            code::GEP => {
                let _flags = fields.read_field()?;
                let (source_type, base, mut indices) =
                    (self.read_type(fields)?, self.read_typed_value(fields)?, SmallVec::<Value, 8>::new());
                while !fields.is_empty() {
                    indices.push(self.read_typed_value(fields)?);
                }
                self.decoder.builder.build_gep(source_type, base, &indices)
            }
            code::BINARY => {
                let [left, right] = self.read_operand_pair(fields)?;
                self.decoder.decode_binary(fields.read_field()?, left, right, fields.read_or_zero())
            }
            code::COMPARE => {
                let [left, right] = self.read_operand_pair(fields)?;
                self.decoder.decode_compare(fields.read_field()?, left, right, fields.read_or_zero())
            }
            code::CAST => {
                let (value, ty) = (self.read_typed_value(fields)?, self.read_type(fields)?);
                self.decoder.decode_cast(fields.read_field()?, value, ty, fields.read_or_zero())
            }
            code::UNARY => {
                let (value, _opcode) = (self.read_typed_value(fields)?, fields.read_field()?);
                self.decoder.builder.build_fneg(value, decode_math_flags(fields.read_or_zero()))
            }
            code::FREEZE => self.read_typed_value(fields).and_then(|value| self.decoder.builder.build_freeze(value)),
            code::SELECT => {
                let ([if_true, if_false], condition) =
                    (self.read_operand_pair(fields)?, self.read_typed_value(fields)?);
                self.decoder.builder.build_select(
                    condition,
                    if_true,
                    if_false,
                    decode_math_flags(fields.read_or_zero()),
                )
            }
            code::EXTRACT_ELEMENT => {
                let (vector, index) = (self.read_typed_value(fields)?, self.read_typed_value(fields)?);
                self.decoder.builder.build_extract_element(vector, index)
            }
            code::INSERT_ELEMENT => {
                let vector = self.read_typed_value(fields)?;
                let element = self.decoder.builder.types.get_lane_type(self.decoder.builder.get_type(vector));
                let (lane, index) = (self.read_value(fields, element)?, self.read_typed_value(fields)?);
                self.decoder.builder.build_insert_element(vector, lane, index)
            }
            code::SHUFFLE => {
                let ([first, second], mask) = (self.read_operand_pair(fields)?, self.read_typed_value(fields)?);
                self.decoder.builder.build_shuffle(first, second, mask)
            }
            code::EXTRACT_VALUE => {
                let aggregate = self.read_typed_value(fields)?;
                self.decoder.builder.build_extract_value(aggregate, &read_indices(fields))
            }
            code::INSERT_VALUE => {
                let (aggregate, member) = (self.read_typed_value(fields)?, self.read_typed_value(fields)?);
                self.decoder.builder.build_insert_value(aggregate, member, &read_indices(fields))
            }
            code::VA_ARG => {
                let list_type = self.read_type(fields)?;
                let (list, ty) = (self.read_value(fields, list_type)?, self.read_type(fields)?);
                self.decoder.builder.build_va_arg(list, ty)
            }
            code::ALLOCA => self.read_alloca(fields),
            code::CMPXCHG => self.read_cmpxchg(fields),
            code::ATOMIC_RMW => self.read_atomic_rmw(fields),
            code::PHI => self.read_phi(fields),
            code::LANDING_PAD => self.read_landing_pad(fields),
            _ => Err(create_malformed_error(format_args!("unknown instruction record code {code} for LLVM 14 to 23"))),
        }
    }

    /// Reads two operands of the same type.
    #[inline]
    fn read_operand_pair(&mut self, fields: &mut FieldReader) -> Result<[Value; 2]> {
        let first = self.read_typed_value(fields)?;
        Ok([first, self.read_value(fields, self.decoder.builder.get_type(first))?])
    }

    #[inline]
    fn read_access(&self, address: Value, ty: Type, fields: &mut FieldReader) -> Result<MemoryAccess> {
        let (align, volatile) = (decode_log_alignment(fields.read_field()?)?, fields.read_field()? != 0);
        self.decoder.builder.build_access(address, ty, align, volatile, decode_ordering(fields.read_or_zero())?)
    }

    fn read_alloca(&mut self, fields: &mut FieldReader) -> Result<Value> {
        let (element, count_type) = (self.read_type(fields)?, self.read_type(fields)?);
        let (count, packed) = (self.get_value(fields.read_field()?, count_type)?, fields.read_field()?);
        // The alignment is split into bits 0-4 and bits 8-10; bits 5-7 are flags.
        let align = decode_log_alignment(packed & 0x1f | (packed >> 8 & 7) << 5)?;
        let ty = self.decoder.builder.get_type_rules().get_pointer_type(fields.read_or_zero())?;
        self.decoder.builder.build_alloca(
            element,
            count,
            align,
            ty,
            decode_flags(packed, [(7, NodeFlags::SWIFT_ERROR)]),
        )
    }

    fn read_cmpxchg(&mut self, fields: &mut FieldReader) -> Result<Value> {
        let (address, [expected, replacement]) = (self.read_typed_value(fields)?, self.read_operand_pair(fields)?);
        let [volatile, success, _scope, failure, _weak] = fields.read_array()?;
        let (builder, align) = (&mut self.decoder.builder, decode_log_alignment(fields.read_or_zero())?);
        let access = builder.build_access(
            address,
            builder.get_type(expected),
            align,
            volatile != 0,
            decode_ordering(success)?,
        )?;
        builder.build_cmpxchg([address, expected, replacement], access, decode_ordering(failure)?)
    }

    fn read_atomic_rmw(&mut self, fields: &mut FieldReader) -> Result<Value> {
        let (address, value) = (self.read_typed_value(fields)?, self.read_typed_value(fields)?);
        let [op, volatile, order, _scope] = fields.read_array()?;
        let (builder, align) = (&mut self.decoder.builder, decode_log_alignment(fields.read_or_zero())?);
        let access =
            builder.build_access(address, builder.get_type(value), align, volatile != 0, decode_ordering(order)?)?;
        let build = if op & ELEMENTWISE != 0 { Builder::build_elementwise_rmw } else { Builder::build_atomic_rmw };
        build(builder, get_entry(&RMW_OPS, op & !ELEMENTWISE, "an atomic operation")?.1, address, value, access)
    }

    fn read_phi(&mut self, fields: &mut FieldReader) -> Result<Value> {
        let ty = self.read_type(fields)?;
        let phi = self.decoder.builder.build_phi(ty)?;
        // A trailing unpaired field holds fast-math flags.
        while fields.0.len() >= 2 {
            let (value_id, predecessor) =
                (self.to_absolute_id(decode_signed(fields.read_field()?) as u64), self.read_block_id(fields)?);
            if let Some(id) = self.resolve_local(value_id)? {
                self.decoder.builder.add_incoming_local(id, ty, predecessor, Position::NONE)?;
            } else {
                let constant = self.read_typed_constant(value_id, ty)?;
                self.decoder.builder.add_incoming_constant(constant, predecessor, Position::NONE);
            }
        }
        Ok(phi)
    }

    fn read_landing_pad(&mut self, fields: &mut FieldReader) -> Result<Value> {
        let (ty, [cleanup, count]) = (self.read_type(fields)?, fields.read_array()?);
        let mut clauses = Vec::new();
        for _ in 0..count {
            clauses.push((fields.read_field()? != 0, self.read_typed_value(fields)?));
        }
        self.decoder.builder.build_landing_pad(ty, cleanup != 0, &clauses)
    }

    fn read_branch(&mut self, fields: &mut FieldReader) -> Result<()> {
        let first = self.read_block_id(fields)?;
        if fields.is_empty() {
            self.decoder.builder.build_jump(first);
            return Ok(());
        }
        let (second, condition) = (self.read_block_id(fields)?, self.read_value(fields, Type::I1)?);
        self.decoder.builder.build_branch(condition, first, second)
    }

    fn read_switch(&mut self, fields: &mut FieldReader) -> Result<()> {
        let ty = self.read_type(fields)?;
        let (mut operands, mut targets) = (vec![self.read_value(fields, ty)?], vec![self.read_block_id(fields)?]);
        while !fields.is_empty() {
            operands.push(self.decoder.read_constant(fields.read_field()?)?);
            targets.push(self.read_block_id(fields)?);
        }
        self.decoder.builder.build_switch(&operands, &targets)
    }
}

fn read_indices(fields: &FieldReader) -> SmallVec<u32, 4> {
    fields.0.iter().map(|&index| index.try_into().unwrap_or(u32::MAX)).collect()
}
