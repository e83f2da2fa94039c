//! What one file's name and first bytes say about it.

use super::listing::Suffix;
use crate::disk::{Access, Disk, File};
use crate::format::{self, Identity, LONG_HEADER, PageHeader, SegmentName, Version};
use crate::{Error, Flaw, Lsn, Result};

/// A compressed format that archives use.
pub struct Compressor {
    pub suffix: &'static str,
    first_bytes: &'static [u8],
}

pub const COMPRESSIONS: [Compressor; 5] = [
    Compressor { suffix: ".gz", first_bytes: b"\x1F\x8B" },
    Compressor { suffix: ".lz4", first_bytes: b"\x04\x22\x4D\x18" },
    Compressor { suffix: ".zst", first_bytes: b"\x28\xB5\x2F\xFD" },
    Compressor { suffix: ".bz2", first_bytes: b"BZh" },
    Compressor { suffix: ".xz", first_bytes: b"\xFD7zXZ" },
];
pub const COMPRESSED: &str =
    "this segment is compressed; decompress it first, with gunzip, lz4 -d, zstd -d or the like";

/// A file that may be a segment of the log.
pub struct Candidate {
    pub file: String,
    pub name: SegmentName,
    suffix: Suffix,
    pub first_bytes: FirstBytes,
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
        let len = File::open(disk, file, Access::Read)?.read(disk, 0, &mut bytes)?;
        let classified = classify(&bytes[..LONG_HEADER], len.min(LONG_HEADER), page);
        let first_bytes = match known {
            Some(log) => hold_against(log, classified.ok(), &bytes),
            None => classified.map_err(|problem| Error::unusable(disk.folder().join(file), problem))?,
        };
        let second_page = PageHeader::parse(&bytes[page as usize..]);
        Ok(Self { file: file.into(), name, suffix, first_bytes, second_page })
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
        let FirstBytes::Header(log, header) = self.first_bytes else { return false };
        let segment = log.layout.segment;
        header.address > 0
            && self.name.number(segment).is_some_and(|number| number * segment == header.address)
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
        } else if self.file != self.name.to_string() {
            Some("this segment's name is not in upper case")
        } else {
            None
        }
    }
}

/// In a log that is known to be `log`, a header of any other kind, supported or not, is damage.
fn hold_against(log: &Identity, classified: Option<FirstBytes>, bytes: &[u8]) -> FirstBytes {
    match classified {
        Some(FirstBytes::Header(found, header)) if (Identity { timeline: log.timeline, ..found }) == *log => {
            FirstBytes::Header(found, header)
        }
        Some(FirstBytes::Header(..)) | None => match PageHeader::parse(bytes) {
            Some(header) if header.magic != log.version.magic() => {
                FirstBytes::Garbled(Flaw::Magic(header.magic))
            }
            _ => FirstBytes::Garbled(Flaw::OtherLog),
        },
        Some(blank_or_garbled) => blank_or_garbled,
    }
}

/// The first `len` of `bytes` are the file's. The error says why walbuf cannot read such a file.
fn classify(bytes: &[u8], len: usize, page: u64) -> Result<FirstBytes, String> {
    if COMPRESSIONS.iter().any(|method| bytes.starts_with(method.first_bytes)) {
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
        if long.is_some() && (0xD000..0xD200).contains(&header.magic) {
            return Err(format!(
                "unknown WAL version (magic number {:#06X}); walbuf reads PostgreSQL 13 to 18, so use that version's pg_waldump",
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
