//! Preparing pages: `AdvanceXLInsertBuffer`. A page is *prepared* once it has its slot, all zeros.

use std::time::Duration;

use super::write::Goal;
use super::{Output, OutputError, Ring};
use crate::aligned::Padded;
use crate::sys::{Break, Mutex, Site, Sys, Var};
use crate::{PrepareAhead, Result};

/// How long an inserter waits before it tries an eviction again.
const RETRY: Duration = Duration::from_millis(10);
/// How long an inserter sleeps before it looks again whether a drain has made room.
const NAP: Duration = Duration::from_micros(500);

pub struct Mapping<S: Sys> {
    /// The mapping lock: `WALBufMappingLock`.
    state: Padded<Mutex<S, State>>,
}

struct State {
    /// `InitializedUpTo`: the end of the newest prepared page.
    prepared: u64,
    /// Whether the background writer is in a drain (write.rs). It only decides how inserters wait.
    is_draining: bool,
}

impl<S: Sys> Mapping<S> {
    pub fn new(prepared: u64) -> Self {
        Self { state: Padded(Mutex::new(Var::Mapping, State { prepared, is_draining: false })) }
    }

    pub fn set_draining(&self, is_draining: bool) {
        self.state.lock(Site::LockMapping).is_draining = is_draining;
    }
}

/// How a pass under the mapping lock ended.
enum Pass {
    /// Every page that was asked for is prepared.
    Done,
    /// The next slot still holds a page that is not written, which ends at `old_end`.
    Blocked { old_end: u64, is_draining: bool },
}

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// An inserter's way: prepares pages up to `upto`, writing out the old ones where it must.
    pub(super) fn prepare(&self, upto: u64) -> Result<()> {
        let mut naps_left = S::NAPS;
        while let Pass::Blocked { old_end, is_draining } = self.replace_written(upto) {
            // The mapping lock is free again here (rule 5).
            self.wait_for_insertions(old_end)?;
            if is_draining && naps_left > 0 {
                // A drain makes room before its sync, but keeps the write lock until after it. It wakes
                // nobody in between, as those whom it woke would take its processor.
                naps_left -= 1;
                S::sleep(NAP);
            } else {
                self.evict(old_end)?;
            }
        }
        Ok(())
    }

    /// Writes the page that ends at `page_end`. An inserter cannot give up without leaving a hole, so
    /// it waits out a transient failure, holding only its insertion lock. Once the log is closing or
    /// poisoned, it tries one last time.
    fn evict(&self, page_end: u64) -> Result<()> {
        let mut is_last_try = false;
        loop {
            match self.write_out(Goal::Evict(page_end)) {
                Ok(()) => return Ok(()),
                Err(OutputError::Fatal(error)) => return Err(error),
                Err(OutputError::Transient(cause)) if is_last_try => return Err(self.poison(cause)),
                Err(OutputError::Transient(_)) => S::sleep(RETRY),
            }
            is_last_try = !self.reservation.takes_appends();
        }
    }

    /// The background writer's way: prepares pages as far as `policy` asks, and writes nothing.
    pub fn prepare_ahead(&self, policy: PrepareAhead) {
        let (slots, page) = (self.geometry.slots, self.geometry.layout.page);
        let pages = match policy {
            PrepareAhead::Pages(pages) => pages.min(slots),
            PrepareAhead::AllWritten => slots,
        };
        let in_use = self.reserved().0.next_multiple_of(page);
        self.replace_written(in_use + pages as u64 * page);
    }

    /// Prepares pages up to `upto`, in order, for as long as their slots' old pages are written (rule 4).
    fn replace_written(&self, upto: u64) -> Pass {
        let page = self.geometry.layout.page;
        invariant!(upto.is_multiple_of(page), "only whole pages are prepared");
        let mut state = self.mapping.state.lock(Site::LockMapping);
        while state.prepared < upto {
            let new_end = state.prepared + page;
            let old_end = new_end.saturating_sub(self.geometry.capacity());
            if self.marks.reuse_bound() < old_end && !S::broken(Break::ReuseBeforeWritten) {
                return Pass::Blocked { old_end, is_draining: state.is_draining };
            }
            self.memory.slot(state.prepared).replace(new_end);
            state.prepared = new_end;
        }
        Pass::Done
    }
}
