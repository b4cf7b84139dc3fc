//! Stack slots.

use rustc_hash::FxHashMap;

use crate::clif::{self, InstBuilder, types};
use crate::{Builder, ExternalReference, PatchSite};
use cranelift_codegen::isa::CallConv;

/// The maximum total size of the slots in one frame. Cranelift's limit is 1 GiB, including spills.
const MAX_SLOT_BYTES: u64 = (1 << 30) - (1 << 20);
/// The maximum total size of static allocas. Further allocas are allocated dynamically.
pub const MAX_STATIC_ALLOCA_BYTES: u64 = 1 << 29;

/// The size of the slot that [`Builder::get_scratch_slot`] returns.
const SCRATCH_BYTES: u64 = 64;

pub(crate) const OPERAND_SLOT_BYTES: u32 = 16;

/// Returns the first stack slot of every function. See [`Builder::get_operand_slot`].
pub(crate) fn get_operand_area() -> clif::StackSlot {
    clif::StackSlot::from_u32(0)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Fixed(clif::StackSlot),
    /// An offset from the frame pointer.
    FrameOffset(i32),
}

/// A base and an offset that can be folded into a memory access.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub base: AddressBase,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug)]
pub enum AddressBase {
    Value(clif::Value),
    Slot(Slot),
}

impl Address {
    /// The frame record: the caller's frame pointer, then the return address.
    pub const FRAME_RECORD: Self = Self { base: AddressBase::Slot(Slot::FrameOffset(0)), offset: 0 };
    pub const STACK_ARGUMENTS: Self = Self::FRAME_RECORD.add_offset(16);

    pub const fn add_offset(self, displacement: u64) -> Self {
        Self { offset: self.offset.wrapping_add(displacement as i64), ..self }
    }
}

impl From<clif::Value> for Address {
    fn from(value: clif::Value) -> Self {
        Self { base: AddressBase::Value(value), offset: 0 }
    }
}

impl From<Slot> for Address {
    fn from(slot: Slot) -> Self {
        Self { base: AddressBase::Slot(slot), offset: 0 }
    }
}

/// A pool of short-lived slots that are reused after release.
#[derive(Default)]
pub struct SlotPool {
    /// The free lists, keyed by size and alignment.
    free: FxHashMap<[u64; 2], Vec<Slot>>,
    allocated: Vec<([u64; 2], Slot)>,
}

impl SlotPool {
    pub fn allocate_slot(&mut self, builder: &mut Builder, size: u64, align: u64) -> Slot {
        let slot =
            self.free.get_mut(&[size, align]).and_then(Vec::pop).unwrap_or_else(|| builder.create_slot(size, align));
        self.allocated.push(([size, align], slot));
        slot
    }

    pub fn has_allocated_slots(&self) -> bool {
        !self.allocated.is_empty()
    }

    #[inline]
    pub fn release_all_slots(&mut self) {
        while let Some((size_and_align, slot)) = self.allocated.pop() {
            self.free.entry(size_and_align).or_default().push(slot);
        }
    }
}

#[derive(Default)]
pub struct Frame {
    /// Whether the stack pointer changes after the prologue.
    pub is_dynamic: bool,
    /// The alignment that the prologue gives the stack pointer, whatever its alignment on entry. Requires `is_dynamic`.
    pub realignment: Option<u32>,
    pub uses_frame_pointer: bool,
    /// Whether the scratch register is callee-saved, so that the prologue must not change it.
    pub preserves_scratch_register: bool,
    /// See [`Builder::allocate_temporary`].
    pub temporaries: SlotPool,
    pub(crate) slot_bytes: u64,
    pub(crate) scratch_slot: Option<Slot>,
    /// The results of [`Builder::emit_stack_pointer`].
    stack_pointers: rustc_hash::FxHashSet<clif::Value>,
}

impl Builder<'_> {
    /// Creates a stack slot. `align` is limited to 16 bytes.
    pub fn create_slot(&mut self, size: u64, align: u64) -> Slot {
        let align = if self.subtarget.requires_alignment && size >= 16 { 16 } else { align.clamp(8, 16) };
        let end = self.frame.slot_bytes.saturating_add(size);
        if end > MAX_SLOT_BYTES {
            self.report_unsupported("the stack frame of this function exceeds the limit of 1 GiB");
            return Slot::FrameOffset(0);
        }
        self.frame.slot_bytes = end.next_multiple_of(align);
        let data = clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, size as u32, align.ilog2() as u8);
        Slot::Fixed(self.func.create_sized_stack_slot(data))
    }

    /// Allocates a slot that is live only during the current IR instruction. Later instructions reuse it, so that the
    /// frame does not grow with each call.
    pub fn allocate_temporary(&mut self, size: u64, align: u64) -> Slot {
        let mut pool = std::mem::take(&mut self.frame.temporaries);
        let slot = pool.allocate_slot(self, size, align);
        self.frame.temporaries = pool;
        slot
    }

    /// Like [`Self::create_slot`], but supports any `align`.
    pub fn create_aligned_slot(&mut self, size: u64, align: u64) -> Address {
        self.allocate_aligned(Self::create_slot, size, align)
    }

    /// Like [`Self::allocate_temporary`], but supports any `align`.
    pub fn allocate_aligned_temporary(&mut self, size: u64, align: u64) -> Address {
        self.allocate_aligned(Self::allocate_temporary, size, align)
    }

    fn allocate_aligned(&mut self, allocate: fn(&mut Self, u64, u64) -> Slot, size: u64, align: u64) -> Address {
        if align <= 16 {
            return allocate(self, size, align).into();
        }
        let padded_slot = allocate(self, size.saturating_add(align - 16), 16).into();
        let pointer = self.emit_address(padded_slot);
        self.emit_align_up(pointer, align).into()
    }

    /// Returns the scratch slot if `size` fits in it, and otherwise a temporary slot.
    pub fn allocate_scratch(&mut self, size: u64) -> Address {
        if size <= SCRATCH_BYTES { self.get_scratch_slot() } else { self.allocate_temporary(size, 16).into() }
    }

    /// Returns the shared 64-byte slot for a value that is stored and immediately reloaded.
    pub fn get_scratch_slot(&mut self) -> Address {
        let slot = self.frame.scratch_slot.unwrap_or_else(|| self.create_slot(SCRATCH_BYTES, 16));
        self.frame.scratch_slot = Some(slot);
        slot.into()
    }

    /// Splits `address` into a base value and a displacement.
    #[inline]
    pub(crate) fn split_address(&mut self, address: Address) -> (clif::Value, i32) {
        let (base, offset) = match address.base {
            AddressBase::Value(value) => (value, address.offset),
            AddressBase::Slot(Slot::Fixed(slot)) => {
                let is_in_bounds = (0..i64::from(self.func.sized_stack_slots[slot].size)).contains(&address.offset);
                let folded_offset = if is_in_bounds { address.offset } else { 0 };
                (self.ins().stack_addr(types::I64, slot, folded_offset as i32), address.offset - folded_offset)
            }
            AddressBase::Slot(Slot::FrameOffset(offset)) => {
                let offset = address.offset.wrapping_add(offset.into());
                // The machine-code stage can address stack arguments without a frame pointer.
                self.frame.uses_frame_pointer |= offset < Address::STACK_ARGUMENTS.offset;
                (self.ins().get_frame_pointer(types::I64), offset)
            }
        };
        // Half of the `i32` range is reserved for the slot offset that Cranelift adds.
        if offset.unsigned_abs() < 1 << 30 { (base, offset as i32) } else { (self.ins().iadd_imm_s(base, offset), 0) }
    }

    pub fn emit_stack_pointer(&mut self) -> clif::Value {
        let site = ExternalReference::PatchSite(PatchSite::ReadStackPointer { skips_arguments: false });
        let pointer = self.emit_call(CallConv::SystemV, site, &[], &[types::I64])[0];
        self.frame.stack_pointers.insert(pointer);
        pointer
    }

    /// Returns the lowest allocated address of a dynamic frame. Only outgoing arguments are below it.
    pub fn emit_stack_top(&mut self) -> clif::Value {
        self.frame.is_dynamic = true;
        let site = ExternalReference::PatchSite(PatchSite::ReadStackPointer { skips_arguments: true });
        self.emit_call(CallConv::SystemV, site, &[], &[types::I64])[0]
    }

    /// `is_allocation` asserts that `top` is below the current stack top.
    pub fn emit_stack_top_update(&mut self, top: clif::Value, is_allocation: bool) {
        self.frame.is_dynamic = true;
        let probes = is_allocation && self.subtarget.probes_stack;
        let convention = if probes { CallConv::SystemV } else { CallConv::PreserveAll };
        self.emit_call(convention, ExternalReference::PatchSite(PatchSite::SetStackTop { probes }), &[top], &[]);
    }

    /// Returns the 16-byte slot `index` of the operand area, through which values pass between Cranelift's code and the
    /// next patch site. Each store or load must be of a whole register, so that the stage can replace it with a copy.
    pub fn get_operand_slot(&mut self, index: u32) -> Address {
        let area = &mut self.func.sized_stack_slots[get_operand_area()];
        area.size = area.size.max(OPERAND_SLOT_BYTES * (index + 1));
        Address::from(Slot::Fixed(get_operand_area())).add_offset((OPERAND_SLOT_BYTES * index).into())
    }

    pub fn get_first_operand_slot(&mut self) -> Slot {
        self.get_operand_slot(0);
        Slot::Fixed(get_operand_area())
    }

    pub fn is_stack_pointer(&self, value: clif::Value) -> bool {
        self.frame.stack_pointers.contains(&value)
    }

    pub fn emit_align_up(&mut self, value: clif::Value, align: u64) -> clif::Value {
        let biased = self.ins().iadd_imm_u(value, align as i64 - 1);
        self.ins().band_imm_s(biased, -(align as i64))
    }

    pub fn emit_address(&mut self, address: Address) -> clif::Value {
        match self.split_address(address) {
            (base, 0) => base,
            (base, offset) => self.ins().iadd_imm_s(base, i64::from(offset)),
        }
    }
}
