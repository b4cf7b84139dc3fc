//! `call`, `invoke` and `callbr`.

use std::ops::Range;

use llc_backend::abi::{AbiKind, CallingConventionInfo};
use llc_backend::call_info::{AsmCall, Constant, IntrinsicCall, Operand};
use llc_backend::clif::{self, types};
use llc_backend::{ExceptionHandler, repr};
use llc_ir::{
    Body, CallId, Callee as CalleeKind, Convention, Diagnostic, Function, FunctionFlags, Intrinsic, LibraryFunction,
    Op, Param, ParamFlags, Result, Type, Value,
};
use llc_linkage::{AccessModel, SymbolRef};
use smallvec::SmallVec;

use super::{Binding, Translator};
use crate::Context;
use crate::call::{Callee, Invocation};
use crate::legalise::{Legaliser, Val};

/// The operand bundles that affect code generation for a call.
const UNSUPPORTED_BUNDLES: [&str; 5] = ["deopt", "ptrauth", "preallocated", "gc-transition", "clang.arc.attachedcall"];

/// The call wrapped by a statepoint.
pub struct WrappedCall {
    pub pointer: Value,
    /// The index range within the statepoint's arguments.
    pub arguments: Range<usize>,
    pub result: Type,
    pub variadic: bool,
}

/// Returns the function that `pointer` directly references.
pub fn find_declaration<'a>(cx: &Context<'a>, body: &Body, pointer: Value) -> Option<&'a Function> {
    match body[pointer].op {
        Op::Global { global, offset: 0 } | Op::DsoLocalEquivalent(global) => cx.module.globals[global].as_function(),
        _ => None,
    }
}

pub fn get_convention_info(
    cx: &Context,
    legaliser: &mut Legaliser,
    convention: Convention,
) -> Option<&'static CallingConventionInfo> {
    let callee_pops = convention == Convention::FAST && cx.options.guaranteed_tail_calls;
    let convention_info = cx.target.get_calling_convention(if callee_pops { Convention::TAIL } else { convention });
    if convention_info.is_none() {
        legaliser
            .builder
            .report_unsupported(format!("the calling convention `{convention}` is not supported on this target"));
    }
    convention_info
}

/// Returns the union of the flags of the call site `inst` and of its direct callee.
pub(super) fn get_call_flags(cx: &Context, body: &Body, inst: Value) -> FunctionFlags {
    let call_site_flags = body[inst].op.as_call().map_or_else(FunctionFlags::empty, |call| body[call].flags);
    body.get_direct_callee(inst)
        .map_or(call_site_flags, |callee| call_site_flags | cx.module.globals[callee].attributes.flags)
}

pub(super) fn can_return_twice(cx: &Context, body: &Body, inst: Value) -> bool {
    get_call_flags(cx, body, inst).contains(FunctionFlags::RETURNS_TWICE)
        || matches!(LibraryFunction::from_callee_name(cx.module, body, inst), Some(LibraryFunction::ReturnsTwice))
}

impl Translator<'_> {
    pub fn lower_callee(&mut self, pointer: Value) -> Callee {
        match self.body[pointer].op {
            Op::Global { global, offset: 0 } | Op::DsoLocalEquivalent(global)
                if self.cx.module.globals[global].thread_local.is_none() =>
            {
                match self.cx.plan.get_call_access(global) {
                    AccessModel::Direct => Callee::Symbol(SymbolRef::Global(global)),
                    access => {
                        Callee::Pointer(self.legaliser.builder.emit_symbol_address(SymbolRef::Global(global), access))
                    }
                }
            }
            _ => {
                let address = self.lower_raw_address(pointer);
                Callee::Pointer(self.legaliser.builder.emit_address(address))
            }
        }
    }

    /// Lowers the operands of the pointer call `inst`, and passes the resulting `Invocation` to `emit`.
    pub fn with_invocation<T>(
        &mut self,
        inst: Value,
        call: CallId,
        wrapped: Option<WrappedCall>,
        emit: impl FnOnce(&mut Self, Invocation) -> T,
    ) -> Result<T> {
        let (cx, body, data) = (self.cx, self.body, &self.body[call]);
        let mut tags = data.bundles.iter().map(|bundle| &*bundle.0).filter(|_| wrapped.is_none());
        if let Some(tag) = tags.find(|tag| UNSUPPORTED_BUNDLES.contains(tag)) {
            return Err(Diagnostic::new_unsupported(
                self.legaliser.builder.position,
                format!("the operand bundle `{tag}` is not supported"),
            ));
        }
        // The record of an `anyregcc` patchpoint lists the registers that C's convention selects.
        let convention =
            if wrapped.is_some() && data.convention == Convention::ANY_REG { Convention::C } else { data.convention };
        if convention == Convention::X86_INTERRUPT {
            return Err(Diagnostic::new_invalid(
                self.legaliser.builder.position,
                "an interrupt handler cannot be called",
            ));
        }
        let Some(convention_info) = get_convention_info(cx, &mut self.legaliser, convention) else {
            return Err(self
                .legaliser
                .builder
                .take_error()
                .expect("an unsupported calling convention records an error"));
        };
        let WrappedCall { pointer, arguments: range, result, variadic } = wrapped.unwrap_or_else(|| WrappedCall {
            pointer: body.get_callee(inst).expect("the call has a callee pointer operand"),
            arguments: 0..data.arguments.len as usize,
            result: body.get_type(inst),
            variadic: data.fixed_argument_count.is_some(),
        });
        let operands = body.get_call_arguments(inst)[range.clone()].iter();
        let params = operands
            .clone()
            .zip(&body[data.arguments][range])
            .map(|(&operand, &attributes)| Param { ty: body.get_type(operand), attributes });
        let mut params: SmallVec<Param, 8> = params.collect();
        // As in LLVM, a function's parameter attributes also apply to its direct calls.
        let declared = find_declaration(cx, body, pointer);
        for (param, declared) in params.iter_mut().zip(declared.map_or(&[][..], |function| &function.params)) {
            inherit_attributes(param, declared);
        }
        // Hand-written IR often calls `printf` without its variadic function type, in which case llc leaves `al`
        // undefined.
        let variadic = variadic
            || declared.is_some_and(|function| function.variadic)
            || params.iter().any(|param| param.ty == Type::DOUBLE) && is_printf(cx, body, pointer);
        for (index, param) in params.iter_mut().enumerate().filter(|(_, param)| is_unextended(param)) {
            if variadic
                || convention_info.abi_kind != AbiKind::Aapcs && may_take_int(cx, body, pointer, index, param.ty)
            {
                param.attributes.flags |= ParamFlags::ZERO_EXT;
            }
        }
        let arguments: SmallVec<Val, 8> = operands.map(|&operand| self.lower_operand(operand)).collect();
        let callee = match self.lower_callee(pointer) {
            Callee::Pointer(pointer)
                if !data.bundles.is_empty()
                    && declared.is_none()
                    && let Some(type_id) = self.find_kcfi_type(inst, call)? =>
            {
                Callee::Checked(pointer, type_id)
            }
            callee => callee,
        };
        let invocation = Invocation {
            callee,
            convention_info,
            result: Param { ty: result, attributes: data.result },
            params: &params,
            arguments: &arguments,
            variadic,
            returns_twice: self.calls_returns_twice && can_return_twice(cx, body, inst),
            has_no_callee_saves: self.legaliser.builder.subtarget.has_no_callee_saves(get_call_flags(cx, body, inst)),
            handler: None,
        };
        Ok(emit(self, invocation))
    }

    fn find_kcfi_type(&self, inst: Value, call: CallId) -> Result<Option<u32>> {
        let (body, bundles) = (self.body, &self.body[call].bundles);
        let Some(index) = bundles.iter().position(|bundle| &*bundle.0 == "kcfi") else { return Ok(None) };
        let start = body[call].arguments.len + bundles[..index].iter().map(|bundle| bundle.1).sum::<u32>();
        match body.get_operands(inst)[start as usize..][..bundles[index].1 as usize] {
            [type_id] if let (Op::Scalar(bits), Type::I32) = (body[type_id].op, body.get_type(type_id)) => {
                Ok(Some(bits as u32))
            }
            _ => Err(Diagnostic::new_invalid(
                self.legaliser.builder.position,
                "expected one `i32` constant in the `kcfi` bundle",
            )),
        }
    }

    /// Returns the call's result and, for a `callbr`, the index of the taken edge.
    pub(super) fn lower_call(
        &mut self,
        inst: Value,
        call: CallId,
        handler: Option<ExceptionHandler>,
    ) -> Result<(Val, Option<clif::Value>)> {
        let (cx, body, ty) = (self.cx, self.body, self.body.get_type(inst));
        let result = match &body[call].callee {
            CalleeKind::Pointer => {
                let handler = handler.or_else(|| self.get_gc_cleanup_handler(get_call_flags(cx, body, inst)));
                self.with_invocation(inst, call, None, |this, invocation| {
                    let returns_twice = invocation.returns_twice;
                    let result = this.lower_safepoint_call(Invocation { handler, ..invocation });
                    if returns_twice {
                        this.lower_unsafe_stack_resumption();
                    }
                    result
                })??
            }
            CalleeKind::Intrinsic(Intrinsic::Statepoint) => self.lower_statepoint(inst, call, handler)?,
            CalleeKind::Intrinsic(Intrinsic::PatchPoint) if !self.safepoints.has_frame_table() => {
                self.lower_patchpoint(inst, call, handler)?
            }
            &CalleeKind::Intrinsic(intrinsic) => self.lower_gc_intrinsic(intrinsic, inst)?,
            CalleeKind::TargetIntrinsic(name) => {
                let operands = self.lower_foreign_operands(inst, call)?;
                let parts = cx.target.emit_intrinsic(
                    &mut self.legaliser.builder,
                    &IntrinsicCall { name, operands: &operands, result: ty },
                )?;
                self.legaliser.pack_parts(ty, &parts)
            }
            CalleeKind::Asm(asm) => {
                let operands = self.lower_foreign_operands(inst, call)?;
                let labels =
                    if let Op::CallBranch(_) = body[inst].op { body[self.block].edges.len() as u32 - 1 } else { 0 };
                let get_label_block = |&operand: &Value| {
                    if let Op::BlockAddress { block, .. } = body[operand].op { Some(block) } else { None }
                };
                let label_blocks: Vec<_> = body
                    .get_operands(inst)
                    .iter()
                    .rev()
                    .take(labels as usize)
                    .rev()
                    .filter_map(get_label_block)
                    .collect();
                let call = AsmCall {
                    module: cx.module,
                    plan: cx.plan,
                    function: self.id,
                    asm,
                    operands: &operands,
                    result: ty,
                    label_count: labels,
                    label_blocks: &label_blocks,
                    snippet_layouts: cx.snippet_layouts,
                };
                let outcome = llc_backend::asm::emit_inline_asm(
                    &mut self.legaliser.builder,
                    &call,
                    handler.filter(|_| asm.unwinds),
                )?;
                return Ok((self.legaliser.pack_parts(ty, &outcome.result), outcome.exit_index));
            }
        };
        Ok((result, None))
    }

    fn lower_foreign_operands(&mut self, inst: Value, call: CallId) -> Result<Vec<Operand>> {
        let body = self.body;
        if let Some(feature) = self.legaliser.builder.subtarget.soft_float_feature {
            let types = body.get_call_arguments(inst).iter().chain([&inst]).map(|&value| body.get_type(value));
            let mut needs_vector_register = false;
            types.for_each(|ty| {
                repr::for_each_part(self.legaliser.builder.types, ty, &mut |part| {
                    needs_vector_register |= !part.is_int()
                })
            });
            if needs_vector_register {
                return Err(Diagnostic::new_unsupported(
                    self.legaliser.builder.position,
                    format!("a floating-point or vector operand needs the registers that {feature} disables"),
                ));
            }
        }
        let operands =
            body.get_call_arguments(inst).iter().zip(&body[body[call].arguments]).map(|(&argument, &attributes)| {
                let constant = Constant::from_value(body, argument);
                let value = self.lower_operand(argument);
                Operand { ty: value.ty, attributes, parts: self.legaliser.get_parts(value), constant }
            });
        Ok(operands.collect())
    }

    pub(super) fn lower_invoke(&mut self, inst: Value, call: CallId) -> Result<()> {
        let edges = &self.body[self.block].edges;
        let handler = self.lower_unwind_edge(&edges[1]);
        let (result, _) = self.lower_call(inst, call, Some(handler))?;
        self.bind_value(inst, Binding::Value(result));
        self.lower_edge_jump(&edges[0]);
        Ok(())
    }

    pub(super) fn lower_callbr(&mut self, inst: Value, call: CallId) -> Result<()> {
        let (result, edge_index) = self.lower_call(inst, call, None)?;
        self.bind_value(inst, Binding::Value(result));
        let edge_index = edge_index.unwrap_or_else(|| self.legaliser.builder.emit_int_constant(types::I32, 0));
        self.lower_indexed_branch(edge_index);
        Ok(())
    }
}

fn is_printf(cx: &Context, body: &Body, pointer: Value) -> bool {
    let Op::Global { global, .. } = body[pointer].op else { return false };
    LibraryFunction::from_declaration(&cx.module.globals[global]) == Some(LibraryFunction::Printf)
}

/// Returns whether `param` is narrower than a C `int` and has no extension attribute. llc zeroes the upper bits in
/// practice, and hand-written IR depends on that when it passes an `i1` to `printf`.
fn is_unextended(param: &Param) -> bool {
    param.ty.get_int_width().is_some_and(|bits| bits < 32)
        && !param.attributes.flags.intersects(ParamFlags::ZERO_EXT | ParamFlags::SIGN_EXT)
}

/// Returns whether the definition of the function `pointer` may have a type wider than `ty` for parameter `index`.
fn may_take_int(cx: &Context, body: &Body, pointer: Value, index: usize, ty: Type) -> bool {
    let Op::Global { global, .. } = body[pointer].op else { return false };
    let callee = &cx.module.globals[global];
    let param = callee.as_function().and_then(|function| function.params.get(index));
    !callee.is_definition || param.is_none_or(|param| param.ty != ty)
}

fn inherit_attributes(param: &mut Param, declared: &Param) {
    if param.ty != declared.ty {
        return;
    }
    let (attributes, declared) = (&mut param.attributes, declared.attributes);
    if !attributes.flags.contains(ParamFlags::BY_VAL) {
        (attributes.pointee, attributes.align) =
            (attributes.pointee.or(declared.pointee), attributes.align.or(declared.align));
    }
    let extensions = ParamFlags::ZERO_EXT | ParamFlags::SIGN_EXT;
    attributes.flags |=
        if attributes.flags.intersects(extensions) { declared.flags - extensions } else { declared.flags };
}
