//! Notices what an engine cannot: code that loops without a step, allocates without end, or crashes.
//!
//! The work runs on a thread of its own, which counts the executions that it ends. A thread that is
//! stuck cannot be stopped, so it is left behind, and the process should report it and exit.

use std::cell::Cell;
use std::os::unix::thread::JoinHandleExt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use super::os;
use crate::property::{Property, Violation};

/// How often the watchdog looks.
const TICK: Duration = Duration::from_millis(20);
/// What one execution may take. Most take less than a millisecond and a megabyte.
const MAX_CPU_TIME: Duration = Duration::from_secs(2);
const MAX_MEMORY: u64 = 1 << 30;
/// The limit for a thread that uses no processor time, such as one that is blocked. It is a minute.
const MAX_TICKS: u32 = 3_000;

/// What a watched thread shares with its watchdog.
#[derive(Default)]
struct Watched {
    executions: AtomicU64,
    /// The fatal signal that it has got, or 0.
    signal: AtomicI32,
    /// Set once nobody wants its result.
    cancelled: AtomicBool,
}

thread_local!(static WATCHED: Cell<Option<&'static Watched>> = const { Cell::new(None) });

/// Why watched work has no result.
#[derive(Debug)]
pub enum Unfinished {
    /// The caller has stopped waiting.
    Cancelled,
    /// An execution never ended.
    Stuck {
        /// What it did instead.
        violation: Violation,
        /// How many had ended before it.
        executions: u64,
    },
}

/// Runs `work`, which runs executions, until it ends, is stuck, or `cancel` is set.
pub fn watch<T: Send + 'static>(
    cancel: &AtomicBool,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Unfinished> {
    catch_fatal_signals();
    // The thread may outlive this call, and its signal handler must not run a destructor.
    let watched: &'static Watched = Box::leak(Box::default());
    let (sender, result) = mpsc::channel();
    let worker = thread::spawn(move || {
        WATCHED.set(Some(watched));
        // The watchdog may have left.
        let _ = sender.send(work());
    });

    let clock = os::CpuClock::of(worker.as_pthread_t());
    let mut execution = Start::now(0, &clock);
    loop {
        match result.recv_timeout(TICK) {
            Ok(value) => return Ok(value),
            Err(RecvTimeoutError::Disconnected) => {
                panic::resume_unwind(worker.join().expect_err("only a panic drops the sender unused"))
            }
            Err(RecvTimeoutError::Timeout) => execution.ticks += 1,
        }
        let executions = watched.executions.load(Relaxed);
        if executions != execution.number {
            execution = Start::now(executions, &clock);
        }
        if let Some(violation) = execution.judge(watched.signal.load(Relaxed), &clock) {
            return Err(Unfinished::Stuck { violation, executions });
        }
        if cancel.load(Relaxed) {
            watched.cancelled.store(true, Relaxed);
            return Err(Unfinished::Cancelled);
        }
    }
}

/// The same where nobody cancels. An error is what an execution did in place of ending.
pub fn watched<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Violation> {
    watch(&AtomicBool::new(false), work).map_err(|unfinished| match unfinished {
        Unfinished::Stuck { violation, .. } => violation,
        Unfinished::Cancelled => unreachable!("nobody else has the flag"),
    })
}

/// How things stood when the watchdog first saw the present execution.
struct Start {
    number: u64,
    cpu_time: Duration,
    peak_memory: u64,
    /// The ticks since then.
    ticks: u32,
}

impl Start {
    fn now(number: u64, clock: &os::CpuClock) -> Self {
        Self { number, cpu_time: clock.read(), peak_memory: os::peak_memory(), ticks: 0 }
    }

    fn judge(&self, signal: i32, clock: &os::CpuClock) -> Option<Violation> {
        let (property, message) = if signal == libc::SIGABRT {
            (
                Property::NoPanic,
                "A thread aborts, as after a failed allocation, a stack overflow or a second panic.",
            )
        } else if signal != 0 {
            (Property::NoPanic, "A thread crashes, as after a stack overflow or a wild pointer.")
        } else if os::peak_memory() > self.peak_memory + MAX_MEMORY {
            (Property::Progress, "A thread keeps allocating: one execution has taken over 1 GiB.")
        } else if clock.read() > self.cpu_time + MAX_CPU_TIME {
            (Property::Progress, "A thread loops without a step: one execution has run for over 2 s.")
        } else if self.ticks > MAX_TICKS {
            (Property::Progress, "A thread is stuck outside the engine: one execution has lasted a minute.")
        } else {
            return None;
        };
        Some(Violation { property, message: message.into(), race: false })
    }
}

/// Installs the watchdog's signal handlers, unless that has been done.
pub fn catch_fatal_signals() {
    os::catch_fatal_signals(on_fatal_signal);
}

/// Runs in a signal handler. A watched thread tells its watchdog, and never goes on.
fn on_fatal_signal(signal: i32) {
    if let Some(watched) = WATCHED.get() {
        watched.signal.store(signal, Relaxed);
        loop {
            thread::sleep(Duration::from_secs(3600));
        }
    }
}

/// Tells this thread's watchdog, if it has one, that an execution has ended.
pub(super) fn execution_ended() {
    if let Some(watched) = WATCHED.get() {
        watched.executions.fetch_add(1, Relaxed);
    }
}

/// Whether this thread's search may stop, as nobody wants its result.
pub(super) fn is_cancelled() -> bool {
    WATCHED.get().is_some_and(|watched| watched.cancelled.load(Relaxed))
}
