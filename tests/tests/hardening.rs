//! Runs a program under each mitigation that changes branches, and checks its disassembly.

use std::process::ExitCode;

use llc_tests::{Sandbox, Target, Tool, create_test};

const OBJDUMP: Tool = Tool::new("llvm-objdump-22", "llvm-22");

/// The thunks that a kernel provides, without the mitigations.
const EXTERNAL_THUNKS: &str = r"
    .irp register, rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    .globl __x86_indirect_thunk_\register
    __x86_indirect_thunk_\register: jmp *%\register
    .endr
    .globl __x86_return_thunk
    __x86_return_thunk: ret
    .section .note.GNU-stack
";

#[derive(Clone, Copy)]
enum Expectation {
    /// No instruction starts with one of these prefixes.
    Absent(&'static [&'static str]),
    /// An instruction starts with each of these prefixes, and the next one always starts with the second field.
    FollowedBy(&'static [&'static str], &'static str),
}

use Expectation::*;

const INDIRECT_BRANCHES: &[&str] = &["callq *", "jmpq *", "notrack"];

const MITIGATIONS: [(&str, Target, &str, Expectation); 8] = [
    ("retpoline", Target::X86_64, r#""target-features"="+retpoline""#, Absent(INDIRECT_BRANCHES)),
    (
        "external_thunks",
        Target::X86_64,
        r#""target-features"="+retpoline,+retpoline-external-thunk""#,
        Absent(INDIRECT_BRANCHES),
    ),
    ("return_thunk", Target::X86_64, "fn_ret_thunk_extern", Absent(&["ret"])),
    (
        "straight_line_speculation",
        Target::X86_64,
        r#""target-features"="+harden-sls-ret,+harden-sls-ijmp""#,
        FollowedBy(&["ret", "jmpq *"], "int3"),
    ),
    (
        "straight_line_speculation",
        Target::Aarch64,
        r#""target-features"="+harden-sls-retbr""#,
        FollowedBy(&["ret", "br "], "dsb"),
    ),
    (
        "straight_line_speculation_after_calls",
        Target::Aarch64,
        r#""target-features"="+harden-sls-blr""#,
        Absent(&["blr"]),
    ),
    ("speculative_loads", Target::X86_64, "speculative_load_hardening", FollowedBy(&["ja"], "lfence")),
    ("speculative_loads", Target::Aarch64, "speculative_load_hardening", FollowedBy(&["b.hi"], "dsb")),
];

fn main() -> ExitCode {
    llc_tests::run_tests(MITIGATIONS.map(|(name, target, attributes, expectation)| {
        let tools = [target.get_required_tools(), vec![OBJDUMP]].concat();
        create_test(format!("{name}::{}", target.get_name()), &tools, move |sandbox| {
            let module = include_str!("../programs/hardening/branches.ll");
            sandbox.write_file("module.ll", format!("{module}attributes #0 = {{ {attributes} }}\n"));
            sandbox.write_file(
                "thunks.s",
                if target == Target::X86_64 { EXTERNAL_THUNKS } else { ".section .note.GNU-stack\n" },
            );
            for level in ["-O0", "-O2"] {
                sandbox.create_compile_command(target, "module.ll", "module.o").with_arg(level).assert_success();
                check_instructions(&disassemble_object(sandbox, "module.o"), expectation);
                sandbox.create_link_command(target, &["module.o", "thunks.s"], "program").assert_success();
                sandbox.create_run_command(target, "program").assert_exit_code(42);
            }
        })
    }))
}

fn disassemble_object(sandbox: &Sandbox, object: &str) -> Vec<String> {
    let flags = ["-d", "--no-show-raw-insn", "--no-leading-addr", object];
    let listing = sandbox.create_command(OBJDUMP.program).with_args(flags).assert_success().stdout;
    listing.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

fn check_instructions(instructions: &[String], expectation: Expectation) {
    let (Absent(prefixes) | FollowedBy(prefixes, _)) = expectation;
    for prefix in prefixes {
        let matches = Vec::from_iter(instructions.array_windows().filter(|[first, _]| first.starts_with(prefix)));
        let is_met = match expectation {
            Absent(_) => instructions.iter().all(|instruction| !instruction.starts_with(prefix)),
            FollowedBy(_, expected) => {
                !matches.is_empty() && matches.iter().all(|[_, next]| next.starts_with(expected))
            }
        };
        assert!(is_met, "unexpected result for `{prefix}` in:\n{}", instructions.join("\n"));
    }
}
