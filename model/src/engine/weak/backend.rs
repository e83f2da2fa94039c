//! The engine as a back end: each call is a step, which another thread may come before.
//!
//! Fences and unlocks are not such points, as nothing can tell whether they ran earlier.

use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::sync::atomic::Ordering::{self, Relaxed};
use std::sync::{self, PoisonError};
use std::time::Instant;

use walbuf::checking::{Atomic, Break, Condvar, PageUse, Role, Site, SiteKind, Sys, Var};

use super::execution::{self, Execution, WaitsFor, with};
use super::memory::Race;
use super::{Choice, Operation};
use crate::engine::{Engine, Landmark, Sabotage, THREADS, observer};
use crate::property::{Property, Violation};

/// The weak-memory engine as a back end.
pub struct Weak;

/// A word.
pub struct WeakAtomic(usize);

/// A mutex. The engine decides who holds it, so the inner one is never contended.
pub struct WeakMutex<T>(usize, sync::Mutex<T>);

/// A held mutex.
pub struct WeakGuard<'a, T>(&'a WeakMutex<T>, sync::MutexGuard<'a, T>);

/// A condition variable.
pub struct WeakCondvar(usize, Var);

/// Returns once this thread has what it needs and has been picked.
pub(super) fn step(need: WaitsFor) {
    if with(|execution| execution.arrive(need)) {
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
}

impl Engine for Weak {
    fn pause() {
        step(WaitsFor::Nothing);
    }

    fn note(function: &'static str, text: impl FnOnce() -> String) {
        with(|execution| execution.record(|| Operation::Note { function, text: text() }));
    }

    fn landmark(landmark: impl FnOnce() -> Landmark) {
        with(|execution| execution.record(|| Operation::Landmark(landmark())));
    }

    fn read_for_file(word: &WeakAtomic) -> u64 {
        with(|execution| {
            let (me, var) = (execution.me, execution.memory.var(word.0));
            let store = execution.memory.load(me, word.0, 0, Relaxed);
            let (value, timestamp) = (store.value, store.timestamp);
            execution.memory.mark_plain_read(me, word.0);
            execution.record(|| Operation::FileRead { var, value, timestamp });
            report_race(execution, None, execution.memory.race(me, word.0, false));
            value
        })
    }
}

/// Reports that a store at `site`, or else a file write, is not ordered after another access.
fn report_race(execution: &Execution, site: Option<Site>, race: Option<(usize, Race)>) {
    let Some((other, race)) = race.filter(|_| execution.bounds.races) else { return };
    let access = |site: Option<Site>| match site.and_then(|site| site.page) {
        Some(PageUse::Zero) => "zeroing of the page",
        Some(PageUse::Fill) => "copy into the page",
        _ => "store",
    };
    let ours = site.map_or("write of the page to the file", |site| access(Some(site)));
    let theirs = match race {
        Race::PlainRead => "write of the page to the file",
        Race::Store(site) => access(site),
    };
    let (me, other) = (execution.name(execution.me), execution.name(other));
    observer::record(Violation {
        property: if site.is_some_and(|site| site.page == Some(PageUse::Zero)) {
            Property::SafeReuse
        } else {
            Property::ExactRead
        },
        message: format!(
            "Nothing orders the {other}'s {theirs} before the {me}'s {ours}, so the two can mix."
        ),
        race: true,
    });
}

impl WeakAtomic {
    /// Takes a step, unless the access only goes on with a page copy, and returns its ordering.
    #[track_caller]
    fn begin(&self, site: Site, kind: SiteKind, ordering: Ordering) -> Ordering {
        let caller = Location::caller();
        let (in_page, goes_on) = with(|execution| {
            execution.use_site(site, kind, ordering, caller);
            let in_page =
                execution.recording.whole_pages && execution.memory.var(self.0).role() == Role::PageWord;
            (in_page, execution.threads[execution.me].copying.is_some_and(|copying| copying.0 == site))
        });
        if !(in_page && goes_on) {
            step(WaitsFor::Nothing);
            with(|execution| execution.threads[execution.me].copying = in_page.then_some((site, None)));
        }
        observer::sabotage().ordering(site, ordering)
    }

    fn read(&self, execution: &mut Execution, site: Site, age: usize, ordering: Ordering) -> u64 {
        let (var, newest) = (execution.memory.var(self.0), execution.memory.newest(self.0).timestamp);
        let store = execution.memory.load(execution.me, self.0, age, ordering);
        let (value, timestamp) = (store.value, store.timestamp);
        execution.record(|| Operation::Load { site, var, ordering, value, timestamp, newest });
        value
    }

    fn write(&self, execution: &mut Execution, site: Site, value: u64, ordering: Ordering, modifies: bool) {
        let (me, memory) = (execution.me, &mut execution.memory);
        let (var, old) = (memory.var(self.0), memory.newest(self.0).value);
        let race = if modifies { None } else { memory.race(me, self.0, true) };
        memory.store(me, self.0, site, value, ordering, modifies);
        let (timestamp, replaced) = (memory.newest(self.0).timestamp, modifies.then_some(old));
        execution.record(|| Operation::Store { site, var, ordering, value, timestamp, replaced });
        observer::stored(var, old, value);
        report_race(execution, Some(site), race);
    }

    /// A read-modify-write, which reads the newest store. `change` may refuse it.
    #[track_caller]
    fn update(&self, site: Site, ordering: Ordering, change: impl FnOnce(u64) -> Option<u64>) -> u64 {
        let ordering = self.begin(site, SiteKind::Update, ordering);
        with(|execution| {
            let old = execution.memory.newest(self.0).value;
            let Some(new) = change(old) else { return self.read(execution, site, 0, Relaxed) };
            execution.memory.load(execution.me, self.0, 0, ordering);
            self.write(execution, site, new, ordering, true);
            old
        })
    }

    /// How many stores behind the newest a load reads.
    fn choose_age(&self, execution: &mut Execution) -> usize {
        let readable = execution.memory.readable(execution.me, self.0);
        let copying = execution.threads[execution.me].copying;
        if readable == 1 || execution.settled {
            return 0;
        }
        if let Some((_, Some(stale))) = copying {
            return if stale { readable - 1 } else { 0 };
        }
        let options = if copying.is_some() { 2 } else { readable };
        let mut option = 0;
        if execution.recording.stale_reads < execution.bounds.stale_reads {
            option = execution.choose(Choice::Store, options);
        } else {
            execution.forgo(options);
        }
        execution.recording.stale_reads += u32::from(option > 0);
        execution.threads[execution.me].copying = copying.map(|(site, _)| (site, Some(option > 0)));
        if copying.is_some() { option * (readable - 1) } else { option }
    }
}

impl Atomic for WeakAtomic {
    fn new(var: Var, value: u64) -> Self {
        observer::created(var, value);
        with(|execution| {
            execution.record(|| Operation::Create { var, value });
            Self(execution.memory.new_word(execution.me, var, value))
        })
    }

    #[track_caller]
    fn load(&self, site: Site, ordering: Ordering) -> u64 {
        let ordering = self.begin(site, SiteKind::Load, ordering);
        with(|execution| {
            let age = self.choose_age(execution);
            self.read(execution, site, age, ordering)
        })
    }

    #[track_caller]
    fn store(&self, site: Site, value: u64, ordering: Ordering) {
        if observer::sabotage() == Sabotage::Skip(site) {
            return with(|execution| {
                let var = execution.memory.var(self.0);
                execution.record(|| Operation::Skipped { site, var, value });
            });
        }
        let ordering = self.begin(site, SiteKind::Store, ordering);
        with(|execution| self.write(execution, site, value, ordering, false));
    }

    #[track_caller]
    fn swap(&self, site: Site, value: u64, ordering: Ordering) -> u64 {
        self.update(site, ordering, |_| Some(value))
    }

    #[track_caller]
    fn fetch_max(&self, site: Site, value: u64, ordering: Ordering) {
        self.update(site, ordering, |old| Some(old.max(value)));
    }

    #[track_caller]
    fn compare_and_set(&self, site: Site, old: u64, new: u64, ordering: Ordering) -> bool {
        self.update(site, ordering, |found| (found == old).then_some(new)) == old
    }
}

impl<T> WeakMutex<T> {
    #[track_caller]
    fn take(&self, site: Site, kind: SiteKind, need: WaitsFor) -> WeakGuard<'_, T> {
        let caller = Location::caller();
        step(need);
        with(|execution| {
            execution.use_site(site, kind, Relaxed, caller);
            execution.threads[execution.me].need = WaitsFor::Nothing;
            let mutex = &mut execution.mutexes[self.0];
            mutex.held = true;
            execution.memory.learn(execution.me, &mutex.view);
            let var = mutex.var;
            execution.record(|| Operation::Lock { site, var });
        });
        WeakGuard(self, self.1.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl<T> Drop for WeakGuard<'_, T> {
    fn drop(&mut self) {
        with(|execution| {
            let mutex = &mut execution.mutexes[self.0.0];
            (mutex.held, mutex.view) = (false, execution.memory.view(execution.me));
            let var = mutex.var;
            execution.record(|| Operation::Unlock { var });
        });
    }
}

impl<T> Deref for WeakGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.1
    }
}

impl<T> DerefMut for WeakGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.1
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
        let ordering = observer::sabotage().ordering(site, written);
        with(|execution| {
            execution.use_site(site, SiteKind::Fence, written, caller);
            execution.memory.fence(execution.me, ordering);
            execution.record(|| Operation::Fence { site, ordering, written });
        });
    }

    fn mutex<T: Send>(var: Var, value: T) -> WeakMutex<T> {
        with(|execution| {
            execution.mutexes.push(execution::Mutex { var, held: false, view: Default::default() });
            WeakMutex(execution.mutexes.len() - 1, value.into())
        })
    }

    #[track_caller]
    fn lock<T: Send>(site: Site, mutex: &WeakMutex<T>) -> WeakGuard<'_, T> {
        mutex.take(site, SiteKind::Lock, WaitsFor::Mutex(mutex.0, site))
    }

    #[track_caller]
    fn wait<'a, T: Send + 'a>(
        site: Site,
        condvar: &WeakCondvar,
        guard: WeakGuard<'a, T>,
        _: Option<Instant>,
    ) -> WeakGuard<'a, T> {
        // A notifier that does not hold the mutex can come just before the sleep.
        step(WaitsFor::Nothing);
        let mutex = guard.0;
        drop(guard);
        with(|execution| execution.record(|| Operation::Sleep { site, var: condvar.1 }));
        mutex.take(site, SiteKind::Wait, WaitsFor::Wakeup(condvar.0, mutex.0, site))
    }

    fn thread_number() -> usize {
        with(|execution| execution.me.saturating_sub(1))
    }

    fn broken(hook: Break) -> bool {
        observer::sabotage() == Sabotage::Hook(hook)
    }
}

impl WeakCondvar {
    #[track_caller]
    fn notify(&self, site: Site, all: bool) {
        let caller = Location::caller();
        step(WaitsFor::Nothing);
        with(|execution| {
            execution.use_site(site, SiteKind::Wake, Relaxed, caller);
            execution.record(|| Operation::Notify { site, var: self.1 });
            let woken = |need| match need {
                WaitsFor::Wakeup(condvar, mutex, site) if condvar == self.0 => {
                    Some(WaitsFor::Mutex(mutex, site))
                }
                _ => None,
            };
            let mut sleepers: Vec<_> = (0..THREADS)
                .filter_map(|thread| Some((thread, woken(execution.threads[thread].need)?)))
                .collect();
            if !all && !sleepers.is_empty() {
                sleepers = vec![sleepers[execution.choose(Choice::Other, sleepers.len())]];
            }
            for (thread, need) in sleepers {
                execution.threads[thread].need = need;
            }
        });
    }
}

impl Condvar for WeakCondvar {
    fn new(var: Var) -> Self {
        with(|execution| {
            execution.condvars += 1;
            Self(execution.condvars, var)
        })
    }

    #[track_caller]
    fn notify_one(&self, site: Site) {
        self.notify(site, false);
    }

    #[track_caller]
    fn notify_all(&self, site: Site) {
        self.notify(site, true);
    }
}
