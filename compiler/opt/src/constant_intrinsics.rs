//! Lowers `llvm.is.constant` and `llvm.objectsize` after their operands have been fully simplified.
//!
//! Code that becomes dead as a result may fail to compile or link, so it must be removed at every optimisation level.

use llc_ir::{Intrinsic, Op, Value};

use crate::constant_globals::has_definitive_definition;
use crate::editor::Editor;

/// Returns whether any intrinsic was lowered. The unused intrinsic calls remain in their blocks.
pub fn lower_constant_intrinsics(editor: &mut Editor) -> bool {
    let is_constant_intrinsic =
        |&inst: &Value| matches!(editor[inst].op, Op::Intrinsic(Intrinsic::IsConstant | Intrinsic::ObjectSize));
    let intrinsic_calls: Vec<Value> =
        editor.blocks.values().flat_map(|block| &block.insts).copied().filter(is_constant_intrinsic).collect();
    for &intrinsic_call in &intrinsic_calls {
        let operand = editor.resolve_value(editor.get_operand(intrinsic_call, 0));
        let result = if editor[intrinsic_call].op == Op::Intrinsic(Intrinsic::IsConstant) {
            is_manifest_constant(editor, operand).into()
        } else {
            let returns_maximum = editor.get_scalar_bits(editor.get_operand(intrinsic_call, 1)) == Some(0);
            compute_object_size(editor, operand).map_or(if returns_maximum { u128::MAX } else { 0 }, u128::from)
        };
        let result = editor.get_literal(editor.get_type(intrinsic_call), result);
        editor.replace_all_uses(intrinsic_call, result);
    }
    editor.apply_replacements();
    !intrinsic_calls.is_empty()
}

/// Whether `value` is a compile-time constant. Addresses are link-time constants and do not qualify.
fn is_manifest_constant(editor: &Editor, value: Value) -> bool {
    match editor[value].op {
        Op::Scalar(_) | Op::Bytes(_) | Op::Zero | Op::Undef => true,
        Op::Aggregate | Op::Splat => {
            editor.get_operands(value).iter().all(|&member| is_manifest_constant(editor, member))
        }
        _ => false,
    }
}

/// Returns the number of bytes from `pointer` to the end of its alloca or global variable.
fn compute_object_size(editor: &Editor, pointer: Value) -> Option<u64> {
    let (base, pointer_offset) = match editor[pointer].op {
        Op::Offset(pointer_offset) => (editor.get_operand(pointer, 0), pointer_offset),
        _ => (pointer, 0),
    };
    let (size, base_offset) = match editor[base].op {
        Op::Global { global, offset } if has_definitive_definition(editor.module, global) => {
            (editor.types.get_alloc_size(editor.module.globals[global].as_variable()?.value_type), offset)
        }
        _ => (editor.get_alloca_size(editor.types, base)?, 0),
    };
    Some(u64::try_from(base_offset.checked_add(pointer_offset)?).map_or(0, |offset| size.saturating_sub(offset)))
}
