//! Memory accesses in segment-relative address spaces.

use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::repr::{Representation, split_into_accesses};
use llc_backend::{Address, Operation, Segment};
use llc_ir::{CastOp, Type};

use super::{Legaliser, Val};

/// An address, and whether accessing it requires a segment override prefix.
#[derive(Clone, Copy)]
pub struct SegmentedAddress {
    pub address: Address,
    pub is_prefixed: bool,
}

impl From<Address> for SegmentedAddress {
    fn from(address: Address) -> Self {
        Self { address, is_prefixed: false }
    }
}

impl Legaliser<'_> {
    /// Resolves `address` relative to the segment of the pointer type `pointer`.
    #[inline]
    pub fn emit_segmented_address(&mut self, address: Address, pointer: Type) -> SegmentedAddress {
        let segment = match pointer.get_address_space() {
            Some(0) | None => Segment::Flat,
            Some(address_space) => self.builder.target.get_segment(address_space),
        };
        match segment {
            Segment::Flat => address.into(),
            Segment::ThreadPointer => {
                let (base, offset) = (self.emit_thread_pointer(), self.builder.emit_address(address));
                Address::from(self.builder.ins().iadd(base.get_single_part(), offset)).into()
            }
            Segment::Prefixed => SegmentedAddress { address, is_prefixed: true },
        }
    }

    /// Converts `pointer` to a flat address, for an operation that cannot take a segment prefix.
    pub fn emit_flat_address(&mut self, pointer: Val) -> Address {
        let address = self.emit_cast(CastOp::AddrSpaceCast, pointer, Type::PTR).get_single_part().into();
        let segmented = self.emit_segmented_address(address, pointer.ty);
        if segmented.is_prefixed {
            let message = format!(
                "only loads, stores and copies support the pointer type `{}`",
                self.builder.types.display_type(pointer.ty)
            );
            self.builder.report_unsupported(message);
        }
        segmented.address
    }

    pub fn emit_thread_pointer(&mut self) -> Val {
        self.emit_target_operation(Operation::ThreadPointer, &[], Type::PTR, "the thread pointer")
    }

    pub fn emit_segmented_load(&mut self, ty: Type, source: SegmentedAddress) -> Val {
        if !source.is_prefixed {
            return self.emit_typed_load(ty, source.address);
        }
        let copy = self.allocate_typed_temporary(ty);
        self.emit_segmented_copy(copy.into(), source, ty);
        self.emit_typed_load(ty, copy)
    }

    pub fn emit_segmented_store(&mut self, value: Val, destination: SegmentedAddress) {
        if !destination.is_prefixed {
            return self.emit_typed_store(value, destination.address);
        }
        let copy = self.allocate_typed_temporary(value.ty);
        self.emit_typed_store(value, copy);
        self.emit_segmented_copy(destination, copy.into(), value.ty);
    }

    fn emit_segmented_copy(&mut self, destination: SegmentedAddress, source: SegmentedAddress, ty: Type) {
        let size = self.builder.types.get_store_size(ty);
        if self.get_shape(ty) == Representation::Memory {
            let length = self.builder.emit_int_constant(types::I64, size as i64);
            return self.emit_copy_loop(destination, source, length, types::I8);
        }
        for (offset, access_type) in split_into_accesses(size) {
            let [destination, source] = [destination, source]
                .map(|segmented| SegmentedAddress { address: segmented.address.add_offset(offset), ..segmented });
            self.emit_word_copy(destination, source, access_type);
        }
    }

    /// Copies `length` bytes in units of `access_type`. Iterates backwards if `destination` is above `source`, so the
    /// ranges may overlap.
    pub fn emit_copy_loop(
        &mut self,
        destination: SegmentedAddress,
        source: SegmentedAddress,
        length: clif::Value,
        access_type: clif::Type,
    ) {
        let [destination_start, source_start] =
            [destination, source].map(|segmented| self.builder.emit_address(segmented.address));
        let is_backward =
            self.builder.ins().icmp(clif::condcodes::IntCC::UnsignedGreaterThan, destination_start, source_start);
        let last = self.builder.ins().iadd_imm_s(length, -i64::from(access_type.bytes()));
        let align = self.get_common_access_size(destination.address, source.address).min(access_type.bytes().into());
        self.emit_offset_loop(length, access_type.bytes().into(), |this, offset| {
            let reversed_offset = this.builder.ins().isub(last, offset);
            let offset = this.builder.ins().select(is_backward, reversed_offset, offset);
            let [destination, source] =
                [(destination, destination_start), (source, source_start)].map(|(segmented, start)| SegmentedAddress {
                    address: this.builder.ins().iadd(start, offset).into(),
                    ..segmented
                });
            [destination, source]
                .iter()
                .for_each(|segmented| _ = this.builder.assume_aligned(segmented.address, align));
            this.emit_word_copy(destination, source, access_type);
        });
    }

    /// Stores `pattern` at each multiple of `stride` below `end`.
    pub fn emit_fill_loop(&mut self, destination: SegmentedAddress, pattern: Val, end: clif::Value, stride: u64) {
        let start = self.builder.emit_address(destination.address);
        let align = 1 << (self.builder.get_max_access_size(destination.address) | stride).trailing_zeros();
        self.emit_offset_loop(end, stride, |this, offset| {
            let address = this.builder.ins().iadd(start, offset).into();
            this.builder.assume_aligned(address, align);
            this.emit_segmented_store(pattern, SegmentedAddress { address, ..destination });
        });
    }

    pub fn emit_word_load(&mut self, source: SegmentedAddress, access_type: clif::Type) -> clif::Value {
        if source.is_prefixed {
            let pointer = self.builder.emit_address(source.address);
            self.emit_target_operation(
                Operation::SegmentLoad(access_type),
                &[pointer],
                Type::get_int(access_type.bits()),
                "a segment-relative load",
            )
            .get_single_part()
        } else {
            self.builder.emit_load(access_type, source.address)
        }
    }

    fn emit_word_copy(&mut self, destination: SegmentedAddress, source: SegmentedAddress, access_type: clif::Type) {
        let value = self.emit_word_load(source, access_type);
        if destination.is_prefixed {
            let pointer = self.builder.emit_address(destination.address);
            self.emit_target_operation(
                Operation::SegmentStore,
                &[pointer, value],
                Type::VOID,
                "a segment-relative store",
            );
        } else {
            self.builder.emit_store(value, destination.address);
        }
    }
}
