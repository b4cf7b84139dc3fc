//! Finds the calls in tail position, by LLVM's rules.

use llc_backend::repr::{self, Representation};
use llc_ir::{
    Body, CallId, Callee, CastOp, Intrinsic, NodeFlags, Op, ParamFlags, Result, TailCallKind, Type, Value, ValueRange,
};
use smallvec::SmallVec;

use super::{Translator, profiling};
use crate::call::ResultUse;
use crate::legalise::Val;

/// The maximum number of instructions between a tail call and its return. It also bounds the cycles of jumps.
const MAX_TRAILING_INSTRUCTION_COUNT: usize = 512;

/// The indices that lead to a member of an aggregate.
type MemberPath = SmallVec<u32, 4>;

/// The code that follows a call and has no effect but to return.
struct ReturnPath {
    /// `None` if the function returns no value.
    returned: Option<Value>,
    /// The parameters of each block on the path, and the arguments that they receive.
    edges: SmallVec<(llc_ir::BlockId, ValueRange), 2>,
}

/// The definition of a member of the returned value.
enum MemberSource {
    Undefined,
    /// The member of this value at this path, or its low bits.
    Member(Value, MemberPath),
}

impl Translator<'_> {
    /// Returns whether the call at `index` of the current block is a required tail call or a candidate.
    pub(super) fn is_tail_call(&self, inst: Value, call: CallId, index: usize) -> bool {
        let is_allowed = || {
            !self.calls_returns_twice
                && !super::is_void_main(self.global)
                && !self.cx.options.disables_tail_calls
                && !self.safepoints.has_shadow_stack_entry()
                && self.global.attributes.get_string(profiling::EXIT_HOOK_ATTRIBUTE).is_none()
                && self.global.attributes.get_string("disable-tail-calls") != Some("true")
        };
        let data = &self.body[call];
        matches!(data.callee, Callee::Pointer)
            && (data.tail == TailCallKind::MustTail
                || data.tail == TailCallKind::Tail && self.find_result_use(inst, call, index).is_some() && is_allowed())
    }

    /// Terminates the current block with a jump, or returns the call's result if the signatures prevent one.
    pub(super) fn lower_tail_call(&mut self, inst: Value, call: CallId, index: usize) -> Result<Option<Val>> {
        let is_musttail = self.body[call].tail == TailCallKind::MustTail;
        let result_use = self.find_result_use(inst, call, index);
        self.with_invocation(inst, call, None, |this, invocation| {
            if !is_musttail
                && !result_use
                    .is_some_and(|result_use| this.legaliser.can_tail_call(&this.abi, &invocation, result_use))
            {
                return this.lower_safepoint_call(invocation).map(Some);
            }
            this.lower_exit_sequence();
            this.legaliser.emit_tail_call(&this.abi, invocation, is_musttail && this.function.variadic);
            Ok(None)
        })?
    }

    /// Returns how the function returns the result of `inst`, or `None` if `inst` is not in tail position.
    fn find_result_use(&self, inst: Value, call: CallId, index: usize) -> Option<ResultUse> {
        let (body, path) = (self.body, self.find_return_path(index)?);
        let Some(returned) = path.returned else { return Some(ResultUse::Ignored) };
        let [returned_type, call_type] = [returned, inst].map(|value| body.get_type(value));
        if returned_type == call_type
            && matches!(self.trace_member(&path, returned, MemberPath::new()), MemberSource::Member(source, member) if source == inst && member.is_empty())
        {
            return Some(ResultUse::Unchanged);
        }
        let (returned_leaves, call_leaves) = (self.list_leaves(returned_type)?, self.list_leaves(call_type)?);
        let mut result_use = ResultUse::Ignored;
        for (leaf_index, (member, ty)) in returned_leaves.iter().enumerate() {
            let MemberSource::Member(source, source_member) = self.trace_member(&path, returned, member.clone()) else {
                continue;
            };
            let (call_member, call_leaf_type) = call_leaves.get(leaf_index)?;
            let is_result = source == inst && source_member == *call_member
                || source_member.is_empty()
                    && self
                        .find_returned_argument(inst, call)
                        .is_some_and(|argument| is_same_value(body, argument, source));
            let has_same_offset =
                returned_leaves.iter().zip(&call_leaves).take(leaf_index).all(|(first, second)| {
                    first.1 == second.1 || [first.1, second.1].iter().all(|&ty| self.is_word(ty))
                });
            if !is_result || !has_same_offset {
                return None;
            }
            let is_truncated = self.get_bit_width(*ty) < self.get_bit_width(*call_leaf_type);
            result_use = result_use.max(if is_truncated { ResultUse::Truncated } else { ResultUse::Rebuilt });
        }
        Some(result_use)
    }

    /// Follows the current block from the call at `index`, and then unconditional branches, to a return.
    fn find_return_path(&self, index: usize) -> Option<ReturnPath> {
        let (body, mut block, mut edges) = (self.body, self.block, SmallVec::new());
        let mut insts = body[block].insts[index + 1..].iter();
        for _ in 0..MAX_TRAILING_INSTRUCTION_COUNT {
            let &inst = insts.find(|&&inst| !matches!(body[inst].op, Op::Debug(_)))?;
            match body[inst].op {
                Op::Return => return Some(ReturnPath { returned: body.get_operands(inst).first().copied(), edges }),
                Op::Unreachable if self.abi.convention_info.callee_pops.is_some() => {
                    return Some(ReturnPath { returned: None, edges });
                }
                Op::Jump => {
                    let edge = &body[block].edges[0];
                    block = edge.target;
                    edges.push((block, edge.arguments));
                    insts = body[block].insts.iter();
                }
                _ if has_no_effect(body, inst) => {}
                _ => return None,
            }
        }
        None
    }

    /// Looks through the instructions that leave the `member` of `value` in its register.
    fn trace_member(&self, path: &ReturnPath, mut value: Value, mut member: MemberPath) -> MemberSource {
        let (body, mut edges) = (self.body, &path.edges[..]);
        for _ in 0..MAX_TRAILING_INSTRUCTION_COUNT {
            let operands = body.get_operands(value);
            match body[value].op {
                Op::Undef => return MemberSource::Undefined,
                Op::Param
                    if let Some((edge_index, argument)) =
                        edges.iter().enumerate().find_map(|(edge_index, &(block, arguments))| {
                            Some((
                                edge_index,
                                body[arguments][body[block].params.iter().position(|&param| param == value)?],
                            ))
                        }) =>
                {
                    (value, edges) = (argument, &edges[..edge_index]);
                }
                Op::Aggregate if !member.is_empty() => value = operands[member.remove(0) as usize],
                Op::ExtractValue(indices) => {
                    (value, member) = (operands[0], body[indices].iter().chain(&member).copied().collect())
                }
                Op::InsertValue(indices) if let Some(rest) = member.strip_prefix(&body[indices]) => {
                    (value, member) = (operands[1], rest.into())
                }
                Op::InsertValue(indices) if !body[indices].starts_with(&member) => value = operands[0],
                Op::Offset(0) | Op::Freeze => value = operands[0],
                Op::Cast(op)
                    if self.is_register_preserving_cast(op, body.get_type(operands[0]), body.get_type(value)) =>
                {
                    value = operands[0]
                }
                _ => break,
            }
        }
        MemberSource::Member(value, member)
    }

    fn is_register_preserving_cast(&self, op: CastOp, source: Type, result: Type) -> bool {
        let is_whole_chunks = |ty| matches!(self.legaliser.get_shape(ty), Representation::Simd { chunk, lanes } if lanes.is_power_of_two() && lanes >= chunk.lane_count() && self.legaliser.get_lane_width(ty) > 1);
        match op {
            CastOp::Trunc => source.is_int(),
            CastOp::PtrToInt | CastOp::IntToPtr | CastOp::AddrSpaceCast => {
                source.is_scalar() && self.get_bit_width(result) <= self.get_bit_width(source)
            }
            CastOp::BitCast => source == result || is_whole_chunks(source) && is_whole_chunks(result),
            _ => false,
        }
    }

    /// Returns the path and type of each scalar or vector in `ty`, or `None` if `ty` is too large for registers.
    fn list_leaves(&self, ty: Type) -> Option<Vec<(MemberPath, Type)>> {
        match self.legaliser.get_shape(ty) {
            Representation::Memory => None,
            Representation::Empty => Some(Vec::new()),
            Representation::Members => {
                let mut leaves = Vec::new();
                for (index, (member, _)) in (0..).zip(repr::iter_members(self.legaliser.builder.types, ty)) {
                    let prepend_index =
                        |(path, ty): (MemberPath, Type)| ([index].into_iter().chain(path).collect(), ty);
                    leaves.extend(self.list_leaves(member)?.into_iter().map(prepend_index));
                }
                Some(leaves)
            }
            _ => Some(vec![(MemberPath::new(), ty)]),
        }
    }

    /// Returns the argument of `inst` that has the attribute `returned`.
    fn find_returned_argument(&self, inst: Value, call: CallId) -> Option<Value> {
        let body = self.body;
        let declared =
            super::find_declaration(self.cx, body, body.get_callee(inst)?).map_or(&[][..], |function| &function.params);
        let is_returned = |attributes: &llc_ir::ParamAttributes| attributes.flags.contains(ParamFlags::RETURNED);
        let index = body[body[call].arguments]
            .iter()
            .position(is_returned)
            .or_else(|| declared.iter().position(|param| is_returned(&param.attributes)))?;
        body.get_call_arguments(inst)
            .get(index)
            .copied()
            .filter(|&argument| body.get_type(argument) == body.get_type(inst))
    }

    fn get_bit_width(&self, ty: Type) -> u64 {
        self.legaliser.builder.types.get_bit_width(ty)
    }

    /// Whether `ty` is returned in one integer register.
    fn is_word(&self, ty: Type) -> bool {
        (ty.is_int() || ty.is_pointer()) && self.get_bit_width(ty) <= 64
    }
}

/// Constants are compared by value, because their deduplication depends on the input format.
fn is_same_value(body: &Body, first: Value, second: Value) -> bool {
    let [first_node, second_node] = [first, second].map(|value| &body[value]);
    match first_node.op {
        Op::Scalar(_) | Op::Global { .. } => (first_node.op, first_node.ty) == (second_node.op, second_node.ty),
        _ => first == second && !first_node.is_constant(),
    }
}

/// Whether a tail call may skip `inst` if the returned value does not depend on it.
fn has_no_effect(body: &Body, inst: Value) -> bool {
    use Op::*;
    !body[inst].flags.contains(NodeFlags::STRICT)
        && match body[inst].op {
            Intrinsic(intrinsic) => intrinsic.is_pure() || intrinsic == self::Intrinsic::LifetimeEnd,
            op => matches!(
                op,
                Binary(_)
                    | FNeg
                    | ICmp(_)
                    | FCmp(_)
                    | Cast(_)
                    | Select
                    | Freeze
                    | Offset(_)
                    | Index { .. }
                    | ExtractElement
                    | InsertElement
                    | Shuffle(_)
                    | ExtractValue(_)
                    | InsertValue(_)
            ),
        }
}
