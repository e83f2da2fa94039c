//! Reading: the one buffer-first read, the record decoder, and the readers built on them.
//!
//! ```text
//! Reader ---- Tail ---- Decoder ---- Cursor ---- buffer_first ---- the ring, then SegmentFiles
//! Records --- Scan ---- Decoder ---------------------------------- a folder that nobody has open
//! ```

mod buffer_first;
mod cursor;
mod decoder;
mod files;
mod folder;
mod options;
mod reader;
mod scan;
mod tail;
mod window;

pub use buffer_first::{Files, buffer_first};
pub use cursor::{Cursor, Wait};
pub use decoder::Fragment;
pub use folder::{Folder, LogInfo, Records};
pub use options::ReadOptions;
pub use reader::Reader;
pub use scan::Scan;
pub use tail::Tail;
pub use window::Source;
