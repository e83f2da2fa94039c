//! The reduction: a depth-first search does not go on twice from one state.
//!
//! Many orders of the threads lead to the same [state](crate::engine::state). What can follow a state depends
//! on that state, on the thread that is running, and on what is left of the bounds. If the search has been
//! there with at least as much left, all that can follow has been run, and has violated nothing. So:
//!
//! - An execution that comes to such a state is a *repeat*. It makes no more choices, and is not judged.
//! - An option is skipped if its step has been run before with the same inputs, and leads to such a state.
//!
//! Histories only grow, so no execution comes to a state twice. A state that is met again has therefore been
//! searched to the end. The order of the search stays the same, and so does its first violation.
//!
//! The rules of [fairness](super::fairness) count things that are no part of the state. Once one applies, the
//! execution goes on unreduced, and the states on its way there do not count as searched. A search with no
//! preemption bound would then never end, so it starts again within [`UNREDUCED_BOUND`].

mod known_steps;
mod look_ahead;
mod searched;

use known_steps::{KnownSteps, NotDeterministic};
pub use look_ahead::Skipped;
use searched::{Arrival, Left, Searched};

use super::execution::{Execution, WaitsFor};
use super::{Driver, UNBOUNDED};
use crate::engine::digest::Digest;
use crate::engine::{observer, state};

/// How many entries each of a search's two tables may hold. A full table is emptied, which costs only time.
/// With this many, a table has 2^20 buckets, and room for one more execution.
pub const MAX_ENTRIES: usize = 800_000;

/// The preemption bound that takes the place of none, where a search cannot be reduced.
pub const UNREDUCED_BOUND: u32 = 2;

/// What a reduced search remembers.
#[derive(Default)]
pub struct Reduction {
    max_entries: usize,
    searched: Searched,
    known_steps: KnownSteps,
    /// Stands for the choices that the setup has made.
    setup: Digest,
    /// The states that the present execution has come to.
    way: Vec<Digest>,
    /// The history of the present step's thread, when that step began.
    history: Digest,
    /// Whether a rule of fairness has kept an execution from being reduced.
    has_spun: bool,
}

impl Reduction {
    pub fn new(max_entries: usize) -> Self {
        Self { max_entries, ..Self::default() }
    }
}

impl Execution {
    /// Starts the search again within a bound if it needs one, and says whether it did.
    pub(super) fn start_again_if_spinning(&mut self) -> bool {
        match &mut self.reduction {
            Some(reduction) if reduction.has_spun && self.bounds.preemptions == UNBOUNDED => {
                *reduction = Reduction::new(reduction.max_entries);
                self.driver = Driver::depth_first();
                self.bounds.preemptions = UNREDUCED_BOUND;
                true
            }
            _ => false,
        }
    }

    /// The setup has ended.
    pub(super) fn start_reduction(&mut self) {
        let Some(reduction) = &mut self.reduction else { return };
        reduction.searched.make_room(reduction.max_entries);
        reduction.known_steps.make_room(reduction.max_entries);
        reduction.setup = Digest::of(&self.schedule);
        reduction.way.clear();
        state::start(reduction.setup);
        reduction.way.extend(state::with(|state| state.digest()));
    }

    /// The present thread has been picked, or goes on.
    #[inline]
    pub(super) fn begin_step(&mut self) {
        let Some(reduction) = &mut self.reduction else { return };
        if self.me == 0 {
            return state::stop();
        }
        state::with(|state| {
            reduction.history = state.history(self.me);
            state.begin_step(self.me);
        });
    }

    /// The present thread has come to its next step, or to its end.
    #[inline]
    pub(super) fn end_step(&mut self, can_go_on: bool) {
        if state::is_tracked() && self.me != 0 {
            self.come_to_state(can_go_on);
        }
    }

    fn come_to_state(&mut self, can_go_on: bool) {
        let (arrival, is_new_ground) = (self.arrival(), self.driver.is_on_new_ground());
        let Some(reduction) = &mut self.reduction else { return };
        if observer::violated() {
            return state::stop();
        }
        if self.fairness.has_applied() {
            reduction.has_spun = true;
            for state in reduction.way.drain(..) {
                reduction.searched.forget(state);
            }
            return state::stop();
        }
        let before = *reduction.way.last().expect("the setup's state");
        let mut now = state::with(|state| state.digest()).expect("the state is tracked");
        if self.settled {
            // No other thread can be picked, so this is another state for each present thread.
            now += Digest::ZERO.then(self.me);
        }
        reduction.way.push(now);

        if is_new_ground {
            let added = state::with(|state| {
                reduction.known_steps.add(reduction.history, state.inputs(), now - before)
            });
            if let Some(Err(NotDeterministic)) = added {
                let what = "threads share something that the reduced search cannot see; try --no-reduction";
                observer::unsupported(what.into());
            } else if !reduction.searched.add(now, arrival, can_go_on) {
                self.become_a_repeat();
            }
        }
        if self.settled {
            state::stop();
        }
    }

    /// Has the threads end with no more choices.
    pub(super) fn become_a_repeat(&mut self) {
        self.is_repeat = true;
        self.settled = true;
        state::stop();
    }

    /// See [`Weak::is_repeat_from`](super::Weak::is_repeat_from).
    pub(super) fn is_repeat_from(&mut self, contents: impl FnOnce() -> Digest) -> bool {
        assert_eq!(self.me, 0, "other threads are still running");
        let arrival = self.arrival();
        let Some(reduction) = &mut self.reduction else { return false };
        if self.driver.is_on_new_ground() && !observer::violated() {
            let state = reduction.setup.then(contents()).then(observer::outcomes_so_far());
            if !reduction.searched.add(state, arrival, true) {
                self.become_a_repeat();
            }
        }
        self.is_repeat
    }

    fn arrival(&self) -> Arrival {
        let mut preemptions = Left::of(self.bounds.preemptions, self.recording.preemptions);
        let mut stale_reads = Left::of(self.bounds.stale_reads, self.recording.stale_reads);
        // A bound that nothing can use up is no bound: a lone thread is never preempted, and the one that
        // finishes knows every store.
        let unended = self.threads[1..].iter().filter(|thread| thread.waits_for != WaitsFor::Never).count();
        if unended <= 1 {
            preemptions = Left::UNLIMITED;
        }
        if unended == 0 {
            stale_reads = Left::UNLIMITED;
        }
        Arrival { thread: self.me, preemptions, stale_reads }
    }
}
