//! The work that every log does.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::contenders::{Contender, Log, Purpose};
use crate::{Bench, RECORD_LEN, timed};

const TURNS: u32 = 10;
const TURN: Duration = Duration::from_millis(60);

/// Runs `work` on `threads` threads, and returns each one's result.
pub fn on_threads<T: Send>(threads: u64, work: impl Fn() -> Result<T> + Sync) -> Result<Vec<T>> {
    thread::scope(|scope| {
        let handles: Vec<_> = (0..threads).map(|_| scope.spawn(&work)).collect();
        handles.into_iter().map(|handle| handle.join().expect("no panic")).collect()
    })
}

impl Bench {
    /// Appends a second, counting the sync that makes the last of them durable.
    pub fn fill(&self, log: &dyn Log, threads: u64, records: u64) -> Result<f64> {
        let each = records / threads;
        let (seconds, ()) = timed(|| {
            on_threads(threads, || log.append(&self.record, each)).and_then(|_| log.commit(&self.record))
        })?;
        Ok((each * threads + 1) as f64 / seconds)
    }

    pub fn appends(&self, contender: &Contender, threads: u64) -> Result<f64> {
        let dir = self.scratch_for(self.records)?;
        self.fill(&*(contender.open)(dir.path(), Purpose::Appends)?, threads, self.records)
    }

    /// Commits a second for each log. They take short turns, as the device's speed drifts.
    pub fn commits<'a>(&self, all: impl Iterator<Item = &'a Contender>, threads: u64) -> Result<Vec<f64>> {
        let open = |contender: &Contender| {
            let dir = self.scratch()?;
            let log = (contender.open)(dir.path(), Purpose::Commits)?;
            // This pays for whatever opening left unsynced.
            log.commit(&self.record)?;
            Ok((log, dir))
        };
        let logs: Vec<_> = all.map(open).collect::<Result<_>>()?;
        let mut rates = vec![0.0; logs.len()];
        for _ in 0..TURNS {
            for ((log, _), rate) in logs.iter().zip(&mut rates) {
                *rate += self.commit_turn(&**log, threads)? / f64::from(TURNS);
            }
        }
        Ok(rates)
    }

    fn commit_turn(&self, log: &dyn Log, threads: u64) -> Result<f64> {
        let (started, stop) = (Instant::now(), AtomicBool::new(false));
        let counts = on_threads(threads, || {
            let mut commits = 0_u64;
            while !stop.load(Relaxed) {
                log.commit(&self.record)?;
                commits += 1;
                stop.fetch_or(started.elapsed() >= TURN, Relaxed);
            }
            Ok(commits)
        })?;
        Ok(counts.iter().sum::<u64>() as f64 / started.elapsed().as_secs_f64())
    }

    /// Payload MB a second, from a warm page cache: for a scan of the open log, and for reopening it
    /// and getting every record.
    pub fn reads(&self, contender: &Contender) -> Result<[Option<f64>; 2]> {
        let dir = self.scratch()?;
        let rate = |(seconds, bytes): (f64, Option<u64>)| {
            ensure!(
                bytes.is_none_or(|bytes| bytes == (self.records + 1) * RECORD_LEN as u64),
                "{} lost records",
                contender.name
            );
            Ok(bytes.map(|bytes| bytes as f64 / seconds / 1e6))
        };
        let log = (contender.open)(dir.path(), Purpose::Appends)?;
        self.fill(&*log, 1, self.records)?;
        for file in dir.path().read_dir()? {
            std::io::copy(&mut std::fs::File::open(file?.path())?, &mut std::io::sink())?;
        }
        let scan = rate(timed(|| log.scan())?)?;
        drop(log);
        let (seconds, (bytes, _log)) = timed(|| {
            let log = (contender.open)(dir.path(), Purpose::Appends)?;
            Ok((if scan.is_some() { log.scan()? } else { log.recovered()? }, log))
        })?;
        Ok([scan, rate((seconds, bytes))?])
    }
}
