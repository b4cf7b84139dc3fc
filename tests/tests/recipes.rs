//! Runs the script of each recipe in `docs/recipes.md` and compares its standard output with the recipe's `text` block.

use std::process::ExitCode;

use llc_tests::{CC, CLANG, Target, Tool, create_test, get_project_root};

fn main() -> ExitCode {
    let document =
        std::fs::read_to_string(get_project_root().join("docs/recipes.md")).expect("failed to read docs/recipes.md");
    assert!(document.contains("\n## "), "docs/recipes.md has no recipe");
    llc_tests::run_tests(document.split("\n## ").skip(1).map(|recipe| {
        let title = recipe.lines().next().expect("recipe has no title line");
        let [script, expected_stdout] = ["```sh\n", "```text\n"].map(|fence| {
            let block = recipe.split_once(fence).and_then(|(_, rest)| rest.split_once("```"));
            block.unwrap_or_else(|| panic!("recipe `{title}` has no code block that starts with {fence}")).0.to_owned()
        });
        create_test(title, &get_required_tools(&script), move |sandbox| {
            sandbox.copy_project_file("docs/hello.ll", "hello.ll");
            assert_eq!(sandbox.create_script_command(&script).assert_success().stdout, expected_stdout);
        })
    }))
}

fn get_required_tools(script: &str) -> Vec<Tool> {
    let known_tools = [
        CC,
        CLANG,
        Target::Aarch64.get_c_compiler(),
        Tool::new("cargo", "cargo"),
        Tool::new("llvm-cov-22", "llvm-22"),
        Tool::new("ghc", "ghc"),
        Tool::new("make", "make"),
        Tool::new("qemu-aarch64", "qemu-user"),
        Tool::new("rustc", "rustc"),
    ];
    let mut tools = Vec::from_iter(known_tools.into_iter().filter(|tool| script.contains(tool.program)));
    if script.contains("llvmlite") {
        tools.push(Tool::new("/usr/lib/python3/dist-packages/llvmlite/__init__.py", "python3-llvmlite"));
    }
    if script.contains("-fllvm") {
        tools.push(Tool::new("opt-14", "llvm-14"));
    }
    tools
}
