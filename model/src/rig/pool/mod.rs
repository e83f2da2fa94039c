//! The pool on the simulated file. Each call checks its own result.
//!
//! The specification is a version number for each block, and for a stream the list of its blocks.

mod host;
mod journal;

use std::sync::Arc;

use walbuf::pool::checking::{BufferTag, BulkRing, Cache, CacheConfig, Pinned, Stream};
use walbuf::pool::{Error, Eviction, IoMethod};

pub use self::host::DataFaults;
use self::host::{Contents, PAGE, SimHost};
pub use self::journal::{CrashingLog, Journal};
use crate::buffers;
use crate::engine::observer::{self, reach, violate};
use crate::engine::{Engine, Shared};
use crate::property::{Property, lsn};
use crate::rig::PlanBuilder;

type Page<'a, J> = Pinned<'a, SimHost<J>>;

/// The sizes of a tiny pool and of its one file.
#[derive(Clone, Copy, Debug)]
pub struct PoolSizes {
    /// Frames in the pool.
    pub frames: usize,
    /// Blocks in the file at the start.
    pub blocks: u32,
    /// Who does a stream's reads.
    pub method: IoMethod,
    /// The most blocks in one read or write.
    pub combine_limit: usize,
    /// The most reads that a stream runs ahead.
    pub io_concurrency: usize,
}

#[derive(Default, Hash)]
struct PoolSpec {
    /// The newest version of each block. A block beyond these is new.
    versions: Vec<u32>,
    /// The threads that have yet to end, besides the workers.
    users: usize,
    /// Whether the pool is too small for all that its users may pin at once.
    crowded: bool,
}

/// A pool and its specification.
pub struct PoolRig<J: Journal> {
    cache: Cache<SimHost<J>>,
    spec: Shared<PoolSpec>,
}

impl<J: Journal> PoolRig<J> {
    /// An empty pool over `journal`.
    pub fn new(journal: J, sizes: PoolSizes) -> Self {
        let PoolSizes { frames, blocks, method, combine_limit, io_concurrency } = sizes;
        let config = CacheConfig { frames, page_size: PAGE, method, combine_limit, io_concurrency };
        let cache = Cache::new(SimHost::new(journal, blocks), config).expect("a tiny pool fits");
        cache.add_file(Arc::new(()), blocks);
        Self {
            cache,
            spec: Shared::new(PoolSpec { versions: vec![1; blocks as usize], ..PoolSpec::default() }),
        }
    }

    /// The log.
    pub fn journal(&self) -> &J {
        &self.cache.host.journal
    }

    /// Lets a request fail because every frame is pinned.
    pub fn crowded(self) -> Self {
        self.spec.lock().crowded = true;
        self
    }

    /// Ends the setup, to add threads.
    pub fn plan(self, faults: DataFaults) -> PlanBuilder<Self> {
        self.cache.host.allow(faults);
        let plan = buffers::log_plan(self.journal().geometry().layout.page);
        PlanBuilder::new(self, plan)
    }

    /// Says that the workers are needed until this many threads have called [`Self::leave`].
    pub fn with_users(self, users: usize) -> Self {
        self.spec.lock().users = users;
        self
    }

    /// An I/O worker.
    pub fn serve(&self) {
        self.cache.serve();
    }

    /// The last user to leave stops the workers.
    pub fn leave(&self) {
        let mut spec = self.spec.lock();
        spec.users -= 1;
        if spec.users == 0 {
            drop(spec);
            self.cache.stop_workers();
        }
    }

    /// Pins a block and checks what it holds.
    pub fn read(&self, block: u32) -> Option<Page<'_, J>> {
        let page = self.excused(Some(block), self.cache.read(BufferTag { file: 0, block }))?;
        self.look(&page);
        Some(page)
    }

    /// Keeps a block pinned during `work`, after which it must still be there.
    pub fn holding(&self, block: u32, work: impl FnOnce()) {
        let page = self.read(block);
        work();
        page.inspect(|page| self.look(page));
    }

    /// Keeps a block locked in exclusive mode during `work`.
    pub fn locking(&self, block: u32, work: impl FnOnce()) {
        let page = self.read(block);
        let _guard = page.as_ref().map(Page::exclude);
        work();
    }

    /// Changes a block and logs the change.
    pub fn update(&self, block: u32) {
        self.excused(Some(block), self.cache.read(BufferTag { file: 0, block }))
            .inspect(|page| self.change(page));
    }

    /// Adds `pages` pages through `ring`, with a logged change to each.
    pub fn load(&self, ring: &mut BulkRing, pages: usize) {
        for _ in 0..pages {
            self.excused(None, self.cache.extend(0, Some(ring))).inspect(|page| self.change(page));
        }
    }

    /// A loader's ring that is already full of its dirty pages.
    pub fn full_ring(&self, size: usize, eviction: Eviction) -> BulkRing {
        let mut ring = BulkRing::new(size, eviction);
        self.load(&mut ring, size);
        ring
    }

    /// Appends a record and flushes it.
    pub fn commit(&self) {
        self.journal().append().map(|end| self.journal().flush(end));
    }

    /// Writes every dirty page. The file must then have each change made before the call.
    pub fn checkpoint(&self) {
        let before = self.spec.look(|spec| spec.versions.clone());
        if self.excused(None, self.cache.write_all()).is_some() {
            let pages = self.cache.host.pages();
            let on_disk = |block: usize| pages.get(block).map_or(0, |page| page.version);
            if let Some(block) = (0..before.len()).find(|&block| on_disk(block) < before[block]) {
                violate(Property::Durable, format!("A checkpoint ends without the change to block {block}."));
            }
        }
    }

    /// Runs one stream. For each pass it is given the blocks, and asked for so many pages; `visit`
    /// runs while each page is pinned. Between the passes it is reset.
    pub fn stream(&self, passes: &[(&[u32], usize)], mut visit: impl FnMut(u32)) {
        let mut stream = None;
        for &(blocks, take) in passes {
            let callback = blocks.iter().copied().inspect(named::<J::Sys> as fn(&u32));
            let stream = match &mut stream {
                None => stream.insert(Stream::new(&self.cache, 0, callback)),
                Some(stream) => {
                    J::Sys::note("read_stream_reset", || "starts over".into());
                    stream.reset(callback);
                    stream
                }
            };
            for expected in blocks.iter().copied().map(Some).chain([None]).take(take) {
                let Some(page) = self.next(stream, expected) else { continue };
                visit(page.block);
                self.look(&page);
            }
        }
        J::Sys::note("read_stream_end", || "the stream is dropped".into());
    }

    /// `stream-order`: the next item must be the page or the error of `expected`.
    fn next<'a>(
        &self,
        stream: &mut Stream<'a, SimHost<J>, impl Iterator<Item = u32>>,
        expected: Option<u32>,
    ) -> Option<Page<'a, J>> {
        let item = stream.next_as(std::convert::identity);
        let got = match &item {
            Some(Ok(page)) => Some(page.block),
            Some(Err(Error::Unreadable { block, .. } | Error::NoSuchBlock { block, .. })) => Some(*block),
            Some(Err(_)) => expected.or(Some(u32::MAX)),
            None => None,
        };
        let name = |block: Option<u32>| block.map_or("the end".into(), |block| format!("block {block}"));
        let failure = if matches!(item, Some(Err(_))) { "an error for " } else { "" };
        J::Sys::note("read_stream_next_buffer", || format!("returns {failure}{}", name(got)));
        if got != expected {
            let message = format!("The stream gives {failure}{} in place of {}.", name(got), name(expected));
            violate(Property::StreamOrder, message);
        }
        self.excused(expected, item?)
    }

    /// The check that ends every scenario: no pin is left, no change is lost, and after a power
    /// failure no page is ahead of the log.
    pub fn check_all(&self) {
        let stats = self.cache.stats();
        if stats.pinned > 0 {
            let frames =
                if stats.pinned == 1 { "a frame is".into() } else { format!("{} frames are", stats.pinned) };
            violate(
                Property::StreamOrder,
                format!("Every page and stream is dropped, but {frames} still pinned."),
            );
        }
        for (count, outcome) in [
            (stats.eager_blocks, "a page is written eagerly"),
            (stats.blocks_written, "a page is written"),
            (stats.background_reads, "a read runs in the background"),
            (stats.hits, "a block is found in the pool"),
        ] {
            if count > 0 {
                reach(outcome);
            }
        }
        self.cache.host.allow(DataFaults::default());
        // Reading back evicts pages and flushes the log, which would hide what a crash is to show.
        if self.journal().durable().is_some() {
            observer::without_outcomes(|| self.replace_and_read_back());
        }
        if let Some(end) = self.journal().crash() {
            self.cache.host.check_pages(end);
        }
    }

    /// Every frame must take a new page, so each block that is read back comes from the file.
    fn replace_and_read_back(&self) {
        let blocks = self.cache.blocks(0);
        let pages: Result<Vec<_>, _> =
            (0..self.cache.config.frames).map(|_| self.cache.extend(0, None)).collect();
        match pages {
            Ok(pages) => drop(pages),
            Err(error) => violate(Property::StreamOrder, format!("A frame is never given back: {error}.")),
        }
        for block in 0..blocks {
            drop(self.read(block));
        }
    }

    fn look(&self, page: &Page<'_, J>) {
        self.check_contents(page.block, &page.share());
    }

    fn change(&self, page: &Page<'_, J>) {
        let (block, mut bytes) = (page.block, page.exclude());
        let version = self.check_contents(block, &bytes) + 1;
        let Some(end) = self.journal().append() else { return };
        // The change counts from the moment that it is logged, which is before the page is dirty.
        self.spec.update(|spec| {
            spec.versions.resize(spec.versions.len().max(block as usize + 1), 0);
            spec.versions[block as usize] = version;
        });
        self.cache.host.change_frame(&bytes);
        Contents::store(&mut bytes, block, version);
        bytes.mark_dirty(end);
        // That has stored the page's LSN, in a later step.
        self.cache.host.change_frame(&bytes);
        J::Sys::note("MarkBufferDirty", || format!("block {block} gets LSN {}", lsn(end.0)));
    }

    /// `stable-pin`, under the content lock. Returns the block's version.
    fn check_contents(&self, block: u32, bytes: &[u8]) -> u32 {
        self.cache.host.read_frame(bytes);
        let found = Contents::parse(bytes);
        let version = self.spec.look(|spec| spec.versions.get(block as usize).copied().unwrap_or(0));
        if (found.block, found.version) != (if version == 0 { 0 } else { block }, version) {
            let message = format!(
                "A pin on block {block}, which is at version {version}, shows version {} of block {}.",
                found.version, found.block
            );
            violate(Property::StablePin, message);
        }
        version
    }

    /// Passes on the result of a request for `block`. Each kind of error needs its own excuse.
    fn excused<T>(&self, block: Option<u32>, result: Result<T, Error>) -> Option<T> {
        let host = &self.cache.host;
        match result {
            Ok(value) => return Some(value),
            Err(Error::AllPinned { .. }) if self.spec.look(|spec| spec.crowded) => {
                reach("every frame is pinned")
            }
            Err(Error::NoSuchBlock { block, blocks, .. }) if block >= blocks => {
                reach("a block is beyond the end")
            }
            Err(Error::Unreadable { .. }) if block.is_some_and(|block| host.is_bad(block)) => {
                reach("a bad block fails")
            }
            Err(Error::Unreadable { .. } | Error::Storage(_)) if host.has_failed() => reach("a call fails"),
            Err(error) => {
                violate(Property::NoGap, format!("A call to the pool fails for no reason: {error}."))
            }
        }
        None
    }
}

fn named<S: Engine>(block: &u32) {
    S::note("read_stream_get_block", || format!("the callback names block {block}"));
}
