//! The wakers of the tasks that wait, in the order in which their marks will come.

use std::collections::BTreeMap;
use std::task::Waker;

use crate::Mark;

const MARKS: [Mark; 3] = [Mark::Flushed, Mark::Written, Mark::Inserted];

/// A task's place in the queue of its mark.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    /// The position that the mark must reach.
    upto: u64,
    /// No other ticket has it.
    number: u64,
}

/// One queue for each mark. No method drops a waker, as that runs the executor's code.
#[derive(Default)]
pub struct Waiters {
    /// Indexed by mark.
    queues: [BTreeMap<Ticket, Waker>; MARKS.len()],
    tickets_made: u64,
}

impl Waiters {
    pub fn new_ticket(&mut self, upto: u64) -> Ticket {
        self.tickets_made += 1;
        Ticket { upto, number: self.tickets_made }
    }

    /// Leaves a waker, and returns the one that it replaces.
    #[must_use]
    pub fn insert(&mut self, mark: Mark, ticket: Ticket, waker: Waker) -> Option<Waker> {
        self.queues[mark as usize].insert(ticket, waker)
    }

    #[must_use]
    pub fn remove(&mut self, mark: Mark, ticket: Ticket) -> Option<Waker> {
        self.queues[mark as usize].remove(&ticket)
    }

    /// The marks that somebody waits for.
    pub fn marks(&self) -> impl Iterator<Item = Mark> {
        MARKS.into_iter().filter(|&mark| !self.queues[mark as usize].is_empty())
    }

    #[cfg(feature = "checking")]
    pub fn count(&self) -> usize {
        self.queues.iter().map(BTreeMap::len).sum()
    }

    /// Takes out the wakers whose marks have come, given where each mark stands.
    pub fn take_reached(&mut self, position_of: impl Fn(Mark) -> u64) -> Vec<Waker> {
        let mut due = Vec::new();
        for mark in MARKS {
            let queue = &mut self.queues[mark as usize];
            if queue.is_empty() {
                continue;
            }
            let position = position_of(mark);
            while let Some(first) = queue.first_entry()
                && first.key().upto <= position
            {
                due.push(first.remove());
            }
        }
        due
    }
}
