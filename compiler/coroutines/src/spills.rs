//! Rewrites the definitions and uses of the values and allocas in the frame.
//!
//! A value is stored to the frame where it is defined. It is also kept in a stack slot, which its uses load and which
//! each resume entry refills, so no use reads a frame that has been freed. The optimiser promotes those slots.

use llc_ir::{BlockId, DebugRecordKind, Intrinsic, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::editor::{Editor, is_lifetime_marker, strip_offsets};
use crate::frame::{Frame, Layout};
use crate::liveness::Crossings;
use crate::shape::{Abi, Shape};

/// `initialised_allocas` are the frame allocas that are used before `llvm.coro.begin`.
pub fn insert_spills(
    editor: &mut Editor,
    shape: &Shape,
    frame: &mut Frame,
    layout: Layout,
    crossings: Crossings,
    initialised_allocas: Vec<Value>,
) {
    let mut slots = FxHashMap::default();
    let mut reloads = FxHashMap::<BlockId, Vec<Value>>::default();
    for (value, entries) in &crossings.values {
        let ty = editor.body.get_type(*value);
        slots.insert(*value, editor.emit_alloca(ty, editor.get_access_align(ty)));
        entries.iter().for_each(|&entry| reloads.entry(entry).or_default().push(*value));
    }
    let slot_allocas = std::mem::take(&mut editor.insts);
    let mut rewriter = Rewriter {
        shape,
        frame,
        layout,
        slots,
        reloads,
        initialised_allocas,
        suspended_allocas: crossings.suspended_allocas,
        early_values: Vec::new(),
        started_block: None,
    };
    let defined_early = rewriter
        .frame
        .blocks_before_begin
        .iter()
        .flat_map(|&block| editor.body[block].params.iter().chain(&editor.body[block].insts));
    let defined_early: FxHashSet<_> = defined_early.copied().collect();
    rewriter.early_values =
        crossings.values.iter().map(|entry| entry.0).filter(|value| defined_early.contains(value)).collect();
    editor.rewrite_blocks(|editor, block, inst| rewriter.rewrite_instruction(editor, block, inst));
    editor.body[BlockId::ENTRY].insts.splice(..0, slot_allocas);
}

struct Rewriter<'r> {
    shape: &'r Shape,
    frame: &'r mut Frame,
    layout: Layout,
    /// The stack slot of each SSA value in the frame.
    slots: FxHashMap<Value, Value>,
    /// The values that are live at each resume entry.
    reloads: FxHashMap<BlockId, Vec<Value>>,
    /// The allocas and values that are moved to the frame by `llvm.coro.begin`.
    initialised_allocas: Vec<Value>,
    early_values: Vec<Value>,
    suspended_allocas: FxHashSet<Value>,
    started_block: Option<BlockId>,
}

impl Rewriter<'_> {
    fn rewrite_instruction(&mut self, editor: &mut Editor, block: BlockId, inst: Value) {
        let (op, has_frame) = (editor.body[inst].op, !self.frame.blocks_before_begin.contains(&block));
        if !matches!(op, Op::LandingPad { .. }) && self.started_block.replace(block) != Some(block) {
            self.emit_block_start(editor, block, has_frame);
        }
        let base = editor.body.get_operands(inst).first().map(|&pointer| strip_offsets(editor.body, pointer));
        let field = base
            .filter(|(base, _)| !self.slots.contains_key(base))
            .and_then(|(base, _)| self.layout.fields.get(&base).copied());
        match (op, base) {
            (_, Some((alloca, _)))
                if is_lifetime_marker(op) && (field.is_some() || self.suspended_allocas.contains(&alloca)) =>
            {
                return;
            }
            (Op::Debug(record), Some((_, 0)))
                if editor.body[record].kind == DebugRecordKind::Declare
                    && let Some(field) = field =>
            {
                return self.frame.declarations.push((inst, field));
            }
            (Op::Debug(_), _) if field.is_some() => editor.body[inst].operands = Default::default(),
            (Op::Alloca { .. }, _)
                if self.layout.fields.contains_key(&inst) && !self.initialised_allocas.contains(&inst) =>
            {
                return;
            }
            (Op::Offset(_), Some((alloca, _)))
                if field.is_some() && !has_frame && !self.initialised_allocas.contains(&alloca) =>
            {
                return;
            }
            (Op::Intrinsic(Intrinsic::CoroSave), _) => return self.emit_save(editor, inst),
            _ => {}
        }
        editor.emit_with_mapped_operands(block, inst, |editor, value| {
            match (self.slots.get(&value), self.layout.fields.get(&value)) {
                (Some(&slot), _) => editor.emit_load(editor.body.get_type(value), slot, 0),
                (None, Some(field)) if has_frame => field.emit_address(editor, self.shape.frame),
                _ => value,
            }
        });
        if inst == self.shape.frame {
            self.emit_frame_initialisation(editor);
        }
        self.emit_spill(editor, inst, has_frame);
    }

    fn emit_block_start(&mut self, editor: &mut Editor, block: BlockId, has_frame: bool) {
        for value in self.reloads.remove(&block).unwrap_or_default() {
            let reloaded =
                editor.emit_load(editor.body.get_type(value), self.shape.frame, self.layout.fields[&value].offset);
            editor.emit_store(reloaded, self.slots[&value], 0);
        }
        for param in editor.body[block].params.clone() {
            self.emit_spill(editor, param, has_frame);
        }
    }

    fn emit_spill(&self, editor: &mut Editor, value: Value, has_frame: bool) {
        let Some(&slot) = self.slots.get(&value) else { return };
        editor.emit_store(value, slot, 0);
        if has_frame {
            editor.emit_store(value, self.shape.frame, self.layout.fields[&value].offset);
        }
    }

    /// Lowers `llvm.coro.save`, which does nothing if it has no suspend point.
    fn emit_save(&self, editor: &mut Editor, save: Value) {
        if let (Type::VOID, &[index]) = (editor.body.get_type(save), editor.body.get_operands(save)) {
            let index = editor.body.get_scalar_bits(index).expect("the index is a literal") as usize;
            self.frame.emit_state(editor, self.shape, Some(index));
        }
    }

    /// Completes the frame pointer, which was just emitted, and initialises the frame.
    fn emit_frame_initialisation(&self, editor: &mut Editor) {
        let frame = self.shape.frame;
        match &self.shape.abi {
            Abi::Switched { .. } => {
                for (offset, &(_, address)) in (0..).step_by(8).zip(&self.shape.part_addresses) {
                    editor.emit_store(address, frame, offset);
                }
            }
            Abi::Continuation(abi) if self.frame.is_allocated => {
                editor.insts.pop();
                let (buffer, size) =
                    (editor.body.get_operands(frame)[0], editor.get_scalar(abi.allocator.param, self.layout.size));
                let memory = editor.emit_call(abi.allocator.address, abi.allocator.convention, size, Type::PTR);
                editor.emit_store(memory, buffer, 0);
                editor.replace_instruction(frame, Op::Freeze, &[memory]);
                editor.insts.push(frame);
            }
            Abi::Continuation(_) => {}
        }
        for value in &self.early_values {
            let current = editor.emit_load(editor.body.get_type(*value), self.slots[value], 0);
            editor.emit_store(current, frame, self.layout.fields[value].offset);
        }
        for &alloca in &self.initialised_allocas {
            let (destination, size) = (
                self.layout.fields[&alloca].emit_address(editor, frame),
                editor.body.get_alloca_size(editor.types, alloca),
            );
            editor.emit_copy(destination, alloca, size.expect("a frame alloca has a constant size"));
        }
    }
}
