//! Tests instructions and target-independent intrinsics over random types and boundary values.
//!
//! Additional IR constrains the operands to avoid poison and undefined behaviour, and is thereby also tested.

mod aggregates;
mod casts;
mod chains;
mod floats;
mod integers;
mod memory;
mod vectors;

use fastrand::Rng;
use llc_tests::{Target, Trial, create_test};

use crate::probes::{self, Probe};
use crate::random::{self, choose_item};
use crate::types::{BFLOAT, DOUBLE, FLOAT, HALF, Lane, QUAD, Ty, X87};

const PROBES_PER_ROUND: usize = 150;
const MAX_OPERAND_BITS: u32 = 1024;

const BOOL: Lane = Lane::Int(1);
const I32: Lane = Lane::Int(32);
const I64: Lane = Lane::Int(64);

/// llc's output calls `__truncsfbf2`, which older libgcc releases do not define.
const RUNTIME_SUPPORT_IR: &str = "declare i32 @feclearexcept(i32)
declare i32 @fetestexcept(i32)
define weak bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %kept = lshr i32 %bits, 16
  %odd = and i32 %kept, 1
  %bias = add i32 %odd, 32767
  %sum = add i32 %bits, %bias
  %rounded = lshr i32 %sum, 16
  %is_nan = fcmp uno float %x, %x
  %chosen = select i1 %is_nan, i32 32704, i32 %rounded
  %short = trunc i32 %chosen to i16
  %result = bitcast i16 %short to bfloat
  ret bfloat %result
}
";

/// Generates one probe of a category. Returns `None` if the random choices are incompatible.
type GenerateProbeFn = fn(&mut ProbeGenerator) -> Option<()>;

pub fn create_tests() -> Vec<Trial> {
    let categories: [(&str, GenerateProbeFn); 11] = [
        ("integer_instructions", integers::generate_instruction),
        ("integer_intrinsics", integers::generate_intrinsic),
        ("float_instructions", floats::generate_instruction),
        ("float_intrinsics", floats::generate_intrinsic),
        ("casts", casts::generate_cast),
        ("lane_operations", vectors::generate_lane_operation),
        ("reductions", vectors::generate_reduction),
        ("memory", memory::generate_access),
        ("constrained_floats", floats::generate_constrained_intrinsic),
        ("aggregates", aggregates::generate_round_trip),
        ("chains", chains::generate_chain),
    ];
    let create_category_test = |(name, generate): (&'static str, GenerateProbeFn), target: Target| {
        create_test(
            format!("operations::{name}::{}", target.get_name()),
            &probes::get_required_tools(target),
            move |sandbox| {
                let mut generator =
                    ProbeGenerator { target, rng: random::create_seeded_rng(), probe: Probe::default() };
                for _ in 0..random::get_round_count() {
                    let probe_count =
                        if matches!(name, "chains" | "aggregates") { PROBES_PER_ROUND / 3 } else { PROBES_PER_ROUND };
                    let probes =
                        std::iter::repeat_with(|| generator.generate_probe(generate)).flatten().take(probe_count);
                    let llc_failed_probes =
                        probes::compare_with_llc(sandbox, target, RUNTIME_SUPPORT_IR, probes.collect());
                    assert!(
                        llc_failed_probes.len() < probe_count / 10,
                        "llc failed on at least 10% of {probe_count} probes: {llc_failed_probes:#?}"
                    );
                }
            },
        )
    };
    categories
        .into_iter()
        .flat_map(|generate| Target::ALL.map(|target| create_category_test(generate, target)))
        .collect()
}

struct ProbeGenerator {
    target: Target,
    rng: Rng,
    probe: Probe,
}

impl ProbeGenerator {
    fn generate_probe(&mut self, generate: GenerateProbeFn) -> Option<Probe> {
        let features: &[&str] = match self.target {
            Target::X86_64 => &["", "", "+sse4.2,+popcnt,+cx16", "+avx2,+fma,+bmi,+bmi2,+lzcnt,+popcnt,+cx16"],
            Target::Aarch64 => &["", "+lse"],
        };
        self.probe = Probe::default();
        self.probe.features = self.choose_item(features).into();
        self.probe.name = self.probe.features.clone();
        generate(self).map(|()| std::mem::take(&mut self.probe))
    }

    fn choose_item<T: Copy>(&mut self, items: &[T]) -> T {
        choose_item(&mut self.rng, items)
    }

    /// Chooses one of the whitespace-separated `tokens` and appends it to the probe name.
    fn choose_token(&mut self, tokens: &'static str) -> &'static str {
        let token = self.choose_item(&tokens.split_whitespace().collect::<Vec<_>>());
        self.append_to_name(token);
        token
    }

    fn append_to_name(&mut self, detail: impl std::fmt::Display) {
        self.probe.name += &format!(" {detail}");
    }

    fn choose_int_lane(&mut self) -> Lane {
        let widths: &[u32] = match self.rng.bool() {
            true => &[8, 16, 32, 64],
            false => &[1, 1, 2, 4, 7, 13, 24, 33, 48, 63, 65, 96, 128, 128, 129, 200, 256],
        };
        Lane::Int(self.choose_item(widths))
    }

    fn choose_float_lane(&mut self) -> Lane {
        let extended_type = if self.target == Target::X86_64 { X87 } else { QUAD };
        self.choose_item(&[HALF, BFLOAT, FLOAT, FLOAT, DOUBLE, DOUBLE, QUAD, extended_type])
    }

    fn choose_lane(&mut self) -> Lane {
        if self.rng.u8(..3) == 0 { self.choose_float_lane() } else { self.choose_int_lane() }
    }

    fn choose_vector_type(&mut self, lane: Lane) -> Option<Ty> {
        let lane_count = self.choose_item(&[1, 2, 2, 3, 4, 4, 5, 8, 8, 16, 16, 17, 32, 64]);
        self.accept_type(lane.to_vector(lane_count))
    }

    /// Chooses a scalar or vector type with element type `lane`.
    fn choose_scalar_or_vector(&mut self, lane: Lane) -> Option<Ty> {
        if self.rng.bool() { self.choose_vector_type(lane) } else { self.accept_type(lane.to_scalar()) }
    }

    fn accept_type(&mut self, ty: Ty) -> Option<Ty> {
        self.append_to_name(ty);
        // llc is slow on long vectors that it must scalarise.
        let is_native_lane = matches!(ty.lane, Lane::Int(1 | 8 | 16 | 32 | 64) | FLOAT | DOUBLE);
        // llc's `bfloat` vector arithmetic is off by one ULP on AArch64.
        let is_correct_in_llc = ty.lane != BFLOAT || ty.lane_count.is_none() || self.target == Target::X86_64;
        (is_correct_in_llc
            && ty.get_storage_type().get_bit_width() <= MAX_OPERAND_BITS
            && (is_native_lane || ty.get_lane_count() <= 8))
            .then_some(ty)
    }

    /// Returns an operand of type `ty`: usually a loaded input, occasionally a constant.
    fn generate_operand(&mut self, ty: Ty) -> String {
        match self.rng.u8(..8) {
            _ if ty.is_float() => self.probe.load_input(ty),
            0 => ty.generate_constant(&mut self.rng),
            1 => ty.format_splat(ty.lane.to_scalar().generate_constant(&mut self.rng)),
            // Truncation leaves the upper bits of the register unchanged.
            2 | 3 if ty.lane_count.is_none() && ty.get_bit_width() < 64 => {
                let wide = self.probe.load_input(I64.to_scalar());
                self.emit_value(format!("trunc i64 {wide} to {ty}"))
            }
            _ => self.probe.load_input(ty),
        }
    }

    fn emit_value(&mut self, instruction: String) -> String {
        self.probe.code.emit_value(instruction)
    }

    fn emit_binary(&mut self, operation: &str, ty: Ty, lhs: &str, rhs: &str) -> String {
        self.emit_value(format!("{operation} {ty} {lhs}, {rhs}"))
    }

    /// Calls intrinsic `name`. LLVM infers the overload suffixes of an undeclared intrinsic.
    fn emit_intrinsic(&mut self, result: impl std::fmt::Display, name: &str, arguments: &[(Ty, &str)]) -> String {
        let arguments: Vec<_> = arguments.iter().map(|(ty, value)| format!("{ty} {value}")).collect();
        self.emit_value(format!("call {result} @llvm.{name}({})", arguments.join(", ")))
    }

    /// Calls intrinsic `name`, which returns a two-field struct, and extracts both fields.
    fn emit_pair_intrinsic(&mut self, results: [Ty; 2], name: &str, arguments: &[(Ty, &str)]) -> [String; 2] {
        let ty = format!("{{{}, {}}}", results[0], results[1]);
        let pair = self.emit_intrinsic(&ty, name, arguments);
        [0, 1].map(|index| self.emit_value(format!("extractvalue {ty} {pair}, {index}")))
    }

    fn store_result(&mut self, ty: Ty, value: &str) -> Option<()> {
        self.probe.store_output(ty, value);
        Some(())
    }

    /// Stores `condition` directly, sign-extended or through a `select`, which code generators lower differently.
    fn store_condition(&mut self, ty: Ty, condition: &str) -> Option<()> {
        let condition_type = ty.with_lane(BOOL);
        match self.rng.u8(..3) {
            0 => self.store_result(condition_type, condition),
            1 => {
                let wide = condition_type.with_lane(ty.lane.get_storage_type());
                let mask = self.emit_value(format!("sext {condition_type} {condition} to {wide}"));
                self.store_result(wide, &mask)
            }
            _ => {
                let [if_true, if_false] = [(); 2].map(|()| self.generate_operand(ty));
                let selected = self.probe.emit_select(ty, condition, &if_true, &if_false);
                self.store_result(ty, &selected)
            }
        }
    }
}
