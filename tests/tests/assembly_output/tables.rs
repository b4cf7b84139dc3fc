//! Checks that the unwind and line tables that assemblers build from directives equal those of the object.

use llc_tests::{CLANG, OBJDUMP, Sandbox, Target, Tool, Trial, create_test};

const DWARFDUMP: Tool = Tool::new("llvm-dwarfdump-22", "llvm-22");

/// Has a jump table, a constant pool, a landing pad and a thread-local variable.
const SOURCE: &str = r#"
extern "C" int printf(const char *, ...);
thread_local double scale = 1.25;
[[gnu::noinline]] static void check_limit(int value) {
    if (value > 5) throw value;
}
int main() {
    for (volatile int index = 0;; index = index + 1) try {
        switch (index) {
        case 0: printf("zero\n"); break;
        case 1: printf("%f\n", scale * 3.3); break;
        case 2: scale = -scale; break;
        case 3: printf("%f %d\n", scale, 3); break;
        case 4: printf("%d\n", 4); break;
        default: check_limit(index);
        }
    } catch (int value) {
        return printf("caught %d\n", value) < 0;
    }
}
"#;

pub fn create_tests() -> Vec<Trial> {
    let configurations =
        Target::ALL.into_iter().flat_map(|target| [(target, "-O0", "-gdwarf-4"), (target, "-O2", "-gdwarf-5")]);
    let create_table_test = |(target, level, debug_flag): (Target, &'static str, &'static str)| {
        let required_tools =
            [target.get_required_tools(), vec![target.get_cxx_compiler(), CLANG, DWARFDUMP, OBJDUMP]].concat();
        create_test(format!("tables_match_object::{}::{level}", target.get_name()), &required_tools, move |sandbox| {
            check_tables(sandbox, target, level, debug_flag)
        })
    };
    configurations.map(create_table_test).collect()
}

fn check_tables(sandbox: &Sandbox, target: Target, level: &str, debug_flag: &str) {
    sandbox.write_file("main.cpp", SOURCE);
    let clang =
        sandbox.create_command(CLANG.program).with_args(["-S", "-emit-llvm", "-fPIC", level, debug_flag, "main.cpp"]);
    clang.with_args(["-target", target.get_triple()]).assert_success();
    for output in ["direct.o", "text.s"] {
        sandbox.create_compile_command(target, "main.ll", output).with_arg(level).assert_success();
    }
    let text = String::from_utf8(sandbox.read_file("text.s")).expect("the assembly is not UTF-8");
    for directive in [".cfi_personality", ".cfi_lsda", "\t.loc ", "-.LJTI"] {
        assert!(text.contains(directive), "`{directive}` not found in\n{text}");
    }
    let read_tables = |object: &str| {
        let dump =
            |option| sandbox.create_command(DWARFDUMP.program).with_args([option, object]).assert_success().stdout;
        let (frames, lines) = (dump("--eh-frame"), dump("--debug-line"));
        let mut rows = Vec::from_iter(frames.lines().filter(|row| row.contains(": CFA=")).map(String::from));
        // GNU `as` omits the rows of line 0.
        let line_rows = lines.lines().filter(|row| row.starts_with("0x") && !row.contains("end_sequence"));
        let line_rows = line_rows
            .map(|row| Vec::from_iter(row.split_whitespace().skip(1).take(3)))
            .filter(|fields| fields[0] != "0");
        rows.iter_mut().for_each(|row| *row = row.split_once("CFA=").map_or("", |parts| parts.1).into());
        rows.extend(line_rows.map(|fields| fields.join(" ")));
        sandbox.create_command(DWARFDUMP.program).with_args(["--verify", object]).assert_success();
        sandbox.create_link_command(target, &[object, "-lstdc++"], "program").assert_success();
        rows.sort();
        rows.dedup();
        (rows, sandbox.create_run_command(target, "program").assert_success().stdout)
    };
    let expected = read_tables("direct.o");
    assert!(expected.0.len() > 10 && expected.1.ends_with("caught 6\n"), "{expected:?}");
    for assembler in crate::get_assembler_commands(target) {
        sandbox.create_command(&assembler[0]).with_args(&assembler[1..]).with_args(["-c", "text.s"]).assert_success();
        crate::assert_same_instructions(sandbox, "direct.o", "text.o");
        assert_eq!(read_tables("text.o"), expected, "{assembler:?}");
    }
}
