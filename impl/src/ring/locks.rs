//! Insertion locks, and the scan that turns them into the `inserted` mark.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{Output, Ring};
use crate::sys::{Atomic, Condvar, Mutex, Site, Sys, Var};
use crate::{Error, Lsn, Result};

/// Held, and the holder has not said where it inserts.
const UNKNOWN: u64 = 0;
/// Not held. It compares above every position, so a scan passes it.
const FREE: u64 = u64::MAX - 15;
/// The holder left a hole in the log. The lock is never free again.
const ABANDONED: u64 = u64::MAX - 7;
/// Set beside a held value while somebody sleeps. Positions are multiples of 8.
const SLEEPER: u64 = 1;

/// One word that is both `WALInsertLock` and its `insertingAt`: a value above, or a position below
/// which the holder has nothing left to copy.
///
/// Only read-modify-writes change the word. They continue each other's release sequences, so a
/// scan that acquires any value also sees the bytes of every earlier holder.
pub struct InsertLock<S: Sys> {
    word: S::Atomic,
    queue: Mutex<S, ()>,
    moved: S::Condvar,
}

impl<S: Sys> InsertLock<S> {
    pub fn new(index: usize) -> Self {
        Self {
            word: S::Atomic::new(Var::InsertLock(index), FREE),
            queue: Mutex::new(Var::InsertQueue(index), ()),
            moved: S::Condvar::new(Var::InsertQueue(index)),
        }
    }

    /// `LWLockUpdateVar`.
    pub fn advertise(&self, at: u64) {
        // Pairs with the Acquire at `Scan`: the scanner sees our words below `at`.
        self.wake(self.word.swap(Site::Advertise, at, Release));
    }

    /// `LWLockReleaseClearVar`.
    #[inline]
    pub fn release(&self) {
        // Pairs with the Acquire at `Scan`: the scanner sees all our words.
        self.wake(self.word.swap(Site::ReleaseLock, FREE, Release));
    }

    pub fn abandon(&self) {
        // Pairs with nothing: no bytes are published, and the cause is read under a lock.
        self.wake(self.word.swap(Site::AbandonLock, ABANDONED, Relaxed));
    }

    #[inline]
    fn wake(&self, replaced: u64) {
        if replaced & SLEEPER != 0 {
            // The sleeper set the bit while holding the queue, so once we get it, it is asleep.
            drop(self.queue.lock(Site::LockQueue));
            self.moved.notify_all(Site::WakeScanners);
        }
    }

    /// `LWLockWaitForVar`: waits until the word is at least `upto`, and returns it.
    fn wait_for(&self, upto: u64) -> u64 {
        let mut spins = 0..S::SPINS;
        loop {
            // Pairs with the Release at `Advertise` and `ReleaseLock`.
            let seen = self.word.load(Site::Scan, Acquire);
            if seen & !SLEEPER >= upto {
                return seen & !SLEEPER;
            }
            if spins.next().is_some() {
                std::hint::spin_loop();
                continue;
            }
            let queue = self.queue.lock(Site::LockQueue);
            // Pairs with nothing: either this fails, or the holder's next swap returns the bit.
            if self.word.compare_and_set(Site::MarkSleeper, seen, seen | SLEEPER, Relaxed) {
                drop(S::wait(Site::AwaitInserter, &self.moved, queue, None));
            }
        }
    }
}

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// `WALInsertLockAcquire`: takes this thread's own lock, or else any that is free.
    #[inline]
    pub(super) fn take_lock(&self) -> Result<&InsertLock<S>> {
        let (others, own) = self.locks.split_at(S::thread_number() % self.locks.len());
        loop {
            // Relaxed, as the reservation lock that follows publishes it: a scan that has read a
            // reserved end beyond our record sees this value or a later one (rule 1).
            let take =
                |lock: &InsertLock<S>| lock.word.compare_and_set(Site::TakeLock, FREE, UNKNOWN, Relaxed);
            if let Some(lock) = own.iter().chain(others).find(|lock| take(lock)) {
                return Ok(lock);
            }
            if own[0].wait_for(FREE) == ABANDONED {
                return Err(self.why_stopped());
            }
        }
    }

    /// `WaitXLogInsertionsToFinish`: returns once `inserted` has reached `upto`.
    pub fn wait_for_insertions(&self, upto: u64) -> Result<()> {
        // Relaxed: whoever goes on to read bytes acquires `inserted` again.
        if self.inserted.load(Site::PeekInserted, Relaxed) >= upto {
            return Ok(());
        }
        let mut finished = self.reserved().0;
        if upto > finished {
            return Err(Error::BeyondEnd { lsn: Lsn(upto), end: Lsn(finished) });
        }
        for lock in &self.locks {
            match lock.wait_for(upto) {
                ABANDONED => return Err(self.why_stopped()),
                progress => finished = finished.min(progress),
            }
        }
        // Pairs with the Acquire at `WriteBound`, `ReadBound` and `LoadInserted`, and passes on what
        // the scan saw: every word below `finished`, and the tag of its page.
        self.inserted.fetch_max(Site::PublishInserted, finished, Release);
        Ok(())
    }
}
