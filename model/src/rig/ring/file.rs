//! The file behind a tiny ring: one array of bytes, which checks how the ring uses it.

use std::marker::PhantomData;
use std::sync::Arc;

use walbuf::checking::{Geometry, Output, OutputError, WORD};
use walbuf::{Error, Result};

use crate::buffers::Landmark;
use crate::engine::observer::violate;
use crate::engine::{Engine, Shared};
use crate::property::{Property, lsn};

/// The message of a failed open.
pub const NO_DESCRIPTORS: &str = "no descriptor is free";

/// What the file holds, and which calls are to fail.
#[derive(Default)]
pub struct FileState {
    /// What a read gives.
    pub written: Vec<u8>,
    /// What a power failure would leave: each segment as it was at its last sync.
    pub durable: Vec<u8>,
    /// The number of the open segment.
    open: Option<u64>,
    /// The number of syncs so far.
    pub syncs: u32,
    /// Whether writes fail.
    pub writes_fail: bool,
    /// How many more attempts to open a segment fail.
    pub opens_to_fail: u32,
    /// How many have failed.
    pub failed_opens: u32,
    /// Whether a write has failed.
    pub has_failed: bool,
    /// Whether a close has returned, after which the files may be another writer's.
    pub is_given_up: bool,
}

impl FileState {
    /// Notes a call that changes the disk, or may.
    fn touch(&self) {
        if self.has_failed {
            violate(Property::Durable, "The log goes on writing after a write has failed.".into());
        }
        if self.is_given_up {
            violate(Property::Durable, "The log touches its files after it was closed.".into());
        }
    }
}

/// The ring's output.
pub struct FlatFile<S> {
    state: Arc<Shared<FileState>>,
    geometry: Geometry,
    engine: PhantomData<fn() -> S>,
}

impl<S> FlatFile<S> {
    pub fn new(state: Arc<Shared<FileState>>, geometry: Geometry) -> Self {
        Self { state, geometry, engine: PhantomData }
    }

    /// Panics at a write that real segment files, opened for direct I/O, could not take.
    fn assert_fits(&self, at: u64, end: u64) {
        let Geometry { layout, write_unit, batch, .. } = self.geometry;
        let open = self.state.lock().open;
        assert!(at < end, "a write is empty");
        assert_eq!(open, Some(layout.segment_of(at)), "a write goes to a segment that is not open");
        assert!(end <= layout.segment_end(at), "a write runs over the end of its segment");
        assert!(at.is_multiple_of(write_unit) && end.is_multiple_of(write_unit), "a write is not aligned");
        let fits_batch = end - layout.page_start(at) <= batch * layout.page;
        // A drain goes to its segment's end, four batches at a time, and stops at the ring's end between.
        let capacity = self.geometry.capacity();
        let fourth_batch_end = layout.page_start(at) + 4 * batch * layout.page;
        let is_drain = layout.segment_end(at) - layout.page_start(at) <= capacity
            && end <= fourth_batch_end
            && (end == fourth_batch_end || end == layout.segment_end(at) || end.is_multiple_of(capacity));
        assert!(fits_batch || is_drain, "only a drain is larger than a batch");
    }
}

impl<S: Engine> Output<S> for FlatFile<S> {
    fn open(&mut self, at: u64) -> Result<(), OutputError> {
        let segment = Some(self.geometry.layout.segment_of(at));
        let mut file = self.state.lock();
        file.touch();
        if file.open != segment && file.opens_to_fail > 0 {
            file.opens_to_fail -= 1;
            file.failed_opens += 1;
            S::note("XLogFileInit", || format!("open fails: {NO_DESCRIPTORS}"));
            return Err(OutputError::Transient(Error::Invalid(NO_DESCRIPTORS.into())));
        }
        file.open = segment;
        Ok(())
    }

    fn write(&mut self, at: u64, pages: &[S::Atomic], tail: &[u8]) -> Result<()> {
        S::pause();
        let end = at + (pages.len() * WORD + tail.len()) as u64;
        self.assert_fits(at, end);
        let mut file = self.state.lock();
        file.touch();
        if file.writes_fail {
            file.has_failed = true;
            S::note("XLogWrite", || "pwrite fails".into());
            return Err(Error::Invalid("the disk is full".into()));
        }
        drop(file);

        S::note("XLogWrite", || format!("pwrite {}..{}", lsn(at), lsn(end)));
        let mut bytes: Vec<u8> = pages.iter().flat_map(|word| S::read_for_file(word).to_ne_bytes()).collect();
        bytes.extend(tail);
        S::landmark(|| Landmark::Wrote { at, bytes: bytes.clone() });
        let written = &mut self.state.lock().written;
        put(written, at as usize, &bytes);
        if !(written.len() as u64).is_multiple_of(self.geometry.layout.page) {
            let message =
                format!("A page's first write stops at {}, and leaves what a recycled file held.", lsn(end));
            violate(Property::Durable, message);
        }
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        S::pause();
        S::note("XLogWrite", || "fdatasync".into());
        S::landmark(|| Landmark::Synced);
        let file = &mut *self.state.lock();
        file.touch();
        file.syncs += 1;
        if let Some(segment) = file.open {
            let start = (segment * self.geometry.layout.segment) as usize;
            put(&mut file.durable, start, file.written.get(start..).unwrap_or_default());
        }
        Ok(())
    }
}

/// Stores `bytes` at `at`, and lengthens `file` with zeros if need be.
fn put(file: &mut Vec<u8>, at: usize, bytes: &[u8]) {
    let end = at + bytes.len();
    file.resize(file.len().max(end), 0);
    file[at..end].copy_from_slice(bytes);
}
