//! Stack allocation for static and dynamic allocas.

use cranelift_entity::EntityRef;
use llc_backend::{Address, MAX_STATIC_ALLOCA_BYTES};
use llc_ir::cfg::{BlockOrder, find_blocks_in_cycles};
use llc_ir::{Align, BlockId, Body, Compound, Convention, Global, Module, Op, OptLevel, Type, Types, Value};

use super::{Binding, FunctionInfo, Translator, stack_colouring};
use crate::Context;
use crate::legalise::{Val, calc};

/// The total size of the allocas outside the entry block that take stack space even if they do not execute.
const MAX_CONDITIONAL_ALLOCA_BYTES: u64 = 64;

/// Allocas with disjoint live ranges that share one stack slot.
pub(super) struct SlotGroup {
    pub members: smallvec::SmallVec<Value, 1>,
    pub size: u64,
    pub align: Align,
    pub has_array: bool,
}

pub(super) struct AllocaLayout {
    pub groups: Vec<SlotGroup>,
    pub any_dynamic: bool,
}

impl AllocaLayout {
    /// An alloca is assigned a static slot if its size is constant, it executes at most once, and the size limits are not
    /// exceeded.
    pub fn compute_layout(cx: &Context, body: &Body, order: &BlockOrder, info: &FunctionInfo) -> Self {
        let types = &cx.module.types;
        let in_loop =
            info.allocas.iter().any(|entry| entry.0 != BlockId::ENTRY).then(|| find_blocks_in_cycles(body, order));
        let (mut groups, mut total_size) = (Vec::with_capacity(info.allocas.len()), 0u64);
        let mut conditional_size = 0;
        for &(block, alloca) in &info.allocas {
            let Op::Alloca { element, align } = body[alloca].op else { continue };
            let may_repeat = block != BlockId::ENTRY
                && (info.calls_returns_twice || in_loop.as_ref().is_some_and(|all| all[block.index()]));
            let fits = |size: &u64| {
                total_size.saturating_add(*size).saturating_add(align.to_bytes()) < MAX_STATIC_ALLOCA_BYTES
                    && (block == BlockId::ENTRY || conditional_size + size <= MAX_CONDITIONAL_ALLOCA_BYTES)
            };
            if let Some(size) = body.get_alloca_size(types, alloca).filter(fits).filter(|_| !may_repeat) {
                conditional_size += if block == BlockId::ENTRY { 0 } else { size };
                total_size += size + align.to_bytes();
                let has_array = size > types.get_alloc_size(element) || contains_array(types, element);
                // Distinct allocas have distinct addresses, even if their size is zero.
                groups.push(SlotGroup { members: [alloca].into(), size: size.max(1), align, has_array });
            }
        }
        let any_dynamic = groups.len() < info.allocas.len();
        if !info.calls_returns_twice && cx.options.level != OptLevel::None {
            stack_colouring::colour_stack_slots(body, order, &mut groups);
        }
        Self { groups, any_dynamic }
    }
}

/// Conservatively returns `true` for a struct that exceeds `MAX_DEPTH` or `MAX_FIELD_COUNT`.
fn contains_array(types: &Types, ty: Type) -> bool {
    const MAX_DEPTH: u32 = 3;
    const MAX_FIELD_COUNT: usize = 1000;

    fn search_fields(types: &Types, ty: Type, depth: u32, visited_field_count: &mut usize) -> bool {
        match types.get_compound(ty) {
            Some(Compound::Array { .. }) => true,
            Some(Compound::Struct { fields, .. }) => {
                *visited_field_count += fields.len();
                depth == MAX_DEPTH
                    || *visited_field_count > MAX_FIELD_COUNT
                    || fields.iter().any(|&field| search_fields(types, field, depth + 1, visited_field_count))
            }
            _ => false,
        }
    }
    search_fields(types, ty, 0, &mut 0)
}

/// Returns the alignment to which `global` must realign its stack, regardless of the incoming alignment.
pub(super) fn get_stack_realignment(module: &Module, global: &Global) -> Option<u64> {
    let attributes = &global.attributes;
    let overridden = Align::from_bytes(module.get_int_flag("override-stack-alignment") as u64)
        .filter(|align| align.to_bytes() != 16);
    let requested = attributes.stack_align.max(overridden).map(|align| align.to_bytes().clamp(16, 1 << 30));
    requested.or(attributes.get_string("stackrealign").map(|_| 16))
}

impl Translator<'_> {
    pub(super) fn initialise_frame(&mut self, allocas: &AllocaLayout, info: &FunctionInfo) {
        let realignment =
            get_stack_realignment(self.cx.module, self.global).or(self.abi.convention_info.is_interrupt.then_some(16));
        let frame = &mut self.legaliser.builder.frame;
        (frame.realignment, frame.is_dynamic) = (realignment.map(|align| align as u32), realignment.is_some());
        if self.function.convention == Convention::HIPE
            && !self.cx.module.get_named_metadata("hipe.literals").is_empty()
        {
            self.legaliser.builder.report_unsupported("the stack check required by `hipe.literals` is not supported");
        }
        if info.starts_va_list && self.function.variadic {
            self.legaliser.emit_register_save_area(&mut self.abi);
        }
        let groups = self.lower_unsafe_frame(allocas);
        // In ascending address order: scalars, arrays, the canary.
        let (scalars, arrays) = (|group: &&SlotGroup| !group.has_array, |group: &&SlotGroup| group.has_array);
        self.allocate_group_slots(groups.iter().copied().filter(scalars), realignment.is_some());
        self.allocate_group_slots(groups.iter().copied().filter(arrays), realignment.is_some());
        self.lower_canary_store(allocas);
        self.lower_gc_prologue();
        if self.cx.debug {
            let candidates = self.body[BlockId::ENTRY].params.iter().chain(info.allocas.iter().map(|entry| &entry.1));
            let address_of = |&node: &Value| {
                if let Binding::Address(address) = self.get_binding(node) { Some((node, address)) } else { None }
            };
            self.storage = candidates.filter_map(address_of).collect();
        }
    }

    fn allocate_group_slots<'g>(&mut self, groups: impl Iterator<Item = &'g SlotGroup>, is_realigned: bool) {
        for group in groups {
            // A function that realigns its stack may be entered with only 8-byte stack alignment.
            let align = if is_realigned && group.align.to_bytes() == 16 { 32 } else { group.align.to_bytes() };
            let address = self.legaliser.builder.create_aligned_slot(group.size, align);
            group.members.iter().for_each(|&alloca| self.bind_storage(alloca, address));
        }
    }

    pub(super) fn bind_storage(&mut self, alloca: Value, address: Address) {
        let (types, ty) = (self.legaliser.builder.types, self.body.get_type(alloca));
        if types.get_bit_width(ty) == 64 {
            return self.bind_value(alloca, Binding::Address(address));
        }
        self.legaliser.builder.report_unsupported(format!(
            "an alloca of type `{}` is not supported: expected a 64-bit pointer type",
            types.display_type(ty)
        ));
    }

    pub(super) fn lower_dynamic_alloca(&mut self, inst: Value, element: Type, align: Align) -> Val {
        let (int, [count], top) = (Type::I64, self.lower_operands(inst), self.lower_stack_top());
        let (size, align) =
            (self.legaliser.builder.types.get_alloc_size(element) as i64, align.to_bytes().max(16) as i64);
        let new_top = calc!(
            self.legaliser,
            emit_and(
                emit_sub({ Val::from_part(int, top) }, emit_mul(emit_zext(count, int), emit_typed_int(int, size))),
                emit_typed_int(int, { -align })
            )
        );
        self.lower_stack_top_update(new_top.get_single_part(), true);
        self.legaliser.emit_zext(new_top, self.body.get_type(inst))
    }
}
