//! Our own segment files: creating, writing, recovering and recycling them.
//!
//! Everything here goes through [`Disk`](crate::disk::Disk), so the checkers can crash it at any call.

mod folder;
mod recovery;
mod retention;
mod segments;
mod writer;

pub use folder::{FolderLock, claim};
pub use recovery::{Recovered, Recovery, recover, written_extent};
pub use retention::{PinId, Retention};
pub use segments::Segments;
pub use writer::SegmentWriter;
