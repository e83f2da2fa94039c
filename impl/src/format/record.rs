//! Reading a record: its header, its checksum and the sections of its body.

use super::block::MAX_BLOCK_ID;
use super::{Block, Fields, Flaw, Head, Message, Rmgr, Version};
use crate::{Lsn, Span, StartLsn};

pub const RECORD_HEADER: usize = 24;
/// The checksum covers the header up to its own field.
pub(super) const CHECKSUMMED_HEADER: usize = 20;

/// The longest record, headers included: 1,020 MiB, as in PostgreSQL.
///
/// ```
/// assert_eq!(walbuf::MAX_RECORD_LEN, 1020 * 1024 * 1024);
/// ```
pub const MAX_RECORD_LEN: usize = 1020 << 20;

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
        let mut fields = Fields(bytes);
        let (_len, xid, prev) = (fields.u32()?, fields.u32()?, fields.u64()?);
        let (info, rmgr, _padding, checksum) =
            (fields.u8()?, Rmgr(fields.u8()?), fields.u16()?, fields.u32()?);
        Some(Self { head: Head { rmgr, info, xid }, prev, checksum })
    }

    /// `ValidXLogRecordHeader`. The first record read may link to anything before it.
    #[inline]
    pub fn check(&self, version: Version, start: u64, previous: Option<StartLsn>) -> Result<(), Flaw> {
        if !self.head.rmgr.exists_in(version) {
            return Err(Flaw::Rmgr(self.head.rmgr.0));
        }
        if previous.map_or(self.prev >= start, |previous| self.prev != previous.0) {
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
    #[inline]
    pub fn check(header: RecordHeader, bytes: &[u8], version: Version) -> Result<Self, Flaw> {
        let body = crc32c::crc32c(&bytes[RECORD_HEADER..]);
        if crc32c::crc32c_append(body, &bytes[..CHECKSUMMED_HEADER]) != header.checksum {
            return Err(Flaw::Checksum);
        }
        Self::locate(header, bytes, version).ok_or(Flaw::Body)
    }

    #[inline]
    fn locate(header: RecordHeader, bytes: &[u8], version: Version) -> Option<Self> {
        let mut fields = Fields(&bytes[RECORD_HEADER..]);
        let (mut announced, mut main_len) = (0, 0);
        let (mut origin, mut toplevel_xid) = (None, None);
        let mut last: Option<Block<'_>> = None;
        while fields.0.len() > announced {
            match fields.u8()? {
                id @ (ID_SHORT_DATA | ID_LONG_DATA) => {
                    main_len = if id == ID_SHORT_DATA { fields.u8()?.into() } else { fields.u32()? as usize };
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
                    last = Some(Block::parse(
                        id,
                        &mut fields,
                        last.map(|last| last.relation),
                        version,
                        measure,
                    )?);
                }
                _ => return None,
            }
        }
        (fields.0.len().checked_sub(announced)? == main_len).then(|| Self {
            header,
            version,
            payloads: (bytes.len() - fields.0.len()) as u32,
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
    ///
    /// ```
    /// # let mut records = walbuf::Folder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18"))?.records(..)?;
    /// let record = records.read()?.unwrap();
    /// assert_eq!(record.bytes().len(), 30);
    /// # Ok::<(), walbuf::Error>(())
    /// ```
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The record without its 24-byte header, which is the part that does not depend on its place.
    ///
    /// ```
    /// # let mut records = walbuf::Folder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18"))?.records(..)?;
    /// let record = records.read()?.unwrap();
    /// assert!(record.body().ends_with(record.main_data));
    /// # Ok::<(), walbuf::Error>(())
    /// ```
    #[inline]
    pub fn body(&self) -> &'a [u8] {
        &self.bytes[RECORD_HEADER..]
    }

    /// The block references, in order.
    ///
    /// ```
    /// # let mut records = walbuf::Folder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18"))?.records(..)?;
    /// let mut images = 0;
    /// while let Some(record) = records.read()? {
    ///     images += record.blocks().filter(|block| block.image.is_some()).count();
    /// }
    /// assert_eq!(images, 175);
    /// # Ok::<(), walbuf::Error>(())
    /// ```
    pub fn blocks(&self) -> impl Iterator<Item = Block<'a>> + use<'a> {
        let (headers, payloads) = self.bytes.split_at(self.sections.payloads as usize);
        let (mut headers, mut payloads) = (Fields(&headers[RECORD_HEADER..]), Fields(payloads));
        let (version, mut relation) = (self.sections.version, None);
        std::iter::from_fn(move || {
            loop {
                match headers.u8()? {
                    ID_ORIGIN => headers.bytes(size_of::<u16>())?,
                    ID_TOPLEVEL_XID => headers.bytes(size_of::<u32>())?,
                    ID_SHORT_DATA | ID_LONG_DATA => return None,
                    id => {
                        let block =
                            Block::parse(id, &mut headers, relation, version, |len| payloads.bytes(len))?;
                        relation = Some(block.relation);
                        return Some(block);
                    }
                };
            }
        })
        .fuse()
    }

    /// The logical message, if the record is a well-formed one.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// # let span = wal.append(b"hello")?;
    /// # wal.flush(span.end)?;
    /// # let mut reader = wal.reader(span.start)?;
    /// let record = reader.read()?.unwrap();
    /// assert_eq!(record.message().unwrap().payload, b"hello");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn message(&self) -> Option<Message<'a>> {
        Message::parse(self)
    }

    /// A copy that outlives the reader's buffer.
    ///
    /// ```
    /// # let mut records = walbuf::Folder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18"))?.records(..)?;
    /// let first = records.read()?.unwrap().to_buf();
    /// let second = records.read()?.unwrap();
    /// assert_eq!(second.prev, Some(first.as_record().span.start));
    /// # Ok::<(), walbuf::Error>(())
    /// ```
    pub fn to_buf(&self) -> RecordBuf {
        RecordBuf { span: self.span, bytes: self.bytes.into(), sections: *self.sections }
    }

    pub(crate) fn head(&self) -> Head {
        Head { rmgr: self.rmgr, info: self.info, xid: self.xid }
    }

    pub(crate) fn version(&self) -> Version {
        self.sections.version
    }
}

/// An owned [`Record`], from [`Record::to_buf`].
///
/// ```
/// # let mut records = walbuf::Folder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18"))?.records(..)?;
/// let mut all: Vec<walbuf::RecordBuf> = Vec::new();
/// while let Some(record) = records.read()? {
///     all.push(record.to_buf());
/// }
/// assert_eq!(all.len(), 6968);
/// # Ok::<(), walbuf::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RecordBuf {
    span: Span,
    bytes: Box<[u8]>,
    sections: Sections,
}

impl RecordBuf {
    /// Borrows the record.
    ///
    /// ```
    /// # let mut records = walbuf::Folder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18"))?.records(..)?;
    /// let first = records.read()?.unwrap().to_buf();
    /// assert_eq!(first.as_record().rmgr, walbuf::Rmgr::XLOG);
    /// # Ok::<(), walbuf::Error>(())
    /// ```
    pub fn as_record(&self) -> Record<'_> {
        self.sections.record(self.span, &self.bytes)
    }
}
