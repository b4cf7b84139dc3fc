//! The phases of a compilation: read, plan, compile each definition, merge.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use llc_ir::{CodeModel, CodegenOptions, DebugInfo, Diagnostic, Module, OptLevel, Position, Result, Severity};
use llc_linkage::{Object, Plan};
use llc_reader::ReadOptions;

use crate::architecture::TARGET_INFOS;
use crate::inputs::{Input, SourceMap, decode_input};
use crate::pipeline::{Pipeline, drain_in_source_order};
use crate::timing::PhaseTimer;
use crate::{Architecture, Failure, Options, Report, SMALLEST_PARALLEL_INPUT, report, undefined_symbols};

/// A compiled module that has not been written yet.
pub struct Compiled<'a> {
    artifact: &'a Artifact<'a>,
    architecture: Architecture,
    create_link_failure: &'a (dyn Fn(&[&[u8]]) -> Failure + Sync),
    /// The warnings, in source order.
    pub warnings: Vec<Report>,
    /// The printed functions and the remarks that [`Options::optimiser`] requests.
    pub optimiser_log: String,
    /// The duration of each phase, if [`Options::time_passes`] is set. Indented phases are summed over all threads.
    pub timings: Vec<(&'static str, Duration)>,
}

pub(crate) enum Artifact<'a> {
    Object(Object<'a>),
    Assembly(Object<'a>),
    Text(Vec<String>),
}

impl Compiled<'_> {
    /// Writes the output to `out`. Writes are buffered internally.
    pub fn write_to(&self, out: &mut dyn io::Write) -> io::Result<()> {
        match self.artifact {
            Artifact::Object(object) => object.write_elf(out),
            Artifact::Assembly(object) => object.write_assembly(out),
            Artifact::Text(listings) => out.write_all(listings.concat().as_bytes()),
        }
    }

    /// Returns the architecture that the module was compiled for.
    pub fn get_architecture(&self) -> Architecture {
        self.architecture
    }

    /// Returns the names of the symbols that the object or assembly references but does not define.
    pub fn iter_undefined_symbols(&self) -> impl Iterator<Item = &[u8]> {
        let object = match self.artifact {
            Artifact::Object(object) | Artifact::Assembly(object) => Some(object),
            Artifact::Text(_) => None,
        };
        object.into_iter().flat_map(|object| object.iter_undefined_symbols())
    }

    /// Returns an error for each of `names`, which a linker could not resolve, at its first use in the IR.
    pub fn report_undefined_symbols(&self, names: &[&[u8]]) -> Failure {
        (self.create_link_failure)(names)
    }
}

/// Compiles one module and passes the borrowed result to `finish`, which can stream it without an in-memory copy.
pub fn compile_with<T>(input: &[u8], options: &Options, finish: impl FnOnce(Compiled) -> T) -> Result<T, Failure> {
    compile_modules_with(&[Input { name: options.input_name, bytes: input }], options, finish)
}

/// Like [`compile_with`], but links `inputs` into one module first.
pub fn compile_modules_with<T>(
    inputs: &[Input],
    options: &Options,
    finish: impl FnOnce(Compiled) -> T,
) -> Result<T, Failure> {
    if inputs.is_empty() {
        return Err(Report::error("`inputs` is empty").into());
    }
    let mut timer = PhaseTimer::new(options);
    let contents: io::Result<Vec<_>> = inputs.iter().map(|input| decode_input(input.bytes)).collect();
    let contents = contents.map_err(|error| Report::error(error.to_string()))?;
    let decoded_inputs = inputs.iter().zip(&contents).map(|(input, bytes)| Input { name: input.name, bytes });
    let sources = &SourceMap::new(decoded_inputs.collect()).map_err(|error| Failure::without_source(*error))?;
    let to_failure = |error: Box<Diagnostic>| Failure::new(sources, vec![*error]);
    let llc_reader::Input { module, source } =
        catch_panic(|| read_program(sources, options, &mut timer)).map_err(to_failure)?;

    let codegen = resolve_codegen_options(&module, options);
    let architecture = Architecture::from_info(module.target);
    let elf_target = architecture.get_backend().elf_target;
    let plan = catch_panic(|| Plan::new(&module, elf_target, &codegen, options.sections)).map_err(to_failure)?;
    let pipeline =
        catch_panic(|| Pipeline::new(sources, &module, &*source, &plan, &codegen, options)).map_err(to_failure)?;
    timer.record_phase("plan the symbols");

    let mut workers = pipeline.compile_definitions(sources.get_total_size());
    if workers.iter().flat_map(|worker| &worker.diagnostics).all(|entry| entry.1.severity == Severity::Warning) {
        catch_panic(|| pipeline.compile_inline_assembly(&mut workers)).map_err(to_failure)?;
    }
    timer.record_phase("compile the definitions");
    timer.add_stage_times(workers.iter().map(|worker| worker.times), &pipeline.optimizer.get_pass_times());

    for worker in &mut workers {
        worker.diagnostics.retain(|&(id, _)| pipeline.error_limit.is_within_limit(id));
    }
    let mut diagnostics = module.warnings.clone();
    diagnostics.extend(architecture.get_backend().feature_table.check_features(&codegen.features));
    diagnostics.extend(drain_in_source_order(&mut workers, |worker| &mut worker.diagnostics));
    if diagnostics.iter().any(|diagnostic| diagnostic.severity != Severity::Warning) {
        let failure = Failure::new(sources, diagnostics);
        return Err(Failure { omitted: failure.omitted.max(pipeline.error_limit.is_reached().into()), ..failure });
    }
    let function_debug_info: Vec<_> =
        drain_in_source_order(&mut workers, |worker| &mut worker.function_debug_info).collect();
    let artifact = catch_panic(|| pipeline.merge_results(&mut workers, &function_debug_info, &mut diagnostics))
        .map_err(to_failure)?;
    timer.record_phase("merge");

    let warnings = report::build_reports(sources, diagnostics).0;
    let create_link_failure =
        &|names: &[&[u8]]| Failure::new(sources, undefined_symbols::diagnose_symbols(&module, &*source, &plan, names));
    catch_panic(|| {
        Ok(finish(Compiled {
            artifact: &artifact,
            architecture,
            create_link_failure,
            warnings,
            optimiser_log: pipeline.optimizer.take_log(),
            timings: timer.timings,
        }))
    })
    .map_err(to_failure)
}

/// Links the inputs, splits their coroutines, and internalises the result if [`Options::exports`] is set.
fn read_program<'a>(
    sources: &SourceMap<'a>,
    options: &Options,
    timer: &mut PhaseTimer,
) -> Result<llc_reader::Input<'a>> {
    let read_options = ReadOptions {
        supported_targets: TARGET_INFOS,
        target: options.architecture.map(Architecture::get_info),
        debug_info: options.debug_info,
    };
    let is_parallel = sources.get_total_size() >= SMALLEST_PARALLEL_INPUT;
    let contents = Vec::from_iter(sources.inputs.iter().map(|input| input.bytes));
    let mut program = llc_link::read_inputs(&contents, &sources.positions, &read_options, is_parallel)?;
    timer.record_phase("index the module");
    if llc_coroutines::has_coroutines(&program.module) {
        let (module, source) = llc_coroutines::split_coroutines(&program.module, program.source, is_parallel)?;
        program = llc_reader::Input { module: module.into(), source };
        timer.record_phase("split the coroutines");
    }
    if let Some(exports) = options.exports {
        let module = llc_link::internalise_program(&program.module, &*program.source, exports, is_parallel);
        program.module = Module { needs_link_time_optimisation: sources.inputs.len() > 1, ..module }.into();
        timer.record_phase("internalise");
    }
    Ok(program)
}

/// Applies the module's `Code Model` flag if the option is the default, and forces `-O0` for [`DebugInfo::Ir`], because
/// only unoptimised code maps to the IR line by line.
fn resolve_codegen_options(module: &Module, options: &Options) -> CodegenOptions {
    let code_model = match (options.codegen.code_model, module.get_int_flag("Code Model")) {
        (CodeModel::Small, 2) => CodeModel::Kernel,
        (CodeModel::Small, 3) => CodeModel::Medium,
        (CodeModel::Small, 4) => CodeModel::Large,
        (requested, _) => requested,
    };
    let level = if options.debug_info == DebugInfo::Ir { OptLevel::None } else { options.codegen.level };
    CodegenOptions { level, code_model, ..options.codegen.clone() }
}

/// Runs `operation` and converts a panic in llc-rs or Cranelift to an internal error diagnostic.
pub(crate) fn catch_panic<T>(operation: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(operation)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Diagnostic::new_internal(Position::NONE, message.unwrap_or("panic with a non-string payload")))
    })
}
