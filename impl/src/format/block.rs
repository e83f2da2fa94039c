//! Block references and their page images.

use std::fmt;

use super::{Fields, PAGE_SIZE, Scratch, Version};

pub const MAX_BLOCK_ID: u8 = 32;

const FORK: u8 = 0x0F;
const HAS_IMAGE: u8 = 0x10;
const HAS_DATA: u8 = 0x20;
const WILL_INIT: u8 = 0x40;
const SAME_REL: u8 = 0x80;
const HAS_HOLE: u8 = 1;

/// A relation's files: `RelFileLocator`. It prints as `tablespace/database/number`.
///
/// ```
/// let table = walbuf::Relation { tablespace: 1663, database: 5, number: 16384 };
/// assert_eq!(table.to_string(), "1663/5/16384");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Relation {
    /// The tablespace's OID.
    pub tablespace: u32,
    /// The database's OID.
    pub database: u32,
    /// The relfilenumber.
    pub number: u32,
}

/// One of a relation's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Fork {
    /// The data: `main`.
    Main,
    /// The free space map: `fsm`.
    FreeSpaceMap,
    /// The visibility map: `vm`.
    VisibilityMap,
    /// The empty state of an unlogged relation: `init`.
    Init,
}

/// How a page image is compressed. walbuf keeps images as they are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// PostgreSQL's own method.
    Pglz,
    /// LZ4, from version 15 on.
    Lz4,
    /// Zstandard, from version 15 on.
    Zstd,
}

/// A page image. To restore the page, decompress `bytes` and insert the hole's zeros.
///
/// ```
/// // A page whose bytes 100..8000 are unused.
/// let mut image = walbuf::Image::new(&[7; 292]);
/// image.hole_offset = 100;
/// image.hole_length = 7900;
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image<'a> {
    /// The page as stored: without its hole, and compressed if `compression` says so.
    pub bytes: &'a [u8],
    /// Where the hole starts, or 0 if there is none.
    pub hole_offset: u16,
    /// The hole's size, or 0 if there is none.
    pub hole_length: u16,
    /// How `bytes` are compressed.
    pub compression: Option<Compression>,
    /// Whether replay restores the image, rather than only checking against it.
    pub apply: bool,
}

/// A record's reference to a data page.
///
/// ```
/// use walbuf::{Block, Fork, Relation};
/// let table = Relation { tablespace: 1663, database: 5, number: 16384 };
/// let mut block = Block::new(0, table, Fork::Main, 7);
/// block.data = b"what changed on page 7";
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block<'a> {
    /// From 0 to 32, rising within a record.
    pub id: u8,
    /// The page's relation.
    pub relation: Relation,
    /// The page's fork.
    pub fork: Fork,
    /// The page's number.
    pub number: u32,
    /// Whether replay initialises the page without reading it.
    pub will_init: bool,
    /// An image of the page.
    pub image: Option<Image<'a>>,
    /// Up to 65,535 bytes about the change.
    pub data: &'a [u8],
}

impl<'a> Image<'a> {
    /// An uncompressed image with no hole, to be applied.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, hole_offset: 0, hole_length: 0, compression: None, apply: true }
    }

    fn is_consistent(&self, block_size: usize) -> bool {
        let (offset, hole) = (usize::from(self.hole_offset), usize::from(self.hole_length));
        let size_fits = match self.compression {
            None => self.bytes.len() + hole == block_size,
            Some(_) => self.bytes.len() < block_size,
        };
        size_fits && (offset == 0) == (hole == 0) && offset + hole <= block_size
    }
}

/// The bits of `bimg_info` that differ between versions.
struct ImageBits {
    apply: u8,
    /// Each compression that the version has, with its bit.
    methods: &'static [(Compression, u8)],
}

impl ImageBits {
    fn of(version: Version) -> Self {
        if version.is_15_or_later() {
            Self {
                apply: 2,
                methods: &[(Compression::Pglz, 4), (Compression::Lz4, 8), (Compression::Zstd, 0x10)],
            }
        } else {
            Self { apply: 4, methods: &[(Compression::Pglz, 2)] }
        }
    }
}

impl<'a> Block<'a> {
    /// A reference with no image and no data.
    pub fn new(id: u8, relation: Relation, fork: Fork, number: u32) -> Self {
        Self { id, relation, fork, number, will_init: false, image: None, data: &[] }
    }

    /// Reads the sub-header that follows `id`. The image and then the data come from `payload`.
    #[inline]
    pub(super) fn parse(
        id: u8,
        header: &mut Fields<'a>,
        previous: Option<Relation>,
        version: Version,
        block_size: usize,
        mut payload: impl FnMut(usize) -> Option<&'a [u8]>,
    ) -> Option<Self> {
        let flags = header.u8()?;
        let data_len = header.u16()?;
        let image = if flags & HAS_IMAGE == 0 {
            None
        } else {
            Some(parse_image(header, version, block_size, &mut payload)?)
        };
        let relation = if flags & SAME_REL == 0 { Relation::parse(header)? } else { previous? };
        let fork = Fork::from_number((flags & FORK).into())?;
        let number = header.u32()?;
        if (flags & HAS_DATA != 0) != (data_len > 0) {
            return None;
        }
        let data = payload(data_len.into())?;
        Some(Self { id, relation, fork, number, will_init: flags & WILL_INIT != 0, image, data })
    }

    /// Writes the sub-header, or says which rule the block breaks.
    pub(super) fn encode<const N: usize>(
        &self,
        out: &mut Scratch<N>,
        previous: Option<&Self>,
        version: Version,
    ) -> Result<(), &'static str> {
        if self.id > MAX_BLOCK_ID || previous.is_some_and(|previous| previous.id >= self.id) {
            return Err("ids must rise from block to block and be at most 32");
        }
        let data_len = u16::try_from(self.data.len()).map_err(|_| "its data is longer than 65,535 bytes")?;
        let same_relation = previous.is_some_and(|previous| previous.relation == self.relation);
        let flags = self.fork as u8
            | bit(HAS_IMAGE, self.image.is_some())
            | bit(HAS_DATA, data_len > 0)
            | bit(WILL_INIT, self.will_init)
            | bit(SAME_REL, same_relation);
        out.push(&[self.id, flags]).push(&data_len.to_le_bytes());
        if let Some(image) = &self.image {
            encode_image(image, out, version)?;
        }
        if !same_relation {
            let Relation { tablespace, database, number } = self.relation;
            out.push([tablespace, database, number].map(u32::to_le_bytes).as_flattened());
        }
        out.push(&self.number.to_le_bytes());
        Ok(())
    }
}

fn bit(mask: u8, set: bool) -> u8 {
    if set { mask } else { 0 }
}

fn parse_image<'a>(
    header: &mut Fields<'a>,
    version: Version,
    block_size: usize,
    payload: impl FnOnce(usize) -> Option<&'a [u8]>,
) -> Option<Image<'a>> {
    let len = header.u16()?;
    let hole_offset = header.u16()?;
    let info = header.u8()?;
    let ImageBits { apply, methods } = ImageBits::of(version);
    let compression = methods.iter().find(|(_, bit)| info & bit != 0).map(|&(method, _)| method);
    let holed = info & HAS_HOLE != 0;
    let hole_length = match compression {
        Some(_) if holed => header.u16()?,
        Some(_) => 0,
        None => (block_size as u16).checked_sub(len)?,
    };
    let image = Image {
        bytes: payload(len.into())?,
        hole_offset,
        hole_length,
        compression,
        apply: info & apply != 0,
    };
    (image.is_consistent(block_size) && holed == (hole_length > 0)).then_some(image)
}

fn encode_image<const N: usize>(
    image: &Image<'_>,
    out: &mut Scratch<N>,
    version: Version,
) -> Result<(), &'static str> {
    if !image.is_consistent(PAGE_SIZE) {
        return Err("its image and hole do not make a page of 8,192 bytes");
    }
    let ImageBits { apply, methods } = ImageBits::of(version);
    let mut info = bit(HAS_HOLE, image.hole_length > 0) | bit(apply, image.apply);
    if let Some(compression) = image.compression {
        let Some((_, bit)) = methods.iter().find(|(method, _)| *method == compression) else {
            return Err("its image's compression needs PostgreSQL 15 or later");
        };
        info |= bit;
    }
    out.push(&(image.bytes.len() as u16).to_le_bytes()).push(&image.hole_offset.to_le_bytes()).push(&[info]);
    if image.compression.is_some() && image.hole_length > 0 {
        out.push(&image.hole_length.to_le_bytes());
    }
    Ok(())
}

impl Relation {
    pub(crate) fn parse(fields: &mut Fields<'_>) -> Option<Self> {
        Some(Self { tablespace: fields.u32()?, database: fields.u32()?, number: fields.u32()? })
    }
}

impl Fork {
    pub(crate) fn from_number(number: u32) -> Option<Self> {
        [Self::Main, Self::FreeSpaceMap, Self::VisibilityMap, Self::Init].get(number as usize).copied()
    }
}

impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.tablespace, self.database, self.number)
    }
}

impl fmt::Display for Fork {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Main => "main",
            Self::FreeSpaceMap => "fsm",
            Self::VisibilityMap => "vm",
            Self::Init => "init",
        })
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pglz => "pglz",
            Self::Lz4 => "lz4",
            Self::Zstd => "zstd",
        })
    }
}
