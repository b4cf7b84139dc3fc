//! Tests the command-line interface from shell scripts.

mod io_faults;
mod linker;

use std::process::ExitCode;

use llc_tests::{CC, LLVM_AS, Sandbox, Tool, Trial, create_test};
use serde_json::Value;

/// Runs a command on a pseudo-terminal.
const SCRIPT: Tool = Tool::new("script", "bsdutils");

/// Pairs of a test name and a script. Each script runs in a directory with `x.ll`, and must produce an `a.out` that
/// prints `Hello, world!`.
const SUCCESS_CASES: [(&str, &str); 17] = [
    ("filetype_is_inferred_from_extension", "llc-rs x.ll -o y.o; cc y.o"),
    ("default_filetype_is_assembly", "llc-rs x.ll; cc x.s"),
    ("default_object_file_name", "cp x.ll x.ir; llc-rs -filetype=obj x.ir; cc x.ir.o"),
    ("filetype_overrides_extension", "llc-rs -filetype=asm x.ll -o y.o; cc -x assembler y.o"),
    (
        "option_syntax_variants",
        "llc-rs --filetype obj -O=0 -O 1 -O3 -o=y -mattr -sse4.2 -function-sections=0 -- x.ll; cc y",
    ),
    ("attached_option_values", "llc-rs -j1 -oy.o x.ll; cc y.o"),
    ("ignored_options_are_accepted", "llc-rs -opaque-pointers --thread-model posix -enable-tbaa x.ll; cc x.s"),
    (
        "static_relocation_model",
        "echo '@t = thread_local global i8 0 define ptr @f() { ret ptr @t }' >> x.ll
        llc-rs -relocation-model=static -frame-pointer=all x.ll -o y.o
        llc-rs --summary y.o --with-code | grep -q 'initial-exec TLS'; cc -no-pie y.o",
    ),
    (
        "target_help",
        "llc-rs -march=arm64 -mcpu=help | grep -q neoverse-v2; llc-rs -mattr=help | grep -q avx2; llc-rs x.ll; cc x.s",
    ),
    (
        "misspelt_feature_is_a_warning",
        "llc-rs -march=x86-64 -mattr=+avx22 x.ll 2>&1 | grep -q 'mean .avx2.'; llc-rs x.ll; cc x.s",
    ),
    (
        "stack_size_section",
        "llc-rs -stack-size-section x.ll -o y.o; llc-rs --summary y.o | grep -q stack_sizes; cc y.o",
    ),
    ("standard_input_and_output", "cat x.ll | llc-rs | cc -x assembler -"),
    ("standard_output_device", "llc-rs -filetype=obj - -o /dev/stdout < x.ll > y.o; cc y.o"),
    ("response_files", r#"printf '"x.ll" -o\r\n@inner' > outer; echo "'a b.o'" > inner; llc-rs @outer; cc 'a b.o'"#),
    (
        "byte_order_marks",
        r"iconv -t utf-16 x.ll > y.ll; llc-rs < y.ll > y.s; (printf '\357\273\277'; cat x.ll) | llc-rs > z.s; cmp y.s z.s; cc y.s",
    ),
    ("output_symlink_is_followed", "touch real.o; ln -s real.o y.o; llc-rs x.ll -o y.o; test -L y.o; cc real.o"),
    ("null_filetype_writes_no_file", "llc-rs -filetype=null x.ll; test $(ls -A | wc -l) = 1; llc-rs x.ll; cc x.s"),
];

/// Triples of a test name, a script and a substring of standard error. Each script must exit with code 1 and leave
/// `y.o` unmodified.
const ERROR_CASES: [(&str, &str, &str); 15] = [
    ("misspelt_cpu", "llc-rs -mtriple=x86_64 -mcpu=haswel x.ll -o y.o", "did you mean `haswell`?"),
    ("unknown_option_without_similar_name", "llc-rs -enable-something x.ll -o y.o", "`--help` lists the options"),
    ("misspelt_option", "llc-rs -filetpye=obj x.ll -o y.o", "--filetype"),
    ("unsupported_triple", "llc-rs -mtriple=nvptx64 x.ll -o y.o", "nvptx64"),
    ("unsupported_architecture", "llc-rs -march=riscv64 x.ll -o y.o", "riscv64"),
    ("unsupported_option", "llc-rs -dwarf64 x.ll -o y.o", "`-dwarf64` is not supported"),
    ("unsupported_option_value", "llc-rs -float-abi soft x.ll -o y.o", "`-float-abi=soft` is not supported"),
    ("missing_input_file", "llc-rs absent.ll -o y.o", "cannot read `absent.ll`"),
    ("invalid_input", "echo define | llc-rs -o y.o", "<stdin>:"),
    ("missing_output_directory", "llc-rs x.ll -o absent/y.o", "the directory `absent` does not exist"),
    ("full_output_device", "llc-rs x.ll -o /dev/full", "No space left"),
    ("exceeded_file_size_limit", "ulimit -f 0; llc-rs x.ll -o y.o", "cannot write `y.o`"),
    ("output_path_equal_to_input", "llc-rs y.o -o ./y.o", "would overwrite the input"),
    ("recursive_response_file", "echo @y > y; llc-rs @y || { rm y; exit 1; }", "include itself"),
    ("missing_assembler", r#"echo 'module asm "nop"' | llc-rs --assembler=absent -o y.o"#, "binutils"),
];

fn main() -> ExitCode {
    let success_tests = SUCCESS_CASES.map(|(name, script)| {
        create_hello_test(name, &[CC], move |sandbox| assert_builds_hello_world(sandbox, script))
    });
    let error_tests = ERROR_CASES.map(|(name, script, expected_text)| {
        create_hello_test(&format!("reports_{name}"), &[], move |sandbox| {
            assert_script_fails(sandbox, script, expected_text)
        })
    });
    llc_tests::run_tests(
        success_tests
            .into_iter()
            .chain(error_tests)
            .chain(io_faults::create_tests())
            .chain(linker::create_tests())
            .chain([
                create_hello_test("bitcode_input", &[CC, LLVM_AS], |sandbox| {
                    assert_builds_hello_world(sandbox, "llvm-as-22 x.ll; llc-rs x.bc; cc x.s")
                }),
                create_hello_test(
                    "informational_options_print_expected_text",
                    &[],
                    informational_options_print_expected_text,
                ),
                create_hello_test(
                    "errors_are_in_source_order_and_limited",
                    &[],
                    errors_are_in_source_order_and_limited,
                ),
                create_hello_test("output_is_independent_of_thread_count", &[], output_is_independent_of_thread_count),
                create_hello_test("broken_pipe_exits_without_diagnostic", &[], broken_pipe_exits_without_diagnostic),
                create_hello_test("sigterm_leaves_no_temporary_file", &[], sigterm_leaves_no_temporary_file),
                create_hello_test(
                    "object_output_to_terminal_gives_coloured_error",
                    &[SCRIPT],
                    object_output_to_terminal_gives_coloured_error,
                ),
            ]),
    )
}

fn create_hello_test(name: &str, required_tools: &[Tool], body: impl FnOnce(&Sandbox) + Send + 'static) -> Trial {
    create_test(name, required_tools, |sandbox| {
        sandbox.copy_project_file("docs/hello.ll", "x.ll");
        body(sandbox);
    })
}

fn assert_builds_hello_world(sandbox: &Sandbox, script: &str) {
    assert_eq!(sandbox.create_script_command(&format!("{script}; ./a.out")).assert_success().stdout, "Hello, world!\n");
}

fn assert_script_fails(sandbox: &Sandbox, script: &str, expected_text: &str) {
    sandbox.write_file("y.o", "original");
    let stderr = sandbox.create_script_command(script).assert_exit_code(1).stderr;
    assert!(stderr.contains(expected_text), "{stderr}");
    assert_eq!(sandbox.read_file("y.o"), b"original");
    assert_eq!(sandbox.create_script_command("ls -A").assert_success().stdout, "x.ll\ny.o\n");
}

fn informational_options_print_expected_text(sandbox: &Sandbox) {
    for (arguments, expected_text) in [
        ("-version", "LLVM version 22"),
        ("-help", "Examples:"),
        ("--man", ".TH llc-rs"),
        ("--man", ".SH \"EXIT STATUS\""),
        ("--completions bash", "--relocation-model"),
        ("--emit=clif x.ll", "block0"),
        ("--time-passes x.ll 2>&1", "generate code"),
    ] {
        let stdout = sandbox.create_script_command(&format!("llc-rs {arguments}")).assert_success().stdout;
        assert!(stdout.contains(expected_text), "{arguments}: {stdout}");
    }
}

fn generate_functions(count: usize, result: &str) -> String {
    (0..count)
        .map(|index| format!("define i64 @f{index}(i64 %x) {{\n  %y = mul i64 %x, {index}\n  ret i64 {result}\n}}\n"))
        .collect()
}

fn errors_are_in_source_order_and_limited(sandbox: &Sandbox) {
    sandbox.write_file("bad.ll", generate_functions(500, "%absent"));
    let text_diagnostics = sandbox.create_llc_rs_command().with_args(["-j4", "bad.ll"]).assert_exit_code(1).stderr;
    assert!(
        text_diagnostics.starts_with("bad.ll:3:11: error: ")
            && text_diagnostics.contains("\n  ret i64 %absent\n          ^\n"),
        "{text_diagnostics}"
    );
    assert!(text_diagnostics.ends_with("note: further errors are not shown\n"), "{text_diagnostics}");
    let json_diagnostics =
        sandbox.create_llc_rs_command().with_args(["-j4", "bad.ll", "--error-format=json"]).assert_exit_code(1).stderr;
    let line_numbers =
        json_diagnostics.lines().map(|line| line.parse::<Value>().expect("invalid JSON")["location"]["line"].clone());
    assert_eq!(Vec::from_iter(line_numbers), Vec::from_iter((0..20).map(|index| 4 * index + 3)));
}

fn output_is_independent_of_thread_count(sandbox: &Sandbox) {
    sandbox.write_file("many.ll", generate_functions(2000, "%y"));
    sandbox
        .create_script_command("llc-rs -j1 many.ll -o one.o; llc-rs --threads 7 many.ll -o seven.o; cmp one.o seven.o")
        .assert_success();
}

fn broken_pipe_exits_without_diagnostic(sandbox: &Sandbox) {
    sandbox.write_file("many.ll", generate_functions(2000, "%y"));
    let output =
        sandbox.create_script_command("(llc-rs many.ll -o - || echo $? > status) | head -c 1").assert_success();
    assert_eq!((&*output.stderr, &*sandbox.read_file("status")), ("", &b"141\n"[..]));
}

/// Sends SIGTERM while the output is being written. Regardless of timing, `y.o` must be either unmodified or complete.
fn sigterm_leaves_no_temporary_file(sandbox: &Sandbox) {
    const ARRAY_SIZE_BYTES: u64 = 200_000_000;
    sandbox.write_file("x.ll", format!("@large = constant [{ARRAY_SIZE_BYTES} x i8] zeroinitializer"));
    // An attempt in which the process finishes before the signal arrives is repeated.
    let script = "until test \"$status\" = 143; do
            : > y.o; llc-rs x.ll -o y.o &
            until test -e .llc-rs-* || test -s y.o; do :; done
            kill $! 2> /dev/null || true; wait $! && status=0 || status=$?
        done; ls -A";
    assert_eq!(sandbox.create_script_command(script).assert_success().stdout, "x.ll\ny.o\n");
    let size = sandbox.get_path("y.o").metadata().expect("failed to read the metadata of y.o").len();
    assert!(size == 0 || size > ARRAY_SIZE_BYTES, "y.o is truncated to {size} bytes");
}

fn object_output_to_terminal_gives_coloured_error(sandbox: &Sandbox) {
    let run_on_terminal = |no_color| {
        let script = "script -qec 'llc-rs -filetype=obj x.ll -o -' /dev/null";
        sandbox
            .create_script_command(script)
            .with_env("TERM", "xterm")
            .with_env("NO_COLOR", no_color)
            .assert_exit_code(1)
            .stdout
    };
    assert!(run_on_terminal("").contains('\x1b'));
    assert_eq!(
        run_on_terminal("1"),
        "llc-rs: error: cannot write an object file to a terminal; specify an output file with `-o`\r\n"
    );
}
