//! A reader's cached pages.

use std::ops::Range;

use crate::Result;
use crate::aligned::Aligned;
use crate::layout::Layout;

/// Bytes of the log by position.
pub trait Source {
    /// Copies bytes from `at` on and says how many. 0 means that there are none, so far.
    fn read(&mut self, at: u64, dst: &mut [u8]) -> Result<usize>;

    /// The lowest timeline that the page at `page` may carry, if the source knows the log's history.
    fn lowest_timeline(&self, _page: u64) -> u32 {
        0
    }
}

/// The log from the page at `start` up to `end`. Bytes below a reader's bound never change, so a
/// partly valid page is topped up, not read again.
pub struct Window {
    pub bytes: Aligned<u8>,
    layout: Layout,
    start: u64,
    end: u64,
}

impl Window {
    /// A window of this many pages, which is what one read asks for.
    pub fn new(layout: Layout, pages: u64) -> Self {
        Self { bytes: Aligned::new((pages * layout.page) as usize), layout, start: 0, end: 0 }
    }

    /// The first position that the window lacks.
    pub fn end(&self) -> u64 {
        self.end
    }

    /// Drops the cached bytes.
    pub fn clear(&mut self) {
        self.end = self.start;
    }

    /// Where the `len` bytes at `at`, all on one page, lie in `bytes`, if the source has them.
    #[inline]
    pub fn fetch(&mut self, source: &mut impl Source, at: u64, len: u64) -> Result<Option<Range<usize>>> {
        if (at < self.start || at + len > self.end) && !self.fill(source, at, at + len)? {
            return Ok(None);
        }
        let offset = (at - self.start) as usize;
        Ok(Some(offset..offset + len as usize))
    }

    #[inline(never)]
    fn fill(&mut self, source: &mut impl Source, at: u64, upto: u64) -> Result<bool> {
        if at < self.start || at > self.end || upto > self.start + self.bytes.len() as u64 {
            self.start = self.layout.page_start(at);
            self.end = self.start;
        }
        while self.end < upto {
            match source.read(self.end, &mut self.bytes[(self.end - self.start) as usize..])? {
                0 => return Ok(false),
                read => self.end += read as u64,
            }
        }
        Ok(true)
    }
}
