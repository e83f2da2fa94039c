//! What the ring asks of the files behind it.

use crate::sys::Sys;
use crate::{Error, Result};

/// Where the ring's pages go. Calls come one at a time and in LSN order.
pub trait Output<S: Sys>: Send {
    /// Opens the segment that holds position `at`, or creates it. It comes before every write, so it
    /// is cheap if that segment is open already.
    fn open(&mut self, at: u64) -> Result<(), OutputError>;
    /// Writes `pages` and then `tail` at position `at`, all in the open segment. A failure is fatal.
    fn write(&mut self, at: u64, pages: &[S::Atomic], tail: &[u8]) -> Result<()>;
    /// Makes the segment that was last written durable. A failure is fatal.
    fn sync(&mut self) -> Result<()>;
}

/// A failure of the output, and whether the log outlives it.
#[derive(Debug)]
pub enum OutputError {
    /// Nothing was changed, and the same call may succeed later. Descriptors ran out, say.
    Transient(Error),
    /// Nobody knows what the files hold, so the log is poisoned.
    Fatal(Error),
}

impl OutputError {
    /// The error, for a caller that treats both kinds alike.
    pub fn into_error(self) -> Error {
        match self {
            Self::Transient(error) | Self::Fatal(error) => error,
        }
    }
}
