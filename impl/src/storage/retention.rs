//! The oldest position that is kept, and the pins that hold it back.

use std::collections::BTreeMap;

use crate::layout::Layout;
use crate::sys::{Mutex, Site, Sys, Var};
use crate::{Error, Lsn, Result};

/// A pin's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PinId(u64);

/// How a log stood when it let go of its folder.
#[derive(Clone)]
pub struct Release {
    /// Its flushed mark.
    pub flushed: u64,
    /// Why it has stopped.
    pub why: Error,
}

/// Its lock is never held during I/O, and neither appends nor commits take it.
pub struct Retention<S: Sys>(Mutex<S, State>);

struct State {
    /// A segment's start. It is raised before any file below it is touched: `lastRemovedSegNo`.
    oldest: u64,
    /// The position that each pin holds.
    pins: BTreeMap<PinId, u64>,
    pins_made: u64,
    /// Set before the folder is unlocked. From then on, `oldest` is only a lower bound.
    release: Option<Release>,
}

impl State {
    fn check(&self, at: u64) -> Result<()> {
        if at < self.oldest {
            return Err(Error::Removed { lsn: Lsn(at), oldest: Lsn(self.oldest) });
        }
        Ok(())
    }
}

impl<S: Sys> Retention<S> {
    pub(super) fn new(oldest: u64) -> Self {
        Self(Mutex::new(Var::Retention, State { oldest, pins: BTreeMap::new(), pins_made: 0, release: None }))
    }

    /// The oldest position that is kept.
    pub fn oldest(&self) -> u64 {
        self.0.lock(Site::LockRetention).oldest
    }

    /// `CheckXLogRemoved`. Passing it *after* a file read shows that the file was still that segment,
    /// unless it returns that the log has let go of its folder.
    pub fn check(&self, at: u64) -> Result<Option<Release>> {
        let state = self.0.lock(Site::LockRetention);
        state.check(at)?;
        Ok(state.release.clone())
    }

    /// Notes that another writer may have the folder from here on.
    pub fn release(&self, release: Release) {
        self.0.lock(Site::LockRetention).release = Some(release);
    }

    /// Keeps the log from `at` on.
    pub fn pin(&self, at: u64) -> Result<PinId> {
        let mut state = self.0.lock(Site::LockRetention);
        state.check(at)?;
        let pin = PinId(state.pins_made);
        state.pins_made += 1;
        state.pins.insert(pin, at);
        Ok(pin)
    }

    /// Moves a pin forward to `at`.
    pub fn advance(&self, pin: PinId, at: u64) {
        if let Some(pinned) = self.0.lock(Site::LockRetention).pins.get_mut(&pin) {
            *pinned = at.max(*pinned);
        }
    }

    /// Drops a pin.
    pub fn unpin(&self, pin: PinId) {
        self.0.lock(Site::LockRetention).pins.remove(&pin);
    }

    /// Gives up the segments wholly below `wanted`, and returns the oldest position that is left.
    /// Pins hold that back, but not below `pin_floor`.
    pub fn raise(&self, layout: &Layout, wanted: u64, pin_floor: u64) -> u64 {
        let mut state = self.0.lock(Site::LockRetention);
        // A pin whose position is gone has failed, and holds nothing any more.
        let pinned = state.pins.values().copied().filter(|&pinned| pinned >= state.oldest).min();
        let keep = match pinned {
            Some(pinned) => wanted.min(pinned.max(pin_floor)),
            None => wanted,
        };
        state.oldest = state.oldest.max(layout.segment_start(keep));
        state.oldest
    }
}
