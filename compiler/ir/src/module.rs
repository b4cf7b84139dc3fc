//! The globals of a module, excluding function bodies and initialisers.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::metadata::Operand;
use crate::{
    Align, CodeModel, Convention, Diagnostic, FunctionAttributes, MetadataId, ParamAttributes, Position, TargetInfo,
    Type, Types,
};

/// Globals are numbered in bitcode order: variables, functions, aliases, then ifuncs, each in source order. The
/// globals that llc-rs creates come last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ComdatId(u32);
entity_impl!(ComdatId, "comdat");

/// The thread-local variable of SafeStack's runtime. Readers declare it in a module that has a `safestack` function.
pub const UNSAFE_STACK_POINTER: &[u8] = b"__safestack_unsafe_stack_ptr";

#[derive(Clone)]
pub struct Module {
    pub target: &'static TargetInfo,
    pub operating_system: crate::OperatingSystem,
    pub source_filename: Option<Box<[u8]>>,
    /// Shared by the modules that are linked together.
    pub types: Arc<Types>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub comdats: PrimaryMap<ComdatId, Comdat>,
    /// Each line of `module asm`, without its line terminator.
    pub assembly: Vec<(Position, Box<[u8]>)>,
    pub named_metadata: Vec<(Box<str>, Vec<MetadataId>)>,
    /// The entries of `llvm.module.flags` whose value is an integer or a string, sorted by name.
    pub flags: Vec<ModuleFlag>,
    pub warnings: Vec<Diagnostic>,
    /// Set for a whole program of several modules, which no optimiser can have seen together.
    pub needs_link_time_optimisation: bool,
}

#[derive(Clone, Debug)]
pub struct ModuleFlag {
    pub name: Box<str>,
    pub position: Position,
    pub value: FlagValue,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FlagValue {
    Int(i64),
    String(Box<str>),
}

impl FlagValue {
    pub fn from_operand(operand: &Operand) -> Option<Self> {
        match operand {
            Operand::Int(value) => Some(Self::Int(*value as i64)),
            Operand::String(value) => Some(Self::String(String::from_utf8_lossy(value).into())),
            _ => None,
        }
    }
}

impl Module {
    pub fn new(target: &'static TargetInfo, operating_system: crate::OperatingSystem, types: Arc<Types>) -> Self {
        let (source_filename, globals, comdats, assembly, named_metadata, flags, warnings) = Default::default();
        Self {
            target,
            operating_system,
            source_filename,
            types,
            globals,
            comdats,
            assembly,
            named_metadata,
            flags,
            warnings,
            needs_link_time_optimisation: false,
        }
    }

    pub fn find_flag(&self, name: &str) -> Option<&ModuleFlag> {
        self.flags.get(self.flags.partition_point(|flag| &*flag.name < name)).filter(|flag| &*flag.name == name)
    }

    /// Returns the value of the integer module flag `name`, or 0 if it is absent.
    pub fn get_int_flag(&self, name: &str) -> i64 {
        match self.find_flag(name) {
            Some(&ModuleFlag { value: FlagValue::Int(value), .. }) => value,
            _ => 0,
        }
    }

    pub fn get_named_metadata(&self, name: &str) -> &[MetadataId] {
        self.named_metadata.iter().find(|entry| &*entry.0 == name).map_or(&[], |entry| &entry.1)
    }
}

#[derive(Clone, Debug)]
pub struct Global {
    /// Unescaped, without the `@`. Empty for a numbered global.
    pub name: Box<[u8]>,
    pub position: Position,
    pub kind: GlobalKind,
    pub is_definition: bool,
    /// An estimate of the size of the body or initialiser. Used only for scheduling, because it differs between input
    /// formats.
    pub source_size: u32,
    pub linkage: Linkage,
    pub visibility: Visibility,
    /// Explicit, or implied by local linkage or non-default visibility.
    pub dso_local: bool,
    pub dll_storage: DllStorage,
    /// Set for `unnamed_addr`, but not for `local_unnamed_addr`.
    pub unnamed_addr: bool,
    /// `local_unnamed_addr`, which is usually inferred by LLVM's optimiser.
    pub local_unnamed_addr: bool,
    pub thread_local: Option<TlsModel>,
    pub address_space: u32,
    pub section: Option<Box<[u8]>>,
    pub partition: Option<Box<[u8]>>,
    pub comdat: Option<ComdatId>,
    pub align: Option<Align>,
    pub attributes: FunctionAttributes,
    pub attachments: Vec<(Attachment, MetadataId)>,
}

#[derive(Clone, Debug)]
pub enum GlobalKind {
    Variable(Variable),
    Function(Function),
    Alias { value_type: Type },
    IFunc,
}

impl GlobalKind {
    /// Returns the sort key by which [`GlobalId`]s are assigned.
    pub fn get_order(&self) -> u8 {
        match self {
            Self::Variable(_) => 0,
            Self::Function(_) => 1,
            Self::Alias { .. } => 2,
            Self::IFunc => 3,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub value_type: Type,
    pub constant: bool,
    pub externally_initialized: bool,
    pub sanitize_memtag: bool,
    pub code_model: Option<CodeModel>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub convention: Convention,
    pub result: Param,
    pub params: Box<[Param]>,
    pub variadic: bool,
    pub gc: Option<Box<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    pub ty: Type,
    pub attributes: ParamAttributes,
}

impl From<Type> for Param {
    fn from(ty: Type) -> Self {
        Self { ty, attributes: ParamAttributes::default() }
    }
}

impl Global {
    /// Creates a global definition with default properties.
    pub fn new(name: Box<[u8]>, position: Position, kind: GlobalKind) -> Self {
        Self {
            name,
            position,
            kind,
            is_definition: true,
            source_size: 0,
            linkage: Default::default(),
            visibility: Default::default(),
            dso_local: false,
            dll_storage: Default::default(),
            unnamed_addr: false,
            local_unnamed_addr: false,
            thread_local: None,
            address_space: 0,
            section: None,
            partition: None,
            comdat: None,
            align: None,
            attributes: Default::default(),
            attachments: Vec::new(),
        }
    }

    pub fn as_function(&self) -> Option<&Function> {
        match &self.kind {
            GlobalKind::Function(function) => Some(function),
            _ => None,
        }
    }

    pub fn as_variable(&self) -> Option<&Variable> {
        match &self.kind {
            GlobalKind::Variable(variable) => Some(variable),
            _ => None,
        }
    }

    /// Whether this is an alias or an ifunc.
    pub fn is_indirect_symbol(&self) -> bool {
        matches!(self.kind, GlobalKind::Alias { .. } | GlobalKind::IFunc)
    }

    /// Returns the name without the `\01` prefix that suppresses mangling.
    pub fn get_unmangled_name(&self) -> &[u8] {
        self.name.strip_prefix(b"\x01").unwrap_or(&self.name)
    }

    /// Sets `dso_local` if the linkage or the visibility implies it.
    pub fn infer_dso_local(&mut self) {
        let is_hidden = self.visibility != Visibility::Default && self.linkage != Linkage::ExternWeak;
        self.dso_local |= self.linkage.is_local() || is_hidden;
    }

    pub fn convert_to_declaration(&mut self) {
        (self.is_definition, self.linkage, self.comdat) = (false, Linkage::External, None);
        self.attachments.clear();
    }

    pub fn find_attachment(&self, kind: Attachment) -> Option<MetadataId> {
        self.attachments.iter().find(|entry| entry.0 == kind).map(|entry| entry.1)
    }

    /// Returns the name to use in diagnostics.
    pub fn get_display_name(&self) -> String {
        if self.name.is_empty() {
            "an unnamed global".into()
        } else {
            format!("@{}", String::from_utf8_lossy(&self.name))
        }
    }
}

/// The global metadata attachment kinds that affect the object file. Readers discard other kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attachment {
    /// `!dbg`. A variable may have several.
    Debug,
    Associated,
    AbsoluteSymbol,
    Exclude,
    SectionPrefix,
    KcfiType,
    /// `!prof`, which has the entry count of a function.
    Profile,
    /// `!func_sanitize`
    FunctionSanitizer,
    ElfSectionProperties,
    /// The name of a kind that is an error on a definition.
    Unsupported(&'static str),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    Private,
    Internal,
    AvailableExternally,
    LinkOnce,
    LinkOnceOdr,
    Weak,
    WeakOdr,
    Common,
    Appending,
    ExternWeak,
}

impl Linkage {
    pub fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }

    /// Whether the linker may substitute a semantically different definition.
    pub fn is_interposable(self) -> bool {
        matches!(self, Self::LinkOnce | Self::Weak | Self::Common | Self::ExternWeak)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DllStorage {
    #[default]
    None,
    Import,
    Export,
}

/// Ordered from the most general model to the most efficient.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TlsModel {
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

#[derive(Clone, Debug)]
pub struct Comdat {
    pub name: Box<[u8]>,
    pub position: Position,
    pub selection: ComdatSelectionKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComdatSelectionKind {
    Any,
    ExactMatch,
    Largest,
    NoDeduplicate,
    SameSize,
}
