//! Reading the one record that starts at a position.
//!
//! A payload can hold anything, a record with a right checksum included. What it cannot hold is a page
//! header. So decoding starts at the header of the record's page, and follows the records from there.

use std::sync::Arc;

use super::{Cursor, ReadOptions};
use crate::decode::{Decoder, Halt, Source};
use crate::disk::Disk;
use crate::log::Log;
use crate::stats::ReaderKind;
use crate::{Error, Mark, RecordBuf, Result, StartLsn};

/// The record that starts at exactly `start`, durable or not.
pub fn record_at<D: Disk>(log: &Arc<Log<D>>, start: StartLsn) -> Result<RecordBuf> {
    log.segments.retention.check(start.0)?;
    let end = log.ring.reserved();
    if start.0 >= end.0 {
        return Err(Error::BeyondEnd { lsn: start.into(), end: end.into() });
    }
    let identity = log.segments.identity;
    let options = ReadOptions::new(start).bound(Mark::Inserted);
    let (cursor, _) = Cursor::new(Arc::clone(log), &options, ReaderKind::Local)?;
    let mut pages = Pages { cursor, limit: identity.layout.page_end(start.0).min(end.0) };
    let mut decoder = Decoder::page_by_page(identity, start.0..start.0 + 1);
    loop {
        match decoder.advance(&mut pages) {
            Ok(_) => return decoder.record().try_to_buf(),
            // Only the wanted record is followed off the first page.
            Err(Halt::Pending) if decoder.record_start() == start.0 && pages.limit < end.0 => {
                pages.limit = end.0
            }
            Err(Halt::Pending | Halt::EndOfRange) => return Err(Error::NotARecord { lsn: start.into() }),
            Err(Halt::Flaw(lsn, flaw)) => return Err(log.segments.damaged(lsn, flaw)),
            Err(Halt::Error(error)) => return Err(error),
        }
    }
}

/// The log below `limit`, all of which is reserved.
struct Pages<D: Disk> {
    cursor: Cursor<D>,
    limit: u64,
}

impl<D: Disk> Source for Pages<D> {
    fn read(&mut self, at: u64, dst: &mut [u8]) -> Result<usize> {
        if at >= self.limit {
            return Ok(0);
        }
        // All of the page that is reserved is awaited, so that one read gets it. Those appends need no
        // other page than this one before they let a scan pass.
        let ring = &self.cursor.log.ring;
        ring.wait_for_insertions(ring.geometry().layout.page_end(at).min(self.limit))?;
        self.cursor.read_below_bound(at, dst)
    }
}
