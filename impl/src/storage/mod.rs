//! Our own files: creating, writing, recovering and recycling segments, and the control file.
//!
//! Everything here but the folder's lock goes through [`Disk`](crate::disk::Disk), so the checkers
//! can crash it at any call.
//!
//! Locks are taken in this order, after any of the ring's: removal or draft, then control, then
//! names. The retention lock is taken alone.

mod aside;
mod control;
mod lock;
mod recovery;
mod repair;
mod retention;
mod segments;
mod stale;
mod survey;
mod writer;

pub use control::ControlFile;
pub use lock::{FolderLock, claim};
pub use recovery::{Recovery, Room, recover};
pub use repair::{Repair, repair};
pub use retention::{PinId, Release, Retention};
pub use segments::Segments;
pub use survey::Survey;
pub use writer::SegmentWriter;

use crate::aligned::IO_BLOCK;
use crate::layout::Layout;

/// Every write starts and ends on a multiple of this many bytes, as direct I/O needs.
pub fn write_unit(layout: &Layout) -> u64 {
    (layout.page / 2).min(IO_BLOCK as u64)
}
