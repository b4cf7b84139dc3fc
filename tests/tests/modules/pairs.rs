//! Links generated pairs of modules, and compares the object with that of `llvm-link`'s output.

use std::fmt::Write;

use llc_rs::inspect::Detail;
use llc_tests::{Sandbox, Target, Tool, Trial, create_test};

const LLVM_LINK: Tool = Tool::new("llvm-link-22", "llvm-22");

const DEFINITION_LINKAGES: [&str; 8] =
    ["", "weak", "weak_odr", "linkonce", "linkonce_odr", "available_externally", "internal", "private"];

/// The text of a global with the placeholders `NAME`, and `VALUE` for a number that identifies its module.
type Template = String;

pub fn create_tests() -> Vec<Trial> {
    let generators: [(_, fn() -> _); 5] = [
        ("variables", generate_variables),
        ("functions", generate_functions),
        ("aliases", generate_aliases),
        ("visibilities", generate_visibilities),
        ("comdats", generate_comdats),
    ];
    let create_pair_test = |(name, generate): (&str, fn() -> _)| {
        create_test(format!("{name}_match_llvm_link"), &[LLVM_LINK], move |sandbox| compare_pairs(sandbox, generate()))
    };
    generators.map(create_pair_test).into()
}

fn generate_variables() -> Vec<Template> {
    let definitions = DEFINITION_LINKAGES.map(|linkage| format!("@NAME = {linkage} global i32 VALUE"));
    let others = [
        "external global i32",
        "extern_weak global i32",
        "common global i32 0, align 16",
        "common global [3 x i32] zeroinitializer, align 4",
    ];
    definitions.into_iter().chain(others.map(|text| format!("@NAME = {text}"))).collect()
}

fn generate_functions() -> Vec<Template> {
    let definitions = DEFINITION_LINKAGES.map(|linkage| format!("define {linkage} i32 @NAME() {{ ret i32 VALUE }}"));
    definitions.into_iter().chain(["", "extern_weak"].map(|linkage| format!("declare {linkage} i32 @NAME()"))).collect()
}

fn generate_aliases() -> Vec<Template> {
    let format_alias =
        |linkage| format!("@NAME.target.VALUE = global i32 VALUE\n@NAME = {linkage} alias i32, ptr @NAME.target.VALUE");
    let variables = ["external global i32", "weak global i32 VALUE", "global i32 VALUE"];
    ["", "weak", "linkonce_odr"]
        .map(format_alias)
        .into_iter()
        .chain(variables.map(|text| format!("@NAME = {text}")))
        .collect()
}

fn generate_visibilities() -> Vec<Template> {
    let format_globals = |visibility| {
        [
            format!("@NAME = external {visibility} constant i32"),
            format!("@NAME = weak_odr {visibility} constant i32 VALUE"),
            format!("@NAME = weak_odr {visibility} unnamed_addr constant i32 VALUE"),
        ]
    };
    ["", "hidden", "protected"].into_iter().flat_map(format_globals).collect()
}

fn generate_comdats() -> Vec<Template> {
    let format_comdat = |linkage| {
        format!(
            "$NAME = comdat any\n@NAME = {linkage} global i32 VALUE, comdat\n\
             define {linkage} i32 @NAME.member() comdat($NAME) {{ ret i32 VALUE }}\n\
             @NAME.target.VALUE = global ptr @NAME.member"
        )
    };
    ["weak", "weak_odr", "linkonce_odr"]
        .map(format_comdat)
        .into_iter()
        .chain(["@NAME = external global i32".into()])
        .collect()
}

fn is_strong_definition(template: &str) -> bool {
    ["@NAME =  ", "@NAME = global", "define  "].iter().any(|prefix| template.contains(prefix))
}

/// Excludes duplicate definitions, and a weak reference before a strong one, which `llvm-link` leaves weak.
fn is_comparable([first, second]: &[&Template; 2]) -> bool {
    !(is_strong_definition(first) && is_strong_definition(second)
        || first.contains("extern_weak") && (second.starts_with("declare  ") || second.contains("external global")))
}

/// Returns the sorted entries of the summary of `object`, without the numbers that renaming appends to local symbols.
fn summarise_object(sandbox: &Sandbox, object: &str) -> Vec<String> {
    let summary = sandbox.read_summary(object, Detail { code: true, layout: false }).to_string();
    let mut parts = summary.split("_end.");
    let mut normalised = parts.next().unwrap_or_default().to_owned();
    normalised.extend(
        parts.flat_map(|part| ["_end.", part.trim_start_matches(|character: char| character.is_ascii_digit())]),
    );
    let mut entries = Vec::from_iter(normalised.replace("\n ", " ").lines().map(String::from));
    entries.sort();
    entries
}

fn compare_pairs(sandbox: &Sandbox, templates: Vec<Template>) {
    let pairs = templates.iter().flat_map(|first| templates.iter().map(move |second| [first, second]));
    let mut modules = [String::new(), String::new()];
    for (index, pair) in pairs.filter(is_comparable).enumerate() {
        for (value, (module, template)) in (1..).zip(modules.iter_mut().zip(pair)) {
            // The reference keeps `llvm-link` from dropping the global.
            let text = format!("{template}\n@NAME.use.VALUE = global ptr @NAME");
            let name = format!("pair{index}_end");
            writeln!(module, "{}", text.replace("NAME", &name).replace("VALUE", &value.to_string())).unwrap();
        }
    }
    sandbox.write_file("first.ll", &modules[0]);
    sandbox.write_file("second.ll", &modules[1]);
    let link_command = sandbox.create_command(LLVM_LINK.program).with_args(["first.ll", "second.ll"]);
    link_command.with_args(["-o", "linked.bc"]).assert_success();
    let flags = ["-function-sections", "-data-sections"];
    sandbox.create_compile_command(Target::X86_64, "linked.bc", "expected.o").with_args(flags).assert_success();
    let compile_command = sandbox.create_compile_command(Target::X86_64, "first.ll", "actual.o");
    compile_command.with_arg("second.ll").with_args(flags).assert_success();
    let [expected, actual] = ["expected.o", "actual.o"].map(|object| summarise_object(sandbox, object));
    assert_eq!(expected.len(), actual.len());
    expected.iter().zip(&actual).for_each(|(expected, actual)| assert_eq!(actual, expected));
}
