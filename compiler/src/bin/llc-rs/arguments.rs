//! Normalises llc's option syntax to the syntax that clap parses.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use clap::error::ErrorKind;
use clap::{Command, Error};

use crate::compatibility_flags;

/// Maximum number of response files per invocation, which bounds recursive inclusion.
const MAX_RESPONSE_FILES: usize = 256;

/// Returns the arguments before `--`.
pub fn iter_options(arguments: &[OsString]) -> impl Iterator<Item = &OsString> {
    arguments.iter().take_while(|&argument| argument != "--")
}

/// Whether `argument` is `-NAME` or `--NAME`.
pub fn is_option(argument: &OsStr, name: &str) -> bool {
    argument.to_str().and_then(|text| text.strip_prefix("--").or(text.strip_prefix('-'))) == Some(name)
}

fn has_run_option(arguments: &[OsString]) -> bool {
    iter_options(arguments).any(|argument| is_option(argument, "run"))
}

pub fn create_error(message: String) -> Error {
    Error::raw(ErrorKind::InvalidValue, message + "\n")
}

/// clap's own suggestions include names that are only loosely similar, such as another of llc's `-enable-` flags.
fn create_unknown_option_error(command: &Command, name: &str) -> Error {
    let options =
        command.get_arguments().filter(|definition| !definition.is_hide_set()).filter_map(clap::Arg::get_long);
    let candidates = options.chain(compatibility_flags::iter_flag_names().map(|name| name as &str));
    let help = match llc_ir::suggest::find_nearest_name(name.as_bytes(), candidates) {
        Some(candidate) => format!("did you mean `--{candidate}`?"),
        None => "`--help` lists the options".into(),
    };
    create_error(format!("unknown option `--{name}`; {help}"))
}

/// Prefixes long options with two dashes, and removes llc flags that have no effect.
pub fn normalise_arguments(command: &Command, arguments: &[OsString]) -> Result<Vec<OsString>, Error> {
    let is_running = has_run_option(arguments);
    let mut arguments = arguments.iter().cloned();
    let mut normalised = Vec::from_iter(arguments.next());
    while let Some(argument) = arguments.next() {
        if argument == "--" {
            if is_running {
                normalised.extend(arguments.map(|value| OsString::from_iter(["--program-argument=".into(), value])));
            } else {
                normalised.extend([argument].into_iter().chain(arguments));
            }
            break;
        }
        let Some(option) = argument.as_bytes().strip_prefix(b"-").filter(|option| !option.is_empty()) else {
            normalised.push(argument);
            continue;
        };
        if option.starts_with(b"Wl,") {
            normalised.push(OsString::from_iter(["--linker-option=".into(), argument]));
            continue;
        }
        let has_one_dash = !option.starts_with(b"-");
        let option = option.strip_prefix(b"-").unwrap_or(option);
        let text = String::from_utf8_lossy(option);
        let (name, value) = text.split_once('=').map_or((&*text, None), |(name, value)| (name, Some(value)));
        if let Some(flag) = compatibility_flags::find_flag(name) {
            let separate_value = (value.is_none() && flag.takes_value()).then(|| arguments.next()).flatten();
            flag.check_value(name, value.or(separate_value.as_deref().and_then(OsStr::to_str)))
                .map_err(create_error)?;
            continue;
        }
        let known_option = command.get_arguments().find(|definition| {
            definition.get_long_and_visible_aliases().is_some_and(|names| names.contains(&name))
                || definition.get_short().is_some_and(|letter| name.chars().eq([letter]))
        });
        let is_short = name.len() == 1 || known_option.is_none() && has_attached_value(name, has_one_dash);
        if !is_short && known_option.is_none() && !matches!(name, "help" | "version") {
            return Err(create_unknown_option_error(command, name));
        }
        normalised.push(OsString::from_vec([if is_short { "-" } else { "--" }.as_bytes(), option].concat()));
        if value.is_none() && known_option.is_some_and(|known_option| known_option.is_allow_hyphen_values_set()) {
            normalised.extend(arguments.next());
        }
    }
    Ok(normalised)
}

/// Whether `name` is a short option with an attached value, as in `-O2`, `-j4`, `-lm` and `-oout.o`.
fn has_attached_value(name: &str, has_one_dash: bool) -> bool {
    match name.as_bytes() {
        [b'O', _] => true,
        [b'l' | b'L', ..] => has_one_dash,
        [b'j', count @ ..] => count.iter().all(u8::is_ascii_digit),
        [b'o', path @ ..] => path.contains(&b'.') || path.contains(&b'/'),
        _ => false,
    }
}

/// Replaces each `@FILE` with the arguments in that file. The arguments of a program that `--run` starts are kept.
pub fn expand_response_files(arguments: impl Iterator<Item = OsString>) -> Result<Vec<OsString>, Error> {
    let mut pending: Vec<OsString> = arguments.collect();
    pending.reverse();
    let (mut expanded, mut file_count) = (Vec::from_iter(pending.pop()), 0);
    while let Some(argument) = pending.pop() {
        if argument == "--" && has_run_option(&expanded) {
            expanded.extend([argument].into_iter().chain(pending.into_iter().rev()));
            break;
        }
        let Some(path) = argument.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes) else {
            expanded.push(argument);
            continue;
        };
        file_count += 1;
        if file_count > MAX_RESPONSE_FILES {
            return Err(create_error(format!(
                "more than {MAX_RESPONSE_FILES} response files; `{}` may include itself recursively",
                path.display()
            )));
        }
        let mut text = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| std::io::copy(&mut encoding_rs_io::DecodeReaderBytes::new(file), &mut text))
            .map_err(|error| create_error(format!("cannot read `{}`: {error}", path.display())))?;
        let lines = text.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        let text = Vec::from_iter(lines.flat_map(|line| line.split(|&byte| byte == b'\r'))).join(&b'\n');
        let file_arguments = shlex::bytes::split(&text)
            .ok_or_else(|| create_error(format!("unterminated quote in response file `{}`", path.display())))?;
        pending.extend(file_arguments.into_iter().rev().map(OsString::from_vec));
    }
    Ok(expanded)
}
