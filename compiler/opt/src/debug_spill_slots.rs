//! Spills values to dedicated stack slots, so that they are always available to a debugger.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use llc_ir::{Align, Block, BlockId, Body, Edge, Intrinsic, MemoryAccess, NodeFlags, Op, TailCallKind, Type, Value};

use crate::editor::Editor;
use crate::simplify_cfg::duplicate_return_for_tail_call;

/// An alloca with a greater alignment than the stack has no fixed frame offset.
const STACK_ALIGNMENT: u64 = 16;

struct DebugSpillSlots {
    /// Whether each value is an alloca that already has a fixed frame offset.
    has_fixed_offset: SecondaryMap<Value, bool>,
    slots: SecondaryMap<Value, PackedOption<Value>>,
    allocas: Vec<(BlockId, Value)>,
}

/// Assigns a debug spill slot to every debug record operand and every named value.
pub fn insert_debug_spill_slots(editor: &mut Editor) {
    if editor.debug_records.is_empty() && editor.names.is_empty() {
        return;
    }
    let mut spill_slots =
        DebugSpillSlots { has_fixed_offset: SecondaryMap::new(), slots: SecondaryMap::new(), allocas: Vec::new() };
    spill_slots.find_fixed_allocas(editor);
    for index in 0..editor.names.len() {
        editor.names[index].0 = spill_slots.get_or_create_slot(editor, editor.names[index].0);
    }
    for block in editor.blocks.keys() {
        for index in 0..editor[block].insts.len() {
            let node = &editor[editor[block].insts[index]];
            if let Op::Debug(_) = node.op {
                for pool_index in node.operands.range() {
                    editor.value_pool[pool_index] =
                        spill_slots.get_or_create_slot(editor, editor.value_pool[pool_index]);
                }
            }
        }
    }
    if !spill_slots.allocas.is_empty() {
        editor.blocks.keys().for_each(|block| duplicate_return_for_tail_call(editor, block));
        for block in editor.blocks.keys() {
            spill_slots.emit_block_spills(editor, block);
        }
        editor.prepend_instructions(&mut spill_slots.allocas);
    }
}

/// Removes the names of values that are no longer in any block.
pub fn remove_stale_names(body: &mut Body) {
    let mut is_in_block = SecondaryMap::<Value, bool>::new();
    for &value in body.blocks.values().flat_map(|block| block.params.iter().chain(&block.insts)) {
        is_in_block[value] = true;
    }
    body.names.retain(|name| is_in_block[name.0]);
}

impl DebugSpillSlots {
    fn find_fixed_allocas(&mut self, editor: &Editor) {
        self.has_fixed_offset.resize(editor.nodes.len());
        for &inst in &editor[BlockId::ENTRY].insts {
            let is_aligned = matches!(editor[inst].op, Op::Alloca { align, .. } if align.to_bytes() <= STACK_ALIGNMENT);
            self.has_fixed_offset[inst] = is_aligned && editor.get_alloca_size(editor.types, inst).is_some();
        }
    }

    fn get_or_create_slot(&mut self, editor: &mut Editor, value: Value) -> Value {
        let element = editor.get_type(value);
        if self.has_fixed_offset[value] || editor[value].is_constant() || !editor.types.is_sized(element) {
            return value;
        }
        self.slots[value].expand().unwrap_or_else(|| {
            let align = editor.types.get_abi_align(element).with_offset(STACK_ALIGNMENT);
            let count = editor.get_literal(Type::I64, 1);
            let slot = editor.add_node(Op::Alloca { element, align }, Type::PTR, &[count]);
            editor[slot].flags = NodeFlags::DEBUG_SPILL_SLOT;
            self.allocas.push((BlockId::ENTRY, slot));
            self.slots[value] = slot.into();
            slot
        })
    }

    fn emit_block_spills(&self, editor: &mut Editor, block: BlockId) {
        let mut params = Some(editor[block].params.clone());
        // A store after a tail call would prevent tail call optimisation.
        let (tail_call, mut in_tail_call) = (find_terminating_tail_call(editor, block), false);
        editor.rewrite_block(block, |editor, inst| {
            let op = editor[inst].op;
            if !matches!(op, Op::LandingPad { .. }) {
                // These stores have no debug location, so that a breakpoint on the first instruction is placed after
                // them.
                editor.clear_location();
                params.take().into_iter().flatten().for_each(|param| self.emit_spill(editor, param));
                editor.set_location_from(inst);
            }
            editor.append_instruction(inst);
            in_tail_call |=
                Some(inst) == tail_call || matches!(op, Op::Call(call) if editor[call].tail == TailCallKind::MustTail);
            if !op.is_terminator() && !in_tail_call {
                self.emit_spill(editor, inst);
            }
        });
        let terminator = editor[block].get_terminator();
        if self.slots[terminator].is_some() {
            editor.set_location_from(terminator);
            self.emit_spill(editor, terminator);
            editor.emit_instruction(Op::Jump, Type::VOID, &[]);
            let normal_edge = editor[block].edges[0];
            let split_block =
                editor.blocks.push(Block { edges: [normal_edge].into_iter().collect(), ..Block::default() });
            editor.finish_block(split_block);
            editor[block].edges[0] = Edge::from_target(split_block);
        }
    }

    fn emit_spill(&self, editor: &mut Editor, value: Value) {
        if let Some(slot) = self.slots[value].expand() {
            editor.emit_instruction(Op::Store(MemoryAccess::new_simple(Align::ONE)), Type::VOID, &[slot, value]);
        }
    }
}

/// Returns the `tail` call of `block` if it is followed only by a return of its result.
fn find_terminating_tail_call(editor: &Editor, block: BlockId) -> Option<Value> {
    let mut insts = editor
        .iter_non_debug_insts(block)
        .rev()
        .filter(|&inst| editor[inst].op != Op::Intrinsic(Intrinsic::LifetimeEnd));
    let return_inst = insts.next().filter(|&return_inst| editor[return_inst].op == Op::Return)?;
    let last = insts
        .next()
        .filter(|&last| matches!(editor[last].op, Op::Call(call) if editor[call].tail == TailCallKind::Tail))?;
    editor.get_operands(return_inst).iter().all(|&result| result == last || editor.is_undef(result)).then_some(last)
}
