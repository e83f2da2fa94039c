//! Copying a run of words in one step. A copy loads in no fixed order, so each word may be stale by itself.

use itertools::Itertools;
use walbuf::checking::Site;

use super::execution::{Execution, with};
use super::fairness::STALE_READS;
use super::memory::{StoreId, word_object};
use super::{Choice, Order, Word};
use crate::engine::state;

/// What becomes of the words of a copy that could have had more than one value. The less that is, the fewer
/// of their combinations a search needs. An older store always leaves the reader more freedom afterwards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Scrutiny {
    /// Nobody looks at them. So it is enough that all are as old as they can be.
    #[default]
    Discarded,
    /// They are compared with the one right value of each, and any difference is a violation. So it is enough
    /// that each in turn has each of its values, while the others are as old as they can be.
    Compared,
    /// Code may act on them in any way, so every combination is searched.
    Examined,
}

/// What a copy has loaded.
pub struct Copied {
    /// Each word's value.
    pub values: Vec<u64>,
    /// The indices of the words that could have had another.
    pub uncertain: Vec<usize>,
}

impl Word {
    /// Loads a run of words.
    pub fn copy(words: &[Self], site: Site, scrutiny: Scrutiny) -> Copied {
        for word in words {
            state::consult(word_object(word.index));
        }
        with(|execution| {
            let candidates: Vec<_> =
                words.iter().map(|word| execution.oldest_of_each_value(word.index)).collect();
            let newest: Vec<_> = words.iter().map(|word| execution.memory.newest(word.index)).collect();
            let stores = execution.choose_for_copy(&candidates, newest, scrutiny);
            let read =
                |(word, store): (&Self, StoreId)| execution.read(site, word.index, store, Order::RELAXED);
            Copied {
                values: words.iter().zip(stores).map(read).collect(),
                uncertain: candidates.iter().positions(|stores| stores.len() > 1).collect(),
            }
        })
    }
}

impl Execution {
    /// For each value that the present thread could load from a word, the oldest store that has it. The oldest
    /// of those comes first.
    fn oldest_of_each_value(&self, word: usize) -> Vec<StoreId> {
        let newest = self.memory.newest(word);
        if self.memory.is_up_to_date(self.me, word) {
            return vec![newest];
        }
        let is_fair =
            |&store: &StoreId| store == newest || self.memory[store].stale_reads[self.me] < STALE_READS;
        let stores = self.memory.readable(self.me, word).filter(is_fair).collect_vec();
        stores.into_iter().rev().unique_by(|&store| self.memory[store].value).collect()
    }

    /// Picks a store for each word. All but the `newest` count as one stale read.
    fn choose_for_copy(
        &mut self,
        candidates: &[Vec<StoreId>],
        newest: Vec<StoreId>,
        scrutiny: Scrutiny,
    ) -> Vec<StoreId> {
        let mut stores: Vec<StoreId> = candidates.iter().map(|stores| stores[0]).collect();
        if self.settled || stores == newest {
            return newest;
        }
        let mut exceptions = Vec::new();
        if scrutiny == Scrutiny::Compared {
            for (word, others) in candidates.iter().enumerate() {
                exceptions.extend(others[1..].iter().map(|&store| (word, store)));
            }
        }
        match self.choose_staleness(2 + exceptions.len()) {
            0 => return newest,
            1 if scrutiny == Scrutiny::Examined => {
                for (store, others) in stores.iter_mut().zip(candidates) {
                    *store = others[self.choose(Choice::Store, others.len())];
                }
            }
            1 => {}
            option => {
                let (word, store) = exceptions[option - 2];
                stores[word] = store;
            }
        }
        stores
    }
}
