//! Look-ahead: `read_stream.c`.
//!
//! Each block that the callback names passes through three places, in order: it may be *put back*,
//! then it joins the *pending* run of adjacent blocks, and then it waits in the *queue*, pinned.

use std::collections::VecDeque;

use super::read::{Arrival, PendingPin};
use super::{BufferTag, Cache, Host, Pinned};
use crate::pool::error::Result;
use crate::sys::{Break, Sys};

/// Gives one result for each block of `I`, in order.
pub struct Stream<'a, H: Host, I> {
    cache: &'a Cache<H>,
    /// The callback, until it has ended.
    blocks: Option<I>,
    /// A block that the callback has named and that could not join the pending run.
    put_back: Option<u32>,
    /// The first block of the pending run.
    first: BufferTag,
    /// The length of the pending run.
    pending: usize,
    /// The pinned blocks, in the callback's order.
    queue: VecDeque<PendingPin>,
    /// The reads in the queue.
    reads: usize,
    /// How many blocks may be pending or queued.
    distance: usize,
    /// The most that `distance` grows to.
    max_distance: usize,
    /// How many more hits leave the distance as it is. Without this, hits and misses that alternate
    /// would hold it at 2.
    hits_to_ignore: usize,
}

impl<'a, H: Host, I> Stream<'a, H, I> {
    /// A stream of `blocks` of `file`. It reads nothing yet.
    pub fn new(cache: &'a Cache<H>, file: u32, blocks: I) -> Self {
        let config = &cache.config;
        Self {
            cache,
            blocks: Some(blocks),
            put_back: None,
            first: BufferTag { file, block: 0 },
            pending: 0,
            queue: VecDeque::new(),
            reads: 0,
            distance: 1,
            max_distance: ((config.io_concurrency + 1) * config.combine_limit).min(config.frames / 2).max(1),
            hits_to_ignore: 0,
        }
    }

    /// Forgets what was looked ahead, and starts over with `blocks`.
    pub fn reset(&mut self, blocks: I) {
        if H::Sys::broken(Break::PinLeakOnReset) {
            self.queue.clear();
        }
        self.release();
        self.blocks = Some(blocks);
        self.put_back = None;
        self.pending = 0;
        self.reads = 0;
        self.distance = 1;
        self.hits_to_ignore = 0;
    }

    fn release(&mut self) {
        for pin in self.queue.drain(..) {
            self.cache.abandon(pin);
        }
    }

    /// Moves some of the pending run to the queue, and says whether any block moved.
    fn start_pending(&mut self) -> Result<bool> {
        if self.reads >= self.cache.config.io_concurrency {
            return Ok(false);
        }
        let before = self.queue.len();
        let is_needed = before == 0;
        let started = self.cache.start(self.first, self.pending, is_needed, |pin| {
            if pin.arrival == Arrival::Leads {
                self.reads += 1;
            }
            self.queue.push_back(pin);
        });
        match started {
            Ok(()) => {
                let moved = self.queue.len() - before;
                self.shorten_pending(moved);
                Ok(moved > 0)
            }
            // A block that fails at the head of the stream is done. Further back, it waits its turn.
            Err(error) if is_needed => {
                self.shorten_pending(1);
                Err(error)
            }
            Err(_) => Ok(false),
        }
    }

    fn shorten_pending(&mut self, blocks: usize) {
        self.first = self.first.plus(blocks);
        self.pending -= blocks;
    }

    /// Looks further ahead after a read, and less far after hits.
    fn adapt(&mut self, arrival: Arrival) {
        match arrival {
            Arrival::Leads => {
                self.reads -= 1;
                self.distance = (self.distance * 2).min(self.max_distance);
                self.hits_to_ignore = self.max_distance;
            }
            Arrival::Hit if self.hits_to_ignore > 0 => self.hits_to_ignore -= 1,
            Arrival::Hit => self.distance = (self.distance - 1).max(1),
            Arrival::Follows => {}
        }
    }
}

impl<'a, H: Host, I: Iterator<Item = u32>> Stream<'a, H, I> {
    #[inline]
    fn next_block(&mut self) -> Option<u32> {
        if let Some(block) = self.put_back.take() {
            return Some(block);
        }
        let block = self.blocks.as_mut()?.next();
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
        while self.pending > 0 && (self.queue.is_empty() || self.blocks.is_none()) {
            if !self.start_pending()? {
                break;
            }
        }
        Ok(())
    }

    fn next_queued(&mut self) -> Option<Result<Pinned<'a, H>>> {
        if let Err(error) = self.look_ahead() {
            return Some(Err(error));
        }
        let pin = self.queue.pop_front()?;
        self.adapt(pin.arrival);
        Some(self.cache.wait(pin))
    }

    /// The next page, passed through `wrap`. Wrapping it afterwards would cost a cached scan a copy
    /// through memory for each page.
    #[inline(always)]
    pub fn next_as<T>(&mut self, wrap: impl FnOnce(Pinned<'a, H>) -> T) -> Option<Result<T>> {
        // While everything is cached, a block goes straight from the callback to the caller.
        if self.distance == 1 && self.pending == 0 && self.queue.is_empty() {
            let block = self.next_block()?;
            match self.cache.cached(BufferTag { block, ..self.first }) {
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
