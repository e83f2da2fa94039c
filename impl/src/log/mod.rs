//! The whole log over any disk and back end: the ring, the format and the segments together.
//!
//! [`Wal`](crate::Wal) is this, on the real disk, plus its background threads. The checkers run it
//! on a simulated disk.

mod append;
mod open;
mod upkeep;

use std::sync::Arc;

pub use open::Config;

use crate::disk::Disk;
use crate::format::PageWriter;
use crate::ring::Ring;
use crate::stats::ReaderCounters;
use crate::storage::{ControlFile, Recovery, Room, SegmentWriter, Segments};
use crate::sys::Mutex;
use crate::tasks::Tasks;
use crate::{Lsn, StartLsn, Stats};

/// An open log.
pub struct Log<D: Disk> {
    /// The buffers.
    pub ring: Ring<D::Sys, SegmentWriter<D>>,
    /// The async tasks that wait on the ring.
    pub tasks: Tasks<D::Sys>,
    /// The segment files.
    pub segments: Arc<Segments<D>>,
    /// What opening found.
    pub recovery: Recovery,
    /// What the readers have read.
    pub(crate) reads: ReaderCounters,
    control: Arc<ControlFile<D>>,
    pages: PageWriter,
    config: Config,
    /// Whether opening found the disk full.
    room: Room,
    /// The abandoned record, until its overwrite-continuation record is appended. Its lock comes
    /// before all others, and appends take it only in a log that was opened on a full disk.
    unoverwritten: Mutex<D::Sys, Option<StartLsn>>,
}

impl<D: Disk> Log<D> {
    /// The counters of the readers and of the writer.
    pub fn stats(&self) -> Stats {
        Stats::new(&self.reads, self.ring.stats())
    }

    /// `Lsn(0)` stands for the oldest position that is kept.
    pub(crate) fn position_or_oldest(&self, at: Lsn) -> u64 {
        if at.0 == 0 { self.segments.retention.oldest() } else { at.0 }
    }
}
