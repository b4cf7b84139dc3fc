//! Dispatches each instruction to its lowering by opcode.

use std::ops::ControlFlow;

use llc_backend::UNREACHABLE;
use llc_backend::clif::InstBuilder;
use llc_backend::repr::Representation;
use llc_ir::{BinaryOp, NodeFlags, Op, Result, Type, Value};

use super::{Binding, Translator};
use crate::legalise::Val;

impl Translator<'_> {
    /// `index` is the index of `inst` in its block. Returns `Break` once the block is terminated.
    pub(super) fn lower_instruction(&mut self, inst: Value, index: usize) -> Result<ControlFlow<()>> {
        let node = &self.body[inst];
        self.legaliser.math_flags = node.flags;
        self.legaliser.builder.alignment_assumptions.clear();
        let result = match node.op {
            Op::Offset(offset) if node.ty == Type::PTR => {
                let binding = self.lower_constant_offset(inst, offset);
                self.bind_value(inst, binding);
                return Ok(ControlFlow::Continue(()));
            }
            Op::Index { scale } if let Some(binding) = self.try_lower_displaced_index(inst, scale) => {
                self.bind_value(inst, binding);
                return Ok(ControlFlow::Continue(()));
            }
            Op::Debug(_) => return Ok(ControlFlow::Continue(())),
            Op::Alloca { .. } if !matches!(self.get_binding(inst), Binding::Unbound) => {
                return Ok(ControlFlow::Continue(()));
            }
            Op::Alloca { element, align } => self.lower_dynamic_alloca(inst, element, align),
            Op::Load(access) => self.lower_load(inst, access, index),
            Op::Store(access) => self.lower_store(inst, access),
            Op::CmpXchg(access) => self.lower_cmpxchg(inst, access),
            Op::AtomicRmw(op, access) => self.lower_atomic_rmw(inst, op, access),
            Op::Fence { ordering, single_thread } => {
                self.legaliser.emit_fence(ordering, single_thread);
                Val::VOID
            }
            Op::VaArg => self.lower_va_arg(inst),
            Op::LandingPad { .. } => self.lower_landing_pad(inst),
            Op::Intrinsic(intrinsic) => self.lower_intrinsic(intrinsic, inst)?,
            Op::Call(call) if self.is_tail_call(inst, call, index) => match self.lower_tail_call(inst, call, index)? {
                Some(result) => result,
                None => return Ok(ControlFlow::Break(())),
            },
            Op::Call(call) => self.lower_call(inst, call, None)?.0,
            op if op.is_terminator() => return self.lower_terminator(inst).map(ControlFlow::Break),
            _ => self.lower_pure_operation(inst),
        };
        let result = if self.legaliser.is_strict() { self.legaliser.emit_opaque_copy(result) } else { result };
        self.bind_value(inst, Binding::Value(result));
        Ok(ControlFlow::Continue(()))
    }

    pub(super) fn lower_terminator(&mut self, inst: Value) -> Result<()> {
        match self.body[inst].op {
            Op::Return => self.lower_return(inst),
            Op::Jump => self.lower_jump(inst),
            Op::Branch => self.lower_branch(inst),
            Op::Switch => self.lower_switch(inst),
            Op::IndirectBranch => self.lower_indirectbr(inst),
            Op::Invoke(call) => self.lower_invoke(inst, call)?,
            Op::CallBranch(call) => self.lower_callbr(inst, call)?,
            Op::Resume => self.lower_resume(inst),
            _ => _ = self.legaliser.builder.ins().trap(UNREACHABLE),
        }
        Ok(())
    }

    /// Lowers a side-effect-free instruction or a constant expression.
    pub(super) fn lower_pure_operation(&mut self, inst: Value) -> Val {
        let (body, node) = (self.body, &self.body[inst]);
        // A strict operation is scalarised, because the unused lanes of a chunk could raise floating-point exceptions.
        let (ty, is_strict) = (node.ty, node.flags.contains(NodeFlags::STRICT));
        let mut operands = [Val::VOID; 3];
        for (value, &operand) in operands.iter_mut().zip(body.get_operands(inst)) {
            *value = self.lower_operand(operand);
        }
        let [a, b, c] = operands;
        match node.op {
            Op::Binary(BinaryOp::SDiv)
                if node.flags.contains(NodeFlags::EXACT)
                    && let Some(quotient) = self.legaliser.emit_exact_sdiv(a, b) =>
            {
                quotient
            }
            Op::Binary(op @ (BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr))
                if matches!(ty, Type::I8 | Type::I16) =>
            {
                self.legaliser.emit_narrow_shift(op, a, b)
            }
            Op::Binary(op) if is_strict => {
                self.legaliser.map_lanes(ty, [a, b], |this, [a, b]| this.emit_binary(op, a, b))
            }
            Op::Binary(op) => self.legaliser.emit_binary(op, a, b),
            Op::FNeg => self.legaliser.emit_fneg(a),
            Op::ICmp(predicate) => self.legaliser.emit_icmp(predicate, a, b),
            Op::FCmp(predicate) if is_strict => {
                self.legaliser.map_lanes(ty, [a, b], |this, [a, b]| this.emit_strict_fcmp(predicate, a, b))
            }
            Op::FCmp(predicate) => self.legaliser.emit_fcmp(predicate, a, b),
            Op::Cast(op) if is_strict => self
                .legaliser
                .map_lanes(ty, [a], |this, [a]| this.emit_cast(op, a, this.builder.types.get_lane_type(ty))),
            Op::Cast(op) => self.legaliser.emit_cast(op, a, ty),
            Op::Select => self.legaliser.emit_select(a, b, c),
            Op::Freeze => a,
            Op::Offset(offset) => {
                let offset = self.legaliser.emit_typed_int(Type::I64, offset);
                self.lower_indexed_address(ty, a, offset, 1)
            }
            Op::Index { scale } => self.lower_indexed_address(ty, a, b, scale),
            Op::ExtractElement => self.legaliser.emit_extract_element(a, b),
            Op::InsertElement => {
                let in_place = self.can_update_vector_in_place(inst);
                self.legaliser.emit_insert_element(a, b, c, in_place)
            }
            Op::Shuffle(mask) => self.legaliser.emit_shuffle(ty, [a, b], &body[mask]),
            Op::ExtractValue(path) => self.legaliser.extract_member(a, &body[path]),
            Op::InsertValue(path) => {
                let in_place =
                    self.legaliser.get_shape(ty) == Representation::Memory && self.can_update_aggregate_in_place(inst);
                self.legaliser.insert_member(a, &body[path], b, in_place)
            }
            op => unreachable!("{op:?} is not a pure operation"),
        }
    }
}
