//! The policy for preparing pages.

/// How far ahead of the inserters the background writer zeroes pages. A prepared page spares an
/// append that work, but takes the place of an old page that a reader may still want.
///
/// ```
/// use walbuf::{Options, PrepareAhead};
/// # let dir = tempfile::tempdir()?;
/// let wal = Options::new().prepare_ahead(PrepareAhead::Pages(32)).open(&dir)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PrepareAhead {
    /// At most this many pages. With 0, appends prepare every page themselves.
    Pages(usize),
    /// Every page that has been written, as PostgreSQL does. Only the newest page stays readable.
    AllWritten,
}
