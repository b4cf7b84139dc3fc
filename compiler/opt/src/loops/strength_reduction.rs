//! Strength reduction: replaces an address that needs a multiplication in each iteration with a pointer that advances.

use llc_ir::BinaryOp::{Add, Mul, Shl, Sub};
use llc_ir::{CastOp, Op, Type, Value};

use super::{LoopContext, SimpleLoop, is_exact_in_64_bits};
use crate::editor::Editor;

/// Each pointer occupies a register for the whole loop.
const MAX_POINTER_COUNT: usize = 4;
const MAX_PARAM_COUNT: usize = 8;
const MAX_EXPRESSION_DEPTH: u32 = 5;

/// An `i64` that equals `start + step * n` in iteration `n`.
#[derive(Clone, Copy)]
struct LinearValue {
    start: Value,
    step: Value,
    /// Whether computing it from the counters takes a multiplication or a shift.
    is_scaled: bool,
}

pub fn reduce_address_strength(editor: &mut Editor, context: &LoopContext, simple: &SimpleLoop) {
    let latch = simple.back_edge.from;
    if editor[simple.header].params.len() > MAX_PARAM_COUNT || simple.has_hot_call(editor) {
        return;
    }
    let mut pointer_count = 0;
    for &block in simple.blocks.iter().filter(|&&block| context.cfg.dominates(block, latch)) {
        for inst in editor[block].insts.clone() {
            let (Op::Index { scale }, &[base, index]) = (editor[inst].op, editor.get_operands(inst)) else { continue };
            if pointer_count == MAX_POINTER_COUNT
                || editor.get_type(inst) != Type::PTR
                || !context.is_invariant(simple.id, base)
            {
                continue;
            }
            editor.set_location_from(inst);
            let linear = emit_linear_value(editor, context, simple, index, MAX_EXPRESSION_DEPTH);
            let Some(LinearValue { start, step, .. }) =
                linear.filter(|linear| linear.is_scaled || !matches!(scale, 1 | 2 | 4 | 8))
            else {
                editor.discard_emitted_instructions();
                continue;
            };
            let first_address = editor.fold_or_emit(Op::Index { scale }, Type::PTR, &[base, start]);
            let byte_step = editor.emit_binary_with_literal(Mul, step, scale.into());
            editor.insert_before_terminator(simple.preheader);
            editor.append_edge_arguments(simple.preheader, 0, &[first_address]);
            editor[block].insts.retain(|&other| other != inst);
            editor.replace_instruction(inst, Op::Param, &[]);
            editor[simple.header].params.push(inst);
            let next_address = editor.fold_or_emit(Op::Index { scale: 1 }, Type::PTR, &[inst, byte_step]);
            editor.insert_before_terminator(latch);
            editor.append_edge_arguments(latch, simple.back_edge.index as usize, &[next_address]);
            pointer_count += 1;
        }
    }
}

/// Emits the start and the step of `value`, as sign-extended to 64 bits.
fn emit_linear_value(
    editor: &mut Editor,
    context: &LoopContext,
    simple: &SimpleLoop,
    value: Value,
    depth: u32,
) -> Option<LinearValue> {
    matches!(editor.get_type(value), Type::I32 | Type::I64).then_some(())?;
    if context.is_invariant(simple.id, value) {
        let (start, step) = (editor.emit_int_cast(CastOp::SExt, value, Type::I64), editor.get_literal(Type::I64, 0));
        return Some(LinearValue { start, step, is_scaled: false });
    }
    if let Some(index) = editor[simple.header].params.iter().position(|&param| param == value) {
        let step =
            context.match_counter_step(editor, simple.id, value, editor.get_edge_arguments(simple.back_edge)[index])?;
        let [start, step] = [simple.get_initial_values(editor)[index], step]
            .map(|value| editor.emit_int_cast(CastOp::SExt, value, Type::I64));
        return Some(LinearValue { start, step, is_scaled: false });
    }
    let depth = depth.checked_sub(1)?;
    if let Some(source) = editor.match_sign_extension(value) {
        return emit_linear_value(editor, context, simple, source, depth);
    }
    let (Op::Binary(op @ (Add | Sub | Mul | Shl)), &[left, right]) = (editor[value].op, editor.get_operands(value))
    else {
        return None;
    };
    is_exact_in_64_bits(editor, value).then_some(())?;
    let (left, right) = if op == Mul && context.is_invariant(simple.id, left) { (right, left) } else { (left, right) };
    let first = emit_linear_value(editor, context, simple, left, depth)?;
    let second = emit_linear_value(editor, context, simple, right, depth)?;
    let is_scaling = matches!(op, Mul | Shl);
    (!is_scaling || context.is_invariant(simple.id, right)).then(|| LinearValue {
        start: editor.emit_binary(op, first.start, second.start),
        step: editor.emit_binary(op, first.step, if is_scaling { second.start } else { second.step }),
        is_scaled: is_scaling || first.is_scaled || second.is_scaled,
    })
}
