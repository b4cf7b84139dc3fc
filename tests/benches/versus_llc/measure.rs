//! Measures the wall-clock time and peak memory of processes.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Instant;

use llc_tests::{CLANG, LLC, get_llc_rs_path};

use crate::programs::get_work_directory;

pub fn capture_stdout(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Runs `commands` sequentially and returns the elapsed time in seconds.
pub fn time_commands(commands: impl IntoIterator<Item = Command>) -> f64 {
    let start = Instant::now();
    for mut command in commands {
        let status = command.stdout(Stdio::null()).status();
        assert!(status.is_ok_and(|status| status.success()), "{command:?} failed");
    }
    start.elapsed().as_secs_f64()
}

pub fn measure_median_of_three(mut measure: impl FnMut() -> f64) -> f64 {
    let mut results = [(); 3].map(|()| measure());
    results.sort_by(f64::total_cmp);
    results[1]
}

pub fn compute_geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

#[derive(Clone, Copy)]
pub enum Compiler {
    LlcRs,
    Llc,
    /// LLVM's optimiser followed by its code generator.
    Clang,
    /// The code generator of rustc's LLVM, whose bitcode is too new for llc. If `optimises` is set, its optimiser too.
    RustLld {
        optimises: bool,
    },
}

pub static RUST_LLD_PATH: LazyLock<PathBuf> = LazyLock::new(|| {
    let library_directory = capture_stdout(Command::new("rustc").arg("--print=target-libdir"));
    Path::new(library_directory.trim_end()).with_file_name("bin/rust-lld")
});

impl Compiler {
    /// Returns a command that writes a position-independent object. It lacks the input and output arguments.
    fn create_command(self, level: u8) -> Command {
        let llc_flags = format!("-O{level} -filetype=obj -relocation-model=pic");
        let (program, flags) = match self {
            Self::LlcRs => (get_llc_rs_path(), llc_flags),
            Self::Llc => (Path::new(LLC.program), llc_flags),
            Self::Clang => (Path::new(CLANG.program), format!("-O{level} -w -c -fPIE")),
            Self::RustLld { optimises } => {
                let passes = if optimises { format!("default<O{level}>") } else { "verify".into() };
                (
                    &**RUST_LLD_PATH,
                    format!(
                        "-flavor gnu -r --disable-verify --lto-O{level} --lto-CGO{level} --lto-newpm-passes={passes}"
                    ),
                )
            }
        };
        let mut command = Command::new(program);
        command.args(flags.split(' '));
        command
    }
}

/// A compiler and the options with which it compiles the `modules` of one program.
#[derive(Clone, Copy)]
pub struct BuildConfig<'a> {
    pub compiler: Compiler,
    pub level: u8,
    pub modules: &'a [PathBuf],
    pub flags: &'a [&'a str],
    pub reads_standard_input: bool,
}

impl BuildConfig<'_> {
    fn get_object_path(index: usize) -> PathBuf {
        get_work_directory().join(format!("{index}.o"))
    }

    pub fn create_commands(&self) -> impl Iterator<Item = Command> {
        self.modules.iter().enumerate().map(|(index, module)| {
            let mut command = self.compiler.create_command(self.level);
            command.args(self.flags).arg("-o").arg(Self::get_object_path(index));
            if self.reads_standard_input {
                command.stdin(File::open(module).expect("failed to open the module"));
            } else {
                command.arg(module);
            }
            command
        })
    }

    pub fn measure_compile_seconds(&self) -> f64 {
        measure_median_of_three(|| time_commands(self.create_commands()))
    }

    /// Returns the maximum resident set size over all compiler processes, in KiB.
    pub fn measure_peak_memory(&self) -> f64 {
        let measure_peak_rss = |compile_command: Command| -> f64 {
            let mut time_command = Command::new("time");
            time_command
                .args(["-f", "%M", "-o", "/dev/stdout"])
                .arg(compile_command.get_program())
                .args(compile_command.get_args());
            capture_stdout(&mut time_command).trim().parse().expect("expected an integer from GNU time")
        };
        self.create_commands().map(measure_peak_rss).fold(0.0, f64::max)
    }

    /// Links the object files of the most recent compilation into the executable `name`.
    pub fn link_executable(&self, name: &str) -> PathBuf {
        let program = get_work_directory().join(name);
        capture_stdout(
            Command::new("c++").args((0..self.modules.len()).map(Self::get_object_path)).arg("-o").arg(&program),
        );
        program
    }
}

pub fn get_text_size(program: &Path) -> f64 {
    let sections = capture_stdout(Command::new("size").arg("-A").arg(program));
    let size = sections.lines().find_map(|line| line.strip_prefix(".text ")?.split_whitespace().next()?.parse().ok());
    size.expect("the executable has no .text section")
}
