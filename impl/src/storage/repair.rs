//! Cutting a damaged log on purpose.
//!
//! The mark in the control file comes down last, so a repair that is interrupted leaves a log that
//! is still called damaged, and can be repaired again.

use std::path::PathBuf;
use std::sync::Arc;

use super::aside::{self, Reason};
use super::recovery::{self, OnFullDisk};
use super::survey::{check_segments, check_writable};
use super::{ControlFile, Segments};
use crate::catalog::{Catalog, Scan, Selection, written_extent};
use crate::disk::{self, Disk};
use crate::format::Control;
use crate::{EndLsn, Error, Result};

/// What [`Wal::repair`](crate::Wal::repair) found and did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Repair {
    /// The first damage. With `None` the log was sound, and nothing has changed.
    pub damage: Option<Error>,
    /// The end of the last record that is left.
    pub end: EndLsn,
    /// How far beyond `end` the log went, all of which is cut.
    pub cut_bytes: u64,
    /// The segments from the cut on, as they were.
    pub kept: Vec<PathBuf>,
}

/// Reads the whole log on `disk`, whose pages have `page` bytes, and cuts it at the first damage.
pub fn repair<D: Disk>(disk: D, page: u64) -> Result<Repair> {
    let Some(catalog) = Catalog::scan(&disk, page, &Selection::default())? else {
        return Err(Error::unusable(disk.folder(), "there is no log here to repair"));
    };
    check_writable(&disk, &catalog)?;
    let (end, damage) = read_to_damage(&disk, &catalog)?;
    let identity = catalog.identity;
    let last = identity.layout.segment_of(end);
    let segments = Arc::new(Segments::new(disk, identity, catalog.oldest..last + 1));
    segments.sync_folder()?;
    if damage.is_none() {
        // An earlier repair may have failed at its last sync, and so lost its new control file.
        if let Some(control) = catalog.control {
            ControlFile::new(segments, control).sync()?;
        }
        return Ok(Repair { damage, end: EndLsn(end), cut_bytes: 0, kept: Vec::new() });
    }

    let oldest = catalog.oldest * identity.layout.segment;
    let found = catalog.control.unwrap_or(Control { identity, durable: end, oldest, repairs: 0 });
    let cut_bytes = written_extent(&segments.disk, &catalog, end)?.max(found.durable).saturating_sub(end);
    let number = aside::next_number(&segments.disk, Reason::Repair)?;
    repeat_last_move(&segments, number - 1, last)?;

    // The copy comes before any cut, as it is the step that needs room.
    let kept_name = |file: &str| aside::name(Reason::Repair, number, file);
    if let Some(file) = catalog.files.get(&last) {
        aside::copy(&segments, file, &kept_name(file), identity.layout.segment)?;
    }
    // Readers of the closed log must learn that positions are about to get other bytes.
    let counted = Control { repairs: found.repairs.wrapping_add(1), ..found };
    ControlFile::new(Arc::clone(&segments), counted).sync()?;
    for (_, file) in catalog.files.range(last + 1..).rev() {
        disk::rename(&segments.disk, file, &kept_name(file))?;
        segments.sync_folder()?;
    }
    recovery::clear(&segments, end, end, OnFullDisk::Fail)?;
    ControlFile::new(Arc::clone(&segments), Control { durable: end, oldest, ..counted }).sync()?;

    let files = catalog.files.range(last..);
    let kept = files.map(|(_, file)| segments.disk.folder().join(kept_name(file))).collect();
    Ok(Repair { damage, end: EndLsn(end), cut_bytes, kept })
}

/// Repair `number` may have ended in a failed sync that lost its last rename, and then a power failure
/// would bring that segment back. So a segment after `last` that it moved aside moves back and forth.
fn repeat_last_move<D: Disk>(segments: &Segments<D>, number: u32, last: u64) -> Result<()> {
    let disk = &segments.disk;
    let files = disk.list().map_err(|cause| Error::io("list", disk.folder(), cause))?;
    let prefix = aside::name(Reason::Repair, number, "");
    let last_name = segments.identity.segment_name(last);
    let kept = files.iter().filter_map(|file| file.strip_prefix(&prefix));
    let moved = kept.filter(|&name| name > last_name.as_str() && !files.iter().any(|file| file == name));
    // Segments move newest first.
    let Some(segment) = moved.min() else { return Ok(()) };
    let kept_name = aside::name(Reason::Repair, number, segment);
    disk::rename(disk, &kept_name, segment)?;
    disk::rename(disk, segment, &kept_name)?;
    segments.sync_folder()
}

/// The end of the records that read well from the oldest on, and the damage that follows them.
fn read_to_damage<D: Disk>(disk: &D, catalog: &Catalog) -> Result<(u64, Option<Error>)> {
    let mut end = catalog.oldest * catalog.identity.layout.segment;
    let mut scan = Scan::new(catalog, end..u64::MAX);
    loop {
        match scan.advance(disk, catalog) {
            Ok(Some(span)) => end = span.end.0,
            Ok(None) => return Ok((end, check_segments(catalog).err())),
            Err(damage @ Error::Damaged { .. }) => return Ok((end, Some(damage))),
            Err(error) => return Err(error),
        }
    }
}
