//! External tools and compilation targets.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

/// An executable and the Debian package that provides it.
#[derive(Clone, Copy, Debug)]
pub struct Tool {
    pub program: &'static str,
    pub package: &'static str,
}

pub const LLC: Tool = Tool::new("llc-22", "llvm-22");
pub const OPT: Tool = Tool::new("opt-22", "llvm-22");
pub const OBJDUMP: Tool = Tool::new("llvm-objdump-22", "llvm-22");
pub const LLVM_AS: Tool = Tool::new("llvm-as-22", "llvm-22");
/// The host C compiler.
pub const CC: Tool = Tool::new("cc", "gcc");
pub const CLANG: Tool = Tool::new("clang-22", "clang-22");
pub const LLD: Tool = Tool::new("ld.lld-22", "lld-22");
pub const MOLD: Tool = Tool::new("ld.mold", "mold");

impl Tool {
    pub const fn new(program: &'static str, package: &'static str) -> Self {
        Self { program, package }
    }

    pub fn find_path(self) -> Option<PathBuf> {
        env::split_paths(&env::var_os("PATH")?)
            .map(|directory| directory.join(self.program))
            .find(|path| path.is_file())
    }

    pub fn is_installed(self) -> bool {
        self.find_path().is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    X86_64,
    Aarch64,
}

impl Target {
    pub const ALL: [Self; 2] = [Self::X86_64, Self::Aarch64];

    pub fn get_name(self) -> &'static str {
        ["x86_64", "aarch64"][self as usize]
    }

    pub fn get_triple(self) -> &'static str {
        ["x86_64-linux-gnu", "aarch64-linux-gnu"][self as usize]
    }

    pub fn is_host(self) -> bool {
        self.get_name() == env::consts::ARCH
    }

    pub fn get_c_compiler(self) -> Tool {
        match self {
            _ if self.is_host() => CC,
            Self::X86_64 => Tool::new("x86_64-linux-gnu-gcc", "gcc-x86-64-linux-gnu"),
            Self::Aarch64 => Tool::new("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu"),
        }
    }

    pub fn get_cxx_compiler(self) -> Tool {
        match self {
            _ if self.is_host() => Tool::new("c++", "g++"),
            Self::X86_64 => Tool::new("x86_64-linux-gnu-g++", "g++-x86-64-linux-gnu"),
            Self::Aarch64 => Tool::new("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu"),
        }
    }

    pub fn get_emulator(self) -> Option<Tool> {
        (!self.is_host()).then(|| Tool::new(["qemu-x86_64", "qemu-aarch64"][self as usize], "qemu-user"))
    }

    /// Returns the tools that are required to link and run a C program for this target.
    pub fn get_required_tools(self) -> Vec<Tool> {
        [self.get_c_compiler()].into_iter().chain(self.get_emulator()).collect()
    }
}

/// Returns the root directory of the repository.
pub fn get_project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("CARGO_MANIFEST_DIR has no parent directory")
}

/// Returns the path of the executable under test: `$LLC_RS` if set, otherwise this checkout's, which is rebuilt if out
/// of date.
pub fn get_llc_rs_path() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| match env::var_os("LLC_RS") {
        Some(path) => get_project_root().join(path),
        None => build_llc_rs(),
    })
}

fn build_llc_rs() -> PathBuf {
    // `cargo bench` and `cargo test --release` compile this crate without debug assertions.
    let profile = if cfg!(debug_assertions) { "dev" } else { "release" };
    let output = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--offline", "--message-format=json-render-diagnostics"])
        .args(["--bin", "llc-rs", "--profile", profile])
        .current_dir(get_project_root())
        .stderr(Stdio::inherit())
        .output()
        .expect("cargo runs");
    assert!(output.status.success(), "llc-rs does not build");
    let mut messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>().flatten();
    messages.find_map(|message| Some(message["executable"].as_str()?.into())).expect("cargo reports the executable")
}
