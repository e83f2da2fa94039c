//! The log that users hold.

mod background;
mod options;
mod pin;
mod readers;

use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};

use background::{Settings, Threads, Wakeups};
pub use options::Options;
pub use pin::Pin;

use crate::catalog::refuse_special_files;
use crate::disk::{Disk, OsDisk};
use crate::log::{Config, Log};
use crate::storage::{self, FolderLock};
use crate::{
    EndLsn, Error, LogInfo, Lsn, Marks, NewRecord, PAGE_SIZE, Record, Recovery, Repair, Result, Span, Stats,
};

/// The prefix of the messages that [`Wal::append`] writes.
const PREFIX: &str = "walbuf";

/// A write-ahead log in one folder. Share it between threads: every method takes `&self`.
///
/// An append copies its record into the ring and returns. [`flush`](Wal::flush) makes it durable,
/// and threads that flush at the same time share one write and one sync. After an I/O error the
/// log is [poisoned](crate::Error::Poisoned) until it is reopened. Dropping it closes it.
///
/// A log belongs to the process that opened it. A forked child can change nothing through its copy,
/// and dropping that copy leaves the parent's log and lock alone.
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
    /// It is there until the log is dropped.
    wakeups: Option<Wakeups>,
    /// It is there until the log is closed.
    running: RwLock<Option<Running>>,
}

/// What an open log holds and a closed one does not.
struct Running {
    threads: Threads,
    _lock: FolderLock,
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

    fn start(folder: &Path, direct_io: bool, config: Config, settings: Settings) -> Result<Self> {
        let (folder, lock) = storage::claim(folder)?;
        refuse_special_files(&folder)?;
        // The threads start first, so that nothing is left to fail once recovery has cut a tail.
        let unstarted = background::spawn(&folder, settings)?;
        let log = Arc::new(Log::open(OsDisk::new(folder, direct_io), config)?);
        // The background writer tries again if this fails.
        let _ = log.record_flushed();
        let (wakeups, threads) = unstarted.start(&log);
        Ok(Self { log, wakeups: Some(wakeups), running: RwLock::new(Some(Running { threads, _lock: lock })) })
    }

    /// Cuts the damaged log in `folder` at its first damage, so that it opens and reads again.
    ///
    /// Every record from there on is lost to the log, acknowledged or not, so prefer a backup of the
    /// damaged file. The segments that the cut changes stay in the folder under other names. A sound
    /// log is read through and left as it is.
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
        let folder = folder.as_ref();
        // Claiming a folder would create it.
        folder.metadata().map_err(|cause| Error::io("open", folder, cause))?;
        let (folder, _lock) = storage::claim(folder)?;
        refuse_special_files(&folder)?;
        storage::repair(OsDisk::new(folder, false), PAGE_SIZE as u64)
    }

    /// Appends `bytes` as a logical message with the prefix `walbuf`. Like every append, it copies
    /// the bytes once and does not allocate.
    pub fn append(&self, bytes: &[u8]) -> Result<Span> {
        self.appended(self.log.append_message(PREFIX, bytes))
    }

    /// Appends a logical message with a prefix of your own, of up to 255 bytes.
    pub fn append_message(&self, prefix: &str, payload: &[u8]) -> Result<Span> {
        self.appended(self.log.append_message(prefix, payload))
    }

    /// Appends a full record, with block references.
    ///
    /// ```
    /// use walbuf::{Block, Fork, NewRecord, Relation, Rmgr};
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// let table = Relation { tablespace: 1663, database: 5, number: 16384 };
    /// let mut blocks = [Block::new(0, table, Fork::Main, 7)];
    /// blocks[0].data = b"what changed on page 7";
    /// let mut record = NewRecord::new(Rmgr(128), 0x10);
    /// record.blocks = &blocks;
    /// wal.append_record(&record)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn append_record(&self, record: &NewRecord<'_>) -> Result<Span> {
        self.appended(self.log.append_record(record))
    }

    /// Appends a record read from another log of the same version, with its body unchanged.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// # let source = walbuf::Folder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18"))?;
    /// let mut records = source.records(..)?;
    /// while let Some(record) = records.read()? {
    ///     wal.append_copy(&record)?;
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn append_copy(&self, record: &Record<'_>) -> Result<Span> {
        self.appended(self.log.append_copy(record))
    }

    /// Appends a record that ends the present segment. Flush its end to complete the file.
    ///
    /// It does so at a segment's very start too, and so uses up a whole segment, where PostgreSQL's
    /// `pg_switch_wal` would do nothing.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// let wal = walbuf::Options::new().segment_size(1 << 20).open(&dir)?;
    /// assert_eq!(wal.switch_segment()?.end.to_string(), "0/00200000");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn switch_segment(&self) -> Result<Span> {
        self.appended(self.log.switch_segment())
    }

    #[inline]
    fn appended(&self, span: Result<Span>) -> Result<Span> {
        if let (Ok(span), Some(wakeups)) = (&span, &self.wakeups) {
            wakeups.appended(*span);
        }
        span
    }

    /// Returns once the log is durable up to `upto`.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// wal.append(b"one")?;
    /// wal.append(b"two")?;
    /// wal.flush(wal.marks().reserved)?; // everything so far
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn flush(&self, upto: EndLsn) -> Result<()> {
        self.log.ring.flush(upto)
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
        self.log.remove_before(before.into())
    }

    /// How far the log has come.
    pub fn marks(&self) -> Marks {
        self.log.ring.marks()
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
        self.refuse_child()?;
        let flushed = self.log.ring.close();
        let mut running = self.running.write().unwrap_or_else(PoisonError::into_inner);
        let Some(Running { threads, _lock }) = running.take() else { return flushed };
        if let Some(wakeups) = &self.wakeups {
            wakeups.wake();
        }
        threads.join();
        flushed.and(self.log.release())
    }

    fn refuse_child(&self) -> Result<()> {
        let disk = &self.log.segments.disk;
        disk.refuse_child().map_err(|cause| Error::io("close", disk.folder(), cause))
    }
}

impl Drop for Wal {
    fn drop(&mut self) {
        if self.refuse_child().is_ok() {
            let _ = self.close();
            return;
        }
        // A forked child has none of its parent's threads, and any lock that they held stays held.
        std::mem::forget(self.wakeups.take());
        if let Some(running) = self.running.get_mut().unwrap_or_else(PoisonError::into_inner).take() {
            std::mem::forget(running.threads);
        }
    }
}
