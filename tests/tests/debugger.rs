//! Tests debug information with gdb and `llvm-dwarfdump --verify`.

use std::path::PathBuf;
use std::process::ExitCode;

use llc_tests::{CLANG, LLD, MOLD, Sandbox, Target, Tool, Trial, create_test, get_project_root};

const GDB: Tool = Tool::new("gdb", "gdb");
const DWARFDUMP: Tool = Tool::new("llvm-dwarfdump-22", "llvm-22");
const LLVM_LINK: Tool = Tool::new("llvm-link-22", "llvm-22");
const ADDR2LINE: Tool = Tool::new("llvm-addr2line-22", "llvm-22");

/// The clang flags that produce the IR, and the optimisation level for llc-rs.
#[derive(Clone, Copy)]
struct BuildConfig {
    name: &'static str,
    clang_flags: &'static [&'static str],
    level: &'static str,
}

const DWARF_4: BuildConfig =
    BuildConfig { name: "dwarf-4", clang_flags: &["-gdwarf-4", "-fdebug-macro", "-DLENGTH=count"], level: "-O0" };
const DWARF_5: BuildConfig =
    BuildConfig { name: "dwarf-5", clang_flags: &["-gdwarf-5", "-fdebug-macro", "-DLENGTH=count"], level: "-O0" };
const LLC_RS_OPTIMISER: BuildConfig = BuildConfig {
    name: "llc-rs-optimiser",
    clang_flags: &["-g", "-DLENGTH=4", "-O2", "-Xclang", "-disable-llvm-passes"],
    level: "-O2",
};
const LLVM_OPTIMISER: BuildConfig =
    BuildConfig { name: "llvm-optimiser", clang_flags: &["-gdwarf-4", "-DLENGTH=4", "-O2"], level: "-O2" };

/// Pairs of a gdb command and a substring that its output must contain.
type GdbSession = &'static [(&'static str, &'static str)];

const UNOPTIMISED_C_SESSION: GdbSession = &[
    ("break report", "line 10"),
    ("run", "report (value=12)"),
    ("up 2", "measure (count=4)"),
    ("print squares", "{0, 1, 4, 9}"),
    ("print origin", "{x = 3, y = 4, visible = 1, color = BLUE}"),
    ("print (enum color)-1", "RED"),
    ("print runs", "= 1\n"),
    ("macro expand EOF", "(-1)"),
    ("print calls", "= 41\n"),
    ("delete", ""),
    ("until 31", "31\t"),
    ("print total", "= 52\n"),
    ("next", "33\t"),
    ("print total", "= 14\n"),
];

const OPTIMISED_C_SESSION: GdbSession = &[
    ("break 15", "Breakpoint 1 at"),
    ("run", "scale ("),
    ("print scaled", "= 12\n"),
    ("print point.y", "= 4\n"),
    ("info frame", "inlined into frame 1"),
    ("up", "30\t"),
    ("print limit", "= 12\n"),
    ("print i", "No symbol \"i\""),
];

const CXX_CLASSES_SESSION: GdbSession = &[
    ("break classes.cpp:15", "line 15"),
    ("run", "zoo::Mule<short, (unsigned char)2>::speed"),
    ("print legs", "= 4\n"),
    ("print load", "{0, 0}"),
    ("print zoo::Animal::kingdom", "= -2\n"),
    ("up", "main ()"),
    ("ptype animal", "virtual int speed(void) const;"),
];

const IR_SESSION: GdbSession = &[
    ("break sum.ll:11", "line 11"),
    ("run", "sum_to (limit=4)"),
    ("continue 2", "%next = add i32 %i, %0"),
    ("print sum", "= 6\n"),
    ("print _0", "= 1\n"),
    ("print next", "<optimized out>"),
    ("next", "%more = icmp"),
    ("print next", "= 4\n"),
    ("delete", ""),
    ("advance 16", "ret i32 %sum"),
    ("print pair", "{_0 = 10, _1 = 0.5}"),
    ("print more", "false"),
    ("print step", "= 1\n"),
];

const FORTRAN_SESSION: GdbSession = &[
    ("break 2", "line 2"),
    ("run", "array.f90:2"),
    ("print values", "(10, 30)"),
    ("ptype values", "(5:6)"),
    ("print word", "'abc'"),
];

fn main() -> ExitCode {
    let host = Target::ALL.into_iter().find(|target| target.is_host());
    let mut tests = Vec::new();
    for config in [DWARF_4, DWARF_5, LLC_RS_OPTIMISER, LLVM_OPTIMISER] {
        tests.extend(Target::ALL.map(|target| create_verifier_test(target, config)));
        tests.extend(Target::ALL.map(|target| create_multiple_unit_test(target, config)));
        let session = if config.level == "-O0" { UNOPTIMISED_C_SESSION } else { OPTIMISED_C_SESSION };
        tests.extend(host.map(|host| create_gdb_source_test(host, "shapes.c", config, session)));
    }
    if let Some(host) = host {
        tests.push(create_gdb_source_test(host, "classes.cpp", DWARF_5, CXX_CLASSES_SESSION));
        tests.extend([
            create_gdb_module_test(host, "sum.ll", "-g", IR_SESSION),
            create_gdb_module_test(host, "array.ll", "-O0", FORTRAN_SESSION),
        ]);
        tests.extend(
            [("bfd", Tool::new("ld.bfd", "binutils")), ("lld", LLD), ("mold", MOLD)]
                .map(|linker| create_discarded_section_test(host, linker)),
        );
    }
    llc_tests::run_tests(tests)
}

fn get_source_path(name: &str) -> PathBuf {
    get_project_root().join("tests/programs/debugger").join(name)
}

fn compile_source(sandbox: &Sandbox, target: Target, source: &str, config: BuildConfig, flags: &[&str], object: &str) {
    let clang = sandbox.create_command(CLANG.program).with_args([
        "-S",
        "-emit-llvm",
        "-target",
        target.get_triple(),
        "-o",
        "in.ll",
    ]);
    clang.with_args(config.clang_flags).with_args(flags).with_arg(get_source_path(source)).assert_success();
    let compiler_output = sandbox
        .create_compile_command(target, "in.ll", object)
        .with_args([config.level, "--function-sections"])
        .assert_success();
    assert_eq!(compiler_output.stderr, "");
}

fn create_verifier_test(target: Target, config: BuildConfig) -> Trial {
    create_test(format!("dwarf-verifier/{}/{}", config.name, target.get_name()), &[CLANG, DWARFDUMP], move |sandbox| {
        for (source, function) in [("shapes.c", "measure"), ("classes.cpp", "main")] {
            compile_source(sandbox, target, source, config, &[], "out.o");
            let entries = sandbox
                .create_command(DWARFDUMP.program)
                .with_args(["--name", function, "out.o"])
                .assert_success()
                .stdout;
            assert!(entries.contains("DW_AT_low_pc"), "{entries}");
            sandbox.create_command(DWARFDUMP.program).with_args(["--verify", "out.o"]).assert_success();
        }
        // lldb omits template arguments that have `DW_AT_default_value` from type names.
        let count_entries =
            sandbox.create_command(DWARFDUMP.program).with_args(["--name", "Count", "out.o"]).assert_success().stdout;
        assert!(count_entries.contains("DW_TAG_template_value_parameter"), "{count_entries}");
        assert!(count_entries.contains("DW_AT_default_value"), "{count_entries}");
    })
}

/// Tests a module with two compilation units. Valgrind treats file index 0 as unknown, so no line table row may use it.
fn create_multiple_unit_test(target: Target, config: BuildConfig) -> Trial {
    create_test(
        format!("two-compilation-units/{}/{}", config.name, target.get_name()),
        &[CLANG, LLVM_LINK, DWARFDUMP],
        move |sandbox| {
            for (source, module) in [("shapes.c", "first.bc"), ("classes.cpp", "second.bc")] {
                std::fs::copy(get_source_path(source), sandbox.get_path(source))
                    .expect("failed to copy the source file");
                let clang = sandbox.create_command(CLANG.program).with_args([
                    "-c",
                    "-emit-llvm",
                    "-target",
                    target.get_triple(),
                ]);
                let main_define = format!("-Dmain={}", module.trim_end_matches(".bc"));
                clang.with_args(config.clang_flags).with_args([&main_define, "-o", module, source]).assert_success();
            }
            sandbox
                .create_command(LLVM_LINK.program)
                .with_args(["first.bc", "second.bc", "-o", "both.bc"])
                .assert_success();
            assert_eq!(
                sandbox
                    .create_compile_command(target, "both.bc", "out.o")
                    .with_arg(config.level)
                    .assert_success()
                    .stderr,
                ""
            );
            sandbox.create_command(DWARFDUMP.program).with_args(["--verify", "out.o"]).assert_success();
            let line_table =
                sandbox.create_command(DWARFDUMP.program).with_args(["--debug-line", "out.o"]).assert_success().stdout;
            assert_eq!(line_table.matches("Line table prologue").count(), 2, "{line_table}");
            let file_indices = Vec::from_iter(
                line_table.lines().filter(|row| row.starts_with("0x")).map(|row| row.split_whitespace().nth(3)),
            );
            assert!(file_indices.contains(&Some("1")) && !file_indices.contains(&Some("0")), "{line_table}");
        },
    )
}

fn create_gdb_source_test(host: Target, source: &'static str, config: BuildConfig, session: GdbSession) -> Trial {
    create_test(format!("gdb/{source}/{}", config.name), &[CLANG, GDB, host.get_cxx_compiler()], move |sandbox| {
        compile_source(sandbox, host, source, config, &[], "out.o");
        sandbox.create_command(host.get_cxx_compiler().program).with_args(["out.o", "-o", "program"]).assert_success();
        check_gdb_session(sandbox, session);
    })
}

fn create_gdb_module_test(host: Target, module: &'static str, flag: &'static str, session: GdbSession) -> Trial {
    create_test(format!("gdb/{module}/{flag}"), &[GDB, host.get_c_compiler()], move |sandbox| {
        sandbox.create_compile_command(host, get_source_path(module), "out.o").with_arg(flag).assert_success();
        sandbox.create_link_command(host, &["out.o"], "program").assert_success();
        check_gdb_session(sandbox, session);
    })
}

fn check_gdb_session(sandbox: &Sandbox, session: GdbSession) {
    const SEPARATOR: &str = "<next>";
    let mut gdb = sandbox.create_command("sh").with_args([
        "-c",
        "exec \"$0\" \"$@\" 2>&1",
        GDB.program,
        "-nx",
        "-batch",
        "program",
    ]);
    for (command, _) in session {
        gdb = gdb.with_args(["-ex", command, "-ex", &format!("echo {SEPARATOR}")]);
    }
    let transcript = gdb.assert_success().stdout;
    let mut responses = transcript.split(SEPARATOR);
    for (command, expected) in session {
        let response = responses.next().unwrap_or_default();
        assert!(response.contains(expected), "the output of `{command}` does not contain `{expected}`:\n{transcript}");
    }
}

/// The linker discards the second copy of each COMDAT function and the unreferenced function.
fn create_discarded_section_test(host: Target, (name, linker): (&'static str, Tool)) -> Trial {
    create_test(
        format!("discarded-sections/{name}"),
        &[CLANG, ADDR2LINE, GDB, linker, host.get_cxx_compiler()],
        move |sandbox| {
            compile_source(sandbox, host, "classes.cpp", DWARF_4, &[], "first.o");
            compile_source(sandbox, host, "classes.cpp", DWARF_5, &["-Dmain=unused"], "second.o");
            let linker_path =
                linker.find_path().and_then(|path| path.canonicalize().ok()).expect("linker not found in PATH");
            std::os::unix::fs::symlink(linker_path, sandbox.get_path("ld")).expect("failed to create the `ld` symlink");
            let link_command = sandbox
                .create_command(host.get_cxx_compiler().program)
                .with_args(["-B.", "-Wl,--gc-sections,--fatal-warnings"]);
            let link_output =
                link_command.with_args(["-Wl,-v", "second.o", "first.o", "-o", "program"]).assert_success();
            let banner = if name == "bfd" { "gnu ld" } else { name };
            assert!(
                link_output.stdout.to_lowercase().contains(banner),
                "`-B` did not select {name}: {}",
                link_output.stdout
            );
            let source_location =
                sandbox.create_command(ADDR2LINE.program).with_args(["-e", "program", "main"]).assert_success().stdout;
            assert!(source_location.trim_end().ends_with("classes.cpp:20"), "{source_location}");
            check_gdb_session(sandbox, CXX_CLASSES_SESSION);
        },
    )
}
