//! The WAL buffers: PostgreSQL's protocol, over any [`Sys`]. It knows sizes, not record formats.
//!
//! ```text
//!            flushed     written       inserted     reserved     prepared
//!   ------------|-----------|-------------|------------|------------|-->  LSN
//!     durable     in files    in the ring    being        zeroed
//!                             only           copied       pages
//! ```
//!
//! Page `p` lives in slot `p % slots`, and the slot's tag is the page's end LSN. The rules:
//!
//! 1. An inserter takes an insertion lock *before* it reserves, and keeps it until it has copied.
//! 2. Only a scan of those locks raises `inserted`. Every byte below it is final.
//! 3. Only the holder of the write lock raises `written` and `flushed`, never beyond `inserted`.
//! 4. Only the holder of the mapping lock replaces a page, in LSN order, once it is written.
//! 5. Nobody waits for an inserter while holding the write lock or the mapping lock.
//! 6. A reader takes no lock. It stays below `inserted` and keeps a copy only if the tag still
//!    matches afterwards.
//!
//! Page bytes are relaxed atomic words, so a reader that races a replacement gets stale words, not
//! undefined behaviour. proofs.md argues each ordering under the name of its [`Site`].

mod commit;
mod insert;
mod locks;
mod marks;
mod read;
mod replace;
mod write;

use std::sync::atomic::Ordering::Relaxed;

pub use insert::{Extent, Framing, MAX_HEADER_WORDS};
pub use marks::{Mark, Marks};
pub use replace::PrepareAhead;
pub use write::Output;

use crate::aligned::Padded;
use crate::layout::{Layout, WORD};
use crate::stats::Counters;
use crate::sys::{Atomic, Condvar, Mutex, Site, Sys, Var};
use crate::{EndLsn, Error, Result, StartLsn, Stats};

/// The sizes of a ring.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// Pages and segments.
    pub layout: Layout,
    /// The number of pages in the ring.
    pub slots: usize,
    /// The number of insertion locks.
    pub locks: usize,
    /// Writes start and end on multiples of this many bytes. It divides the page size.
    pub write_unit: u64,
    /// The most pages in one write.
    pub batch: u64,
}

/// Where a ring takes up a log that is durable so far.
pub struct Resume<'a> {
    /// The end of the log.
    pub end: EndLsn,
    /// The start of its last record.
    pub last: Option<StartLsn>,
    /// The bytes of the last page, up to `end`.
    pub tail: &'a [u8],
}

/// The ring of pages, which drains to `O`.
pub struct Ring<S: Sys, O: Output<S>> {
    geometry: Geometry,
    words: S::Words,
    tags: Box<[S::Atomic]>,
    locks: Box<[Padded<locks::InsertLock<S>>]>,
    reservation: Padded<Mutex<S, insert::Reservation>>,
    /// The end of the newest prepared page: `InitializedUpTo`.
    mapping: Padded<Mutex<S, u64>>,
    writer: Padded<Mutex<S, write::Writer<O>>>,
    inserted: Padded<S::Atomic>,
    written: Padded<S::Atomic>,
    flushed: Padded<S::Atomic>,
    group: commit::Group<S>,
    watch: Mutex<S, marks::Watch>,
    mark_moved: S::Condvar,
    pub(crate) counters: Counters,
}

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// A ring that holds only the log's last partial page.
    pub fn new(geometry: Geometry, output: O, resume: &Resume<'_>) -> Result<Self> {
        let Geometry { layout, slots, locks, .. } = geometry;
        let end = resume.end.0;
        let prepared = end.next_multiple_of(layout.page);
        let tail_slot = (end < prepared).then(|| geometry.slot(end));
        let tag = |slot| if Some(slot) == tail_slot { prepared } else { 0 };
        let words = slots.checked_mul(layout.page as usize / WORD).and_then(S::words);
        let ring = Self {
            geometry,
            words: words.ok_or_else(|| Error::Invalid(format!("no memory for a ring of {slots} pages")))?,
            tags: (0..slots).map(|slot| S::Atomic::new(Var::Tag(slot), tag(slot))).collect(),
            locks: (0..locks).map(|index| Padded(locks::InsertLock::new(index))).collect(),
            reservation: Padded(Mutex::new(Var::Reservation, insert::Reservation::new(&layout, resume))),
            mapping: Padded(Mutex::new(Var::Mapping, prepared)),
            writer: Padded(Mutex::new(Var::Writer, write::Writer::new(output, &layout, end))),
            inserted: Padded(S::Atomic::new(Var::Inserted, end)),
            written: Padded(S::Atomic::new(Var::Written, end)),
            flushed: Padded(S::Atomic::new(Var::Flushed, end)),
            group: commit::Group::new(),
            watch: Mutex::new(Var::Watch, marks::Watch::default()),
            mark_moved: S::Condvar::new(Var::Watch),
            counters: Counters::default(),
        };
        let (_, page) = ring.slot(end);
        for (word, bytes) in page.iter().zip(resume.tail.as_chunks().0) {
            word.store(Site::Seed, u64::from_ne_bytes(*bytes), Relaxed);
        }
        Ok(ring)
    }

    /// The ring's sizes.
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    /// The counters.
    pub fn stats(&self) -> Stats {
        self.counters.snapshot()
    }

    /// The tag and the words of the slot for the page that holds byte `at`.
    #[inline]
    fn slot(&self, at: u64) -> (&S::Atomic, &[S::Atomic]) {
        let (slot, len) = (self.geometry.slot(at), self.geometry.layout.page as usize / WORD);
        (&self.tags[slot], &self.words[slot * len..][..len])
    }
}

impl Geometry {
    /// The size of the ring in bytes.
    pub fn capacity(&self) -> u64 {
        self.slots as u64 * self.layout.page
    }

    #[inline]
    fn slot(&self, at: u64) -> usize {
        ((at >> self.layout.page.trailing_zeros()) % self.slots as u64) as usize
    }
}
