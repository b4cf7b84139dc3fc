//! Runs each program in `tests/programs/coroutines` as split by llc-rs and by `opt`, and compares the outputs.

use std::path::Path;

use llc_tests::{CLANG, LLC, LLVM_AS, OPT, Sandbox, Target, Trial, create_test, get_project_root};

const IR_FLAVOURS: &[(&str, &[&str])] = &[("ir", &[])];
const CLANG_FLAVOURS: &[(&str, &[&str])] = &[("o0", &["-O0"]), ("o2", &["-O2"]), ("debug", &["-O2", "-g"])];

pub fn create_tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    let directory = get_project_root().join("tests/programs/coroutines");
    for path in directory.read_dir().expect("failed to list the programs").flatten().map(|entry| entry.path()) {
        let is_ir = path.extension().is_some_and(|extension| extension == "ll");
        for target in Target::ALL {
            let tools =
                [target.get_required_tools(), vec![CLANG, LLC, LLVM_AS, OPT, target.get_cxx_compiler()]].concat();
            for &(flavour, flags) in if is_ir { IR_FLAVOURS } else { CLANG_FLAVOURS } {
                let name =
                    format!("coroutines::{}::{flavour}::{}", path.file_stem().unwrap().display(), target.get_name());
                let path = path.clone();
                tests.push(create_test(name, &tools, move |sandbox| compare_lowerings(sandbox, target, &path, flags)));
            }
        }
    }
    tests
}

/// `clang_flags` is empty if `program` is IR.
fn compare_lowerings(sandbox: &Sandbox, target: Target, program: &Path, clang_flags: &[&str]) {
    if clang_flags.is_empty() {
        sandbox.write_file("module.ll", std::fs::read(program).expect("failed to read the program"));
    } else {
        let command = sandbox.create_command(CLANG.program).with_arg(program).with_args(clang_flags);
        let flags = ["-std=c++20", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "module.ll"];
        command.with_args(flags).with_arg(format!("--target={}", target.get_triple())).assert_success();
    }
    let run_object = || {
        let link_command = sandbox.create_command(target.get_cxx_compiler().program);
        link_command.with_args(["module.o", "-o", "program"]).assert_success();
        sandbox.create_run_command(target, "program").assert_success().stdout
    };
    let lower_command = sandbox.create_command(OPT.program).with_arg(format!("-mtriple={}", target.get_triple()));
    lower_command.with_args(["-O0", "module.ll", "-o", "split.bc"]).assert_success();
    sandbox.create_llc_command(target, "split.bc", "module.o").assert_success();
    let expected = run_object();
    sandbox.create_command(LLVM_AS.program).with_arg("module.ll").assert_success();
    for (module, level) in [("module.ll", "-O0"), ("module.bc", "-O2")] {
        assert_eq!(
            sandbox.create_compile_command(target, module, "module.o").with_arg(level).assert_success().stderr,
            ""
        );
        assert_eq!(run_object(), expected, "{level}");
    }
}
