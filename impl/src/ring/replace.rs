//! Page replacement: `AdvanceXLInsertBuffer`.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::write::Goal;
use super::{Output, Ring};
use crate::Result;
use crate::sys::{Atomic, Break, Site, Sys};

/// How far ahead of the inserters the background writer zeroes pages. A prepared page spares an
/// append that work, but takes the place of an old page that a reader may still want.
///
/// ```
/// use walbuf::{Options, PrepareAhead};
/// # let dir = tempfile::tempdir()?;
/// let wal = Options::new().prepare_ahead(PrepareAhead::Pages(32)).open(&dir)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PrepareAhead {
    /// At most this many pages. With 0, appends prepare every page themselves.
    Pages(usize),
    /// Every page that has been written, as PostgreSQL does. Only the newest page stays readable.
    AllWritten,
}

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// Prepares pages up to `upto`, writing out the old ones where it must.
    pub(super) fn prepare(&self, upto: u64) -> Result<()> {
        while let Some(unwritten) = self.replace_written(upto) {
            // The mapping lock is free again here (rule 5).
            self.wait_for_insertions(unwritten)?;
            if self.write_out(Goal::Evict(unwritten))? {
                self.counters.forced_evictions.add(1);
            }
        }
        Ok(())
    }

    /// The opportunistic pass: prepares pages as far as the policy and the writer allow.
    pub fn prepare_ahead(&self, policy: PrepareAhead) {
        let Self { geometry, .. } = self;
        let pages = match policy {
            PrepareAhead::Pages(pages) => pages.min(geometry.slots),
            PrepareAhead::AllWritten => geometry.slots,
        };
        let reserved = self.reserved().0.next_multiple_of(geometry.layout.page);
        self.replace_written(reserved + pages as u64 * geometry.layout.page);
    }

    /// Replaces pages up to `upto`. If it meets one that is not written, returns that page's end.
    fn replace_written(&self, upto: u64) -> Option<u64> {
        let mut prepared = self.mapping.lock(Site::LockMapping);
        while *prepared < upto {
            let page_end = *prepared + self.geometry.layout.page;
            let old_end = page_end.saturating_sub(self.geometry.capacity());
            // Pairs with the Release at `PublishWritten`: the file write has finished reading the
            // old page before we zero it.
            if self.written.load(Site::ReuseCheck, Acquire) < old_end && !S::broken(Break::ReuseBeforeWritten)
            {
                return Some(old_end);
            }
            let (tag, words) = self.slot(*prepared);
            // Pairs with the Acquire at `FirstCheck` and `Recheck`: a reader that misses sees
            // `written` beyond the old page, so it knows that the file has it.
            tag.store(Site::Retire, 0, Release);
            // Pairs with the Acquire fence at `RecheckFence`: a reader that copies one of the zeros
            // then sees the cleared tag or a later one.
            S::fence(Site::RetireFence, Release);
            for word in words {
                word.store(Site::Zero, 0, Relaxed);
            }
            // Pairs with the Acquire at `InsertTag`: the zeros come before any inserter's words.
            // For a reader that misses at `FirstCheck` or `Recheck`, it does what the store above does.
            tag.store(Site::PublishTag, page_end, Release);
            *prepared = page_end;
        }
        None
    }
}
