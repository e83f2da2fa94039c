//! Taking a real folder for writing.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crate::disk::Process;
use crate::{Error, Result};

/// Keeps other writers out of a folder until it is dropped.
pub struct FolderLock {
    folder: File,
    /// The process that took the lock. A forked child shares the lock, and must leave it alone.
    process: Process,
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Closing the file is not enough while a forked child still holds a copy of it.
        if self.process.is_current() {
            let _ = self.folder.unlock();
        }
    }
}

/// Creates the folder durably if need be, and locks it.
/// The returned path stays right when the process changes its directory.
pub fn claim(folder: &Path) -> Result<(PathBuf, FolderLock)> {
    let path = std::path::absolute(folder).map_err(|cause| Error::io("find", folder, cause))?;
    refuse_postgres(&path)?;
    if path.exists() && !path.is_dir() {
        return Err(Error::unusable(path, "this is a file; a log needs a folder"));
    }
    let missing = path.ancestors().take_while(|folder| !folder.exists()).count();
    fs::create_dir_all(&path).map_err(|cause| Error::io("create", &path, cause))?;
    let file = File::open(&path).map_err(|cause| Error::io("open", &path, cause))?;
    let lock = match file.try_lock() {
        Ok(()) => FolderLock { folder: file, process: Process::current() },
        Err(TryLockError::WouldBlock) => return Err(Error::Locked { path }),
        Err(TryLockError::Error(cause)) => return Err(Error::io("lock", &path, cause)),
    };
    // The folder's own name is synced even if it exists: its maker may have died before doing so.
    for (depth, parent) in path.ancestors().skip(1).take(missing.max(1)).enumerate() {
        match File::open(parent).and_then(|parent| parent.sync_all()) {
            Err(cause) if depth < missing => return Err(Error::io("sync", parent, cause)),
            // The parent of an existing folder need not be ours to read.
            _ => {}
        }
    }
    Ok((path, lock))
}

/// A server would take our records for its own. `archive_status` gives away a `pg_wal` that lies
/// outside its data directory, behind a link.
fn refuse_postgres(path: &Path) -> Result<()> {
    let resolved = path.ancestors().find_map(|folder| folder.canonicalize().ok()).unwrap_or_default();
    let data_directory =
        path.ancestors().chain(resolved.ancestors()).find(|folder| folder.join("PG_VERSION").is_file());
    let sign = match data_directory {
        Some(folder) => format!("the data directory {}", folder.display()),
        None if path.join("archive_status").is_dir() => {
            "a data directory, as its archive_status shows".into()
        }
        None => return Ok(()),
    };
    Err(Error::unusable(
        path,
        format!("this folder belongs to PostgreSQL ({sign}); write to a folder of its own"),
    ))
}
