//! Group commit: `XLogFlush`.
//!
//! One committer at a time leads a *round*: a write and a sync for everything inserted. The others
//! sleep in one of two queues: this round's if it covers them, else the next one's. When a round
//! ends, all of its queue wakes, and one of the next queue wakes to lead. After a failure the
//! followers find that they are not served, and lead in turn.

use super::write::Goal;
use super::{Output, OutputError, Ring};
use crate::sys::{Break, Condvar, Mutex, Site, Sys, Var};
use crate::{EndLsn, Error, Mark, Result};

pub struct Group<S: Sys> {
    /// The commit group's lock. A leader does not hold it while it writes.
    rounds: Mutex<S, Rounds>,
    /// Where followers sleep. The two queues swap roles after each round.
    queues: [S::Condvar; 2],
}

#[derive(Default)]
struct Rounds {
    /// How far the round in progress flushes, if there is one.
    goal: Option<u64>,
    /// How far finished rounds have flushed.
    done: u64,
    /// The queue of the round in progress, or else of the one to come: 0 or 1.
    this_queue: usize,
    /// How many followers are in each queue.
    sleepers: [usize; 2],
}

impl Rounds {
    fn next_queue(&self) -> usize {
        1 - self.this_queue
    }
}

impl<S: Sys> Group<S> {
    pub fn new() -> Self {
        Self {
            rounds: Mutex::new(Var::Group, Rounds::default()),
            queues: [S::Condvar::new(Var::Group), S::Condvar::new(Var::Group)],
        }
    }

    /// Ends the round in progress, and wakes its followers and the next leader.
    fn end_round(&self, succeeded: bool) {
        let mut rounds = self.rounds.lock(Site::LockGroup);
        let goal = rounds.goal.take().expect("a round is in progress");
        if succeeded {
            rounds.done = goal;
        }
        let (this, next, sleepers) = (rounds.this_queue, rounds.next_queue(), rounds.sleepers);
        rounds.this_queue = next;
        drop(rounds);
        // This may wake a follower of the round before, whose own `notify_all` is still to come. That
        // one then wakes the new leader.
        if sleepers[next] > 0 {
            self.queues[next].notify_one(Site::WakeNextLeader);
        }
        if sleepers[this] > 0 {
            self.queues[this].notify_all(Site::WakeFollowers);
        }
    }
}

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// Returns once the log is durable up to `upto`. After a transient failure it may be called again.
    pub fn flush(&self, EndLsn(upto): EndLsn) -> Result<()> {
        if self.mark(Mark::Flushed) >= upto {
            return Ok(());
        }
        // Only a checker does this, to break rule 5.
        let too_early = S::broken(Break::WaitUnderWriteLock).then(|| self.writer.hold());
        self.wait_for_insertions(upto)?;
        drop(too_early);

        let mut rounds = self.group.rounds.lock(Site::LockGroup);
        while rounds.done < upto {
            let Some(goal) = rounds.goal else {
                return self.lead(rounds, upto);
            };
            let queue = if upto <= goal { rounds.this_queue } else { rounds.next_queue() };
            rounds.sleepers[queue] += 1;
            rounds = S::wait(Site::AwaitLeader, &self.group.queues[queue], rounds, None);
            rounds.sleepers[queue] -= 1;
        }
        Ok(())
    }

    /// Leads a round, as a committer that needs the log durable up to `upto`.
    fn lead(&self, mut rounds: S::Guard<'_, Rounds>, upto: u64) -> Result<()> {
        let goal = self.marks.group_goal();
        rounds.goal = Some(goal);
        drop(rounds);

        let guard = EndRoundOnPanic { ring: self };
        invariant!(goal >= upto, "a round covers its leader");
        let result = self.write_out(Goal::Durable(goal));
        std::mem::forget(guard);
        self.group.end_round(result.is_ok());
        result.map_err(OutputError::into_error)
    }
}

/// Keeps a leader's panic from leaving its followers asleep. It is forgotten when there is none.
struct EndRoundOnPanic<'a, S: Sys, O: Output<S>> {
    /// The ring whose round it is.
    ring: &'a Ring<S, O>,
}

impl<S: Sys, O: Output<S>> Drop for EndRoundOnPanic<'_, S, O> {
    fn drop(&mut self) {
        self.ring.poison(Error::Panicked);
        self.ring.group.end_round(false);
    }
}
