//! Function exits: returns and tail calls.

use cranelift_codegen::isa::CallConv;
use llc_backend::abi::{Location, Piece};
use llc_backend::clif::{self, AbiParam, InstBuilder, types};
use llc_backend::{
    Address, CustomExit, ExternalReference, Operation, PatchSite, Reg, RegSet, RegisterSlot, UNREACHABLE,
};
use llc_ir::Type;

use super::native::{RegisterAssignment, assign_register, find_native_register};
use super::pieces::Values;
use super::{FunctionAbi, Invocation};
use crate::legalise::{Legaliser, Val};

impl Legaliser<'_> {
    pub fn emit_return(&mut self, abi: &FunctionAbi, result: Val) {
        let (layout, mut values) = (&abi.layout, Values::new());
        match abi.sret_pointer.filter(|_| layout.is_result_demoted) {
            Some(address) => self.emit_typed_store(result, address.into()),
            None => self.split_into_pieces(
                self.create_classifier(abi.convention_info),
                result,
                abi.result.attributes.flags,
                true,
                &mut values,
            ),
        }
        let error = abi.swift_error.map(|slot| self.builder.emit_load(types::I64, slot.into()));
        if values.len() + usize::from(error.is_some()) < layout.results.len() {
            values.extend(abi.sret_pointer);
        }
        values.extend(error);
        let popped = abi.get_popped_bytes();
        if popped == 0
            && abi.preserved.is_empty()
            && self.builder.subtarget.zeroed_on_exit == RegSet::EMPTY
            && self.has_native_results(layout)
        {
            self.builder.func.signature.returns =
                values.iter().map(|&value| AbiParam::new(self.builder.get_value_type(value))).collect();
            self.builder.ins().return_(&values);
            return;
        }
        let registers = self.prepare_exit_registers(abi, &layout.results, &values, |_, _| false);
        self.emit_exit_placeholder(
            CustomExit {
                callee: None,
                registers,
                stack: None,
                vector_count: None,
                popped_bytes: popped,
                is_interrupt_return: abi.convention_info.is_interrupt,
            },
            &[],
        );
    }

    /// Returns the cells that the exit sequence loads: the pieces for which `is_passed_natively` is false, and the
    /// preserved registers.
    fn prepare_exit_registers(
        &mut self,
        abi: &FunctionAbi,
        pieces: &[Piece],
        values: &[clif::Value],
        mut is_passed_natively: impl FnMut(&Piece, clif::Value) -> bool,
    ) -> Vec<RegisterSlot> {
        let (mut used_registers, mut spilled_pieces) = (RegSet::EMPTY, Vec::new());
        for (piece, &value) in pieces.iter().zip(values) {
            let Location::Register(register) = piece.location else { continue };
            used_registers.insert(register);
            if register == self.builder.target.get_encoder().get_register_info().frame_pointer {
                self.builder.emit_store(value, Address::FRAME_RECORD);
            } else if !is_passed_natively(piece, value) {
                spilled_pieces.push((piece, value));
            }
        }
        let mut cells = self.emit_cell_stores(spilled_pieces.into_iter());
        cells.extend(abi.preserved.iter().filter(|cell| !used_registers.contains(cell.register)));
        if self.builder.subtarget.zeroed_on_exit != RegSet::EMPTY {
            if self.builder.subtarget.zeroes_unallocated_registers {
                self.emit_target_operation(Operation::ZeroUnallocatedRegisters, &[], Type::VOID, "zeroing registers");
            }
            let is_free = |&register: &Reg| {
                !used_registers.contains(register) && abi.preserved.iter().all(|cell| cell.register != register)
            };
            let zeroed =
                self.create_zeroing_cells(self.builder.subtarget.zeroed_on_exit.iter().filter(is_free).collect());
            // The zeroing cells are loaded last, because addressing another cell may clobber a scratch register.
            cells.splice(..0, zeroed);
        }
        cells
    }

    fn create_zeroing_cells(&mut self, registers: RegSet) -> Vec<RegisterSlot> {
        let (slot, zero) = (self.builder.allocate_temporary(16, 8), self.builder.emit_int_constant(types::I64, 0));
        [0, 8].into_iter().for_each(|offset| self.builder.emit_store(zero, Address::from(slot).add_offset(offset)));
        let cell = |register| RegisterSlot { register, size: if let Reg::Int(_) = register { 8 } else { 16 }, slot };
        let mut cells: Vec<_> = registers.iter().map(cell).collect();
        // That scratch register is the highest-numbered integer register.
        cells.sort_by_key(|cell| (cell.size, std::cmp::Reverse(cell.register.get_number())));
        cells
    }

    fn emit_exit_placeholder(&mut self, exit: CustomExit, arguments: &[clif::Value]) {
        self.builder.emit_call(
            CallConv::SystemV,
            ExternalReference::PatchSite(PatchSite::Exit(Box::new(exit))),
            arguments,
            &[],
        );
        self.builder.ins().trap(UNREACHABLE);
    }

    /// `forwards_varargs` forwards the variadic arguments of the current function, as `musttail` requires.
    pub fn emit_tail_call(&mut self, abi: &FunctionAbi, call: Invocation, forwards_varargs: bool) {
        let Some(layout) = self.compute_call_layout(call.convention_info, call.result, call.params, call.variadic)
        else {
            return;
        };
        let sret_pointer = abi.sret_pointer.filter(|_| layout.is_result_demoted);
        let mut outgoing = self.prepare_arguments(&call, layout, sret_pointer);
        if self.create_classifier(call.convention_info).passes_indirectly()
            && self.builder.frame.temporaries.has_allocated_slots()
        {
            self.builder.report_unsupported(
                "a `musttail` call whose arguments are passed as the addresses of copies is not supported",
            );
        }
        if abi.convention_info.is_interrupt || self.builder.subtarget.extra_callee_saved != RegSet::EMPTY {
            self.builder
                .report_unsupported("a `musttail` call in a function that preserves every register is not supported");
        }
        if forwards_varargs {
            outgoing.layout.arguments.extend(abi.variadic_registers.iter().map(|entry| entry.0));
            outgoing.values.extend(abi.variadic_registers.iter().map(|entry| entry.1));
            outgoing.vector_count = outgoing.vector_count.map(|_| call.convention_info.arguments.vector.len() as u8);
        }
        let stack_bytes = outgoing.layout.stack_bytes;
        let popped = abi.convention_info.callee_pops.map_or(0, |_| abi.get_popped_bytes() - stack_bytes as i32);
        if popped != 0 && self.builder.subtarget.signing.is_some() {
            self.builder.report_unsupported(
                "return address signing is not supported for a tail call that changes the size of the stack arguments",
            );
        }
        let stack = (popped != 0 || outgoing.layout.stack_end > 0).then(|| self.emit_stack_arguments(&outgoing, false));
        let (mut native, target_registers) =
            (RegisterAssignment::default(), self.builder.target.get_encoder().get_register_info());
        let registers =
            self.prepare_exit_registers(abi, &outgoing.layout.arguments, &outgoing.values, |piece, value| {
                find_native_register(target_registers, piece)
                    .inspect(|&(class, index)| assign_register(&mut native[class], index, value))
                    .is_some()
            });
        let mut exit = CustomExit {
            callee: None,
            registers,
            stack,
            vector_count: outgoing.vector_count,
            popped_bytes: popped,
            is_interrupt_return: false,
        };
        exit.callee = Some(self.prepare_call_destination(call.callee, exit.has_plain_epilogue()));
        let arguments = self.order_native_arguments(native, &[]);
        self.emit_exit_placeholder(exit, &arguments);
    }
}

impl FunctionAbi {
    fn get_popped_bytes(&self) -> i32 {
        self.convention_info.callee_pops.map_or(0, |_| self.layout.stack_bytes as i32)
    }
}
