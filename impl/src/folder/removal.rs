//! Telling a segment that its writer has retired from one that is lost.
//!
//! Both walbuf and PostgreSQL take a segment's name away before they reuse its file, and the name
//! never comes back. So bytes are the segment's own if it still has its name after they were read.
//! walbuf retires the oldest segment first. PostgreSQL goes in the folder's order, which leaves gaps,
//! but only below its last checkpoint.

use std::fs;
use std::io::Read;

use super::Folder;
use crate::Lsn;
use crate::disk::{Access, Disk, File};
use crate::format::Fields;

impl Folder {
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
    pub(super) fn is_retired(&self, number: u64, later: &Self) -> bool {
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
