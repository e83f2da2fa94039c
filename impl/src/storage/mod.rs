//! Our own files: creating, writing, recovering and recycling segments, and the control file.
//!
//! Everything here but the folder's lock goes through [`Disk`](crate::disk::Disk), so the checkers
//! can crash it at any call.
//!
//! Locks are taken in this order, after any of the ring's: removal or draft, then control, then
//! names. The retention lock is taken alone.

mod aside;
mod control;
#[allow(clippy::disallowed_types, reason = "only reports, and the judging of damage, rest on them")]
mod ends;
#[allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "no checker locks a real folder")]
mod lock;
mod recovery;
mod repair;
mod retention;
mod segments;
mod stale;
mod survey;
mod writer;

pub use control::ControlFile;
pub use ends::RecordEnd;
pub use lock::{FolderLock, claim};
pub use recovery::{Recovery, Room, recover};
pub use repair::{Repair, plan_repair, repair};
pub use retention::{PinId, Release, Retention};
pub use segments::Segments;
pub use survey::Survey;
pub use writer::SegmentWriter;
