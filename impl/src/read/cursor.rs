//! A reader's access to an open log: its bound, its open file and its counters.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::files::SegmentFiles;
use super::{Files, ReadOptions, buffer_first};
use crate::decode::Source;
use crate::disk::Disk;
use crate::log::Log;
use crate::stats::ReaderKind;
use crate::tasks::POLL;
use crate::{Error, Lsn, Mark, ReadStats, Result};

/// How long a read waits for more log.
#[derive(Clone, Copy, Debug)]
pub enum Wait {
    /// Not at all.
    No,
    /// Until this moment.
    Until(Instant),
    /// Until there is more, or the log stops.
    Forever,
}

impl Wait {
    pub(crate) fn at_most(timeout: Duration) -> Self {
        Instant::now().checked_add(timeout).map_or(Self::Forever, Self::Until)
    }
}

/// Reads bytes below one mark.
pub struct Cursor<D: Disk> {
    pub(crate) log: Arc<Log<D>>,
    files: SegmentFiles<D>,
    pub(super) bound: Mark,
    pub(super) use_ring: bool,
    kind: ReaderKind,
}

impl<D: Disk> Cursor<D> {
    /// Returns the cursor, and the position that `options` starts from.
    pub fn new(log: Arc<Log<D>>, options: &ReadOptions, kind: ReaderKind) -> Result<(Self, u64)> {
        let from = log.position_or_oldest(options.from);
        log.segments.retention.check(from)?;
        let (layout, end) = (log.segments.identity.layout, log.ring.reserved());
        if from > layout.start_lsn(layout.usable(end.0)).0 {
            return Err(Error::BeyondEnd { lsn: Lsn(from), end: end.into() });
        }
        if options.files_only && options.bound == Mark::Inserted {
            return Err(Error::Invalid("a files-only reader cannot go beyond the written mark".into()));
        }
        let files = SegmentFiles::new(Arc::clone(&log.segments));
        Ok((Self { log, files, bound: options.bound, use_ring: !options.files_only, kind }, from))
    }

    /// A cursor that reads as this one does, with a file of its own.
    pub(super) fn duplicate(&self) -> Self {
        let files = SegmentFiles::new(Arc::clone(&self.log.segments));
        Self { log: Arc::clone(&self.log), files, ..*self }
    }

    /// The reader has got the bytes at `at` with no read of this cursor's.
    pub(super) fn served_from_memory(&mut self, at: u64) {
        self.files.served_from_memory(at);
    }

    /// Reads below the bound as it stands, and so waits for no append.
    pub fn read_below_bound(&mut self, at: u64, dst: &mut [u8]) -> Result<usize> {
        let bound = self.log.ring.mark(self.bound);
        self.read_below(bound, at, dst)
    }

    /// As [`Self::read_below_bound`], but gives `None` where that would begin by reading a file.
    pub fn read_from_ring(&mut self, at: u64, dst: &mut [u8]) -> Option<usize> {
        let ring = &self.log.ring;
        let len = ring.mark(self.bound).saturating_sub(at).min(dst.len() as u64) as usize;
        let mut stats = ReadStats::default();
        let read = buffer_first(ring, self.use_ring, &mut NoFiles, at, &mut dst[..len], &mut stats);
        self.log.reads.of(self.kind).add(stats);
        read.ok()
    }

    fn read_below(&mut self, bound: u64, at: u64, dst: &mut [u8]) -> Result<usize> {
        let ring = &self.log.ring;
        let len = bound.saturating_sub(at).min(dst.len() as u64) as usize;
        let mut stats = ReadStats::default();
        let mut read_up_to =
            |len: usize| buffer_first(ring, self.use_ring, &mut self.files, at, &mut dst[..len], &mut stats);
        let mut read = read_up_to(len);
        // A poisoned log that has let go of its folder trusts its files only as far as it had flushed.
        if matches!(read, Err(Error::Poisoned { .. })) && at < ring.mark(Mark::Flushed) {
            read = read_up_to(len.min((ring.mark(Mark::Flushed) - at) as usize));
        }
        self.log.reads.of(self.kind).add(stats);
        read
    }

    /// Waits for the byte at `at`, and says whether to read again. It fails with [`Error::Closed`]
    /// if the log has ended there.
    pub fn wait_for(&self, at: u64, wait: Wait) -> Result<bool> {
        let deadline = match wait {
            Wait::No => return self.log.ring.poll_beyond(self.bound, at),
            Wait::Until(deadline) => Some(deadline),
            // Nothing would ever wake it.
            Wait::Forever if self.log.segments.disk.is_inherited() => {
                let has_more = self.log.ring.poll_beyond(self.bound, at)?;
                return if has_more { Ok(true) } else { Err(self.log.segments.left_behind()) };
            }
            Wait::Forever => None,
        };
        if self.bound == Mark::Inserted {
            let poll = Instant::now() + POLL;
            if deadline.is_none_or(|deadline| deadline > poll) {
                return self.log.ring.wait_beyond(self.bound, at, Some(poll)).map(|_| true);
            }
        }
        self.log.ring.wait_beyond(self.bound, at, deadline)
    }
}

impl<D: Disk> Source for Cursor<D> {
    fn read(&mut self, at: u64, dst: &mut [u8]) -> Result<usize> {
        let ring = &self.log.ring;
        let mut bound = ring.mark(self.bound);
        if bound <= at && self.bound == Mark::Inserted {
            ring.wait_for_insertions(ring.reserved().0)?;
            bound = ring.mark(self.bound);
        }
        self.read_below(bound, at, dst)
    }
}

/// Stands in for the files on a thread that must not read them.
struct NoFiles;

impl Files for NoFiles {
    fn read(&mut self, _: u64, _: &mut [u8]) -> Result<()> {
        Err(Error::Invalid("this read must not touch a file".into()))
    }

    fn served_from_memory(&mut self, _: u64) {}
}
