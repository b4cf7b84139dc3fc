//! CPU features and hardening options of a function.

use std::collections::BTreeSet;

use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use llc_ir::{CodegenOptions, Diagnostic, FlagValue, FunctionAttributes, FunctionFlags, Module, OperatingSystem};

pub use crate::feature_table::FeatureTable;
use crate::{Hardening, Reg, RegSet, StackGuard, Target};

/// The inputs that determine a function's subtarget.
pub struct SubtargetRequest<'a> {
    pub module: &'a Module,
    pub options: &'a CodegenOptions,
    pub attributes: &'a FunctionAttributes,
}

impl SubtargetRequest<'_> {
    /// See [`Subtarget::avoids_vector_registers`].
    pub fn avoids_implicit_floats(&self, subtarget: &Subtarget) -> bool {
        subtarget.soft_float_feature.is_some() || self.attributes.flags.contains(FunctionFlags::NO_IMPLICIT_FLOAT)
    }

    pub fn get_operating_system(&self) -> OperatingSystem {
        self.options.get_operating_system(self.module)
    }

    pub fn get_string_flag(&self, name: &str) -> Option<&str> {
        match &self.module.find_flag(name)?.value {
            FlagValue::String(value) => Some(value),
            FlagValue::Int(_) => None,
        }
    }
}

/// How return addresses are signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReturnAddressSigning {
    pub includes_leaf_functions: bool,
    pub uses_b_key: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Subtarget {
    features: BTreeSet<String>,
    /// Whether Cranelift supports arbitrary byte shuffles.
    pub has_byte_shuffle: bool,
    /// Whether one instruction selects the even lanes of two vectors, whatever their width.
    pub has_unzip: bool,
    /// Whether the instructions that convert floats to integers saturate.
    pub has_saturating_conversions: bool,
    /// Whether a load folds into the move from an integer register to a vector register.
    pub folds_loads: bool,
    /// Whether Cranelift emits `floor` and the other rounding operations without calling libm.
    pub has_float_rounding: bool,
    pub has_fma: bool,
    pub has_atomic_128: bool,
    /// Whether an aligned 128-bit load is atomic.
    pub has_atomic_load_128: bool,
    /// Whether a result that rounds to the smallest normal value raises no underflow exception.
    pub detects_tininess_after_rounding: bool,
    /// The maximum number of stores in an inline `memcpy`, and in an inline `memset`. They cover at least the sizes that
    /// llc expands inline, so that an object needs neither function unless llc's does.
    pub max_inline_store_counts: [u64; 2],
    /// Whether every store is a release and every load an acquire.
    pub has_total_store_order: bool,
    /// Whether `llvm.trap` is a breakpoint, which raises a different signal from Cranelift's trap.
    pub traps_with_breakpoint: bool,
    /// Whether `mcount` takes the return address as an argument, instead of reading it through the frame pointer.
    pub passes_return_address_to_mcount: bool,
    /// Whether `"no_callee_saved_registers"` changes the calling convention. Otherwise, llc ignores it.
    pub honours_no_callee_saves: bool,
    /// The suffix of libm's functions for `fp128`.
    pub quad_libm_suffix: &'static str,
    /// The number of integer registers, starting at 0, that `"zero-call-used-regs"` may zero.
    pub zeroable_int_register_count: u8,
    /// The size of the widest vector that is passed in one register.
    pub vector_argument_bytes: u32,
    /// The feature, if any, that disables all floating-point and vector registers.
    pub soft_float_feature: Option<&'static str>,
    /// Whether floats are passed in integer registers. Otherwise, `soft_float_feature` forbids passing them.
    pub has_soft_float_abi: bool,
    /// Whether floating-point and vector registers may hold only values of floating-point or vector IR type.
    pub avoids_vector_registers: bool,
    pub probes_stack: bool,
    /// Whether CET indirect branch tracking or BTI is enabled.
    pub enforces_branch_targets: bool,
    pub has_jump_tables: bool,
    pub signing: Option<ReturnAddressSigning>,
    /// Whether the function's first instruction calls `__fentry__`.
    pub calls_fentry: bool,
    /// The registers that are zeroed on return, unless they hold a result or are callee-saved.
    pub zeroed_on_exit: RegSet,
    /// Whether a return also performs [`crate::Operation::ZeroUnallocatedRegisters`].
    pub zeroes_unallocated_registers: bool,
    pub stack_guard: StackGuard,
    pub hardening: Hardening,
    /// The registers that the function preserves in addition to those of its calling convention.
    pub extra_callee_saved: RegSet,
    /// Whether there are caller-saved registers that llc-rs can neither allocate nor save.
    pub has_unallocated_registers: bool,
    /// Whether a memory access must be aligned to its size.
    pub requires_alignment: bool,
}

/// The function attributes, other than string attributes, that select a subtarget.
const SUBTARGET_FLAGS: FunctionFlags = FunctionFlags::NO_IMPLICIT_FLOAT
    .union(FunctionFlags::SPECULATIVE_LOAD_HARDENING)
    .union(FunctionFlags::SHADOW_CALL_STACK)
    .union(FunctionFlags::RETURN_THUNK_EXTERN)
    .union(FunctionFlags::SANITIZE_MEMTAG);

const UNSUPPORTED_MODULE_FLAGS: [&str; 1] = ["kcfi-arity"];

/// Unsupported string attributes, each with the values that make it a no-op.
const UNSUPPORTED_STRING_ATTRIBUTES: &[(&str, &[&str])] = &[
    ("split-stack", &[]),
    ("patchable-function", &[]),
    ("function-instrument", &["xray-never"]),
    ("xray-instruction-threshold", &[]),
    ("instrument-function-entry", &[]),
    ("instrument-function-exit", &[]),
    ("ptrauth-returns", &[]),
    ("ptrauth-indirect-gotos", &[]),
    ("aarch64_pstate_sm_enabled", &[]),
    ("aarch64_pstate_sm_body", &[]),
    ("aarch64_new_za", &[]),
    ("aarch64_new_zt0", &[]),
    ("branch-protection-pauth-lr", &["false"]),
];

/// Reports an error for an unknown CPU in `options` or an unsupported flag in `module`.
pub fn check_options(target: &dyn Target, module: &Module, options: &CodegenOptions) -> llc_ir::Result<()> {
    target.get_feature_table().check_cpu(&options.cpu)?;
    match UNSUPPORTED_MODULE_FLAGS
        .iter()
        .filter_map(|name| module.find_flag(name))
        .find(|flag| flag.value != FlagValue::Int(0))
    {
        Some(flag) => {
            Err(Diagnostic::new_unsupported(flag.position, format!("the module flag `{}` is not supported", flag.name)))
        }
        None => Ok(()),
    }
}

impl Subtarget {
    /// Returns a user-facing message on error.
    pub fn new(target: &dyn Target, request: &SubtargetRequest) -> Result<Self, String> {
        let SubtargetRequest { options, attributes, .. } = request;
        let unsupported_flag = attributes.flags.contains(FunctionFlags::SANITIZE_MEMTAG).then_some("sanitize_memtag");
        let unsupported_string = UNSUPPORTED_STRING_ATTRIBUTES
            .iter()
            .find(|(key, no_op_values)| attributes.get_string(key).is_some_and(|value| !no_op_values.contains(&value)));
        if let Some(name) = unsupported_flag.or(unsupported_string.map(|entry| entry.0)) {
            return Err(format!("the function attribute `{name}` is not supported"));
        }
        let table = target.get_feature_table();
        let mut subtarget = Self {
            vector_argument_bytes: 16,
            probes_stack: attributes.get_string("probe-stack").is_some(),
            has_jump_tables: attributes.get_string("no-jump-tables") != Some("true"),
            calls_fentry: attributes.get_string("fentry-call") == Some("true"),
            hardening: Hardening {
                fences_branch_targets: attributes.flags.contains(FunctionFlags::SPECULATIVE_LOAD_HARDENING),
                uses_return_thunk: attributes.flags.contains(FunctionFlags::RETURN_THUNK_EXTERN),
                has_shadow_call_stack: attributes.flags.contains(FunctionFlags::SHADOW_CALL_STACK),
                kcfi_prefix_nop_count: attributes
                    .get_string("patchable-function-prefix")
                    .and_then(|count| count.parse().ok())
                    .unwrap_or(0),
                ..Hardening::default()
            },
            ..Self::default()
        };
        table.baseline.split(' ').for_each(|feature| subtarget.enable_feature(table, feature));
        match attributes.get_string("target-cpu").unwrap_or(&options.cpu) {
            "native" => table.get_host_features()?.iter().for_each(|feature| subtarget.enable_feature(table, feature)),
            // As in llc, an unknown CPU selects the baseline features, which every CPU supports.
            cpu => subtarget.enable_cpu(table, cpu),
        }
        for list in [attributes.get_string("target-features").unwrap_or_default(), &options.features] {
            for item in list.split(',').filter(|item| !item.is_empty()) {
                match item.strip_prefix('-') {
                    Some(feature) => subtarget.disable_feature(table, feature),
                    None => subtarget.enable_feature(table, item.trim_start_matches('+')),
                }
            }
        }
        if attributes.get_string("use-soft-float") == Some("true") {
            subtarget.soft_float_feature = Some("\"use-soft-float\"");
        }
        target.configure_subtarget(&mut subtarget, request)?;
        subtarget.avoids_vector_registers = request.avoids_implicit_floats(&subtarget);
        if let Some(mode) = attributes.get_string("zero-call-used-regs") {
            subtarget.zeroed_on_exit = subtarget.get_call_used_registers(target, mode)?;
            subtarget.zeroes_unallocated_registers = mode != "skip" && !mode.contains("gpr");
        }
        Ok(subtarget)
    }

    /// Returns the registers that `"zero-call-used-regs"=mode` zeroes. Every register is treated as used and as an
    /// argument register.
    fn get_call_used_registers(&self, target: &dyn Target, mode: &str) -> Result<RegSet, String> {
        let vectors = match mode {
            "skip" => return Ok(RegSet::EMPTY),
            "used-gpr-arg" | "used-gpr" | "all-gpr-arg" | "all-gpr" => &[],
            "used-arg" | "used" | "all-arg" | "all" if self.soft_float_feature.is_some() => &[],
            "used-arg" | "used" | "all-arg" | "all" => target.get_asm_syntax().get_asm_info().vector_registers,
            _ => return Err(format!("unknown mode `{}` of \"zero-call-used-regs\"", mode.escape_debug())),
        };
        let is_call_used = |&register: &Reg| {
            register != target.get_encoder().get_register_info().stack_pointer
                && !target.get_asm_syntax().get_asm_info().callee_saved.contains(register)
        };
        Ok((0..self.zeroable_int_register_count)
            .map(Reg::Int)
            .chain(vectors.iter().copied())
            .filter(is_call_used)
            .collect())
    }

    /// Whether two functions of one module have the same subtarget.
    pub fn has_same_subtarget(first: &FunctionAttributes, second: &FunctionAttributes) -> bool {
        !(first.flags ^ second.flags).intersects(SUBTARGET_FLAGS) && first.strings == second.strings
    }

    /// Whether a function with `flags` preserves no register.
    pub fn has_no_callee_saves(&self, flags: FunctionFlags) -> bool {
        self.honours_no_callee_saves && flags.contains(FunctionFlags::NO_CALLEE_SAVED_REGISTERS)
    }

    pub fn has_feature(&self, feature: &str) -> bool {
        self.features.contains(feature)
    }

    pub fn reject_features(&self, is_unsupported: impl Fn(&str) -> bool) -> Result<(), String> {
        let unsupported_feature = self.features.iter().find(|feature| is_unsupported(feature));
        unsupported_feature.map_or(Ok(()), |feature| Err(format!("the target feature `+{feature}` is not supported")))
    }

    fn enable_cpu(&mut self, table: &FeatureTable, cpu: &str) {
        for item in table.find_cpu_features(cpu).unwrap_or_default().split_whitespace() {
            if table.find_cpu_features(item).is_some() {
                self.enable_cpu(table, item)
            } else {
                self.enable_feature(table, item)
            }
        }
    }

    fn enable_feature(&mut self, table: &FeatureTable, feature: &str) {
        if self.features.insert(feature.into()) {
            let implied = table.implied.iter().filter(|entry| entry.0 == feature);
            implied.flat_map(|entry| entry.1.split(' ')).for_each(|feature| self.enable_feature(table, feature));
        }
    }

    fn disable_feature(&mut self, table: &FeatureTable, feature: &str) {
        if self.features.remove(feature) {
            let dependants = table.implied.iter().filter(|entry| entry.1.split(' ').any(|implied| implied == feature));
            dependants.for_each(|entry| self.disable_feature(table, entry.0));
        }
    }

    pub fn build_isa(&self, target: &dyn Target, variant: IsaVariant) -> OwnedTargetIsa {
        let table = target.get_feature_table();
        let mut isa =
            isa::lookup_by_name(table.triple).expect("the backend enables Cranelift's ISA for `table.triple`");
        let mut flags = settings::builder();
        let features = table.settings.iter().filter(|entry| self.has_feature(entry.0)).map(|entry| entry.1);
        for setting in features {
            isa.enable(setting)
                .or_else(|_| flags.enable(setting))
                .expect("`setting` is a Cranelift ISA flag or shared flag");
        }
        let format_bool = |value: bool| if value { "true" } else { "false" };
        for (name, value) in [
            // The llc-rs optimiser replaces Cranelift's mid-end, at a lower compile time.
            ("opt_level", "none"),
            ("regalloc_algorithm", if variant.single_pass { "single_pass" } else { "backtracking" }),
            // The machine-code stage replaces the frame, so it omits the frame pointer, probes and signs.
            ("preserve_frame_pointers", "true"),
            ("separate_constant_pool", "true"),
            ("enable_verifier", format_bool(cfg!(debug_assertions))),
            ("enable_llvm_abi_extensions", "true"),
            ("tls_model", "elf_gd"),
        ] {
            flags.set(name, value).expect("`name` is a Cranelift shared flag");
        }
        isa.finish(settings::Flags::new(flags)).expect("the ISA flags and the shared flags are consistent")
    }
}

/// The Cranelift settings that depend on the function body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IsaVariant {
    pub single_pass: bool,
}
