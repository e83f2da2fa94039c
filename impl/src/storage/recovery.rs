//! Recovery: clear what lies beyond the end of the log, and make the rest durable.
//!
//! The [`Survey`] has found the end. Every step here can be repeated after another crash.

use std::io;

use super::segments::{PREWRITER_DRAFT, WRITER_DRAFT};
use super::{Segments, Survey, aside};
use crate::disk::{self, Access, Disk, File};
use crate::format::CONTROL_DRAFT;
use crate::sys::{Break, Sys};
use crate::{EndLsn, Error, Lsn, Result, StartLsn};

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
    /// Whether the disk had no room for those copies, so that the bytes beyond `end` are still in place.
    /// The log can be read and trimmed. Its first write makes the copies and the cut, or else fails.
    pub cut_deferred: bool,
    /// Where the log should start, if its oldest segments have vanished although it never gave them up.
    /// Every opening says so until [`remove_before`](crate::Wal::remove_before) or a repair accepts the loss.
    pub missing_from: Option<Lsn>,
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
    let end = survey.control.durable;
    let mut recovery = Recovery {
        end: EndLsn(end),
        cut_bytes: survey.extent - end,
        abandoned: survey.abandoned,
        copy: None,
        cut_deferred: false,
        missing_from: survey.missing_from,
    };
    if survey.cuts_record {
        let last = segments.identity.layout.segment_of(survey.extent - 1);
        // Unused segments go in any case, and their room may be needed.
        segments.remove_after(last)?;
        match aside::keep_tail(segments, &(survey.resume..survey.extent)) {
            Err(error) if error.is_full() => {
                defer_cut(segments, survey)?;
                return Ok((Recovery { cut_deferred: true, ..recovery }, Room::Short));
            }
            copy => recovery.copy = Some(copy?),
        }
    }
    let blank_from = if D::Sys::broken(Break::StaleTail) { survey.extent } else { survey.resume };
    // A new log is nothing without its first file.
    let on_full_disk = if survey.present.is_empty() { OnFullDisk::Fail } else { OnFullDisk::GoOn };
    Ok((recovery, clear(segments, survey.unsure, blank_from, on_full_disk)?))
}

/// A full disk must neither keep a log shut nor cost it a whole record. So the files are only made
/// durable as they are, and the cut is left to the first write.
fn defer_cut<D: Disk>(segments: &Segments<D>, survey: &Survey) -> Result<()> {
    segments.check_names()?;
    let layout = &segments.identity.layout;
    let from = survey.unsure.min(survey.resume);
    for number in layout.segment_of(from)..=layout.segment_of(survey.extent - 1) {
        let mut file = File::open(&segments.disk, &segments.identity.segment_name(number), Access::Write)?;
        let until = survey.extent.next_multiple_of(disk::block(layout.page));
        write_again(segments, &mut file, number, from, until)?;
        file.sync(&segments.disk)?;
    }
    segments.set_uncut(Some(survey.resume..survey.extent));
    Ok(())
}

/// Makes the cut that recovery has deferred, if there is one.
pub(super) fn make_deferred_cut<D: Disk>(segments: &Segments<D>) -> Result<()> {
    let Some(tail) = segments.uncut() else { return Ok(()) };
    match aside::keep_tail(segments, &tail) {
        Err(error) if error.is_full() => {
            let problem = format!(
                "there is no room for a copy of the {} bytes after {}, which may hold whole records; free some room, or run `walbuf repair` to cut them with no copy",
                tail.end - tail.start,
                Lsn(tail.start)
            );
            let cause = io::Error::new(io::ErrorKind::StorageFull, problem);
            return Err(Error::io("cut the torn tail of", segments.disk.folder(), cause));
        }
        copy => copy?,
    };
    clear(segments, tail.start, tail.start, OnFullDisk::GoOn)?;
    segments.set_uncut(None);
    Ok(())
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

/// Writes a segment again from `unsure` on, blank from `resume` on, and syncs it.
fn rewrite<D: Disk>(segments: &Segments<D>, number: u64, unsure: u64, resume: u64) -> Result<Room> {
    let Segments { disk, identity, .. } = segments;
    let layout = &identity.layout;
    let mut file = File::open(disk, &identity.segment_name(number), Access::Write)?;
    let blank = write_again(segments, &mut file, number, unsure, resume)?;

    let mut room = Room::Enough;
    let chunk = disk::chunk(layout);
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

/// Writes the blocks of segment `number` that hold `from..until` as they are, but blank from `until` on,
/// and returns the offset of their end. Syncing alone would not do: after a failed sync the cache can hold
/// bytes that it takes for clean and the disk never got.
fn write_again<D: Disk>(
    segments: &Segments<D>,
    file: &mut File<D>,
    number: u64,
    from: u64,
    until: u64,
) -> Result<u64> {
    let Segments { disk, identity, .. } = segments;
    let layout = &identity.layout;
    let block = disk::block(layout.page);
    let offset_of = |at: u64| at.saturating_sub(number * layout.segment).min(layout.segment);
    let (kept, end) = (offset_of(until), offset_of(until).next_multiple_of(block));
    let mut chunk = disk::chunk(layout);
    let mut step = chunk.len() as u64;
    let mut offset = offset_of(from) / block * block;
    while offset < end {
        let bytes = &mut chunk[..step.min(end - offset) as usize];
        let read = file.read(disk, offset, bytes)?;
        let may_be_hole = bytes[..read].iter().all(|&byte| byte == 0);
        bytes[read.min((kept - offset) as usize)..].fill(0);
        match file.write(disk, offset, &[], bytes) {
            // Only a hole needs room, and the disk has its zeros already. Single blocks show where it is.
            Err(error) if error.is_full() && step > block => {
                step = block;
                continue;
            }
            Err(error) if error.is_full() && may_be_hole => {}
            written => written?,
        }
        offset += bytes.len() as u64;
    }
    Ok(end)
}
