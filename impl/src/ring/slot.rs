//! One slot of the ring, and why no reader keeps a torn page.
//!
//! A slot is a page's worth of words and a *tag*, which is the end position of the page that the
//! words belong to. It is a seqlock whose sequence number is that position:
//!
//! | State | Tag | Words |
//! |---|---|---|
//! | Empty | [`NO_PAGE`] | Zeros. Slots start here. |
//! | Holding a page | The page's end | Zeros at first. Inserters store each word at most once. |
//! | Being replaced | [`NO_PAGE`] | The old page's words, turning into zeros. |
//!
//! **A page's tag never returns.** Pages are replaced in order of position, by one thread at a time, and
//! no log lives long enough to use up 64 bits of positions. So a tag that matches after a copy has
//! matched since the page came in.
//!
//! **No copy is too old.** A reader asks only for bytes below the `inserted` mark, and has acquired
//! that mark. So it cannot load a word or a tag from before those bytes were stored.
//!
//! **No copy that is too new is kept.** Two kinds of store overwrite a page: the replacer's zeros,
//! and the words of a later page. Each follows a release fence, which follows the change of tag. If
//! the reader loads any such word, then after its own acquire fence it sees that change.
//!
//! ```text
//!   replace              claim                      copy_out
//!   -------              -----                      --------
//!                                                   acquire `inserted`
//!   tag = NO_PAGE        see the new page's tag     see our tag
//!   release fence        release fence              load the words
//!   store zeros          store the record           acquire fence
//!   tag = the new page                              see our tag again, or drop the copy
//! ```
//!
//! The words are relaxed atomics, so a copy that races with these stores is defined behaviour.
//! The numbered rules are those of mod.rs.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::words::{self, Word};
use crate::Result;
use crate::sys::{Atomic, Break, Site, Sys};

/// The tag of a slot that holds no page. No page ends at position 0.
pub const NO_PAGE: u64 = 0;

/// A tag and the words that it speaks for.
pub struct Slot<'a, S: Sys> {
    /// `xlblocks[i]`: the end of the page that the slot holds, or [`NO_PAGE`].
    tag: &'a S::Atomic,
    /// The page's bytes.
    words: &'a [S::Atomic],
}

impl<'a, S: Sys> Slot<'a, S> {
    #[inline]
    pub fn new(tag: &'a S::Atomic, words: &'a [S::Atomic]) -> Self {
        Self { tag, words }
    }

    /// Gives the slot to the page that ends at `page_end`, all zeros. The caller holds the mapping
    /// lock, and has seen that the old page is written (rule 4).
    pub fn replace(&self, page_end: u64) {
        // Pairs with the Acquire at `FirstCheck` and `Recheck`: a reader that misses sees
        // `written` at or past the old page's end, so it knows that the file has it.
        self.tag.store(Site::Retire, NO_PAGE, Release);
        // Pairs with the Acquire fence at `RecheckFence`: a reader that copies one of the zeros then
        // sees the cleared tag or a later one. The Release above orders only what came before it.
        S::fence(Site::RetireFence, Release);
        for word in self.words {
            word.store(Site::Zero, 0, Relaxed);
        }
        // Pairs with the Acquire at `InsertTag`: the zeros come before any inserter's words.
        // For a reader that misses at `FirstCheck` or `Recheck`, it does what the first store does.
        self.tag.store(Site::PublishTag, page_end, Release);
    }

    /// Claims the page that ends at `page_end` for filling, from word `first` on. If the page is not
    /// here yet, `prepare` brings it. That takes the mapping lock, which orders the page's zeros and its
    /// tag before our stores.
    ///
    /// The page then stays: the caller's insertion lock keeps `inserted`, and so `written`, below its end.
    #[inline]
    pub fn claim(
        &self,
        page_end: u64,
        first: usize,
        prepare: impl FnOnce() -> Result<()>,
    ) -> Result<Claim<'a, S>> {
        // Pairs with the Release at `PublishTag`: the zeroing cannot land on our words.
        let tag = self.tag.load(Site::InsertTag, Acquire);
        invariant!(tag <= page_end, "a page was replaced before it was filled");
        if tag != page_end {
            prepare()?;
        }
        // Pairs with the Acquire fence at `RecheckFence`: a reader of the slot's old page that copies
        // one of our words then sees the new tag. The replacer's fence cannot do this for us, as that
        // reader may load none of the replacer's zeros.
        S::fence(Site::InsertFence, Release);
        Ok(Claim { unfilled: &self.words[first..] })
    }

    /// Fills `dst` from `offset` bytes into the page that ends at `page_end`, and says whether the
    /// copy is good. If not, the page has left the ring, and `dst` may hold anything.
    #[inline]
    #[must_use]
    pub fn copy_out(&self, page_end: u64, offset: usize, dst: &mut [u8]) -> bool {
        // This check only spares a useless copy. Pairs with the Release at `Retire` and `PublishTag`,
        // for the same reason as the second check.
        if self.tag.load(Site::FirstCheck, Acquire) != page_end {
            return false;
        }
        words::unpack(self.words, |word| word.load(Site::ReadWord, Relaxed), offset, dst);
        // Pairs with the Release fences at `RetireFence` and `InsertFence`. If the copy saw a word
        // stored after either, the load below sees that the page is gone. Its own Acquire would not
        // do: that orders only what comes after it.
        S::fence(Site::RecheckFence, Acquire);
        // Pairs with the Release at `Retire` and `PublishTag`: after a miss, we see `written`
        // at or past this page's end.
        S::broken(Break::NoRecheck) || self.tag.load(Site::Recheck, Acquire) == page_end
    }
}

/// The right to store into the rest of a page. Only [`Slot::claim`] gives it, behind its fence.
pub struct Claim<'a, S: Sys> {
    /// From the next word to store to the end of the page.
    unfilled: &'a [S::Atomic],
}

impl<S: Sys> Claim<'_, S> {
    /// A claim on nothing.
    pub const NONE: Self = Self { unfilled: &[] };

    /// How many more words fit.
    #[inline]
    pub fn room(&self) -> usize {
        self.unfilled.len()
    }

    /// Stores the next words. The inserter publishes them through its insertion lock.
    #[inline]
    pub fn fill(&mut self, words: &[Word]) {
        let (cells, rest) = self.unfilled.split_at(words.len());
        S::prefetch_next_page(cells);
        for (cell, word) in cells.iter().zip(words) {
            cell.store(Site::Copy, u64::from_ne_bytes(*word), Relaxed);
        }
        self.unfilled = rest;
    }
}
