//! Stops a compilation once the error count exceeds the reporting limit.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use llc_ir::{GlobalId, MAX_DIAGNOSTIC_COUNT, Module};

/// Tracks the source location after which definitions are skipped. Its final value is independent of job order.
pub(crate) struct ErrorLimit<'a> {
    module: &'a Module,
    failure_keys: Mutex<BTreeSet<u64>>,
    max_order_key: AtomicU64,
}

impl<'a> ErrorLimit<'a> {
    pub fn new(module: &'a Module) -> Self {
        Self { module, failure_keys: Mutex::default(), max_order_key: u64::MAX.into() }
    }

    /// Returns a sort key of source position and `id`. Bitcode has no source positions, so `id` alone orders it.
    fn get_order_key(&self, id: GlobalId) -> u64 {
        u64::from(self.module.globals[id].position.0) << 32 | u64::from(id.as_u32())
    }

    pub fn is_within_limit(&self, id: GlobalId) -> bool {
        self.get_order_key(id) <= self.max_order_key.load(Relaxed)
    }

    pub fn is_reached(&self) -> bool {
        self.max_order_key.load(Relaxed) != u64::MAX
    }

    pub fn add_failure(&self, id: GlobalId) {
        let mut failures = self.failure_keys.lock().unwrap_or_else(PoisonError::into_inner);
        failures.insert(self.get_order_key(id));
        if let Some(&last) = failures.iter().nth(MAX_DIAGNOSTIC_COUNT) {
            self.max_order_key.store(last, Relaxed);
        }
    }
}
