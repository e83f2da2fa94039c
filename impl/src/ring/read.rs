//! The lock-free read: `WALReadFromBuffers`.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::{Output, Ring};
use crate::layout::WORD;
use crate::sys::{Atomic, Break, Site, Sys};

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// Copies the log from `start` into `dst`, up to `inserted` or the first page that is gone.
    ///
    /// Returns the length of the validated prefix. Beyond it, `dst` may hold torn bytes.
    pub fn read(&self, start: u64, dst: &mut [u8]) -> usize {
        let layout = &self.geometry.layout;
        // Pairs with the Release at `PublishInserted`: no word or tag that we load below is older
        // than the log's bytes at that position.
        let inserted = self.inserted.load(Site::ReadBound, Acquire);
        let bound = if S::broken(Break::ReadPastInserted) { u64::MAX } else { inserted };
        let end = bound.min(start.saturating_add(dst.len() as u64));
        let mut at = start;
        while at < end {
            let page_end = layout.page_end(at);
            let (tag, words) = self.slot(at);
            // Only spares a useless copy. Pairs with the Release at `Retire` and `PublishTag`, for
            // the same reason as the second check.
            if tag.load(Site::FirstCheck, Acquire) != page_end {
                break;
            }
            let part = &mut dst[(at - start) as usize..(page_end.min(end) - start) as usize];
            copy_out(words, (at - layout.page_start(at)) as usize, part);
            // Pairs with the Release fences at `RetireFence` and `InsertFence`. If the copy saw a
            // word stored after either, the load below sees that the page is gone.
            S::fence(Site::RecheckFence, Acquire);
            // Pairs with the Release at `Retire` and `PublishTag`: after a miss, we see `written`
            // beyond this page.
            if !S::broken(Break::NoRecheck) && tag.load(Site::Recheck, Acquire) != page_end {
                break;
            }
            at += part.len() as u64;
        }
        (at - start) as usize
    }
}

/// Fills `dst` from a page's words, starting `offset` bytes in.
#[inline]
fn copy_out(page: &[impl Atomic], offset: usize, dst: &mut [u8]) {
    // Relaxed: these race with replacement by design, and the second check judges them.
    let load = |word: &_| Atomic::load(word, Site::ReadWord, Relaxed).to_ne_bytes();
    let (head, dst) = dst.split_at_mut(dst.len().min(offset.wrapping_neg() % WORD));
    if !head.is_empty() {
        head.copy_from_slice(&load(&page[offset / WORD])[offset % WORD..][..head.len()]);
    }
    let words = &page[offset.div_ceil(WORD)..];
    let (whole, tail) = dst.as_chunks_mut();
    for (bytes, word) in whole.iter_mut().zip(words) {
        *bytes = load(word);
    }
    if !tail.is_empty() {
        tail.copy_from_slice(&load(&words[whole.len()])[..tail.len()]);
    }
}
