//! The log that users hold.

mod background;
mod options;
mod pin;
mod readers;

use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};
use std::thread::JoinHandle;

pub use options::Options;
pub use pin::Pin;

use crate::disk::OsDisk;
use crate::log::{Config, Log};
use crate::storage::{self, FolderLock};
use crate::{EndLsn, LogInfo, Lsn, Marks, NewRecord, Record, Recovery, Result, Span, Stats};

/// The prefix of the messages that [`Wal::append`] writes.
const PREFIX: &str = "walbuf";

/// A write-ahead log in one folder. Share it between threads: every method takes `&self`.
///
/// An append copies its record into the ring and returns. [`flush`](Wal::flush) makes it durable,
/// and threads that flush at the same time share one write and one sync. After an I/O error the
/// log is [poisoned](crate::Error::Poisoned) until it is reopened. Dropping it closes it.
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
    bell: background::Bell,
    /// The background threads and the folder's lock, until the log is closed.
    running: RwLock<Option<([JoinHandle<()>; 2], FolderLock)>>,
}

impl Wal {
    /// Opens the log in `folder` with the default [`Options`], creating the folder and the log if
    /// need be. An existing log is recovered and continued.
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

    fn start(folder: &Path, direct_io: bool, config: Config, duties: background::Duties) -> Result<Self> {
        let (folder, lock) = storage::claim(folder)?;
        crate::catalog::refuse_special_files(&folder)?;
        let log = Arc::new(Log::open(OsDisk::new(folder, direct_io), config)?);
        let (bell, threads) = background::start(&log, duties)?;
        Ok(Self { log, bell, running: RwLock::new(Some((threads, lock))) })
    }

    /// Appends `bytes` as a logical message with the prefix `walbuf`. Like every append, it copies
    /// the bytes once and does not allocate.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// let span = wal.append(b"hello")?;
    /// println!("appended at {}", span.start);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn append(&self, bytes: &[u8]) -> Result<Span> {
        self.appended(self.log.append_message(PREFIX, bytes))
    }

    /// Appends a logical message with a prefix of your own, of up to 255 bytes.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// wal.append_message("orders", b"42")?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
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
    /// At the very start of a segment it uses up that whole segment, where PostgreSQL would do nothing.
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
        span.inspect(|span| self.bell.appended(*span))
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
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// let pin = wal.pin(wal.marks().flushed)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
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
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let marks = walbuf::Wal::open(&dir)?.marks();
    /// assert!(marks.flushed <= marks.written);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn marks(&self) -> Marks {
        self.log.ring.marks()
    }

    /// The counters.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// assert_eq!(walbuf::Wal::open(&dir)?.stats().syncs, 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn stats(&self) -> Stats {
        self.log.stats()
    }

    /// The log's version, sizes and extent.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// assert_eq!(walbuf::Wal::open(&dir)?.info().oldest.to_string(), "0/01000000");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn info(&self) -> LogInfo {
        let segments = &self.log.segments;
        let limit = self.log.ring.reserved().0.next_multiple_of(segments.identity.layout.segment);
        LogInfo::new(&segments.identity, segments.retention.oldest(), limit)
    }

    /// What opening found, and how much it cut.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// assert_eq!(walbuf::Wal::open(&dir)?.recovery().cut_bytes, 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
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
        let flushed = self.log.ring.close();
        let mut running = self.running.write().unwrap_or_else(PoisonError::into_inner);
        if let Some((threads, _lock)) = running.take() {
            self.bell.ring();
            for thread in threads {
                // A thread that panicked has said so, and it leaves nothing half done.
                let _ = thread.join();
            }
        }
        flushed
    }
}

impl Drop for Wal {
    fn drop(&mut self) {
        let _ = self.close();
    }
}
