//! Code generation options, set from the command line or the library API.

use crate::Module;

/// `-O0` to `-O3`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum OptLevel {
    None,
    Less,
    #[default]
    Default,
    Aggressive,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RelocationModel {
    Static,
    #[default]
    Pic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CodeModel {
    Tiny,
    #[default]
    Small,
    Kernel,
    Medium,
    Large,
}

/// The operating system of a target triple. It selects the OS ABI byte, the stack guard and the TLS scheme.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OperatingSystem {
    #[default]
    Linux,
    Android {
        api_level: u32,
    },
    FreeBsd,
    NetBsd,
    OpenBsd,
    /// Bare metal: the triple has the component `none` or `elf`, and no operating system.
    None,
}

impl OperatingSystem {
    /// A triple that names no operating system selects Linux.
    pub fn from_triple(triple: &str) -> Self {
        let find_version = |name: &str| triple.split('-').find_map(|component| component.strip_prefix(name));
        let systems = [
            ("linux", Self::Linux),
            ("freebsd", Self::FreeBsd),
            ("netbsd", Self::NetBsd),
            ("openbsd", Self::OpenBsd),
            ("none", Self::None),
            ("elf", Self::None),
        ];
        match find_version("android") {
            Some(version) => Self::Android { api_level: version.parse().unwrap_or(0) },
            None => systems.iter().find(|entry| find_version(entry.0).is_some()).map_or(Self::Linux, |entry| entry.1),
        }
    }
}

/// Selects the debug information to emit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DebugInfo {
    /// No debug information. Debug locations and records are not parsed.
    Strip,
    /// Source-level debug information from the module's debug metadata, if present.
    #[default]
    Source,
    /// Debug information for the IR file itself.
    Ir,
}

/// Target and code generation options.
#[derive(Clone, Debug, Default)]
pub struct CodegenOptions {
    pub level: OptLevel,
    /// `-mcpu`; empty for the baseline.
    pub cpu: String,
    /// `-mattr`: `+feature` and `-feature`, separated by commas.
    pub features: String,
    pub relocation_model: RelocationModel,
    pub code_model: CodeModel,
    /// Whether leaf functions also maintain a frame pointer.
    pub frame_pointers: bool,
    /// `-tailcallopt`: `fastcc` behaves as `tailcc`.
    pub guaranteed_tail_calls: bool,
    /// `-disable-tail-calls`: only `musttail` calls are jumps.
    pub disables_tail_calls: bool,
    /// The operating system of `-mtriple`, which overrides that of the module's triple.
    pub operating_system: Option<OperatingSystem>,
    /// `-emulated-tls`, which overrides the operating system's default.
    pub emulates_tls: Option<bool>,
    /// `-dwarf-version`, which overrides the module flag `Dwarf Version`.
    pub dwarf_version: Option<u8>,
    /// `-stack-size-section`: whether `.stack_sizes` records the size of each fixed-size frame.
    pub records_stack_sizes: bool,
}

impl CodegenOptions {
    pub fn get_operating_system(&self, module: &Module) -> OperatingSystem {
        self.operating_system.unwrap_or(module.operating_system)
    }

    /// Whether thread-local variables are accessed through `__emutls_get_address`.
    pub fn uses_emulated_tls(&self, module: &Module) -> bool {
        use OperatingSystem::{Android, OpenBsd};
        self.emulates_tls.unwrap_or(matches!(self.get_operating_system(module), OpenBsd | Android { api_level: ..29 }))
    }
}
