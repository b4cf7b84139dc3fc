//! Differential testing: runs the programs of one module as compiled by llc and by llc-rs, and compares their output.
//!
//! llc occasionally crashes or miscompiles, so the llc-rs result may instead match a fallback reference: another llc
//! build. Each program prints a checksum, so two independent miscompilations are unlikely to produce the same output.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;

use llc_tests::{OPT, Sandbox, Target};

use crate::save_reproducer;
use crate::statistics::lock_statistics;

/// GlobalISel, which llc uses for AArch64 at `-O0`, disagrees with SelectionDAG on many generated programs.
const NO_GLOBAL_ISEL: &str = "-global-isel=false";
const REFERENCE_LEVELS: [&str; 2] = ["-O0", "-O1"];

/// The CPU time limit per program. The limit for llc-rs builds is much higher, so that only non-termination exceeds it.
const REFERENCE_TIMEOUT_MS: &str = "30";
const LLC_RS_TIMEOUT_MS: &str = "2000";

/// The messages that `driver.c` prints for a program that times out or crashes.
const TIMEOUT_MESSAGE: &str = "timed out";
const CRASH_MESSAGE: &str = "crashed with status";

/// Returns the name of the entry point of the program for `seed`. The function prints one line.
pub fn get_entry_point_name(seed: u64) -> String {
    format!("program_{seed}")
}

/// The output of each program, keyed by entry point name.
type ProgramOutputs = HashMap<String, String>;

/// The programs for a range of seeds, which are compiled together in each module.
pub struct Batch<'a> {
    sandbox: &'a Sandbox,
    programs: Vec<String>,
}

/// An llc build of a module, compiled lazily when a result is first requested.
pub struct ReferenceBuild {
    module: String,
    target: Target,
    level: &'static str,
    /// `None` if llc fails to compile the module.
    results: OnceCell<Option<ProgramOutputs>>,
}

impl ReferenceBuild {
    pub fn create_for_each_level(module: &str, target: Target) -> [Self; 2] {
        REFERENCE_LEVELS.map(|level| Self { module: module.into(), target, level, results: OnceCell::new() })
    }

    fn format_description(&self) -> String {
        format!("llc {} for {} on {}", self.level, self.target.get_name(), self.module)
    }
}

impl<'a> Batch<'a> {
    pub fn new(sandbox: &'a Sandbox, seeds: Range<u64>) -> Self {
        sandbox.write_file("driver.c", include_str!("driver.c"));
        for target in Target::ALL {
            sandbox
                .create_command(target.get_c_compiler().program)
                .with_args(["-c", "driver.c", "-o", &get_driver_object_name(target)])
                .assert_success();
        }
        Self { sandbox, programs: seeds.map(get_entry_point_name).collect() }
    }

    /// Returns a report for each llc-rs result for `module` that matches none of `references`, which are in priority
    /// order.
    pub fn find_mismatches(&self, module: &str, target: Target, references: &[&ReferenceBuild]) -> Vec<String> {
        let expected = self.get_expected_results(module, target, references);
        let mut mismatches = Vec::new();
        for flags in get_llc_rs_flag_sets(target) {
            let describe_build =
                || format!("{} {} {}", save_reproducer(self.sandbox, module), target.get_name(), flags.join(" "));
            let compiler_output =
                self.sandbox.create_compile_command(target, module, "programs.o").with_args(flags).capture_output();
            if compiler_output.get_exit_code() != 0 {
                mismatches.push(format!("{}: {}", describe_build(), compiler_output.stderr));
                continue;
            }
            let results =
                self.link_and_run(target, LLC_RS_TIMEOUT_MS, Vec::from_iter(expected.iter().map(|entry| entry.0)));
            for (program, expected_output) in &expected {
                let actual_output = &results[*program];
                let matches_actual = |(_, result): &(_, String)| result == actual_output && result != TIMEOUT_MESSAGE;
                if actual_output == expected_output {
                    lock_statistics().match_count += 1;
                } else if let Some((reference, _)) =
                    self.get_reference_results(program, references).find(matches_actual)
                {
                    let name = format!("{program} of {module} for {}", target.get_name());
                    lock_statistics().fallback_matches.insert(format!("{name}, by {}", reference.format_description()));
                } else {
                    mismatches.push(format!(
                        "{}: {program}: expected `{expected_output}` (llc), found `{actual_output}`",
                        describe_build()
                    ));
                }
            }
        }
        mismatches
    }

    /// Returns the first available reference result of each program, omitting programs that time out.
    fn get_expected_results(
        &self,
        module: &str,
        target: Target,
        references: &[&ReferenceBuild],
    ) -> Vec<(&str, String)> {
        let mut expected = Vec::new();
        for program in &self.programs {
            match self.get_reference_results(program, references).next() {
                Some((_, result)) if result == TIMEOUT_MESSAGE => lock_statistics().timeout_count += 1,
                Some((reference, result)) => {
                    lock_statistics().fallback_reference_count += usize::from(!std::ptr::eq(reference, references[0]));
                    expected.push((program.as_str(), result));
                }
                None => {
                    _ = lock_statistics()
                        .llvm_failures
                        .insert(format!("{program} of {module} for {}", target.get_name()))
                }
            }
        }
        let has_enough_results = 2 * expected.len() >= self.programs.len();
        assert!(
            has_enough_results,
            "fewer than half of the programs in {} have a reference result",
            save_reproducer(self.sandbox, module)
        );
        expected
    }

    /// Returns the output of `program` in each of `references`. If llc fails on the whole module, `program` is compiled
    /// in isolation.
    fn get_reference_results<'r>(
        &self,
        program: &str,
        references: &[&'r ReferenceBuild],
    ) -> impl Iterator<Item = (&'r ReferenceBuild, String)> {
        let get_batch_results = |reference: &'r ReferenceBuild| {
            let programs = Vec::from_iter(self.programs.iter().map(String::as_str));
            reference.results.get_or_init(|| self.run_with_llc(reference, &reference.module, programs)).as_ref()
        };
        let batch_results = references
            .iter()
            .filter_map(move |&reference| Some((reference, get_batch_results(reference)?[program].clone())));
        let failed_references = references.iter().filter(move |reference| get_batch_results(reference).is_none());
        let isolated_results = failed_references
            .filter_map(move |&reference| Some((reference, self.run_in_isolation(reference, program)?)));
        batch_results.chain(isolated_results).filter(|(_, result)| !result.contains(CRASH_MESSAGE))
    }

    fn run_in_isolation(&self, reference: &ReferenceBuild, program: &str) -> Option<String> {
        let extraction_flags = ["-passes=internalize,globaldce", "-internalize-public-api-list", program];
        self.sandbox
            .create_command(OPT.program)
            .with_args(extraction_flags)
            .with_args([&reference.module, "-o", "isolated.bc"])
            .assert_success();
        self.run_with_llc(reference, "isolated.bc", vec![program])?.remove(program)
    }

    /// Returns `None` if llc fails to compile `module`.
    fn run_with_llc(&self, reference: &ReferenceBuild, module: &str, programs: Vec<&str>) -> Option<ProgramOutputs> {
        let llc = self.sandbox.create_llc_command(reference.target, module, "programs.o");
        let compiler_output = llc.with_args([reference.level, NO_GLOBAL_ISEL]).capture_output();
        (compiler_output.get_exit_code() == 0)
            .then(|| self.link_and_run(reference.target, REFERENCE_TIMEOUT_MS, programs))
    }

    /// Links `programs.o` and runs each of `programs` with a CPU time limit of `timeout_ms`.
    fn link_and_run(&self, target: Target, timeout_ms: &str, programs: Vec<&str>) -> ProgramOutputs {
        self.sandbox
            .create_link_command(
                target,
                &[&get_driver_object_name(target), "programs.o", "-rdynamic", "-lstdc++"],
                "programs",
            )
            .assert_success();
        let output = self
            .sandbox
            .create_run_command(target, "programs")
            .with_arg(timeout_ms)
            .with_args(&programs)
            .assert_success()
            .stdout;
        let lines = output.lines().map(|line| line.split_once(' ').unwrap_or((line, "")));
        assert!(lines.clone().map(|line| line.0).eq(programs), "expected one output line per program:\n{output}");
        lines.map(|(program, result)| (program.into(), result.into())).collect()
    }
}

fn get_driver_object_name(target: Target) -> String {
    format!("driver-{}.o", target.get_name())
}

fn get_llc_rs_flag_sets(target: Target) -> Vec<&'static [&'static str]> {
    let mut flag_sets: Vec<&[&str]> = vec![&["-O0"], &["-O2"]];
    if target == Target::X86_64 && can_run_x86_64_v3() {
        flag_sets.push(&["-O2", "-mcpu=x86-64-v3"]);
    }
    flag_sets
}

fn can_run_x86_64_v3() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    true // The emulator supports x86-64-v3.
}
