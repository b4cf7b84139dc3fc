//! Induction-variable widening: counts in 64 bits where a narrower counter is sign-extended for addressing.

use llc_ir::cfg::LoopId;
use llc_ir::{BinaryOp, CastOp, Op, Type, Value};

use super::LoopContext;
use crate::editor::Editor;

const MAX_BLOCK_COUNT: usize = 64;
const MAX_PARAM_COUNT: usize = 16;

pub fn widen_induction_variables(editor: &mut Editor, context: &LoopContext, id: LoopId) {
    let (blocks, mut back_edges) = (context.loops.get_blocks(id), context.iter_back_edges(id));
    let (Some(preheader), Some(back_edge), None) =
        (context.get_preheader(editor, id), back_edges.next(), back_edges.next())
    else {
        return;
    };
    let header = blocks[0];
    if blocks.len() > MAX_BLOCK_COUNT || editor.get_landing_pad(header).is_some() {
        return;
    }
    for index in 0..editor[header].params.len().min(MAX_PARAM_COUNT) {
        let (param, next) = (editor[header].params[index], editor.get_edge_arguments(back_edge)[index]);
        let Some(step) = context.match_counter_step(editor, id, param, next) else { continue };
        let Some(next_block) = context.defining_blocks[next].expand().filter(|_| editor.get_type(param) == Type::I32)
        else {
            continue;
        };
        let insts = blocks.iter().flat_map(|&block| editor.iter_non_debug_insts(block));
        let is_counter_value = |value: Value| value == param || value == next;
        let users: Vec<Value> =
            insts.filter(|&inst| editor.get_operands(inst).iter().any(|&operand| is_counter_value(operand))).collect();
        if !users.iter().any(|&user| is_extending_user(editor, user)) {
            continue;
        }
        editor.set_location_from(next);
        let entry_arguments = editor[preheader].edges[0].arguments;
        let [start, step] =
            [editor[entry_arguments][index], step].map(|value| editor.emit_int_cast(CastOp::SExt, value, Type::I64));
        editor.insert_before_terminator(preheader);
        let wide_param = editor.add_node(Op::Param, Type::I64, &[]);
        let wide_next = editor.create_instruction(Op::Binary(BinaryOp::Add), Type::I64, &[wide_param, step]);
        let back_arguments = editor[back_edge.from].edges[back_edge.index as usize].arguments;
        (editor[header].params[index], editor[entry_arguments][index], editor[back_arguments][index]) =
            (wide_param, start, wide_next);

        // The narrow values become truncations in place, so their other uses need no update.
        editor.replace_instruction(param, Op::Cast(CastOp::Trunc), &[wide_param]);
        editor.replace_instruction(next, Op::Cast(CastOp::Trunc), &[wide_next]);
        editor[header].insts.insert(0, param);
        let next_index =
            editor[next_block].insts.iter().position(|&inst| inst == next).expect("the block defines the increment");
        editor[next_block].insts.insert(next_index, wide_next);
        // The context does not know the blocks of the instructions that were emitted for the subloops.
        let is_known_invariant = |editor: &Editor, value: Value| {
            editor[value].is_constant() || value < context.first_new_value && context.is_invariant(id, value)
        };
        let get_wide = |narrow: Value| if narrow == param { wide_param } else { wide_next };
        for user in users {
            match (editor[user].op, editor.get_operands(user)) {
                (Op::Index { .. }, &[_, narrow]) if is_extending_user(editor, user) => {
                    editor.set_operand(user, 1, get_wide(narrow))
                }
                // GVN removes the cast.
                (Op::Cast(_), &[narrow]) if is_extending_user(editor, user) => {
                    editor.replace_instruction(user, Op::Cast(CastOp::BitCast), &[get_wide(narrow)])
                }
                // Sign extension preserves both the signed and the unsigned order.
                (op @ Op::ICmp(_), &[narrow, bound])
                    if is_counter_value(narrow) && is_known_invariant(editor, bound) =>
                {
                    let wide_bound = editor.emit_int_cast(CastOp::SExt, bound, Type::I64);
                    editor.insert_before_terminator(preheader);
                    editor.replace_instruction(user, op, &[get_wide(narrow), wide_bound]);
                }
                _ => {}
            }
        }
    }
}

/// Whether `inst` sign-extends its integer operand to 64 bits.
fn is_extending_user(editor: &Editor, inst: Value) -> bool {
    match editor[inst].op {
        Op::Index { .. } => editor.get_type(inst) == Type::PTR,
        _ => editor.get_type(inst) == Type::I64 && editor.match_sign_extension(inst).is_some(),
    }
}
