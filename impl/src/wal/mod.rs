//! The log that users hold.

mod append;
mod background;
mod options;
mod pin;
mod readers;

use std::fmt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::AcqRel};
use std::sync::{Arc, PoisonError, RwLock};

use background::{Listener, Settings, Threads, Wakeups};
pub use options::Options;
pub use pin::Pin;

use crate::catalog::{Catalog, Selection};
use crate::disk::{Disk, IdleFiles, OsDisk};
use crate::log::{Config, Log};
use crate::read::{Fetchers, PointReads};
use crate::storage::{self, FolderLock};
use crate::{EndLsn, Error, LogInfo, Lsn, Mark, Marks, PAGE_SIZE, Recovery, Repair, Result, StartLsn, Stats};

/// A write-ahead log in one folder. Share it between threads: every method takes `&self`.
///
/// An append copies its record into the ring and returns. [`flush`](Wal::flush) makes it durable,
/// and threads that flush at the same time share one write and one sync. After an I/O error the
/// log is [poisoned](crate::Error::Poisoned) until it is reopened. Dropping it closes it.
///
/// It holds its folder open, and stays in that folder if it is renamed or a link to it is changed.
///
/// A log belongs to the process that opened it. A forked child can change nothing through its copy,
/// and dropping that copy leaves the parent's log and lock alone. Nothing wakes a task that waits on it.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// let wal = walbuf::Wal::open(&dir)?;
/// std::thread::scope(|threads| {
///     for _ in 0..4 {
///         threads.spawn(|| wal.flush(wal.append(b"hello")?.end));
///     }
/// });
/// assert_eq!(wal.marks().flushed, wal.marks().reserved);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Wal {
    pub(crate) log: Arc<Log<OsDisk>>,
    /// The threads that read files for async readers, and ahead of any reader.
    pub(crate) fetchers: Arc<Fetchers>,
    point_reads: Arc<PointReads>,
    /// The highest inserted mark that a caller has been given, so that none gets a lower one later.
    last_inserted: AtomicU64,
    /// It is there until the log is dropped.
    wakeups: Option<Wakeups>,
    /// It is there until the log is closed.
    running: RwLock<Option<OpenResources>>,
}

/// What an open log holds and a closed one does not.
struct OpenResources {
    threads: Threads,
    listener: Listener,
    lock: FolderLock,
}

/// The options that concern the real folder.
#[derive(Clone, Copy)]
struct FolderOptions {
    create: bool,
    direct_io: bool,
    group_readable: bool,
    point_read_files: usize,
}

impl Wal {
    /// Opens the log in `folder` with the default [`Options`], creating the folder and the log if
    /// need be. An existing log is recovered and continued. If it has lost records that it is known
    /// to have made durable, opening changes nothing and fails with [`Error::Damaged`].
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// let first = walbuf::Wal::open(&dir)?.append(b"one")?;
    /// let second = walbuf::Wal::open(&dir)?.append(b"two")?;
    /// assert_eq!(second.start.0, first.end.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Options::new().open(folder)
    }

    fn start(folder: &Path, options: FolderOptions, config: Config, settings: Settings) -> Result<Self> {
        if !options.create {
            folder.metadata().map_err(|cause| Error::io("open", folder, cause))?;
        }
        let (disk, lock) = storage::claim(folder, options.direct_io)?;
        let disk = disk.group_readable(options.group_readable);
        let folder = disk.folder();
        if !options.create && Catalog::scan(&disk, config.page, &Selection::default())?.is_none() {
            let cause = std::io::Error::new(std::io::ErrorKind::NotFound, "this folder holds no log");
            return Err(Error::io("open", folder, cause));
        }
        if options.group_readable {
            disk.directory
                .let_group_read()
                .map_err(|cause| Error::io("let the group read", folder, cause))?;
        }
        // The threads start first, so that nothing is left to fail once recovery has cut a tail.
        let unstarted = background::spawn(folder, settings)?;
        let log = Arc::new(Log::open(disk, config)?);
        // The background writer tries again if this fails.
        let _ = log.record_flushed();
        let (wakeups, threads, listener) = unstarted.start(&log);
        Ok(Self {
            point_reads: PointReads::new(Arc::clone(&log), options.point_read_files),
            log,
            fetchers: Arc::new(Fetchers::new()),
            last_inserted: AtomicU64::new(0),
            wakeups: Some(wakeups),
            running: RwLock::new(Some(OpenResources { threads, listener, lock })),
        })
    }

    /// Cuts the damaged log in `folder` at its first damage, so that it opens and reads again.
    ///
    /// Every record from there on is lost to the log, acknowledged or not, so prefer a backup of the
    /// damaged file. The segments that the cut changes stay in the folder under other names. A sound
    /// log keeps its records. On a full disk it loses the unfinished tail that a crash or a failed append
    /// has left, whose room nothing else gives back. [`Wal::plan_repair`] tells beforehand what would go.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// use walbuf::{Error, Wal};
    ///
    /// Wal::open(&dir)?.append(b"hello")?;
    /// std::fs::write(dir.path().join("000000010000000000000001"), "overwritten by mistake")?;
    /// assert!(matches!(Wal::open(&dir), Err(Error::Damaged { .. })));
    ///
    /// let repair = Wal::repair(&dir)?;
    /// assert_eq!(repair.kept.len(), 1);
    /// assert_eq!(Wal::open(&dir)?.recovery().end, repair.end);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn repair(folder: impl AsRef<Path>) -> Result<Repair> {
        let (disk, _lock) = claim_existing(folder.as_ref())?;
        storage::repair(disk, PAGE_SIZE as u64)
    }

    /// What [`Wal::repair`] would do, if the disk were full. It changes nothing.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// let span = walbuf::Wal::open(&dir)?.append(b"hello")?;
    /// let plan = walbuf::Wal::plan_repair(&dir)?;
    /// assert_eq!((plan.end, plan.cut_bytes), (span.end, 0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn plan_repair(folder: impl AsRef<Path>) -> Result<Repair> {
        let (disk, _lock) = claim_existing(folder.as_ref())?;
        storage::plan_repair(&disk, PAGE_SIZE as u64)
    }

    /// Keeps the log from `at` on, or from its oldest position with `Lsn(0)`.
    pub fn pin(&self, at: impl Into<Lsn>) -> Result<Pin> {
        let id = self.log.segments.retention.pin(self.log.position_or_oldest(at.into()))?;
        Ok(Pin { segments: Arc::clone(&self.log.segments), id })
    }

    /// Removes or recycles the segments that lie wholly before `before`, as far as pins allow, and
    /// returns the oldest position that is left. The newest record is flushed and always kept.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// let wal = walbuf::Options::new().segment_size(1 << 20).open(&dir)?;
    /// wal.switch_segment()?;
    /// let checkpoint = wal.append(b"everything before this is saved elsewhere")?;
    /// assert_eq!(wal.remove_before(checkpoint.start)?.to_string(), "0/00200000");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn remove_before(&self, before: impl Into<Lsn>) -> Result<Lsn> {
        // Closing waits for this, so no file is touched once the folder is unlocked.
        let _running = self.running.read().unwrap_or_else(PoisonError::into_inner);
        let oldest = self.log.remove_before(before.into());
        self.point_reads.close_removed();
        oldest
    }

    /// How far the log has come.
    pub fn marks(&self) -> Marks {
        let Log { ring, segments, .. } = &*self.log;
        let flushed = segments.flushed.reached_by(|| ring.mark(Mark::Flushed));
        let written = segments.written.reached_by(|| ring.mark(Mark::Written));
        // The ring's mark can lie inside a record only at a page's edge.
        let Marks { inserted, reserved, .. } = ring.marks();
        let is_record_end = inserted == reserved || segments.identity.layout.page_offset(inserted.0) > 0;
        let known = if is_record_end { inserted.0 } else { written };
        // Pairs with itself: who takes over another caller's value also sees the inserters' work.
        let inserted = EndLsn(self.last_inserted.fetch_max(known, AcqRel).max(known));
        Marks {
            flushed: EndLsn(flushed),
            written: EndLsn(written),
            inserted,
            reserved: reserved.max(inserted),
        }
    }

    /// The start of the newest record, durable or not. Only a log with no record gives `None`.
    /// After a crash it may be the record that recovery added for an [abandoned](Recovery::abandoned) one.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// let span = walbuf::Wal::open(&dir)?.append(b"hello")?;
    /// assert_eq!(walbuf::Wal::open(&dir)?.last_record(), Some(span.start));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn last_record(&self) -> Option<StartLsn> {
        self.log.ring.last_reserved()
    }

    /// The counters.
    pub fn stats(&self) -> Stats {
        self.log.stats()
    }

    /// The log's version, sizes and extent.
    pub fn info(&self) -> LogInfo {
        let segments = &self.log.segments;
        let limit = self.log.ring.reserved().0.next_multiple_of(segments.identity.layout.segment);
        LogInfo::new(&segments.identity, segments.retention.oldest(), limit)
    }

    /// What opening found, and how much it cut.
    pub fn recovery(&self) -> Recovery {
        self.log.recovery
    }

    /// Refuses further appends, flushes the rest, wakes every waiter and unlocks the folder.
    /// Readers go on to the end of the log. Dropping does the same, but cannot report a failure.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// wal.close()?;
    /// assert!(matches!(wal.append(b"late"), Err(walbuf::Error::Closed)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn close(&self) -> Result<()> {
        self.refuse_child("close")?;
        let flushed = self.log.ring.close();
        let mut running = self.running.write().unwrap_or_else(PoisonError::into_inner);
        let Some(OpenResources { threads, listener, lock }) = running.take() else { return flushed };
        if let Some(wakeups) = &self.wakeups {
            wakeups.wake(&self.log);
        }
        threads.join();
        let released = self.log.release();
        self.point_reads.close_all();
        drop(lock);
        // A waker may call anything, so this waits for the last ones with no lock held.
        drop(running);
        listener.join();
        flushed.and(released)
    }

    fn refuse_child(&self, action: &'static str) -> Result<()> {
        let disk = &self.log.segments.disk;
        disk.refuse_child().map_err(|cause| Error::io(action, disk.folder(), cause))
    }
}

fn claim_existing(folder: &Path) -> Result<(OsDisk, FolderLock)> {
    folder.metadata().map_err(|cause| Error::io("open", folder, cause))?;
    storage::claim(folder, false)
}

impl fmt::Debug for Wal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let folder = self.log.segments.disk.folder();
        f.debug_struct("Wal").field("folder", &folder).field("marks", &self.marks()).finish_non_exhaustive()
    }
}

impl Drop for Wal {
    fn drop(&mut self) {
        if self.refuse_child("close").is_ok() {
            let _ = self.close();
            return;
        }
        // A forked child has none of its parent's threads, and any lock that they held stays held.
        std::mem::forget(self.wakeups.take());
        if let Some(running) = self.running.get_mut().unwrap_or_else(PoisonError::into_inner).take() {
            std::mem::forget(running.threads);
            std::mem::forget(running.listener);
        }
    }
}
