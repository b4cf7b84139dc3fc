//! SafeStack: the allocas whose accesses may overflow are on a second stack, away from return addresses and spills.

use cranelift_entity::EntityRef;
use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::{Address, Slot};
use llc_ir::{BlockId, FunctionFlags, Intrinsic, Op, OperatingSystem, ParamFlags, Type, Value};

use super::stack::{AllocaLayout, SlotGroup};
use super::{Binding, Translator};
use crate::legalise::CopyKind;

/// The offset of the unsafe stack pointer from the thread pointer on Android.
const ANDROID_POINTER_OFFSET: u64 = 0x48;
const STACK_ALIGNMENT: u64 = 16;

/// The values of the unsafe stack pointer are in stack slots, so that they survive a `longjmp`.
#[derive(Clone, Copy)]
pub(super) struct UnsafeFrame {
    callers_top: Slot,
    top: Slot,
    has_dynamic_allocas: bool,
}

impl Translator<'_> {
    /// Allocates the unsafe objects, and the canary above them. Returns the groups that remain on the ordinary stack.
    pub(super) fn lower_unsafe_frame<'g>(&mut self, allocas: &'g AllocaLayout) -> Vec<&'g SlotGroup> {
        if !self.global.attributes.flags.contains(FunctionFlags::SAFE_STACK) {
            return allocas.groups.iter().collect();
        }
        let (body, types, max_access_sizes) =
            (self.body, self.legaliser.builder.types, self.compute_max_access_sizes());
        let (mut unsafe_groups, safe_groups): (Vec<_>, Vec<_>) = allocas
            .groups
            .iter()
            .partition(|group| group.members.iter().any(|alloca| max_access_sizes[alloca.index()] > group.size));
        unsafe_groups.sort_by_key(|group| !group.has_array);
        let params = body[BlockId::ENTRY].params.iter().zip(&self.function.params);
        let unsafe_params =
            Vec::from_iter(params.filter(|(_, param)| param.attributes.flags.contains(ParamFlags::BY_VAL)).filter_map(
                |(&value, param)| {
                    let pointee = param.attributes.pointee.unwrap_or(Type::I8);
                    let (size, align) =
                        (types.get_alloc_size(pointee), param.attributes.align.unwrap_or(types.get_abi_align(pointee)));
                    (max_access_sizes[value.index()] > size).then_some((value, size, align))
                },
            ));
        let is_resumed =
            self.calls_returns_twice || body.blocks.keys().any(|block| super::find_landing_pad(body, block).is_some());
        if unsafe_groups.is_empty() && unsafe_params.is_empty() && !allocas.any_dynamic && !is_resumed {
            return safe_groups;
        }

        let pointer = self.lower_unsafe_stack_pointer();
        let builder = &mut self.legaliser.builder;
        let [callers_top, top] = [(); 2].map(|()| builder.create_slot(8, 8));
        let mut base = builder.emit_load(types::I64, pointer);
        builder.emit_store(base, callers_top.into());
        let alignments = unsafe_groups.iter().map(|group| group.align).chain(unsafe_params.iter().map(|param| param.2));
        if let Some(align) = alignments.max().map(|align| align.to_bytes()).filter(|&align| align > STACK_ALIGNMENT) {
            base = builder.ins().band_imm_s(base, -(align as i64));
        }
        let mut size = 0u64;
        let mut allocate = |byte_count: u64, align: u64| {
            size = size.saturating_add(byte_count).next_multiple_of(align);
            Address::from(base).add_offset(size.wrapping_neg())
        };
        let canary = self.needs_canary(allocas).then(|| allocate(8, 8));
        for group in unsafe_groups {
            let address = allocate(group.size, group.align.to_bytes());
            group.members.iter().for_each(|&alloca| self.bind_storage(alloca, address));
        }
        let copies = Vec::from_iter(
            unsafe_params.into_iter().map(|(param, size, align)| (param, size, allocate(size, align.to_bytes()))),
        );
        let new_top = self.legaliser.builder.emit_address(allocate(0, STACK_ALIGNMENT));
        self.legaliser.builder.emit_store(new_top, top.into());
        self.legaliser.builder.emit_store(new_top, pointer);
        self.unsafe_frame = Some(UnsafeFrame { callers_top, top, has_dynamic_allocas: allocas.any_dynamic });
        canary.into_iter().for_each(|address| self.lower_canary_initialisation(address));
        for (param, size, copy) in copies {
            let source = self.lower_raw_address(param);
            self.legaliser.emit_memory_copy(copy, source, size, CopyKind::Disjoint);
            self.bind_value(param, Binding::Address(copy));
        }
        safe_groups
    }

    /// Returns the size of the widest load or store through each value, or `u64::MAX` if it has another use.
    fn compute_max_access_sizes(&self) -> Vec<u64> {
        let (body, types) = (self.body, self.legaliser.builder.types);
        let mut sizes = vec![0; body.nodes.len()];
        let mut add_use = |value: &Value, size: u64| sizes[value.index()] = sizes[value.index()].max(size);
        for block in body.blocks.values() {
            for &inst in &block.insts {
                match (body[inst].op, body.get_operands(inst)) {
                    (Op::Debug(_) | Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), _) => {}
                    (Op::Load(_), [address]) => add_use(address, types.get_store_size(body.get_type(inst))),
                    (Op::Store(_), [address, stored]) => {
                        add_use(address, types.get_store_size(body.get_type(*stored)));
                        add_use(stored, u64::MAX);
                    }
                    (_, operands) => operands.iter().for_each(|operand| add_use(operand, u64::MAX)),
                }
            }
            block.edges.iter().flat_map(|edge| &body[edge.arguments]).for_each(|argument| add_use(argument, u64::MAX));
        }
        sizes
    }

    /// Returns the address of this thread's unsafe stack pointer.
    fn lower_unsafe_stack_pointer(&mut self) -> Address {
        let address = match self.cx.plan.unsafe_stack_pointer {
            _ if let OperatingSystem::Android { .. } = self.cx.options.get_operating_system(self.cx.module) => {
                Address::from(self.legaliser.emit_thread_pointer().get_single_part()).add_offset(ANDROID_POINTER_OFFSET)
            }
            Some(global) => self.lower_global_address(global, 0).into(),
            None => {
                self.legaliser
                    .builder
                    .report_unsupported("`safestack` requires a thread-local `__safestack_unsafe_stack_ptr`");
                Address::FRAME_RECORD
            }
        };
        self.legaliser.builder.assume_aligned(address, 8)
    }

    fn lower_unsafe_stack_update(&mut self, source: Slot) {
        let (pointer, top) =
            (self.lower_unsafe_stack_pointer(), self.legaliser.builder.emit_load(types::I64, source.into()));
        self.legaliser.builder.emit_store(top, pointer);
    }

    /// Frees the unsafe frames of the callees that an exception or a `longjmp` has left.
    pub fn lower_unsafe_stack_resumption(&mut self) {
        if let Some(frame) = self.unsafe_frame {
            self.lower_unsafe_stack_update(frame.top);
        }
    }

    pub(super) fn lower_unsafe_frame_exit(&mut self) {
        if let Some(frame) = self.unsafe_frame {
            self.lower_unsafe_stack_update(frame.callers_top);
        }
    }

    /// Returns the top of the stack that holds the dynamic allocas.
    pub fn lower_stack_top(&mut self) -> clif::Value {
        match self.unsafe_frame.filter(|frame| frame.has_dynamic_allocas) {
            Some(frame) => self.legaliser.builder.emit_load(types::I64, frame.top.into()),
            None => self.legaliser.builder.emit_stack_top(),
        }
    }

    /// `is_allocation` asserts that `top` is below the current top.
    pub fn lower_stack_top_update(&mut self, top: clif::Value, is_allocation: bool) {
        let Some(frame) = self.unsafe_frame.filter(|frame| frame.has_dynamic_allocas) else {
            return self.legaliser.builder.emit_stack_top_update(top, is_allocation);
        };
        self.legaliser.builder.emit_store(top, frame.top.into());
        self.lower_unsafe_stack_update(frame.top);
    }
}
