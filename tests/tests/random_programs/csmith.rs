//! Tests C programs from csmith, as IR before (`raw`) and after (`opt`) clang's optimisation passes.

use std::ops::Range;

use llc_tests::{CLANG, Sandbox, Target, Tool};

use crate::differential::{Batch, ReferenceBuild, get_entry_point_name};

pub const CSMITH: Tool = Tool::new("csmith", "csmith");

const SIZE_LIMIT_FLAGS: &str = "--max-funcs 5 --max-block-depth 3 --max-expr-complexity 7 --max-array-len-per-dim 4";
const IR_VARIANTS: [(&str, &[&str]); 2] = [("raw", &["-Xclang", "-disable-llvm-passes"]), ("opt", &[])];

pub fn find_mismatches(sandbox: &Sandbox, seeds: Range<u64>) -> Vec<String> {
    let source: String = seeds.clone().map(|seed| generate_program(sandbox, seed)).collect();
    find_c_mismatches(sandbox, "csmith", seeds, &source, &["raw", "opt"])
}

/// Tests the programs for `seeds` in the C text `source`, as each of the IR variants `variant_names`.
pub fn find_c_mismatches(
    sandbox: &Sandbox,
    name: &str,
    seeds: Range<u64>,
    source: &str,
    variant_names: &[&str],
) -> Vec<String> {
    sandbox.write_file("programs.c", source);
    let batch = Batch::new(sandbox, seeds.clone());
    let mut mismatches = Vec::new();
    for target in Target::ALL {
        for (variant, flags) in IR_VARIANTS.into_iter().filter(|variant| variant_names.contains(&variant.0)) {
            let module = format!("{name}-{}-{variant}-{}.ll", seeds.start, target.get_name());
            let clang = sandbox.create_command(CLANG.program).with_args([
                "-target",
                target.get_triple(),
                "-I/usr/include/csmith",
            ]);
            // Without these flags, an infinite loop is undefined behaviour, and rounding depends on the target features.
            let clang = clang.with_args(["-fno-finite-loops", "-ffp-contract=off"]);
            clang
                .with_args(["-O2", "-w", "-S", "-emit-llvm", "programs.c", "-o", &module])
                .with_args(flags)
                .assert_success();
            mismatches.extend(batch.find_mismatches(
                &module,
                target,
                &ReferenceBuild::create_for_each_level(&module, target).each_ref(),
            ));
        }
    }
    mismatches
}

/// Generates the program for `seed`. Every global name includes `seed`, so that multiple programs can share a file.
fn generate_program(sandbox: &Sandbox, seed: u64) -> String {
    let csmith =
        sandbox.create_command(CSMITH.program).with_args(["--concise", "--no-argc", "--seed", &seed.to_string()]);
    let source = csmith.with_args(SIZE_LIMIT_FLAGS.split(' ')).assert_success().stdout;
    let source = source.replace("int main ", &format!("int {}", get_entry_point_name(seed)));
    let prefixes = ["g_", "func_", "struct S", "union U"];
    let source = prefixes.iter().fold(source, |source, prefix| source.replace(prefix, &format!("{prefix}{seed}_")));
    source.replace(&format!("_func_{seed}_"), "_func_") // Restores the names of the functions from the csmith header.
}
