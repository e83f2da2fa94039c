//! Insertion locks, and the scan that turns them into the `inserted` mark.
//!
//! The locks guard no data: inserters copy side by side, into space of their own. A lock only
//! shows that an insertion is under way, and how far it has come. A scan reads the end of reserved
//! space and *then* each lock. By rule 1 it meets every inserter below that end, at work or done.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{Output, Ring};
use crate::aligned::Padded;
use crate::layout::WORD;
use crate::sys::{Atomic, Condvar, Mutex, Site, Sys, Var};
use crate::{Error, Lsn, Result};

/// What an insertion lock's word says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockState {
    /// An inserter holds the lock.
    Held {
        /// `insertingAt`: it has nothing left to copy below this position. 0 until it says more.
        copied: u64,
    },
    /// Nobody holds it.
    Free,
    /// Its holder left a hole in the log. The lock is never free again.
    Abandoned,
}

/// The word holds a position, or one of these two values, which no position reaches.
const FREE: u64 = u64::MAX - 15;
const ABANDONED: u64 = u64::MAX - 7;
/// Set beside a position while somebody sleeps on the lock. Positions are multiples of 8.
const SLEEPER: u64 = 1;

impl LockState {
    /// What `word` says, whether or not somebody sleeps on it.
    #[inline]
    pub fn decode(word: u64) -> Self {
        match word & !SLEEPER {
            FREE => Self::Free,
            ABANDONED => Self::Abandoned,
            copied => Self::Held { copied },
        }
    }
}

/// One `WALInsertLock`.
pub struct InsertLock<S: Sys> {
    /// A [`LockState`] and the sleeper bit. Only read-modify-writes change it. They continue each
    /// other's release sequences, so a scan that acquires any value sees the bytes of every earlier holder.
    word: S::Atomic,
    /// Held from setting the sleeper bit until the sleep, so that no wake-up falls between the two.
    sleep_lock: Mutex<S, ()>,
    /// Where threads sleep until the word changes.
    changed: S::Condvar,
}

impl<S: Sys> InsertLock<S> {
    fn new(index: usize) -> Self {
        Self {
            word: S::Atomic::new(Var::InsertLock(index), FREE),
            sleep_lock: Mutex::new(Var::InsertQueue(index), ()),
            changed: S::Condvar::new(Var::InsertQueue(index)),
        }
    }

    #[inline]
    fn try_take(&self) -> bool {
        // Relaxed, as the reservation lock that follows publishes it: a scan that has read a
        // reserved end beyond our record sees this value or a later one (rule 1).
        self.word.compare_and_set(Site::TakeLock, FREE, 0, Relaxed)
    }

    /// `LWLockUpdateVar`: says that the holder has nothing left to copy below `copied`.
    pub fn advertise(&self, copied: u64) {
        invariant!(copied.is_multiple_of(WORD as u64), "a position leaves the sleeper bit clear");
        // Pairs with the Acquire at `Scan`: the scanner sees our words below `copied`.
        self.wake_sleepers(self.word.swap(Site::Advertise, copied, Release));
    }

    /// `LWLockReleaseClearVar`.
    #[inline]
    pub fn release(&self) {
        // Pairs with the Acquire at `Scan`: the scanner sees all our words.
        let replaced = self.word.swap(Site::ReleaseLock, FREE, Release);
        invariant!(
            matches!(LockState::decode(replaced), LockState::Held { .. }),
            "only a held lock is freed"
        );
        self.wake_sleepers(replaced);
    }

    /// Gives up halfway, so that every scan from here on fails.
    pub fn abandon(&self) {
        // Pairs with nothing: no bytes are published, and the cause is read under a lock.
        self.wake_sleepers(self.word.swap(Site::AbandonLock, ABANDONED, Relaxed));
    }

    /// Follows each of the holder's swaps. `replaced` is the word that the swap took out.
    #[inline]
    fn wake_sleepers(&self, replaced: u64) {
        if replaced & SLEEPER != 0 {
            // The sleeper set the bit while holding this lock, so once we get it, it is asleep.
            drop(self.sleep_lock.lock(Site::LockQueue));
            self.changed.notify_all(Site::WakeScanners);
        }
    }

    /// `LWLockWaitForVar`: waits while the lock's holder may have bytes to copy below `upto`.
    fn wait_for(&self, upto: u64) -> LockState {
        let mut spins_left = S::SPINS;
        loop {
            // Pairs with the Release at `Advertise` and `ReleaseLock`.
            let seen = self.word.load(Site::Scan, Acquire);
            match LockState::decode(seen) {
                LockState::Held { copied } if copied < upto => {}
                state => return state,
            }
            if let Some(fewer) = spins_left.checked_sub(1) {
                spins_left = fewer;
                std::hint::spin_loop();
                continue;
            }
            let guard = self.sleep_lock.lock(Site::LockQueue);
            // Pairs with nothing: either this fails, or the holder's next swap returns the bit.
            if self.word.compare_and_set(Site::MarkSleeper, seen, seen | SLEEPER, Relaxed) {
                drop(S::wait(Site::AwaitInserter, &self.changed, guard, None));
            }
        }
    }
}

/// `WALInsertLocks`.
pub struct InsertLocks<S: Sys> {
    /// Each on cache lines of its own.
    all: Box<[Padded<InsertLock<S>>]>,
}

impl<S: Sys> InsertLocks<S> {
    pub fn new(count: usize) -> Self {
        Self { all: (0..count).map(|index| Padded(InsertLock::new(index))).collect() }
    }

    #[inline]
    fn own(&self) -> usize {
        S::thread_number() % self.all.len()
    }

    /// Takes this thread's own lock, or else any that is free.
    #[inline]
    pub fn try_take(&self) -> Option<&InsertLock<S>> {
        let (before_own, from_own) = self.all.split_at(self.own());
        let taken = from_own.iter().chain(before_own).find(|lock| lock.try_take())?;
        Some(taken)
    }

    /// `WALInsertLockAcquire`. If no lock is free, it waits for this thread's own, and gives `None` if
    /// that is abandoned.
    #[inline]
    pub fn take(&self) -> Option<&InsertLock<S>> {
        loop {
            if let Some(lock) = self.try_take() {
                return Some(lock);
            }
            if self.all[self.own()].wait_for(u64::MAX) == LockState::Abandoned {
                return None;
            }
        }
    }
}

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// `WaitXLogInsertionsToFinish`: returns once `inserted` has reached `upto`. The caller
    /// holds neither the write lock nor the mapping lock (rule 5).
    pub fn wait_for_insertions(&self, upto: u64) -> Result<()> {
        if self.marks.peek_inserted() >= upto {
            return Ok(());
        }
        self.scan(upto)
    }

    /// Raises `inserted` as far as the inserters have come, and waits for none of them.
    pub fn poll_insertions(&self) -> Result<()> {
        self.scan(0)
    }

    fn scan(&self, upto: u64) -> Result<()> {
        let reserved = self.reserved().0;
        if upto > reserved {
            return Err(Error::BeyondEnd { lsn: Lsn(upto), end: Lsn(reserved) });
        }
        let mut finished = reserved;
        for lock in &self.locks.all {
            match lock.wait_for(upto) {
                LockState::Held { copied } => finished = finished.min(copied),
                LockState::Free => {}
                LockState::Abandoned => return Err(self.why_stopped()),
            }
        }
        invariant!(finished >= upto, "a scan reaches what it waited for");
        self.marks.raise_inserted(finished);
        Ok(())
    }
}
