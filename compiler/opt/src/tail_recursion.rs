//! Tail-recursion elimination: turns a call of the function itself, whose result is returned, into a jump. An
//! associative operation on the result becomes an accumulator.

use std::mem;

use llc_ir::BinaryOp::{self, Add, And, Mul, Or, Xor};
use llc_ir::{BlockId, Op, ParamFlags, TailCallKind, Value};

use crate::constant_globals::has_definitive_definition;
use crate::editor::Editor;
use crate::inline::{matches_signature, needs_own_frame};

struct RecursiveCall {
    block: BlockId,
    call: Value,
    /// The instruction that combines the result of `call` with another value.
    accumulation: Option<(Value, BinaryOp)>,
}

/// Returns whether the function changed.
pub fn eliminate_tail_recursion(editor: &mut Editor) -> bool {
    let mut calls: Vec<RecursiveCall> =
        editor.blocks.keys().filter_map(|block| match_recursive_call(editor, block)).collect();
    if calls.is_empty() || !can_reuse_frame(editor) {
        return false;
    }
    let accumulator_op = calls.iter().find_map(|call| call.accumulation).map(|accumulation| accumulation.1);
    calls.retain(|call| call.accumulation.is_none_or(|accumulation| Some(accumulation.1) == accumulator_op));

    let result_type = editor.get_type(calls[0].call);
    let header = editor.create_block(&editor.get_param_types(BlockId::ENTRY));
    let mut arguments = editor[header].params.clone();
    editor[header] = mem::take(&mut editor[BlockId::ENTRY]);
    editor[BlockId::ENTRY].params = arguments.clone();
    for (index, &param) in arguments.iter().enumerate() {
        editor[param].position = editor[editor[header].params[index]].position;
    }
    let accumulator = accumulator_op.map(|op| {
        let identity = match op {
            Mul => 1,
            And => u128::MAX,
            _ => 0,
        };
        arguments.push(editor.get_literal(result_type, identity));
        let param = editor.add_node(Op::Param, result_type, &[]);
        editor[header].params.push(param);
        (param, Op::Binary(op))
    });
    editor.clear_location();
    editor.finish_with_jump(BlockId::ENTRY, header, &arguments);

    for RecursiveCall { block, call, accumulation } in calls {
        let block = if block == BlockId::ENTRY { header } else { block };
        let mut arguments = editor.get_call_arguments(call).to_vec();
        editor.set_location_from(call);
        let operand =
            accumulation.and_then(|(inst, _)| editor.get_operands(inst).iter().copied().find(|&value| value != call));
        if let Some((param, op)) = accumulator {
            arguments
                .push(operand.map_or(param, |operand| editor.emit_instruction(op, result_type, &[param, operand])));
        }
        let call_index =
            editor[block].insts.iter().rposition(|&inst| inst == call).expect("the block contains the call");
        editor[block].insts.truncate(call_index);
        editor.finish_with_jump(block, header, &arguments);
    }
    for block in editor.blocks.keys() {
        let terminator = editor[block].get_terminator();
        if let (Some((param, op)), Op::Return) = (accumulator, editor[terminator].op) {
            editor.set_location_from(terminator);
            let result = editor.emit_instruction(op, result_type, &[param, editor.get_operand(terminator, 0)]);
            editor.insert_before_terminator(block);
            editor.set_operand(terminator, 0, result);
        }
    }
    true
}

fn match_recursive_call(editor: &Editor, block: BlockId) -> Option<RecursiveCall> {
    let mut insts = editor.iter_non_debug_insts(block).rev();
    let (terminator, last) = (insts.next()?, insts.next()?);
    let (call, accumulation) = match editor[last].op {
        Op::Binary(op @ (Add | Mul | And | Or | Xor)) => (insts.next()?, Some((last, op))),
        _ => (last, None),
    };
    let Op::Call(call_id) = editor[call].op else { return None };
    if editor.get_direct_callee(call)? != editor.function {
        return None;
    }
    let result = match (editor[terminator].op, &editor[block].edges[..]) {
        (Op::Return, _) => editor.get_operands(terminator).first().copied(),
        (Op::Jump, &[edge]) => {
            let return_inst =
                editor.iter_non_debug_insts(edge.target).next().filter(|&inst| editor[inst].op == Op::Return)?;
            editor.get_operands(return_inst).first().map(|&result| editor.translate_phi(edge, result))
        }
        _ => return None,
    };
    let is_valid_accumulation = |(inst, _)| {
        editor.get_foldable_width(inst).is_some()
            && editor.get_operands(inst).iter().filter(|&&value| value == call).count() == 1
    };
    let is_eliminable = result.is_none_or(|result| result == last)
        && accumulation.is_none_or(is_valid_accumulation)
        && editor[call_id].tail != TailCallKind::NoTail
        && matches_signature(editor, call, &editor.module.globals[editor.function]);
    is_eliminable.then_some(RecursiveCall { block, call, accumulation })
}

/// Whether one stack frame can serve all levels of the recursion.
fn can_reuse_frame(editor: &Editor) -> bool {
    let global = &editor.module.globals[editor.function];
    let value_flags = ParamFlags::ZERO_EXT | ParamFlags::SIGN_EXT | ParamFlags::NO_ALIAS;
    let is_frame_independent = |&inst: &Value| match editor[inst].op {
        Op::Alloca { .. } | Op::IndirectBranch | Op::CallBranch(_) => false,
        Op::Intrinsic(intrinsic) => !needs_own_frame(intrinsic),
        Op::Call(call) => editor[call].tail != TailCallKind::MustTail,
        _ => true,
    };
    global.as_function().is_some_and(|function| {
        function.gc.is_none()
            && !function.variadic
            && function.params.iter().all(|param| value_flags.contains(param.attributes.flags))
    }) && global.attributes.get_string("disable-tail-calls") != Some("true")
        && has_definitive_definition(editor.module, editor.function)
        && editor.blocks.values().flat_map(|block| &block.insts).all(is_frame_independent)
}
