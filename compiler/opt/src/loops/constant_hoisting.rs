//! Materialises the expensive constants of small innermost loops in the preheader. Lowering otherwise rematerialises a
//! constant at each use. This must be the last pass, because it hides the constants from folding.

use llc_ir::{Op, Type, Value};
use smallvec::SmallVec;

use super::{LoopContext, is_hot_call};
use crate::editor::Editor;

const MAX_LOOP_SIZE: usize = 100;
/// The limits for each register class: general-purpose, and floating-point or vector.
const MAX_HOISTED_COUNTS: [usize; 2] = [4, 8];

pub fn hoist_constants(editor: &mut Editor, context: &LoopContext) {
    for id in context.loops.iter_loops().filter(|&id| context.loops[id].is_innermost) {
        let blocks = context.loops.get_blocks(id);
        let insts: Vec<Value> =
            blocks.iter().flat_map(|&block| editor.iter_non_debug_insts(block)).take(MAX_LOOP_SIZE + 1).collect();
        let is_small = insts.len() <= MAX_LOOP_SIZE && !insts.iter().any(|&inst| is_hot_call(editor, inst));
        // A preheader without instructions has been removed, so the constants go to the block that branches to the loop.
        let dominator = context.cfg.get_immediate_dominator(blocks[0]);
        let Some(dominator) =
            dominator.filter(|&block| is_small && context.loops.get_loop_depth(block) < context.loops[id].depth)
        else {
            continue;
        };
        if editor[editor[dominator].get_terminator()].op.as_call().is_some() {
            continue;
        }
        let mut hoisted: [SmallVec<(Value, Value), 8>; 2] = Default::default();
        editor.set_location_from(editor[dominator].get_terminator());
        for inst in insts {
            for index in 0..editor[inst].operands.len as usize {
                let constant = editor.get_operand(inst, index);
                if !is_expensive_constant(editor, inst, constant) {
                    continue;
                }
                let ty = editor.get_type(constant);
                let class = usize::from(!ty.is_int() && !ty.is_pointer());
                if hoisted[class].len() < MAX_HOISTED_COUNTS[class]
                    && !hoisted[class].iter().any(|entry| entry.0 == constant)
                {
                    hoisted[class].push((constant, editor.emit_instruction(Op::Freeze, ty, &[constant])));
                }
                if let Some(&(_, copy)) = hoisted[class].iter().find(|entry| entry.0 == constant) {
                    editor.set_operand(inst, index, copy);
                }
            }
        }
        editor.insert_before_terminator(dominator);
    }
}

fn is_expensive_constant(editor: &Editor, user: Value, operand: Value) -> bool {
    use llc_ir::BinaryOp::*;
    let ty = editor.get_type(operand);
    match (editor[user].op, editor[operand].op) {
        _ if !editor[operand].is_constant() || editor.is_undef(operand) => false,
        (Op::Index { .. }, Op::Global { .. } | Op::DataAddress(_)) => true,
        (
            Op::Binary(Add | Sub | Mul | And | Or | Xor | FAdd | FSub | FMul | FDiv)
            | Op::ICmp(_)
            | Op::FCmp(_)
            | Op::Select,
            op,
        ) => {
            let is_wide_literal =
                matches!(op, Op::Scalar(bits) if ty == Type::I64 && i32::try_from(bits as i64).is_err());
            is_wide_literal
                || matches!(ty, Type::FLOAT | Type::DOUBLE)
                || editor.types.as_vector(ty).is_some() && editor.types.get_bit_width(ty) <= 512
        }
        _ => false,
    }
}
