//! Reading a record: its header, its checksum and the sections of its body.

use super::block::MAX_BLOCK_ID;
use super::{Block, Fields, Head, Message, PAGE_SIZE, Rmgr, Version, checksum, extend_checksum};
use crate::{Error, Flaw, Lsn, Result, Span, StartLsn};

pub const RECORD_HEADER: usize = 24;
/// The checksum covers the header up to its own field.
pub(super) const CHECKSUMMED_HEADER: usize = 20;

/// The longest record, headers included: 1,020 MiB, as in PostgreSQL.
pub const MAX_RECORD_LEN: usize = 1020 << 20;

/// What else PostgreSQL can be built with.
const OTHER_BLOCK_SIZES: [usize; 5] = [1024, 2048, 4096, 16_384, 32_768];

pub(super) const ID_TOPLEVEL_XID: u8 = 252;
pub(super) const ID_ORIGIN: u8 = 253;
pub(super) const ID_LONG_DATA: u8 = 254;
pub(super) const ID_SHORT_DATA: u8 = 255;

/// `XLogRecord`.
#[derive(Clone, Copy, Debug)]
pub struct RecordHeader {
    pub head: Head,
    pub prev: u64,
    checksum: u32,
}

impl RecordHeader {
    #[inline]
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let mut fields = Fields::new(bytes);
        let _len = fields.u32()?;
        let xid = fields.u32()?;
        let prev = fields.u64()?;
        let info = fields.u8()?;
        let rmgr = Rmgr(fields.u8()?);
        let _padding = fields.u16()?;
        let checksum = fields.u32()?;
        Some(Self { head: Head { rmgr, info, xid }, prev, checksum })
    }

    /// `ValidXLogRecordHeader`. The first record read may link to anything before `first_page`, where
    /// the reading began.
    #[inline]
    pub fn check(&self, version: Version, first_page: u64, previous: Option<StartLsn>) -> Result<(), Flaw> {
        if !self.head.rmgr.exists_in(version) {
            return Err(Flaw::Rmgr(self.head.rmgr.0));
        }
        let links_back = match previous {
            Some(previous) => self.prev == previous.0,
            None => self.prev < first_page,
        };
        if !links_back {
            return Err(Flaw::PrevLink(Lsn(self.prev)));
        }
        Ok(())
    }
}

/// Where the parts of a valid record lie.
#[derive(Clone, Copy, Debug)]
pub struct Sections {
    pub header: RecordHeader,
    version: Version,
    /// The offsets at which the blocks' payloads and the main data start.
    payloads: u32,
    main_data: u32,
    origin: Option<u16>,
    toplevel_xid: Option<u32>,
}

impl Sections {
    /// `ValidXLogRecord` and `DecodeXLogRecord`, for the whole record `bytes`.
    #[inline(always)]
    pub fn check(header: RecordHeader, bytes: &[u8], version: Version) -> Result<Self, Flaw> {
        let body = checksum(&bytes[RECORD_HEADER..]);
        if extend_checksum(body, &bytes[..CHECKSUMMED_HEADER]) != header.checksum {
            return Err(Flaw::Checksum);
        }
        if let Some(start) = start_of_lone_main_data(bytes) {
            return Ok(Self {
                header,
                version,
                payloads: start,
                main_data: start,
                origin: None,
                toplevel_xid: None,
            });
        }
        Self::locate(header, bytes, version, PAGE_SIZE).ok_or(Flaw::Body)
    }

    /// Checks only the checksum of a record of which `bytes` has the header and the last part. `dropped`
    /// is the checksum of the body before that part. The result locates nothing.
    pub fn check_sum(
        header: RecordHeader,
        dropped: u32,
        bytes: &[u8],
        version: Version,
    ) -> Result<Self, Flaw> {
        let body = extend_checksum(dropped, &bytes[RECORD_HEADER..]);
        if extend_checksum(body, &bytes[..CHECKSUMMED_HEADER]) != header.checksum {
            return Err(Flaw::Checksum);
        }
        let end = bytes.len() as u32;
        Ok(Self { header, version, payloads: end, main_data: end, origin: None, toplevel_xid: None })
    }

    /// Whether a record with [`Flaw::Body`] would be sound on a server with another `BLCKSZ`.
    #[cold]
    pub fn fit_another_block_size(header: RecordHeader, bytes: &[u8], version: Version) -> bool {
        OTHER_BLOCK_SIZES.iter().any(|&size| Self::locate(header, bytes, version, size).is_some())
    }

    #[inline]
    fn locate(header: RecordHeader, bytes: &[u8], version: Version, block_size: usize) -> Option<Self> {
        let mut fields = Fields::new(&bytes[RECORD_HEADER..]);
        // The bytes of images and block data that the sub-headers so far say will follow them.
        let mut announced = 0;
        let mut main_len = 0;
        let mut origin = None;
        let mut toplevel_xid = None;
        let mut last: Option<Block<'_>> = None;
        while fields.rest.len() > announced {
            match fields.u8()? {
                ID_SHORT_DATA => {
                    main_len = fields.u8()?.into();
                    break;
                }
                ID_LONG_DATA => {
                    main_len = fields.u32()? as usize;
                    break;
                }
                ID_ORIGIN => origin = Some(fields.u16()?),
                ID_TOPLEVEL_XID if version.has_toplevel_xid() => toplevel_xid = Some(fields.u32()?),
                id if id <= MAX_BLOCK_ID && last.is_none_or(|last| last.id < id) => {
                    // The payloads' place is not known yet, so any bytes of the right length stand in.
                    let measure = |len| {
                        announced += len;
                        bytes.get(..len)
                    };
                    let relation = last.map(|last| last.relation);
                    last = Some(Block::parse(id, &mut fields, relation, version, block_size, measure)?);
                }
                _ => return None,
            }
        }
        if fields.rest.len() != announced + main_len {
            return None;
        }
        Some(Self {
            header,
            version,
            payloads: (bytes.len() - fields.rest.len()) as u32,
            main_data: (bytes.len() - main_len) as u32,
            origin,
            toplevel_xid,
        })
    }

    /// The record that these sections were found in.
    #[inline]
    pub fn record<'a>(&'a self, span: Span, bytes: &'a [u8]) -> Record<'a> {
        let RecordHeader { head: Head { rmgr, info, xid }, prev, .. } = self.header;
        Record {
            span,
            prev: (prev != 0).then_some(StartLsn(prev)),
            rmgr,
            info,
            xid,
            origin: self.origin,
            toplevel_xid: self.toplevel_xid,
            main_data: &bytes[self.main_data as usize..],
            bytes,
            sections: self,
        }
    }
}

/// Where the main data starts, if the record `bytes` has nothing else. That is so for every message.
#[inline(always)]
fn start_of_lone_main_data(bytes: &[u8]) -> Option<u32> {
    let mut fields = Fields::new(&bytes[RECORD_HEADER..]);
    let len = match fields.u8()? {
        ID_SHORT_DATA => fields.u8()?.into(),
        ID_LONG_DATA => fields.u32()? as usize,
        _ => return None,
    };
    (fields.rest.len() == len).then(|| (bytes.len() - len) as u32)
}

/// A checked record, borrowed from its reader.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # let wal = walbuf::Wal::open(&dir)?;
/// let span = wal.append(b"hello")?;
/// wal.flush(span.end)?;
/// let mut reader = wal.reader(span.start)?;
/// let record = reader.read()?.unwrap();
/// assert_eq!((record.span, record.rmgr), (span, walbuf::Rmgr::LOGICAL_MESSAGE));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// Where the record lies. A segment switch ends where its segment does.
    pub span: Span,
    /// The start of the previous record. A log's first record has none.
    pub prev: Option<StartLsn>,
    /// The resource manager.
    pub rmgr: Rmgr,
    /// `xl_info`: the operation in the high four bits, flags in the low four.
    pub info: u8,
    /// The transaction, or 0.
    pub xid: u32,
    /// The replication origin.
    pub origin: Option<u16>,
    /// The top-level transaction of a subtransaction.
    pub toplevel_xid: Option<u32>,
    /// The data that belongs to no block.
    pub main_data: &'a [u8],
    bytes: &'a [u8],
    sections: &'a Sections,
}

impl<'a> Record<'a> {
    /// The whole record without page headers or padding. Its length is `xl_tot_len`.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The record without its 24-byte header, which is the part that does not depend on its place.
    #[inline]
    pub fn body(&self) -> &'a [u8] {
        &self.bytes[RECORD_HEADER..]
    }

    /// The block references, in order.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let table = walbuf::Relation { tablespace: 1663, database: 5, number: 16384 };
    /// # let blocks = [walbuf::Block::new(0, table, walbuf::Fork::Main, 7)];
    /// # let mut new = walbuf::NewRecord::new(walbuf::Rmgr(128), 0);
    /// # new.blocks = &blocks;
    /// # walbuf::Wal::open(&dir)?.append_record(&new)?;
    /// # let mut records = walbuf::Folder::open(&dir)?.records(..)?;
    /// let record = records.read()?.unwrap();
    /// let changed: Vec<u32> = record.blocks().map(|block| block.number).collect();
    /// assert_eq!(changed, [7]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn blocks(&self) -> impl Iterator<Item = Block<'a>> + use<'a> {
        let (headers, payloads) = self.bytes.split_at(self.sections.payloads as usize);
        let mut headers = Fields::new(&headers[RECORD_HEADER..]);
        let mut payloads = Fields::new(payloads);
        let version = self.sections.version;
        let mut relation = None;
        std::iter::from_fn(move || {
            loop {
                match headers.u8()? {
                    ID_ORIGIN => headers.bytes(size_of::<u16>())?,
                    ID_TOPLEVEL_XID => headers.bytes(size_of::<u32>())?,
                    ID_SHORT_DATA | ID_LONG_DATA => return None,
                    id => {
                        let block = Block::parse(id, &mut headers, relation, version, PAGE_SIZE, |len| {
                            payloads.bytes(len)
                        })?;
                        relation = Some(block.relation);
                        return Some(block);
                    }
                };
            }
        })
        .fuse()
    }

    /// The logical message, if the record is a well-formed one.
    #[inline]
    pub fn message(&self) -> Option<Message<'a>> {
        Message::parse(self)
    }

    /// A copy that outlives the reader's buffer.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # walbuf::Wal::open(&dir)?.append_batch(["one", "two"])?;
    /// # let mut records = walbuf::Folder::open(&dir)?.records(..)?;
    /// let first = records.read()?.unwrap().to_buf();
    /// let second = records.read()?.unwrap();
    /// assert_eq!(second.prev, Some(first.as_record().span.start));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn to_buf(&self) -> RecordBuf {
        RecordBuf { span: self.span, bytes: self.bytes.into(), sections: *self.sections }
    }

    /// As [`Self::to_buf`], but a lack of memory is an error, and does not abort the program.
    pub fn try_to_buf(&self) -> Result<RecordBuf> {
        let mut bytes = Vec::new();
        bytes
            .try_reserve_exact(self.bytes.len())
            .map_err(|_| Error::no_memory_for_record(self.span.start, self.bytes.len()))?;
        bytes.extend_from_slice(self.bytes);
        Ok(RecordBuf { span: self.span, bytes: bytes.into(), sections: *self.sections })
    }

    pub(crate) fn head(&self) -> Head {
        Head { rmgr: self.rmgr, info: self.info, xid: self.xid }
    }

    pub(crate) fn version(&self) -> Version {
        self.sections.version
    }
}

/// An owned [`Record`], from [`Record::to_buf`].
#[derive(Clone, Debug)]
pub struct RecordBuf {
    span: Span,
    bytes: Box<[u8]>,
    sections: Sections,
}

impl RecordBuf {
    /// Borrows the record.
    pub fn as_record(&self) -> Record<'_> {
        self.sections.record(self.span, &self.bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcut_for_lone_main_data_agrees_with_the_full_parser() {
        let mut taken = 0;
        for id in [0, ID_TOPLEVEL_XID, ID_ORIGIN, ID_LONG_DATA, ID_SHORT_DATA] {
            for announced in 0..10 {
                let mut whole = [0; RECORD_HEADER + 16];
                whole[RECORD_HEADER..][..2].copy_from_slice(&[id, announced]);
                for len in RECORD_HEADER..=whole.len() {
                    let bytes = &whole[..len];
                    let Some(start) = start_of_lone_main_data(bytes) else { continue };
                    let header = RecordHeader::parse(bytes).unwrap();
                    let full = Sections::locate(header, bytes, Version::default(), PAGE_SIZE).unwrap();
                    assert_eq!((full.payloads, full.main_data), (start, start));
                    taken += 1;
                }
            }
        }
        assert_eq!(taken, 20, "each length is right once in the short form and once in the long");
    }
}
