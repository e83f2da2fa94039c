//! Telling, before a step runs, that it can only lead to states that are searched.

use std::ops::Range;

use super::Reduction;
use super::known_steps::{Next, node_after};
use super::searched::Arrival;
use crate::engine::digest::Digest;
use crate::engine::state::{self, Question, State};
use crate::engine::weak::execution::Execution;
use crate::engine::weak::memory::StoreId;

/// A set of a decision's options. It never holds any beyond the first 64.
#[derive(Clone, Copy, Default)]
pub struct Skipped(u64);

impl Skipped {
    fn of(options: usize, is_skipped: impl Fn(usize) -> bool) -> Self {
        Self((0..options.min(64)).filter(|&option| is_skipped(option)).map(|option| 1 << option).sum())
    }

    /// The first of `options` that is not in the set.
    pub fn first_other(self, mut options: Range<usize>) -> Option<usize> {
        options.find(|&option| option >= 64 || self.0 & (1 << option) == 0)
    }
}

impl Execution {
    /// Those of the runnable `threads` whose next step leads only to states that are searched.
    pub fn skipped_threads(&self, threads: &[usize]) -> Skipped {
        self.skipped(|ahead| {
            let now = self.arrival();
            Skipped::of(threads.len(), |option| {
                let mut arrival = Arrival { thread: threads[option], ..now };
                if option > 0 && threads[0] == self.me {
                    arrival.preemptions = arrival.preemptions.less_one().expect("a preemption is left");
                }
                ahead.is_searched(node_after(ahead.state.history(arrival.thread), &[]), arrival)
            })
        })
    }

    /// Those answers to a question of the present step that lead only to states that are searched.
    pub fn skipped_answers(&self, question: Question, options: usize) -> Skipped {
        self.skipped(|ahead| {
            let node = node_after(ahead.reduction.history, ahead.state.inputs());
            Skipped::of(options, |option| ahead.is_searched_after(node, question, option, self.arrival()))
        })
    }

    fn skipped(&self, find: impl FnOnce(LookAhead) -> Skipped) -> Skipped {
        match &self.reduction {
            Some(reduction) if self.driver.is_on_new_ground() && !self.fairness.has_applied() => {
                state::with(|state| find(LookAhead { execution: self, reduction, state })).unwrap_or_default()
            }
            _ => Skipped::default(),
        }
    }
}

/// Follows a known step, with the answers that its questions would get now.
struct LookAhead<'a> {
    execution: &'a Execution,
    reduction: &'a Reduction,
    state: &'a State,
}

impl LookAhead<'_> {
    /// Whether every way on from `node` is known, and ends in a state that is searched.
    fn is_searched(&self, node: Digest, arrival: Arrival) -> bool {
        let question = match self.reduction.known_steps.next(node) {
            None => return false,
            Some(Next::Asks(question)) => question,
            Some(Next::Ends(added)) => {
                let before = *self.reduction.way.last().expect("the setup's state");
                return self.reduction.searched.covers(before + added, arrival);
            }
        };
        let options = match question {
            Question::Version(_) => 1,
            Question::Load { word } => self.readable(word, arrival.thread).count(),
            Question::Store { options } | Question::Choice { options } => options as usize,
        };
        options > 0 && (0..options).all(|option| self.is_searched_after(node, question, option, arrival))
    }

    /// The same for one answer to the question at `node`.
    fn is_searched_after(
        &self,
        node: Digest,
        question: Question,
        option: usize,
        mut arrival: Arrival,
    ) -> bool {
        if option > 0 && matches!(question, Question::Load { .. } | Question::Store { .. }) {
            match arrival.stale_reads.less_one() {
                Some(left) => arrival.stale_reads = left,
                // This answer lies beyond the bounds.
                None => return true,
            }
        }
        let answer = match question {
            Question::Version(object) => self.state.version(object),
            Question::Load { word } => {
                let store = self.readable(word, arrival.thread).nth(option).expect("the option was counted");
                self.execution.memory[store].name
            }
            Question::Store { .. } | Question::Choice { .. } => option.into(),
        };
        self.is_searched(node.then(answer), arrival)
    }

    /// The stores that a thread may read, or none if the word is yet to be made. A fence before the load
    /// can only rule some out.
    fn readable(&self, word: u32, thread: usize) -> impl Iterator<Item = StoreId> {
        let (memory, word) = (&self.execution.memory, word as usize);
        memory.has_word(word).then(|| memory.readable(thread, word)).into_iter().flatten()
    }
}
