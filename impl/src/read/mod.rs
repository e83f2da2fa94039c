//! The readers of an open log, and the one buffer-first read that they are built on.
//!
//! ```text
//! Reader, LogicalReader, Summarizer -- Tail -- Decoder --.
//! ByteReader -- ByteTail ---------------------------- Sequential --.
//! PointReads -- Decoder ----------------------------------------- Cursor -- buffer_first -- ring, files
//! ```
//!
//! An async read uses the ring alone, and leaves the whole of a read that needs a file to `fetch`.
//! With direct I/O, `ahead` has cursors on other threads read ahead of a reader that is far behind.

#[allow(clippy::disallowed_types, reason = "no checker reads ahead")]
mod ahead;
mod async_tail;
mod buffer_first;
mod byte_tail;
mod bytes;
mod cursor;
mod fetch;
#[allow(clippy::disallowed_types, reason = "no checker runs its threads")]
mod fetchers;
mod files;
mod logical;
mod options;
#[allow(clippy::disallowed_types, reason = "no checker runs point reads")]
mod point;
mod reader;
mod sequential;
mod tail;

pub use buffer_first::{Files, buffer_first};
pub use byte_tail::ByteTail;
pub use bytes::ByteReader;
pub use cursor::{Cursor, Wait};
pub use fetch::Fetcher;
pub use fetchers::Fetchers;
pub use logical::LogicalReader;
pub use options::ReadOptions;
pub use point::PointReads;
pub use reader::Reader;
pub use tail::Tail;
