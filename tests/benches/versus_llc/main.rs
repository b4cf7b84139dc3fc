//! Measures compile time, peak memory and the run time of generated code, as ratios to LLVM's. The reference is llc, or
//! LLVM's whole pipeline for raw IR at `-O2`. `cargo bench -- FILTER` selects the programs whose name contains `FILTER`.

mod measure;
mod programs;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use measure::{
    BuildConfig, Compiler, capture_stdout, compute_geometric_mean, get_text_size, measure_median_of_three,
    time_commands,
};
use programs::{IrKind, PROGRAMS, Program};

/// The ratios of all rows, keyed by metric name. Higher is better.
#[derive(Default)]
struct Ratios(BTreeMap<String, Vec<f64>>);

impl Ratios {
    fn record_ratio(&mut self, name: impl Into<String>, ratio: f64) {
        let name = name.into();
        print!("  {name} {ratio:.2}x");
        self.0.entry(name).or_default().push(ratio);
    }
}

fn main() {
    let name_filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let mut ratios = Ratios::default();
    for program in PROGRAMS.iter().filter(|program| program.name.contains(&name_filter)) {
        for (ir_kind, level) in
            [(IrKind::Debug, 0), (IrKind::Unoptimised, 0), (IrKind::Unoptimised, 2), (IrKind::Optimised, 2)]
        {
            compare_with_llvm(program, ir_kind, level, &mut ratios);
        }
        if !program.is_rust() {
            compare_interfaces(program, &mut ratios);
        }
    }
    println!("\nGeometric means");
    ratios.0.iter().for_each(|(name, ratios)| println!("{name:40} {:.2}x", compute_geometric_mean(ratios)));
}

fn create_llc_rs_build(level: u8, modules: &[PathBuf]) -> BuildConfig<'_> {
    BuildConfig { compiler: Compiler::LlcRs, level, modules, flags: &[], reads_standard_input: false }
}

fn compare_with_llvm(program: &Program, ir_kind: IrKind, level: u8, ratios: &mut Ratios) {
    let (row_label, optimises) =
        (format!("{} -O{level}", ir_kind.get_name()), ir_kind == IrKind::Unoptimised && level > 0);
    let reference = match optimises {
        _ if program.is_rust() => Compiler::RustLld { optimises },
        true => Compiler::Clang,
        false => Compiler::Llc,
    };
    let mut executables = None;
    for (format, extension) in [("text", "ll"), ("bitcode", "bc")] {
        let modules = program.get_module_paths(ir_kind, extension);
        // When optimising, reading takes too little of the time to measure both formats.
        if modules.is_empty() || level > 0 && executables.is_some() {
            continue;
        }
        let metric = if level == 0 { format!("compile -O0 {format}") } else { format!("compile {row_label}") };
        let llc_rs_build = create_llc_rs_build(level, &modules);
        let llvm_build = BuildConfig { compiler: reference, ..llc_rs_build };
        let (llvm_seconds, llvm_memory) =
            (time_commands(llvm_build.create_commands()), llvm_build.measure_peak_memory());
        let llvm_executable = llvm_build.link_executable("llvm");
        print!("{:9}{row_label:10}{format:8}LLVM {llvm_seconds:5.2} s", program.name);
        ratios.record_ratio(&metric, llvm_seconds / llc_rs_build.measure_compile_seconds());
        ratios.record_ratio(
            format!("{metric}, one thread"),
            llvm_seconds / BuildConfig { flags: &["-j1"], ..llc_rs_build }.measure_compile_seconds(),
        );
        ratios.record_ratio("memory", llvm_memory / llc_rs_build.measure_peak_memory());
        println!();
        executables = Some([llvm_executable, llc_rs_build.link_executable("llc-rs")]);
    }

    let executables = executables.expect("a program has modules in at least one format");
    print!("{:9}{row_label:10}", program.name);
    let [expected, actual] = executables.each_ref().map(|program| capture_stdout(&mut Command::new(program)));
    assert_eq!(actual, expected, "the output of {} differs from that of LLVM's build", program.name);
    ratios.record_ratio(
        format!("run {row_label}"),
        measure_median_of_three(|| {
            time_commands([Command::new(&executables[0])]) / time_commands([Command::new(&executables[1])])
        }),
    );
    if level > 0 {
        ratios
            .record_ratio(format!("size {row_label}"), get_text_size(&executables[0]) / get_text_size(&executables[1]));
    }
    println!();
}

/// Measures the speed of the other input and output interfaces, relative to compiling a text file to an object file.
fn compare_interfaces(program: &Program, ratios: &mut Ratios) {
    let modules = program.get_module_paths(IrKind::Unoptimised, "ll");
    let bitcode = program.get_module_paths(IrKind::Unoptimised, "bc");
    let text_build = create_llc_rs_build(0, &modules);
    let baseline_seconds = text_build.measure_compile_seconds();
    print!("{:9}against text:", program.name);
    ratios.record_ratio("bitcode", baseline_seconds / create_llc_rs_build(0, &bitcode).measure_compile_seconds());
    ratios.record_ratio(
        "standard input",
        baseline_seconds / BuildConfig { reads_standard_input: true, ..text_build }.measure_compile_seconds(),
    );
    ratios.record_ratio(
        "assembly output",
        baseline_seconds / BuildConfig { flags: &["-filetype=asm"], ..text_build }.measure_compile_seconds(),
    );
    let inputs: Vec<_> =
        modules.iter().map(|module| std::fs::read(module).expect("failed to read the module")).collect();
    let mut options = llc_rs::Options::default();
    options.codegen.level = llc_rs::OptLevel::None;
    let measure_in_process = || {
        let start = Instant::now();
        inputs.iter().for_each(|input| assert!(llc_rs::compile(input, &options).is_ok()));
        start.elapsed().as_secs_f64()
    };
    ratios.record_ratio("library", baseline_seconds / measure_median_of_three(measure_in_process));
    println!();
}
