//! Function entry: lowers the parameters and records the state that returns and tail calls need.

use cranelift_codegen::isa::CallConv;
use llc_backend::abi::{AbiKind, CallingConventionInfo, Piece, Pieces, SignatureLayout, VariadicArea};
use llc_backend::clif::{self, AbiParam, ArgumentPurpose, types};
use llc_backend::repr::Parts;
use llc_backend::{Address, ExternalReference, PatchSite, Reg, RegSet, RegisterSlot, Slot};
use llc_ir::{Function, FunctionFlags, Param, ParamFlags};
use smallvec::SmallVec;

use super::native::{RegisterAssignment, assign_register, find_native_register};
use crate::function::Binding;
use crate::legalise::{Legaliser, Val};

/// The callee-side calling convention state of the function being translated.
pub struct FunctionAbi {
    pub convention_info: &'static CallingConventionInfo,
    /// Whether callers expect no register to be preserved.
    pub(super) has_no_callee_saves: bool,
    pub(super) result: Param,
    pub(super) layout: SignatureLayout,
    /// The registers that the convention preserves in addition to the C callee-saved registers.
    pub(super) preserved: Vec<RegisterSlot>,
    /// The `sret` parameter, or the address of a demoted result.
    pub(super) sret_pointer: Option<clif::Value>,
    pub(super) swift_error: Option<Slot>,
    /// The parameters that have a register of their own, such as `swiftself`.
    pub(super) special_arguments: SmallVec<(Reg, Val), 2>,
    /// In a variadic function, the argument registers that are not assigned to a named parameter.
    pub(super) variadic_registers: Vec<(Piece, clif::Value)>,
    pub variadic_area: Option<VariadicArea>,
}

impl Legaliser<'_> {
    /// Emits the function entry, and calls `bind` for each parameter in order.
    pub fn emit_function_entry(
        &mut self,
        function: &Function,
        flags: FunctionFlags,
        convention_info: &'static CallingConventionInfo,
        mut bind: impl FnMut(Binding),
    ) -> Option<FunctionAbi> {
        let (layout, params) = if convention_info.is_interrupt {
            (self.compute_interrupt_layout(function)?, &[][..])
        } else {
            (
                self.compute_call_layout(convention_info, function.result, &function.params, function.variadic)?,
                &*function.params,
            )
        };
        let mut pieces = layout.arguments.clone();
        if function.variadic {
            pieces.extend(self.get_variadic_pieces(convention_info, &layout));
        }
        let preserved = self.allocate_preserved_cells(convention_info);
        let values = self.emit_incoming_pieces(&pieces, &layout, &preserved);
        let variadic_registers =
            pieces.iter().copied().zip(values.iter().copied()).skip(layout.arguments.len()).collect();
        let (classifier, mut values, mut by_value) =
            (self.create_classifier(convention_info), values.into_iter(), layout.byval_offsets.iter());
        let (mut sret_pointer, mut swift_error) = (if layout.is_result_demoted { values.next() } else { None }, None);
        let mut special_arguments = SmallVec::new();
        if convention_info.is_interrupt {
            self.emit_interrupt_entry(function, &mut bind);
        }
        for &param in params {
            let flags = param.attributes.flags;
            if flags.contains(ParamFlags::BY_VAL)
                && let Some(&offset) = by_value.next()
            {
                bind(Binding::Address(Address::STACK_ARGUMENTS.add_offset(offset.into())));
                continue;
            }
            let value = self.join_pieces(classifier, param, false, &mut values);
            special_arguments.extend(convention_info.find_special_register(flags).map(|register| (register, value)));
            if flags.contains(ParamFlags::STRUCT_RET) {
                sret_pointer.get_or_insert(value.get_single_part());
            }
            if convention_info.find_special_register(flags & ParamFlags::SWIFT_ERROR).is_some() {
                let slot = *swift_error.insert(self.builder.create_slot(8, 8));
                self.builder.emit_store(value.get_single_part(), slot.into());
                bind(Binding::Address(slot.into()));
            } else {
                bind(Binding::Value(value));
            }
        }
        let result = function.result;
        Some(FunctionAbi {
            convention_info,
            has_no_callee_saves: self.builder.subtarget.has_no_callee_saves(flags),
            result,
            layout,
            preserved,
            sret_pointer,
            swift_error,
            special_arguments,
            variadic_registers,
            variadic_area: None,
        })
    }

    fn allocate_preserved_cells(&mut self, convention_info: &CallingConventionInfo) -> Vec<RegisterSlot> {
        let subtarget = self.builder.subtarget;
        if convention_info.extra_callee_saved == RegSet::EMPTY && subtarget.extra_callee_saved == RegSet::EMPTY {
            return Vec::new();
        }
        let registers: RegSet =
            convention_info.extra_callee_saved.iter().chain(subtarget.extra_callee_saved.iter()).collect();
        self.builder.frame.preserves_scratch_register =
            registers.contains(self.builder.target.get_encoder().get_register_info().scratch);
        if (convention_info.is_interrupt || subtarget.extra_callee_saved != RegSet::EMPTY)
            && subtarget.has_unallocated_registers
        {
            self.builder
                .report_unsupported("preserving every register is not supported with the registers that AVX-512 adds");
        }
        let registers = registers.iter().filter_map(|register| match register {
            Reg::Vector(_) if subtarget.soft_float_feature.is_some() => None,
            Reg::Vector(_) => Some((register, subtarget.vector_argument_bytes as u8)),
            _ => Some((register, 8)),
        });
        registers
            .map(|(register, size)| RegisterSlot { register, size, slot: self.builder.create_slot(size.into(), 8) })
            .collect()
    }

    fn get_variadic_pieces(&self, convention_info: &CallingConventionInfo, layout: &SignatureLayout) -> Pieces {
        let pools = &convention_info.arguments;
        let (ints, vectors) = match convention_info.abi_kind {
            AbiKind::Win64 => (&pools.int[layout.arguments.len().min(pools.int.len())..], &[][..]),
            _ if self.builder.subtarget.avoids_vector_registers => (pools.int, &[][..]),
            _ => (pools.int, pools.vector),
        };
        let all = ints.iter().map(|&int| (types::I64, int)).chain(vectors.iter().map(|&vector| (types::I64X2, vector)));
        all.filter(|&(_, register)| !layout.used_registers.contains(register))
            .map(|(ty, register)| Piece::from_register(ty, register))
            .collect()
    }

    /// Returns the value of each element of `pieces` on function entry.
    fn emit_incoming_pieces(
        &mut self,
        pieces: &[Piece],
        layout: &SignatureLayout,
        preserved: &[RegisterSlot],
    ) -> Parts {
        let mut registers = RegisterAssignment::default();
        let (mut struct_return, mut is_native) = (None, preserved.is_empty());
        for (piece_index, piece) in pieces.iter().enumerate().filter(|(_, piece)| piece.get_register().is_some()) {
            match find_native_register(self.builder.target.get_encoder().get_register_info(), piece) {
                Some((class, index)) => assign_register(&mut registers[class], index, piece_index),
                None if self.is_native_struct_return(piece, layout) => struct_return = Some(piece_index),
                None => is_native = false,
            }
        }
        if !is_native {
            // With no parameters declared, Cranelift clobbers no register before the first instruction.
            let frame_pointer = Some(self.builder.target.get_encoder().get_register_info().frame_pointer);
            let cells = self.allocate_cells(pieces.iter().filter(|piece| piece.get_register() != frame_pointer));
            self.emit_entry_placeholder([&cells, preserved].concat());
            return self.emit_cell_loads(pieces, &cells);
        }
        let (entry, mut values) =
            (self.builder.get_current_block(), SmallVec::<_, 8>::from_iter(std::iter::repeat_n(None, pieces.len())));
        let classes = registers.iter().zip([types::I32, types::F32]);
        let params = classes.flat_map(|(class, padding_type)| {
            class.iter().map(move |&piece_index| {
                (piece_index, AbiParam::new(piece_index.map_or(padding_type, |piece_index| pieces[piece_index].ty)))
            })
        });
        let special = AbiParam::special(types::I64, ArgumentPurpose::StructReturn);
        for (piece_index, param) in params.chain(struct_return.map(|piece_index| (Some(piece_index), special))) {
            self.builder.func.signature.params.push(param);
            let value = self.builder.func.dfg.append_block_param(entry, param.value_type);
            piece_index.inspect(|&piece_index| values[piece_index] = Some(value));
        }
        pieces
            .iter()
            .zip(values)
            .map(|(piece, value)| value.unwrap_or_else(|| self.emit_piece_load(piece, None)))
            .collect()
    }

    fn emit_entry_placeholder(&mut self, captured: Vec<RegisterSlot>) {
        self.builder.emit_call(
            CallConv::SystemV,
            ExternalReference::PatchSite(PatchSite::Entry { saved_registers: captured }),
            &[],
            &[],
        );
    }

    /// Stores the variadic argument registers in the register save area that `va_arg` reads.
    pub fn emit_register_save_area(&mut self, abi: &mut FunctionAbi) {
        let (pools, layout) = (&abi.convention_info.arguments, &abi.layout);
        let (saved, on_stack) = if abi.convention_info.abi_kind == AbiKind::Win64 {
            (Address::STACK_ARGUMENTS, 8 * layout.arguments.len() as u64)
        } else {
            (
                self.builder.create_slot((8 * pools.int.len() + 16 * pools.vector.len()) as u64, 16).into(),
                layout.stack_end.into(),
            )
        };
        for &(piece, value) in &abi.variadic_registers {
            let find_register_index =
                |pool: &[Reg]| pool.iter().position(|&register| Some(register) == piece.get_register());
            let offset = find_register_index(pools.int).map_or_else(
                || 8 * pools.int.len() + 16 * find_register_index(pools.vector).unwrap_or(0),
                |index| 8 * index,
            );
            self.builder.emit_store(value, saved.add_offset(offset as u64));
        }
        let [ints_used, vectors_used] = [pools.int, pools.vector]
            .map(|pool| pool.iter().filter(|&&register| layout.used_registers.contains(register)).count() as u32);
        abi.variadic_area = Some(VariadicArea {
            register_save_area: saved,
            used_int_count: ints_used,
            used_vector_count: vectors_used,
            overflow_area: Address::STACK_ARGUMENTS.add_offset(on_stack),
        });
    }
}
