//! Folds accesses to the members of aggregates and the lanes of vectors.

use llc_ir::{IndexRange, Op, Type, Value};

use crate::editor::Editor;

/// The maximum length of an insertion chain that is searched.
const MAX_INSERTION_DEPTH: usize = 32;
const MAX_SPLAT_LANE_COUNT: u32 = 64;

impl Editor<'_> {
    pub(super) fn fold_extract_value(&mut self, mut aggregate: Value, mut path: IndexRange, ty: Type) -> Option<Value> {
        for _ in 0..MAX_INSERTION_DEPTH {
            let (next, consumed) = match (self[aggregate].op, self[path].first()) {
                (_, None) => return Some(aggregate),
                (Op::Undef, _) => return Some(self.get_undef(ty)),
                (Op::Zero, _) if ty.is_scalar() => return Some(self.get_literal(ty, 0)),
                (Op::Aggregate, Some(&index)) => (self.get_operand(aggregate, index as usize), 1),
                (Op::InsertValue(insert_path), _) if self[path].starts_with(&self[insert_path]) => {
                    (self.get_operand(aggregate, 1), insert_path.len)
                }
                (Op::InsertValue(insert_path), _) if !self[insert_path].starts_with(&self[path]) => {
                    (self.get_operand(aggregate, 0), 0)
                }
                (Op::Intrinsic(intrinsic), Some(&index)) => {
                    return self.fold_overflow_result(aggregate, intrinsic, index == 1);
                }
                _ => return None,
            };
            aggregate = next;
            path = IndexRange { start: path.start + consumed, len: path.len - consumed };
        }
        None
    }

    /// Returns `x` if the insertion completes a pair of the two members of `x`.
    pub(super) fn fold_rebuilt_pair(&self, partial: Value, member: Value, path: IndexRange, ty: Type) -> Option<Value> {
        let Op::InsertValue(first_path) = self[partial].op else { return None };
        let find_source = |member: Value, path: IndexRange| match self[member].op {
            Op::ExtractValue(source_path) if self[source_path] == self[path] && path.len == 1 => {
                Some(self.get_operand(member, 0))
            }
            _ => None,
        };
        let source = find_source(member, path).filter(|&source| self.get_type(source) == ty)?;
        (self.types.get_member_count(ty) == 2
            && self[first_path] != self[path]
            && find_source(self.get_operand(partial, 1), first_path)? == source)
            .then_some(source)
    }

    /// Returns a splat if `inst` ends a chain that inserts one value into each lane in order.
    pub(super) fn fold_inserted_splat(&mut self, inst: Value) -> Option<Value> {
        let (ty, element) = (self.get_type(inst), self.get_operand(inst, 1));
        let lane_count = self.types.as_vector(ty)?.1;
        (2..=MAX_SPLAT_LANE_COUNT).contains(&lane_count).then_some(())?;
        (0..lane_count).rev().try_fold(inst, |vector, lane| match (self[vector].op, self.get_operands(vector)) {
            (Op::InsertElement, &[source, other, index]) => {
                (other == element && self.get_scalar_bits(index) == Some(lane.into())).then_some(source)
            }
            _ => None,
        })?;
        Some(self.emit_splat(element, ty))
    }

    /// Broadcasts `lane` to the vector type `ty`.
    pub fn emit_splat(&mut self, lane: Value, ty: Type) -> Value {
        if self.get_scalar_bits(lane).is_some() {
            return self.get_compound_constant(Op::Splat, ty, &[lane]);
        }
        let (undef, zero) = (self.get_undef(ty), self.get_literal(Type::I64, 0));
        let lane_count = self.types.as_vector(ty).map_or(0, |vector| vector.1);
        let inserted = self.emit_instruction(Op::InsertElement, ty, &[undef, lane, zero]);
        let mask = self.add_indices(&vec![0; lane_count as usize]);
        self.emit_instruction(Op::Shuffle(mask), ty, &[inserted, undef])
    }

    pub(super) fn fold_extract_element(&mut self, mut vector: Value, index: Value, ty: Type) -> Option<Value> {
        let lanes = self.types.as_vector(self.get_type(vector))?.1;
        let lane = self.get_scalar_bits(index).filter(|&lane| lane < lanes.into())?;
        for _ in 0..MAX_INSERTION_DEPTH {
            match (self[vector].op, self.get_operands(vector)) {
                (Op::InsertElement, &[_, element, index]) if self.get_scalar_bits(index) == Some(lane) => {
                    return Some(element);
                }
                (Op::InsertElement, &[source, _, index]) if self.get_scalar_bits(index).is_some() => vector = source,
                (Op::Aggregate, elements) => return Some(elements[lane as usize]),
                (Op::Splat, &[element]) => return Some(element),
                (Op::Zero, _) => return Some(self.get_literal(ty, 0)),
                (Op::Undef, _) => return Some(self.get_undef(ty)),
                _ => break,
            }
        }
        None
    }
}
