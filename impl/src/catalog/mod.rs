//! What a folder holds: which files are segments of which log, along which timeline.
//!
//! The folder may be ours, a server's `pg_wal` or an archive. Nothing here changes it.

mod candidate;
mod extent;
mod listing;
mod mix_up;
mod scan;
mod timelines;

use std::collections::BTreeMap;
use std::path::PathBuf;

use candidate::Candidate;
pub use extent::written_extent;
use listing::{Listing, refuse_unread};
pub use scan::{Reach, Scan};
use timelines::Timelines;

use crate::disk::{self, Access, Disk, File};
use crate::format::{CONTROL_FILE, CONTROL_LEN, Control, Identity, PageHeader, SegmentName};
use crate::{Error, Flaw, Lsn, Result};

/// Which of a folder's WAL to take.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The timeline to follow, in place of the newest.
    pub timeline: Option<u32>,
    /// One file to read, whatever its name, in place of all segments.
    pub file: Option<String>,
    /// Whether segments in subfolders count, as they do in an archive.
    pub subfolders: bool,
    /// Leaves out the segments before this one.
    pub(crate) first: Option<SegmentName>,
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
    /// Segments in which a timeline starts that has no file for them, each with that position. The
    /// parent's file stands in up to there.
    pub(crate) stand_ins: BTreeMap<u64, u64>,
    pub(crate) timelines: Timelines,
    /// What the control file says, if the log is one of ours and has a sound one.
    pub(crate) control: Option<Control>,
    /// Files that are named like segments before the oldest, and that walbuf cannot read.
    unread_before: Vec<String>,
    folder: PathBuf,
}

impl Catalog {
    /// Reads the first header of every segment. `None` means that the folder has no sign of a log.
    pub fn scan(disk: &impl Disk, page: u64, selection: &Selection) -> Result<Option<Self>> {
        // It is read first, so that the listing has all that a writer at work has recorded in it.
        let control = if selection.file.is_none() { read_control(disk, page)? } else { None };
        let known = control.map(|control| control.identity);
        let listing = Listing::read(disk, page, selection, known.as_ref())?;
        let mut identity = match &control {
            Some(control) => {
                mix_up::check_control(disk, control, &listing.candidates)?;
                control.identity
            }
            None if listing.candidates.is_empty() => {
                let files: Vec<String> = listing.unread.into_iter().map(|(_, file)| file).collect();
                return refuse_unread(disk.folder(), &files).map(|()| None);
            }
            None => mix_up::common_identity(disk, &listing.candidates)?,
        };
        let segment = identity.layout.segment;
        let timelines = Timelines::choose(disk, &listing, selection, &identity)?;
        let control = control.filter(|_| timelines.newest() == identity.timeline);
        identity.timeline = timelines.newest();

        // The candidates come oldest timeline first, so each segment is left with its newest file.
        let mut chosen = BTreeMap::new();
        let mut read_only = None;
        for candidate in &listing.candidates {
            if read_only.is_none() {
                read_only = candidate.why_read_only(&identity).map(|why| (candidate.file.clone(), why));
            }
            if let Some(number) = candidate.name.number(segment)
                && let Some(until) = timelines.holds_until(candidate, segment)
            {
                chosen.insert(number, (candidate, until));
            }
        }
        let first_kept = control.map(|control| control.oldest / segment);
        if let Some(first_kept) = first_kept {
            let had_segments = !chosen.is_empty();
            drop_leftovers(&mut chosen, first_kept);
            if had_segments && chosen.is_empty() {
                return Err(mix_up::stray_control(
                    disk,
                    "it says that the log has given up every segment here",
                ));
            }
        }
        let Some(oldest) = chosen.keys().next().copied().or(first_kept) else {
            let problem =
                format!("no segment lies on timeline {}; choose another timeline", identity.timeline);
            return Err(Error::unusable(disk.folder(), problem));
        };

        let (mut unread_before, mut unread) = (Vec::new(), Vec::new());
        for (name, file) in &listing.unread {
            match name.number(segment) {
                _ if selection.timeline.is_some_and(|timeline| name.timeline > timeline) => {}
                Some(number) if number < oldest => unread_before.push(file.clone()),
                _ => unread.push(file.clone()),
            }
        }
        refuse_unread(disk.folder(), &unread)?;

        let mut catalog = Self {
            identity,
            files: BTreeMap::new(),
            oldest,
            newest: None,
            read_only,
            garbled: BTreeMap::new(),
            stand_ins: BTreeMap::new(),
            timelines,
            control,
            unread_before,
            folder: disk.folder().into(),
        };
        for (number, (candidate, until)) in chosen {
            catalog.add(number, candidate, until);
        }
        // Old segments may be deleted by hand, but unused ones alone are no log.
        if let (None, Some(first_kept)) = (catalog.newest, first_kept) {
            catalog.oldest = catalog.oldest.min(first_kept);
        }
        Ok(Some(catalog))
    }

    /// Takes in the next segment, whose file holds the log below position `until`.
    fn add(&mut self, number: u64, candidate: &Candidate, until: u64) {
        let layout = self.identity.layout;
        let start = number * layout.segment;
        self.files.insert(number, candidate.file.clone());
        if until < start + layout.segment {
            self.stand_ins.insert(number, until);
        }
        if number > 0 && candidate.first_header().is_some_and(|header| self.is_written_at(start, &header)) {
            self.newest = Some(number);
        }
        let holds_wal =
            candidate.second_page.is_some_and(|header| self.is_written_at(start + layout.page, &header));
        // A spare segment holds nothing of the log, so its header may be anything.
        let is_spare = self.control.is_some_and(|control| control.durable <= start)
            && candidate.address != start
            && candidate.other_log.is_none()
            && !holds_wal;
        if !is_spare && let Some(flaw) = candidate.flaw(start, self.timelines.lowest_for_page(start)) {
            self.garbled.insert(number, flaw);
        }
        // A crash can tear the first page of the segment after the newest, but of no later one.
        let may_be_torn = self.newest.map_or(self.oldest, |newest| newest + 1);
        if holds_wal && number > may_be_torn {
            self.newest = Some(number);
            self.garbled.entry(number).or_insert(Flaw::Magic(0));
        }
    }

    /// Whether a page with this header was written as the page at `page` of this log. If not, it is
    /// blank, or left over from another position or an abandoned timeline.
    pub(crate) fn is_written_at(&self, page: u64, header: &PageHeader) -> bool {
        let is_abandoned = (1..self.timelines.lowest_for_page(page)).contains(&header.timeline);
        header.address == page && !is_abandoned
    }

    /// Where the log should start, if its oldest segments are gone although it never gave them up.
    pub(crate) fn missing_from(&self) -> Option<Lsn> {
        let kept_from = self.control?.oldest;
        (kept_from < self.oldest * self.identity.layout.segment).then_some(Lsn(kept_from))
    }

    /// Fails if the WAL may start earlier, in files that walbuf cannot read.
    pub(crate) fn check_start(&self) -> Result<()> {
        refuse_unread(&self.folder, &self.unread_before)
    }

    /// Whether segment `number` has a file of its own timeline.
    pub(crate) fn has_own_file(&self, number: u64) -> bool {
        self.files.contains_key(&number) && !self.stand_ins.contains_key(&number)
    }

    /// The error for a flaw of the record or page at `lsn`.
    pub(crate) fn damaged(&self, lsn: u64, flaw: Flaw) -> Error {
        let layout = &self.identity.layout;
        let number = layout.segment_of(lsn);
        let file = match self.files.get(&number) {
            Some(file) if flaw != Flaw::MissingSegment => file.clone(),
            _ => {
                let timeline =
                    self.timelines.at(layout.segment_end(lsn) - 1).unwrap_or(self.identity.timeline);
                SegmentName::new(timeline, number, layout.segment).to_string()
            }
        };
        let durable = self.control.map(|control| Lsn(control.durable));
        Error::Damaged { path: self.folder.join(file), lsn: Lsn(lsn), flaw, durable }
    }
}

/// What the folder's control file says, unless it has none or that is torn or cannot be read.
pub fn read_control<D: Disk>(disk: &D, page: u64) -> Result<Option<Control>> {
    let mut file = match File::open(disk, CONTROL_FILE, Access::Read) {
        Err(error) if error.is_not_found() => return Ok(None),
        file => file?,
    };
    // A read can meet a commit's update halfway, so only the same wrong bytes twice count as torn.
    let mut before = None;
    loop {
        let mut bytes = [0; CONTROL_LEN];
        file.salvage(disk, 0, &mut bytes, disk::block(page))?;
        let control = Control::decode(&bytes, page);
        if control.is_some() || before.replace(bytes) == Some(bytes) {
            return Ok(control);
        }
    }
}

/// A failed sync of the folder can lose a removal, and that segment then comes back after a crash.
/// So a gap among the segments that were given up is no damage, and what lies before it is ignored.
fn drop_leftovers<T>(segments: &mut BTreeMap<u64, T>, first_kept: u64) {
    let mut oldest = first_kept;
    while oldest > 0 && segments.contains_key(&(oldest - 1)) {
        oldest -= 1;
    }
    *segments = segments.split_off(&oldest);
}
