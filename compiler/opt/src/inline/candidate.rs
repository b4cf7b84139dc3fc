//! Inlining legality checks, and the callee summaries that the cost model uses.

use cranelift_entity::EntityRef;
use llc_ir::cfg::DominatorTree;
use llc_ir::{
    BlockId, Body, Call, Callee, Convention, FunctionFlags, GlobalId, Intrinsic, Module, Op, ParamFlags, TailCallKind,
    Type, Types, Value,
};

use super::cost_model::{MAX_SINGLE_CALL_COST, MAX_SPECIALISED_COST, find_cold_blocks, has_single_call};
use crate::constant_globals::has_definitive_definition;
use crate::editor::Editor;
use crate::effects::estimate_cost;

/// The maximum instruction count of an inlined `alwaysinline` function.
const MAX_ALWAYS_INLINE_SIZE: usize = 3000;
/// The maximum size of an inlined `alwaysinline` function as a multiple of its `original_size`. Without it, nested
/// functions that each call the next twice would all grow to `MAX_ALWAYS_INLINE_SIZE`.
const MAX_ALWAYS_INLINE_GROWTH_FACTOR: usize = 8;

const NEEDS_OWN_FRAME: &str = "it depends on its own stack frame, labels or COMDAT group";

const MAX_CONSTANT_DEPTH: u32 = 6;
/// Wider vectors are passed in registers that depend on the target features.
const MAX_BASELINE_VECTOR_BYTES: u64 = 16;

/// An optimised function body that is available for inlining.
pub struct InlineCandidate {
    pub id: GlobalId,
    pub body: Body,
    pub summary: InlineSummary,
}

#[derive(Default)]
pub struct InlineSummary {
    pub cost: u32,
    /// The blocks in reverse postorder, each with whether it is cold.
    pub blocks: Box<[(BlockId, bool)]>,
    /// The instruction count before inlining, plus the largest `original_size` among its inlined callees.
    pub original_size: usize,
    pub frame_bytes: u64,
    /// The personality function, if it has a landing pad.
    pub personality: Option<GlobalId>,
    /// Whether the function would be unsupported, or would need a libcall, without its target features.
    pub needs_features: bool,
    /// Whether it passes wide vectors in calls, whose ABI depends on the caller's target features.
    pub passes_wide_vectors: bool,
}

/// Whether the attributes of the function `id` permit inlining.
fn is_inline_candidate(module: &Module, id: GlobalId) -> bool {
    use FunctionFlags as Flags;
    let global = &module.globals[id];
    let Some(function) = global.as_function() else { return false };
    let disallowed_flags =
        Flags::NO_INLINE | Flags::OPT_NONE | Flags::NAKED | Flags::RETURNS_TWICE | Flags::PRESPLIT_COROUTINE;
    let disallowed_param_flags =
        ParamFlags::IN_ALLOCA | ParamFlags::PREALLOCATED | ParamFlags::SWIFT_ERROR | ParamFlags::SWIFT_ASYNC;
    !global.attributes.flags.intersects(disallowed_flags)
        && matches!(function.convention, Convention::C | Convention::FAST | Convention::COLD)
        && !function.variadic
        && function.gc.is_none()
        && global.attributes.stack_align.is_none()
        && function.params.iter().all(|param| !param.attributes.flags.intersects(disallowed_param_flags))
        && has_definitive_definition(module, id)
}

fn iter_non_debug_insts(body: &Body) -> impl Iterator<Item = (BlockId, Value)> {
    let all_insts = body.blocks.iter().flat_map(|(id, block)| block.insts.iter().map(move |&inst| (id, inst)));
    all_insts.filter(|&(_, inst)| !matches!(body[inst].op, Op::Debug(_)))
}

impl InlineSummary {
    /// Summarises the current function of `editor`, or returns the reason why it cannot be inlined.
    pub fn from_body(editor: &Editor, cfg: &DominatorTree, original_size: usize) -> Result<Self, &'static str> {
        let (module, body) = (editor.module, &*editor.body);
        if !is_inline_candidate(module, editor.function) {
            return Err("its attributes, linkage or signature forbid it");
        }
        let always_inline = module.globals[editor.function].attributes.flags.contains(FunctionFlags::ALWAYS_INLINE);
        let max_always_inline_size = MAX_ALWAYS_INLINE_SIZE.min(MAX_ALWAYS_INLINE_GROWTH_FACTOR * original_size);
        let max_cost =
            if has_single_call(editor, editor.function) { MAX_SINGLE_CALL_COST } else { MAX_SPECIALISED_COST };
        let (mut summary, mut size) = (Self { original_size, ..Self::default() }, 0);
        for (block, inst) in iter_non_debug_insts(body) {
            summary.cost += estimate_cost(body, inst);
            if size > MAX_ALWAYS_INLINE_SIZE
                || summary.cost > max_cost && (!always_inline || size > max_always_inline_size)
            {
                return Err("it is too large");
            }
            if !always_inline && body.get_direct_callee(inst) == Some(editor.function) {
                return Err("it is recursive");
            }
            size += 1;
            summary.analyse_instruction(module, body, block, inst, always_inline).ok_or(NEEDS_OWN_FRAME)?;
        }
        let is_cold = find_cold_blocks(editor, cfg);
        summary.blocks =
            cfg.order.get_reverse_postorder().iter().map(|&block| (block, is_cold[block.index()])).collect();
        let mut edges = body.blocks.values().flat_map(|block| &block.edges);
        let has_inlinable_arguments =
            edges.all(|edge| can_inline_operands(module, body, &body[edge.arguments], MAX_CONSTANT_DEPTH));
        (has_inlinable_arguments && body.prologue.is_none()).then_some(summary).ok_or(NEEDS_OWN_FRAME)
    }

    /// Adds `inst` to the summary. Returns `None` if `inst` cannot be inlined.
    fn analyse_instruction(
        &mut self,
        module: &Module,
        body: &Body,
        block: BlockId,
        inst: Value,
        always_inline: bool,
    ) -> Option<()> {
        let types = &module.types;
        match body[inst].op {
            Op::Alloca { .. } => {
                let size = body.get_alloca_size(types, inst).filter(|_| block == BlockId::ENTRY)?;
                self.frame_bytes = self.frame_bytes.saturating_add(size);
            }
            Op::LandingPad { .. } => self.personality = Some(get_personality(body)?),
            Op::Call(call) | Op::Invoke(call) => self.analyse_call(types, body, inst, &body[call], always_inline)?,
            Op::IndirectBranch | Op::CallBranch(_) => return None,
            Op::Intrinsic(intrinsic) if needs_own_frame(intrinsic) => return None,
            Op::Intrinsic(intrinsic) => self.needs_features |= needs_target_features(intrinsic),
            Op::Load(access) | Op::Store(access) | Op::CmpXchg(access) | Op::AtomicRmw(_, access) => {
                let value = body.get_operands(inst).get(1).unwrap_or(&inst);
                self.needs_features |= !access.is_simple() && types.get_bit_width(body.get_type(*value)) > 64;
            }
            _ => {}
        }
        can_inline_operands(module, body, body.get_operands(inst), MAX_CONSTANT_DEPTH).then_some(())
    }

    fn analyse_call(
        &mut self,
        types: &Types,
        body: &Body,
        inst: Value,
        call: &Call,
        always_inline: bool,
    ) -> Option<()> {
        if call.tail == TailCallKind::MustTail || !call.bundles.is_empty() {
            return None;
        }
        match &call.callee {
            Callee::Pointer => {
                let mut values = body.get_call_arguments(inst).iter().chain([&inst]);
                self.passes_wide_vectors |= values.any(|&value| can_contain_wide_vector(types, body.get_type(value)));
            }
            Callee::TargetIntrinsic(_) => self.needs_features = true,
            Callee::Asm(asm)
                if !may_define_symbol(&asm.template) && (always_inline || !may_inspect_frame(&asm.template)) =>
            {
                self.needs_features = true
            }
            Callee::Asm(_) | Callee::Intrinsic(_) => return None,
        }
        Some(())
    }
}

/// Whether an assembly template has a directive or a named label, which must not be duplicated.
fn may_define_symbol(template: &[u8]) -> bool {
    template.split(|byte| b"\n;".contains(byte)).flat_map(|line| line.split_inclusive(|&byte| byte == b':')).any(
        |part| {
            let (name, is_label) = part.strip_suffix(b":").map_or((part, false), |name| (name, true));
            // A colon also occurs in an operand modifier, a segment override and a relocation specifier.
            let is_operand = name.trim_ascii().iter().any(|byte| b" \t,%{".contains(byte));
            name.trim_ascii().starts_with(b".")
                || is_label && !is_operand && !name.trim_ascii().iter().all(u8::is_ascii_digit)
        },
    )
}

/// Whether an assembly template names a stack pointer, a frame pointer or a link register.
fn may_inspect_frame(template: &[u8]) -> bool {
    const REGISTERS: [&str; 9] = ["sp", "esp", "rsp", "ebp", "rbp", "fp", "lr", "x29", "x30"];
    let mut words = template.split(|byte| !byte.is_ascii_alphanumeric());
    words.any(|word| REGISTERS.iter().any(|register| word.eq_ignore_ascii_case(register.as_bytes())))
}

pub fn needs_own_frame(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    let inspects_frame = matches!(
        intrinsic,
        ReturnAddress | FrameAddress | AddressOfReturnAddress | SpOnEntry | StackAddress | EhDwarfCfa | VaStart
    );
    let modifies_frame = matches!(intrinsic, StackSave | StackRestore | DynamicAreaOffset | StackProtector | GcRoot);
    let accesses_named_register = matches!(intrinsic, ReadRegister | ReadVolatileRegister | WriteRegister);
    let is_non_local_control_flow = matches!(intrinsic, SjLjSetJmp | SjLjLongJmp | EhUnwindInit | EhReturn);
    inspects_frame || modifies_frame || accesses_named_register || is_non_local_control_flow
}

/// Whether `intrinsic` is lowered to a libm call without target features. The program may not link libm.
fn needs_target_features(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(intrinsic, Fma | Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven)
}

/// Aggregates are classified by size only, to avoid traversing their members.
fn can_contain_wide_vector(types: &Types, ty: Type) -> bool {
    types.get_store_size(ty) > MAX_BASELINE_VECTOR_BYTES
}

/// Whether `values` can be referenced from another function. The linker may discard a local symbol with its COMDAT
/// group.
fn can_inline_operands(module: &Module, body: &Body, values: &[Value], depth: u32) -> bool {
    values.iter().filter(|&&value| body[value].is_constant()).all(|&value| match body[value].op {
        Op::BlockAddress { .. } => false,
        Op::Global { global, .. } => {
            let global = &module.globals[global];
            !(global.linkage.is_local() && global.comdat.is_some())
        }
        _ => depth > 0 && can_inline_operands(module, body, body.get_operands(value), depth - 1),
    })
}

pub fn get_personality(body: &Body) -> Option<GlobalId> {
    match body[body.personality?].op {
        Op::Global { global, offset: 0 } => Some(global),
        _ => None,
    }
}
