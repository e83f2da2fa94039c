//! What tells a follower that its folder has changed: the control file, and the folder's names.

use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use super::Folder;
use crate::catalog::read_control;
use crate::disk::Disk;
use crate::format::{CONTROL_FILE, Control};
use crate::{Error, PAGE_SIZE, Result};

/// A read of the control file can meet its update halfway. It is tried again this often, so far apart.
const CONTROL_TRIES: usize = 100;
const CONTROL_PAUSE: Duration = Duration::from_millis(2);

/// What a follower knows of its folder's control file.
#[derive(Clone, Copy)]
pub enum Witness {
    /// There is none: the log is PostgreSQL's, or an older walbuf's.
    Absent,
    /// It is torn, so nothing is known to be durable until a writer replaces it.
    Torn,
    /// What it said last.
    Sound(Control),
}

impl Witness {
    pub fn of(folder: &Folder) -> Self {
        folder.catalog.control.map_or(Self::Absent, Self::Sound)
    }

    /// The position below which the log's bytes are final, if the folder says.
    pub fn durable(self) -> Option<u64> {
        match self {
            Self::Absent => None,
            Self::Torn => Some(0),
            Self::Sound(control) => Some(control.durable),
        }
    }

    /// Reads the file again. A repair counts itself there before it changes a segment, so passing
    /// this *after* a read of the log shows that the read was of the same log.
    pub fn refresh(&mut self, folder: &Folder) -> Result<()> {
        if folder.file.is_some() {
            return Ok(());
        }
        let exists = || folder.disk.folder().join(CONTROL_FILE).exists();
        let read = || read_control(&*folder.disk, PAGE_SIZE as u64);
        let Self::Sound(before) = *self else {
            *self = match read()? {
                Some(now) if now.identity == folder.catalog.identity => Self::Sound(now),
                None if exists() => Self::Torn,
                _ => Self::Absent,
            };
            return Ok(());
        };
        let mut now = read()?;
        for _ in 1..CONTROL_TRIES {
            if now.is_some() || !exists() {
                break;
            }
            std::thread::sleep(CONTROL_PAUSE);
            now = read()?;
        }
        let what = match now {
            None => "has lost its control file",
            Some(now) if now.identity != before.identity => "has been replaced by another",
            Some(now) if now.repairs != before.repairs => "has been repaired",
            Some(now) if now.durable < before.durable => "has become shorter",
            Some(now) => {
                *self = Self::Sound(now);
                return Ok(());
            }
        };
        Err(folder.diverged(what))
    }
}

/// A folder's names. While they stay the same, a listing of it stays good.
#[derive(PartialEq, Eq)]
pub struct Names {
    names: Vec<String>,
    /// The folder's last change, in seconds and nanoseconds. It shows files that were replaced under
    /// the same names, but is too coarse to show every change.
    changed: (i64, i64),
}

impl Names {
    pub fn of(folder: &Folder) -> Result<Self> {
        let failed = |cause| Error::io("list", folder.disk.folder(), cause);
        let metadata = folder.disk.folder().metadata().map_err(failed)?;
        Ok(Self {
            names: folder.disk.list().map_err(failed)?,
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        })
    }
}

impl Folder {
    pub(super) fn diverged(&self, what: &'static str) -> Error {
        Error::Diverged { path: self.disk.folder().into(), what }
    }
}
