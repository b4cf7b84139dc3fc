//! Generates IR programs with features that csmith does not cover: vectors, non-power-of-two widths, aggregates,
//! floats, exceptions, dynamic allocas, tail calls and irreducible control flow. The programs have no undefined
//! behaviour, and each prints a target-independent checksum. They are tested both before and after LLVM's optimiser.

mod builder;
mod calls;
mod control;
pub mod loops;
mod memory;
mod operations;
mod types;

use std::fmt::Display;
use std::ops::Range;

use fastrand::Rng;
use llc_tests::{OPT, Sandbox, Target};

use self::builder::{Builder, Value};
use self::calls::Signature;
use self::memory::{Buffer, GLOBAL_BYTES, PARAMETER_BYTES};
use self::types::Type;
use crate::differential::{Batch, ReferenceBuild, get_entry_point_name};
use crate::statistics::lock_statistics;

const FUNCTION_COUNT: usize = 5;
const PERSONALITY: &str = "personality ptr @__gxx_personality_v0";
/// VectorCombine loads a lane of a stored `<4 x i24>` with a four-byte stride, which introduces undefined behaviour.
const NO_VECTOR_COMBINE: &str = "-disable-vector-combine";

pub fn find_mismatches(sandbox: &Sandbox, seeds: Range<u64>) -> Vec<String> {
    let module = format!("generated-{}.ll", seeds.start);
    sandbox.write_file(
        &module,
        seeds.clone().map(generate_program).chain([include_str!("runtime.ll").into()]).collect::<String>(),
    );
    let batch = Batch::new(sandbox, seeds.clone());
    let [x86_64, aarch64] = Target::ALL.map(|target| ReferenceBuild::create_for_each_level(&module, target));
    let mut mismatches = Vec::new();
    for (target, target_references, cross_references) in
        [(Target::X86_64, &x86_64, &aarch64), (Target::Aarch64, &aarch64, &x86_64)]
    {
        mismatches.extend(batch.find_mismatches(
            &module,
            target,
            &Vec::from_iter(target_references.iter().chain(cross_references)),
        ));

        let optimised_module = format!("generated-{}-opt-{}.ll", seeds.start, target.get_name());
        let opt = sandbox.create_command(OPT.program).with_args([
            "-O2",
            NO_VECTOR_COMBINE,
            "-S",
            "-mtriple",
            target.get_triple(),
        ]);
        let opt_output = opt.with_args([&module, "-o", &optimised_module]).capture_output();
        if opt_output.get_exit_code() != 0 {
            // `opt` crashes on a few modules. Any other failure is a bug in the generator or in the arguments.
            assert!(opt_output.get_exit_code() > 128, "opt rejected {module}: {}", opt_output.stderr);
            lock_statistics().llvm_failures.insert(optimised_module);
            continue;
        }
        let optimised_references = ReferenceBuild::create_for_each_level(&optimised_module, target);
        mismatches.extend(batch.find_mismatches(
            &optimised_module,
            target,
            &Vec::from_iter(optimised_references.iter().chain(target_references).chain(cross_references)),
        ));
    }
    mismatches
}

fn generate_program(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let mut program = Program::new(seed, rng);
    (0..FUNCTION_COUNT).for_each(|_| program.add_function(rng));
    program.add_entry_point(rng);
    program.text
}

struct Program {
    seed: u64,
    type_pool: Vec<Type>,
    global: String,
    table: String,
    functions: Vec<Signature>,
    text: String,
}

impl Program {
    fn new(seed: u64, rng: &mut Rng) -> Self {
        let mut type_pool: Vec<_> = (0..rng.u32(1..6)).map(|_| Type::generate_random(rng)).collect();
        type_pool.extend(type_pool.clone().iter().filter_map(|ty| ty.get_member_types().pop()));
        type_pool.push(Type::Int(choose_item(rng, &[32, 64])));
        let global = format!("@global_{seed}");
        let bytes: String = (0..GLOBAL_BYTES).map(|_| format!("\\{:02X}", rng.u8(..))).collect();
        let (table, fields) = (format!("@table_{seed}"), Type::Struct(type_pool.clone()));
        let mut text = format!("{global} = global [{GLOBAL_BYTES} x i8] c\"{bytes}\", align 8\n");
        text += &format!("{table} = internal constant {fields} {}\n\n", fields.generate_constant(rng));
        Self { seed, type_pool, global, table, functions: Vec::new(), text }
    }

    fn create_builder<'a>(&'a self, rng: &'a mut Rng) -> Builder<'a> {
        let mut builder = Builder::new(rng, &self.type_pool, &self.table, &self.functions);
        builder.buffers.push(Buffer { address: self.global.clone(), size: GLOBAL_BYTES, is_distinct_object: true });
        builder
    }

    fn generate_signature(&self, rng: &mut Rng) -> Signature {
        let byval_type = format!("ptr byval([{PARAMETER_BYTES} x i8])");
        Signature {
            name: String::new(),
            convention: choose_item(rng, &["ccc", "ccc", "fastcc"]),
            result: choose_item(rng, &self.type_pool),
            pointer_type: if rng.u32(..6) == 0 { byval_type } else { "ptr".into() },
            parameters: (0..choose_item(rng, &[0, 1, 2, 3, 4, 11]))
                .map(|_| choose_item(rng, &self.type_pool))
                .collect(),
        }
    }

    fn add_function(&mut self, rng: &mut Rng) {
        let tail_callee =
            rng.choice(&self.functions).filter(|callee| callee.pointer_type == "ptr" && rng.u32(..3) == 0);
        let mut signature = self.generate_signature(rng);
        let mut tail_call_kind = "tail";
        if let Some(callee) = tail_callee {
            signature.result = callee.result.clone();
            // llc cannot always emit a tail call whose result is returned in memory.
            if matches!(callee.result, Type::Int(..=64) | Type::Float(_)) && rng.bool() {
                (signature, tail_call_kind) = (callee.clone(), "musttail");
            }
        }
        signature.name = format!("@function_{}_{}", self.seed, self.functions.len());

        let mut builder = self.create_builder(rng);
        builder.buffers.push(Buffer { address: "%buffer".into(), size: PARAMETER_BYTES, is_distinct_object: false });
        let mut parameters = vec![format!("{} %buffer", signature.pointer_type)];
        for ty in &signature.parameters {
            let parameter = Value { ty: ty.clone(), name: builder.create_unique_name("%parameter") };
            parameters.push(parameter.to_string());
            builder.add_available_value(parameter);
        }
        let (statement_count, depth) = builder.choose_item(&[(2, 0), (4, 1), (8, 2), (12, 2), (40, 1)]);
        builder.emit_statements(statement_count, depth);
        builder.checksum_unused_values(0);
        let result = match tail_callee {
            Some(callee) => builder.emit_tail_call(tail_call_kind, callee, &self.global),
            None => builder.generate_operand(&signature.result),
        };
        builder.emit_line(format!("ret {result}"));

        let linkage = builder.choose_item(&["", "internal"]);
        let attributes = builder.choose_item(&["", "", "", "noinline", "alwaysinline", "optsize", "sspstrong"]);
        let Signature { name, convention, result, .. } = &signature;
        let header = format!("{linkage} {convention} {result} {name}({}) {attributes}", join_with_commas(parameters));
        self.text += &format_definition(&header, builder);
        self.functions.push(signature);
    }

    fn add_entry_point(&mut self, rng: &mut Rng) {
        let mut builder = self.create_builder(rng);
        for function in &self.functions {
            builder.with_landing_pad(false, |builder| builder.emit_function_call(function));
        }
        builder.emit_line(format!("call void @print_checksum(ptr {}, i64 {GLOBAL_BYTES})", self.global));
        builder.emit_line("ret i32 0");
        self.text += &format_definition(&format!("i32 @{}()", get_entry_point_name(self.seed)), builder);
    }
}

fn format_definition(header: &str, builder: Builder) -> String {
    format!(
        "define {header} {PERSONALITY} {{\nentry:\n{}\n}}\n\n",
        [builder.allocas, builder.lines].concat().join("\n")
    )
}

fn choose_item<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn join_with_commas(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
