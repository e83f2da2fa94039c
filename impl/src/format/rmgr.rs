//! Resource managers.

use std::fmt;

use super::Version;

const NAMES: [&str; 22] = [
    "XLOG",
    "Transaction",
    "Storage",
    "CLOG",
    "Database",
    "Tablespace",
    "MultiXact",
    "RelMap",
    "Standby",
    "Heap2",
    "Heap",
    "Btree",
    "Hash",
    "Gin",
    "Gist",
    "Sequence",
    "SPGist",
    "BRIN",
    "CommitTs",
    "ReplicationOrigin",
    "Generic",
    "LogicalMessage",
];

/// The subsystem that a record belongs to: `xl_rmid`. It prints as `pg_waldump` does.
///
/// PostgreSQL owns 0 to 21. From version 15 on, 128 to 255 are free for your own records.
///
/// ```
/// assert_eq!(walbuf::Rmgr::HEAP.to_string(), "Heap");
/// assert_eq!(walbuf::Rmgr(128).to_string(), "custom128");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rmgr(pub u8);

impl Rmgr {
    /// Checkpoints, segment switches and page images.
    pub const XLOG: Self = Self(0);
    /// Commits and aborts.
    pub const TRANSACTION: Self = Self(1);
    /// Creation and truncation of relation files.
    pub const STORAGE: Self = Self(2);
    /// Creation and removal of databases.
    pub const DATABASE: Self = Self(4);
    /// Table rows.
    pub const HEAP: Self = Self(10);
    /// Page changes by extensions.
    pub const GENERIC: Self = Self(20);
    /// Logical messages.
    pub const LOGICAL_MESSAGE: Self = Self(21);

    #[inline]
    pub(crate) fn exists_in(self, version: Version) -> bool {
        usize::from(self.0) < NAMES.len() || (self.0 >= 128 && version.is_15_or_later())
    }
}

impl fmt::Display for Rmgr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NAMES.get(usize::from(self.0)) {
            Some(name) => f.pad(name),
            None => f.pad(&format!("custom{:03}", self.0)),
        }
    }
}
