//! Records from an open log, for a task that must not block its thread.

use std::future::poll_fn;

use super::ahead::ReadAhead;
use super::sequential::Sequential;
use super::{Fetcher, Tail};
use crate::chunk::Loan;
use crate::decode::Source;
use crate::disk::OsDisk;
use crate::{Mark, Result};

/// The ring, and what has been fetched from the files.
struct Unblocking<'a> {
    source: &'a mut Sequential<OsDisk>,
    fetcher: &'a mut Fetcher,
}

impl Source for Unblocking<'_> {
    fn read(&mut self, at: u64, dst: &mut [u8]) -> Result<usize> {
        if let Some(loan) = self.source.try_lend(at, dst.len()) {
            dst[..loan.bytes().len()].copy_from_slice(loan.bytes());
            return Ok(loan.bytes().len());
        }
        let Sequential { cursor, ahead } = &mut *self.source;
        if ahead.as_ref().is_some_and(ReadAhead::is_under_way) {
            return Ok(0);
        }
        let ring = &cursor.log.ring;
        if cursor.bound == Mark::Inserted && ring.mark(Mark::Inserted) <= at {
            ring.poll_insertions()?;
        }
        self.fetcher.read(cursor, at, dst)
    }

    fn lend(&mut self, page: u64, len: usize) -> Option<Loan> {
        self.source.try_lend(page, len)
    }
}

impl Tail<OsDisk> {
    /// Moves to the next record, and says whether there is one. All progress is kept in `self` and
    /// `fetcher`, so the future may be dropped at any await.
    pub(super) async fn advance_async(&mut self, fetcher: &mut Fetcher) -> Result<bool> {
        while !self.finished {
            match self.decoder.advance(&mut Unblocking { source: &mut self.source, fetcher }) {
                Ok(_) => return Ok(true),
                Err(halt) => self.note_halt(halt)?,
            }
            if !self.finished
                && let Err(error) = self.wait_for_bytes(fetcher).await
            {
                self.note_failed_wait(error)?;
            }
        }
        Ok(false)
    }

    /// Waits for what the decoder lacks: a file read that is under way, or else more log.
    async fn wait_for_bytes(&self, fetcher: &Fetcher) -> Result<()> {
        let Sequential { cursor, ahead } = &self.source;
        if let Some(ahead) = ahead
            && ahead.is_under_way()
        {
            poll_fn(|context| ahead.poll_ended(context)).await;
        } else if fetcher.is_under_way() {
            poll_fn(|context| fetcher.poll_ended(context)).await;
        } else {
            cursor.log.tasks.reached(&cursor.log.ring, cursor.bound, self.decoder.wanted() + 1).await?;
        }
        Ok(())
    }
}
