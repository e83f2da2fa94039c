//! The checks that bytes must pass to count as WAL.

use crate::Lsn;

/// The check that a page or record fails. Nothing marks the end of WAL, so it ends at a flaw too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Flaw {
    /// The segment file does not exist.
    #[error("the segment is missing")]
    MissingSegment,
    /// The segment file ends early.
    #[error("the segment is cut short")]
    ShortSegment,
    /// The device answers a read of these bytes with an I/O error, again and again.
    #[error("the disk cannot read the bytes")]
    Unreadable,
    /// The page does not begin with the log's magic number. Unwritten pages have 0.
    #[error("the page has magic number {0:#06X}")]
    Magic(u16),
    /// The page belongs at another position, as in a recycled segment.
    #[error("the page belongs at {0}")]
    PageAddress(Lsn),
    /// The page's flags are unknown or do not fit its place.
    #[error("the page has invalid flags {0:#06X}")]
    PageFlags(u16),
    /// The page's timeline is older than the previous page's, or newer than the one followed.
    #[error("the page has timeline {0}, which is out of sequence")]
    Timeline(u32),
    /// The segment's system identifier or sizes are not the log's.
    #[error("the segment belongs to another log")]
    OtherLog,
    /// The page does not go on with the record that the previous page left off.
    #[error("the page does not continue where the previous one stopped")]
    Continuation,
    /// The record is impossibly short or long. Unwritten space has 0.
    #[error("the record has length {0}")]
    Length(u32),
    /// The record claims bytes beyond a position at which a record is known to end.
    #[error("the record's length runs past the end of the log")]
    Overrun,
    /// The record's link does not name the record before it.
    #[error("the record links back to {0}, which is not the previous record")]
    PrevLink(Lsn),
    /// The record's resource manager does not exist.
    #[error("the record has unknown resource manager {0}")]
    Rmgr(u8),
    /// The record's checksum does not match.
    #[error("the record's checksum is wrong")]
    Checksum,
    /// The checksum matches, but the record's parts do not add up.
    #[error("the record's body is malformed")]
    Body,
}
