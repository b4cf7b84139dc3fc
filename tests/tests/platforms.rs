//! Tests the support for other operating systems and for language runtimes.

use std::process::ExitCode;

use llc_tests::{LLC, Sandbox, Target, Tool, create_test, find_differences_from_llc};

const OBJCOPY: Tool = Tool::new("llvm-objcopy-22", "llvm-22");
const READELF: Tool = Tool::new("llvm-readelf-22", "llvm-22");

const THREAD_LOCAL_MODULE: &str = r#"
$shared = comdat any
@counter = thread_local global i32 40, align 4
@zeroed = internal thread_local global i64 0, align 8
@shared = linkonce_odr hidden thread_local global i32 2, comdat, align 4

define i32 @main() sspreq {
  store volatile i64 1, ptr @zeroed
  %counter = load i32, ptr @counter
  %shared = load i32, ptr @shared
  %sum = add i32 %counter, %shared
  ret i32 %sum
}
"#;

type TestFunction = fn(&Sandbox, Target);

fn main() -> ExitCode {
    llc_tests::run_tests(Target::ALL.into_iter().flat_map(|target| {
        let tools = [target.get_required_tools(), vec![LLC, OBJCOPY, READELF]].concat();
        let tests: [(&str, TestFunction); _] = [
            ("objects_match_llc_on_each_system", objects_match_llc_on_each_system),
            ("emulated_tls_calls_the_runtime", emulated_tls_calls_the_runtime),
            ("collectors_find_roots_in_frame_tables", collectors_find_roots_in_frame_tables),
        ];
        tests.map(|(name, test)| {
            create_test(format!("{name}::{}", target.get_name()), &tools, move |sandbox| test(sandbox, target))
        })
    }))
}

fn objects_match_llc_on_each_system(sandbox: &Sandbox, target: Target) {
    sandbox.write_file("module.ll", THREAD_LOCAL_MODULE);
    for system in ["freebsd14", "netbsd", "openbsd", "linux-android28", "linux-android29", "none"] {
        let triple = format!("-mtriple={}-unknown-{system}", target.get_name());
        sandbox.create_compile_command(target, "module.ll", "actual.o").with_arg(&triple).assert_success();
        let flags = ["-filetype=obj", "-relocation-model=pic", &triple, "module.ll", "-o", "reference.o"];
        sandbox.create_command(LLC.program).with_args(flags).assert_success();
        let differences = find_differences_from_llc(&sandbox.read_file("reference.o"), &sandbox.read_file("actual.o"));
        assert_eq!(differences, [""; 0], "{triple}");
        let [actual, expected] = ["actual.o", "reference.o"].map(|object| {
            let dump = sandbox.create_command(READELF.program).with_args(["-hs", object]).assert_success().stdout;
            let os_abi = dump.lines().find(|line| line.contains("OS/ABI")).map(String::from);
            (os_abi, ["__stack_chk_guard", "__guard_local", "__stack_smash_handler"].map(|name| dump.contains(name)))
        });
        assert_eq!(actual, expected, "{triple}");
    }
}

fn emulated_tls_calls_the_runtime(sandbox: &Sandbox, target: Target) {
    sandbox.write_file("module.ll", THREAD_LOCAL_MODULE);
    // glibc's toolchain has no such runtime. This one serves a single thread.
    sandbox.write_file(
        "runtime.c",
        "#include <stdlib.h>\n#include <string.h>\n\
         struct Control { size_t size, align; void *address, *initial_value; };\n\
         void *__emutls_get_address(struct Control *control) {\n\
             if (control->address) return control->address;\n\
             control->address = calloc(1, control->size);\n\
             if (control->initial_value) memcpy(control->address, control->initial_value, control->size);\n\
             return control->address;\n\
         }\n",
    );
    sandbox.create_compile_command(target, "module.ll", "module.o").with_arg("-emulated-tls").assert_success();
    assert!(
        sandbox
            .create_command(READELF.program)
            .with_args(["-s", "module.o"])
            .assert_success()
            .stdout
            .contains("__emutls_v.counter")
    );
    sandbox.create_link_command(target, &["module.o", "runtime.c"], "program").assert_success();
    sandbox.create_run_command(target, "program").assert_exit_code(42);
}

fn collectors_find_roots_in_frame_tables(sandbox: &Sandbox, target: Target) {
    sandbox.write_file("collector.c", include_str!("../programs/collectors/collector.c"));
    for (strategy, definition) in [("ocaml", "-DOCAML"), ("erlang", "-DERLANG")] {
        sandbox.write_file("roots.ll", include_str!("../programs/collectors/roots.ll").replace("ocaml", strategy));
        for level in ["-O0", "-O2"] {
            sandbox.create_compile_command(target, "roots.ll", "roots.o").with_arg(level).assert_success();
            sandbox
                .create_command(OBJCOPY.program)
                .with_args(["--rename-section=.note.gc=frame_maps,alloc,readonly", "roots.o"])
                .assert_success();
            sandbox
                .create_link_command(target, &["roots.o", "collector.c", definition, "-no-pie"], "program")
                .assert_success();
            sandbox.create_run_command(target, "program").assert_exit_code(24);
        }
    }
}
