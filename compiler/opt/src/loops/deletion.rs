//! Deletes finite loops that have no effect.

use llc_ir::{IntPredicate, Op, Value};

use super::induction::Inductions;
use super::{LoopContext, SimpleLoop};
use crate::editor::Editor;
use crate::effects::Effect;

/// Makes a dead loop exit in its first iteration, and returns whether it did. GVN and DCE then remove it.
pub fn delete_dead_loop(editor: &mut Editor, context: &LoopContext, simple: &SimpleLoop) -> bool {
    use IntPredicate::*;
    let &[block] = simple.blocks else { return false };
    let terminator = editor[block].get_terminator();
    let has_no_effect =
        |value: Value| matches!(editor[value].op, Op::Param | Op::Branch) || editor.get_effect(value) != Effect::Writes;
    if !simple.iter_values(editor).all(has_no_effect) {
        return false;
    }
    let [Some(test)] = Inductions::new(editor, simple).match_exit_tests(editor, context, simple, block)[..] else {
        return false;
    };
    // A value that is not extended and has the stride 1 visits every value of its type.
    let counter = if editor[test.value].op == Op::Param { test.value } else { editor.get_operand(test.value, 0) };
    let is_finite = test.stride.abs() == 1
        && matches!(test.predicate, Ne | Ult | Slt | Ugt | Sgt)
        && context.is_invariant(simple.id, test.bound)
        && editor[block].params.contains(&counter)
        && (counter == test.value || editor.get_edge_arguments(simple.back_edge).contains(&test.value));
    if !is_finite || simple.iter_values(editor).any(|value| context.is_used_outside_loop(editor, value)) {
        return false;
    }
    let outcome = editor.get_bool(simple.back_edge.index != 0);
    editor.set_operand(terminator, 0, outcome);
    true
}
