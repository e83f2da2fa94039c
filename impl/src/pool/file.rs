//! A data file, and the three ways to its pages: one at a time, as a stream, and in bulk.

use super::Page;
use super::cache::{BufferTag, BulkRing, Cache, Stream};
use super::error::Result;
use super::os::OsHost;
use crate::{Fork, Relation};

/// One fork of a relation in a [`Pool`](super::Pool). It is cheap to copy.
#[derive(Clone, Copy)]
pub struct DataFile<'a> {
    pub(super) cache: &'a Cache<OsHost>,
    pub(super) number: u32,
    pub(super) relation: Relation,
    pub(super) fork: Fork,
}

/// Pinned pages in the order that a callback names them, read ahead of the caller.
///
/// It gives exactly one item for each block, so an error belongs to the block in whose place it
/// comes, and the stream goes on after it. It may be dropped at any point.
///
/// ```
#[doc = example!()]
/// let mut stream = file.stream([5, 99, 2]);
/// assert_eq!(stream.next().unwrap()?.block(), 5);
/// assert!(stream.next().unwrap().is_err());
/// assert_eq!(stream.next().unwrap()?.block(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "a stream reads nothing until it is iterated"]
pub struct ReadStream<'a, I> {
    stream: Stream<'a, OsHost, I>,
}

/// Extends a file through a private ring of frames, so that a load does not push other pages out.
///
/// ```
#[doc = example!()]
/// let mut loader = file.bulk_writer(8, walbuf::pool::Eviction::Eager);
/// for row in 0..100 {
///     let page = loader.extend()?;
///     let mut bytes = page.write();
///     bytes[100] = row;
///     bytes.mark_dirty(wal.append(&[row])?.end);
/// }
/// assert!(pool.stats().eager_blocks > 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct BulkWriter<'a> {
    file: DataFile<'a>,
    ring: BulkRing,
}

/// What a [`BulkWriter`] writes when the frame that it needs is dirty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Eviction {
    /// That page alone, as PostgreSQL 18 does.
    Plain,
    /// That page, and every other dirty page of the ring that can be locked at once and that flushed
    /// WAL already covers. Adjacent blocks share a write. The log is never flushed for the others.
    Eager,
}

impl<'a> DataFile<'a> {
    /// The file's length in blocks, with the new pages that are not written yet.
    pub fn blocks(self) -> u32 {
        self.cache.blocks(self.number)
    }

    /// Pins a block, and reads it in this thread if the pool does not have it.
    pub fn read(self, block: u32) -> Result<Page<'a>> {
        self.cache.read(BufferTag { file: self.number, block }).map(Page::new)
    }

    /// Adds a page of zeros at the end, and pins it.
    pub fn extend(self) -> Result<Page<'a>> {
        self.cache.extend(self.number, None).map(Page::new)
    }

    /// A stream of `blocks`, which may come in any order and may repeat. The iterator is the stream's
    /// callback: it runs ahead of the pages, with no lock held, and not again once it has ended.
    ///
    /// ```
    #[doc = example!()]
    /// let mut to_visit = vec![7, 1, 4];
    /// for page in file.stream(std::iter::from_fn(|| to_visit.pop())) {
    ///     println!("{}", page?.read().lsn());
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn stream<I: IntoIterator<Item = u32>>(self, blocks: I) -> ReadStream<'a, I::IntoIter> {
        ReadStream { stream: Stream::new(self.cache, self.number, blocks.into_iter()) }
    }

    /// A loader with a ring of `frames` frames, but of at least one and at most an eighth of the
    /// pool. PostgreSQL asks for 2,048.
    pub fn bulk_writer(self, frames: usize, eviction: Eviction) -> BulkWriter<'a> {
        let frames = frames.min(self.cache.config.frames / 8).max(1);
        BulkWriter { file: self, ring: BulkRing::new(frames, eviction) }
    }
}

impl<I> ReadStream<'_, I> {
    /// Releases what was read ahead, and starts over with other blocks.
    ///
    /// ```
    #[doc = example!()]
    /// let mut stream = file.stream(0..8);
    /// stream.next();
    /// stream.reset(6..8);
    /// assert_eq!(stream.count(), 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn reset(&mut self, blocks: impl IntoIterator<IntoIter = I>) {
        self.stream.reset(blocks.into_iter());
    }
}

impl<'a, I: Iterator<Item = u32>> Iterator for ReadStream<'a, I> {
    type Item = Result<Page<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.stream.next_as(Page::new)
    }
}

impl<'a> BulkWriter<'a> {
    /// Adds a page of zeros at the end of the file, in a frame of the ring, and pins it.
    pub fn extend(&mut self) -> Result<Page<'a>> {
        self.file.cache.extend(self.file.number, Some(&mut self.ring)).map(Page::new)
    }
}

impl std::fmt::Debug for DataFile<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DataFile")
            .field("relation", &self.relation)
            .field("fork", &self.fork)
            .finish_non_exhaustive()
    }
}

impl<I> std::fmt::Debug for ReadStream<'_, I> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ReadStream").finish_non_exhaustive()
    }
}

impl std::fmt::Debug for BulkWriter<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("BulkWriter").field("file", &self.file).finish_non_exhaustive()
    }
}
