//! Builds Cranelift signatures that force each piece into the location that LLVM's calling convention assigns to it.

use cranelift_codegen::isa::CallConv;
use llc_backend::abi::{Location, Piece, SignatureLayout};
use llc_backend::clif::{self, AbiParam, ArgumentPurpose, InstBuilder, types};
use llc_backend::repr::Parts;
use llc_backend::{CallTarget, ExceptionHandler, ExternalReference, PatchSite, Reg, RegisterInfo};
use smallvec::SmallVec;

use super::pieces::Values;
use super::{Callee, Invocation, OutgoingArguments};
use crate::legalise::Legaliser;

/// A larger stack argument area is copied in a loop instead of being passed as individual arguments.
const MAX_NATIVE_STACK_BYTES: u32 = 256;

/// The contents of Cranelift's integer argument registers (element 0) and vector argument registers (element 1).
pub(super) type RegisterAssignment<T> = [SmallVec<Option<T>, 8>; 2];

/// Sets `list[index]` to `item`, padding `list` with `None` as needed.
pub(super) fn assign_register<T: Copy>(list: &mut SmallVec<Option<T>, 8>, index: usize, item: T) {
    if list.len() <= index {
        list.resize(index + 1, None);
    }
    list[index] = Some(item);
}

/// Returns the register class of `piece` and the index of its register among Cranelift's argument registers of that
/// class.
pub(super) fn find_native_register(registers: &RegisterInfo, piece: &Piece) -> Option<(usize, usize)> {
    let register = piece.get_register().filter(|_| piece.size <= 16)?;
    let class = usize::from(!matches!(register, Reg::Int(_)));
    Some((class, registers.native_arguments[class].iter().position(|&native| native == register)?))
}

impl Legaliser<'_> {
    pub(super) fn is_native_struct_return(&self, piece: &Piece, layout: &SignatureLayout) -> bool {
        piece.get_register().is_some()
            && piece.get_register() == self.builder.target.get_encoder().get_register_info().native_struct_return
            && layout.results.is_empty()
    }

    pub(super) fn has_native_results(&self, layout: &SignatureLayout) -> bool {
        let mut classes =
            self.builder.target.get_encoder().get_register_info().native_results.map(|registers| registers.iter());
        layout.results.iter().all(|piece| {
            piece.size <= 16 && piece.get_register().as_ref() == classes[usize::from(!piece.ty.is_int())].next()
        })
    }

    pub(super) fn is_native_call(&self, call: &Invocation, layout: &SignatureLayout) -> bool {
        let is_native = |piece: &Piece| match piece.location {
            Location::Stack(offset) => offset % 8 == 0 && piece.size >= 8,
            Location::Register(_) => {
                find_native_register(self.builder.target.get_encoder().get_register_info(), piece).is_some()
                    || self.is_native_struct_return(piece, layout)
            }
        };
        !call.returns_twice
            && !call.has_no_callee_saves
            && !matches!(call.callee, Callee::Inline(_))
            && !call.convention_info.clobbers_callee_saves
            && (call.convention_info.callee_pops.is_none() || layout.stack_bytes == 0)
            && layout.stack_bytes <= MAX_NATIVE_STACK_BYTES
            && layout.stack_align <= 16
            && layout.arguments.iter().all(is_native)
            && self.has_native_results(layout)
    }

    /// Returns the arguments of a Cranelift call: the register values, with a placeholder for each unused register, and
    /// the `stack` words.
    pub(super) fn order_native_arguments(
        &mut self,
        [mut ints, vectors]: RegisterAssignment<clif::Value>,
        stack: &[Option<clif::Value>],
    ) -> Values {
        if !stack.is_empty() {
            ints.resize(self.builder.target.get_encoder().get_register_info().native_arguments[0].len(), None);
            ints.extend(stack);
        }
        let all = ints.into_iter().map(|int| (int, false)).chain(vectors.into_iter().map(|vector| (vector, true)));
        all.map(|(value, is_vector)| {
            value.unwrap_or_else(|| self.builder.emit_constant(if is_vector { types::F32 } else { types::I32 }, 0))
        })
        .collect()
    }

    /// Returns the ordinary arguments of the Cranelift call, and the argument for the struct-return register.
    fn build_native_arguments(&mut self, outgoing: &OutgoingArguments) -> (Values, Option<clif::Value>) {
        let layout = &outgoing.layout;
        let (mut registers, mut struct_return) = (RegisterAssignment::default(), None);
        let mut stack: SmallVec<_, 8> = std::iter::repeat_n(None, layout.stack_bytes as usize / 8).collect();
        let mut assign_stack_words = |offset: u32, words: Parts| {
            (offset as usize / 8..).zip(words).for_each(|(index, word)| stack[index] = Some(word));
        };
        for (piece, &value) in layout.arguments.iter().zip(&outgoing.values) {
            match (piece.location, find_native_register(self.builder.target.get_encoder().get_register_info(), piece)) {
                (Location::Stack(offset), _) => assign_stack_words(
                    offset + u32::from(piece.offset),
                    self.split_into_words(value, piece.get_remaining_size()),
                ),
                (_, Some((class, index))) => assign_register(&mut registers[class], index, value),
                (_, None) => struct_return = Some(value),
            }
        }
        for (&offset, &(source, size)) in layout.byval_offsets.iter().zip(&outgoing.copies) {
            assign_stack_words(offset, self.emit_limb_loads(source, size));
        }
        (self.order_native_arguments(registers, &stack), struct_return)
    }

    pub(super) fn emit_native_call(
        &mut self,
        callee: Callee,
        outgoing: &OutgoingArguments,
        handler: Option<ExceptionHandler>,
    ) -> Parts {
        let (layout, (mut arguments, struct_return)) = (&outgoing.layout, self.build_native_arguments(outgoing));
        let signature = self.builder.intern_signature(CallConv::SystemV, |signature, builder| {
            signature.params.extend(arguments.iter().map(|&value| AbiParam::new(builder.get_value_type(value))));
            signature
                .params
                .extend(struct_return.map(|_| AbiParam::special(types::I64, ArgumentPurpose::StructReturn)));
            signature.returns.extend(layout.results.iter().map(|piece| AbiParam::new(piece.ty)));
        });
        arguments.extend(struct_return);
        let callee = match (callee, outgoing.vector_count) {
            (Callee::Symbol(symbol), None) => {
                CallTarget::Direct(self.builder.import_function(ExternalReference::Callee(symbol), signature))
            }
            (Callee::Pointer(pointer), None) => CallTarget::Indirect(pointer),
            (Callee::Patchable(code), _) => CallTarget::Direct(
                self.builder.import_function(ExternalReference::PatchSite(PatchSite::Code(code)), signature),
            ),
            (callee, vector_count) => {
                let thunk = PatchSite::NativeCall { callee: self.prepare_call_destination(callee, true), vector_count };
                CallTarget::Direct(self.builder.import_function(ExternalReference::PatchSite(thunk), signature))
            }
        };
        let call = match callee {
            _ if handler.is_some() => return self.builder.emit_try_call(callee, signature, &arguments, handler),
            CallTarget::Direct(function) => self.builder.ins().call(function, &arguments),
            CallTarget::Indirect(pointer) => self.builder.emit_indirect_call(signature, pointer, &arguments),
        };
        Parts::from(self.builder.func.dfg.inst_results(call))
    }
}
