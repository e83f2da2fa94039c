//! Where a reader that goes through the log in order gets its bytes.

use std::sync::Arc;

use super::ahead::ReadAhead;
use super::{Cursor, Fetchers};
use crate::Result;
use crate::chunk::Loan;
use crate::decode::Source;
use crate::disk::{Disk, OsDisk};

/// What has been read ahead, and then the reader's own cursor.
pub struct Sequential<D: Disk> {
    pub cursor: Cursor<D>,
    /// Only readers of the real disk have one.
    pub ahead: Option<ReadAhead>,
}

impl<D: Disk> Sequential<D> {
    pub fn new(cursor: Cursor<D>) -> Self {
        Self { cursor, ahead: None }
    }

    /// As [`Source::lend`], but it gives `None` where that would wait.
    pub fn try_lend(&mut self, at: u64, len: usize) -> Option<Loan> {
        self.ahead.as_mut()?.try_lend(at, len).inspect(|_| self.cursor.served_from_memory(at))
    }
}

impl Sequential<OsDisk> {
    /// Reads ahead from here on where that helps, though not beyond `until`.
    pub fn read_ahead(&mut self, fetchers: &Arc<Fetchers>, until: u64) {
        self.ahead = ReadAhead::new(&self.cursor, fetchers, until);
    }
}

impl<D: Disk> Source for Sequential<D> {
    fn read(&mut self, at: u64, dst: &mut [u8]) -> Result<usize> {
        let mut done = 0;
        while done < dst.len()
            && let Some(loan) = self.lend(at + done as u64, dst.len() - done)
        {
            dst[done..][..loan.bytes().len()].copy_from_slice(loan.bytes());
            done += loan.bytes().len();
        }
        if done == 0 {
            return self.cursor.read(at, dst);
        }
        // An error after the first byte is left for the next call.
        let rest = self.cursor.read_below_bound(at + done as u64, &mut dst[done..]).unwrap_or(0);
        Ok(done + rest)
    }

    fn lend(&mut self, at: u64, len: usize) -> Option<Loan> {
        self.ahead.as_mut()?.lend(at, len).inspect(|_| self.cursor.served_from_memory(at))
    }
}
