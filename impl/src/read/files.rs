//! A reader's open segment file: `WALRead`.

use std::sync::Arc;

use super::Files;
use crate::disk::{Access, Disk, File};
use crate::storage::Segments;
use crate::sys::{Break, Sys};
use crate::{Flaw, Result};

pub struct SegmentFiles<D: Disk> {
    segments: Arc<Segments<D>>,
    /// A file, and the number of the segment that it was opened as.
    open: Option<(u64, File<D>)>,
}

impl<D: Disk> SegmentFiles<D> {
    pub fn new(segments: Arc<Segments<D>>) -> Self {
        Self { segments, open: None }
    }

    fn read_unchecked(&mut self, at: u64, dst: &mut [u8]) -> Result<()> {
        let Segments { disk, identity, .. } = &*self.segments;
        let number = identity.layout.segment_of(at);
        let (_, file) = match &mut self.open {
            Some(open) if open.0 == number => open,
            other => match File::open(disk, &identity.segment_name(number), Access::Read) {
                Err(error) if error.is_not_found() => {
                    return Err(self.segments.damaged(at, Flaw::MissingSegment));
                }
                file => other.insert((number, file?)),
            },
        };
        let read = file.read(disk, at - identity.layout.segment_start(at), dst)?;
        if read < dst.len() {
            return Err(self.segments.damaged(at + read as u64, Flaw::ShortSegment));
        }
        Ok(())
    }
}

impl<D: Disk> Files for SegmentFiles<D> {
    fn read(&mut self, at: u64, dst: &mut [u8]) -> Result<()> {
        let result = self.read_unchecked(at, dst);
        // The file may have been recycled, and hold newer WAL, by the time we read it.
        if result.is_ok() && D::Sys::broken(Break::RecycledSegmentRead) {
            return result;
        }
        self.segments.check_read(at..at + dst.len() as u64)?;
        result
    }

    fn served_from_memory(&mut self, at: u64) {
        let Some(open) = &mut self.open else { return };
        let number = self.segments.identity.layout.segment_of(at);
        if D::Sys::broken(Break::StaleSegmentFile) {
            open.0 = number;
        }
        // A reader that reads no more files itself would otherwise hold a removed file's space for good.
        self.open.take_if(|open| open.0 != number);
    }
}
