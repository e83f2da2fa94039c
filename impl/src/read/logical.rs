//! The logical reader: the messages of an open log.

use std::time::{Duration, Instant};

use super::{Tail, Wait};
use crate::disk::OsDisk;
use crate::{Lsn, Message, Result};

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
    pub(crate) prefix: Option<String>,
}

impl LogicalReader {
    /// Waits for the next message. `None` means that the reader [is finished](Self::is_finished).
    pub fn read(&mut self) -> Result<Option<Message<'_>>> {
        self.read_within(Wait::Forever)
    }

    /// Waits at most `timeout` for the next message.
    pub fn read_timeout(&mut self, timeout: Duration) -> Result<Option<Message<'_>>> {
        self.read_within(Wait::at_most(timeout))
    }

    /// The next message, if it is there already.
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

    fn read_within(&mut self, wait: Wait) -> Result<Option<Message<'_>>> {
        let wanted = |message: Message<'_>| {
            self.prefix.as_ref().is_none_or(|prefix| prefix.as_bytes() == message.prefix)
        };
        while self.tail.advance(wait)? {
            if self.tail.record().message().is_some_and(wanted) {
                return Ok(self.tail.record().message());
            }
            if matches!(wait, Wait::Until(deadline) if Instant::now() >= deadline) {
                break;
            }
        }
        Ok(None)
    }
}
