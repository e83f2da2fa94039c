//! Figures that only walbuf has.

use std::hint::black_box;
use std::os::unix::fs::FileExt;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use walbuf::{Lsn, Options, PAGE_SIZE, Wal};

use crate::contenders::drain;
use crate::versus::on_threads;
use crate::{Bench, timed};

/// Records that fill about half of the default ring.
const IN_RING: u64 = 20_000;
const PASSES: u64 = 40;

/// The median, the 99th and 99.9th percentile and the worst, in microseconds.
fn percentiles(mut times: Vec<Duration>) -> [f64; 4] {
    times.sort();
    [0.5, 0.99, 0.999, 1.0]
        .map(|share| times[((times.len() - 1) as f64 * share) as usize].as_secs_f64() * 1e6)
}

impl Bench {
    /// Payload MB a second for records from the ring, and nanoseconds for one page from the ring, from
    /// the page cache and by `memcpy`.
    pub fn ring_reads(&self) -> Result<[f64; 4]> {
        let dir = self.scratch()?;
        let wal = Wal::open(&dir)?;
        self.fill(&wal, 1, IN_RING)?;
        let (seconds, bytes) =
            timed(|| (0..PASSES).map(|_| drain(wal.logical_reader(None, Lsn(0))?)).sum::<Result<u64>>())?;

        let pages = (wal.marks().flushed.0 - wal.info().oldest.0) as usize / PAGE_SIZE;
        let path = dir.path().join("000000010000000000000001");
        let (file, copy, mut page) = (std::fs::File::open(&path)?, std::fs::read(&path)?, vec![0; PAGE_SIZE]);
        let mut per_page = |read: &mut dyn FnMut(usize, &mut [u8]) -> Result<()>| {
            let (seconds, ()) = timed(|| {
                (0..PASSES)
                    .try_for_each(|_| (0..pages).try_for_each(|index| read(index, black_box(&mut page))))
            })?;
            anyhow::Ok(seconds * 1e9 / (PASSES as f64 * pages as f64))
        };
        let mut reader = wal.byte_reader(Lsn(0))?;
        let ring = per_page(&mut |index, page| {
            if index == 0 {
                reader = wal.byte_reader(Lsn(0))?;
            }
            ensure!(reader.try_read(page)? == PAGE_SIZE);
            Ok(())
        })?;
        let pread = per_page(&mut |index, page| Ok(file.read_exact_at(page, (index * PAGE_SIZE) as u64)?))?;
        let memcpy = per_page(&mut |index, page| {
            page.copy_from_slice(&copy[index * PAGE_SIZE..][..PAGE_SIZE]);
            Ok(())
        })?;
        ensure!(wal.stats().reads.file_reads == 0, "a read missed the ring");
        Ok([bytes as f64 / seconds / 1e6, ring, pread, memcpy])
    }

    /// Commit times until the log has crossed `switches` edges of 1 MiB segments.
    pub fn commit_latency(&self, threads: u64, switches: u64) -> Result<[f64; 4]> {
        let dir = self.scratch()?;
        let wal = Options::new().segment_size(1 << 20).open(&dir)?;
        let times = on_threads(threads, || {
            let mut times = Vec::new();
            loop {
                let started = Instant::now();
                let end = wal.append(&self.record)?.end;
                wal.flush(end)?;
                times.push(started.elapsed());
                if end.0 >> 20 > switches {
                    return Ok(times);
                }
            }
        })?;
        Ok(percentiles(times.concat()))
    }

    /// From the return of a flush to the return of a waiting reader. A reader that is first counts as 0.
    pub fn tail_delay(&self) -> Result<[f64; 4]> {
        let dir = self.scratch()?;
        let wal = Wal::open(&dir)?;
        let mut reader = wal.reader(Lsn(0))?;
        let reader = thread::spawn(move || {
            std::iter::from_fn(|| reader.read().ok()?.map(|_| Instant::now())).collect::<Vec<_>>()
        });
        let commit = |_| wal.flush(wal.append(&self.record)?.end).map(|()| Instant::now());
        let committed: Vec<Instant> = (0..5000).map(commit).collect::<Result<_, _>>()?;
        wal.close()?;
        let seen = reader.join().expect("no panic");
        ensure!(seen.len() == committed.len(), "the reader lost records");
        Ok(percentiles(seen.into_iter().zip(committed).map(|(seen, committed)| seen - committed).collect()))
    }

    /// Appends a second by one thread, while `readers` follow the durable log.
    pub fn appends_with_readers(&self, readers: u64) -> Result<f64> {
        let dir = self.scratch_for(self.records)?;
        let wal = Wal::open(&dir)?;
        thread::scope(|threads| {
            let follow = || {
                let mut reader = wal.reader(Lsn(0))?;
                while reader.read()?.is_some() {}
                Ok(())
            };
            let readers = threads.spawn(move || on_threads(readers, follow));
            let rate = self.fill(&wal, 1, self.records);
            wal.close()?;
            readers.join().expect("no panic").and(rate)
        })
    }

    /// For a log of `records`: nanoseconds to append one and to read one, and milliseconds to reopen.
    pub fn scaling(&self, records: u64) -> Result<[f64; 3]> {
        let dir = self.scratch_for(records)?;
        let append = 1e9 / self.fill(&Wal::open(&dir)?, 1, records)?;
        let (reopen, wal) = timed(|| Ok(Wal::open(&dir)?))?;
        let (read, _) = timed(|| drain(wal.logical_reader(None, Lsn(0))?))?;
        Ok([append, read * 1e9 / records as f64, reopen * 1e3])
    }
}
