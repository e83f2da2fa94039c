//! The lock-free read: `WALReadFromBuffers`.

use super::{Output, Ring};
use crate::sys::{Break, Sys};

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// Copies the log from `start` into `dst`, up to `inserted` or the first page that is gone.
    /// It never waits and never retries.
    ///
    /// Returns the length of the validated prefix. Beyond it, `dst` may hold torn bytes. A short
    /// read does not say which of the two ended it; the caller asks `written`.
    pub fn read(&self, start: u64, dst: &mut [u8]) -> usize {
        let layout = &self.geometry.layout;
        let inserted = self.marks.read_bound();
        let bound = if S::broken(Break::ReadPastInserted) { u64::MAX } else { inserted };
        let end = bound.min(start.saturating_add(dst.len() as u64));
        let mut at = start;
        while at < end {
            let page_end = layout.page_end(at);
            let part_end = page_end.min(end);
            let part = &mut dst[(at - start) as usize..(part_end - start) as usize];
            if !self.memory.slot(at).copy_out(page_end, layout.page_offset(at), part) {
                break;
            }
            at = part_end;
        }
        (at - start) as usize
    }
}
