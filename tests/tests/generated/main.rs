//! Differential tests that compare generated programs with llc's build of the same IR.
//!
//! The default sample is small. `LLC_RS_ROUNDS=N` multiplies the sample size by `N`, and `LLC_RS_SEED=N` sets the
//! random seed.

mod conventions;
mod intrinsics;
mod operations;
mod probes;
mod random;
mod types;

use std::process::ExitCode;

fn main() -> ExitCode {
    llc_tests::run_tests(
        [intrinsics::create_tests(), operations::create_tests(), conventions::create_tests()].into_iter().flatten(),
    )
}
