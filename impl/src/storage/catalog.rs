//! What a folder holds: which files are segments of which log, along which timeline.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Access, Disk, File};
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
const MAX_HISTORY_LEN: usize = 1 << 20;

/// Which of a folder's WAL to take.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The timeline to follow, in place of the newest.
    pub timeline: Option<u32>,
    /// One file to read, whatever its name, in place of all segments.
    pub file: Option<String>,
}

/// The segments of one log.
#[derive(Clone, Debug)]
pub struct Catalog {
    /// What its pages share.
    pub identity: Identity,
    /// The file for each segment number, unused ones included.
    pub(crate) files: BTreeMap<u64, String>,
    /// The oldest segment.
    pub(crate) oldest: u64,
    /// The newest segment whose first page was written at its position.
    pub(crate) newest: Option<u64>,
    /// A file that walbuf can read but not write after, and why.
    pub(crate) read_only: Option<(String, &'static str)>,
    /// Segments whose first bytes are neither a header nor zeros.
    pub(crate) garbled: BTreeMap<u64, Flaw>,
    folder: PathBuf,
}

/// A file that is named like a segment.
struct Candidate {
    file: String,
    name: SegmentName,
    partial: bool,
    start: Start,
}

/// What a file's first bytes say.
enum Start {
    /// Zeros, or too few bytes.
    Blank,
    Garbled(Flaw),
    /// The header of a segment at this position. It is stale unless the file's name agrees.
    Header(Identity, u64),
}

impl Catalog {
    /// Reads the first header of every segment. `None` means that no file is named like one.
    pub fn scan(disk: &impl Disk, page: u64, selection: &Selection) -> Result<Option<Self>> {
        let mut files = match &selection.file {
            Some(file) => vec![file.clone()],
            None => disk.list().map_err(|cause| Error::io("list", disk.folder(), cause))?,
        };
        files.sort_by_key(|file| file.to_ascii_uppercase());
        let candidates = find_candidates(disk, &files, page, selection)?;
        if candidates.is_empty() {
            return Ok(None);
        }
        let mut identity = common_identity(disk, &candidates)?;
        let segment = identity.layout.segment;
        let written = candidates.iter().filter(|candidate| candidate.is_written());
        let newest = written.map(|candidate| candidate.name.timeline).max();
        identity.timeline = selection.timeline.or(newest).unwrap_or(candidates[0].name.timeline);
        let ancestors = ancestors(disk, &files, &candidates, identity.timeline)?;
        // As in PostgreSQL, the segment in which a timeline starts is read from that timeline's file.
        let timeline_of = |number| {
            ancestors.iter().find(|left| number < left.1.0 / segment).map_or(identity.timeline, |left| left.0)
        };

        let mut catalog = Self {
            identity,
            files: BTreeMap::new(),
            oldest: u64::MAX,
            newest: None,
            read_only: candidates.iter().find_map(|candidate| candidate.why_read_only(&identity)),
            garbled: BTreeMap::new(),
            folder: disk.folder().into(),
        };
        for candidate in candidates {
            let Some(number) = candidate.name.number(segment) else { continue };
            if candidate.name.timeline == timeline_of(number) && !catalog.files.contains_key(&number) {
                catalog.add(number, candidate);
            }
        }
        if catalog.files.is_empty() {
            let problem =
                format!("no segment lies on timeline {}; choose another timeline", identity.timeline);
            return Err(Error::unusable(disk.folder(), problem));
        }
        Ok(Some(catalog))
    }

    /// The candidates come sorted, so a finished segment is added in place of its `.partial`.
    fn add(&mut self, number: u64, candidate: Candidate) {
        self.oldest = self.oldest.min(number);
        if candidate.is_written() {
            self.newest = self.newest.max(Some(number));
        }
        if let Start::Garbled(flaw) = candidate.start {
            self.garbled.insert(number, flaw);
        }
        self.files.insert(number, candidate.file);
    }

    /// The error for a flaw of the record or page at `lsn`.
    pub(crate) fn damaged(&self, lsn: u64, flaw: Flaw) -> Error {
        let number = self.identity.layout.segment_of(lsn);
        let file = self.files.get(&number).cloned().unwrap_or_else(|| self.identity.segment_name(number));
        Error::Damaged { path: self.folder.join(file), lsn: Lsn(lsn), flaw }
    }
}

impl Candidate {
    fn is_written(&self) -> bool {
        let Start::Header(Identity { layout, .. }, address) = self.start else { return false };
        address > 0 && self.name.number(layout.segment).map(|number| number * layout.segment) == Some(address)
    }

    fn why_read_only(&self, log: &Identity) -> Option<(String, &'static str)> {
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

fn find_candidates(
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
        let start = match read_start(disk, file, page) {
            // Its writer has just recycled it.
            Err(error) if error.is_not_found() && selection.file.is_none() => continue,
            start => start?,
        };
        let name = match (name, &start) {
            (Some(name), _) => name,
            (None, Start::Header(log, at)) => {
                SegmentName::new(log.timeline, at / log.layout.segment, log.layout.segment)
            }
            (None, _) => {
                return Err(Error::unusable(
                    disk.folder().join(file),
                    "this is not a WAL segment; name a segment or its folder",
                ));
            }
        };
        candidates.push(Candidate { file: file.clone(), name, partial, start });
    }
    Ok(candidates)
}

fn is_compressed_name(suffix: &str) -> bool {
    let suffix = suffix.replace(".partial", "");
    suffix == ".zstd" || COMPRESSIONS.iter().any(|compression| suffix == compression.0)
}

fn read_start<D: Disk>(disk: &D, file: &str, page: u64) -> Result<Start> {
    let mut bytes = [0; LONG_HEADER];
    let len = File::open(disk, file, Access::Read)?.read(disk, 0, &mut bytes)?;
    let unusable = |problem: String| Err(Error::unusable(disk.folder().join(file), problem));
    if COMPRESSIONS.iter().any(|compression| bytes.starts_with(compression.1)) {
        return unusable(COMPRESSED.into());
    }
    let Some(header) = PageHeader::parse(&bytes).filter(|_| bytes != [0; LONG_HEADER]) else {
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
            Ok(Start::Header(
                Identity { version, system_id, timeline: header.timeline, layout },
                header.address,
            ))
        }
        (Some(_), Some((_, _, size))) if size.is_power_of_two() => unusable(format!(
            "this WAL has pages of {size} bytes, and walbuf reads only {page}; use its server's pg_waldump"
        )),
        (None, Some(_)) if is_wal_magic(header.magic) => unusable(format!(
            "unknown WAL version (magic number {:#06X}); walbuf reads PostgreSQL 13 to 18, so use that version's pg_waldump",
            header.magic
        )),
        (None, _) if Version::from_magic(header.magic.swap_bytes()).is_some() => unusable(
            "this WAL is big-endian, and walbuf reads only little-endian; use its server's pg_waldump".into(),
        ),
        (Some(_), _) => {
            Ok(Start::Garbled(if len < LONG_HEADER { Flaw::ShortSegment } else { Flaw::OtherLog }))
        }
        (None, _) => Ok(Start::Garbled(Flaw::Magic(header.magic))),
    }
}

fn common_identity(disk: &impl Disk, candidates: &[Candidate]) -> Result<Identity> {
    let mut headers = candidates.iter().filter_map(|candidate| match candidate.start {
        Start::Header(identity, _) => Some((&candidate.file, identity)),
        _ => None,
    });
    let Some((first_file, first)) = headers.next() else {
        let problem = "no segment here starts with a WAL header; the files are unused or damaged, so choose another folder";
        return Err(Error::unusable(disk.folder(), problem));
    };
    let Some((other_file, other)) =
        headers.find(|(_, other)| Identity { timeline: first.timeline, ..*other } != first)
    else {
        return Ok(first);
    };
    let describe = |log: Identity| {
        format!(
            "system {}, PostgreSQL {}, segments of {} bytes",
            log.system_id, log.version, log.layout.segment
        )
    };
    let (first, other) = (describe(first), describe(other));
    let problem = format!(
        "this folder mixes two clusters: {first_file} ({first}) and {other_file} ({other}); give each its own folder"
    );
    Err(Error::unusable(disk.folder(), problem))
}

/// The timelines before `timeline`, each with the position where it was left.
fn ancestors<D: Disk>(
    disk: &D,
    files: &[String],
    candidates: &[Candidate],
    timeline: u32,
) -> Result<Vec<(u32, Lsn)>> {
    let name = format::history_name(timeline);
    let on = |wanted: &dyn Fn(u32) -> bool| {
        candidates.iter().any(|found| found.is_written() && wanted(found.name.timeline))
    };
    if !on(&|other| other < timeline) || !on(&|other| other == timeline) {
        return Ok(Vec::new());
    }
    let Some(file) = files.iter().find(|file| file.eq_ignore_ascii_case(&name)) else {
        let problem = format!(
            "there are several timelines, but no {name} to join them; add that file, or choose an older timeline"
        );
        return Err(Error::unusable(disk.folder(), problem));
    };
    let mut text = vec![0; MAX_HISTORY_LEN];
    let len = File::open(disk, file, Access::Read)?.read(disk, 0, &mut text)?;
    format::parse_history(&String::from_utf8_lossy(&text[..len]), timeline).map_err(|line| {
        Error::unusable(
            disk.folder().join(file),
            format!("line {line} is not an older timeline followed by an LSN; restore this file"),
        )
    })
}
