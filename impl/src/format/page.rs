//! Page headers.

use super::{Fields, Scratch, SegmentName, Version};
use crate::layout::{Framing, Layout, MAX_HEADER_WORDS, WORD};
use crate::{Error, Flaw, Lsn, Result};

/// The size of a page of WAL, and of a page image, in bytes.
pub const PAGE_SIZE: usize = 8192;
const SHORT_HEADER: usize = 24;
pub const LONG_HEADER: usize = 40;

const FIRST_IS_CONTRECORD: u16 = 1;
const HAS_LONG_HEADER: u16 = 2;

/// `XLP_BKP_REMOVABLE`, which means nothing to a reader, or 0 where there is no such flag.
fn removable_flag(version: Version) -> u16 {
    if version.has_removable_flag() { 4 } else { 0 }
}

/// `XLP_FIRST_IS_OVERWRITE_CONTRECORD`.
fn overwrite_flag(version: Version) -> u16 {
    if version.has_removable_flag() { 8 } else { 4 }
}

/// PostgreSQL's headers on pages and segments of these sizes.
pub const fn layout(page: u64, segment: u64) -> Layout {
    Layout { page, segment, short_header: SHORT_HEADER as u64, long_header: LONG_HEADER as u64 }
}

/// Real pages take PostgreSQL's segment sizes. The checkers' small pages take any number of pages.
pub fn check_segment_size(page: u64, segment: u64) -> Result<()> {
    let small = page < PAGE_SIZE as u64 && segment >= page && segment.is_multiple_of(page);
    if segment <= 1 << 30 && (small || (segment.is_power_of_two() && segment >= 1 << 20)) {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "the segment size must be a power of two from 1MB to 1GB, not {segment} bytes"
    )))
}

/// What all pages of one log share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    /// The format's version.
    pub version: Version,
    /// The cluster that wrote the log.
    pub system_id: u64,
    /// The timeline that is followed. Older pages may carry its ancestors.
    pub timeline: u32,
    /// Page and segment sizes.
    pub layout: Layout,
}

/// What comes first on a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    /// A new record.
    Record,
    /// The previous page's record, of which this many bytes are left.
    Continuation(u32),
    /// A new record, in place of a continuation that was lost in a crash.
    Overwrite,
}

/// A page header's fields, not yet checked.
#[derive(Clone, Copy, Debug)]
pub struct PageHeader {
    pub magic: u16,
    flags: u16,
    pub timeline: u32,
    pub address: u64,
    owed: u32,
    pub long: Option<LongFields>,
}

/// What the header of a segment's first page adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LongFields {
    pub system_id: u64,
    pub segment_size: u32,
    pub page_size: u32,
}

impl LongFields {
    fn parse(fields: &mut Fields<'_>) -> Option<Self> {
        Some(Self { system_id: fields.u64()?, segment_size: fields.u32()?, page_size: fields.u32()? })
    }

    fn of(log: &Identity) -> Self {
        let Layout { segment, page, .. } = log.layout;
        Self { system_id: log.system_id, segment_size: segment as u32, page_size: page as u32 }
    }
}

impl PageHeader {
    #[inline]
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let mut fields = Fields::new(bytes);
        let magic = fields.u16()?;
        let flags = fields.u16()?;
        let timeline = fields.u32()?;
        let address = fields.u64()?;
        let owed = fields.u32()?;
        let _padding = fields.u32()?;
        let long = if flags & HAS_LONG_HEADER == 0 { None } else { LongFields::parse(&mut fields) };
        Some(Self { magic, flags, timeline, address, owed, long })
    }

    /// `XLogReaderValidatePageHeader`, for the page at `page` after one of timeline `min_timeline`.
    pub fn check(&self, log: &Identity, page: u64, min_timeline: u32) -> Result<Opening, Flaw> {
        let is_first = page.is_multiple_of(log.layout.segment);
        if self.magic != log.version.magic() {
            return Err(Flaw::Magic(self.magic));
        }
        if self.address != page {
            return Err(Flaw::PageAddress(Lsn(self.address)));
        }
        if !(min_timeline..=log.timeline).contains(&self.timeline) {
            return Err(Flaw::Timeline(self.timeline));
        }
        if is_first && self.long != Some(LongFields::of(log)) {
            return Err(Flaw::OtherLog);
        }
        let removable = removable_flag(log.version);
        let ignored = if is_first { removable | HAS_LONG_HEADER } else { removable };
        match self.flags & !ignored {
            0 => Ok(Opening::Record),
            FIRST_IS_CONTRECORD if self.owed > 0 => Ok(Opening::Continuation(self.owed)),
            flags if flags == overwrite_flag(log.version) => Ok(Opening::Overwrite),
            _ => Err(Flaw::PageFlags(self.flags)),
        }
    }
}

/// Makes the page headers of one log.
pub struct PageWriter {
    pub identity: Identity,
    /// The page that recovery reopened in place of a lost continuation.
    pub overwritten: Option<u64>,
}

impl Identity {
    /// Whether the two differ in their timelines at most.
    pub fn is_same_cluster(&self, other: &Self) -> bool {
        Self { timeline: other.timeline, ..*self } == *other
    }

    /// The file name of segment `number`.
    pub fn segment_name(&self, number: u64) -> String {
        SegmentName::new(self.timeline, number, self.layout.segment).to_string()
    }

    fn header(&self, page: u64, flags: u16, owed: u32) -> Scratch<LONG_HEADER> {
        let long = if page.is_multiple_of(self.layout.segment) { HAS_LONG_HEADER } else { 0 };
        let mut header = Scratch::new();
        header
            .push(&self.version.magic().to_le_bytes())
            .push(&(flags | long).to_le_bytes())
            .push(&self.timeline.to_le_bytes())
            .push(&page.to_le_bytes())
            .push(&u64::from(owed).to_le_bytes())
            .push(&self.system_id.to_le_bytes())
            .push(&(self.layout.segment as u32).to_le_bytes())
            .push(&(self.layout.page as u32).to_le_bytes());
        header
    }

    /// Starts a segment that holds no WAL yet with a header for position 0, as if it were recycled.
    /// An empty log keeps its identity that way, and `pg_waldump`, which takes the segment size
    /// from any file in the folder, is not tripped by a file of zeros.
    pub fn mark_unused(&self, segment_start: &mut [u8]) {
        segment_start[..LONG_HEADER].copy_from_slice(self.header(0, 0, 0).filled());
    }
}

impl Framing for PageWriter {
    fn page_header(&self, page: u64, owed: u64) -> [[u8; WORD]; MAX_HEADER_WORDS] {
        let flags = match owed {
            0 if self.overwritten == Some(page) => overwrite_flag(self.identity.version),
            0 => 0,
            _ => FIRST_IS_CONTRECORD,
        };
        let header = self.identity.header(page, flags, owed as u32);
        std::array::from_fn(|word| header.filled().as_chunks().0[word])
    }
}
