//! Tests modules from llvm-stress. They have undefined behaviour, so they are compiled but not run. Each must
//! compile without an error.

use std::ops::Range;

use llc_tests::{Sandbox, Target, Tool};

use crate::save_reproducer;

pub const LLVM_STRESS: Tool = Tool::new("llvm-stress-22", "llvm-22");

pub fn find_failures(sandbox: &Sandbox, seeds: Range<u64>) -> Vec<String> {
    let mut failures = Vec::new();
    for seed in seeds {
        let module = format!("stress-{seed}.ll");
        sandbox
            .create_command(LLVM_STRESS.program)
            .with_args(["-size=100", "-seed", &seed.to_string(), "-o", &module])
            .assert_success();
        for target in Target::ALL {
            for level in ["-O0", "-O2"] {
                let compiler_output =
                    sandbox.create_compile_command(target, &module, "stress.o").with_arg(level).capture_output();
                if compiler_output.get_exit_code() != 0 {
                    failures.push(format!(
                        "{} {} {level}: {}",
                        save_reproducer(sandbox, &module),
                        target.get_name(),
                        compiler_output.stderr
                    ));
                }
            }
        }
    }
    failures
}
