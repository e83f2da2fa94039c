//! The work on a log's files that no append or commit waits for.

use super::Log;
use crate::disk::Disk;
use crate::storage::{Release, Room};
use crate::{Error, Lsn, Mark, Result};

impl<D: Disk> Log<D> {
    /// Makes segment `number` ahead of need, if it is the next one to make. All its blocks are written, so
    /// that syncing it later changes no metadata.
    pub fn prewrite(&self, number: u64) -> Result<()> {
        self.make_ahead(number, self.pages.identity.layout.segment)
    }

    /// If the writer is half a segment behind, makes its next segment, sparse, and has the blocks found for what
    /// is reserved of that from position `from` on. Returns where the next call may go on.
    pub fn help_writer(&self, from: u64) -> Result<u64> {
        let layout = &self.pages.identity.layout;
        let written = self.ring.mark(Mark::Written);
        let reserved = self.ring.reserved().0;
        let next = layout.segment_end(written);
        let wanted = from.max(next)..reserved.min(next + layout.segment);
        if wanted.is_empty() || reserved - written < layout.segment / 2 {
            return Ok(from);
        }
        self.make_ahead(layout.segment_of(next), layout.page)?;
        self.segments.allocate(wanted.clone());
        Ok(wanted.end)
    }

    fn make_ahead(&self, number: u64, filled: u64) -> Result<()> {
        self.segments.make_ahead(number, filled).map_err(|error| {
            // A draft that finds no room is thrown away, and nothing rests on it.
            if error.is_failed_write() && !error.is_full() {
                return self.ring.poison(error);
            }
            self.poison_if_names_are_lost(error)
        })
    }

    /// Makes the control file, from when on each sync keeps it up to date. Later calls make up for a
    /// write of it that has failed.
    pub fn record_flushed(&self) -> Result<()> {
        self.control.catch_up().map_err(|error| self.poison_if_names_are_lost(error))
    }

    /// Removes or recycles the segments wholly before `before`, as far as pins allow, and returns
    /// the oldest position that is left.
    pub fn remove_before(&self, before: Lsn) -> Result<Lsn> {
        self.ring.check_open()?;
        // Recovery needs one complete record to go on from, so the newest is made durable and kept.
        let Some(newest) = self.ring.last_reserved() else {
            return Ok(Lsn(self.segments.retention.oldest()));
        };
        let end = self.ring.reserved();
        self.ring.flush(end)?;
        let layout = &self.pages.identity.layout;
        let pin_floor = end.0.saturating_sub(self.config.max_pinned);
        let oldest = self.segments.retention.raise(layout, before.0.min(newest.0), pin_floor);

        // Recycling frees no room, which a log that was opened on a full disk needs first.
        let present = layout.segment_of(end.0);
        let needs_room = self.room == Room::Short && present <= layout.segment_of(self.recovery.end.0) + 1;
        let last_spare = if needs_room { 0 } else { present.saturating_add(self.config.spare_segments) };
        let retired = unless_short(self.control.record_oldest(oldest))
            .and_then(|()| self.segments.retire(oldest, last_spare));
        retired.map_err(|error| self.poison_if_names_are_lost(error))?;
        Ok(Lsn(oldest))
    }

    /// The last step before the folder is unlocked, once the ring is closed: records how far the log
    /// is durable, and tells the readers that are left that the files may be another writer's.
    pub fn release(&self) -> Result<()> {
        let why = self.ring.check_open().err().unwrap_or(Error::Closed);
        let flushed = self.ring.mark(Mark::Flushed);
        self.segments.retention.release(Release { flushed, why: why.clone() });
        let recorded = unless_short(self.record_flushed().and_then(|()| self.control.sync()));
        match why {
            Error::Closed => recorded,
            poisoned => Err(poisoned),
        }
    }

    fn poison_if_names_are_lost(&self, error: Error) -> Error {
        match self.segments.check_names() {
            Ok(()) => error,
            Err(failed_sync) => self.ring.poison(failed_sync),
        }
    }
}

/// A log does without its control file where there is no room or no descriptor for it.
fn unless_short(recorded: Result<()>) -> Result<()> {
    match recorded {
        Err(error) if error.is_full() || error.lacks_descriptors() => Ok(()),
        recorded => recorded,
    }
}
