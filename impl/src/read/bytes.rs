//! The physical reader: the log as it lies in its files, page headers included.

use std::sync::Arc;
use std::time::Duration;

use super::{Cursor, ReadOptions, Wait};
use crate::decode::Source;
use crate::disk::OsDisk;
use crate::log::Log;
use crate::stats::ReaderKind;
use crate::{Error, Lsn, Result};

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
pub struct ByteReader {
    cursor: Cursor<OsDisk>,
    at: u64,
    /// The end of the range, or of the log once that is known to be closed.
    until: u64,
}

impl ByteReader {
    pub(crate) fn new(log: Arc<Log<OsDisk>>, options: &ReadOptions) -> Result<Self> {
        let (cursor, at) = Cursor::new(log, options, ReaderKind::Physical)?;
        Ok(Self { cursor, at, until: options.until.0 })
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
        self.read_within(dst, Wait::Forever)
    }

    /// Waits at most `timeout` for bytes.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let mut reader = walbuf::Wal::open(&dir)?.byte_reader(walbuf::Lsn(0))?;
    /// assert_eq!(reader.read_timeout(&mut [0; 64], std::time::Duration::from_millis(5))?, 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn read_timeout(&mut self, dst: &mut [u8], timeout: Duration) -> Result<usize> {
        self.read_within(dst, Wait::at_most(timeout))
    }

    /// Copies the bytes that are there already.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let mut reader = walbuf::Wal::open(&dir)?.byte_reader(walbuf::Lsn(0))?;
    /// assert_eq!(reader.try_read(&mut [0; 64])?, 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn try_read(&mut self, dst: &mut [u8]) -> Result<usize> {
        self.read_within(dst, Wait::No)
    }

    /// The position of the next byte.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let reader = walbuf::Wal::open(&dir)?.byte_reader(walbuf::Lsn(0))?;
    /// assert_eq!(reader.position().to_string(), "0/01000000");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn position(&self) -> Lsn {
        Lsn(self.at)
    }

    /// Whether the reader has met the end of its range, or the end of a closed log.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let mut reader = walbuf::Wal::open(&dir)?.byte_reader(walbuf::Lsn(0))?;
    /// while reader.read(&mut [0; 64])? > 0 {}
    /// assert!(reader.is_finished());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn is_finished(&self) -> bool {
        self.at >= self.until
    }

    fn read_within(&mut self, dst: &mut [u8], wait: Wait) -> Result<usize> {
        while !self.is_finished() && !dst.is_empty() {
            let len = (self.until - self.at).min(dst.len() as u64) as usize;
            let read = self.cursor.read(self.at, &mut dst[..len])?;
            self.at += read as u64;
            if read > 0 {
                return Ok(read);
            }
            match self.cursor.wait_for(self.at, wait) {
                Ok(true) => {}
                Ok(false) => break,
                Err(Error::Closed) => self.until = self.at,
                Err(error) => return Err(error),
            }
        }
        Ok(0)
    }
}
