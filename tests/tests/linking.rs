//! Tests the behaviour of linked object files with each linker and link mode. The input files are in `linking/`.

use std::process::ExitCode;

use llc_rs::inspect::{Detail, Kind};
use llc_tests::{LLC, LLD, MOLD, Sandbox, Target, TestCommand, Tool, Trial, create_test, get_project_root};

/// `None` selects GNU ld, the default linker of the C compiler.
const LINKERS: [(&str, Option<Tool>); 3] = [("bfd", None), ("lld", Some(LLD)), ("mold", Some(MOLD))];
const LINK_MODES: [&str; 4] = ["-pie", "-no-pie", "-static", "-shared"];

type TestBody = fn(&LinkFixture);

fn main() -> ExitCode {
    let test_bodies: [(&str, &[&str], TestBody); 8] = [
        ("strong_symbol_overrides_weak_symbol", &LINK_MODES, strong_symbol_overrides_weak_symbol),
        ("duplicate_comdats_are_deduplicated", &LINK_MODES, duplicate_comdats_are_deduplicated),
        ("nodeduplicate_comdats_cause_link_error", &["-pie"], nodeduplicate_comdats_cause_link_error),
        ("only_preemptible_symbols_are_interposed", &["-shared"], only_preemptible_symbols_are_interposed),
        ("each_tls_model_gives_per_thread_storage", &LINK_MODES, each_tls_model_gives_per_thread_storage),
        ("gc_sections_keeps_retained_sections", &["-pie"], gc_sections_keeps_retained_sections),
        ("indirect_symbols_are_resolved", &LINK_MODES, indirect_symbols_are_resolved),
        ("partial_link_preserves_unwind_tables", &["-pie"], partial_link_preserves_unwind_tables),
    ];
    let mut tests = Vec::new();
    for target in Target::ALL {
        for (name, link_modes, test_body) in test_bodies {
            tests.extend(
                link_modes.iter().flat_map(|link_mode| create_tests_per_linker(name, target, link_mode, test_body)),
            );
        }
        tests.extend(create_tests_per_linker(
            "section_count_exceeds_16_bits",
            target,
            "-pie",
            section_count_exceeds_16_bits,
        ));
        let name = format!("symbol_access_models_match_llc::{}", target.get_name());
        tests.push(create_test(name, &[LLC], move |sandbox| symbol_access_models_match_llc(sandbox, target)));
    }
    llc_tests::run_tests(tests)
}

fn create_tests_per_linker(name: &str, target: Target, link_mode: &'static str, test_body: TestBody) -> [Trial; 3] {
    LINKERS.map(|(linker, tool)| {
        let required_tools: Vec<Tool> = target.get_required_tools().into_iter().chain(tool).collect();
        create_test(
            format!("{name}::{}::{linker}::{}", target.get_name(), &link_mode[1..]),
            &required_tools,
            move |sandbox| {
                for input in
                    get_project_root().join("tests/linking").read_dir().expect("failed to list tests/linking").flatten()
                {
                    std::fs::copy(input.path(), sandbox.get_path(input.file_name()))
                        .expect("failed to copy an input file");
                }
                if let Some(path) = tool.and_then(Tool::find_path) {
                    // For every target, the C compiler uses the executable `ld` in the `-B` directory as the linker.
                    sandbox
                        .write_file("ld", format!("#!/bin/sh\ntouch linker-invoked\nexec {} \"$@\"\n", path.display()));
                    sandbox.create_command("chmod").with_args(["+x", "ld"]).assert_success();
                }
                test_body(&LinkFixture { sandbox, target, link_mode });
                assert_eq!(sandbox.get_path("linker-invoked").exists(), tool.is_some(), "`-B` did not select {linker}");
            },
        )
    })
}

struct LinkFixture<'a> {
    sandbox: &'a Sandbox,
    target: Target,
    link_mode: &'a str,
}

impl LinkFixture<'_> {
    fn create_compile_command(&self, name: &str) -> TestCommand {
        self.sandbox.create_compile_command(self.target, format!("{name}.ll"), &format!("{name}.o"))
    }

    fn create_link_command(&self, inputs: &[&str], output: &str) -> TestCommand {
        self.sandbox.create_link_command(self.target, inputs, output).with_args(["-B.", "-fPIC", "-Wl,-z,text"])
    }

    /// Links `inputs` with `main_source`, statically or as a shared library, and returns the command that runs the
    /// executable.
    fn link_program(&self, main_source: &str, inputs: &[&str]) -> TestCommand {
        if self.link_mode == "-shared" {
            self.create_link_command(inputs, "libtest.so").with_arg("-shared").assert_success();
            self.create_link_command(&[main_source, "./libtest.so"], "program").assert_success();
        } else {
            self.create_link_command(&[&[main_source], inputs].concat(), "program")
                .with_arg(self.link_mode)
                .assert_success();
        }
        self.sandbox.create_run_command(self.target, "program")
    }

    fn link_and_run(&self, inputs: &[&str]) -> String {
        self.link_program("main.c", inputs).assert_success().stdout
    }
}

fn strong_symbol_overrides_weak_symbol(fixture: &LinkFixture) {
    fixture.create_compile_command("weak").assert_success();
    assert_eq!(fixture.link_and_run(&["weak.o", "strong.c"]), "30\n");
}

fn duplicate_comdats_are_deduplicated(fixture: &LinkFixture) {
    fixture.create_compile_command("comdat").assert_success();
    assert_eq!(fixture.link_and_run(&["comdat.o", "comdat.o"]), "11\n");
}

fn nodeduplicate_comdats_cause_link_error(fixture: &LinkFixture) {
    fixture.create_compile_command("nodeduplicate").assert_success();
    assert_eq!(fixture.link_and_run(&["nodeduplicate.o"]), "1\n");
    fixture.sandbox.write_file("copy.o", fixture.sandbox.read_file("nodeduplicate.o"));
    let stderr =
        fixture.create_link_command(&["main.c", "nodeduplicate.o", "copy.o"], "program").assert_exit_code(1).stderr;
    assert!(stderr.contains("multiple definition") || stderr.contains("duplicate symbol"), "{stderr}");
}

fn only_preemptible_symbols_are_interposed(fixture: &LinkFixture) {
    fixture.create_compile_command("preemptible").assert_success();
    fixture.create_link_command(&["preload.c", "-shared"], "libpreload.so").assert_success();
    let program = fixture.link_program("main.c", &["preemptible.o"]);
    let preloaded = match fixture.target.get_emulator() {
        Some(_) => program.with_env("QEMU_SET_ENV", "LD_PRELOAD=./libpreload.so"),
        None => program.with_env("LD_PRELOAD", "./libpreload.so"),
    };
    assert_eq!(preloaded.assert_success().stdout, "6\n");
}

fn each_tls_model_gives_per_thread_storage(fixture: &LinkFixture) {
    const EXPECTED_STDOUT: &str = "40 141\n40 141\n242 343\n";
    let template = String::from_utf8(fixture.sandbox.read_file("tls.ll")).expect("tls.ll is not valid UTF-8");
    let is_shared = fixture.link_mode == "-shared";
    for (linkage, model) in
        [("", ""), ("dso_local", ""), ("private", "(localdynamic)"), ("", "(initialexec)"), ("", "(localexec)")]
    {
        if is_shared && model == "(localexec)" {
            continue;
        }
        fixture.sandbox.write_file("model.ll", template.replace("SCOPE", linkage).replace("MODEL", model));
        fixture.create_compile_command("model").assert_success();
        assert_eq!(
            fixture.link_program("threads.c", &["model.o"]).assert_success().stdout,
            EXPECTED_STDOUT,
            "{linkage} {model}"
        );
        if is_shared && model != "(initialexec)" {
            fixture.create_link_command(&["model.o", "-shared"], "libtls.so").assert_success();
            fixture.create_link_command(&["threads.c", "-DUSE_DLOPEN"], "loader").assert_success();
            assert_eq!(
                fixture.sandbox.create_run_command(fixture.target, "loader").assert_success().stdout,
                EXPECTED_STDOUT,
                "{linkage} {model}"
            );
        }
    }
}

fn gc_sections_keeps_retained_sections(fixture: &LinkFixture) {
    fixture.create_compile_command("retained").with_args(["-data-sections", "-function-sections"]).assert_success();
    assert_eq!(fixture.link_and_run(&["retained.o", "-Wl,--gc-sections"]), "1\n");
    let executable_contents = String::from_utf8_lossy(&fixture.sandbox.read_file("program")).into_owned();
    let is_present =
        ["in llvm.used", "is associated", "is not referenced"].map(|text| executable_contents.contains(text));
    assert_eq!(is_present, [true, true, false]);
}

fn indirect_symbols_are_resolved(fixture: &LinkFixture) {
    fixture.create_compile_command("indirect").assert_success();
    assert_eq!(fixture.link_and_run(&["indirect.o"]), "210\n");
}

/// The `.eh_frame` sections of the inputs have different sizes. Padding after any of them would terminate the
/// unwinder's search before the last one.
fn partial_link_preserves_unwind_tables(fixture: &LinkFixture) {
    let last_module = "declare i32 @backtrace(ptr, i32)\ndefine i32 @compute_result() {\n  %frames = alloca [2 x ptr]\n  \
        %count = call i32 @backtrace(ptr %frames, i32 2)\n  ret i32 %count\n}\n";
    let generate_weak_functions =
        |count| (0..count).map(|index| format!("define weak void @f{index}() {{\n  unreachable\n}}\n")).collect();
    for (name, module) in
        [("one", generate_weak_functions(1)), ("two", generate_weak_functions(2)), ("last", last_module.to_owned())]
    {
        fixture.sandbox.write_file(&format!("{name}.ll"), module);
        fixture.create_compile_command(name).assert_success();
    }
    fixture
        .create_link_command(&["one.o", "two.o", "last.o"], "joined.o")
        .with_args(["-r", "-nostdlib"])
        .assert_success();
    assert_eq!(fixture.link_and_run(&["joined.o"]), "2\n");
}

fn section_count_exceeds_16_bits(fixture: &LinkFixture) {
    let mut module: String = (0..66_000).map(|index| format!("@data{index} = global i32 {index}\n")).collect();
    module += "define i32 @compute_result() {\n  %last = load i32, ptr @data65999\n  ret i32 %last\n}\n";
    fixture.sandbox.write_file("many.ll", module);
    fixture.create_compile_command("many").with_arg("-data-sections").assert_success();
    assert_eq!(fixture.link_and_run(&["many.o", "-Wl,--gc-sections"]), "65999\n");
}

fn symbol_access_models_match_llc(sandbox: &Sandbox, target: Target) {
    let tls_specifiers =
        ["", "thread_local", "thread_local(localdynamic)", "thread_local(initialexec)", "thread_local(localexec)"];
    let (mut module, mut calls) = (String::from("declare void @eager(ptr) nonlazybind\n"), String::new());
    let linkages = ["", "dso_local", "hidden", "internal", "weak", "external"];
    for (index, (linkage, tls_specifier)) in
        linkages.iter().flat_map(|linkage| tls_specifiers.map(|tls_specifier| (linkage, tls_specifier))).enumerate()
    {
        module += &format!(
            "@data{index} = {linkage} {tls_specifier} global i32 {}\n",
            if *linkage == "external" { "" } else { "1" }
        );
        calls += &format!("  call void @eager(ptr @data{index})\n");
    }
    sandbox.write_file("access.ll", format!("{module}define void @user() {{\n{calls}  ret void\n}}\n"));
    for model in ["-relocation-model=pic", "-relocation-model=static"] {
        sandbox.create_compile_command(target, "access.ll", "actual.o").with_arg(model).assert_success();
        sandbox.create_llc_command(target, "access.ll", "reference.o").with_arg(model).assert_success();
        let [actual, expected] = ["actual.o", "reference.o"].map(|object| {
            let entries = sandbox.read_summary(object, Detail { code: true, layout: false }).entries;
            let symbols = entries.iter().filter(|entry| entry.kind == Kind::Symbol);
            Vec::from_iter(
                symbols.filter_map(|symbol| Some(format!("{}: {}", symbol.name, symbol.fact("reached by")?))),
            )
        });
        assert!(!expected.is_empty(), "the summary has no access models");
        assert_eq!(actual, expected, "{model}");
    }
}
