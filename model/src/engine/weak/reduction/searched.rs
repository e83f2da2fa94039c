//! The states from which a search has gone on, and with how much of its bounds left.

use rustc_hash::FxHashMap;

use crate::engine::digest::Digest;
use crate::engine::weak::UNBOUNDED;

/// What is left of one bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Left(u32);

impl Left {
    pub const UNLIMITED: Self = Self(UNBOUNDED);

    pub fn of(bound: u32, used: u32) -> Self {
        if Self(bound) == Self::UNLIMITED { Self::UNLIMITED } else { Self(bound - used) }
    }

    /// What is left after one more, if one more is allowed.
    pub fn less_one(self) -> Option<Self> {
        if self == Self::UNLIMITED { Some(self) } else { self.0.checked_sub(1).map(Self) }
    }
}

/// How an execution comes to a state.
#[derive(Clone, Copy)]
pub struct Arrival {
    /// The thread whose step leads there. It alone may go on without a preemption, if it can go on.
    pub thread: usize,
    pub preemptions: Left,
    pub stale_reads: Left,
}

/// The best of the arrivals at one state.
#[derive(Clone, Copy)]
struct Visit {
    preemptions: Left,
    stale_reads: Left,
    /// A bit for each thread that has gone on with all of `preemptions`. The others have with one less.
    threads: u8,
}

impl Visit {
    fn covers(self, arrival: Arrival) -> bool {
        let has_gone_on = self.threads & (1 << arrival.thread) != 0;
        let has_preemptions = self.preemptions > arrival.preemptions
            || (self.preemptions == arrival.preemptions && has_gone_on);
        has_preemptions && self.stale_reads >= arrival.stale_reads
    }
}

#[derive(Default)]
pub struct Searched {
    visits: FxHashMap<Digest, Visit>,
}

impl Searched {
    /// Whether all that could follow this arrival has followed an earlier one.
    pub fn covers(&self, state: Digest, arrival: Arrival) -> bool {
        self.visits.get(&state).is_some_and(|visit| visit.covers(arrival))
    }

    /// Notes an arrival, and says whether it is news. `can_go_on` is whether its thread can.
    pub fn add(&mut self, state: Digest, arrival: Arrival, can_go_on: bool) -> bool {
        let Arrival { thread, preemptions, stale_reads } = arrival;
        let any_thread_is_free = !can_go_on || preemptions == Left::UNLIMITED;
        let threads = if any_thread_is_free { u8::MAX } else { 1 << thread };
        let visit = self.visits.entry(state).or_insert(Visit { preemptions, stale_reads, threads: 0 });
        if visit.covers(arrival) {
            return false;
        }
        if (visit.preemptions, visit.stale_reads) == (preemptions, stale_reads) {
            visit.threads |= threads;
        } else {
            *visit = Visit { preemptions, stale_reads, threads };
        }
        true
    }

    pub fn forget(&mut self, state: Digest) {
        self.visits.remove(&state);
    }

    /// Forgets everything if it holds this many states.
    pub fn make_room(&mut self, most: usize) {
        if self.visits.len() >= most {
            self.visits.clear();
        }
    }
}
