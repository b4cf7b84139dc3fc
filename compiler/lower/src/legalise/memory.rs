//! Loads and stores.

use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::repr::{self, Parts, Representation, split_into_accesses};
use llc_backend::{Address, Operation};
use llc_ir::Type;

use super::{Legaliser, Val, calc};

/// The size of the widest register of any target.
const MAX_SINGLE_ACCESS_BYTES: u64 = 64;

impl Legaliser<'_> {
    pub fn emit_typed_load(&mut self, ty: Type, address: Address) -> Val {
        match self.get_shape(ty) {
            Representation::Scalar(word) if u64::from(word.bits()) == self.builder.types.get_bit_width(ty) => {
                Val::from_part(ty, self.builder.emit_load(word, address))
            }
            // The byte may be uninitialised, and `or` with true must still produce 1.
            Representation::Scalar(word) if ty == Type::I1 => {
                Val::from_part(ty, calc!(self, emit_zext_in_reg({ self.builder.emit_load(word, address) }, 1)))
            }
            Representation::Simd { chunk, .. } if self.get_lane_width(ty) > 1 => {
                let size = self.builder.types.get_store_size(ty);
                let offsets = (0..size).step_by(16);
                let parts: Parts = offsets
                    .map(|offset| self.emit_chunk_load(chunk, address.add_offset(offset), size - offset))
                    .collect();
                self.pack_parts(ty, &parts)
            }
            Representation::Members | Representation::Empty => {
                let types = self.builder.types;
                self.build_aggregate(ty, |this, member, index| {
                    this.emit_typed_load(
                        member,
                        address.add_offset(types.get_member(ty, index as u64).map_or(0, |entry| entry.1)),
                    )
                })
            }
            Representation::Memory => {
                self.build_in_stack_slot(ty, |this, copy| this.emit_aggregate_copy(copy, address, ty, false))
            }
            _ => {
                let limbs = self.emit_limb_loads(address, self.builder.types.get_store_size(ty));
                self.join_limbs(ty, &limbs)
            }
        }
    }

    pub fn emit_typed_store(&mut self, value: Val, address: Address) {
        let size = self.builder.types.get_store_size(value.ty);
        match self.get_shape(value.ty) {
            Representation::Scalar(word) if u64::from(word.bytes()) == size => {
                self.builder.emit_store(value.get_single_part(), address)
            }
            Representation::Simd { .. } if self.get_lane_width(value.ty) > 1 => {
                for (offset, part) in (0..).step_by(16).zip(self.get_parts(value)) {
                    self.emit_partial_store(part, address.add_offset(offset), size - offset);
                }
            }
            Representation::Members | Representation::Empty => {
                for (index, (_, offset)) in (0..).zip(repr::iter_members(self.builder.types, value.ty)) {
                    let member = self.extract_member(value, &[index]);
                    self.emit_typed_store(member, address.add_offset(offset));
                }
            }
            Representation::Memory => {
                self.emit_aggregate_copy(address, value.get_single_part().into(), value.ty, false)
            }
            _ => {
                let limbs = self.split_into_limbs(value);
                self.emit_limb_stores(&limbs, address, size);
            }
        }
    }

    /// Loads exactly `size` bytes from `address` into `i64` limbs.
    pub fn emit_limb_loads(&mut self, address: Address, size: u64) -> Parts {
        let mut limbs = Parts::new();
        for (offset, ty) in split_into_accesses(size) {
            let piece = self.builder.emit_load(ty, address.add_offset(offset));
            let piece = self.builder.emit_resize(types::I64, piece, false);
            match limbs.last_mut().filter(|_| offset % 8 > 0) {
                Some(limb) => {
                    let shifted = self.builder.ins().ishl_imm_u(piece, (offset % 8 * 8) as i64);
                    *limb = self.builder.ins().bor(*limb, shifted);
                }
                None => limbs.push(piece),
            }
        }
        limbs
    }

    fn emit_limb_stores(&mut self, limbs: &[clif::Value], address: Address, size: u64) {
        for (offset, ty) in split_into_accesses(size) {
            let field = self.extract_bit_field(limbs, 8 * offset as u32, ty.bits());
            let piece = self.builder.emit_resize(ty, field, false);
            self.builder.emit_store(piece, address.add_offset(offset));
        }
    }

    /// Loads a vector of type `chunk`, reading at most `size` bytes.
    fn emit_chunk_load(&mut self, chunk: clif::Type, address: Address, size: u64) -> clif::Value {
        let (lane, words) = match size {
            16.. => return self.builder.emit_load(chunk, address),
            4 | 8 => {
                let float = if size == 4 { types::F32 } else { types::F64 };
                let lane = if self.builder.subtarget.folds_loads { float.as_int() } else { float };
                (lane, Parts::from([self.builder.emit_load(lane, address)]))
            }
            _ => (types::I64, self.emit_limb_loads(address, size)),
        };
        let part = self.build_chunk(repr::get_chunk_type(lane), &words);
        self.builder.emit_bitcast(chunk, part)
    }

    /// Loads a Cranelift value of type `ty`, reading at most its low `size` bytes.
    pub fn emit_partial_load(&mut self, ty: clif::Type, address: Address, size: u64) -> clif::Value {
        if ty.is_vector() {
            return self.emit_chunk_load(ty, address, size);
        }
        if u64::from(ty.bytes()) <= size {
            return self.builder.emit_load(ty, address);
        }
        let limb = self.emit_limb_loads(address, size)[0];
        let int = self.builder.emit_resize(ty.as_int(), limb, false);
        self.builder.emit_bitcast(ty, int)
    }

    /// Stores at most the low `size` bytes of `value`.
    pub fn emit_partial_store(&mut self, value: clif::Value, address: Address, size: u64) {
        if u64::from(self.builder.get_value_type(value).bytes()) <= size {
            return self.builder.emit_store(value, address);
        }
        if self.builder.get_value_type(value).is_vector() && matches!(size, 4 | 8) {
            let floats = self.builder.emit_bitcast(if size == 4 { types::F32X4 } else { types::F64X2 }, value);
            let lane = self.builder.ins().extractlane(floats, 0);
            return self.builder.emit_store(lane, address);
        }
        let words = self.split_into_words(value, size);
        let limbs: Parts = words.into_iter().map(|word| self.builder.emit_resize(types::I64, word, false)).collect();
        self.emit_limb_stores(&limbs, address, size);
    }

    /// Splits the low `size` bytes of `value` into integers of at most 8 bytes.
    pub fn split_into_words(&mut self, value: clif::Value, size: u64) -> Parts {
        if !self.builder.get_value_type(value).is_vector() {
            return Parts::from([self.emit_bitcast_to_int(value)]);
        }
        let pair = self.builder.emit_bitcast(types::I64X2, value);
        (0..size.min(16).div_ceil(8)).map(|lane| self.builder.ins().extractlane(pair, lane as u8)).collect()
    }

    /// Loads a value with one instruction if the target has one of that size.
    pub fn emit_volatile_load(&mut self, ty: Type, address: Address) -> Val {
        self.with_sequence_points(|this| {
            let copy =
                this.get_wide_access_buffer(ty).filter(|&copy| this.try_emit_single_access_copy(copy, address, ty));
            this.emit_typed_load(ty, copy.unwrap_or(address))
        })
    }

    /// Stores `value` with one instruction if the target has one of that size.
    pub fn emit_volatile_store(&mut self, value: Val, address: Address) {
        self.with_sequence_points(|this| {
            let is_stored = this.get_wide_access_buffer(value.ty).is_some_and(|copy| {
                this.emit_typed_store(value, copy);
                this.try_emit_single_access_copy(address, copy, value.ty)
            });
            if !is_stored {
                this.emit_typed_store(value, address);
            }
        })
    }

    /// Returns a temporary for a scalar or vector of type `ty`, if Cranelift would access it in several parts.
    fn get_wide_access_buffer(&mut self, ty: Type) -> Option<Address> {
        let size = self.builder.types.get_store_size(ty);
        let is_split = match self.get_shape(ty) {
            Representation::Simd { .. } if self.get_lane_width(ty) > 1 => size > 16,
            _ => size > 8 && !self.builder.types.is_aggregate(ty),
        };
        (is_split && size <= MAX_SINGLE_ACCESS_BYTES).then(|| self.allocate_typed_temporary(ty))
    }

    fn try_emit_single_access_copy(&mut self, destination: Address, source: Address, ty: Type) -> bool {
        if self.get_common_access_size(destination, source) < 8 {
            return false;
        }
        let operation = Operation::SingleAccessCopy { size: self.builder.types.get_store_size(ty) };
        let pointers = [destination, source].map(|address| self.builder.emit_address(address));
        self.builder.target.emit_operation(&mut self.builder, operation, &pointers).is_some()
    }

    /// Surrounds the code that `access` emits with sequence points, so that Cranelift does not merge it with adjacent
    /// instructions.
    pub fn with_sequence_points<T>(&mut self, access: impl FnOnce(&mut Self) -> T) -> T {
        self.builder.ins().sequence_point();
        let was_volatile = std::mem::replace(&mut self.builder.is_volatile, true);
        let result = access(self);
        self.builder.is_volatile = was_volatile;
        self.builder.ins().sequence_point();
        result
    }
}
