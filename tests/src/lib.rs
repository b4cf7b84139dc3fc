//! Shared test infrastructure: the two targets, external tools, and a temporary directory for compiling, linking and
//! running.
//!
//! A test file creates its tests with [`create_test`] and passes them to [`run_tests`], so that a test with a missing
//! tool is reported as ignored. Helpers panic on failure, with the command line and its output.

pub mod case;
mod ir_check;
mod sandbox;
mod tools;

use std::process::ExitCode;

/// The runtime of the fuzz targets in `examples/`. Cargo has no optional development dependencies.
#[cfg(feature = "fuzz")]
pub use libfuzzer_sys;
use libtest_mimic::Arguments;
pub use libtest_mimic::Trial;
use llc_rs::inspect::{Change, Detail, Kind, Summary};
pub use sandbox::{CommandOutput, Sandbox, TestCommand};
pub use tools::*;

/// Creates a test that runs `body` in an empty directory. If one of `required_tools` is missing, the test is ignored,
/// or fails if `CI` is `true`.
pub fn create_test(
    name: impl Into<String>,
    required_tools: &[Tool],
    body: impl FnOnce(&Sandbox) + Send + 'static,
) -> Trial {
    let Some(missing_tool) = required_tools.iter().find(|tool| !tool.is_installed()) else {
        return Trial::test(name, move || {
            body(&Sandbox::new());
            Ok(())
        });
    };
    let reason = format!("requires `{}` from package {}", missing_tool.program, missing_tool.package);
    Trial::ignorable_test(name, move || match std::env::var("CI").as_deref() {
        Ok("true") => Err(reason.into()),
        _ => Ok(libtest_mimic::Completion::ignored_with(reason)),
    })
}

/// A test name, a script for [`Sandbox::create_script_command`] and its expected standard output.
pub type ScriptCase = (&'static str, &'static str, &'static str);

/// Creates one test per case. Each runs `prelude` and its script in a directory that has `docs/hello.ll` as `x.ll`.
pub fn create_script_tests(prelude: &'static str, required_tools: &[Tool], cases: &[ScriptCase]) -> Vec<Trial> {
    let create_script_test = |&(name, script, expected_stdout): &ScriptCase| {
        create_test(name, required_tools, move |sandbox| {
            sandbox.copy_project_file("docs/hello.ll", "x.ll");
            let output = sandbox.create_script_command(&format!("{prelude}\n{script}")).assert_success();
            assert_eq!(output.stdout, expected_stdout, "{}", output.stderr);
        })
    };
    cases.iter().map(create_script_test).collect()
}

pub fn run_tests(tests: impl IntoIterator<Item = Trial>) -> ExitCode {
    let tests = tests.into_iter().collect();
    std::panic::set_hook(Box::new(|_| ())); // The final test report includes each panic message.
    libtest_mimic::run(&Arguments::from_args(), tests).exit_code()
}

/// Returns the linker-visible differences between llc's object file `reference` and llc-rs's object file `actual`.
/// Ignores added or removed undefined symbols (library calls) and the hidden `llc_rs` helper symbols.
pub fn find_differences_from_llc(reference: &[u8], actual: &[u8]) -> Vec<String> {
    let [reference, actual] = [reference, actual]
        .map(|object| Summary::of(object, Detail::default()).expect("failed to parse the ELF object file"));
    let has_property = |summary: &Summary, name, property, value| {
        summary.entry(Kind::Symbol, name).is_some_and(|symbol| symbol.fact(property) == Some(value))
    };
    let differences = reference.differences(&actual);
    let significant_differences = differences.iter().filter(|difference| {
        let name = &*difference.name;
        match difference.change {
            Change::Removed => !has_property(&reference, name, "place", "undefined"),
            Change::Added => !has_property(&actual, name, "place", "undefined") && !name.contains("llc_rs"),
            Change::Changed { .. } => true,
        }
    });
    significant_differences.map(ToString::to_string).collect()
}
