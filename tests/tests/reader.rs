//! Checks that text and bitcode input produce the same object file, and that corrupt or pathological input is rejected
//! without an internal error.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use llc_rs::{Architecture, Failure, Format, Options};
use llc_tests::{CLANG, LLVM_AS, Sandbox, Target, Tool, Trial, create_test, get_project_root};

const LLVM_DIS: Tool = Tool::new("llvm-dis-22", "llvm-22");
const LLVM_AS_14: Tool = Tool::new("llvm-as-14", "llvm-14");
const LLVM_DIS_14: Tool = Tool::new("llvm-dis-14", "llvm-14");
const MUTATION_COUNT: usize = 2000;

const CXX_SOURCE: &str = r#"
    namespace shapes {
    enum class Size : unsigned long { Small, Huge = ~0ul };
    template <int N> struct Row { virtual ~Row() {} int cells[N]; unsigned flag : 3; Size size; };
    }
    thread_local long double scale = 1.5L;
    int risky(const char *, ...);
    int total(shapes::Row<4> &row, __int128 bias) {
        int sum = bias >> 70;
        try {
            for (int cell : row.cells)
                switch (cell) { case 1: sum += risky("one", scale); break; case 7: delete new shapes::Row<4>; }
        } catch (int error) {
            if (__builtin_expect(error < 0, 0)) __atomic_fetch_add(row.cells, 1, __ATOMIC_ACQ_REL);
        }
        return sum;
    }
"#;

fn main() -> ExitCode {
    let mut tests = vec![
        create_test(
            "llvm_14_typed_pointer_bitcode_matches_text",
            &[LLVM_AS_14, LLVM_DIS_14],
            llvm_14_typed_pointer_bitcode_matches_text,
        ),
        create_test("wrapped_and_padded_bitcode_is_read", &[CLANG], wrapped_and_padded_bitcode_is_read),
        create_test("truncated_bitcode_is_rejected", &[CLANG], truncated_bitcode_is_rejected),
        create_test("mutated_text_is_compiled_or_rejected", &[CLANG], |sandbox| {
            check_mutations(&generate_ir(sandbox, &["-S", "-O1"]))
        }),
        create_test("mutated_bitcode_is_compiled_or_rejected", &[CLANG], |sandbox| {
            check_mutations(&generate_ir(sandbox, &["-c", "-O1"]))
        }),
        create_test("definitions_in_comments_are_ignored", &[], |_| definitions_in_comments_are_ignored()),
        create_test("deep_nesting_is_rejected", &[], |_| deep_nesting_is_rejected()),
        create_test("whitespace_does_not_affect_output", &[CLANG], whitespace_does_not_affect_output),
    ];
    tests.extend(["-O0", "-O2"].map(|level| {
        create_test(format!("clang{level}_bitcode_matches_text"), &[CLANG], move |sandbox| {
            assert!(
                compile_to_object(&generate_ir(sandbox, &["-S", level]))
                    == compile_to_object(&generate_ir(sandbox, &["-c", level]))
            );
        })
    }));
    tests.extend(["literals", "numbering-and-forward-uses", "lane-intrinsics"].map(create_round_trip_test));
    llc_tests::run_tests(tests)
}

fn compile_input(input: &[u8], format: Format) -> Result<Vec<u8>, Failure> {
    let options = Options { architecture: Some(Architecture::X86_64), format, ..Options::default() };
    llc_rs::compile(input, &options).map(|output| output.bytes)
}

fn compile_to_object(input: &[u8]) -> Vec<u8> {
    compile_input(input, Format::Object).unwrap_or_else(|failure| panic!("{failure}"))
}

fn get_error_message(input: &[u8]) -> String {
    let failure = compile_input(input, Format::Nothing).expect_err("expected compilation to fail");
    assert!(!failure.is_internal(), "{failure}");
    failure.reports[0].message.clone()
}

/// Compiles [`CXX_SOURCE`] with clang and `flags`, and returns the IR, which includes debug metadata.
fn generate_ir(sandbox: &Sandbox, flags: &[&str]) -> Vec<u8> {
    sandbox.write_file("program.cpp", CXX_SOURCE);
    let common_flags = ["-target", Target::X86_64.get_triple(), "-g", "-emit-llvm", "program.cpp", "-o", "program.ir"];
    sandbox.create_command(CLANG.program).with_args(common_flags).with_args(flags).assert_success();
    sandbox.read_file("program.ir")
}

fn get_syntax_case_path(name: &str) -> PathBuf {
    get_project_root().join(format!("tests/cases/syntax/{name}.ll"))
}

/// `assembler` normalises `module`, so the bitcode is compared with its disassembly instead of the original text.
fn assert_formats_agree(sandbox: &Sandbox, [assembler, disassembler]: [Tool; 2], module: &Path) {
    sandbox.create_command(assembler.program).with_arg(module).with_args(["-o", "module.bc"]).assert_success();
    sandbox.create_command(disassembler.program).with_arg("module.bc").assert_success();
    assert!(
        compile_to_object(&sandbox.read_file("module.bc")) == compile_to_object(&sandbox.read_file("module.ll")),
        "the object files from bitcode and text differ"
    );
}

fn create_round_trip_test(name: &'static str) -> Trial {
    create_test(format!("bitcode_matches_disassembly::{name}"), &[LLVM_AS, LLVM_DIS], move |sandbox| {
        assert_formats_agree(sandbox, [LLVM_AS, LLVM_DIS], &get_syntax_case_path(name));
    })
}

/// The bitcode type table defines `%cell`, which contains a `%list`, before `%list`.
fn llvm_14_typed_pointer_bitcode_matches_text(sandbox: &Sandbox) {
    let module = "%list = type { %cell* }
        %cell = type { %list, i32 }
        @list = global %list zeroinitializer
        @cell = global %cell { %list { %cell* @cell }, i32 sext (i8 ptrtoint (i8* null to i8) to i32) }
        define i32 @value() {
          %value = load i32, i32* getelementptr (%cell, %cell* @cell, i32 0, i32 1)
          ret i32 %value
        }";
    sandbox.write_file("typed.ll", module);
    assert_formats_agree(sandbox, [LLVM_AS_14, LLVM_DIS_14], &sandbox.get_path("typed.ll"));
}

fn wrapped_and_padded_bitcode_is_read(sandbox: &Sandbox) {
    let bitcode = generate_ir(sandbox, &["-c"]);
    let header = [0x0B17_C0DE, 0, 20, bitcode.len() as u32, 0].map(u32::to_le_bytes).concat();
    assert!(compile_to_object(&[&header, &bitcode[..], b"trailer"].concat()) == compile_to_object(&bitcode));
    assert!(compile_to_object(&[&bitcode[..], &[0; 20]].concat()) == compile_to_object(&bitcode));
}

fn truncated_bitcode_is_rejected(sandbox: &Sandbox) {
    let bitcode = generate_ir(sandbox, &["-c"]);
    for length in (4..bitcode.len() - 4).step_by(97) {
        let message = get_error_message(&bitcode[..length]);
        assert!(message.contains("truncated"), "at {length} bytes: {message}");
    }
}

fn whitespace_does_not_affect_output(sandbox: &Sandbox) {
    let text = String::from_utf8(generate_ir(sandbox, &["-S", "-O1"])).expect("clang output is not valid UTF-8");
    let get_lines = || text.lines().filter(|line| !line.starts_with(';'));
    let single_line_text =
        get_lines().map(|line| line.split("  ; ").next().unwrap_or(line)).collect::<Vec<_>>().join(" ");
    for variant in
        [text.replace('\n', "\r\n"), text.replace("!1", "! 1").replace(", ptr", "\t,\n ptr"), single_line_text]
    {
        assert!(
            compile_to_object(variant.as_bytes()) == compile_to_object(text.as_bytes()),
            "whitespace changed the object file"
        );
    }
}

/// Large text inputs are scanned in chunks, each starting at a line that matches the start of a definition.
fn definitions_in_comments_are_ignored() {
    let definitions = "@other = global i8 0\n".repeat(100_000);
    let generate_module = |comment: &str| format!("@first = global i8 1\n/*\n{comment}*/\n@last = global ptr @first\n");
    assert!(
        compile_to_object(generate_module(&definitions).as_bytes())
            == compile_to_object(generate_module("").as_bytes()),
        "a block comment changed the object file"
    );
}

fn check_mutations(original: &[u8]) {
    let mut state = 0x9E37_79B9_7F4A_7C15_u64;
    let mut generate_index_below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    let mut rejected_count = 0;
    for iteration in 0..MUTATION_COUNT {
        let (mut input, offset) = (original.to_vec(), generate_index_below(original.len()));
        match generate_index_below(3) {
            0 => input[offset] ^= 1 << generate_index_below(8),
            1 => input[offset] = original[generate_index_below(original.len())],
            _ => input.swap(offset, generate_index_below(original.len())),
        }
        if let Err(failure) = compile_input(&input, Format::Object) {
            assert!(!failure.is_internal(), "mutation {iteration}: {failure}");
            rejected_count += 1;
        }
    }
    assert!(
        (1..MUTATION_COUNT).contains(&rejected_count),
        "{rejected_count} of {MUTATION_COUNT} mutations were rejected"
    );
}

fn deep_nesting_is_rejected() {
    const NESTING_DEPTH: usize = 100_000;
    let generate_nested = |open: &str, innermost: &str, close: &str| {
        [&open.repeat(NESTING_DEPTH), innermost, &close.repeat(NESTING_DEPTH)].concat()
    };
    let type_chain: String =
        (0..NESTING_DEPTH).map(|level| format!("%t{level} = type {{ %t{} }}\n", level + 1)).collect();
    let modules = [
        format!("@g = external global {}", generate_nested("[1 x ", "i8", "]")),
        format!("@g = external global {}", generate_nested("void (", "", ")*")),
        format!("@g = global ptr {}", generate_nested("getelementptr (i8, ptr ", "@g", ", i64 1)")),
        format!("{type_chain}%t{NESTING_DEPTH} = type {{}}"),
    ];
    for module in modules {
        let message = get_error_message(module.as_bytes());
        assert!(message.contains("nesting"), "{message}");
    }
}
