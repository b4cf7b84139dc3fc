//! Output to standard error. Write errors are ignored, because they cannot be reported.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use llc_rs::{Failure, Progress, Report};

use crate::cli::ErrorFormat;

/// Suppresses the default panic message unless `RUST_BACKTRACE` is set, because the library reports panics as internal
/// errors.
pub fn install_panic_hook() {
    let default_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if std::env::var_os("RUST_BACKTRACE").is_some() {
            default_hook(panic);
        } else if let Some(location) = panic.location() {
            PANIC_LOCATION.get_or_init(|| location.to_string());
        }
    }));
}

static PANIC_LOCATION: OnceLock<String> = OnceLock::new();

pub fn print_failure(format: ErrorFormat, failure: &Failure) {
    match format {
        ErrorFormat::Human => {
            let location =
                PANIC_LOCATION.get().map_or(String::new(), |location| format!("note: panicked at {location}\n"));
            write_stderr(&(format_diagnostic(failure) + &location));
        }
        ErrorFormat::Json => print_reports(format, &failure.reports),
    }
}

pub fn print_reports(format: ErrorFormat, reports: &[Report]) {
    for report in reports {
        let text = match format {
            ErrorFormat::Human => format_diagnostic(report),
            ErrorFormat::Json => {
                escape_json(&serde_json::to_string(report).expect("a report is serialisable as JSON")) + "\n"
            }
        };
        write_stderr(&text);
    }
}

/// Escapes the unprintable characters that JSON permits in strings, such as bidirectional controls.
pub fn escape_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            _ if character != '\n' && llc_ir::is_unprintable(character) => {
                escaped += &format!("\\u{:04x}", u32::from(character))
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Prints an error in the command line. clap's text has paragraphs for the message, any tip, and the usage.
pub fn print_usage_error(format: ErrorFormat, error: &clap::Error) {
    let text = error.render().to_string();
    if format == ErrorFormat::Human
        && !text.contains(|character| character != '\n' && llc_ir::is_unprintable(character))
    {
        _ = error.print();
        return;
    }
    let mut paragraphs = text.split("\n\n").map(|paragraph| Vec::from_iter(paragraph.split_whitespace()).join(" "));
    let message = paragraphs.next().unwrap_or_default();
    let help = paragraphs.find_map(|paragraph| paragraph.strip_prefix("tip: ").map(String::from));
    print_reports(format, &[Report { help, ..Report::error(message.trim_start_matches("error: ")) }]);
}

fn format_diagnostic(message: &impl Display) -> String {
    let is_plain = anstream::AutoStream::choice(&io::stderr()) == anstream::ColorChoice::Never;
    if is_plain { format!("{message}") } else { format!("{message:#}") }
}

/// Uses a single write, so that `text` is not interleaved with the output of a parallel build.
fn write_stderr(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

pub fn print_log(log: &str) {
    _ = io::stderr().write_all(log.as_bytes());
}

pub fn print_timings(timings: &[(&str, Duration)]) {
    let total = timings.iter().filter(|timing| !timing.0.starts_with(' ')).map(|timing| timing.1).sum();
    for (phase, time) in timings.iter().chain(&[("total", total)]) {
        _ = writeln!(io::stderr(), "{:10.3} ms  {phase}", time.as_secs_f64() * 1e3);
    }
}

/// A progress bar that is first drawn after `INITIAL_DELAY_MS` milliseconds.
pub struct ProgressBar {
    start: Instant,
    /// Time of the next redraw, in milliseconds since `start`.
    next_redraw_ms: AtomicU64,
}

impl ProgressBar {
    const INITIAL_DELAY_MS: u64 = 1500;
    const REDRAW_INTERVAL_MS: u64 = 100;
    const WIDTH: usize = 40;

    pub fn new() -> Self {
        Self { start: Instant::now(), next_redraw_ms: Self::INITIAL_DELAY_MS.into() }
    }

    pub fn update_progress(&self, Progress { done, total }: Progress) {
        let now = self.start.elapsed().as_millis() as u64;
        if self
            .next_redraw_ms
            .try_update(Relaxed, Relaxed, |deadline| (now >= deadline).then_some(now + Self::REDRAW_INTERVAL_MS))
            .is_ok()
        {
            let bar = "=".repeat((done * Self::WIDTH as u64 / total) as usize);
            let frame = format!("\rCompiling [{bar:0$}] {1:3}%", Self::WIDTH, done * 100 / total);
            write_stderr(&frame);
        }
    }

    pub fn clear(&self) {
        if self.next_redraw_ms.swap(Self::INITIAL_DELAY_MS, Relaxed) != Self::INITIAL_DELAY_MS {
            _ = write!(io::stderr(), "\r{:1$}\r", "", Self::WIDTH + 20);
        }
    }
}
