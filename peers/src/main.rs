//! walbuf beside other Rust write-ahead logs, interleaved in one run. Linux only.

mod alone;
mod contenders;
mod device;
#[path = "../../cli/bench/sample.rs"]
mod sample;
mod versus;

use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use tempfile::TempDir;

use crate::sample::Sample;

const RECORD_LEN: usize = 350;

/// Measure walbuf, its peers and the device on 350-byte records. Each figure is a median with its spread
#[derive(Parser)]
struct Args {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// Only the logs whose names start like this
    #[arg(long, value_name = "NAME", default_value = "")]
    only: String,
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

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    Appends,
    Commits,
    Reads,
    Latency,
    Followers,
    Scaling,
}

struct Bench {
    dir: PathBuf,
    records: u64,
    record: [u8; RECORD_LEN],
}

impl Bench {
    /// A new folder. The last one's removal is made durable first, so that no run pays for another.
    fn scratch(&self) -> Result<TempDir> {
        let dir = tempfile::Builder::new().prefix("walbuf-bench-").tempdir_in(&self.dir)?;
        std::fs::File::open(&dir)?.sync_all()?;
        Ok(dir)
    }

    /// A new folder for a log of `records`, with memory for its page cache just touched. A virtual
    /// machine's host takes back free memory, and whoever follows a slow log would pay to get it again.
    fn scratch_for(&self, records: u64) -> Result<TempDir> {
        let dir = self.scratch()?;
        black_box(vec![1_u8; 2 * records as usize * RECORD_LEN]);
        Ok(dir)
    }
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let started = Instant::now();
    work().map(|result| (started.elapsed().as_secs_f64(), result))
}

/// Every run of every figure, by heading and then by name, in the order first seen.
#[derive(Default)]
struct Figures(Vec<(String, String, Vec<f64>)>);

impl Figures {
    fn add(&mut self, heading: &str, name: &str, value: impl Into<Option<f64>>) {
        let Some(value) = value.into() else { return };
        match self.0.iter_mut().find(|figure| (figure.0.as_str(), figure.1.as_str()) == (heading, name)) {
            Some(figure) => figure.2.push(value),
            None => {
                let place = self
                    .0
                    .iter()
                    .rposition(|figure| figure.0 == heading)
                    .map_or(self.0.len(), |last| last + 1);
                self.0.insert(place, (heading.into(), name.into(), vec![value]));
            }
        }
    }

    fn add_all<const N: usize>(&mut self, heading: &str, names: [&str; N], values: [f64; N]) {
        names.into_iter().zip(values).for_each(|(name, value)| self.add(heading, name, value));
    }

    fn print(&self) {
        for group in self.0.chunk_by(|first, second| first.0 == second.0) {
            println!("{}", group[0].0);
            group.iter().for_each(|(_, name, runs)| {
                println!("  {name:20} {:14}", Sample::from_iter(runs.iter().copied()))
            });
        }
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    let bench = Bench {
        dir: args.dir.clone(),
        records: args.records,
        record: std::array::from_fn(|_| fastrand::u8(..)),
    };
    for &part in if args.parts.is_empty() { Part::value_variants() } else { &args.parts } {
        let mut figures = Figures::default();
        (0..args.runs).try_for_each(|_| run(part, &bench, &args.only, &mut figures))?;
        figures.print();
    }
    Ok(())
}

/// One round of one part.
fn run(part: Part, bench: &Bench, only: &str, figures: &mut Figures) -> Result<()> {
    const TIMES: [&str; 4] = ["median", "99th percentile", "99.9th percentile", "worst"];
    const MODES: [(&str, bool); 2] = [("buffered", false), ("direct", true)];
    let contenders = || contenders::ALL.iter().filter(|contender| contender.name.starts_with(only));
    match part {
        Part::Appends => {
            for threads in [1, 2, 16] {
                for contender in contenders() {
                    figures.add(
                        &format!("Appends a second, {threads} threads"),
                        contender.name,
                        bench.appends(contender, threads)?,
                    );
                }
                const DEVICE: &str = "Device: sequential write, MB/s";
                for (name, direct) in MODES {
                    figures.add(DEVICE, name, bench.sequential_write(direct, u64::MAX)?);
                }
                figures.add(DEVICE, "direct, 16 MiB syncs", bench.sequential_write(true, 16)?);
            }
        }
        Part::Commits => {
            for threads in [1, 16] {
                for (contender, rate) in contenders().zip(bench.commits(contenders(), threads)?) {
                    figures.add(&format!("Commits a second, {threads} threads"), contender.name, rate);
                }
            }
            for (name, direct) in MODES {
                figures.add(
                    "Device: 4 KiB overwrite and sync, a second",
                    name,
                    bench.overwrite_and_sync(direct)?,
                );
            }
        }
        Part::Reads => {
            for contender in contenders() {
                let [scan, recovery] = bench.reads(contender)?;
                figures.add("Reading back, MB/s", contender.name, scan);
                figures.add("Recovery with every record, MB/s", contender.name, recovery);
            }
            let [records, page @ ..] = bench.ring_reads()?;
            figures.add("Reading back, MB/s", "walbuf from the ring", records);
            figures.add_all("One page, ns", ["ring", "cached pread", "memcpy"], page);
        }
        Part::Latency => {
            figures.add_all("Commit, 1 thread, 3 segment switches, µs", TIMES, bench.commit_latency(1, 3)?);
            figures.add_all(
                "Commit, 16 threads, 100 segment switches, µs",
                TIMES,
                bench.commit_latency(16, 100)?,
            );
            figures.add_all("From commit to a waiting reader, µs", TIMES, bench.tail_delay()?);
        }
        Part::Followers => {
            for readers in [0, 1, 8] {
                figures.add(
                    "Appends a second, with readers",
                    &readers.to_string(),
                    bench.appends_with_readers(readers)?,
                );
            }
        }
        Part::Scaling => {
            for records in [bench.records / 2, bench.records * 5] {
                figures.add_all(
                    &format!("A log of {records} records"),
                    ["append, ns", "read, ns", "reopen, ms"],
                    bench.scaling(records)?,
                );
            }
        }
    }
    Ok(())
}
