//! Non-native calls, which pass their pieces through stack slots to an out-of-line stub.

use cranelift_codegen::isa::CallConv;
use llc_backend::abi::{Location, Piece, SignatureLayout};
use llc_backend::repr::Parts;
use llc_backend::{
    Address, BranchTarget, CallTarget, CustomCall, ExceptionHandler, ExternalReference, PatchSite, RegisterSlot, Slot,
    StackArgumentArea, clif,
};

use super::{Callee, Invocation, OutgoingArguments};
use crate::legalise::{CopyKind, Legaliser};

impl Legaliser<'_> {
    pub(super) fn emit_stub_call(
        &mut self,
        call: &Invocation,
        outgoing: &OutgoingArguments,
        handler: Option<ExceptionHandler>,
    ) -> Parts {
        let (convention_info, layout) = (call.convention_info, &outgoing.layout);
        if handler.is_some() && call.clobbers_frame_pointer() {
            self.builder.report_unsupported(
                "an `invoke` of a function that does not preserve the frame pointer is not supported",
            );
        }
        let stack = self.emit_stack_arguments(outgoing, call.returns_twice);
        let arguments = self.emit_cell_stores(layout.arguments.iter().zip(outgoing.values.iter().copied()));
        let results = self.allocate_cells(layout.results.iter());
        let patch_site = CustomCall {
            callee: self.prepare_call_destination(call.callee.clone(), false),
            arguments,
            results: results.clone(),
            stack,
            vector_count: outgoing.vector_count,
            callee_pops: convention_info.callee_pops.is_some(),
            clobbers_frame_pointer: call.clobbers_frame_pointer(),
            returns_twice: call.returns_twice,
        };
        // With `try_call`, Cranelift assumes that a `PreserveAll` callee clobbers every register.
        let signature = self.builder.intern_signature(CallConv::PreserveAll, |_, _| {});
        let placeholder = self
            .builder
            .import_function(ExternalReference::PatchSite(PatchSite::Call(Box::new(patch_site))), signature);
        self.builder.emit_try_call(CallTarget::Direct(placeholder), signature, &[], handler);
        self.emit_cell_loads(&layout.results, &results)
    }

    /// `is_native` is whether the machine-code stage emits the branch itself, so that it can keep a pointer in a register.
    pub(super) fn prepare_call_destination(&mut self, callee: Callee, is_native: bool) -> BranchTarget {
        match callee {
            Callee::Symbol(symbol) => BranchTarget::Symbol(symbol),
            Callee::Inline(code) | Callee::Patchable(code) => BranchTarget::Inline(code),
            Callee::Pointer(pointer) | Callee::Checked(pointer, _) => {
                let slot = if is_native {
                    self.builder.get_first_operand_slot()
                } else {
                    self.builder.allocate_temporary(8, 8)
                };
                self.builder.emit_store(pointer, slot.into());
                BranchTarget::Pointer {
                    slot,
                    kcfi_type: if let Callee::Checked(_, type_id) = callee { Some(type_id) } else { None },
                }
            }
        }
    }

    /// Stores the stack arguments in a staging slot. The slot also saves the stack pointer, so it must outlive the call
    /// if `returns_twice`.
    pub(super) fn emit_stack_arguments(
        &mut self,
        outgoing: &OutgoingArguments,
        returns_twice: bool,
    ) -> StackArgumentArea {
        let SignatureLayout { stack_bytes: bytes, stack_align: align, .. } = outgoing.layout;
        let size = u64::from(StackArgumentArea::HEADER_SIZE + bytes);
        let slot =
            if returns_twice { self.builder.create_slot(size, 8) } else { self.builder.allocate_temporary(size, 8) };
        let start = Address::from(slot).add_offset(StackArgumentArea::HEADER_SIZE.into());
        for (piece, &value) in outgoing.layout.arguments.iter().zip(&outgoing.values) {
            if let Location::Stack(offset) = piece.location {
                self.emit_partial_store(
                    value,
                    start.add_offset(u64::from(offset) + u64::from(piece.offset)),
                    piece.get_remaining_size(),
                );
            }
        }
        for (&offset, &(source, size)) in outgoing.layout.byval_offsets.iter().zip(&outgoing.copies) {
            self.emit_memory_copy(start.add_offset(offset.into()), source, size, CopyKind::Disjoint);
        }
        StackArgumentArea { slot, size: bytes, align }
    }

    /// Allocates a cell for each register in `pieces`.
    pub(super) fn allocate_cells<'p>(&mut self, pieces: impl Iterator<Item = &'p Piece>) -> Vec<RegisterSlot> {
        let registers =
            pieces.filter(|piece| piece.offset == 0).filter_map(|piece| Some((piece.get_register()?, piece.size)));
        registers
            .map(|(register, size)| RegisterSlot {
                register,
                size,
                slot: self.builder.allocate_temporary(size.into(), 8),
            })
            .collect()
    }

    pub(super) fn emit_cell_stores<'p>(
        &mut self,
        pieces: impl Iterator<Item = (&'p Piece, clif::Value)> + Clone,
    ) -> Vec<RegisterSlot> {
        let cells = self.allocate_cells(pieces.clone().map(|(piece, _)| piece));
        for (piece, value) in pieces {
            if let Some(slot) = find_cell_slot(piece, &cells) {
                self.emit_partial_store(
                    value,
                    Address::from(slot).add_offset(piece.offset.into()),
                    piece.get_remaining_size(),
                );
            }
        }
        cells
    }

    /// Pieces that are not in registers are loaded from the function's incoming stack arguments.
    pub(super) fn emit_cell_loads(&mut self, pieces: &[Piece], cells: &[RegisterSlot]) -> Parts {
        pieces.iter().map(|piece| self.emit_piece_load(piece, find_cell_slot(piece, cells))).collect()
    }

    pub(super) fn emit_piece_load(&mut self, piece: &Piece, cell: Option<Slot>) -> clif::Value {
        let start = match (piece.location, cell) {
            (Location::Stack(offset), _) => Address::STACK_ARGUMENTS.add_offset(offset.into()),
            (_, Some(slot)) => slot.into(),
            // Only the frame pointer has no cell, because the prologue saves it in the frame record.
            (_, None) => Address::FRAME_RECORD,
        };
        self.emit_partial_load(piece.ty, start.add_offset(piece.offset.into()), piece.get_remaining_size())
    }
}

fn find_cell_slot(piece: &Piece, cells: &[RegisterSlot]) -> Option<Slot> {
    cells.iter().find(|cell| Some(cell.register) == piece.get_register()).map(|cell| cell.slot)
}
