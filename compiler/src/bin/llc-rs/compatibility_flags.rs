//! Flags of llc that llc-rs does not implement. Each is either ignored or rejected with an error that names it.

#[derive(Clone, Copy)]
pub enum CompatibilityFlag {
    /// An ignored boolean flag that tunes llc or permits an optional transformation.
    Ignored,
    /// Like `Ignored`, but takes a value.
    IgnoredValue,
    /// A boolean flag for which only the given setting is supported.
    Fixed(bool),
    /// An option for which only the given values are supported.
    OneOf(&'static [&'static str]),
}

/// The flags, as space-separated names, with their treatment.
const FLAGS: &[(&str, CompatibilityFlag)] = &[
    (
        "aarch64-enable-ccmp aarch64-enable-copyelim aarch64-enable-global-merge aarch64-enable-ldst-opt \
         aarch64-use-aa addrsig asm-show-inst asm-verbose color combiner-global-alias-analysis compile-twice \
         debug-entry-values debug-pass-manager disable-block-placement disable-branch-fold disable-cgp \
         disable-cgp-branch-opts disable-cgp-select2branch disable-constant-hoisting disable-copyprop \
         disable-early-ifcvt disable-early-taildup disable-lsr disable-machine-cse disable-machine-dce \
         disable-machine-licm disable-machine-sink disable-mergeicmps disable-partial-libcall-inlining \
         disable-peephole disable-post-ra disable-postra-machine-licm disable-postra-machine-sink \
         disable-simplify-libcalls disable-ssc disable-tail-duplicate disable-verify disable-x86-lea-opt \
         dwarf-directory emit-call-site-info enable-approx-func-fp-math enable-global-merge \
         enable-implicit-null-checks enable-ipra enable-machine-outliner enable-misched enable-new-pm \
         enable-no-infs-fp-math enable-no-nans-fp-math enable-no-signed-zeros-fp-math enable-no-trapping-fp-math \
         enable-post-misched enable-shrink-wrap enable-tail-merge enable-tbaa enable-unsafe-fp-math \
         experimental-debug-variable-locations fast-isel fast-isel-report-on-fallback fixup-byte-word-insts \
         force-dwarf-frame-section generate-arange-section global-isel join-liveintervals mc-relax-all \
         no-deprecated-warn no-discriminators no-integrated-as no-stack-coloring no-stack-slot-sharing \
         no-trap-after-noreturn no-warn no-x86-call-frame-opt opaque-pointers optimize-regalloc post-RA-scheduler \
         preserve-as-comments relax-elf-relocations show-mc-encoding stack-symbol-ordering stats stats-json \
         strict-dwarf tail-dup-placement tail-merge trap-unreachable unique-basic-block-section-names \
         verify-coalescing verify-dom-info verify-each verify-loop-info verify-machineinstrs verify-misched \
         verify-regalloc verify-region-info verify-scev x86-cmov-converter x86-early-ifcvt x86-machine-combiner \
         x86-relax-relocations x86-use-vzeroupper",
        CompatibilityFlag::Ignored,
    ),
    (
        "aarch64-neon-syntax align-all-blocks align-all-nofallthru-blocks align-loops binutils-version debugger-tune \
         dwarf-inlined-strings emit-dwarf-unwind fast-isel-abort fp-contract global-isel-abort jump-table-density \
         large-data-threshold max-jump-table-size min-jump-table-entries misched mtune optsize-jump-table-density \
         output-asm-variant pre-RA-sched regalloc tail-dup-placement-threshold tail-dup-size tail-merge-size \
         tail-merge-threshold x86-asm-syntax x86-experimental-pref-innermost-loop-alignment",
        CompatibilityFlag::IgnoredValue,
    ),
    ("unique-section-names use-init-array", CompatibilityFlag::Fixed(true)),
    (
        "dwarf64 enable-split-machine-functions nozero-initialized-in-bss separate-named-sections \
         split-machine-functions stackrealign use-ctors",
        CompatibilityFlag::Fixed(false),
    ),
    ("basic-block-sections", CompatibilityFlag::OneOf(&["none"])),
    ("denormal-fp-math", CompatibilityFlag::OneOf(&["ieee"])),
    ("exception-model", CompatibilityFlag::OneOf(&["default", "dwarf"])),
    ("float-abi", CompatibilityFlag::OneOf(&["default", "hard"])),
    ("stack-alignment", CompatibilityFlag::OneOf(&["0", "16"])),
    ("target-abi", CompatibilityFlag::OneOf(&["", "aapcs"])),
    ("thread-model", CompatibilityFlag::OneOf(&["posix", "single"])),
    ("x", CompatibilityFlag::OneOf(&["ir"])),
    (
        "load load-pass-plugin passes run-pass split-dwarf-file split-dwarf-output start-after start-before \
         stop-after stop-before trap-func",
        CompatibilityFlag::OneOf(&[]),
    ),
];

pub fn iter_flag_names() -> impl Iterator<Item = &'static str> {
    FLAGS.iter().flat_map(|entry| entry.0.split(' '))
}

pub fn find_flag(name: &str) -> Option<CompatibilityFlag> {
    FLAGS.iter().find(|entry| entry.0.split(' ').any(|flag_name| flag_name == name)).map(|entry| entry.1)
}

impl CompatibilityFlag {
    pub fn takes_value(self) -> bool {
        matches!(self, Self::IgnoredValue | Self::OneOf(_))
    }

    /// Checks that the flag `name` is supported with `value`. The error is a user-facing message.
    pub fn check_value(self, name: &str, value: Option<&str>) -> Result<(), String> {
        let is_enabled = value.is_none_or(|value| value != "0" && !value.eq_ignore_ascii_case("false"));
        let flag_text = value.map_or(format!("-{name}"), |value| format!("-{name}={value}"));
        match self {
            _ if self.takes_value() && value.is_none() => Err(format!("`{flag_text}` requires a value")),
            Self::Ignored | Self::IgnoredValue => Ok(()),
            Self::Fixed(setting) if setting == is_enabled => Ok(()),
            Self::OneOf(values) if value.is_some_and(|value| values.contains(&value)) => Ok(()),
            Self::Fixed(_) | Self::OneOf(_) => Err(format!("llc's `{flag_text}` is not supported")),
        }
    }
}
