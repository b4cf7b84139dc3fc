//! Statepoints: calls during which the collector may relocate the pointers listed in their stack map records.

use cranelift_codegen::isa::CallConv;
use llc_backend::repr::Representation;
use llc_backend::{Code, ExceptionHandler, Slot, clif};
use llc_ir::{Body, CallId, Diagnostic, Intrinsic, Op, Param, ParamFlags, Result, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::STATEPOINT_STRATEGIES;
use super::stack_map::{Location, Record};
use crate::call::{Callee, Invocation};
use crate::function::{Translator, WrappedCall, find_declaration, find_landing_pad};
use crate::legalise::Val;

/// The ID, the patch byte count, the callee, the call argument count and the flags.
const LEADING_ARGUMENT_COUNT: usize = 5;

#[derive(Default)]
pub struct StatepointState {
    /// The `gc.result` and `gc.relocate` users of each token, computed lazily.
    projections: Option<FxHashMap<Value, Vec<Value>>>,
    /// For each token, the relocated pointers that have not yet been reloaded from their spill slots.
    pending_reloads: FxHashMap<Value, Vec<(Value, Slot)>>,
    sources: FxHashMap<Value, ProjectionSource>,
}

/// The source of the value of a `gc.result` or `gc.relocate`.
#[derive(Clone, Copy)]
enum ProjectionSource {
    Value(Val),
    /// A pointer that the collector never relocates.
    Unrelocated(Value),
}

/// The operands that follow the wrapped call's arguments.
struct StatepointOperands<'a> {
    deoptimisation: &'a [Value],
    live: &'a [Value],
    /// The list that the indices of a `gc.relocate` refer to.
    indexed: &'a [Value],
}

impl<'a> StatepointOperands<'a> {
    /// Before LLVM 11 the operands are length-prefixed argument lists; since LLVM 11 they are operand bundles.
    fn parse_operands(body: &'a Body, inst: Value, call: CallId, start: usize) -> Option<Self> {
        let arguments = body.get_call_arguments(inst);
        let split_counted_list = |rest: &'a [Value]| {
            let (&count, rest) = rest.split_first()?;
            rest.split_at_checked(body.get_scalar_bits(count)?.try_into().ok()?)
        };
        let (deoptimisation, live) = split_counted_list(split_counted_list(&arguments[start..])?.1)?;
        let (mut operands, mut rest) =
            (Self { deoptimisation, live, indexed: arguments }, &body.get_operands(inst)[arguments.len()..]);
        for (tag, count) in &body[call].bundles {
            let bundle = rest.split_off(..*count as usize)?;
            match &**tag {
                "deopt" => operands.deoptimisation = bundle,
                "gc-live" => (operands.live, operands.indexed) = (bundle, bundle),
                "gc-transition" => {}
                _ => return None,
            }
        }
        Some(operands)
    }
}

impl Translator<'_> {
    pub fn lower_statepoint(&mut self, inst: Value, call: CallId, handler: Option<ExceptionHandler>) -> Result<Val> {
        let (body, arguments, position) =
            (self.body, self.body.get_call_arguments(inst), self.legaliser.builder.position);
        if !self.function.gc.as_deref().is_some_and(|strategy| STATEPOINT_STRATEGIES.contains(&strategy)) {
            return Err(Diagnostic::new_unsupported(position, "a statepoint requires `gc \"statepoint-example\"`"));
        }
        // The runtime writes its own call into a patch area.
        let patch_area =
            Some(self.pad_patch_area(Code::default(), arguments[1])?).filter(|code| !code.bytes.is_empty());
        let malformed = || Diagnostic::new_invalid(position, "the statepoint's operands are malformed");
        let range = LEADING_ARGUMENT_COUNT..LEADING_ARGUMENT_COUNT + self.get_immediate(arguments[3]) as usize;
        let operands = StatepointOperands::parse_operands(body, inst, call, range.end).ok_or_else(malformed)?;
        let (results, relocations): (Vec<_>, _) = self
            .take_projections(inst)
            .into_iter()
            .partition(|&user| body[user].op == Op::Intrinsic(Intrinsic::GcResult));

        let counts =
            [body[call].convention.0.into(), self.get_immediate(arguments[4]), operands.deoptimisation.len() as u64];
        let mut locations = counts.map(|count| Location::Constant(count as i64)).to_vec();
        locations.extend(operands.deoptimisation.iter().map(|&value| self.lower_stack_map_operand(value)));
        self.append_gc_pointer_locations(&operands, &relocations, &mut locations).ok_or_else(malformed)?;

        let declared = find_declaration(self.cx, body, arguments[2]).map(|function| function.result.ty);
        let result = results.first().map(|&user| body.get_type(user)).or(declared).unwrap_or(Type::VOID);
        let wrapped = WrappedCall { pointer: arguments[2], arguments: range, result, variadic: false };
        let record = Record { id: self.get_immediate(arguments[0]), locations, call_distance: Some(0) };
        let value = self.with_invocation(inst, call, Some(wrapped), |this, invocation| {
            this.add_stack_map_record(record);
            let callee = patch_area.map_or(invocation.callee, Callee::Patchable);
            this.lower_wrapped_call(Invocation { handler, callee, ..invocation })
        })?;
        let value = value.ok_or_else(|| {
            Diagnostic::new_unsupported(
                position,
                "a statepoint with this calling convention or signature is not supported",
            )
        })?;
        self.safepoints
            .statepoints
            .sources
            .extend(results.into_iter().map(|user| (user, ProjectionSource::Value(value))));
        self.reload_relocated_pointers(inst);
        Ok(self.legaliser.emit_zero(body.get_type(inst)))
    }

    /// Appends to `out` the locations of each base and derived pointer pair, then those of the live allocas.
    fn append_gc_pointer_locations(
        &mut self,
        operands: &StatepointOperands,
        relocations: &[Value],
        out: &mut Vec<Location>,
    ) -> Option<()> {
        let (body, mut recorded_pointers) = (self.body, FxHashSet::default());
        for &relocation in relocations {
            let pointer = |operand_index: usize| {
                operands.indexed.get(self.get_immediate(body.get_operands(relocation)[operand_index]) as usize).copied()
            };
            let pair = [pointer(1)?, pointer(2)?];
            let pair_locations = pair.map(|pointer| self.lower_stack_map_operand(pointer));
            let StatepointState { pending_reloads, sources, .. } = &mut self.safepoints.statepoints;
            match pair_locations[1] {
                _ if body.get_type(pair[1]) != body.get_type(relocation) => {}
                Location::Spilled(slot, _) => {
                    pending_reloads.entry(body.get_operands(relocation)[0]).or_default().push((relocation, slot));
                }
                _ => _ = sources.insert(relocation, ProjectionSource::Unrelocated(pair[1])),
            }
            if recorded_pointers.insert(pair[1]) {
                out.extend(pair_locations);
            }
        }
        // GC pointers in the deoptimisation state must also be relocated.
        for &value in operands.deoptimisation {
            if self.legaliser.builder.types.get_lane_type(body.get_type(value)).get_address_space() == Some(1)
                && recorded_pointers.insert(value)
            {
                out.extend([self.lower_stack_map_operand(value); 2]);
            }
        }
        let allocas = operands.live.iter().filter(|&&value| matches!(body[value].op, Op::Alloca { .. }));
        out.extend(allocas.map(|&alloca| self.lower_stack_map_operand(alloca)));
        Some(())
    }

    /// Must be called where a statepoint or its landing pad defines `token`, before another record reuses the spill
    /// slots.
    pub fn reload_relocated_pointers(&mut self, token: Value) {
        for (relocation, slot) in self.safepoints.statepoints.pending_reloads.remove(&token).unwrap_or_default() {
            let pointer = self.legaliser.emit_typed_load(self.body.get_type(relocation), slot.into());
            self.safepoints.statepoints.sources.insert(relocation, ProjectionSource::Value(pointer));
        }
    }

    /// Returns `None` unless the first emitted call is the wrapped call itself, and not a copy libcall or a placeholder
    /// call for an out-of-line stub.
    pub(super) fn lower_wrapped_call(&mut self, invocation: Invocation) -> Option<Val> {
        let is_copied = |param: &Param| {
            param.attributes.flags.contains(ParamFlags::BY_VAL)
                || self.legaliser.get_shape(param.ty) == Representation::Memory
        };
        let is_plain = !invocation.params.iter().chain([&invocation.result]).any(is_copied);
        let first = self.legaliser.builder.func.dfg.num_insts() as u32;
        let value = self.legaliser.emit_invocation(invocation);
        let dfg = &self.legaliser.builder.func.dfg;
        let mut calls = (first..dfg.num_insts() as u32).map(clif::Inst::from_u32);
        let signature = calls.find_map(|inst| dfg.call_signature(inst))?;
        (is_plain && dfg.signatures[signature].call_conv != CallConv::PreserveAll).then_some(value)
    }

    /// Removes and returns the projections of `statepoint` and of its landing pad.
    fn take_projections(&mut self, statepoint: Value) -> Vec<Value> {
        let body = self.body;
        let by_token = self.safepoints.statepoints.projections.get_or_insert_with(|| {
            let mut by_token = FxHashMap::<_, Vec<_>>::default();
            for block in body.blocks.values() {
                for &inst in &block.insts {
                    if matches!(body[inst].op, Op::Intrinsic(Intrinsic::GcResult | Intrinsic::GcRelocate)) {
                        by_token.entry(body.get_operands(inst)[0]).or_default().push(inst);
                    }
                }
            }
            for block in body.blocks.values().filter(|block| matches!(body[block.get_terminator()].op, Op::Invoke(_))) {
                let pad = find_landing_pad(body, block.edges[1].target);
                let unwinding = pad.and_then(|pad| by_token.remove(&pad)).unwrap_or_default();
                by_token.entry(block.get_terminator()).or_default().extend(unwinding);
            }
            by_token
        });
        by_token.remove(&statepoint).unwrap_or_default()
    }

    pub(super) fn lower_projection(&mut self, intrinsic: Intrinsic, inst: Value) -> Result<Val> {
        let (body, ty) = (self.body, self.body.get_type(inst));
        let value = match self.safepoints.statepoints.sources.get(&inst).copied() {
            Some(ProjectionSource::Value(value)) => Some(value).filter(|value| value.ty == ty),
            Some(ProjectionSource::Unrelocated(pointer)) => Some(self.lower_operand(pointer)),
            None => body[body.get_operands(inst)[0]].is_constant().then(|| self.legaliser.emit_zero(ty)),
        };
        value.ok_or_else(|| {
            Diagnostic::new_invalid(
                self.legaliser.builder.position,
                format!("`llvm.{}` does not match its statepoint", intrinsic.name()),
            )
        })
    }
}
