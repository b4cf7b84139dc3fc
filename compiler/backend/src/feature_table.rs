//! The CPUs and features of one architecture.

use llc_ir::suggest::with_suggestion;
use llc_ir::{Diagnostic, Position, Result};

/// A backend's features and CPUs, by their LLVM names. Lists are space-separated.
pub struct FeatureTable {
    /// The target triple that is passed to Cranelift.
    pub triple: &'static str,
    /// Every feature that llc knows, including those that only tune it. Line breaks also separate these names.
    pub feature_names: &'static str,
    /// The features that every CPU has.
    pub baseline: &'static str,
    /// Pairs of a CPU name list and its feature list. A feature list may name another CPU to inherit its features.
    pub cpus: &'static [(&'static str, &'static str)],
    /// Pairs of a feature and the features that it implies.
    pub implied: &'static [(&'static str, &'static str)],
    /// Pairs of a feature and the corresponding Cranelift setting.
    pub settings: &'static [(&'static str, &'static str)],
    /// Returns the host CPU's features, or `None` if the host architecture differs from the target's.
    pub detect_host_features: fn() -> Option<Vec<&'static str>>,
}

impl FeatureTable {
    pub fn iter_cpu_names(&self) -> impl Iterator<Item = &'static str> {
        self.cpus.iter().flat_map(|entry| entry.0.split(' ')).chain(["native"])
    }

    pub fn iter_feature_names(&self) -> impl Iterator<Item = &'static str> {
        self.feature_names.split_whitespace()
    }

    pub(crate) fn check_cpu(&self, cpu: &str) -> Result<()> {
        if cpu.is_empty() || self.iter_cpu_names().any(|name| name == cpu) {
            return Ok(());
        }
        let error = Diagnostic::new_invalid(Position::NONE, format!("unknown CPU `{cpu}` for this target"));
        Err(with_suggestion(error.with_help("`-mcpu=help` lists the CPUs"), "", cpu.as_bytes(), self.iter_cpu_names()))
    }

    /// Yields a warning for each unknown feature in the value of `-mattr`. As in llc, such a feature is ignored.
    pub fn check_features(&self, features: &str) -> impl Iterator<Item = Diagnostic> {
        let names = features.split(',').map(|item| item.trim_start_matches(['+', '-']));
        names.filter(|&name| !name.is_empty() && self.iter_feature_names().all(|known| known != name)).map(|name| {
            let warning =
                Diagnostic::new_warning(Position::NONE, format!("ignoring unknown feature `{name}` for this target"));
            *with_suggestion(
                warning.with_help("`-mattr=help` lists the features"),
                "",
                name.as_bytes(),
                self.iter_feature_names(),
            )
        })
    }

    pub(crate) fn find_cpu_features(&self, cpu: &str) -> Option<&'static str> {
        self.cpus.iter().find(|entry| entry.0.split(' ').any(|name| name == cpu)).map(|entry| entry.1)
    }

    pub(crate) fn get_host_features(&self) -> Result<Vec<&'static str>, String> {
        (self.detect_host_features)()
            .ok_or_else(|| "the CPU `native` requires the host architecture to match the target".into())
    }
}
