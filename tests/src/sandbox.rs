//! A temporary directory, and commands that use it as their working directory.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use llc_rs::inspect::{Detail, Summary};
use tempfile::TempDir;

use crate::{LLC, Target, get_llc_rs_path, get_project_root};

/// The timeout after which a command is terminated.
const TIMEOUT_SECONDS: &str = "120";

pub struct Sandbox(TempDir);

/// A command builder.
#[must_use]
pub struct TestCommand(Command);

pub struct CommandOutput {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().expect("failed to create a temporary directory"))
    }

    pub fn get_path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.get_path(name), contents).unwrap_or_else(|error| panic!("cannot write {name}: {error}"));
    }

    /// Copies the file at `path`, which is relative to the project root, to `name`.
    pub fn copy_project_file(&self, path: &str, name: &str) {
        fs::copy(get_project_root().join(path), self.get_path(name))
            .unwrap_or_else(|error| panic!("cannot copy {path}: {error}"));
    }

    pub fn read_file(&self, name: &str) -> Vec<u8> {
        fs::read(self.get_path(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"))
    }

    pub fn read_summary(&self, object: &str, detail: Detail) -> Summary {
        Summary::of(&self.read_file(object), detail).unwrap_or_else(|reason| panic!("{object}: {reason}"))
    }

    pub fn create_command(&self, program: impl AsRef<OsStr>) -> TestCommand {
        let mut command = Command::new("timeout");
        command.arg(TIMEOUT_SECONDS).arg(program).current_dir(self.0.path()).stdin(Stdio::null());
        TestCommand(command)
    }

    /// Creates a command that runs the shell script `source` with `sh -e`, with the directory of `llc-rs` in `PATH`.
    pub fn create_script_command(&self, source: &str) -> TestCommand {
        let binary_directory = get_llc_rs_path().parent().expect("the llc-rs path has no parent directory");
        let search_path = format!("{}:{}", binary_directory.display(), std::env::var("PATH").unwrap_or_default());
        self.create_command("sh").with_args(["-ec", source]).with_env("PATH", search_path)
    }

    /// Creates an `llc-rs` command without arguments.
    pub fn create_llc_rs_command(&self) -> TestCommand {
        self.create_command(get_llc_rs_path())
    }

    /// Creates an `llc-rs` command that compiles `module` to `object`.
    pub fn create_compile_command(&self, target: Target, module: impl AsRef<OsStr>, object: &str) -> TestCommand {
        self.create_llc_rs_command().with_args(["-mtriple", target.get_triple(), "-o", object]).with_arg(module)
    }

    /// Creates an LLVM `llc` command that compiles `module` to `object`.
    pub fn create_llc_command(&self, target: Target, module: impl AsRef<OsStr>, object: &str) -> TestCommand {
        let flags = ["-filetype=obj", "-relocation-model=pic", "-mtriple", target.get_triple(), "-o", object];
        self.create_command(LLC.program).with_args(flags).with_arg(module)
    }

    /// Creates a command that links `inputs` into `output` with the C compiler of `target`. Linker warnings, such as
    /// for text relocations, are fatal.
    pub fn create_link_command(&self, target: Target, inputs: &[&str], output: &str) -> TestCommand {
        self.create_command(target.get_c_compiler().program).with_args(inputs).with_args([
            "-o",
            output,
            "-lm",
            "-Wl,--fatal-warnings",
        ])
    }

    /// Creates a command that runs the executable `name` in the sandbox, under an emulator if `target` is not the host.
    pub fn create_run_command(&self, target: Target, name: &str) -> TestCommand {
        match target.get_emulator() {
            Some(emulator) => self
                .create_command(emulator.program)
                .with_args(["-L", &format!("/usr/{}", target.get_triple())])
                .with_arg(self.get_path(name)),
            None => self.create_command(self.get_path(name)),
        }
    }
}

impl TestCommand {
    pub fn with_arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.with_args([argument])
    }

    pub fn with_args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.0.args(arguments);
        self
    }

    pub fn with_env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn with_stdin(mut self, path: impl AsRef<Path>) -> Self {
        self.0.stdin(File::open(path).expect("failed to open the standard input file"));
        self
    }

    /// Runs the command and returns its output, without checking the exit status.
    pub fn capture_output(mut self) -> CommandOutput {
        let output = self.0.output().unwrap_or_else(|error| panic!("cannot run {:?}: {error}", self.0));
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        CommandOutput { status: output.status, stdout, stderr }
    }

    #[track_caller]
    pub fn assert_exit_code(self, expected_code: i32) -> CommandOutput {
        let command_line: Vec<_> =
            self.0.get_args().skip(1).map(|argument| argument.to_string_lossy().into_owned()).collect();
        let output = self.capture_output();
        let CommandOutput { status, stdout, stderr } = &output;
        assert!(
            output.get_exit_code() == expected_code,
            "`{}`: expected exit code {expected_code}, found {status}\n{stdout}{stderr}",
            command_line.join(" ")
        );
        output
    }

    #[track_caller]
    pub fn assert_success(self) -> CommandOutput {
        self.assert_exit_code(0)
    }
}

impl CommandOutput {
    /// Returns the exit code, or 128 plus the signal number if a signal terminated the process, as a shell does.
    pub fn get_exit_code(&self) -> i32 {
        use std::os::unix::process::ExitStatusExt;
        self.status
            .code()
            .or(self.status.signal().map(|signal| 128 + signal))
            .expect("the status has neither an exit code nor a signal")
    }
}
