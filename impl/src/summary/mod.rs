//! WAL summaries: which blocks of which relation forks a stretch of log changes.

mod file;
mod rules;
mod summarizer;

use std::collections::{BTreeMap, BTreeSet};

pub use summarizer::Summarizer;

use crate::{Error, Fork, Lsn, Record, Relation, Result};

/// The changes of the records that start in `start..end`, by the rules of PostgreSQL 18's summarizer.
///
/// ```
/// # let folder = walbuf::Folder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18"))?;
/// let mut summary = walbuf::Summary::new(folder.info().timeline, folder.info().oldest);
/// let mut records = folder.records(..)?;
/// while let Some(record) = records.read()? {
///     summary.add(&record)?;
/// }
/// for (relation, fork, changes) in summary.forks() {
///     println!("{relation} {fork}: {} blocks", changes.blocks().count());
/// }
/// # Ok::<(), walbuf::Error>(())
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
}

/// What happened to one fork of one relation.
///
/// ```
/// let untouched = walbuf::ForkChanges::default();
/// assert_eq!((untouched.limit(), untouched.blocks().count()), (None, 0));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ForkChanges {
    limit: Option<u32>,
    blocks: BTreeSet<u32>,
}

impl ForkChanges {
    /// The shortest that the fork has been, in blocks, if it was created, truncated or dropped.
    /// Every block from there on counts as changed.
    ///
    /// ```
    /// assert_eq!(walbuf::ForkChanges::default().limit(), None);
    /// ```
    pub fn limit(&self) -> Option<u32> {
        self.limit
    }

    /// The changed blocks, in rising order.
    ///
    /// ```
    /// assert_eq!(walbuf::ForkChanges::default().blocks().next(), None);
    /// ```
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
    ///
    /// ```
    /// assert_eq!(walbuf::Summary::new(1, walbuf::Lsn(0x100_0028)).forks().count(), 0);
    /// ```
    pub fn new(timeline: u32, start: Lsn) -> Self {
        Self { timeline, start, end: start, forks: BTreeMap::new() }
    }

    /// Takes in the next record. It fails, changing nothing, if a record that creates, truncates or
    /// drops something is too short to say what.
    ///
    /// ```
    /// # let mut records = walbuf::Folder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18"))?.records(..)?;
    /// let record = records.read()?.unwrap();
    /// let mut summary = walbuf::Summary::new(1, record.span.start.into());
    /// summary.add(&record)?;
    /// assert_eq!(summary.end, record.span.end.into());
    /// # Ok::<(), walbuf::Error>(())
    /// ```
    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        let limits = rules::limits(record).ok_or_else(|| {
            Error::Invalid(format!(
                "the {} record at {} is malformed, so it cannot be summarized",
                record.rmgr, record.span.start
            ))
        })?;
        for (relation, fork, limit) in limits {
            self.forks.entry((relation, fork)).or_default().truncate(limit);
        }
        // The free space map is not fully logged, so a backup always takes all of it.
        for block in record.blocks().filter(|block| block.fork != Fork::FreeSpaceMap) {
            self.forks.entry((block.relation, block.fork)).or_default().blocks.insert(block.number);
        }
        self.end = record.span.end.into();
        Ok(())
    }

    /// Each fork that changed, in the order of `pg_walsummary`. Relation number 0 stands for a whole
    /// database that was created or dropped.
    ///
    /// ```
    /// # let summary = walbuf::Summary::new(1, walbuf::Lsn(0));
    /// let blocks: usize = summary.forks().map(|(_, _, changes)| changes.blocks().count()).sum();
    /// ```
    pub fn forks(&self) -> impl Iterator<Item = (Relation, Fork, &ForkChanges)> {
        self.forks.iter().map(|(&(relation, fork), changes)| (relation, fork, changes))
    }
}
