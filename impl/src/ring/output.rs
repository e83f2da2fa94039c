//! What the ring asks of the files behind it.

use crate::Result;
use crate::sys::Sys;

/// Where the ring's pages go. Calls come one at a time and in LSN order.
pub trait Output<S: Sys>: Send {
    /// Writes `pages` and then `tail` at position `at`, all in one segment.
    fn write(&mut self, at: u64, pages: &[S::Atomic], tail: &[u8]) -> Result<()>;
    /// Makes the segment that was last written durable.
    fn sync(&mut self) -> Result<()>;
}
