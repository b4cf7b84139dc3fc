//! Escape analysis: finds the pointers that are used other than as the base of an address.

use cranelift_entity::EntityRef;
use llc_ir::cfg::{BlockOrder, reset_table};
use llc_ir::{Intrinsic, LibraryFunction, Op, ParamFlags, Value};

use crate::editor::Editor;

#[derive(Default)]
pub struct EscapeAnalysis {
    /// Indexed by value: whether it, or a pointer derived from it, escapes.
    is_escaped: Vec<bool>,
}

impl EscapeAnalysis {
    /// A pointer that is passed to a block parameter or a `select` counts as escaped, so a pointer that does not escape
    /// is the underlying object of all its uses.
    pub fn analyse_function(&mut self, editor: &Editor, order: &BlockOrder) {
        reset_table(&mut self.is_escaped, editor.nodes.len(), false);
        // In this order, the uses of an instruction are visited before it.
        for &block in order.get_reverse_postorder().iter().rev() {
            editor[block].edges.iter().for_each(|edge| self.mark_escaped(&editor[edge.arguments]));
            editor[block].insts.iter().rev().for_each(|&inst| self.visit_instruction(editor, inst));
        }
    }

    #[inline]
    fn visit_instruction(&mut self, editor: &Editor, inst: Value) {
        let operands = editor.get_operands(inst);
        match editor[inst].op {
            Op::Offset(_) | Op::Index { .. } => self.is_escaped[operands[0].index()] |= self.is_escaped[inst.index()],
            Op::Load(access) | Op::Store(access) if access.is_simple() => self.mark_escaped(&operands[1..]),
            Op::Debug(_) | Op::ICmp(_) | Op::Intrinsic(Intrinsic::Prefetch) => {}
            Op::Intrinsic(_) if editor.is_lifetime_marker(inst) || editor.match_memory_intrinsic(inst).is_some() => {}
            Op::Call(call) | Op::Invoke(call) => {
                let (mut uncaptured, attributes) =
                    (editor.get_uncaptured_arguments(inst), &editor[editor[call].arguments]);
                for (index, &operand) in operands.iter().enumerate() {
                    let is_copied = attributes.get(index).is_some_and(|entry| entry.flags.contains(ParamFlags::BY_VAL));
                    self.is_escaped[operand.index()] |= uncaptured & 1 == 0 && !is_copied;
                    uncaptured >>= 1;
                }
            }
            _ => self.mark_escaped(operands),
        }
    }

    #[inline]
    fn mark_escaped(&mut self, values: &[Value]) {
        values.iter().for_each(|value| self.is_escaped[value.index()] = true);
    }

    /// Discards the results, for a pass that does not justify another analysis.
    pub fn assume_all_escape(&mut self) {
        self.is_escaped.clear();
    }

    /// A value that was created after the analysis counts as escaped.
    #[inline]
    pub fn is_escaped(&self, pointer: Value) -> bool {
        self.is_escaped.get(pointer.index()).is_none_or(|&is_escaped| is_escaped)
    }
}

impl Editor<'_> {
    /// Returns a mask in which bit `n` is set if `call` retains no copy of its argument `n`.
    fn get_uncaptured_arguments(&self, call: Value) -> u64 {
        use LibraryFunction::{BCmp, MemCmp, StringQuery};
        if matches!(self.get_library_function(call), Some(MemCmp | BCmp | StringQuery)) {
            return u64::MAX;
        }
        self.get_callee_summary(call)
            .map(|summary| summary.attributes.uncaptured_params)
            .filter(|&mask| mask != 0 && self.matches_callee_signature(call))
            .unwrap_or(0)
    }
}
