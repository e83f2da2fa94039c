//! The three marks that threads read without a lock: `flushed <= written <= inserted`.
//!
//! A mark only rises. It is raised with Release, so whoever acquires a value also sees the work that
//! the value reports. Each mark's store stands here with all of its loads.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{Output, Ring};
use crate::aligned::Padded;
use crate::sys::{Atomic, Site, Sys, Var};
use crate::{EndLsn, Mark, Marks};

pub struct AtomicMarks<S: Sys> {
    /// `logInsertResult`: every byte below it is final. Any scan may raise it (rule 2).
    inserted: Padded<S::Atomic>,
    /// `logWriteResult`: every byte below it is in a file. Raised under the write lock (rule 3).
    written: Padded<S::Atomic>,
    /// `logFlushResult`: every byte below it is durable. Raised under the write lock (rule 3).
    flushed: Padded<S::Atomic>,
}

impl<S: Sys> AtomicMarks<S> {
    /// All marks at `end`.
    pub fn new(end: u64) -> Self {
        Self {
            inserted: Padded(S::Atomic::new(Var::Inserted, end)),
            written: Padded(S::Atomic::new(Var::Written, end)),
            flushed: Padded(S::Atomic::new(Var::Flushed, end)),
        }
    }

    /// Ends a scan. Scans may end in any order, so a lower value changes nothing.
    pub fn raise_inserted(&self, to: u64) {
        // Pairs with the Acquire at `WriteBound`, `ReadBound` and `LoadInserted`, and passes on what
        // the scan saw: every word below `to`, and the tag of its page.
        self.inserted.fetch_max(Site::PublishInserted, to, Release);
    }

    /// `inserted`, for a reader that goes on to copy bytes below it.
    #[inline]
    pub fn read_bound(&self) -> u64 {
        // Pairs with the Release at `PublishInserted`: no word or tag that the reader then loads is
        // older than the log's bytes at that position.
        self.inserted.load(Site::ReadBound, Acquire)
    }

    /// `inserted`, for the writer that goes on to write bytes below it.
    pub fn write_bound(&self) -> u64 {
        // Pairs with the Release at `PublishInserted`: the file gets the inserters' words.
        self.inserted.load(Site::WriteBound, Acquire)
    }

    /// `inserted`, to tell whether a scan is needed.
    pub fn peek_inserted(&self) -> u64 {
        // Relaxed: whoever goes on to read bytes acquires the mark again.
        self.inserted.load(Site::PeekInserted, Relaxed)
    }

    /// `inserted`, for a commit leader that holds the group's lock.
    pub fn group_goal(&self) -> u64 {
        // Relaxed: each committer saw the mark beyond its record before it took that lock.
        self.inserted.load(Site::GroupGoal, Relaxed)
    }

    /// Ends a file write.
    pub fn raise_written(&self, to: u64) {
        // Pairs with the Acquire at `ReuseCheck`, which lets the slots go, and at `LoadWritten`.
        self.written.store(Site::PublishWritten, to, Release);
    }

    /// `written`, for the replacer that goes on to zero a page below it.
    pub fn reuse_bound(&self) -> u64 {
        // Pairs with the Release at `PublishWritten`: the file write has finished reading the old
        // page before the replacer zeroes it.
        self.written.load(Site::ReuseCheck, Acquire)
    }

    /// Ends a sync.
    pub fn raise_flushed(&self, to: u64) {
        // Pairs with the Acquire at `LoadFlushed`: who sees this sees the other marks as far on.
        self.flushed.store(Site::PublishFlushed, to, Release);
    }
}

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// Where a mark stands.
    #[inline]
    pub fn mark(&self, mark: Mark) -> u64 {
        match mark {
            // Pairs with the Release at `PublishFlushed`: `written` and `inserted` are as far on.
            Mark::Flushed => self.marks.flushed.load(Site::LoadFlushed, Acquire),
            // Pairs with the Release at `PublishWritten`: `inserted` is as far on.
            Mark::Written => self.marks.written.load(Site::LoadWritten, Acquire),
            // Pairs with the Release at `PublishInserted`. The checkers find no use for it, as a
            // read acquires the mark again. It stays so that a caller who sees the mark beyond a
            // record also sees whatever that record's inserter did before.
            Mark::Inserted => self.marks.inserted.load(Site::LoadInserted, Acquire),
        }
    }

    /// All the marks, read from the lowest up so that they are in order.
    pub fn marks(&self) -> Marks {
        let flushed = EndLsn(self.mark(Mark::Flushed));
        let written = EndLsn(self.mark(Mark::Written));
        let inserted = EndLsn(self.mark(Mark::Inserted));
        Marks { flushed, written, inserted, reserved: self.reserved() }
    }
}
