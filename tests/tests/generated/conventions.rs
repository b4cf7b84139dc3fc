//! Tests calling conventions with random signatures, calling from llc-rs code into llc code and vice versa.
//!
//! The caller loads each scalar or vector leaf of the arguments from one global, and the callee stores it to another.
//! The return value is checked likewise. Each mixed executable must print the same output as the one that llc alone
//! compiled.

mod function_builder;
mod generator;

use fastrand::Rng;
use llc_tests::{CommandOutput, LLC, Sandbox, Target, Tool, Trial, create_test};

use self::generator::CallGenerator;
use crate::random;

const SIGNATURES_PER_ROUND: usize = 30;
/// The slot size of a leaf in the two globals, and the number of slots.
const LEAF_SLOT_BYTES: usize = 64;
const MAX_LEAF_COUNT: usize = 256;

/// The last release that supports `webkit_jscc`, and `cc 11` without runtime parameters.
const LLC_14: Tool = Tool::new("llc-14", "llvm-14");

#[derive(Clone, Copy, PartialEq, Eq)]
enum ParameterKinds {
    AnyType,
    /// Any type, including variadic arguments.
    Variadic,
    /// The maximum numbers of `i64` and `double` parameters.
    RegisterSized(usize, usize),
    /// Scalars that fit in the given number of integer registers.
    Scalars(usize),
}

const X86_64_CONVENTIONS: &[(&str, ParameterKinds)] = &[
    ("ccc", ParameterKinds::Variadic),
    ("fastcc", ParameterKinds::AnyType),
    ("coldcc", ParameterKinds::AnyType),
    // llc's callers and callees disagree on the callee-popped byte count if a stack argument is 16-byte aligned.
    ("tailcc", ParameterKinds::RegisterSized(14, 12)),
    ("swiftcc", ParameterKinds::AnyType),
    ("swifttailcc", ParameterKinds::RegisterSized(14, 12)),
    ("preserve_mostcc", ParameterKinds::AnyType),
    ("preserve_allcc", ParameterKinds::AnyType),
    ("cxx_fast_tlscc", ParameterKinds::AnyType),
    ("win64cc", ParameterKinds::AnyType),
    ("preserve_nonecc", ParameterKinds::Scalars(10)),
    ("ghccc", ParameterKinds::RegisterSized(10, 6)),
    ("webkit_jscc", ParameterKinds::RegisterSized(6, 3)),
];

const AARCH64_CONVENTIONS: &[(&str, ParameterKinds)] = &[
    ("ccc", ParameterKinds::Variadic),
    ("fastcc", ParameterKinds::AnyType),
    ("tailcc", ParameterKinds::AnyType),
    ("swiftcc", ParameterKinds::AnyType),
    ("swifttailcc", ParameterKinds::AnyType),
    ("preserve_mostcc", ParameterKinds::AnyType),
    ("preserve_allcc", ParameterKinds::AnyType),
    ("cxx_fast_tlscc", ParameterKinds::AnyType),
    ("win64cc", ParameterKinds::AnyType),
    ("preserve_nonecc", ParameterKinds::Scalars(17)),
    ("webkit_jscc", ParameterKinds::RegisterSized(6, 3)),
];

pub fn create_tests() -> Vec<Trial> {
    let create_convention_test = |target: Target, &(convention, parameter_kinds): &(&'static str, ParameterKinds)| {
        let llc = if convention == "webkit_jscc" { LLC_14 } else { LLC };
        let name = format!("conventions::{convention}::{}", target.get_name());
        create_test(name, &[target.get_required_tools(), vec![llc]].concat(), move |sandbox| {
            let mut generator = CallGenerator { target, convention, parameter_kinds, rng: random::create_seeded_rng() };
            let round_count =
                random::get_round_count() * if parameter_kinds == ParameterKinds::Variadic { 3 } else { 1 };
            for _ in 0..round_count {
                let calls: Vec<_> = (0..SIGNATURES_PER_ROUND).map(|index| generator.generate_call(index)).collect();
                compare_with_llc(sandbox, target, llc, &calls, &mut generator.rng);
            }
        })
    };
    let x86_64 = X86_64_CONVENTIONS.iter().map(|entry| create_convention_test(Target::X86_64, entry));
    x86_64.chain(AARCH64_CONVENTIONS.iter().map(|entry| create_convention_test(Target::Aarch64, entry))).collect()
}

/// The caller and callee for one signature.
struct CallTestCase {
    declaration: String,
    callee: String,
    caller: String,
    /// A description of each leaf, for mismatch reports.
    leaf_descriptions: Vec<String>,
}

fn compare_with_llc(sandbox: &Sandbox, target: Target, llc: Tool, calls: &[CallTestCase], rng: &mut Rng) {
    let buffer_size = LEAF_SLOT_BYTES * MAX_LEAF_COUNT;
    let globals = format!(
        "@input_leaves = external global [{buffer_size} x i8]\n@output_leaves = external global [{buffer_size} x i8]\n"
    );
    let concatenate = |get_text: fn(&CallTestCase) -> &str| calls.iter().map(get_text).collect::<String>();
    let table: Vec<_> = (0..calls.len()).map(|index| format!("ptr @caller{index}, ")).collect();
    let table = format!("@callers = constant [{} x ptr] [{}ptr null]\n", calls.len() + 1, table.concat());
    sandbox.write_file(
        "callee.ll",
        format!(
            "{globals}declare void @read_variadic_argument(ptr, i32, ptr)\ndeclare void @clobber_registers()\n{}",
            concatenate(|call| &call.callee)
        ),
    );
    sandbox.write_file(
        "caller.ll",
        format!("{globals}{table}{}{}", concatenate(|call| &call.declaration), concatenate(|call| &call.caller)),
    );
    sandbox.write_file("inputs.bin", (0..buffer_size).map(|_| rng.u8(..)).collect::<Vec<_>>());
    sandbox.write_file("driver.c", include_str!("conventions.c"));
    sandbox.create_command(target.get_c_compiler().program).with_args(["-c", "driver.c"]).assert_success();
    for side in ["caller", "callee"] {
        let flags = ["-O1", "-filetype=obj", "-relocation-model=pic", "-mtriple", target.get_triple()];
        let command = sandbox.create_command(llc.program).with_args(flags).with_args([
            &format!("{side}.ll"),
            "-o",
            &format!("{side}.o"),
        ]);
        command.with_args((llc.program == LLC_14.program).then_some("-opaque-pointers")).assert_success();
    }
    let link_program = |caller, callee| {
        sandbox.create_link_command(target, &["driver.o", caller, callee], "program").assert_success();
        sandbox.create_run_command(target, "program")
    };
    let expected = link_program("caller.o", "callee.o").assert_success().stdout;
    assert_eq!(expected.lines().count(), calls.len(), "the reference executable terminated early");
    let mut mismatches = String::new();
    for level in ["-O0", "-O2"] {
        for (side, caller, callee) in [("caller", "actual.o", "callee.o"), ("callee", "caller.o", "actual.o")] {
            sandbox.create_compile_command(target, format!("{side}.ll"), "actual.o").with_arg(level).assert_success();
            let CommandOutput { status, stdout: actual, .. } = link_program(caller, callee).capture_output();
            if !status.success() {
                mismatches += &format!("{level} llc-rs {side}: {status}\n");
            }
            for ((call, expected), actual) in calls.iter().zip(expected.lines()).zip(actual.lines().chain(["crash"])) {
                if let Some(leaf_index) = actual.split(' ').zip(expected.split(' ')).position(|pair| pair.0 != pair.1) {
                    let description = if actual == "crash" {
                        "crash"
                    } else {
                        call.leaf_descriptions.get(leaf_index).map_or("", |text| text)
                    };
                    mismatches += &format!("{level} llc-rs {side}, {description}: {}", call.declaration);
                }
            }
        }
    }
    assert!(mismatches.is_empty(), "llc-rs and llc results differ:\n{mismatches}");
}
