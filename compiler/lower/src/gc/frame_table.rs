//! `gc "ocaml"` and `gc "erlang"`: every call is a safepoint, whose record lists the stack slots of the roots.

use llc_backend::{Address, AddressBase};
use llc_ir::{Diagnostic, Result};

use super::stack_map::{Location, Record};
use crate::call::Invocation;
use crate::function::{Binding, Translator};
use crate::legalise::Val;

impl Translator<'_> {
    /// Sets each root to null, so that the collector may scan it before the function stores to it.
    pub(super) fn lower_root_initialisation(&mut self) {
        let mut locations = Vec::new();
        for root in self.collect_gc_roots() {
            let Binding::Address(address @ Address { base: AddressBase::Slot(slot), offset, .. }) =
                self.get_binding(root.alloca)
            else {
                return self.legaliser.builder.report_unsupported("a root with an alignment above 16 is not supported");
            };
            self.legaliser.emit_aggregate_zero_fill(address, root.ty);
            locations.push(Location::Direct(slot, offset as i32));
        }
        self.safepoints.frame_table_roots = Some(locations);
    }

    /// Emits `invocation`, and records it as a safepoint if the function has a frame table.
    pub fn lower_safepoint_call(&mut self, invocation: Invocation) -> Result<Val> {
        let Some(locations) = self.safepoints.frame_table_roots.clone() else {
            return Ok(self.legaliser.emit_invocation(invocation));
        };
        self.add_stack_map_record(Record { id: 0, locations, call_distance: Some(0) });
        self.lower_wrapped_call(invocation).ok_or_else(|| {
            Diagnostic::new_unsupported(
                self.legaliser.builder.position,
                "a safepoint with this calling convention or signature is not supported",
            )
        })
    }
}
