//! Bytes from an open log, as they arrive.

use std::sync::Arc;

use super::sequential::Sequential;
use super::{Cursor, Fetchers, ReadOptions, Wait};
use crate::decode::Source;
use crate::disk::{Disk, OsDisk};
use crate::log::Log;
use crate::stats::ReaderKind;
use crate::{Error, Lsn, Result};

/// The state that a reader of bytes keeps between reads.
pub struct ByteTail<D: Disk> {
    source: Sequential<D>,
    /// The position of the next byte.
    at: u64,
    /// The end of the range, or of the log once that is known to be closed.
    until: u64,
}

impl<D: Disk> ByteTail<D> {
    /// A reader at exactly the position in `options`.
    pub fn new(log: Arc<Log<D>>, options: &ReadOptions) -> Result<Self> {
        let (cursor, at) = Cursor::new(log, options, ReaderKind::Physical)?;
        Ok(Self { source: Sequential::new(cursor), at, until: options.until.0 })
    }

    /// Copies as many bytes as are there and fit, and says how many came in time.
    pub fn read(&mut self, dst: &mut [u8], wait: Wait) -> Result<usize> {
        while !self.is_finished() && !dst.is_empty() {
            let len = (self.until - self.at).min(dst.len() as u64) as usize;
            let read = self.source.read(self.at, &mut dst[..len])?;
            self.at += read as u64;
            if read > 0 {
                return Ok(read);
            }
            match self.source.cursor.wait_for(self.at, wait) {
                Ok(true) => {}
                Ok(false) => break,
                Err(Error::Closed) => self.until = self.at,
                Err(error) => return Err(error),
            }
        }
        Ok(0)
    }

    /// The position of the next byte.
    pub fn position(&self) -> Lsn {
        Lsn(self.at)
    }

    /// Whether the reader has met the end of its range or of a closed log.
    pub fn is_finished(&self) -> bool {
        self.at >= self.until
    }
}

impl ByteTail<OsDisk> {
    /// As [`Self::new`], for a reader that has `fetchers` read ahead for it.
    pub(super) fn reading_ahead(
        log: Arc<Log<OsDisk>>,
        fetchers: &Arc<Fetchers>,
        options: &ReadOptions,
    ) -> Result<Self> {
        let mut tail = Self::new(log, options)?;
        tail.source.read_ahead(fetchers, tail.until);
        Ok(tail)
    }
}
