//! Reading WAL without opening it for writing: ours, or PostgreSQL's.

mod follower;
mod records;
mod removal;
mod witness;

use std::fmt;
use std::ops::{Bound, Range};
use std::path::Path;
use std::sync::Arc;

pub use follower::Follower;
pub use records::Records;

use crate::catalog::{self, Catalog, Selection};
use crate::disk::{Disk, OsDisk};
use crate::format::Identity;
use crate::{Error, Lsn, LsnRange, PAGE_SIZE, Result, Version};

/// How often a folder that keeps changing is listed before it is taken to hold no WAL.
const MAX_LISTINGS: usize = 16;

/// The WAL in a folder, a PostgreSQL data directory or a single segment file. It takes no lock and
/// changes nothing, so the log's writer may be at work meanwhile. It holds the folder open, and stays in
/// that folder if it is renamed.
///
/// ```
/// # let path = tempfile::tempdir()?;
/// # walbuf::Wal::open(&path)?.append(b"hello")?;
/// let folder = walbuf::Folder::open(&path)?;
/// let mut records = folder.records(..)?;
/// while let Some(record) = records.read()? {
///     println!("{} {}", record.span.start, record.rmgr);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Folder {
    disk: Arc<OsDisk>,
    /// What was asked for.
    selection: Selection,
    catalog: Arc<Catalog>,
}

/// What a log's segments say about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogInfo {
    /// The format's version.
    pub version: Version,
    /// The number that tells one cluster's WAL from another's.
    pub system_id: u64,
    /// The timeline that is followed. Older WAL may lie on its ancestors.
    pub timeline: u32,
    /// The size of a segment file in bytes.
    pub segment_size: u64,
    /// The start of the oldest segment.
    pub oldest: Lsn,
    /// The end of the newest segment that holds WAL. The WAL itself ends at or before it.
    pub limit: Lsn,
}

impl LogInfo {
    pub(crate) fn new(log: &Identity, oldest: u64, limit: u64) -> Self {
        Self {
            version: log.version,
            system_id: log.system_id,
            timeline: log.timeline,
            segment_size: log.layout.segment,
            oldest: Lsn(oldest),
            limit: Lsn(limit),
        }
    }
}

impl Folder {
    /// Lists the segments at `path`, following the history to the newest timeline.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::select(path.as_ref(), None)
    }

    /// As [`Folder::open`], but follows the history to `timeline`.
    pub fn open_timeline(path: impl AsRef<Path>, timeline: u32) -> Result<Self> {
        Self::select(path.as_ref(), Some(timeline))
    }

    fn select(path: &Path, timeline: Option<u32>) -> Result<Self> {
        let mut path = std::path::absolute(path).map_err(|cause| Error::io("find", path, cause))?;
        if path.join("pg_wal").is_dir() {
            path.push("pg_wal");
        }
        let is_folder = path.metadata().map_err(|cause| Error::io("open", &path, cause))?.is_dir();
        let mut file = None;
        if !is_folder {
            file = path.file_name().map(|name| name.to_string_lossy().into_owned());
            path.pop();
        }
        let disk = OsDisk::hold(path, false)?;
        let selection = Selection { timeline, file, subfolders: true, first: None };
        let Some(catalog) = list(&disk, &selection)? else {
            let problem = "no WAL segments here, nor in two levels of subfolders; name a pg_wal folder, a data directory or one segment file";
            return Err(Error::unusable(disk.folder(), problem));
        };
        Ok(Self { disk: Arc::new(disk), selection, catalog: Arc::new(catalog) })
    }

    /// The same log along the same timeline as it is now, unless it is gone.
    fn list_again(&self) -> Option<Self> {
        let selection =
            Selection { timeline: Some(self.catalog.identity.timeline), ..self.selection.clone() };
        let catalog = list(&self.disk, &selection).ok()??;
        (catalog.identity == self.catalog.identity)
            .then(|| Self { catalog: Arc::new(catalog), ..self.clone() })
    }

    /// The log's version, sizes and extent when the folder was opened.
    pub fn info(&self) -> LogInfo {
        let Catalog { identity, oldest, newest, .. } = &*self.catalog;
        let limit = newest.map_or(*oldest, |newest| newest + 1);
        LogInfo::new(identity, oldest * identity.layout.segment, limit * identity.layout.segment)
    }

    /// Where a walbuf log should start, if its oldest segments have vanished although it never gave them
    /// up. The records from there to [`LogInfo::oldest`] are lost.
    pub fn missing_from(&self) -> Option<Lsn> {
        self.catalog.missing_from()?;
        // A writer records a removal first, but perhaps after the listing had read the control file.
        let now = catalog::read_control(&*self.disk, PAGE_SIZE as u64).ok()??;
        Some(Lsn(now.oldest)).filter(|&kept_from| kept_from < self.info().oldest)
    }

    /// The timeline on which the WAL at `lsn` was written: the one that is followed, or an ancestor.
    /// It is `None` where only the timeline's history file could tell, and the folder lacks that.
    pub fn timeline_at(&self, lsn: Lsn) -> Option<u32> {
        self.catalog.timelines.at(lsn.0)
    }

    /// Reads the records that start in `range`. A start below the oldest segment is
    /// [`Error::Removed`], except that `Lsn(0)` means the oldest.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// let spans = walbuf::Wal::open(&dir)?.append_batch(["one", "two"])?;
    /// let mut records = walbuf::Folder::open(&dir)?.records(spans[0].end..)?;
    /// assert_eq!(records.read()?.unwrap().span, spans[1]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn records(&self, range: impl LsnRange) -> Result<Records> {
        Ok(Records::new(self.clone(), self.positions(&range)?))
    }

    /// As [`Folder::records`], but goes on as the log grows, until the end of `range`.
    pub fn follow(&self, range: impl LsnRange) -> Result<Follower> {
        Ok(Follower::new(self.clone(), self.positions(&range)?))
    }

    fn positions(&self, range: &impl LsnRange) -> Result<Range<u64>> {
        let (start, end) = range.lsn_bounds();
        let LogInfo { oldest, limit, .. } = self.info();
        let from = match start {
            Bound::Unbounded | Bound::Included(Lsn(0)) => {
                self.catalog.check_start()?;
                oldest.0
            }
            Bound::Included(from) => from.0,
            Bound::Excluded(after) => after.0.saturating_add(1),
        };
        let until = match end {
            Bound::Unbounded => u64::MAX,
            Bound::Included(last) => last.0.saturating_add(1),
            Bound::Excluded(until) => until.0,
        };
        if from < oldest.0 {
            return Err(Error::Removed { lsn: Lsn(from), oldest });
        }
        if from > limit.0 + self.catalog.identity.layout.long_header {
            return Err(Error::BeyondEnd { lsn: Lsn(from), end: limit });
        }
        Ok(from..until)
    }
}

impl fmt::Debug for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Folder")
            .field("path", &self.disk.folder())
            .field("info", &self.info())
            .finish_non_exhaustive()
    }
}

/// A writer can retire every segment that was listed before their headers are read. So a listing
/// without WAL counts only once the folder's names stand still.
fn list(disk: &OsDisk, selection: &Selection) -> Result<Option<Catalog>> {
    let scan = || Catalog::scan(disk, PAGE_SIZE as u64, selection);
    let mut found = scan();
    let mut names_before = None;
    for _ in 1..MAX_LISTINGS {
        let has_wal = matches!(&found, Ok(Some(catalog)) if catalog.newest.is_some());
        if has_wal || selection.file.is_some() {
            break;
        }
        let names = disk.list().ok();
        if names == names_before {
            break;
        }
        names_before = names;
        found = scan();
    }
    found
}
