//! Recovery: clear what lies beyond the end of the log, and make the rest durable.
//!
//! The [`Survey`] has found the end. Every step here can be repeated after another crash.

use super::aside::{self, Reason};
use super::control::CONTROL_DRAFT;
use super::segments::{PREWRITER_DRAFT, WRITER_DRAFT};
use super::{Segments, Survey};
use crate::disk::{self, Access, Disk, File};
use crate::sys::{Break, Sys};
use crate::{EndLsn, Result, StartLsn};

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
    /// How far beyond `end` WAL had been written, all of which is cut. After a crash that is an
    /// unacknowledged tail. Damage beyond the mark in the control file looks the same.
    pub cut_bytes: u64,
    /// The start of a record that was cut short after its first page. Its pages stay, as they may
    /// have been shipped, and an overwrite-continuation record tells readers to drop them.
    pub abandoned: Option<StartLsn>,
    /// If the cut may have held a whole record, the `N` of the files `walbuf-torn-N-*` in the log's
    /// folder, which are copies of the segments as they were.
    pub copy: Option<u32>,
}

/// Whether the disk has room for the segment in which the log goes on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Room {
    Enough,
    Short,
}

/// What to do if the log goes on in a new segment, and there is no room for its file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnFullDisk {
    Fail,
    /// Leave the file to the first write.
    GoOn,
}

/// Leaves the log durable up to the survey's `resume`, and blank beyond it.
pub fn recover<D: Disk>(segments: &Segments<D>, survey: &Survey) -> Result<(Recovery, Room)> {
    // The names that we have seen may be only in the cache of a process that died.
    segments.sync_folder()?;
    for draft in [PREWRITER_DRAFT, WRITER_DRAFT, CONTROL_DRAFT] {
        disk::remove(&segments.disk, draft)?;
    }
    let copy = if survey.cuts_record { keep_cut(segments, survey)? } else { None };
    let blank_from = if D::Sys::broken(Break::StaleTail) { survey.extent } else { survey.resume };
    // A new log is nothing without its first file.
    let on_full_disk = if survey.present.is_empty() { OnFullDisk::Fail } else { OnFullDisk::GoOn };
    let room = clear(segments, survey.unsure, blank_from, on_full_disk)?;
    let end = survey.control.durable;
    let cut_bytes = survey.extent - end;
    Ok((Recovery { end: EndLsn(end), cut_bytes, abandoned: survey.abandoned, copy }, room))
}

/// Copies the segments that the cut changes, and returns the number of the copy.
fn keep_cut<D: Disk>(segments: &Segments<D>, survey: &Survey) -> Result<Option<u32>> {
    let layout = &segments.identity.layout;
    let number = aside::next_number(&segments.disk, Reason::Torn)?;
    for start in (layout.segment_start(survey.resume)..survey.extent).step_by(layout.segment as usize) {
        let name = segments.identity.segment_name(layout.segment_of(start));
        let len = (survey.extent - start).min(layout.segment);
        match aside::copy(segments, &name, &aside::name(Reason::Torn, number, &name), len) {
            // A full disk must not keep a log shut that has lost nothing below its mark.
            Err(error) if error.is_full() && survey.vouched => return Ok(None),
            copied => copied?,
        }
    }
    Ok(Some(number))
}

/// Makes the log durable from `unsure` to `resume`, and blank after that.
pub(super) fn clear<D: Disk>(
    segments: &Segments<D>,
    unsure: u64,
    resume: u64,
    on_full_disk: OnFullDisk,
) -> Result<Room> {
    let layout = &segments.identity.layout;
    let last = layout.segment_of(resume);
    segments.remove_after(last)?;
    for number in layout.segment_of(unsure)..last {
        rewrite(segments, number, unsure, resume)?;
    }
    if resume > layout.segment_start(resume) {
        return rewrite(segments, last, unsure, resume);
    }
    // A failed sync may have lost this file's name. It holds no WAL yet, so a new one can replace it.
    match segments.remake(last) {
        Ok(()) => rewrite(segments, last, resume, resume + layout.long_header),
        Err(error) if error.is_full() && on_full_disk == OnFullDisk::GoOn => {
            segments.check_names()?;
            Ok(Room::Short)
        }
        Err(error) => Err(error),
    }
}

/// Writes a segment again from `unsure` on, blank from `resume` on, and syncs it. Syncing alone would
/// not do: after a failed sync the cache can hold bytes that it takes for clean and the disk never got.
fn rewrite<D: Disk>(segments: &Segments<D>, number: u64, unsure: u64, resume: u64) -> Result<Room> {
    let Segments { disk, identity, .. } = segments;
    let layout = &identity.layout;
    let unit = super::write_unit(layout);
    let offset_of = |at: u64| at.saturating_sub(number * layout.segment).min(layout.segment);
    let kept = offset_of(resume);
    let blank = kept.next_multiple_of(unit);
    let mut file = File::open(disk, &identity.segment_name(number), Access::Write)?;

    let mut chunk = disk::chunk(layout);
    for offset in (offset_of(unsure) / unit * unit..blank).step_by(chunk.len()) {
        let len = chunk.len().min((blank - offset) as usize);
        let read = file.read(disk, offset, &mut chunk[..len])?;
        chunk[read.min((kept - offset) as usize)..].fill(0);
        file.write(disk, offset, &[], &chunk[..len])?;
    }

    let mut room = Room::Enough;
    chunk.fill(0);
    for offset in (blank..layout.segment).step_by(chunk.len()) {
        let len = chunk.len().min((layout.segment - offset) as usize);
        match file.write(disk, offset, &[], &chunk[..len]) {
            Err(error) if error.is_full() => {
                // A hole is blank too, and takes no room.
                file.set_len(disk, blank)?;
                file.set_len(disk, layout.segment)?;
                room = Room::Short;
                break;
            }
            written => written?,
        }
    }
    if !D::Sys::broken(Break::NoSyncAfterRecovery) {
        file.sync(disk)?;
    }
    Ok(room)
}
