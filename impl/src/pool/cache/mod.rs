//! The pool's protocol, over any back end and [`Host`]. [`Pool`](super::Pool) is this on real files;
//! the checkers run it on simulated ones.
//!
//! The rules:
//! 1. A frame changes its block only under the table's lock, when it is idle and clean.
//! 2. A content lock is held only by a thread with a pin, by a read, or by the thread that is
//!    writing the page out. Nobody waits for one while holding the table's lock.
//! 3. A page is written under its content lock, after the log is durable up to the LSN read under
//!    that same lock.
//! 4. Once a read is issued, a worker or whoever needs its block finishes it. So nobody waits for the
//!    caller of the stream that began it.

mod bulk;
mod host;
mod names;
mod pages;
mod read;
mod stream;
mod table;
mod write;

use std::sync::Arc;
use std::time::Duration;

pub use bulk::BulkRing;
pub use host::{EndedRead, Host, Transfer};
pub use pages::{Exclusive, Shared};
pub use stream::Stream;
pub use table::BufferTag;

use super::error::{Error, Result};
use super::{IoMethod, Stats};
use crate::EndLsn;
use crate::stats::Counter;
use crate::sys::{Condvar, Mutex, Site, Sys, Var};
use pages::Pages;
use table::{Load, OpenFile, Table};

type Locked<'a, H> = <<H as Host>::Sys as Sys>::Guard<'a, Table<H>>;

/// A pool's sizes and limits. They never change, so a stream's queue cannot be outgrown.
#[derive(Clone, Copy, Debug)]
pub struct CacheConfig {
    /// The number of frames.
    pub frames: usize,
    /// The bytes in a page, of which the first 8 hold its LSN.
    pub page_size: usize,
    /// Who does a stream's reads.
    pub method: IoMethod,
    /// The most blocks in one read or write.
    pub combine_limit: usize,
    /// The most reads that one stream has begun and not yet used.
    pub io_concurrency: usize,
}

/// The frames, and everything that moves pages in and out of them.
pub struct Cache<H: Host> {
    /// The log and the files.
    pub host: H,
    /// The sizes and limits.
    pub config: CacheConfig,
    /// The frames' bytes and content locks. A read in the kernel keeps them alive.
    pages: Arc<Pages<H::Sys>>,
    /// The table's lock.
    table: Mutex<H::Sys, Table<H>>,
    /// Where threads sleep until some frame's read or write has moved on.
    frame_changed: <H::Sys as Sys>::Condvar,
    /// Where idle workers sleep.
    work_arrived: <H::Sys as Sys>::Condvar,
    /// Those of [`Stats`] that change outside the table's lock.
    counters: Counters,
}

#[derive(Default)]
struct Counters {
    reads: Counter,
    background_reads: Counter,
    blocks_read: Counter,
    writes: Counter,
    blocks_written: Counter,
    eager_blocks: Counter,
    wal_flushes: Counter,
    wal_wait_nanos: Counter,
}

/// A pin on a frame that holds its block.
pub struct Pinned<'a, H: Host> {
    cache: &'a Cache<H>,
    frame: usize,
    /// The block.
    pub block: u32,
}

impl<H: Host> Cache<H> {
    /// A pool with no files yet.
    pub fn new(host: H, config: CacheConfig) -> Result<Self> {
        let pages = Pages::new(config.frames, config.page_size).ok_or_else(|| {
            crate::Error::Invalid(format!("there is no memory for a pool of {} frames", config.frames))
        })?;
        Ok(Self {
            host,
            config,
            pages: Arc::new(pages),
            table: Mutex::new(Var::Table, Table::new(config.frames)),
            frame_changed: Condvar::new(Var::FrameQueue),
            work_arrived: Condvar::new(Var::WorkerQueue),
            counters: Counters::default(),
        })
    }

    /// Takes in a file of `blocks` blocks, and returns its number.
    pub fn add_file(&self, handle: Arc<H::File>, blocks: u32) -> u32 {
        let mut table = self.lock();
        table.files.push(OpenFile { handle, blocks });
        table.files.len() as u32 - 1
    }

    /// A file's length in blocks.
    pub fn blocks(&self, file: u32) -> u32 {
        self.lock().files[file as usize].blocks
    }

    /// Adds a page of zeros to a file: `ExtendBufferedRel`. It is dirty, so it stays in its frame
    /// until the file has it.
    pub fn extend(&self, file: u32, ring: Option<&mut BulkRing>) -> Result<Pinned<'_, H>> {
        let (mut table, frame) = self.vacate(self.lock(), ring.as_deref())?;
        let OpenFile { handle, blocks } = &mut table.files[file as usize];
        let block = *blocks;
        *blocks = block
            .checked_add(1)
            .ok_or_else(|| crate::Error::unusable(H::path(handle), "the file has no block number left"))?;
        table.assign(frame, BufferTag { file, block }, Load::Ready);
        let mut page = self.pages.exclude(frame);
        drop(table);
        page.fill(0);
        page.mark_dirty(EndLsn(0));
        if let Some(ring) = ring {
            ring.push(frame);
        }
        Ok(Pinned { cache: self, frame, block })
    }

    /// Finds an idle, clean frame: `GetVictimBuffer`. The table may be unlocked on the way.
    fn vacate<'a>(
        &'a self,
        mut table: Locked<'a, H>,
        ring: Option<&BulkRing>,
    ) -> Result<(Locked<'a, H>, usize)> {
        let mut preferred = ring.and_then(BulkRing::oldest);
        loop {
            let victim = match preferred.take() {
                // A page that others have used since is theirs to keep.
                Some(frame) if table.frames[frame].is_idle() && table.frames[frame].usage <= 1 => Some(frame),
                _ => table.sweep(),
            };
            let Some(frame) = victim else {
                if !table.frames.iter().any(|state| state.writing && state.pins == 0) {
                    return Err(Error::AllPinned { frames: self.config.frames });
                }
                table = self.sleep(table);
                continue;
            };
            if self.pages.dirty_lsn(frame).is_none() {
                return Ok((table, frame));
            }
            let others = ring.into_iter().flat_map(BulkRing::eager_frames);
            table = self.write_page(table, self.pages.share(frame), others)?;
            preferred = Some(frame);
        }
    }

    /// The counters.
    pub fn stats(&self) -> Stats {
        let table = self.lock();
        let counters = &self.counters;
        Stats {
            hits: table.hits,
            reads: counters.reads.get(),
            background_reads: counters.background_reads.get(),
            blocks_read: counters.blocks_read.get(),
            writes: counters.writes.get(),
            blocks_written: counters.blocks_written.get(),
            eager_blocks: counters.eager_blocks.get(),
            wal_flushes: counters.wal_flushes.get(),
            wal_wait: Duration::from_nanos(counters.wal_wait_nanos.get()),
            pinned: table.pinned,
        }
    }

    fn lock(&self) -> Locked<'_, H> {
        self.table.lock(Site::LockTable)
    }

    /// Sleeps until some frame's read or write has moved on.
    fn sleep<'a>(&'a self, mut table: Locked<'a, H>) -> Locked<'a, H> {
        table.sleepers += 1;
        table = H::Sys::wait(Site::AwaitFrame, &self.frame_changed, table, None);
        table.sleepers -= 1;
        table
    }

    fn wake(&self, table: &Table<H>) {
        if table.sleepers > 0 {
            self.frame_changed.notify_all(Site::WakeFrameWaiters);
        }
    }

    fn offset(&self, block: u32) -> u64 {
        u64::from(block) * self.config.page_size as u64
    }
}

impl<H: Host> Pinned<'_, H> {
    /// Waits for the content lock in share mode.
    pub fn share(&self) -> Shared<'_, H::Sys> {
        self.cache.pages.share(self.frame)
    }

    /// Waits for the content lock in exclusive mode.
    pub fn exclude(&self) -> Exclusive<'_, H::Sys> {
        self.cache.pages.exclude(self.frame)
    }
}

impl<H: Host> Drop for Pinned<'_, H> {
    fn drop(&mut self) {
        self.cache.lock().unpin(self.frame);
    }
}
