//! The x86-64 backend of llc-rs.

mod abi;
mod asm;
mod canonical_encoding;
mod disassembler;
mod encode;
mod features;
mod hardening;
mod intrinsics;
mod machine;
mod operations;
mod registers;
mod reloc;
mod target_info;
mod tls;
mod varargs;
mod x87;

pub use features::FEATURE_TABLE;
pub use intrinsics::get_intrinsic_prototypes;
use llc_backend::abi::{CallingConventionInfo, VariadicArea, VariadicArgument};
use llc_backend::asm::AsmSyntax;
use llc_backend::call_info::IntrinsicCall;
use llc_backend::features::{FeatureTable, Subtarget, SubtargetRequest};
use llc_backend::machine::{FinalCode, MachineFunction, StageInput, rewrite_function};
use llc_backend::repr::Parts;
use llc_backend::{Builder, Encoder, Operation, Segment, Target, clif};
use llc_ir::{CodegenOptions, Convention, GlobalId, Module, Result, TlsModel};
pub use target_info::{ELF_TARGET, TARGET_INFO};

struct X86;

/// Creates the x86-64 backend. Fails if it does not support `options` for `module`.
pub fn create_target(module: &Module, options: &CodegenOptions) -> Result<Box<dyn Target>> {
    llc_backend::features::check_options(&X86, module, options)?;
    Ok(Box::new(X86))
}

impl Target for X86 {
    fn get_encoder(&self) -> &'static dyn Encoder {
        &encode::X86Encoder
    }

    fn get_asm_syntax(&self) -> &'static dyn AsmSyntax {
        &asm::X86AsmSyntax
    }

    fn rewrite_function(&self, input: &StageInput, buffers: &mut MachineFunction) -> FinalCode {
        rewrite_function::<machine::X86InstructionSet>(input, buffers)
    }

    fn get_feature_table(&self) -> &'static FeatureTable {
        &FEATURE_TABLE
    }

    fn configure_subtarget(&self, subtarget: &mut Subtarget, request: &SubtargetRequest) -> Result<(), String> {
        features::configure_subtarget(subtarget, request)
    }

    fn get_calling_convention(&self, convention: Convention) -> Option<&'static CallingConventionInfo> {
        abi::get_convention_info(convention)
    }

    fn get_va_list_size(&self) -> u32 {
        varargs::VA_LIST_SIZE
    }

    fn emit_va_start(&self, builder: &mut Builder, va_list: clif::Value, area: &VariadicArea) {
        varargs::emit_va_start(builder, va_list.into(), area);
    }

    fn emit_va_arg(&self, builder: &mut Builder, va_list: clif::Value, argument: VariadicArgument) -> clif::Value {
        varargs::emit_va_arg(builder, va_list.into(), argument)
    }

    fn get_segment(&self, address_space: u32) -> Segment {
        match address_space {
            256 => Segment::Prefixed,
            257 => Segment::ThreadPointer,
            _ => Segment::Flat,
        }
    }

    fn emit_tls_address(&self, builder: &mut Builder, global: GlobalId, model: TlsModel) -> clif::Value {
        tls::emit_tls_address(builder, global, model)
    }

    fn emit_operation(&self, builder: &mut Builder, operation: Operation, operands: &[clif::Value]) -> Option<Parts> {
        operations::emit_operation(builder, operation, operands)
    }

    fn emit_intrinsic(&self, builder: &mut Builder, call: &IntrinsicCall) -> Result<Parts> {
        intrinsics::lower_intrinsic(builder, call)
    }
}
