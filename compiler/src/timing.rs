//! Phase timers for `--time-passes`.

use std::time::{Duration, Instant};

use crate::{Options, Pass};

/// The stages of a job, in the order of [`STAGE_LABELS`].
pub(crate) enum JobStage {
    Data,
    Prepare,
    Code,
    Tables,
}

const STAGE_LABELS: [&str; 4] =
    ["  read and lay out data", "  read and optimise functions", "  generate code", "  encode unwind and debug tables"];

pub(crate) type StageTimes = [Duration; STAGE_LABELS.len()];

/// Reads the clock only if [`Options::time_passes`] is set.
pub(crate) struct Stopwatch(Option<Instant>);

impl Stopwatch {
    pub fn from_options(options: &Options) -> Self {
        Self(options.time_passes.then(Instant::now))
    }

    pub fn take_elapsed(&mut self) -> Duration {
        self.0.as_mut().map_or(Duration::ZERO, |last| std::mem::replace(last, Instant::now()).elapsed())
    }
}

pub(crate) struct PhaseTimer {
    stopwatch: Stopwatch,
    pub timings: Vec<(&'static str, Duration)>,
}

impl PhaseTimer {
    pub fn new(options: &Options) -> Self {
        Self { stopwatch: Stopwatch::from_options(options), timings: Vec::new() }
    }

    pub fn record_phase(&mut self, phase: &'static str) {
        if self.stopwatch.0.is_some() {
            self.timings.push((phase, self.stopwatch.take_elapsed()));
        }
    }

    pub fn add_stage_times(
        &mut self,
        thread_times: impl Iterator<Item = StageTimes> + Clone,
        pass_times: &[(Pass, Duration)],
    ) {
        if self.stopwatch.0.is_some() {
            let total = |stage: usize| thread_times.clone().map(|times| times[stage]).sum();
            for (stage, &label) in STAGE_LABELS.iter().enumerate() {
                self.timings.push((label, total(stage)));
                let passes = pass_times.iter().filter(|_| stage == JobStage::Prepare as usize);
                self.timings.extend(passes.map(|&(pass, time)| (pass.get_timing_label(), time)));
            }
        }
    }
}
