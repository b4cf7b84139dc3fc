//! User-facing diagnostics with file, line and column.

use std::fmt;

use anstyle::{AnsiColor, Style};
use llc_ir::{Diagnostic, MAX_DIAGNOSTIC_COUNT, Position, escape_unprintable, is_unprintable};
use serde::Serialize;

use crate::inputs::SourceMap;

/// Maximum number of bytes of the source line shown on each side of the location.
const MAX_CONTEXT_BYTES: usize = 80;

/// A compilation error: the diagnostics of a module that failed to compile.
#[derive(Clone, Debug)]
pub struct Failure {
    /// At least one error, and any warnings, in source order.
    pub reports: Vec<Report>,
    /// The number of errors omitted from `reports`. Compilation stops early, so this is a lower bound.
    pub omitted: usize,
}

/// One error or warning. `Display` uses the conventional compiler format; the alternate form, `{:#}`, adds ANSI
/// colours.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The diagnostic category: warning, invalid input, unsupported feature or internal error.
    pub severity: Severity,
    /// A one-line description of the problem.
    pub message: String,
    /// The input name; empty if the error is not in the input.
    pub file: String,
    /// `None` for bitcode input and for errors in the options.
    pub location: Option<Location>,
    /// The function or variable that was being compiled.
    pub global: Option<String>,
    /// Related source locations.
    pub labels: Vec<Label>,
    /// A suggested fix.
    pub help: Option<String>,
}

/// The category of a [`Report`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The diagnostic does not prevent compilation.
    Warning,
    /// The input or an option is invalid.
    Error,
    /// The input is valid, but uses an unsupported feature or exceeds an implementation limit.
    Unsupported,
    /// A bug in llc-rs.
    Internal,
}

/// A secondary source location of a [`Report`], such as a definition.
#[derive(Clone, Debug, Serialize)]
pub struct Label {
    /// The note shown at `location`.
    pub message: String,
    /// The name of the input that contains `location`.
    pub file: String,
    /// The source location that `message` refers to.
    pub location: Location,
}

/// A source location in the input.
#[derive(Clone, Debug, Serialize)]
pub struct Location {
    /// 1-based line number.
    pub line: usize,
    /// 1-based column, in characters.
    pub column: usize,
    /// The text of the line before the location, truncated if it is long.
    pub before: String,
    /// The text of the line from the location, truncated if it is long.
    pub after: String,
}

impl Failure {
    pub(crate) fn new(sources: &SourceMap, diagnostics: Vec<Diagnostic>) -> Self {
        let (reports, omitted) = build_reports(sources, diagnostics);
        Self { reports, omitted }
    }

    pub(crate) fn without_source(error: Diagnostic) -> Self {
        Self::new(&SourceMap::default(), vec![error])
    }

    /// Whether any report is an internal compiler error.
    pub fn is_internal(&self) -> bool {
        self.reports.iter().any(|report| report.severity == Severity::Internal)
    }
}

impl From<Report> for Failure {
    fn from(report: Report) -> Self {
        Self { reports: vec![report], omitted: 0 }
    }
}

impl std::error::Error for Failure {}

/// Converts `diagnostics` to reports in source order, up to the reporting limit. Also returns the omitted error count.
pub(crate) fn build_reports(sources: &SourceMap, mut diagnostics: Vec<Diagnostic>) -> (Vec<Report>, usize) {
    let additional_diagnostics: Vec<_> =
        diagnostics.iter_mut().flat_map(|diagnostic| std::mem::take(&mut diagnostic.additional_errors)).collect();
    diagnostics.extend(additional_diagnostics);
    diagnostics.sort_by_key(|diagnostic| diagnostic.position);
    // An error in a function is reported again at each call site where the function is inlined.
    diagnostics.dedup_by(|next, last| {
        (next.position, &next.message) == (last.position, &last.message)
            && (sources.resolve_position(next.position).1 != Position::NONE || next.global == last.global)
    });
    let (mut error_count, mut warning_count) = (0usize, 0);
    diagnostics.retain(|diagnostic| {
        let count =
            if diagnostic.severity == llc_ir::Severity::Warning { &mut warning_count } else { &mut error_count };
        *count += 1;
        *count <= MAX_DIAGNOSTIC_COUNT
    });
    let reports = diagnostics.into_iter().map(|diagnostic| Report::new(sources, diagnostic));
    (reports.collect(), error_count.saturating_sub(MAX_DIAGNOSTIC_COUNT))
}

impl Report {
    /// Creates an error with no source location.
    pub fn error(message: impl Into<String>) -> Self {
        Self::new(&SourceMap::default(), *Diagnostic::new_invalid(Position::NONE, message))
    }

    fn new(sources: &SourceMap, diagnostic: Diagnostic) -> Self {
        let Diagnostic { severity, position, message, labels, mut help, global, additional_errors: _ } = diagnostic;
        let (input, position) = sources.resolve_position(position);
        let severity = match severity {
            llc_ir::Severity::Warning => Severity::Warning,
            llc_ir::Severity::Invalid => Severity::Error,
            llc_ir::Severity::Unsupported => Severity::Unsupported,
            llc_ir::Severity::Internal => Severity::Internal,
        };
        if severity == Severity::Internal {
            help = Some("this is a bug in llc-rs, not in your input; please report it, with the input".into());
        } else if severity == Severity::Error {
            help = llc_reader::describe_newer_producer(input.bytes).or(help);
        }
        let mut located_labels = Vec::new();
        for (position, message) in labels {
            let (label_input, position) = sources.resolve_position(position);
            let file = label_input.name;
            match Location::new(label_input.bytes, position) {
                Some(location) => located_labels.push(Label { message, file: file.into(), location }),
                // Bitcode has no lines to quote.
                None if !file.is_empty() && file != input.name => {
                    help = Some(format!("{message}: {file}{}", help.map_or_default(|help| format!("; {help}"))));
                }
                None => {}
            }
        }
        let location = Location::new(input.bytes, position);
        Self { severity, message, file: input.name.into(), location, global, labels: located_labels, help }
    }

    fn write_line(
        out: &mut fmt::Formatter,
        file: &str,
        location: Option<&Location>,
        kind: &str,
        text: &str,
    ) -> fmt::Result {
        let colour = match kind {
            "warning" => AnsiColor::Magenta,
            "note" => AnsiColor::Cyan,
            _ => AnsiColor::Red,
        };
        let (bold, colour) = (resolve_style(out, Style::new()), resolve_style(out, colour.on_default()));
        let file = escape_unprintable(if file.is_empty() { "llc-rs" } else { file });
        let line_and_column =
            location.map_or(String::new(), |location| format!(":{}:{}", location.line, location.column));
        writeln!(
            out,
            "{bold}{file}{line_and_column}:{bold:#} {colour}{kind}:{colour:#} {bold}{}{bold:#}",
            escape_unprintable(text)
        )?;
        if let Some(Location { before, after, .. }) = location {
            let indent: String = before.chars().map(|character| if character == '\t' { '\t' } else { ' ' }).collect();
            let caret = resolve_style(out, AnsiColor::Green.on_default());
            writeln!(out, "{}{}\n{indent}{caret}^{caret:#}", sanitise_source(before), sanitise_source(after))?;
        }
        Ok(())
    }
}

fn resolve_style(out: &fmt::Formatter, base_style: Style) -> Style {
    if out.alternate() { base_style.bold() } else { Style::new() }
}

/// Replaces each unprintable character of a source line with one character, so that the caret stays aligned.
fn sanitise_source(text: &str) -> String {
    text.replace(is_unprintable, "\u{fffd}")
}

impl Location {
    fn new(input: &[u8], position: Position) -> Option<Self> {
        let (head, tail) = input.split_at_checked(position.get_offset()?)?;
        let before = &head[memchr::memrchr(b'\n', head).map_or(0, |end| end + 1)..];
        let after = tail[..memchr::memchr(b'\n', tail).unwrap_or(tail.len())].trim_ascii_end();
        let get_ellipsis = |text: &[u8]| if text.len() > MAX_CONTEXT_BYTES { "..." } else { "" };
        let decode_text = String::from_utf8_lossy;
        Some(Self {
            line: 1 + memchr::memchr_iter(b'\n', head).count(),
            column: 1 + decode_text(before).chars().count(),
            before: format!(
                "{}{}",
                get_ellipsis(before),
                decode_text(&before[before.len().saturating_sub(MAX_CONTEXT_BYTES)..])
            ),
            after: format!("{}{}", decode_text(&after[..after.len().min(MAX_CONTEXT_BYTES)]), get_ellipsis(after)),
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let kind = match self.severity {
            Severity::Warning => "warning",
            Severity::Error | Severity::Unsupported => "error",
            Severity::Internal => "internal error",
        };
        Self::write_line(out, &self.file, self.location.as_ref(), kind, &self.message)?;
        for label in &self.labels {
            Self::write_line(out, &label.file, Some(&label.location), "note", &label.message)?;
        }
        let accent = resolve_style(out, AnsiColor::Cyan.on_default());
        if let Some(global) = self.global.as_ref().filter(|global| !self.message.starts_with(*global)) {
            writeln!(out, "{accent}note:{accent:#} in {}", escape_unprintable(global))?;
        }
        self.help.iter().try_for_each(|help| writeln!(out, "{accent}help:{accent:#} {}", escape_unprintable(help)))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.reports.iter().try_for_each(|report| report.fmt(out))?;
        if self.omitted > 0 { writeln!(out, "note: further errors are not shown") } else { Ok(()) }
    }
}
