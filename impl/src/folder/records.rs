//! A pass over a folder whose writer may be at work.

use std::fmt;
use std::ops::Range;

use super::Folder;
use super::removal::present_segments;
use crate::catalog::{Scan, written_extent};
use crate::disk::OsDisk;
use crate::{Error, Flaw, Lsn, Record, Result};

/// A pass over the records of a [`Folder`].
pub struct Records {
    /// The latest listing.
    folder: Folder,
    scan: Scan<OsDisk>,
    /// Where the scan stood when it last got a new listing and tried again.
    retried_at: Option<u64>,
}

impl Records {
    pub(super) fn new(folder: Folder, range: Range<u64>) -> Self {
        Self { scan: Scan::new(&folder.catalog, range), folder, retried_at: None }
    }

    /// The next record, or `None` at the end of the range or of the WAL.
    ///
    /// A flaw before the newest segment cannot be the end, and is [`Error::Damaged`]. If the log's
    /// writer removes or recycles a segment before it has been read, that is [`Error::Removed`].
    #[inline]
    pub fn read(&mut self) -> Result<Option<Record<'_>>> {
        loop {
            match self.scan.advance(&self.folder.disk, &self.folder.catalog) {
                Ok(Some(_)) => return Ok(Some(self.scan.record())),
                Ok(None) => {
                    if !self.end_is_doubtful() || !self.look_again()? {
                        return Ok(None);
                    }
                }
                Err(error) => {
                    let is_doubtful = matches!(error, Error::Damaged { .. }) || error.is_not_found();
                    if !is_doubtful || !self.look_again()? {
                        return Err(error);
                    }
                }
            }
        }
    }

    /// Where a new pass goes on from here, with no gap and no repeat.
    pub fn position(&self) -> Lsn {
        Lsn(self.scan.decoder.resume_point())
    }

    /// The newest segment looks as if it ended when it is recycled under the scan.
    #[cold]
    fn end_is_doubtful(&self) -> bool {
        self.scan.end.is_some()
            && present_segments(&self.folder, &self.scan).any(|number| self.folder.has_lost(number))
    }

    /// The scan has stopped at what may be the writer's doing, so this lists the folder again. It fails
    /// with [`Error::Removed`], or says whether to try again: a listing is no snapshot, and the first
    /// may have missed a file that was being renamed.
    #[cold]
    fn look_again(&mut self) -> Result<bool> {
        let later = self.folder.list_again();
        if let Err(removed) = self.folder.check_kept(&self.scan, later.as_ref()) {
            self.scan.end = None;
            return Err(removed);
        }
        let position = Some(self.scan.decoder.position());
        match later {
            Some(later) if self.retried_at != position => {
                self.folder = later;
                self.retried_at = position;
                self.scan.read_again();
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    /// Once reading has met the end of the WAL: where that is, and the check that failed there.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// let span = walbuf::Wal::open(&dir)?.append(b"hello")?;
    /// let mut records = walbuf::Folder::open(&dir)?.records(..)?;
    /// while records.read()?.is_some() {}
    /// assert_eq!(records.end_of_wal(), Some((span.end.lsn(), walbuf::Flaw::Length(0))));
    /// assert_eq!(records.bytes_beyond_end()?, 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn end_of_wal(&self) -> Option<(Lsn, Flaw)> {
        self.scan.end
    }

    /// Once reading has met the end of the WAL: how far beyond it pages have been written. Anything
    /// but 0 means a torn write, damage, or a writer that has gone on since.
    pub fn bytes_beyond_end(&self) -> Result<u64> {
        let Some((Lsn(end), _)) = self.scan.end else { return Ok(0) };
        let catalog = &self.folder.catalog;
        // What a parent's file holds beyond the switch is no part of this timeline.
        if catalog.stand_ins.values().any(|&switch| switch == end) {
            return Ok(0);
        }
        match written_extent(&*self.folder.disk, catalog, end) {
            Ok(extent) => Ok(extent.saturating_sub(end)),
            // The writer has retired the file since.
            Err(error) if error.is_not_found() => Ok(0),
            Err(error) => Err(error),
        }
    }
}

impl fmt::Debug for Records {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Records").field("position", &self.position()).finish_non_exhaustive()
    }
}
