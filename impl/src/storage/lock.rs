//! Taking a real folder for writing.
//!
//! The lock is `flock` on the folder. Such a lock lasts while any copy of its descriptor does, and a fork
//! copies the descriptors of the thread that calls it. So a thread of its own holds the lock, in a table
//! of descriptors that it shares with no other, and the lock ends with the process whatever children live on.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use crate::disk::{Directory, Disk, OsDisk, Process};
use crate::{Error, Result};

/// Keeps other writers out of a folder until it is dropped.
pub struct FolderLock {
    /// The thread that holds the lock, and what tells it to let go.
    holder: Option<(JoinHandle<()>, SyncSender<()>)>,
    /// The process that has that thread.
    process: Process,
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        match self.holder.take() {
            Some((thread, let_go)) if self.process.is_current() => {
                drop(let_go);
                let _ = thread.join();
            }
            inherited => std::mem::forget(inherited),
        }
    }
}

/// Creates the folder durably if need be, holds it open and locks it.
pub fn claim(folder: &Path, direct_io: bool) -> Result<(OsDisk, FolderLock)> {
    let path = std::path::absolute(folder).map_err(|cause| Error::io("find", folder, cause))?;
    refuse_postgres(&path)?;
    if path.exists() && !path.is_dir() {
        return Err(Error::unusable(path, "this is a file; a log needs a folder"));
    }
    let missing = path.ancestors().take_while(|folder| !folder.exists()).count();
    fs::create_dir_all(&path).map_err(|cause| Error::io("create", &path, cause))?;
    let disk = OsDisk::hold(path.clone(), direct_io)?;
    let lock = lock(&disk)?;
    // The folder's own name is synced even if it exists: its maker may have died before doing so.
    for (depth, parent) in path.ancestors().skip(1).take(missing.max(1)).enumerate() {
        match File::open(parent).and_then(|parent| parent.sync_all()) {
            Err(cause) if depth < missing => return Err(Error::io("sync", parent, cause)),
            // The parent of an existing folder need not be ours to read.
            _ => {}
        }
    }
    Ok((disk, lock))
}

fn lock(disk: &OsDisk) -> Result<FolderLock> {
    let path = disk.folder();
    // The disk outlives this copy, which the thread drops before it answers.
    let directory = Arc::clone(&disk.directory);
    let (answer, answered) = mpsc::sync_channel(1);
    let (let_go, released) = mpsc::sync_channel(0);
    let hold = move || {
        let locked = lock_in_own_table(&directory);
        drop(directory);
        match locked {
            Ok(folder) => {
                let _ = answer.send(Ok(()));
                let _ = released.recv();
                // Where the table is shared, a forked child may still have a copy of the descriptor.
                let _ = folder.unlock();
            }
            Err(error) => _ = answer.send(Err(error)),
        }
    };
    let spawned = thread::Builder::new().name("walbuf-lock".into()).spawn(hold);
    let thread = spawned.map_err(|cause| Error::io("start a thread for", path, cause))?;
    let lock = FolderLock { holder: Some((thread, let_go)), process: Process::current() };
    match answered.recv().expect("the thread answers") {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err(Error::Locked { path: path.into() }),
        Err(TryLockError::Error(cause)) => Err(Error::io("lock", path, cause)),
    }
}

fn lock_in_own_table(directory: &Directory) -> Result<File, TryLockError> {
    #[cfg(target_os = "linux")]
    leave_shared_table(&directory.handle);
    let folder = directory.open_again().map_err(TryLockError::Error)?;
    folder.try_lock()?;
    Ok(folder)
}

/// Gives this thread a table of descriptors that holds only `kept`. Before Linux 5.9 it keeps the shared one.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn leave_shared_table(kept: &File) {
    let kept = std::os::fd::AsRawFd::as_raw_fd(kept) as libc::c_uint;
    let mut signals = std::mem::MaybeUninit::uninit();
    // SAFETY: `sigfillset` fills `signals` before it is read. Descriptors are closed only in the new
    // table, so every other thread keeps them. This thread uses none of them: its caller touches only
    // `kept` and what it opens later, and with all signals blocked no handler runs here.
    unsafe {
        libc::sigfillset(signals.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), std::ptr::null_mut());
        let has_left =
            libc::syscall(libc::SYS_close_range, kept + 1, libc::c_uint::MAX, libc::CLOSE_RANGE_UNSHARE) == 0;
        if has_left && kept > 0 {
            libc::syscall(libc::SYS_close_range, 0, kept - 1, 0);
        }
    }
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
