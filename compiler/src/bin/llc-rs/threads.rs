//! Computes the thread count and starts the thread pool.

use std::num::NonZero;

use jobserver::{Client, FromEnvError, FromEnvErrorKind};
use llc_rs::{Failure, Report, SMALLEST_PARALLEL_INPUT};

use crate::signals;

/// Stack size in bytes per thread. Only the pages that a thread accesses are committed.
const STACK_SIZE: usize = 16 << 20;

/// Holds the jobserver's tokens until it is dropped.
pub struct ThreadPoolGuard(());

impl Drop for ThreadPoolGuard {
    fn drop(&mut self) {
        signals::release_tokens();
    }
}

/// Connects to the jobserver of make or cargo. It must be called before any file is opened.
pub fn connect_jobserver() -> Result<Client, FromEnvError> {
    // SAFETY: no file is open yet, so the descriptors that the environment names are the jobserver's or are closed.
    unsafe { Client::from_env_ext(true) }.client
}

impl ThreadPoolGuard {
    pub fn start_pool(
        requested_count: Option<NonZero<usize>>,
        jobserver: Result<Client, FromEnvError>,
        input_size: usize,
    ) -> Result<Self, Failure> {
        // Limit the thread count so that each thread has enough input to amortise its start-up cost.
        let max_useful_count = 1 + input_size / SMALLEST_PARALLEL_INPUT;
        let get_max_count =
            || requested_count.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
        let mut thread_count = if max_useful_count == 1 { 1 } else { max_useful_count.min(get_max_count()) };
        let guard = Self(());
        let is_absent =
            |error: &FromEnvError| matches!(error.kind(), FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver);
        // An inaccessible jobserver still indicates that other jobs are running.
        if thread_count > 1 && requested_count.is_none() && !jobserver.as_ref().is_err_and(is_absent) {
            // `signals::release_tokens` requires that the client outlives its tokens.
            let jobserver = std::mem::ManuallyDrop::new(jobserver);
            let acquire_token = |_| jobserver.as_ref().ok()?.try_acquire().ok()?;
            thread_count = 1 + signals::hold_tokens(|| (1..thread_count).map_while(acquire_token).collect());
        }
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(thread_count).use_current_thread().stack_size(STACK_SIZE);
        // This thread joins the pool, so rayon uses it like the global one. `build_global` would wait for every thread.
        let pool = pool
            .build()
            .map_err(|error| Report::error(format!("cannot start {thread_count} threads: {error}; try `-j1`")))?;
        std::mem::forget(pool);
        Ok(guard)
    }
}
