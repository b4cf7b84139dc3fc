//! Lowers memory access instructions.

use cranelift_entity::EntityRef;
use llc_backend::clif::types;
use llc_backend::repr::{self, Representation};
use llc_ir::{MemoryAccess, Op, Ordering, RmwOp, Value};

use super::Translator;
use crate::legalise::{SegmentedAddress, Val};

impl Translator<'_> {
    /// Lowers the operand `pointer` to a segmented address.
    #[inline]
    pub fn lower_address(&mut self, pointer: Value) -> SegmentedAddress {
        let address = self.lower_raw_address(pointer);
        self.legaliser.emit_segmented_address(address, self.body.get_type(pointer))
    }

    /// `index` is the index of `inst` in its block.
    pub(super) fn lower_load(&mut self, inst: Value, access: MemoryAccess, index: usize) -> Val {
        let (ty, source) = (self.body.get_type(inst), self.lower_address(self.body.get_operands(inst)[0]));
        let address = self.legaliser.builder.assume_aligned(source.address, access.align.to_bytes());
        match access.ordering {
            _ if source.is_prefixed => self.legaliser.emit_segmented_load(ty, source),
            Ordering::NotAtomic if access.volatile => self.legaliser.emit_volatile_load(ty, address),
            Ordering::NotAtomic => match (self.uses[inst.index()].extension, ty.get_int_width()) {
                // Skipped with the single-pass allocator, where compile time has priority over code quality.
                (Some(signed), Some(bits @ (8 | 16 | 32))) if self.is_optimising() || self.cx.debug => Val::from_part(
                    ty,
                    self.legaliser.builder.emit_extending_load(repr::get_container_type(bits), address, signed),
                ),
                // Branching on a byte that was not stored as an `i1` is undefined behaviour, so the upper bits need not
                // be cleared.
                (_, Some(1)) if self.is_only_branched_on(inst) => {
                    Val::from_part(ty, self.legaliser.builder.emit_load(types::I8, address))
                }
                _ if !ty.is_scalar()
                    && self.legaliser.get_shape(ty) == Representation::Memory
                    && self.can_elide_load_copy(inst, index) =>
                {
                    Val::from_part(ty, self.legaliser.builder.emit_address(address))
                }
                _ => self.legaliser.emit_typed_load(ty, address),
            },
            _ => self.legaliser.emit_atomic_load(ty, address, access),
        }
    }

    fn is_only_branched_on(&self, inst: Value) -> bool {
        let terminator = self.body[self.block].get_terminator();
        self.uses[inst.index()].count == 1
            && self.body[terminator].op == Op::Branch
            && self.body.get_operands(terminator) == [inst]
    }

    pub(super) fn lower_store(&mut self, inst: Value, access: MemoryAccess) -> Val {
        let &[pointer, stored] = self.body.get_operands(inst) else { unreachable!("a store has two operands") };
        let destination = self.lower_address(pointer);
        self.legaliser.builder.assume_aligned(destination.address, access.align.to_bytes());
        if access.is_simple() && !destination.is_prefixed {
            self.lower_operand_store(stored, destination.address);
            return Val::VOID;
        }
        let value = self.lower_operand(stored);
        match access.ordering {
            ordering if destination.is_prefixed => {
                self.legaliser.emit_segmented_store(value, destination);
                self.legaliser.emit_fence(ordering, false);
            }
            Ordering::NotAtomic => self.legaliser.emit_volatile_store(value, destination.address),
            _ => self.legaliser.emit_atomic_store(value, destination.address, access),
        }
        Val::VOID
    }

    pub(super) fn lower_cmpxchg(&mut self, inst: Value, access: MemoryAccess) -> Val {
        let [pointer, expected, replacement] = self.lower_operands(inst);
        let address = self.legaliser.emit_flat_address(pointer);
        let outcome = self.legaliser.emit_cmpxchg(address, expected, replacement, access);
        self.legaliser.build_pair(self.body.get_type(inst), outcome)
    }

    pub(super) fn lower_atomic_rmw(&mut self, inst: Value, op: RmwOp, access: MemoryAccess) -> Val {
        let [pointer, operand] = self.lower_operands(inst);
        let address = self.legaliser.emit_flat_address(pointer);
        self.legaliser.builder.assume_aligned(address, access.align.to_bytes());
        self.legaliser.emit_atomic_rmw(op, address, operand, access)
    }
}
