//! The physical reader: the log as it lies in its files, page headers included.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use super::{ByteTail, Fetchers, ReadOptions, Wait};
use crate::disk::OsDisk;
use crate::log::Log;
use crate::{Lsn, Result};

/// Follows the bytes of a [`Wal`](crate::Wal), as a physical sender does. It decodes nothing, and
/// starts and stops at exactly the positions in its [`ReadOptions`].
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # let wal = walbuf::Wal::open(&dir)?;
/// let span = wal.append(b"hello")?;
/// wal.flush(span.end)?;
/// let mut bytes = [0; 8192];
/// let len = wal.byte_reader(span.start)?.read(&mut bytes)?;
/// assert_eq!(len as u64, span.end.0 - span.start.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct ByteReader(ByteTail<OsDisk>);

impl ByteReader {
    pub(crate) fn new(
        log: Arc<Log<OsDisk>>,
        fetchers: &Arc<Fetchers>,
        options: &ReadOptions,
    ) -> Result<Self> {
        ByteTail::reading_ahead(log, fetchers, options).map(Self)
    }

    /// Waits for bytes, copies as many as fit, and says how many. 0 means that `dst` is empty or
    /// the reader [is finished](Self::is_finished). The rest of `dst` may be overwritten.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let mut reader = walbuf::Wal::open(&dir)?.byte_reader(walbuf::Lsn(0))?;
    /// let (mut chunk, mut copy) = (vec![0; 128 << 10], Vec::new());
    /// while let len @ 1.. = reader.read(&mut chunk)? {
    ///     copy.extend_from_slice(&chunk[..len]);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn read(&mut self, dst: &mut [u8]) -> Result<usize> {
        self.0.read(dst, Wait::Forever)
    }

    /// Waits at most `timeout` for bytes, and gives 0 if none came.
    pub fn read_timeout(&mut self, dst: &mut [u8], timeout: Duration) -> Result<usize> {
        self.0.read(dst, Wait::at_most(timeout))
    }

    /// Copies the bytes that are there already.
    pub fn try_read(&mut self, dst: &mut [u8]) -> Result<usize> {
        self.0.read(dst, Wait::No)
    }

    /// The position of the next byte.
    pub fn position(&self) -> Lsn {
        self.0.position()
    }

    /// Whether the reader has met the end of its range, or the end of a closed log.
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }
}

/// It waits as the reader's own [`read`](ByteReader::read) does, and ends where that finishes.
impl io::Read for ByteReader {
    fn read(&mut self, dst: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.read(dst, Wait::Forever)?)
    }
}

impl fmt::Debug for ByteReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ByteReader").field("position", &self.position()).finish_non_exhaustive()
    }
}
