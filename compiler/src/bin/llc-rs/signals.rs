//! Cleans up before a signal terminates the process.
//!
//! The handler returns the jobserver's tokens and terminates at once, unless a [`DeferredSignals`] exists. Then it
//! only records the signal and kills the child process, so that destructors can remove the temporary files.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};
use std::sync::Once;
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicUsize, Ordering::SeqCst};

use jobserver::Acquired;
use libc::c_int;

const TERMINATION_SIGNALS: [c_int; 6] =
    [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGALRM, libc::SIGXCPU];

static TOKENS: AtomicPtr<Vec<Acquired>> = AtomicPtr::new(std::ptr::null_mut());
static DEFERRAL_COUNT: AtomicUsize = AtomicUsize::new(0);
static PENDING_SIGNAL: AtomicI32 = AtomicI32::new(0);
static CHILD_PROCESS_GROUP: AtomicI32 = AtomicI32::new(0);

fn install_handlers() {
    extern "C" fn handle_termination(signal: c_int) {
        PENDING_SIGNAL.store(signal, SeqCst);
        kill_child_if_interrupted();
        if DEFERRAL_COUNT.load(SeqCst) == 0 {
            terminate_with_signal(signal);
        }
    }
    extern "C" fn handle_abort(signal: c_int) {
        terminate_with_signal(signal);
    }
    // Exceeding `ulimit -f` then causes an ordinary write error. Unlike `SIG_IGN`, a handler is not inherited.
    extern "C" fn ignore_signal(_: c_int) {}

    static INSTALLATION: Once = Once::new();
    INSTALLATION.call_once(|| {
        let handlers = TERMINATION_SIGNALS.map(|signal| (signal, handle_termination as extern "C" fn(c_int)));
        for (signal, handler) in
            handlers.into_iter().chain([(libc::SIGABRT, handle_abort as _), (libc::SIGXFSZ, ignore_signal as _)])
        {
            // A signal that the parent ignores, as `nohup` does, stays ignored.
            if set_signal_handler(signal, handler as libc::sighandler_t) == libc::SIG_IGN {
                set_signal_handler(signal, libc::SIG_IGN);
            }
        }
    });
}

fn set_signal_handler(signal: c_int, handler: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: the handlers of this module use only atomics and async-signal-safe system calls.
    unsafe { libc::signal(signal, handler) }
}

/// Terminates the process with the default action of `signal`, as shells and make expect.
pub fn terminate_with_signal(signal: c_int) {
    release_tokens();
    set_signal_handler(signal, libc::SIG_DFL);
    // SAFETY: `raise` has no preconditions.
    unsafe { libc::raise(signal) };
}

/// Holds the tokens that `acquire_tokens` returns until [`release_tokens`] or a signal, and returns their count.
pub fn hold_tokens(acquire_tokens: impl FnOnce() -> Vec<Acquired>) -> usize {
    let _signals = DeferredSignals::new();
    let tokens = acquire_tokens();
    let token_count = tokens.len();
    TOKENS.store(Box::into_raw(Box::new(tokens)), SeqCst);
    token_count
}

/// Async-signal-safe if the jobserver's client is never dropped: dropping a token then frees no memory.
pub fn release_tokens() {
    // SAFETY: a non-null pointer comes from `Box::into_raw`, and the swap gives this call exclusive ownership.
    if let Some(tokens) = unsafe { TOKENS.swap(std::ptr::null_mut(), SeqCst).as_mut() } {
        tokens.clear();
    }
}

fn kill_child_if_interrupted() {
    let process_group = CHILD_PROCESS_GROUP.load(SeqCst);
    if process_group != 0 && is_interrupted() {
        // SAFETY: `kill` has no preconditions.
        unsafe { libc::kill(-process_group, libc::SIGKILL) };
    }
}

pub fn is_interrupted() -> bool {
    PENDING_SIGNAL.load(SeqCst) != 0
}

/// Defers termination signals until it is dropped. Declare it before the temporary files that it protects.
pub struct DeferredSignals(());

impl DeferredSignals {
    pub fn new() -> Self {
        DEFERRAL_COUNT.fetch_add(1, SeqCst);
        install_handlers();
        Self(())
    }

    /// Runs `command` and captures its output. A termination signal kills it with all its descendants.
    pub fn run_command(&self, command: &mut Command) -> io::Result<Output> {
        let child =
            command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        CHILD_PROCESS_GROUP.store(child.id().cast_signed(), SeqCst);
        kill_child_if_interrupted();
        let output = child.wait_with_output();
        CHILD_PROCESS_GROUP.store(0, SeqCst);
        output
    }
}

impl Drop for DeferredSignals {
    fn drop(&mut self) {
        if DEFERRAL_COUNT.fetch_sub(1, SeqCst) == 1 && is_interrupted() {
            terminate_with_signal(PENDING_SIGNAL.load(SeqCst));
        }
    }
}
