//! The logical reader: the messages of an open log.

use std::fmt;
use std::time::{Duration, Instant};

use super::{Fetcher, Tail, Wait};
use crate::disk::OsDisk;
use crate::tasks::yield_now;
use crate::{Lsn, Message, Result};

/// How many records an async read passes over before it lets other tasks run.
const SKIPS_PER_YIELD: usize = 256;

/// Follows the logical messages of a [`Wal`](crate::Wal), and passes over all other records.
///
/// It decodes no table rows and no transactions: a transactional message comes where it stands.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # let wal = walbuf::Wal::open(&dir)?;
/// wal.append_message("audit", b"login")?;
/// wal.append_message("orders", b"42")?;
/// wal.close()?;
/// let mut orders = wal.logical_reader(Some("orders"), walbuf::Lsn(0))?;
/// assert_eq!(orders.read()?.unwrap().payload, b"42");
/// assert!(orders.read()?.is_none());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct LogicalReader {
    pub(crate) tail: Tail<OsDisk>,
    pub(crate) fetcher: Fetcher,
    pub(crate) prefix: Option<String>,
}

impl LogicalReader {
    /// Waits for the next message. `None` means that the reader [is finished](Self::is_finished).
    #[inline]
    pub fn read(&mut self) -> Result<Option<Message<'_>>> {
        self.read_within(Wait::Forever)
    }

    /// As [`read`](Self::read), for a task. [`Reader::read_async`](crate::Reader::read_async) has the details.
    pub async fn read_async(&mut self) -> Result<Option<Message<'_>>> {
        let mut skipped: usize = 0;
        while self.tail.advance_async(&mut self.fetcher).await? {
            if self.is_wanted() {
                return Ok(self.tail.record().message());
            }
            skipped += 1;
            if skipped.is_multiple_of(SKIPS_PER_YIELD) {
                yield_now().await;
            }
        }
        Ok(None)
    }

    /// Waits at most `timeout` for the next message.
    pub fn read_timeout(&mut self, timeout: Duration) -> Result<Option<Message<'_>>> {
        self.read_within(Wait::at_most(timeout))
    }

    /// The next message, if it is there already.
    #[inline]
    pub fn try_read(&mut self) -> Result<Option<Message<'_>>> {
        self.read_within(Wait::No)
    }

    /// Where a new reader goes on from here, with no gap and no repeat. It moves past the records
    /// that were passed over, too.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// wal.append(b"one")?;
    /// wal.flush(wal.append(b"two")?.end)?;
    /// let mut reader = wal.logical_reader(None, walbuf::Lsn(0))?;
    /// reader.read()?;
    /// let mut resumed = wal.logical_reader(None, reader.position())?;
    /// assert_eq!(resumed.read()?.unwrap().payload, b"two");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn position(&self) -> Lsn {
        self.tail.position()
    }

    /// Whether a read has met the end of the reader's range, or the end of a closed log.
    pub fn is_finished(&self) -> bool {
        self.tail.is_finished()
    }

    /// Whether the record that was just found is a message with the reader's prefix.
    #[inline]
    fn is_wanted(&self) -> bool {
        let Some(message) = self.tail.record().message() else { return false };
        self.prefix.as_ref().is_none_or(|prefix| prefix.as_bytes() == message.prefix)
    }

    #[inline]
    fn read_within(&mut self, wait: Wait) -> Result<Option<Message<'_>>> {
        while self.tail.advance(wait)? {
            if self.is_wanted() {
                return Ok(self.tail.record().message());
            }
            if matches!(wait, Wait::Until(deadline) if Instant::now() >= deadline) {
                break;
            }
        }
        Ok(None)
    }
}

impl fmt::Debug for LogicalReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LogicalReader")
            .field("prefix", &self.prefix)
            .field("position", &self.position())
            .finish_non_exhaustive()
    }
}
