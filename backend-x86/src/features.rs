//! CPU models, their features, and the hardening options that a function can request.

use llc_backend::features::{FeatureTable, Subtarget, SubtargetRequest};
use llc_backend::{Hardening, StackGuard, StackGuardBase};
use llc_ir::{CodeModel, OperatingSystem};

pub static FEATURE_TABLE: FeatureTable = FeatureTable {
    triple: "x86_64-unknown-linux-gnu",
    feature_names: include_str!("feature_names.txt"),
    baseline: "x87 mmx sse2",
    cpus: &[
        ("x86-64 generic", ""),
        ("athlon-fx athlon64 k8 opteron", "prfchw"),
        ("athlon64-sse3 k8-sse3 opteron-sse3", "athlon-fx sse3"),
        ("nocona", "sse3 cx16"),
        ("atom bonnell core2 core_2_duo_ssse3", "nocona ssse3"),
        ("penryn core_2_duo_sse4_1", "atom sse4.1"),
        ("amdfam10 barcelona", "athlon64-sse3 sse4a cx16 popcnt lzcnt"),
        ("corei7 nehalem x86-64-v2 core_i7_sse4_2", "penryn sse4.2 popcnt"),
        ("btver1", "amdfam10 ssse3"),
        ("westmere core_aes_pclmulqdq", "corei7 pclmul"),
        ("corei7-avx sandybridge core_2nd_gen_avx", "westmere avx xsave"),
        ("silvermont slm atom_sse4_2", "westmere prfchw rdrnd"),
        ("core-avx-i ivybridge core_3rd_gen_avx", "corei7-avx f16c rdrnd fsgsbase"),
        ("bdver1", "corei7-avx sse4a lzcnt prfchw aes"),
        ("x86-64-v3", "corei7 lzcnt avx2 fma f16c bmi bmi2 xsave"),
        ("btver2", "bdver1 f16c bmi"),
        ("goldmont atom_sse4_2_movbe", "silvermont aes sha rdseed xsave fsgsbase clflushopt"),
        ("x86-64-v4", "x86-64-v3 avx512bw avx512cd avx512dq avx512vl"),
        ("bdver2", "btver2 fma"),
        ("goldmont-plus goldmont_plus", "goldmont rdpid"),
        ("bdver3", "bdver2 fsgsbase"),
        ("core-avx2 haswell core_4th_gen_avx core_4th_gen_avx_tsx", "x86-64-v3 pclmul rdrnd fsgsbase"),
        ("tremont", "goldmont-plus gfni clwb"),
        ("broadwell core_5th_gen_avx core_5th_gen_avx_tsx", "core-avx2 prfchw rdseed"),
        ("bdver4", "bdver3 avx2 bmi2 rdrnd"),
        ("knl knm mic_avx512", "broadwell aes avx512cd"),
        ("skylake", "broadwell aes clflushopt"),
        ("cannonlake", "knl x86-64-v4 sha clflushopt avx512ifma avx512vbmi"),
        ("skx skylake-avx512 skylake_avx512", "knl x86-64-v4 clflushopt clwb"),
        ("cascadelake cooperlake", "skx avx512vnni"),
        ("znver1", "skylake sse4a sha"),
        ("znver2", "znver1 clwb rdpid rdpru"),
        (
            "icelake-client rocketlake icelake_client",
            "cannonlake gfni vaes vpclmulqdq rdpid avx512bitalg avx512vbmi2 avx512vnni",
        ),
        (
            "alderlake arrowlake arrowlake-s clearwaterforest",
            "skylake sha gfni vaes vpclmulqdq clwb rdpid serialize avxvnni",
        ),
        ("gracemont grandridge lunarlake meteorlake", "alderlake"),
        ("pantherlake raptorlake sierraforest wildcatlake", "alderlake"),
        ("arrowlake_s", "alderlake"),
        ("icelake-server tigerlake icelake_server", "icelake-client clwb"),
        ("znver3", "znver2 vaes vpclmulqdq"),
        (
            "diamondrapids emeraldrapids graniterapids graniterapids-d novalake sapphirerapids",
            "alderlake icelake-server",
        ),
        ("graniterapids_d", "diamondrapids"),
        ("znver4 znver5", "icelake-server sse4a rdpru"),
    ],
    implied: &[
        ("sse2", "sse"),
        ("sse3", "sse2"),
        ("ssse3", "sse3"),
        ("sse4a", "sse3"),
        ("sse4.1", "ssse3"),
        ("sse4.2", "sse4.1"),
        ("avx", "sse4.2"),
        ("avx2", "avx"),
        ("fma", "avx"),
        ("f16c", "avx"),
        ("aes", "sse2"),
        ("pclmul", "sse2"),
        ("sha", "sse2"),
        ("vaes", "aes avx2"),
        ("vpclmulqdq", "pclmul avx"),
        ("avx512f", "avx2 fma f16c"),
        ("avx512bw", "avx512f"),
        ("avx512dq", "avx512f"),
        ("avx512vl", "avx512f"),
        ("avx512vbmi", "avx512bw"),
        ("avx512bitalg", "avx512bw"),
        ("gfni", "sse2"),
        ("avx512cd", "avx512f"),
        ("avx512ifma", "avx512f"),
        ("avx512vnni", "avx512f"),
        ("avx512vpopcntdq", "avx512f"),
        ("avx512vbmi2", "avx512bw"),
        ("avx512bf16", "avx512bw"),
        ("avx512fp16", "avx512bw"),
        ("avx10.1", "avx512bw avx512dq avx512vl"),
        ("avx10.2", "avx10.1"),
        ("avxvnni", "avx2"),
        ("avxifma", "avx2"),
        ("fma4", "avx sse4a"),
        ("xop", "fma4"),
        ("retpoline", "retpoline-indirect-calls retpoline-indirect-branches"),
        ("retpoline-external-thunk", "retpoline-indirect-calls"),
        ("xsaveopt", "xsave"),
        ("xsavec", "xsave"),
        ("xsaves", "xsave"),
    ],
    settings: &[
        ("sse3", "has_sse3"),
        ("ssse3", "has_ssse3"),
        ("sse4.1", "has_sse41"),
        ("sse4.2", "has_sse42"),
        ("cx16", "has_cmpxchg16b"),
        ("avx", "has_avx"),
        ("avx2", "has_avx2"),
        ("fma", "has_fma"),
        ("popcnt", "has_popcnt"),
        ("bmi", "has_bmi1"),
        ("bmi2", "has_bmi2"),
        ("lzcnt", "has_lzcnt"),
    ],
    detect_host_features,
};

#[cfg(target_arch = "x86_64")]
fn detect_host_features() -> Option<Vec<&'static str>> {
    macro_rules! detect_features {
        ($($name:tt $(as $llvm_name:tt)?),*) => {
            [$(is_x86_feature_detected!($name).then_some([$($llvm_name,)? $name][0])),*]
        };
    }
    let features = detect_features!(
        "sse3", "ssse3", "sse4a", "sse4.1", "sse4.2", "cmpxchg16b" as "cx16", "popcnt", "lzcnt",
        "avx", "avx2", "fma", "f16c", "bmi1" as "bmi", "bmi2", "aes", "pclmulqdq" as "pclmul", "sha", "gfni",
        "rdrand" as "rdrnd", "rdseed", "xsave", "vaes", "vpclmulqdq", "rtm", "avxvnni", "avxifma", "avx512f",
        "avx512bw", "avx512cd", "avx512dq", "avx512vl", "avx512ifma", "avx512vbmi", "avx512vbmi2", "avx512vnni",
        "avx512bitalg"
    );
    Some(features.into_iter().flatten().collect())
}

#[cfg(not(target_arch = "x86_64"))]
fn detect_host_features() -> Option<Vec<&'static str>> {
    None
}

/// The name prefixes of features that Cranelift cannot implement.
const UNSUPPORTED_FEATURE_PREFIXES: [&str; 3] = ["lvi-", "seses", "reserve-"];

pub fn configure_subtarget(subtarget: &mut Subtarget, request: &SubtargetRequest) -> Result<(), String> {
    subtarget
        .reject_features(|feature| UNSUPPORTED_FEATURE_PREFIXES.iter().any(|prefix| feature.starts_with(prefix)))?;
    let attributes = request.attributes;
    subtarget.has_soft_float_abi = subtarget.has_feature("soft-float") || subtarget.soft_float_feature.is_some();
    if subtarget.has_soft_float_abi {
        subtarget.soft_float_feature = Some("+soft-float");
    } else if !subtarget.has_feature("sse2") || attributes.get_string("no-sse").is_some() {
        subtarget.soft_float_feature = Some("-sse2");
    }
    subtarget.has_byte_shuffle = subtarget.has_feature("ssse3");
    subtarget.folds_loads = true;
    subtarget.has_float_rounding = subtarget.has_feature("sse4.1");
    subtarget.has_fma = subtarget.has_feature("fma");
    subtarget.has_atomic_128 = subtarget.has_feature("cx16");
    subtarget.has_atomic_load_128 =
        subtarget.has_atomic_128 && subtarget.has_feature("avx") && !request.avoids_implicit_floats(subtarget);
    (subtarget.has_total_store_order, subtarget.detects_tininess_after_rounding) = (true, true);
    subtarget.honours_no_callee_saves = true;
    // `long double` is `fp128` on Android.
    subtarget.quad_libm_suffix =
        if let OperatingSystem::Android { .. } = request.get_operating_system() { "l" } else { "f128" };
    subtarget.zeroable_int_register_count = 16;
    let requires_512_bit_vectors =
        attributes.get_string("min-legal-vector-width").is_none_or(|bits| bits.parse().unwrap_or(0) > 256);
    if subtarget.has_feature("avx") {
        subtarget.vector_argument_bytes =
            if subtarget.has_feature("avx512f") && requires_512_bit_vectors { 64 } else { 32 };
    }
    let store_width_ratio =
        if request.avoids_implicit_floats(subtarget) { 2 } else { subtarget.vector_argument_bytes / 16 };
    subtarget.max_inline_store_counts = [8, 16].map(|count| count * u64::from(store_width_ratio));
    subtarget.enforces_branch_targets = request.module.get_int_flag("cf-protection-branch") != 0;
    // Cranelift emits neither `notrack` on a jump table's branch nor `endbr64` at its targets.
    subtarget.has_jump_tables &= !subtarget.enforces_branch_targets;
    if attributes.get_string("no_caller_saved_registers").is_some() {
        subtarget.extra_callee_saved = crate::abi::ALL_CALLER_SAVED;
    }
    subtarget.has_unallocated_registers = subtarget.has_feature("avx512f");
    configure_hardening(subtarget, request)?;
    subtarget.stack_guard = select_stack_guard(request)?;
    Ok(())
}

fn configure_hardening(subtarget: &mut Subtarget, request: &SubtargetRequest) -> Result<(), String> {
    if subtarget.hardening.has_shadow_call_stack {
        return Err("the function attribute `shadowcallstack` is not supported on this target".into());
    }
    subtarget.hardening = Hardening {
        uses_call_retpolines: subtarget.has_feature("retpoline-indirect-calls"),
        uses_jump_retpolines: subtarget.has_feature("retpoline-indirect-branches"),
        uses_external_thunks: subtarget.has_feature("retpoline-external-thunk"),
        pads_thunk_branches: request.module.get_int_flag("indirect_branch_cs_prefix") != 0,
        stops_after_returns: subtarget.has_feature("harden-sls-ret"),
        stops_after_jumps: subtarget.has_feature("harden-sls-ijmp"),
        has_hardware_shadow_stack: request.module.get_int_flag("cf-protection-return") != 0,
        ..subtarget.hardening
    };
    // A tree of comparisons is faster than a retpoline.
    subtarget.has_jump_tables &= !subtarget.hardening.uses_jump_retpolines;
    Ok(())
}

fn select_stack_guard(request: &SubtargetRequest) -> Result<StackGuard, String> {
    let has_tls_slot =
        matches!(request.get_operating_system(), OperatingSystem::Linux | OperatingSystem::Android { .. });
    match request.get_string_flag("stack-protector-guard") {
        Some("tls") => {}
        None if has_tls_slot => {}
        None | Some("global") => return Ok(StackGuard::from_global(request)),
        Some(kind) => {
            return Err(format!(
                "unsupported `stack-protector-guard` `{}`: expected `tls` or `global`",
                kind.escape_debug()
            ));
        }
    }
    let default_register = if request.options.code_model == CodeModel::Kernel { "gs" } else { "fs" };
    let base = match request.get_string_flag("stack-protector-guard-reg").unwrap_or(default_register) {
        "fs" => StackGuardBase::ThreadPointer,
        "gs" => StackGuardBase::PrefixedSegment,
        name => {
            return Err(format!(
                "unsupported `stack-protector-guard-reg` `{}`: expected `fs` or `gs`",
                name.escape_debug()
            ));
        }
    };
    Ok(StackGuard::from_base(base, 0x28, request))
}
