//! The entry of an interrupt handler.
//!
//! The processor pushes no return address. The interrupt frame, or the error code below it, takes its place.

use llc_backend::abi::SignatureLayout;
use llc_backend::{Address, Operation};
use llc_ir::{Function, ParamFlags, Type};

use crate::function::Binding;
use crate::legalise::Legaliser;

const ERROR_CODE_BYTES: u32 = 8;

impl Legaliser<'_> {
    /// The only stack argument that the handler pops is the error code.
    pub(super) fn compute_interrupt_layout(&mut self, function: &Function) -> Option<SignatureLayout> {
        let (frame, error_code_bytes) = match &*function.params {
            [frame] => (Some(frame), 0),
            [frame, error_code] if matches!(error_code.ty, Type::I32 | Type::I64) => (Some(frame), ERROR_CODE_BYTES),
            _ => (None, 0),
        };
        let has_frame =
            frame.is_some_and(|frame| frame.ty == Type::PTR && frame.attributes.flags.contains(ParamFlags::BY_VAL));
        if !has_frame || function.variadic || function.result.ty != Type::VOID {
            self.builder.report_unsupported("an interrupt handler must return `void`, and take a `byval` pointer and optionally an integer error code");
            return None;
        }
        Some(SignatureLayout { stack_bytes: error_code_bytes, ..SignatureLayout::default() })
    }

    pub(super) fn emit_interrupt_entry(&mut self, function: &Function, mut bind: impl FnMut(Binding)) {
        self.emit_target_operation(Operation::EnterInterrupt, &[], Type::VOID, "an interrupt handler");
        let start = Address::FRAME_RECORD.add_offset(8);
        let Some(error_code) = function.params.get(1) else { return bind(Binding::Address(start)) };
        bind(Binding::Address(start.add_offset(ERROR_CODE_BYTES.into())));
        bind(Binding::Value(self.emit_typed_load(error_code.ty, start)));
    }
}
