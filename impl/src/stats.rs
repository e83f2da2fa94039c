//! Counters. They order nothing, so they use std's atomics under every back end.

use std::ops::Add;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::aligned::Padded;

/// What a log has done since it was opened.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # let wal = walbuf::Wal::open(&dir)?;
/// wal.flush(wal.append(b"hello")?.end)?;
/// assert_eq!((wal.stats().writes, wal.stats().syncs), (1, 1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Reads by all readers together.
    pub reads: ReadStats,
    /// Reads by record readers.
    pub local: ReadStats,
    /// Reads by logical readers.
    pub logical: ReadStats,
    /// Reads by byte readers.
    pub physical: ReadStats,
    /// Reads by summarizers.
    pub summarizer: ReadStats,
    /// Batches of log written. Prewriting and recovery are not counted.
    pub writes: u64,
    /// The bytes of those batches.
    pub written_bytes: u64,
    /// Syncs of the log.
    pub syncs: u64,
    /// Times an append found the ring full and wrote pages itself: `wal_buffers_full`. A wait for the
    /// background writer's write is not counted.
    pub forced_evictions: u64,
}

/// Where readers got their bytes.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # let wal = walbuf::Wal::open(&dir)?;
/// let span = wal.append(b"hello")?;
/// wal.flush(span.end)?;
/// wal.reader(span.start)?.read()?;
/// let reads = wal.stats().reads;
/// assert_eq!((reads.buffer_hits, reads.file_reads), (1, 0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReadStats {
    /// Pages, whole or in part, copied from the ring.
    pub buffer_hits: u64,
    /// Bytes copied from the ring.
    pub buffer_bytes: u64,
    /// Reads of segment files.
    pub file_reads: u64,
    /// Bytes read from segment files.
    pub file_bytes: u64,
}

impl Add for ReadStats {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            buffer_hits: self.buffer_hits + other.buffer_hits,
            buffer_bytes: self.buffer_bytes + other.buffer_bytes,
            file_reads: self.file_reads + other.file_reads,
            file_bytes: self.file_bytes + other.file_bytes,
        }
    }
}

/// Whose counters a read adds to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReaderKind {
    /// `read_local_xlog_page`.
    Local,
    /// `logical_read_xlog_page`.
    Logical,
    /// `XLogSendPhysical`.
    Physical,
    /// `summarizer_read_local_xlog_page`.
    Summarizer,
}

/// A sum that many threads add to.
#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, amount: u64) {
        // Adding nothing would still take the cache line from other threads.
        if amount > 0 {
            self.0.fetch_add(amount, Relaxed);
        }
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// The ring's part of [`Stats`], which explains the fields.
#[derive(Clone, Copy, Debug)]
pub struct WriteStats {
    pub writes: u64,
    pub written_bytes: u64,
    pub syncs: u64,
    pub forced_evictions: u64,
}

/// The live form of [`WriteStats`].
#[derive(Default)]
pub(crate) struct WriteCounters {
    pub writes: Counter,
    pub written_bytes: Counter,
    pub syncs: Counter,
    pub forced_evictions: Counter,
}

impl WriteCounters {
    pub fn snapshot(&self) -> WriteStats {
        WriteStats {
            writes: self.writes.get(),
            written_bytes: self.written_bytes.get(),
            syncs: self.syncs.get(),
            forced_evictions: self.forced_evictions.get(),
        }
    }
}

/// The live form of [`ReadStats`].
#[derive(Default)]
pub(crate) struct ReadCounters {
    buffer_hits: Counter,
    buffer_bytes: Counter,
    file_reads: Counter,
    file_bytes: Counter,
}

impl ReadCounters {
    pub fn add(&self, reads: ReadStats) {
        self.buffer_hits.add(reads.buffer_hits);
        self.buffer_bytes.add(reads.buffer_bytes);
        self.file_reads.add(reads.file_reads);
        self.file_bytes.add(reads.file_bytes);
    }

    fn snapshot(&self) -> ReadStats {
        ReadStats {
            buffer_hits: self.buffer_hits.get(),
            buffer_bytes: self.buffer_bytes.get(),
            file_reads: self.file_reads.get(),
            file_bytes: self.file_bytes.get(),
        }
    }
}

/// The counters of each [`ReaderKind`].
#[derive(Default)]
pub(crate) struct ReaderCounters {
    local: Padded<ReadCounters>,
    logical: Padded<ReadCounters>,
    physical: Padded<ReadCounters>,
    summarizer: Padded<ReadCounters>,
}

impl ReaderCounters {
    pub fn of(&self, kind: ReaderKind) -> &ReadCounters {
        match kind {
            ReaderKind::Local => &self.local,
            ReaderKind::Logical => &self.logical,
            ReaderKind::Physical => &self.physical,
            ReaderKind::Summarizer => &self.summarizer,
        }
    }
}

impl Stats {
    pub(crate) fn new(readers: &ReaderCounters, writer: WriteStats) -> Self {
        let WriteStats { writes, written_bytes, syncs, forced_evictions } = writer;
        let local = readers.local.snapshot();
        let logical = readers.logical.snapshot();
        let physical = readers.physical.snapshot();
        let summarizer = readers.summarizer.snapshot();
        let reads = local + logical + physical + summarizer;
        Self { reads, local, logical, physical, summarizer, writes, written_bytes, syncs, forced_evictions }
    }
}
