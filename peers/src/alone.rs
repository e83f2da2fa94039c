//! Figures that only walbuf has.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use walbuf::{Lsn, Options, Wal};

use crate::contenders::drain;
use crate::figures::Figures;
use crate::{Bench, on_threads, timed};

/// The median, the 99th and 99.9th percentile and the worst, in microseconds.
fn percentiles(mut times: Vec<Duration>) -> [f64; 4] {
    times.sort();
    [0.5, 0.99, 0.999, 1.0]
        .map(|share| times[((times.len() - 1) as f64 * share) as usize].as_secs_f64() * 1e6)
}

impl Bench {
    /// One round of the part `latency`.
    pub fn latency_round(&self, figures: &mut Figures) -> Result<()> {
        const TIMES: [&str; 4] = ["median", "99th percentile", "99.9th percentile", "worst"];
        figures.add_all("Commit, 1 thread, 3 segment switches, µs", TIMES, self.commit_latency(1, 3)?);
        figures.add_all("Commit, 16 threads, 100 segment switches, µs", TIMES, self.commit_latency(16, 100)?);
        figures.add_all("From commit to a waiting reader, µs", TIMES, self.tail_delay()?);
        Ok(())
    }

    /// One round of the part `followers`.
    pub fn followers_round(&self, figures: &mut Figures) -> Result<()> {
        for readers in [0, 1, 8] {
            let rate = self.appends_with_readers(readers)?;
            figures.add("Appends a second, with readers", &readers.to_string(), rate);
        }
        Ok(())
    }

    /// One round of the part `scaling`.
    pub fn scaling_round(&self, figures: &mut Figures) -> Result<()> {
        for records in [self.records / 2, self.records * 5] {
            let heading = format!("A log of {records} records");
            figures.add_all(&heading, ["append, ns", "read, ns", "reopen, ms"], self.scaling(records)?);
        }
        Ok(())
    }

    /// Commit times until the log has crossed `switches` edges of 1 MiB segments.
    fn commit_latency(&self, threads: u64, switches: u64) -> Result<[f64; 4]> {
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
    fn tail_delay(&self) -> Result<[f64; 4]> {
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
    fn appends_with_readers(&self, readers: u64) -> Result<f64> {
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
    fn scaling(&self, records: u64) -> Result<[f64; 3]> {
        let dir = self.scratch_for(records)?;
        let append = 1e9 / self.fill(&Wal::open(&dir)?, 1, records)?;
        let (reopen, wal) = timed(|| Ok(Wal::open(&dir)?))?;
        let (read, _) = timed(|| drain(wal.logical_reader(None, Lsn(0))?))?;
        Ok([append, read * 1e9 / records as f64, reopen * 1e3])
    }
}
