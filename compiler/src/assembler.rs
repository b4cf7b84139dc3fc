//! The external assembler for inline and module-level assembly.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::Architecture;

/// Assembles source text to an object. Implemented for every function with the signature of [`Assembler::assemble`].
pub trait Assembler: Sync {
    /// Assembles `source`, in GNU syntax, to an ELF object that retains its `.L` labels, as `as -L` does.
    ///
    /// An error line of the form `FILE:LINE: Error: MESSAGE` is mapped to its source position in the IR.
    fn assemble(&self, architecture: Architecture, source: &[u8]) -> Result<Vec<u8>, String>;
}

impl<F: Fn(Architecture, &[u8]) -> Result<Vec<u8>, String> + Sync> Assembler for F {
    fn assemble(&self, architecture: Architecture, source: &[u8]) -> Result<Vec<u8>, String> {
        self(architecture, source)
    }
}

/// Runs GNU `as`.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemAssembler<'a> {
    /// The assembler executable. Defaults to `as` for the host and `ARCHITECTURE-linux-gnu-as` for other targets.
    pub program: Option<&'a Path>,
}

impl Assembler for SystemAssembler<'_> {
    fn assemble(&self, architecture: Architecture, source: &[u8]) -> Result<Vec<u8>, String> {
        let (default_program, package) = architecture.get_gnu_tool("as", "as", "binutils");
        let program = self.program.unwrap_or(Path::new(&default_program));
        let describe_file_error = |error: io::Error| {
            let directory = std::env::temp_dir();
            format!("cannot write to the temporary directory `{}` (TMPDIR): {error}", directory.display())
        };
        let input = create_input_file(source).map_err(describe_file_error)?;
        let (_object_file, object_path) = create_output_file().map_err(describe_file_error)?;
        let mut command = Command::new(program);
        command.args(["-L", "-o"]).arg(&object_path).args(architecture.get_info().assembler_arguments);
        let output = command.env("LC_ALL", "C").stdin(input).stdout(Stdio::null()).output().map_err(|error| {
            format!(
                "this assembly needs `{}`, which cannot be run: {error}; \
                 install the package `{package}`, or name an assembler with `--assembler`",
                program.display()
            )
        })?;
        if !output.status.success() {
            let diagnostics = String::from_utf8_lossy(&output.stderr);
            return Err(format!("`{}` failed ({}): {diagnostics}", program.display(), output.status));
        }
        fs::read(&object_path).map_err(|error| format!("cannot read the output of `{}`: {error}", program.display()))
    }
}

fn create_input_file(source: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(source)?;
    file.rewind()?;
    Ok(file)
}

/// Returns the owner of a temporary file, and a path by which another process can open it. If `/proc` is mounted, the
/// file has no directory entry, so that no signal can leave it behind.
fn create_output_file() -> io::Result<(Box<dyn AsRawFd>, PathBuf)> {
    if let Ok(descriptor_directory) = fs::canonicalize("/proc/self/fd") {
        let file = tempfile::tempfile()?;
        let path = descriptor_directory.join(file.as_raw_fd().to_string());
        return Ok((Box::new(file), path));
    }
    let file = tempfile::NamedTempFile::new()?;
    let path = file.path().to_owned();
    Ok((Box::new(file), path))
}
