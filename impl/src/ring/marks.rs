//! Reading the marks, waiting for them, and stopping the log.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::time::Instant;

use super::{Output, Ring};
use crate::sys::{Atomic, Break, Condvar, Site, Sys};
use crate::{EndLsn, Error, Result};

/// How far a reader may go.
///
/// ```
/// use walbuf::{Mark, ReadOptions};
/// # let dir = tempfile::tempdir()?;
/// # let wal = walbuf::Wal::open(&dir)?;
/// let span = wal.append(b"not yet durable")?;
/// let mut reader = wal.reader(ReadOptions::new(span.start).bound(Mark::Inserted))?;
/// assert!(reader.try_read()?.is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mark {
    /// Durable: it survives a power failure.
    Flushed,
    /// Handed to the operating system: it survives the death of the process.
    Written,
    /// Copied into the ring: any crash may lose it.
    Inserted,
}

/// The log's marks, for which `flushed <= written <= inserted <= reserved`.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # let wal = walbuf::Wal::open(&dir)?;
/// let span = wal.append(b"hello")?;
/// assert_eq!(wal.marks().reserved, span.end);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Marks {
    /// Everything below is durable.
    pub flushed: EndLsn,
    /// Everything below is in files.
    pub written: EndLsn,
    /// Everything below is known to be copied. It trails until a flush, write or reader needs it.
    pub inserted: EndLsn,
    /// The end of the newest append, finished or not.
    pub reserved: EndLsn,
}

#[derive(Default)]
pub struct Watch {
    /// Why no mark will move again.
    ended: Option<Error>,
    /// The number of sleepers for each [`Mark`].
    sleepers: [usize; 3],
}

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// Where a mark stands.
    #[inline]
    pub fn mark(&self, mark: Mark) -> u64 {
        match mark {
            // Pairs with the Release at `PublishFlushed`: `written` and `inserted` are as far on.
            Mark::Flushed => self.flushed.load(Site::LoadFlushed, Acquire),
            // Pairs with the Release at `PublishWritten`: `inserted` is as far on.
            Mark::Written => self.written.load(Site::LoadWritten, Acquire),
            // Pairs with the Release at `PublishInserted`. The checkers find no use for it, as a
            // read acquires the mark again. It stays so that a caller who sees the mark beyond a
            // record also sees whatever that record's inserter did before.
            Mark::Inserted => self.inserted.load(Site::LoadInserted, Acquire),
        }
    }

    /// All the marks, read from the lowest up so that they are in order.
    pub fn marks(&self) -> Marks {
        let [flushed, written, inserted] =
            [Mark::Flushed, Mark::Written, Mark::Inserted].map(|mark| EndLsn(self.mark(mark)));
        Marks { flushed, written, inserted, reserved: self.reserved() }
    }

    /// Sleeps until `mark` is beyond `at` (true) or `deadline` has passed (false), and fails if it
    /// never will be. Only a write-out wakes it; appends wake nobody.
    pub fn wait_beyond(&self, mark: Mark, at: u64, deadline: Option<Instant>) -> Result<bool> {
        let mut watch = self.watch.lock(Site::LockWatch);
        // The caller has looked, but the mark may have moved before we got the lock.
        let mut look = !S::broken(Break::LostWakeup);
        while !(look && self.mark(mark) > at) {
            if let Some(ended) = &watch.ended {
                return Err(ended.clone());
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(false);
            }
            watch.sleepers[mark as usize] += 1;
            watch = S::wait(Site::AwaitMark, &self.mark_moved, watch, deadline);
            watch.sleepers[mark as usize] -= 1;
            look = true;
        }
        Ok(true)
    }

    pub(super) fn wake_watchers(&self, wrote: bool, synced: bool) {
        if wrote || synced {
            let [flushed, written, inserted] = self.watch.lock(Site::LockWatch).sleepers;
            if (synced && flushed > 0) || (wrote && written + inserted > 0) {
                self.mark_moved.notify_all(Site::WakeWatchers);
            }
        }
    }

    /// Refuses new appends, flushes those that have begun, and wakes every waiter.
    pub fn close(&self) -> Result<()> {
        self.reservation.lock(Site::StopReserving).open = false;
        // Records before a hole could still be flushed later, when the files may be another writer's.
        self.flush(self.reserved())
            .inspect_err(|error| self.writer.lock(Site::LockWriter).failure = Some(error.clone()))?;
        self.end(Error::Closed);
        Ok(())
    }

    /// Stops the log for good, and returns the error that everyone gets from now on.
    pub(super) fn poison(&self, cause: Error) -> Error {
        let error = self.end(Error::Poisoned { cause: Arc::new(cause) });
        self.reservation.lock(Site::StopReserving).open = false;
        error
    }

    fn end(&self, why: Error) -> Error {
        let first = self.watch.lock(Site::LockWatch).ended.get_or_insert(why).clone();
        self.mark_moved.notify_all(Site::WakeWatchers);
        first
    }

    pub(super) fn why_stopped(&self) -> Error {
        self.check_open().err().unwrap_or(Error::Closed)
    }

    /// Fails once the log is closed or poisoned.
    pub fn check_open(&self) -> Result<()> {
        self.watch.lock(Site::LockWatch).ended.clone().map_or(Ok(()), Err)
    }
}
