//! Translates the IR of llc-rs to machine code through Cranelift.
//!
//! `function` traverses a body, `legalise` expands each operation on any type into Cranelift IR, `intrinsics` and
//! `call` use those expansions, and `emit` runs Cranelift. This crate depends on no backend and writes no ELF.

mod call;
mod code_cache;
mod debug;
mod dominance_repair;
mod emit;
mod function;
mod gc;
mod intrinsics;
mod legalise;
mod pre_regalloc_spill;
mod source_loc_tag;

pub use code_cache::CodeCache;
use llc_backend::{Target, asm, clif};
use llc_ir::{Body, CodegenOptions, Diagnostic, FunctionFlags, GlobalId, Module, Result, Source};
use llc_linkage::{AssemblySnippet, MachineCode, Plan, SnippetLayout};

/// The read-only state shared by all functions of a module.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub module: &'a Module,
    pub source: &'a dyn Source,
    pub plan: &'a Plan<'a>,
    pub target: &'a dyn Target,
    pub options: &'a CodegenOptions,
    pub code_cache: &'a CodeCache,
    /// Whether to populate [`MachineCode::debug`].
    pub debug: bool,
    /// The layout of each of [`MachineCode::assembly`], once the assembler has measured it.
    pub snippet_layouts: &'a [SnippetLayout],
}

/// The buffers that one thread reuses for the functions of one module.
#[derive(Default)]
pub struct Scratch {
    translation: function::TranslationBuffers,
    cranelift: emit::CraneliftContext,
    machine: llc_backend::machine::MachineFunction,
    subtargets: emit::SubtargetCache,
}

/// If function `id` has assembly templates that have not been measured, the result has only those.
pub fn compile_function(cx: &Context, scratch: &mut Scratch, id: GlobalId, body: &Body) -> Result<MachineCode> {
    let global = &cx.module.globals[id];
    let Scratch { translation, cranelift, machine, subtargets } = scratch;
    let (subtarget, isas) = subtargets.get_or_create(cx, global)?;
    if global.attributes.flags.contains(FunctionFlags::NAKED) {
        let site = asm::NakedFunction { module: cx.module, plan: cx.plan, subtarget, function: id };
        return Ok(MachineCode {
            assembly: asm::lower_naked_function(cx.target, &site, body)?
                .into_iter()
                .map(|(position, text)| AssemblySnippet { position, text, placement: None })
                .collect(),
            ..MachineCode::default()
        });
    }
    let mut translated = function::translate_function(cx, subtarget, translation, id, body)?;
    if cx.snippet_layouts.is_empty() && !translated.assembly.is_empty() {
        return Ok(MachineCode { assembly: translated.assembly, ..MachineCode::default() });
    }
    let variant = emit::select_isa_variant(cx, &translated);
    let compiled = cx.code_cache.get_or_compile(cx, id, variant, &mut translated, |translated| {
        let compiled = cranelift.compile_function(translated, isas.get(cx, subtarget, variant));
        compiled.map_err(|(severity, message)| Diagnostic::new(severity, global.position, message))
    })?;
    Ok(emit::build_machine_code(cx, global, variant, translated, &compiled, machine))
}

/// Returns the Cranelift IR of function `id` as text.
pub fn format_clif(cx: &Context, scratch: &mut Scratch, id: GlobalId, body: &Body) -> Result<String> {
    let global = &cx.module.globals[id];
    if global.attributes.flags.contains(FunctionFlags::NAKED) {
        return Ok(format!("; {} is naked, and so only assembly\n", global.get_display_name()));
    }
    let (subtarget, _) = scratch.subtargets.get_or_create(cx, global)?;
    let mut translated = function::translate_function(cx, subtarget, &mut scratch.translation, id, body)?;
    translated.built.declare_names();
    let func: &mut clif::Function = translated.built.func;
    func.name = clif::UserFuncName::testcase(String::from_utf8_lossy(cx.plan.get_symbol_name(id)).as_ref());
    Ok(func.display().to_string())
}
