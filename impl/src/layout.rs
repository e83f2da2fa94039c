//! How the log divides into pages and segments.
//!
//! Space is reserved in *usable* bytes, which leave out page headers, so that a reservation is one
//! addition. The conversions to LSNs happen after the lock is dropped.

use crate::{EndLsn, StartLsn};

/// The size of a ring word in bytes. Headers and records start on word boundaries.
pub const WORD: usize = 8;

/// Sizes in bytes, each a multiple of [`WORD`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// A power of two.
    pub page: u64,
    /// A whole number of pages.
    pub segment: u64,
    /// The header of every page but a segment's first.
    pub short_header: u64,
    /// The header of a segment's first page.
    pub long_header: u64,
}

impl Layout {
    /// The start of the page that holds byte `at`.
    #[inline]
    pub fn page_start(&self, at: u64) -> u64 {
        at & !(self.page - 1)
    }

    /// The end of the page that holds byte `at`.
    #[inline]
    pub fn page_end(&self, at: u64) -> u64 {
        self.page_start(at) + self.page
    }

    /// The number of the segment that holds byte `at`.
    #[inline]
    pub fn segment_of(&self, at: u64) -> u64 {
        at / self.segment
    }

    /// The start of the segment that holds byte `at`.
    #[inline]
    pub fn segment_start(&self, at: u64) -> u64 {
        at - at % self.segment
    }

    /// The end of the segment that holds byte `at`.
    #[inline]
    pub fn segment_end(&self, at: u64) -> u64 {
        self.segment_start(at) + self.segment
    }

    /// The header size of the page that starts at `page`.
    #[inline]
    pub fn header_len(&self, page: u64) -> u64 {
        if page.is_multiple_of(self.segment) { self.long_header } else { self.short_header }
    }

    /// The bytes of a segment that records can fill.
    #[inline]
    pub fn usable_per_segment(&self) -> u64 {
        let pages = self.segment >> self.page.trailing_zeros();
        self.segment - (pages - 1) * self.short_header - self.long_header
    }

    /// `XLogBytePosToRecPtr`: where a record that begins at `usable` starts.
    #[inline]
    pub fn start_lsn(&self, usable: u64) -> StartLsn {
        let (page, offset) = self.locate(usable);
        StartLsn(page.start + page.header + offset)
    }

    /// `XLogBytePosToEndRecPtr`: where a record that stops at `usable` ends.
    #[inline]
    pub fn end_lsn(&self, usable: u64) -> EndLsn {
        let (page, offset) = self.locate(usable);
        EndLsn(if offset == 0 { page.start } else { page.start + page.header + offset })
    }

    /// `XLogRecPtrToBytePos`: the number of usable bytes below `at`.
    pub fn usable(&self, at: u64) -> u64 {
        let (page, segment) = (self.page_start(at), self.segment_start(at));
        let headers = match (page - segment) / self.page {
            0 => 0,
            pages => self.long_header + (pages - 1) * self.short_header,
        };
        let in_page = (at - page).saturating_sub(self.header_len(page));
        self.segment_of(at) * self.usable_per_segment() + (page - segment - headers) + in_page
    }

    /// The page that holds usable byte `usable`, and that byte's distance from the page's header.
    #[inline]
    fn locate(&self, usable: u64) -> (Page, u64) {
        let per_segment = self.usable_per_segment();
        let (segment, offset) = (usable / per_segment * self.segment, usable % per_segment);
        let Some(offset) = offset.checked_sub(self.page - self.long_header) else {
            return (Page { start: segment, header: self.long_header }, offset);
        };
        let per_page = self.page - self.short_header;
        let start = segment + (1 + offset / per_page) * self.page;
        (Page { start, header: self.short_header }, offset % per_page)
    }
}

struct Page {
    start: u64,
    header: u64,
}
