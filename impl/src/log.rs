//! The whole log over any disk and back end: the ring, the format and the segments together.
//!
//! [`Wal`](crate::Wal) is this, on the real disk, plus two background threads. The checkers run it
//! on a simulated disk.

use std::sync::Arc;

use crate::aligned::IO_BLOCK;
use crate::catalog::{Catalog, Selection};
use crate::disk::Disk;
use crate::format::{self, Head, Identity, NewRecord, PageWriter, Record, Scratch, Version};
use crate::ring::{Extent, Geometry, Resume, Ring};
use crate::stats::ReaderCounters;
use crate::storage::{self, Recovered, Recovery, SegmentWriter, Segments};
use crate::{Error, Lsn, Result, Span, Stats};

const DEFAULT_SEGMENT_SIZE: u64 = 16 << 20;
/// The most bytes in one write.
const BATCH: u64 = 1 << 20;

/// How to open a log.
#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// The page size.
    pub page: u64,
    /// The segment size of a new log. If set, an existing log must have it too.
    pub segment: Option<u64>,
    /// The version of a new log. If set, an existing log must have it too.
    pub version: Option<Version>,
    /// The system identifier of a new log.
    pub system_id: u64,
    /// The time, in microseconds since 2000, for an overwrite-continuation record.
    pub now: i64,
    /// The pages in the ring.
    pub slots: usize,
    /// The number of insertion locks.
    pub locks: usize,
    /// How far behind the end of the log pins can hold removal.
    pub max_pinned: u64,
    /// How many future segments removal may leave by recycling.
    pub spare_segments: u64,
}

/// An open log.
pub struct Log<D: Disk> {
    /// The buffers.
    pub ring: Ring<D::Sys, SegmentWriter<D>>,
    /// The files.
    pub segments: Arc<Segments<D>>,
    /// What opening found.
    pub recovery: Recovery,
    /// What the readers have read.
    pub(crate) reads: ReaderCounters,
    pages: PageWriter,
    config: Config,
}

impl<D: Disk> Log<D> {
    /// Recovers the log on `disk`, or creates one.
    pub fn open(disk: D, config: Config) -> Result<Self> {
        let catalog = Catalog::scan(&disk, config.page, &Selection::default())?;
        let found = catalog.as_ref().map(|catalog| catalog.identity);
        let wanted = Identity {
            version: config.version.or(found.map(|log| log.version)).unwrap_or_default(),
            system_id: config.system_id,
            timeline: 1,
            layout: format::layout(
                config.page,
                config.segment.or(found.map(|log| log.layout.segment)).unwrap_or(DEFAULT_SEGMENT_SIZE),
            ),
        };
        if let Some(log) = found.filter(|log| (log.version, log.layout) != (wanted.version, wanted.layout)) {
            let problem = format!(
                "this log is PostgreSQL {} WAL with segments of {}MB, and neither can change; leave those options out",
                log.version,
                log.layout.segment >> 20
            );
            return Err(Error::unusable(disk.folder(), problem));
        }

        let Recovered { segments, report, resume, last, tail } = storage::recover(disk, catalog, wanted)?;
        let (identity, segments) = (segments.identity, Arc::new(segments));
        let geometry = Geometry {
            layout: identity.layout,
            slots: config.slots,
            locks: config.locks,
            write_unit: (config.page / 2).min(IO_BLOCK as u64),
            batch: BATCH / config.page,
        };
        let ring = Ring::new(
            geometry,
            SegmentWriter::new(Arc::clone(&segments)),
            &Resume { end: resume, last, tail: &tail },
        )?;
        let pages = PageWriter { identity, overwritten: report.abandoned.map(|_| resume.0) };
        let log = Self { ring, segments, recovery: report, reads: ReaderCounters::default(), pages, config };
        if let Some(abandoned) = report.abandoned {
            let main_data = [abandoned.0.to_le_bytes(), config.now.to_le_bytes()];
            let Head { rmgr, info, .. } = Head::OVERWRITE;
            let span = log.append_record(&NewRecord {
                main_data: main_data.as_flattened(),
                ..NewRecord::new(rmgr, info)
            })?;
            log.ring.flush(span.end)?;
        }
        Ok(log)
    }

    /// Appends a logical message.
    #[inline]
    pub fn append_message(&self, prefix: &str, payload: &[u8]) -> Result<Span> {
        let mut lead = Scratch::new();
        format::begin_message(&mut lead, prefix, payload.len())?;
        self.insert(format::MESSAGE_HEAD, [lead.filled(), payload].into_iter())
    }

    /// Appends a record of any kind.
    pub fn append_record(&self, record: &NewRecord<'_>) -> Result<Span> {
        let sub_headers = record.sub_headers(self.pages.identity.version)?;
        self.insert(record.head(), std::iter::once(sub_headers.filled()).chain(record.payloads()))
    }

    /// Appends a record that was read from a log of the same version.
    pub fn append_copy(&self, record: &Record<'_>) -> Result<Span> {
        let (theirs, ours) = (record.version(), self.pages.identity.version);
        if theirs != ours {
            return Err(Error::Invalid(format!(
                "a PostgreSQL {theirs} record cannot be copied into PostgreSQL {ours} WAL"
            )));
        }
        self.insert(record.head(), std::iter::once(record.body()))
    }

    /// Appends a segment switch.
    pub fn switch_segment(&self) -> Result<Span> {
        self.insert(Head::SWITCH, std::iter::empty())
    }

    /// `XLogInsertRecord`.
    #[inline]
    fn insert<'a>(&self, head: Head, body: impl Iterator<Item = &'a [u8]> + Clone) -> Result<Span> {
        let header = head.measure(body.clone())?;
        let extent = if head.is_switch() { Extent::RestOfSegment } else { Extent::Record };
        let mut insertion = self.ring.reserve(header.len.into(), extent, &self.pages)?;
        insertion.put(header.after(insertion.prev).filled())?;
        for part in body {
            insertion.put(part)?;
        }
        insertion.finish()
    }

    /// Removes or recycles the segments wholly before `before`, as far as pins allow, and returns
    /// the oldest position that is left.
    pub fn remove_before(&self, before: Lsn) -> Result<Lsn> {
        self.ring.check_open()?;
        // Recovery needs one complete record to go on from, so the newest is made durable and kept.
        let newest = self.ring.last_reserved().map_or(0, |newest| newest.0);
        let end = self.ring.reserved();
        self.ring.flush(end)?;
        let layout = &self.pages.identity.layout;
        let oldest = self.segments.retention.raise(
            layout,
            before.0.min(newest),
            end.0.saturating_sub(self.config.max_pinned),
        );
        self.segments.retire(layout.segment_of(end.0).saturating_add(self.config.spare_segments))?;
        Ok(Lsn(oldest))
    }

    /// The counters of the readers and of the writer.
    pub fn stats(&self) -> Stats {
        Stats::new(&self.reads, self.ring.stats())
    }

    /// `Lsn(0)` stands for the oldest position that is kept.
    pub(crate) fn position_or_oldest(&self, at: Lsn) -> u64 {
        if at.0 == 0 { self.segments.retention.oldest() } else { at.0 }
    }
}
