//! Reading: the one buffer-first read, the record decoder, and the readers built on them.
//!
//! ```text
//! Reader, LogicalReader, Summarizer -- Tail -- Decoder --.
//! ByteReader ------------------------------------------- Cursor -- buffer_first -- ring, then files
//! Records ---------------------------- Scan -- Decoder -- the files of a folder that has no ring
//! ```

mod buffer_first;
mod bytes;
mod cursor;
mod decoder;
mod files;
mod folder;
mod logical;
mod options;
mod reader;
mod scan;
mod tail;
mod window;

pub use buffer_first::{Files, buffer_first};
pub use bytes::ByteReader;
pub use cursor::{Cursor, Wait};
pub use decoder::Fragment;
pub use folder::{Folder, LogInfo, Records};
pub use logical::LogicalReader;
pub use options::ReadOptions;
pub use reader::Reader;
pub use scan::Scan;
pub use tail::Tail;
pub use window::Source;
