//! How to open a log.

use std::path::Path;
use std::time::Duration;

use super::FolderOptions;
use super::background::Settings;
use crate::format::check_segment_size;
use crate::log::Config;
use crate::{Error, PAGE_SIZE, PrepareAhead, Result, Version, Wal, clock};

/// From 32 KiB to 16 GiB.
const BUFFERS: std::ops::RangeInclusive<usize> = 4..=1 << 21;
/// `NUM_XLOGINSERT_LOCKS`.
const INSERTION_LOCKS: usize = 8;

/// Settings for opening a [`Wal`]. They are checked by [`Options::open`], before anything is touched.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// let wal = walbuf::Options::new().segment_size(1 << 20).buffers(64).open(&dir)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    segment_size: Option<u64>,
    version: Option<Version>,
    buffers: usize,
    prepare_ahead: Option<PrepareAhead>,
    flush_interval: Option<Duration>,
    create: bool,
    group_readable: bool,
    direct_io: bool,
    max_pinned: u64,
    spare_segments: u32,
    point_read_files: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl Options {
    /// The defaults, which each setter states.
    pub fn new() -> Self {
        Self {
            segment_size: None,
            version: None,
            buffers: 2048,
            prepare_ahead: None,
            flush_interval: Some(Duration::from_millis(200)),
            create: true,
            group_readable: false,
            direct_io: false,
            max_pinned: u64::MAX,
            spare_segments: 4,
            point_read_files: 32,
        }
    }

    /// The size of a segment file: a power of two from 1 MiB to 1 GiB. A new log defaults to
    /// 16 MiB. An existing log keeps its size, and asking for another is an error.
    pub fn segment_size(self, bytes: u64) -> Self {
        Self { segment_size: Some(bytes), ..self }
    }

    /// The format to write. A new log defaults to 18. An existing log keeps its version, and asking
    /// for another is an error.
    pub fn version(self, version: Version) -> Self {
        Self { version: Some(version), ..self }
    }

    /// The ring's size in pages of 8 KiB, from 4 to 2,097,152. The default is 2,048, or 16 MiB.
    pub fn buffers(self, pages: usize) -> Self {
        Self { buffers: pages, ..self }
    }

    /// How far ahead pages are prepared. The default is an eighth of the ring, and at most 128 pages.
    pub fn prepare_ahead(self, policy: PrepareAhead) -> Self {
        Self { prepare_ahead: Some(policy), ..self }
    }

    /// How soon the background writer flushes records that nobody else has. The default is 200 ms.
    /// With `None`, the log is synced only on request and at the end of a segment.
    pub fn flush_interval(self, interval: Option<Duration>) -> Self {
        Self { flush_interval: interval, ..self }
    }

    /// Whether a missing folder or log is created, as it is by default. If not, opening creates
    /// nothing and fails with an [`Error::Io`] of kind `NotFound`, so that a wrong path or a disk that
    /// is not mounted is not taken for an empty log.
    pub fn create(self, create: bool) -> Self {
        Self { create, ..self }
    }

    /// Whether the files' group may read the log, for a follower that runs as another user. By default a
    /// new log's files have mode 0600. With this they have 0640, and opening lets the group read the folder
    /// and the log's existing files, whatever the umask. Later files follow the log's owner and mode, so
    /// leaving it out then takes no access away.
    pub fn group_readable(self, group_readable: bool) -> Self {
        Self { group_readable, ..self }
    }

    /// Whether the log's writes and its readers' reads bypass the page cache. Linux only, and off
    /// by default. Opening fails where the file system refuses it.
    pub fn direct_io(self, direct_io: bool) -> Self {
        Self { direct_io, ..self }
    }

    /// How many bytes behind the end of the log a [`Pin`](crate::Pin) can hold removal back, like
    /// `max_slot_wal_keep_size`. The default is no limit.
    pub fn max_pinned(self, bytes: u64) -> Self {
        Self { max_pinned: bytes, ..self }
    }

    /// How many old segments [`Wal::remove_before`] keeps ready for reuse. The default is 4.
    pub fn spare_segments(self, segments: u32) -> Self {
        Self { spare_segments: segments, ..self }
    }

    /// How many files [`Wal::read_at`] keeps open between calls. The default is 32. Opening one costs as
    /// much as the rest of a read, so allow one for each segment that is read often.
    pub fn point_read_files(self, files: usize) -> Self {
        Self { point_read_files: files, ..self }
    }

    /// Opens the log in `folder`, as [`Wal::open`] does.
    pub fn open(&self, folder: impl AsRef<Path>) -> Result<Wal> {
        if !BUFFERS.contains(&self.buffers) {
            let (least, most) = BUFFERS.into_inner();
            return Err(Error::Invalid(format!(
                "the ring must have {least} to {most} pages, not {}",
                self.buffers
            )));
        }
        if let Some(size) = self.segment_size {
            check_segment_size(PAGE_SIZE as u64, size)?;
        }
        let config = Config {
            page: PAGE_SIZE as u64,
            segment: self.segment_size,
            version: self.version,
            system_id: clock::new_system_id(),
            now: clock::now(),
            slots: self.buffers,
            locks: INSERTION_LOCKS,
            max_pinned: self.max_pinned,
            spare_segments: self.spare_segments.into(),
        };
        let prepare_ahead = self.prepare_ahead.unwrap_or(PrepareAhead::Pages((self.buffers / 8).min(128)));
        Wal::start(
            folder.as_ref(),
            FolderOptions {
                create: self.create,
                direct_io: self.direct_io,
                group_readable: self.group_readable,
                point_read_files: self.point_read_files,
            },
            config,
            Settings { prepare_ahead, flush_interval: self.flush_interval },
        )
    }
}
