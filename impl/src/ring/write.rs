//! Write-out: `XLogWrite`.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::Ring;
use crate::aligned::Aligned;
use crate::layout::{Layout, WORD};
use crate::sys::{Atomic, Break, Site, Sys};
use crate::{Error, Result};

/// Where the ring's pages go. Calls come one at a time and in LSN order.
pub trait Output<S: Sys>: Send {
    /// Writes `pages` and then `tail` at position `at`, all in one segment.
    fn write(&mut self, at: u64, pages: &[S::Atomic], tail: &[u8]) -> Result<()>;
    /// Makes the segment that was last written durable.
    fn sync(&mut self) -> Result<()>;
}

/// What a write-out is for. `inserted` has reached the position that it names.
#[derive(Clone, Copy)]
pub enum Goal {
    /// Free the page that ends here, and take along what else fits in its batch.
    Evict(u64),
    /// Write whole pages up to here.
    Pages(u64),
    /// Write and sync up to here.
    Durable(u64),
}

/// What the write lock guards.
pub struct Writer<O> {
    output: O,
    /// A copy of the unfinished page, whose later words inserters may be storing.
    staging: Aligned<u8>,
    /// The lock holder's copies of the two marks.
    written: u64,
    flushed: u64,
    pub(super) failure: Option<Error>,
}

impl<O> Writer<O> {
    pub fn new(output: O, layout: &Layout, end: u64) -> Self {
        Self {
            output,
            staging: Aligned::new(layout.page as usize),
            written: end,
            flushed: end,
            failure: None,
        }
    }
}

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// The background writer's round: writes every complete page below `limit`, and says whether
    /// the log goes on beyond that.
    pub fn write_behind(&self, limit: u64) -> Result<bool> {
        let reserved = self.reserved().0;
        let upto = self.geometry.layout.page_start(reserved.min(limit));
        self.wait_for_insertions(upto)?;
        self.write_out(Goal::Pages(upto)).map(|_| reserved > limit)
    }

    /// Meets `goal`, and says whether that took a write.
    pub(super) fn write_out(&self, goal: Goal) -> Result<bool> {
        let mut writer = self.writer.lock(Site::LockWriter);
        if let Some(failure) = &writer.failure {
            return Err(failure.clone());
        }
        let before = (writer.written, writer.flushed);
        if let Err(error) = self.meet(&mut writer, goal) {
            if S::broken(Break::RetryFailedSync) {
                return Err(error);
            }
            // A failed sync may have dropped data, and a second one would not say so.
            return Err(writer.failure.insert(self.poison(error)).clone());
        }
        let (wrote, synced) = (writer.written > before.0, writer.flushed > before.1);
        drop(writer);
        self.wake_watchers(wrote, synced);
        Ok(wrote)
    }

    fn meet(&self, writer: &mut Writer<O>, goal: Goal) -> Result<()> {
        let layout = &self.geometry.layout;
        // Pairs with the Release at `PublishInserted`: the file gets the inserters' words.
        let inserted = self.inserted.load(Site::WriteBound, Acquire);
        let (needed, limit) = match goal {
            Goal::Evict(upto) => (upto, layout.page_start(inserted)),
            Goal::Pages(upto) => (upto, upto),
            Goal::Durable(upto) => (upto, inserted),
        };
        while writer.written < needed {
            self.write_batch(writer, limit)?;
            // So at most one segment is ever unsynced.
            if writer.written.is_multiple_of(layout.segment) && !S::broken(Break::NoSyncAtSegmentEnd) {
                self.sync(writer)?;
            }
        }
        match goal {
            Goal::Durable(upto) if writer.flushed < upto => self.sync(writer),
            _ => Ok(()),
        }
    }

    /// One write, cut at `limit`, the batch size, the ring's end or the segment's end.
    fn write_batch(&self, writer: &mut Writer<O>, limit: u64) -> Result<()> {
        let (geometry, layout) = (&self.geometry, &self.geometry.layout);
        let from = writer.written - writer.written % geometry.write_unit;
        let offset = from % geometry.capacity();
        let end = limit
            .min(layout.page_start(from) + geometry.batch * layout.page)
            .min(from - offset + geometry.capacity())
            .min(layout.segment_end(from));

        // Complete pages no longer change, so they go out straight from the ring.
        let words = &self.words[offset as usize / WORD..][..(end - from) as usize / WORD];
        let (pages, unfinished) = words.split_at(layout.page_start(end).saturating_sub(from) as usize / WORD);
        // A page's first write covers all of it, to wipe out what a recycled file held there.
        let unit = if writer.written > layout.page_start(end) { geometry.write_unit } else { layout.page };
        let tail = &mut writer.staging[..(unfinished.len() * WORD).next_multiple_of(unit as usize)];
        tail.fill(0);
        for (bytes, word) in tail.as_chunks_mut().0.iter_mut().zip(unfinished) {
            *bytes = word.load(Site::Stage, Relaxed).to_ne_bytes();
        }
        writer.output.write(from, pages, tail)?;
        self.counters.writes.add(1);
        self.counters.written_bytes.add((pages.len() * WORD + tail.len()) as u64);

        writer.written = end;
        // Pairs with the Acquire at `ReuseCheck`, which lets the slots go, and at `LoadWritten`.
        self.written.store(Site::PublishWritten, end, Release);
        Ok(())
    }

    fn sync(&self, writer: &mut Writer<O>) -> Result<()> {
        writer.output.sync()?;
        self.counters.syncs.add(1);
        writer.flushed = writer.written;
        // Pairs with the Acquire at `LoadFlushed`: who sees this sees the other marks as far on.
        self.flushed.store(Site::PublishFlushed, writer.flushed, Release);
        Ok(())
    }
}
