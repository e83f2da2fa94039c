//! A pinned page, and the guards of its content lock.

use std::fmt;
use std::ops::{Deref, DerefMut};

use super::cache::{Exclusive, Pinned, Shared};
use super::os::OsHost;
use crate::sys::Std;
use crate::{EndLsn, PAGE_SIZE};

/// A pinned page. Its frame is not replaced until this is dropped.
pub struct Page<'a> {
    pin: Pinned<'a, OsHost>,
}

/// A page's bytes, locked in share mode.
///
/// ```
#[doc = example!()]
/// let page = file.read(3)?;
/// let (one, other) = (page.read(), page.read());
/// assert_eq!(one[100], other[100]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct ReadGuard<'a> {
    lock: Shared<'a, Std>,
}

/// A page's bytes, locked in exclusive mode. The first eight are the page's LSN.
///
/// Change the page, append the record of the change, and [mark it dirty](Self::mark_dirty), all
/// under one guard. A change that is not marked may or may not reach the file.
///
/// ```
#[doc = example!()]
/// let page = file.read(3)?;
/// let mut bytes = page.write();
/// bytes[100..105].copy_from_slice(b"hello");
/// bytes.mark_dirty(wal.append(b"block 3 says hello")?.end);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct WriteGuard<'a> {
    lock: Exclusive<'a, Std>,
}

impl<'a> Page<'a> {
    #[inline]
    pub(super) fn new(pin: Pinned<'a, OsHost>) -> Self {
        Self { pin }
    }

    /// The page's number in its file.
    pub fn block(&self) -> u32 {
        self.pin.block
    }

    /// Waits for the content lock in share mode.
    pub fn read(&self) -> ReadGuard<'_> {
        ReadGuard { lock: self.pin.share() }
    }

    /// Waits for the content lock in exclusive mode. A thread that already holds it waits for ever.
    /// To lock several pages of a file, take them in the order of their blocks.
    pub fn write(&self) -> WriteGuard<'_> {
        WriteGuard { lock: self.pin.exclude() }
    }
}

impl ReadGuard<'_> {
    /// The LSN in the page's first eight bytes: `PageGetLSN`. It is 0 for a new page.
    pub fn lsn(&self) -> EndLsn {
        let pd_lsn = self.first_chunk().expect("a page starts with its LSN");
        // It is two halves, the high one first.
        EndLsn(u64::from_le_bytes(*pd_lsn).rotate_left(32))
    }
}

impl WriteGuard<'_> {
    /// Says that the record ending at `end` describes the change, and stores that LSN in the page.
    /// The page is not written until the pool's log is durable that far, so an LSN beyond the end
    /// of the log makes each attempt to write it fail.
    ///
    /// ```
    #[doc = example!()]
    /// let (page, span) = (file.read(3)?, wal.append(b"touch block 3")?);
    /// page.write().mark_dirty(span.end);
    /// assert_eq!(page.read().lsn(), span.end);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn mark_dirty(&mut self, end: EndLsn) {
        self.lock.mark_dirty(end);
    }
}

impl fmt::Debug for Page<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Page").field("block", &self.block()).finish_non_exhaustive()
    }
}

impl Deref for ReadGuard<'_> {
    type Target = [u8; PAGE_SIZE];

    fn deref(&self) -> &Self::Target {
        self.lock.first_chunk().expect("a frame holds a page")
    }
}

impl Deref for WriteGuard<'_> {
    type Target = [u8; PAGE_SIZE];

    fn deref(&self) -> &Self::Target {
        self.lock.first_chunk().expect("a frame holds a page")
    }
}

impl DerefMut for WriteGuard<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.lock.first_chunk_mut().expect("a frame holds a page")
    }
}

impl std::fmt::Debug for ReadGuard<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ReadGuard").finish_non_exhaustive()
    }
}

impl std::fmt::Debug for WriteGuard<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("WriteGuard").finish_non_exhaustive()
    }
}
