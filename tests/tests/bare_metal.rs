//! Boots a small kernel in QEMU on each target.

use std::process::ExitCode;

use llc_tests::{LLD, Sandbox, Target, Tool, create_test};

const ASSEMBLER: Tool = Tool::new("llvm-mc-22", "llvm-22");
/// What `kernel_main` returns if each check passes, with bit 0 set by the exit device.
const SUCCESS_EXIT_CODE: i32 = 43;

struct Machine {
    emulator: Tool,
    emulator_flags: &'static str,
    compiler_flags: &'static str,
    code_models: [&'static str; 2],
}

fn get_machine(target: Target) -> Machine {
    match target {
        Target::X86_64 => Machine {
            emulator: Tool::new("qemu-system-x86_64", "qemu-system-x86"),
            emulator_flags: "-cpu max -device isa-debug-exit,iobase=0xf4,iosize=4",
            compiler_flags: "-mtriple=x86_64-unknown-none -mattr=-mmx,-sse,+soft-float",
            code_models: ["kernel", "large"],
        },
        Target::Aarch64 => Machine {
            emulator: Tool::new("qemu-system-aarch64", "qemu-system-arm"),
            emulator_flags: "-machine virt -cpu cortex-a53 -semihosting",
            compiler_flags: "-mtriple=aarch64-unknown-none -mattr=+strict-align,-neon,-fp-armv8",
            code_models: ["small", "large"],
        },
    }
}

fn main() -> ExitCode {
    llc_tests::run_tests(Target::ALL.map(|target| {
        let tools = [ASSEMBLER, LLD, get_machine(target).emulator];
        create_test(format!("kernel_boots::{}", target.get_name()), &tools, move |sandbox| {
            kernel_boots(sandbox, target)
        })
    }))
}

fn kernel_boots(sandbox: &Sandbox, target: Target) {
    let (machine, name) = (get_machine(target), target.get_name());
    sandbox.copy_project_file("tests/programs/bare-metal/kernel.ll", "kernel.ll");
    for extension in ["ll", "s", "ld"] {
        sandbox.copy_project_file(
            &format!("tests/programs/bare-metal/{name}.{extension}"),
            &format!("machine.{extension}"),
        );
    }
    let assembler_flags = ["-filetype=obj", "-triple", name, "machine.s", "-o", "boot.o"];
    sandbox.create_command(ASSEMBLER.program).with_args(assembler_flags).assert_success();
    for code_model in machine.code_models {
        for level in ["-O0", "-O2"] {
            for (module, object) in [("kernel.ll", "kernel.o"), ("machine.ll", "machine.o")] {
                sandbox
                    .create_llc_rs_command()
                    .with_args([
                        "-filetype=obj",
                        "-relocation-model=static",
                        "-code-model",
                        code_model,
                        level,
                        module,
                        "-o",
                        object,
                    ])
                    .with_args(machine.compiler_flags.split(' '))
                    .assert_success();
            }
            let linker_flags = ["-T", "machine.ld", "boot.o", "kernel.o", "machine.o", "-o", "kernel"];
            sandbox.create_command(LLD.program).with_args(linker_flags).assert_success();
            sandbox
                .create_command(machine.emulator.program)
                .with_args("-nodefaults -nic none -display none -no-reboot -kernel kernel".split(' '))
                .with_args(machine.emulator_flags.split(' '))
                .assert_exit_code(SUCCESS_EXIT_CODE);
        }
    }
}
