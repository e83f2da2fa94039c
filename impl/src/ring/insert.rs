//! Appending a record: take an insertion lock, reserve, copy page by page, and free the lock.

use super::locks::InsertLock;
use super::reserve::Reserved;
use super::slot::Claim;
use super::words::{Packer, Word};
use super::{Extent, Output, Ring};
use crate::layout::{Framing, WORD};
use crate::sys::{Break, Sys};
use crate::{Error, Result, Span, StartLsn};

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// Begins a record of `len` bytes: takes an insertion lock, and then reserves (rule 1).
    #[inline]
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
        let Some(Reserved { span, prev, from }) = self.reservation.take(len, extent) else {
            lock.release();
            return Err(self.why_stopped());
        };
        Ok(Insertion {
            span,
            prev,
            ring: self,
            framing,
            lock,
            at: from.0,
            page: Claim::NONE,
            owed: len,
            packer: Packer::default(),
        })
    }
}

/// Reserved space that is being filled. Dropping it unfinished poisons the log, since no record
/// behind the hole could ever be read.
///
/// Its holder puts exactly the bytes that it reserved, and meanwhile calls nothing else on the ring:
/// a flush, a close or another reservation could wait for this very insertion.
pub struct Insertion<'a, S: Sys, O: Output<S>, F: Framing> {
    /// Where the record lies.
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

impl<S: Sys, O: Output<S>, F: Framing> Insertion<'_, S, O, F> {
    /// `CopyXLogRecordToWAL`: adds the record's next bytes.
    #[inline]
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

    /// Pads the record to a whole word and releases the insertion lock.
    #[inline]
    pub fn finish(mut self) -> Result<Span> {
        assert_eq!(self.owed, self.packer.waiting() as u64, "a record must fill what it reserved");
        if let Some(word) = self.packer.take() {
            self.put_words(&[word])?;
        }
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

    /// Stores words of the record, across as many pages as they take.
    #[inline]
    fn put_words(&mut self, mut words: &[Word]) -> Result<()> {
        while !words.is_empty() {
            if self.page.room() == 0 {
                self.enter_page()?;
            }
            let (fitting, rest) = words.split_at(words.len().min(self.page.room()));
            self.store(fitting);
            // The last word may hold padding, which was never owed.
            self.owed = self.owed.saturating_sub(size_of_val(fitting) as u64);
            words = rest;
        }
        Ok(())
    }

    #[inline]
    fn store(&mut self, words: &[Word]) {
        self.page.fill(words);
        self.at += size_of_val(words) as u64;
    }

    /// Claims the page at `at`, and stores its header if our bytes are the first on it.
    fn enter_page(&mut self) -> Result<()> {
        let layout = &self.ring.geometry.layout;
        self.claim_page()?;
        if layout.page_offset(self.at) == 0 {
            let continued = if self.at > self.span.start.0 { self.owed } else { 0 };
            let header = self.framing.page_header(self.at, continued);
            self.store(&header[..layout.header_len(self.at) as usize / WORD]);
        }
        Ok(())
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
