//! Machine instructions that Cranelift lacks, on the registers that it allocates.

use std::sync::Arc;

use cranelift_codegen::isa::CallConv;

use super::{Builder, CallTarget, ExceptionHandler, ExternalReference};
use crate::clif::{self, InstBuilder, types};
use crate::machine::FLAGS;
use crate::{Code, InlineBody, InlineCode, InlineOperand, OperandRegister, PatchSite};

/// Where an instruction writes its result, which is an `i64` or a vector.
#[derive(Clone, Copy)]
pub enum InstructionResult {
    /// In a register of its own, whose number follows those of the inputs.
    Separate(clif::Type),
    /// In the register of its first input.
    Tied(clif::Type),
}

fn create_operand(ty: clif::Type, is_input: bool) -> InlineOperand {
    InlineOperand { register: OperandRegister::Any { is_vector: ty.is_vector() }, is_input, is_output: !is_input }
}

impl Builder<'_> {
    /// Emits the instruction that `encode` returns for the register numbers of its operands. `inputs` are integers and
    /// vectors, and the bits above a narrow integer are undefined.
    pub fn emit_instruction(
        &mut self,
        inputs: &[clif::Value],
        result: InstructionResult,
        encode: impl Fn(&[u8]) -> Code + Send + Sync + 'static,
    ) -> clif::Value {
        let mut operands = self.store_inputs(inputs);
        let (ty, output_index) = match result {
            InstructionResult::Separate(ty) => {
                operands.push(create_operand(ty, false));
                (ty, inputs.len())
            }
            InstructionResult::Tied(ty) => (ty, 0),
        };
        operands[output_index].is_output = true;
        let body = InlineBody::Instruction(Box::new(encode));
        self.emit_inline_code(Arc::new(InlineCode { operands, clobbers: FLAGS, body }), None);
        let value = self.emit_operand_load(output_index as u32, if ty.is_int() { types::I64 } else { ty });
        if ty.is_int() { self.emit_resize(ty, value, false) } else { value }
    }

    /// Like [`Self::emit_instruction`], for an instruction that changes no register.
    pub fn emit_void_instruction(
        &mut self,
        inputs: &[clif::Value],
        encode: impl Fn(&[u8]) -> Code + Send + Sync + 'static,
    ) {
        let (operands, body) = (self.store_inputs(inputs), InlineBody::Instruction(Box::new(encode)));
        self.emit_inline_code(Arc::new(InlineCode { operands, clobbers: 0, body }), None);
    }

    fn store_inputs(&mut self, inputs: &[clif::Value]) -> Vec<InlineOperand> {
        let store_input = |(index, &input): (u32, &clif::Value)| {
            let ty = self.get_value_type(input);
            let word = if ty.is_int() { self.emit_resize(types::I64, input, false) } else { input };
            let slot = self.get_operand_slot(index);
            self.emit_store(word, slot);
            create_operand(ty, true)
        };
        (0..).zip(inputs).map(store_input).collect()
    }

    /// Emits the patch site of `code`, whose inputs have been stored. `handler` is its unwind destination.
    pub fn emit_inline_code(&mut self, code: Arc<InlineCode>, handler: Option<ExceptionHandler>) {
        // The stage saves each live register that the code changes in a further slot.
        self.get_operand_slot(2 * code.operands.len() as u32 + (code.clobbers & !FLAGS).count_ones());
        let signature = self.intern_signature(CallConv::PreserveAll, |_, _| {});
        let placeholder = self.import_function(ExternalReference::PatchSite(PatchSite::Inline(code)), signature);
        match handler {
            Some(_) => _ = self.emit_try_call(CallTarget::Direct(placeholder), signature, &[], handler),
            None => _ = self.ins().call(placeholder, &[]),
        }
    }

    /// Loads an output from the operand slot `index`.
    pub fn emit_operand_load(&mut self, index: u32, ty: clif::Type) -> clif::Value {
        let slot = self.get_operand_slot(index);
        let value = self.emit_load(ty, slot);
        // Keeps Cranelift from merging the load into its user.
        self.ins().sequence_point();
        value
    }
}
