//! What can go wrong in the pool.

use std::path::PathBuf;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call to the pool failed. Each message is complete: it includes its cause.
///
/// ```
#[doc = example!()]
/// assert!(matches!(file.read(99), Err(walbuf::pool::Error::NoSuchBlock { blocks: 8, .. })));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No frame can be replaced. The call may be repeated once a page has been dropped.
    #[error("all {frames} frames of the pool are pinned; drop some pages, or give the pool more frames")]
    #[non_exhaustive]
    AllPinned {
        /// The pool's size.
        frames: usize,
    },
    /// The block lies beyond the end of its file.
    #[error("{} has {blocks} blocks, so it has no block {block}", path.display())]
    #[non_exhaustive]
    NoSuchBlock {
        /// The file.
        path: PathBuf,
        /// The block asked for.
        block: u32,
        /// The file's length.
        blocks: u32,
    },
    /// A block could not be read. Asking for it again tries again.
    #[error("cannot read block {block} of {}: {cause}", path.display())]
    #[non_exhaustive]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// The block.
        block: u32,
        /// The system's answer.
        cause: std::sync::Arc<std::io::Error>,
    },
    /// A failure of a kind that the log has too: of the log itself, of a file, or of an option.
    #[error(transparent)]
    Storage(#[from] crate::Error),
}
