//! Group commit: `XLogFlush`.
//!
//! One committer at a time leads a *round*: a write and a sync for everything inserted. The others
//! sleep in one of two queues: this round's if it covers them, else the next one's. When a round
//! ends, all of its queue wakes. The last of them to leave wakes one of the next queue to lead.
//!
//! No round begins before that, unless a crowd is waiting for it. Threads that commit again at once
//! thus all share the next sync, where they would otherwise split into two halves that take turns.
//! After a failure the followers find that they are not served, and lead in turn.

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
    /// How many followers are in each queue. Between rounds, the other queue holds those still to leave.
    sleepers: [usize; 2],
}

impl Rounds {
    fn next_queue(&self) -> usize {
        1 - self.this_queue
    }

    /// Whether the last round has ended, and either its followers have left or `crowd` others wait.
    fn may_begin(&self, crowd: usize) -> bool {
        self.goal.is_none()
            && (self.sleepers[self.next_queue()] == 0 || self.sleepers[self.this_queue] >= crowd)
    }
}

impl<S: Sys> Group<S> {
    pub fn new() -> Self {
        Self {
            rounds: Mutex::new(Var::Group, Rounds::default()),
            queues: [S::Condvar::new(Var::Group), S::Condvar::new(Var::Group)],
        }
    }

    /// Ends the round in progress, and wakes its followers, or the next leader if it had none.
    fn end_round(&self, succeeded: bool) {
        let mut rounds = self.rounds.lock(Site::LockGroup);
        let goal = rounds.goal.take().expect("a round is in progress");
        if succeeded {
            rounds.done = goal;
        }
        let (this, next, sleepers) = (rounds.this_queue, rounds.next_queue(), rounds.sleepers);
        rounds.this_queue = next;
        drop(rounds);
        if sleepers[this] > 0 {
            self.queues[this].notify_all(Site::WakeFollowers);
        } else if sleepers[next] > 0 {
            // This may wake a follower of the round before, whose own `notify_all` is still to come.
            // That one then wakes the new leader.
            self.queues[next].notify_one(Site::WakeNextLeader);
        }
    }

    /// Sleeps in `queue`. The last follower to leave a finished round wakes the next leader.
    fn follow<'a>(&'a self, mut rounds: S::Guard<'a, Rounds>, queue: usize) -> S::Guard<'a, Rounds> {
        rounds.sleepers[queue] += 1;
        rounds = S::wait(Site::AwaitLeader, &self.queues[queue], rounds, None);
        rounds.sleepers[queue] -= 1;
        let coming = rounds.this_queue;
        if queue != coming && rounds.may_begin(S::CROWD) && rounds.sleepers[coming] > 0 {
            self.queues[coming].notify_one(Site::WakeNextLeader);
        }
        rounds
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
            if rounds.may_begin(S::CROWD) {
                return self.lead(rounds, upto);
            }
            let queue = match rounds.goal {
                Some(goal) if upto > goal => rounds.next_queue(),
                _ => rounds.this_queue,
            };
            rounds = self.group.follow(rounds, queue);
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
