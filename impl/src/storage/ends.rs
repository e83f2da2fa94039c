//! Where the last record ends that has been written, or synced.
//!
//! The ring knows no records, so its marks can stop at a page's edge in the middle of one. The writer
//! therefore follows the records' lengths in what it writes. Only a record's end tells a torn tail from a
//! damaged length, and only there can a reader resume without missing a record.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::format::{Identity, LONG_HEADER, Opening, PageHeader};
use crate::layout::WORD;
use crate::sys::{Atomic, Site};

/// The last record's end below one of the ring's marks. The writer raises it just before that mark.
pub struct RecordEnd {
    latest: AtomicU64,
    /// The value before, which the ring's mark has reached.
    earlier: AtomicU64,
}

impl RecordEnd {
    pub(super) fn new(end: u64) -> Self {
        Self { latest: AtomicU64::new(end), earlier: AtomicU64::new(end) }
    }

    /// Only the holder of the write lock calls this.
    pub(super) fn raise(&self, end: u64) {
        // Both pair with the Acquire loads below: who sees a value sees the stores before it, which are
        // `earlier` for `latest`, and the ring's mark for `earlier`.
        self.earlier.store(self.latest.load(Relaxed), Release);
        self.latest.store(end, Release);
    }

    /// A record ends here. The ring's mark may be a moment behind.
    pub fn latest(&self) -> u64 {
        self.latest.load(Acquire)
    }

    /// The last end that the ring's mark, as `mark` reads it, has reached.
    pub fn reached_by(&self, mark: impl FnOnce() -> u64) -> u64 {
        let latest = self.latest();
        if latest <= mark() { latest } else { self.earlier.load(Acquire) }
    }
}

/// One write: `pages` and then `tail`, which ends with zeros, at position `at`.
pub(super) struct Batch<'a, A> {
    pub at: u64,
    pub pages: &'a [A],
    pub tail: &'a [u8],
}

impl<A: Atomic> Batch<'_, A> {
    /// The end of the last record in this batch or before it, given `known`, the last before it.
    ///
    /// It goes back from the last page to the first on which a record ends, so most pages are not looked at.
    pub fn last_record_end(&self, log: &Identity, known: u64) -> u64 {
        let layout = &log.layout;
        let end = self.at + (self.pages.len() * WORD + self.tail.len()) as u64;
        let mut page = layout.page_start(end - 1);
        while page >= self.at && page > known {
            let first = page + layout.header_len(page);
            let end = end.min(page + layout.page);
            match self.opening(log, page) {
                Some(Opening::Record) => return self.follow(log, page, end),
                Some(Opening::Overwrite) => {
                    // What stops at this page's edge is no whole record.
                    let last = self.follow(log, page, end);
                    return if last > page { last } else { known };
                }
                Some(Opening::Continuation(owed)) => {
                    let continued = first + u64::from(owed).next_multiple_of(WORD as u64);
                    if continued <= page + layout.page {
                        return self.follow(log, continued, end);
                    }
                }
                // The page is blank, because it lies behind a segment switch.
                None => return page + layout.page,
            }
            page -= layout.page;
        }
        if known >= self.at { self.follow(log, known, end.min(layout.page_end(known))) } else { known }
    }

    /// Goes from a record's end at `from` over the whole records that end by `limit`, on one page.
    fn follow(&self, log: &Identity, from: u64, limit: u64) -> u64 {
        let layout = &log.layout;
        let mut end = from;
        while end < limit {
            let start = if layout.page_offset(end) == 0 { end + layout.header_len(end) } else { end };
            let len = u32::from_le_bytes(*self.word(start).first_chunk().expect("a word holds a length"));
            let next = start + u64::from(len).next_multiple_of(WORD as u64);
            // A complete page has zeros only behind a segment switch.
            if len == 0 && self.is_on_complete_page(start) {
                return layout.page_end(start);
            }
            if len == 0 || next > limit {
                break;
            }
            end = next;
        }
        end
    }

    fn is_on_complete_page(&self, at: u64) -> bool {
        at < self.at + (self.pages.len() * WORD) as u64
    }

    fn opening(&self, log: &Identity, page: u64) -> Option<Opening> {
        let mut header = [[0; WORD]; LONG_HEADER / WORD];
        for (word, at) in header.iter_mut().zip((page..page + log.layout.header_len(page)).step_by(WORD)) {
            *word = self.word(at);
        }
        PageHeader::parse(header.as_flattened())?.check(log, page, 0).ok()
    }

    /// The word at position `at`, or zeros beyond the batch.
    fn word(&self, at: u64) -> [u8; WORD] {
        let index = (at - self.at) as usize / WORD;
        match self.pages.get(index) {
            // Relaxed: these words lie below `inserted`, which the writer has acquired.
            Some(word) => word.load(Site::Stage, Relaxed).to_ne_bytes(),
            None => self.tail.as_chunks().0.get(index - self.pages.len()).copied().unwrap_or_default(),
        }
    }
}
