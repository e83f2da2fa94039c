//! The ring's output: the segment that is being written.

use std::sync::Arc;

use super::ends::Batch;
use super::{ControlFile, Segments, recovery};
use crate::Result;
use crate::disk::{Disk, File, Word};
use crate::ring::{Output, OutputError};
use crate::sys::{Break, Sys};

/// Writes the ring's batches to segment files.
pub struct SegmentWriter<D: Disk> {
    segments: Arc<Segments<D>>,
    control: Arc<ControlFile<D>>,
    open: Option<SegmentInUse<D>>,
}

struct SegmentInUse<D: Disk> {
    number: u64,
    file: File<D>,
}

impl<D: Disk> SegmentWriter<D> {
    /// A writer with no file open yet.
    pub fn new(segments: Arc<Segments<D>>, control: Arc<ControlFile<D>>) -> Self {
        Self { segments, control, open: None }
    }

    fn open_segment(&self, number: u64) -> Result<File<D>> {
        // The tail that recovery had to leave may reach into later segments, so they give no room for this.
        recovery::make_deferred_cut(&self.segments)?;
        self.with_room(number, || self.segments.open_for_writing(number))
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
        match self.open_segment(number) {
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
        let Segments { disk, identity, written, .. } = &*self.segments;
        self.with_room(*number, || file.write(disk, offset, pages, tail))?;
        written.raise(Batch { at, pages, tail }.last_record_end(identity, written.latest()));
        Ok(())
    }

    /// The durable mark is recorded here, so before the ring tells anybody of the sync.
    fn sync(&mut self) -> Result<()> {
        let Some(open) = &self.open else { return Ok(()) };
        let end = self.segments.written.latest();
        if D::Sys::broken(Break::MarkBeforeSync) {
            self.control.record_durable(end);
        }
        open.file.sync(&self.segments.disk)?;
        self.control.record_durable(end);
        self.segments.flushed.raise(end);
        Ok(())
    }
}
