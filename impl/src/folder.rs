//! Reading WAL without opening it for writing: ours, or PostgreSQL's.

use std::ops::{Bound, RangeBounds};
use std::path::Path;
use std::sync::Arc;

use crate::catalog::{Catalog, Scan, Selection};
use crate::disk::{Disk, OsDisk};
use crate::storage::written_extent;
use crate::{Error, Flaw, Lsn, PAGE_SIZE, Record, Result, Version};

/// The WAL in a folder, a PostgreSQL data directory or a single segment file. It takes no lock and
/// changes nothing.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18");
/// let folder = walbuf::Folder::open(path)?;
/// let mut records = folder.records(..)?;
/// while let Some(record) = records.read()? {
///     println!("{} {}", record.span.start, record.rmgr);
/// }
/// # Ok::<(), walbuf::Error>(())
/// ```
#[derive(Clone)]
pub struct Folder(Arc<(OsDisk, Catalog)>);

/// What a log's segments say about it.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// let info = walbuf::Wal::open(&dir)?.info();
/// assert_eq!((info.timeline, info.segment_size), (1, 16 << 20));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogInfo {
    /// The format's version.
    pub version: Version,
    /// The number that tells one cluster's WAL from another's.
    pub system_id: u64,
    /// The timeline.
    pub timeline: u32,
    /// The size of a segment file in bytes.
    pub segment_size: u64,
    /// The start of the oldest segment.
    pub oldest: Lsn,
    /// The end of the newest segment that holds WAL. The WAL itself ends at or before it.
    pub limit: Lsn,
}

impl LogInfo {
    pub(crate) fn new(log: &crate::format::Identity, oldest: u64, limit: u64) -> Self {
        let (version, system_id, timeline) = (log.version, log.system_id, log.timeline);
        Self {
            version,
            system_id,
            timeline,
            segment_size: log.layout.segment,
            oldest: Lsn(oldest),
            limit: Lsn(limit),
        }
    }
}

impl Folder {
    /// Lists the segments at `path`, following the history to the newest timeline.
    ///
    /// ```
    /// # let empty = tempfile::tempdir()?;
    /// let error = walbuf::Folder::open(&empty).err().unwrap();
    /// assert!(error.to_string().contains("no WAL segments"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::select(path.as_ref(), None)
    }

    /// As [`Folder::open`], but follows the history to `timeline`.
    ///
    /// ```
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18");
    /// assert!(walbuf::Folder::open_timeline(path, 1).is_ok());
    /// assert!(walbuf::Folder::open_timeline(path, 2).is_err());
    /// ```
    pub fn open_timeline(path: impl AsRef<Path>, timeline: u32) -> Result<Self> {
        Self::select(path.as_ref(), Some(timeline))
    }

    fn select(path: &Path, timeline: Option<u32>) -> Result<Self> {
        let path = std::path::absolute(path).map_err(|cause| Error::io("find", path, cause))?;
        let is_folder = path.metadata().map_err(|cause| Error::io("open", &path, cause))?.is_dir();
        let (folder, file) = match path.parent().zip(path.file_name()) {
            Some((parent, name)) if !is_folder => (parent.into(), Some(name.to_string_lossy().into_owned())),
            _ if path.join("pg_wal").is_dir() => (path.join("pg_wal"), None),
            _ => (path, None),
        };
        let disk = OsDisk::new(folder, false);
        let catalog =
            Catalog::scan(&disk, PAGE_SIZE as u64, &Selection { timeline, file })?.ok_or_else(|| {
                let problem =
                    "no WAL segments here; name a pg_wal folder, a data directory or one segment file";
                Error::unusable(disk.folder(), problem)
            })?;
        Ok(Self(Arc::new((disk, catalog))))
    }

    /// The log's version, sizes and extent when the folder was opened.
    ///
    /// ```
    /// # let folder = walbuf::Folder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18"))?;
    /// assert_eq!(folder.info().oldest.to_string(), "0/00900000");
    /// # Ok::<(), walbuf::Error>(())
    /// ```
    pub fn info(&self) -> LogInfo {
        let Catalog { identity, oldest, newest, .. } = &self.0.1;
        let limit = newest.map_or(*oldest, |newest| newest + 1);
        LogInfo::new(identity, oldest * identity.layout.segment, limit * identity.layout.segment)
    }

    /// Reads the records that start in `range`. A start below the oldest segment is
    /// [`Error::Removed`], except that `Lsn(0)` means the oldest.
    ///
    /// ```
    /// # let folder = walbuf::Folder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18"))?;
    /// let mut records = folder.records(walbuf::Lsn(0x90_0030)..)?;
    /// assert_eq!(records.read()?.unwrap().span.start.to_string(), "0/00900048");
    /// # Ok::<(), walbuf::Error>(())
    /// ```
    pub fn records(&self, range: impl RangeBounds<Lsn>) -> Result<Records> {
        let LogInfo { oldest, limit, .. } = self.info();
        let from = match range.start_bound() {
            Bound::Unbounded | Bound::Included(Lsn(0)) => oldest.0,
            Bound::Included(from) => from.0,
            Bound::Excluded(after) => after.0.saturating_add(1),
        };
        let until = match range.end_bound() {
            Bound::Unbounded => u64::MAX,
            Bound::Included(last) => last.0.saturating_add(1),
            Bound::Excluded(until) => until.0,
        };
        if from < oldest.0 {
            return Err(Error::Removed { lsn: Lsn(from), oldest });
        }
        if from > limit.0 + self.0.1.identity.layout.long_header {
            return Err(Error::BeyondEnd { lsn: Lsn(from), end: limit });
        }
        Ok(Records { folder: self.clone(), scan: Scan::new(&self.0.1, from..until) })
    }
}

/// A pass over the records of a [`Folder`].
///
/// ```
/// # let folder = walbuf::Folder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18"))?;
/// let mut records: walbuf::Records = folder.records(..)?;
/// assert!(records.read()?.is_some());
/// # Ok::<(), walbuf::Error>(())
/// ```
pub struct Records {
    folder: Folder,
    scan: Scan<OsDisk>,
}

impl Records {
    /// The next record, or `None` at the end of the range or of the WAL. A flaw before the newest
    /// segment cannot be the end, and is [`Error::Damaged`].
    ///
    /// ```
    /// # let mut records = walbuf::Folder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18"))?.records(..)?;
    /// assert_eq!(records.read()?.unwrap().span.start.to_string(), "0/00900028");
    /// # Ok::<(), walbuf::Error>(())
    /// ```
    #[inline]
    pub fn read(&mut self) -> Result<Option<Record<'_>>> {
        let (disk, catalog) = &*self.folder.0;
        Ok(self.scan.advance(disk, catalog)?.map(|_| self.scan.record()))
    }

    /// Once reading has met the end of the WAL: where that is, and the check that failed there.
    ///
    /// ```
    /// # let mut records = walbuf::Folder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18"))?.records(..)?;
    /// while records.read()?.is_some() {}
    /// assert_eq!(records.end_of_wal(), Some((walbuf::Lsn(0xC0_FDA0), walbuf::Flaw::Length(0))));
    /// # Ok::<(), walbuf::Error>(())
    /// ```
    pub fn end_of_wal(&self) -> Option<(Lsn, Flaw)> {
        self.scan.end
    }

    /// Once reading has met the end of the WAL: how far beyond it pages have been written. Anything
    /// but 0 means a torn write, damage, or a writer that has gone on since.
    ///
    /// ```
    /// # let mut records = walbuf::Folder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18"))?.records(..)?;
    /// while records.read()?.is_some() {}
    /// assert_eq!(records.bytes_beyond_end()?, 0);
    /// # Ok::<(), walbuf::Error>(())
    /// ```
    pub fn bytes_beyond_end(&self) -> Result<u64> {
        let ((disk, catalog), Some((Lsn(end), _))) = (&*self.folder.0, self.scan.end) else { return Ok(0) };
        Ok(written_extent(disk, catalog, end)?.saturating_sub(end))
    }
}
