//! The seam between the pool and what lies under it: the log, the data files and the kernel.

use std::io::{self, IoSlice, IoSliceMut};
use std::path::Path;
use std::sync::Arc;

use super::pages::Exclusive;
use crate::EndLsn;
use crate::sys::Sys;

/// The system's calls as they are: reads and writes may be short, and may fail.
pub trait Host: Send + Sync + Sized + 'static {
    /// The back end whose threads use the pool.
    type Sys: Sys;
    /// An open data file.
    type File: Send + Sync;

    /// How far the log is durable.
    fn flushed(&self) -> EndLsn;
    /// Makes the log durable up to `upto`.
    fn flush(&self, upto: EndLsn) -> crate::Result<()>;

    /// The file's name, for messages.
    fn path(file: &Self::File) -> &Path;
    /// Reads some bytes, or none at the end of the file.
    fn read(&self, file: &Self::File, offset: u64, dst: &mut [IoSliceMut<'_>]) -> io::Result<usize>;
    /// Writes some bytes.
    fn write(&self, file: &Self::File, offset: u64, src: &[IoSlice<'_>]) -> io::Result<usize>;
    /// Says that a read will follow.
    fn advise(&self, _transfer: &Transfer<Self>) {}
    /// Hands a read to the kernel, or gives it back if the kernel's queue is full.
    fn submit(&self, transfer: Transfer<Self>) -> Result<(), Transfer<Self>>;
    /// Waits until at least one submitted read has ended, and returns those that have. One thread at
    /// a time calls this.
    fn reap(&self) -> io::Result<Vec<EndedRead<Self>>>;
}

/// A read that the kernel has ended.
pub struct EndedRead<H: Host> {
    /// What was asked for.
    pub transfer: Transfer<H>,
    /// How many bytes it got.
    pub result: io::Result<usize>,
}

/// One read of adjacent blocks. It owns its file and its frames' content locks, so whoever has it
/// may fill the pages, whatever becomes of the stream that began it.
pub struct Transfer<H: Host> {
    /// The file.
    pub file: Arc<H::File>,
    /// Where the read starts, in bytes.
    pub offset: u64,
    /// The frames to fill, in the order of their blocks.
    pub(super) pages: Vec<Exclusive<'static, H::Sys>>,
}

impl<H: Host> Transfer<H> {
    /// The read's length in bytes.
    pub fn size(&self) -> usize {
        self.pages.len() * self.pages[0].len()
    }

    /// The pages to fill. They do not move when the transfer does.
    pub fn buffers(&mut self) -> Vec<IoSliceMut<'_>> {
        self.pages.iter_mut().map(|page| IoSliceMut::new(page)).collect()
    }

    pub(super) fn frames(&self) -> impl Iterator<Item = usize> {
        self.pages.iter().map(Exclusive::frame)
    }
}
