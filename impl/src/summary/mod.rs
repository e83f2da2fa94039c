//! WAL summaries: which blocks of which relation forks a stretch of log changes.

mod file;
mod rules;
mod summarizer;

use std::collections::{BTreeMap, BTreeSet};

use rules::Limit;
pub use summarizer::Summarizer;

use crate::{Error, Fork, Lsn, Record, Relation, Result, StartLsn, WalLevel};

/// The changes of the records that start in `start..end`, by the rules of PostgreSQL 18's summarizer.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # walbuf::Wal::open(&dir)?.append(b"hello")?;
/// # let folder = walbuf::Folder::open(&dir)?;
/// let mut summary = walbuf::Summary::new(folder.info().timeline, folder.info().oldest);
/// let mut records = folder.records(..)?;
/// while let Some(record) = records.read()? {
///     summary.add(&record)?;
/// }
/// for (relation, fork, changes) in summary.forks() {
///     println!("{relation} {fork}: {} blocks", changes.blocks().count());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    /// The timeline.
    pub timeline: u32,
    /// Where the summarized stretch starts.
    pub start: Lsn,
    /// Where it ends. Each record that is added moves it to that record's end.
    pub end: Lsn,
    forks: BTreeMap<(Relation, Fork), ForkChanges>,
    /// The `wal_level` at `end`, if a record has stated it.
    level: Option<WalLevel>,
    /// The first record that was written under [`WalLevel::Minimal`].
    first_minimal: Option<StartLsn>,
}

/// What happened to one fork of one relation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ForkChanges {
    limit: Option<u32>,
    blocks: BTreeSet<u32>,
}

impl ForkChanges {
    /// The shortest that the fork has been, in blocks, if it was created, truncated or dropped.
    /// Every block from there on counts as changed.
    pub fn limit(&self) -> Option<u32> {
        self.limit
    }

    /// The changed blocks, in rising order.
    pub fn blocks(&self) -> impl Iterator<Item = u32> {
        self.blocks.iter().copied()
    }

    fn truncate(&mut self, limit: u32) {
        if limit < self.limit.unwrap_or(u32::MAX) {
            self.limit = Some(limit);
            self.blocks.split_off(&limit);
        }
    }
}

impl Summary {
    /// A summary of nothing, at `start`.
    pub fn new(timeline: u32, start: Lsn) -> Self {
        Self { timeline, start, end: start, forks: BTreeMap::new(), level: None, first_minimal: None }
    }

    /// Says under which `wal_level` the next records were written, until one [states](Record::wal_level)
    /// another. Use it when the stretch starts between two such records.
    pub fn assume_level(&mut self, level: WalLevel) {
        self.level = Some(level);
    }

    /// A summary of nothing on `timeline`, which starts where this one ends and at the same `wal_level`.
    pub fn next(&self, timeline: u32) -> Self {
        Self { level: self.level, ..Self::new(timeline, self.end) }
    }

    /// Fails if a record was written under `wal_level=minimal`. The server leaves some changes out of
    /// such WAL, so an incremental backup that trusted this summary would lose them.
    pub fn check_complete(&self) -> Result<()> {
        match self.first_minimal {
            Some(start) => Err(Error::Invalid(format!(
                "the WAL at {start} was written with wal_level=minimal, so its summary can miss changed blocks"
            ))),
            None => Ok(()),
        }
    }

    /// Takes in the next record. It fails, changing nothing, if a record that creates, truncates or
    /// drops something is too short to say what.
    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        let limits = rules::limits(record).ok_or_else(|| {
            Error::Invalid(format!(
                "the {} record at {} is malformed, so it cannot be summarized",
                record.rmgr, record.span.start
            ))
        })?;
        for Limit { relation, fork, blocks } in limits {
            self.forks.entry((relation, fork)).or_default().truncate(blocks);
        }
        // The free space map is not fully logged, so a backup always takes all of it.
        for block in record.blocks().filter(|block| block.fork != Fork::FreeSpaceMap) {
            self.forks.entry((block.relation, block.fork)).or_default().blocks.insert(block.number);
        }
        if let Some(level) = record.wal_level() {
            self.level = Some(level);
        }
        if self.level == Some(WalLevel::Minimal) && self.first_minimal.is_none() {
            self.first_minimal = Some(record.span.start);
        }
        self.end = record.span.end.into();
        Ok(())
    }

    /// Each fork that changed, in the order of `pg_walsummary`. Relation number 0 stands for a whole
    /// database that was created or dropped.
    pub fn forks(&self) -> impl Iterator<Item = (Relation, Fork, &ForkChanges)> {
        self.forks.iter().map(|(&(relation, fork), changes)| (relation, fork, changes))
    }
}
