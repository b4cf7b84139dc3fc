//! Expands the coroutine intrinsics that use only a handle, and checks those that `llc-coroutines` lowers.
//!
//! A handle points to the address of the resume function, which is null once the coroutine is done. The address of the
//! destroy function and the promise follow it.

use llc_ir::{Align, Callee, FunctionFlags, IntPredicate, Intrinsic, MemoryAccess, Op, Result, Type, Value};

use super::{Expansion, signature};
use crate::ir_builder::{Builder, CallSite};

pub const NOOP_INTRINSIC: &str = "llvm.coro.noop";
const HEADER_BYTES: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoroutineOp {
    Resume,
    Destroy,
    FunctionAddress,
    Done,
    Promise,
    Free,
    Noop,
    AwaitSuspend,
}

/// Emits an intrinsic for which [`Intrinsic::is_coroutine`] holds.
pub fn expand_structure_intrinsic(
    builder: &mut Builder,
    intrinsic: Intrinsic,
    site: &mut CallSite,
) -> Result<Expansion> {
    site.operands.truncate(site.attributes.len());
    if intrinsic == Intrinsic::CoroEnd && site.operands.len() == 2 {
        site.operands.push(builder.build_literal(Op::Zero, Type::TOKEN, &[]));
    }
    signature::check_signature(builder, intrinsic, site.result.ty, &site.operands)?;
    // LLVM leaves `llvm.coro.id` and `llvm.coro.begin` in a ramp that it has split, and lists the parts in the id.
    match (intrinsic, &site.operands[..]) {
        (Intrinsic::CoroId, &[.., parts]) if matches!(builder.body[parts].op, Op::Global { .. }) => {
            return Ok(Expansion::Expanded(Some(builder.build_literal(Op::Zero, Type::TOKEN, &[]))));
        }
        (Intrinsic::CoroBegin, &[id, memory]) if builder.body[id].is_constant() => {
            return Ok(Expansion::Expanded(Some(builder.build_copy(memory))));
        }
        _ => {}
    }
    let owner = &builder.context.module.globals[builder.get_owner()];
    if !owner.attributes.flags.contains(FunctionFlags::PRESPLIT_COROUTINE) {
        let error = builder.create_error(format!("`llvm.{}` is valid only in a coroutine", intrinsic.name()));
        return Err(error.with_help("give the function the attribute `presplitcoroutine`"));
    }
    if intrinsic == Intrinsic::CoroAwaitSuspendHandle {
        site.bundles.clear();
        return Ok(Expansion::Call(Callee::Intrinsic(intrinsic)));
    }
    let value = builder.emit_node(Op::Intrinsic(intrinsic), site.result.ty, &site.operands);
    Ok(Expansion::Expanded((site.result.ty != Type::VOID).then_some(value)))
}

pub fn expand_handle_intrinsic(
    builder: &mut Builder,
    op: CoroutineOp,
    name: &[u8],
    site: &mut CallSite,
) -> Result<Expansion> {
    let arguments = site.get_arguments().to_vec();
    let types: Vec<_> = arguments.iter().map(|&argument| builder.get_type(argument)).collect();
    let get_literal = |index: usize| builder.body.get_scalar_bits(*arguments.get(index)?).map(|bits| bits as u64);
    let value = match (op, site.result.ty, &types[..]) {
        (CoroutineOp::Resume | CoroutineOp::Destroy, Type::VOID, [Type::PTR]) => {
            site.operands.push(load_function(builder, arguments[0], op == CoroutineOp::Destroy)?);
            return Ok(Expansion::Call(Callee::Pointer));
        }
        (CoroutineOp::AwaitSuspend, Type::VOID | Type::I1, [Type::PTR, Type::PTR, Type::PTR]) => {
            site.attributes.pop();
            site.operands.remove(2);
            site.operands.push(arguments[2]);
            return Ok(Expansion::Call(Callee::Pointer));
        }
        (CoroutineOp::FunctionAddress, Type::PTR, [Type::PTR, Type::I8])
            if let Some(index @ 0..=1) = get_literal(1) =>
        {
            load_function(builder, arguments[0], index == 1)?
        }
        (CoroutineOp::Done, Type::I1, [Type::PTR]) => {
            let (function, null) = (load_function(builder, arguments[0], false)?, builder.build_word(Type::PTR, 0));
            builder.build_icmp(IntPredicate::Eq, function, null)?
        }
        (CoroutineOp::Promise, Type::PTR, [Type::PTR, Type::I32, Type::I1])
            if let (Some(align), Some(is_from_promise)) = (get_literal(1), get_literal(2)) =>
        {
            let offset = Align::from_min_bytes(align).align_offset(HEADER_BYTES) as i64;
            builder.build_offset(arguments[0], if is_from_promise == 0 { offset } else { -offset })
        }
        // The allocation of a frame is never elided.
        (CoroutineOp::Free, Type::PTR, [Type::TOKEN, Type::PTR]) => builder.build_copy(arguments[1]),
        (CoroutineOp::Noop, Type::PTR, []) => {
            let global = builder.context.find_implicit_function(NOOP_INTRINSIC).ok_or_else(|| {
                builder
                    .create_error(format!("`{NOOP_INTRINSIC}` must be declared in a module that defines no coroutine"))
            })?;
            builder.build_literal(Op::Global { global, offset: 0 }, Type::PTR, &[])
        }
        _ => {
            return Err(
                builder.create_error(format!("invalid signature for intrinsic `{}`", String::from_utf8_lossy(name)))
            );
        }
    };
    Ok(Expansion::Expanded(Some(value)))
}

fn load_function(builder: &mut Builder, handle: Value, is_destroy: bool) -> Result<Value> {
    let address = builder.build_offset(handle, if is_destroy { 8 } else { 0 });
    builder.build_load(Type::PTR, address, MemoryAccess::new_simple(builder.types.get_abi_align(Type::PTR)))
}
