//! Tests functions that exceed the size thresholds at which code generation changes strategy. Each must produce the
//! same output as llc's build.

use std::process::ExitCode;

use llc_tests::{LLC, Sandbox, Target, create_test};

/// Exceeds the threshold at which long-lived values are spilled to stack slots before register allocation.
const VALUE_COUNT: usize = 3000;
/// Exceeds the predecessor count at which the single-pass register allocator is selected.
const EDGE_COUNT: usize = 4200;
/// The size in entries of a jump table that exceeds the 1 MiB range of a conditional branch on AArch64.
const TABLE_SIZE: usize = 300_000;

const MAIN_FUNCTION_IR: &str = r#"
@format = constant [5 x i8] c"%lx\0A\00"

define i32 @main() {
entry:
  br label %loop
loop:
  %seed = phi i64 [1, %entry], [%next_seed, %loop]
  %result = call i64 @large(i64 %seed)
  call i32 (ptr, ...) @printf(ptr @format, i64 %result)
  %next_seed = add i64 %seed, 33334
  %has_next = icmp ult i64 %next_seed, 10000000
  br i1 %has_next, label %loop, label %exit
exit:
  ret i32 0
}

declare i32 @printf(ptr, ...)
"#;

fn main() -> ExitCode {
    let generators = [
        ("values_live_across_loop", generate_values_live_across_loop as fn() -> String),
        ("phi_with_many_predecessors", generate_phi_with_many_predecessors),
        ("jump_table_beyond_branch_range", generate_jump_table_beyond_branch_range),
    ];
    let tests = Target::ALL.into_iter().flat_map(|target| {
        let required_tools: Vec<_> = target.get_required_tools().into_iter().chain([LLC]).collect();
        generators.map(|(name, generate_body)| {
            create_test(format!("{name}::{}", target.get_name()), &required_tools, move |sandbox| {
                compare_with_llc(sandbox, target, &generate_body())
            })
        })
    });
    llc_tests::run_tests(tests)
}

fn compare_with_llc(sandbox: &Sandbox, target: Target, body: &str) {
    sandbox.write_file(
        "large.ll",
        format!("define i64 @large(i64 %seed) noinline {{\nentry:\n{body}}}\n{MAIN_FUNCTION_IR}"),
    );
    let link_and_run = || {
        sandbox.create_link_command(target, &["large.o"], "program").assert_success();
        sandbox.create_run_command(target, "program").assert_success().stdout
    };
    sandbox.create_llc_command(target, "large.ll", "large.o").with_arg("-O0").assert_success();
    let expected = link_and_run();
    for level in ["-O0", "-O2"] {
        sandbox.create_compile_command(target, "large.ll", "large.o").with_arg(level).assert_success();
        assert_eq!(link_and_run(), expected, "output differs from llc's build at {level}");
    }
}

fn generate_lines(count: usize, format_line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| format_line(index, index + 1) + "\n").collect()
}

/// Generates over-aligned and dynamic allocas whose addresses are live across a loop, each used in one of its blocks.
fn generate_values_live_across_loop() -> String {
    let allocas = generate_lines(VALUE_COUNT, |i, _| {
        let size = if i % 2 == 0 { "align 32" } else { "i64 %one" };
        format!("%cell{i} = alloca i64, {size}\nstore i64 {i}, ptr %cell{i}")
    });
    let blocks = generate_lines(VALUE_COUNT, |i, next| {
        format!(
            "step{i}:\n%old{i} = load volatile i64, ptr %cell{i}\n%sum{next} = add i64 %sum{i}, %old{i}
             %odd{i} = trunc i64 %sum{next} to i1\nbr i1 %odd{i}, label %store{i}, label %step{next}
             store{i}:\nstore volatile i64 %sum{next}, ptr %cell{i}\nbr label %step{next}"
        )
    });
    format!(
        "%one = and i64 %seed, 1\n{allocas}br label %head
         head:\n%round = phi i32 [0, %entry], [%later, %step{VALUE_COUNT}]
         %sum0 = phi i64 [%seed, %entry], [%sum{VALUE_COUNT}, %step{VALUE_COUNT}]\nbr label %step0\n{blocks}
         step{VALUE_COUNT}:\n%later = add i32 %round, 1\n%again = icmp ult i32 %later, 3
         br i1 %again, label %head, label %exit\nexit:\nret i64 %sum{VALUE_COUNT}\n"
    )
}

fn generate_phi_with_many_predecessors() -> String {
    let blocks = generate_lines(EDGE_COUNT, |i, next| {
        format!(
            "step{i}:\n%value{next} = add i64 %value{i}, {i}\n%done{i} = icmp ugt i64 %value{next}, 9000000
             br i1 %done{i}, label %exit, label %step{next}"
        )
    });
    let incoming = generate_lines(EDGE_COUNT, |i, _| format!("[%value{i}, %step{i}],"));
    format!(
        "%value0 = add i64 %seed, 1\nbr label %step0\n{blocks}step{EDGE_COUNT}:\nbr label %exit
         exit:\n%result = phi i64 {incoming} [0, %step{EDGE_COUNT}]\nret i64 %result\n"
    )
}

fn generate_jump_table_beyond_branch_range() -> String {
    let cases = generate_lines(TABLE_SIZE / 5, |i, _| format!("i64 {}, label %case{}", 5 * i, i % 7));
    let blocks = generate_lines(7, |i, _| format!("case{i}:\n%result{i} = xor i64 %seed, {i}\nret i64 %result{i}"));
    format!("switch i64 %seed, label %default [\n{cases}]\n{blocks}default:\nret i64 0\n")
}
