//! Finding where a log ends, and what lies beyond that. It changes nothing.
//!
//! A segment is synced before the next is written, so only the newest written segment, and the one
//! after it if its first sector was lost, can be torn. But in a copy of a log that was in use, any
//! segment from the durable mark on can be unfinished. So the scan starts at whichever comes first.

use std::ops::Range;

use crate::catalog::{Catalog, Scan, written_extent};
use crate::disk::{self, Access, Disk, File};
use crate::format::{Control, Identity, RECORD_HEADER, RecordHeader, Sections};
use crate::layout::WORD;
use crate::sys::{Break, Sys};
use crate::{Error, Flaw, Lsn, Result, StartLsn};

/// All that recovery needs to know about a folder.
pub struct Survey {
    /// What the control file may say once the log is recovered. Its `durable` is the end of the
    /// last complete record.
    pub control: Control,
    /// The segments that have files.
    pub present: Range<u64>,
    /// The start of the last complete record.
    pub last: Option<StartLsn>,
    /// The start of an unfinished record whose first pages stay.
    pub abandoned: Option<StartLsn>,
    /// Where the log goes on: after the last record, or after the pages that stay.
    pub resume: u64,
    /// The last page, up to `resume`.
    pub tail: Vec<u8>,
    /// From here to `resume`, the files may hold bytes that the disk never got.
    pub(super) unsure: u64,
    /// How far WAL had been written.
    pub(super) extent: u64,
    /// Whether a whole record may lie between `resume` and `extent`.
    pub(super) cuts_record: bool,
    /// Where the log should start, if its oldest segments have vanished.
    pub(super) missing_from: Option<Lsn>,
}

impl Survey {
    /// The survey of an empty folder. LSN 0 means "none", so a log starts in segment 1.
    pub fn of_new_log(identity: Identity) -> Self {
        let start = identity.layout.segment;
        Self {
            control: Control { identity, durable: start, oldest: start, repairs: 0 },
            present: 1..1,
            last: None,
            abandoned: None,
            resume: start,
            tail: Vec::new(),
            unsure: start,
            extent: start,
            cuts_record: false,
            missing_from: None,
        }
    }

    /// Surveys the log that `catalog` lists, and fails if it is damaged.
    pub fn of<D: Disk>(disk: &D, catalog: &Catalog) -> Result<Self> {
        let identity = catalog.identity;
        let layout = identity.layout;
        check_writable(disk, catalog)?;
        check_segments(catalog)?;
        let oldest = catalog.oldest * layout.segment;
        let newest = catalog.newest.unwrap_or(catalog.oldest) * layout.segment;
        let found = catalog.control.unwrap_or(Control { identity, durable: 0, oldest, repairs: 0 });

        let unvouched = newest.min(found.durable).max(oldest);
        let LastRecord { last, end, scan } = find_end(disk, catalog, oldest, unvouched)?;
        let (abandoned, resume) = match scan.decoder.fragment() {
            Some(fragment) if !D::Sys::broken(Break::RewriteShippedRecord) => {
                (Some(fragment.start), fragment.page)
            }
            _ => (None, end),
        };

        let mut page = read_page(disk, catalog, resume)?;
        let kept = (resume - layout.page_start(resume)) as usize;
        let record_end = last_record_end(&identity, &page, resume, last);
        let extent = written_extent(disk, catalog, resume)?.max(record_end.unwrap_or(resume));
        page.truncate(kept);
        Ok(Self {
            control: Control { durable: end, ..found },
            present: catalog.oldest..catalog.oldest + catalog.files.len() as u64,
            last,
            abandoned,
            resume,
            tail: page,
            // The newest written segment may be unsynced even if the log ends exactly where it does.
            unsure: newest.max(found.durable),
            extent,
            // On later pages a record may be in pieces, so any WAL there counts as one.
            cuts_record: record_end.is_some() || extent > layout.page_end(resume),
            missing_from: catalog.missing_from(),
        })
    }
}

/// Refuses a folder that somebody else wrote.
pub(super) fn check_writable(disk: &impl Disk, catalog: &Catalog) -> Result<()> {
    let Some((file, why)) = &catalog.read_only else { return Ok(()) };
    let problem = format!("{why}, so the log can be read but not continued; write to a new folder");
    Err(Error::unusable(disk.folder().join(file), problem))
}

/// Refuses what no crash can have caused: a gap, or a segment with a broken first header.
pub(super) fn check_segments(catalog: &Catalog) -> Result<()> {
    let segment = catalog.identity.layout.segment;
    // Unused segments get their names in order too, so a gap before one is a lost file.
    for (wanted, &found) in (catalog.oldest..).zip(catalog.files.keys()) {
        if found != wanted {
            return Err(catalog.damaged(wanted * segment, Flaw::MissingSegment));
        }
    }
    match catalog.garbled.first_key_value() {
        Some((number, &flaw)) => Err(catalog.damaged(number * segment, flaw)),
        None => Ok(()),
    }
}

/// Where the complete records end.
struct LastRecord<D: Disk> {
    last: Option<StartLsn>,
    end: u64,
    /// The scan that has stopped there.
    scan: Scan<D>,
}

/// Scans from the last complete record that ends by `unvouched`.
/// To find that record it looks ever further back, as far as `oldest`.
fn find_end<D: Disk>(disk: &D, catalog: &Catalog, oldest: u64, unvouched: u64) -> Result<LastRecord<D>> {
    let mut distance = catalog.identity.layout.page;
    loop {
        let from = unvouched.saturating_sub(distance).max(oldest);
        distance *= 2;
        let mut scan = Scan::of_spans(catalog, from..u64::MAX);
        let mut last = match scan.advance(disk, catalog) {
            Ok(Some(first)) if first.end.0 <= unvouched => Some(first),
            // What looks like damage from here may be the zeros behind an earlier segment switch.
            Ok(_) | Err(Error::Damaged { .. }) if from > oldest => continue,
            first => first?,
        };
        while let Some(span) = scan.advance(disk, catalog)? {
            last = Some(span);
        }
        return match last {
            Some(span) => Ok(LastRecord { last: Some(span.start), end: span.end.0, scan }),
            None if scan.decoder.skipped_continuation() => Err(Error::unusable(
                disk.folder(),
                "the segments hold only the rest of a record that began earlier; restore the older segments",
            )),
            None => Ok(LastRecord { last: None, end: oldest, scan }),
        };
    }
}

/// The page in which the log goes on at `resume`, with zeros for what its file lacks.
fn read_page<D: Disk>(disk: &D, catalog: &Catalog, resume: u64) -> Result<Vec<u8>> {
    let layout = &catalog.identity.layout;
    let start = layout.page_start(resume);
    let mut page = vec![0; layout.page as usize];
    if let Some(name) = catalog.files.get(&layout.segment_of(start)) {
        let mut file = File::open(disk, name, Access::Read)?;
        let read =
            file.salvage(disk, start - layout.segment_start(start), &mut page, disk::block(layout.page))?;
        if read.unreadable.is_some_and(|bytes| bytes.start < layout.page_offset(resume)) {
            return Err(catalog.damaged(start, Flaw::Unreadable));
        }
    }
    Ok(page)
}

/// The end of the last whole, valid record that `page` holds beyond `resume`. A record that a
/// recycled file has left there links to before `last`, and does not count.
fn last_record_end(log: &Identity, page: &[u8], resume: u64, last: Option<StartLsn>) -> Option<u64> {
    let page_start = log.layout.page_start(resume);
    let earliest_link = last.map_or(0, |last| last.0);
    (resume..log.layout.page_end(resume)).rev().filter(|at| at.is_multiple_of(WORD as u64)).find_map(
        |start| {
            let rest = &page[(start - page_start) as usize..];
            let header = RecordHeader::parse(rest)?;
            let len = u32::from_le_bytes(*rest.first_chunk()?) as usize;
            if len < RECORD_HEADER || !(earliest_link..start).contains(&header.prev) {
                return None;
            }
            Sections::check(header, rest.get(..len)?, log.version).ok()?;
            Some(start + len as u64)
        },
    )
}
