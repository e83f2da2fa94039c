//! How to open a pool.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::Pool;
use super::cache::CacheConfig;
use super::error::Result;
use super::os::OsHost;
use crate::{PAGE_SIZE, Wal};

/// Who does a read stream's reads: `io_method`. It prints as PostgreSQL spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IoMethod {
    /// The first thread that needs one of the blocks. Without direct I/O, Linux is told in advance.
    Sync,
    /// The pool's worker threads.
    Worker,
    /// The kernel. Linux only; opening the pool fails where the kernel refuses it.
    IoUring,
}

impl fmt::Display for IoMethod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Sync => "sync",
            Self::Worker => "worker",
            Self::IoUring => "io_uring",
        })
    }
}

/// Settings for opening a [`Pool`]. They are checked by [`Options::open`], before anything is touched.
///
/// ```
/// use walbuf::pool::{IoMethod, Options};
/// # let dir = tempfile::tempdir()?;
/// # let wal = walbuf::Wal::open(dir.path().join("wal"))?.into();
/// let pool = Options::new().frames(1024).io_method(IoMethod::Sync).open(wal, dir.path().join("data"))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    frames: usize,
    io_method: IoMethod,
    workers: usize,
    combine_limit: usize,
    io_concurrency: usize,
    direct_io: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl Options {
    /// The defaults, which each setter states.
    pub fn new() -> Self {
        Self {
            frames: 4096,
            io_method: IoMethod::Worker,
            workers: 3,
            combine_limit: 16,
            io_concurrency: 16,
            direct_io: false,
        }
    }

    /// The pool's size in frames of 8 KiB, from 1 to 2<sup>30</sup>. The default is 4,096, or 32 MiB.
    pub fn frames(self, frames: usize) -> Self {
        Self { frames, ..self }
    }

    /// Who does the streams' reads. The default is [`IoMethod::Worker`].
    pub fn io_method(self, io_method: IoMethod) -> Self {
        Self { io_method, ..self }
    }

    /// The threads of [`IoMethod::Worker`], from 1 to 32: `io_workers`. The default is 3.
    pub fn workers(self, workers: usize) -> Self {
        Self { workers, ..self }
    }

    /// The most blocks in one read or write, from 1 to 128: `io_combine_limit`. The default is 16.
    pub fn combine_limit(self, blocks: usize) -> Self {
        Self { combine_limit: blocks, ..self }
    }

    /// The most reads that one stream runs ahead, from 1 to 1,000: `effective_io_concurrency`. The
    /// default is 16.
    pub fn io_concurrency(self, reads: usize) -> Self {
        Self { io_concurrency: reads, ..self }
    }

    /// Whether the data files bypass the page cache. Linux only, and off by default.
    /// [`Pool::file`] fails where the file system refuses it.
    pub fn direct_io(self, direct_io: bool) -> Self {
        Self { direct_io, ..self }
    }

    /// Opens a pool on `folder`, as [`Pool::open`] does.
    pub fn open(&self, wal: Arc<Wal>, folder: impl AsRef<Path>) -> Result<Pool> {
        let Self { frames, io_method: method, workers, combine_limit, io_concurrency, direct_io } = *self;
        for (name, value, most) in [
            ("number of frames", frames, 1 << 30),
            ("number of workers", workers, 32),
            ("combine limit", combine_limit, 128),
            ("I/O concurrency", io_concurrency, 1000),
        ] {
            if !(1..=most).contains(&value) {
                let problem = format!("the pool's {name} must be from 1 to {most}, not {value}");
                return Err(crate::Error::Invalid(problem).into());
            }
        }
        let config = CacheConfig { frames, page_size: PAGE_SIZE, method, combine_limit, io_concurrency };
        let workers = if method == IoMethod::Worker { workers } else { 0 };
        Pool::start(OsHost::new(wal, method, direct_io)?, folder.as_ref(), config, workers)
    }
}
