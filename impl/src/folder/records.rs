//! A pass over a folder whose writer may be at work.

use std::ops::{Range, RangeInclusive};

use super::Folder;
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

    /// The segments of the record at which the scan has stopped.
    fn present_segments(&self) -> RangeInclusive<u64> {
        let (layout, decoder) = (&self.folder.catalog.identity.layout, &self.scan.decoder);
        layout.segment_of(decoder.record_start())..=layout.segment_of(decoder.position())
    }

    /// The newest segment looks as if it ended when it is recycled under the scan.
    #[cold]
    fn end_is_doubtful(&self) -> bool {
        self.scan.end.is_some() && self.present_segments().any(|number| self.folder.has_lost(number))
    }

    /// The scan has stopped at what may be the writer's doing, so this lists the folder again. It fails
    /// with [`Error::Removed`], or says whether to try again: a listing is no snapshot, and the first
    /// may have missed a file that was being renamed.
    #[cold]
    fn look_again(&mut self) -> Result<bool> {
        let later = self.folder.list_again();
        let retired = self.present_segments().find(|&number| match &later {
            Some(later) => self.folder.is_retired(number, later),
            None => self.folder.has_lost(number),
        });
        if let Some(number) = retired {
            self.scan.end = None;
            return Err(self.removed(number, later.as_ref()));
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

    fn removed(&self, number: u64, later: Option<&Folder>) -> Error {
        let segment = self.folder.catalog.identity.layout.segment;
        let next = later.and_then(|later| later.catalog.files.keys().copied().find(|&kept| kept > number));
        Error::Removed {
            lsn: Lsn(self.scan.decoder.resume_point().max(number * segment)),
            oldest: Lsn(next.unwrap_or(number + 1) * segment),
        }
    }

    /// Once reading has met the end of the WAL: where that is, and the check that failed there.
    ///
    /// ```
    /// # let folder = walbuf::Folder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/pg18"))?;
    /// let mut records = folder.records(..)?;
    /// while records.read()?.is_some() {}
    /// assert_eq!(records.end_of_wal(), Some((walbuf::Lsn(0xC0_FDA0), walbuf::Flaw::Length(0))));
    /// assert_eq!(records.bytes_beyond_end()?, 0);
    /// # Ok::<(), walbuf::Error>(())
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
