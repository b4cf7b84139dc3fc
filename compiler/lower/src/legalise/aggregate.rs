//! First-class struct and array values.

use llc_backend::Address;
use llc_backend::repr::{self, Representation};
use llc_ir::Type;

use super::{CopyKind, Legaliser, Val};

impl Legaliser<'_> {
    /// Returns the type, byte offset and first part index of the member of `ty` at `path`.
    fn locate_member(&self, mut ty: Type, path: &[u32]) -> (Type, u64, usize) {
        let (mut offset, mut first_part, in_parts) = (0, 0, self.get_shape(ty) == Representation::Members);
        for &index in path {
            if in_parts {
                let preceding_members = repr::iter_members(self.builder.types, ty).take(index as usize);
                first_part += preceding_members
                    .map(|(member, _)| repr::count_parts(self.get_type_mapping(), member))
                    .sum::<usize>();
            }
            let (member, member_offset) =
                self.builder.types.get_member(ty, index.into()).expect("the verifier checks indices");
            (ty, offset) = (member, offset + member_offset);
        }
        (ty, offset, first_part)
    }

    pub fn extract_member(&mut self, aggregate: Val, path: &[u32]) -> Val {
        let (ty, offset, first_part) = self.locate_member(aggregate.ty, path);
        if self.get_shape(aggregate.ty) != Representation::Memory {
            return self.slice_parts(aggregate, ty, first_part);
        }
        let address = Address::from(aggregate.get_single_part()).add_offset(offset);
        if self.get_shape(ty) == Representation::Memory {
            Val::from_part(ty, self.builder.emit_address(address))
        } else {
            self.emit_typed_load(ty, address)
        }
    }

    /// `in_place` asserts that `aggregate` has no other uses, so its memory can be overwritten.
    pub fn insert_member(&mut self, aggregate: Val, path: &[u32], member: Val, in_place: bool) -> Val {
        let (_, offset, first_part) = self.locate_member(aggregate.ty, path);
        if self.get_shape(aggregate.ty) != Representation::Memory {
            return self.replace_parts(aggregate, first_part, member, false);
        }
        let copy =
            if in_place { aggregate } else { self.emit_typed_load(aggregate.ty, aggregate.get_single_part().into()) };
        self.emit_typed_store(member, Address::from(copy.get_single_part()).add_offset(offset));
        copy
    }

    /// Builds an aggregate of type `ty` by calling `create_member` with the type and index of each member.
    pub fn build_aggregate(&mut self, ty: Type, mut create_member: impl FnMut(&mut Self, Type, usize) -> Val) -> Val {
        let members = repr::iter_members(self.builder.types, ty).enumerate();
        if self.get_shape(ty) == Representation::Memory {
            return self.build_in_stack_slot(ty, |this, copy| {
                for (index, (member_type, offset)) in members {
                    let value = create_member(this, member_type, index);
                    this.emit_typed_store(value, copy.add_offset(offset));
                }
            });
        }
        let mut parts = repr::Parts::new();
        for (index, (member_type, _)) in members {
            let value = create_member(self, member_type, index);
            parts.extend(self.get_parts(value));
        }
        self.pack_parts(ty, &parts)
    }

    pub fn build_pair(&mut self, ty: Type, members: [Val; 2]) -> Val {
        self.build_aggregate(ty, |_, _, index| members[index])
    }

    pub fn allocate_typed_temporary(&mut self, ty: Type) -> Address {
        let size = self.builder.types.get_store_size(ty);
        self.builder.allocate_temporary(size, 16).into()
    }

    /// Allocates a stack slot for a memory-resident value of type `ty`, and calls `initialise` with its address.
    pub fn build_in_stack_slot(&mut self, ty: Type, initialise: impl FnOnce(&mut Self, Address)) -> Val {
        let size = self.builder.types.get_store_size(ty);
        let copy = self.builder.create_slot(size, 16).into();
        initialise(self, copy);
        Val::from_part(ty, self.builder.emit_address(copy))
    }

    pub(super) fn emit_zeroed_aggregate(&mut self, ty: Type) -> Val {
        self.build_in_stack_slot(ty, |this, copy| this.emit_aggregate_zero_fill(copy, ty))
    }

    pub fn emit_aggregate_zero_fill(&mut self, destination: Address, ty: Type) {
        self.emit_zero_fill(destination, self.builder.types.get_store_size(ty));
    }

    /// Copies a memory-resident aggregate of type `ty` from `source` to `destination`.
    pub fn emit_aggregate_copy(&mut self, destination: Address, source: Address, ty: Type, may_overlap: bool) {
        let kind = if may_overlap { CopyKind::Overlapping } else { CopyKind::Disjoint };
        self.emit_memory_copy(destination, source, self.builder.types.get_store_size(ty), kind);
    }
}
