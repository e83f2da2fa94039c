//! One run: clients commit while one reader follows.

use std::path::Path;
use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use walbuf::{
    Block, Fork, Lsn, NewRecord, Options, PAGE_SIZE, PrepareAhead, ReadOptions, ReadStats, Relation, Rmgr,
    Span, Wal,
};

use crate::bench::sample::Sample;

const PAYLOAD: [u8; 350] = [b'x'; 350];
const SAMPLE_EVERY: Duration = Duration::from_millis(5);
const TRAIL_NAP: Duration = Duration::from_micros(200);
/// The most that the physical reader takes at once.
const CHUNK: usize = 128 << 10;
const CLIENT_STACK: usize = 128 << 10;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Follower {
    Physical,
    Logical,
    Local,
    Summarizer,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Route {
    /// The ring first
    Buffers,
    /// Files only
    Files,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Prepare {
    /// walbuf's default: a capped distance
    Capped,
    /// PostgreSQL's: every written page
    All,
    /// No page is prepared ahead
    Off,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Variant {
    pub kind: Follower,
    pub route: Route,
    pub direct: bool,
    pub clients: usize,
    pub buffers: usize,
    pub prepare: Prepare,
    /// The reader stays this many bytes behind.
    pub lag: u64,
    /// The reader sleeps this long between rounds.
    pub nap: Duration,
    /// Each round makes a new reader, and first reads its segment's first page.
    pub rescan: bool,
}

pub struct Measured {
    pub commits_per_s: f64,
    pub reads: ReadStats,
    pub device_bytes: Option<u64>,
    /// How far the reader was behind the flushed mark, in bytes.
    pub lag: f64,
}

/// Where a reader stands after a round.
struct Progress {
    position: Lsn,
    is_finished: bool,
}

/// Takes what is there, and waits if that is nothing.
type Round<'a> = Box<dyn FnMut() -> walbuf::Result<Progress> + 'a>;

/// What the clients achieved.
struct Commits {
    per_second: f64,
    /// The median of how far the reader was behind, in bytes.
    lag: f64,
}

struct Trial<'a> {
    variant: Variant,
    wal: &'a Wal,
    /// Tells the clients, and a trailing reader, to end.
    stop: AtomicBool,
    /// How far the reader has come.
    position: AtomicU64,
}

pub fn measure(variant: Variant, folder: &Path, duration: Duration) -> Result<Measured> {
    let options = Options::new().buffers(variant.buffers).direct_io(variant.direct);
    let wal = match variant.prepare {
        Prepare::Capped => options,
        Prepare::All => options.prepare_ahead(PrepareAhead::AllWritten),
        Prepare::Off => options.prepare_ahead(PrepareAhead::Pages(0)),
    }
    .open(folder)?;
    let start = wal.info().oldest.0;
    let trial = Trial { variant, wal: &wal, stop: AtomicBool::new(false), position: AtomicU64::new(start) };
    while wal.marks().reserved.0 < start + variant.lag {
        trial.append(0)?;
    }
    wal.flush(wal.marks().reserved)?;

    let device_before = device_bytes();
    let commits = thread::scope(|threads| {
        let reader = threads.spawn(|| trial.follow());
        let measured = trial.commit_for(duration);
        let closed = wal.close();
        reader.join().expect("the reader does not panic").and(closed)?;
        measured
    })?;
    let behind = wal.marks().flushed.0 - trial.position.load(Relaxed);
    ensure!(behind == 0 || variant.lag > 0, "the reader stopped {behind} bytes before the end of the log");
    let device_bytes = device_bytes().zip(device_before).map(|(after, before)| after - before);
    Ok(Measured {
        commits_per_s: commits.per_second,
        reads: wal.stats().reads,
        device_bytes,
        lag: commits.lag,
    })
}

/// What this process has read from block devices, where Linux tells.
fn device_bytes() -> Option<u64> {
    std::fs::read_to_string("/proc/self/io")
        .ok()?
        .lines()
        .find_map(|line| line.strip_prefix("read_bytes: ")?.parse().ok())
}

impl Trial<'_> {
    /// A summarizer needs block references, so its records carry one.
    fn append(&self, number: u64) -> walbuf::Result<Span> {
        if self.variant.kind != Follower::Summarizer {
            return self.wal.append(&PAYLOAD);
        }
        let blocks = [Block::new(
            0,
            Relation { tablespace: 1663, database: 5, number: 16384 },
            Fork::Main,
            number as u32 / 20,
        )];
        let mut record = NewRecord::new(Rmgr(128), 0);
        record.blocks = &blocks;
        record.main_data = &PAYLOAD;
        self.wal.append_record(&record)
    }

    fn commit_for(&self, duration: Duration) -> Result<Commits> {
        let commits = AtomicU64::new(0);
        // Holds the clients back until all exist. A barrier would hang if one could not be started.
        let gate = RwLock::new(());
        let client = || {
            drop(gate.read());
            while !self.stop.load(Relaxed) {
                self.wal.flush(self.append(commits.load(Relaxed))?.end)?;
                commits.fetch_add(1, Relaxed);
            }
            Ok::<_, walbuf::Error>(())
        };
        thread::scope(|threads| {
            let shut = gate.write();
            let spawn = |_| thread::Builder::new().stack_size(CLIENT_STACK).spawn_scoped(threads, client);
            let clients: Result<Vec<_>, _> = (0..self.variant.clients).map(spawn).collect();
            self.stop.store(clients.is_err(), Relaxed);
            drop(shut);
            let clients = clients.context("cannot start a client")?;
            let started = Instant::now();
            let before = commits.load(Relaxed);
            let mut lags = Vec::new();
            while started.elapsed() < duration {
                thread::sleep(SAMPLE_EVERY);
                lags.push(self.wal.marks().flushed.0.saturating_sub(self.position.load(Relaxed)) as f64);
            }
            let per_second = (commits.load(Relaxed) - before) as f64 / started.elapsed().as_secs_f64();
            self.stop.store(true, Relaxed);
            for client in clients {
                client.join().expect("a client does not panic")?;
            }
            Ok(Commits { per_second, lag: Sample::from_iter(lags).median() })
        })
    }

    fn follow(&self) -> walbuf::Result<()> {
        let Variant { lag, nap, rescan, .. } = self.variant;
        if lag > 0 {
            return self.trail();
        }
        let mut round = self.reader(self.from(0))?;
        loop {
            if rescan {
                let at = self.position.load(Relaxed);
                let segment = at - at % self.wal.info().segment_size;
                self.wal.byte_reader(self.from(segment))?.try_read(&mut [0; PAGE_SIZE])?;
                round = self.reader(self.from(at))?;
            }
            let Progress { position, is_finished } = round()?;
            self.position.store(position.0, Relaxed);
            if is_finished {
                return Ok(());
            }
            thread::sleep(nap);
        }
    }

    /// Reads bytes at a fixed distance behind the flushed mark. Record readers read ahead, so they
    /// could not keep one.
    fn trail(&self) -> walbuf::Result<()> {
        let mut reader = self.wal.byte_reader(self.from(0))?;
        let mut chunk = vec![0; CHUNK];
        while !self.stop.load(Relaxed) {
            let room =
                (self.wal.marks().flushed.0 - self.variant.lag - reader.position().0).min(chunk.len() as u64);
            if reader.try_read(&mut chunk[..room as usize])? < chunk.len() {
                thread::sleep(TRAIL_NAP);
            }
            self.position.store(reader.position().0, Relaxed);
        }
        Ok(())
    }

    fn from(&self, at: u64) -> ReadOptions {
        ReadOptions::new(Lsn(at)).files_only(self.variant.route == Route::Files)
    }

    fn reader(&self, options: ReadOptions) -> walbuf::Result<Round<'_>> {
        Ok(match self.variant.kind {
            Follower::Physical => {
                let mut reader = self.wal.byte_reader(options)?;
                let mut chunk = vec![0; CHUNK];
                Box::new(move || {
                    let mut len = reader.read(&mut chunk)?;
                    while len == chunk.len() {
                        len = reader.try_read(&mut chunk)?;
                    }
                    Ok(Progress { position: reader.position(), is_finished: reader.is_finished() })
                })
            }
            Follower::Logical => {
                let mut reader = self.wal.logical_reader(Some("walbuf"), options)?;
                Box::new(move || {
                    reader.read()?;
                    while reader.try_read()?.is_some() {}
                    Ok(Progress { position: reader.position(), is_finished: reader.is_finished() })
                })
            }
            Follower::Local => {
                let mut reader = self.wal.reader(options)?;
                Box::new(move || {
                    reader.read()?;
                    while reader.try_read()?.is_some() {}
                    Ok(Progress { position: reader.position(), is_finished: reader.is_finished() })
                })
            }
            Follower::Summarizer => {
                let mut summarizer = self.wal.summarizer(options)?;
                Box::new(move || {
                    summarizer.catch_up(Duration::MAX)?;
                    Ok(Progress { position: summarizer.position(), is_finished: summarizer.is_finished() })
                })
            }
        })
    }
}
