//! Appending and committing: blocking, without waiting, and async.

use crate::format::DEFAULT_PREFIX;
use crate::ring::Attempt;
use crate::{Content, EndLsn, NewRecord, Record, Result, Span, Wal};

impl Wal {
    /// Appends `bytes` as a logical message with the prefix `walbuf`. Like every append, it copies
    /// the bytes once and does not allocate.
    ///
    /// # Blocking
    ///
    /// It mostly returns at once. But if the ring is full, it writes old pages itself, and so waits for
    /// the disk, a sync in progress included. It also waits while eight other appends are under way.
    /// A record longer than the ring goes to the files piece by piece. Where a thread must not block,
    /// use [`append_async`](Self::append_async) or [`try_append`](Self::try_append).
    pub fn append(&self, bytes: &[u8]) -> Result<Span> {
        self.appended(self.log.append_message(DEFAULT_PREFIX, bytes))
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
    /// # let other = tempfile::tempdir()?;
    /// # walbuf::Wal::open(&other)?.append(b"hello")?;
    /// # let source = walbuf::Folder::open(&other)?;
    /// let mut records = source.records(..)?;
    /// while let Some(record) = records.read()? {
    ///     wal.append_copy(&record)?;
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn append_copy(&self, record: &Record<'_>) -> Result<Span> {
        self.appended(self.log.append_copy(record))
    }

    /// As [`append`](Self::append), with a payload that is `parts`, one after the other. They make one
    /// record, so a crash keeps all of them or none. Readers get them as one slice.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// let span = wal.append_vectored(&[b"debit ", b"credit"])?;
    /// assert_eq!(wal.read_at(span.start)?.as_record().message().unwrap().payload, b"debit credit");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn append_vectored(&self, parts: &[&[u8]]) -> Result<Span> {
        self.appended(self.log.append_content(Content::vectored(DEFAULT_PREFIX, parts)))
    }

    /// Appends a record for each [`Content`], with no other record between them, and returns where
    /// each lies. If one of them is invalid, none is appended. It can block as [`append`](Self::append) can.
    ///
    /// **A batch is not atomic**: a crash keeps some prefix of it, and a reader can see the first
    /// records before the last. [`append_vectored`](Self::append_vectored) is the atomic form.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// let spans = wal.append_batch(["one", "two", "three"])?;
    /// wal.flush(spans[2].end)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn append_batch<'a>(
        &self,
        batch: impl IntoIterator<Item = impl Into<Content<'a>>>,
    ) -> Result<Vec<Span>> {
        let contents: Vec<Content<'a>> = batch.into_iter().map(Into::into).collect();
        let spans = self.log.append_batch(&contents)?;
        if let (Some(first), Some(last), Some(wakeups)) = (spans.first(), spans.last(), &self.wakeups) {
            wakeups.appended(&self.log, Span { start: first.start, end: last.end });
        }
        Ok(spans)
    }

    /// Appends a record, or gives `None` and appends nothing if it would have to wait: because the ring
    /// is full, or eight other appends are under way. The background writer then makes room.
    ///
    /// A record that could never fit is [`Error::Invalid`](crate::Error::Invalid). The limit is 8,152
    /// bytes, headers included, for each of the ring's [pages](crate::Options::buffers) but one.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// match wal.try_append(b"hello")? {
    ///     Some(span) => println!("appended at {}", span.start),
    ///     None => println!("the log is busy"),
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn try_append<'a>(&self, content: impl Into<Content<'a>>) -> Result<Option<Span>> {
        match self.log.try_append(content.into())? {
            Attempt::Made(span) => self.appended(Ok(span)).map(Some),
            Attempt::Full { .. } => {
                self.log.tasks.call_writer();
                Ok(None)
            }
            Attempt::Busy => Ok(None),
        }
    }

    /// Appends a record from a task of any async runtime. Where [`try_append`](Self::try_append) gives
    /// `None`, the task waits and its thread is free. It has that call's limit on a record's length.
    ///
    /// The record is appended in the poll that completes the future, so a future that is dropped before
    /// then has appended nothing. Closing or poisoning the log ends the wait. Waiting appends have no
    /// order, and while the ring stays full, short records can keep overtaking a long one.
    pub async fn append_async<'a>(&self, content: impl Into<Content<'a>>) -> Result<Span> {
        self.appended(self.log.append_async(content.into()).await)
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
            wakeups.appended(&self.log, *span);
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

    /// As [`flush`](Self::flush), for a task of any async runtime. It does no I/O and never sleeps on
    /// the caller's thread: the background writer leads the commit at once, and tasks share its sync.
    ///
    /// Dropping the future is safe, and the commit may still happen. Closing or poisoning the log
    /// ends the wait. Where `flush` would fail for lack of file descriptors, this waits for them.
    ///
    /// ```
    /// async fn commit(wal: &walbuf::Wal, bytes: &[u8]) -> walbuf::Result<()> {
    ///     let span = wal.append_async(bytes).await?;
    ///     wal.flush_async(span.end).await
    /// }
    /// # let dir = tempfile::tempdir()?;
    /// # let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    /// # runtime.block_on(commit(&walbuf::Wal::open(&dir)?, b"hello"))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn flush_async(&self, upto: EndLsn) -> Result<()> {
        self.refuse_child("flush")?;
        self.log.tasks.flush(&self.log.ring, upto).await
    }
}
