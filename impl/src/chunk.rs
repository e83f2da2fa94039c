//! The memory that readers read ahead into, and its limit.
//!
//! A chunk is one huge page. Direct I/O hands the device one piece for each run of physical memory, and
//! some devices are several times faster with few pieces. It is a mapping of its own, because memory
//! from the allocator may have been touched already, and then consists of small pages.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memmap2::MmapMut;

pub const CHUNK_LEN: usize = 2 << 20;
/// The most chunks that all of a log's readers hold together.
const MAX_CHUNKS: usize = 8;

/// Hands out one log's chunks.
#[derive(Default)]
pub struct Chunks {
    /// How many exist. It orders nothing, so every access is Relaxed.
    count: Arc<AtomicUsize>,
}

impl Chunks {
    /// A new chunk, unless the limit is reached or the system has no memory.
    pub fn allocate(&self) -> Option<Chunk> {
        self.count.fetch_update(Relaxed, Relaxed, |count| (count < MAX_CHUNKS).then_some(count + 1)).ok()?;
        let counted = Counted { count: Arc::clone(&self.count) };
        // Twice the length holds a whole huge page wherever it starts. The rest is never touched.
        let mapping = MmapMut::map_anon(2 * CHUNK_LEN).ok()?;
        // A kernel that refuses leaves ordinary pages.
        #[cfg(target_os = "linux")]
        let _ = mapping.advise(memmap2::Advice::HugePage);
        let skip = mapping.as_ptr().align_offset(CHUNK_LEN);
        Some(Chunk { mapping, skip, _counted: counted })
    }
}

/// [`CHUNK_LEN`] bytes, which go back to the system when it is dropped.
pub struct Chunk {
    mapping: MmapMut,
    /// Where the bytes start in the mapping.
    skip: usize,
    _counted: Counted,
}

impl Chunk {
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.mapping[self.skip..][..CHUNK_LEN]
    }
}

/// A part of a filled chunk, which spares a decoder the copy. The chunk is not filled again while it lasts.
pub struct Loan {
    chunk: Arc<Chunk>,
    /// Where the part lies in the chunk's mapping.
    place: Range<usize>,
}

impl Loan {
    /// The `len` bytes from `offset` into `chunk`.
    pub fn new(chunk: &Arc<Chunk>, offset: usize, len: usize) -> Self {
        let start = chunk.skip + offset;
        Self { chunk: Arc::clone(chunk), place: start..start + len }
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.chunk.mapping[self.place.clone()]
    }
}

/// One of the count, until it is dropped.
struct Counted {
    count: Arc<AtomicUsize>,
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.count.fetch_sub(1, Relaxed);
    }
}
