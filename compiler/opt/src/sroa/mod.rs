//! Scalar replacement of aggregates (SROA): finds promotable allocas and splits each into partitions that are read and
//! written as a unit.

mod partitions;
mod register_pressure;

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use llc_ir::cfg::DominatorTree;
use llc_ir::{CallId, CastOp, DebugRecordKind, Intrinsic, NodeFlags, Op, ParamFlags, TailCallKind, Type, Types, Value};
use smallvec::SmallVec;

use self::partitions::get_split_mask;
use crate::editor::Editor;
use crate::effects::{is_mem_transfer, is_memset};

/// The maximum size of an alloca that is split. Its split offsets must fit in a `u128` bit set.
pub const MAX_SPLIT_BYTES: u64 = 128;
const MAX_DECLARATION_COUNT: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct AllocaId(u32);
entity_impl!(AllocaId);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum PromotionState {
    Promoted,
    /// Not promotable now, but may become promotable after further simplification.
    Deferred,
    Unpromotable,
}

pub struct AllocaInfo {
    size: u64,
    state: PromotionState,
    /// The type of the first access at offset 0.
    first_type: Option<Type>,
    /// Whether any access has a type other than `first_type` or a non-zero offset.
    needs_split: bool,
    is_copied: bool,
    /// Whether it is written outside the entry block.
    is_reassigned: bool,
    /// Bit `n` is set if a partition starts at offset `n`.
    split_offsets: u128,
    /// The index of its first byte in [`Sroa::type_hints`].
    first_hint_index: usize,
    /// The RPO indices of the first and last blocks that use the alloca.
    rpo_range: Option<(u32, u32)>,
    pub partitions: Range<usize>,
    /// The debug declaration records that refer to this alloca, each with its byte offset.
    pub declarations: SmallVec<(Value, u32), 1>,
}

#[derive(Clone, Copy)]
pub struct AllocaPartition {
    pub slot: AllocaId,
    pub offset: u32,
    pub size: u32,
    pub ty: Type,
}

/// A byte offset into an alloca.
#[derive(Clone, Copy)]
pub struct AllocaAddress {
    pub slot: AllocaId,
    pub offset: u32,
}

impl AllocaAddress {
    pub fn add_offset(self, byte_offset: u32) -> Self {
        Self { offset: self.offset + byte_offset, ..self }
    }
}

#[derive(Default)]
pub struct Sroa {
    pub allocas: PrimaryMap<AllocaId, AllocaInfo>,
    pub partitions: Vec<AllocaPartition>,
    addresses: SecondaryMap<Value, (PackedOption<AllocaId>, u32)>,
    accesses: Vec<(AllocaAddress, Type)>,
    copies: Vec<(AllocaAddress, AllocaAddress, u32)>,
    /// For each byte of an alloca that needs splitting, the narrowest type accessed at that offset.
    type_hints: Vec<Option<Type>>,
    /// The calls that are marked `tail` but receive a pointer to an alloca, which the marker forbids.
    pub invalid_tail_calls: Vec<CallId>,
    /// The reverse-postorder index of the current block.
    rpo_index: u32,
}

impl Sroa {
    /// Computes the promotion state of every alloca. If `preserve_debug_variables` is set, source variables stay in
    /// memory for the debugger.
    pub fn analyse_allocas(&mut self, editor: &Editor, cfg: &DominatorTree, preserve_debug_variables: bool) {
        self.allocas.clear();
        self.partitions.clear();
        self.accesses.clear();
        self.copies.clear();
        self.type_hints.clear();
        self.invalid_tail_calls.clear();
        self.addresses.clear();
        self.addresses.resize(editor.nodes.len());
        for (rpo_index, &block) in (0..).zip(cfg.order.get_reverse_postorder()) {
            self.rpo_index = rpo_index;
            for &inst in &editor[block].insts {
                self.visit_instruction(editor, inst, preserve_debug_variables);
            }
            for edge in &editor[block].edges {
                self.mark_escaped(&editor[edge.arguments], PromotionState::Deferred);
            }
        }
        self.limit_register_pressure(cfg);
        self.partition_allocas(editor.types);
    }

    pub fn has_promoted_allocas(&self) -> bool {
        self.allocas.values().any(|slot| slot.state == PromotionState::Promoted)
    }

    pub fn has_deferred_allocas(&self) -> bool {
        self.allocas.values().any(|slot| slot.state == PromotionState::Deferred)
    }

    #[inline]
    fn get_address(&self, pointer: Value) -> Option<AllocaAddress> {
        let (slot, offset) = self.addresses[pointer];
        Some(AllocaAddress { slot: slot.expand()?, offset })
    }

    /// Returns the address of `pointer` if it points into a promoted alloca.
    #[inline]
    pub fn get_promoted_address(&self, pointer: Value) -> Option<AllocaAddress> {
        self.get_address(pointer).filter(|address| self.allocas[address.slot].state == PromotionState::Promoted)
    }

    /// Returns the indices in [`Self::partitions`] of the partitions that overlap the `size` bytes at `address`.
    pub fn find_overlapping_partitions(&self, address: AllocaAddress, size: u32) -> Range<usize> {
        let index_range = self.allocas[address.slot].partitions.clone();
        let partitions = &self.partitions[index_range.clone()];
        let start = partitions.partition_point(|partition| partition.offset + partition.size <= address.offset);
        let end = partitions.partition_point(|partition| partition.offset < address.offset + size);
        index_range.start + start..index_range.start + if size == 0 { start } else { end }
    }

    fn visit_instruction(&mut self, editor: &Editor, inst: Value, preserve_debug_variables: bool) {
        let operands = editor.get_operands(inst);
        match editor[inst].op {
            Op::Alloca { .. } => self.add_alloca(editor, inst),
            Op::Offset(byte_offset) => self.record_derived_pointer(inst, operands[0], byte_offset),
            Op::Cast(CastOp::BitCast) if editor.get_type(inst).is_pointer() => {
                self.record_derived_pointer(inst, operands[0], 0)
            }
            Op::Load(access) if access.is_simple() => {
                self.record_access(editor.types, operands[0], editor.get_type(inst))
            }
            Op::Store(access) if access.is_simple() => {
                self.record_access(editor.types, operands[0], editor.get_type(operands[1]));
                self.record_write(operands[0]);
                self.mark_escaped(&operands[1..], PromotionState::Deferred);
            }
            Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {}
            Op::Intrinsic(intrinsic) if is_mem_transfer(intrinsic) || is_memset(intrinsic) => {
                self.visit_mem_intrinsic(editor, intrinsic, operands)
            }
            Op::Debug(_) if preserve_debug_variables => self.mark_escaped(operands, PromotionState::Unpromotable),
            Op::Debug(record) => {
                if editor[record].kind == DebugRecordKind::Declare
                    && let Some(address) = operands.first().and_then(|&pointer| self.get_address(pointer))
                    && self.allocas[address.slot].declarations.len() < MAX_DECLARATION_COUNT
                {
                    self.allocas[address.slot].declarations.push((inst, address.offset));
                }
            }
            Op::Call(call) | Op::Invoke(call) => {
                self.mark_escaped(operands, PromotionState::Unpromotable);
                if editor[call].tail == TailCallKind::Tail && self.has_alloca_argument(editor, call, operands) {
                    self.invalid_tail_calls.push(call);
                }
            }
            _ => self.mark_escaped(operands, PromotionState::Deferred),
        }
    }

    fn visit_mem_intrinsic(&mut self, editor: &Editor, intrinsic: Intrinsic, operands: &[Value]) {
        let [to, source, size, volatile] = [0, 1, 2, 3].map(|index| operands[index]);
        let splittable = editor.get_scalar_bits(volatile) == Some(0)
            && (is_mem_transfer(intrinsic) || editor.get_scalar_bits(source).is_some());
        let Some(size) = editor.get_scalar_bits(size).filter(|_| splittable) else {
            return self.mark_escaped(operands, PromotionState::Deferred);
        };
        let size = size.try_into().unwrap_or(u64::MAX);
        self.record_write(to);
        if let (Some(to), Some(from)) = (self.record_copy(to, size), self.record_copy(source, size)) {
            self.copies.push((to, from, size as u32));
        }
    }

    fn has_alloca_argument(&self, editor: &Editor, call: CallId, operands: &[Value]) -> bool {
        operands.iter().zip(&editor[editor[call].arguments]).any(|(&argument, attributes)| {
            self.get_address(argument).is_some() && !attributes.flags.contains(ParamFlags::BY_VAL)
        })
    }

    #[inline]
    fn record_write(&mut self, pointer: Value) {
        if let Some(address) = self.get_address(pointer) {
            self.allocas[address.slot].is_reassigned |= self.rpo_index > 0;
        }
    }

    fn add_alloca(&mut self, editor: &Editor, alloca: Value) {
        let Some(size) = editor.get_alloca_size(editor.types, alloca).filter(|&size| size <= i32::MAX as u64) else {
            return;
        };
        let is_swift_error = editor[alloca].flags.contains(NodeFlags::SWIFT_ERROR);
        let slot = self.allocas.push(AllocaInfo {
            size,
            state: if is_swift_error { PromotionState::Unpromotable } else { PromotionState::Promoted },
            first_type: None,
            needs_split: false,
            is_copied: false,
            is_reassigned: false,
            split_offsets: 0,
            first_hint_index: 0,
            rpo_range: None,
            partitions: 0..0,
            declarations: SmallVec::new(),
        });
        self.addresses[alloca] = (slot.into(), 0);
    }

    fn record_derived_pointer(&mut self, inst: Value, base: Value, byte_offset: i64) {
        let Some(AllocaAddress { slot, offset }) = self.get_address(base) else { return };
        match u64::from(offset).checked_add_signed(byte_offset).filter(|&offset| offset <= self.allocas[slot].size) {
            Some(offset) => self.addresses[inst] = (slot.into(), offset as u32),
            None => self.allocas[slot].state = PromotionState::Unpromotable,
        }
    }

    #[inline]
    fn mark_escaped(&mut self, values: &[Value], state: PromotionState) {
        for &value in values {
            if let Some(address) = self.get_address(value) {
                let slot = &mut self.allocas[address.slot];
                slot.state = slot.state.max(state);
            }
        }
    }

    /// Records a use of `size` bytes at `address`. Returns `address` if the alloca is still promotable.
    #[inline]
    fn record_use(&mut self, address: AllocaAddress, size: u64) -> Option<AllocaAddress> {
        let slot = &mut self.allocas[address.slot];
        if size > slot.size - u64::from(address.offset) {
            slot.state = slot.state.max(PromotionState::Deferred);
        }
        slot.rpo_range = Some((slot.rpo_range.map_or(self.rpo_index, |rpo_range| rpo_range.0), self.rpo_index));
        (slot.state == PromotionState::Promoted).then_some(address)
    }

    #[inline]
    fn record_access(&mut self, types: &Types, pointer: Value, ty: Type) {
        let Some(address) =
            self.get_address(pointer).and_then(|address| self.record_use(address, types.get_store_size(ty)))
        else {
            return;
        };
        let slot = &mut self.allocas[address.slot];
        let is_scalar_at_start = address.offset == 0 && !types.is_aggregate(ty);
        if !(is_scalar_at_start && *slot.first_type.get_or_insert(ty) == ty) && slot.require_split() {
            self.record_member_accesses(types, address, ty);
        }
    }

    fn record_member_accesses(&mut self, types: &Types, address: AllocaAddress, ty: Type) {
        if !types.is_aggregate(ty) {
            return self.accesses.push((address, ty));
        }
        for (_, member, offset) in iter_members(types, ty) {
            self.record_member_accesses(types, address.add_offset(offset), member);
        }
    }

    fn record_copy(&mut self, pointer: Value, size: u64) -> Option<AllocaAddress> {
        let address = self.record_use(self.get_address(pointer)?, size)?;
        let slot = &mut self.allocas[address.slot];
        slot.is_copied = true;
        slot.require_split().then(|| {
            slot.split_offsets |= get_split_mask(address.offset) | get_split_mask(address.offset + size as u32);
            address
        })
    }
}

impl AllocaInfo {
    /// Marks the alloca as needing a split, and returns whether it is still promotable.
    fn require_split(&mut self) -> bool {
        self.needs_split = true;
        if self.size > MAX_SPLIT_BYTES {
            self.state = PromotionState::Unpromotable;
        }
        self.state == PromotionState::Promoted
    }
}

/// Iterates over the index, type and byte offset of each non-zero-sized member of the small aggregate type `ty`.
pub fn iter_members(types: &Types, ty: Type) -> impl Iterator<Item = (u32, Type, u32)> {
    let count = if types.get_store_size(ty) == 0 { 0 } else { types.get_member_count(ty) };
    (0..count).filter_map(move |index| {
        let (member, offset) = types.get_member(ty, index)?;
        (types.get_store_size(member) > 0).then_some((index as u32, member, offset as u32))
    })
}
