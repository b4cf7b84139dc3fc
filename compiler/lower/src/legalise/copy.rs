//! Copies and fills of a constant size.

use llc_backend::Address;
use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::repr::{self, Parts};
use llc_ir::Type;
use smallvec::SmallVec;

use super::{Legaliser, Val};

/// The number of values that an inline copy of disjoint ranges keeps in registers.
const COPY_BATCH_SIZE: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CopyKind {
    /// The ranges are disjoint or equal.
    Disjoint,
    Overlapping,
}

impl Legaliser<'_> {
    /// Returns the size of the widest access that the subtarget allows at both addresses.
    pub(super) fn get_common_access_size(&self, first: Address, second: Address) -> u64 {
        self.builder.get_max_access_size(first).min(self.builder.get_max_access_size(second))
    }

    /// Calls `emit_accesses` with the accesses that cover `size` bytes at `addresses`, unless more than `max_count` of
    /// the widest ones are needed. If their alignment matters and is unknown, it is tested at run time, and `emit_loop`
    /// handles a misaligned address.
    fn try_emit_inline(
        &mut self,
        [first, second]: [Address; 2],
        (size, max_count): (u64, u64),
        emit_accesses: impl Fn(&mut Self, &[(u64, clif::Type)]),
        emit_loop: impl FnOnce(&mut Self, clif::Value),
    ) -> bool {
        let register_size = if self.builder.subtarget.avoids_vector_registers { 8 } else { 16 };
        let access_size = self.get_common_access_size(first, second).min(register_size);
        if size > max_count * access_size.max(8) {
            return false;
        }
        if access_size >= 8 || size <= 8 * access_size {
            emit_accesses(self, &self.plan_inline_accesses(size, access_size));
            return true;
        }
        let [first_bits, second_bits] = [first, second].map(|address| self.builder.emit_address(address));
        let bits = self.builder.ins().bor(first_bits, second_bits);
        let misalignment = self.builder.ins().band_imm_u(bits, 7);
        let [misaligned, aligned, done] = [(); 3].map(|()| self.builder.create_block());
        self.builder.ins().brif(misalignment, misaligned, &[], aligned, &[]);
        self.builder.switch_to_block(misaligned);
        let length = self.builder.emit_int_constant(types::I64, size as i64);
        emit_loop(self, length);
        self.builder.emit_jump(done, &[]);
        self.builder.switch_to_block(aligned);
        let assumptions = self.builder.alignment_assumptions.clone();
        [first, second].into_iter().for_each(|address| _ = self.builder.assume_aligned(address, 8));
        emit_accesses(self, &self.plan_inline_accesses(size, 8));
        self.builder.alignment_assumptions = assumptions;
        self.builder.emit_jump(done, &[]);
        self.builder.switch_to_block(done);
        true
    }

    /// Returns the offsets and types of accesses that cover `size` bytes. The last may overlap its predecessor, unless
    /// they are volatile or must be aligned.
    fn plan_inline_accesses(&self, size: u64, max_access_size: u64) -> SmallVec<(u64, clif::Type), 8> {
        let is_exact = self.builder.is_volatile || self.builder.subtarget.requires_alignment;
        let (mut accesses, mut offset) = (SmallVec::new(), 0);
        while offset < size {
            // A short tail uses a narrower access, so that store-to-load forwarding still applies to a later field
            // load.
            let limit = if is_exact { size - offset } else { (size - offset).next_power_of_two().min(size) };
            let access_size = 1 << limit.min(max_access_size).ilog2();
            let ty = if access_size == 16 { types::I8X16 } else { repr::get_container_type(8 * access_size as u32) };
            accesses.push((offset.min(size - access_size), ty));
            offset += access_size;
        }
        accesses
    }

    /// Copies `size` bytes without a call. Returns `false` if `size` exceeds the inline limit.
    pub fn try_emit_inline_copy(&mut self, destination: Address, source: Address, size: u64, kind: CopyKind) -> bool {
        let [max_count, _] = self.builder.subtarget.max_inline_store_counts;
        let emit_accesses = |this: &mut Self, accesses: &[(u64, clif::Type)]| {
            for batch in accesses.chunks(if kind == CopyKind::Disjoint { COPY_BATCH_SIZE } else { usize::MAX }) {
                let values: Parts =
                    batch.iter().map(|&(offset, ty)| this.builder.emit_load(ty, source.add_offset(offset))).collect();
                for (&(offset, _), value) in batch.iter().zip(values) {
                    this.builder.emit_store(value, destination.add_offset(offset));
                }
            }
        };
        self.try_emit_inline([destination, source], (size, max_count), emit_accesses, |this, length| {
            this.emit_copy_loop(destination.into(), source.into(), length, types::I8);
        })
    }

    pub fn emit_memory_copy(&mut self, destination: Address, source: Address, size: u64, kind: CopyKind) {
        if self.try_emit_inline_copy(destination, source, size, kind) {
            return;
        }
        let length = self.builder.emit_int_constant(types::I64, size as i64);
        if !self.can_call_libc {
            return self.emit_copy_loop(destination.into(), source.into(), length, get_loop_access_type(size));
        }
        let arguments = [self.builder.emit_address(destination), self.builder.emit_address(source), length];
        self.builder.emit_runtime_call(if kind == CopyKind::Disjoint { "memcpy" } else { "memmove" }, &arguments, &[]);
    }

    /// Fills `size` bytes with `byte`, without a call. Returns `false` if `size` exceeds the inline limit.
    pub fn try_emit_inline_fill(&mut self, destination: Address, byte: clif::Value, size: u64) -> bool {
        let [_, max_count] = self.builder.subtarget.max_inline_store_counts;
        let emit_accesses = |this: &mut Self, accesses: &[(u64, clif::Type)]| {
            for same_type in accesses.chunk_by(|first, second| first.1 == second.1) {
                let value = this.emit_byte_splat(same_type[0].1, byte);
                same_type
                    .iter()
                    .for_each(|&(offset, _)| this.builder.emit_store(value, destination.add_offset(offset)));
            }
        };
        self.try_emit_inline([destination; 2], (size, max_count), emit_accesses, |this, length| {
            this.emit_fill_loop(destination.into(), Val::from_part(Type::I8, byte), length, 1);
        })
    }

    pub fn emit_byte_splat(&mut self, ty: clif::Type, byte: clif::Value) -> clif::Value {
        let ones = u128::MAX / 0xff;
        match self.builder.get_int_constant(byte) {
            Some(byte) => self.builder.emit_constant(ty, ones * u128::from(byte)),
            None if ty.is_vector() => self.builder.ins().splat(ty, byte),
            None => {
                let (wide, ones) = (self.builder.emit_resize(ty, byte, false), self.builder.emit_constant(ty, ones));
                self.emit_word_multiply(wide, ones)
            }
        }
    }

    pub fn emit_zero_fill(&mut self, destination: Address, size: u64) {
        let zero = self.builder.emit_int_constant(types::I8, 0);
        if self.try_emit_inline_fill(destination, zero, size) {
            return;
        }
        let length = self.builder.emit_int_constant(types::I64, size as i64);
        if !self.can_call_libc {
            let access_type = get_loop_access_type(size);
            let zero = self.emit_zero(Type::get_int(access_type.bits()));
            return self.emit_fill_loop(destination.into(), zero, length, access_type.bytes().into());
        }
        let arguments = [self.builder.emit_address(destination), self.builder.emit_int_constant(types::I32, 0), length];
        self.builder.emit_runtime_call("memset", &arguments, &[]);
    }
}

/// Returns the widest integer type whose size divides `size`.
fn get_loop_access_type(size: u64) -> clif::Type {
    repr::get_container_type(8 << size.trailing_zeros().min(3))
}
