//! Records from an open log, as they arrive.

use std::sync::Arc;

use super::sequential::Sequential;
use super::{Cursor, Fetchers, ReadOptions, Wait};
use crate::decode::{Decoder, Halt};
use crate::disk::{Disk, OsDisk};
use crate::log::Log;
use crate::stats::ReaderKind;
use crate::{Error, Lsn, Mark, Record, Result};

/// The state that every record reader keeps between reads.
pub struct Tail<D: Disk> {
    pub(super) source: Sequential<D>,
    pub(super) decoder: Decoder,
    pub(super) finished: bool,
}

impl<D: Disk> Tail<D> {
    /// A reader at the first record at or after the position in `options`.
    pub fn new(log: Arc<Log<D>>, options: &ReadOptions, kind: ReaderKind) -> Result<Self> {
        let identity = log.segments.identity;
        let (cursor, from) = Cursor::new(log, options, kind)?;
        let decoder = Decoder::new(identity, from..options.until.0);
        Ok(Self { source: Sequential::new(cursor), decoder, finished: false })
    }

    /// Moves to the next record, and says whether one came in time.
    #[inline]
    pub fn advance(&mut self, wait: Wait) -> Result<bool> {
        while !self.finished {
            match self.decoder.advance(&mut self.source) {
                Ok(_) => return Ok(true),
                Err(halt) => self.note_halt(halt)?,
            }
            if !self.finished {
                match self.source.cursor.wait_for(self.decoder.wanted(), wait) {
                    Ok(true) => {}
                    Ok(false) => break,
                    Err(error) => self.note_failed_wait(error)?,
                }
            }
        }
        Ok(false)
    }

    /// Fails or finishes the reader, unless the decoder only lacks bytes.
    pub(super) fn note_halt(&mut self, halt: Halt) -> Result<()> {
        match halt {
            Halt::Pending => {
                let Cursor { log, bound, .. } = &self.source.cursor;
                let end = if *bound == Mark::Flushed { &log.segments.flushed } else { &log.segments.written };
                if let Err(overrun) = self.decoder.check_ends_at(end.latest()) {
                    return self.note_halt(overrun);
                }
            }
            Halt::EndOfRange => self.finished = true,
            // Below the bound there is no end of WAL to mistake this for.
            Halt::Flaw(lsn, flaw) => return Err(self.source.cursor.log.segments.damaged(lsn, flaw)),
            Halt::Error(error) => return Err(error),
        }
        Ok(())
    }

    /// Finishes the reader if its wait has met the end of a closed log, and else fails.
    pub(super) fn note_failed_wait(&mut self, error: Error) -> Result<()> {
        if !matches!(error, Error::Closed) {
            return Err(error);
        }
        self.finished = true;
        Ok(())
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

impl Tail<OsDisk> {
    /// As [`Self::new`], for a reader that has `fetchers` read ahead for it.
    pub(crate) fn reading_ahead(
        log: Arc<Log<OsDisk>>,
        fetchers: &Arc<Fetchers>,
        options: &ReadOptions,
        kind: ReaderKind,
    ) -> Result<Self> {
        let mut tail = Self::new(log, options, kind)?;
        tail.source.read_ahead(fetchers, options.until.0);
        Ok(tail)
    }
}
