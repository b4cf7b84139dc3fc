//! Symbols and calls.

use cranelift_codegen::isa::CallConv;
use llc_linkage::{AccessModel, SymbolRef};
use smallvec::SmallVec;

use super::Builder;
use crate::clif::{self, BlockArg, InstBuilder, types};
use crate::machine::{RegisterMask, build_register_mask};
use crate::repr::Parts;
use crate::{AddressKind, Code, PatchSite, Reg};

/// The target of an external name in Cranelift's code. The name is an index into `BuilderScratch::references`.
pub enum ExternalReference {
    Callee(SymbolRef),
    Address(AddressKind),
    /// The address of constant bytes, which are placed in the constant pool.
    Data(Vec<u8>),
    /// A placeholder call that is patched after code generation.
    PatchSite(PatchSite),
}

pub(crate) struct ReferenceEntry {
    pub reference: ExternalReference,
    /// For a callee, the registers that hold arguments and whether its convention is `PreserveAll`.
    pub argument_registers: RegisterMask,
    pub preserves_registers: bool,
}

/// Returns the registers that values of `types` take from the integer and the vector list in `classes`.
pub(crate) fn assign_native_registers(classes: [&[Reg]; 2], types: impl Iterator<Item = clif::Type>) -> RegisterMask {
    let mut classes = classes.map(<[Reg]>::iter);
    build_register_mask(types.filter_map(|ty| classes[usize::from(!ty.is_int())].next()))
}

/// The unwind destination of a call.
pub struct ExceptionHandler {
    pub landing_pad: u32,
    pub block: clif::Block,
    pub arguments: SmallVec<BlockArg, 8>,
}

/// The callee operand of a Cranelift call.
pub enum CallTarget {
    Direct(clif::FuncRef),
    Indirect(clif::Value),
}

impl Builder<'_> {
    fn add_reference(&mut self, entry: ReferenceEntry) -> clif::ExternalName {
        // Cranelift only copies the index into relocations, so the name need not be declared.
        let name = clif::UserExternalNameRef::from_u32(self.scratch.references.len() as u32);
        self.scratch.references.push(entry);
        clif::ExternalName::User(name)
    }

    /// Cranelift emits a PC-relative sequence if `is_near`, and otherwise a ten-byte `movabs` on x86-64.
    pub fn emit_symbol_value(&mut self, reference: ExternalReference, offset: i64, is_near: bool) -> clif::Value {
        let tls =
            matches!(reference, ExternalReference::Address(AddressKind::Tls(_, llc_ir::TlsModel::GeneralDynamic)));
        let name = self.add_reference(ReferenceEntry { reference, argument_registers: 0, preserves_registers: false });
        let data = clif::GlobalValueData::Symbol { name, offset: offset.into(), colocated: is_near, tls };
        let global = self.func.create_global_value(data);
        if tls { self.ins().tls_value(types::I64, global) } else { self.ins().symbol_value(types::I64, global) }
    }

    pub fn emit_symbol_address(&mut self, symbol: SymbolRef, access: AccessModel) -> clif::Value {
        if access == AccessModel::Absolute64 {
            let parts = self.target.emit_operation(self, crate::Operation::AbsoluteAddress(&symbol), &[]);
            return parts.expect("every target has absolute addresses")[0];
        }
        self.emit_symbol_value(ExternalReference::Address(AddressKind::Symbol(symbol, access)), 0, true)
    }

    /// Returns the signature that `fill` builds. Equal signatures are interned, since Cranelift computes the ABI of
    /// each one.
    pub fn intern_signature(
        &mut self,
        convention: CallConv,
        fill: impl FnOnce(&mut clif::Signature, &Self),
    ) -> clif::SigRef {
        let mut signature = self.scratch.signature_buffer.take().unwrap_or_else(|| clif::Signature::new(convention));
        signature.clear(convention);
        fill(&mut signature, self);
        let signature_ref = self.scratch.signatures.get(&signature).copied().unwrap_or_else(|| {
            let signature_ref = self.func.import_signature(signature.clone());
            self.scratch.signatures.insert(signature.clone(), signature_ref);
            signature_ref
        });
        self.scratch.signature_buffer = Some(signature);
        signature_ref
    }

    fn get_argument_registers(&self, signature: clif::SigRef) -> RegisterMask {
        let params = &self.func.dfg.signatures[signature].params;
        let registers = self.target.get_encoder().get_register_info();
        let types = params.iter().map(|param| param.value_type);
        let mut argument_registers = assign_native_registers(registers.native_arguments, types);
        if params.last().is_some_and(|param| param.purpose == clif::ArgumentPurpose::StructReturn) {
            argument_registers |= build_register_mask(&registers.native_struct_return);
        }
        argument_registers
    }

    pub fn emit_indirect_call(
        &mut self,
        signature: clif::SigRef,
        pointer: clif::Value,
        arguments: &[clif::Value],
    ) -> clif::Inst {
        let call = self.ins().call_indirect(signature, pointer, arguments);
        self.tag_argument_registers(call, signature);
        call
    }

    /// An indirect call has no relocation that could lead the machine-code stage to its signature.
    fn tag_argument_registers(&mut self, call: clif::Inst, signature: clif::SigRef) {
        let registers = self.get_argument_registers(signature);
        self.func.debug_tags.set(call, [registers as u32, (registers >> 32) as u32].map(clif::DebugTag::User));
    }

    pub fn import_function(&mut self, reference: ExternalReference, signature: clif::SigRef) -> clif::FuncRef {
        let argument_registers = self.get_argument_registers(signature);
        let preserves_registers = self.func.dfg.signatures[signature].call_conv == CallConv::PreserveAll;
        let name = self.add_reference(ReferenceEntry { reference, argument_registers, preserves_registers });
        self.func.import_function(clif::ExtFuncData { name, signature, colocated: true, patchable: false })
    }

    /// Emits a call that assigns each argument and result the next register of its class, as in the C calling
    /// convention.
    pub fn emit_call(
        &mut self,
        convention: CallConv,
        callee: ExternalReference,
        arguments: &[clif::Value],
        results: &[clif::Type],
    ) -> Parts {
        let signature = self.intern_signature(convention, |signature, builder| {
            signature.params.extend(arguments.iter().map(|&value| clif::AbiParam::new(builder.get_value_type(value))));
            signature.returns.extend(results.iter().copied().map(clif::AbiParam::new));
        });
        let callee = self.import_function(callee, signature);
        let call = self.ins().call(callee, arguments);
        Parts::from(self.func.dfg.inst_results(call))
    }

    /// Emits a call that may unwind to `handler`, and switches to a new continuation block.
    ///
    /// For a `try_call`, Cranelift treats every register as clobbered even by a `PreserveAll` callee.
    pub fn emit_try_call(
        &mut self,
        callee: CallTarget,
        signature: clif::SigRef,
        arguments: &[clif::Value],
        handler: Option<ExceptionHandler>,
    ) -> Parts {
        let continuation = self.create_block();
        let dfg = &mut self.func.dfg;
        let result_types: SmallVec<_, 4> =
            dfg.signatures[signature].returns.iter().map(|result| result.value_type).collect();
        let results: Parts = result_types.into_iter().map(|ty| dfg.append_block_param(continuation, ty)).collect();
        let return_arguments: SmallVec<_, 4> = (0..results.len() as u32).map(BlockArg::TryCallRet).collect();
        let normal_destination = dfg.block_call(continuation, &return_arguments);
        let handler = handler.map(|handler| {
            let tag = clif::ExceptionTag::from_u32(handler.landing_pad);
            clif::ExceptionTableItem::Tag(tag, dfg.block_call(handler.block, &handler.arguments))
        });
        let table = dfg.exception_tables.push(clif::ExceptionTableData::new(signature, normal_destination, handler));
        match callee {
            CallTarget::Direct(function) => _ = self.ins().try_call(function, arguments, table),
            CallTarget::Indirect(pointer) => {
                let call = self.ins().try_call_indirect(pointer, arguments, table);
                self.tag_argument_registers(call, signature);
            }
        }
        self.switch_to_block(continuation);
        results
    }

    /// Emits a call to the libc or libgcc function `name`.
    pub fn emit_runtime_call(
        &mut self,
        name: &'static str,
        arguments: &[clif::Value],
        results: &[clif::Type],
    ) -> Parts {
        self.emit_call(CallConv::SystemV, ExternalReference::Callee(SymbolRef::Named(name.into())), arguments, results)
    }

    /// Emits `code`, the body of a C function without its return instruction. It may clobber the caller-saved
    /// registers.
    pub fn emit_machine_code(
        &mut self,
        code: impl Into<Code>,
        arguments: &[clif::Value],
        results: &[clif::Type],
    ) -> Parts {
        self.emit_call(
            CallConv::SystemV,
            ExternalReference::PatchSite(PatchSite::Code(code.into())),
            arguments,
            results,
        )
    }

    /// Like [`Self::emit_machine_code`], but cheaper: `code` must preserve every allocatable register, including those
    /// of `arguments`.
    pub fn emit_preserving_machine_code(&mut self, code: impl Into<Code>, arguments: &[clif::Value]) {
        self.emit_call(
            CallConv::PreserveAll,
            ExternalReference::PatchSite(PatchSite::Code(code.into())),
            arguments,
            &[],
        );
    }

    pub fn emit_nops(&mut self, size: u32) {
        let mut code = Code::default();
        self.target.get_encoder().encode_nops(&mut code, size);
        self.emit_preserving_machine_code(code, &[]);
    }
}
