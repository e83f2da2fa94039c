//! The marks: how far the log has come.

use crate::EndLsn;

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

/// The log's marks, for which `flushed <= written <= inserted <= reserved`. Each is the end of a
/// record, or lies in the padding behind a segment switch, so a reader that starts there skips no record.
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
