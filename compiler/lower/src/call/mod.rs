//! Lowers calls, function entries and function exits for every calling convention.
//!
//! A signature is *native* if Cranelift's C convention can assign every piece to its required location; a Cranelift
//! signature is constructed to force that assignment. Any other signature passes its pieces through stack slots to an
//! out-of-line stub.

mod entry;
mod exit;
mod interrupt;
mod native;
mod pieces;
mod sibling;
mod stub;

use std::borrow::Cow;

pub use entry::FunctionAbi;
use llc_backend::abi::{CallingConventionInfo, Classifier, Pieces, SignatureLayout};
use llc_backend::{Address, Code, ExceptionHandler, clif};
use llc_ir::{Convention, Param, ParamFlags, Type};
use llc_linkage::SymbolRef;
pub use sibling::ResultUse;
use smallvec::SmallVec;

use crate::legalise::{Legaliser, Val};

#[derive(Clone)]
pub enum Callee {
    Symbol(SymbolRef),
    Pointer(clif::Value),
    /// A pointer to a function that must have this kCFI type identifier.
    Checked(clif::Value, u32),
    /// Code that replaces a call after which no register is preserved.
    Inline(Code),
    /// Code that replaces a native call.
    Patchable(Code),
}

pub struct Invocation<'a> {
    pub callee: Callee,
    pub convention_info: &'static CallingConventionInfo,
    pub result: Param,
    pub params: &'a [Param],
    pub arguments: &'a [Val],
    pub variadic: bool,
    pub returns_twice: bool,
    /// Whether the callee preserves no register, whatever its convention.
    pub has_no_callee_saves: bool,
    pub handler: Option<ExceptionHandler>,
}

impl Invocation<'_> {
    fn clobbers_frame_pointer(&self) -> bool {
        self.has_no_callee_saves || self.convention_info.clobbers_frame_pointer
    }
}

/// The lowered arguments of a call, before they are moved to their ABI locations.
struct OutgoingArguments {
    layout: SignatureLayout,
    /// One value per piece of `layout`.
    values: SmallVec<clif::Value, 8>,
    /// The source and size of each `byval` argument.
    copies: SmallVec<(Address, u64), 2>,
    vector_count: Option<u8>,
}

impl<'a> Legaliser<'a> {
    fn create_classifier(&self, convention_info: &'static CallingConventionInfo) -> Classifier<'a> {
        Classifier {
            types: self.builder.types,
            convention_info,
            vector_bytes: self.builder.subtarget.vector_argument_bytes,
            is_soft_float: self.builder.subtarget.has_soft_float_abi,
        }
    }

    fn get_c_convention_info(&self) -> &'static CallingConventionInfo {
        self.builder.target.get_calling_convention(Convention::C).expect("every target has the C convention")
    }

    fn compute_call_layout(
        &mut self,
        convention_info: &'static CallingConventionInfo,
        result: Param,
        params: &[Param],
        variadic: bool,
    ) -> Option<SignatureLayout> {
        let layout = self
            .create_classifier(convention_info)
            .compute_layout(result, params, variadic)
            .map_err(|message| self.builder.report_unsupported(message))
            .ok()?;
        if let Some(feature) = self.builder.subtarget.soft_float_feature
            && !layout.arguments.iter().chain(&layout.results).all(|piece| piece.ty.is_int())
        {
            self.builder.report_unsupported(format!(
                "floating-point arithmetic, and floating-point or vector arguments and results, need the registers \
                 that {feature} disables"
            ));
            return None;
        }
        Some(layout)
    }

    pub fn list_result_and_argument_pieces(&mut self, call: &Invocation) -> Pieces {
        let layout =
            self.compute_call_layout(call.convention_info, call.result, call.params, call.variadic).unwrap_or_default();
        layout.results.into_iter().chain(layout.arguments).collect()
    }

    /// Emits a call to the libc, libm or libgcc function `name`.
    pub fn emit_libcall(&mut self, name: impl Into<Cow<'static, str>>, arguments: &[Val], result: Type) -> Val {
        self.emit_c_call(Callee::Symbol(SymbolRef::Named(name.into())), arguments, result, false)
    }

    pub fn emit_c_call(&mut self, callee: Callee, arguments: &[Val], result: Type, returns_twice: bool) -> Val {
        let params: SmallVec<Param, 4> = arguments.iter().map(|argument| argument.ty.into()).collect();
        let (convention_info, result) = (self.get_c_convention_info(), result.into());
        self.emit_invocation(Invocation {
            callee,
            convention_info,
            result,
            params: &params,
            arguments,
            variadic: false,
            returns_twice,
            has_no_callee_saves: false,
            handler: None,
        })
    }

    /// If `call.handler` is set, subsequent code is emitted in a new block.
    pub fn emit_invocation(&mut self, mut call: Invocation) -> Val {
        let ty = call.result.ty;
        let Some(layout) = self.compute_call_layout(call.convention_info, call.result, call.params, call.variadic)
        else {
            return self.emit_zero(ty);
        };
        let types = self.builder.types;
        let demoted = layout.is_result_demoted.then(|| {
            self.builder.allocate_aligned_temporary(types.get_alloc_size(ty), types.get_abi_align(ty).to_bytes())
        });
        let sret_pointer = demoted.map(|address| self.builder.emit_address(address));
        let outgoing = self.prepare_arguments(&call, layout, sret_pointer);
        let handler = call.handler.take();
        let results = if self.is_native_call(&call, &outgoing.layout) {
            self.emit_native_call(call.callee, &outgoing, handler)
        } else {
            self.emit_stub_call(&call, &outgoing, handler)
        };
        let is_swift_error = |param: &Param| {
            call.convention_info.find_special_register(param.attributes.flags & ParamFlags::SWIFT_ERROR).is_some()
        };
        if let (Some(index), Some(&error)) = (call.params.iter().position(is_swift_error), results.last()) {
            self.builder.emit_store(error, call.arguments[index].get_single_part().into());
        }
        match demoted {
            Some(address) => self.emit_typed_load(ty, address),
            None => self.join_pieces(
                self.create_classifier(call.convention_info),
                call.result,
                true,
                &mut results.into_iter(),
            ),
        }
    }
}
