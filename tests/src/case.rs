//! A test case that consists of one `.ll` file. Directives in its leading comments specify the expected results:
//!
//! | Directive | Meaning |
//! |---|---|
//! | `; run: exit N` | Link and run; expect exit code `N` (128 plus the signal number if terminated by a signal). |
//! | `; stdout: LINE` | The next expected line of standard output. |
//! | `; error: LINE:COLUMN TEXT` | Compilation fails with an error at that location whose message contains `TEXT`. |
//! | `; help: TEXT` | The help message of the preceding diagnostic contains `TEXT`. |
//! | `; warning: LINE:COLUMN TEXT` | A warning at that location contains `TEXT`. |
//! | `; compare-with-llc: symbols` | The linker-visible properties equal those of llc's object file. |
//! | `; compare-with-llc: output` | llc's build has the same standard output, and also the expected exit code. |
//! | `; ir: @NAME contains TEXT` | At `-O2`, the optimised function contains `TEXT`. ` ... ` in it matches any text. `excludes` is the opposite, and `module` in place of `@NAME` selects the whole output. |
//! | `; remark: TEXT` | At `-O2`, the output of `-pass-remarks` contains `TEXT`. |
//! | `; target: x86_64` | Restricts the test to one target: `x86_64` or `aarch64`. |
//! | `; flags: ARGUMENTS` | Additional compiler arguments. |
//! | `; link: FILE` | A C, C++ or IR file in the same directory to link with, or a linker flag. |
//!
//! The exit code defaults to 0. An unknown or misplaced directive is an error.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::ir_check::IrCheck;
use crate::{LLC, Sandbox, Target, TestCommand, Tool, Trial, create_test, find_differences_from_llc};

const DIRECTIVE_NAMES: [&str; 11] =
    ["run", "stdout", "error", "help", "warning", "compare-with-llc", "ir", "remark", "target", "flags", "link"];

#[derive(Default)]
pub struct TestCase {
    path: PathBuf,
    expected_exit_code: Option<i32>,
    expected_stdout: Option<String>,
    expected_diagnostics: Vec<ExpectedDiagnostic>,
    compares_symbols: bool,
    compares_output: bool,
    ir_checks: Vec<IrCheck>,
    expected_remarks: Vec<String>,
    target: Option<Target>,
    flags: Vec<String>,
    link_inputs: Vec<String>,
    /// Whether the file has a directive. A file without one is a link input of another test case.
    is_test: bool,
}

/// An expected error or warning.
struct ExpectedDiagnostic {
    severity: String,
    location: String,
    text: String,
    help: Vec<String>,
}

impl TestCase {
    pub fn from_file(path: &Path) -> Self {
        let text = std::fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let mut case = Self { path: path.into(), ..Self::default() };
        let text = String::from_utf8_lossy(&text);
        let header_line_count = text.lines().take_while(|line| line.starts_with(';')).count();
        for (index, line) in text.lines().enumerate() {
            let Some((name, value)) = line.strip_prefix(';').and_then(|comment| comment.split_once(':')) else {
                continue;
            };
            let (name, location) = (name.trim(), format!("{}:{}", path.display(), index + 1));
            let is_known = DIRECTIVE_NAMES.iter().any(|known_name| known_name.eq_ignore_ascii_case(name));
            if index >= header_line_count {
                assert!(!is_known, "{location}: directive `{name}` is not in the leading comments");
            } else if is_known || name.starts_with(char::is_lowercase) && !name.contains(' ') {
                case.apply_directive(name, value.strip_prefix(' ').unwrap_or(value))
                    .unwrap_or_else(|| panic!("{location}: unknown or malformed directive `{line}`"));
            }
        }
        case
    }

    fn apply_directive(&mut self, name: &str, value: &str) -> Option<()> {
        match (name, value) {
            ("run", _) => self.expected_exit_code = Some(value.strip_prefix("exit ")?.trim().parse().ok()?),
            ("stdout", _) => *self.expected_stdout.get_or_insert_default() += &format!("{value}\n"),
            ("error" | "warning", _) => {
                let (location, text) = value.split_once(' ').filter(|(_, text)| !text.trim().is_empty())?;
                self.expected_diagnostics.push(ExpectedDiagnostic {
                    severity: name.into(),
                    location: location.into(),
                    text: text.into(),
                    help: Vec::new(),
                });
            }
            ("help", _) if !value.trim().is_empty() => self.expected_diagnostics.last_mut()?.help.push(value.into()),
            ("compare-with-llc", "symbols") => self.compares_symbols = true,
            ("compare-with-llc", "output") => self.compares_output = true,
            ("ir", _) => self.ir_checks.push(IrCheck::parse_directive(value)?),
            ("remark", _) if !value.trim().is_empty() => self.expected_remarks.push(value.into()),
            ("target", _) => self.target = Some(Target::ALL.into_iter().find(|target| target.get_name() == value)?),
            ("flags", _) => self.flags.extend(value.split_whitespace().map(String::from)),
            ("link", _) => self.link_inputs.extend(value.split_whitespace().map(String::from)),
            _ => return None,
        }
        self.is_test = true;
        Some(())
    }

    /// Returns the paths of the files that `link` directives name.
    pub fn get_link_input_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.link_inputs.iter().filter(|argument| !argument.starts_with('-')).map(|name| self.path.with_file_name(name))
    }

    pub fn is_test(&self) -> bool {
        self.is_test
    }

    /// Creates one test per target and optimisation level (`-O0` and `-O2`).
    pub fn into_trials(self, name: &str) -> Vec<Trial> {
        let has_expectation = self.needs_execution() || self.compares_symbols || !self.expected_diagnostics.is_empty();
        assert!(has_expectation, "{}: no directive specifies an expected result", self.path.display());
        let checks_object = self.needs_execution() || self.compares_symbols;
        assert!(
            !(self.expects_error() && checks_object),
            "{}: `error` excludes checks of the object",
            self.path.display()
        );
        let case = Arc::new(self);
        let targets = Target::ALL
            .into_iter()
            .filter(|&target| case.target.is_none_or(|required_target| required_target == target));
        let trials = targets.flat_map(|target| ["-O0", "-O2"].map(|level| (target, level))).map(|(target, level)| {
            let (case, required_tools) = (case.clone(), case.get_required_tools(target));
            let name = format!("{name}::{}::{}", target.get_name(), &level[1..]);
            create_test(name, &required_tools, move |sandbox| {
                CaseRunner { case: &case, sandbox, target, level }.check_expectations()
            })
        });
        trials.collect()
    }

    fn expects_error(&self) -> bool {
        self.expected_diagnostics.iter().any(|diagnostic| diagnostic.severity == "error")
    }

    fn needs_execution(&self) -> bool {
        self.expected_exit_code.is_some() || self.expected_stdout.is_some() || self.compares_output
    }

    fn contains_any_pattern(&self, patterns: &[&str]) -> bool {
        let text = std::fs::read(&self.path).expect("failed to read the test case file");
        patterns.iter().any(|pattern| String::from_utf8_lossy(&text).contains(pattern))
    }

    fn get_linker(&self, target: Target) -> Tool {
        let has_cxx = self.link_inputs.iter().any(|name| name.ends_with(".cpp") || name.ends_with(".cc"));
        if has_cxx || self.contains_any_pattern(&["@__cxa_", "@__gxx_"]) {
            target.get_cxx_compiler()
        } else {
            target.get_c_compiler()
        }
    }

    fn get_required_tools(&self, target: Target) -> Vec<Tool> {
        let mut tools = Vec::from_iter(
            (self.compares_symbols
                || self.compares_output
                || !self.ir_checks.is_empty()
                || !self.expected_remarks.is_empty())
            .then_some(LLC),
        );
        if self.needs_execution() {
            tools.extend([self.get_linker(target)].into_iter().chain(target.get_emulator()));
        } else if self.contains_any_pattern(&[" asm "]) {
            tools.push(target.get_c_compiler()); // The C compiler driver provides the assembler.
        }
        tools
    }
}

type CompileCommandFactory = fn(&Sandbox, Target, PathBuf, &str) -> TestCommand;

struct CaseRunner<'a> {
    case: &'a TestCase,
    sandbox: &'a Sandbox,
    target: Target,
    level: &'a str,
}

impl CaseRunner<'_> {
    fn check_expectations(&self) {
        let (case, sandbox) = (self.case, self.sandbox);
        let expects_error = case.expects_error();
        let compiler_output = self
            .create_compile_command(Sandbox::create_compile_command, &case.path, "actual.o")
            .assert_exit_code(expects_error.into());
        self.check_diagnostics(&compiler_output.stderr);
        if expects_error {
            assert!(!sandbox.get_path("actual.o").exists(), "compilation failed, but `actual.o` exists");
            return;
        }
        if self.level == "-O2" && !(case.ir_checks.is_empty() && case.expected_remarks.is_empty()) {
            self.check_optimised_ir();
        }
        if case.compares_symbols || case.compares_output {
            self.create_compile_command(Sandbox::create_llc_command, &case.path, "reference.o").assert_success();
        }
        if case.compares_symbols {
            let differences =
                find_differences_from_llc(&sandbox.read_file("reference.o"), &sandbox.read_file("actual.o"));
            assert!(differences.is_empty(), "differences from llc's object file:\n{}", differences.join("\n"));
        }
        if !case.needs_execution() {
            return;
        }
        let exit_code = case.expected_exit_code.unwrap_or(0);
        let actual_output = self.link_program(Sandbox::create_compile_command, "actual.o").assert_exit_code(exit_code);
        if let Some(expected) = &case.expected_stdout {
            assert_lines_equal(&actual_output.stdout, expected);
        }
        if case.compares_output {
            let reference_program = self.link_program(Sandbox::create_llc_command, "reference.o");
            assert_lines_equal(&actual_output.stdout, &reference_program.assert_exit_code(exit_code).stdout);
        }
    }

    fn create_compile_command(&self, compiler: CompileCommandFactory, module: &Path, object: &str) -> TestCommand {
        compiler(self.sandbox, self.target, module.into(), object).with_arg(self.level).with_args(&self.case.flags)
    }

    fn check_optimised_ir(&self) {
        let command = self.create_compile_command(Sandbox::create_compile_command, &self.case.path, "optimised.ll");
        let remarks = command.with_args(["--emit=llvm-ir", "-pass-remarks"]).assert_success().stderr;
        let module = String::from_utf8_lossy(&self.sandbox.read_file("optimised.ll")).into_owned();
        self.case.ir_checks.iter().for_each(|check| check.assert_holds(&module));
        for expected in &self.case.expected_remarks {
            assert!(remarks.contains(expected), "no remark contains `{expected}`:\n{remarks}");
        }
        self.create_compile_command(Sandbox::create_llc_command, &self.sandbox.get_path("optimised.ll"), "optimised.o")
            .assert_success();
    }

    fn check_diagnostics(&self, stderr: &str) {
        let file = self.case.path.to_string_lossy();
        let lines: Vec<&str> = stderr.lines().collect();
        let is_diagnostic_start =
            |line: &str| (line.starts_with(&*file) || line.starts_with("llc-rs: ")) && !line.contains(": note: ");
        let mut diagnostics: Vec<_> = lines.chunk_by(|_, next| !is_diagnostic_start(next)).collect();
        for ExpectedDiagnostic { severity, location, text, help } in &self.case.expected_diagnostics {
            let header = format!(".ll:{location}: {severity}: ");
            let match_index = diagnostics
                .iter()
                .position(|lines| lines[0].split_once(&header).is_some_and(|line| line.1.contains(text)));
            let diagnostic_lines = diagnostics.remove(
                match_index.unwrap_or_else(|| panic!("no {severity} at {location} contains `{text}`:\n{stderr}")),
            );
            let actual_help = diagnostic_lines.iter().find_map(|line| line.strip_prefix("help: ")).unwrap_or_default();
            assert!(
                help.iter().all(|help| actual_help.contains(help)),
                "help at {location}: expected {help:?}, found `{actual_help}`"
            );
        }
        assert!(diagnostics.is_empty(), "unexpected diagnostic:\n{stderr}");
    }

    /// Links `object` with the link inputs, and returns the command that runs the executable.
    fn link_program(&self, compiler: CompileCommandFactory, object: &str) -> TestCommand {
        let mut link_command = self.sandbox.create_command(self.case.get_linker(self.target).program).with_arg(object);
        for (index, input_path) in self.case.get_link_input_paths().enumerate() {
            link_command = match input_path.extension().and_then(|extension| extension.to_str()) {
                Some("ll") => {
                    let output =
                        self.create_compile_command(compiler, &input_path, &format!("{index}.o")).assert_success();
                    assert_eq!(output.stderr, "", "unexpected diagnostic for a link input");
                    link_command.with_arg(format!("{index}.o"))
                }
                Some("c") => link_command.with_args(["-x", "c"]).with_arg(input_path).with_args(["-x", "none"]),
                _ => link_command.with_arg(input_path),
            };
        }
        link_command
            .with_args(["-O1", "-fexceptions", "-o", "program", "-lm", "-latomic", "-Wl,-z,text"])
            .with_args(self.case.link_inputs.iter().filter(|argument| argument.starts_with('-')))
            .assert_success();
        self.sandbox.create_run_command(self.target, "program")
    }
}

fn assert_lines_equal(actual: &str, expected: &str) {
    let common_line_count =
        actual.lines().zip(expected.lines()).take_while(|(actual, expected)| actual == expected).count();
    let [actual_line, expected_line] =
        [actual, expected].map(|text| text.lines().nth(common_line_count).unwrap_or("(end of output)"));
    assert!(
        actual == expected,
        "output line {}: expected\n  {expected_line}\nfound\n  {actual_line}",
        common_line_count + 1
    );
}
