//! Records from an open log, as they arrive.

use std::sync::Arc;

use super::{Cursor, ReadOptions, Wait};
use crate::decode::{Decoder, Halt};
use crate::disk::Disk;
use crate::log::Log;
use crate::stats::ReaderKind;
use crate::{Error, Lsn, Record, Result};

/// The state that every record reader keeps between reads.
pub struct Tail<D: Disk> {
    pub(super) cursor: Cursor<D>,
    pub(super) decoder: Decoder,
    pub(super) finished: bool,
}

impl<D: Disk> Tail<D> {
    /// A reader at the first record at or after the position in `options`.
    pub fn new(log: Arc<Log<D>>, options: &ReadOptions, kind: ReaderKind) -> Result<Self> {
        let identity = log.segments.identity;
        let (cursor, from) = Cursor::new(log, options, kind)?;
        Ok(Self { cursor, decoder: Decoder::new(identity, from..options.until.0), finished: false })
    }

    /// Moves to the next record, and says whether one came in time.
    #[inline]
    pub fn advance(&mut self, wait: Wait) -> Result<bool> {
        while !self.finished {
            match self.decoder.advance(&mut self.cursor) {
                Ok(_) => return Ok(true),
                Err(Halt::Pending) => match self.cursor.wait_for(self.decoder.wanted(), wait) {
                    Ok(true) => {}
                    Ok(false) => break,
                    Err(Error::Closed) => self.finished = true,
                    Err(error) => return Err(error),
                },
                Err(Halt::EndOfRange) => self.finished = true,
                // Below the bound there is no end of WAL to mistake this for.
                Err(Halt::Flaw(lsn, flaw)) => return Err(self.cursor.log.segments.damaged(lsn, flaw)),
                Err(Halt::Error(error)) => return Err(error),
            }
        }
        Ok(false)
    }

    /// The record that [`Self::advance`] has just found.
    #[inline]
    pub fn record(&self) -> Record<'_> {
        self.decoder.record()
    }

    /// Where a new reader goes on from here, with no gap and no repeat.
    pub fn position(&self) -> Lsn {
        Lsn(self.decoder.resume_point())
    }

    /// Whether the reader has met the end of its range or of a closed log.
    pub fn is_finished(&self) -> bool {
        self.finished
    }
}
