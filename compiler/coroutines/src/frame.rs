//! Lays out the coroutine frame, and moves the values and allocas that cross a suspend point into it.

use std::cmp::Reverse;

use cranelift_entity::EntityRef;
use llc_ir::cfg::Predecessors;
use llc_ir::{Align, BlockId, Body, Diagnostic, Edge, Intrinsic, Op, Result, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::editor::{Editor, MAX_FRAME_ALIGN_BYTES, is_lifetime_marker, iter_instructions, iter_uses, strip_offsets};
use crate::instantiate::Coroutine;
use crate::liveness::Crossings;
use crate::shape::{Abi, Shape};

/// The switched ABI's frame starts with the addresses of the resume and destroy functions.
const HEADER_BYTES: u64 = 16;

#[derive(Default)]
pub struct Frame {
    /// The offset of the switched ABI's `i32` suspend point index.
    pub index_offset: u64,
    /// Whether the frame is too large for the buffer of a continuation, which then holds its address.
    pub is_allocated: bool,
    /// The blocks that `llvm.coro.begin` does not dominate.
    pub blocks_before_begin: FxHashSet<BlockId>,
    /// The debug declarations of the allocas in the frame.
    pub declarations: Vec<(Value, Field)>,
}

#[derive(Clone, Copy)]
pub struct Field {
    pub offset: u64,
    /// An alignment greater than the frame's, which is applied to the field's address at run time.
    dynamic_align: Option<Align>,
}

impl Field {
    pub fn emit_address(self, editor: &mut Editor, frame: Value) -> Value {
        let Some(align) = self.dynamic_align else { return editor.emit_offset(frame, self.offset) };
        let (unaligned, mask) = (
            editor.emit_offset(frame, self.offset + align.to_bytes() - 1),
            editor.get_scalar(Type::I64, align.to_bytes().wrapping_neg()),
        );
        editor.emit_instruction(Op::Intrinsic(Intrinsic::PtrMask), Type::PTR, &[unaligned, mask])
    }
}

#[derive(Default)]
pub struct Layout {
    pub size: u64,
    align: Align,
    pub fields: FxHashMap<Value, Field>,
}

impl Layout {
    fn allocate_bytes(&mut self, size: u64, align: Align) -> u64 {
        let offset = align.align_offset(self.size);
        (self.size, self.align) = (offset.saturating_add(size), self.align.max(align));
        offset
    }
}

/// Moves each alloca of constant size that can reach a suspend point to the entry block. Also recomputes constant
/// offsets from allocas and from the frame pointer at each use, so that they never cross a suspend point.
pub fn normalise_allocas(editor: &mut Editor, shape: &Shape) {
    let mut predecessors = Predecessors::default();
    predecessors.compute_edges(editor.body, (0..editor.body.blocks.len()).map(BlockId::new));
    let suspend_blocks = shape.suspend_points.iter().map(|point| point.block).collect();
    let can_suspend = find_reachable_blocks(suspend_blocks, |block| {
        predecessors.get_edges(block).iter().map(|edge| edge.from).collect()
    });
    let mut hoisted = Vec::new();
    editor.rewrite_blocks(|editor, block, inst| {
        if can_suspend.contains(&block) && editor.body.get_alloca_size(editor.types, inst).is_some() {
            return hoisted.push(inst);
        }
        editor.emit_with_mapped_operands(block, inst, |editor, value| match strip_offsets(editor.body, value) {
            (base, offset) if base == shape.frame || matches!(editor.body[base].op, Op::Alloca { .. }) => {
                editor.emit_offset(base, offset)
            }
            _ => value,
        });
    });
    editor.body[BlockId::ENTRY].insts.splice(..0, hoisted);
}

fn find_reachable_blocks(
    mut worklist: Vec<BlockId>,
    get_neighbours: impl Fn(BlockId) -> Vec<BlockId>,
) -> FxHashSet<BlockId> {
    let mut reachable = FxHashSet::default();
    while let Some(block) = worklist.pop() {
        if reachable.insert(block) {
            worklist.extend(get_neighbours(block));
        }
    }
    reachable
}

fn get_successors(body: &Body, block: BlockId) -> Vec<BlockId> {
    body[block].edges.iter().map(|edge| edge.target).collect()
}

pub fn build_frame(coroutine: &mut Coroutine, crossings: Crossings) -> Result<()> {
    let Coroutine { types, body, shape, frame } = coroutine;
    let editor = &mut Editor::new(body, types);
    let layout = compute_layout(editor, shape, &crossings, frame);
    for (constants, bits) in [(&shape.frame_sizes, layout.size), (&shape.frame_aligns, layout.align.to_bytes())] {
        for &constant in constants {
            if bits >> editor.types.get_bit_width(editor.body.get_type(constant)).min(63) != 0 {
                return Err(Diagnostic::new_unsupported(
                    editor.body[constant].position,
                    format!("{bits} does not fit in the result type"),
                ));
            }
            editor.replace_with_constant(constant, bits);
        }
    }
    split_result_edges(editor, &layout);
    let body = &*editor.body;
    frame.blocks_before_begin = find_reachable_blocks(vec![BlockId::ENTRY], |block| {
        if block == shape.begin_block { Vec::new() } else { get_successors(body, block) }
    });
    let initialised_allocas = check_uses_before_begin(body, shape, frame, &layout)?;

    crate::spills::insert_spills(editor, shape, frame, layout, crossings, initialised_allocas);
    Ok(())
}

fn compute_layout(editor: &Editor, shape: &Shape, crossings: &Crossings, frame: &mut Frame) -> Layout {
    let (body, mut layout) = (&*editor.body, Layout::default());
    let get_size_and_align = |value: Value| match body[value].op {
        Op::Alloca { align, .. } => {
            (body.get_alloca_size(editor.types, value).expect("a frame alloca has a constant size"), align)
        }
        _ => (editor.types.get_alloc_size(body.get_type(value)), editor.get_access_align(body.get_type(value))),
    };
    if let Abi::Switched { promise } = shape.abi {
        layout.allocate_bytes(HEADER_BYTES, editor.get_access_align(Type::PTR));
        if let Some(promise) = promise {
            let (size, align) = get_size_and_align(promise);
            let offset = layout.allocate_bytes(size, align);
            layout.fields.insert(promise, Field { offset, dynamic_align: None });
        }
        frame.index_offset = layout.allocate_bytes(4, editor.get_access_align(Type::I32));
    }
    let mut members: Vec<_> =
        crossings.frame_allocas.iter().copied().chain(crossings.values.iter().map(|entry| entry.0)).collect();
    members.sort_by_key(|&member| Reverse(get_size_and_align(member).1));
    for member in members {
        let (size, align) = get_size_and_align(member);
        let dynamic_align = Some(align).filter(|align| align.to_bytes() > MAX_FRAME_ALIGN_BYTES);
        let offset = match dynamic_align {
            Some(align) => layout.allocate_bytes(size.saturating_add(align.to_bytes() - 1), Align::ONE),
            None => layout.allocate_bytes(size, align),
        };
        layout.fields.insert(member, Field { offset, dynamic_align });
    }
    layout.size = layout.align.align_offset(layout.size);
    frame.is_allocated = matches!(&shape.abi, Abi::Continuation(abi) if layout.size > abi.buffer_size || layout.align.to_bytes() > abi.buffer_align);
    layout
}

/// Redefines the result of each `invoke` that is in the frame as a copy, in a new block on the normal edge.
fn split_result_edges(editor: &mut Editor, layout: &Layout) {
    for block in editor.body.blocks.keys() {
        let result = editor.body[block].get_terminator();
        if layout.fields.contains_key(&result) {
            let terminator = editor.body.nodes.push(editor.body[result]);
            *editor.body[block].insts.last_mut().expect("block has no terminator") = terminator;
            let normal = editor.create_block();
            let edge = std::mem::replace(&mut editor.body[block].edges[0], Edge::from_target(normal));
            editor.replace_instruction(result, Op::Freeze, &[terminator]);
            editor.insts.push(result);
            editor.origin = result;
            editor.finish_block(normal, Op::Jump, &[], &[edge]);
        }
    }
}

/// Returns the frame allocas that are used before `llvm.coro.begin`, in block order. Their contents are copied there.
fn check_uses_before_begin(body: &Body, shape: &Shape, frame: &Frame, layout: &Layout) -> Result<Vec<Value>> {
    let entries =
        shape.suspend_points.iter().flat_map(|point| point.resume_entry.into_iter().chain(point.destroy_entry));
    let after_begin =
        find_reachable_blocks(entries.chain(get_successors(body, shape.begin_block)).collect(), |block| {
            get_successors(body, block)
        });
    let (mut allocas, mut seen) = (Vec::new(), FxHashSet::default());
    for (block, inst) in iter_instructions(body).filter(|(block, _)| frame.blocks_before_begin.contains(block)) {
        let op = body[inst].op;
        let suspends = op.is_terminator() && shape.suspend_points.iter().any(|point| point.block == block);
        if suspends
            || op == Op::Intrinsic(Intrinsic::CoroSave)
            || iter_uses(body, block, inst).any(|value| value == shape.frame) && block != shape.begin_block
        {
            return Err(Diagnostic::new_invalid(
                body[inst].position,
                "`llvm.coro.begin` must dominate this instruction",
            ));
        }
        for (index, pointer) in iter_uses(body, block, inst).enumerate().filter(|_| !is_lifetime_marker(op)) {
            let (alloca, _) = strip_offsets(body, pointer);
            if !matches!(body[alloca].op, Op::Alloca { .. })
                || !layout.fields.contains_key(&alloca)
                || matches!(op, Op::Offset(_))
            {
                continue;
            }
            let is_access = matches!(
                (op, index),
                (Op::Load(_) | Op::Store(_), 0) | (Op::Call(_) | Op::Invoke(_) | Op::Intrinsic(_), _)
            );
            if !is_access || after_begin.contains(&block) {
                let message = "this use of an `alloca` in the coroutine frame must be dominated by `llvm.coro.begin`";
                return Err(Diagnostic::new_unsupported(body[inst].position, message)
                    .with_label(body[alloca].position, "the `alloca`"));
            }
            allocas.extend(seen.insert(alloca).then_some(alloca));
        }
    }
    Ok(allocas)
}

impl Frame {
    /// Records that the coroutine is at the suspend point `index`. A null resume function marks it as done, which it
    /// also is if `index` is `None`.
    pub fn emit_state(&self, editor: &mut Editor, shape: &Shape, index: Option<usize>) {
        if index.is_none_or(|index| shape.suspend_points[index].resume_entry.is_none()) {
            let null = editor.get_scalar(Type::PTR, 0);
            editor.emit_store(null, shape.frame, 0);
        }
        if let Some(index) = index {
            let index = editor.get_scalar(Type::I32, index as u64);
            editor.emit_store(index, shape.frame, self.index_offset);
        }
    }
}
