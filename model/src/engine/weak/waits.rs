//! Ways to wait that have no guard in Rust: for a spinlock, for a semaphore, and for a change in what it polls.

use walbuf::checking::{Site, Var};

use super::backend::step;
use super::execution::{MutexState, WaitsFor, with};
use super::memory::{Memory, View, word_object};
use super::{Operation, Weak};
use crate::engine::THREADS;
use crate::engine::state::{self, Kind, Object};

/// A mutex with no guard and no data.
#[derive(Clone, Copy)]
pub struct Spinlock {
    index: usize,
}

impl Spinlock {
    /// A free mutex of the present execution.
    pub fn new(var: Var) -> Self {
        with(|execution| {
            execution.mutexes.push(MutexState { var, held: false, view: View::default() });
            Self { index: execution.mutexes.len() - 1 }
        })
    }

    /// Takes it, which is a step.
    pub fn take(self, site: Site) {
        step(WaitsFor::Mutex { mutex: self.index, site });
        with(|execution| execution.take_mutex(self.index, site));
    }

    /// Releases it, and says whether it was held.
    pub fn release(self) -> bool {
        with(|execution| {
            let was_held = execution.mutexes[self.index].held;
            execution.release_mutex(self.index);
            was_held
        })
    }
}

/// How many semaphores there are: two for each thread.
pub const SEMAPHORES: usize = 2 * THREADS;

/// A count that a thread can wait for.
#[derive(Clone, Copy, Default)]
pub(super) struct Semaphore {
    pub count: u32,
    /// What those who have posted it knew.
    view: View,
}

/// A value that a thread has read.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Seen {
    word: usize,
    value: u64,
}

/// What each thread has read since it last slept. A loop that polls does nothing new until some of that
/// has changed.
#[derive(Default)]
pub(super) struct Polling {
    /// Whether the plan has such loops.
    pub is_on: bool,
    seen: [Vec<Seen>; THREADS],
}

impl Polling {
    pub fn reset(&mut self) {
        self.is_on = false;
        for seen in &mut self.seen {
            seen.clear();
        }
    }

    pub fn watch(&mut self, thread: usize, word: usize, value: u64) {
        let seen = Seen { word, value };
        if self.is_on && !self.seen[thread].contains(&seen) {
            self.seen[thread].push(seen);
        }
    }

    /// A thread's own store is no news to it.
    pub fn changed_by_itself(&mut self, thread: usize, word: usize, old: u64, new: u64) {
        for seen in &mut self.seen[thread] {
            if *seen == (Seen { word, value: old }) {
                seen.value = new;
            }
        }
    }

    /// Says that the present step depends on every word that `thread` has read.
    pub fn consult(&self, thread: usize) {
        for seen in &self.seen[thread] {
            state::consult(word_object(seen.word));
        }
    }

    /// The words that no longer have the value which `thread` has read.
    pub fn changed(&self, thread: usize, memory: &Memory) -> impl Iterator<Item = usize> {
        let has_changed = |seen: &&Seen| memory[memory.newest(seen.word)].value != seen.value;
        self.seen[thread].iter().filter(has_changed).map(|seen| seen.word)
    }
}

impl Weak {
    /// Raises the semaphore of this number, which is a step.
    pub fn post_semaphore(number: usize) {
        step(WaitsFor::Nothing);
        with(|execution| {
            let semaphore = &mut execution.semaphores[number];
            state::change(Object::new(Kind::Semaphore, number));
            semaphore.count += 1;
            semaphore.view.join(&execution.memory.view(execution.me));
            execution.record(|| Operation::Post { number });
        });
    }

    /// Waits until that semaphore is above zero, and lowers it. Says whether it did, which it need not if the
    /// wait has a time-out. That comes only when no other thread can run.
    pub fn await_semaphore(number: usize, has_time_out: bool) -> bool {
        step(WaitsFor::Semaphore { number, has_time_out });
        Self::lower_semaphore(number)
    }

    /// Lowers that semaphore if it is above zero, and says whether it was. This is no step.
    pub fn lower_semaphore(number: usize) -> bool {
        with(|execution| {
            let semaphore = &mut execution.semaphores[number];
            state::change(Object::new(Kind::Semaphore, number));
            if semaphore.count == 0 {
                return false;
            }
            semaphore.count -= 1;
            execution.memory.learn(execution.me, &semaphore.view);
            execution.record(|| Operation::Await { number });
            true
        })
    }

    /// Waits until a word that the caller has read since its last such wait has another value. The caller
    /// cannot read the old value again, but learns nothing else.
    pub fn await_change() {
        step(WaitsFor::Change);
        with(|execution| {
            let me = execution.me;
            execution.polling.consult(me);
            let changed: Vec<usize> = execution.polling.changed(me, &execution.memory).collect();
            for word in changed {
                execution.memory.touch_newest(me, word);
            }
            execution.polling.seen[me].clear();
        });
    }
}
