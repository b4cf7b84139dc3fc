//! Benchmark programs as LLVM IR. Their sources come from crates, and the IR is cached in Cargo's target directory.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use llc_tests::{CLANG, LLVM_AS, OPT, get_project_root};

use crate::measure::{RUST_LLD_PATH, capture_stdout};

pub struct Program {
    pub name: &'static str,
    /// The name and version of the crate that contains the library.
    package: Option<(&'static str, &'static str)>,
    /// The crate directories that contain the library's C files.
    source_directories: &'static [&'static str],
    flags: &'static [&'static str],
    driver: &'static str,
}

pub const PROGRAMS: [Program; 6] = [
    Program {
        name: "lua",
        package: Some(("lua-src", "551.1.1")),
        source_directories: &["lua-5.4.9"],
        flags: &[],
        driver: "lua.c",
    },
    Program {
        name: "markdown",
        package: Some(("pulldown-cmark", "0.13.6")),
        source_directories: &[],
        flags: &[],
        driver: "markdown.rs",
    },
    Program { name: "regex", package: None, source_directories: &[], flags: &[], driver: "regex.cpp" },
    Program {
        name: "sqlite",
        package: Some(("libsqlite3-sys", "0.41.0")),
        source_directories: &["sqlite3"],
        flags: &[],
        driver: "sqlite.c",
    },
    Program {
        name: "zlib",
        package: Some(("libz-sys", "1.1.33")),
        source_directories: &["src/zlib"],
        flags: &["-DHAVE_UNISTD_H"],
        driver: "zlib.c",
    },
    Program {
        name: "zstd",
        package: Some(("zstd-sys", "2.2.1")),
        source_directories: &["zstd/lib", "zstd/lib/common", "zstd/lib/compress", "zstd/lib/decompress"],
        flags: &["-DZSTD_DISABLE_ASM", "-DZSTD_NO_INLINE", "-DDYNAMIC_BMI2=0"],
        driver: "zstd.c",
    },
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IrKind {
    /// IR of a debug build (`-O0 -g`).
    Debug,
    /// Front-end output before any LLVM pass.
    Unoptimised,
    /// IR after LLVM's `-O2` pipeline.
    Optimised,
}

impl IrKind {
    pub fn get_name(self) -> &'static str {
        ["debug", "raw", "opt"][self as usize]
    }

    fn get_clang_flags(self) -> &'static [&'static str] {
        match self {
            Self::Debug => &["-O0", "-g"],
            Self::Unoptimised => &["-O2", "-Xclang", "-disable-llvm-passes"],
            Self::Optimised => &["-O2"],
        }
    }

    fn get_cargo_profile(self) -> &'static str {
        match self {
            Self::Debug => "opt-level = 0\ndebug = true",
            Self::Unoptimised => "opt-level = 0",
            Self::Optimised => "opt-level = 2",
        }
    }
}

pub fn get_work_directory() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("versus-llc")
}

fn list_files(directory: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).unwrap_or_else(|error| panic!("{}: {error}", directory.display()));
    let mut files: Vec<_> = entries.map(|entry| entry.expect("failed to read a directory entry").path()).collect();
    files.retain(|file| file.extension().is_some_and(|file_extension| file_extension == extension));
    files.sort();
    files
}

/// Creates a package that depends on crate `name` at `version`, and returns a Cargo command that runs in it.
/// `manifest_tables` must declare a target.
fn create_cargo_command((name, version): (&str, &str), manifest_tables: &str) -> Command {
    let directory = get_work_directory().join(name);
    fs::create_dir_all(&directory).expect("failed to create the manifest directory");
    let manifest = format!(
        "[package]\nname = 'driver'\nedition = '2024'\n[dependencies]\n{name} = '={version}'\n[workspace]\n{manifest_tables}\n"
    );
    fs::write(directory.join("Cargo.toml"), manifest).expect("failed to write Cargo.toml");
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(directory);
    command
}

/// Downloads crate `name` at `version` with Cargo and returns its source directory.
fn fetch_crate_source(name: &str, version: &str) -> PathBuf {
    let mut cargo = create_cargo_command((name, version), "[lib]\npath = 'none.rs'");
    let metadata = capture_stdout(cargo.args(["metadata", "--format-version=1"]));
    let metadata: serde_json::Value = serde_json::from_str(&metadata).expect("invalid JSON from `cargo metadata`");
    let package = metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == name);
    Path::new(
        package.and_then(|package| package["manifest_path"].as_str()).expect("crate not found in `cargo metadata`"),
    )
    .with_file_name("")
}

impl Program {
    pub fn is_rust(&self) -> bool {
        self.driver.ends_with(".rs")
    }

    /// Returns the modules whose file name extension is `extension`: `ll` or `bc`. A Rust program has only bitcode.
    pub fn get_module_paths(&self, ir_kind: IrKind, extension: &str) -> Vec<PathBuf> {
        let directory = get_work_directory().join(format!("{}-{}-modules", self.name, ir_kind.get_name()));
        if !directory.exists() {
            let staging_directory = directory.with_extension("draft");
            fs::create_dir_all(&staging_directory).expect("failed to create the staging directory");
            if self.is_rust() {
                self.emit_rust_ir(ir_kind, &staging_directory);
            } else {
                self.emit_clang_ir(ir_kind, &staging_directory);
            }
            fs::rename(staging_directory, &directory).expect("failed to rename the staging directory");
        }
        list_files(&directory, extension)
    }

    fn get_driver_path(&self) -> PathBuf {
        get_project_root().join("tests/benches/versus_llc/drivers").join(self.driver)
    }

    /// With LTO, one module contains the program, its dependencies and the standard library.
    fn emit_rust_ir(&self, ir_kind: IrKind, output_directory: &Path) {
        let (driver, profile) = (self.get_driver_path(), ir_kind.get_cargo_profile());
        let manifest_tables = format!(
            "[[bin]]\nname = 'driver'\npath = {driver:?}\n[profile.release]\nlto = 'fat'\ncodegen-units = 1\n{profile}"
        );
        let mut cargo = create_cargo_command(self.package.expect("a Rust program has a crate"), &manifest_tables);
        cargo.args(["rustc", "--release", "--target-dir"]).arg(output_directory.join("target"));
        let module = output_directory.join("00.bc");
        capture_stdout(cargo.arg("--").arg(format!("--emit=llvm-bc={}", module.display())));
        // rust-lld drops unreferenced functions, so they are removed for both compilers.
        let mut prune = Command::new(&*RUST_LLD_PATH);
        capture_stdout(
            prune.args(["-flavor", "gnu", "-r", "--lto-O0", "--lto-emit-llvm", "-o"]).args([&module, &module]),
        );
    }

    fn emit_clang_ir(&self, ir_kind: IrKind, output_directory: &Path) {
        let root = self.package.map(|(name, version)| fetch_crate_source(name, version)).unwrap_or_default();
        let source_directories: Vec<_> = self.source_directories.iter().map(|directory| root.join(directory)).collect();
        let mut sources: Vec<_> = source_directories.iter().flat_map(|directory| list_files(directory, "c")).collect();
        // Excludes the WebAssembly-only source file of the SQLite crate.
        sources.retain(|source| !source.ends_with("wasm32-wasi-vfs.c"));
        sources.push(self.get_driver_path());
        for (index, source) in sources.iter().enumerate() {
            let mut clang = Command::new(CLANG.program);
            clang.args(["-w", "-S", "-emit-llvm"]).args(ir_kind.get_clang_flags()).args(self.flags);
            clang.args(source_directories.iter().flat_map(|directory| ["-I".as_ref(), directory.as_path()]));
            let module = output_directory.join(format!("{index:02}.ll"));
            capture_stdout(clang.arg(source).arg("-o").arg(&module));
            if ir_kind == IrKind::Unoptimised {
                // libstdc++ exports no out-of-line definitions of its `always_inline` members.
                capture_stdout(
                    Command::new(OPT.program).args(["-S", "-passes=always-inline", "-o"]).args([&module, &module]),
                );
            }
            capture_stdout(Command::new(LLVM_AS.program).arg(module));
        }
    }
}
