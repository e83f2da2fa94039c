//! Recovery: find the end of the log, clear what lies beyond it, and make the rest durable.
//!
//! A segment is synced before the next is written, so only the newest written segment, and the one
//! after it if its first sector was lost, can be torn. Nothing is changed until the end is known,
//! and every step can be repeated after another crash.

use super::Segments;
use super::segments::{CHUNK, DRAFTS};
use crate::aligned::Aligned;
use crate::catalog::{Catalog, Scan};
use crate::decode::Fragment;
use crate::disk::{self, Access, Disk, File};
use crate::format::{Identity, PageHeader};
use crate::sys::{Break, Sys};
use crate::{EndLsn, Error, Flaw, Result, StartLsn};

/// What opening a log found.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// let span = walbuf::Wal::open(&dir)?.append(b"hello")?;
/// let recovery = walbuf::Wal::open(&dir)?.recovery();
/// assert_eq!((recovery.end, recovery.cut_bytes), (span.end, 0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recovery {
    /// The end of the last complete record.
    pub end: EndLsn,
    /// How far beyond `end` WAL had been written, all of which is lost. After a crash that is an
    /// unacknowledged tail. Damage in the newest segment looks the same.
    pub cut_bytes: u64,
    /// The start of a record that was cut short after its first page. Its pages stay, as they may
    /// have been shipped, and an overwrite-continuation record tells readers to drop them.
    pub abandoned: Option<StartLsn>,
}

/// A log that is durable up to `resume` and blank beyond it.
pub struct Recovered<D: Disk> {
    pub segments: Segments<D>,
    pub report: Recovery,
    pub resume: EndLsn,
    pub last: Option<StartLsn>,
    /// The last page, up to `resume`.
    pub tail: Vec<u8>,
}

/// Where the complete records end, and the record that was cut short after them.
struct End {
    last: Option<StartLsn>,
    end: u64,
    fragment: Option<Fragment>,
}

/// Recovers the log that `catalog` lists, or starts one with identity `fresh`.
pub fn recover<D: Disk>(disk: D, catalog: Option<Catalog>, fresh: Identity) -> Result<Recovered<D>> {
    let Some(catalog) = catalog else { return create(disk, fresh) };
    let layout = catalog.identity.layout;
    check_segments(&disk, &catalog)?;
    let End { last, end, fragment } = find_end(&disk, &catalog)?;
    let resume = fragment
        .filter(|_| !D::Sys::broken(Break::RewriteShippedRecord))
        .map_or(end, |fragment| fragment.page);
    let cut_bytes = written_extent(&disk, &catalog, resume)?.max(resume) - end;

    // The newest written segment may be unsynced even if the log ends exactly where it does.
    let first_unsure = catalog.newest.unwrap_or(catalog.oldest);
    let last_kept = first_unsure.max(layout.segment_of(resume));
    // The names that we have seen may be only in the cache of a process that died.
    disk::sync_folder(&disk)?;
    for draft in DRAFTS {
        disk::remove(&disk, draft)?;
    }
    // Newest first, and each durably, so that no crash leaves WAL behind a gap.
    let mut present = catalog.oldest..first_unsure + 1;
    for (&number, name) in catalog.files.range(first_unsure..).rev() {
        if number <= last_kept {
            rewrite(&disk, &catalog.identity, number, resume)?;
            present.end = present.end.max(number + 1);
        } else if !D::Sys::broken(Break::StaleTail) {
            disk::remove(&disk, name).and_then(|()| disk::sync_folder(&disk))?;
        }
    }

    let mut tail = vec![0; (resume - layout.page_start(resume)) as usize];
    if !tail.is_empty() {
        let mut file =
            File::open(&disk, &catalog.identity.segment_name(layout.segment_of(resume)), Access::Read)?;
        file.read(&disk, layout.page_start(resume) - layout.segment_start(resume), &mut tail)?;
    }
    let abandoned = fragment.filter(|_| resume > end).map(|fragment| fragment.start);
    let report = Recovery { end: EndLsn(end), cut_bytes, abandoned };
    Ok(Recovered {
        segments: Segments::new(disk, catalog.identity, present),
        report,
        resume: EndLsn(resume),
        last,
        tail,
    })
}

/// LSN 0 means "none", so a log starts in segment 1.
fn create<D: Disk>(disk: D, identity: Identity) -> Result<Recovered<D>> {
    let segments = Segments::new(disk, identity, 1..1);
    segments.prewrite(1)?;
    let end = EndLsn(identity.layout.segment);
    let report = Recovery { end, cut_bytes: 0, abandoned: None };
    Ok(Recovered { segments, report, resume: end, last: None, tail: Vec::new() })
}

/// Refuses what no crash can have caused: a gap, or a segment with a broken first header.
fn check_segments(disk: &impl Disk, catalog: &Catalog) -> Result<()> {
    if let Some((file, why)) = &catalog.read_only {
        let problem = format!("{why}, so the log can be read but not continued; write to a new folder");
        return Err(Error::unusable(disk.folder().join(file), problem));
    }
    // Unused segments get their names in order too, so a gap before one is a lost file.
    let missing = (catalog.oldest..)
        .zip(catalog.files.keys())
        .find(|(wanted, found)| wanted != *found)
        .map(|gap| gap.0);
    let garbled = catalog.garbled.first_key_value().map(|(&number, &flaw)| (number, flaw));
    match missing.map(|number| (number, Flaw::MissingSegment)).or(garbled) {
        Some((number, flaw)) => Err(catalog.damaged(number * catalog.identity.layout.segment, flaw)),
        None => Ok(()),
    }
}

/// Scans from the last complete record before the newest written segment, looking ever further back.
fn find_end<D: Disk>(disk: &D, catalog: &Catalog) -> Result<End> {
    let layout = catalog.identity.layout;
    let oldest = catalog.oldest * layout.segment;
    let newest = catalog.newest.unwrap_or(catalog.oldest) * layout.segment;
    let mut distance = layout.page;
    loop {
        let from = newest.saturating_sub(distance).max(oldest);
        distance *= 2;
        let mut scan = Scan::new(catalog, from..u64::MAX);
        let mut last = match scan.advance(disk, catalog) {
            Ok(Some(first)) if first.end.0 <= newest => Some(first),
            // What looks like damage from here may be the zeros behind an earlier segment switch.
            Ok(_) | Err(Error::Damaged { .. }) if from > oldest => continue,
            first => first?,
        };
        while let Some(span) = scan.advance(disk, catalog)? {
            last = Some(span);
        }
        if last.is_none() && scan.decoder.skipped_continuation() {
            let problem =
                "the segments hold only the rest of a record that began earlier; restore the older segments";
            return Err(Error::unusable(disk.folder(), problem));
        }
        return Ok(End {
            last: last.map(|last| last.start),
            end: last.map_or(oldest, |last| last.end.0),
            fragment: scan.decoder.fragment(),
        });
    }
}

/// The end of the last non-zero byte on any page from `from` on that was written at its position.
pub fn written_extent<D: Disk>(disk: &D, catalog: &Catalog, from: u64) -> Result<u64> {
    let layout = catalog.identity.layout;
    let mut chunk = Aligned::<u8>::new(layout.segment.min(CHUNK) as usize);
    let mut extent = 0;
    let torn = layout.segment_of(from)..=catalog.newest.unwrap_or(catalog.oldest) + 1;
    for (number, name) in catalog.files.iter().filter(|(number, _)| torn.contains(number)) {
        let mut file = File::open(disk, name, Access::Read)?;
        let start = number * layout.segment;
        for offset in (layout.page_start(from).saturating_sub(start)..layout.segment).step_by(chunk.len()) {
            let len = file.read(disk, offset, &mut chunk)?;
            for (page, bytes) in (start + offset..)
                .step_by(layout.page as usize)
                .zip(chunk[..len].chunks(layout.page as usize))
            {
                if PageHeader::parse(bytes).is_some_and(|header| catalog.is_written_at(page, &header)) {
                    extent =
                        page + bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last as u64 + 1);
                }
            }
        }
    }
    Ok(extent)
}

/// Writes a whole segment again, blank from `resume` on, and syncs it. Syncing alone would not do:
/// after a failed sync the cache can hold bytes that it takes for clean and the disk never got.
fn rewrite<D: Disk>(disk: &D, log: &Identity, number: u64, resume: u64) -> Result<()> {
    let start = number * log.layout.segment;
    let mut file = File::open(disk, &log.segment_name(number), Access::Write)?;
    let mut chunk = Aligned::<u8>::new(log.layout.segment.min(CHUNK) as usize);
    for offset in (0..log.layout.segment).step_by(chunk.len()) {
        let kept = resume.saturating_sub(start + offset).min(chunk.len() as u64) as usize;
        let kept = if D::Sys::broken(Break::StaleTail) { chunk.len() } else { kept };
        let read = if kept > 0 { file.read(disk, offset, &mut chunk)? } else { 0 };
        chunk[kept.min(read)..].fill(0);
        if offset == 0 && kept == 0 {
            log.mark_unused(&mut chunk);
        }
        file.write(disk, offset, &[], &chunk)?;
    }
    if D::Sys::broken(Break::NoSyncAfterRecovery) { Ok(()) } else { file.sync(disk) }
}
