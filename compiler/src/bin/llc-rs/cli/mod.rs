//! The definitions of the command-line options.

mod resolve;

use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Parser, ValueEnum};
use llc_rs::{Architecture, Pass};

/// Returns the text of `--version`. Scripts parse the line that contains the LLVM version.
fn format_version() -> String {
    let mut targets: Vec<_> =
        Architecture::ALL.iter().flat_map(|architecture| architecture.get_march_names()).collect();
    targets.sort();
    let targets: String = targets.iter().map(|(name, description)| format!("\n    {name:7} - {description}")).collect();
    let version = env!("CARGO_PKG_VERSION");
    format!("{version}\n  Reads the IR of LLVM version 22.1.0 and earlier.\n\n  Registered Targets:{targets}")
}

/// Returns the canonical `-march` names, joined by `separator`.
fn format_architectures(separator: &str) -> String {
    Vec::from_iter(Architecture::ALL.iter().map(|architecture| architecture.get_march_names()[0].0)).join(separator)
}

fn parse_pass(name: &str) -> Result<Pass, String> {
    let names = || Vec::from_iter(Pass::ALL.iter().map(|pass| pass.get_name())).join(", ");
    Pass::ALL.iter().copied().find(|pass| pass.get_name() == name).ok_or_else(|| format!("expected one of {}", names()))
}

const EXAMPLES: &str = "\
As with llc, any option may have one dash, and @FILE reads options from a file.

Examples:
  llc-rs --run hello.ll -- ARGUMENTS           Compile, link and run
  llc-rs hello.ll -o hello.o && cc hello.o     Compile and link
  llc-rs -mtriple=aarch64-linux-gnu hello.ll   Write hello.s for AArch64
  llc-rs --diff old.o new.o                    See what changed for a linker";

/// Compiles LLVM IR to x86-64 and AArch64 ELF objects, without LLVM.
#[derive(Parser)]
#[command(name = "llc-rs", version = format_version(), after_help = EXAMPLES, args_override_self = true)]
pub struct Cli {
    /// LLVM IR modules, as text or bitcode [default: standard input]; when linking, also .o, .a and .so files
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// The output file, or - [default: the first input's name with .s or .o]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// obj, asm, exe, so, llvm-ir, clif or null [default: obj for -o *.o, so for -o *.so, else asm]
    #[arg(long, visible_alias = "emit", value_name = "TYPE", hide_possible_values = true)]
    filetype: Option<FileType>,
    /// Optimisation level: 0 to 3, or s or z for size
    #[arg(short = 'O', default_value = "2", hide_possible_values = true)]
    level: OptLevelArg,
    /// Let a debugger step through the IR file itself
    #[arg(short = 'g', conflicts_with = "strip_debug")]
    debug_ir: bool,
    /// Leave out the module's debug information
    #[arg(long)]
    strip_debug: bool,
    /// Write an object even to a terminal
    #[arg(short, hide = true)]
    pub force: bool,

    /// Target triple [default: the module's, else the host's]
    #[arg(long, value_name = "TRIPLE", help_heading = "Target")]
    mtriple: Option<String>,
    #[arg(long, help = format_architectures(" or "), value_name = "ARCH", help_heading = "Target")]
    march: Option<String>,
    /// The processor to assume, or native; help lists them
    #[arg(long, value_name = "CPU", help_heading = "Target")]
    mcpu: Option<String>,
    /// Features to turn on or off, as in +avx2,-fma; help lists them
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, help_heading = "Target")]
    mattr: Vec<String>,
    /// pic or static
    #[arg(long, value_name = "MODEL", default_value = "pic", hide_possible_values = true, help_heading = "Target")]
    relocation_model: RelocationModelArg,
    /// tiny, small, kernel, medium or large
    #[arg(long, value_name = "MODEL", default_value = "small", hide_possible_values = true, help_heading = "Target")]
    code_model: CodeModelArg,
    /// all, non-leaf or none: which functions must keep one
    #[arg(long, value_name = "WHICH", hide_possible_values = true, help_heading = "Target")]
    frame_pointer: Option<FramePointer>,
    /// Give each function its own section
    #[arg(long, help_heading = "Target", value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    function_sections: Option<bool>,
    /// Give each variable its own section
    #[arg(long, help_heading = "Target", value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    data_sections: Option<bool>,
    /// Guarantee tail calls between fastcc functions
    #[arg(long, help_heading = "Target", value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    tailcallopt: Option<bool>,
    /// Keep the caller's frame in every call but musttail
    #[arg(long, help_heading = "Target", value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    disable_tail_calls: Option<bool>,
    /// Access thread-local variables through __emutls_get_address [default: by operating system]
    #[arg(long, help_heading = "Target", value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    emulated_tls: Option<bool>,
    /// Record the size of each stack frame in .stack_sizes
    #[arg(long, help_heading = "Target", value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    stack_size_section: Option<bool>,
    /// 4 or 5 [default: the module's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(4..=5), help_heading = "Target")]
    dwarf_version: Option<u8>,
    /// The GNU assembler for inline assembly
    #[arg(long, value_name = "PROGRAM", help_heading = "Target")]
    pub assembler: Option<PathBuf>,

    /// Link and run the program; the arguments after -- are its own
    #[arg(long, conflicts_with_all = ["output", "filetype", "inspect"], help_heading = "Linking")]
    pub run: bool,
    #[arg(long = "program-argument", hide = true)]
    pub program_arguments: Vec<OsString>,
    /// The compiler driver that links [default: cc, or the target's cross compiler]
    #[arg(long, value_name = "PROGRAM", help_heading = "Linking")]
    linker: Option<PathBuf>,
    /// Make every definition local except main and those named by --export, and remove unreachable ones
    #[arg(long, help_heading = "Linking")]
    internalize: bool,
    /// Keep these symbols global when internalizing
    #[arg(long = "export", value_name = "NAME,...", value_delimiter = ',', help_heading = "Linking")]
    #[arg(alias = "internalize-public-api-list")]
    exports: Vec<String>,
    /// Link with a library; -Wl,OPTION passes an option to the linker
    #[arg(short = 'l', value_name = "NAME", help_heading = "Linking")]
    libraries: Vec<OsString>,
    /// Search a directory for libraries
    #[arg(short = 'L', value_name = "DIRECTORY", help_heading = "Linking")]
    library_directories: Vec<OsString>,
    #[arg(long = "linker-option", hide = true)]
    linker_options: Vec<OsString>,
    /// The inputs and options that are passed to the linker, in command-line order.
    #[arg(skip)]
    pub linker_arguments: Vec<OsString>,

    /// Print the linker-visible properties of an ELF file, an archive or a directory
    #[arg(long, value_name = "PATH", group = "inspect", conflicts_with = "inputs", help_heading = "Objects")]
    pub summary: Option<PathBuf>,
    /// List the differences between two such paths or saved summaries; exits with 1 if there are any
    #[arg(long, value_names = ["OLD", "NEW"], action = ArgAction::Set, group = "inspect", conflicts_with = "inputs")]
    #[arg(help_heading = "Objects")]
    pub diff: Vec<PathBuf>,
    /// Include machine code
    #[arg(long, requires = "inspect", help_heading = "Objects")]
    with_code: bool,
    /// Include offsets and the order of sections
    #[arg(long, requires = "inspect", help_heading = "Objects")]
    with_layout: bool,
    /// Demangle C++ and Rust symbols
    #[arg(long, requires = "inspect", help_heading = "Objects")]
    pub demangle: bool,
    /// Omit the symbols, sections, groups and files whose names match a glob pattern
    #[arg(long, value_name = "PATTERN", requires = "inspect", help_heading = "Objects")]
    pub ignore: Vec<glob::Pattern>,
    /// Print the summary or the differences as JSON
    #[arg(long, requires = "inspect", help_heading = "Objects")]
    pub json: bool,

    /// Print each function after these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',', value_parser = parse_pass, help_heading = "Optimiser")]
    print_after: Vec<Pass>,
    /// Print each function after every pass
    #[arg(long, help_heading = "Optimiser")]
    print_after_all: bool,
    /// Explain the decisions of the passes whose names match, as in inline|loop-vectorize [default: all]
    #[arg(long, alias = "pass-remarks-missed", value_name = "PATTERN", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = ".*", help_heading = "Optimiser")]
    pass_remarks: Vec<String>,

    /// Threads to use [default: every core that make's jobserver allows]
    #[arg(short = 'j', long, value_name = "N", help_heading = "Running")]
    pub threads: Option<NonZero<usize>>,
    /// Show where the time went
    #[arg(long, help_heading = "Running")]
    pub time_passes: bool,
    /// human, or json for one object a line
    #[arg(long, value_name = "FORMAT", default_value = "human", hide_possible_values = true, help_heading = "Running")]
    pub error_format: ErrorFormat,
    /// Print the manual page
    #[arg(long, help_heading = "Running")]
    pub man: bool,
    /// Print completions for bash, zsh, fish, elvish or powershell
    #[arg(long, value_name = "SHELL", hide_possible_values = true, help_heading = "Running")]
    pub completions: Option<clap_complete::Shell>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FileType {
    Obj,
    Asm,
    Exe,
    So,
    LlvmIr,
    Clif,
    Null,
}

#[derive(Clone, Copy, ValueEnum)]
enum OptLevelArg {
    #[value(name = "0")]
    None,
    #[value(name = "1")]
    Less,
    #[value(name = "2")]
    Default,
    #[value(name = "s", alias = "z")]
    Size,
    #[value(name = "3")]
    Aggressive,
}

#[derive(Clone, Copy, ValueEnum)]
enum RelocationModelArg {
    #[value(aliases = ["default", "dynamic-no-pic"])]
    Pic,
    Static,
}

#[derive(Clone, Copy, ValueEnum)]
enum CodeModelArg {
    Tiny,
    #[value(alias = "default")]
    Small,
    Kernel,
    Medium,
    Large,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FramePointer {
    All,
    #[value(aliases = ["non-leaf-no-reserve", "reserved"])]
    NonLeaf,
    None,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ErrorFormat {
    Human,
    Json,
}
