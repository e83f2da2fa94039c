//! Reading a log with direct I/O, beside the device's own rate on the same files.

use std::fs::File;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Result, ensure};
use walbuf::{Lsn, Options, ReadOptions, Wal};

use crate::contenders::Log;
use crate::figures::Figures;
use crate::{Bench, RECORD_LEN, SEGMENT, on_threads, segment_name, timed};

const HEADING: &str = "Reading with direct I/O, MB/s of the files' bytes";
const SHARE: &str = "The same, % of the faster device figure of its turn";
/// One huge page, which is what the device is asked for at a time.
const CHUNK: usize = 2 << 20;
const TURNS: usize = 5;

impl Bench {
    /// The device and the readers take turns over one log.
    pub fn direct_reads(&self, figures: &mut Figures) -> Result<()> {
        let dir = self.scratch()?;
        let wal = Options::new().segment_size(SEGMENT).direct_io(true).open(&dir)?;
        self.fill(&wal, 1, self.records)?;
        let len = wal.marks().flushed.0 - wal.info().oldest.0;
        let rate = |read: &dyn Fn() -> Result<()>| anyhow::Ok(len as f64 / timed(read)?.0 / 1e6);
        let scan = || {
            ensure!(wal.scan()? == Some((self.records + 1) * RECORD_LEN as u64), "walbuf lost records");
            Ok(())
        };
        for _ in 0..TURNS {
            let one = rate(&|| read_device(dir.path(), len, 1))?;
            let three = rate(&|| read_device(dir.path(), len, 3))?;
            let records = rate(&scan)?;
            let bytes = rate(&|| read_bytes(&wal, len))?;
            figures.add_all(
                HEADING,
                ["device, 1 read in flight", "device, 3 reads in flight", "walbuf, records", "walbuf, bytes"],
                [one, three, records, bytes],
            );
            let device = one.max(three);
            figures.add_all(
                SHARE,
                ["walbuf, records", "walbuf, bytes"],
                [100.0 * records / device, 100.0 * bytes / device],
            );
        }
        Ok(())
    }
}

/// Reads the first `len` bytes of the log in `folder` in order, and does nothing with them.
fn read_device(folder: &Path, len: u64, threads: u64) -> Result<()> {
    let mut files = Vec::new();
    for number in 1..=len.div_ceil(SEGMENT) {
        let name = segment_name(number);
        files.push(File::options().read(true).custom_flags(libc::O_DIRECT).open(folder.join(name))?);
    }
    let next = AtomicU64::new(0);
    on_threads(threads, || {
        let mut memory = memmap2::MmapMut::map_anon(2 * CHUNK)?;
        // As walbuf does. A kernel without huge pages refuses both alike.
        let _ = memory.advise(memmap2::Advice::HugePage);
        let skip = memory.as_ptr().align_offset(CHUNK);
        loop {
            let at = next.fetch_add(CHUNK as u64, Relaxed);
            if at >= len {
                return Ok(());
            }
            files[(at / SEGMENT) as usize].read_exact_at(&mut memory[skip..][..CHUNK], at % SEGMENT)?;
        }
    })?;
    Ok(())
}

fn read_bytes(wal: &Wal, len: u64) -> Result<()> {
    let mut reader = wal.byte_reader(ReadOptions::new(Lsn(0)).files_only(true))?;
    let (mut buffer, mut total) = (vec![0; 128 << 10], 0);
    while let read @ 1.. = reader.try_read(&mut buffer)? {
        total += read as u64;
    }
    ensure!(total == len, "walbuf lost bytes");
    Ok(())
}
