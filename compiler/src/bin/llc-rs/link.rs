//! Links the compiled object with the system's compiler driver, and runs the result.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use llc_rs::{Architecture, Compiled, Failure, RelocationModel, Report, Severity};

use crate::signals::DeferredSignals;

/// The text that precedes the name of an undefined symbol in the errors of GNU ld, gold, lld and mold.
const UNDEFINED_SYMBOL_MARKERS: [&str; 3] =
    ["undefined reference to ", "undefined symbol: ", "undefined hidden symbol: "];
const MAX_LINKER_MESSAGE_COUNT: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum LinkOutput {
    Executable,
    SharedLibrary,
}

pub struct Linker<'a> {
    pub output: LinkOutput,
    /// Defaults to `cc` for the host, and to the GNU cross compiler for another target.
    pub program: Option<&'a Path>,
    /// The objects, archives, libraries and `-l`, `-L` and `-Wl,` options, in command-line order.
    pub arguments: &'a [OsString],
    pub relocation_model: RelocationModel,
}

impl Linker<'_> {
    /// Returns the linked file, which is open but already unlinked, and the linker's warnings.
    pub fn link_module(&self, compiled: &Compiled) -> Result<(File, Vec<Report>), Failure> {
        let signals = DeferredSignals::new();
        let create_temporary_error = |error: io::Error| {
            let directory = std::env::temp_dir();
            Report::error(format!(
                "cannot write to the temporary directory `{}` (TMPDIR): {error}",
                directory.display()
            ))
        };
        let directory = tempfile::Builder::new().prefix("llc-rs-").tempdir().map_err(create_temporary_error)?;
        let (object_path, output_path) = (directory.path().join("module.o"), directory.path().join("linked"));
        File::create(&object_path).and_then(|mut file| compiled.write_to(&mut file)).map_err(create_temporary_error)?;

        let (program, package) = self.find_program(compiled.get_architecture());
        let mut command = Command::new(&program);
        command.arg("-o").arg(&output_path).arg(&object_path).env("TMPDIR", directory.path()).env("LC_ALL", "C");
        self.add_arguments(&mut command, compiled);
        let output = signals.run_command(&mut command).map_err(|error| Report {
            help: Some(format!("install the package `{package}`, or name a compiler driver with `--linker`")),
            ..Report::error(format!("cannot run the linker `{}`: {error}", program.display()))
        })?;

        let messages = String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
            .replace(&*object_path.to_string_lossy(), "the compiled module");
        if !output.status.success() {
            let summary = Report::error(format!("the linker `{}` failed ({})", program.display(), output.status));
            return Err(explain_failure(compiled, &messages, summary));
        }
        let file = File::open(&output_path)
            .map_err(|error| Report::error(format!("the linker `{}` wrote no output: {error}", program.display())))?;
        Ok((file, convert_messages(&messages, Severity::Warning)))
    }

    /// Returns the compiler driver and the Debian package of the default one.
    fn find_program(&self, architecture: Architecture) -> (PathBuf, String) {
        let (default_program, package) = architecture.get_gnu_tool("gcc", "cc", "gcc");
        (self.program.map_or(default_program.into(), PathBuf::from), package)
    }

    fn add_arguments(&self, command: &mut Command, compiled: &Compiled) {
        command.arg("-Wl,--no-demangle").args(self.arguments);
        match (self.output, self.relocation_model) {
            (LinkOutput::SharedLibrary, _) => command.arg("-shared"),
            // The static model leaves addresses in read-only sections, which cannot be relocated at load time.
            (LinkOutput::Executable, RelocationModel::Static) => command.arg("-no-pie"),
            (LinkOutput::Executable, RelocationModel::Pic) => command,
        };
        let needs_libatomic = compiled.iter_undefined_symbols().any(|name| name.starts_with(b"__atomic_"));
        command.args(["-Wl,--push-state,--as-needed", "-lm"]).args(needs_libatomic.then_some("-latomic"));
        command.arg("-Wl,--pop-state");
    }
}

fn convert_messages(messages: &str, severity: Severity) -> Vec<Report> {
    let lines = messages.lines().filter(|line| !line.trim().is_empty()).take(MAX_LINKER_MESSAGE_COUNT);
    lines.map(|line| Report { severity, ..Report::error(line) }).collect()
}

/// Reports each undefined symbol at its first use in the IR. Other errors are reported in the linker's own words.
fn explain_failure(compiled: &Compiled, messages: &str, summary: Report) -> Failure {
    let names: Vec<&[u8]> = messages.lines().filter_map(parse_undefined_symbol).map(str::as_bytes).collect();
    let mut failure = compiled.report_undefined_symbols(&names);
    if names.is_empty() || messages.contains("multiple definition") || messages.contains("duplicate symbol") {
        failure.reports.extend(convert_messages(messages, Severity::Error).into_iter().chain([summary]));
    }
    failure
}

fn parse_undefined_symbol(line: &str) -> Option<&str> {
    let name = UNDEFINED_SYMBOL_MARKERS.iter().find_map(|marker| Some(line.split_once(marker)?.1))?;
    let name = name.strip_prefix("symbol ").unwrap_or(name);
    Some(name.strip_prefix(['`', '\'']).and_then(|quoted| quoted.strip_suffix('\'')).unwrap_or(name))
}

/// Replaces this process with `executable`, under QEMU if `architecture` is not the host's. The program thereby
/// inherits the standard streams, receives signals directly and determines the exit status.
pub fn execute_program(executable: &File, architecture: Architecture, name: &str, arguments: &[OsString]) -> Failure {
    let path = format!("/proc/self/fd/{}", executable.as_raw_fd());
    let Some(triple) = architecture.get_cross_triple() else {
        let error = Command::new(path).arg0(name).args(arguments).exec();
        let help = (error.kind() == ErrorKind::PermissionDenied)
            .then(|| "set TMPDIR to a directory on a file system that is not mounted `noexec`".into());
        return Report { help, ..Report::error(format!("cannot run the program: {error}")) }.into();
    };
    // SAFETY: clearing `FD_CLOEXEC` only lets the emulator inherit the open descriptor.
    unsafe { libc::fcntl(executable.as_raw_fd(), libc::F_SETFD, 0) };
    let emulator = format!("qemu-{}", triple.split('-').next().unwrap_or(triple));
    let error =
        Command::new(&emulator).args(["-L", &format!("/usr/{triple}"), "-0", name, &path]).args(arguments).exec();
    let help = Some("install the package `qemu-user`".into());
    Report { help, ..Report::error(format!("cannot run the emulator `{emulator}`: {error}")) }.into()
}
