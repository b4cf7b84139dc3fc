//! Tests the `--summary` and `--diff` options.

mod releases;

use std::process::ExitCode;

use llc_rs::inspect::{Detail, Summary, list_archive_members};
use llc_tests::{CC, Sandbox, Target, create_test};
use serde_json::{Value, json};

const MODULE: &str = "\
$shared = comdat any
@shared = weak_odr hidden global { i16, ptr } { i16 258, ptr @text }, comdat
@text = private unnamed_addr constant [3 x i8] c\"hi\\00\"
@first = global i8 1
@second = global i8 2
define i32 @function() {
  ret i32 1
}
";

fn main() -> ExitCode {
    llc_tests::run_tests(releases::create_tests().into_iter().chain([
        create_test("version_1_summaries_are_stable", &[], version_1_summaries_are_stable),
        create_test("summary_entries_are_sorted", &[], summary_entries_are_sorted),
        create_test("diff_ignores_code_and_layout_by_default", &[], diff_ignores_code_and_layout_by_default),
        create_test("diff_prints_text_and_json", &[], diff_prints_text_and_json),
        create_test("diff_errors_exit_with_code_2", &[], diff_errors_exit_with_code_2),
        create_test("corrupt_files_do_not_panic", &[CC], corrupt_files_do_not_panic),
        create_test("summary_reads_gcc_object", &[Target::Aarch64.get_c_compiler()], summary_reads_gcc_object),
    ]))
}

fn compile_module(sandbox: &Sandbox, object: &str, module: &str) {
    sandbox.write_file("module.ll", module);
    sandbox.create_compile_command(Target::X86_64, "module.ll", object).assert_success();
}

fn summary_entries_are_sorted(sandbox: &Sandbox) {
    compile_module(sandbox, "a.o", &MODULE.replace("@first = global i8 1\n@second = global i8 2\n", ""));
    let expected = r#"machine x86-64
group shared
  duplicates: dropped
  members: .data.shared
section .data.shared
  type: progbits
  flags: "awG"
  group: shared
section .note.GNU-stack
  type: progbits
  flags: ""
  alignment: 1
section .text
  type: progbits
  flags: "ax"
symbol function
  binding: global
  visibility: default
  type: function
  place: .text "ax"
symbol shared
  binding: weak
  visibility: hidden
  type: object
  place: .data.shared "awG"
  group: shared
  size: 16
  bytes at 0: 02010000000000000000000000000000
  relocation at 8: R_X86_64_64 "hi"
"#;
    assert_eq!(sandbox.create_llc_rs_command().with_args(["--summary", "a.o"]).assert_success().stdout, expected);
    let json: Value = sandbox
        .create_llc_rs_command()
        .with_args(["--summary", "a.o", "--json"])
        .assert_success()
        .stdout
        .parse()
        .expect("invalid JSON");
    assert_eq!(
        json[1],
        json!({"kind": "group", "name": "shared", "facts": {"duplicates": "dropped", "members": ".data.shared"}})
    );
}

/// Release 0.1.0 wrote the files in `tests/summaries` from `module.ll`. They must never be regenerated.
fn version_1_summaries_are_stable(sandbox: &Sandbox) {
    sandbox.copy_project_file("tests/summaries/module.ll", "module.ll");
    sandbox.create_compile_command(Target::X86_64, "module.ll", "a.o").assert_success();
    for (name, flag) in [("version-1.txt", ""), ("version-1.json", "--json")] {
        sandbox.copy_project_file(&format!("tests/summaries/{name}"), name);
        let script =
            format!("llc-rs --summary a.o {flag} | diff {name} -; llc-rs --diff {name} a.o; llc-rs --diff a.o {name}");
        sandbox.create_script_command(&script).assert_success();
    }
    // Every property of a detailed summary is read: converting between the two forms loses none.
    for name in ["version-1-detailed.txt", "version-1-detailed.json"] {
        sandbox.copy_project_file(&format!("tests/summaries/{name}"), name);
    }
    sandbox
        .create_script_command("llc-rs --summary version-1-detailed.txt --json | diff version-1-detailed.json -")
        .assert_success();
    sandbox.create_script_command("llc-rs --diff version-1-detailed.txt version-1-detailed.json").assert_success();
}

fn diff_ignores_code_and_layout_by_default(sandbox: &Sandbox) {
    compile_module(sandbox, "a.o", MODULE);
    compile_module(
        sandbox,
        "b.o",
        &(MODULE.replace("ret i32 1", "ret i32 2").replace("@first = global i8 1\n", "") + "@first = global i8 1\n"),
    );
    let create_diff_command = || sandbox.create_llc_rs_command().with_args(["--diff", "a.o", "b.o"]);
    assert_eq!(create_diff_command().assert_success().stdout, "");
    assert!(
        create_diff_command()
            .with_arg("--with-code")
            .assert_exit_code(1)
            .stdout
            .starts_with("symbol function: bytes at 0 was ")
    );
    assert!(
        create_diff_command()
            .with_arg("--with-layout")
            .assert_exit_code(1)
            .stdout
            .starts_with("symbol first: offset was 0x0, is now 0x1\n")
    );
}

fn diff_prints_text_and_json(sandbox: &Sandbox) {
    compile_module(sandbox, "a.o", MODULE);
    compile_module(
        sandbox,
        "b.o",
        &MODULE.replace("@first = global i8 1", "@first = weak global i8 9").replace("@second", "@third"),
    );
    let create_diff_command = || sandbox.create_llc_rs_command().with_args(["--diff", "a.o", "b.o"]);
    let expected = "\
symbol first: binding was global, is now weak
symbol first: bytes at 0 was 01, is now 09
symbol second is only in the first
symbol third is only in the second
";
    assert_eq!(create_diff_command().assert_exit_code(1).stdout, expected);
    let json: Value =
        create_diff_command().with_arg("--json").assert_exit_code(1).stdout.parse().expect("invalid JSON");
    assert_eq!(json[0]["new"], "weak");
    assert_eq!(json[3], json!({"kind": "symbol", "name": "third", "change": "added"}));
}

fn diff_errors_exit_with_code_2(sandbox: &Sandbox) {
    compile_module(sandbox, "a.o", MODULE);
    assert!(
        sandbox
            .create_llc_rs_command()
            .with_args(["--diff", "a.o", "module.ll"])
            .assert_exit_code(2)
            .stderr
            .contains("not an ELF file")
    );
    for (arguments, expected_text) in [("a.o absent.o", "cannot read `absent.o`"), ("a.o", "2 values required")] {
        let stderr = sandbox.create_script_command(&format!("llc-rs --diff {arguments}")).assert_exit_code(2).stderr;
        assert!(stderr.contains(expected_text), "{stderr}");
    }
}

fn corrupt_files_do_not_panic(sandbox: &Sandbox) {
    sandbox.write_file("module.ll", MODULE);
    sandbox.write_file("versions", "V1 { first; };");
    let script = "llc-rs module.ll -o a.o; ar rc a.a a.o
        cc -shared -nostdlib -s a.o -Wl,-z,max-page-size=16,-z,common-page-size=16,-z,noseparate-code,--version-script=versions -o a.so";
    sandbox.create_script_command(script).assert_success();
    for name in ["a.o", "a.so", "a.a"] {
        let (mut bytes, mut rejected_count) = (sandbox.read_file(name), 0);
        for (offset, byte) in (0..bytes.len()).flat_map(|offset| [0, 1, 0x7f, 0xff].map(|byte| (offset, byte))) {
            let original_byte = std::mem::replace(&mut bytes[offset], byte);
            rejected_count += usize::from(match name {
                "a.a" => list_archive_members(&bytes).is_err(),
                _ => Summary::of(&bytes, Detail { code: true, layout: true }).is_err(),
            });
            bytes[offset] = original_byte;
        }
        assert!((1..2 * bytes.len()).contains(&rejected_count), "{name}: {rejected_count} variants were rejected");
    }
}

fn summary_reads_gcc_object(sandbox: &Sandbox) {
    sandbox.write_file("same.c", "static int hidden = 7; int *pointer = &hidden;");
    sandbox.create_command(Target::Aarch64.get_c_compiler().program).with_args(["-c", "same.c"]).assert_success();
    let summary = sandbox.create_llc_rs_command().with_args(["--summary", "same.o"]).assert_success().stdout;
    assert!(summary.starts_with("machine aarch64\n"), "{summary}");
    assert!(summary.contains("relocation at 0: R_AARCH64_ABS64 hidden\n"), "{summary}");
}
