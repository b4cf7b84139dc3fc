//! Compiles the text and bitcode that rustc's LLVM writes, which is newer than Debian's.

use std::path::Path;
use std::process::ExitCode;

use llc_tests::{CC, Sandbox, Target, Tool, create_test, get_project_root};

const RUSTC: Tool = Tool::new("rustc", "rustc");
const DWARFDUMP: Tool = Tool::new("llvm-dwarfdump-22", "llvm-22");

fn main() -> ExitCode {
    llc_tests::run_tests([
        create_test("bitcode_matches_text", &[CC, RUSTC], bitcode_matches_text),
        create_test("deeply_nested_scopes_are_described", &[RUSTC, DWARFDUMP], deeply_nested_scopes_are_described),
        create_test("retained_static_locals_are_described", &[DWARFDUMP], retained_static_locals_are_described),
    ])
}

/// Compiles `module` for x86-64 to `module.o`, expects no warning, and returns the object.
fn compile_module(sandbox: &Sandbox, module: impl AsRef<Path>) -> Vec<u8> {
    let output = sandbox.create_compile_command(Target::X86_64, module.as_ref(), "module.o").assert_success();
    assert_eq!(output.stderr, "");
    sandbox.read_file("module.o")
}

fn dump_debug_info(sandbox: &Sandbox) -> String {
    sandbox.create_command(DWARFDUMP.program).with_args(["--verify", "module.o"]).assert_success();
    sandbox.create_command(DWARFDUMP.program).with_arg("module.o").assert_success().stdout
}

fn bitcode_matches_text(sandbox: &Sandbox) {
    let sysroot = sandbox.create_command(RUSTC.program).with_arg("--print=sysroot").assert_success().stdout;
    let list_directory =
        |path: &Path| path.read_dir().expect("failed to list a directory").flatten().map(|entry| entry.path());
    let library_directory = Path::new(sysroot.trim_end()).join("lib");
    let library = list_directory(&library_directory).find(|path| path.to_string_lossy().contains("libLLVM.so."));
    sandbox.write_file("convert.c", include_str!("latest_llvm.c"));
    let build_command = sandbox.create_command(CC.program).with_args(["convert.c", "-o", "convert"]);
    let library = library.expect("rustc has no shared LLVM library");
    build_command.with_arg(library).with_arg(format!("-Wl,-rpath,{}", library_directory.display())).assert_success();
    for case in list_directory(&get_project_root().join("tests/cases/llvm23")) {
        let convert_command = sandbox.create_command(sandbox.get_path("convert")).with_arg(&case);
        convert_command.with_args(["module.bc", "module.ll"]).assert_success();
        let [from_bitcode, from_text] = ["module.bc", "module.ll"].map(|module| compile_module(sandbox, module));
        assert!(from_bitcode == from_text, "{}: the objects from bitcode and text differ", case.display());
    }
}

fn deeply_nested_scopes_are_described(sandbox: &Sandbox) {
    const BINDING_COUNT: usize = 700;
    let bindings = "let value = next(value);\n".repeat(BINDING_COUNT);
    sandbox.write_file(
        "module.rs",
        format!("pub fn shadow(next: fn(u32) -> u32, value: u32) -> u32 {{ {bindings} next(value) }}"),
    );
    let flags = ["-g", "--crate-type=lib", "--emit=llvm-bc", "module.rs"];
    sandbox.create_command(RUSTC.program).with_args(flags).assert_success();
    compile_module(sandbox, "module.bc");
    assert_eq!(dump_debug_info(sandbox).matches("DW_TAG_variable").count(), BINDING_COUNT);
}

fn retained_static_locals_are_described(sandbox: &Sandbox) {
    compile_module(sandbox, get_project_root().join("tests/cases/llvm23/retained-static-locals.ll"));
    let dump = dump_debug_info(sandbox);
    for (name, attribute) in [("(\"counter\")", "DW_OP_addr"), ("(\"limit\")", "DW_AT_const_value\t(12)")] {
        let entries: Vec<_> = dump.split("\n\n").filter(|entry| entry.contains(name)).collect();
        assert!(
            matches!(entries[..], [entry] if entry.contains(attribute)),
            "expected one {name} with {attribute}: {dump}"
        );
    }
}
