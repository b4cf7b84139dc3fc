//! The function entry and exit instrumentation for `-pg` and `-finstrument-functions-after-inlining`.

use llc_ir::Type;

use super::Translator;
use crate::legalise::Val;

pub(super) const ENTRY_HOOK_ATTRIBUTE: &str = "instrument-function-entry-inlined";
pub(super) const EXIT_HOOK_ATTRIBUTE: &str = "instrument-function-exit-inlined";

impl Translator<'_> {
    /// Emits a call to the function named by `attribute`, if the attribute is present.
    pub(super) fn lower_profiling_hook(&mut self, attribute: &str) {
        let Some(name) = self.global.attributes.get_string(attribute) else { return };
        // The `\x01` prefix suppresses name mangling.
        let name = name.strip_prefix('\x01').unwrap_or(name);
        let is_mcount = matches!(name, "mcount" | ".mcount" | "_mcount" | "__mcount" | "__cyg_profile_func_enter_bare");
        let arguments = match name {
            "__cyg_profile_func_enter" | "__cyg_profile_func_exit" => {
                vec![self.lower_global_address(self.id, 0), self.lower_return_address(0)]
            }
            _ if is_mcount && self.legaliser.builder.subtarget.passes_return_address_to_mcount => {
                vec![self.lower_return_address(0)]
            }
            _ if is_mcount => Vec::new(),
            _ => {
                return self.legaliser.builder.report_unsupported(format!(
                    "unknown instrumentation function `{}` in attribute \"{attribute}\"",
                    name.escape_debug()
                ));
            }
        };
        self.legaliser.builder.frame.uses_frame_pointer = true;
        let arguments: Vec<_> = arguments.into_iter().map(|pointer| Val::from_part(Type::PTR, pointer)).collect();
        self.legaliser.emit_libcall(name.to_owned(), &arguments, Type::VOID);
    }
}
