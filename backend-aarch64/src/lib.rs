//! The AArch64 backend of llc-rs.

mod abi;
mod apple_syntax;
mod asm;
mod encode;
mod features;
mod intrinsics;
mod operations;
mod registers;
mod reloc;
mod tls;
mod varargs;

pub use intrinsics::prototypes as intrinsic_prototypes;
use llc_ir::{Architecture, CodegenOptions, Convention, GlobalId, Module, Result, TlsModel};
use llc_target::abi::{Rules, VariadicArea, VariadicArgument};
use llc_target::features::{FeatureTable, Request, Subtarget};
use llc_target::foreign::IntrinsicCall;
use llc_target::repr::Parts;
use llc_target::{Builder, Operation, Segment, Target, clif};

struct Aarch64;

/// The backend, once it has checked that it can honour the options.
pub fn target(module: &Module, options: &CodegenOptions) -> Result<Box<dyn Target>> {
    llc_target::features::check_options(&Aarch64, module, options)?;
    Ok(Box::new(Aarch64))
}

impl Target for Aarch64 {
    fn architecture(&self) -> Architecture {
        Architecture::Aarch64
    }

    fn feature_table(&self) -> &'static FeatureTable {
        &features::TABLE
    }

    fn configure(&self, subtarget: &mut Subtarget, request: &Request) -> Result<(), String> {
        features::configure(subtarget, request)
    }

    fn rules(&self, convention: Convention) -> Option<&'static Rules> {
        abi::rules(convention)
    }

    fn va_list_size(&self) -> u32 {
        varargs::LIST_SIZE
    }

    fn va_start(&self, builder: &mut Builder, list: clif::Value, area: &VariadicArea) {
        varargs::start(builder, list.into(), area);
    }

    fn va_arg(&self, builder: &mut Builder, list: clif::Value, argument: VariadicArgument) -> clif::Value {
        varargs::next(builder, list.into(), argument)
    }

    fn segment(&self, _: u32) -> Segment {
        Segment::Flat
    }

    fn tls_address(&self, builder: &mut Builder, global: GlobalId, model: TlsModel) -> clif::Value {
        tls::address(builder, global, model)
    }

    fn operation(&self, builder: &mut Builder, operation: Operation, operands: &[clif::Value]) -> Option<Parts> {
        operations::emit(builder, operation, operands)
    }

    fn intrinsic(&self, builder: &mut Builder, call: &IntrinsicCall) -> Result<Parts> {
        intrinsics::emit(builder, call)
    }
}
