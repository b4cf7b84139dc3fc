//! Rejects a module that requests a sanitizer but was not instrumented. An LLVM pass inserts the checks, so compiling
//! such a module would silently omit them.

use llc_ir::{Diagnostic, FunctionFlags, Module, Result};

/// Each attribute, its name after `sanitize_`, and the prefixes of runtime symbols that only its pass references.
const SANITIZERS: [(FunctionFlags, &str, &[&str]); 7] = [
    (FunctionFlags::SANITIZE_ADDRESS, "address", &["__asan_init", "__asan_report_load", "__asan_report_store"]),
    (FunctionFlags::SANITIZE_HWADDRESS, "hwaddress", &["__hwasan_init", "__hwasan_tls", "__hwasan_load"]),
    (FunctionFlags::SANITIZE_MEMORY, "memory", &["__msan_init", "__msan_get_context_state"]),
    (FunctionFlags::SANITIZE_THREAD, "thread", &["__tsan_init"]),
    (FunctionFlags::SANITIZE_TYPE, "type", &["__tysan_init"]),
    (FunctionFlags::SANITIZE_NUMERICAL_STABILITY, "numerical_stability", &["__nsan_init"]),
    (FunctionFlags::SANITIZE_REALTIME, "realtime", &["__rtsan_ensure_initialized", "__rtsan_realtime_enter"]),
];

pub fn check_instrumentation(module: &Module) -> Result<()> {
    let definitions = || module.globals.values().filter(|global| global.is_definition);
    let requested_flags: FunctionFlags = definitions().map(|global| global.attributes.flags).collect();
    for (flag, name, runtime_prefixes) in SANITIZERS.into_iter().filter(|entry| requested_flags.contains(entry.0)) {
        let is_runtime_symbol =
            |symbol: &[u8]| runtime_prefixes.iter().any(|prefix| symbol.starts_with(prefix.as_bytes()));
        let is_instrumented = module.get_int_flag(&format!("nosanitize_{name}")) != 0
            || module.globals.values().any(|global| is_runtime_symbol(&global.name));
        if !is_instrumented && let Some(function) = definitions().find(|global| global.attributes.flags.contains(flag))
        {
            let message = format!(
                "{} has the attribute `sanitize_{name}`, but the module is not instrumented",
                function.get_display_name()
            );
            return Err(Diagnostic::new_unsupported(function.position, message).with_help(
                "an LLVM pass inserts the checks: emit the IR without `-disable-llvm-passes` or `-C no-prepopulate-passes`",
            ));
        }
    }
    Ok(())
}
