//! What every access to a word does: choosing among the stores that the memory model allows, and recording.

use std::sync::atomic::Ordering;

use walbuf::checking::{Site, Var};

use super::execution::{Execution, PageCopy};
use super::fairness::STALE_READS;
use super::memory::{NewStore, Race, Store, StoreId, word_object};
use super::{Operation, Order};
use crate::engine::observer;
use crate::engine::rules::{self, Racer, RacingAccess};
use crate::engine::state::{self, Question};

impl Execution {
    pub(super) fn create(&mut self, creator: Option<usize>, var: Var, value: u64) -> usize {
        rules::in_force().inspect(|rules| rules.created(var, value));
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
    pub(super) fn choose_for_page_copy(&mut self, word: usize, copy: PageCopy) -> StoreId {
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
    #[inline]
    pub(super) fn note_read(&mut self, site: Site, word: usize, store: StoreId) {
        if !self.memory.has_touched(self.me, store) {
            self.fairness.read_new();
        } else if store == self.memory.newest(word) {
            self.fairness.read_again(self.me, site, word);
        }
    }

    /// Reads a store, and returns its value.
    pub(super) fn read(&mut self, site: Site, word: usize, store: StoreId, order: Order) -> u64 {
        let Order { actual: ordering, written } = order;
        self.note_read(site, word, store);
        self.memory.load(self.me, store, ordering);
        self.fairness.read_stale(self.memory[store].stale_reads[self.me]);
        let (var, newest) = (self.memory.var(word), self.memory[self.memory.newest(word)].timestamp);
        let Store { value, timestamp, .. } = self.memory[store];
        self.record(|| Operation::Load { site, var, ordering, written, value, timestamp, newest });
        self.polling.watch(self.me, word, value);
        value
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
            rules::in_force().inspect(|rules| rules.stored(var, old, value));
        }
    }

    /// Reports that an access of the present thread is not ordered after another.
    pub(super) fn report_race(&self, access: RacingAccess, race: Race) {
        let Some(rules) = rules::in_force().filter(|_| self.bounds.races) else { return };
        let earlier = match race {
            Race::PlainRead { thread } => {
                Racer { thread: self.name(thread), access: RacingAccess::FileWrite }
            }
            Race::Store { thread, site } => {
                Racer { thread: self.name(thread), access: RacingAccess::Store(site) }
            }
        };
        observer::record(rules.race(earlier, Racer { thread: self.name(self.me), access }));
    }
}
