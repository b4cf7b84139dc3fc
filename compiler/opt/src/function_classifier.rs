//! Classifies a function body before optimisation, to select its pass pipeline.

use cranelift_entity::EntitySet;
use llc_ir::{
    Body, Convention, FunctionFlags, GlobalId, Intrinsic, LibraryFunction, Module, Op, OptLevel, TailCallKind,
};

use crate::editor::get_call_flags;
use crate::lifetime_markers::{is_unresolved_marker, remove_unresolved_markers};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OptimisationState {
    Unoptimised,
    /// Already optimised by LLVM, so further passes would have little effect.
    Optimised,
    /// Must not be optimised: debug information describes the IR itself, or `setjmp` adds edges that are not in the
    /// CFG.
    OptimisationDisabled,
}

pub struct FunctionClassifier<'a> {
    module: &'a Module,
    provenance: Provenance,
}

/// An estimate of how much of a module was processed by LLVM's optimiser.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Provenance {
    FrontEnd,
    /// For example, an unoptimised program linked with an optimised library.
    Mixed,
    Optimiser,
}

impl<'a> FunctionClassifier<'a> {
    /// LLVM's optimiser infers `willreturn`, `local_unnamed_addr` and `fastcc`. A front end may also emit one of them.
    /// At `-O3`, no function counts as optimised.
    pub fn new(module: &'a Module, level: OptLevel) -> Self {
        let (mut function_count, mut local_unnamed_addr_count, mut fastcc_count, mut any_will_return) =
            (0, 0, 0, false);
        for global in module.globals.values().filter(|global| global.is_definition) {
            let Some(function) = global.as_function() else { continue };
            function_count += 1;
            local_unnamed_addr_count += usize::from(global.local_unnamed_addr);
            fastcc_count += usize::from(function.convention == Convention::FAST);
            any_will_return |= global.attributes.flags.contains(FunctionFlags::WILL_RETURN);
        }
        let provenance = match any_will_return || local_unnamed_addr_count > 0 {
            _ if module.needs_link_time_optimisation || level == OptLevel::Aggressive => Provenance::FrontEnd,
            true if 3 * (local_unnamed_addr_count + fastcc_count) > function_count => Provenance::Optimiser,
            true => Provenance::Mixed,
            false => Provenance::FrontEnd,
        };
        Self { module, provenance }
    }

    pub fn is_module_optimised(&self) -> bool {
        self.provenance == Provenance::Optimiser
    }

    /// Classifies `body`. Also removes unresolved lifetime markers, which must happen before any transformation.
    pub fn classify_function(&self, function: GlobalId, body: &mut Body) -> OptimisationState {
        if !body.names.is_empty() || self.module.globals[function].attributes.flags.contains(FunctionFlags::NAKED) {
            return OptimisationState::OptimisationDisabled;
        }
        let [mut has_tail_marker, mut needs_passes, mut has_alloca, mut has_lifetime, mut has_unresolved_marker] =
            [false; 5];
        for &inst in body.blocks.values().flat_map(|block| &block.insts) {
            match body[inst].op {
                Op::Call(call) | Op::Invoke(call) => {
                    let flags = get_call_flags(self.module, body, inst);
                    if flags.contains(FunctionFlags::RETURNS_TWICE)
                        || LibraryFunction::from_callee_name(self.module, body, inst)
                            == Some(LibraryFunction::ReturnsTwice)
                    {
                        return OptimisationState::OptimisationDisabled;
                    }
                    has_tail_marker |= body[call].tail == TailCallKind::Tail;
                    needs_passes |= flags.contains(FunctionFlags::ALWAYS_INLINE);
                }
                Op::Intrinsic(Intrinsic::SjLjSetJmp) => return OptimisationState::OptimisationDisabled,
                Op::Intrinsic(marker @ (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)) => {
                    has_lifetime |= marker == Intrinsic::LifetimeStart;
                    has_unresolved_marker |= is_unresolved_marker(body, inst);
                }
                Op::Intrinsic(Intrinsic::IsConstant | Intrinsic::ObjectSize) => needs_passes = true,
                Op::Alloca { .. } => has_alloca = true,
                _ => {}
            }
        }
        if has_unresolved_marker {
            remove_unresolved_markers(body);
        }
        let is_likely_optimised =
            self.provenance == Provenance::Optimiser || self.provenance == Provenance::Mixed && has_tail_marker;
        // Allocas without lifetime markers indicate a non-optimising front end, for which misclassification is most
        // expensive.
        let needs_optimisation = || needs_passes || has_alloca && (!has_lifetime || has_promotable_alloca(body));
        if is_likely_optimised && !needs_optimisation() {
            OptimisationState::Optimised
        } else {
            OptimisationState::Unoptimised
        }
    }
}

/// Whether an alloca is used only as the address of simple scalar loads and stores. No optimiser leaves one.
fn has_promotable_alloca(body: &Body) -> bool {
    let (mut accessed, mut escaped) = (Vec::new(), EntitySet::new());
    for block in body.blocks.values() {
        for &inst in &block.insts {
            let operands = match (body[inst].op, body.get_operands(inst)) {
                (Op::Load(access) | Op::Store(access), [address, rest @ ..]) if access.is_simple() => {
                    let is_scalar = body.get_type(*rest.first().unwrap_or(&inst)).is_scalar();
                    accessed.extend((is_scalar && matches!(body[*address].op, Op::Alloca { .. })).then_some(*address));
                    rest
                }
                (Op::Debug(_) | Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), _) => continue,
                (_, operands) => operands,
            };
            escaped.extend(operands.iter().copied());
        }
        escaped.extend(block.edges.iter().flat_map(|edge| &body[edge.arguments]).copied());
    }
    accessed.into_iter().any(|alloca| !escaped.contains(alloca))
}
