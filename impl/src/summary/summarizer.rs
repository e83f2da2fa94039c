//! Summarizing an open log as it grows.

use std::time::Duration;

use super::Summary;
use crate::disk::OsDisk;
use crate::read::{Tail, Wait};
use crate::{Lsn, Result};

/// Follows a [`Wal`](crate::Wal) and gathers a [`Summary`], which the caller cuts off when it likes.
///
/// ```
/// # let (dir, summaries) = (tempfile::tempdir()?, tempfile::tempdir()?);
/// # let wal = walbuf::Wal::open(&dir)?;
/// let mut summarizer = wal.summarizer(walbuf::Lsn(0))?;
/// # wal.close()?;
/// while !summarizer.is_finished() {
///     summarizer.catch_up(std::time::Duration::from_secs(1))?;
/// }
/// summarizer.take().write_into(&summaries)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Summarizer {
    tail: Tail<OsDisk>,
    summary: Summary,
    /// The reader's present record has not been taken in.
    holds_record: bool,
}

impl Summarizer {
    pub(crate) fn new(tail: Tail<OsDisk>, timeline: u32) -> Self {
        Self { summary: Summary::new(timeline, tail.position()), tail, holds_record: false }
    }

    /// Waits at most `timeout` for a record, takes in all that are there, and says how many. It never
    /// gets past a record that it cannot summarize.
    pub fn catch_up(&mut self, timeout: Duration) -> Result<u64> {
        let mut wait = Wait::at_most(timeout);
        let mut records = 0;
        while self.holds_record || self.tail.advance(wait)? {
            self.holds_record = true;
            self.summary.add(&self.tail.record())?;
            self.holds_record = false;
            wait = Wait::No;
            records += 1;
        }
        Ok(records)
    }

    /// Returns what has been gathered, and starts a new summary where that one ends.
    pub fn take(&mut self) -> Summary {
        let next = self.summary.next(self.summary.timeline);
        std::mem::replace(&mut self.summary, next)
    }

    /// How far the log is summarized.
    pub fn position(&self) -> Lsn {
        self.summary.end
    }

    /// Whether it has met the end of its range, or the end of a closed log.
    pub fn is_finished(&self) -> bool {
        self.tail.is_finished()
    }
}

impl std::fmt::Debug for Summarizer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Summarizer").field("position", &self.tail.position()).finish_non_exhaustive()
    }
}
