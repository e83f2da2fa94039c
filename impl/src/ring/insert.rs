//! Reserving space and copying a record into it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::locks::InsertLock;
use super::{Output, Resume, Ring};
use crate::layout::{Layout, WORD};
use crate::sys::{Atomic, Break, Site, Sys};
use crate::{EndLsn, Error, Result, Span, StartLsn};

/// The most words in a page header.
pub const MAX_HEADER_WORDS: usize = 5;

/// Makes page headers. A header is stored by the inserter whose bytes follow it.
pub trait Framing {
    /// The header of the page at `page`, on which `owed` bytes of a record go on (0: one starts).
    fn page_header(&self, page: u64, owed: u64) -> [[u8; WORD]; MAX_HEADER_WORDS];
}

/// How much space a record takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Its own length, rounded up to a word.
    Record,
    /// That and the rest of its segment, which stays zero.
    RestOfSegment,
}

/// `CurrBytePos` and `PrevBytePos`, in usable bytes.
pub struct Reservation {
    end: u64,
    last: Option<u64>,
    pub(super) open: bool,
}

impl Reservation {
    pub fn new(layout: &Layout, resume: &Resume<'_>) -> Self {
        Self {
            end: layout.usable(resume.end.0),
            last: resume.last.map(|last| layout.usable(last.0)),
            open: true,
        }
    }
}

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// `ReserveXLogInsertLocation`: takes an insertion lock and reserves `len` bytes.
    #[inline]
    pub fn reserve<'a, F: Framing>(
        &'a self,
        len: u64,
        extent: Extent,
        framing: &'a F,
    ) -> Result<Insertion<'a, S, O, F>> {
        let layout = &self.geometry.layout;
        let lock = self.take_lock()?;
        let mut reservation = self.reservation.lock(Site::Reserve);
        if !reservation.open {
            drop(reservation);
            lock.release();
            return Err(self.why_stopped());
        }
        let start = reservation.end;
        let mut end = start + len.next_multiple_of(WORD as u64);
        if extent == Extent::RestOfSegment {
            end = end.next_multiple_of(layout.usable_per_segment());
        }
        reservation.end = end;
        let prev = reservation.last.replace(start);
        drop(reservation);

        Ok(Insertion {
            span: Span { start: layout.start_lsn(start), end: layout.end_lsn(end) },
            prev: prev.map(|prev| layout.start_lsn(prev)),
            ring: self,
            framing,
            lock,
            at: layout.end_lsn(start).0,
            room: &[],
            owed: len,
            carry: 0,
            carried: 0,
        })
    }

    /// The end of reserved space.
    pub fn reserved(&self) -> EndLsn {
        let end = self.reservation.lock(Site::ReadReserved).end;
        self.geometry.layout.end_lsn(end)
    }

    /// The start of the newest reserved record.
    pub fn last_reserved(&self) -> Option<StartLsn> {
        let last = self.reservation.lock(Site::ReadReserved).last;
        last.map(|last| self.geometry.layout.start_lsn(last))
    }
}

/// Reserved space that is being filled. Dropping it unfinished poisons the log, since no record
/// behind the hole could ever be read.
pub struct Insertion<'a, S: Sys, O: Output<S>, F: Framing> {
    /// Where the record lies.
    pub span: Span,
    /// The start of the record before it.
    pub prev: Option<StartLsn>,
    ring: &'a Ring<S, O>,
    framing: &'a F,
    lock: &'a InsertLock<S>,
    /// The next position to store, and the words from there to the end of its page.
    at: u64,
    room: &'a [S::Atomic],
    /// Record bytes not stored yet, of which `carried` wait in `carry` for their word to fill.
    owed: u64,
    carry: u64,
    carried: usize,
}

impl<'a, S: Sys, O: Output<S>, F: Framing> Insertion<'a, S, O, F> {
    /// `CopyXLogRecordToWAL`: adds the record's next bytes.
    #[inline]
    pub fn put(&mut self, mut bytes: &[u8]) -> Result<()> {
        if self.carried > 0 {
            let (head, rest) = bytes.split_at(bytes.len().min(WORD - self.carried));
            self.carry(head);
            if self.carried < WORD {
                return Ok(());
            }
            self.put_carry()?;
            bytes = rest;
        }
        let (words, rest) = bytes.as_chunks();
        self.carry(rest);
        self.put_words(words)
    }

    #[inline]
    fn carry(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.carry |= u64::from(byte) << (8 * self.carried);
            self.carried += 1;
        }
    }

    #[inline]
    fn put_carry(&mut self) -> Result<()> {
        let word = std::mem::take(&mut self.carry).to_le_bytes();
        self.carried = 0;
        self.put_words(&[word])
    }

    /// Pads the record to a whole word and releases the insertion lock.
    #[inline]
    pub fn finish(mut self) -> Result<Span> {
        assert_eq!(self.owed, self.carried as u64, "a record must fill what it reserved");
        if self.carried > 0 {
            self.put_carry()?;
        }
        // After a segment switch, the skipped pages go through the ring as zeros.
        while self.at < self.span.end.0 {
            self.find_page()?;
            self.at = self.ring.geometry.layout.page_end(self.at);
        }
        self.lock.release();
        let span = self.span;
        std::mem::forget(self);
        Ok(span)
    }

    #[inline]
    fn put_words(&mut self, mut words: &[[u8; WORD]]) -> Result<()> {
        while !words.is_empty() {
            if self.room.is_empty() {
                self.enter_page()?;
            }
            let (now, later) = words.split_at(words.len().min(self.room.len()));
            self.store(now);
            self.owed = self.owed.saturating_sub(size_of_val(now) as u64);
            words = later;
        }
        Ok(())
    }

    #[inline]
    fn store(&mut self, words: &[[u8; WORD]]) {
        let (cells, room) = self.room.split_at(words.len());
        for (cell, word) in cells.iter().zip(words) {
            // Relaxed: `InsertFence` orders these after the tag, and the lock's release publishes them.
            cell.store(Site::Copy, u64::from_ne_bytes(*word), Relaxed);
        }
        self.room = room;
        self.at += size_of_val(words) as u64;
    }

    fn enter_page(&mut self) -> Result<()> {
        let layout = &self.ring.geometry.layout;
        let page = layout.page_start(self.at);
        self.room = &self.find_page()?[(self.at - page) as usize / WORD..];
        if self.at == page {
            let owed = if page > self.span.start.0 { self.owed } else { 0 };
            self.store(&self.framing.page_header(page, owed)[..layout.header_len(page) as usize / WORD]);
        }
        Ok(())
    }

    /// `GetXLogBuffer`. The page stays put because our lock keeps `inserted`, and so `written`,
    /// below its end.
    #[inline]
    fn find_page(&self) -> Result<&'a [S::Atomic]> {
        let page_end = self.ring.geometry.layout.page_end(self.at);
        let (tag, words) = self.ring.slot(self.at);
        // Pairs with the Release at `PublishTag`: the zeroing cannot land on our words.
        if tag.load(Site::InsertTag, Acquire) != page_end {
            // Whoever must write the slot's old page, we ourselves included, waits for this. At a
            // page edge `at` is the page's start, because the header is still to be stored.
            let progress =
                if S::broken(Break::HeaderNotReady) { self.at.max(self.span.start.0) } else { self.at };
            if !S::broken(Break::NoProgressReport) {
                self.lock.advertise(progress);
            }
            self.ring.prepare(page_end)?;
        }
        // Pairs with the Acquire fence at `RecheckFence`. A reader of the slot's old page that
        // copies one of our words then sees the new tag, even if another thread stored that tag.
        S::fence(Site::InsertFence, Release);
        Ok(words)
    }
}

impl<S: Sys, O: Output<S>, F: Framing> Drop for Insertion<'_, S, O, F> {
    fn drop(&mut self) {
        self.ring.poison(Error::Abandoned);
        self.lock.abandon();
    }
}
