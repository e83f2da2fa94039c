//! The local reader: records of an open log, in process.

use std::fmt;
use std::time::Duration;

use super::{Fetcher, Tail, Wait};
use crate::disk::OsDisk;
use crate::{Lsn, Record, Result};

/// Follows the records of a [`Wal`](crate::Wal), from the ring where it can and from files otherwise.
///
/// Every read checks the record's checksum, and fails with [`Removed`](crate::Error::Removed) if
/// the reader has fallen behind retention. On a poisoned log it yields what lies below its bound,
/// and then the error.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// let wal = walbuf::Wal::open(&dir)?;
/// let mut reader = wal.reader(walbuf::Lsn(0))?;
/// let follower = std::thread::spawn(move || {
///     let mut records = 0;
///     while reader.read()?.is_some() {
///         records += 1;
///     }
///     Ok::<_, walbuf::Error>(records)
/// });
/// wal.append(b"one")?;
/// wal.append(b"two")?;
/// wal.close()?;
/// assert_eq!(follower.join().unwrap()?, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Reader {
    pub(crate) tail: Tail<OsDisk>,
    pub(crate) fetcher: Fetcher,
}

impl Reader {
    /// Waits for the next record. `None` means that the reader [is finished](Self::is_finished).
    #[inline]
    pub fn read(&mut self) -> Result<Option<Record<'_>>> {
        self.read_within(Wait::Forever)
    }

    /// As [`read`](Self::read), for a task of any async runtime. It does no I/O and never sleeps on the
    /// caller's thread: the log's readers share at most four threads for what is no longer in the ring.
    ///
    /// Dropping the future loses no record, so it can be used in a `select!` or with a timeout. It
    /// does not yield to the executor while records are ready.
    ///
    /// ```
    /// async fn count(mut reader: walbuf::Reader) -> walbuf::Result<usize> {
    ///     let mut records = 0;
    ///     while reader.read_async().await?.is_some() {
    ///         records += 1;
    ///     }
    ///     Ok(records)
    /// }
    /// ```
    pub async fn read_async(&mut self) -> Result<Option<Record<'_>>> {
        Ok(self.tail.advance_async(&mut self.fetcher).await?.then(|| self.tail.record()))
    }

    /// Waits at most `timeout` for the next record.
    pub fn read_timeout(&mut self, timeout: Duration) -> Result<Option<Record<'_>>> {
        self.read_within(Wait::at_most(timeout))
    }

    /// The next record, if it is there already.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// let mut reader = wal.reader(walbuf::Lsn(0))?;
    /// assert!(reader.try_read()?.is_none());
    /// wal.flush(wal.append(b"hello")?.end)?;
    /// assert!(reader.try_read()?.is_some());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn try_read(&mut self) -> Result<Option<Record<'_>>> {
        self.read_within(Wait::No)
    }

    /// Where a new reader goes on from here, with no gap and no repeat.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// let span = wal.append(b"hello")?;
    /// wal.flush(span.end)?;
    /// let mut reader = wal.reader(span.start)?;
    /// reader.read()?;
    /// assert_eq!(reader.position(), span.end.into());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn position(&self) -> Lsn {
        self.tail.position()
    }

    /// Whether a read has met the end of the reader's range, or the end of a closed log.
    pub fn is_finished(&self) -> bool {
        self.tail.is_finished()
    }

    #[inline]
    fn read_within(&mut self, wait: Wait) -> Result<Option<Record<'_>>> {
        Ok(self.tail.advance(wait)?.then(|| self.tail.record()))
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("position", &self.position()).finish_non_exhaustive()
    }
}
