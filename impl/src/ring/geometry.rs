//! The sizes of a ring.

use crate::layout::{Layout, WORD};

/// The sizes of a ring.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// Pages and segments.
    pub layout: Layout,
    /// The number of pages in the ring.
    pub slots: usize,
    /// The number of insertion locks.
    pub locks: usize,
    /// Writes start and end on multiples of this many bytes.
    pub write_unit: u64,
    /// The most pages in one write, but for a drain (write.rs).
    pub batch: u64,
}

impl Geometry {
    /// The size of the ring in bytes.
    pub fn capacity(&self) -> u64 {
        self.slots as u64 * self.layout.page
    }

    /// The longest record that fits wherever it starts, once the pages before its first are written.
    pub fn longest_without_write(&self) -> u64 {
        (self.slots as u64 - 1) * (self.layout.page - self.layout.long_header)
    }

    /// The number of words in a page.
    #[inline]
    pub(super) fn page_words(&self) -> usize {
        self.layout.page as usize / WORD
    }

    /// `XLogRecPtrToBufIdx`: the number of the slot for the page that holds byte `at`.
    #[inline]
    pub(super) fn slot_of(&self, at: u64) -> usize {
        (self.layout.page_of(at) % self.slots as u64) as usize
    }

    /// Panics unless the protocol works with these sizes.
    pub(super) fn assert_valid(&self) {
        self.layout.assert_valid();
        assert!(self.slots > 0, "a ring has a slot");
        assert!(self.locks > 0, "a ring has an insertion lock");
        assert!(self.batch > 0, "a write takes at least a page");
        assert!(self.write_unit.is_multiple_of(WORD as u64), "the write unit is whole words");
        assert!(self.layout.page.is_multiple_of(self.write_unit), "the write unit divides a page");
    }
}
