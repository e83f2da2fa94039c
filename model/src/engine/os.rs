//! The system calls that the watchdog needs.

#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::time::Duration;
use std::{mem, ptr};

const FATAL_SIGNALS: [i32; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGABRT];

/// The processor time of one thread. It stands still where the system has no such clock.
pub struct CpuClock {
    id: Option<libc::clockid_t>,
}

impl CpuClock {
    /// The clock of a thread that has been neither joined nor detached.
    #[cfg(target_os = "linux")]
    pub fn of(thread: libc::pthread_t) -> Self {
        let mut clock = 0;
        // SAFETY: the caller still holds the thread's handle, and `clock` is writable.
        let status = unsafe { libc::pthread_getcpuclockid(thread, &mut clock) };
        Self { id: (status == 0).then_some(clock) }
    }

    #[cfg(not(target_os = "linux"))]
    pub fn of(_: libc::pthread_t) -> Self {
        Self { id: None }
    }

    /// The time so far, or zero once the thread has ended.
    pub fn read(&self) -> Duration {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        if let Some(clock) = self.id {
            // SAFETY: `time` is writable, and a failure leaves it as it is.
            unsafe { libc::clock_gettime(clock, &mut time) };
        }
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
}

/// The most memory that the process has had at once, in bytes.
pub fn peak_memory() -> u64 {
    // SAFETY: all zeros are a valid `rusage`, and it is writable.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    usage.ru_maxrss as u64 * unit
}

/// Calls `first` on the thread that crashes or aborts. If that returns, the process dies as usual.
/// Only the first call has an effect.
pub fn catch_fatal_signals(first: fn(i32)) {
    static FIRST: OnceLock<fn(i32)> = OnceLock::new();

    extern "C" fn handler(signal: i32) {
        if let Some(first) = FIRST.get() {
            first(signal);
        }
        // SAFETY: both calls are allowed in a signal handler.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }

    FIRST.get_or_init(|| {
        for signal in FATAL_SIGNALS {
            // SAFETY: all zeros are a valid `sigaction`, and `handler` has the type that its flags call for.
            unsafe {
                let mut action: libc::sigaction = mem::zeroed();
                action.sa_sigaction = handler as extern "C" fn(i32) as libc::sighandler_t;
                // After a stack overflow there is only the spare stack that std gives each thread.
                action.sa_flags = libc::SA_ONSTACK;
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        }
        first
    });
}
