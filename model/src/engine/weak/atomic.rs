//! Atomic words. Each access is a step, and chooses among the stores that the memory model allows.

use std::panic::Location;
use std::sync::atomic::Ordering::{self, Relaxed};

use walbuf::checking::{Atomic, Fetch, PageUse, Role, Site, SiteKind, Var};

use super::Operation;
use super::backend::step;
use super::execution::{Execution, PageCopy, WaitsFor, with};
use super::fairness::STALE_READS;
use super::memory::{NewStore, Race, Store, StoreId, word_object};
use crate::engine::state::{self, Question};
use crate::engine::{Sabotage, observer};
use crate::property::{Property, Violation};

/// A word.
pub struct WeakAtomic {
    word: usize,
}

impl WeakAtomic {
    /// A read-modify-write, which returns the value that it read. If `change` gives no new value it is
    /// only a load, with the ordering `failure`, and may be stale as any load may.
    #[track_caller]
    pub fn update(
        &self,
        site: Site,
        success: Ordering,
        failure: Ordering,
        change: impl Fn(u64) -> Option<u64>,
    ) -> u64 {
        let ordering = self.begin(site, SiteKind::Update, success);
        let failure_ordering = observer::ordering(site, failure);
        with(|execution| {
            let me = execution.me;
            let read = execution.choose_store(self.word, |store| match change(store.value) {
                Some(_) => store.can_be_followed(),
                None => store.stale_reads[me] < STALE_READS,
            });
            let old = execution.memory[read].value;
            match change(old) {
                Some(value) => {
                    execution.note_read(site, self.word, read);
                    execution.memory.load(me, read, ordering);
                    execution.write(
                        self.word,
                        NewStore { site, value, ordering, after: read, modifies: true },
                        success,
                    );
                }
                None => execution.read(site, self.word, read, failure_ordering, failure),
            }
            old
        })
    }

    /// Reads the word as a file write does: in no step of its own, and not atomically.
    pub(super) fn read_plainly(&self) -> u64 {
        with(|execution| {
            let (me, var) = (execution.me, execution.memory.var(self.word));
            state::consult(word_object(self.word));
            let newest = execution.memory.newest(self.word);
            let Store { value, timestamp, .. } = execution.memory[newest];
            execution.memory.load(me, newest, Relaxed);
            execution.memory.mark_plain_read(me, self.word);
            execution.record(|| Operation::FileRead { var, value, timestamp });
            if let Some(race) = execution.memory.race_with_store(me, self.word) {
                execution.report_race(None, race);
            }
            value
        })
    }

    /// Takes a step, unless the access only goes on with a page copy, and returns its ordering.
    #[track_caller]
    fn begin(&self, site: Site, kind: SiteKind, written: Ordering) -> Ordering {
        let caller = Location::caller();
        let (in_page, goes_on) = with(|execution| {
            execution.use_site(site, kind, written, caller);
            let in_page =
                execution.recording.whole_pages && execution.memory.var(self.word).role() == Role::PageWord;
            let copying = execution.threads[execution.me].copying;
            (in_page, in_page && copying.is_some_and(|copy| copy.site == site))
        });
        if !goes_on {
            step(WaitsFor::Nothing);
            if in_page {
                with(|execution| {
                    execution.threads[execution.me].copying = Some(PageCopy { site, stale: None })
                });
            }
        }
        observer::ordering(site, written)
    }
}

impl Atomic for WeakAtomic {
    fn new(var: Var, value: u64) -> Self {
        with(|execution| Self { word: execution.create(Some(execution.me), var, value) })
    }

    #[track_caller]
    fn load(&self, site: Site, written: Ordering) -> u64 {
        let ordering = self.begin(site, SiteKind::Load, written);
        with(|execution| {
            let me = execution.me;
            let read = match execution.threads[me].copying {
                Some(copy) => execution.choose_for_page_copy(self.word, copy),
                None => execution.choose_for_load(self.word),
            };
            execution.read(site, self.word, read, ordering, written);
            execution.memory[read].value
        })
    }

    #[track_caller]
    fn store(&self, site: Site, value: u64, written: Ordering) {
        if observer::sabotage() == Sabotage::Skip(site) {
            return with(|execution| {
                let var = execution.memory.var(self.word);
                execution.record(|| Operation::Skipped { site, var, value });
            });
        }
        let ordering = self.begin(site, SiteKind::Store, written);
        with(|execution| {
            let (me, word) = (execution.me, self.word);
            let mut race = execution.memory.race_with_plain_read(me, word);
            let after = if is_part_of_a_page(execution.memory.var(word)) {
                race = race.or_else(|| execution.memory.race_with_store(me, word));
                execution.memory.newest(word)
            } else {
                execution.choose_store(word, Store::can_be_followed)
            };
            execution.write(word, NewStore { site, value, ordering, after, modifies: false }, written);
            if let Some(race) = race {
                execution.report_race(Some(site), race);
            }
        });
    }

    #[track_caller]
    fn swap(&self, site: Site, value: u64, ordering: Ordering) -> u64 {
        self.update(site, ordering, Relaxed, |_| Some(value))
    }

    #[track_caller]
    fn fetch(&self, site: Site, operator: Fetch, operand: u64, ordering: Ordering) -> u64 {
        self.update(site, ordering, Relaxed, |old| Some(operator.apply(old, operand)))
    }

    #[track_caller]
    fn compare_exchange(
        &self,
        site: Site,
        old: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        let seen = self.update(site, success, failure, |seen| (seen == old).then_some(new));
        if seen == old { Ok(seen) } else { Err(seen) }
    }
}

/// A page has one writer at a time, so two unordered stores to such a word are a violation.
fn is_part_of_a_page(var: Var) -> bool {
    matches!(var.role(), Role::PageWord | Role::PageLsn)
}

impl Execution {
    pub(super) fn create(&mut self, creator: Option<usize>, var: Var, value: u64) -> usize {
        observer::created(var, value);
        self.record(|| Operation::Create { var, value });
        self.memory.new_word(creator, var, value)
    }

    /// Chooses the newest store, or an older one that is readable and `allowed`.
    pub(super) fn choose_store(&mut self, word: usize, allowed: impl Fn(&Store) -> bool) -> StoreId {
        state::consult(word_object(word));
        let (me, newest) = (self.me, self.memory.newest(word));
        if self.settled || self.memory.is_up_to_date(me, word) {
            return newest;
        }
        let older = self.memory.readable(me, word).skip(1).filter(|&id| allowed(&self.memory[id])).count();
        match self.choose_staleness(1 + older) {
            0 => newest,
            option => {
                let mut older =
                    self.memory.readable(me, word).skip(1).filter(|&id| allowed(&self.memory[id]));
                older.nth(option - 1).expect("the option was counted")
            }
        }
    }

    /// Chooses the store that a load reads. Its step depends on that store alone, and not on the word's others.
    /// So a stale read and a read that came before the newer store are known as the same step.
    pub(super) fn choose_for_load(&mut self, word: usize) -> StoreId {
        let me = self.me;
        let is_first_use = state::with(|state| !state.has_consulted(word_object(word))) == Some(true);
        if !is_first_use || self.settled || self.fairness.has_applied() {
            return self.choose_store(word, |store| store.stale_reads[me] < STALE_READS);
        }
        let question = Question::Load { word: word as u32 };
        let option = self.choose_among_stores(question, self.memory.readable(me, word).count());
        let store = self.memory.readable(me, word).nth(option).expect("the option was counted");
        state::with(|state| state.add_input(question, self.memory[store].name));
        store
    }

    /// A page copy is new as a whole, or as stale as it can be as a whole.
    fn choose_for_page_copy(&mut self, word: usize, copy: PageCopy) -> StoreId {
        state::consult(word_object(word));
        let (me, newest) = (self.me, self.memory.newest(word));
        if self.settled || self.memory.is_up_to_date(me, word) {
            return newest;
        }
        let oldest = self.memory.readable(me, word).last().expect("the newest store is readable");
        let stale = copy.stale.unwrap_or_else(|| {
            self.memory[oldest].stale_reads[me] < STALE_READS && self.choose_staleness(2) == 1
        });
        self.threads[me].copying = Some(PageCopy { stale: Some(stale), ..copy });
        if stale { oldest } else { newest }
    }

    /// Picks one of so many ways to read stores of words that have been consulted. All but the first are stale.
    pub(super) fn choose_staleness(&mut self, options: usize) -> usize {
        let question = Question::Store { options: options as u32 };
        let option = self.choose_among_stores(question, options);
        if options > 1 {
            state::with(|state| state.add_input(question, option));
        }
        option
    }

    /// Tells the rules of fairness whether a store that is about to be read is new to its reader.
    pub(super) fn note_read(&mut self, site: Site, word: usize, store: StoreId) {
        if !self.memory.has_touched(self.me, store) {
            self.fairness.read_new();
        } else if store == self.memory.newest(word) {
            self.fairness.read_again(self.me, site, word);
        }
    }

    pub(super) fn read(
        &mut self,
        site: Site,
        word: usize,
        store: StoreId,
        ordering: Ordering,
        written: Ordering,
    ) {
        self.note_read(site, word, store);
        self.memory.load(self.me, store, ordering);
        self.fairness.read_stale(self.memory[store].stale_reads[self.me]);
        let (var, newest) = (self.memory.var(word), self.memory[self.memory.newest(word)].timestamp);
        let Store { value, timestamp, .. } = self.memory[store];
        self.record(|| Operation::Load { site, var, ordering, written, value, timestamp, newest });
    }

    pub(super) fn write(&mut self, word: usize, new: NewStore, written: Ordering) {
        let NewStore { site, value, ordering, after, modifies } = new;
        let (var, old) = (self.memory.var(word), self.memory[after].value);
        let id = self.memory.store(self.me, word, new);
        let timestamp = self.memory[id].timestamp;
        let overtaken_by = self.memory[id].newer().map(|newer| self.memory[newer].timestamp);
        let replaced = modifies.then_some(old);
        self.record(|| Operation::Store {
            site,
            var,
            ordering,
            written,
            value,
            timestamp,
            replaced,
            overtaken_by,
        });
        if value != old {
            self.note_change();
        }
        if overtaken_by.is_none() {
            observer::stored(var, old, value);
        }
    }

    /// Reports that a store at `site`, or else a file write, is not ordered after another access.
    pub(super) fn report_race(&self, site: Option<Site>, race: Race) {
        const FILE_WRITE: &str = "write of the page to the file";
        if !self.bounds.races {
            return;
        }
        let store_at = |site: Option<Site>| match site.and_then(|site| site.page) {
            Some(PageUse::Zero) => "zeroing of the page",
            Some(PageUse::Fill) => "copy into the page",
            _ => "store",
        };
        let ours = if site.is_some() { store_at(site) } else { FILE_WRITE };
        let (other, theirs) = match race {
            Race::PlainRead { thread } => (thread, FILE_WRITE),
            Race::Store { thread, site } => (thread, store_at(site)),
        };
        let (me, other) = (self.name(self.me), self.name(other));
        let zeroes = site.is_some_and(|site| site.page == Some(PageUse::Zero));
        observer::record(Violation {
            property: if zeroes { Property::SafeReuse } else { Property::ExactRead },
            message: format!(
                "Nothing orders the {other}'s {theirs} before the {me}'s {ours}, so the two can mix."
            ),
            race: true,
        });
    }
}
