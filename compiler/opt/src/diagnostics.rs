//! The names of the passes, and what `-print-after`, `-pass-remarks` and `--time-passes` collect.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use llc_ir::{GlobalId, Position, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::editor::Editor;
use crate::{InputText, OptimizerOptions, Printer};

macro_rules! define_passes {
    ($($variant:ident $name:literal,)*) => {
        /// An optimisation pass.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Pass {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl Pass {
            /// Every pass, in pipeline order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Returns the name on the command line, which is that of the closest LLVM pass.
            pub fn get_name(self) -> &'static str {
                self.get_timing_label().trim_start()
            }

            /// Returns the name, indented as a part of a compilation stage.
            pub fn get_timing_label(self) -> &'static str {
                [$(concat!("    ", $name)),*][self as usize]
            }
        }
    };
}

define_passes! {
    Sroa "sroa",
    Gvn "gvn",
    SimplifyCfg "simplifycfg",
    JumpThreading "jump-threading",
    TailCallElimination "tailcallelim",
    Inline "inline",
    Dse "dse",
    Scalarizer "scalarizer",
    DivRemPairs "div-rem-pairs",
    SwitchToLookup "switch-to-lookup",
    StoreSinking "mldst-motion",
    LoopRotate "loop-rotate",
    Licm "licm",
    LoopUnroll "loop-unroll",
    LoopVectorize "loop-vectorize",
    InductionVariables "indvars",
    SlpVectorizer "slp-vectorizer",
    Sink "sink",
    ConstantHoisting "consthoist",
}

#[derive(PartialEq, Eq, Hash)]
enum LogEntry {
    Listing(String),
    Remark(Position, String),
}

pub struct Diagnostics<'a> {
    options: &'a OptimizerOptions,
    measures_time: bool,
    input: &'a dyn InputText,
    log: Mutex<Vec<(GlobalId, LogEntry)>>,
    /// Indexed by pass.
    nanoseconds: [AtomicU64; Pass::ALL.len()],
}

impl<'a> Diagnostics<'a> {
    pub fn new(options: &'a OptimizerOptions, measures_time: bool, input: &'a dyn InputText) -> Self {
        Self { options, measures_time, input, log: Mutex::default(), nanoseconds: Default::default() }
    }

    #[inline]
    pub fn has_remarks(&self, pass: Pass) -> bool {
        self.options.remarks.contains(&pass)
    }

    fn append_entry(&self, function: GlobalId, entry: LogEntry) {
        self.log.lock().unwrap_or_else(PoisonError::into_inner).push((function, entry));
    }

    pub fn take_log(&self) -> String {
        let mut entries = std::mem::take(&mut *self.log.lock().unwrap_or_else(PoisonError::into_inner));
        entries.sort_by_key(|entry| entry.0);
        let (mut line_ends, mut remarks) = (FxHashMap::default(), FxHashSet::default());
        // A pass that runs again repeats its remarks.
        let unique_entries =
            entries.iter().filter(|&entry| matches!(entry.1, LogEntry::Listing(_)) || remarks.insert(entry));
        let format_entry = |(_, entry): &(GlobalId, LogEntry)| match entry {
            LogEntry::Listing(text) => text.clone(),
            LogEntry::Remark(position, text)
                if let Some((name, input, offset)) = self.input.locate_position(*position) =>
            {
                let find_line_ends = || Vec::from_iter((0..input.len()).filter(|&index| input[index] == b'\n'));
                let line =
                    1 + line_ends.entry(name).or_insert_with(find_line_ends).partition_point(|&end| end < offset);
                format!("{name}:{line}: remark: {text}\n")
            }
            LogEntry::Remark(_, text) => format!("remark: {text}\n"),
        };
        unique_entries.map(format_entry).collect()
    }

    pub fn get_pass_times(&self) -> Vec<(Pass, Duration)> {
        let times =
            Pass::ALL.iter().map(|&pass| (pass, Duration::from_nanos(self.nanoseconds[pass as usize].load(Relaxed))));
        times.filter(|entry| !entry.1.is_zero()).collect()
    }
}

impl Editor<'_> {
    /// Runs `transform` as `pass`, which measures it and prints its result if the options request that.
    #[inline]
    pub fn run_pass<T>(&mut self, pass: Pass, transform: impl FnOnce(&mut Self) -> T) -> T {
        let diagnostics = &self.context.diagnostics;
        let start = diagnostics.measures_time.then(Instant::now);
        let result = transform(self);
        if let Some(start) = start {
            diagnostics.nanoseconds[pass as usize].fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        }
        if diagnostics.options.print_after.contains(&pass) {
            self.log_function(pass);
        }
        result
    }

    #[cold]
    fn log_function(&self, pass: Pass) {
        let (diagnostics, name) = (&self.context.diagnostics, self.module.globals[self.function].get_display_name());
        let listing =
            Printer::new(self.module, self.context.source, diagnostics.input).print_function(self.function, self);
        let text = listing.map_or_else(|error| format!("\n; {}\n", error.message), |listing| listing.text);
        diagnostics.append_entry(
            self.function,
            LogEntry::Listing(format!("; *** IR Dump After {} on {name} ***{text}\n", pass.get_name())),
        );
    }

    /// Logs the decision of `pass` about `inst`, if the options request that.
    #[inline]
    pub fn add_remark(&self, pass: Pass, inst: Value, format_message: impl FnOnce() -> String) {
        if self.context.diagnostics.has_remarks(pass) {
            let text = format!(
                "in {}: {} [{}]",
                self.module.globals[self.function].get_display_name(),
                format_message(),
                pass.get_name()
            );
            self.context.diagnostics.append_entry(self.function, LogEntry::Remark(self[inst].position, text));
        }
    }
}
