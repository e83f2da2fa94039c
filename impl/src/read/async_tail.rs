//! Records from an open log, for a task that must not block its thread.

use std::future::poll_fn;

use super::{Cursor, Fetcher, Tail};
use crate::decode::{Halt, Source};
use crate::disk::OsDisk;
use crate::{Error, Mark, Result};

/// The ring, and what has been fetched from the files.
struct Unblocking<'a> {
    cursor: &'a mut Cursor<OsDisk>,
    fetcher: &'a mut Fetcher,
}

impl Source for Unblocking<'_> {
    fn read(&mut self, at: u64, dst: &mut [u8]) -> Result<usize> {
        let ring = &self.cursor.log.ring;
        if self.cursor.bound == Mark::Inserted && ring.mark(Mark::Inserted) <= at {
            ring.poll_insertions()?;
        }
        self.fetcher.read(self.cursor, at, dst)
    }
}

impl Tail<OsDisk> {
    /// Moves to the next record, and says whether there is one. All progress is kept in `self` and
    /// `fetcher`, so the future may be dropped at any await.
    pub(super) async fn advance_async(&mut self, fetcher: &mut Fetcher) -> Result<bool> {
        while !self.finished {
            match self.decoder.advance(&mut Unblocking { cursor: &mut self.cursor, fetcher }) {
                Ok(_) => return Ok(true),
                Err(Halt::Pending) if fetcher.is_under_way() => {
                    poll_fn(|context| fetcher.poll_ended(context)).await
                }
                Err(Halt::Pending) => {
                    let log = &*self.cursor.log;
                    match log.tasks.reached(&log.ring, self.cursor.bound, self.decoder.wanted() + 1).await {
                        Ok(()) => {}
                        Err(Error::Closed) => self.finished = true,
                        Err(error) => return Err(error),
                    }
                }
                Err(Halt::EndOfRange) => self.finished = true,
                Err(Halt::Flaw(lsn, flaw)) => return Err(self.cursor.log.segments.damaged(lsn, flaw)),
                Err(Halt::Error(error)) => return Err(error),
            }
        }
        Ok(false)
    }
}
