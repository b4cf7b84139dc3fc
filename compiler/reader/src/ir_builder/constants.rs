//! Builds constants in a canonical form that is independent of their source syntax.

use llc_ir::fold::sign_extend;
use llc_ir::{ByteRange, CastOp, Compound, Diagnostic, GlobalId, NodeFlags, Op, Position, Result, Type, Value};

use super::Builder;
use crate::limits;

/// A constant: either a literal of at most 64 bits that has no node yet, or a node.
#[derive(Clone, Copy)]
pub enum Constant {
    Word(u64),
    Node(Value),
}

/// Collects array elements. They are packed directly into the byte pool until one is not a `Constant::Word` of at most
/// 8 bytes.
pub struct ArrayBuilder {
    ty: Type,
    element: Type,
    stride: usize,
    pool_start: usize,
    packed_count: usize,
    nodes: Vec<Value>,
}

impl ArrayBuilder {
    pub fn new(builder: &Builder, ty: Type, element: Type) -> Self {
        let stride = builder.types.get_alloc_size(element) as usize;
        Self { ty, element, stride, pool_start: builder.body.byte_pool.len(), packed_count: 0, nodes: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, builder: &mut Builder, element: Constant) {
        let pool = &mut builder.body.byte_pool;
        let end = self.pool_start + self.packed_count * self.stride;
        match element {
            Constant::Word(bits) if self.nodes.is_empty() && self.stride <= 8 => {
                pool.truncate(end);
                pool.extend_from_slice(&bits.to_le_bytes());
                pool.truncate(end + self.stride);
                self.packed_count += 1;
            }
            _ => {
                for offset in (self.pool_start..end).step_by(self.stride.max(1)) {
                    let mut word = [0; 8];
                    word[..self.stride].copy_from_slice(&builder.body.byte_pool[offset..offset + self.stride]);
                    self.nodes.push(builder.build_word(self.element, u64::from_le_bytes(word)));
                }
                self.packed_count = 0;
                self.nodes.push(builder.materialise_constant(self.element, element));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.packed_count == 0 && self.nodes.is_empty()
    }

    pub fn finish_array(self, builder: &mut Builder) -> Result<Value> {
        if self.nodes.is_empty() {
            builder.require_member_count(self.ty, self.packed_count)?;
            return builder.build_bytes_constant(self.ty, self.pool_start);
        }
        builder.build_aggregate(self.ty, &self.nodes)
    }
}

impl Builder<'_> {
    /// Starts a nested constant and returns the previous position. Operations build constant expressions until
    /// `leave_constant`.
    #[inline]
    pub fn enter_constant(&mut self, position: Position) -> Result<Position> {
        self.constant_depth += 1;
        limits::MAX_NESTING_DEPTH.check_value(self.constant_depth.into(), position)?;
        Ok(std::mem::replace(&mut self.position, position))
    }

    /// `outer_position` is the result of the matching `enter_constant` call.
    #[inline]
    pub fn leave_constant(&mut self, outer_position: Position) {
        self.constant_depth -= 1;
        self.position = outer_position;
    }

    #[inline]
    pub fn build_literal(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.add_node(op, ty, operands, NodeFlags::CONSTANT)
    }

    /// Builds a scalar constant of at most 64 bits. `bits` must fit in `ty`.
    #[inline]
    pub fn build_word(&mut self, ty: Type, bits: u64) -> Value {
        self.build_literal(Op::Scalar(bits), ty, &[])
    }

    #[inline]
    pub fn materialise_constant(&mut self, ty: Type, constant: Constant) -> Value {
        match constant {
            Constant::Word(bits) => self.build_word(ty, bits),
            Constant::Node(value) => value,
        }
    }

    /// Builds a scalar from 64-bit `limbs`, least significant first, truncated or extended with `fill` to the width of
    /// `ty`.
    #[inline]
    pub fn build_scalar_from_limbs(&mut self, ty: Type, limbs: &[u64], fill: u64) -> Result<Constant> {
        let width = self.types.get_bit_width(ty);
        if width <= 64 {
            return Ok(Constant::Word(limbs.first().unwrap_or(&fill) & u64::MAX >> (64 - width)));
        }
        let pool = &mut self.body.byte_pool;
        let start = pool.len();
        let bytes = limbs.iter().chain(std::iter::repeat(&fill)).flat_map(|limb| limb.to_le_bytes());
        pool.extend(bytes.take(width.div_ceil(8) as usize));
        *pool.last_mut().expect("the scalar has at least one byte") &= u8::MAX >> (width.wrapping_neg() % 8);
        self.build_bytes_constant(ty, start).map(Constant::Node)
    }

    /// Builds a scalar whose low 128 bits are `bits` and whose higher bits are zero.
    pub fn build_scalar(&mut self, ty: Type, bits: u128) -> Result<Value> {
        let constant = self.build_scalar_from_limbs(ty, &[bits as u64, (bits >> 64) as u64], 0)?;
        Ok(self.materialise_constant(ty, constant))
    }

    /// Builds a scalar with the bit pattern `bits`, or a splat of it if `ty` is a vector.
    pub fn build_uniform(&mut self, ty: Type, bits: u128) -> Result<Value> {
        let lane = self.build_scalar(self.types.get_lane_type(ty), bits)?;
        if ty.is_scalar() { Ok(lane) } else { self.build_splat(ty, lane) }
    }

    /// Builds the constant whose byte representation is `byte_pool[start..]`.
    pub fn build_bytes_constant(&mut self, ty: Type, start: usize) -> Result<Value> {
        let pool = &mut self.body.byte_pool;
        limits::MAX_LITERAL_BYTES.check_value(pool.len() as u64, self.position)?;
        if pool[start..].iter().all(|&byte| byte == 0) {
            pool.truncate(start);
            return Ok(self.build_literal(Op::Zero, ty, &[]));
        }
        let byte_range = ByteRange { start: start as u32, len: (pool.len() - start) as u32 };
        Ok(self.build_literal(Op::Bytes(byte_range), ty, &[]))
    }

    /// Builds an `i8` array from `byte_pool[start..]`.
    pub fn build_string(&mut self, ty: Type, start: usize) -> Result<Value> {
        let length = self.body.byte_pool.len() - start;
        let found = self.types.get_array_type(Type::I8, length as u64);
        if found != ty {
            let (found, ty) = (self.types.display_type(found), self.types.display_type(ty));
            return Err(self
                .create_error(format!("this string has type `{found}`, but `{ty}` is expected"))
                .with_help("the length is in bytes, and an escape sequence such as `\\00` is one byte"));
        }
        self.build_bytes_constant(ty, start)
    }

    #[inline]
    pub fn build_zero(&mut self, ty: Type) -> Result<Constant> {
        if ty.is_scalar() && self.types.get_bit_width(ty) <= 64 {
            return Ok(Constant::Word(0));
        }
        self.build_uniform_constant(Op::Zero, ty).map(Constant::Node)
    }

    pub fn build_undef(&mut self, ty: Type) -> Result<Value> {
        self.build_uniform_constant(Op::Undef, ty)
    }

    fn build_uniform_constant(&mut self, op: Op, ty: Type) -> Result<Value> {
        if ty != Type::TOKEN {
            self.get_type_rules().require_sized_type(ty)?;
        }
        Ok(self.build_literal(op, ty, &[]))
    }

    /// Builds the address of `global` in its address space.
    #[inline]
    pub fn build_global_address(&mut self, global: GlobalId) -> Result<Value> {
        let global_value = &self.context.module.globals[global];
        if global_value.name.starts_with(b"llvm.") && self.context.get_intrinsic_kind(global).is_some() {
            return Err(
                self.create_error(format!("the intrinsic `{}` has no address", global_value.get_display_name()))
            );
        }
        Ok(self.build_literal(Op::Global { global, offset: 0 }, Type::get_pointer(global_value.address_space), &[]))
    }

    pub fn build_dso_local_equivalent(&mut self, global: GlobalId) -> Result<Value> {
        let is_function = self.context.module.globals[global].as_variable().is_none();
        self.require_condition(is_function, "the operand of `dso_local_equivalent` must be a function")?;
        let value = self.build_global_address(global)?;
        self.body[value].op = Op::DsoLocalEquivalent(global);
        Ok(value)
    }

    pub fn require_defined_function(&self, function: GlobalId) -> Result<()> {
        let global_value = &self.context.module.globals[function];
        self.require_condition(
            global_value.is_definition && global_value.as_function().is_some(),
            "the operand of `blockaddress` must be a defined function",
        )
    }

    pub fn build_block_address(&mut self, function: GlobalId, block: u32) -> Value {
        let ty = Type::get_pointer(self.context.module.globals[function].address_space);
        self.build_literal(Op::BlockAddress { function, block }, ty, &[])
    }

    pub fn build_splat(&mut self, ty: Type, lane: Value) -> Result<Value> {
        let (element, _) = self.get_vector_shape(ty, "the type of a splat")?;
        self.require_type(lane, "the lane of this splat", element)?;
        Ok(match self.body[lane].op {
            Op::Scalar(0) | Op::Zero => self.build_literal(Op::Zero, ty, &[]),
            Op::Undef => self.build_literal(Op::Undef, ty, &[]),
            _ => self.build_literal(Op::Splat, ty, &[lane]),
        })
    }

    fn require_member_count(&self, ty: Type, found: usize) -> Result<()> {
        let expected = self.types.as_vector(ty).map_or(self.types.get_member_count(ty), |(_, lanes)| lanes.into());
        if expected == found as u64 {
            return Ok(());
        }
        let ty = self.types.display_type(ty);
        Err(self.create_error(format!("`{ty}` has {expected} elements, but this constant has {found}")))
    }

    /// Returns the type of member `index` of the struct, array or vector type `ty`.
    pub fn get_member_type(&self, ty: Type, index: usize) -> Result<Type> {
        match self.types.get_compound(ty) {
            Some(&(Compound::Vector { element, .. } | Compound::Array { element, .. })) => Ok(element),
            Some(Compound::Struct { fields, .. }) if index < fields.len() => Ok(fields[index]),
            _ => {
                Err(self.create_error(format!("this constant has more members than `{}`", self.types.display_type(ty))))
            }
        }
    }

    /// Builds a struct, array or vector constant. `members` must already have the member types of `ty`.
    pub fn build_aggregate(&mut self, ty: Type, members: &[Value]) -> Result<Value> {
        self.get_type_rules().require_sized_type(ty)?;
        self.require_member_count(ty, members.len())?;
        let all_members_match =
            |predicate: fn(Op) -> bool| members.iter().all(|&member| predicate(self.body[member].op));
        if all_members_match(|op| matches!(op, Op::Scalar(0) | Op::Zero)) {
            return Ok(self.build_literal(Op::Zero, ty, &[]));
        }
        if all_members_match(|op| matches!(op, Op::Undef)) {
            return Ok(self.build_literal(Op::Undef, ty, &[]));
        }
        match self.types.get_compound(ty) {
            Some(Compound::Vector { .. }) if members.iter().all(|&lane| self.is_same_value(lane, members[0])) => {
                Ok(self.build_literal(Op::Splat, ty, &members[..1]))
            }
            Some(&Compound::Array { element, .. })
                if element.is_scalar()
                    && all_members_match(|op| matches!(op, Op::Scalar(_) | Op::Zero | Op::Bytes(_))) =>
            {
                self.pack_scalar_array(ty, element, members)
            }
            _ => Ok(self.build_literal(Op::Aggregate, ty, members)),
        }
    }

    fn pack_scalar_array(&mut self, ty: Type, element: Type, members: &[Value]) -> Result<Value> {
        let (start, stride) = (self.body.byte_pool.len(), self.types.get_alloc_size(element) as usize);
        limits::MAX_LITERAL_BYTES
            .check_value(self.types.get_store_size(ty).saturating_add(start as u64), self.position)?;
        for (index, &member) in members.iter().enumerate() {
            match self.body[member].op {
                Op::Scalar(bits) => self.body.byte_pool.extend_from_slice(&bits.to_le_bytes()),
                Op::Bytes(byte_range) => self.body.byte_pool.extend_from_within(byte_range.range()),
                _ => {}
            }
            self.body.byte_pool.resize(start + (index + 1) * stride, 0);
        }
        self.build_bytes_constant(ty, start)
    }

    /// Whether `left` and `right` are the same value or structurally equal constants.
    pub(super) fn is_same_value(&self, left: Value, right: Value) -> bool {
        let body = &*self.body;
        let same_op = || match (body[left].op, body[right].op) {
            (Op::Bytes(left), Op::Bytes(right)) => body[left] == body[right],
            (Op::Shuffle(left), Op::Shuffle(right)) => body[left] == body[right],
            (left, right) => left == right,
        };
        let mut operands = body.get_operands(left).iter().zip(body.get_operands(right));
        left == right
            || body[left].is_constant()
                && body[right].is_constant()
                && body.get_type(left) == body.get_type(right)
                && same_op()
                && operands.all(|(&left, &right)| self.is_same_value(left, right))
    }

    /// Returns the value of an integer literal or splat, sign-extended or truncated to 64 bits.
    #[inline]
    pub(super) fn get_splat_integer(&self, value: Value) -> Option<i64> {
        let node = &self.body[value];
        match node.op {
            Op::Scalar(bits) => Some(sign_extend(bits.into(), node.ty.get_int_width()?) as i64),
            Op::Zero => Some(0),
            Op::Bytes(byte_range) => self.body[byte_range].first_chunk().copied().map(i64::from_le_bytes),
            Op::Splat => self.get_splat_integer(self.body.get_operands(value)[0]),
            _ => None,
        }
    }

    /// Returns the bits and width of a scalar literal of at most 128 bits, or `None` outside a constant expression.
    pub(super) fn get_foldable_scalar(&self, value: Value) -> Option<(u128, u32)> {
        if self.constant_depth == 0 {
            return None;
        }
        let width = self.types.get_bit_width(self.get_type(value));
        Some((self.body.get_scalar_bits(value).filter(|_| width <= 128)?, width as u32))
    }

    pub(super) fn fold_cast(&self, op: CastOp, value: Value, to: Type) -> Option<u128> {
        let (bits, width) =
            self.get_foldable_scalar(value).filter(|_| to.is_scalar() && self.types.get_bit_width(to) <= 128)?;
        match op {
            CastOp::Trunc | CastOp::ZExt | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::BitCast => Some(bits),
            CastOp::SExt => Some(sign_extend(bits, width) as u128),
            _ => crate::floats::fold_cast(op, bits, self.get_type(value), to),
        }
    }

    #[cold]
    pub fn create_unsupported_error(&self, feature: &str) -> Box<Diagnostic> {
        Diagnostic::new_unsupported(self.position, format!("{feature} is not supported"))
    }
}
