//! What can go wrong.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Flaw, Lsn};

/// A result with this crate's [`Error`].
///
/// ```
/// fn commit(wal: &walbuf::Wal, bytes: &[u8]) -> walbuf::Result<()> {
///     wal.flush(wal.append(bytes)?.end)
/// }
/// # commit(&walbuf::Wal::open(&tempfile::tempdir()?)?, b"hello")?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Each message is complete: it includes its cause.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// let wal = walbuf::Wal::open(&dir)?;
/// assert!(matches!(walbuf::Wal::open(&dir), Err(walbuf::Error::Locked { .. })));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A call to the operating system failed.
    #[error("cannot {action} {}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was tried, such as "sync".
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The system's answer.
        cause: Arc<io::Error>,
    },
    /// The log was closed.
    #[error("the log is closed")]
    Closed,
    /// A write, a sync or an append failed, so nothing more can be acknowledged.
    #[error("the log has stopped and must be reopened: {cause}")]
    #[non_exhaustive]
    Poisoned {
        /// The first failure.
        cause: Arc<Error>,
    },
    /// An append panicked after reserving its space. Seen as the cause of [`Error::Poisoned`].
    #[error("an append was abandoned halfway")]
    Abandoned,
    /// A thread panicked while it was writing or syncing the log. Seen as the cause of [`Error::Poisoned`].
    #[error("a thread panicked while writing the log")]
    Panicked,
    /// The position lies in a segment that was removed or recycled.
    #[error("the WAL at {lsn} has been removed; the log now starts at {oldest}")]
    #[non_exhaustive]
    Removed {
        /// The position asked for.
        lsn: Lsn,
        /// The oldest position still kept.
        oldest: Lsn,
    },
    /// The position lies beyond everything appended.
    #[error("{lsn} is beyond the end of the log, {end}")]
    #[non_exhaustive]
    BeyondEnd {
        /// The position asked for.
        lsn: Lsn,
        /// The end of the log.
        end: Lsn,
    },
    /// No record starts at the position.
    #[error("no record starts at {lsn}")]
    #[non_exhaustive]
    NotARecord {
        /// The position asked for.
        lsn: Lsn,
    },
    /// The log that a [`Follower`](crate::Follower) was reading is not the one in its folder any more.
    /// Positions that it has passed may hold other records, so it cannot go on.
    #[error("the log in {} {what}, so what was read from it may no longer be in it; start again", path.display())]
    #[non_exhaustive]
    Diverged {
        /// The folder.
        path: PathBuf,
        /// What has happened to it, such as "has been repaired".
        what: &'static str,
    },
    /// The log is damaged in a way that a crash cannot explain.
    #[error("damaged WAL at {lsn} in {}: {flaw}{}", path.display(), remedy(path, *lsn, *durable))]
    #[non_exhaustive]
    Damaged {
        /// The segment file.
        path: PathBuf,
        /// The record or page that fails.
        lsn: Lsn,
        /// The check that it fails.
        flaw: Flaw,
        /// How far the log's control file says that it was durable. It is `None` for a folder
        /// without that file, and for a reader of an open log.
        durable: Option<Lsn>,
    },
    /// Another writer has the folder open.
    #[error("{} is in use by another writer", path.display())]
    #[non_exhaustive]
    Locked {
        /// The folder.
        path: PathBuf,
    },
    /// The folder or file is not WAL that this call can use.
    #[error("{}: {problem}", path.display())]
    #[non_exhaustive]
    Unusable {
        /// The folder or file.
        path: PathBuf,
        /// The cause and the remedy.
        problem: String,
    },
    /// An option or a record breaks a limit or a rule of the format. Nothing was changed.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    pub(crate) fn io(action: &'static str, path: impl Into<PathBuf>, cause: io::Error) -> Self {
        Self::Io { action, path: path.into(), cause: Arc::new(cause) }
    }

    pub(crate) fn unusable(path: impl Into<PathBuf>, problem: impl Into<String>) -> Self {
        Self::Unusable { path: path.into(), problem: problem.into() }
    }

    pub(crate) fn no_memory_for_record(start: crate::StartLsn, len: usize) -> Self {
        Self::Invalid(format!("no memory for the record at {start}, which has {len} bytes"))
    }

    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if cause.kind() == io::ErrorKind::NotFound)
    }

    /// Whether the disk, or the user's share of it, is full.
    pub(crate) fn is_full(&self) -> bool {
        use io::ErrorKind::{QuotaExceeded, StorageFull};
        matches!(self, Self::Io { cause, .. } if matches!(cause.kind(), StorageFull | QuotaExceeded))
    }

    /// Whether the device has failed the call, as it does at a bad sector.
    pub(crate) fn is_device_error(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if cause.raw_os_error() == Some(libc::EIO))
    }

    /// Whether a write or a sync has failed.
    pub(crate) fn is_failed_write(&self) -> bool {
        matches!(self, Self::Io { action: "write" | "extend" | "sync", .. })
    }

    /// Whether the process or the system has no file descriptor left.
    pub(crate) fn lacks_descriptors(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if lacks_descriptors(cause))
    }
}

pub(crate) fn lacks_descriptors(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
}

/// The message stays whole, and [`io::Error::downcast`] gives the error back. A failed call to the
/// operating system keeps its kind, also as the cause of a poisoned log.
///
/// ```
/// fn commit(wal: &walbuf::Wal, bytes: &[u8]) -> std::io::Result<()> {
///     Ok(wal.flush(wal.append(bytes)?.end)?)
/// }
/// ```
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::new(io_kind(&error), error)
    }
}

fn io_kind(error: &Error) -> io::ErrorKind {
    use io::ErrorKind::{BrokenPipe, Interrupted, InvalidData, InvalidInput, NotFound, Other, ResourceBusy};
    match error {
        Error::Io { cause, .. } => cause.kind(),
        // Callers of `io::Read` retry this kind, and a poisoned log would answer the same for ever.
        Error::Poisoned { cause } if io_kind(cause) == Interrupted => Other,
        Error::Poisoned { cause } => io_kind(cause),
        Error::Closed => BrokenPipe,
        Error::Removed { .. } => NotFound,
        Error::Locked { .. } => ResourceBusy,
        Error::BeyondEnd { .. } | Error::NotARecord { .. } | Error::Invalid(_) => InvalidInput,
        Error::Damaged { .. } | Error::Diverged { .. } | Error::Unusable { .. } => InvalidData,
        Error::Abandoned | Error::Panicked => Other,
    }
}

/// What is at stake in a damaged log of ours, and what to do about it.
fn remedy(file: &Path, lsn: Lsn, durable: Option<Lsn>) -> String {
    let Some(durable) = durable else { return String::new() };
    let stake = if lsn < durable {
        format!("so {} bytes from here on are at stake", durable.0 - lsn.0)
    } else {
        "which is before the damage, as in a copy that was made while the log was in use".into()
    };
    let folder = file.parent().unwrap_or(file).display();
    format!(
        "; the log is known to have been durable up to {durable}, {stake}; restore the file from a backup, \
         or run `walbuf repair --dry-run {folder}`, which says what a repair would cut, and whether \
         deleting this segment and the older ones would keep more"
    )
}
