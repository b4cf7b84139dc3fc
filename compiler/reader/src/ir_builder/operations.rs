//! Builds arithmetic, comparison, cast, vector and aggregate instructions.

use llc_ir::{
    BinaryOp, CastOp, FloatPredicate, IntPredicate, NodeFlags, Op, Result, Type, UNDEFINED_LANE, Value, fold,
};

use super::Builder;
use crate::limits;

impl Builder<'_> {
    #[inline]
    fn get_lane_type(&self, value: Value) -> Type {
        self.types.get_lane_type(self.get_type(value))
    }

    #[inline]
    fn is_float(&self, value: Value) -> bool {
        self.get_lane_type(value).as_float().is_some()
    }

    pub(crate) fn get_vector_shape(&self, ty: Type, role: &str) -> Result<(Type, u32)> {
        self.types.as_vector(ty).ok_or_else(|| self.create_type_error(role, "a vector", ty))
    }

    #[inline]
    pub fn build_binary(&mut self, op: BinaryOp, left: Value, right: Value, flags: NodeFlags) -> Result<Value> {
        let ty = self.get_type(left);
        self.require_type(right, "the second operand", ty)?;
        if !(if op.is_float() { self.is_float(left) } else { self.get_lane_type(left).is_int() }) {
            return Err(self.create_arithmetic_type_error(op, ty));
        }
        if let (Some((left, width)), Some((right, _))) =
            (self.get_foldable_scalar(left), self.get_foldable_scalar(right))
            && let Some(result) = fold::evaluate_binary(op, width, left, right)
        {
            return self.build_scalar(ty, result);
        }
        Ok(self.emit_with_flags(Op::Binary(op), ty, &[left, right], flags))
    }

    pub fn build_fneg(&mut self, value: Value, flags: NodeFlags) -> Result<Value> {
        self.require_kind(self.is_float(value), "the operand of `fneg`", "floating-point", self.get_type(value))?;
        Ok(self.emit_with_flags(Op::FNeg, self.get_type(value), &[value], flags))
    }

    pub fn build_freeze(&mut self, value: Value) -> Result<Value> {
        self.get_type_rules().require_sized_type(self.get_type(value))?;
        Ok(self.emit_node(Op::Freeze, self.get_type(value), &[value]))
    }

    #[inline]
    pub fn build_icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Result<Value> {
        let (ty, lane) = (self.get_type(left), self.get_lane_type(left));
        self.require_type(right, "the second operand", ty)?;
        if !lane.is_int() && !lane.is_pointer() {
            return Err(self.create_comparison_type_error(false, ty));
        }
        if let (Some((left, width)), Some((right, _))) =
            (self.get_foldable_scalar(left), self.get_foldable_scalar(right))
        {
            return Ok(self.build_word(Type::I1, fold::evaluate_icmp(predicate, width, left, right).into()));
        }
        Ok(self.emit_node(Op::ICmp(predicate), self.types.with_lane_type(ty, Type::I1), &[left, right]))
    }

    pub fn build_fcmp(
        &mut self,
        predicate: FloatPredicate,
        left: Value,
        right: Value,
        flags: NodeFlags,
    ) -> Result<Value> {
        self.require_type(right, "the second operand", self.get_type(left))?;
        if !self.is_float(left) {
            return Err(self.create_comparison_type_error(true, self.get_type(left)));
        }
        let ty = self.types.with_lane_type(self.get_type(left), Type::I1);
        Ok(self.emit_with_flags(Op::FCmp(predicate), ty, &[left, right], flags))
    }

    pub fn build_cast(&mut self, op: CastOp, value: Value, to: Type, flags: NodeFlags) -> Result<Value> {
        let from = self.get_type(value);
        if !self.is_valid_cast(op, from, to) {
            self.get_type_rules().require_sized_type(to)?;
            return Err(self.create_cast_error(op, from, to));
        }
        if from == to {
            return Ok(self.build_copy(value));
        }
        match self.fold_cast(op, value, to) {
            Some(bits) => self.build_scalar(to, bits),
            None => Ok(self.emit_with_flags(Op::Cast(op), to, &[value], flags)),
        }
    }

    /// Builds a `bitcast` to or from a byte type. It is represented as an integer, but may also hold pointers.
    pub fn build_byte_cast(&mut self, value: Value, to: Type) -> Result<Value> {
        let (types, from, flags) = (self.types, self.get_type(value), NodeFlags::empty());
        let (source, target) = (types.get_lane_type(from), types.get_lane_type(to));
        let get_int_type =
            |ty| types.with_lane_type(ty, Type::get_int(types.get_bit_width(types.get_lane_type(ty)) as u32));
        if source.is_pointer() && target.is_int() {
            let address = self.build_cast(CastOp::PtrToInt, value, get_int_type(from), flags)?;
            self.build_cast(CastOp::BitCast, address, to, flags)
        } else if source.is_int() && target.is_pointer() {
            let address = self.build_cast(CastOp::BitCast, value, get_int_type(to), flags)?;
            self.build_cast(CastOp::IntToPtr, address, to, flags)
        } else {
            self.build_cast(CastOp::BitCast, value, to, flags)
        }
    }

    pub(super) fn is_valid_cast(&self, op: CastOp, from: Type, to: Type) -> bool {
        let types = self.types;
        let get_lane_count = |ty| types.as_vector(ty).map(|(_, lane_count)| lane_count);
        let (source, target) = (types.get_lane_type(from), types.get_lane_type(to));
        let is_float = |ty: Type| ty.as_float().is_some();
        let width_ordering = types.get_bit_width(source).cmp(&types.get_bit_width(target));
        let is_valid_lane_cast = match op {
            CastOp::BitCast if source.is_pointer() || target.is_pointer() => {
                return source == target && get_lane_count(from).unwrap_or(1) == get_lane_count(to).unwrap_or(1);
            }
            CastOp::BitCast => return source.is_scalar() && types.get_bit_width(from) == types.get_bit_width(to),
            CastOp::Trunc => source.is_int() && target.is_int() && width_ordering.is_gt(),
            CastOp::ZExt | CastOp::SExt => source.is_int() && target.is_int() && width_ordering.is_lt(),
            CastOp::FPTrunc => is_float(source) && is_float(target) && width_ordering.is_gt(),
            CastOp::FPExt => is_float(source) && is_float(target) && width_ordering.is_lt(),
            CastOp::FPToUI | CastOp::FPToSI => is_float(source) && target.is_int(),
            CastOp::UIToFP | CastOp::SIToFP => source.is_int() && is_float(target),
            CastOp::PtrToInt => source.is_pointer() && target.is_int(),
            CastOp::IntToPtr => source.is_int() && target.is_pointer(),
            CastOp::AddrSpaceCast => source.is_pointer() && target.is_pointer() && source != target,
        };
        is_valid_lane_cast && get_lane_count(from) == get_lane_count(to)
    }

    pub fn build_select(
        &mut self,
        condition: Value,
        if_true: Value,
        if_false: Value,
        flags: NodeFlags,
    ) -> Result<Value> {
        let ty = self.get_type(if_true);
        self.get_type_rules().require_sized_type(ty)?;
        self.require_type(if_false, "the false value of this `select`", ty)?;
        if self.get_type(condition) != Type::I1 && self.get_type(condition) != self.types.with_lane_type(ty, Type::I1) {
            return Err(self.create_condition_type_error(condition, self.types.with_lane_type(ty, Type::I1)));
        }
        Ok(match self.get_foldable_scalar(condition) {
            Some((0, _)) => if_false,
            Some(_) => if_true,
            None => self.emit_with_flags(Op::Select, ty, &[condition, if_true, if_false], flags),
        })
    }

    fn check_lane_access(&self, vector: Value, index: Value) -> Result<Type> {
        self.require_kind(self.get_type(index).is_int(), "the index of a lane", "an integer", self.get_type(index))?;
        Ok(self.get_vector_shape(self.get_type(vector), "the first operand")?.0)
    }

    pub fn build_extract_element(&mut self, vector: Value, index: Value) -> Result<Value> {
        let element = self.check_lane_access(vector, index)?;
        Ok(self.emit_node(Op::ExtractElement, element, &[vector, index]))
    }

    pub fn build_insert_element(&mut self, vector: Value, lane: Value, index: Value) -> Result<Value> {
        self.require_type(lane, "the inserted lane", self.check_lane_access(vector, index)?)?;
        Ok(self.emit_node(Op::InsertElement, self.get_type(vector), &[vector, lane, index]))
    }

    pub fn build_shuffle(&mut self, first: Value, second: Value, mask: Value) -> Result<Value> {
        let (_, lane_count) = self.get_vector_shape(self.get_type(first), "the first operand")?;
        self.require_type(second, "the second operand", self.get_type(first))?;
        let (index_type, mask_length) = self.get_vector_shape(self.get_type(mask), "a shuffle mask")?;
        self.require_kind(index_type == Type::I32, "a shuffle mask", "a vector of `i32`", self.get_type(mask))?;
        let get_mask_index =
            |lane: usize| {
                let source = match self.body[mask].op {
                    Op::Aggregate => self.body.get_operands(mask)[lane],
                    Op::Splat => self.body.get_operands(mask)[0],
                    _ => mask,
                };
                match self.body[source].op {
                    Op::Undef if self.body[source].is_constant() => Ok(UNDEFINED_LANE),
                    Op::Zero => Ok(0),
                    Op::Scalar(index) if index < 2 * u64::from(lane_count) => Ok(index as u32),
                    _ => Err(self
                        .create_error(format!("shuffle mask elements must be constants less than {}", 2 * lane_count))),
                }
            };
        let indices = (0..mask_length as usize).map(get_mask_index).collect::<Result<smallvec::SmallVec<u32, 32>>>()?;
        self.build_shuffle_from_indices(first, second, indices)
    }

    /// Builds a shuffle of two vectors of the same type. The indices in `mask` must be in range.
    pub fn build_shuffle_from_indices(
        &mut self,
        first: Value,
        second: Value,
        mask: impl IntoIterator<Item = u32>,
    ) -> Result<Value> {
        let start = self.body.index_pool.len();
        self.body.index_pool.extend(mask);
        let end = self.body.index_pool.len();
        limits::MAX_LITERAL_BYTES.check_value(4 * end as u64, self.position)?;
        let mask = llc_ir::IndexRange { start: start as u32, len: (end - start) as u32 };
        let ty = self.get_type_rules().get_vector_type(self.get_lane_type(first), mask.len.into(), false)?;
        Ok(self.emit_node(Op::Shuffle(mask), ty, &[first, second]))
    }

    fn get_indexed_type(&self, aggregate: Value, path: &[u32]) -> Result<Type> {
        self.require_condition(!path.is_empty(), "this instruction requires at least one index")?;
        path.iter().try_fold(self.get_type(aggregate), |ty, &index| {
            self.require_kind(self.types.is_aggregate(ty), "an indexed value", "a struct or an array", ty)?;
            let create_index_error =
                || self.create_error(format!("`{}` has no member {index}", self.types.display_type(ty)));
            self.types.get_member(ty, index.into()).map(|member| member.0).ok_or_else(create_index_error)
        })
    }

    pub fn build_extract_value(&mut self, aggregate: Value, path: &[u32]) -> Result<Value> {
        let ty = self.get_indexed_type(aggregate, path)?;
        let path = self.body.add_indices(path);
        Ok(self.emit_node(Op::ExtractValue(path), ty, &[aggregate]))
    }

    pub fn build_insert_value(&mut self, aggregate: Value, member: Value, path: &[u32]) -> Result<Value> {
        self.require_type(member, "the inserted member", self.get_indexed_type(aggregate, path)?)?;
        let path = self.body.add_indices(path);
        Ok(self.emit_node(Op::InsertValue(path), self.get_type(aggregate), &[aggregate, member]))
    }
}
