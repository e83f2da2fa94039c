//! The ring's output: the segment that is being written.

use std::sync::Arc;

use super::Segments;
use crate::Result;
use crate::disk::{Disk, File, Word};
use crate::ring::{Output, OutputError};

/// Writes the ring's batches to segment files.
pub struct SegmentWriter<D: Disk> {
    segments: Arc<Segments<D>>,
    open: Option<SegmentInUse<D>>,
}

struct SegmentInUse<D: Disk> {
    number: u64,
    file: File<D>,
}

impl<D: Disk> SegmentWriter<D> {
    /// A writer with no file open yet.
    pub fn new(segments: Arc<Segments<D>>) -> Self {
        Self { segments, open: None }
    }

    /// Makes `call` for segment `number`. On a full disk it makes it again for as long as later
    /// segments give back room. A write that found no room has lost nothing, so that is safe.
    fn with_room<T>(&self, number: u64, call: impl Fn() -> Result<T>) -> Result<T> {
        loop {
            match call() {
                Err(error) if error.is_full() && self.segments.give_back_room(number) => {}
                result => return result,
            }
        }
    }
}

impl<D: Disk> Output<D::Sys> for SegmentWriter<D> {
    fn open(&mut self, at: u64) -> Result<(), OutputError> {
        let number = self.segments.identity.layout.segment_of(at);
        if self.open.as_ref().is_some_and(|open| open.number == number) {
            return Ok(());
        }
        // The last segment is synced, and its descriptor may be the only one to be had.
        self.open = None;
        match self.with_room(number, || self.segments.open_for_writing(number)) {
            Ok(file) => self.open = Some(SegmentInUse { number, file }),
            // Descriptors come back. Any other failure may be that of a write or a sync.
            Err(error) if error.lacks_descriptors() => return Err(OutputError::Transient(error)),
            Err(error) => return Err(OutputError::Fatal(error)),
        }
        Ok(())
    }

    fn write(&mut self, at: u64, pages: &[Word<D>], tail: &[u8]) -> Result<()> {
        let SegmentInUse { number, file } =
            self.open.as_ref().expect("the ring opens a segment before it writes");
        let offset = at - self.segments.identity.layout.segment_start(at);
        self.with_room(*number, || file.write(&self.segments.disk, offset, pages, tail))
    }

    fn sync(&mut self) -> Result<()> {
        match &self.open {
            Some(open) => open.file.sync(&self.segments.disk),
            None => Ok(()),
        }
    }
}
