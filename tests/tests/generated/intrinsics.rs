//! Tests every signature of every intrinsic in the backends' tables.

use std::collections::BTreeSet;

use fastrand::Rng;
use llc_backend::call_info::{OperandSpec, Prototype};
use llc_ir::{Float, Type, Types};
use llc_tests::{Target, Trial, create_test};

use crate::probes::{self, Probe};
use crate::random;
use crate::types::{BFLOAT, DOUBLE, FLOAT, HALF, Lane, Ty};

/// Name prefixes of intrinsics that trap, modify processor state or are nondeterministic.
const COMPILE_ONLY_PREFIXES: &str = "int wbinvd flags. rd wr xsetbv xsave xrstor fxsave fxrstor sse.ldmxcsr sse.stmxcsr xbegin xend \
    xabort break hlt hint rndr set.fp get.fpsr stxr stlxr stxp stlxp";

/// Name prefixes of intrinsics that llc-22 neither supports nor auto-upgrades.
const REMOVED_PREFIXES: &str = "neon.addhn neon.subhn neon.shrn";

/// Name prefixes of intrinsics that take an index vector and a scale.
const GATHER_SCATTER_PREFIXES: &str = "avx2.gather avx512.mask.gather avx512.mask.scatter";

/// The probes come from the tables under test, so this bound detects a truncated table.
const MIN_PROTOTYPE_COUNT: usize = 400;

pub fn create_tests() -> Vec<Trial> {
    let create_target_test = |target: Target| {
        create_test(format!("intrinsics::{}", target.get_name()), &probes::get_required_tools(target), move |sandbox| {
            let (target_info, get_prototypes): (_, fn(&Types) -> _) = match target {
                Target::X86_64 => (&llc_backend_x86::TARGET_INFO, llc_backend_x86::get_intrinsic_prototypes),
                Target::Aarch64 => (&llc_backend_aarch64::TARGET_INFO, llc_backend_aarch64::get_intrinsic_prototypes),
            };
            let types = Types::new(target_info.create_data_layout());
            let prototypes = get_prototypes(&types);
            assert!(prototypes.len() >= MIN_PROTOTYPE_COUNT, "the backend lists only {} intrinsics", prototypes.len());
            let mut generator = IntrinsicProbeGenerator {
                types: &types,
                target,
                rng: random::create_seeded_rng(),
                declarations: BTreeSet::new(),
            };
            let mut probes = Vec::new();
            for (name, prototype) in prototypes.iter().filter(|entry| !is_removed_from_llc(&entry.0, &entry.1)) {
                let has_immediate = prototype.params.iter().any(|param| matches!(param, OperandSpec::Immediate(..)));
                let probe_count = if has_immediate { 2 * random::get_round_count() } else { 1 };
                probes.extend((0..probe_count).map(|_| generator.generate_probe(name, prototype)));
            }
            let declarations: String = generator.declarations.into_iter().collect();
            let llc_failed_probes = probes::compare_with_llc(sandbox, target, &declarations, probes);
            assert!(llc_failed_probes.is_empty(), "llc failed to compile these intrinsics: {llc_failed_probes:#?}");
        })
    };
    Target::ALL.map(create_target_test).into()
}

/// Also excludes the legacy signatures of `rdtscp` and the dot products, because a module cannot declare both
/// signatures.
fn is_removed_from_llc(name: &str, prototype: &Prototype) -> bool {
    let params = &prototype.params;
    has_any_prefix(REMOVED_PREFIXES, name)
        || has_any_prefix("rdtscp", name) && !params.is_empty()
        || has_any_prefix("avx512.vpdp", name) && params[0].get_type() == params[1].get_type()
}

fn has_any_prefix(prefixes: &str, name: &str) -> bool {
    let name = name.splitn(3, '.').last().expect("`splitn` yields at least one item");
    prefixes.split_whitespace().any(|prefix| name.starts_with(prefix))
}

struct IntrinsicProbeGenerator<'a> {
    types: &'a Types,
    target: Target,
    rng: Rng,
    declarations: BTreeSet<String>,
}

impl IntrinsicProbeGenerator<'_> {
    fn generate_probe(&mut self, name: &str, prototype: &Prototype) -> Probe {
        let format_type = |ty| self.types.display_type(ty).to_string();
        let params: Vec<_> = prototype.params.iter().map(|param| format_type(param.get_type())).collect();
        let result = match prototype.results[..] {
            [] => "void".into(),
            [result_type] => format_type(result_type),
            _ => format_type(self.types.get_literal_struct(&prototype.results)),
        };
        let signature = format!("({})", params.join(", "));
        let mut probe = Probe::new(format!("{result} {name}{signature}"));
        let features = prototype.features.split([' ', '|']).filter(|feature| !feature.is_empty());
        probe.features = features.map(|feature| format!("+{feature}")).collect::<Vec<_>>().join(",");
        if has_any_prefix("fx", name) {
            probe.features += "+fxsr";
        }
        probe.is_compile_only = has_any_prefix(COMPILE_ONLY_PREFIXES, name);
        let arguments = (0..params.len()).map(|index| self.generate_argument(&mut probe, name, prototype, index));
        let arguments = arguments.collect::<Vec<_>>().join(", ");
        // LLVM remangles the suffix of an overloaded name, so the suffix only has to be unique.
        let suffix = if self.is_overloaded(name) { format!(".i{}", self.declarations.len()) } else { String::new() };
        self.declarations.insert(format!("declare {result} @{name}{suffix}{signature}\n"));
        let call = format!("call {result} @{name}{suffix}({arguments})");
        if prototype.results.is_empty() {
            probe.code.emit_instruction(call);
            return probe;
        }
        let value = probe.code.emit_value(call);
        for (index, &ty) in prototype.results.iter().enumerate() {
            let member = match prototype.results.len() {
                1 => value.clone(),
                _ => probe.code.emit_value(format!("extractvalue {result} {value}, {index}")),
            };
            self.store_result(&mut probe, name, prototype, ty, member);
        }
        probe
    }

    fn is_overloaded(&self, name: &str) -> bool {
        let overloaded_prefixes = "neon. sisd.fabd ldxr ldaxr stxr stlxr sdiv udiv frint crypto.eor3 crypto.bcax";
        let non_overloaded_prefixes = "neon.pmull64 neon.sqdmulls.scalar neon.vcvtfp2hf neon.vcvthf2fp neon.bfm";
        self.target == Target::Aarch64
            && has_any_prefix(overloaded_prefixes, name)
            && !has_any_prefix(non_overloaded_prefixes, name)
    }

    fn store_result(&self, probe: &mut Probe, name: &str, prototype: &Prototype, ty: Type, mut value: String) {
        if ty == Type::PTR {
            value = probe.code.emit_value(format!("ptrtoint ptr {value} to i64"));
        } else if has_any_prefix("sse4a.", name) {
            // The upper half is undefined.
            value = probe.code.emit_value(format!("insertelement <2 x i64> {value}, i64 0, i32 1"));
        }
        let ty = self.convert_type(ty);
        if has_any_prefix("neon.saddv neon.saddlv neon.smaxv neon.sminv", name) {
            // Whether llc extends the result depends on its use.
            let bits = self.convert_type(prototype.params[0].get_type()).lane.get_bit_width()
                << u32::from(name.ends_with("lv"));
            value = probe.code.emit_casts(&value, &[ty, Lane::Int(bits).to_scalar(), ty]);
        }
        // The NaN operand that a fused operation propagates depends on the selected instruction form.
        if has_any_prefix(
            "fma. avx512.vfm avx512.add avx512.mul avx512.mask.add avx512.mask.mul sse41.dp avx.dp neon.fm neon.fadd neon.addp",
            name,
        ) {
            probe.store_output(ty, &value)
        } else {
            probe.store_output_bits(ty, &value)
        }
    }

    fn generate_argument(&mut self, probe: &mut Probe, name: &str, prototype: &Prototype, index: usize) -> String {
        let ty = match prototype.params[index] {
            OperandSpec::Immediate(ty, ref range) => {
                let mut value = self.rng.u32(*range.start()..=*range.end().min(&255));
                if has_any_prefix(GATHER_SCATTER_PREFIXES, name) {
                    value = value.next_power_of_two();
                } else if has_any_prefix("avx512.", name) && *range.start() == 4 && value < 8 {
                    value = 4; // The other rounding modes start at 8.
                } else if has_any_prefix("sse.cmp sse2.cmp", name) && value > 7 {
                    probe.features += ",+avx";
                }
                return format!("{} {value}", self.convert_type(ty));
            }
            OperandSpec::Value(Type::PTR) => {
                let is_exclusive = has_any_prefix("ldxr ldaxr stxr stlxr", name);
                let pointee = random::choose_item(&mut self.rng, &["i8", "i16", "i32", "i64"]);
                let attribute = if is_exclusive { format!("elementtype({pointee})") } else { String::new() };
                return format!("ptr {attribute} {}", probe.emit_scratch_address());
            }
            OperandSpec::Value(ty) => self.convert_type(ty),
        };
        if has_any_prefix("neon.sqshlu", name) && index == 1 {
            return format!("{ty} {}", ty.format_splat(self.rng.u32(..ty.lane.get_bit_width())));
        }
        let mut value = probe.load_input(ty);
        if has_any_prefix(GATHER_SCATTER_PREFIXES, name) && index == 2 {
            value = probe.code.emit_value(format!("srem {ty} {value}, {}", ty.format_splat(16)));
        } else if has_any_prefix("xgetbv", name) {
            value = "0".into();
        }
        format!("{ty} {value}")
    }

    fn convert_type(&self, ir_type: Type) -> Ty {
        let lane = self.types.get_lane_type(ir_type);
        let lane = match lane.as_float() {
            Some(Float::Half) => HALF,
            Some(Float::BFloat) => BFLOAT,
            Some(Float::Single) => FLOAT,
            Some(_) => DOUBLE,
            None => Lane::Int(self.types.get_bit_width(lane) as u32),
        };
        Ty { lane, lane_count: self.types.as_vector(ir_type).map(|vector| vector.1) }
    }
}
