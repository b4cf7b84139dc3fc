//! Compilation options.

use crate::{Architecture, Assembler, CodegenOptions, DebugInfo, OptimizerOptions, SectionOptions, SystemAssembler};

/// Compilation options. The defaults produce a position-independent object at `-O2`.
#[derive(Clone)]
pub struct Options<'a> {
    /// The input path, used in diagnostics and debug information, and as the file symbol if the module has no
    /// `source_filename`.
    pub input_name: &'a str,
    /// The compilation directory that [`DebugInfo::Ir`] debug information resolves `input_name` against.
    pub directory: &'a str,
    /// Overrides the module's triple. If both are absent, the target is the host.
    pub architecture: Option<Architecture>,
    /// The output format.
    pub format: Format,
    /// Code generation options: optimisation level, CPU features, relocation model and code model.
    pub codegen: CodegenOptions,
    /// Optimisation for size, and the contents of [`crate::Compiled::optimiser_log`].
    pub optimiser: OptimizerOptions,
    /// Whether each function or variable has its own section.
    pub sections: SectionOptions,
    /// Selects the source of the debug information.
    pub debug_info: DebugInfo,
    /// If set, the inputs are a whole program with these entry points. Every other definition becomes local, or is
    /// removed if it is unreachable, unless `llvm.used`, assembly or the C and C++ libraries can refer to it.
    pub exports: Option<&'a [&'a str]>,
    /// Used only for a module with inline or module-level assembly.
    pub assembler: &'a dyn Assembler,
    /// Progress callback, called from any worker thread as functions and variables finish compiling.
    pub on_progress: Option<&'a (dyn Fn(Progress) + Sync)>,
    /// Whether to record [`crate::Compiled::timings`].
    pub time_passes: bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            input_name: "<input>",
            directory: "",
            architecture: None,
            format: Format::default(),
            codegen: CodegenOptions::default(),
            optimiser: OptimizerOptions::default(),
            sections: SectionOptions::default(),
            debug_info: DebugInfo::default(),
            exports: None,
            assembler: &SystemAssembler { program: None },
            on_progress: None,
            time_passes: false,
        }
    }
}

/// The output format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// A relocatable ELF object.
    #[default]
    Object,
    /// Assembly text that the GNU and LLVM assemblers assemble to an equivalent object.
    Assembly,
    /// The module as textual LLVM IR, after optimisation and without metadata.
    LlvmIr,
    /// The Cranelift IR of each function.
    Clif,
    /// No output. The module is still compiled, so all errors are reported.
    Nothing,
}

/// Compilation progress. Only the ratio of `done` to `total` is meaningful.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The completed work units.
    pub done: u64,
    /// The total work units.
    pub total: u64,
}
