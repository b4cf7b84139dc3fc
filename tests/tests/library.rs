//! Tests the public library API.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use llc_rs::{Architecture, Format, Input, Options, Progress, Severity, compile, compile_modules};

const MAIN_FUNCTION_IR: &[u8] = b"define i32 @main() {\n  ret i32 0\n}\n";

#[test]
fn compile_produces_each_output_format() {
    let compile_to_format =
        |format| compile(MAIN_FUNCTION_IR, &Options { format, ..Options::default() }).unwrap().bytes;
    assert!(compile_to_format(Format::Object).starts_with(b"\x7fELF"));
    assert!(String::from_utf8(compile_to_format(Format::Assembly)).unwrap().contains("\nmain:\n"));
    assert!(String::from_utf8(compile_to_format(Format::Clif)).unwrap().contains("return"));
    assert!(compile_to_format(Format::Nothing).is_empty());
}

#[test]
fn error_reports_line_and_column() {
    let options = Options { input_name: "bad.ll", ..Options::default() };
    let failure = compile("define i32 @\"é\"() { ret i32 %x }".as_bytes(), &options).unwrap_err();
    let [report] = &*failure.reports else { panic!("{failure}") };
    let location = report.location.as_ref().unwrap();
    assert_eq!((report.severity, &*report.file, location.line, location.column), (Severity::Error, "bad.ll", 1, 29));
    assert_eq!((&*location.after, report.global.as_deref()), ("%x }", Some("@é")));
}

#[test]
fn link_error_names_both_inputs() {
    let inputs = ["first.ll", "second.ll"].map(|name| Input { name, bytes: MAIN_FUNCTION_IR });
    let failure = compile_modules(&inputs, &Options::default()).unwrap_err();
    let [report] = &*failure.reports else { panic!("{failure}") };
    assert_eq!((&*report.file, &*report.labels[0].file), ("second.ll", "first.ll"));
    assert!(compile_modules(&[], &Options::default()).is_err());
}

#[test]
fn assembler_is_invoked_only_for_assembly_source() {
    let failing_assembler = |_: Architecture, source: &[u8]| {
        let line = 1 + source.split(|&byte| byte == b'\n').position(|line| line == b"second").unwrap();
        Err(format!("input:{line}: Error: mock failure"))
    };
    let options = Options { assembler: &failing_assembler, ..Options::default() };
    assert!(compile(MAIN_FUNCTION_IR, &options).is_ok());
    let failure = compile(b"module asm \"first\"\nmodule asm \"second\"\n", &options).unwrap_err();
    assert!(failure.to_string().starts_with("<input>:2:12: error: the assembler reports: mock failure"), "{failure}");
}

#[test]
fn panic_is_reported_as_internal_error() {
    let panicking_assembler = |_: Architecture, _: &[u8]| panic!("mock panic");
    let failure =
        compile(b"module asm \"nop\"", &Options { assembler: &panicking_assembler, ..Options::default() }).unwrap_err();
    assert!(failure.is_internal() && failure.to_string().contains("internal error: mock panic"), "{failure}");
}

#[test]
fn progress_callback_reports_completion() {
    let min_remaining = AtomicU64::new(u64::MAX);
    let on_progress = |Progress { done, total }| _ = min_remaining.fetch_min(total - done, Relaxed);
    compile(MAIN_FUNCTION_IR, &Options { on_progress: Some(&on_progress), ..Options::default() }).unwrap();
    assert_eq!(min_remaining.into_inner(), 0);
}

/// Each spelling suggestion scans all names, so diagnosing every error would take quadratic time.
#[test]
fn error_collection_stops_at_limit() {
    let generate_invalid_body = |index| format!("define ptr @function{index}() {{ ret ptr @functio{index} }}\n");
    let generate_invalid_declaration =
        |index| format!("%type{index} = type {{}} declare void @function{index}(%typo{index})\n");
    for generate_line in [&generate_invalid_body as &dyn Fn(usize) -> String, &generate_invalid_declaration] {
        let failure =
            compile((0..2000).map(generate_line).collect::<String>().as_bytes(), &Options::default()).unwrap_err();
        let line_numbers: Vec<_> =
            failure.reports.iter().map(|report| report.location.as_ref().unwrap().line).collect();
        assert_eq!((line_numbers, failure.omitted), ((1..=20).collect(), 1));
    }
}

#[test]
fn equal_functions_keep_their_own_target_features() {
    let define = |(index, features)| {
        format!(
            "define i32 @count{index}(i32 %x) \"target-features\"=\"{features}\" {{
               %count = call i32 @llvm.ctpop.i32(i32 %x)
               ret i32 %count
             }}\n"
        )
    };
    let features = ["+sse4.2,+popcnt", "+sse4.2,+popcnt", "+sse4.2,+popcnt", "+sse4.2,-popcnt"];
    let module = format!(
        "target triple = \"x86_64-linux-gnu\"\n{}",
        String::from_iter(features.into_iter().enumerate().map(define))
    );
    let output = compile(module.as_bytes(), &Options { format: Format::Assembly, ..Options::default() }).unwrap();
    assert_eq!(String::from_utf8_lossy(&output.bytes).matches("popcnt").count(), 3);
}
