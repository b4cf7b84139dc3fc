//! Per-global decisions that precede code generation: the symbol name and the access model.

use std::borrow::Cow;
use std::sync::OnceLock;

use cranelift_entity::{EntitySet, PrimaryMap};
use llc_ir::{
    Attachment, CodeModel, CodegenOptions, ComdatSelectionKind, FunctionFlags, Global, GlobalId, GlobalKind, Linkage,
    Module, OperatingSystem, OptLevel, RelocationModel, Result, TlsModel, Visibility,
};

use crate::{AccessModel, ElfTarget, validate};

/// Options that affect section assignment but not code generation.
#[derive(Clone, Copy, Debug, Default)]
pub struct SectionOptions {
    /// `-function-sections`
    pub function_sections: bool,
    /// `-data-sections`
    pub data_sections: bool,
}

pub struct Plan<'m> {
    pub target: &'static ElfTarget,
    pub(crate) module: &'m Module,
    pub(crate) sections: SectionOptions,
    pub(crate) level: OptLevel,
    pub(crate) relocation_model: RelocationModel,
    code_model: CodeModel,
    is_pie: bool,
    /// The total size of the literals in the large initialisers that have been compiled so far.
    pub(crate) literal_byte_count: std::sync::atomic::AtomicU64,
    /// See [`llc_ir::UNSAFE_STACK_POINTER`].
    pub unsafe_stack_pointer: Option<GlobalId>,
    pub(crate) operating_system: OperatingSystem,
    /// Whether the symbol of a thread-local variable is its `__emutls_v.` control variable.
    pub emulates_tls: bool,
    /// The DWARF version that the options or the module request.
    pub dwarf_version: i64,
    pub(crate) records_stack_sizes: bool,
    names: PrimaryMap<GlobalId, Cow<'m, [u8]>>,
    live_globals: OnceLock<EntitySet<GlobalId>>,
}

impl<'m> Plan<'m> {
    /// Returns an error if a global cannot be represented in ELF.
    pub fn new(
        module: &'m Module,
        target: &'static ElfTarget,
        codegen: &CodegenOptions,
        sections: SectionOptions,
    ) -> Result<Self> {
        validate::validate_globals(module)?;
        Ok(Self {
            target,
            module,
            sections,
            level: codegen.level,
            relocation_model: codegen.relocation_model,
            code_model: codegen.code_model,
            literal_byte_count: 0.into(),
            unsafe_stack_pointer: module
                .globals
                .iter()
                .find(|(_, global)| global.thread_local.is_some() && *global.name == *llc_ir::UNSAFE_STACK_POINTER)
                .map(|entry| entry.0),
            is_pie: module.get_int_flag("PIE Level") != 0,
            operating_system: codegen.get_operating_system(module),
            dwarf_version: codegen.dwarf_version.map_or(module.get_int_flag("Dwarf Version"), i64::from),
            records_stack_sizes: codegen.records_stack_sizes,
            emulates_tls: codegen.uses_emulated_tls(module),
            names: compute_symbol_names(module, codegen.uses_emulated_tls(module)),
            live_globals: OnceLock::new(),
        })
    }

    /// Returns the access model for the address of the non-thread-local global `id`.
    pub fn get_address_access(&self, id: GlobalId) -> AccessModel {
        let global = &self.module.globals[id];
        if self.relocation_model == RelocationModel::Static {
            if self.is_large(global) || self.code_model == CodeModel::Large && !self.target.has_large_sections {
                return AccessModel::Absolute64;
            } else if self.code_model == CodeModel::Kernel && self.target.has_kernel_code_model && global.dso_local {
                return AccessModel::Absolute32;
            }
        }
        // In the first three cases the symbol may be out of range of a PC-relative reference.
        let needs_got = global.linkage == Linkage::ExternWeak
            || global.find_attachment(Attachment::AbsoluteSymbol).is_some()
            || self.is_large(global)
            || matches!(global.kind, GlobalKind::IFunc)
            || !global.dso_local;
        if needs_got { AccessModel::Got } else { AccessModel::Direct }
    }

    pub fn get_call_access(&self, id: GlobalId) -> AccessModel {
        let global = &self.module.globals[id];
        let binds_eagerly = global.attributes.flags.contains(FunctionFlags::NON_LAZY_BIND) && !global.dso_local;
        match self.relocation_model {
            RelocationModel::Static if self.is_large(global) => AccessModel::Absolute64,
            _ if binds_eagerly || self.is_large(global) => AccessModel::Got,
            _ => AccessModel::Direct,
        }
    }

    /// Returns the most efficient valid TLS model for `id`, or the model in the IR if that is more efficient.
    ///
    /// `PIE Level` is ignored: clang sets it by default, and such modules are also linked into shared objects. In an
    /// executable the linker relaxes the dynamic models.
    pub fn select_tls_model(&self, id: GlobalId) -> TlsModel {
        let global = &self.module.globals[id];
        let default_model = match (self.relocation_model, global.dso_local) {
            (RelocationModel::Pic, false) => TlsModel::GeneralDynamic,
            (RelocationModel::Pic, true) => TlsModel::LocalDynamic,
            (RelocationModel::Static, false) => TlsModel::InitialExec,
            (RelocationModel::Static, true) => TlsModel::LocalExec,
        };
        global.thread_local.map_or(default_model, |requested_model| requested_model.max(default_model))
    }

    /// Returns the symbol name of `id`. It is valid in assembly for every global, including private and unnamed ones.
    pub fn get_symbol_name(&self, id: GlobalId) -> &[u8] {
        &self.names[id]
    }

    /// Discards every definition that is not in `live_globals`. Only the first call has an effect.
    pub fn discard_dead_definitions(&self, live_globals: EntitySet<GlobalId>) {
        self.live_globals.get_or_init(|| live_globals);
    }

    pub fn is_discarded(&self, id: GlobalId) -> bool {
        self.module.globals[id].is_definition && self.live_globals.get().is_some_and(|live| !live.contains(id))
    }

    /// Whether the object contains a definition of the global `id`.
    pub fn has_definition(&self, id: GlobalId) -> bool {
        let global = &self.module.globals[id];
        global.is_definition
            && !self.is_discarded(id)
            && !matches!(global.linkage, Linkage::AvailableExternally | Linkage::Appending)
            && (global.as_variable().is_none() || global.section.as_deref() != Some(b"llvm.metadata"))
    }

    /// Whether references to the exported symbol `id` bind to this module's definition, as `dso_local` permits.
    /// Otherwise the linker would reject direct references to it in a shared object.
    pub fn is_locally_bound(&self, id: GlobalId) -> bool {
        let global = &self.module.globals[id];
        let may_be_discarded = |comdat| self.module.comdats[comdat].selection != ComdatSelectionKind::NoDeduplicate;
        global.dso_local
            && global.linkage == Linkage::External
            && global.visibility == Visibility::Default
            && self.relocation_model == RelocationModel::Pic
            && (!self.is_pie || global.thread_local.is_some())
            && self.has_definition(id)
            && !matches!(global.kind, GlobalKind::IFunc)
            && !global.comdat.is_some_and(may_be_discarded)
    }

    /// Whether `global` is assigned to a large section, which may be more than 2 GiB from the code.
    pub(crate) fn is_large(&self, global: &Global) -> bool {
        if !self.target.has_large_sections || global.thread_local.is_some() {
            return false;
        }
        let variable = global.as_variable();
        match (variable.and_then(|variable| variable.code_model), &global.section) {
            (Some(CodeModel::Small), _) => false,
            (Some(CodeModel::Large), _) => true,
            (_, Some(section)) => {
                [".ltext", ".lbss", ".ldata", ".lrodata"].iter().any(|prefix| has_section_prefix(section, prefix))
            }
            _ => self.code_model == CodeModel::Large || self.code_model == CodeModel::Medium && variable.is_some(),
        }
    }
}

/// Whether `section` equals `prefix` or starts with `prefix` followed by a dot.
pub(crate) fn has_section_prefix(section: &[u8], prefix: &str) -> bool {
    matches!(section.strip_prefix(prefix.as_bytes()), Some([] | [b'.', ..]))
}

pub(crate) const EMULATED_TLS_CONTROL_PREFIX: &[u8] = b"__emutls_v.";

fn compute_symbol_names(module: &Module, emulates_tls: bool) -> PrimaryMap<GlobalId, Cow<'_, [u8]>> {
    let mut unnamed_count = 0;
    let names = module.globals.values().map(|global| {
        let is_emulated = emulates_tls && global.thread_local.is_some();
        let name = match &*global.name {
            [1, verbatim @ ..] if !is_emulated => return Cow::Borrowed(verbatim),
            [] => {
                unnamed_count += 1;
                Cow::Owned(format!("__unnamed_{unnamed_count}").into_bytes())
            }
            name => Cow::Borrowed(name),
        };
        let name = if is_emulated { [EMULATED_TLS_CONTROL_PREFIX, &name].concat().into() } else { name };
        if global.linkage == Linkage::Private { [b".L", &*name].concat().into() } else { name }
    });
    names.collect()
}
