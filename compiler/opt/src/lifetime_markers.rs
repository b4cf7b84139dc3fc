//! Lifetime markers, which accept any pointer operand up to LLVM 21.
//!
//! Only a marker whose operand is an alloca implies that the alloca is dead outside the marked range. A marker on an
//! argument or a loaded pointer does not, and must not acquire that meaning when a pass resolves its operand to an
//! alloca.

use llc_ir::{Body, CastOp, Intrinsic, Op, Value};

/// The maximum number of pointer casts to strip. Casts may form a cycle in unreachable code.
const MAX_CAST_DEPTH: usize = 4;

/// Returns the alloca operand of `marker`, after stripping pointer casts.
#[inline]
pub fn find_marked_alloca(body: &Body, marker: Value) -> Option<Value> {
    let mut pointer = body.get_operands(marker)[0];
    for _ in 0..=MAX_CAST_DEPTH {
        match body[pointer].op {
            Op::Alloca { .. } => return Some(pointer),
            Op::Offset(0) | Op::Cast(CastOp::BitCast) => pointer = body.get_operands(pointer)[0],
            _ => break,
        }
    }
    None
}

/// Whether the operand of `marker` is not an alloca, but may alias one.
#[inline]
pub fn is_unresolved_marker(body: &Body, marker: Value) -> bool {
    find_marked_alloca(body, marker).is_none() && !body[body.get_operands(marker)[0]].is_constant()
}

/// Removes unresolved markers, which can only extend lifetimes. An unresolved `lifetime.start` may refer to any alloca,
/// so it causes all markers to be removed.
pub fn remove_unresolved_markers(body: &mut Body) {
    let is_start = |body: &Body, inst: Value| body[inst].op == Op::Intrinsic(Intrinsic::LifetimeStart);
    let is_marker = |body: &Body, inst| is_start(body, inst) || body[inst].op == Op::Intrinsic(Intrinsic::LifetimeEnd);
    let mut insts = body.blocks.values().flat_map(|block| &block.insts);
    let removes_all = insts.any(|&inst| is_start(body, inst) && is_unresolved_marker(body, inst));
    for block in body.blocks.keys() {
        let mut insts = std::mem::take(&mut body[block].insts);
        insts.retain(|&inst| !(is_marker(body, inst) && (removes_all || is_unresolved_marker(body, inst))));
        body[block].insts = insts;
    }
}
