//! Telling a segment that its writer has retired from one that is lost.
//!
//! Both walbuf and PostgreSQL take a segment's name away before they reuse its file, and the name
//! never comes back. So bytes are the segment's own if it still has its name after they were read.
//! walbuf retires the oldest segment first. PostgreSQL goes in the folder's order, which leaves gaps,
//! but only below its last checkpoint.

use std::fs;
use std::io::Read;
use std::ops::RangeInclusive;

use super::Folder;
use crate::catalog::Scan;
use crate::disk::{Access, Disk, File, OsDisk};
use crate::format::Fields;
use crate::{Error, Lsn, Result};

/// The segments of the record at which a scan of `folder` has stopped.
pub(super) fn present_segments(folder: &Folder, scan: &Scan<OsDisk>) -> RangeInclusive<u64> {
    let (layout, decoder) = (&folder.catalog.identity.layout, &scan.decoder);
    layout.segment_of(decoder.record_start())..=layout.segment_of(decoder.position())
}

impl Folder {
    /// Fails with [`Error::Removed`] if `scan` has stopped in a segment that its writer has retired.
    /// `later` is a listing that was made after the stop, if one could be.
    pub(super) fn check_kept(&self, scan: &Scan<OsDisk>, later: Option<&Self>) -> Result<()> {
        let retired = present_segments(self, scan).find(|&number| match later {
            Some(later) => self.is_retired(number, later),
            None => self.has_lost(number),
        });
        let Some(number) = retired else { return Ok(()) };
        let segment = self.catalog.identity.layout.segment;
        let next = later.and_then(|later| later.catalog.files.keys().copied().find(|&kept| kept > number));
        Err(Error::Removed {
            lsn: Lsn(scan.decoder.resume_point().max(number * segment)),
            oldest: Lsn(next.unwrap_or(number + 1) * segment),
        })
    }

    /// Where the WAL starts that a server still keeps whole. That is [`oldest`](super::LogInfo::oldest),
    /// unless this is a data directory with a gap before its last checkpoint: a server leaves a segment
    /// behind while it waits to be archived. Reading from before such a gap ends in
    /// [`Error::Removed`](crate::Error::Removed).
    pub fn unbroken_from(&self) -> Lsn {
        let catalog = &self.catalog;
        let mut first = match self.checkpoint_segment() {
            Some(checkpoint) if Some(checkpoint) <= catalog.newest => checkpoint.max(catalog.oldest),
            _ => catalog.oldest,
        };
        while first > catalog.oldest && catalog.has_own_file(first - 1) {
            first -= 1;
        }
        Lsn(first * catalog.identity.layout.segment)
    }

    /// Whether the file that was listed for segment `number` has lost its name since.
    pub(super) fn has_lost(&self, number: u64) -> bool {
        let Some(name) = self.catalog.files.get(&number) else { return false };
        File::open(&*self.disk, name, Access::Read).is_err_and(|error| error.is_not_found())
    }

    /// Whether segment `number` has been retired, given a `later` listing of this folder.
    fn is_retired(&self, number: u64, later: &Self) -> bool {
        if later.catalog.has_own_file(number) {
            return false;
        }
        let was_listed = self.has_lost(number);
        if was_listed && Some(number) <= self.catalog.newest {
            return true;
        }
        // With no WAL after it, this is a spare that went, or a segment that is yet to come.
        if later.catalog.newest <= Some(number) {
            return false;
        }
        let older = self.catalog.files.range(..number).next_back();
        was_listed
            || older.is_some_and(|(&older, _)| self.has_lost(older))
            || self.checkpoint_segment().is_some_and(|checkpoint| number < checkpoint)
    }

    /// In a data directory: the segment in which the server's last checkpoint starts.
    fn checkpoint_segment(&self) -> Option<u64> {
        let path = self.disk.folder().parent()?.join("global/pg_control");
        if !path.is_file() {
            return None;
        }
        let mut bytes = [0; 48];
        fs::File::open(path).ok()?.read_exact(&mut bytes).ok()?;
        // `ControlFileData`, from `system_identifier` to `checkPointCopy.redo`.
        let mut fields = Fields::new(&bytes);
        let system_id = fields.u64()?;
        fields.bytes(32)?;
        let redo = fields.u64()?;
        let identity = &self.catalog.identity;
        (system_id == identity.system_id).then(|| identity.layout.segment_of(redo))
    }
}
