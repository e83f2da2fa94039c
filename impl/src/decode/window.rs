//! A reader's cached pages.

use std::ops::Range;

use crate::Result;
use crate::aligned::Aligned;
use crate::chunk::Loan;
use crate::layout::Layout;

/// Bytes of the log by position.
pub trait Source {
    /// Copies bytes from `at` on and says how many. 0 means that there are none, so far.
    fn read(&mut self, at: u64, dst: &mut [u8]) -> Result<usize>;

    /// Whole pages from the page at `page` on, of at most `len` bytes, if the source has them in memory.
    fn lend(&mut self, _page: u64, _len: usize) -> Option<Loan> {
        None
    }

    /// The lowest timeline that the page at `page` may carry, if the source knows the log's history.
    fn lowest_timeline(&self, _page: u64) -> u32 {
        0
    }
}

/// The log from the page at `start` up to `end`. Bytes below a reader's bound never change, so a
/// partly valid page is topped up, not read again.
pub struct Window {
    /// Holds the bytes, unless a loan does.
    buffer: Aligned<u8>,
    loan: Option<Loan>,
    layout: Layout,
    start: u64,
    end: u64,
}

impl Window {
    /// A window of this many pages, which is what one read asks for.
    pub fn new(layout: Layout, pages: u64) -> Self {
        Self { buffer: Aligned::new((pages * layout.page) as usize), loan: None, layout, start: 0, end: 0 }
    }

    /// The log from the window's first page on.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match &self.loan {
            Some(loan) => loan.bytes(),
            None => &self.buffer,
        }
    }

    /// The first position that the window lacks.
    pub fn end(&self) -> u64 {
        self.end
    }

    /// Drops the cached bytes.
    pub fn clear(&mut self) {
        self.end = self.start;
    }

    /// Where as much of its page as is cached from `at` on lies in [`Self::bytes`], unless that is nothing.
    #[inline]
    pub fn rest_of_page(&self, at: u64) -> Option<Range<usize>> {
        if at < self.start || at >= self.end {
            return None;
        }
        let end = self.end.min(self.layout.page_end(at));
        Some((at - self.start) as usize..(end - self.start) as usize)
    }

    /// Where the `len` bytes at `at`, all on one page, lie in [`Self::bytes`], if the source has them.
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
        let can_top_up = self.loan.is_none()
            && (self.start..=self.end).contains(&at)
            && upto <= self.start + self.buffer.len() as u64;
        if !can_top_up {
            self.loan = None;
            self.start = self.layout.page_start(at);
            self.end = self.start;
        }
        if self.end == self.start
            && let Some(loan) = source.lend(self.start, self.buffer.len())
        {
            self.end += loan.bytes().len() as u64;
            self.loan = Some(loan);
            return Ok(true);
        }
        while self.end < upto {
            match source.read(self.end, &mut self.buffer[(self.end - self.start) as usize..])? {
                0 => return Ok(false),
                read => self.end += read as u64,
            }
        }
        Ok(true)
    }
}
