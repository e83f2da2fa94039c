//! What a folder holds: which files are segments of which log, along which timeline.

mod candidate;
mod scan;

use std::collections::BTreeMap;
use std::path::PathBuf;

use candidate::{Candidate, Start, find_candidates};
pub use scan::Scan;

use crate::disk::{Access, Disk, File};
use crate::format::{self, Identity};
use crate::{Error, Flaw, Lsn, Result};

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
    /// The newest segment that holds WAL.
    pub(crate) newest: Option<u64>,
    /// A file that walbuf can read but not write after, and why.
    pub(crate) read_only: Option<(String, &'static str)>,
    /// Segments whose first header is wrong in a way that no crash explains.
    pub(crate) garbled: BTreeMap<u64, Flaw>,
    folder: PathBuf,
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

    /// The candidates come oldest first, and a finished segment before its `.partial`.
    fn add(&mut self, number: u64, candidate: Candidate) {
        self.oldest = self.oldest.min(number);
        if candidate.is_written() {
            self.newest = self.newest.max(Some(number));
        }
        self.garbled.extend(candidate.flaw().map(|flaw| (number, flaw)));
        // A crash can tear the first page of the segment after the newest, but of no later one.
        let start = number * self.identity.layout.segment;
        let holds_wal = candidate.second_page == Some(start + self.identity.layout.page);
        if holds_wal && number > self.newest.map_or(self.oldest, |newest| newest + 1) {
            self.newest = Some(number);
            self.garbled.entry(number).or_insert(Flaw::Magic(0));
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
