//! A small pool of data pages over a [`Wal`], with read streams and a bulk-write ring.
//! It needs the `pool` feature.
//!
//! The pool never writes a page before the log is durable up to that page's LSN. It knows nothing of
//! tables or indexes, and it does not replay the log after a crash.
//!
//! ```
//! use std::sync::Arc;
//! use walbuf::pool::Pool;
//! use walbuf::{Fork, Relation, Wal};
//!
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! let wal = Arc::new(Wal::open(folder.join("wal"))?);
//! let pool = Pool::open(Arc::clone(&wal), folder.join("data"))?;
//! let file = pool.file(Relation { tablespace: 1663, database: 5, number: 16384 }, Fork::Main)?;
//!
//! let page = file.extend()?; // pinned
//! let mut bytes = page.write(); // locked
//! bytes[100] = 7;
//! bytes.mark_dirty(wal.append(b"byte 100 of block 0 is 7")?.end);
//! drop(bytes);
//!
//! for page in file.stream(0..file.blocks()) {
//!     assert_eq!(page?.read()[100], 7);
//! }
//! pool.checkpoint()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

/// The hidden start of an example: `wal`, `pool`, and a `file` of eight blocks.
macro_rules! example {
    () => {
        "# let dir = tempfile::tempdir()?;
# let wal = std::sync::Arc::new(walbuf::Options::new().segment_size(1 << 20).open(dir.path().join(\"wal\"))?);
# let pool = walbuf::pool::Options::new().frames(64).open(wal.clone(), dir.path().join(\"data\"))?;
# let table = walbuf::Relation { tablespace: 1663, database: 5, number: 16384 };
# let file = pool.file(table, walbuf::Fork::Main)?;
# for _ in 0..8 { file.extend()?; }"
    };
}

#[forbid(clippy::disallowed_types)]
mod cache;
mod error;
mod file;
mod images;
mod options;
mod os;
mod page;
mod stats;

use std::collections::btree_map::{BTreeMap, Entry};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

pub use error::Error;
pub use file::{BulkWriter, DataFile, Eviction, ReadStream};
pub use images::PageLayout;
pub use options::{IoMethod, Options};
pub use page::{Page, ReadGuard, WriteGuard};
pub use stats::Stats;

use crate::disk::{self, Disk, OsDisk};
use crate::{Fork, PAGE_SIZE, Relation, Wal, storage};
use cache::{Cache, CacheConfig};
use error::Result;
use os::{HostFile, OsHost};

/// **Internal.** The generic code, for `walbuf-model`. It is not offered to users, and any release
/// may change it.
#[cfg(feature = "checking")]
#[doc(hidden)]
pub mod checking {
    pub use super::cache::{
        BufferTag, BulkRing, Cache, CacheConfig, EndedRead, Host, Pinned, Stream, Transfer,
    };
}

/// A fixed set of 8 KiB frames over the data files in one folder. Share it between threads: every
/// method takes `&self`.
///
/// Dropping it takes a [checkpoint](Pool::checkpoint), but cannot report a failure.
///
/// ```
#[doc = example!()]
/// std::thread::scope(|threads| {
///     for block in 0..4 {
///         threads.spawn(move || assert_eq!(file.read(block).unwrap().block(), block));
///     }
/// });
/// assert_eq!(pool.stats().hits, 4);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Pool {
    /// The frames and their protocol, shared with the workers.
    cache: Arc<Cache<OsHost>>,
    /// Where the data files are.
    folder: OsDisk,
    /// The files that have been opened.
    forks: Mutex<BTreeMap<(Relation, Fork), OpenFork>>,
    /// Lets one thread at a time sync, and keeps the first failure.
    sync_failure: Mutex<Option<crate::Error>>,
    /// The threads of [`IoMethod::Worker`].
    workers: Vec<JoinHandle<()>>,
    /// Keeps other pools out of the folder.
    _lock: storage::FolderLock,
}

#[derive(Clone)]
struct OpenFork {
    /// The file's number in the cache.
    number: u32,
    file: Arc<HostFile>,
}

impl Pool {
    /// Opens a pool with the default [`Options`] on `folder`, creating the folder if need be. Only
    /// one pool at a time can have a folder open, and it must not be the log's.
    pub fn open(wal: Arc<Wal>, folder: impl AsRef<Path>) -> Result<Self> {
        Options::new().open(wal, folder)
    }

    fn start(host: OsHost, folder: &Path, config: CacheConfig, workers: usize) -> Result<Self> {
        let cache = Arc::new(Cache::new(host, config)?);
        let (folder, lock) = storage::claim(folder, false)?;
        let mut pool = Self {
            cache,
            folder,
            forks: Mutex::default(),
            sync_failure: Mutex::default(),
            workers: Vec::new(),
            _lock: lock,
        };
        for _ in 0..workers {
            let cache = Arc::clone(&pool.cache);
            let worker = std::thread::Builder::new()
                .name("walbuf-io".into())
                .spawn(move || cache.serve())
                .map_err(|cause| crate::Error::io("start a worker for", pool.folder.folder(), cause))?;
            pool.workers.push(worker);
        }
        Ok(pool)
    }

    /// One fork of a relation, which is created empty if need be. Its file is named like
    /// `1663_5_16384_main`, and stays open as long as the pool. Part of a block at its end is ignored.
    pub fn file(&self, relation: Relation, fork: Fork) -> Result<DataFile<'_>> {
        let mut forks = self.forks.lock().unwrap_or_else(PoisonError::into_inner);
        let number = match forks.entry((relation, fork)) {
            Entry::Occupied(open) => open.get().number,
            Entry::Vacant(place) => place.insert(self.open_fork(relation, fork)?).number,
        };
        Ok(DataFile { cache: &self.cache, number, relation, fork })
    }

    fn open_fork(&self, relation: Relation, fork: Fork) -> Result<OpenFork> {
        let Relation { tablespace, database, number } = relation;
        let name = format!("{tablespace}_{database}_{number}_{fork}");
        let (file, len) = self.cache.host.open(&self.folder, &name)?;
        let Ok(blocks) = u32::try_from(len / PAGE_SIZE as u64) else {
            return Err(crate::Error::unusable(file.path, "a data file must be smaller than 32TB").into());
        };
        let file = Arc::new(file);
        Ok(OpenFork { number: self.cache.add_file(Arc::clone(&file), blocks), file })
    }

    /// Makes every change that was logged before the call durable in the data files, so that the log
    /// before that point is no longer needed for them. It writes no record.
    ///
    /// It waits for content locks, so the caller must hold none. Once a sync has failed, every later
    /// checkpoint fails too, as the system may have dropped the pages.
    ///
    /// ```
    #[doc = example!()]
    /// let redo = wal.marks().reserved;
    /// pool.checkpoint()?;
    /// wal.remove_before(redo)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn checkpoint(&self) -> Result<()> {
        self.cache.write_all()?;
        let mut failure = self.sync_failure.lock().unwrap_or_else(PoisonError::into_inner);
        if failure.is_none() {
            *failure = self.sync().err();
        }
        match &*failure {
            Some(error) => Err(error.clone().into()),
            None => Ok(()),
        }
    }

    fn sync(&self) -> crate::Result<()> {
        let forks = self.forks.lock().unwrap_or_else(PoisonError::into_inner).clone();
        for OpenFork { file: open, .. } in forks.values() {
            open.file.sync_data().map_err(|cause| crate::Error::io("sync", &open.path, cause))?;
        }
        disk::sync_folder(&self.folder)
    }

    /// The counters.
    pub fn stats(&self) -> Stats {
        self.cache.stats()
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // A panic may have left a page half changed.
        if !std::thread::panicking() {
            let _ = self.checkpoint();
        }
        self.cache.stop_workers();
        for worker in self.workers.drain(..) {
            // A worker that panicked has said so.
            let _ = worker.join();
        }
    }
}

impl std::fmt::Debug for Pool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pool").field("stats", &self.stats()).finish_non_exhaustive()
    }
}
