//! Reading the one record that starts at a position.
//!
//! A payload can hold anything, a record with a right checksum included. What it cannot hold is a page
//! header. So decoding starts at the header of the record's page, and follows the records from there.
//! If they pass the position by, it goes on to the next record or page, which a damaged length would not fit.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Cursor, ReadOptions};
use crate::decode::{Decoder, Halt, Source};
use crate::disk::{IdleFiles, OsDisk};
use crate::log::Log;
use crate::stats::ReaderKind;
use crate::{Error, Flaw, Mark, RecordBuf, Result, StartLsn};

/// A finder that has held a longer record than this is not kept, as it would keep that much memory.
const MAX_KEPT_LEN: usize = 64 << 10;
/// How far the first read goes beyond the record's start. A longer record takes a second read.
const LIKELY_LEN: u64 = 512;

/// One log's point reads. Opening a file costs as much as all the rest of one, so it keeps some open.
pub struct PointReads {
    log: Arc<Log<OsDisk>>,
    /// The most finders, and so open files, that are kept between reads.
    max_idle: usize,
    /// The most recently used comes last. The lock is never held during I/O.
    idle: Mutex<Vec<Idle>>,
}

struct Idle {
    /// The start of the segment that the finder last read. It holds no other file.
    segment: u64,
    finder: Box<Finder>,
}

/// What one point read works with.
struct Finder {
    cursor: Cursor<OsDisk>,
    decoder: Decoder,
}

impl PointReads {
    pub fn new(log: Arc<Log<OsDisk>>, max_idle: usize) -> Arc<Self> {
        let reads = Arc::new(Self { log, max_idle, idle: Mutex::default() });
        reads.log.segments.disk.reclaim_from(Arc::<Self>::downgrade(&reads));
        reads
    }

    /// The record that starts at exactly `start`, durable or not.
    pub fn read(&self, start: StartLsn) -> Result<RecordBuf> {
        let Log { ring, segments, .. } = &*self.log;
        segments.retention.check(start.0)?;
        if start.0 >= ring.mark(Mark::Inserted) {
            let end = ring.reserved();
            if start.0 >= end.0 {
                return Err(Error::BeyondEnd { lsn: start.into(), end: end.into() });
            }
        }
        let mut finder = self.take_finder(start)?;
        let record = finder.find(start)?;
        let found = record.as_record();
        if found.bytes().len() <= MAX_KEPT_LEN {
            self.keep(Idle { segment: segments.identity.layout.segment_start(found.span.end.0 - 1), finder });
        }
        Ok(record)
    }

    /// Closes the files of segments that are removed, whose space they would otherwise hold.
    pub fn close_removed(&self) {
        let oldest = self.log.segments.retention.oldest();
        // They are closed after the guard is gone.
        let _removed: Vec<Idle> = self.idle().extract_if(.., |idle| idle.segment < oldest).collect();
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Idle>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A finder that has read the segment of `start` before, or else a new one.
    fn take_finder(&self, start: StartLsn) -> Result<Box<Finder>> {
        let segment = self.log.segments.identity.layout.segment_start(start.0);
        let mut idle = self.idle();
        if let Some(index) = idle.iter().rposition(|idle| idle.segment == segment) {
            return Ok(idle.remove(index).finder);
        }
        drop(idle);
        let options = ReadOptions::new(start).bound(Mark::Inserted);
        let (cursor, _) = Cursor::new(Arc::clone(&self.log), &options, ReaderKind::Local)?;
        Ok(Box::new(Finder { cursor, decoder: Decoder::page_by_page(self.log.segments.identity) }))
    }

    fn keep(&self, used: Idle) {
        let mut idle = self.idle();
        // Asked under the lock, so that a removal or a close that comes later sees this finder. After
        // a close, another writer may remove any segment.
        if !matches!(self.log.segments.retention.check(used.segment), Ok(None)) {
            return;
        }
        idle.push(used);
        if idle.len() > self.max_idle {
            let _oldest = idle.remove(0);
            drop(idle);
        }
    }
}

impl IdleFiles for PointReads {
    fn close_all(&self) {
        let _all = std::mem::take(&mut *self.idle());
    }
}

impl Finder {
    fn find(&mut self, start: StartLsn) -> Result<RecordBuf> {
        let Self { cursor, decoder } = self;
        let segments = &cursor.log.segments;
        let page_end = segments.identity.layout.page_end(start.0);
        // With direct I/O a second read costs far more than a whole page does.
        let limit = if segments.disk.is_direct() { page_end } else { page_end.min(start.0 + LIKELY_LEN) };
        let mut pages = Pages { cursor, limit };
        decoder.restart(start.0..u64::MAX);
        if !decoder.skim(&mut pages) {
            // Checking the page's records in full, and what follows them, tells damage from a wrong position.
            pages.limit = page_end + pages.cursor.log.segments.identity.layout.page;
        }
        // The start of the newest record before the last attempt.
        let mut newest = None;
        loop {
            let flaw = match decoder.advance(&mut pages) {
                Ok(span) if span.start == start => return decoder.record().try_to_buf(),
                // Only the wanted record is followed beyond the limit.
                Err(Halt::Pending) if decoder.record_start() == start.0 && pages.limit < u64::MAX => {
                    pages.limit = u64::MAX;
                    continue;
                }
                Err(Halt::Pending) if decoder.wanted() < pages.limit => match newest {
                    None => {
                        newest = Some(pages.cursor.log.ring.last_reserved());
                        continue;
                    }
                    // The log has ended, though a record starts at or after the position.
                    Some(newest) if newest >= Some(start) => Some((decoder.record_start(), Flaw::Overrun)),
                    Some(_) => None,
                },
                Ok(_) | Err(Halt::Pending | Halt::EndOfRange) => None,
                Err(Halt::Flaw(lsn, flaw)) => Some((lsn, flaw)),
                Err(Halt::Error(error)) => return Err(error),
            };
            return Err(match flaw {
                Some((lsn, flaw)) => pages.cursor.log.segments.damaged(lsn, flaw),
                None => Error::NotARecord { lsn: start.into() },
            });
        }
    }
}

/// The reserved log below `limit`, a page at a time.
struct Pages<'a> {
    cursor: &'a mut Cursor<OsDisk>,
    limit: u64,
}

impl Source for Pages<'_> {
    fn read(&mut self, at: u64, dst: &mut [u8]) -> Result<usize> {
        let ring = &self.cursor.log.ring;
        let end = ring.geometry().layout.page_end(at).min(self.limit);
        if at >= end {
            return Ok(0);
        }
        // All of it that is reserved is awaited, so that one read gets it. Those appends need no other
        // page than this one before they let a scan pass. Older pages take no lock that appends need.
        if end > ring.mark(Mark::Inserted) {
            ring.wait_for_insertions(end.min(ring.reserved().0))?;
        }
        let len = dst.len().min((end - at) as usize);
        self.cursor.read_below_bound(at, &mut dst[..len])
    }
}
