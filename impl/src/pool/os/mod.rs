//! The real host: a [`Wal`], and files of the operating system.

#[cfg(target_os = "linux")]
mod uring;

use std::fs::{File, OpenOptions};
use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::IoMethod;
use super::cache::{Ended, Host, Transfer};
use crate::sys::Std;
use crate::{EndLsn, Error, Mark, Result, Wal};

pub struct Os {
    pub wal: Arc<Wal>,
    direct: bool,
    #[cfg(target_os = "linux")]
    uring: Option<uring::Uring>,
}

pub struct OsFile {
    pub file: File,
    pub path: PathBuf,
}

impl Os {
    pub fn new(wal: Arc<Wal>, method: IoMethod, direct: bool) -> Result<Self> {
        if cfg!(not(target_os = "linux")) && (direct || method == IoMethod::IoUring) {
            return Err(Error::Invalid("direct I/O and io_uring need Linux; turn them off".into()));
        }
        Ok(Self {
            wal,
            direct,
            #[cfg(target_os = "linux")]
            uring: (method == IoMethod::IoUring).then(uring::Uring::new).transpose()?,
        })
    }

    /// Opens or creates a file, and returns it with its length in bytes.
    pub fn open(&self, path: PathBuf) -> Result<(OsFile, u64)> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(true).truncate(false).mode(0o600);
        #[cfg(target_os = "linux")]
        options.custom_flags(if self.direct { libc::O_DIRECT } else { 0 });
        match options.open(&path).and_then(|file| Ok((file.metadata()?.len(), file))) {
            Ok((len, file)) => Ok((OsFile { file, path }, len)),
            Err(cause) if self.direct && cause.raw_os_error() == Some(libc::EINVAL) => {
                Err(Error::unusable(path, "this file system refuses direct I/O; turn it off"))
            }
            Err(cause) => Err(Error::io("open", path, cause)),
        }
    }
}

fn count(result: isize) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}

impl Host for Os {
    type Sys = Std;
    type File = OsFile;

    fn flushed(&self) -> EndLsn {
        EndLsn(self.wal.log.ring.mark(Mark::Flushed))
    }

    fn flush(&self, upto: EndLsn) -> Result<()> {
        self.wal.flush(upto)
    }

    fn path(file: &OsFile) -> &Path {
        &file.path
    }

    #[allow(unsafe_code)]
    fn read(&self, file: &OsFile, offset: u64, dst: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        let (fd, offset) = (file.file.as_raw_fd(), offset.try_into().map_err(io::Error::other)?);
        // SAFETY: the descriptor is open, an `IoSliceMut` is laid out as an `iovec`, and each is a
        // buffer that we may write until the call returns.
        count(unsafe { libc::preadv(fd, dst.as_ptr().cast(), dst.len() as libc::c_int, offset) })
    }

    #[allow(unsafe_code)]
    fn write(&self, file: &OsFile, offset: u64, src: &[IoSlice<'_>]) -> io::Result<usize> {
        let (fd, offset) = (file.file.as_raw_fd(), offset.try_into().map_err(io::Error::other)?);
        // SAFETY: the descriptor is open, an `IoSlice` is laid out as an `iovec`, and the call only
        // reads the buffers.
        count(unsafe { libc::pwritev(fd, src.as_ptr().cast(), src.len() as libc::c_int, offset) })
    }

    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    fn advise(&self, transfer: &Transfer<Self>) {
        if let (false, Ok(offset)) = (self.direct, transfer.offset.try_into()) {
            let (fd, len) = (transfer.file.file.as_raw_fd(), transfer.size() as libc::off_t);
            // SAFETY: the call takes no pointer. It is a hint, so its result does not matter.
            unsafe { libc::posix_fadvise(fd, offset, len, libc::POSIX_FADV_WILLNEED) };
        }
    }

    fn submit(&self, transfer: Transfer<Self>) -> Result<(), Transfer<Self>> {
        #[cfg(target_os = "linux")]
        if let Some(uring) = &self.uring {
            return uring.submit(transfer);
        }
        Err(transfer)
    }

    fn reap(&self) -> io::Result<Vec<Ended<Self>>> {
        #[cfg(target_os = "linux")]
        if let Some(uring) = &self.uring {
            return uring.reap();
        }
        Err(io::ErrorKind::Unsupported.into())
    }
}
