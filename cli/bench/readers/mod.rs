//! `walbuf bench readers`.

mod plot;
mod trial;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use itertools::iproduct;
use serde_json::json;

use self::trial::{Follower, Measured, Prepare, Route, Variant};
use super::sample::Sample;
use super::{Common, name};
use crate::Status;
use crate::args::parse_size;
use crate::output::Output;

/// The four readers, buffer-first against files only
///
/// Clients commit 350-byte messages while one reader follows. Every option that takes a list, such as
/// `--clients 1,16,256`, multiplies the variants.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  walbuf bench readers\n  walbuf bench readers --sweep clients,lag,ring --html sweeps.html"
)]
pub struct Args {
    /// The readers [default: all four]
    #[arg(long, value_delimiter = ',')]
    reader: Vec<Follower>,
    /// Where they read from [default: both]
    #[arg(long, value_delimiter = ',')]
    path: Vec<Route>,
    /// With and without direct I/O [default: both]
    #[arg(long, value_delimiter = ',')]
    direct: Vec<bool>,
    /// Threads that commit, from 1 to 4096 [default: 16]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=4096))]
    clients: Vec<usize>,
    /// The ring's size in pages [default: 2048]
    #[arg(long, value_name = "PAGES", value_delimiter = ',')]
    buffers: Vec<usize>,
    /// How far ahead pages are prepared [default: capped]
    #[arg(long, value_delimiter = ',')]
    prepare: Vec<Prepare>,
    /// Keep the physical reader this far behind, such as 4MB [default: 0]
    #[arg(long, value_name = "SIZE", value_delimiter = ',', value_parser = parse_size)]
    lag: Vec<u64>,
    /// Sleep between the reader's rounds, such as 200ms
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = humantime::parse_duration)]
    nap: Duration,
    /// Make a new reader for each round, which first reads its segment's first page, as PostgreSQL's does
    #[arg(long)]
    rescan: bool,
    /// Fill the lists for a curve: commits against clients, or hit rate against lag or ring size
    #[arg(long, value_delimiter = ',')]
    sweep: Vec<Sweep>,
    /// Plot the results in one page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// The length of one run
    #[arg(long, value_name = "TIME", default_value = "450ms", value_parser = humantime::parse_duration)]
    time: Duration,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Sweep {
    Clients,
    Lag,
    Ring,
}

/// A variant's runs.
struct VariantRuns {
    variant: Variant,
    runs: Vec<Measured>,
}

/// The values that each list takes when the command line gives none.
struct Defaults {
    readers: &'static [Follower],
    routes: &'static [Route],
    direct: &'static [bool],
    clients: &'static [usize],
    buffers: &'static [usize],
    prepare: &'static [Prepare],
    lags: &'static [u64],
}

impl Defaults {
    fn new(sweep: Option<Sweep>) -> Self {
        let plain = Self {
            readers: Follower::value_variants(),
            routes: Route::value_variants(),
            direct: &[false, true],
            clients: &[16],
            buffers: &[2048],
            prepare: &[Prepare::Capped],
            lags: &[0],
        };
        let curve = Self { readers: &[Follower::Physical], direct: &[false], ..plain };
        let hit_rate = Self { routes: &[Route::Buffers], prepare: &[Prepare::Capped, Prepare::All], ..curve };
        match sweep {
            None => plain,
            Some(Sweep::Clients) => Self { clients: &[1, 4, 16, 64, 256, 1024, 4096], ..curve },
            Some(Sweep::Lag) => Self {
                lags: &[16 << 10, 128 << 10, 1 << 20, 8 << 20, 14 << 20, 16 << 20, 32 << 20],
                ..hit_rate
            },
            Some(Sweep::Ring) => {
                Self { buffers: &[32, 128, 256, 512, 2048, 8192], lags: &[1 << 20], ..hit_rate }
            }
        }
    }
}

impl Args {
    fn variants(&self, sweep: Option<Sweep>) -> Vec<Variant> {
        fn or<T: Clone>(given: &[T], default: &[T]) -> Vec<T> {
            if given.is_empty() { default.to_vec() } else { given.to_vec() }
        }
        let mut defaults = Defaults::new(sweep);
        if !self.lag.is_empty() {
            defaults.readers = &[Follower::Physical];
        }
        iproduct!(
            or(&self.reader, defaults.readers),
            or(&self.direct, defaults.direct),
            or(&self.prepare, defaults.prepare),
            or(&self.buffers, defaults.buffers),
            or(&self.clients, defaults.clients),
            or(&self.lag, defaults.lags),
            or(&self.path, defaults.routes)
        )
        .map(|(kind, direct, prepare, buffers, clients, lag, route)| Variant {
            kind,
            route,
            direct,
            clients,
            buffers,
            prepare,
            lag,
            nap: self.nap,
            rescan: self.rescan,
        })
        .collect()
    }
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    let sweeps: Vec<_> =
        if args.sweep.is_empty() { vec![None] } else { args.sweep.iter().copied().map(Some).collect() };
    let mut charts = Vec::new();
    for sweep in sweeps {
        let variants = args.variants(sweep);
        ensure!(
            variants.iter().all(|variant| variant.lag == 0 || variant.kind == Follower::Physical),
            "only the physical reader can keep a fixed lag"
        );
        let runs = args.common.interleave(&variants, |&variant| {
            trial::measure(variant, args.common.scratch()?.path(), args.time)
        })?;
        let rows: Vec<VariantRuns> =
            variants.into_iter().zip(runs).map(|(variant, runs)| VariantRuns { variant, runs }).collect();
        out.text("reader     path    direct clients   ring prepare     commits/s file reads     hits hit rate device MB   lag kB")?;
        for row in &rows {
            row.print(out)?;
        }
        out.flush()?;
        if args.html.is_some() {
            charts.push(plot::chart(sweep.unwrap_or(Sweep::Clients), &rows)?);
        }
    }
    if let Some(file) = &args.html {
        std::fs::write(file, plot::page(&charts))
            .with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(Status::Fine)
}

impl VariantRuns {
    fn sample(&self, figure: impl Fn(&Measured) -> f64) -> Sample {
        self.runs.iter().map(figure).collect()
    }

    fn commits(&self) -> Sample {
        self.sample(|run| run.commits_per_s)
    }

    /// The share of bytes that came from the ring, in percent.
    fn hit_rate(&self) -> f64 {
        self.sample(|run| {
            100.0 * run.reads.buffer_bytes as f64
                / (run.reads.buffer_bytes + run.reads.file_bytes).max(1) as f64
        })
        .median()
    }

    fn print(&self, out: &mut Output) -> Result<()> {
        let Variant { kind, route, direct, clients, buffers, prepare, .. } = self.variant;
        let (kind, route, prepare) = (name(kind), name(route), name(prepare));
        let count =
            |figure: fn(&Measured) -> u64| self.sample(|run| figure(run) as f64).median().round() as u64;
        let file_reads = count(|run| run.reads.file_reads);
        let hits = count(|run| run.reads.buffer_hits);
        let device = self.runs[0].device_bytes.map(|_| count(|run| run.device_bytes.unwrap_or(0)));
        let commits = self.commits();
        let hit_rate = self.hit_rate();
        let lag = self.sample(|run| run.lag).median();
        let json = || {
            json!({
                "reader": kind, "path": route, "direct": direct, "clients": clients, "buffers": buffers, "prepare": prepare,
                "commits_per_s": commits.median(), "commits_spread": commits.spread(),
                "file_reads": file_reads, "file_reads_all_runs": self.runs.iter().map(|run| run.reads.file_reads).sum::<u64>(),
                "buffer_hits": hits, "hit_rate": hit_rate / 100.0, "device_bytes": device, "lag_bytes": lag,
            })
        };
        let device_mb =
            device.map_or("-".into(), |bytes| format!("{:.1}", bytes as f64 / f64::from(1 << 20)));
        out.row(json, || {
            format!(
                "{kind:10} {route:7} {direct:6} {clients:7} {buffers:6} {prepare:7} {commits:13} {file_reads:10} {hits:8} {hit_rate:7.1}% {device_mb:>9} {:8.0}",
                lag / 1024.0
            )
        })
    }
}
