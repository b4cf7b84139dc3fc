//! Tests `-filetype=exe`, `-filetype=so` and `--run`.

use llc_tests::{CC, ScriptCase, Target, Trial, create_script_tests};

const PRELUDE: &str = r"
sed s/@main/@greet/ x.ll > greet.ll
printf 'declare i32 @greet()\ndefine i32 @main() {\n  %%status = call i32 @greet()\n  ret i32 %%status\n}\n' > caller.ll
";

const HELLO: &str = "Hello, world!\n";

const CASES: &[ScriptCase] = &[
    ("executable_is_named_after_input", "llc-rs -filetype=exe x.ll; ./x", HELLO),
    ("static_relocation_model_links", "llc-rs -filetype=exe -relocation-model=static < x.ll; ./a.out", HELLO),
    (
        "shared_library_is_inferred_and_linked",
        "llc-rs greet.ll -o libgreet.so; llc-rs caller.ll -filetype=exe -L . -lgreet -Wl,-rpath,. -o y; ./y",
        HELLO,
    ),
    (
        "linker_arguments_keep_their_order",
        "llc-rs greet.ll -o greet.o; ar rc greet.a greet.o
        llc-rs -Wl,--whole-archive greet.a -Wl,--no-whole-archive -o libgreet.so.1 - < /dev/null
        llc-rs --run caller.ll ./libgreet.so.1",
        HELLO,
    ),
    (
        "run_forwards_arguments_streams_and_status",
        r#"echo 'declare i32 @execvp(ptr, ptr)
        define i32 @main(i32 %count, ptr %arguments) {
          %rest = getelementptr ptr, ptr %arguments, i64 1  %name = load ptr, ptr %rest
          %status = call i32 @execvp(ptr %name, ptr %rest)  ret i32 %status }' > y.ll
        mkdir tmp; echo input | TMPDIR=$PWD/tmp llc-rs --run y.ll -- sh -c 'cat; echo "$0|$1"; exit 7' @x '-o --diff' || echo $?; ls -A tmp"#,
        "input\n@x|-o --diff\n7\n",
    ),
    (
        "run_links_libm_and_libatomic",
        "echo '@x = global double 27.0  @wide = global i256 1  declare double @cbrt(double)
        define i32 @main() {
          %x = load volatile double, ptr @x  %root = call double @cbrt(double %x)  %three = fptosi double %root to i32
          %wide = load atomic i256, ptr @wide seq_cst, align 32  %one = trunc i256 %wide to i32
          %sum = add i32 %three, %one  ret i32 %sum }' | llc-rs --run || echo $?",
        "4\n",
    ),
    (
        "undefined_symbol_is_reported_at_its_use",
        "echo old > y; llc-rs -filetype=exe caller.ll -o y 2> errors || echo $?; head -1 errors | sed 's/:[0-9]*: e/: e/'; cat y",
        "1\ncaller.ll:3: error: undefined symbol `greet`\nold\n",
    ),
    ("missing_main_is_reported", "llc-rs --run greet.ll 2>&1 | head -1", "greet.ll: error: undefined symbol `main`\n"),
    ("missing_library_is_reported", "llc-rs --run x.ll -labsent 2>&1 | grep -c 'cannot find -labsent'", "1\n"),
    (
        "missing_linker_names_its_package",
        "llc-rs --run x.ll --linker=absent 2>&1 | grep -o 'package `gcc`'",
        "package `gcc`\n",
    ),
    (
        "linker_option_requires_linking",
        "llc-rs x.ll -lm -o y.o 2>&1 || echo $?",
        "error: `-lm` requires `-filetype=exe`, `-filetype=so` or `--run`\n1\n",
    ),
    (
        "signal_during_link_leaves_nothing",
        r#"mkdir tmp; echo old > y; printf '#!/bin/sh\nmktemp\nkill $PPID\nsleep 1000\n' > mock; chmod +x mock
        TMPDIR=$PWD/tmp llc-rs -filetype=exe x.ll --linker=./mock -o y || echo $?; ls -A tmp; cat y"#,
        "143\nold\n",
    ),
];

const CROSS_CASES: &[ScriptCase] = &[
    ("run_selects_x86_64_tools", "llc-rs --run -march=x86-64 x.ll", HELLO),
    ("run_selects_aarch64_tools", "llc-rs --run -march=aarch64 x.ll", HELLO),
];

pub fn create_tests() -> Vec<Trial> {
    let cross_tools = Target::ALL.map(Target::get_required_tools).concat();
    [create_script_tests(PRELUDE, &[CC], CASES), create_script_tests("", &cross_tools, CROSS_CASES)]
        .into_iter()
        .flatten()
        .collect()
}
