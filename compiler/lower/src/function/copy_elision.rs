//! Elides copies of large vectors and memory-resident aggregates. Otherwise a chain of insertions would be quadratic,
//! and a `load` and `store` of a large array would need a stack temporary of the same size.

use cranelift_entity::EntityRef;
use llc_backend::repr::Representation;
use llc_ir::cfg::count_preceding_loop_headers;
use llc_ir::{Op, Value};

use super::Translator;

/// The number of instructions after a load that are scanned for its uses. It is below the saturation limit of the use
/// count.
const MAX_USE_DISTANCE: usize = 100;

impl Translator<'_> {
    /// Returns whether the `insertelement` `inst` may overwrite the parts of its operand, because that has no other
    /// uses.
    pub(super) fn can_update_vector_in_place(&self, inst: Value) -> bool {
        let source = self.body.get_operands(inst)[0];
        self.body[source].op == Op::InsertElement && self.uses[source.index()].count == 1
    }

    /// Returns whether the `insertvalue` `inst` may overwrite the memory of its operand, because that has no other
    /// uses.
    pub(super) fn can_update_aggregate_in_place(&mut self, inst: Value) -> bool {
        let (body, order, source) = (self.body, self.order, self.body.get_operands(inst)[0]);
        match body[source].op {
            // Each use of these constants materialises a separate copy.
            Op::Undef | Op::Zero | Op::Aggregate => true,
            Op::InsertValue(_) if self.uses[source.index()].count == 1 && !self.calls_returns_twice => {
                // With no loop header between them, `source` is re-executed before each execution of `inst`.
                let header_counts =
                    self.loop_header_counts.get_or_insert_with(|| count_preceding_loop_headers(body, order));
                header_counts[source.index()] == header_counts[inst.index()]
            }
            _ => false,
        }
    }

    /// Returns whether all uses of the aggregate `load` precede any write to memory, so that it needs no copy. `index`
    /// is the index of `load` in its block.
    pub(super) fn can_elide_load_copy(&self, load: Value, index: usize) -> bool {
        let (body, mut remaining_uses) = (self.body, self.uses[load.index()].count);
        let following_insts =
            body[self.block].insts[index + 1..].iter().filter(|&&inst| !matches!(body[inst].op, Op::Debug(_)));
        for &inst in following_insts.take(MAX_USE_DISTANCE) {
            match (body[inst].op, body.get_operands(inst)) {
                _ if remaining_uses == 0 => break,
                (Op::Store(access), &[_, stored]) => {
                    return access.is_simple() && stored == load && remaining_uses == 1;
                }
                (Op::ExtractValue(_), &[source])
                    if source == load && self.legaliser.get_shape(body.get_type(inst)) != Representation::Memory =>
                {
                    remaining_uses -= 1;
                }
                (Op::Load(access), _) if access.is_simple() => {}
                (Op::ExtractValue(_) | Op::Offset(_) | Op::Index { .. } | Op::Cast(_) | Op::Binary(_), _) => {}
                _ => return false,
            }
        }
        remaining_uses == 0
    }
}
