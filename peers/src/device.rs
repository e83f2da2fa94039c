//! What the device can do, with no log in the way.

use std::fs::File;
use std::os::unix::fs::{FileExt, OpenOptionsExt};

use anyhow::Result;

use crate::{Bench, RECORD_LEN, timed};

const BLOCK: usize = 4096;
const CHUNK: usize = 1 << 20;
const HUGE_PAGE: usize = 2 << 20;
const SYNCS: u64 = 2000;

impl Bench {
    /// Runs `work` with a new file, and a chunk of random bytes that direct I/O accepts.
    fn with_file(&self, direct: bool, work: impl FnOnce(&File, &[u8]) -> Result<f64>) -> Result<f64> {
        let dir = self.scratch_for(self.records)?;
        let flags = if direct { libc::O_DIRECT } else { 0 };
        let file =
            File::options().write(true).create_new(true).custom_flags(flags).open(dir.path().join("file"))?;
        let mut memory = memmap2::MmapMut::map_anon(2 * HUGE_PAGE)?;
        // As walbuf's ring does. A kernel without huge pages refuses both alike.
        let _ = memory.advise(memmap2::Advice::HugePage);
        let skip = memory.as_ptr().align_offset(HUGE_PAGE);
        fastrand::fill(&mut memory[skip..][..CHUNK]);
        work(&file, &memory[skip..][..CHUNK])
    }

    /// MB a second, for as many bytes as the appends write, with a sync after every `stretch` MiB and
    /// at the end.
    pub fn sequential_write(&self, direct: bool, stretch: u64) -> Result<f64> {
        let chunks = self.records * RECORD_LEN as u64 / CHUNK as u64 + 1;
        self.with_file(direct, |file, chunk| {
            let write = |count: u64| {
                file.write_all_at(chunk, (count - 1) * CHUNK as u64)?;
                if count.is_multiple_of(stretch) || count == chunks { file.sync_data() } else { Ok(()) }
            };
            let (seconds, ()) = timed(|| Ok((1..=chunks).try_for_each(write)?))?;
            Ok(chunks as f64 * CHUNK as f64 / seconds / 1e6)
        })
    }

    /// Overwrites of one block, each with its sync, a second.
    pub fn overwrite_and_sync(&self, direct: bool) -> Result<f64> {
        self.with_file(direct, |file, chunk| {
            file.write_all_at(&chunk[..BLOCK], 0).and_then(|()| file.sync_all())?;
            let commit = |_| file.write_all_at(&chunk[..BLOCK], 0).and_then(|()| file.sync_data());
            Ok(SYNCS as f64 / timed(|| Ok((0..SYNCS).try_for_each(commit)?))?.0)
        })
    }
}
