//! Parses target triples and selects a module's target and data layout.

use llc_ir::{Diagnostic, Position, Result, TargetInfo};

use crate::ReadOptions;

/// Operating systems, environments and object formats whose objects or ABI are not supported.
#[rustfmt::skip]
const UNSUPPORTED_COMPONENTS: &[&str] = &[
    "aix", "apple", "bridgeos", "coff", "cygnus", "cygwin", "darwin", "dragonfly", "driverkit",
    "fuchsia", "gnu_ilp32", "gnux32", "haiku", "hermit", "ilp32", "illumos", "ios", "kfreebsd", "macho", "macos",
    "mingw", "msvc", "muslx32", "nacl", "pauthtest", "ps4", "ps5", "solaris", "tvos", "uefi",
    "visionos", "watchos", "win32", "windows", "xcoff", "xros",
];

/// Returns the element of `targets` that `triple` names, or `None` if its architecture is unspecified, which selects
/// the host. Any other triple is an error.
pub fn parse_triple(triple: &str, targets: &[&'static TargetInfo]) -> Result<Option<&'static TargetInfo>> {
    let mut components = triple.split('-');
    let create_unsupported_error = |component: &str| {
        let triples: Vec<&str> = targets.iter().map(|target| target.gnu_triple).collect();
        Diagnostic::new_unsupported(
            Position::NONE,
            format!("unsupported component `{component}` in target triple `{triple}`"),
        )
        .with_help(format!("supported targets are {}; `-mtriple` overrides the module triple", triples.join(" and ")))
    };
    let target = match components.next().unwrap_or_default() {
        "" | "unknown" => None,
        name => {
            let target = targets.iter().find(|target| target.triple_names.contains(&name));
            Some(*target.ok_or_else(|| create_unsupported_error(name))?)
        }
    };
    match components.find(|component| UNSUPPORTED_COMPONENTS.iter().any(|prefix| component.starts_with(prefix))) {
        Some(component) => Err(create_unsupported_error(component)),
        None => Ok(target),
    }
}

/// Returns the element of `targets` that has the host's architecture.
pub fn find_host_target(targets: &[&'static TargetInfo]) -> Option<&'static TargetInfo> {
    parse_triple(std::env::consts::ARCH, targets).ok().flatten()
}

/// A module's `target triple`.
#[derive(Clone, Default)]
pub struct Triple {
    pub text: String,
    pub position: Position,
}

/// Returns `options.target`, or else the target that `triples` agree on, or else the host.
pub fn select_target(options: &ReadOptions, triples: &[Triple]) -> Result<&'static TargetInfo> {
    if let Some(requested) = options.target {
        return Ok(requested);
    }
    let mut declared: Option<(&TargetInfo, &Triple)> = None;
    for triple in triples {
        let target = parse_triple(&triple.text, options.supported_targets)
            .map_err(|error| Box::new(Diagnostic { position: triple.position, ..*error }))?;
        if let Some(target) = target
            && let (first_target, first) = *declared.get_or_insert((target, triple))
            && first_target != target
        {
            let message = format!("cannot link a module for `{}` with one for `{}`", triple.text, first.text);
            return Err(
                Diagnostic::new_invalid(triple.position, message).with_label(first.position, "the other triple")
            );
        }
    }
    declared.map(|(target, _)| target).or_else(|| find_host_target(options.supported_targets)).ok_or_else(|| {
        let message = format!("unsupported host architecture `{}`: specify `-mtriple`", std::env::consts::ARCH);
        Diagnostic::new_unsupported(Position::NONE, message)
    })
}
