//! A loader's private ring of frames: `BAS_BULKWRITE`.

use std::collections::{VecDeque, vec_deque};
use std::iter::Copied;

use crate::pool::Eviction;

pub type Frames<'a> = Copied<vec_deque::Iter<'a, usize>>;

/// The frames that a loader used last, oldest first. It holds no pins, so any of them may by now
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
        self.frames.front().copied().filter(|_| self.frames.len() == self.size)
    }

    pub(super) fn push(&mut self, frame: usize) {
        if self.frames.len() == self.size {
            self.frames.pop_front();
        }
        self.frames.push_back(frame);
    }

    /// The frames to clean along with a victim.
    pub(super) fn eager_frames(&self) -> Option<Frames<'_>> {
        (self.eviction == Eviction::Eager).then(|| self.frames.iter().copied())
    }
}
