//! Opening a log: first all that can fail without changing the folder, and then recovery.

use std::sync::Arc;

use super::Log;
use crate::catalog::{Catalog, Selection};
use crate::disk::{self, Disk};
use crate::format::{self, Identity, PageWriter, Version};
use crate::ring::{Geometry, Resume, Ring};
use crate::stats::ReaderCounters;
use crate::storage::{self, ControlFile, Room, SegmentWriter, Segments, Survey};
use crate::sys::{Mutex, Var};
use crate::tasks::Tasks;
use crate::{EndLsn, Error, Result};

const DEFAULT_SEGMENT_SIZE: u64 = 16 << 20;
/// The bytes in one batch of pages.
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

impl<D: Disk> Log<D> {
    /// Recovers the log on `disk`, or creates one.
    pub fn open(disk: D, config: Config) -> Result<Self> {
        let survey = survey(&disk, &config)?;
        let identity = survey.control.identity;
        let segments = Arc::new(Segments::new(disk, &survey.control, survey.present.clone()));
        let control = Arc::new(ControlFile::new(Arc::clone(&segments), survey.control));
        let geometry = Geometry {
            layout: identity.layout,
            slots: config.slots,
            locks: config.locks,
            write_unit: disk::block(config.page),
            batch: BATCH / config.page,
        };
        let resume = Resume { end: EndLsn(survey.resume), last: survey.last, tail: &survey.tail };
        let ring =
            Ring::new(geometry, SegmentWriter::new(Arc::clone(&segments), Arc::clone(&control)), &resume)?;

        let (recovery, room) = storage::recover(&segments, &survey)?;
        let log = Self {
            ring,
            tasks: Tasks::default(),
            control,
            segments,
            recovery,
            reads: ReaderCounters::default(),
            pages: PageWriter { identity, overwritten: survey.abandoned.map(|_| survey.resume) },
            config,
            room,
            unoverwritten: Mutex::new(Var::Overwrite, survey.abandoned),
        };
        // On a full disk this is left to the first append, so that the log can be read and trimmed.
        if survey.abandoned.is_some() && room == Room::Enough {
            log.overwrite_abandoned()?;
            log.ring.flush(log.ring.reserved())?;
        }
        Ok(log)
    }
}

fn survey<D: Disk>(disk: &D, config: &Config) -> Result<Survey> {
    let Some(catalog) = Catalog::scan(disk, config.page, &Selection::default())? else {
        return Ok(Survey::of_new_log(Identity {
            version: config.version.unwrap_or_default(),
            system_id: config.system_id,
            timeline: 1,
            layout: format::layout(config.page, config.segment.unwrap_or(DEFAULT_SEGMENT_SIZE)),
        }));
    };
    let Identity { version, layout, .. } = catalog.identity;
    if config.version.is_some_and(|wanted| wanted != version)
        || config.segment.is_some_and(|wanted| wanted != layout.segment)
    {
        let problem = format!(
            "this log is PostgreSQL {version} WAL with segments of {}MB, and neither can change; leave those options out",
            layout.segment >> 20
        );
        return Err(Error::unusable(disk.folder(), problem));
    }
    Survey::of(disk, &catalog)
}
