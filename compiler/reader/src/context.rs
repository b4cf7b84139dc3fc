//! Format-independent reader state, available after the module is indexed.

use std::collections::BTreeSet;
use std::sync::Arc;

use llc_ir::metadata::{Node, Operand};
use llc_ir::{
    Attachment, DebugInfo, Diagnostic, FlagValue, Function, FunctionFlags, Global, GlobalId, GlobalKind, Intrinsic,
    Linkage, Module, ModuleFlag, Position, Result, Source, Type, collect_results,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::attributes::AttributeSet;
use crate::intrinsics::{self, IntrinsicKind};
use crate::verify;

/// The debug metadata version of all LLVM releases since 3.7.
const DEBUG_INFO_VERSION: i64 = 3;

pub struct Context {
    pub module: Arc<Module>,
    pub debug_info: DebugInfo,
    intrinsics: FxHashMap<GlobalId, IntrinsicKind>,
    implicit_functions: FxHashMap<Box<[u8]>, GlobalId>,
}

impl Context {
    pub fn new(module: Module, debug_info: DebugInfo) -> Self {
        Self {
            module: Arc::new(module),
            debug_info,
            intrinsics: FxHashMap::default(),
            implicit_functions: FxHashMap::default(),
        }
    }

    pub fn get_module_mut(&mut self) -> &mut Module {
        Arc::get_mut(&mut self.module).expect("the module must not be shared before it is finalised")
    }

    #[inline]
    pub fn get_intrinsic_kind(&self, global: GlobalId) -> Option<IntrinsicKind> {
        self.intrinsics.get(&global).copied()
    }

    pub fn find_implicit_function(&self, name: &str) -> Option<GlobalId> {
        let find_global = || self.module.globals.iter().find(|(_, global)| *global.name == *name.as_bytes());
        self.implicit_functions.get(name.as_bytes()).copied().or_else(|| Some(find_global()?.0))
    }

    pub fn declares_trap_intrinsic(&self) -> bool {
        let is_trap = |name: &[u8]| name.starts_with(b"llvm.") && name.ends_with(b"trap");
        self.module.globals.values().any(|global| is_trap(&global.name))
    }

    /// Declares each function that a `"trap-func-name"` attribute in `groups` names, and each of `other_names`, unless
    /// the module has it.
    pub fn declare_implicit_functions<'g>(
        &mut self,
        groups: impl Iterator<Item = &'g AttributeSet>,
        other_names: &'g [Box<str>],
    ) {
        let names = groups.filter_map(AttributeSet::get_trap_function).chain(other_names.iter().map(|name| &**name));
        let names: BTreeSet<&[u8]> = names.map(str::as_bytes).collect();
        if names.is_empty() {
            return;
        }
        let globals = &mut self.get_module_mut().globals;
        let existing = globals.iter().filter(|(_, global)| names.contains(&*global.name));
        let mut functions: FxHashMap<_, _> = existing.map(|(id, global)| (global.name.clone(), id)).collect();
        for name in names {
            functions.entry(name.into()).or_insert_with(|| {
                let (convention, params, variadic, gc) = Default::default();
                let kind =
                    GlobalKind::Function(Function { convention, result: Type::VOID.into(), params, variadic, gc });
                globals.push(Global { is_definition: false, ..Global::new(name.into(), Position::NONE, kind) })
            });
        }
        self.implicit_functions = functions;
    }

    fn declare_unsafe_stack_pointer(&mut self) {
        let globals = &mut self.get_module_mut().globals;
        if globals.values().any(|global| global.attributes.flags.contains(llc_ir::FunctionFlags::SAFE_STACK))
            && globals.values().all(|global| *global.name != *llc_ir::UNSAFE_STACK_POINTER)
        {
            let (constant, externally_initialized, sanitize_memtag, code_model) = Default::default();
            let variable = llc_ir::Variable {
                value_type: Type::PTR,
                constant,
                externally_initialized,
                sanitize_memtag,
                code_model,
            };
            globals.push(Global {
                is_definition: false,
                thread_local: Some(llc_ir::TlsModel::InitialExec),
                ..Global::new(llc_ir::UNSAFE_STACK_POINTER.into(), Position::NONE, GlobalKind::Variable(variable))
            });
        }
    }

    /// Whether debug locations and records are read.
    #[inline]
    pub fn is_debug_info_enabled(&self) -> bool {
        self.debug_info == DebugInfo::Source
    }

    /// Whether a function has the attribute `presplitcoroutine`.
    pub fn has_coroutines(&self) -> bool {
        self.module.globals.values().any(|global| global.attributes.flags.contains(FunctionFlags::PRESPLIT_COROUTINE))
    }

    /// Before LLVM 15, coroutines had no attribute, so in a module that declares `llvm.coro.id` any function may be one.
    fn mark_legacy_coroutines(&mut self) {
        use Intrinsic::{CoroId, CoroIdRetcon, CoroIdRetconOnce};
        let is_id =
            |kind: &IntrinsicKind| matches!(kind, IntrinsicKind::Plain(CoroId | CoroIdRetcon | CoroIdRetconOnce));
        if self.intrinsics.values().any(is_id) && !self.has_coroutines() {
            for global in self.get_module_mut().globals.values_mut().filter(|global| global.is_definition) {
                global
                    .attributes
                    .flags
                    .set(FunctionFlags::PRESPLIT_COROUTINE, matches!(global.kind, GlobalKind::Function(_)));
            }
        }
    }

    /// Strips debug metadata unless `Debug Info Version` equals `DEBUG_INFO_VERSION`, as LLVM does.
    fn resolve_debug_info_mode(&mut self) {
        if self.is_debug_info_enabled() && self.module.get_int_flag("Debug Info Version") != DEBUG_INFO_VERSION {
            self.debug_info = DebugInfo::Strip;
            if !self.module.get_named_metadata("llvm.dbg.cu").is_empty() {
                let warning = Diagnostic::new_warning(
                    Position::NONE,
                    "ignoring debug metadata with a missing or unsupported `Debug Info Version`",
                )
                .with_help("add `!{i32 2, !\"Debug Info Version\", i32 3}` to `!llvm.module.flags`");
                self.get_module_mut().warnings.push(*warning);
            }
        }
        if !self.is_debug_info_enabled() {
            let module = self.get_module_mut();
            module.named_metadata.retain(|entry| &*entry.0 != "llvm.dbg.cu");
            for global in module.globals.values_mut() {
                global.attachments.retain(|entry| entry.0 != Attachment::Debug);
            }
        }
    }
}

/// A format-specific reader that has populated the module's globals and named metadata.
pub trait Reader: Source + Sized {
    fn get_context_mut(&mut self) -> &mut Context;

    /// Derives `dso_local`, intrinsic kinds and module flags, then verifies the module.
    fn finalise_module<'a>(mut self) -> Result<crate::Input<'a>>
    where
        Self: 'a,
    {
        let context = self.get_context_mut();
        context.declare_unsafe_stack_pointer();
        for global in context.get_module_mut().globals.values_mut() {
            global.infer_dso_local();
            keep_always_inline_definition(global);
        }
        let functions = context.module.globals.iter().filter(|(_, global)| global.as_function().is_some());
        context.intrinsics =
            functions.filter_map(|(id, global)| Some((id, intrinsics::resolve_intrinsic(&global.name)?))).collect();
        let flags = read_module_flags(&context.module.clone(), &self)?;
        let context = self.get_context_mut();
        context.get_module_mut().flags = flags;
        context.mark_legacy_coroutines();
        context.resolve_debug_info_mode();
        let module = context.module.clone();
        verify::verify_module(&module, &self)?;
        Ok(crate::Input { module, source: Box::new(self) })
    }
}

fn read_module_flags(module: &Module, source: &impl Source) -> Result<Vec<ModuleFlag>> {
    let (mut flags, mut node) = (Vec::new(), Node::default());
    for &id in module.get_named_metadata("llvm.module.flags") {
        source.read_metadata(id, &mut node)?;
        let [Operand::Int(_), Operand::String(name), value] = &node.elements[..] else {
            return Err(Diagnostic::new_invalid(
                node.position,
                "invalid module flag: expected a behaviour, a name and a value",
            ));
        };
        let Some(value) = FlagValue::from_operand(value) else { continue };
        flags.push(ModuleFlag { name: String::from_utf8_lossy(name).into(), position: node.position, value });
    }
    flags.sort_by(|lhs, rhs| lhs.name.cmp(&rhs.name));
    Ok(flags)
}

/// Returns the kind of the global metadata attachment `name`, or `None` if it is ignored.
pub fn parse_attachment_kind(name: &[u8]) -> Option<Attachment> {
    Some(match name {
        b"dbg" => Attachment::Debug,
        b"associated" => Attachment::Associated,
        b"absolute_symbol" => Attachment::AbsoluteSymbol,
        b"prof" => Attachment::Profile,
        b"exclude" => Attachment::Exclude,
        b"section_prefix" => Attachment::SectionPrefix,
        b"func_sanitize" => Attachment::FunctionSanitizer,
        b"elf_section_properties" => Attachment::ElfSectionProperties,
        b"kcfi_type" => Attachment::KcfiType,
        b"pcsections" => Attachment::Unsupported("pcsections"),
        _ => return None,
    })
}

/// Appends the non-empty lines of the `module asm` string `text` to `lines`.
pub fn append_module_assembly(lines: &mut Vec<(Position, Box<[u8]>)>, position: Position, text: &[u8]) {
    let text = text.strip_suffix(b"\n").unwrap_or(text);
    lines.extend(text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()).map(|line| (position, line.into())));
}

/// Applies `map` to `items`, preserving order. Uses the thread pool only if `is_large` is set.
pub fn map_in_parallel<T: Sync, R: Send>(
    items: &[T],
    is_large: bool,
    map: impl Fn(&T) -> Result<R> + Sync + Send,
) -> Result<Vec<R>> {
    // Parallel iteration stops at an arbitrary error, so a failure is repeated serially to report errors in order.
    let parallel_results = is_large.then(|| items.par_iter().map(|item| map(item).ok()).collect()).flatten();
    parallel_results.map_or_else(|| collect_results(items.iter().map(map)), Ok)
}

/// A C++ library need not export its `always_inline` members, and a call from unoptimised code is not inlined. The one
/// definition rule makes a weak copy equivalent.
fn keep_always_inline_definition(global: &mut Global) {
    if global.linkage == Linkage::AvailableExternally
        && global.attributes.flags.contains(FunctionFlags::ALWAYS_INLINE)
        && global.name.starts_with(b"_Z")
    {
        global.linkage = Linkage::LinkOnceOdr;
    }
}
