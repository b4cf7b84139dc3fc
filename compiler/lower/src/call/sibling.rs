//! Decides whether the signatures of a function and of its callee allow a tail call to be a jump.

use llc_backend::abi::{CallingConventionInfo, Piece, SignatureLayout};
use llc_backend::{Reg, RegSet};
use llc_ir::{Param, ParamFlags};

use super::{Callee, FunctionAbi, Invocation};
use crate::legalise::Legaliser;

/// How a function returns the result of a call in tail position.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ResultUse {
    /// The function returns nothing, or an undefined value.
    Ignored,
    Unchanged,
    /// Each defined member of the returned value is the member of the result with the same index.
    Rebuilt,
    /// As `Rebuilt`, but some members are truncated.
    Truncated,
}

impl Legaliser<'_> {
    /// Returns whether `call`, which is in tail position, can be lowered to a jump.
    pub fn can_tail_call(&mut self, abi: &FunctionAbi, call: &Invocation, result_use: ResultUse) -> bool {
        let Some(layout) = self.compute_call_layout(call.convention_info, call.result, call.params, call.variadic)
        else {
            return false;
        };
        let (caller_bytes, callee_bytes) = (abi.layout.stack_bytes, layout.stack_bytes);
        let stack_arguments_fit = match (abi.convention_info.callee_pops, call.convention_info.callee_pops) {
            (Some(_), Some(_)) => callee_bytes == caller_bytes || self.builder.subtarget.signing.is_none(),
            (None, None) => callee_bytes <= caller_bytes,
            (Some(_), None) => caller_bytes == 0 && callee_bytes == 0,
            (None, Some(_)) => callee_bytes == 0,
        };
        // The copy of an indirectly passed argument is in the frame that the jump deallocates.
        let classifier = self.create_classifier(call.convention_info);
        let is_copied = |param: &Param| {
            param.attributes.flags.contains(ParamFlags::BY_VAL)
                || classifier.types.is_aggregate(param.ty)
                || classifier.types.as_vector(param.ty).is_some()
                || classifier.get_indirect_pieces(param.ty, false).is_some()
        };
        stack_arguments_fit
            && layout.stack_align <= 16
            && abi.swift_error.is_none()
            && !abi.convention_info.is_interrupt
            && self.builder.subtarget.extra_callee_saved == RegSet::EMPTY
            // A kCFI check overwrites registers after they are restored.
            && (abi.preserved.is_empty() || !matches!(call.callee, Callee::Checked(..)))
            && !(classifier.passes_indirectly() && call.params.iter().any(is_copied))
            && self.preserves_callee_saved_registers(abi, call, &layout)
            && has_compatible_return(abi, call, &layout, result_use)
    }

    /// Returns whether each register that the current function must preserve has its original value after `call`.
    fn preserves_callee_saved_registers(&self, abi: &FunctionAbi, call: &Invocation, layout: &SignatureLayout) -> bool {
        let (caller, callee) = (abi.convention_info, call.convention_info);
        if caller.clobbers_frame_pointer || abi.has_no_callee_saves {
            return true;
        }
        if call.clobbers_frame_pointer() {
            return false;
        }
        if caller == callee && (caller.clobbers_callee_saves || caller.callee_pops.is_some()) {
            return true;
        }
        let target = self.builder.target;
        let (callee_saved, extra) = (target.get_asm_syntax().get_asm_info().callee_saved, caller.extra_callee_saved);
        let get_registers = |pieces: &[Piece]| pieces.iter().filter_map(Piece::get_register).collect::<RegSet>();
        let is_preserved = |register: &Reg| callee_saved.contains(*register) || extra.contains(*register);
        let is_overwritten = |register| !is_forwarded(abi, call, register);
        let caller_results = get_registers(&abi.layout.results);
        !callee.clobbers_callee_saves
            && extra.iter().all(|register| callee.extra_callee_saved.contains(register))
            && !extra.contains(target.get_encoder().get_register_info().scratch)
            && !(call.variadic && may_preserve_vector_count_register(caller))
            && !get_registers(&layout.arguments).iter().filter(is_preserved).any(is_overwritten)
            && get_registers(&layout.results)
                .iter()
                .filter(is_preserved)
                .all(|register| caller_results.contains(register))
    }
}

fn may_preserve_vector_count_register(convention_info: &CallingConventionInfo) -> bool {
    convention_info.passes_vector_count && convention_info.extra_callee_saved != RegSet::EMPTY
}

/// Returns whether `call` passes the value that the current function received in the special `register`.
fn is_forwarded(abi: &FunctionAbi, call: &Invocation, register: Reg) -> bool {
    call.params.iter().zip(call.arguments).any(|(param, &argument)| {
        call.convention_info.find_special_register(param.attributes.flags - ParamFlags::SWIFT_ERROR) == Some(register)
            && abi.special_arguments.contains(&(register, argument))
    })
}

/// Returns whether the result of `call` satisfies the return convention of the current function.
fn has_compatible_return(
    abi: &FunctionAbi,
    call: &Invocation,
    layout: &SignatureLayout,
    result_use: ResultUse,
) -> bool {
    let (expected, actual) = (&abi.layout.results, &layout.results);
    // The pieces of `expected` that `actual` lacks belong to undefined members.
    let has_same_registers = expected
        .iter()
        .zip(actual)
        .all(|(expected, actual)| (expected.location, expected.offset) == (actual.location, actual.offset));
    let returns_same_address = has_same_registers && expected.len() <= actual.len();
    // The caller pops the x87 stack.
    let count_x87_pieces =
        |pieces: &[Piece]| pieces.iter().filter(|piece| matches!(piece.get_register(), Some(Reg::X87(_)))).count();
    if abi.layout.is_result_demoted || layout.is_result_demoted {
        return abi.layout.is_result_demoted
            && layout.is_result_demoted
            && result_use != ResultUse::Ignored
            && call.result.ty == abi.result.ty
            && returns_same_address;
    }
    if count_x87_pieces(expected) != count_x87_pieces(actual) {
        return false;
    }
    if abi.convention_info.returns_struct_address && abi.sret_pointer.is_some() {
        let index = call.params.iter().position(|param| param.attributes.flags.contains(ParamFlags::STRUCT_RET));
        return returns_same_address && index.map(|index| call.arguments[index].get_single_part()) == abi.sret_pointer;
    }
    let extension = abi.result.attributes.flags & (ParamFlags::ZERO_EXT | ParamFlags::SIGN_EXT);
    match result_use {
        ResultUse::Ignored => true,
        ResultUse::Unchanged | ResultUse::Rebuilt => {
            has_same_registers && call.result.attributes.flags.contains(extension)
        }
        ResultUse::Truncated => has_same_registers && extension.is_empty(),
    }
}
