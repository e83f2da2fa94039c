//! The real host: a [`Wal`], and files of the operating system.

#[cfg(target_os = "linux")]
mod uring;

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::OFlags;
use rustix::io::Errno;

use super::IoMethod;
use super::cache::{EndedRead, Host, Transfer};
use crate::disk::{Disk, OsDisk, direct_flag};
use crate::sys::Std;
use crate::{EndLsn, Error, Mark, Result, Wal};

pub struct OsHost {
    /// The log that pages wait for.
    pub wal: Arc<Wal>,
    /// Whether the data files bypass the page cache.
    direct: bool,
    /// The kernel's queues, under [`IoMethod::IoUring`].
    #[cfg(target_os = "linux")]
    uring: Option<uring::Uring>,
}

pub struct HostFile {
    pub file: File,
    pub path: PathBuf,
}

impl OsHost {
    pub fn new(wal: Arc<Wal>, method: IoMethod, direct: bool) -> Result<Self> {
        if cfg!(not(target_os = "linux")) && (direct || method == IoMethod::IoUring) {
            return Err(Error::Invalid("direct I/O and io_uring need Linux; turn them off".into()));
        }
        Ok(Self {
            wal,
            direct,
            #[cfg(target_os = "linux")]
            uring: if method == IoMethod::IoUring { Some(uring::Uring::new()?) } else { None },
        })
    }

    /// Opens or creates a file, and returns it with its length in bytes.
    pub fn open(&self, folder: &OsDisk, name: &str) -> Result<(HostFile, u64)> {
        let (directory, path) = (&folder.directory, folder.folder().join(name));
        let open = || {
            let flags = if self.direct { OFlags::RDWR | direct_flag()? } else { OFlags::RDWR };
            match directory.open_file(name, flags) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    directory.create_file(name, flags, directory.private()?, false)
                }
                opened => opened,
            }
        };
        match open().and_then(|file| Ok((file.metadata()?.len(), file))) {
            Ok((len, file)) => Ok((HostFile { file, path }, len)),
            Err(cause) if self.direct && Errno::from_io_error(&cause) == Some(Errno::INVAL) => {
                Err(Error::unusable(path, "this file system refuses direct I/O; turn it off"))
            }
            Err(cause) => Err(Error::io("open", path, cause)),
        }
    }
}

impl Host for OsHost {
    type Sys = Std;
    type File = HostFile;

    fn flushed(&self) -> EndLsn {
        EndLsn(self.wal.log.ring.mark(Mark::Flushed))
    }

    fn flush(&self, upto: EndLsn) -> Result<()> {
        self.wal.flush(upto)
    }

    fn path(file: &HostFile) -> &Path {
        &file.path
    }

    fn read(&self, file: &HostFile, offset: u64, dst: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        Ok(rustix::io::preadv(&file.file, dst, offset)?)
    }

    fn write(&self, file: &HostFile, offset: u64, src: &[IoSlice<'_>]) -> io::Result<usize> {
        Ok(rustix::io::pwritev(&file.file, src, offset)?)
    }

    #[cfg(target_os = "linux")]
    fn advise(&self, transfer: &Transfer<Self>) {
        if !self.direct {
            let len = std::num::NonZero::new(transfer.size() as u64);
            // It is a hint, so its result does not matter.
            let _ =
                rustix::fs::fadvise(&transfer.file.file, transfer.offset, len, rustix::fs::Advice::WillNeed);
        }
    }

    fn submit(&self, transfer: Transfer<Self>) -> Result<(), Transfer<Self>> {
        #[cfg(target_os = "linux")]
        if let Some(uring) = &self.uring {
            return uring.submit(transfer);
        }
        Err(transfer)
    }

    fn reap(&self) -> io::Result<Vec<EndedRead<Self>>> {
        #[cfg(target_os = "linux")]
        if let Some(uring) = &self.uring {
            return uring.reap();
        }
        Err(io::ErrorKind::Unsupported.into())
    }
}
