//! Runs one job per definition: serially below `SMALLEST_PARALLEL_INPUT` input bytes, otherwise on the thread pool.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use llc_ir::{Global, GlobalId, Module};

use crate::{Options, Progress};

/// Minimum input size in bytes for parallel compilation. Smaller inputs are compiled on the calling thread, because
/// thread start-up would cost more than it saves.
pub const SMALLEST_PARALLEL_INPUT: usize = 16 << 10;

/// Approximate source bytes per batch of jobs. Batching reduces contention on the queue.
const BATCH_BYTES: u64 = 1 << 10;

/// Runs rounds of jobs. Each thread has a `State` that it keeps between rounds.
pub(crate) struct JobQueue<'a, State> {
    module: &'a Module,
    options: &'a Options<'a>,
    is_parallel: bool,
    states: Mutex<Vec<State>>,
    done_bytes: AtomicU64,
    total_bytes: u64,
}

impl<'a, State: Default + Send> JobQueue<'a, State> {
    /// Progress counts one job for each definition, and a second one for each function if `repeats_functions` is set.
    pub fn new(module: &'a Module, input_size: usize, options: &'a Options<'a>, repeats_functions: bool) -> Self {
        let definitions = module.globals.values().filter(|global| global.is_definition);
        let total_bytes = definitions
            .map(|global| get_size(global) << u8::from(repeats_functions && global.as_function().is_some()))
            .sum();
        let (states, done_bytes) = Default::default();
        Self { module, options, is_parallel: input_size >= SMALLEST_PARALLEL_INPUT, states, done_bytes, total_bytes }
    }

    /// Calls `job` for each of `ids`, and reports progress.
    pub fn run_largest_first(&mut self, mut ids: Vec<GlobalId>, job: impl Fn(&mut State, GlobalId) + Sync) {
        if self.count_threads(&ids) > 1 {
            // Schedule the largest jobs first to balance the load. Within a size class, source order keeps input reads
            // sequential.
            ids.sort_by_key(|&id| Reverse(get_size(&self.module.globals[id]).max(BATCH_BYTES).ilog2()));
        }
        self.run_batches(&ids, job, |batch| {
            if let Some(on_progress) = self.options.on_progress {
                let bytes = batch.iter().map(|&id| get_size(&self.module.globals[id])).sum();
                on_progress(Progress {
                    done: self.done_bytes.fetch_add(bytes, Relaxed) + bytes,
                    total: self.total_bytes,
                });
            }
        });
    }

    /// Calls `job` for each of `ids`. A job may wait for those that precede it in `ids`.
    pub fn run_in_order(&mut self, ids: &[GlobalId], job: impl Fn(&mut State, GlobalId) + Sync) {
        self.run_batches(ids, job, |_| {});
    }

    pub fn into_states(self) -> Vec<State> {
        self.states.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn count_threads(&self, ids: &[GlobalId]) -> usize {
        if self.is_parallel { rayon::current_num_threads().min(ids.len()) } else { 1 }
    }

    fn run_batches(
        &self,
        ids: &[GlobalId],
        job: impl Fn(&mut State, GlobalId) + Sync,
        finish_batch: impl Fn(&[GlobalId]) + Sync,
    ) {
        let mut batch_bytes = 0;
        let batches: Vec<&[GlobalId]> = ids
            .split_inclusive(|&id| {
                batch_bytes =
                    if batch_bytes >= BATCH_BYTES { 0 } else { batch_bytes } + get_size(&self.module.globals[id]);
                batch_bytes >= BATCH_BYTES
            })
            .collect();
        let (next_batch, thread_count) = (AtomicUsize::new(0), self.count_threads(ids));
        let lock_states = || self.states.lock().unwrap_or_else(PoisonError::into_inner);
        let run_worker = || {
            let mut state = lock_states().pop().unwrap_or_default();
            while let Some(batch) = batches.get(next_batch.fetch_add(1, Relaxed)) {
                batch.iter().for_each(|&id| job(&mut state, id));
                finish_batch(batch);
            }
            lock_states().push(state);
        };
        if thread_count > 1 {
            rayon::in_place_scope(|scope| {
                (1..thread_count).for_each(|_| scope.spawn(|_| run_worker()));
                run_worker();
            });
        } else {
            run_worker();
        }
    }
}

fn get_size(global: &Global) -> u64 {
    u64::from(global.source_size) + 1
}
