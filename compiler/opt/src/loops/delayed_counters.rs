//! Removes a loop-carried value that trails a counter by one iteration. Rotation creates one when the header increments
//! the counter before its test.

use llc_ir::cfg::EdgeRef;
use llc_ir::{BinaryOp, NodeFlags, Op, Type, Value, fold};

use super::LoopContext;
use crate::editor::Editor;

const MAX_PARAM_COUNT: usize = 16;

pub fn eliminate_delayed_counters(editor: &mut Editor, context: &LoopContext) {
    for id in context.loops.iter_loops() {
        let (header, mut back_edges) = (context.loops[id].header, context.iter_back_edges(id));
        let (Some(preheader), Some(back_edge), None) =
            (context.get_preheader(editor, id), back_edges.next(), back_edges.next())
        else {
            continue;
        };
        if editor[header].params.len() > MAX_PARAM_COUNT || editor.get_landing_pad(header).is_some() {
            continue;
        }
        let edges = [EdgeRef { from: preheader, index: 0 }, back_edge];
        for index in (0..editor[header].params.len()).rev() {
            let ([initial_values, next_values], params) =
                (edges.map(|edge| editor.get_edge_arguments(edge)), &editor[header].params);
            let Some(counter_index) = params.iter().position(|&param| param == next_values[index]) else { continue };
            let (delayed, counter, next) = (params[index], params[counter_index], next_values[counter_index]);
            let (source, step, flags) = split_increment(editor, next);
            let [(first_source, first_term, _), (second_source, second_term, second_flags)] =
                [index, counter_index].map(|index| split_increment(editor, initial_values[index]));
            let ty = editor.get_type(counter);
            if source != Some(counter) || step == 0 || first_source != second_source || second_term - first_term != step
            {
                continue;
            }
            editor[header].params.remove(index);
            for edge in edges {
                let arguments = editor[edge.from].edges[edge.index as usize].arguments;
                editor[arguments][index..].rotate_left(1);
                editor[edge.from].edges[edge.index as usize].arguments.len -= 1;
            }
            if ty.is_pointer() {
                editor.replace_instruction(delayed, Op::Offset((-step) as i64), &[counter]);
            } else {
                let term = editor.get_literal(ty, (-step) as u128);
                editor.replace_instruction(delayed, Op::Binary(BinaryOp::Add), &[counter, term]);
                let is_exact = step > 0 && (first_term == 0 || first_source.is_none());
                editor[delayed].flags = if is_exact { flags & second_flags } else { NodeFlags::empty() };
            }
            editor[header].insts.insert(0, delayed);
        }
    }
}

/// Splits `value` into a variable, which a literal lacks, and a signed constant term. Also returns `NO_SIGNED_WRAP` if
/// their sum cannot overflow.
fn split_increment(editor: &Editor, value: Value) -> (Option<Value>, i128, NodeFlags) {
    let no_wrap = NodeFlags::NO_SIGNED_WRAP;
    let to_signed = |bits| {
        editor.get_foldable_width(value).filter(|&width| width <= 64).map(|width| fold::sign_extend(bits, width))
    };
    if let Some(term) = editor.get_scalar_bits(value).and_then(to_signed) {
        return (None, term, no_wrap);
    }
    if let Some((source, bits)) = editor.match_binary_with_literal(value, BinaryOp::Add)
        && let Some(term) = to_signed(bits)
    {
        return (Some(source), term, editor[value].flags & no_wrap);
    }
    match editor[value].op {
        Op::Offset(offset) if editor.get_type(value) == Type::PTR => {
            (Some(editor.get_operand(value, 0)), offset.into(), no_wrap)
        }
        _ => (Some(value), 0, no_wrap),
    }
}
