//! The engine as a back end: each call is a step, which another thread may come before.
//!
//! Acquire and release fences are not such points. They change only their own thread's views, so nothing
//! can tell whether they ran earlier. A SeqCst fence is one, as the order of those fences matters.

use std::any::Any;
use std::hash::Hash;
use std::panic::Location;
use std::sync::atomic::Ordering::{self, SeqCst};
use std::time::Instant;

use walbuf::checking::{Atomic, Break, Site, SiteKind, Sys, Var};

use super::execution::{WaitsFor, with};
use super::locks::{WeakCondvar, WeakGuard, WeakMutex};
use super::{Choice, Operation, Order, WeakAtomic};
use crate::engine::digest::Digest;
use crate::engine::{Attachment, Engine, Sabotage, observer};

/// The weak-memory engine as a back end.
pub struct Weak;

/// Returns once what this thread waits for has happened, and the thread has been picked.
#[inline]
pub(super) fn step(waits_for: WaitsFor) {
    if with(|execution| execution.arrive(waits_for)) {
        shuttle::thread::yield_now();
    }
}

impl Weak {
    /// Lets the driver pick a number below `count`.
    pub fn choose(choice: Choice, count: usize) -> usize {
        with(|execution| execution.choose(choice, count))
    }

    /// Whether the caller is one of the plan's threads, and not setting up or finishing.
    pub fn is_concurrent() -> bool {
        with(|execution| execution.me != 0)
    }

    /// Stops exploring schedules and stale reads. The threads of a crashed process only have to end.
    pub fn settle() {
        with(|execution| execution.settled = true);
    }

    /// Tells a reduced search that the rest of this execution depends on `contents` alone, and says whether
    /// that rest has been searched. The caller must then end the execution. No other thread may be left.
    pub fn is_repeat_from(contents: &impl Hash) -> bool {
        with(|execution| execution.is_repeat_from(|| Digest::of(contents)))
    }

    /// Stops the plan's threads, as a crash does. What the plan runs after them still runs.
    pub fn halt() {
        with(|execution| (execution.is_halted, execution.settled) = (true, true));
    }

    /// Whether the execution has halted or become a repeat. If so, no thread waits any more, and each must end
    /// at once.
    pub fn must_end() -> bool {
        with(|execution| {
            let must_end = execution.is_halted || execution.is_repeat;
            if must_end {
                let waiting = execution.threads[1..].iter_mut().filter(|it| it.waits_for != WaitsFor::Never);
                waiting.for_each(|thread| thread.waits_for = WaitsFor::Nothing);
            }
            must_end
        })
    }

    /// Says that the caller's last note has opened a file for reading. `file` is a number for it.
    pub fn note_open(file: usize, name: impl FnOnce() -> String) {
        with(|execution| execution.record(|| Operation::Opens { file, name: name() }));
    }

    /// Says that the caller's last note has read from that file.
    pub fn note_read_from(file: usize) {
        with(|execution| execution.record(|| Operation::ReadsFrom { file }));
    }

    /// Adds a line to the trace, with a site's function and place in the source.
    pub fn note_at(site: Site, text: impl FnOnce() -> String) {
        let (function, source) = (site.function, site.source);
        with(|execution| execution.record(|| Operation::Note { function, source, text: text() }));
    }
}

impl Engine for Weak {
    fn pause() {
        step(WaitsFor::Nothing);
    }

    fn note(function: &'static str, text: impl FnOnce() -> String) {
        with(|execution| execution.record(|| Operation::Note { function, source: None, text: text() }));
    }

    fn landmark<T: Any + Send + Sync>(landmark: impl FnOnce() -> T) {
        with(|execution| execution.record(|| Operation::Landmark(Attachment::new(landmark()))));
    }

    fn read_for_file(word: &WeakAtomic) -> u64 {
        word.0.read_for_file()
    }
}

impl Sys for Weak {
    type Atomic = WeakAtomic;
    type Words = Vec<WeakAtomic>;
    type Mutex<T: Send> = WeakMutex<T>;
    type Guard<'a, T: Send + 'a> = WeakGuard<'a, T>;
    type Condvar = WeakCondvar;

    fn words(count: usize) -> Option<Self::Words> {
        Some((0..count).map(|index| WeakAtomic::new(Var::Word(index), 0)).collect())
    }

    #[track_caller]
    fn fence(site: Site, written: Ordering) {
        let caller = Location::caller();
        let ordering = observer::ordering(site, written);
        if ordering == SeqCst {
            step(WaitsFor::Nothing);
        }
        with(|execution| execution.use_site(site, SiteKind::Fence, written, caller));
        Self::add_fence(site, Order { actual: ordering, written });
    }

    fn mutex<T: Send>(var: Var, value: T) -> WeakMutex<T> {
        WeakMutex::new(var, value)
    }

    #[track_caller]
    fn lock<T: Send>(site: Site, mutex: &WeakMutex<T>) -> WeakGuard<'_, T> {
        mutex.lock(site)
    }

    #[track_caller]
    fn wait<'a, T: Send + 'a>(
        site: Site,
        condvar: &WeakCondvar,
        guard: WeakGuard<'a, T>,
        _: Option<Instant>,
    ) -> WeakGuard<'a, T> {
        condvar.wait(site, guard)
    }

    fn thread_number() -> usize {
        with(|execution| execution.me.saturating_sub(1))
    }

    fn broken(hook: Break) -> bool {
        observer::sabotage() == Sabotage::Hook(hook)
    }
}
