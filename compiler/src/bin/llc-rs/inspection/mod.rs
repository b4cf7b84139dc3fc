//! Implements `--summary` and `--diff`.

mod json;
mod operand;

use std::fmt::Display;
use std::io::{BufWriter, Write};
use std::path::Path;

use llc_rs::inspect::{Detail, MemberDifference, SummarySet, demangle_text, format_differences};
use llc_rs::{Failure, Report, Severity};

use self::operand::Operand;
use crate::cli::Cli;
use crate::threads::{self, ThreadPoolGuard};
use crate::{input, terminal};

pub fn print_summary(cli: &Cli, path: &Path) -> Result<(), Failure> {
    let ([operand], _threads) = open_operands(cli, [path])?;
    let summary = operand.build_summary(cli.get_summary_detail(), &|_| true);
    input::check_inputs_unchanged(&operand.files)?;
    let summary = apply_name_options(cli, summary?, cli.demangle);
    write_output(cli, &summary, || json::format_summary(&summary))?;
    std::mem::forget(summary); // Freeing every property would take as long as printing it.
    Ok(())
}

/// Prints the differences between `old` and `new`. Returns `true` if there are none.
pub fn print_diff(cli: &Cli, old: &Path, new: &Path) -> Result<bool, Failure> {
    let (operands, _threads) = open_operands(cli, [old, new])?;
    let detail = resolve_detail(cli, &operands)?;
    let differences = compare_operands(cli, &operands, detail, &|_| true);
    input::check_inputs_unchanged(operands.iter().flat_map(|operand| &operand.files))?;
    let differences = differences?;
    write_output(cli, &format_differences(&differences), || json::format_differences(&differences))?;
    if differences.is_empty() && !detail.code && has_code_differences(cli, &operands) {
        let note = Report::error("only machine code or private data differs; `--with-code` shows it");
        terminal::print_reports(cli.error_format, &[Report { severity: Severity::Warning, ..note }]);
    }
    Ok(differences.is_empty())
}

fn open_operands<const N: usize>(cli: &Cli, paths: [&Path; N]) -> Result<([Operand; N], ThreadPoolGuard), Failure> {
    let (jobserver, destination) = (threads::connect_jobserver(), cli.get_destination());
    let operands: Vec<_> = paths.iter().map(|path| Operand::open_path(path, &destination)).collect::<Result<_, _>>()?;
    let input_size = operands.iter().flat_map(|operand| &operand.files).map(|file| file.len()).sum();
    let threads = ThreadPoolGuard::start_pool(cli.threads, jobserver, input_size)?;
    Ok((operands.try_into().ok().expect("each path gives one operand"), threads))
}

/// Returns the detail that the options request, extended to that of any saved summary.
fn resolve_detail(cli: &Cli, operands: &[Operand]) -> Result<Detail, Failure> {
    let saved_details =
        Vec::from_iter(operands.iter().filter_map(|operand| Some((operand, operand.saved.as_ref()?.infer_detail()))));
    let Detail { code, layout } = cli.get_summary_detail();
    let mut flags = [("--with-code", code), ("--with-layout", layout)];
    for (index, (option, is_enabled)) in flags.iter_mut().enumerate() {
        *is_enabled |= saved_details.iter().any(|entry| entry.1[index] == Some(true));
        if *is_enabled && let Some((operand, _)) = saved_details.iter().find(|entry| entry.1[index] == Some(false)) {
            let path = operand.path.display();
            return Err(
                Report::error(format!("the comparison uses `{option}`, but `{path}` was saved without it")).into()
            );
        }
    }
    Ok(Detail { code: flags[0].1, layout: flags[1].1 })
}

fn compare_operands(
    cli: &Cli,
    [old, new]: &[Operand; 2],
    detail: Detail,
    includes_member: &(dyn Fn(&str) -> bool + Sync),
) -> Result<Vec<MemberDifference>, Failure> {
    // Mangled names are more distinct, but a saved summary may have only demangled ones.
    let compares_demangled = cli.demangle && (old.saved.is_some() || new.saved.is_some());
    let summarise = |operand: &Operand| {
        operand
            .build_summary(detail, includes_member)
            .map(|summary| apply_name_options(cli, summary, compares_demangled))
    };
    let (old, new) = rayon::join(|| summarise(old), || summarise(new));
    let summaries = [old?, new?];
    let mut differences = summaries[0].find_differences(&summaries[1]);
    std::mem::forget(summaries);
    if cli.demangle {
        differences.iter_mut().for_each(MemberDifference::demangle_names);
    }
    Ok(differences)
}

fn has_code_differences(cli: &Cli, operands: &[Operand; 2]) -> bool {
    let changed_members = operands[0].find_changed_members(&operands[1]);
    let (detail, includes_member) = (Detail { code: true, layout: false }, |path: &str| changed_members.contains(path));
    !changed_members.is_empty()
        && compare_operands(cli, operands, detail, &includes_member).is_ok_and(|differences| !differences.is_empty())
}

/// Applies `--ignore`, and then demangles the names if `demangles` is set.
fn apply_name_options(cli: &Cli, mut summary: SummarySet, demangles: bool) -> SummarySet {
    let matches_pattern = |name: &str| cli.ignore.iter().any(|pattern| pattern.matches(name));
    if !cli.ignore.is_empty() {
        summary.remove_names(|name| matches_pattern(name) || cli.demangle && matches_pattern(&demangle_text(name)));
    }
    if demangles {
        summary.demangle_names();
    }
    summary
}

fn write_output(cli: &Cli, text: &dyn Display, format_json: impl FnOnce() -> String) -> Result<(), Failure> {
    cli.get_destination().write_output(|out| {
        let mut out = BufWriter::with_capacity(64 << 10, out);
        if cli.json { writeln!(out, "{}", format_json()) } else { write!(out, "{text}") }?;
        out.flush()
    })
}
