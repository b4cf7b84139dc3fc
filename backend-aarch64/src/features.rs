//! AArch64 CPUs, their features, and per-function hardening options.

use llc_backend::features::{FeatureTable, ReturnAddressSigning, Subtarget, SubtargetRequest};
use llc_backend::{Hardening, StackGuard, StackGuardBase};
use llc_ir::OperatingSystem;

pub static FEATURE_TABLE: FeatureTable = FeatureTable {
    triple: "aarch64-unknown-linux-gnu",
    feature_names: include_str!("feature_names.txt"),
    baseline: "neon",
    cpus: &[
        ("generic", ""),
        ("apple-a7 apple-a8 apple-a9 cyclone", "aes sha2"),
        ("cortex-a34 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73 exynos-m3 kryo thunderx", "apple-a7 crc"),
        ("thunderxt81 thunderxt83 thunderxt88", "cortex-a34"),
        ("apple-a10 falkor", "cortex-a34 rdm"),
        ("thunderx2t99", "apple-a10 lse"),
        ("a64fx apple-a11 carmel", "thunderx2t99 fullfp16"),
        (
            "cortex-a55 cortex-a65 cortex-a65ae cortex-a75 cortex-a76 cortex-a76ae cortex-a77 cortex-a78",
            "a64fx dotprod",
        ),
        ("cortex-a78ae cortex-x1 exynos-m4 exynos-m5 neoverse-e1 neoverse-n1", "cortex-a55"),
        ("thunderx3t110", "thunderx2t99 pauth jsconv complxnum"),
        ("apple-a12 apple-s4 apple-s5", "thunderx3t110 fullfp16"),
        ("cortex-a78c", "cortex-a55 pauth"),
        ("cortex-x1c", "cortex-a78c lse2"),
        ("cortex-r82 cortex-r82ae", "crc lse rdm pauth jsconv complxnum dotprod fp16fml"),
        ("saphira", "thunderx3t110 dotprod lse2"),
        ("tsv110", "cortex-a55 jsconv complxnum fp16fml"),
        (
            "c1-nano c1-premium c1-pro c1-ultra cobalt-100 cortex-a320 cortex-a510 cortex-a520",
            "cortex-r82 fptoint i8mm bf16 lse2",
        ),
        ("cortex-a520ae cortex-a710 cortex-a715 cortex-a720 cortex-a720ae cortex-a725", "c1-nano"),
        ("cortex-x2 cortex-x3 cortex-x4 cortex-x925 neoverse-n2", "c1-nano"),
        ("apple-a13 apple-s6 apple-s7 apple-s8", "tsv110 pauth sha3 lse2"),
        ("neoverse-n3 neoverse-v2 neoverse-v3 neoverse-v3ae", "c1-nano rand"),
        ("apple-a14 apple-m1", "apple-a13 fptoint"),
        ("oryon-1", "saphira fptoint i8mm bf16 rand sha3"),
        (
            "apple-a15 apple-a16 apple-a17 apple-a18 apple-a19 apple-m2 apple-m3 apple-m4 apple-m5",
            "apple-a14 i8mm bf16",
        ),
        ("apple-s10 apple-s9 gb10 grace", "apple-a15"),
        ("neoverse-512tvb neoverse-v1", "apple-a13 i8mm bf16 rand"),
        ("ampere1 ampere1a ampere1b ampere1c fujitsu-monaka olympus", "apple-a15 rand"),
    ],
    implied: &[
        ("neon", "fp-armv8"),
        ("crypto", "aes sha2"),
        ("aes", "neon"),
        ("sha2", "neon"),
        ("sha3", "sha2"),
        ("dotprod", "neon"),
        ("rdm", "neon"),
        ("fullfp16", "fp-armv8"),
        ("v8.1a", "crc lse rdm"),
        ("v8.2a", "v8.1a"),
        ("v8.3a", "v8.2a pauth jsconv complxnum"),
        ("v8.4a", "v8.3a dotprod lse2"),
        ("v8.5a", "v8.4a fptoint"),
        ("v8.6a", "v8.5a i8mm bf16"),
        ("v8.7a", "v8.6a"),
        ("v8.8a", "v8.7a"),
        ("v8.9a", "v8.8a"),
        ("v9a", "v8.5a"),
        ("v9.1a", "v9a v8.6a"),
        ("v9.2a", "v9.1a v8.7a"),
        ("v9.3a", "v9.2a v8.8a"),
        ("v9.4a", "v9.3a v8.9a"),
        ("v9.5a", "v9.4a"),
        ("v9.6a", "v9.5a"),
        ("v9.7a", "v9.6a"),
        ("v8r", "crc lse rdm dotprod pauth jsconv"),
        ("fp16fml", "fullfp16 neon"),
        ("i8mm", "neon"),
        ("sm4", "neon"),
        ("bf16", "neon"),
        ("complxnum", "neon"),
        ("jsconv", "fp-armv8"),
        ("fptoint", "fp-armv8"),
        ("sve", "fullfp16"),
        ("sve2", "sve"),
        ("lse128", "lse"),
    ],
    settings: &[("lse", "has_lse"), ("pauth", "has_pauth")],
    detect_host_features,
};

#[cfg(target_arch = "aarch64")]
fn detect_host_features() -> Option<Vec<&'static str>> {
    macro_rules! detect_features {
        ($($name:tt $(as $llvm_name:tt)?),*) => {
            [$(std::arch::is_aarch64_feature_detected!($name).then_some([$($llvm_name,)? $name][0])),*]
        };
    }
    let features = detect_features!(
        "crc", "lse", "lse2", "rdm", "aes", "sha2", "sha3", "dotprod", "i8mm", "jsconv", "rand", "fp16" as "fullfp16",
        "fhm" as "fp16fml", "frintts" as "fptoint", "fcma" as "complxnum", "bf16", "sm4"
    );
    Some(features.into_iter().flatten().collect())
}

#[cfg(not(target_arch = "aarch64"))]
fn detect_host_features() -> Option<Vec<&'static str>> {
    None
}

/// The name prefixes of features that Cranelift cannot support.
const UNSUPPORTED_FEATURE_PREFIXES: [&str; 4] = ["reserve-", "call-saved-", "execute-only", "tagged-globals"];

/// The prefixes of attributes for x86-64's `__fentry__`, pointer authentication other than return address signing,
/// and streaming mode.
const UNSUPPORTED_ATTRIBUTE_PREFIXES: [&str; 5] =
    ["fentry-call", "ptrauth-", "branch-protection-pauth-lr", "aarch64_pstate_sm", "aarch64_new_z"];

pub fn configure_subtarget(subtarget: &mut Subtarget, request: &SubtargetRequest) -> Result<(), String> {
    subtarget.reject_features(|feature| {
        feature != "reserve-x18" && UNSUPPORTED_FEATURE_PREFIXES.iter().any(|prefix| feature.starts_with(prefix))
    })?;
    let attributes = request.attributes;
    let mut enabled_attributes = attributes.strings.iter().filter(|entry| &*entry.1 != "false").map(|entry| &entry.0);
    if let Some(name) =
        enabled_attributes.find(|name| UNSUPPORTED_ATTRIBUTE_PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
    {
        return Err(format!("the function attribute `{name}` is not supported"));
    }
    if subtarget.hardening.uses_return_thunk {
        return Err("the function attribute `fn_ret_thunk_extern` is not supported on this target".into());
    }
    subtarget.hardening = Hardening {
        stops_after_returns: subtarget.has_feature("harden-sls-retbr"),
        stops_after_jumps: subtarget.has_feature("harden-sls-retbr"),
        stops_after_calls: subtarget.has_feature("harden-sls-blr"),
        has_hardware_shadow_stack: request.module.get_int_flag("guarded-control-stack") != 0,
        ..subtarget.hardening
    };
    subtarget.requires_alignment = subtarget.has_feature("strict-align");
    subtarget.stack_guard = select_stack_guard(request)?;
    subtarget.has_soft_float_abi = !subtarget.has_feature("fp-armv8");
    if !subtarget.has_feature("neon") {
        subtarget.soft_float_feature = Some(if subtarget.has_soft_float_abi { "-fp-armv8" } else { "-neon" });
    }
    (subtarget.has_unzip, subtarget.has_saturating_conversions) = (true, true);
    (subtarget.has_byte_shuffle, subtarget.has_float_rounding, subtarget.has_fma) = (true, true, true);
    (subtarget.has_atomic_128, subtarget.has_atomic_load_128) = (true, subtarget.has_feature("lse2"));
    subtarget.max_inline_store_counts = [16, 32];
    (subtarget.traps_with_breakpoint, subtarget.passes_return_address_to_mcount) = (true, true);
    subtarget.quad_libm_suffix = "l";
    subtarget.zeroable_int_register_count = 18;
    // Before LLVM 19, module flags were used instead of attributes. Later releases set those flags to 2.
    let is_flag_set = |name| request.module.get_int_flag(name) == 1;
    subtarget.enforces_branch_targets = attributes
        .get_string("branch-target-enforcement")
        .map_or(is_flag_set("branch-target-enforcement"), |value| value != "false");
    let includes_leaf_functions = match attributes.get_string("sign-return-address") {
        Some("none") => None,
        Some(scope) => Some(scope == "all"),
        None => is_flag_set("sign-return-address").then(|| is_flag_set("sign-return-address-all")),
    };
    let uses_b_key = attributes
        .get_string("sign-return-address-key")
        .map_or(is_flag_set("sign-return-address-with-bkey"), |key| key == "b_key");
    subtarget.signing = includes_leaf_functions
        .map(|includes_leaf_functions| ReturnAddressSigning { includes_leaf_functions, uses_b_key });
    Ok(())
}

fn select_stack_guard(request: &SubtargetRequest) -> Result<StackGuard, String> {
    let is_android = matches!(request.get_operating_system(), OperatingSystem::Android { .. });
    match (request.get_string_flag("stack-protector-guard"), request.get_string_flag("stack-protector-guard-reg")) {
        (None, _) if is_android => Ok(StackGuard { base: StackGuardBase::ThreadPointer, symbol: None, offset: 0x28 }),
        (None | Some("global"), _) => Ok(StackGuard::from_global(request)),
        (Some("sysreg"), Some(register)) => {
            Ok(StackGuard::from_base(StackGuardBase::Register(register.into()), 0, request))
        }
        (Some(kind), _) => Err(format!(
            "unsupported `stack-protector-guard` `{}`: expected `global`, or `sysreg` with a `stack-protector-guard-reg`",
            kind.escape_debug()
        )),
    }
}
