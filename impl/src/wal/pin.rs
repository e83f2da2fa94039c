//! Holding back removal.

use std::sync::Arc;

use crate::Lsn;
use crate::disk::OsDisk;
use crate::storage::{PinId, Segments};

/// Keeps the log from a position on, until it is dropped or falls further behind than
/// [`max_pinned`](crate::Options::max_pinned). It does not outlast the process.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// let wal = walbuf::Options::new().segment_size(1 << 20).open(&dir)?;
/// let old = wal.append(b"old")?;
/// let pin = wal.pin(old.start)?;
/// wal.switch_segment()?;
/// let new = wal.append(b"new")?;
/// assert!(wal.remove_before(new.start)? < old.start.into());
/// drop(pin);
/// assert!(wal.remove_before(new.start)? > old.start.into());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "a pin holds nothing once it is dropped"]
pub struct Pin {
    pub(super) segments: Arc<Segments<OsDisk>>,
    pub(super) id: PinId,
}

impl Pin {
    /// Lets go of the log before `to`. A pin never moves back.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// # wal.flush(wal.append(b"hello")?.end)?;
    /// let pin = wal.pin(walbuf::Lsn(0))?;
    /// let mut reader = wal.reader(walbuf::Lsn(0))?;
    /// while let Some(record) = reader.try_read()? {
    ///     pin.advance(record.span.end);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn advance(&self, to: impl Into<Lsn>) {
        self.segments.retention.advance(self.id, to.into().0);
    }
}

impl std::fmt::Debug for Pin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pin").finish_non_exhaustive()
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        self.segments.retention.unpin(self.id);
    }
}
