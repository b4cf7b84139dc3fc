//! Folds address computations and loads. The canonical form of an address has its constant offset outermost, where
//! alias analysis and addressing modes can use it.

use llc_ir::{Align, BinaryOp, CastOp, MemoryAccess, NodeFlags, Op, Type, Value, fold};

use crate::alias_analysis::MemoryObject;
use crate::constant_globals::{LoadedConstant, is_referenceable};
use crate::editor::Editor;

impl Editor<'_> {
    pub(super) fn fold_offset(&mut self, base: Value, byte_offset: i64) -> Option<Value> {
        match self[base].op {
            _ if byte_offset == 0 => Some(base),
            Op::Offset(inner_offset) => Some(self.fold_or_emit(
                Op::Offset(inner_offset.wrapping_add(byte_offset)),
                Type::PTR,
                &[self.get_operand(base, 0)],
            )),
            Op::Global { global, offset } if self.module.globals[global].thread_local.is_none() => {
                let offset = i32::try_from(offset.checked_add(byte_offset)?).ok()?;
                Some(self.get_constant(Op::Global { global, offset: offset.into() }, Type::PTR))
            }
            _ => None,
        }
    }

    pub(super) fn fold_load(&mut self, address: Value, ty: Type) -> Option<Value> {
        let Op::Global { global, offset } = self[address].op else { return None };
        match self.context.load_constant(global, offset, ty)? {
            LoadedConstant::Bits(bits) => Some(self.get_literal(ty, bits)),
            LoadedConstant::Undef => Some(self.get_undef(ty)),
            LoadedConstant::Address { global, offset } => is_referenceable(&self.module.globals[global])
                .then(|| self.get_constant(Op::Global { global, offset }, ty)),
        }
    }

    pub(super) fn fold_index(&mut self, base: Value, index: Value, scale: u64) -> Option<Value> {
        let width = self.get_foldable_width(index)?;
        let to_bytes = |count: u128| (fold::sign_extend(count, width) as i64).wrapping_mul(scale as i64);
        let (base, index, byte_offset) = if let Some(count) = self.get_int_constant(index) {
            return Some(self.fold_or_emit(Op::Offset(to_bytes(count)), Type::PTR, &[base]));
        } else if let Op::Offset(byte_offset) = self[base].op {
            (self.get_operand(base, 0), index, byte_offset)
        } else if let Some((index, count)) = self.split_constant_term(index) {
            (base, index, count.wrapping_mul(scale as i64))
        } else {
            return None;
        };
        let indexed = self.fold_or_emit(Op::Index { scale }, Type::PTR, &[base, index]);
        Some(self.fold_or_emit(Op::Offset(byte_offset), Type::PTR, &[indexed]))
    }

    /// Splits `index`, as sign-extended to 64 bits, into a variable and a small constant term.
    fn split_constant_term(&mut self, index: Value) -> Option<(Value, i64)> {
        let sum = self.match_sign_extension(index).unwrap_or(index);
        let ((variable, term), width) =
            (self.match_binary_with_literal(sum, BinaryOp::Add)?, self.get_foldable_width(sum)?);
        let term = i16::try_from(fold::sign_extend(term, width)).ok()?;
        (width >= 64 || self[sum].flags.contains(NodeFlags::NO_SIGNED_WRAP))
            .then(|| (self.emit_int_cast(CastOp::SExt, variable, self.get_type(index)), term.into()))
    }

    /// Folds `end - start` if `end` is computed from `start`.
    pub(super) fn fold_pointer_difference(&mut self, end: Value, start: Value) -> Option<Value> {
        let [(end_base, end_offset), (start_base, start_offset)] =
            [end, start].map(|pointer| self.split_address(pointer));
        match (self[end].op, self.get_operands(end)) {
            _ if self.get_type(end) != Type::PTR => None,
            _ if end_base == start_base => {
                Some(self.get_literal(Type::I64, end_offset.wrapping_sub(start_offset) as u128))
            }
            (Op::Index { scale }, &[base, index]) if base == start && self.get_type(index) == Type::I64 => {
                Some(self.emit_binary_with_literal(BinaryOp::Mul, index, scale.into()))
            }
            _ => None,
        }
    }

    /// Rewrites a load through a `select` of addresses as a `select` of loads, so that an alloca becomes promotable.
    pub(super) fn speculate_load(&mut self, load: Value, address: Value) -> Option<Value> {
        let (Op::Select, &[condition, first, second]) = (self[address].op, self.get_operands(address)) else {
            return None;
        };
        let ty = self.get_type(load);
        let is_local = |pointer| matches!(self.find_underlying_object(pointer), MemoryObject::Alloca(_));
        let is_safe = |pointer| self.is_dereferenceable(pointer, self.types.get_store_size(ty));
        (ty.is_scalar() && (is_local(first) || is_local(second)) && is_safe(first) && is_safe(second)).then(|| {
            let op = Op::Load(MemoryAccess::new_simple(Align::ONE));
            let [if_true, if_false] = [first, second].map(|pointer| self.fold_or_emit(op, ty, &[pointer]));
            self.fold_or_emit(Op::Select, ty, &[condition, if_true, if_false])
        })
    }
}
