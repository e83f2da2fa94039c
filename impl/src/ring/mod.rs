//! The WAL buffers: PostgreSQL's protocol, over any [`Sys`]. It knows sizes, not record formats.
//!
//! The log is a sequence of bytes, cut into pages, and a *position* (an LSN) counts those bytes. The
//! ring holds the newest pages, page `p` in slot `p % slots`. Five positions chase each other:
//!
//! ```text
//!            flushed     written       inserted     reserved     prepared
//!   ------------|-----------|-------------|------------|------------|-->  LSN
//!     durable     in files    in the ring    being        zeroed
//!                             only           copied       pages
//! ```
//!
//! The first three are the *marks*. `prepared` may also trail `reserved`, as space is reserved first.
//!
//! An *inserter* reserves space and copies its record into it. The *writer* takes pages to the
//! files. The *replacer* gives a written page's slot to a new page. A *reader* copies bytes out.
//! These are roles, not threads: an inserter that finds the ring full writes and replaces too.
//!
//! An inserter holds one of a few *insertion locks*, in which it can *advertise* how far it has copied.
//! A *scan* reads all those locks, to learn how far every inserter has come.
//!
//! # Rules
//!
//! 1. An inserter takes an insertion lock *before* it reserves, and keeps it until it has copied.
//! 2. Only a scan of those locks raises `inserted`. Every byte below it is final.
//! 3. Only the holder of the write lock raises `written` and `flushed`, never beyond `inserted`.
//! 4. Only the holder of the mapping lock replaces a page, in LSN order, once it is written.
//! 5. Nobody waits for an inserter while holding the write lock or the mapping lock.
//! 6. A reader takes no lock. It stays below `inserted`, and keeps a copy only if the slot still
//!    holds its page afterwards.
//!
//! # Lock order
//!
//! A thread that holds a lock takes only locks to its right:
//!
//! ```text
//!   an insertion lock  ->  the write lock  ->  the reservation lock, the watch's lock (watch.rs),
//!                                              or the output's own locks
//!   an insertion lock  ->  the mapping lock, or an insertion lock's sleep lock (locks.rs)
//! ```
//!
//! The commit group's lock is held alone. An inserter may wait for other inserters, but it advertises
//! first, and waits only for bytes below its own. So the lowest of them can always go on.
//!
//! # Reading order
//!
//! | File | Job |
//! |---|---|
//! | slot.rs | One slot, all three fences, and why no page is torn |
//! | marks.rs | `inserted`, `written` and `flushed`, each release beside its acquires |
//! | read.rs | The read without a lock |
//! | insert.rs, reserve.rs, locks.rs | Appending a record, and the scan that raises `inserted` |
//! | replace.rs, write.rs, commit.rs | Preparing pages, writing them out, and group commit |
//! | watch.rs | Waiting for a mark, news for async tasks, closing and poisoning |
//! | output.rs, geometry.rs, memory.rs, words.rs | The files, sizes, allocation and byte packing |
//!
//! Each access to shared memory names its [`Site`](crate::sys::Site), under which proofs.md argues
//! its ordering. `S::broken` lets a checker switch a safeguard off, and is `false` in production.

/// An assertion on a fast path, in code that is generic over `S`. See [`Sys::ASSERTS`].
macro_rules! invariant {
    ($($assertion:tt)*) => {
        if S::ASSERTS {
            assert!($($assertion)*);
        }
    };
}

mod commit;
mod geometry;
mod insert;
mod locks;
mod marks;
mod memory;
mod output;
mod read;
mod replace;
mod reserve;
mod slot;
mod watch;
mod words;
mod write;

pub use geometry::Geometry;
pub use insert::{Attempt, Insertion};
#[cfg(feature = "checking")]
pub use locks::LockState;
pub use output::{Output, OutputError};
pub use reserve::Extent;
pub use watch::Interest;

use crate::layout::WORD;
use crate::sys::Sys;
use crate::{EndLsn, Result, StartLsn};

/// Where a ring takes up a log that is durable so far.
pub struct Resume<'a> {
    /// The end of the log.
    pub end: EndLsn,
    /// The start of its last record.
    pub last: Option<StartLsn>,
    /// The bytes of the last page, up to `end`.
    pub tail: &'a [u8],
}

/// The ring of pages, which drains to `O`. Each part keeps its fields private to its own file.
pub struct Ring<S: Sys, O: Output<S>> {
    /// The sizes, which never change.
    geometry: Geometry,
    /// The slots' tags and words.
    memory: memory::Memory<S>,
    /// The insertion locks.
    locks: locks::InsertLocks<S>,
    /// `reserved`, under the reservation lock.
    reservation: reserve::Reservation<S>,
    /// `prepared`, under the mapping lock.
    mapping: replace::Mapping<S>,
    /// The output, under the write lock.
    writer: write::Writer<S, O>,
    /// `inserted`, `written` and `flushed`.
    marks: marks::AtomicMarks<S>,
    /// The committers that share a write and a sync.
    group: commit::Group<S>,
    /// The readers that wait for a mark, and why the log has stopped, once it has.
    watch: watch::Watch<S>,
}

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// A ring that holds only the log's last partial page.
    pub fn new(geometry: Geometry, output: O, resume: &Resume<'_>) -> Result<Self> {
        let (layout, EndLsn(end)) = (geometry.layout, resume.end);
        geometry.assert_valid();
        assert!(end.is_multiple_of(WORD as u64), "a log ends on a word boundary");
        assert_eq!(resume.tail.len() as u64, end % layout.page, "the tail is the last page up to the end");
        Ok(Self {
            geometry,
            memory: memory::Memory::new(geometry, resume)?,
            locks: locks::InsertLocks::new(geometry.locks),
            reservation: reserve::Reservation::new(layout, resume),
            mapping: replace::Mapping::new(end.next_multiple_of(layout.page)),
            writer: write::Writer::new(output, &layout, end),
            marks: marks::AtomicMarks::new(end),
            group: commit::Group::new(),
            watch: watch::Watch::new(),
        })
    }

    /// The ring's sizes.
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }
}
