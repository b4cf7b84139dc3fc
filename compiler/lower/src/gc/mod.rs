//! Garbage collection support: a shadow stack of roots, or stack maps that record root locations.

mod frame_table;
mod patchpoint;
mod shadow_stack;
mod stack_map;
mod statepoint;

use llc_ir::{Diagnostic, Intrinsic, Result, Value};

use crate::function::Translator;
use crate::legalise::Val;

const SHADOW_STACK: &str = "shadow-stack";
const FRAME_TABLE_STRATEGIES: [&str; 2] = ["ocaml", "erlang"];
const STATEPOINT_STRATEGIES: [&str; 2] = ["statepoint-example", "coreclr"];

/// The garbage collection state of one function.
#[derive(Default)]
pub struct GcState {
    entry: Option<shadow_stack::ShadowStackEntry>,
    frame_table_roots: Option<Vec<stack_map::Location>>,
    maps: stack_map::StackMapBuilder,
    statepoints: statepoint::StatepointState,
}

impl GcState {
    pub fn has_frame_table(&self) -> bool {
        self.frame_table_roots.is_some()
    }

    pub fn has_shadow_stack_entry(&self) -> bool {
        self.entry.is_some()
    }
}

impl Translator<'_> {
    /// Must be called after the static allocas are assigned stack slots.
    pub fn lower_gc_prologue(&mut self) {
        match self.function.gc.as_deref() {
            Some(SHADOW_STACK) => self.lower_shadow_stack_push(),
            Some(strategy) if FRAME_TABLE_STRATEGIES.contains(&strategy) => self.lower_root_initialisation(),
            Some(strategy) if !STATEPOINT_STRATEGIES.contains(&strategy) => {
                self.legaliser
                    .builder
                    .report_unsupported(format!("the garbage collection strategy `{strategy}` is not supported"));
            }
            _ => {}
        }
    }

    pub fn lower_gc_intrinsic(&mut self, intrinsic: Intrinsic, inst: Value) -> Result<Val> {
        let operands = self.body.get_operands(inst);
        match intrinsic {
            Intrinsic::GcRoot
                if self.function.gc.as_deref() == Some(SHADOW_STACK) || self.safepoints.has_frame_table() => {}
            Intrinsic::StackMap | Intrinsic::PatchPoint if self.safepoints.has_frame_table() => {
                let message = format!("`llvm.{}` is not supported in a function with a frame table", intrinsic.name());
                return Err(Diagnostic::new_unsupported(self.legaliser.builder.position, message));
            }
            Intrinsic::GcRoot => {
                return Err(Diagnostic::new_unsupported(
                    self.legaliser.builder.position,
                    "`llvm.gcroot` needs `gc \"shadow-stack\"`, `gc \"ocaml\"` or `gc \"erlang\"`",
                ));
            }
            // No supported strategy has read or write barriers.
            Intrinsic::GcRead => {
                let address = self.lower_raw_address(operands[1]);
                return Ok(self.legaliser.emit_typed_load(self.body.get_type(inst), address));
            }
            Intrinsic::GcWrite => {
                let (value, address) = (self.lower_operand(operands[0]), self.lower_raw_address(operands[2]));
                self.legaliser.emit_typed_store(value, address);
            }
            Intrinsic::GcResult | Intrinsic::GcRelocate => return self.lower_projection(intrinsic, inst),
            Intrinsic::StackMap => self.lower_stack_map(inst)?,
            _ => {
                let message = format!("`llvm.{}` is not supported", intrinsic.name());
                return Err(Diagnostic::new_unsupported(self.legaliser.builder.position, message));
            }
        }
        Ok(Val::VOID)
    }
}
