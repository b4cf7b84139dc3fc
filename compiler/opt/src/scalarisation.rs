//! Rewrites small copies, fills and vector accesses as scalar loads and stores, which the loop passes can analyse.

use cranelift_entity::SecondaryMap;
use llc_ir::{Align, MemoryAccess, Op, Type, Value};

use crate::editor::Editor;

/// Front ends pass a struct of two `float`s as a vector.
const PAIR_TYPE: (Type, u32) = (Type::FLOAT, 2);
const LANE_BYTES: i64 = 4;

pub fn scalarise_accesses(editor: &mut Editor) {
    let mut vector_use_counts = None;
    for block in editor.blocks.keys() {
        let insts = || editor[block].insts.iter().copied();
        let has_pair_access = insts().any(|inst| match_pair_access(editor, inst).is_some());
        if !has_pair_access && !insts().any(|inst| match_word_type(editor, inst).is_some()) {
            continue;
        }
        if has_pair_access {
            vector_use_counts.get_or_insert_with(|| count_vector_uses(editor));
        }
        editor.rewrite_block(block, |editor, inst| {
            let split_access = |editor: &mut Editor| split_pair_access(editor, inst, vector_use_counts.as_ref()?);
            if expand_word_intrinsic(editor, inst).or_else(|| split_access(editor)).is_none() {
                editor.append_instruction(inst);
            }
        });
    }
    editor.apply_replacements();
}

/// Returns the integer type of the bytes that `inst` writes, if it is a memory intrinsic and they fit in a register.
fn match_word_type(editor: &Editor, inst: Value) -> Option<Type> {
    let write = editor.match_memory_intrinsic(inst)?;
    let has_known_value = write.source.is_some() || editor.get_scalar_bits(editor.get_operand(inst, 1)).is_some();
    (has_known_value && matches!(write.size, 1 | 2 | 4 | 8)).then(|| Type::get_int(8 * write.size as u32))
}

fn expand_word_intrinsic(editor: &mut Editor, inst: Value) -> Option<()> {
    let (ty, access) = (match_word_type(editor, inst)?, MemoryAccess::new_simple(Align::ONE));
    let write = editor.match_memory_intrinsic(inst)?;
    let value = match write.source {
        Some(source) => editor.fold_or_emit(Op::Load(access), ty, &[source]),
        None => {
            let byte = editor.get_scalar_bits(editor.get_operand(inst, 1))? as u8;
            editor.get_literal(ty, u128::from_le_bytes([byte; 16]))
        }
    };
    editor.emit_instruction(Op::Store(access), Type::VOID, &[write.destination, value]);
    Some(())
}

/// Returns the address of `inst` if it is a simple load or store of a pair.
fn match_pair_access(editor: &Editor, inst: Value) -> Option<Value> {
    let (Op::Load(access) | Op::Store(access)) = editor[inst].op else { return None };
    let ty = editor.get_accessed_type(inst);
    (!ty.is_scalar() && access.is_simple() && editor.types.as_vector(ty) == Some(PAIR_TYPE))
        .then(|| editor.get_operand(inst, 0))
}

/// Counts the uses of each value other than the extraction of a lane.
fn count_vector_uses(editor: &Editor) -> SecondaryMap<Value, u32> {
    let mut use_counts = editor.count_uses();
    for &inst in editor.blocks.values().flat_map(|block| &block.insts) {
        if editor[inst].op == Op::ExtractElement {
            use_counts[editor.get_operand(inst, 0)] -= 1;
        }
    }
    use_counts
}

/// Splits a load whose lanes are only extracted, or a store of inserted lanes.
fn split_pair_access(editor: &mut Editor, inst: Value, vector_use_counts: &SecondaryMap<Value, u32>) -> Option<()> {
    let (address, ty) = (match_pair_access(editor, inst)?, editor.get_accessed_type(inst));
    let stored = editor.get_operands(inst).get(1).copied();
    stored.map_or(vector_use_counts[inst] == 0, |stored| editor[stored].op == Op::InsertElement).then_some(())?;
    let (mut vector, access) = (editor.get_undef(ty), MemoryAccess::new_simple(Align::ONE));
    for lane in 0..PAIR_TYPE.1 {
        let index = editor.get_literal(Type::I64, lane.into());
        let address =
            editor.fold_or_emit(Op::Offset(LANE_BYTES * i64::from(lane)), editor.get_type(address), &[address]);
        if let Some(stored) = stored {
            let value = editor.fold_or_emit(Op::ExtractElement, PAIR_TYPE.0, &[stored, index]);
            editor.emit_instruction(Op::Store(access), Type::VOID, &[address, value]);
        } else {
            let value = editor.emit_instruction(Op::Load(access), PAIR_TYPE.0, &[address]);
            vector = editor.emit_instruction(Op::InsertElement, ty, &[vector, value, index]);
        }
    }
    if stored.is_none() {
        editor.replace_all_uses(inst, vector);
    }
    Some(())
}
