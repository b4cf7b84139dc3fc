//! Splits each promoted alloca at the boundaries of its accesses and copies, and assigns a type to each partition.

use llc_ir::{Type, Types};

use super::{AllocaAddress, AllocaId, AllocaPartition, PromotionState, Sroa};

/// Above this partition count, copying each partition is slower than a memory copy.
const MAX_COPIED_PARTITION_COUNT: usize = 20;
const MAX_SPLIT_LANES: u32 = 4;
const MAX_PROPAGATION_ITERATIONS: usize = 4;

impl Sroa {
    pub(super) fn partition_allocas(&mut self, types: &Types) {
        self.split_at_accesses(types);
        self.propagate_splits_through_copies(types);
        if self.split_vectors_into_lanes(types) {
            self.propagate_splits_through_copies(types);
        }
        for slot in self.allocas.keys() {
            self.build_partitions(types, slot);
        }
        self.reject_unsplittable_accesses(types);
    }

    fn split_at_accesses(&mut self, types: &Types) {
        for (id, slot) in
            self.allocas.iter_mut().filter(|(_, slot)| slot.needs_split && slot.state == PromotionState::Promoted)
        {
            slot.first_hint_index = self.type_hints.len();
            self.type_hints.resize(slot.first_hint_index + slot.size as usize, None);
            self.accesses.extend(slot.first_type.map(|ty| (AllocaAddress { slot: id, offset: 0 }, ty)));
        }
        for &(address, ty) in &self.accesses {
            let slot = &mut self.allocas[address.slot];
            let size = types.get_store_size(ty) as u32;
            // Integer types are widened to their store size, because a partition must preserve every bit copied into
            // it.
            let ty = if ty.is_int() { Type::get_int(8 * size) } else { ty };
            let lane = types.get_lane_type(ty);
            let is_byte_representable =
                ty == Type::PTR || !lane.is_pointer() && types.get_bit_width(lane).is_multiple_of(8);
            if !is_byte_representable || size == 0 {
                slot.state = PromotionState::Unpromotable;
            }
            if slot.state == PromotionState::Promoted {
                slot.split_offsets |= get_split_mask(address.offset) | get_split_mask(address.offset + size);
                update_type_hint(types, &mut self.type_hints[slot.first_hint_index + address.offset as usize], ty);
            }
        }
    }

    /// Propagates split offsets between the source and destination of each copy, so that partitions are copied as a
    /// unit.
    fn propagate_splits_through_copies(&mut self, types: &Types) {
        let Self { allocas: slots, copies, type_hints, .. } = self;
        copies.retain(|&(to, from, size)| {
            size > 0 && [to, from].iter().all(|end| slots[end.slot].state == PromotionState::Promoted)
        });
        for _ in 0..MAX_PROPAGATION_ITERATIONS {
            let mut changed = false;
            let forward = copies.iter().map(|&(to, from, size)| (to, from, size));
            let backward = copies.iter().rev().map(|&(to, from, size)| (from, to, size));
            for (to, from, size) in forward.chain(backward) {
                let mut split_offsets =
                    (slots[from.slot].split_offsets >> from.offset) & get_split_mask(size).wrapping_sub(1);
                changed |= (split_offsets << to.offset) & !slots[to.slot].split_offsets != 0;
                slots[to.slot].split_offsets |= split_offsets << to.offset;
                while split_offsets != 0 {
                    let split_offset = split_offsets.trailing_zeros();
                    split_offsets &= split_offsets - 1;
                    if let Some(ty) =
                        type_hints[slots[from.slot].first_hint_index + (from.offset + split_offset) as usize]
                    {
                        changed |= update_type_hint(
                            types,
                            &mut type_hints[slots[to.slot].first_hint_index + (to.offset + split_offset) as usize],
                            ty,
                        );
                    }
                }
            }
            if !changed {
                break;
            }
        }
    }

    /// Splits each short vector access at every lane if another access splits it. Returns whether there is any.
    fn split_vectors_into_lanes(&mut self, types: &Types) -> bool {
        let mut changed = false;
        for &(address, ty) in &self.accesses {
            let (slot, size) = (&mut self.allocas[address.slot], types.get_store_size(ty) as u32);
            let Some((lane_type, lanes)) = types.as_vector(ty).filter(|_| is_splittable_vector(types, ty)) else {
                continue;
            };
            let inner_splits = slot.split_offsets.unbounded_shr(address.offset) & get_split_mask(size).wrapping_sub(2);
            if slot.state == PromotionState::Promoted && inner_splits != 0 {
                for offset in (0..lanes).map(|lane| address.offset + lane * size / lanes) {
                    slot.split_offsets |= get_split_mask(offset);
                    update_type_hint(types, &mut self.type_hints[slot.first_hint_index + offset as usize], lane_type);
                }
                changed = true;
            }
        }
        changed
    }

    fn build_partitions(&mut self, types: &Types, id: AllocaId) {
        let slot = &mut self.allocas[id];
        if slot.state != PromotionState::Promoted {
            return;
        }
        let start = self.partitions.len();
        let create_partition =
            |offset, ty| AllocaPartition { slot: id, offset, size: types.get_store_size(ty) as u32, ty };
        if !slot.needs_split {
            self.partitions.extend(slot.first_type.map(|ty| create_partition(0, ty)));
        }
        let mut offset = 0;
        while slot.needs_split && offset < slot.size as u32 {
            let available_bytes = ((slot.split_offsets >> offset) & !1).trailing_zeros().min(slot.size as u32 - offset);
            let hint = self.type_hints[slot.first_hint_index + offset as usize]
                .filter(|&ty| types.get_store_size(ty) == available_bytes.into());
            let partition =
                create_partition(offset, hint.unwrap_or_else(|| get_widest_aligned_int(offset, available_bytes)));
            self.partitions.push(partition);
            offset += partition.size;
        }
        if slot.is_copied && self.partitions.len() - start > MAX_COPIED_PARTITION_COUNT {
            slot.state = PromotionState::Unpromotable;
            self.partitions.truncate(start);
        }
        slot.partitions = start..self.partitions.len();
    }

    /// Rejects allocas with a wide access that spans partitions. Combining partitions requires shifts, which are
    /// efficient only for scalars of up to 64 bits and `i128`.
    fn reject_unsplittable_accesses(&mut self, types: &Types) {
        for &(address, ty) in &self.accesses {
            let size = types.get_store_size(ty) as u32;
            let is_split_at =
                |offset: u32| self.allocas[address.slot].split_offsets & get_split_mask(address.offset + offset) != 0;
            let splittable = match types.as_vector(ty) {
                Some((_, lanes)) => {
                    is_splittable_vector(types, ty) && (0..lanes).all(|lane| is_split_at(lane * size / lanes))
                }
                None => types.get_bit_width(ty) <= 64 || ty == Type::I128,
            };
            if !splittable && self.find_overlapping_partitions(address, size).len() > 1 {
                self.allocas[address.slot].state = PromotionState::Unpromotable;
            }
        }
    }
}

fn is_splittable_vector(types: &Types, ty: Type) -> bool {
    types.as_vector(ty).is_some_and(|(lane_type, lanes)| {
        lanes <= MAX_SPLIT_LANES
            && matches!(types.get_bit_width(lane_type), 8 | 16 | 32 | 64)
            && !lane_type.is_pointer()
    })
}

/// Returns the bit set for a split at `offset`. It is empty for `MAX_SPLIT_BYTES`, which is always an end offset.
pub(super) fn get_split_mask(offset: u32) -> u128 {
    1u128.checked_shl(offset).unwrap_or(0)
}

/// Sets `hint` to `ty` if `hint` is `None` or wider than `ty`. Returns whether `hint` changed.
fn update_type_hint(types: &Types, hint: &mut Option<Type>, ty: Type) -> bool {
    let is_narrower = hint.is_none_or(|old| types.get_store_size(ty) < types.get_store_size(old));
    if is_narrower {
        *hint = Some(ty);
    }
    is_narrower
}

/// Returns the widest integer type of at most 64 bits that fits in `available_bytes` and is aligned at `offset`.
fn get_widest_aligned_int(offset: u32, available_bytes: u32) -> Type {
    Type::get_int(8 << available_bytes.ilog2().min((offset | 8).trailing_zeros()))
}
