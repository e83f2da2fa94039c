//! A loader's private ring of frames: `BAS_BULKWRITE`.

use std::collections::VecDeque;

use crate::pool::Eviction;

/// The frames that a loader used last, oldest first. It holds no pins, so any of them may
/// hold someone else's page.
pub struct BulkRing {
    frames: VecDeque<usize>,
    size: usize,
    eviction: Eviction,
}

impl BulkRing {
    /// An empty ring that grows to `size` frames.
    pub fn new(size: usize, eviction: Eviction) -> Self {
        Self { frames: VecDeque::with_capacity(size), size, eviction }
    }

    /// The frame to use again, once the ring is full.
    pub(super) fn oldest(&self) -> Option<usize> {
        if self.frames.len() == self.size { self.frames.front().copied() } else { None }
    }

    pub(super) fn push(&mut self, frame: usize) {
        if self.frames.len() == self.size {
            self.frames.pop_front();
        }
        self.frames.push_back(frame);
    }

    /// The frames to clean along with a victim.
    pub(super) fn eager_frames(&self) -> impl Iterator<Item = usize> {
        let count = if self.eviction == Eviction::Eager { self.frames.len() } else { 0 };
        self.frames.iter().copied().take(count)
    }
}
