//! Reading ahead of a reader that is far behind. The kernel does that for buffered I/O only.
//!
//! While the reader decodes one chunk, the log's fetchers fill the next. A *fetch* is an ordinary read
//! by a [`Cursor`], which checks afterwards that its files had not been recycled. It asks only for bytes
//! below the flushed mark, and those never change.
//!
//! Reading ahead never fails. Where it has nothing, for lack of memory or threads or because of an
//! error, the reader reads for itself, and meets any error in its proper place.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use super::Cursor;
use super::fetchers::{Fetch, Fetchers};
use crate::Mark;
use crate::chunk::{CHUNK_LEN, Chunk, Loan};
use crate::disk::OsDisk;

/// The most chunks that one reader holds. It decodes one while the other is filled.
const CHUNKS_PER_READER: usize = 2;
/// Reading ahead begins once a reader has come this far without a jump, and has as far to go. So it
/// costs nothing to read a few records, or segments that were switched early.
const LONG_RUN: u64 = 512 << 10;

/// One reader's chunks.
pub struct ReadAhead {
    /// It reads as the reader's own does. Each fetch gets a duplicate.
    cursor: Cursor<OsDisk>,
    fetchers: Arc<Fetchers>,
    /// Held while a fetch reads, so that the next begins as it ends. A device may finish reads that it has
    /// been given together at the same moment, and would then stand idle while the first is decoded.
    turn: Arc<Mutex<()>>,
    /// The end of the reader's range.
    until: u64,
    /// The end of what the reader last asked for. To ask for something beyond is a jump.
    asked: u64,
    /// No fetch starts before the reader is here.
    paused_until: u64,
    /// The chunk that the reader is in.
    current: Option<Filled>,
    /// The chunks that follow, with no gap between them.
    coming: VecDeque<Coming>,
}

struct Filled {
    range: Range<u64>,
    chunk: Arc<Chunk>,
}

struct Coming {
    range: Range<u64>,
    /// It gives `None` if it could not read the whole range.
    fetch: Fetch<Option<Chunk>>,
}

impl ReadAhead {
    /// For a reader that uses `cursor` and stops at `until`. Buffered I/O gets none.
    pub fn new(cursor: &Cursor<OsDisk>, fetchers: &Arc<Fetchers>, until: u64) -> Option<Self> {
        cursor.log.segments.disk.is_direct().then(|| Self {
            cursor: cursor.duplicate(),
            fetchers: Arc::clone(fetchers),
            turn: Arc::default(),
            until,
            asked: 0,
            paused_until: 0,
            current: None,
            coming: VecDeque::new(),
        })
    }

    /// At most `len` bytes from `at` on, if they are being read ahead. It waits for their fetch.
    pub fn lend(&mut self, at: u64, len: usize) -> Option<Loan> {
        loop {
            let loan = self.try_lend(at, len);
            if !self.is_under_way() {
                return loan;
            }
            self.coming[0].fetch.wait();
        }
    }

    /// As [`Self::lend`], but it gives `None` where that would wait. The fetch then
    /// [is under way](Self::is_under_way).
    pub fn try_lend(&mut self, at: u64, len: usize) -> Option<Loan> {
        if at > self.asked {
            self.paused_until = at + LONG_RUN;
        }
        self.asked = at + len as u64;
        if !self.current.as_ref().is_some_and(|current| current.range.contains(&at)) {
            self.move_to(at);
        }
        let Filled { range, chunk } = self.current.as_ref()?;
        // The chunk is still right, but a reader that has fallen behind retention is to be told so.
        if self.cursor.log.segments.retention.check(at).is_err() {
            self.stop();
            return None;
        }
        Some(Loan::new(chunk, (at - range.start) as usize, len.min((range.end - at) as usize)))
    }

    /// Whether the bytes that were last asked for are still being fetched.
    pub fn is_under_way(&self) -> bool {
        self.current.is_none() && !self.coming.is_empty()
    }

    /// Ready once the next chunk's fetch has ended.
    pub fn poll_ended(&self, context: &mut Context<'_>) -> Poll<()> {
        match self.coming.front() {
            Some(next) => next.fetch.poll_ended(context),
            None => Poll::Ready(()),
        }
    }

    /// Leaves the current chunk, and makes the one with byte `at` current if it has come.
    fn move_to(&mut self, at: u64) {
        let spare = self.current.take().and_then(|current| Arc::into_inner(current.chunk));
        if !self.coming.is_empty() && !self.fetchers.process.is_current() {
            // A forked child would wait for a thread that only its parent has.
            return self.stop();
        }
        while self.coming.front().is_some_and(|next| !next.range.contains(&at)) {
            self.coming.pop_front();
        }
        if at >= self.paused_until {
            self.start_fetches(at, spare);
        }
        let Some(next) = self.coming.front() else { return };
        let Some(result) = next.fetch.take() else { return };
        let range = next.range.clone();
        self.coming.pop_front();
        match result {
            Some(chunk) => self.current = Some(Filled { range, chunk: Arc::new(chunk) }),
            None => self.stop(),
        }
    }

    /// Drops every chunk, and pauses until the reader has passed all that they could have held.
    fn stop(&mut self) {
        self.current = None;
        self.coming.clear();
        self.paused_until = self.asked + (CHUNKS_PER_READER * CHUNK_LEN) as u64;
    }

    fn start_fetches(&mut self, at: u64, mut spare: Option<Chunk>) {
        while self.coming.len() < CHUNKS_PER_READER {
            let Some(range) = self.next_range(at) else { return };
            let Some(mut chunk) = spare.take().or_else(|| self.fetchers.chunks.allocate()) else { return };
            let mut cursor = self.cursor.duplicate();
            let turn = Arc::clone(&self.turn);
            let (start, len) = (range.start, (range.end - range.start) as usize);
            let started = self.fetchers.start(move || {
                let _turn = turn.lock();
                let read = cursor.read_below_bound(start, &mut chunk.bytes_mut()[..len]).ok()?;
                (read == len).then_some(chunk)
            });
            let Ok(fetch) = started else {
                self.paused_until = at + LONG_RUN;
                return;
            };
            self.coming.push_back(Coming { range, fetch });
        }
    }

    /// The whole pages to fetch next for a reader at `at`, if any are worth it.
    fn next_range(&self, at: u64) -> Option<Range<u64>> {
        let ring = &self.cursor.log.ring;
        let layout = &ring.geometry().layout;
        let start = self.coming.back().map_or(layout.page_start(at), |last| last.range.end);
        let limit = layout.page_start(ring.mark(Mark::Flushed).min(self.until));
        if limit < start + LONG_RUN {
            return None;
        }
        if self.cursor.use_ring && ring.read(start, &mut [0]) > 0 {
            return None;
        }
        // Ending at a multiple of its length keeps a chunk within one segment, unless those are smaller.
        Some(start..limit.min((start + 1).next_multiple_of(CHUNK_LEN as u64)))
    }
}
