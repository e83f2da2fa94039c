//! What one file's name and first bytes say about it.

use super::Selection;
use crate::disk::{Access, Disk, File};
use crate::format::{self, Identity, LONG_HEADER, PageHeader, SegmentName, Version};
use crate::{Error, Flaw, Lsn, Result};

/// The suffix and first bytes of each compressed format that archives use.
const COMPRESSIONS: [(&str, &[u8]); 5] = [
    (".gz", b"\x1F\x8B"),
    (".lz4", b"\x04\x22\x4D\x18"),
    (".zst", b"\x28\xB5\x2F\xFD"),
    (".bz2", b"BZh"),
    (".xz", b"\xFD7zXZ"),
];
const COMPRESSED: &str =
    "this segment is compressed; decompress it first, with gunzip, lz4 -d, zstd -d or the like";

/// A file that is named like a segment.
pub struct Candidate {
    pub file: String,
    pub name: SegmentName,
    partial: bool,
    pub start: Start,
    /// The position that its second page claims.
    pub second_page: Option<u64>,
}

/// What a file's first bytes say.
pub enum Start {
    /// Zeros, or too few bytes.
    Blank,
    Garbled(Flaw),
    /// A segment's header. It is stale unless its position agrees with the file's name.
    Header(Identity, PageHeader),
}

impl Candidate {
    /// The header, and the position that the file's name gives it.
    fn header(&self) -> Option<(Identity, PageHeader, u64)> {
        let Start::Header(log, header) = self.start else { return None };
        Some((log, header, self.name.number(log.layout.segment)? * log.layout.segment))
    }

    pub fn is_written(&self) -> bool {
        self.header().is_some_and(|(_, header, position)| position > 0 && header.address == position)
    }

    /// A sector is written whole, so a first header is right, or else that of an older segment.
    pub fn flaw(&self) -> Option<Flaw> {
        if let Start::Garbled(flaw) = self.start {
            return Some(flaw);
        }
        let (log, header, position) = self.header()?;
        if header.address > position || !header.address.is_multiple_of(log.layout.segment) {
            return Some(Flaw::PageAddress(Lsn(header.address)));
        }
        header.check(&Identity { timeline: self.name.timeline, ..log }, header.address, 0).err()
    }

    pub fn why_read_only(&self, log: &Identity) -> Option<(String, &'static str)> {
        let why = if self.name.timeline != log.timeline {
            "this segment is on another timeline"
        } else if self.partial {
            "this is an unfinished copy of a segment"
        } else if self.file != self.name.to_string() {
            "this segment's name is not in upper case"
        } else {
            return None;
        };
        Some((self.file.clone(), why))
    }
}

/// The files that are named like segments, or the one that is selected.
pub fn find_candidates(
    disk: &impl Disk,
    files: &[String],
    page: u64,
    selection: &Selection,
) -> Result<Vec<Candidate>> {
    let mut candidates: Vec<Candidate> = Vec::new();
    for file in files {
        let parsed = SegmentName::parse(file).map(|(name, suffix)| (name, suffix.to_ascii_lowercase()));
        let (name, partial) = match parsed {
            Some((name, suffix)) if suffix.is_empty() || suffix == ".partial" => {
                (Some(name), !suffix.is_empty())
            }
            _ if selection.file.is_some() => (None, false),
            Some((name, suffix)) if is_compressed_name(&suffix) => {
                // A copy beside its decompressed segment does no harm.
                if files.iter().any(|other| other.eq_ignore_ascii_case(&name.to_string())) {
                    continue;
                }
                return Err(Error::unusable(disk.folder().join(file), COMPRESSED));
            }
            _ => continue,
        };
        let (start, second_page) = match read_start(disk, file, page) {
            // Its writer has just recycled it.
            Err(error) if error.is_not_found() && selection.file.is_none() => continue,
            start => start?,
        };
        let name = match (name, &start) {
            (Some(name), _) => name,
            (None, Start::Header(log, header)) => {
                SegmentName::new(log.timeline, header.address / log.layout.segment, log.layout.segment)
            }
            (None, _) => {
                return Err(Error::unusable(
                    disk.folder().join(file),
                    "this is not a WAL segment; name a segment or its folder",
                ));
            }
        };
        candidates.push(Candidate { file: file.clone(), name, partial, start, second_page });
    }
    Ok(candidates)
}

fn is_compressed_name(suffix: &str) -> bool {
    let suffix = suffix.replace(".partial", "");
    suffix == ".zstd" || COMPRESSIONS.iter().any(|compression| suffix == compression.0)
}

fn read_start<D: Disk>(disk: &D, file: &str, page: u64) -> Result<(Start, Option<u64>)> {
    let mut bytes = vec![0; page as usize + LONG_HEADER];
    let len = File::open(disk, file, Access::Read)?.read(disk, 0, &mut bytes)?;
    let second_page = PageHeader::parse(&bytes[page as usize..]).map(|header| header.address);
    let start = classify(&bytes[..LONG_HEADER], len.min(LONG_HEADER), page);
    Ok((start.map_err(|problem| Error::unusable(disk.folder().join(file), problem))?, second_page))
}

/// The first `len` of `bytes` are the file's. The error says why walbuf cannot read such a file.
fn classify(bytes: &[u8], len: usize, page: u64) -> Result<Start, String> {
    if COMPRESSIONS.iter().any(|compression| bytes.starts_with(compression.1)) {
        return Err(COMPRESSED.into());
    }
    let Some(header) = PageHeader::parse(bytes).filter(|_| bytes != [0; LONG_HEADER]) else {
        return Ok(Start::Blank);
    };
    let is_wal_magic = |magic: u16| (0xD000..0xD200).contains(&magic);
    let version = Version::from_magic(header.magic);
    let long = header
        .long
        .filter(|long| len == LONG_HEADER && format::check_segment_size(page, long.1.into()).is_ok());
    match (version, long) {
        (Some(version), Some((system_id, segment, size))) if u64::from(size) == page => {
            let layout = format::layout(page, segment.into());
            Ok(Start::Header(Identity { version, system_id, timeline: header.timeline, layout }, header))
        }
        (Some(_), Some((_, _, size))) if size.is_power_of_two() => Err(format!(
            "this WAL has pages of {size} bytes, and walbuf reads only {page}; use its server's pg_waldump"
        )),
        (None, Some(_)) if is_wal_magic(header.magic) => Err(format!(
            "unknown WAL version (magic number {:#06X}); walbuf reads PostgreSQL 13 to 18, so use that version's pg_waldump",
            header.magic
        )),
        (None, _) if Version::from_magic(header.magic.swap_bytes()).is_some() => {
            Err("this WAL is big-endian, and walbuf reads only little-endian; use its server's pg_waldump"
                .into())
        }
        (Some(_), _) => {
            Ok(Start::Garbled(if len < LONG_HEADER { Flaw::ShortSegment } else { Flaw::OtherLog }))
        }
        (None, _) => Ok(Start::Garbled(Flaw::Magic(header.magic))),
    }
}
