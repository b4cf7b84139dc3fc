//! Compiles LLVM IR to x86-64 and AArch64 ELF objects, without LLVM.
//!
//! ```
//! let ir = b"@answer = constant i32 42";
//! let options = llc_rs::Options { architecture: Some(llc_rs::Architecture::Aarch64), ..Default::default() };
//! let output = llc_rs::compile(ir, &options)?;
//! assert!(output.bytes.starts_with(b"\x7fELF"));
//! # Ok::<(), llc_rs::Failure>(())
//! ```
//!
//! The library does not print, exit the process or keep global state. It does not access files, except that the default
//! [`Assembler`] runs an external program when a module has inline assembly. Large modules are compiled on the current
//! [rayon](https://docs.rs/rayon) pool.

#![warn(missing_docs)]

mod architecture;
mod assembler;
mod driver;
mod error_limit;
mod forbidden_calls;
mod inputs;
mod jobs;
mod options;
mod pipeline;
mod report;
mod timing;
mod undefined_symbols;

pub use architecture::Architecture;
pub use assembler::{Assembler, SystemAssembler};
pub use driver::{Compiled, compile_modules_with, compile_with};
pub use inputs::Input;
pub use jobs::SMALLEST_PARALLEL_INPUT;
pub use llc_ir::{CodeModel, CodegenOptions, DebugInfo, OperatingSystem, OptLevel, RelocationModel};
pub use llc_linkage::{SectionOptions, inspect};
pub use llc_opt::{OptimizerOptions, Pass};
pub use options::{Format, Options, Progress};
pub use report::{Failure, Label, Location, Report, Severity};

/// The result of a compilation.
#[derive(Debug)]
pub struct Output {
    /// The output, in the [`Format`] selected by [`Options::format`].
    pub bytes: Vec<u8>,
    /// The warnings, in source order.
    pub warnings: Vec<Report>,
}

/// Compiles one module. `input` is textual IR or bitcode.
pub fn compile(input: &[u8], options: &Options) -> Result<Output, Failure> {
    compile_modules(&[Input { name: options.input_name, bytes: input }], options)
}

/// Links `inputs` as `llvm-link` does, and compiles the result. [`Options::input_name`] is not used.
pub fn compile_modules(inputs: &[Input], options: &Options) -> Result<Output, Failure> {
    compile_modules_with(inputs, options, |compiled| {
        let mut bytes = Vec::new();
        compiled.write_to(&mut bytes)?;
        Ok(Output { bytes, warnings: compiled.warnings })
    })?
    .map_err(|error: std::io::Error| Report::error(error.to_string()).into())
}

/// Parses the architecture of `triple`. Returns `None` if it is unspecified, as in `unknown-unknown-unknown`.
pub fn architecture_of(triple: &str) -> Result<Option<Architecture>, Failure> {
    let target = llc_reader::parse_triple(triple, architecture::TARGET_INFOS);
    Ok(target.map_err(|error| Failure::without_source(*error))?.map(Architecture::from_info))
}
