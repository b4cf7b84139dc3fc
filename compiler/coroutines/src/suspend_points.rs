//! Lowers the coroutine intrinsics that do not depend on the frame layout, and cuts the blocks at each suspend point.

use cranelift_entity::SecondaryMap;
use llc_ir::Intrinsic::*;
use llc_ir::{BlockId, Body, Callee, Convention, Diagnostic, Edge, Op, Result, Type, Value};

use crate::editor::{Editor, is_lifetime_marker, iter_instructions, iter_uses};
use crate::instantiate::Part;
use crate::shape::{Abi, ContinuationAbi, Shape, SuspendPoint};

pub fn split_blocks(editor: &mut Editor, shape: Shape) -> Result<Shape> {
    let mut splitter = BlockSplitter { editor, shape, block: BlockId::ENTRY, switched_results: Vec::new() };
    for block in splitter.editor.body.blocks.keys() {
        splitter.split_block(block)?;
    }
    splitter.add_switched_entries();
    Ok(splitter.shape)
}

struct BlockSplitter<'s, 'e> {
    editor: &'s mut Editor<'e>,
    shape: Shape,
    /// The block that receives the emitted instructions.
    block: BlockId,
    /// For each switched suspend point, the block whose parameter is its result, and whether it is final.
    switched_results: Vec<(BlockId, bool)>,
}

impl BlockSplitter<'_, '_> {
    fn split_block(&mut self, block: BlockId) -> Result<()> {
        let mut edges = std::mem::take(&mut self.editor.body[block].edges);
        self.block = block;
        let insts = std::mem::take(&mut self.editor.body[block].insts);
        let terminator = *insts.last().expect("block has no terminator");
        let is_transfer = |body: &Body, inst: Value| {
            body[inst]
                .op
                .as_call()
                .is_some_and(|call| matches!(body[call].callee, Callee::Intrinsic(CoroAwaitSuspendHandle)))
        };
        for inst in insts {
            self.editor.origin = inst;
            match self.editor.body[inst].op {
                Op::Intrinsic(intrinsic) if intrinsic.is_coroutine() => self.lower_intrinsic(intrinsic, inst)?,
                Op::Call(_) if is_transfer(self.editor.body, inst) => {
                    self.editor.insts.push(inst);
                    self.block = self.emit_symmetric_transfer(self.block, inst);
                }
                _ => self.editor.insts.push(inst),
            }
            if inst == self.shape.frame {
                self.shape.begin_block = self.block;
                self.block = self.editor.jump_to_new_block(self.block);
            }
        }
        self.editor.body[self.block].insts = std::mem::take(&mut self.editor.insts);
        if is_transfer(self.editor.body, terminator) {
            let transfer_block = self.editor.create_block();
            let rest = self.emit_symmetric_transfer(transfer_block, terminator);
            let normal_edge = std::mem::replace(&mut edges[0], Edge::from_target(transfer_block));
            self.editor.finish_block(rest, Op::Jump, &[], &[normal_edge]);
        }
        self.editor.body[self.block].edges = edges;
        Ok(())
    }

    /// Turns `inst` into the call of its wrapper function, and finishes `block` by resuming the coroutine that it
    /// returns. Returns the next block.
    fn emit_symmetric_transfer(&mut self, block: BlockId, inst: Value) -> BlockId {
        let editor = &mut *self.editor;
        let call = editor.body[inst].op.as_call().expect("the intrinsic is represented as a call");
        (editor.body[call].callee, editor.body[inst].ty) = (Callee::Pointer, Type::PTR);
        editor.body[call].arguments.len -= 1;
        let resume_function = editor.emit_load(Type::PTR, inst, 0);
        editor.emit_call(resume_function, Convention::C, inst, Type::VOID);
        self.shape.symmetric_transfers.push(block);
        editor.jump_to_new_block(block)
    }

    fn lower_intrinsic(&mut self, intrinsic: llc_ir::Intrinsic, inst: Value) -> Result<()> {
        let (editor, shape) = (&mut *self.editor, &mut self.shape);
        let (operands, position) = (editor.body.get_operands(inst).to_vec(), editor.body[inst].position);
        match (intrinsic, &shape.abi) {
            (CoroId | CoroIdRetcon | CoroIdRetconOnce | CoroEndResults, _) => {}
            (CoroSize | CoroAlign, _) => {
                editor.replace_with_constant(inst, 0);
                if intrinsic == CoroSize { &mut shape.frame_sizes } else { &mut shape.frame_aligns }.push(inst);
            }
            (CoroIsInRamp, _) => {
                editor.replace_with_constant(inst, 1);
                shape.ramp_conditions.push((inst, true));
            }
            (CoroFrame, _) => {
                editor.replace_instruction(inst, Op::Offset(0), &[shape.frame]);
                editor.insts.push(inst);
            }
            (CoroEnd, _) => {
                let results = operands.get(2).filter(|&&token| editor.body[token].op == Op::Intrinsic(CoroEndResults));
                let end_operands =
                    [&operands[1..2], results.map_or(&[], |&results| editor.body.get_operands(results))].concat();
                if let Abi::Continuation(ContinuationAbi { is_once: true, prototype, .. }) = &shape.abi
                    && results.is_some()
                    && !has_members(editor, prototype.result.ty, &end_operands[1..])
                {
                    return Err(Diagnostic::new_invalid(
                        position,
                        "the results of `llvm.coro.end` do not match the prototype's result type",
                    ));
                }
                editor.emit_instruction(Op::Intrinsic(CoroEnd), Type::VOID, &end_operands);
                if editor.body.get_type(inst) == Type::I1 {
                    editor.replace_with_constant(inst, 0);
                    shape.ramp_conditions.push((inst, false));
                }
                self.block = editor.jump_to_new_block(self.block);
            }
            (CoroSave, Abi::Switched { .. }) => editor.insts.push(inst),
            (CoroSuspend, Abi::Switched { .. }) => self.lower_switched_suspend(inst, operands[0], operands[1])?,
            (CoroSuspendRetcon, Abi::Continuation(_)) => self.lower_continuation_suspend(inst, operands)?,
            (CoroAllocaAlloc, &Abi::Continuation(ContinuationAbi { allocator, .. })) => {
                let (width, param_width) =
                    (editor.body.get_type(operands[0]).get_int_width(), allocator.param.get_int_width());
                let cast = Op::Cast(if width < param_width { llc_ir::CastOp::ZExt } else { llc_ir::CastOp::Trunc });
                let size = if width == param_width {
                    operands[0]
                } else {
                    editor.emit_instruction(cast, allocator.param, &operands[..1])
                };
                let memory = editor.emit_call(allocator.address, allocator.convention, size, Type::PTR);
                editor.replace_instruction(inst, Op::Freeze, &[memory]);
                editor.body[inst].ty = Type::PTR;
                editor.insts.push(inst);
            }
            (CoroAllocaGet, Abi::Continuation(_)) => {
                editor.replace_instruction(inst, Op::Freeze, &operands);
                editor.insts.push(inst);
            }
            (CoroAllocaFree, &Abi::Continuation(ContinuationAbi { deallocator, .. })) => {
                editor.emit_call(deallocator.address, deallocator.convention, operands[0], Type::VOID);
            }
            _ => {
                let message =
                    format!("`llvm.{}` does not apply to this coroutine's kind of `llvm.coro.id`", intrinsic.name());
                return Err(Diagnostic::new_invalid(position, message));
            }
        }
        Ok(())
    }

    fn lower_switched_suspend(&mut self, inst: Value, save: Value, is_final: Value) -> Result<()> {
        let editor = &mut *self.editor;
        let index = editor.get_scalar(Type::I32, self.shape.suspend_points.len() as u64);
        if editor.body[save].is_constant() {
            editor.emit_instruction(Op::Intrinsic(CoroSave), Type::VOID, &[index]);
        } else if editor.body[save].op == Op::Intrinsic(CoroSave) && editor.body.get_type(save) == Type::TOKEN {
            editor.replace_instruction(save, Op::Intrinsic(CoroSave), &[index]);
            editor.body[save].ty = Type::VOID;
        } else {
            let message = "the token of `llvm.coro.suspend` must be `none` or the result of its own `llvm.coro.save`";
            return Err(Diagnostic::new_invalid(editor.body[inst].position, message));
        }
        self.shape.suspend_points.push(SuspendPoint { block: self.block, resume_entry: None, destroy_entry: None });
        self.block = editor.jump_to_new_block(self.block);
        editor.replace_instruction(inst, Op::Param, &[]);
        editor.body[self.block].params.push(inst);
        self.switched_results.push((self.block, editor.body.get_scalar_bits(is_final) == Some(1)));
        Ok(())
    }

    fn lower_continuation_suspend(&mut self, inst: Value, mut results: Vec<Value>) -> Result<()> {
        let (editor, shape) = (&mut *self.editor, &mut self.shape);
        let Abi::Continuation(ContinuationAbi { prototype, is_once, .. }) = &shape.abi else {
            unreachable!("the caller checks the ABI")
        };
        let continuation = editor.get_scalar(Type::PTR, 0);
        shape.part_addresses.push((Part::Continuation(shape.suspend_points.len()), continuation));
        results.insert(0, continuation);
        let arguments: Vec<_> =
            prototype.params[1..].iter().map(|param| editor.body.add_node(Op::Param, param.ty, &[])).collect();
        let ty = editor.body.get_type(inst);
        if !has_members(editor, shape.ramp_result, &results)
            || !is_once && !has_members(editor, prototype.result.ty, &results)
        {
            let message = "the coroutine and its prototype must return a continuation pointer and the yielded values";
            return Err(Diagnostic::new_invalid(editor.body[inst].position, message));
        } else if !has_members(editor, ty, &arguments) {
            let message = "the result of `llvm.coro.suspend.retcon` does not match the prototype's parameters";
            return Err(Diagnostic::new_invalid(editor.body[inst].position, message));
        }
        let result = editor.emit_members(shape.ramp_result, &results);
        editor.finish_block(self.block, Op::Return, result.as_slice(), &[]);
        let entry = editor.create_block();
        shape.suspend_points.push(SuspendPoint { block: self.block, resume_entry: Some(entry), destroy_entry: None });
        self.block = entry;
        if let Some(result) = editor.emit_members(ty, &arguments) {
            editor.replace_instruction(inst, Op::Freeze, &[result]);
            editor.insts.push(inst);
        }
        editor.body[entry].params = arguments;
        Ok(())
    }

    /// Passes each switched suspend point's result: -1 when it suspends, 0 when it resumes and 1 when it is destroyed.
    fn add_switched_entries(&mut self) {
        let editor = &mut *self.editor;
        let mut use_counts = SecondaryMap::<Value, u32>::new();
        iter_instructions(editor.body)
            .flat_map(|(block, inst)| iter_uses(editor.body, block, inst))
            .for_each(|value| use_counts[value] += 1);
        for (point, &(result_block, is_final)) in self.shape.suspend_points.iter_mut().zip(&self.switched_results) {
            let has_one_use = use_counts[editor.body[result_block].params[0]] == 1;
            let [suspend_edge, resume_edge, destroy_edge] =
                [0xff, 0, 1].map(|result| create_result_edge(editor, result_block, result, has_one_use));
            editor.body[point.block].edges[0] = suspend_edge;
            editor.origin = editor.body[point.block].get_terminator();
            let mut create_entry = |edge| {
                let entry = editor.create_block();
                editor.finish_block(entry, Op::Jump, &[], &[edge]);
                entry
            };
            (point.resume_entry, point.destroy_entry) =
                ((!is_final).then(|| create_entry(resume_edge)), Some(create_entry(destroy_edge)));
            if is_transfer_before_return(editor.body, point.block) {
                self.shape.symmetric_transfers.push(point.block);
            }
        }
    }
}

/// Whether `values` are the members of `ty`, or its one value, or none for `void`.
fn has_members(editor: &Editor, ty: Type, values: &[Value]) -> bool {
    let is_member = |(index, &value)| {
        editor.types.get_member(ty, index).map(|member| member.0) == Some(editor.body.get_type(value))
    };
    match *values {
        [] => ty == Type::VOID,
        [value] if editor.body.get_type(value) == ty => true,
        _ => editor.types.get_member_count(ty) == values.len() as u64 && (0..).zip(values).all(is_member),
    }
}

/// Returns an edge that passes `result` to `block`, or that bypasses `block` if it only switches on the result.
fn create_result_edge(editor: &mut Editor, block: BlockId, result: u64, has_one_use: bool) -> Edge {
    let body = &*editor.body;
    let first = *body[block]
        .insts
        .iter()
        .find(|&&inst| !matches!(body[inst].op, Op::Debug(_)))
        .expect("block has no terminator");
    if let (Op::Switch, [value, cases @ ..], true) = (body[first].op, body.get_operands(first), has_one_use)
        && *value == body[block].params[0]
    {
        let case_index = cases.iter().position(|&case| body.get_scalar_bits(case) == Some(result.into()));
        let edge = body[block].edges[case_index.map_or(0, |index| index + 1)];
        let arguments = body[edge.arguments].to_vec();
        return editor.create_edge(edge.target, &arguments);
    }
    let result = editor.get_scalar(Type::I8, result);
    editor.create_edge(block, &[result])
}

/// Whether `block` ends in `llvm.coro.resume` and then suspends straight to `llvm.coro.end`, which is how clang
/// expressed symmetric transfer before version 19.
fn is_transfer_before_return(body: &Body, block: BlockId) -> bool {
    let iter_code = |block: BlockId| {
        body[block]
            .insts
            .iter()
            .copied()
            .filter(|&inst| !matches!(body[inst].op, Op::Debug(_)) && !is_lifetime_marker(body[inst].op))
    };
    let is_resume = |call: Value| match *body.get_operands(call) {
        [handle, callee] if matches!(body[call].op, Op::Call(_)) && body.get_type(call) == Type::VOID => {
            matches!(body[callee].op, Op::Load(_)) && body.get_operands(callee) == [handle]
        }
        _ => false,
    };
    let is_return = |end: Value| {
        body[end].op == Op::Intrinsic(CoroEnd) && body.get_scalar_bits(body.get_operands(end)[0]) == Some(0)
    };
    iter_code(block).rev().nth(1).is_some_and(is_resume)
        && iter_code(body[block].edges[0].target).next().is_some_and(is_return)
}
