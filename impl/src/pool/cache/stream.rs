//! Look-ahead: `read_stream.c`.
//!
//! Each block that the callback names passes through three places, in order: it may be *put back*,
//! then it joins the *pending* run of adjacent blocks, and then it waits in the *queue*, pinned.

use std::collections::VecDeque;

use super::read::{Kind, Ticket};
use super::{Cache, Host, Pinned, Tag};
use crate::pool::error::Result;
use crate::sys::{Break, Sys};

/// Gives one result for each block of `I`, in order.
pub struct Stream<'a, H: Host, I> {
    cache: &'a Cache<H>,
    /// The callback, until it has ended.
    blocks: Option<I>,
    put_back: Option<u32>,
    /// The first block of the pending run.
    first: Tag,
    pending: usize,
    queue: VecDeque<Ticket>,
    /// The reads in the queue.
    reads: usize,
    /// How many blocks may be pending or queued.
    distance: usize,
    max_distance: usize,
    /// How many more hits leave the distance as it is. Without this, hits and misses that alternate
    /// would hold it at 2.
    patience: usize,
}

impl<'a, H: Host, I> Stream<'a, H, I> {
    /// A stream of `blocks` of `file`. It reads nothing yet.
    pub fn new(cache: &'a Cache<H>, file: u32, blocks: I) -> Self {
        let config = &cache.config;
        Self {
            cache,
            blocks: Some(blocks),
            put_back: None,
            first: Tag { file, block: 0 },
            pending: 0,
            queue: VecDeque::new(),
            reads: 0,
            distance: 1,
            max_distance: ((config.io_concurrency + 1) * config.combine_limit).min(config.frames / 2).max(1),
            patience: 0,
        }
    }

    /// Forgets what was looked ahead, and starts over with `blocks`.
    pub fn reset(&mut self, blocks: I) {
        if H::Sys::broken(Break::PinLeakOnReset) {
            self.queue.clear();
        }
        self.release();
        (self.blocks, self.put_back) = (Some(blocks), None);
        (self.pending, self.reads, self.distance, self.patience) = (0, 0, 1, 0);
    }

    fn release(&mut self) {
        self.queue.drain(..).for_each(|ticket| self.cache.abandon(ticket));
    }

    /// Moves some of the pending run to the queue, and says whether any block moved.
    fn start_pending(&mut self) -> Result<bool> {
        if self.reads >= self.cache.config.io_concurrency {
            return Ok(false);
        }
        let before = self.queue.len();
        let started = self.cache.start(self.first, self.pending, before == 0, |ticket| {
            self.reads += usize::from(ticket.kind == Kind::Leads);
            self.queue.push_back(ticket);
        });
        // A block that fails at the head of the stream is done. Further back, it waits its turn.
        let failed = started.err().filter(|_| before == 0);
        let moved = self.queue.len() - before + usize::from(failed.is_some());
        (self.first, self.pending) = (self.first.plus(moved), self.pending - moved);
        failed.map_or(Ok(moved > 0), Err)
    }

    fn adapt(&mut self, kind: Kind) {
        match kind {
            Kind::Leads => {
                self.reads -= 1;
                (self.distance, self.patience) =
                    ((self.distance * 2).min(self.max_distance), self.max_distance);
            }
            Kind::Hit if self.patience > 0 => self.patience -= 1,
            Kind::Hit => self.distance = (self.distance - 1).max(1),
            Kind::Follows => {}
        }
    }
}

impl<'a, H: Host, I: Iterator<Item = u32>> Stream<'a, H, I> {
    #[inline]
    fn next_block(&mut self) -> Option<u32> {
        let block = self.put_back.take().or_else(|| self.blocks.as_mut()?.next());
        if block.is_none() {
            self.blocks = None;
        }
        block
    }

    /// Leaves the queue empty only at the end of the stream, or with the error of its next block.
    fn look_ahead(&mut self) -> Result<()> {
        let limit = self.cache.config.combine_limit;
        while self.reads < self.cache.config.io_concurrency {
            if self.pending == limit {
                if self.start_pending()? {
                    continue;
                }
                return Ok(());
            }
            if self.queue.len() + self.pending >= self.distance {
                break;
            }
            let Some(block) = self.next_block() else { break };
            if self.pending > 0 && self.first.block.checked_add(self.pending as u32) != Some(block) {
                // A cached block or a limit can split the run, and all of it goes before this block.
                self.put_back = Some(block);
                if !self.start_pending()? {
                    return Ok(());
                }
                if H::Sys::broken(Break::StreamDropsBlocks) {
                    self.pending = 0;
                }
                continue;
            }
            if self.pending == 0 {
                self.first.block = block;
            }
            self.pending += 1;
        }
        // A run that can still grow waits, unless the caller needs its first block.
        while self.pending > 0 && (self.queue.is_empty() || self.blocks.is_none()) && self.start_pending()? {}
        Ok(())
    }

    fn next_queued(&mut self) -> Option<Result<Pinned<'a, H>>> {
        if let Err(error) = self.look_ahead() {
            return Some(Err(error));
        }
        let ticket = self.queue.pop_front()?;
        self.adapt(ticket.kind);
        Some(self.cache.wait(ticket))
    }

    /// The next page, passed through `wrap`. Wrapping it afterwards would cost a cached scan a copy
    /// through memory for each page.
    #[inline(always)]
    pub fn next_as<T>(&mut self, wrap: impl FnOnce(Pinned<'a, H>) -> T) -> Option<Result<T>> {
        // While everything is cached, a block goes straight from the callback to the caller.
        if self.distance == 1 && self.pending == 0 && self.queue.is_empty() {
            let block = self.next_block()?;
            match self.cache.cached(Tag { block, ..self.first }) {
                Some(page) => return Some(Ok(wrap(page))),
                None => self.put_back = Some(block),
            }
        }
        Some(self.next_queued()?.map(wrap))
    }
}

impl<H: Host, I> Drop for Stream<'_, H, I> {
    fn drop(&mut self) {
        self.release();
    }
}
