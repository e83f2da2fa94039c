//! Cutting a damaged log on purpose.
//!
//! The mark in the control file comes down last, so a repair that is interrupted leaves a log that
//! is still called damaged, and can be repaired again.

use std::path::PathBuf;
use std::sync::Arc;

use super::aside::{self, Kept, Reason};
use super::recovery::{self, OnFullDisk};
use super::survey::{check_segments, check_writable};
use super::{ControlFile, Segments, Survey};
use crate::catalog::{Catalog, Scan, Selection, written_extent};
use crate::disk::{self, Disk};
use crate::format::Control;
use crate::{EndLsn, Error, Lsn, Result};

/// What [`Wal::repair`](crate::Wal::repair) found and did, or what it
/// [would do](crate::Wal::plan_repair).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Repair {
    /// The first damage. With `None` the log is sound, and keeps all its records.
    pub damage: Option<Error>,
    /// The end of the last record that is left.
    pub end: EndLsn,
    /// How far beyond `end` the log went, all of which is cut. A sound log loses only what a crash has
    /// left unfinished or torn, with no copy, and only if the disk has no room for another segment.
    pub cut_bytes: u64,
    /// The segments from `end` on, as they were. Those that earlier repairs have kept are among them,
    /// since one that was interrupted has told nobody.
    pub kept: Vec<PathBuf>,
    /// The start of a segment from which the log is sound to its end, if that part is longer than the one
    /// before the damage. Deleting the older segments, in place of a repair, keeps it.
    pub sound_from: Option<Lsn>,
    /// Where the log should start, if its oldest segments have vanished. A repair accepts that loss.
    pub missing_from: Option<Lsn>,
}

/// What [`repair`] would do on a full disk. It changes nothing.
pub fn plan_repair<D: Disk>(disk: &D, page: u64) -> Result<Repair> {
    plan(disk, &find_log(disk, page)?)
}

/// Reads the whole log on `disk`, whose pages have `page` bytes, and cuts it at the first damage.
pub fn repair<D: Disk>(disk: D, page: u64) -> Result<Repair> {
    let catalog = find_log(&disk, page)?;
    let mut repair = plan(&disk, &catalog)?;
    let (identity, EndLsn(end)) = (catalog.identity, repair.end);
    let oldest = catalog.oldest * identity.layout.segment;
    let found = catalog.control.unwrap_or(Control { identity, durable: end, oldest, repairs: 0 });
    let repaired = Control { durable: end, oldest, repairs: found.repairs.wrapping_add(1), ..found };
    let last = identity.layout.segment_of(end);
    let present = match repair.damage {
        Some(_) => catalog.oldest..last + 1,
        None => catalog.oldest..catalog.oldest + catalog.files.len() as u64,
    };
    let segments = Arc::new(Segments::new(disk, &found, present));
    let record = |control| ControlFile::new(Arc::clone(&segments), control).sync();
    segments.sync_folder()?;

    if repair.damage.is_some() {
        let number = repeat_last_move(&segments, last)?.saturating_add(1);
        // The copy comes before any cut, as it is the step that needs room.
        if let Some(file) = catalog.files.get(&last) {
            aside::copy(&segments, file, &Reason::Repair.name(number, file), identity.layout.segment)?;
        }
        // Readers of the closed log must learn that positions are about to get other bytes.
        record(Control { durable: end + repair.cut_bytes, ..repaired })?;
        for (_, file) in catalog.files.range(last + 1..).rev() {
            disk::rename(&segments.disk, file, &Reason::Repair.name(number, file))?;
            segments.sync_folder()?;
        }
        recovery::clear(&segments, end, end, OnFullDisk::Fail)?;
        record(repaired)?;
    } else if repair.cut_bytes > 0 && !segments.has_room()? {
        // Recovery keeps such a tail, or a copy of it, so nothing else can give its room back.
        if catalog.control.is_some() {
            record(Control { durable: found.durable, ..repaired })?;
        }
        recovery::clear(&segments, found.durable.max(oldest), end, OnFullDisk::GoOn)?;
    } else {
        repair.cut_bytes = 0;
        // An earlier repair may have failed at its last sync, and so lost its new control file.
        if catalog.control.is_some() {
            record(Control { oldest: found.oldest.max(oldest), ..found })?;
        }
    }
    Ok(repair)
}

fn find_log<D: Disk>(disk: &D, page: u64) -> Result<Catalog> {
    let Some(catalog) = Catalog::scan(disk, page, &Selection::default())? else {
        return Err(Error::unusable(disk.folder(), "there is no log here to repair"));
    };
    check_writable(disk, &catalog)?;
    Ok(catalog)
}

fn plan<D: Disk>(disk: &D, catalog: &Catalog) -> Result<Repair> {
    let layout = &catalog.identity.layout;
    let (end, damage) = read_to_damage(disk, catalog, catalog.oldest)?;
    let durable = catalog.control.map_or(end, |control| control.durable);
    let mut repair = Repair {
        damage: damage.or_else(|| check_segments(catalog).err()),
        end: EndLsn(end),
        cut_bytes: written_extent(disk, catalog, end)?.max(durable).saturating_sub(end),
        kept: Vec::new(),
        sound_from: None,
        missing_from: catalog.missing_from(),
    };
    let (mut kept, earlier) = Reason::Repair.list(disk)?;
    if repair.damage.is_some() {
        let number = earlier.saturating_add(1);
        kept.extend(catalog.files.values().map(|file| Kept { segment: file.clone(), number }));
        repair.sound_from = longer_sound_part(disk, catalog, end)?;
    } else {
        // Opening clears any other tail by itself.
        let survey = Survey::of(disk, catalog)?;
        if survey.abandoned.is_none() && !survey.cuts_record {
            repair.cut_bytes = 0;
        }
    }
    kept.retain(|kept| kept.segment >= catalog.identity.segment_name(layout.segment_of(end)));
    kept.sort();
    repair.kept =
        kept.iter().map(|kept| disk.folder().join(Reason::Repair.name(kept.number, &kept.segment))).collect();

    Ok(repair)
}

/// The first segment after the damage at `cut` from which the log is sound, if that part is the longer.
fn longer_sound_part<D: Disk>(disk: &D, catalog: &Catalog, cut: u64) -> Result<Option<Lsn>> {
    let layout = &catalog.identity.layout;
    let mut first = layout.segment_of(cut) + 1;
    while Some(first) <= catalog.newest {
        let start = first * layout.segment;
        let (end, damage) = read_to_damage(disk, catalog, first)?;
        if damage.is_none() {
            return Ok((end - start > cut - catalog.oldest * layout.segment).then_some(Lsn(start)));
        }
        first = layout.segment_of(end) + 1;
    }
    Ok(None)
}

/// The last repair may have ended in a failed sync that lost its last rename, and then a power failure
/// would bring that segment back. So a segment after `last` that it moved aside moves back and forth.
/// Returns that repair's number.
fn repeat_last_move<D: Disk>(segments: &Segments<D>, last: u64) -> Result<u32> {
    let disk = &segments.disk;
    let (kept, number) = Reason::Repair.list(disk)?;
    let files = disk::list(disk)?;
    let last_name = segments.identity.segment_name(last);
    let is_moved =
        |kept: &Kept| kept.number == number && kept.segment > last_name && !files.contains(&kept.segment);
    // Segments move newest first.
    if let Some(Kept { segment, .. }) = kept.into_iter().filter(is_moved).min() {
        let kept_name = Reason::Repair.name(number, &segment);
        disk::rename(disk, &kept_name, &segment)?;
        disk::rename(disk, &segment, &kept_name)?;
        segments.sync_folder()?;
    }
    Ok(number)
}

/// The end of the records that read well from segment `first` on, and the damage that follows them.
fn read_to_damage<D: Disk>(disk: &D, catalog: &Catalog, first: u64) -> Result<(u64, Option<Error>)> {
    let mut end = first * catalog.identity.layout.segment;
    let mut scan = Scan::of_spans(catalog, end..u64::MAX);
    loop {
        match scan.advance(disk, catalog) {
            Ok(Some(span)) => end = span.end.0,
            Ok(None) => return Ok((end, None)),
            Err(damage @ Error::Damaged { .. }) => return Ok((end, Some(damage))),
            Err(error) => return Err(error),
        }
    }
}
