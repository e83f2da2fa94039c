//! The segment files, laid end to end so that an index is a position in the log.

use std::ops::Range;

use rustc_hash::FxHashMap;
use walbuf::checking::WORD;

use crate::postgres::host::interface::{SEGMENT, SEGMENTS};

/// What a file gets for a word that a store has raced with. No record holds this byte.
pub const RUBBISH: u8 = 0xDD;
/// What a recycled file holds.
const RECYCLED: u8 = 0xEE;

#[derive(Clone)]
pub struct Files {
    pub bytes: Vec<u8>,
    /// Each segment as its last sync found it.
    pub synced: Vec<u8>,
    /// The start of the oldest segment that is not recycled.
    pub start: u64,
    /// Where each word of the buffers was last written to, by its offset in shared memory.
    written_to: FxHashMap<usize, u64>,
}

fn bytes_of(segment: u64) -> Range<usize> {
    (segment * SEGMENT) as usize..((segment + 1) * SEGMENT) as usize
}

impl Files {
    pub fn new() -> Self {
        let zeros = vec![0; (SEGMENTS * SEGMENT) as usize];
        Self { bytes: zeros.clone(), synced: zeros, start: SEGMENT, written_to: FxHashMap::default() }
    }

    pub fn write(&mut self, position: u64, bytes: &[u8]) {
        self.bytes[position as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Notes that the word at `offset` in shared memory has gone to `position`.
    pub fn note_source(&mut self, offset: usize, position: u64) {
        self.written_to.insert(offset, position);
    }

    /// A store to the word at `offset` has raced with its last write. Returns where that has left rubbish.
    pub fn spoil(&mut self, offset: usize) -> Option<u64> {
        let position = *self.written_to.get(&offset)?;
        let end = self.bytes.len().min(position as usize + WORD);
        self.bytes[position as usize..end].fill(RUBBISH);
        Some(position)
    }

    pub fn sync(&mut self, segment: u64) {
        self.synced[bytes_of(segment)].copy_from_slice(&self.bytes[bytes_of(segment)]);
    }

    pub fn recycle(&mut self, segment: u64) {
        self.bytes[bytes_of(segment)].fill(RECYCLED);
        self.start = self.start.max((segment + 1) * SEGMENT);
    }
}
