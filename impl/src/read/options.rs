//! What a reader reads.

use crate::{EndLsn, Lsn, Mark, StartLsn};

/// Where a reader starts and stops, and how far ahead of the disk it may go.
///
/// Any position converts into options that follow the durable log from there.
///
/// ```
/// use walbuf::{Lsn, Mark, ReadOptions};
/// # let dir = tempfile::tempdir()?;
/// # let wal = walbuf::Wal::open(&dir)?;
/// let durable = wal.reader(Lsn(0))?;
/// let eager = wal.reader(ReadOptions::new(Lsn(0)).bound(Mark::Inserted))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ReadOptions {
    pub(crate) from: Lsn,
    pub(crate) until: Lsn,
    pub(crate) bound: Mark,
    pub(crate) files_only: bool,
}

impl ReadOptions {
    /// Starts with the first record at or after `from`. So a record's start includes it, its end
    /// resumes after it, and `Lsn(0)` means the oldest record that is kept.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// let (first, second) = (wal.append(b"one")?, wal.append(b"two")?);
    /// wal.flush(second.end)?;
    /// let mut reader = wal.reader(walbuf::ReadOptions::new(first.end))?;
    /// assert_eq!(reader.read()?.unwrap().span, second);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn new(from: impl Into<Lsn>) -> Self {
        Self { from: from.into(), until: Lsn(u64::MAX), bound: Mark::Flushed, files_only: false }
    }

    /// Finishes before the first record that starts at or after `until`.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// let span = wal.append(b"only")?;
    /// wal.flush(span.end)?;
    /// let mut reader = wal.reader(walbuf::ReadOptions::new(span.start).until(span.end))?;
    /// assert!(reader.read()?.is_some());
    /// assert!(reader.read()?.is_none());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn until(self, until: impl Into<Lsn>) -> Self {
        Self { until: until.into(), ..self }
    }

    /// Reads up to `bound` in place of [`Mark::Flushed`], and so may see what a crash then loses.
    ///
    /// Appends do not raise [`Mark::Inserted`] themselves. So a reader that has caught up with it
    /// takes the reservation lock, which every append needs, to read one number, and then waits for
    /// the appends in flight. Even a non-blocking read does, and a waiting one does every millisecond.
    ///
    /// ```
    /// let options = walbuf::ReadOptions::new(walbuf::Lsn(0)).bound(walbuf::Mark::Written);
    /// ```
    pub fn bound(self, bound: Mark) -> Self {
        Self { bound, ..self }
    }

    /// Passes the ring by, to measure what it saves or to test the file path.
    ///
    /// ```
    /// let options = walbuf::ReadOptions::new(walbuf::Lsn(0)).files_only(true);
    /// ```
    pub fn files_only(self, files_only: bool) -> Self {
        Self { files_only, ..self }
    }
}

macro_rules! start_from {
    ($($position:ty),*) => {$(
        impl From<$position> for ReadOptions {
            fn from(from: $position) -> Self {
                Self::new(from)
            }
        }
    )*};
}

start_from!(Lsn, StartLsn, EndLsn);
