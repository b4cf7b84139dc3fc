//! Tests inputs that could cause superlinear code growth in the optimiser or in debug info. Object file size is a
//! proxy for compile time and memory.

use llc_rs::inspect::{Detail, Entry, Summary};
use llc_rs::{Format, OptLevel, Options, compile};

/// The maximum ratio of object file size to source size.
const MAX_GROWTH_FACTOR: usize = 30;

fn assert_bounded_growth(module: &str) {
    let object = compile(module.as_bytes(), &Options { format: Format::Object, ..Options::default() }).unwrap().bytes;
    let summary = Summary::of(&object, Detail { code: true, layout: false }).unwrap();
    let has_code = |entry: &Entry| entry.fact("type") == Some("function") && entry.fact("bytes at 0").is_some();
    assert_eq!(summary.entries.iter().filter(|entry| has_code(entry)).count(), module.matches("define ").count());
    assert!(
        object.len() < MAX_GROWTH_FACTOR * module.len(),
        "{} bytes of IR produced an object file of {} bytes",
        module.len(),
        object.len()
    );
}

#[test]
fn nested_alwaysinline_calls_have_bounded_growth() {
    let generate_function =
        |index, body: &str| format!("define i32 @f{index}(i32 %x) alwaysinline {{\n{body}\nret i32 %z\n}}\n");
    let mut module = generate_function(0, "%y = mul i32 %x, %x\n%z = add i32 %y, 3");
    for callee_index in 0..40 {
        module += &generate_function(
            callee_index + 1,
            &format!("%y = call i32 @f{callee_index}(i32 %x)\n%z = call i32 @f{callee_index}(i32 %y)"),
        );
    }
    assert_bounded_growth(&module);
}

#[test]
fn switch_with_one_alloca_per_case_has_bounded_growth() {
    let generate_lines = |format_line: fn(u32) -> String| (0..500).map(format_line).collect::<Vec<_>>().join("\n");
    let allocas = generate_lines(|n| format!("%slot{n} = alloca i32\nstore i32 0, ptr %slot{n}"));
    let cases = generate_lines(|n| format!("i32 {n}, label %case{n}"));
    let blocks = generate_lines(|n| format!("case{n}:\nstore i32 %x, ptr %slot{n}\nbr label %join"));
    let uses =
        generate_lines(|n| format!("%value{n} = load i32, ptr %slot{n}\nstore volatile i32 %value{n}, ptr %out"));
    let body = format!("{allocas}\nswitch i32 %x, label %join [\n{cases}\n]\n{blocks}\njoin:\n{uses}\nret void");
    assert_bounded_growth(&format!("define void @f(i32 %x, ptr %out) {{\n{body}\n}}\n"));
}

fn assert_exceeds_limit(module: &str, expected_text: &str) {
    let failure = compile(module.as_bytes(), &Options::default()).expect_err("the module exceeds a limit");
    assert!(failure.reports[0].message.contains(expected_text), "{failure}");
}

#[test]
fn splats_count_towards_the_literal_limit() {
    let elements = vec!["<65536 x i64> splat (i64 1)"; 6000].join(", ");
    assert_exceeds_limit(&format!("@large = global [6000 x <65536 x i64>] [{elements}]"), "limit of 2 GiB");
}

#[test]
fn instruction_limit_precedes_the_spill_slot_limit() {
    let additions: String =
        (0..200).map(|index| format!("%v{} = add <65536 x i64> %v{index}, %v0\n", index + 1)).collect();
    let body = format!("%v0 = load <65536 x i64>, ptr %p\n{additions}store <65536 x i64> %v200, ptr %p\nret void");
    assert_exceeds_limit(
        &format!("define void @f(ptr %p) noinline optnone {{\n{body}\n}}"),
        "limit of 4 million instructions",
    );
}

/// Generates a function of `count` conditional calls. `format_step` returns the debug records and the metadata of each.
fn generate_debug_module(count: usize, format_step: impl Fn(usize) -> (String, String)) -> String {
    let (mut body, mut metadata) = (String::new(), String::new());
    for index in 0..count {
        let (records, nodes) = format_step(index);
        body += &format!(
            "%value{index} = call i64 @next(), !dbg !DILocation(line: 2, scope: !2{index})\n{records}
             %zero{index} = icmp eq i64 %value{index}, 0\nbr i1 %zero{index}, label %then{index}, label %join{index}
             then{index}:\ncall i64 @next(), !dbg !DILocation(line: 3, scope: !3)\nbr label %join{index}\njoin{index}:\n"
        );
        metadata += &format!("{nodes}\n");
    }
    add_debug_metadata(&format!("define void @f() !dbg !3 {{ {body} ret void }}\n{metadata}"))
}

const SUBPROGRAM: &str = "distinct !DISubprogram(name: \"f\", file: !2, spFlags: DISPFlagDefinition, unit: !0)";

fn add_debug_metadata(definitions: &str) -> String {
    format!(
        r#"declare i64 @next()
           {definitions}
           !llvm.dbg.cu = !{{!0}}
           !llvm.module.flags = !{{!1}}
           !0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
           !1 = !{{i32 2, !"Debug Info Version", i32 3}}
           !2 = !DIFile(filename: "f.c", directory: "/")
           !3 = {SUBPROGRAM}
           !4 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)"#
    )
}

/// Expects that four times the steps give less than five times the object size.
fn assert_linear_size(generate_module: impl Fn(usize) -> String) {
    for level in [OptLevel::None, OptLevel::Default] {
        let mut options = Options { format: Format::Object, ..Options::default() };
        options.codegen.level = level;
        let [small_size, large_size] = [500, 2000].map(|count| {
            let output = compile(generate_module(count).as_bytes(), &options).unwrap();
            assert!(output.warnings.is_empty(), "the debug metadata is valid");
            output.bytes.len()
        });
        assert!(large_size < 5 * small_size, "at {level:?}, the object grew from {small_size} to {large_size} bytes");
    }
}

fn assert_linear_debug_info(format_step: impl Fn(usize) -> (String, String)) {
    assert_linear_size(|count| generate_debug_module(count, &format_step));
}

fn format_debug_value(operand: &str, variable_index: usize, expression: &str) -> String {
    format!(
        "#dbg_value(i64 {operand}, !1{variable_index}, !DIExpression({expression}), !DILocation(scope: !2{variable_index}))"
    )
}

/// Returns variable `index` and its scope, which is `scope_node`.
fn format_variable(index: usize, scope_node: &str) -> String {
    format!(
        "!2{index} = distinct {scope_node}\n!1{index} = !DILocalVariable(name: \"v{index}\", scope: !2{index}, type: !4)"
    )
}

/// A scope that is equivalent to that of the function.
const FUNCTION_SCOPE: &str = "!DILexicalBlockFile(scope: !3, discriminator: 0)";

#[test]
fn long_lived_variables_have_linear_debug_info() {
    assert_linear_debug_info(|index| {
        (format_debug_value(&format!("%value{index}"), index, ""), format_variable(index, FUNCTION_SCOPE))
    });
}

#[test]
fn nested_scopes_have_linear_debug_info() {
    assert_linear_debug_info(|index| {
        let parent = index.checked_sub(1).map_or("!3".into(), |parent| format!("!2{parent}"));
        (format_debug_value("1", index, ""), format_variable(index, &format!("!DILexicalBlock(scope: {parent})")))
    });
}

#[test]
fn variable_fragments_have_linear_debug_info() {
    assert_linear_debug_info(|index| {
        let fragment = format!("DW_OP_LLVM_fragment, {}, 64", 64 * index);
        (format_debug_value("1", 0, &fragment), format_variable(index, FUNCTION_SCOPE))
    });
}

#[test]
fn inlined_call_chain_has_linear_debug_info() {
    let define_function = |index: usize| {
        let callee = index.checked_sub(1).map_or("next".into(), |previous| format!("f{previous}"));
        format!(
            "define i64 @f{index}() !dbg !1{index} {{
               %value = call i64 @{callee}(), !dbg !DILocation(line: 1, scope: !1{index})
               ret i64 %value
             }}
             !1{index} = {SUBPROGRAM}\n"
        )
    };
    assert_linear_size(|count| add_debug_metadata(&String::from_iter((0..count).map(define_function))));
}
