//! The four ways to read an open log. All go through the one buffer-first read.

use std::sync::Arc;

use crate::disk::OsDisk;
use crate::read::Tail;
use crate::stats::ReaderKind;
use crate::{ByteReader, LogicalReader, ReadOptions, Reader, Result, Summarizer, Wal};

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
        self.tail(options.into(), ReaderKind::Local).map(Reader)
    }

    /// A reader of the logical messages with exactly this prefix, or of all with `None`.
    pub fn logical_reader(
        &self,
        prefix: Option<&str>,
        options: impl Into<ReadOptions>,
    ) -> Result<LogicalReader> {
        Ok(LogicalReader {
            tail: self.tail(options.into(), ReaderKind::Logical)?,
            prefix: prefix.map(String::from),
        })
    }

    /// A reader of raw bytes.
    pub fn byte_reader(&self, options: impl Into<ReadOptions>) -> Result<ByteReader> {
        ByteReader::new(Arc::clone(&self.log), &options.into())
    }

    /// A reader that gathers the changed blocks.
    pub fn summarizer(&self, options: impl Into<ReadOptions>) -> Result<Summarizer> {
        Ok(Summarizer::new(
            self.tail(options.into(), ReaderKind::Summarizer)?,
            self.log.segments.identity.timeline,
        ))
    }

    fn tail(&self, options: ReadOptions, kind: ReaderKind) -> Result<Tail<OsDisk>> {
        Tail::new(Arc::clone(&self.log), &options, kind)
    }
}
