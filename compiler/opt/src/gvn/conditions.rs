//! Decides comparisons, `select`s and overflow from the conditions of the dominating branches.

use cranelift_entity::EntityRef;
use llc_ir::{BinaryOp, BlockId, IntPredicate, NodeFlags, Op, Type, Value, ValueRange};

use super::Gvn;
use crate::editor::Editor;
use crate::instcombine::DominatingCondition;

/// The maximum number of dominating conditions that are checked per query.
const MAX_DOMINATING_CONDITIONS: usize = 10;
const MAX_SELECT_DEPTH: usize = 4;

impl Gvn {
    pub(super) fn iter_dominating_conditions(
        &self,
        block: BlockId,
    ) -> impl Iterator<Item = DominatingCondition> + Clone {
        let innermost = self.conditions.get(self.blocks[block.index()].condition_index);
        std::iter::successors(innermost, |entry| self.conditions.get(entry.1))
            .take(MAX_DOMINATING_CONDITIONS)
            .map(|entry| entry.0)
    }

    /// Adds `nsw` to `inst` if it increments or decrements a counter that a dominating condition bounds.
    #[inline]
    pub(super) fn infer_no_signed_wrap(&self, editor: &mut Editor, block: BlockId, inst: Value) {
        let Some((counter, step)) = editor.match_binary_with_literal(inst, BinaryOp::Add) else { return };
        if editor[counter].op != Op::Param
            || editor.get_type(inst) != Type::I32
            || editor[inst].flags.contains(NodeFlags::NO_SIGNED_WRAP)
        {
            return;
        }
        let last_value = match step as i32 {
            1 => i32::MAX,
            -1 => i32::MIN,
            _ => return,
        };
        let last_value = editor.get_literal(Type::I32, last_value.cast_unsigned().into());
        let is_bounded =
            |known| editor.evaluate_implied_icmp(known, IntPredicate::Ne, counter, last_value) == Some(true);
        if self.iter_dominating_conditions(block).any(is_bounded) {
            editor[inst].flags |= NodeFlags::NO_SIGNED_WRAP;
        }
    }

    /// Replaces each `select` in `values` with one arm, if `edge_condition` or a condition that dominates `block`
    /// decides it.
    #[inline]
    pub(super) fn resolve_selects(
        &self,
        editor: &mut Editor,
        values: ValueRange,
        block: BlockId,
        edge_condition: Option<DominatingCondition>,
    ) {
        for pool_index in values.range() {
            for _ in 0..MAX_SELECT_DEPTH {
                let select = editor.value_pool[pool_index];
                if editor[select].op != Op::Select {
                    break;
                }
                let condition = editor.get_operand(select, 0);
                let conditions = edge_condition.into_iter().chain(self.iter_dominating_conditions(block));
                let outcome = evaluate_value(editor, conditions, condition);
                let Some(bits) = outcome.filter(|_| editor.get_type(condition) == Type::I1) else { break };
                editor.value_pool[pool_index] = editor.get_operand(select, if bits != 0 { 1 } else { 2 });
            }
        }
    }
}

/// Returns the bits of `value` if one of `conditions` implies them.
pub(super) fn evaluate_value(
    editor: &Editor,
    conditions: impl Iterator<Item = DominatingCondition> + Clone,
    value: Value,
) -> Option<u128> {
    let bits = conditions.clone().find_map(|known| editor.find_implied_value(known, value));
    bits.or_else(|| evaluate_icmp(editor, conditions, value).map(u128::from))
}

/// Returns the result of `inst` if it is a comparison that one of `conditions` implies.
#[inline]
pub(super) fn evaluate_icmp(
    editor: &Editor,
    mut conditions: impl Iterator<Item = DominatingCondition>,
    inst: Value,
) -> Option<bool> {
    let (Op::ICmp(predicate), &[left, right]) = (editor[inst].op, editor.get_operands(inst)) else { return None };
    conditions.find_map(|known| editor.evaluate_implied_icmp(known, predicate, left, right))
}
