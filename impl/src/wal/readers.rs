//! The ways to read an open log. All go through the one buffer-first read.

use std::sync::Arc;

use crate::disk::OsDisk;
use crate::read::{Fetcher, Tail};
use crate::stats::ReaderKind;
use crate::{ByteReader, LogicalReader, ReadOptions, Reader, RecordBuf, Result, StartLsn, Summarizer, Wal};

impl Wal {
    /// A reader of records, from a position or with [`ReadOptions`].
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// let mut all = wal.reader(walbuf::Lsn(0))?;
    /// let mut only_new = wal.reader(wal.marks().reserved)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn reader(&self, options: impl Into<ReadOptions>) -> Result<Reader> {
        Ok(Reader { tail: self.tail(options.into(), ReaderKind::Local)?, fetcher: self.fetcher() })
    }

    /// The one record that starts at `start`, whether or not it is durable yet. It reads only that
    /// record's pages, from the ring if they are still there and else from the files.
    ///
    /// Any other position is [`Error::NotARecord`], even one inside a payload that looks like a record.
    /// The log keeps up to 32 files open for later calls.
    /// It can block on a file read, and on an earlier append that is still being copied.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// let span = wal.append(b"hello")?;
    /// let record = wal.read_at(span.start)?;
    /// assert_eq!(record.as_record().message().unwrap().payload, b"hello");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// [`Error::NotARecord`]: crate::Error::NotARecord
    pub fn read_at(&self, start: StartLsn) -> Result<RecordBuf> {
        self.point_reads.read(start)
    }

    /// A reader of the logical messages with exactly this prefix, or of all with `None`.
    pub fn logical_reader(
        &self,
        prefix: Option<&str>,
        options: impl Into<ReadOptions>,
    ) -> Result<LogicalReader> {
        Ok(LogicalReader {
            tail: self.tail(options.into(), ReaderKind::Logical)?,
            fetcher: self.fetcher(),
            prefix: prefix.map(String::from),
        })
    }

    /// A reader of raw bytes.
    pub fn byte_reader(&self, options: impl Into<ReadOptions>) -> Result<ByteReader> {
        ByteReader::new(Arc::clone(&self.log), &self.fetchers, &options.into())
    }

    /// A reader that gathers the changed blocks.
    pub fn summarizer(&self, options: impl Into<ReadOptions>) -> Result<Summarizer> {
        Ok(Summarizer::new(
            self.tail(options.into(), ReaderKind::Summarizer)?,
            self.log.segments.identity.timeline,
        ))
    }

    fn fetcher(&self) -> Fetcher {
        Fetcher::new(Arc::clone(&self.fetchers))
    }

    fn tail(&self, options: ReadOptions, kind: ReaderKind) -> Result<Tail<OsDisk>> {
        Tail::reading_ahead(Arc::clone(&self.log), &self.fetchers, &options, kind)
    }
}
