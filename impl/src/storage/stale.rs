//! Judging a file read of which a reader's own log cannot say whether it was right.
//!
//! Once a log has let go of its folder, that may have another writer, of which the closed log hears
//! nothing. Nor does a forked child's copy of a log hear of its parent. So the folder itself must show
//! that the read was of the right bytes.

use std::ops::Range;

use super::{Release, Segments};
use crate::catalog::read_control;
use crate::disk::{self, Access, Disk, File};
use crate::format::{LONG_HEADER, PageHeader, SegmentName};
use crate::sys::{Break, Sys};
use crate::{Error, Lsn, Result};

impl<D: Disk> Segments<D> {
    /// Passing this *after* reading `range`, which lies in one segment, shows that the read was right.
    pub(crate) fn check_read(&self, range: Range<u64>) -> Result<()> {
        let release = match self.retention.check(range.start)? {
            Some(_) if D::Sys::broken(Break::TrustClosedLog) => return Ok(()),
            Some(release) => release,
            None if self.disk.is_inherited() => {
                Release { flushed: self.flushed.latest(), why: self.left_behind() }
            }
            None => return Ok(()),
        };
        // The next writer's recovery may put other records in the place of what was never flushed.
        if range.end > release.flushed {
            return Err(release.why);
        }
        let control = read_control(&self.disk, self.identity.layout.page)?;
        let is_repaired = control.is_some_and(|control| control.repairs != self.repairs);
        if is_repaired || !self.still_has_segment(range.start)? {
            return Err(Error::Removed { lsn: Lsn(range.start), oldest: Lsn(self.oldest_in_folder()?) });
        }
        Ok(())
    }

    /// The error for a forked child's reader that has come to the end of what it can know.
    pub(crate) fn left_behind(&self) -> Error {
        let problem =
            "a forked child sees its parent's log only as far as that was flushed; follow it with a Folder";
        Error::io("read", self.disk.folder(), std::io::Error::other(problem))
    }

    /// A file loses its name before it is written again, and the name never comes back. If the
    /// folder has been emptied and used again, the name belongs to another log.
    fn still_has_segment(&self, at: u64) -> Result<bool> {
        let layout = &self.identity.layout;
        let name = self.identity.segment_name(layout.segment_of(at));
        let mut file = match File::open(&self.disk, &name, Access::Read) {
            Err(error) if error.is_not_found() => return Ok(false),
            file => file?,
        };
        let mut bytes = [0; LONG_HEADER];
        file.read(&self.disk, 0, &mut bytes)?;
        let start = layout.segment_start(at);
        Ok(PageHeader::parse(&bytes).is_some_and(|header| header.check(&self.identity, start, 0).is_ok()))
    }

    /// The start of the oldest segment that the folder holds, or 0 if it holds none.
    fn oldest_in_folder(&self) -> Result<u64> {
        let segment = self.identity.layout.segment;
        let files = match disk::list(&self.disk) {
            Err(error) if error.is_not_found() => Vec::new(),
            files => files?,
        };
        let numbers = files.iter().filter_map(|file| SegmentName::parse(file)?.0.number(segment));
        Ok(numbers.min().unwrap_or(0) * segment)
    }
}
