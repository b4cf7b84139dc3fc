//! Infers the attributes of a function from its simplified body.

use llc_ir::cfg::DominatorTree;
use llc_ir::{BlockId, FunctionFlags as Flags, Intrinsic, Linkage, Op, Value};

use super::constant_arguments::is_passed_by_value;
use crate::alias_analysis::{EscapeAnalysis, MemoryObject};
use crate::constant_globals::has_definitive_definition;
use crate::editor::Editor;
use crate::effects::{Effect, MemoryIntrinsic};

#[derive(Clone, Copy, Default)]
pub struct InferredAttributes {
    pub flags: Flags,
    /// Bit `n` is set if no copy of the pointer parameter `n` outlives the call.
    pub uncaptured_params: u64,
    /// Bit `n` is set if the argument for parameter `n` may be `undef`.
    pub unused_params: u64,
}

const NO_MEMORY_EFFECTS: Flags = Flags::NO_READ.union(Flags::NO_WRITE).union(Flags::ARGUMENT_MEMORY_ONLY);

impl InferredAttributes {
    pub fn from_body(editor: &Editor, cfg: &DominatorTree, escapes: &mut EscapeAnalysis) -> Self {
        // The linker may select a copy of an ODR function in which optimisation removed fewer side effects.
        let linkage = editor.module.globals[editor.function].linkage;
        let is_exact = linkage.is_local() || linkage == Linkage::External;
        if !is_exact || !has_definitive_definition(editor.module, editor.function) || editor.prologue.is_some() {
            return Self::default();
        }
        let mut flags = NO_MEMORY_EFFECTS | Flags::NO_UNWIND | Flags::WILL_RETURN;
        if cfg.order.has_cycle(editor) {
            flags.remove(Flags::WILL_RETURN);
        }
        for &inst in cfg.order.get_reverse_postorder().iter().flat_map(|&block| &editor[block].insts) {
            flags &= get_preserved_flags(editor, inst);
        }
        let params = &editor[BlockId::ENTRY].params;
        let mut uncaptured_params = 0;
        if params.iter().any(|&param| editor.get_type(param).is_pointer()) {
            escapes.analyse_function(editor, &cfg.order);
            for (index, &param) in params.iter().enumerate().take(u64::BITS as usize) {
                uncaptured_params |= u64::from(!escapes.is_escaped(param)) << index;
            }
        }
        Self { flags, uncaptured_params, unused_params: find_unused_params(editor) }
    }
}

fn find_unused_params(editor: &Editor) -> u64 {
    let global = &editor.module.globals[editor.function];
    // A debugger or tracer may read the arguments of an exported function that is kept out of line for that purpose.
    let is_probe = !global.linkage.is_local() && global.attributes.flags.contains(Flags::NO_INLINE);
    let Some(function) = global.as_function().filter(|function| !is_probe && !function.params.is_empty()) else {
        return 0;
    };
    let use_counts = editor.count_uses();
    let params = editor[BlockId::ENTRY].params.iter().zip(&function.params).zip(0..u64::BITS);
    let unused = params.filter(|((value, param), _)| use_counts[**value] == 0 && is_passed_by_value(param));
    unused.fold(0, |mask, (_, index)| mask | 1 << index)
}

/// Replaces the arguments that their callees ignore with `undef`.
pub fn remove_dead_arguments(editor: &mut Editor) {
    for block in editor.blocks.keys() {
        for index in 0..editor[block].insts.len() {
            let call = editor[block].insts[index];
            let mask = editor.get_callee_summary(call).map_or(0, |summary| summary.attributes.unused_params);
            if mask == 0 || !editor.matches_callee_signature(call) {
                continue;
            }
            for index in (0..u64::BITS as usize).filter(|index| mask >> index & 1 != 0) {
                let undef = editor.get_undef(editor.get_type(editor.get_operand(call, index)));
                editor.set_operand(call, index, undef);
            }
        }
    }
}

/// Returns the attributes that a function that contains `inst` may still have.
fn get_preserved_flags(editor: &Editor, inst: Value) -> Flags {
    let get_access_flags = |pointer: Value, access: Flags| match editor.find_underlying_object(pointer) {
        MemoryObject::Alloca(_) => Flags::all(),
        MemoryObject::Param { .. } => !access,
        _ => !(access | Flags::ARGUMENT_MEMORY_ONLY),
    };
    let (operands, unknown_effects) = (editor.get_operands(inst), !(NO_MEMORY_EFFECTS | Flags::WILL_RETURN));
    match editor[inst].op {
        Op::Load(access) if access.is_simple() => get_access_flags(operands[0], Flags::NO_READ),
        Op::Store(access) if access.is_simple() => get_access_flags(operands[0], Flags::NO_WRITE),
        Op::Resume => !Flags::NO_UNWIND,
        Op::Return | Op::Jump | Op::Branch | Op::Switch | Op::Unreachable | Op::LandingPad { .. } => Flags::all(),
        Op::Alloca { .. } | Op::Debug(_) => Flags::all(),
        Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => Flags::all(),
        Op::Intrinsic(Intrinsic::EhReturn) | Op::CallBranch(_) => Flags::empty(),
        Op::Intrinsic(_)
            if let Some(MemoryIntrinsic { destination, source, .. }) = editor.match_memory_intrinsic(inst) =>
        {
            let read_flags = source.map_or(Flags::all(), |source| get_access_flags(source, Flags::NO_READ));
            get_access_flags(destination, Flags::NO_WRITE) & read_flags
        }
        Op::Call(call) | Op::Invoke(call) if editor.get_callee(inst).is_some() && editor[call].bundles.is_empty() => {
            let callee_flags = editor.get_call_flags(inst);
            let accesses = !callee_flags & (Flags::NO_READ | Flags::NO_WRITE);
            let is_pointer = |&&argument: &&Value| editor.types.get_lane_type(editor.get_type(argument)).is_pointer();
            let memory_flags = if callee_flags.contains(Flags::ARGUMENT_MEMORY_ONLY) || accesses.is_empty() {
                // A `byval` argument is read even if the callee reads only its copy.
                let pointers = editor.get_call_arguments(inst).iter().filter(is_pointer);
                pointers
                    .fold(Flags::all(), |flags, &pointer| flags & get_access_flags(pointer, accesses | Flags::NO_READ))
            } else {
                !(accesses | Flags::NO_READ | Flags::ARGUMENT_MEMORY_ONLY)
            };
            // An exception that a landing pad does not catch continues to unwind.
            memory_flags & !(!callee_flags & (Flags::NO_UNWIND | Flags::WILL_RETURN))
        }
        Op::Call(_) | Op::Invoke(_) => Flags::empty(),
        _ if editor.get_effect(inst) <= Effect::MayTrap => Flags::all(),
        _ => unknown_effects,
    }
}
