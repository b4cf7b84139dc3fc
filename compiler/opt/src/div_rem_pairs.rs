//! Computes a remainder from the quotient of the same operands, so that GVN can merge the two divisions.

use llc_ir::BinaryOp::{self, Mul, SDiv, SRem, Sub, UDiv, URem};
use llc_ir::{Op, Value};
use rustc_hash::FxHashSet;

use crate::editor::Editor;

pub fn decompose_remainders(editor: &mut Editor) {
    let (mut divisions, mut blocks) = (FxHashSet::default(), Vec::new());
    for (id, block) in &editor.blocks {
        for &inst in &block.insts {
            match (editor[inst].op, editor.get_operands(inst)) {
                (Op::Binary(op @ (UDiv | SDiv)), &[dividend, divisor]) => {
                    _ = divisions.insert((op, [dividend, divisor]))
                }
                (Op::Binary(URem | SRem), _) if blocks.last() != Some(&id) => blocks.push(id),
                _ => {}
            }
        }
    }
    for block in blocks.into_iter().filter(|_| !divisions.is_empty()) {
        editor.rewrite_block(block, |editor, inst| {
            if let Some((op, operands)) = match_remainder(editor, inst).filter(|division| divisions.contains(division))
            {
                let quotient = editor.emit_instruction(Op::Binary(op), editor.get_type(inst), &operands);
                let product = editor.emit_binary(Mul, quotient, operands[1]);
                editor.replace_instruction(inst, Op::Binary(Sub), &[operands[0], product]);
            }
            editor.append_instruction(inst);
        });
    }
}

/// If `inst` is a remainder, returns the corresponding division and its operands.
fn match_remainder(editor: &Editor, inst: Value) -> Option<(BinaryOp, [Value; 2])> {
    match (editor[inst].op, editor.get_operands(inst)) {
        (Op::Binary(URem), &[dividend, divisor]) => Some((UDiv, [dividend, divisor])),
        (Op::Binary(SRem), &[dividend, divisor]) => Some((SDiv, [dividend, divisor])),
        _ => None,
    }
}
