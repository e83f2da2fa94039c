//! Catching a crash of the tree's code, so that it ends one backend and gets a trace.
//!
//! The handler notes where the fault was, and has the backend go on at the harness's way out. A fault in our
//! own code ends the process, and the parent reports that.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};
use std::{mem, ptr};

use super::interface::Frame;
use super::library::Library;
use super::places::Caller;
use crate::engine::watchdog;
use crate::postgres::build::assembly::INLINE_ASSEMBLY;

const SIGNALS: [(c_int, &str); 5] = [
    (libc::SIGSEGV, "a segmentation fault"),
    (libc::SIGBUS, "a bus error"),
    (libc::SIGFPE, "an arithmetic fault"),
    (libc::SIGILL, "an illegal instruction"),
    (libc::SIGTRAP, "a breakpoint"),
];
const STACK_BYTES: usize = 128 << 10;

static LIBRARY: OnceLock<&Library> = OnceLock::new();
/// Whether the library's code is running, with none of ours inside it.
static IN_LIBRARY: AtomicBool = AtomicBool::new(false);
/// The stack for the way out, as the backend's own may be full.
static SPARE_STACK: AtomicUsize = AtomicUsize::new(0);

/// The fault that has not been taken yet: its signal or 0, its address, and its caller.
static SIGNAL: AtomicI32 = AtomicI32::new(0);
static ADDRESS: AtomicUsize = AtomicUsize::new(0);
static PLACE: AtomicUsize = AtomicUsize::new(0);

/// What has ended a backend.
pub enum Fault {
    /// It came to the trap of a function or a variable.
    Undefined(&'static str),
    /// It came to something that no file could add. This says what, in words that follow "comes to".
    Unsupported(String),
    /// It crashed, in this way.
    Crash(&'static str),
}

/// Catches the faults of `library` on this thread.
pub fn catch(library: &'static Library) {
    // The watchdog's handlers must come first, or they would take the place of ours.
    watchdog::catch_fatal_signals();
    let new_stack = || vec![0_u128; STACK_BYTES / 16].leak().as_mut_ptr_range();
    if LIBRARY.set(library).is_ok() {
        SPARE_STACK.store(new_stack().end as usize, Relaxed);
    }
    let stack = libc::stack_t { ss_sp: new_stack().start.cast(), ss_flags: 0, ss_size: STACK_BYTES };
    // SAFETY: the stack is never freed, and the handler has the type that SA_SIGINFO asks for.
    unsafe {
        libc::sigaltstack(&raw const stack, ptr::null_mut());
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        for (signal, _) in SIGNALS {
            libc::sigaction(signal, &raw const action, ptr::null_mut());
        }
    }
}

/// Says whose code runs from here on.
#[inline]
pub fn set_in_library(in_library: bool) {
    IN_LIBRARY.store(in_library, Relaxed);
}

/// The fault that ended the last call of the library, if one did.
pub fn take(library: &Library) -> Option<(Fault, Caller)> {
    let signal = SIGNAL.swap(0, Relaxed);
    let (_, crash) = SIGNALS.into_iter().find(|&(known, _)| known == signal)?;
    let fault = match library.trap_at(ADDRESS.load(Relaxed)) {
        None => Fault::Crash(crash),
        Some("abort") => Fault::Crash("a call of abort"),
        Some(INLINE_ASSEMBLY) => Fault::Unsupported(
            "inline assembly, whose accesses the checker cannot see. Write it with port/atomics.h".into(),
        ),
        Some(hook) if hook.starts_with("__tsan_") => Fault::Unsupported(format!(
            "an atomic operation that the checker does not model ({hook}). Write it with port/atomics.h"
        )),
        Some(name) => Fault::Undefined(name),
    };
    let place = PLACE.load(Relaxed);
    Some((fault, Caller { inner: place, outer: place }))
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(library) = LIBRARY.get().filter(|_| IN_LIBRARY.swap(false, Relaxed)) else {
        // SAFETY: both calls are allowed in a handler. The signal comes again once this one returns.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
        return;
    };
    // SAFETY: the kernel passes both. The registers are those of the library's code, or of a function of
    // the C library that it has called, and only frames of C are abandoned.
    unsafe {
        let registers = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs;
        let [code, stack, frame] =
            [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP].map(|name| registers[name as usize] as usize);
        // A call that goes astray has left its return address on top of the stack.
        let innermost = if library.places.code().contains(&code) { code + 1 } else { *(stack as Frame) };
        let has_frame = (stack..stack + (1 << 20)).contains(&frame);
        let outer = has_frame.then(|| library.places.returns(frame as Frame));
        let returns = [innermost.max(1)].into_iter().chain(outer.into_iter().flatten());
        PLACE.store(library.places.caller(returns).inner, Relaxed);
        ADDRESS.store((*info).si_addr() as usize, Relaxed);
        SIGNAL.store(signal, Relaxed);
        // As after a call, the stack pointer is 8 below a multiple of 16.
        registers[libc::REG_RSP as usize] = (SPARE_STACK.load(Relaxed) - 8) as i64;
        registers[libc::REG_RIP as usize] = library.end_backend as usize as i64;
    }
}
