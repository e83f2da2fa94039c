//! `walbuf bench bulk`.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;
use walbuf::pool::{self, Eviction, Pool};
use walbuf::{Block, Fork, NewRecord, PAGE_SIZE, Relation, Rmgr, Wal};

use super::Common;
use super::sample::Sample;
use crate::Status;
use crate::args::parse_size;
use crate::output::Output;

const PAGE_HEADER: usize = 24;
const SEGMENT: u64 = 16 << 20;

/// The bulk-write ring, eager against plain
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: Common,
    /// The numbers of loaders to try, each with a file and a ring of its own
    #[arg(long, value_name = "N,..", value_delimiter = ',', default_value = "1,4,16",
          value_parser = clap::value_parser!(u16).range(1..=256))]
    writers: Vec<u16>,
    /// What all loaders together load in one run
    #[arg(long, value_name = "SIZE", default_value = "256MB", value_parser = parse_size)]
    size: u64,
    /// The size of each loader's ring, from 16kB to 1GB
    #[arg(long, value_name = "SIZE", default_value = "2MB", value_parser = parse_size)]
    ring: u64,
    /// The most blocks in one write. With 1, eager writes are not combined
    #[arg(long, value_name = "BLOCKS", default_value_t = 16)]
    combine_limit: usize,
    /// Write the data files past the page cache (Linux only)
    #[arg(long)]
    direct_io: bool,
}

struct LoadRun {
    seconds: f64,
    pool: pool::Stats,
    wal_syncs: u64,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    ensure!((16 << 10..=1 << 30).contains(&args.ring), "--ring must be from 16kB to 1GB");
    for &writers in &args.writers {
        ensure!(
            args.size / u64::from(writers) >= 2 * args.ring,
            "{writers} loaders would not go twice round their rings; raise --size or lower --ring"
        );
    }
    // One load that is not reported makes the log's segments. The rest recycle them, as a server does.
    let scratch = args.common.scratch()?;
    let segments = u32::try_from(args.size / (SEGMENT / 2) + 2).unwrap_or(u32::MAX);
    let wal = Arc::new(walbuf::Options::new().segment_size(SEGMENT).spare_segments(segments).open(&scratch)?);
    measure(args, &wal, args.writers[0], Eviction::Plain)?;

    out.text(format_args!(
        "{:>7} {:5} {:>11} {:>8} {:>11} {:>15} {:>9} {:>11}",
        "loaders", "mode", "ms", "speed-up", "WAL flushes", "waiting, ms", "WAL syncs", "data writes"
    ))?;
    let modes = [Eviction::Plain, Eviction::Eager];
    for &writers in &args.writers {
        let results = args.common.interleave(&modes, |&eviction| measure(args, &wal, writers, eviction))?;
        let plain = results[0].iter().map(|run| run.seconds * 1e3).collect::<Sample>().median();
        for (&eviction, runs) in modes.iter().zip(&results) {
            let sample = |figure: fn(&LoadRun) -> f64| runs.iter().map(figure).collect::<Sample>();
            let millis = sample(|run| run.seconds * 1e3);
            let waiting = sample(|run| run.pool.wal_wait.as_secs_f64() * 1e3);
            let flushes = sample(|run| run.pool.wal_flushes as f64).median() as u64;
            let syncs = sample(|run| run.wal_syncs as f64).median() as u64;
            let writes = sample(|run| run.pool.writes as f64).median() as u64;
            let speedup = plain / millis.median();
            let eager = eviction == Eviction::Eager;
            let mode = if eager { "eager" } else { "plain" };
            out.row(
                || {
                    json!({
                        "writers": writers, "eager": eager, "wal_flushes": flushes,
                        "seconds": millis.median() / 1e3, "spread": millis.spread(), "speedup": speedup,
                        "wal_wait_seconds": waiting.median() / 1e3, "wal_syncs": syncs, "data_writes": writes,
                    })
                },
                || format!("{writers:7} {mode} {millis:11} {speedup:8.2} {flushes:11} {waiting:15} {syncs:9} {writes:11}"),
            )?;
        }
        out.flush()?;
    }
    Ok(Status::Fine)
}

/// Times the loads up to their commits. As with `COPY`, the checkpoint comes later.
fn measure(args: &Args, wal: &Arc<Wal>, writers: u16, eviction: Eviction) -> Result<LoadRun> {
    let scratch = args.common.scratch()?;
    let ring = args.ring as usize / PAGE_SIZE;
    let pages = args.size / PAGE_SIZE as u64 / u64::from(writers);
    let pool = pool::Options::new()
        .frames(ring * usize::from(writers).max(4) * 2)
        .combine_limit(args.combine_limit)
        .direct_io(args.direct_io)
        .open(Arc::clone(wal), &scratch)?;

    let syncs = wal.stats().syncs;
    let started = Instant::now();
    std::thread::scope(|threads| {
        let pool = &pool;
        let spawn = |loader| threads.spawn(move || load(wal, pool, loader, pages, ring, eviction));
        let loaders: Vec<_> = (0..writers).map(spawn).collect();
        loaders.into_iter().try_for_each(|loader| loader.join().expect("a loader does not panic"))
    })?;
    let run = LoadRun {
        seconds: started.elapsed().as_secs_f64(),
        pool: pool.stats(),
        wal_syncs: wal.stats().syncs - syncs,
    };

    let reused = (pages - ring as u64) * u64::from(writers);
    ensure!(
        run.pool.blocks_written >= reused && (run.pool.eager_blocks > 0) == (eviction == Eviction::Eager),
        "the counters show that the load took another path: {:?}",
        run.pool
    );
    pool.checkpoint()?;
    wal.remove_before(wal.marks().reserved)?;
    Ok(run)
}

/// Fills pages, and logs each page's rows in one record, as `heap_multi_insert` does.
fn load(wal: &Wal, pool: &Pool, loader: u16, pages: u64, ring: usize, eviction: Eviction) -> Result<()> {
    let table = Relation { tablespace: 1663, database: 5, number: 16384 + u32::from(loader) };
    let mut writer = pool.file(table, Fork::Main)?.bulk_writer(ring, eviction);
    for _ in 0..pages {
        let page = writer.extend()?;
        let mut bytes = page.write();
        // Odd, so that no page is all zeros.
        bytes[PAGE_HEADER..].fill(page.block() as u8 | 1);
        let mut blocks = [Block::new(0, table, Fork::Main, page.block())];
        blocks[0].will_init = true;
        blocks[0].data = &bytes[PAGE_HEADER..];
        let mut record = NewRecord::new(Rmgr::GENERIC, 0);
        record.blocks = &blocks;
        let end = wal.append_record(&record)?.end;
        bytes.mark_dirty(end);
    }
    Ok(wal.flush(wal.append(b"commit")?.end)?)
}
