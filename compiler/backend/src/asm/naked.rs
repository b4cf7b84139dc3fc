//! Lowers a `naked` function, whose body consists only of inline assembly templates.

use llc_ir::{
    BlockId, Body, Callee, Convention, Diagnostic, GlobalId, Intrinsic, Module, Op, Position, Result, Type, Value,
};
use llc_linkage::Plan;

use super::writer::AsmWriter;
use super::{compute_unique_id, prepare_statement};
use crate::call_info::{AsmCall, Constant, Operand};
use crate::features::Subtarget;
use crate::repr::Parts;
use crate::{Code, Reg};

const UNSUPPORTED_RETURN_MESSAGE: &str =
    "a `naked` function may return only the output of its last inline assembly, as an `i32`, `i64`, pointer or float";

#[derive(Clone, Copy)]
pub struct NakedFunction<'a> {
    pub module: &'a Module,
    pub plan: &'a Plan<'a>,
    pub subtarget: &'a Subtarget,
    pub function: GlobalId,
}

/// Returns the assembly source of `body`, as fragments with their source positions.
pub fn lower_naked_function(
    target: &dyn crate::Target,
    context: &NakedFunction,
    body: &Body,
) -> Result<Vec<(Position, Vec<u8>)>> {
    let syntax = target.get_asm_syntax();
    let function_position = context.module.globals[context.function].position;
    let entry_marker = if context.subtarget.enforces_branch_targets { syntax.get_asm_info().entry_marker } else { "" };
    let mut fragments = vec![(function_position, format!(".cfi_startproc\n{entry_marker}\n").into_bytes())];
    let mut epilogue = AsmWriter::new(syntax);
    // The result of the most recent statement, and its register.
    let mut output = None;
    for inst in linearise_body(body)? {
        let node = &body[inst];
        match (node.op, body.get_operands(inst)) {
            (Op::Debug(_) | Op::Jump | Op::Unreachable, _) => {}
            (Op::Intrinsic(Intrinsic::Trap), _) => {
                fragments.push((node.position, [syntax.get_asm_info().trap_instruction, "\n"].concat().into()))
            }
            (Op::Return, _) if context.subtarget.hardening.uses_return_thunk => {
                return Err(Diagnostic::new_unsupported(
                    node.position,
                    "`ret` in a `naked` function with `fn_ret_thunk_extern` is not supported",
                ));
            }
            (Op::Return, &[value]) if body[value].op != Op::Undef => {
                let source = output.filter(|&(result, _)| result == value);
                let move_code = source
                    .and_then(|(_, register)| encode_result_move(target, context, body.get_type(value), register));
                epilogue.code =
                    move_code.ok_or_else(|| Diagnostic::new_unsupported(node.position, UNSUPPORTED_RETURN_MESSAGE))?;
                target.get_encoder().encode_return(&mut epilogue.code, 0, context.subtarget);
            }
            (Op::Return, _) => target.get_encoder().encode_return(&mut epilogue.code, 0, context.subtarget),
            _ => {
                let (text, register) = expand_statement(target, context, body, inst, fragments.len())?;
                fragments.push((node.position, text));
                output = register.map(|register| (inst, register));
            }
        }
    }
    epilogue.write_line(".cfi_endproc");
    fragments.push((function_position, epilogue.into_text()));
    Ok(fragments)
}

/// Returns the instructions of `body` in execution order. The blocks must form an acyclic chain of jumps.
fn linearise_body(body: &Body) -> Result<Vec<Value>> {
    let (mut insts, mut block) = (Vec::new(), &body[BlockId::ENTRY]);
    let mut is_visited = vec![false; body.blocks.len()];
    loop {
        insts.extend(&block.insts);
        let terminator = &body[block.get_terminator()];
        if terminator.op != Op::Jump {
            return Ok(insts);
        }
        let successor = block.edges[0].target;
        if std::mem::replace(&mut is_visited[successor.as_u32() as usize], true) {
            return Err(Diagnostic::new_unsupported(
                terminator.position,
                "a `naked` function may loop only in its assembly",
            ));
        }
        block = &body[successor];
    }
}

/// Encodes the move from `register` to the return register. Returns `None` if more than one move is required.
fn encode_result_move(target: &dyn crate::Target, context: &NakedFunction, ty: Type, register: Reg) -> Option<Code> {
    let function = context.module.globals[context.function].as_function()?;
    let is_c_convention = matches!(function.convention, Convention::C | Convention::FAST | Convention::COLD);
    let ([int, vector], mut code) =
        (target.get_encoder().get_register_info().native_results.map(|registers| registers[0]), Code::default());
    match (ty, register) {
        _ if !is_c_convention => return None,
        (Type::I32 | Type::I64 | Type::PTR, _) if register == int => {}
        (Type::I32 | Type::I64 | Type::PTR, Reg::Int(_)) => {
            target.get_encoder().encode_load_address(&mut code, int, register.to_memory_operand(0), 1)
        }
        (Type::FLOAT | Type::DOUBLE, _) if register == vector => {}
        _ => return None,
    }
    Some(code)
}

/// Returns the expanded template of `inst`, and the register of its first output.
fn expand_statement(
    target: &dyn crate::Target,
    context: &NakedFunction,
    body: &Body,
    inst: Value,
    site_index: usize,
) -> Result<(Vec<u8>, Option<Reg>)> {
    let position = body[inst].position;
    let create_unsupported_error = || {
        Diagnostic::new_unsupported(position, "a `naked` function may hold only inline assembly with constant inputs")
    };
    let Op::Call(call) = body[inst].op else { return Err(create_unsupported_error()) };
    let Callee::Asm(asm) = &body[call].callee else { return Err(create_unsupported_error()) };
    let mut operands = Vec::new();
    for (&value, &attributes) in body.get_call_arguments(inst).iter().zip(&body[body[call].arguments]) {
        let constant = Constant::from_value(body, value).ok_or_else(create_unsupported_error)?;
        operands.push(Operand { ty: body.get_type(value), attributes, parts: Parts::new(), constant: Some(constant) });
    }
    let NakedFunction { module, plan, function, .. } = *context;
    let call = AsmCall {
        module,
        plan,
        function,
        asm,
        operands: &operands,
        result: body.get_type(inst),
        label_count: 0,
        label_blocks: &[],
        snippet_layouts: &[],
    };
    let (statement, mut text) =
        prepare_statement(target.get_asm_syntax(), context.subtarget, &call, compute_unique_id(&call, site_index))
            .map_err(|error| error.into_diagnostic(position))?;
    if statement.operands.iter().any(|operand| !operand.registers.is_empty() && !operand.is_result()) {
        return Err(create_unsupported_error());
    }
    text.push(b'\n');
    Ok((text, statement.operands.iter().find_map(|operand| operand.registers.first().copied())))
}
