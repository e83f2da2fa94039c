//! The readers of an open log, and the one buffer-first read that they are built on.
//!
//! ```text
//! Reader, LogicalReader, Summarizer -- Tail -- Decoder --.
//! ByteReader ------------------------------------------- Cursor -- buffer_first -- ring, then files
//! ```

mod buffer_first;
mod byte_tail;
mod bytes;
mod cursor;
mod files;
mod logical;
mod options;
mod reader;
mod tail;

pub use buffer_first::{Files, buffer_first};
pub use byte_tail::ByteTail;
pub use bytes::ByteReader;
pub use cursor::{Cursor, Wait};
pub use logical::LogicalReader;
pub use options::ReadOptions;
pub use reader::Reader;
pub use tail::Tail;
