//! What one file's name and first bytes say about it.

use super::listing::Suffix;
use crate::disk::{self, Access, Disk, File};
use crate::format::{self, Identity, LONG_HEADER, PageHeader, SegmentName, Version};
use crate::{Error, Flaw, Lsn, Result};

/// The compressed formats that archives use most.
pub const COMPRESSED_SUFFIXES: [&str; 6] = [".gz", ".lz4", ".zst", ".zstd", ".bz2", ".xz"];
/// How such files start.
const COMPRESSED_STARTS: [&[u8]; 5] =
    [b"\x1F\x8B", b"\x04\x22\x4D\x18", b"\x28\xB5\x2F\xFD", b"BZh", b"\xFD7zXZ"];
pub const COMPRESSED: &str =
    "this file is compressed; decompress it first, with gunzip, lz4 -d, zstd -d or the like";

/// A file that may be a segment of the log.
pub struct Candidate {
    pub file: String,
    pub name: SegmentName,
    suffix: Suffix,
    pub first_bytes: FirstBytes,
    /// The position that its first page claims, be the rest of that header what it may.
    pub address: u64,
    /// The log of which it is a sound segment, if the control file describes another.
    pub other_log: Option<Identity>,
    /// The header of its second page.
    pub second_page: Option<PageHeader>,
}

/// What a file's first bytes say.
pub enum FirstBytes {
    /// Zeros, or too few bytes.
    Blank,
    Garbled(Flaw),
    /// A segment's header, which may be left over from the file's earlier use.
    Header(Identity, PageHeader),
}

impl Candidate {
    pub fn read(
        disk: &impl Disk,
        file: &str,
        name: SegmentName,
        suffix: Suffix,
        page: u64,
        known: Option<&Identity>,
    ) -> Result<Self> {
        let mut bytes = vec![0; page as usize + LONG_HEADER];
        let read = File::open(disk, file, Access::Read)?.salvage(disk, 0, &mut bytes, disk::block(page))?;
        let first_bytes = match read.unreadable {
            Some(unreadable) if unreadable.start < LONG_HEADER => Ok(FirstBytes::Garbled(Flaw::Unreadable)),
            _ => classify(&bytes[..LONG_HEADER], read.len.min(LONG_HEADER), page),
        };
        let mut other_log = None;
        let first_bytes = match (known, first_bytes) {
            (None, read) => read.map_err(|problem| Error::unusable(disk.folder().join(file), problem))?,
            (Some(log), Ok(FirstBytes::Header(found, header))) if !found.is_same_cluster(log) => {
                other_log = is_in_place(name, &found, &header).then_some(found);
                garbled_for(log, &bytes)
            }
            (Some(log), read) => read.unwrap_or_else(|_| garbled_for(log, &bytes)),
        };
        let address = PageHeader::parse(&bytes).map_or(0, |header| header.address);
        let second_page = PageHeader::parse(&bytes[page as usize..]);
        Ok(Self { file: file.into(), name, suffix, first_bytes, address, other_log, second_page })
    }

    /// For a file under another name, such as `RECOVERYXLOG`: its pages say what it would be called.
    pub fn read_unnamed(disk: &impl Disk, file: &str, page: u64) -> Result<Self> {
        let mut candidate = Self::read(disk, file, SegmentName::default(), Suffix::default(), page, None)?;
        let FirstBytes::Header(log, first) = candidate.first_bytes else {
            let problem = "this is not a WAL segment; name a segment or its folder";
            return Err(Error::unusable(disk.folder().join(file), problem));
        };
        // A timeline's first segment opens with its parent's pages, so the last page has the timeline.
        let segment = log.layout.segment;
        let mut opened = File::open(disk, file, Access::Read)?;
        let mut timeline = first.timeline;
        for offset in (page..segment).step_by(page as usize) {
            let mut bytes = [0; LONG_HEADER];
            let len = opened.read(disk, offset, &mut bytes)?;
            match PageHeader::parse(&bytes[..len]) {
                Some(header) if header.address == first.address.wrapping_add(offset) => {
                    timeline = timeline.max(header.timeline);
                }
                _ => break,
            }
        }
        candidate.name = SegmentName::new(timeline, first.address / segment, segment);
        Ok(candidate)
    }

    pub fn first_header(&self) -> Option<PageHeader> {
        match self.first_bytes {
            FirstBytes::Header(_, header) => Some(header),
            _ => None,
        }
    }

    /// Whether its first page was written at the position that its name gives.
    pub fn is_in_place(&self) -> bool {
        matches!(&self.first_bytes, FirstBytes::Header(log, header) if is_in_place(self.name, log, header))
    }

    /// What is wrong with its first header, for the segment at `position` whose pages have at least
    /// `lowest_timeline`. A sector is written whole, so the header is right, or else left over: from an
    /// older segment, or from any segment of an abandoned timeline.
    pub fn flaw(&self, position: u64, lowest_timeline: u32) -> Option<Flaw> {
        let (log, header) = match self.first_bytes {
            FirstBytes::Blank => return None,
            FirstBytes::Garbled(flaw) => return Some(flaw),
            FirstBytes::Header(log, header) => (log, header),
        };
        let is_possible = header.address <= position || header.timeline < lowest_timeline;
        if !is_possible || !header.address.is_multiple_of(log.layout.segment) {
            return Some(Flaw::PageAddress(Lsn(header.address)));
        }
        header.check(&Identity { timeline: self.name.timeline, ..log }, header.address, 1).err()
    }

    /// Why walbuf cannot append to a log that has this file, if it cannot.
    pub fn why_read_only(&self, log: &Identity) -> Option<&'static str> {
        if self.name.timeline != log.timeline {
            Some("this segment is on another timeline")
        } else if self.suffix.partial {
            Some("this is an unfinished copy of a segment")
        } else if self.suffix.checksum {
            Some("this segment's name has a checksum after it")
        } else if self.file.contains('/') {
            Some("this segment lies in a subfolder")
        } else if self.file != self.name.to_string() {
            Some("this segment's name is not in upper case")
        } else {
            None
        }
    }
}

pub fn is_compressed(bytes: &[u8]) -> bool {
    COMPRESSED_STARTS.iter().any(|start| bytes.starts_with(start))
}

/// In a log that is known to be `log`, a header of any other kind, supported or not, is damage.
fn garbled_for(log: &Identity, bytes: &[u8]) -> FirstBytes {
    match PageHeader::parse(bytes) {
        Some(header) if header.magic != log.version.magic() => FirstBytes::Garbled(Flaw::Magic(header.magic)),
        _ => FirstBytes::Garbled(Flaw::OtherLog),
    }
}

fn is_in_place(name: SegmentName, log: &Identity, header: &PageHeader) -> bool {
    let segment = log.layout.segment;
    header.address > 0 && name.number(segment).is_some_and(|number| number * segment == header.address)
}

/// The first `len` of `bytes` are the file's. The error says why walbuf cannot read such a file.
fn classify(bytes: &[u8], len: usize, page: u64) -> Result<FirstBytes, String> {
    if is_compressed(bytes) {
        return Err(COMPRESSED.into());
    }
    if bytes == [0; LONG_HEADER] {
        return Ok(FirstBytes::Blank);
    }
    let header = PageHeader::parse(bytes).expect("the bytes are as long as a long header");
    let long = header.long.filter(|long| {
        len == LONG_HEADER && format::check_segment_size(page, long.segment_size.into()).is_ok()
    });

    let Some(version) = Version::from_magic(header.magic) else {
        if long.is_some()
            && let Some(version) = Version::in_the_making(header.magic)
        {
            return Err(format!(
                "this WAL is from a beta or development build of PostgreSQL {version} (magic number {:#06X}), whose format differs from the release's; use that build's pg_waldump",
                header.magic
            ));
        }
        if long.is_some() && (0xD000..0xD200).contains(&header.magic) {
            return Err(format!(
                "unknown WAL version (magic number {:#06X}); walbuf reads PostgreSQL 13 to 19, so use that version's pg_waldump",
                header.magic
            ));
        }
        if Version::from_magic(header.magic.swap_bytes()).is_some() {
            let problem =
                "this WAL is big-endian, and walbuf reads only little-endian; use its server's pg_waldump";
            return Err(problem.into());
        }
        return Ok(FirstBytes::Garbled(Flaw::Magic(header.magic)));
    };
    match long {
        Some(long) if u64::from(long.page_size) == page => {
            let layout = format::layout(page, long.segment_size.into());
            let log = Identity { version, system_id: long.system_id, timeline: header.timeline, layout };
            Ok(FirstBytes::Header(log, header))
        }
        Some(long) if long.page_size.is_power_of_two() => Err(format!(
            "this WAL has pages of {} bytes, and walbuf reads only {page}; use its server's pg_waldump",
            long.page_size
        )),
        _ if len < LONG_HEADER => Ok(FirstBytes::Garbled(Flaw::ShortSegment)),
        _ => Ok(FirstBytes::Garbled(Flaw::OtherLog)),
    }
}
