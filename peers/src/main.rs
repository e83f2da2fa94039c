//! walbuf beside other Rust write-ahead logs, interleaved in one run. Linux only.

mod alone;
mod appends;
mod commits;
mod contenders;
mod device;
mod direct_reads;
mod figures;
mod points;
mod reading;
#[path = "../../cli/bench/sample.rs"]
mod sample;

use std::path::{Path, PathBuf};
use std::thread;
use std::time::Instant;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Parser, ValueEnum};
use tempfile::TempDir;

use crate::appends::Calls;
use crate::contenders::Contender;
use crate::figures::Figures;

const RECORD_LEN: usize = 350;
/// walbuf's default size of a segment.
const SEGMENT: u64 = 16 << 20;

/// Measure walbuf, its peers and the device on 350-byte records. Each figure is a median with its spread
#[derive(Parser)]
struct Args {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// Only these logs, such as "walbuf,fsys direct" [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = contender_names())]
    only: Vec<String>,
    /// Only these numbers of threads, or of tasks, for appends, commits and tasks [default: each part's own]
    #[arg(long, value_name = "COUNTS", value_delimiter = ',', value_parser = clap::value_parser!(u64).range(1..))]
    threads: Vec<u64>,
    /// Only appends of this kind [default: both]
    #[arg(long)]
    calls: Option<Calls>,
    /// Make the scratch folders here, on the device to measure
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    /// Runs of each measurement
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// Records in one run of appends
    #[arg(long, default_value_t = 600_000)]
    records: u64,
}

fn contender_names() -> PossibleValuesParser {
    PossibleValuesParser::new(contenders::ALL.iter().map(|contender| contender.name))
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    Appends,
    Commits,
    Tasks,
    Reads,
    Points,
    Latency,
    Followers,
    Scaling,
}

struct Bench {
    dir: PathBuf,
    /// The logs to measure.
    contenders: Vec<&'static Contender>,
    /// The numbers of threads that were asked for, if any.
    threads: Vec<u64>,
    /// The kind of appends that was asked for, if any.
    calls: Option<Calls>,
    records: u64,
    record: [u8; RECORD_LEN],
}

impl Bench {
    fn threads_or<'a>(&'a self, default: &'a [u64]) -> &'a [u64] {
        if self.threads.is_empty() { default } else { &self.threads }
    }

    /// A new folder. The last one's removal is made durable first, so that no run pays for another.
    fn scratch(&self) -> Result<TempDir> {
        let dir = tempfile::Builder::new().prefix("walbuf-bench-").tempdir_in(&self.dir)?;
        std::fs::File::open(&dir)?.sync_all()?;
        Ok(dir)
    }

    /// A new folder for a log of `records`, with memory for its page cache just touched. A virtual
    /// machine's host takes back free memory, and whoever follows a slow log would pay to get it again.
    /// It takes whole huge pages, and so does a file's cache, while small pages would come from the gaps.
    fn scratch_for(&self, records: u64) -> Result<TempDir> {
        let dir = self.scratch()?;
        let mut memory = memmap2::MmapMut::map_anon(2 * records as usize * RECORD_LEN)?;
        let _ = memory.advise(memmap2::Advice::HugePage);
        for page in memory.chunks_mut(4096) {
            page[0] = 1;
        }
        Ok(dir)
    }
}

/// The file of a walbuf segment of the size [`SEGMENT`].
fn segment_name(number: u64) -> String {
    format!("00000001{:08X}{:08X}", number / 256, number % 256)
}

/// Brings the files of `folder` into the page cache.
fn read_into_cache(folder: &Path) -> Result<()> {
    for file in folder.read_dir()? {
        std::io::copy(&mut std::fs::File::open(file?.path())?, &mut std::io::sink())?;
    }
    Ok(())
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let started = Instant::now();
    work().map(|result| (started.elapsed().as_secs_f64(), result))
}

/// Runs `work` on `threads` threads, and returns each one's result.
fn on_threads<T: Send>(threads: u64, work: impl Fn() -> Result<T> + Sync) -> Result<Vec<T>> {
    thread::scope(|scope| {
        let handles: Vec<_> = (0..threads).map(|_| scope.spawn(&work)).collect();
        handles.into_iter().map(|handle| handle.join().expect("no panic")).collect()
    })
}

/// Each log's mean figure over `turns` turns, which the logs take one after another.
fn take_turns<T>(logs: &mut [T], turns: u32, turn: impl Fn(&mut T) -> Result<f64>) -> Result<Vec<f64>> {
    let mut means = vec![0.0; logs.len()];
    for _ in 0..turns {
        for (log, mean) in logs.iter_mut().zip(&mut means) {
            *mean += turn(log)? / f64::from(turns);
        }
    }
    Ok(means)
}

fn main() -> Result<()> {
    let args = Args::parse();
    let is_chosen = |name| args.only.is_empty() || args.only.iter().any(|only| only == name);
    let bench = Bench {
        dir: args.dir,
        contenders: contenders::ALL.iter().filter(|contender| is_chosen(contender.name)).collect(),
        threads: args.threads,
        calls: args.calls,
        records: args.records,
        record: std::array::from_fn(|_| fastrand::u8(..)),
    };
    let parts = if args.parts.is_empty() { Part::value_variants() } else { &args.parts };
    for part in parts {
        let mut figures = Figures::default();
        for round in 0..args.runs {
            match part {
                Part::Appends => bench.appends_round(round, &mut figures)?,
                Part::Commits => bench.commits_round(&mut figures)?,
                Part::Tasks => bench.tasks_round(&mut figures)?,
                Part::Reads => bench.reads_round(&mut figures)?,
                Part::Points => bench.points_round(&mut figures)?,
                Part::Latency => bench.latency_round(&mut figures)?,
                Part::Followers => bench.followers_round(&mut figures)?,
                Part::Scaling => bench.scaling_round(&mut figures)?,
            }
        }
        figures.print();
    }
    Ok(())
}
