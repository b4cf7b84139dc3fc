//! Checks that assembly output, assembled by gcc and by clang, is equivalent to direct object file output.

mod encodings;
mod tables;

use std::path::Path;
use std::process::ExitCode;

use llc_rs::inspect::{Detail, Kind};
use llc_tests::{CLANG, OBJDUMP, Sandbox, Target, create_test, get_project_root};

const MODULES: [&str; 14] = [
    "cases/linkage/aliases.ll",
    "cases/linkage/awkward-names.ll",
    "cases/linkage/bindings-and-visibility.ll",
    "cases/linkage/comdats-and-constructors.ll",
    "cases/linkage/constant-expressions.ll",
    "cases/linkage/data-sections-by-kind.ll",
    "cases/linkage/explicit-sections.ll",
    "cases/linkage/merged-strings.ll",
    "cases/linkage/module-assembly.ll",
    "cases/linkage/retained-and-associated.ll",
    "cases/linkage/thread-locals.ll",
    "linking/comdat.ll",
    "linking/indirect.ll",
    "linking/preemptible.ll",
];

fn main() -> ExitCode {
    let mut tests = Vec::new();
    for target in Target::ALL {
        for assembler in get_assembler_commands(target) {
            let required_tools =
                [target.get_required_tools(), vec![OBJDUMP], Vec::from_iter((assembler.len() > 1).then_some(CLANG))]
                    .concat();
            for module in MODULES {
                let (name, assembler) =
                    (format!("{module}::{}::{}", target.get_name(), assembler[0]), assembler.clone());
                let module = get_project_root().join("tests").join(module);
                tests.push(create_test(name, &required_tools, move |sandbox| {
                    check_assembly_round_trip(sandbox, target, &module, &assembler)
                }));
            }
        }
        let required_tools = [target.get_required_tools(), vec![CLANG, OBJDUMP]].concat();
        tests.push(create_test(
            format!("names_are_kept_or_rejected::{}", target.get_name()),
            &required_tools,
            move |sandbox| names_are_kept_or_rejected(sandbox, target),
        ));
        tests.push(create_test(
            format!("standard_sections_keep_custom_flags::{}", target.get_name()),
            &required_tools,
            move |sandbox| standard_sections_keep_custom_flags(sandbox, target),
        ));
        tests.push(create_test(
            format!("private_group_signature_links::{}", target.get_name()),
            &required_tools,
            move |sandbox| private_group_signature_links(sandbox, target),
        ));
        tests.push(create_test(
            format!("assembly_has_mnemonics_and_labels::{}", target.get_name()),
            &[],
            move |sandbox| assembly_has_mnemonics_and_labels(sandbox, target),
        ));
        tests.push(create_test(
            format!("chunked_output_matches_object::{}", target.get_name()),
            &required_tools,
            move |sandbox| chunked_output_matches_object(sandbox, target),
        ));
    }
    tests.push(create_test("ambiguous_names_are_rejected", &[], ambiguous_names_are_rejected));
    llc_tests::run_tests(tests.into_iter().chain(encodings::create_tests()).chain(tables::create_tests()))
}

fn check_assembly_round_trip(sandbox: &Sandbox, target: Target, module: &Path, assembler: &[String]) {
    sandbox.create_compile_command(target, module, "direct.o").assert_success();
    sandbox.create_compile_command(target, module, "text.s").assert_success();
    let warnings = sandbox
        .create_command(&assembler[0])
        .with_args(&assembler[1..])
        .with_args(["-c", "text.s"])
        .assert_success()
        .stderr;
    assert_eq!(warnings, "");
    let [direct, assembled] = ["direct.o", "text.o"].map(|object| sandbox.read_summary(object, Detail::default()));
    let differences: Vec<String> = direct.differences(&assembled).iter().map(ToString::to_string).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert_same_instructions(sandbox, "direct.o", "text.o");

    if direct.entry(Kind::Symbol, "main").is_some() {
        let [direct, assembled] = ["direct.o", "text.o"].map(|object| {
            sandbox.create_link_command(target, &[object], "program").assert_success();
            sandbox.create_run_command(target, "program").assert_success().stdout
        });
        assert_eq!(direct, assembled);
    }
}

/// Compares the offset and mnemonic of each instruction but NOPs. The operands differ where an assembler resolves a
/// reference that the object leaves to the linker.
fn assert_same_instructions(sandbox: &Sandbox, expected_object: &str, actual_object: &str) {
    let [expected, actual] = [expected_object, actual_object].map(|object| {
        let lines =
            read_disassembly(sandbox, object).into_iter().filter(|line| !line.contains("nop") && !line.contains("\t."));
        Vec::from_iter(lines.map(|line| Vec::from_iter(line.split_whitespace().take(2)).join(" ")))
    });
    assert_eq!(expected.iter().zip(&actual).find(|(expected, actual)| expected != actual), None);
    assert_eq!(expected.len(), actual.len());
}

/// Returns the offset and text of each instruction of `object`.
fn read_disassembly(sandbox: &Sandbox, object: &str) -> Vec<String> {
    let listing = sandbox
        .create_command(OBJDUMP.program)
        .with_args(["-dz", "--no-show-raw-insn", object])
        .assert_success()
        .stdout;
    listing.lines().filter(|line| line.starts_with(' ')).map(String::from).collect()
}

/// The GNU assembler warns about non-standard flags on `.rodata` and `.data`, but both assemblers must apply them.
fn standard_sections_keep_custom_flags(sandbox: &Sandbox, target: Target) {
    let module = "@variable = global i32 1, section \".rodata\"\n@constant = constant i32 2\n\
        define void @function() section \".data\" {\n  ret void\n}\n";
    sandbox.write_file("sections.ll", module);
    sandbox.create_compile_command(target, "sections.ll", "text.s").assert_success();
    sandbox.create_command(target.get_c_compiler().program).with_args(["-c", "text.s", "-o", "gnu.o"]).assert_success();
    sandbox
        .create_command(CLANG.program)
        .with_args(["-c", "text.s", "-target", target.get_triple(), "-o", "clang.o"])
        .assert_success();
    for object in ["gnu.o", "clang.o"] {
        let summary = sandbox.create_llc_rs_command().with_args(["--summary", object]).assert_success().stdout;
        for expected_section in [".rodata \"aw\"", ".rodata \"a\""] {
            assert!(summary.contains(expected_section), "`{expected_section}` not found in\n{summary}");
        }
        assert!(summary.lines().any(|line| line.starts_with("  place: .data") && line.ends_with("x\"")), "{summary}");
    }
}

/// The section group is renamed with its private signature symbol, so the object summaries cannot be compared.
fn private_group_signature_links(sandbox: &Sandbox, target: Target) {
    sandbox
        .create_compile_command(
            target,
            get_project_root().join("tests/cases/linkage/private-group-signature.ll"),
            "text.s",
        )
        .assert_success();
    sandbox.create_command(CLANG.program).with_args(["-c", "text.s", "-target", target.get_triple()]).assert_success();
    sandbox.create_link_command(target, &["text.o"], "program").assert_success();
    sandbox.create_run_command(target, "program").assert_success();
}

fn assembly_has_mnemonics_and_labels(sandbox: &Sandbox, target: Target) {
    let module = r#"@text = private constant [4 x i8] c"hi\0A\00"
        @number = global i32 42
        declare i32 @puts(ptr)
        define void @main(i1 %repeats) {
          br label %loop
        loop:
          call i32 @puts(ptr @text)
          br i1 %repeats, label %loop, label %exit
        exit:
          ret void
        }"#;
    sandbox.write_file("main.ll", module);
    let text = sandbox.create_compile_command(target, "main.ll", "-").assert_success().stdout;
    assert!(!text.contains(".byte") && !text.contains(".inst") && !text.contains(".reloc"), "{text}");
    let operands = [["\tputs@PLT\n", "\t.Ltext(%rip), "], ["\tbl\tputs\n", ", :lo12:.Ltext\n"]][target as usize];
    for expected in
        ["main:\n\t.cfi_startproc\n", "\n.LBB0_", "\t.asciz\t\"hi\\n\"\n", "\t.long\t42\n"].into_iter().chain(operands)
    {
        assert!(text.contains(expected), "`{expected}` not found in\n{text}");
    }
}

/// Code and data are printed in multiple chunks, and relocations cross the chunk boundaries.
fn chunked_output_matches_object(sandbox: &Sandbox, target: Target) {
    const FUNCTION_COUNT: usize = 3000;
    let rows =
        Vec::from_iter((0..FUNCTION_COUNT).map(|index| format!("%row <{{ i8 {}, ptr @f{index} }}>", index % 100)));
    let mut module =
        format!("%row = type <{{ i8, ptr }}>\n@table = global [{FUNCTION_COUNT} x %row] [{}]\n", rows.join(", "));
    for index in 0..FUNCTION_COUNT {
        module += &format!("define ptr @f{index}() {{\n  ret ptr getelementptr (i8, ptr @table, i64 {index})\n}}\n");
    }
    sandbox.write_file("large.ll", module);
    sandbox.create_compile_command(target, "large.ll", "direct.o").assert_success();
    let [serial_output, parallel_output] = ["-j1", "-j4"]
        .map(|jobs| sandbox.create_compile_command(target, "large.ll", "-").with_arg(jobs).assert_success().stdout);
    assert!(serial_output == parallel_output, "assembly output differs between -j1 and -j4");
    sandbox.write_file("text.s", serial_output);
    sandbox.create_command(target.get_c_compiler().program).with_args(["-c", "text.s"]).assert_success();
    assert_same_instructions(sandbox, "direct.o", "text.o");
    let [direct, assembled] = ["direct.o", "text.o"].map(|object| sandbox.read_summary(object, Detail::default()));
    assert_eq!(direct.differences(&assembled).first(), None);
}

/// Each name is used for a variable, a function and a section. Assembly output must keep it or be refused.
fn names_are_kept_or_rejected(sandbox: &Sandbox, target: Target) {
    let mut kept_count = 0;
    for name in
        ["$x", "$d.1", "x0", "sp", "lsl", "a@b", r"a\5Cb", r"a\22b", "a,b", "1f", ".1", ".LBB0_0", "%rax", "a b", "a#b"]
    {
        let use_symbols = format!("define ptr @user() {{\n call void @\"{name}\"()\n ret ptr @\"{name}\"\n}}");
        for module in [
            format!("define weak void @\"{name}\"() {{ ret void }}\n{use_symbols}"),
            format!("@\"{name}\" = private global i8 1\n{use_symbols}"),
            format!("@variable = global i8 1, section \"{name}\""),
        ] {
            sandbox.write_file("names.ll", &module);
            let output = sandbox.create_compile_command(target, "names.ll", "text.s").capture_output();
            if output.status.success() {
                kept_count += 1;
                for assembler in get_assembler_commands(target) {
                    check_assembly_round_trip(sandbox, target, &sandbox.get_path("names.ll"), &assembler);
                }
            } else {
                assert!(output.stderr.contains("cannot spell the name"), "{module}: {}", output.stderr);
            }
        }
    }
    assert!(kept_count >= 35, "only {kept_count} modules were accepted");
}

fn get_assembler_commands(target: Target) -> [Vec<String>; 2] {
    [
        vec![target.get_c_compiler().program.into()],
        vec![CLANG.program.into(), format!("--target={}", target.get_triple())],
    ]
}

fn ambiguous_names_are_rejected(sandbox: &Sandbox) {
    for name in [".", ".L0", ".text", "table"] {
        sandbox.write_file(
            "names.ll",
            format!("@{name} = external global i8\n@pointer = global ptr @{name}, section \"table\""),
        );
        let message =
            sandbox.create_llc_rs_command().with_args(["names.ll", "-o", "names.s"]).assert_exit_code(1).stderr;
        assert!(
            message.starts_with(&format!("names.ll:1:1: error: assembly cannot spell the name `{name}`")),
            "{message}"
        );
        sandbox.create_llc_rs_command().with_args(["names.ll", "-o", "names.o"]).assert_success();
    }
}
