//! The readers of an open log, and the one buffer-first read that they are built on.
//!
//! ```text
//! Reader, LogicalReader, Summarizer -- Tail -- Decoder --.
//! ByteReader ------------------------------------------- Cursor -- buffer_first -- ring, then files
//! ```
//!
//! An async read uses the ring alone, and leaves the whole of a read that needs a file to `fetch`.

mod async_tail;
mod buffer_first;
mod byte_tail;
mod bytes;
mod cursor;
#[allow(clippy::disallowed_types, reason = "no checker runs its threads")]
mod fetch;
mod files;
mod logical;
mod options;
mod point;
mod reader;
mod tail;

pub use buffer_first::{Files, buffer_first};
pub use byte_tail::ByteTail;
pub use bytes::ByteReader;
pub use cursor::{Cursor, Wait};
pub use fetch::{Fetcher, Fetchers};
pub use logical::LogicalReader;
pub use options::ReadOptions;
pub use point::record_at;
pub use reader::Reader;
pub use tail::Tail;
