//! The memory of all slots. The pages lie side by side, so that one write can take many.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::slot::{NO_PAGE, Slot};
use super::{Geometry, Resume};
use crate::layout::WORD;
use crate::sys::{Atomic, Site, Sys, Var};
use crate::{Error, Result};

pub struct Memory<S: Sys> {
    /// Which slot a position belongs to.
    geometry: Geometry,
    /// `XLogCtl->pages`: the words of slot 0, then of slot 1, and so on.
    words: S::Words,
    /// `XLogCtl->xlblocks`: the tag of each slot.
    tags: Box<[S::Atomic]>,
}

impl<S: Sys> Memory<S> {
    /// Empty slots, but for one that holds the log's last page if that is partly filled.
    pub fn new(geometry: Geometry, resume: &Resume<'_>) -> Result<Self> {
        let Geometry { layout, slots, .. } = geometry;
        let Some(words) = slots.checked_mul(geometry.page_words()).and_then(S::words) else {
            return Err(Error::Invalid(format!("no memory for a ring of {slots} pages")));
        };
        let last_slot = geometry.slot_of(resume.end.0);
        let last_tag = if resume.tail.is_empty() { NO_PAGE } else { layout.page_end(resume.end.0) };
        let tags = (0..slots)
            .map(|slot| S::Atomic::new(Var::Tag(slot), if slot == last_slot { last_tag } else { NO_PAGE }))
            .collect();
        let (tail, _) = resume.tail.as_chunks();
        for (word, bytes) in words[last_slot * geometry.page_words()..].iter().zip(tail) {
            // Relaxed: no other thread has the ring yet.
            word.store(Site::Seed, u64::from_ne_bytes(*bytes), Relaxed);
        }
        Ok(Self { geometry, words, tags })
    }

    /// The slot for the page that holds byte `at`, whichever page is in it.
    #[inline]
    pub fn slot(&self, at: u64) -> Slot<'_, S> {
        let (slot, len) = (self.geometry.slot_of(at), self.geometry.page_words());
        Slot::new(&self.tags[slot], &self.words[slot * len..][..len])
    }

    /// The words of a stretch of log that does not wrap around the ring, for the writer. It needs no
    /// tag, because a page stays until it is written (rule 4).
    pub fn unwritten(&self, stretch: Range<u64>) -> &[S::Atomic] {
        let first = (stretch.start % self.geometry.capacity()) as usize / WORD;
        &self.words[first..][..(stretch.end - stretch.start) as usize / WORD]
    }
}
