//! PostgreSQL's WAL format, versions 13 to 19, as 64-bit little-endian servers write it.
//! Pure functions: no I/O and no shared state. docs/format.md has the byte layouts.

mod block;
mod checksum;
mod content;
mod control;
mod encode;
mod level;
mod message;
mod names;
mod page;
mod record;
mod rmgr;
mod version;

pub use block::{Block, Compression, Fork, Image, Relation};
pub use checksum::{checksum, extend_checksum};
pub use content::{Content, DEFAULT_PREFIX, Lead};
pub use control::{CONTROL_DRAFT, CONTROL_FILE, CONTROL_LEN, Control};
pub use encode::{Head, NewRecord, Unplaced};
pub use level::WalLevel;
pub use message::{MAX_MESSAGE_LEAD, MESSAGE_HEAD, Message, begin_message};
pub use names::{Ancestor, SegmentName, history_name, parse_history, parse_history_name};
pub use page::{
    Identity, LONG_HEADER, Opening, PAGE_SIZE, PageHeader, PageWriter, check_segment_size, layout,
};
pub use record::{MAX_RECORD_LEN, RECORD_HEADER, Record, RecordBuf, RecordHeader, Sections};
pub use rmgr::Rmgr;
pub use version::Version;

/// Takes little-endian fields off the front of a slice.
#[derive(Clone)]
pub struct Fields<'a> {
    /// What has not been taken.
    pub rest: &'a [u8],
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes }
    }

    #[inline]
    pub fn bytes(&mut self, len: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..len)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes(N)?.try_into().ok()
    }

    #[inline]
    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_le_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    #[inline]
    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }
}

/// Up to `N` bytes of headers, built on the stack so that appending does not allocate.
pub struct Scratch<const N: usize> {
    bytes: [u8; N],
    len: usize,
}

impl<const N: usize> Scratch<N> {
    #[inline]
    pub fn new() -> Self {
        Self { bytes: [0; N], len: 0 }
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
        self
    }

    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    #[inline]
    pub fn filled(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}
