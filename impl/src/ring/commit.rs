//! Group commit: `XLogFlush`.
//!
//! One committer at a time leads a round: a write and a sync for everything inserted. The others
//! sleep in one of two queues: this round's if it covers them, else the next one's. When a round
//! ends, all of its queue wakes, and one of the next queue wakes to lead.

use std::sync::atomic::Ordering::Relaxed;

use super::write::Goal;
use super::{Mark, Output, Ring};
use crate::sys::{Atomic, Break, Condvar, Mutex, Site, Sys, Var};
use crate::{EndLsn, Result};

pub struct Group<S: Sys> {
    rounds: Mutex<S, Rounds>,
    queues: [S::Condvar; 2],
}

#[derive(Default)]
struct Rounds {
    /// How far the round in progress flushes.
    goal: Option<u64>,
    /// How far finished rounds have flushed.
    done: u64,
    /// The queue of the round in progress, or of the one to come.
    queue: usize,
    sleepers: [usize; 2],
}

impl<S: Sys> Group<S> {
    pub fn new() -> Self {
        Self {
            rounds: Mutex::new(Var::Group, Rounds::default()),
            queues: [(); 2].map(|()| S::Condvar::new(Var::Group)),
        }
    }
}

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// Returns once the log is durable up to `upto`.
    pub fn flush(&self, EndLsn(upto): EndLsn) -> Result<()> {
        if self.mark(Mark::Flushed) >= upto {
            return Ok(());
        }
        let too_early = S::broken(Break::WaitUnderWriteLock).then(|| self.writer.lock(Site::LockWriter));
        self.wait_for_insertions(upto)?;
        drop(too_early);

        let Group { rounds, queues } = &self.group;
        let mut round = rounds.lock(Site::LockGroup);
        while round.done < upto {
            let Some(goal) = round.goal else {
                return self.lead(round);
            };
            let queue = round.queue ^ usize::from(upto > goal);
            round.sleepers[queue] += 1;
            round = S::wait(Site::AwaitLeader, &queues[queue], round, None);
            round.sleepers[queue] -= 1;
        }
        Ok(())
    }

    /// After a failure the followers wake to lead in turn, and each meets the same error.
    fn lead(&self, mut round: S::Guard<'_, Rounds>) -> Result<()> {
        // Relaxed: everyone in the queue raised `inserted` before taking the lock that we hold.
        let goal = self.inserted.load(Site::GroupGoal, Relaxed);
        round.goal = Some(goal);
        drop(round);

        let result = self.write_out(Goal::Durable(goal));

        let mut round = self.group.rounds.lock(Site::LockGroup);
        let (served, next, sleepers) = (round.queue, round.queue ^ 1, round.sleepers);
        *round = Rounds {
            goal: None,
            done: if result.is_ok() { goal } else { round.done },
            queue: next,
            sleepers,
        };
        drop(round);
        if sleepers[next] > 0 {
            self.group.queues[next].notify_one(Site::WakeNextLeader);
        }
        if sleepers[served] > 0 {
            self.group.queues[served].notify_all(Site::WakeFollowers);
        }
        result.map(drop)
    }
}
