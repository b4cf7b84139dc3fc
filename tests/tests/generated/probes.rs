//! A *probe* is a small test function that loads its operands from an input buffer and stores its results to an output
//! buffer. The llc-rs and llc builds of a probe must store identical bytes.

use std::collections::BTreeMap;
use std::fmt::Write;

use llc_tests::{CommandOutput, LLC, Sandbox, Target, Tool};

use crate::random;
use crate::types::{Lane, Ty};

const OPT_LEVELS: [&str; 2] = ["-O0", "-O2"];
const INPUTS_PER_PROBE: u32 = 48;

/// Accumulates IR instructions as text, with sequentially numbered values.
#[derive(Default)]
pub struct IrBuilder {
    pub text: String,
    name_count: usize,
}

impl IrBuilder {
    pub fn emit_value(&mut self, instruction: impl AsRef<str>) -> String {
        self.name_count += 1;
        self.emit_instruction(format!("%v{} = {}", self.name_count, instruction.as_ref()));
        format!("%v{}", self.name_count)
    }

    /// Returns a unique name for a block or value that is defined later.
    pub fn create_unique_name(&mut self) -> String {
        self.name_count += 1;
        format!("n{}", self.name_count)
    }

    pub fn emit_instruction(&mut self, instruction: impl AsRef<str>) {
        writeln!(self.text, "  {}", instruction.as_ref()).expect("writing to a String cannot fail");
    }

    /// Casts `value` through each of `types` in order, selecting `zext`, `bitcast` or `trunc` by bit width.
    pub fn emit_casts(&mut self, value: &str, types: &[Ty]) -> String {
        types.windows(2).filter(|pair| pair[0] != pair[1]).fold(value.into(), |value, pair| {
            let cast = ["zext", "bitcast", "trunc"]
                [(pair[0].get_bit_width().cmp(&pair[1].get_bit_width()) as i8 + 1) as usize];
            self.emit_value(format!("{cast} {} {value} to {}", pair[0], pair[1]))
        })
    }
}

#[derive(Default)]
pub struct Probe {
    pub name: String,
    pub code: IrBuilder,
    pub features: String,
    pub is_strictfp: bool,
    /// Whether the probe is compiled but not run, because it traps or is nondeterministic.
    pub is_compile_only: bool,
    input_types: Vec<Ty>,
    input_size: u32,
    output_size: u32,
}

impl Probe {
    pub fn new(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    pub fn load_input(&mut self, ty: Ty) -> String {
        let address = self.code.emit_value(format!("getelementptr i8, ptr %in, i64 {}", self.input_size));
        let load_type = if ty.get_storage_type() == ty.as_int() { ty } else { ty.get_storage_type() };
        let stored_value = self.code.emit_value(format!("load {load_type}, ptr {address}, align 1"));
        self.input_types.push(ty);
        self.input_size += ty.get_storage_type().get_bit_width() / 8;
        if load_type == ty { stored_value } else { self.code.emit_casts(&stored_value, &[load_type, ty.as_int(), ty]) }
    }

    /// Stores the exact bit pattern of `value` to the output buffer.
    pub fn store_output_bits(&mut self, ty: Ty, value: &str) {
        let stored_value = self.code.emit_casts(value, &[ty, ty.as_int(), ty.get_storage_type()]);
        let address = self.code.emit_value(format!("getelementptr i8, ptr %out, i64 {}", self.output_size));
        self.code.emit_instruction(format!("store {} {stored_value}, ptr {address}, align 1", ty.get_storage_type()));
        self.output_size += ty.get_storage_type().get_bit_width() / 8;
    }

    /// Stores `value` to the output buffer, with NaNs canonicalised.
    pub fn store_output(&mut self, ty: Ty, value: &str) {
        if !ty.is_float() {
            return self.store_output_bits(ty, value);
        }
        let is_nan = self.code.emit_value(format!("fcmp uno {ty} {value}, {value}"));
        let (bits, int_type) = (self.code.emit_casts(value, &[ty, ty.as_int()]), ty.as_int());
        let selected = self.emit_select(int_type, &is_nan, &int_type.format_splat(-1), &bits);
        self.store_output_bits(int_type, &selected);
    }

    pub fn emit_select(&mut self, ty: Ty, condition: &str, if_true: &str, if_false: &str) -> String {
        self.code
            .emit_value(format!("select {} {condition}, {ty} {if_true}, {ty} {if_false}", ty.with_lane(Lane::Int(1))))
    }

    /// Returns the address of scratch memory in the output buffer, which is compared after the probe runs.
    pub fn emit_scratch_address(&mut self) -> String {
        self.code.emit_value("getelementptr i8, ptr %out, i64 768")
    }

    fn format_definition(&self, probe_index: usize) -> String {
        let (name, features, code) = (&self.name, &self.features, &self.code.text);
        let strictfp_attribute = if self.is_strictfp { "strictfp" } else { "" };
        let attributes = format!("{strictfp_attribute} \"target-features\"=\"{features}\"");
        format!(
            "; {name}\ndefine internal void @probe{probe_index}(ptr %in, ptr %out) {attributes} {{\nentry:\n{code}  ret void\n}}\n"
        )
    }
}

pub fn get_required_tools(target: Target) -> Vec<Tool> {
    [target.get_required_tools(), vec![LLC]].concat()
}

/// Panics with a report of each probe whose output differs from llc's at `-O0` or `-O2`. Returns the names of the
/// probes that llc failed to compile; these are compiled by llc-rs but not run.
#[must_use]
pub fn compare_with_llc(sandbox: &Sandbox, target: Target, declarations: &str, probes: Vec<Probe>) -> Vec<String> {
    assert!(probes.iter().any(|probe| !probe.is_compile_only), "no probe is executable");
    sandbox.write_file("actual.ll", format_module("actual_probes", declarations, &probes));
    sandbox.write_file("probes.c", include_str!("probes.c"));
    for level in OPT_LEVELS {
        sandbox
            .create_compile_command(target, "actual.ll", &format!("actual{level}.o"))
            .with_arg(level)
            .assert_success();
    }
    let mut differential_test =
        DifferentialTest { sandbox, target, declarations, probes, llc_failed_probes: Vec::new() };
    let mut mismatches = differential_test.find_mismatches("-O1", true);
    if !mismatches.is_empty() {
        // llc also has bugs, so a mismatch must be confirmed with its `-O0` instruction selector.
        let confirmed_mismatches = differential_test.find_mismatches("-O0", false);
        mismatches
            .retain(|key, _| confirmed_mismatches.contains_key(key) || differential_test.probes[key.0].is_compile_only);
    }
    assert!(mismatches.is_empty(), "llc-rs and llc results differ:\n{}", mismatches.into_values().collect::<String>());
    differential_test.llc_failed_probes
}

struct DifferentialTest<'a> {
    sandbox: &'a Sandbox,
    target: Target,
    declarations: &'a str,
    probes: Vec<Probe>,
    llc_failed_probes: Vec<String>,
}

impl DifferentialTest<'_> {
    /// Returns a report for each probe index and llc-rs level whose output differs from llc's build at `llc_level`.
    /// If `may_skip` is set, a probe is skipped if it uses a feature that the CPU lacks.
    fn find_mismatches(&mut self, llc_level: &str, may_skip: bool) -> BTreeMap<(usize, &'static str), String> {
        let (sandbox, mut mismatches) = (self.sandbox, BTreeMap::new());
        self.build_reference(llc_level);
        sandbox.write_file("inputs.bin", generate_input_records(&self.probes));
        let cpu_macros = self.read_cpu_macros();
        for level in OPT_LEVELS {
            sandbox
                .create_link_command(
                    self.target,
                    &["probes.c", &format!("actual{level}.o"), "reference.o", "-latomic"],
                    "probes",
                )
                .assert_success();
            let stdout = sandbox.create_run_command(self.target, "probes").assert_success().stdout;
            assert_eq!(stdout.lines().count(), self.probes.iter().filter(|probe| !probe.is_compile_only).count());
            for line in stdout.lines() {
                let (probe_index, outcome) = line.split_once(' ').expect("expected `INDEX OUTCOME`");
                let probe_index: usize = probe_index.parse().expect("invalid probe index");
                let Probe { name, code, features, .. } = &self.probes[probe_index];
                if may_skip && outcome == "reference raised SIGILL" && has_missing_feature(features, &cpu_macros) {
                    eprintln!("skipped {name}: this CPU lacks one of the features `{features}`");
                } else if outcome != "matches" {
                    mismatches.insert((probe_index, level), format!("{level} {name}: {outcome}\n{}", code.text));
                }
            }
        }
        mismatches
    }

    /// Returns the macros that the C compiler predefines for the CPU that runs the probes. For an emulator, these are
    /// only the baseline's.
    fn read_cpu_macros(&self) -> String {
        let command = self.sandbox.create_command(self.target.get_c_compiler().program);
        command
            .with_args(["-dM", "-E", "-"])
            .with_args(self.target.is_host().then_some("-march=native"))
            .assert_success()
            .stdout
    }

    /// Compiles the probes with llc at `level`, replacing each probe that crashes llc with an empty one.
    fn build_reference(&mut self, level: &str) {
        loop {
            self.sandbox.write_file("reference.ll", format_module("reference_probes", self.declarations, &self.probes));
            let llc = self.sandbox.create_llc_command(self.target, "reference.ll", "reference.o").with_arg(level);
            let CommandOutput { status, stderr, .. } = llc.with_env("LLVM_DISABLE_SYMBOLIZATION", "1").capture_output();
            if status.success() {
                return;
            }
            let failed_probe_index =
                stderr.split_once("'@probe").and_then(|(_, rest)| rest.split_once('\'')?.0.parse().ok());
            let probe =
                &mut self.probes[failed_probe_index.unwrap_or_else(|| -> usize { panic!("llc failed: {stderr}") })];
            self.llc_failed_probes
                .push(std::mem::replace(probe, Probe { is_compile_only: true, ..Probe::default() }).name);
        }
    }
}

/// Whether `features`, such as `+sse4.1`, enables a feature whose macro, such as `__SSE4_1__`, is not in `cpu_macros`.
fn has_missing_feature(features: &str, cpu_macros: &str) -> bool {
    let mut names = features.split(',').filter_map(|feature| feature.strip_prefix('+'));
    names.any(|name| !cpu_macros.contains(&format!(" __{}__ ", name.to_uppercase().replace(['.', '-'], "_"))))
}

/// Returns a module that defines `probes` and a function pointer table called `name`.
fn format_module(name: &str, declarations: &str, probes: &[Probe]) -> String {
    let definitions: String =
        probes.iter().enumerate().map(|(probe_index, probe)| probe.format_definition(probe_index)).collect();
    let table: Vec<_> = (0..probes.len()).map(|probe_index| format!("ptr @probe{probe_index}")).collect();
    format!("{definitions}{declarations}@{name} = constant [{} x ptr] [{}]\n", probes.len(), table.join(", "))
}

/// Returns, for each probe, its index, record count and record size, followed by its records of operand bytes.
fn generate_input_records(probes: &[Probe]) -> Vec<u8> {
    let (mut rng, mut records) = (random::create_seeded_rng(), Vec::new());
    for (probe_index, probe) in (0u32..).zip(probes).filter(|(_, probe)| !probe.is_compile_only) {
        records.extend([probe_index, INPUTS_PER_PROBE, probe.input_size].map(u32::to_le_bytes).concat());
        for _ in 0..INPUTS_PER_PROBE {
            let mut operands: Vec<_> = probe.input_types.iter().map(|ty| ty.generate_sample(&mut rng)).collect();
            if probe.input_types.len() > 1 && probe.input_types[0] == probe.input_types[1] && rng.u8(..8) == 0 {
                operands[1] = operands[0].clone();
            }
            records.extend(operands.concat());
        }
    }
    records
}
