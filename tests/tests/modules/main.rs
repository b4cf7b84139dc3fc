//! Tests the linking of several modules, whole-program compilation and the splitting of coroutines.

mod coroutines;
mod pairs;
mod scripts;

use std::process::ExitCode;

fn main() -> ExitCode {
    llc_tests::run_tests(
        [coroutines::create_tests(), pairs::create_tests(), scripts::create_tests()].into_iter().flatten(),
    )
}
