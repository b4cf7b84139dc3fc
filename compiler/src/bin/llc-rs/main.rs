//! The `llc-rs` command.

mod allocator;
mod arguments;
mod cli;
mod compatibility_flags;
mod input;
mod inspection;
mod link;
mod output;
mod signals;
mod terminal;
mod threads;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Instant;

use clap::CommandFactory;
use llc_rs::{Compiled, Failure, Format, Input, Report, SystemAssembler};

use crate::cli::{Cli, ErrorFormat};
use crate::input::InputFile;
use crate::output::Destination;
use crate::terminal::ProgressBar;
use crate::threads::ThreadPoolGuard;

#[global_allocator]
static ALLOCATOR: allocator::SizeClassAllocator = allocator::SizeClassAllocator;

/// `EX_SOFTWARE` of `sysexits.h`.
const INTERNAL_ERROR_STATUS: u8 = 70;

const MANUAL_EXIT_STATUS_SECTION: &str = "\
.SH \"EXIT STATUS\"
.TP\n0\nSuccess. With \\-\\-diff, there are no differences.
.TP\n1\nAn input or option is invalid or unsupported, linking failed, or a file cannot be read or written.
With \\-\\-diff, there are differences.
.TP\n2\nWith \\-\\-diff, any error.
.TP\n70\nAn internal error: a bug in llc\\-rs.
.PP\nWith \\-\\-run, once the program has started, the exit status is the program's.
";

fn main() -> ExitCode {
    allocator::configure_system_allocator();
    let arguments = match arguments::expand_response_files(std::env::args_os()) {
        Ok(arguments) => arguments,
        Err(error) => return report_usage_error(&Vec::from_iter(std::env::args_os()), &error),
    };
    let cli = match parse_command_line(&arguments) {
        Ok(cli) => cli,
        Err(error) => return report_usage_error(&arguments, &error),
    };
    run_command(&cli).unwrap_or_else(|failure| {
        terminal::print_failure(cli.error_format, &failure);
        if failure.is_internal() { INTERNAL_ERROR_STATUS.into() } else { get_failure_status(!cli.diff.is_empty()) }
    })
}

/// Returns 2 for `--diff`, where 1 means that the files differ, as in `diff`; otherwise 1.
fn get_failure_status(is_diff: bool) -> ExitCode {
    ExitCode::from(if is_diff { 2 } else { 1 })
}

fn parse_command_line(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    let mut command = Cli::command();
    let normalised_arguments = arguments::normalise_arguments(&command, arguments)?;
    Cli::from_matches(&command.try_get_matches_from_mut(normalised_arguments)?)
}

/// Prints `error`, which may also be the text of `--help` or `--version`. `arguments` could not be parsed, so they are
/// searched for the options that affect error reporting.
fn report_usage_error(arguments: &[OsString], error: &clap::Error) -> ExitCode {
    if !error.use_stderr() {
        return if error.print().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    let options = Vec::from_iter(arguments::iter_options(arguments));
    let has_option = |name| options.iter().any(|argument| arguments::is_option(argument, name));
    let is_json = has_option("error-format=json")
        || options.array_windows().any(|&[name, value]| arguments::is_option(name, "error-format") && value == "json");
    terminal::print_usage_error(if is_json { ErrorFormat::Json } else { ErrorFormat::Human }, error);
    get_failure_status(has_option("diff"))
}

fn run_command(cli: &Cli) -> Result<ExitCode, Failure> {
    if let Some(path) = &cli.summary {
        inspection::print_summary(cli, path)?;
    } else if let [old, new] = &*cli.diff {
        return Ok(ExitCode::from(u8::from(!inspection::print_diff(cli, old, new)?)));
    } else if let Some(text) = cli.format_target_help()? {
        Destination::Stdout.write_output(|out| out.write_all(text.as_bytes()))?;
    } else if cli.man {
        Destination::Stdout.write_output(write_manual_page)?;
    } else if let Some(shell) = cli.completions {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "llc-rs", &mut script);
        Destination::Stdout.write_output(|out| out.write_all(&script))?;
    } else {
        compile_input(cli)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn write_manual_page(out: &mut dyn Write) -> io::Result<()> {
    clap_mangen::Man::new(Cli::command()).render(out)?;
    out.write_all(MANUAL_EXIT_STATUS_SECTION.as_bytes())
}

/// Exits the process on success, so it returns only on failure.
fn compile_input(cli: &Cli) -> Result<(), Failure> {
    let (format, destination) = (cli.get_output_format(), cli.get_destination());
    if format == Format::Object && destination.is_terminal() && !cli.force {
        return Err(Report::error("cannot write an object file to a terminal; specify an output file with `-o`").into());
    }
    let (exports, directory) = (cli.get_exports(), cli.get_compilation_directory());
    let assembler = SystemAssembler { program: cli.assembler.as_deref() };
    let mut options = cli.build_options(exports.as_deref(), &directory, &assembler)?;
    let jobserver = threads::connect_jobserver();
    let inputs = cli.get_input_paths().into_iter().map(InputFile::open_path).collect::<Result<Vec<_>, _>>()?;
    if !cli.run {
        inputs.iter().try_for_each(|input| destination.check_differs_from(&input.name, input.metadata.as_ref()))?;
        for path in &cli.linker_arguments {
            destination.check_differs_from(path.as_ref(), std::fs::metadata(path).ok().as_ref())?;
        }
    }
    let _threads = ThreadPoolGuard::start_pool(cli.threads, jobserver, inputs.iter().map(|input| input.len()).sum())?;

    terminal::install_panic_hook();
    let progress_bar = ProgressBar::new();
    let on_progress = |progress| progress_bar.update_progress(progress);
    if io::stderr().is_terminal() {
        options.on_progress = Some(&on_progress);
    }
    let names = Vec::from_iter(inputs.iter().map(|input| input.name.to_string_lossy()));
    let modules = Vec::from_iter(names.iter().zip(&inputs).map(|(name, bytes)| Input { name, bytes }));
    let result = llc_rs::compile_modules_with(&modules, &options, |compiled| {
        progress_bar.clear();
        emit_results(cli, compiled, &inputs, &destination)?;
        signals::release_tokens();
        // Exit without running destructors: freeing the module would take longer than writing it.
        std::process::exit(0)
    });
    progress_bar.clear();
    // Errors in the contents of a file that changed are meaningless.
    input::check_inputs_unchanged(&inputs)?;
    result?
}

fn emit_results(
    cli: &Cli,
    mut compiled: Compiled,
    inputs: &[InputFile],
    destination: &Destination,
) -> Result<(), Failure> {
    input::check_inputs_unchanged(inputs)?;
    terminal::print_log(&compiled.optimiser_log);
    terminal::print_reports(cli.error_format, &compiled.warnings);
    let (start, linker) = (Instant::now(), cli.get_linker());
    let mut program = None;
    if let Some(linker) = &linker {
        signals::release_tokens();
        let (file, warnings) = linker.link_module(&compiled)?;
        terminal::print_reports(cli.error_format, &warnings);
        if cli.run {
            program = Some(file);
        } else {
            destination.write_executable(file)?;
        }
    } else if cli.get_output_format() != Format::Nothing {
        destination.write_output(|out| compiled.write_to(out))?;
    }
    if cli.time_passes {
        compiled.timings.push((if linker.is_some() { "link" } else { "write" }, start.elapsed()));
        terminal::print_timings(&compiled.timings);
    }
    program.map_or(Ok(()), |file| {
        Err(link::execute_program(&file, compiled.get_architecture(), &cli.get_input_name(), &cli.program_arguments))
    })
}
