//! Words and fences for code that is not written against [`Sys`](walbuf::checking::Sys), which is C.
//!
//! Nothing here is a step: the caller takes one first, wherever another thread may come before an access.
//! C's plain accesses are relaxed ones, with the race checks that the caller asks for.

use std::sync::atomic::Ordering::{self, Relaxed, Release};

use walbuf::checking::{Site, Var};

use super::execution::{Execution, with};
use super::fairness::STALE_READS;
use super::memory::{NewStore, Store, StoreId, word_object};
use super::{Operation, Weak};
use crate::engine::state;

/// A word that has held its first value since before any thread began.
#[derive(Clone, Copy)]
pub struct BareWord {
    word: usize,
}

impl BareWord {
    /// A word of the present execution. All executions of a search must make their words in the same order.
    pub fn new(var: Var, value: u64) -> Self {
        with(|execution| Self { word: execution.create(None, var, value) })
    }

    /// Runs `work`, which depends on all the word's stores and non-atomic reads.
    fn consulting<T>(self, work: impl FnOnce(&mut Execution) -> T) -> T {
        state::consult(word_object(self.word));
        with(work)
    }

    /// Its newest value. This is no access, and orders nothing.
    pub fn newest(self) -> u64 {
        let value = self.consulting(|execution| execution.memory[execution.memory.newest(self.word)].value);
        state::learn(|| value);
        value
    }

    /// Whether some store does not happen before the caller's next access.
    pub fn load_would_race(self) -> bool {
        self.consulting(|execution| execution.memory.race_with_store(execution.me, self.word).is_some())
    }

    /// Whether some store or guarded load does not.
    pub fn store_would_race(self) -> bool {
        self.load_would_race()
            || with(|execution| execution.memory.race_with_plain_read(execution.me, self.word).is_some())
    }

    /// A load that may be stale.
    pub fn load(self, site: Site, ordering: Ordering, written: Ordering) -> u64 {
        with(|execution| {
            let store = execution.choose_for_load(self.word);
            let value = execution.memory[store].value;
            execution.read(site, self.word, store, ordering, written);
            execution.polling.watch(execution.me, self.word, value);
            value
        })
    }

    /// A load that races with no store, and that later stores must not race with.
    pub fn load_guarded(self, site: Site) -> u64 {
        self.consulting(|execution| {
            let value = execution.read_and_watch(site, self.word, execution.memory.newest(self.word));
            execution.memory.mark_plain_read(execution.me, self.word);
            value
        })
    }

    /// Loads a run of words. Those up to any one of them may be as stale as they can be.
    pub fn copy(words: &[Self], site: Site) -> Vec<u64> {
        for word in words {
            state::consult(word_object(word.word));
        }
        with(|execution| {
            let me = execution.me;
            let oldest = |execution: &Execution, word: usize| {
                let oldest =
                    execution.memory.readable(me, word).last().expect("the newest store is readable");
                let is_stale = oldest != execution.memory.newest(word);
                (is_stale && execution.memory[oldest].stale_reads[me] < STALE_READS).then_some(oldest)
            };
            let can_be_stale = words.iter().filter(|word| oldest(execution, word.word).is_some()).count();
            let mut stale = if execution.settled { 0 } else { execution.choose_staleness(1 + can_be_stale) };
            let mut values = Vec::with_capacity(words.len());
            for &Self { word } in words {
                let mut store = execution.memory.newest(word);
                if stale > 0
                    && let Some(oldest) = oldest(execution, word)
                {
                    store = oldest;
                    stale -= 1;
                }
                values.push(execution.read_and_watch(site, word, store));
            }
            values
        })
    }

    /// A store, which may take effect before others that it is not ordered after.
    pub fn store(self, site: Site, value: u64, ordering: Ordering, written: Ordering) {
        with(|execution| {
            let after = execution.choose_store(self.word, Store::can_be_followed);
            execution.write_and_watch(
                self.word,
                NewStore { site, value, ordering, after, modifies: false },
                written,
            );
        });
    }

    /// A store to a page, which must be ordered after the last. Says whether it races with a file write.
    ///
    /// Here a release fence also orders the thread's earlier loads before its later stores. C11 does not
    /// promise that, but hardware does, and PostgreSQL relies on it when it reuses a buffer.
    pub fn store_to_page(self, site: Site, value: u64) -> bool {
        self.consulting(|execution| {
            let (me, word) = (execution.me, self.word);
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
                execution.report_race(Some(site), race);
            }
            state::learn(|| u64::from(read_race));
            read_race && execution.bounds.races
        })
    }

    /// Reads the word as a file write does. It gives nothing if the write could see more than one value.
    pub fn read_for_file(self) -> Option<u64> {
        self.consulting(|execution| {
            let me = execution.me;
            let is_certain = execution.memory.is_up_to_date(me, self.word) || !execution.bounds.races;
            if execution.records {
                // Of the values that it could see, the oldest is the one that does harm.
                let oldest = execution.memory.readable(me, self.word).last().expect("the newest is readable");
                let Store { value, timestamp, .. } = execution.memory[oldest];
                let var = execution.memory.var(self.word);
                execution.record(|| Operation::FileRead { var, value, timestamp });
                execution.recording.has_uncertain_write |= !is_certain;
            }
            let newest = &execution.memory[execution.memory.newest(self.word)];
            let value = is_certain.then_some(newest.value);
            state::learn(|| newest.name.then(u64::from(is_certain)));
            execution.memory.tick(me);
            execution.memory.mark_plain_read(me, self.word);
            value
        })
    }

    /// A read-modify-write, which returns the value that it read. If `change` gives no new value it stores
    /// nothing. A SeqCst one has a full fence on each side, whether it stores or not.
    pub fn update(
        self,
        site: Site,
        ordering: Ordering,
        written: Ordering,
        change: impl Fn(u64) -> Option<u64>,
    ) -> u64 {
        with(|execution| {
            let (me, word) = (execution.me, self.word);
            execution.memory.fence(me, ordering);
            execution.record(|| Operation::ImpliedFence { site, ordering, written });
            let read = execution.choose_store(word, |store| match change(store.value) {
                Some(_) => store.can_be_followed(),
                None => store.stale_reads[me] < STALE_READS,
            });
            let old = execution.memory[read].value;
            match change(old) {
                Some(value) => {
                    execution.note_read(site, word, read);
                    execution.memory.load(me, read, Relaxed);
                    if value == old {
                        execution.polling.watch(me, word, old);
                    }
                    execution.write_and_watch(
                        word,
                        NewStore { site, value, ordering: Relaxed, after: read, modifies: true },
                        Relaxed,
                    );
                }
                None => _ = execution.read_and_watch(site, word, read),
            }
            let afterwards = |ordering| if ordering == Release { Relaxed } else { ordering };
            let (ordering, written) = (afterwards(ordering), afterwards(written));
            execution.memory.fence(me, ordering);
            execution.record(|| Operation::ImpliedFence { site, ordering, written });
            old
        })
    }
}

impl Weak {
    /// A fence whose `ordering` is what is left of the `written` one. A SeqCst fence needs a step first.
    pub fn bare_fence(site: Site, ordering: Ordering, written: Ordering) {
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
    fn read_and_watch(&mut self, site: Site, word: usize, store: StoreId) -> u64 {
        let value = self.memory[store].value;
        self.read(site, word, store, Relaxed, Relaxed);
        self.polling.watch(self.me, word, value);
        value
    }

    fn write_and_watch(&mut self, word: usize, new: NewStore, written: Ordering) {
        let old = self.memory[new.after].value;
        state::learn(|| old);
        self.polling.changed_by_itself(self.me, word, old, new.value);
        self.write(word, new, written);
    }
}
