//! Reports the calls of `"dontcall-error"` and `"dontcall-warn"` functions that remain after optimisation.

use llc_ir::{Body, Diagnostic, GlobalId, Module, Result, Severity};
use rustc_hash::FxHashMap;

/// The severity and message for each function that must not be called.
pub(crate) struct ForbiddenCalls(FxHashMap<GlobalId, (Severity, String)>);

impl ForbiddenCalls {
    pub fn new(module: &Module) -> Self {
        let entries = module.globals.iter().filter_map(|(id, global)| {
            let mut attributes =
                [("dontcall-error", Severity::Invalid), ("dontcall-warn", Severity::Warning)].into_iter();
            attributes.find_map(|(key, severity)| {
                let note = global.attributes.get_string(key)?;
                let separator = if note.is_empty() { "" } else { ": " };
                Some((
                    id,
                    (
                        severity,
                        format!("call of {}, which is marked \"{key}\"{separator}{note}", global.get_display_name()),
                    ),
                ))
            })
        });
        Self(entries.collect())
    }

    /// Returns the first error in `body`, or else adds the warnings to `body`.
    pub fn check_body(&self, body: &mut Body) -> Result<()> {
        let mut warnings = Vec::new();
        for &inst in body.blocks.values().take_while(|_| !self.0.is_empty()).flat_map(|block| &block.insts) {
            if let Some((severity, message)) = body.get_direct_callee(inst).and_then(|callee| self.0.get(&callee)) {
                let diagnostic = Diagnostic::new(*severity, body[inst].position, message);
                if *severity != Severity::Warning {
                    return Err(diagnostic);
                }
                warnings.push(*diagnostic);
            }
        }
        body.warnings.append(&mut warnings);
        Ok(())
    }
}
