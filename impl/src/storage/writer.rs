//! The ring's output: the segment that is being written.

use std::sync::Arc;

use super::Segments;
use crate::Result;
use crate::disk::{Disk, File, Word};
use crate::ring::Output;

/// Writes the ring's batches to segment files.
pub struct SegmentWriter<D: Disk> {
    segments: Arc<Segments<D>>,
    open: Option<(u64, File<D>)>,
}

impl<D: Disk> SegmentWriter<D> {
    /// A writer with no file open yet.
    pub fn new(segments: Arc<Segments<D>>) -> Self {
        Self { segments, open: None }
    }
}

impl<D: Disk> Output<D::Sys> for SegmentWriter<D> {
    fn write(&mut self, at: u64, pages: &[Word<D>], tail: &[u8]) -> Result<()> {
        let layout = &self.segments.identity.layout;
        let number = layout.segment_of(at);
        let (_, file) = match &mut self.open {
            Some(open) if open.0 == number => open,
            other => other.insert((number, self.segments.open_for_writing(number)?)),
        };
        file.write(&self.segments.disk, at - layout.segment_start(at), pages, tail)
    }

    fn sync(&mut self) -> Result<()> {
        self.open.as_ref().map_or(Ok(()), |(_, file)| file.sync(&self.segments.disk))
    }
}
