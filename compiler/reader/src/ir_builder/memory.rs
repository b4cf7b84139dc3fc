//! Builds address computations and memory access instructions.

use llc_ir::{
    Align, Compound, FunctionFlags, MemoryAccess, MetadataId, NodeFlags, Op, Ordering, Result, RmwOp, Type, Value,
};

use super::Builder;

impl Builder<'_> {
    /// Builds a `getelementptr` as one `Index` node per variable index, followed by one `Offset` node.
    pub fn build_gep(&mut self, source_type: Type, base: Value, indices: &[Value]) -> Result<Value> {
        let types = self.types;
        let mut result_type = self.get_type(base);
        let pointer = types.get_lane_type(result_type);
        self.require_kind(pointer.is_pointer(), "the base of `getelementptr`", "a pointer", result_type)?;
        if !indices.is_empty() {
            self.get_type_rules().require_sized_type(source_type)?;
        }
        let (mut address, mut offset, mut current_type) = (base, 0i64, source_type);
        for (depth, &index) in indices.iter().enumerate() {
            let index_type = self.get_type(index);
            if !index_type.is_int() {
                self.require_kind(types.get_lane_type(index_type).is_int(), "an index", "an integer", index_type)?;
                let widened = types.with_lane_type(index_type, pointer);
                self.require_condition(
                    result_type == pointer || result_type == widened,
                    "the vector operands of `getelementptr` differ in length",
                )?;
                result_type = widened;
            }
            let constant = self.get_splat_integer(index);
            match types.get_compound(current_type) {
                _ if depth == 0 => {}
                Some(&(Compound::Array { element, .. } | Compound::Vector { element, .. })) => current_type = element,
                Some(Compound::Struct { .. }) => {
                    let field = constant.filter(|_| types.get_lane_type(index_type) == Type::I32);
                    let field =
                        field.ok_or_else(|| self.create_error("an index into a struct must be an `i32` constant"))?;
                    let create_field_error =
                        || self.create_error(format!("`{}` has no field {field}", types.display_type(current_type)));
                    let (ty, field_offset) =
                        types.get_member(current_type, field as u64).ok_or_else(create_field_error)?;
                    (current_type, offset) = (ty, offset.wrapping_add(field_offset as i64));
                    continue;
                }
                _ => {
                    return Err(self.create_error(format!(
                        "too many indices: `{}` has no members",
                        types.display_type(current_type)
                    )));
                }
            }
            match constant {
                Some(0) => {}
                Some(count) => {
                    offset = offset.wrapping_add(count.wrapping_mul(types.get_alloc_size(current_type) as i64))
                }
                None => {
                    address = self.emit_node(
                        Op::Index { scale: types.get_alloc_size(current_type) },
                        result_type,
                        &[address, index],
                    )
                }
            }
        }
        address = self.build_offset(address, offset);
        if self.get_type(address) != result_type {
            let zeros = self.build_literal(Op::Zero, types.with_lane_type(result_type, Type::I64), &[]);
            address = self.emit_node(Op::Index { scale: 1 }, result_type, &[address, zeros]);
        }
        Ok(self.build_copy(address))
    }

    pub fn build_offset(&mut self, base: Value, byte_offset: i64) -> Value {
        let ty = self.get_type(base);
        match self.body[base].op {
            _ if byte_offset == 0 => base,
            Op::Global { global, offset } => {
                self.build_literal(Op::Global { global, offset: offset.wrapping_add(byte_offset) }, ty, &[])
            }
            Op::Scalar(address) if self.types.get_bit_width(ty) == 64 => {
                self.build_word(ty, address.wrapping_add_signed(byte_offset))
            }
            _ => self.emit_node(Op::Offset(byte_offset), ty, &[base]),
        }
    }

    pub fn build_alloca(
        &mut self,
        element: Type,
        count: Value,
        align: Option<Align>,
        ty: Type,
        flags: NodeFlags,
    ) -> Result<Value> {
        self.get_type_rules().require_sized_type(element)?;
        self.require_kind(
            self.get_type(count).is_int(),
            "the count of an `alloca`",
            "an integer",
            self.get_type(count),
        )?;
        let align = align.unwrap_or_else(|| self.types.get_alignments(element).preferred);
        Ok(self.emit_with_flags(Op::Alloca { element, align }, ty, &[count], flags))
    }

    #[inline]
    pub(super) fn require_address(&self, address: Value) -> Result<()> {
        self.require_kind(self.get_type(address).is_pointer(), "an address", "a pointer", self.get_type(address))
    }

    /// Verifies an access of type `ty` at `address`, and uses the default alignment if `align` is `None`.
    #[inline]
    pub fn build_access(
        &self,
        address: Value,
        ty: Type,
        align: Option<Align>,
        volatile: bool,
        ordering: Ordering,
    ) -> Result<MemoryAccess> {
        self.require_address(address)?;
        self.get_type_rules().require_sized_type(ty)?;
        if ordering == Ordering::NotAtomic {
            let align = align.unwrap_or_else(|| self.types.get_abi_align(ty));
            return Ok(MemoryAccess { volatile, ..MemoryAccess::new_simple(align) });
        }
        let bits = self.types.get_bit_width(ty);
        let is_valid_type = bits >= 8 && bits.is_power_of_two();
        self.require_kind(
            is_valid_type,
            "an atomic value",
            "a scalar or a vector whose size in bytes is a power of two",
            ty,
        )?;
        Ok(MemoryAccess {
            volatile,
            ordering,
            ..MemoryAccess::new_simple(align.unwrap_or(Align::from_min_bytes(bits / 8)))
        })
    }

    #[inline]
    pub fn build_load(&mut self, ty: Type, address: Value, access: MemoryAccess) -> Result<Value> {
        self.require_condition(
            !matches!(access.ordering, Ordering::Release | Ordering::AcqRel),
            "a load cannot have `release` or `acq_rel` ordering",
        )?;
        Ok(self.emit_node(Op::Load(access), ty, &[address]))
    }

    #[inline]
    pub fn build_store(&mut self, address: Value, value: Value, access: MemoryAccess) -> Result<()> {
        self.require_condition(
            !matches!(access.ordering, Ordering::Acquire | Ordering::AcqRel),
            "a store cannot have `acquire` or `acq_rel` ordering",
        )?;
        self.emit_node(Op::Store(access), Type::VOID, &[address, value]);
        Ok(())
    }

    /// Returns the node of the current instruction if it is a load or a store.
    #[inline]
    pub fn get_current_access(&self) -> Option<Value> {
        let inst = *self.body[self.block].insts[self.first_inst..].last()?;
        matches!(self.body[inst].op, Op::Load(_) | Op::Store(_)).then_some(inst)
    }

    /// Returns the alloca that the current instruction emitted, if it is in a coroutine.
    pub fn get_coroutine_alloca(&self) -> Option<Value> {
        let inst = *self.body[self.block].insts[self.first_inst..].last()?;
        let flags = self.context.module.globals[self.get_owner()].attributes.flags;
        (matches!(self.body[inst].op, Op::Alloca { .. }) && flags.contains(FunctionFlags::PRESPLIT_COROUTINE))
            .then_some(inst)
    }

    /// Sets the `!tbaa` attachment of the load or store `inst`.
    #[inline]
    pub fn set_type_tag(&mut self, inst: Value, tag: MetadataId) {
        if let Op::Load(access) | Op::Store(access) = &mut self.body[inst].op {
            access.type_tag = tag.into();
        }
    }

    pub fn build_fence(&mut self, ordering: Ordering, single_thread: bool) -> Result<()> {
        self.require_condition(ordering >= Ordering::Acquire, "a fence cannot be `unordered` or `monotonic`")?;
        self.emit_node(Op::Fence { ordering, single_thread }, Type::VOID, &[]);
        Ok(())
    }

    /// `access.ordering` is the success ordering.
    pub fn build_cmpxchg(
        &mut self,
        operands: [Value; 3],
        mut access: MemoryAccess,
        failure: Ordering,
    ) -> Result<Value> {
        use Ordering::*;
        let ty = self.get_type(operands[1]);
        self.require_type(operands[2], "the new value", ty)?;
        self.require_kind(ty.is_int() || ty.is_pointer(), "an operand of `cmpxchg`", "an integer or a pointer", ty)?;
        self.require_condition(access.ordering >= Monotonic, "`cmpxchg` cannot be `unordered`")?;
        let is_valid_failure_ordering = matches!(failure, Monotonic | Acquire | SeqCst);
        self.require_condition(
            is_valid_failure_ordering,
            "the failure ordering must be `monotonic`, `acquire` or `seq_cst`",
        )?;
        access.ordering =
            if (access.ordering, failure) == (Release, Acquire) { AcqRel } else { access.ordering.max(failure) };
        Ok(self.emit_node(Op::CmpXchg(access), self.types.get_literal_struct(&[ty, Type::I1]), &operands))
    }

    pub fn build_atomic_rmw(&mut self, op: RmwOp, address: Value, value: Value, access: MemoryAccess) -> Result<Value> {
        use RmwOp::*;
        let ty = self.get_type(value);
        let (is_valid_type, kind) = match op {
            Xchg => (ty.is_scalar(), "a scalar"),
            FAdd | FSub | FMax | FMin | FMaximum | FMinimum | FMaximumNum | FMinimumNum => {
                (self.types.get_lane_type(ty).as_float().is_some(), "floating-point")
            }
            _ => (self.types.get_lane_type(ty).is_int(), "an integer"),
        };
        self.require_kind(is_valid_type, "the operand of this `atomicrmw`", kind, ty)?;
        self.require_condition(access.ordering >= Ordering::Monotonic, "`atomicrmw` cannot be `unordered`")?;
        Ok(self.emit_node(Op::AtomicRmw(op, access), ty, &[address, value]))
    }

    /// Builds `atomicrmw elementwise` as one operation per lane, so that it needs only the alignment of a lane.
    pub fn build_elementwise_rmw(
        &mut self,
        op: RmwOp,
        address: Value,
        value: Value,
        access: MemoryAccess,
    ) -> Result<Value> {
        let (element, lane_count) =
            self.get_vector_shape(self.get_type(value), "the operand of `atomicrmw elementwise`")?;
        self.require_condition(access.ordering != Ordering::SeqCst, "`atomicrmw elementwise` cannot be `seq_cst`")?;
        if self.types.get_bit_width(element) < 8 {
            return self.build_atomic_rmw(op, address, value, access);
        }
        (0..u64::from(lane_count)).try_fold(value, |result, lane| {
            let (index, offset) = (self.build_word(Type::I32, lane), lane * self.types.get_store_size(element));
            let (address, operand) =
                (self.build_offset(address, offset as i64), self.build_extract_element(value, index)?);
            let access = MemoryAccess { align: access.align.with_offset(offset), ..access };
            let old = self.build_atomic_rmw(op, address, operand, access)?;
            self.build_insert_element(result, old, index)
        })
    }

    pub fn build_va_arg(&mut self, list: Value, ty: Type) -> Result<Value> {
        self.require_address(list)?;
        self.get_type_rules().require_sized_type(ty)?;
        Ok(self.emit_node(Op::VaArg, ty, &[list]))
    }
}
