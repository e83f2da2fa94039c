//! Putting a decision to the driver, within the bounds, and writing the answer down.

use super::choices::Decision;
use super::execution::Execution;
use super::reduction::Skipped;
use super::schedule::Deviation;
use super::{Choice, Driver};
use crate::engine::observer;
use crate::engine::state::{self, Question};

impl Execution {
    /// Lets the driver pick one of so many options.
    pub fn choose(&mut self, choice: Choice, options: usize) -> usize {
        if options < 2 {
            return 0;
        }
        let question = Question::Choice { options: options as u32 };
        let skipped = self.skipped_answers(question, options);
        let option = self.decide(choice, options, skipped, Driver::pick);
        state::with(|state| state.add_input(question, option));
        state::learn(|| option);
        option
    }

    /// Picks one of so many stores, within the bound on picking any but the first.
    pub fn choose_among_stores(&mut self, question: Question, options: usize) -> usize {
        if options < 2 || self.recording.stale_reads >= self.bounds.stale_reads {
            self.forgo(Choice::Store, options);
            return 0;
        }
        let skipped = self.skipped_answers(question, options);
        let option = self.decide(Choice::Store, options, skipped, Driver::pick);
        if option > 0 {
            self.recording.stale_reads += 1;
        }
        option
    }

    /// Counts a decision that a bound has taken away, so that a replay, which has no bounds, numbers
    /// the later ones alike.
    pub fn forgo(&mut self, choice: Choice, options: usize) {
        self.decide(choice, options, Skipped::default(), |_, _| 0);
    }

    pub fn decide(
        &mut self,
        choice: Choice,
        options: usize,
        skipped: Skipped,
        pick: impl FnOnce(&mut Driver, Decision) -> usize,
    ) -> usize {
        if options < 2 || self.is_repeat || observer::violated() {
            return 0;
        }
        if skipped.first_other(0..options).is_none() {
            self.become_a_repeat();
            return 0;
        }
        let (thread, number) = (self.me, self.threads[self.me].decisions);
        self.threads[thread].decisions += 1;
        let option = pick(&mut self.driver, Decision { choice, options, thread, number, skipped });
        if option > 0 {
            self.schedule.deviations.push(Deviation { thread, decision: number, option });
        }
        option
    }
}
