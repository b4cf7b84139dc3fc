//! Derives the ramp and each resume function from the prepared body of a coroutine.

use std::sync::Arc;

use llc_ir::{BlockId, Body, Edge, Intrinsic, Op, TailCallKind, Type, Types, Value};
use rustc_hash::FxHashSet;

use crate::editor::{Editor, iter_instructions};
use crate::frame::Frame;
use crate::shape::{Abi, ContinuationAbi, Shape, SuspendPoint};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Ramp,
    Resume,
    Destroy,
    /// The continuation of the suspend point with this index.
    Continuation(usize),
    /// The union of the control flow of every part but the ramp. It is only analysed.
    AllEntries,
}

pub struct Coroutine {
    pub types: Arc<Types>,
    pub body: Body,
    pub shape: Shape,
    pub frame: Frame,
}

impl Coroutine {
    /// Returns the body of `part`, in which the blocks and nodes of `self.body` keep their ids.
    pub fn instantiate_part(&self, part: Part) -> Body {
        let mut body = self.body.clone();
        let editor = &mut Editor::new(&mut body, &self.types);
        if part == Part::Ramp {
            editor.reopen_block(self.shape.begin_block);
            self.emit_declarations(editor);
            editor.insts.push(editor.origin);
            editor.body[self.shape.begin_block].insts = std::mem::take(&mut editor.insts);
        } else {
            (editor.body.prefix, editor.body.prologue, editor.body.warnings) = (None, None, Vec::new());
            self.replace_entry_block(editor, part);
            self.end_at_suspend_points(editor);
            for &(condition, value_in_ramp) in &self.shape.ramp_conditions {
                editor.replace_with_constant(condition, (!value_in_ramp).into());
            }
        }
        let ends = iter_instructions(editor.body)
            .filter(|&(_, inst)| editor.body[inst].op == Op::Intrinsic(Intrinsic::CoroEnd));
        for (block, end) in ends.collect::<Vec<_>>() {
            self.lower_end(editor, part, block, end);
        }
        editor.remove_unreachable_code();
        body
    }

    fn emit_declarations(&self, editor: &mut Editor) {
        for &(declaration, field) in &self.frame.declarations {
            let address = field.emit_address(editor, self.shape.frame);
            editor.replace_instruction(declaration, editor.body[declaration].op, &[address]);
            editor.insts.push(declaration);
        }
    }

    /// Makes the entry block compute the frame pointer and branch to the resume entries of `part`.
    fn replace_entry_block(&self, editor: &mut Editor, part: Part) {
        let (shape, frame) = (&self.shape, self.shape.frame);
        editor.body[shape.begin_block].insts.retain(|&inst| inst != frame);
        editor.reopen_block(BlockId::ENTRY);
        let body = &*editor.body;
        editor.insts.retain(|&inst| matches!(body[inst].op, Op::Alloca { .. }));
        let mut params = vec![frame];
        editor.replace_instruction(frame, Op::Param, &[]);
        if self.frame.is_allocated {
            params[0] = editor.body.add_node(Op::Param, Type::PTR, &[]);
            let address = editor.emit_load(Type::PTR, params[0], 0);
            editor.replace_instruction(frame, Op::Freeze, &[address]);
            editor.insts.push(frame);
        }
        self.emit_declarations(editor);
        if let (Part::Continuation(index), Abi::Continuation(abi)) = (part, &shape.abi) {
            params.extend(abi.prototype.params[1..].iter().map(|param| editor.body.add_node(Op::Param, param.ty, &[])));
            let entry = shape.suspend_points[index].resume_entry.expect("a continuation has a resume entry");
            let edge = editor.create_edge(entry, &params[1..]);
            editor.finish_block(BlockId::ENTRY, Op::Jump, &[], &[edge]);
        } else {
            self.emit_dispatch(editor, part);
        }
        editor.body[BlockId::ENTRY].params = params;
    }

    fn emit_dispatch(&self, editor: &mut Editor, part: Part) {
        let get_entries = |point: &SuspendPoint| {
            point
                .resume_entry
                .filter(|_| part != Part::Destroy)
                .into_iter()
                .chain(point.destroy_entry.filter(|_| part != Part::Resume))
        };
        let entries = (0..)
            .zip(&self.shape.suspend_points)
            .flat_map(|(index, point)| get_entries(point).map(move |entry| (index, entry)));
        let (indices, edges): (Vec<u64>, Vec<Edge>) =
            entries.map(|(index, entry)| (index, Edge::from_target(entry))).unzip();
        match edges.len() {
            0 => editor.finish_block(BlockId::ENTRY, Op::Unreachable, &[], &[]),
            1 => editor.finish_block(BlockId::ENTRY, Op::Jump, &[], &edges),
            _ => {
                // The first entry is the default.
                let mut operands = vec![editor.emit_load(Type::I32, self.shape.frame, self.frame.index_offset)];
                operands.extend(indices[1..].iter().map(|&index| editor.get_scalar(Type::I32, index)));
                editor.finish_block(BlockId::ENTRY, Op::Switch, &operands, &edges);
            }
        }
    }

    /// Turns each symmetric transfer into a tail call. A continuation that runs once cannot suspend again, and only the
    /// ramp can reach a `ret` of the original function.
    fn end_at_suspend_points(&self, editor: &mut Editor) {
        let suspend_blocks: FxHashSet<_> = self.shape.suspend_points.iter().map(|point| point.block).collect();
        for block in editor.body.blocks.keys().filter(|block| !suspend_blocks.contains(block)) {
            let terminator = editor.body[block].get_terminator();
            if editor.body[terminator].op == Op::Return {
                editor.replace_instruction(terminator, Op::Unreachable, &[]);
            }
        }
        for &block in &self.shape.symmetric_transfers {
            editor.reopen_block(block);
            let body = &mut *editor.body;
            let last_call = editor
                .insts
                .iter()
                .enumerate()
                .rev()
                .find_map(|(index, &inst)| Some((index, body[inst].op.as_call()?)));
            let (index, call) = last_call.expect("a symmetric transfer has a call");
            body[call].tail = TailCallKind::MustTail;
            editor.insts.truncate(index + 1);
            editor.finish_block(block, Op::Return, &[], &[]);
        }
        match &self.shape.abi {
            Abi::Switched { .. } => {}
            Abi::Continuation(abi) => {
                for point in &self.shape.suspend_points {
                    editor.reopen_block(point.block);
                    if abi.is_once {
                        editor.finish_block(point.block, Op::Unreachable, &[], &[]);
                    } else {
                        let result = self.emit_converted_result(editor, abi.prototype.result.ty);
                        editor.finish_block(point.block, Op::Return, result.as_slice(), &[]);
                    }
                }
            }
        }
    }

    /// Returns the operand of the `ret` that was just removed, as the structurally equal type `ty`.
    fn emit_converted_result(&self, editor: &mut Editor, ty: Type) -> Option<Value> {
        let result = editor.body.get_operands(editor.origin)[0];
        let source_type = editor.body.get_type(result);
        if source_type == ty || !editor.types.is_aggregate(source_type) {
            return editor.emit_members(ty, &[result]);
        }
        let members: Vec<_> = (0..)
            .map_while(|index| {
                let (member_type, _) = editor.types.get_member(source_type, u64::from(index))?;
                let path = editor.body.add_indices(&[index]);
                Some(editor.emit_instruction(Op::ExtractValue(path), member_type, &[result]))
            })
            .collect();
        editor.emit_members(ty, &members)
    }

    /// Lowers `end`, which is followed only by the jump that ends `block`.
    fn lower_end(&self, editor: &mut Editor, part: Part, block: BlockId, end: Value) {
        let operands = editor.body.get_operands(end).to_vec();
        let (is_unwind, has_frame) =
            (editor.body.get_scalar_bits(operands[0]) != Some(0), !self.frame.blocks_before_begin.contains(&block));
        let edges = editor.body[block].edges.clone();
        editor.reopen_block(block);
        editor.insts.retain(|&inst| inst != end);
        match &self.shape.abi {
            Abi::Switched { .. } if is_unwind && has_frame => {
                let final_index = self.shape.suspend_points.iter().position(|point| point.resume_entry.is_none());
                self.frame.emit_state(editor, &self.shape, final_index);
            }
            Abi::Continuation(ContinuationAbi { deallocator, .. }) if self.frame.is_allocated && has_frame => {
                editor.emit_call(deallocator.address, deallocator.convention, self.shape.frame, Type::VOID);
            }
            _ => {}
        }
        let result = match (&self.shape.abi, part) {
            (Abi::Switched { .. }, Part::Ramp) => return editor.finish_block(block, Op::Jump, &[], &edges),
            _ if is_unwind => return editor.finish_block(block, Op::Jump, &[], &edges),
            (Abi::Switched { .. }, _) => None,
            (Abi::Continuation(_), Part::Ramp) => emit_null_continuation(editor, self.shape.ramp_result),
            (Abi::Continuation(abi), _) if abi.is_once => editor.emit_members(abi.prototype.result.ty, &operands[1..]),
            (Abi::Continuation(abi), _) => emit_null_continuation(editor, abi.prototype.result.ty),
        };
        editor.finish_block(block, Op::Return, result.as_slice(), &[]);
    }
}

fn emit_null_continuation(editor: &mut Editor, ty: Type) -> Option<Value> {
    (ty != Type::VOID).then(|| editor.body.add_zero(editor.types, ty))
}
