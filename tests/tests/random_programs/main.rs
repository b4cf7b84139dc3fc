//! Tests for miscompilations and crashes with random programs. Each program is generated from a seed, so runs are
//! reproducible.
//!
//! One batch of seeds runs by default. `RANDOM_SEEDS=0..3000` sets the seed range for each program generator.

mod csmith;
mod differential;
mod generator;
mod statistics;
mod stress;

use std::ops::Range;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use llc_tests::{CLANG, LLC, OPT, Sandbox, Target, Tool, Trial, create_test};

/// The number of programs per test, which share each invocation of the compilers, linker and emulator.
const BATCH_SIZE: u64 = 25;

fn main() -> ExitCode {
    let required_tools = Target::ALL
        .into_iter()
        .flat_map(|target| [target.get_required_tools(), vec![target.get_cxx_compiler()]].concat());
    let required_tools: Vec<_> = required_tools.chain([LLC, OPT]).collect();
    let tests = [
        create_batch_tests(
            "csmith",
            &[&required_tools[..], &[csmith::CSMITH, CLANG]].concat(),
            csmith::find_mismatches,
        ),
        create_batch_tests("generated", &required_tools, generator::find_mismatches),
        create_batch_tests("loops", &[&required_tools[..], &[CLANG]].concat(), generator::loops::find_mismatches),
        create_batch_tests("stress", &[stress::LLVM_STRESS], stress::find_failures),
    ];
    let status = llc_tests::run_tests(tests.into_iter().flatten());
    statistics::lock_statistics().print_summary();
    status
}

fn create_batch_tests(
    source: &str,
    required_tools: &[Tool],
    find_failures: fn(&Sandbox, Range<u64>) -> Vec<String>,
) -> Vec<Trial> {
    let seeds = get_seed_range();
    let batches = seeds.clone().step_by(BATCH_SIZE as usize).map(|start| start..seeds.end.min(start + BATCH_SIZE));
    let create_batch_test = |batch: Range<u64>| {
        create_test(format!("{source}/{batch:?}"), required_tools, move |sandbox| {
            let failures = find_failures(sandbox, batch);
            assert!(failures.is_empty(), "{}", failures.join("\n"));
        })
    };
    batches.map(create_batch_test).collect()
}

fn get_seed_range() -> Range<u64> {
    let Ok(range) = env::var("RANDOM_SEEDS") else { return 0..BATCH_SIZE };
    let bounds = range.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    bounds
        .filter(|seeds: &Range<u64>| !seeds.is_empty())
        .expect("RANDOM_SEEDS: expected a non-empty range such as 0..3000")
}

/// Copies the failing `module` from the sandbox to `CARGO_TARGET_TMPDIR` and returns the new path.
fn save_reproducer(sandbox: &Sandbox, module: &str) -> String {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(module);
    fs::copy(sandbox.get_path(module), &path).expect("failed to copy the module");
    path.display().to_string()
}
