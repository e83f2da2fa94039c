//! Appending a record: take an insertion lock, reserve, copy page by page, and free the lock.

use super::locks::InsertLock;
use super::reserve::{Refusal, Reserved};
use super::slot::Claim;
use super::words::{Packer, Word};
use super::{Extent, Output, Ring};
use crate::layout::{Framing, WORD};
use crate::sys::{Break, Sys};
use crate::{EndLsn, Error, Mark, Result, Span, StartLsn};

/// How an append ended that must not wait.
pub enum Attempt<T> {
    /// It went ahead.
    Made(T),
    /// The ring is full, and stays so at least until `written` reaches this position.
    Full {
        /// The end of a page that is wholly reserved.
        needs_written: u64,
    },
    /// Every insertion lock is taken.
    Busy,
}

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// Begins a record of `len` bytes: takes an insertion lock, and then reserves (rule 1).
    #[inline(always)]
    pub fn reserve<'a, F: Framing>(
        &'a self,
        len: u64,
        extent: Extent,
        framing: &'a F,
    ) -> Result<Insertion<'a, S, O, F>> {
        invariant!(len > 0, "a record has at least one byte");
        let Some(lock) = self.locks.take() else {
            return Err(self.why_stopped());
        };
        let Ok(reserved) = self.reservation.take(len, extent, u64::MAX) else {
            lock.release();
            return Err(self.why_stopped());
        };
        Ok(Insertion::new(self, framing, lock, reserved, len))
    }

    /// As [`Self::reserve`], but only where no page that the record needs must first be written. Its
    /// inserter then never takes the write lock and never scans, so neither a stalled disk nor an
    /// inserter that waits for one can hold it up. `len` is at most [`Geometry::longest_without_write`].
    ///
    /// [`Geometry::longest_without_write`]: super::Geometry::longest_without_write
    pub fn try_reserve<'a, F: Framing>(
        &'a self,
        len: u64,
        framing: &'a F,
    ) -> Result<Attempt<Insertion<'a, S, O, F>>> {
        invariant!(
            (1..=self.geometry.longest_without_write()).contains(&len),
            "the ring can hold the record"
        );
        let (layout, capacity) = (&self.geometry.layout, self.geometry.capacity());
        // `written` only rises, so the replacer will find the old pages below this limit written too.
        let limit = layout.page_start(self.mark(Mark::Written)) + capacity;
        let Some(lock) = self.locks.try_take() else {
            self.check_open()?;
            return Ok(Attempt::Busy);
        };
        let refusal = match self.reservation.take(len, Extent::Record, layout.usable(limit)) {
            Ok(reserved) => return Ok(Attempt::Made(Insertion::new(self, framing, lock, reserved, len))),
            Err(refusal) => refusal,
        };
        lock.release();
        match refusal {
            Refusal::Stopped => Err(self.why_stopped()),
            Refusal::BeyondLimit(EndLsn(end)) => {
                Ok(Attempt::Full { needs_written: end.next_multiple_of(layout.page) - capacity })
            }
        }
    }
}

/// Reserved space that is being filled. Dropping it unfinished poisons the log, since no record
/// behind the hole could ever be read.
///
/// Its holder puts exactly the bytes that it reserved, and meanwhile calls nothing else on the ring:
/// a flush, a close or another reservation could wait for this very insertion.
pub struct Insertion<'a, S: Sys, O: Output<S>, F: Framing> {
    /// From the record's start to the end of the reservation.
    pub span: Span,
    /// The start of the record before it.
    pub prev: Option<StartLsn>,
    /// The ring that it goes into.
    ring: &'a Ring<S, O>,
    /// Makes the headers of the pages that the record opens.
    framing: &'a F,
    /// Held until the record is finished.
    lock: &'a InsertLock<S>,
    /// The next position to store.
    at: u64,
    /// The page from `at` on, once it is claimed.
    page: Claim<'a, S>,
    /// How many of the record's bytes are not stored yet, those in `packer` included.
    owed: u64,
    /// The bytes that wait for their word to fill.
    packer: Packer,
}

impl<'a, S: Sys, O: Output<S>, F: Framing> Insertion<'a, S, O, F> {
    #[inline]
    fn new(ring: &'a Ring<S, O>, framing: &'a F, lock: &'a InsertLock<S>, space: Reserved, len: u64) -> Self {
        let Reserved { span, prev, from: EndLsn(at) } = space;
        Self { span, prev, ring, framing, lock, at, page: Claim::NONE, owed: len, packer: Packer::default() }
    }

    /// `CopyXLogRecordToWAL`: adds the record's next bytes.
    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8]) -> Result<()> {
        invariant!(
            (self.packer.waiting() + bytes.len()) as u64 <= self.owed,
            "a record must fit what it reserved"
        );
        let (completed, whole) = self.packer.pack(bytes);
        if let Some(word) = completed {
            self.put_words(&[word])?;
        }
        self.put_words(whole)
    }

    /// In a batch: ends the record, returns where it lies, and begins the next, which has `len` bytes.
    #[inline(always)]
    pub fn next_record(&mut self, len: u64) -> Result<Span> {
        self.pad()?;
        let layout = &self.ring.geometry.layout;
        let finished = Span { start: self.span.start, end: EndLsn(self.at) };
        assert!(layout.fits(len, self.at, self.span.end.0), "a batch must fit what it reserved");
        self.prev = Some(finished.start);
        self.span.start = layout.start_after(finished.end);
        self.owed = len;
        Ok(finished)
    }

    /// Ends the record, or a batch's last, and releases the insertion lock.
    #[inline]
    pub fn finish(mut self) -> Result<Span> {
        self.pad()?;
        // After a segment switch, the skipped pages go through the ring as zeros.
        while self.at < self.span.end.0 {
            self.claim_page()?;
            self.at = self.ring.geometry.layout.page_end(self.at);
        }
        invariant!(self.at == self.span.end.0, "a record ends where its reservation does");
        self.lock.release();
        let span = self.span;
        // There is no hole, so `drop` must not run.
        std::mem::forget(self);
        Ok(span)
    }

    /// Stores the record's last bytes, padded to a whole word.
    #[inline(always)]
    fn pad(&mut self) -> Result<()> {
        assert_eq!(self.owed, self.packer.waiting() as u64, "a record must fill what it reserved");
        match self.packer.take() {
            Some(word) => self.put_words(&[word]),
            None => Ok(()),
        }
    }

    /// Stores words of the record, across as many pages as they take.
    #[inline(always)]
    fn put_words(&mut self, mut words: &[Word]) -> Result<()> {
        while words.len() > self.page.room() {
            words = self.turn_page(words)?;
        }
        self.store(words);
        Ok(())
    }

    #[inline(always)]
    fn store(&mut self, words: &[Word]) {
        self.page.fill(words);
        self.at += size_of_val(words) as u64;
        // The last word may hold padding, which was never owed.
        self.owed = self.owed.saturating_sub(size_of_val(words) as u64);
    }

    /// Stores the words that fit and returns the rest, for which it claims a page and stores any header.
    fn turn_page<'w>(&mut self, words: &'w [Word]) -> Result<&'w [Word]> {
        let layout = &self.ring.geometry.layout;
        let (fitting, rest) = words.split_at(self.page.room());
        self.store(fitting);
        self.claim_page()?;
        if layout.page_offset(self.at) == 0 {
            let continued = if self.at > self.span.start.0 { self.owed } else { 0 };
            let header = self.framing.page_header(self.at, continued);
            let header = &header[..layout.header_len(self.at) as usize / WORD];
            self.page.fill(header);
            self.at += size_of_val(header) as u64;
        }
        Ok(rest)
    }

    /// `GetXLogBuffer`: claims the page at `at`, and prepares it if nobody has.
    #[inline]
    fn claim_page(&mut self) -> Result<()> {
        let layout = &self.ring.geometry.layout;
        let (page_end, first) = (layout.page_end(self.at), layout.page_offset(self.at) / WORD);
        self.page = self.ring.memory.slot(self.at).claim(page_end, first, || self.prepare_page(page_end))?;
        Ok(())
    }

    fn prepare_page(&self, page_end: u64) -> Result<()> {
        // The slot's old page may need a write first. Whoever does that, we ourselves included, scans
        // our lock, so it must say how far we have come. At a page edge that is the page's start,
        // because the header is still to be stored.
        let copied = if S::broken(Break::HeaderNotReady) { self.at.max(self.span.start.0) } else { self.at };
        if !S::broken(Break::NoProgressReport) {
            self.lock.advertise(copied);
        }
        self.ring.prepare(page_end)
    }
}

impl<S: Sys, O: Output<S>, F: Framing> Drop for Insertion<'_, S, O, F> {
    fn drop(&mut self) {
        // In this order, so that whoever finds the lock abandoned also finds the cause.
        self.ring.poison(Error::Abandoned);
        self.lock.abandon();
    }
}
