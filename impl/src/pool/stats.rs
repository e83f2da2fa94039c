//! The pool's counters.

use std::time::Duration;

/// What a pool has done since it was opened.
///
/// ```
#[doc = example!()]
/// pool.checkpoint()?;
/// assert_eq!((pool.stats().writes, pool.stats().blocks_written), (1, 8));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Requests for a block that already had a frame.
    pub hits: u64,
    /// Reads of data files. Each resumption of a short read counts too.
    pub reads: u64,
    /// Those reads that were handed to a worker or to io_uring.
    pub background_reads: u64,
    /// Blocks read.
    pub blocks_read: u64,
    /// Writes to data files.
    pub writes: u64,
    /// Blocks written.
    pub blocks_written: u64,
    /// Those blocks that [`Eviction::Eager`](super::Eviction::Eager) wrote along with a victim.
    pub eager_blocks: u64,
    /// Times a page could not be written until the log was flushed.
    pub wal_flushes: u64,
    /// The time spent in those flushes, summed over all threads.
    pub wal_wait: Duration,
    /// The frames that are pinned at this moment.
    pub pinned: usize,
}
