//! Turning the log's bytes into checked records, wherever the bytes come from.

mod decoder;
mod window;

pub use decoder::{Decoder, Halt};
pub use window::Source;
