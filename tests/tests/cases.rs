//! Runs every test case in `cases/TOPIC/`. See [`llc_tests::case`] for the directives.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use llc_tests::case::TestCase;

fn main() -> ExitCode {
    let root = llc_tests::get_project_root().join("tests/cases");
    let files = list_directory(&root).into_iter().flat_map(|topic| list_directory(&topic));
    let modules = files.filter(|path| path.extension().is_some_and(|extension| extension == "ll"));
    let cases: Vec<_> = modules.map(|path| (TestCase::from_file(&path), path)).collect();
    let link_inputs: HashSet<PathBuf> = cases.iter().flat_map(|(case, _)| case.get_link_input_paths()).collect();
    let tests = cases.into_iter().filter(|(case, path)| case.is_test() || !link_inputs.contains(path));
    llc_tests::run_tests(tests.flat_map(|(case, path)| {
        let name = path.strip_prefix(&root).expect("the path is not under tests/cases").with_extension("");
        case.into_trials(&name.to_string_lossy())
    }))
}

fn list_directory(directory: &Path) -> Vec<PathBuf> {
    let entries = directory.read_dir().unwrap_or_else(|error| panic!("{}: {error}", directory.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("failed to read a directory entry").path()).collect();
    paths.sort();
    paths
}
