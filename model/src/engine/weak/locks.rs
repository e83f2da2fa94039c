//! Mutexes and condition variables. An unlock is no step, as nothing can tell whether it ran earlier.

use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{self, PoisonError};

use arrayvec::ArrayVec;
use walbuf::checking::{Condvar, Site, SiteKind, Var};

use super::backend::step;
use super::execution::{Execution, MutexState, WaitsFor, with};
use super::memory::View;
use super::{Choice, Operation};
use crate::engine::THREADS;
use crate::engine::state::{self, Kind, Object};

/// A mutex.
pub struct WeakMutex<T> {
    index: usize,
    /// The engine decides who holds the mutex, so this one is never contended.
    value: sync::Mutex<T>,
}

/// A held mutex.
pub struct WeakGuard<'a, T> {
    mutex: &'a WeakMutex<T>,
    value: sync::MutexGuard<'a, T>,
}

/// A condition variable.
pub struct WeakCondvar {
    index: usize,
    var: Var,
}

impl<T> WeakMutex<T> {
    pub(super) fn new(var: Var, value: T) -> Self {
        with(|execution| {
            execution.mutexes.push(MutexState { var, held: false, view: View::default() });
            let index = execution.mutexes.len() - 1;
            state::create(Object::new(Kind::Mutex, index));
            Self { index, value: sync::Mutex::new(value) }
        })
    }

    #[track_caller]
    pub(super) fn lock(&self, site: Site) -> WeakGuard<'_, T> {
        self.take(site, SiteKind::Lock, WaitsFor::Mutex { mutex: self.index, site })
    }

    #[track_caller]
    fn take(&self, site: Site, kind: SiteKind, waits_for: WaitsFor) -> WeakGuard<'_, T> {
        let caller = Location::caller();
        step(waits_for);
        with(|execution| {
            execution.use_site(site, kind, Relaxed, caller);
            execution.take_mutex(self.index, site);
        });
        WeakGuard { mutex: self, value: self.value.lock().unwrap_or_else(PoisonError::into_inner) }
    }
}

impl Execution {
    pub(super) fn take_mutex(&mut self, index: usize, site: Site) {
        self.threads[self.me].waits_for = WaitsFor::Nothing;
        let mutex = &mut self.mutexes[index];
        state::change(Object::new(Kind::Mutex, index));
        mutex.held = true;
        self.memory.learn(self.me, &mutex.view);
        let var = mutex.var;
        self.record(|| Operation::Lock { site, var });
    }

    pub(super) fn release_mutex(&mut self, index: usize) {
        let mutex = &mut self.mutexes[index];
        state::change(Object::new(Kind::Mutex, index));
        mutex.held = false;
        mutex.view = self.memory.view(self.me);
        let var = mutex.var;
        self.record(|| Operation::Unlock { var });
    }
}

impl<T> Drop for WeakGuard<'_, T> {
    fn drop(&mut self) {
        with(|execution| execution.release_mutex(self.mutex.index));
    }
}

impl<T> Deref for WeakGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for WeakGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// Which sleepers a notification wakes.
#[derive(PartialEq, Eq)]
enum Wakes {
    AnyOne,
    All,
}

impl WeakCondvar {
    #[track_caller]
    pub(super) fn wait<'a, T>(&self, site: Site, guard: WeakGuard<'a, T>) -> WeakGuard<'a, T> {
        // A notifier that does not hold the mutex can come just before the sleep.
        step(WaitsFor::Nothing);
        let mutex = guard.mutex;
        drop(guard);
        state::change(Object::new(Kind::Condvar, self.index));
        with(|execution| execution.record(|| Operation::Sleep { site, var: self.var }));
        mutex.take(site, SiteKind::Wait, WaitsFor::Wakeup { condvar: self.index, mutex: mutex.index, site })
    }

    #[track_caller]
    fn notify(&self, site: Site, wakes: Wakes) {
        let caller = Location::caller();
        step(WaitsFor::Nothing);
        with(|execution| {
            execution.use_site(site, SiteKind::Wake, Relaxed, caller);
            execution.record(|| Operation::Notify { site, var: self.var });
            let mut woken = ArrayVec::<(usize, WaitsFor), THREADS>::new();
            for (thread, state) in execution.threads.iter().enumerate() {
                if let WaitsFor::Wakeup { condvar, mutex, site } = state.waits_for
                    && condvar == self.index
                {
                    woken.push((thread, WaitsFor::Mutex { mutex, site }));
                }
            }
            let condvar = Object::new(Kind::Condvar, self.index);
            state::consult(condvar);
            state::learn(|| woken.len());
            if !woken.is_empty() {
                state::change(condvar);
            }
            if wakes == Wakes::AnyOne && woken.len() > 1 {
                let chosen = execution.choose(Choice::Other, woken.len());
                woken.swap(0, chosen);
                woken.truncate(1);
            }
            for (thread, waits_for) in woken {
                execution.threads[thread].waits_for = waits_for;
            }
        });
    }
}

impl Condvar for WeakCondvar {
    fn new(var: Var) -> Self {
        with(|execution| {
            state::create(Object::new(Kind::Condvar, execution.condvars));
            execution.condvars += 1;
            Self { index: execution.condvars - 1, var }
        })
    }

    #[track_caller]
    fn notify_one(&self, site: Site) {
        self.notify(site, Wakes::AnyOne);
    }

    #[track_caller]
    fn notify_all(&self, site: Site) {
        self.notify(site, Wakes::All);
    }
}
