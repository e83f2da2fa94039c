//! Writing a record. The payloads stay where they are; only headers are built, on the stack.

use super::block::MAX_BLOCK_ID;
use super::record::{CHECKSUMMED_HEADER, ID_LONG_DATA, ID_ORIGIN, ID_SHORT_DATA, ID_TOPLEVEL_XID};
use super::{Block, MAX_RECORD_LEN, RECORD_HEADER, Rmgr, Scratch, Version, extend_checksum};
use crate::layout::WORD;
use crate::{Error, Result, StartLsn};

/// A block's sub-header at its longest, for every id, and then the three other sub-headers.
pub(super) const MAX_SUB_HEADERS: usize = 27 * (MAX_BLOCK_ID as usize + 1) + 3 + 5 + 5;

/// The header fields that do not depend on a record's place or body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    pub rmgr: Rmgr,
    pub info: u8,
    pub xid: u32,
}

impl Head {
    /// `XLOG_SWITCH`.
    pub const SWITCH: Self = Self { rmgr: Rmgr::XLOG, info: 0x40, xid: 0 };
    /// `XLOG_OVERWRITE_CONTRECORD`.
    pub const OVERWRITE: Self = Self { rmgr: Rmgr::XLOG, info: 0xD0, xid: 0 };

    #[inline]
    pub fn is_switch(self) -> bool {
        self.rmgr == Rmgr::XLOG && self.info & 0xF0 == Self::SWITCH.info
    }

    /// Checks the length of a record whose body is `lead` and then `payloads`, and sums that body: the
    /// work that needs no lock.
    #[inline(always)]
    pub fn measure<'a>(
        self,
        lead: &[u8],
        payloads: impl Iterator<Item = &'a [u8]> + Clone,
    ) -> Result<Unplaced> {
        let mut len = RECORD_HEADER + lead.len();
        for part in payloads.clone() {
            len = len.saturating_add(part.len());
        }
        if len > MAX_RECORD_LEN {
            return Err(Error::Invalid(format!(
                "a record of {len} bytes is over the limit of {MAX_RECORD_LEN} (1020MB)"
            )));
        }
        let mut body_checksum = extend_checksum(0, lead);
        for part in payloads {
            body_checksum = extend_checksum(body_checksum, part);
        }
        Ok(Unplaced { head: self, len: len as u32, body_checksum })
    }
}

/// A record header that lacks only its link to the previous record.
pub struct Unplaced {
    head: Head,
    pub len: u32,
    body_checksum: u32,
}

impl Unplaced {
    /// The finished header. It is built in whole words, as loading a word that was just stored in
    /// pieces stalls the processor.
    #[inline(always)]
    pub fn after(&self, prev: Option<StartLsn>) -> [[u8; WORD]; RECORD_HEADER / WORD] {
        let Head { rmgr, info, xid } = self.head;
        let len_and_xid = u64::from(self.len) | u64::from(xid) << 32;
        let kind = u64::from(info) | u64::from(rmgr.0) << 8;
        let mut header = [len_and_xid, prev.map_or(0, |prev| prev.0), kind].map(u64::to_le_bytes);
        let checksum = extend_checksum(self.body_checksum, &header.as_flattened()[..CHECKSUMMED_HEADER]);
        header[2] = (kind | u64::from(checksum) << 32).to_le_bytes();
        header
    }
}

/// A record for [`Wal::append_record`](crate::Wal::append_record).
///
/// ```
/// use walbuf::{NewRecord, Rmgr};
/// let mut record = NewRecord::new(Rmgr(128), 0x10);
/// record.xid = 734;
/// record.main_data = b"set colour=blue";
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct NewRecord<'a> {
    /// The resource manager.
    pub rmgr: Rmgr,
    /// `xl_info`: the operation in the high four bits, flags in the low four.
    pub info: u8,
    /// The transaction, or 0.
    pub xid: u32,
    /// The block references, with rising ids.
    pub blocks: &'a [Block<'a>],
    /// The replication origin.
    pub origin: Option<u16>,
    /// The top-level transaction of a subtransaction, from version 14 on.
    pub toplevel_xid: Option<u32>,
    /// The data that belongs to no block.
    pub main_data: &'a [u8],
}

impl<'a> NewRecord<'a> {
    /// A record with no transaction and an empty body.
    pub fn new(rmgr: Rmgr, info: u8) -> Self {
        Self { rmgr, info, xid: 0, blocks: &[], origin: None, toplevel_xid: None, main_data: &[] }
    }

    pub(crate) fn head(&self) -> Head {
        Head { rmgr: self.rmgr, info: self.info, xid: self.xid }
    }

    /// `XLogRecordAssemble`: the first part of the body. [`Self::payloads`] is the rest.
    pub(crate) fn sub_headers(&self, version: Version) -> Result<Scratch<MAX_SUB_HEADERS>> {
        if !self.rmgr.exists_in(version) {
            return Err(Error::Invalid(format!(
                "PostgreSQL {version} has no resource manager {}; use 0 to 21, or 128 to 255 from version 15 on",
                self.rmgr.0
            )));
        }
        let mut out = Scratch::new();
        let mut previous = None;
        for block in self.blocks {
            if let Err(rule) = block.encode(&mut out, previous, version) {
                return Err(Error::Invalid(format!("block reference {} is invalid: {rule}", block.id)));
            }
            previous = Some(block);
        }
        if let Some(origin) = self.origin {
            out.push(&[ID_ORIGIN]).push(&origin.to_le_bytes());
        }
        if let Some(xid) = self.toplevel_xid {
            if !version.has_toplevel_xid() {
                return Err(Error::Invalid("a top-level transaction id needs PostgreSQL 14 or later".into()));
            }
            out.push(&[ID_TOPLEVEL_XID]).push(&xid.to_le_bytes());
        }
        announce_main_data(&mut out, self.main_data.len());
        if self.head().is_switch() && (self.info != Head::SWITCH.info || !out.filled().is_empty()) {
            return Err(Error::Invalid("a segment switch has no flags and no body".into()));
        }
        Ok(out)
    }

    pub(crate) fn payloads(&self) -> impl Iterator<Item = &'a [u8]> + Clone + use<'a> {
        let blocks = self
            .blocks
            .iter()
            .flat_map(|block| [block.image.map_or(&[][..], |image| image.bytes), block.data]);
        blocks.chain([self.main_data]).filter(|part| !part.is_empty())
    }
}

/// A length beyond 32 bits wraps here, and [`Head::measure`] then refuses the record.
#[inline(always)]
pub(super) fn announce_main_data<const N: usize>(out: &mut Scratch<N>, len: usize) {
    if len > u8::MAX.into() {
        out.push(&[ID_LONG_DATA]).push(&(len as u32).to_le_bytes());
    } else if len > 0 {
        out.push(&[ID_SHORT_DATA, len as u8]);
    }
}
