//! Words and fences: the one door by which a subject's accesses enter the engine.
//!
//! Nothing here is a step. The caller takes one first, wherever another thread may come before an access.
//! A plain access is a relaxed one, with the race checks that the caller asks for.

use std::sync::atomic::Ordering::{self, Relaxed, Release, SeqCst};

use walbuf::checking::{Site, Var};

use super::execution::{Execution, with};
use super::fairness::STALE_READS;
use super::memory::{NewStore, Store, word_object};
use super::{Operation, Weak};
use crate::engine::rules::{self, RacingAccess};
use crate::engine::state;

/// The ordering of an access or a fence.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Order {
    /// The one that it has in this search. The module `memory` says what SeqCst means for an access.
    pub actual: Ordering,
    /// The one that its source has, which differs if it was weakened.
    pub written: Ordering,
}

impl Order {
    /// That of a plain access.
    pub const RELAXED: Self = Self { actual: Relaxed, written: Relaxed };
}

/// Up to 8 bytes of shared memory.
#[derive(Clone, Copy)]
pub struct Word {
    pub(super) index: usize,
}

impl Word {
    /// A word that has held `value` since before any thread began. All executions of a search must make their words in the same order.
    pub fn new(var: Var, value: u64) -> Self {
        with(|execution| Self { index: execution.create(None, var, value) })
    }

    /// Runs `work`, which depends on all the word's stores and non-atomic reads.
    fn consulting<T>(self, work: impl FnOnce(&mut Execution) -> T) -> T {
        state::consult(word_object(self.index));
        with(work)
    }

    /// Its newest value. This is no access, and orders nothing.
    pub fn newest(self) -> u64 {
        let value = self.consulting(|execution| execution.memory[execution.memory.newest(self.index)].value);
        state::learn(|| value);
        value
    }

    /// Whether some store does not happen before the caller's next access.
    pub fn load_would_race(self) -> bool {
        self.consulting(|execution| execution.memory.race_with_store(execution.me, self.index).is_some())
    }

    /// The same for a report. The search does not hear of the question, so nothing may depend on the answer.
    pub fn has_unordered_store(self) -> bool {
        with(|execution| execution.memory.race_with_store(execution.me, self.index).is_some())
    }

    /// Whether some store or guarded load does not.
    pub fn store_would_race(self) -> bool {
        self.load_would_race()
            || with(|execution| execution.memory.race_with_plain_read(execution.me, self.index).is_some())
    }

    /// A load that may be stale.
    pub fn load(self, site: Site, order: Order) -> u64 {
        with(|execution| {
            let store = match execution.threads[execution.me].copying {
                Some(copy) => execution.choose_for_page_copy(self.index, copy),
                None => execution.choose_for_load(self.index),
            };
            execution.read(site, self.index, store, order)
        })
    }

    /// A load that races with no store, and that later stores must not race with.
    pub fn load_guarded(self, site: Site) -> u64 {
        self.consulting(|execution| {
            let value = execution.read(site, self.index, execution.memory.newest(self.index), Order::RELAXED);
            execution.memory.mark_plain_read(execution.me, self.index);
            value
        })
    }

    /// A load has given `value`. If that was stale, this may mix it with the newest value, as if the load or
    /// the store were made in two parts. `low_parts` gives the mask of one part, for each way to divide them.
    pub fn tear(self, value: u64, low_parts: impl FnOnce(u64, u64) -> Vec<u64>) -> Option<u64> {
        let newest = self.newest();
        if newest == value {
            return None;
        }
        let mix = |low: u64| [(value & low) | (newest & !low), (newest & low) | (value & !low)];
        let mut mixes: Vec<u64> = low_parts(value, newest).into_iter().flat_map(mix).collect();
        mixes.retain(|&mixed| mixed != value && mixed != newest);
        with(|execution| {
            let option = if execution.settled { 0 } else { execution.choose_staleness(1 + mixes.len()) };
            execution.recording.has_tear |= option > 0;
            state::learn(|| option);
            Some(mixes[option.checked_sub(1)?])
        })
    }

    /// A store. It may take effect before others that it is not ordered after, unless the word is data.
    pub fn store(self, site: Site, value: u64, order: Order) {
        with(|execution| {
            let (me, word) = (execution.me, self.index);
            let mut race = execution.memory.race_with_plain_read(me, word);
            let after = if rules::in_force().is_some_and(|rules| rules.is_data(execution.memory.var(word))) {
                race = race.or_else(|| execution.memory.race_with_store(me, word));
                execution.memory.newest(word)
            } else {
                execution.choose_store(word, Store::can_be_followed)
            };
            let new = NewStore { site, value, ordering: order.actual, after, modifies: false };
            execution.write_and_watch(word, new, order.written);
            if let Some(race) = race {
                execution.report_race(RacingAccess::Store(Some(site)), race);
            }
        });
    }

    /// A plain store to data, which must be ordered after the last. Says whether it races with a file write.
    ///
    /// Here a release fence also orders the thread's earlier loads before its later stores. C11 does not
    /// promise that, but hardware does, and PostgreSQL relies on it when it reuses a buffer.
    pub fn store_data(self, site: Site, value: u64) -> bool {
        self.consulting(|execution| {
            let (me, word) = (execution.me, self.index);
            let store_race = execution.memory.race_with_store(me, word);
            let store_race = store_race.filter(|_| !execution.memory.is_fenced_after_store(me, word));
            let read_race = execution.memory.race_with_plain_read(me, word).is_some()
                && !execution.memory.is_fenced_after_plain_reads(me, word);
            if !read_race {
                // Every later store comes after this one.
                execution.memory.forget_plain_reads(word);
            }
            let after = execution.memory.newest(word);
            execution.write(
                word,
                NewStore { site, value, ordering: Relaxed, after, modifies: false },
                Relaxed,
            );
            if let Some(race) = store_race {
                execution.report_race(RacingAccess::Store(Some(site)), race);
            }
            state::learn(|| u64::from(read_race));
            read_race && execution.bounds.races
        })
    }

    /// Reads the word as a file write does: not atomically, so that no store may race with it.
    pub fn read_for_file(self) -> u64 {
        self.consulting(|execution| {
            let (me, var) = (execution.me, execution.memory.var(self.index));
            let newest = execution.memory.newest(self.index);
            let Store { value, timestamp, .. } = execution.memory[newest];
            execution.memory.load(me, newest, Relaxed);
            execution.memory.mark_plain_read(me, self.index);
            execution.record(|| Operation::FileRead { var, value, timestamp });
            if let Some(race) = execution.memory.race_with_store(me, self.index) {
                execution.report_race(RacingAccess::FileWrite, race);
            }
            value
        })
    }

    /// The same where a race is allowed. It gives nothing if the write could see more than one value.
    pub fn read_for_file_if_certain(self) -> Option<u64> {
        self.consulting(|execution| {
            let me = execution.me;
            let is_certain = execution.memory.is_up_to_date(me, self.index) || !execution.bounds.races;
            if execution.records {
                // Of the values that it could see, the oldest is the one that does harm.
                let oldest =
                    execution.memory.readable(me, self.index).last().expect("the newest is readable");
                let Store { value, timestamp, .. } = execution.memory[oldest];
                let var = execution.memory.var(self.index);
                execution.record(|| Operation::FileRead { var, value, timestamp });
                execution.recording.has_uncertain_write |= !is_certain;
            }
            let newest = &execution.memory[execution.memory.newest(self.index)];
            let value = is_certain.then_some(newest.value);
            state::learn(|| newest.name.then(u64::from(is_certain)));
            execution.memory.tick(me);
            execution.memory.mark_plain_read(me, self.index);
            value
        })
    }

    /// A read-modify-write, which returns the value that it read. If `change` gives no new value it is only a
    /// load, with the order `failure`, and may be stale as any load may.
    pub fn update(
        self,
        site: Site,
        success: Order,
        failure: Order,
        change: impl Fn(u64) -> Option<u64>,
    ) -> u64 {
        self.update_within(STALE_READS, site, success, failure, change)
    }

    /// The same, but it fails only on the newest value.
    pub fn update_newest(
        self,
        site: Site,
        success: Order,
        failure: Order,
        change: impl Fn(u64) -> Option<u64>,
    ) -> u64 {
        self.update_within(0, site, success, failure, change)
    }

    /// It can fail on an older store that its thread has read fewer than `stale_reads` times.
    fn update_within(
        self,
        stale_reads: u8,
        site: Site,
        success: Order,
        failure: Order,
        change: impl Fn(u64) -> Option<u64>,
    ) -> u64 {
        with(|execution| {
            let (me, word) = (execution.me, self.index);
            let outdated = match success.actual {
                SeqCst => execution.memory.outdated_by_loads(me, word),
                _ => Vec::new(),
            };
            let read = execution.choose_store(word, |store| match change(store.value) {
                Some(_) => store.can_be_followed() && !outdated.contains(&store.timestamp),
                None => store.stale_reads[me] < stale_reads,
            });
            let old = execution.memory[read].value;
            let Some(value) = change(old) else { return execution.read(site, word, read, failure) };
            execution.note_read(site, word, read);
            execution.memory.load(me, read, success.actual);
            if value == old {
                execution.polling.watch(me, word, old);
            }
            let new = NewStore { site, value, ordering: success.actual, after: read, modifies: true };
            execution.write_and_watch(word, new, success.written);
            old
        })
    }
}

impl Weak {
    /// A fence. A SeqCst one needs a step first.
    pub fn add_fence(site: Site, Order { actual: ordering, written }: Order) {
        with(|execution| {
            execution.memory.fence(execution.me, ordering);
            execution.record(|| Operation::Fence { site, ordering, written });
        });
    }

    /// Whatever the caller stores from here on comes after its reads for a file write.
    pub fn end_file_write() {
        with(|execution| {
            execution.memory.fence(execution.me, Release);
            execution.record(|| Operation::FileWriteEnds);
        });
    }

    /// Whether this execution's steps are recorded.
    pub fn is_recording() -> bool {
        with(|execution| execution.records)
    }

    /// Has a trace point to the caller's last operation that `is_it`.
    pub fn mark_wrong_read(is_it: impl Fn(&Operation) -> bool) {
        with(|execution| {
            let (me, recording) = (execution.me, &mut execution.recording);
            recording.wrong_read =
                recording.events.iter().rposition(|event| event.thread == me && is_it(&event.operation));
        });
    }
}

impl Execution {
    fn write_and_watch(&mut self, word: usize, new: NewStore, written: Ordering) {
        if self.polling.is_on {
            let old = self.memory[new.after].value;
            state::learn(|| old);
            self.polling.changed_by_itself(self.me, word, old, new.value);
        }
        self.write(word, new, written);
    }
}
