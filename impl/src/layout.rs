//! How the log divides into pages and segments.
//!
//! Space is reserved in *usable* bytes, which leave out page headers, so that a reservation is one
//! addition. The conversions to LSNs happen after the lock is dropped.

use crate::{EndLsn, StartLsn};

/// The size of a ring word in bytes. Headers and records start on word boundaries.
pub const WORD: usize = 8;

/// The most words in a page header.
pub const MAX_HEADER_WORDS: usize = 5;

/// Makes page headers. The format supplies it, and the inserter whose bytes follow a header stores it.
pub trait Framing {
    /// The header of the page at `page`, on which `owed` bytes of a record go on (0: one starts).
    fn page_header(&self, page: u64, owed: u64) -> [[u8; WORD]; MAX_HEADER_WORDS];
}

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
    /// Panics unless the sizes are as their fields say, and a page has room beside its header.
    pub(crate) fn assert_valid(&self) {
        let word = WORD as u64;
        assert!(self.page.is_power_of_two(), "a page's size is a power of two");
        assert!(self.page >= word, "a page is whole words");
        assert!(self.segment >= self.page, "a segment holds a page");
        assert!(self.segment.is_multiple_of(self.page), "a segment is whole pages");
        for header in [self.short_header, self.long_header] {
            assert!(header.is_multiple_of(word), "a page header is whole words");
            assert!(header / word <= MAX_HEADER_WORDS as u64, "a page header is within the limit");
            assert!(header < self.page, "a page has room beside its header");
        }
    }

    /// The number of the page that holds byte `at`.
    #[inline]
    pub fn page_of(&self, at: u64) -> u64 {
        at >> self.page.trailing_zeros()
    }

    /// How far into its page byte `at` lies.
    #[inline]
    pub fn page_offset(&self, at: u64) -> usize {
        (at - self.page_start(at)) as usize
    }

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
        let pages = self.page_of(self.segment);
        self.segment - (pages - 1) * self.short_header - self.long_header
    }

    /// `XLogBytePosToRecPtr`: where a record that begins at `usable` starts.
    #[inline]
    pub fn start_lsn(&self, usable: u64) -> StartLsn {
        let Place { page, header, offset } = self.locate(usable);
        StartLsn(page + header + offset)
    }

    /// `XLogBytePosToEndRecPtr`: where a record that stops at `usable` ends.
    #[inline]
    pub fn end_lsn(&self, usable: u64) -> EndLsn {
        let Place { page, header, offset } = self.locate(usable);
        EndLsn(if offset == 0 { page } else { page + header + offset })
    }

    /// Where the record starts that follows one which ends at `end`.
    #[inline]
    pub fn start_after(&self, EndLsn(end): EndLsn) -> StartLsn {
        StartLsn(if self.page_offset(end) == 0 { end + self.header_len(end) } else { end })
    }

    /// Whether `len` usable bytes lie between the end positions `from` and `upto`.
    #[inline]
    pub fn fits(&self, len: u64, from: u64, upto: u64) -> bool {
        // Most records stay on their page, and so are spared the divisions.
        if self.page_offset(from) > 0 && from + len <= self.page_end(from) {
            return from + len <= upto;
        }
        self.usable(from) + len <= self.usable(upto)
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

    #[inline]
    fn locate(&self, usable: u64) -> Place {
        let per_segment = self.usable_per_segment();
        let segment = usable / per_segment * self.segment;
        let in_segment = usable % per_segment;
        let on_first_page = self.page - self.long_header;
        if in_segment < on_first_page {
            return Place { page: segment, header: self.long_header, offset: in_segment };
        }
        let rest = in_segment - on_first_page;
        let per_page = self.page - self.short_header;
        let page = segment + (1 + rest / per_page) * self.page;
        Place { page, header: self.short_header, offset: rest % per_page }
    }
}

/// Where a usable byte lies.
struct Place {
    /// The start of its page.
    page: u64,
    /// The size of that page's header.
    header: u64,
    /// Its distance from the header's end.
    offset: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcuts_for_batches_agree_with_counting_usable_bytes() {
        let layout = Layout { page: 64, segment: 192, short_header: 8, long_header: 24 };
        let words = || (0..400).step_by(WORD);
        for from in words() {
            let end = layout.end_lsn(from);
            assert_eq!(layout.start_after(end), layout.start_lsn(from));
            for room in words() {
                for len in 1..150 {
                    let fits = layout.fits(len, end.0, layout.end_lsn(from + room).0);
                    assert_eq!(fits, len <= room, "{len} bytes into {room}, from {from}");
                }
            }
        }
    }
}
