//! Write-out: `XLogWrite`. Whoever needs pages written takes the write lock and is the writer.

use std::sync::atomic::Ordering::Relaxed;

use super::{Output, OutputError, Ring};
use crate::aligned::{Aligned, Padded};
use crate::layout::{Layout, WORD};
use crate::stats::{WriteCounters, WriteStats};
use crate::sys::{Atomic, Break, Mutex, Site, Sys, Var};
use crate::{Error, Mark, Result};

/// The most batches in a drain, for all of which a commit may have to wait, and in one of its writes.
const DRAIN_BATCHES: u64 = 16;
const DRAIN_WRITE_BATCHES: u64 = 4;

/// What a write-out is for. The caller has seen `inserted` reach the position that it names.
#[derive(Clone, Copy)]
pub enum Goal {
    /// Free the page that ends here, and take along the complete pages that fit in its batch.
    Evict(u64),
    /// Write whole pages up to here.
    Pages(u64),
    /// Write the rest of the segment that ends here, several batches at a time.
    Drain(u64),
    /// Write and sync up to here, and take along whatever is inserted and fits in the last batch.
    Durable(u64),
}

pub struct Writer<S: Sys, O: Output<S>> {
    /// The write lock: `WALWriteLock`.
    state: Padded<Mutex<S, State<O>>>,
    /// What the lock's holders have done. Anyone may read it.
    counters: WriteCounters,
}

struct State<O> {
    /// Where the pages go.
    output: O,
    /// Room for a copy of the unfinished page, whose later words inserters may be storing.
    staging: Aligned<u8>,
    /// The `written` mark. Only the lock's holder raises it, so this copy is exact.
    written: u64,
    /// The `flushed` mark, likewise.
    flushed: u64,
    /// Why nothing may be written any more.
    failure: Option<Error>,
}

impl<S: Sys, O: Output<S>> Writer<S, O> {
    /// A writer for a log that is durable up to `end`.
    pub fn new(output: O, layout: &Layout, end: u64) -> Self {
        let staging = Aligned::new(layout.page as usize);
        let state = State { output, staging, written: end, flushed: end, failure: None };
        Self { state: Padded(Mutex::new(Var::Writer, state)), counters: WriteCounters::default() }
    }

    /// Answers every later write-out with `error`.
    pub fn refuse(&self, error: Error) {
        self.state.lock(Site::LockWriter).failure = Some(error);
    }

    /// Holds the write lock until the result is dropped. Only a checker's hook does this.
    pub fn hold(&self) -> impl Sized {
        self.state.lock(Site::LockWriter)
    }
}

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// What has been written and synced so far.
    pub fn stats(&self) -> WriteStats {
        self.writer.counters.snapshot()
    }

    /// The background writer's round. It says whether the log goes on beyond what it wrote.
    ///
    /// It writes one batch. But once all the rest of the segment is waiting, it *drains* that under one hold of
    /// the lock, so that the disk does not wait for a thread that inserters have preempted.
    pub fn write_next(&self) -> Result<bool> {
        let layout = &self.geometry.layout;
        let batch = self.geometry.batch * layout.page;
        let written = self.mark(Mark::Written);
        let segment_end = layout.segment_end(written);
        let rest = segment_end - written;
        let longest_drain = self.geometry.capacity().min(DRAIN_BATCHES * batch);
        if rest <= batch || rest > longest_drain || self.reserved().0 < segment_end {
            return self.write_behind(written + batch);
        }
        self.wait_for_insertions(segment_end)?;
        self.mapping.set_draining(true);
        let drained = self.write_out(Goal::Drain(segment_end));
        self.mapping.set_draining(false);
        drained.map_err(OutputError::into_error)?;
        Ok(self.reserved().0 > segment_end)
    }

    /// Writes every complete page below `limit`, and says whether the log goes on beyond that.
    pub fn write_behind(&self, limit: u64) -> Result<bool> {
        let reserved = self.reserved().0;
        let upto = self.geometry.layout.page_start(reserved.min(limit));
        self.wait_for_insertions(upto)?;
        self.write_out(Goal::Pages(upto)).map_err(OutputError::into_error)?;
        Ok(reserved > limit)
    }

    /// Meets `goal` under the write lock, and then wakes those who wait for the marks that moved.
    /// After a fatal failure the log is poisoned.
    pub(super) fn write_out(&self, goal: Goal) -> Result<(), OutputError> {
        let mut state = self.writer.state.lock(Site::LockWriter);
        if let Some(failure) = &state.failure {
            return Err(OutputError::Fatal(failure.clone()));
        }
        let (written_before, flushed_before) = (state.written, state.flushed);
        let guard = FailOnPanic { ring: self, state: &mut state };
        let result = self.meet(guard.state, goal);
        std::mem::forget(guard);
        if let Err(OutputError::Fatal(cause)) = result {
            let error = if S::broken(Break::RetryFailedSync) { cause } else { self.fail(&mut state, cause) };
            return Err(OutputError::Fatal(error));
        }
        // The marks may have moved even if a transient failure kept them from the goal.
        let (wrote, synced) = (state.written > written_before, state.flushed > flushed_before);
        drop(state);
        self.watch.wake(wrote, synced);
        if wrote && matches!(goal, Goal::Evict(_)) {
            self.writer.counters.forced_evictions.add(1);
        }
        result
    }

    /// Poisons the log and ends all writing. A failed sync may have dropped data, and a second one
    /// would not say so.
    fn fail(&self, state: &mut State<O>, cause: Error) -> Error {
        let error = self.poison(cause);
        state.failure = Some(error.clone());
        error
    }

    fn meet(&self, state: &mut State<O>, goal: Goal) -> Result<(), OutputError> {
        let layout = &self.geometry.layout;
        let inserted = self.marks.write_bound();
        // The writes must reach `needed`, and may go on to `limit`.
        let (needed, limit) = match goal {
            Goal::Evict(upto) => (upto, layout.page_start(inserted)),
            Goal::Pages(upto) | Goal::Drain(upto) => (upto, layout.page_start(upto)),
            Goal::Durable(upto) => (upto, inserted),
        };
        invariant!(needed <= limit, "a goal is inserted, and only a flush ends inside a page");
        invariant!(limit <= inserted, "nothing beyond `inserted` is written (rule 3)");
        let batches = if matches!(goal, Goal::Drain(_)) { DRAIN_WRITE_BATCHES } else { 1 };
        while state.written < needed {
            state.output.open(state.written)?;
            self.write_batch(state, limit, batches).map_err(OutputError::Fatal)?;
            // So at most one segment is ever unsynced.
            if state.written.is_multiple_of(layout.segment) && !S::broken(Break::NoSyncAtSegmentEnd) {
                self.sync(state).map_err(OutputError::Fatal)?;
            }
        }
        if matches!(goal, Goal::Durable(_)) && state.flushed < needed {
            self.sync(state).map_err(OutputError::Fatal)?;
        }
        Ok(())
    }

    /// One write, cut at `limit`, the size of `batches` batches, the ring's end or the segment's end.
    fn write_batch(&self, state: &mut State<O>, limit: u64, batches: u64) -> Result<()> {
        let (geometry, layout) = (&self.geometry, &self.geometry.layout);
        let from = state.written - state.written % geometry.write_unit;
        let batch_end = layout.page_start(from) + batches * geometry.batch * layout.page;
        let ring_end = from - from % geometry.capacity() + geometry.capacity();
        let end = limit.min(batch_end).min(ring_end).min(layout.segment_end(from));
        invariant!(end > state.written, "each write moves `written` on");

        // Complete pages no longer change, so they go out straight from the ring.
        let complete_end = layout.page_start(end).max(from);
        let complete = self.memory.unwritten(from..complete_end);
        // The unfinished page goes out as a copy, padded with zeros. Its first write covers all of
        // it, to wipe out what a recycled file held there.
        let is_first_write = state.written <= layout.page_start(end);
        let padded_end = end.next_multiple_of(if is_first_write { layout.page } else { geometry.write_unit });
        let tail = &mut state.staging[..(padded_end - complete_end) as usize];
        stage(self.memory.unwritten(complete_end..end), tail);

        state.output.write(from, complete, tail)?;
        self.writer.counters.writes.add(1);
        self.writer.counters.written_bytes.add(padded_end - from);
        state.written = end;
        self.marks.raise_written(end);
        Ok(())
    }

    fn sync(&self, state: &mut State<O>) -> Result<()> {
        state.output.sync()?;
        self.writer.counters.syncs.add(1);
        state.flushed = state.written;
        self.marks.raise_flushed(state.flushed);
        Ok(())
    }
}

/// Treats a panic under the write lock as a failed write. It is forgotten when there is none.
struct FailOnPanic<'a, S: Sys, O: Output<S>> {
    /// The ring to poison.
    ring: &'a Ring<S, O>,
    /// What the write lock guards. The lock is still held when this is dropped.
    state: &'a mut State<O>,
}

impl<S: Sys, O: Output<S>> Drop for FailOnPanic<'_, S, O> {
    fn drop(&mut self) {
        self.ring.fail(self.state, Error::Panicked);
    }
}

/// Fills `dst` with `words` and then zeros.
fn stage(words: &[impl Atomic], dst: &mut [u8]) {
    dst.fill(0);
    let (dst, _) = dst.as_chunks_mut::<WORD>();
    for (bytes, word) in dst.iter_mut().zip(words) {
        // Relaxed: these words lie below `inserted`, which the writer has acquired.
        *bytes = word.load(Site::Stage, Relaxed).to_ne_bytes();
    }
}
