//! The ring's output: the segment that is being written.

use std::sync::Arc;

use super::Segments;
use crate::disk::{Disk, File, Word};
use crate::ring::{Output, OutputError};
use crate::{Error, Result};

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
    fn open(&mut self, at: u64) -> Result<(), OutputError> {
        let number = self.segments.identity.layout.segment_of(at);
        if self.open.as_ref().is_none_or(|(open, _)| *open != number) {
            self.open = Some((number, self.segments.open_for_writing(number).map_err(classify)?));
        }
        Ok(())
    }

    fn write(&mut self, at: u64, pages: &[Word<D>], tail: &[u8]) -> Result<()> {
        let (_, file) = self.open.as_ref().expect("the ring opens a segment before it writes");
        file.write(&self.segments.disk, at - self.segments.identity.layout.segment_start(at), pages, tail)
    }

    fn sync(&mut self) -> Result<()> {
        self.open.as_ref().map_or(Ok(()), |(_, file)| file.sync(&self.segments.disk))
    }
}

/// Descriptors come back. Any other failure may be that of a write or a sync.
fn classify(error: Error) -> OutputError {
    match &error {
        Error::Io { cause, .. } if matches!(cause.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) => {
            OutputError::Passing(error)
        }
        _ => OutputError::Fatal(error),
    }
}
