//! Memory accesses on a subtarget that `requires_alignment`. An access that may be misaligned is split.

use super::Builder;
use crate::clif::{self, InstBuilder, types};
use crate::{Address, AddressBase, Slot, repr};

/// The size of the widest access.
const MAX_ALIGNMENT: u64 = 16;

/// `base + offset` is a multiple of `align`.
#[derive(Clone, Copy)]
pub struct AlignmentAssumption {
    base: clif::Value,
    offset: i64,
    align: u64,
}

impl Builder<'_> {
    /// Asserts that `address` is a multiple of `align`, until `alignment_assumptions` is cleared. Returns `address`.
    #[inline]
    pub fn assume_aligned(&mut self, address: Address, align: u64) -> Address {
        if self.subtarget.requires_alignment
            && let AddressBase::Value(base) = address.base
        {
            self.alignment_assumptions.push(AlignmentAssumption { base, offset: address.offset, align });
        }
        address
    }

    /// Returns the size of the widest access that the subtarget allows at `address`.
    #[inline]
    pub fn get_max_access_size(&self, address: Address) -> u64 {
        if self.subtarget.requires_alignment { self.compute_alignment(address) } else { MAX_ALIGNMENT }
    }

    fn compute_alignment(&self, address: Address) -> u64 {
        let add_offset = |align: u64, offset: i64| 1 << (align | offset as u64 | MAX_ALIGNMENT).trailing_zeros();
        match address.base {
            AddressBase::Slot(Slot::Fixed(slot)) => {
                add_offset(1 << self.func.sized_stack_slots[slot].align_shift, address.offset)
            }
            AddressBase::Slot(Slot::FrameOffset(offset)) => {
                add_offset(MAX_ALIGNMENT, address.offset.wrapping_add(offset.into()))
            }
            AddressBase::Value(base) => {
                let assumptions =
                    self.alignment_assumptions.iter().rev().take(4).filter(|assumption| assumption.base == base);
                assumptions
                    .map(|assumption| add_offset(assumption.align, address.offset.wrapping_sub(assumption.offset)))
                    .max()
                    .unwrap_or(1)
            }
        }
    }

    #[inline]
    pub(super) fn must_split_access(&self, ty: clif::Type, address: Address) -> bool {
        self.subtarget.requires_alignment && u64::from(ty.bytes()) > self.compute_alignment(address)
    }

    #[cold]
    pub(super) fn emit_split_load(&mut self, ty: clif::Type, address: Address) -> clif::Value {
        let half = repr::get_container_type(ty.bits() / 2);
        let [low, high] = [0, half.bytes()].map(|offset| self.emit_load(half, address.add_offset(offset.into())));
        let bits = if ty.is_vector() {
            let vector = self.ins().scalar_to_vector(types::I64X2, low);
            self.ins().insertlane(vector, high, 1)
        } else {
            let [low, high] = [low, high].map(|word| self.ins().uextend(ty.as_int(), word));
            let high = self.ins().ishl_imm_u(high, i64::from(half.bits()));
            self.ins().bor(low, high)
        };
        self.emit_bitcast(ty, bits)
    }

    #[cold]
    pub(super) fn emit_split_store(&mut self, value: clif::Value, address: Address) {
        let ty = self.get_value_type(value);
        let half = repr::get_container_type(ty.bits() / 2);
        let halves = if ty.is_vector() {
            let vector = self.emit_bitcast(types::I64X2, value);
            [0, 1].map(|lane| self.ins().extractlane(vector, lane))
        } else {
            let low = self.emit_bitcast(ty.as_int(), value);
            let high = self.ins().ushr_imm_u(low, i64::from(half.bits()));
            [low, high].map(|word| self.ins().ireduce(half, word))
        };
        for (offset, word) in [0, half.bytes()].into_iter().zip(halves) {
            self.emit_store(word, address.add_offset(offset.into()));
        }
    }
}
