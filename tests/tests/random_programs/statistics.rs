//! Statistics of the comparisons with llc, accumulated over all tests.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A program is counted once per module and target.
pub struct ComparisonStatistics {
    /// The number of llc-rs runs whose output matched the expected result.
    pub match_count: usize,
    /// The number of programs that were skipped because llc's build timed out.
    pub timeout_count: usize,
    /// The number of programs whose primary reference failed, so that a fallback reference provided the expected
    /// result.
    pub fallback_reference_count: usize,
    /// Programs whose llc-rs output differs from the primary reference but matches a fallback reference.
    pub fallback_matches: BTreeSet<String>,
    /// Programs and modules that were skipped because every attempted LLVM build failed.
    pub llvm_failures: BTreeSet<String>,
}

pub fn lock_statistics() -> MutexGuard<'static, ComparisonStatistics> {
    static STATISTICS: Mutex<ComparisonStatistics> = Mutex::new(ComparisonStatistics {
        match_count: 0,
        timeout_count: 0,
        fallback_reference_count: 0,
        fallback_matches: BTreeSet::new(),
        llvm_failures: BTreeSet::new(),
    });
    STATISTICS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl ComparisonStatistics {
    pub fn print_summary(&self) {
        if self.match_count + self.timeout_count + self.llvm_failures.len() == 0 {
            return;
        }
        println!("Runs that matched llc: {}", self.match_count);
        println!(
            "Programs compared with a fallback reference (primary reference failed): {}",
            self.fallback_reference_count
        );
        println!("Programs that matched only a fallback reference: {}", self.fallback_matches.len());
        self.fallback_matches.iter().for_each(|program| println!("  {program}"));
        println!("Programs skipped (reference timed out): {}", self.timeout_count);
        println!("Programs or modules skipped (LLVM failed): {}", self.llvm_failures.len());
        self.llvm_failures.iter().for_each(|program| println!("  {program}"));
        println!();
    }
}
