//! `walbuf bench stream`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;
use walbuf::pool::{self, DataFile, Eviction, IoMethod, Page, PageLayout, Pool};
use walbuf::{Block, Fork, NewRecord, PAGE_SIZE, Relation, Rmgr, Wal};

use super::sample::Sample;
use super::{Common, name};
use crate::Status;
use crate::args::parse_size;
use crate::output::{Output, warn};

const TABLE: Relation = Relation { tablespace: 1663, database: 5, number: 16384 };
/// Where a page's rows start. Each row is a cache line that begins with the block's number.
const ROWS: usize = 64;
/// A cached scan is short, so a run is the median of this many.
const CACHED_PASSES: usize = 256;
/// Few enough that a cached scan is seldom preempted, and that slow memory does not hide its cost.
const CACHED_BLOCKS: u32 = 128;

/// Read streams against one block at a time
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: Common,
    /// The size of the file, from 2MB to 1TB. The pool is an eighth of it
    #[arg(long, value_name = "SIZE", default_value = "128MB", value_parser = parse_size)]
    size: u64,
    /// ScanRun only this workload; may be repeated
    #[arg(long, value_name = "NAME")]
    workload: Vec<Pattern>,
    /// The most blocks in one read
    #[arg(long, value_name = "BLOCKS", default_value_t = 16)]
    combine_limit: usize,
    /// The threads of the worker method
    #[arg(long, value_name = "N", default_value_t = 3)]
    workers: usize,
    /// Read through the page cache, where direct I/O is refused. The reads are then not cold
    #[arg(long)]
    buffered: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
enum Pattern {
    /// Every block
    Sequential,
    /// One block in eight, none adjacent
    Sparse,
    /// Half of the file, with a logged change to each page
    Dirtying,
    /// Half of the file, logged as page images
    LogNewpageRange,
    /// Blocks that are all in the pool
    Cached,
}

/// A stream's method, or `None` for one block at a time.
type StreamMethod = Option<IoMethod>;

struct ScanRun {
    seconds: f64,
    reads: u64,
}

/// The log and the loaded data file that every run uses.
struct Fixture<'a> {
    args: &'a Args,
    wal: Arc<Wal>,
    data: PathBuf,
    blocks: u32,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    ensure!((2 << 20..=1 << 40).contains(&args.size), "--size must be from 2MB to 1TB");
    let scratch = args.common.scratch()?;
    let wal = Arc::new(Wal::open(scratch.path().join("wal"))?);
    let fixture = Fixture {
        args,
        wal,
        data: scratch.path().join("data"),
        blocks: (args.size / PAGE_SIZE as u64) as u32,
    };
    fixture.load(&fixture.data, fixture.blocks)?;
    let mut methods = vec![None, Some(IoMethod::Sync), Some(IoMethod::Worker)];
    match fixture.pool(&fixture.data, Some(IoMethod::IoUring)) {
        Ok(_) => methods.push(Some(IoMethod::IoUring)),
        Err(error) => warn(format_args!("io_uring is left out: {error}")),
    }

    out.text(format_args!(
        "{:17} {:8} {:>7} {:>6} {:>14} {:>8}",
        "workload", "method", "reads", "fewer", "ms", "speed-up"
    ))?;
    let all = <Pattern as clap::ValueEnum>::value_variants();
    for &workload in if args.workload.is_empty() { all } else { &args.workload } {
        let results = match workload {
            Pattern::Cached => fixture.cached_runs(&methods)?,
            _ => args.common.interleave(&methods, |&method| fixture.cold_run(workload, method))?,
        };
        print(workload, &methods, &results, out)?;
        out.flush()?;
    }
    Ok(Status::Fine)
}

/// One row for each method. The first is what the others are compared with.
fn print(
    workload: Pattern,
    methods: &[StreamMethod],
    results: &[Vec<ScanRun>],
    out: &mut Output,
) -> Result<()> {
    let median_reads =
        |runs: &[ScanRun]| runs.iter().map(|run| run.reads as f64).collect::<Sample>().median();
    let times = |runs: &[ScanRun]| runs.iter().map(|run| run.seconds * 1e3).collect::<Sample>();
    let base_reads = median_reads(&results[0]);
    let base_millis = times(&results[0]).median();
    let workload = name(workload);
    for (method, runs) in methods.iter().zip(results) {
        let method = method.map_or("none".into(), |method| method.to_string());
        let reads = median_reads(runs);
        let millis = times(runs);
        let fewer = if base_reads == 0.0 { 0.0 } else { 100.0 * (1.0 - reads / base_reads) };
        let speedup = base_millis / millis.median();
        out.row(
            || {
                json!({
                    "workload": workload, "method": method, "reads": reads as u64,
                    "seconds": millis.median() / 1e3, "spread": millis.spread(), "speedup": speedup,
                })
            },
            || format!("{workload:17} {method:8} {reads:7.0} {fewer:5.1}% {millis:14.3} {speedup:8.2}"),
        )?;
    }
    Ok(())
}

impl Fixture<'_> {
    fn frames(&self) -> u32 {
        self.blocks / 8
    }

    fn cached_blocks(&self) -> u32 {
        self.frames().min(CACHED_BLOCKS)
    }

    /// An empty pool. With no method, the stream inside `log_newpage_range` cannot look ahead.
    fn pool(&self, folder: &Path, method: StreamMethod) -> Result<Pool> {
        let options = pool::Options::new()
            .frames(self.frames() as usize)
            .direct_io(!self.args.buffered)
            .workers(self.args.workers);
        let options = match method {
            Some(method) => options.io_method(method).combine_limit(self.args.combine_limit),
            None => options.io_method(IoMethod::Sync).combine_limit(1).io_concurrency(1),
        };
        Ok(options.open(Arc::clone(&self.wal), folder)?)
    }

    fn load(&self, folder: &Path, blocks: u32) -> Result<()> {
        let pool = self.pool(folder, Some(IoMethod::Sync))?;
        let mut loader = pool.file(TABLE, Fork::Main)?.bulk_writer(2048, Eviction::Eager);
        for block in 0..blocks {
            let page = loader.extend()?;
            let mut bytes = page.write();
            for row in bytes[ROWS..].chunks_mut(64) {
                row[..4].copy_from_slice(&block.to_le_bytes());
            }
            bytes.mark_dirty(self.wal.marks().flushed);
        }
        Ok(pool.checkpoint()?)
    }

    fn cold_run(&self, workload: Pattern, method: StreamMethod) -> Result<ScanRun> {
        let pool = self.pool(&self.data, method)?;
        let run = self.measure(workload, method, &pool)?;
        pool.checkpoint()?;
        self.wal.remove_before(self.wal.marks().reserved)?;
        Ok(run)
    }

    /// The methods differ by less than the machine drifts in a second. So each has a warm pool of its
    /// own, and they take turns pass by pass.
    fn cached_runs(&self, methods: &[StreamMethod]) -> Result<Vec<Vec<ScanRun>>> {
        let mut pools = Vec::new();
        for (index, &method) in methods.iter().enumerate() {
            let folder = self.data.with_extension(index.to_string());
            self.load(&folder, self.cached_blocks())?;
            let pool = self.pool(&folder, method)?;
            scan(pool.file(TABLE, Fork::Main)?, method, 0..self.cached_blocks(), check_rows)?;
            pools.push((method, pool));
        }
        // The first pass is thrown away, so that none gains by finding its pages in the processor's cache.
        let pass = |(method, pool): &(StreamMethod, Pool)| {
            self.measure(Pattern::Cached, *method, pool)?;
            self.measure(Pattern::Cached, *method, pool)
        };
        let mut passes: Vec<Vec<ScanRun>> = pools.iter().map(|_| Vec::new()).collect();
        for _ in 0..CACHED_PASSES {
            let more = self.args.common.interleave(&pools, pass)?;
            for (passes, more) in passes.iter_mut().zip(more) {
                passes.extend(more);
            }
        }
        let run = |passes: &[ScanRun]| ScanRun {
            seconds: passes.iter().map(|pass| pass.seconds).collect::<Sample>().median(),
            reads: passes.iter().map(|pass| pass.reads).sum(),
        };
        Ok(passes.iter().map(|passes| passes.chunks(CACHED_PASSES).map(run).collect()).collect())
    }

    fn measure(&self, workload: Pattern, method: StreamMethod, pool: &Pool) -> Result<ScanRun> {
        let file = pool.file(TABLE, Fork::Main)?;
        let before = pool.stats();
        let wal_before = self.wal.marks().reserved;
        let started = Instant::now();
        let pages = self.work(workload, method, file)?;
        let seconds = started.elapsed().as_secs_f64();
        let after = pool.stats();

        // The counters must show the path that the row names.
        let reads = after.reads - before.reads;
        let logged = self.wal.marks().reserved.0 - wal_before.0;
        let cold = if workload == Pattern::Cached { 0 } else { pages };
        let in_background = cold > 0 && matches!(method, Some(IoMethod::Worker | IoMethod::IoUring));
        let combines =
            method.is_some() && self.args.combine_limit > 1 && cold > 0 && workload != Pattern::Sparse;
        let dirties = matches!(workload, Pattern::Dirtying | Pattern::LogNewpageRange);
        for (holds, what) in [
            (after.blocks_read - before.blocks_read == cold, "blocks read"),
            (after.hits - before.hits == pages - cold, "hits"),
            ((after.background_reads > before.background_reads) == in_background, "background reads"),
            ((reads < cold) == combines, "reads"),
            ((after.blocks_written > 0) == dirties && (logged > 0) == dirties, "writes"),
            ((logged > pages * PAGE_SIZE as u64) == (workload == Pattern::LogNewpageRange), "page images"),
        ] {
            ensure!(
                holds,
                "the {what} show that the {} workload took another path: {after:?}",
                name(workload)
            );
        }
        Ok(ScanRun { seconds, reads })
    }

    /// Returns the number of pages visited.
    fn work(&self, workload: Pattern, method: StreamMethod, file: DataFile<'_>) -> Result<u64> {
        let half = 0..self.blocks / 2;
        match workload {
            Pattern::Sequential => scan(file, method, 0..self.blocks, check_rows),
            Pattern::Sparse => {
                // One of the first seven blocks of each eight, picked by a multiplicative hash.
                let scattered = |eighth: u32| eighth * 8 + (eighth.wrapping_mul(0x9E37_79B9) >> 16) % 7;
                scan(file, method, (0..self.blocks / 8).map(scattered), check_rows)
            }
            Pattern::Dirtying => scan(file, method, half, |page| self.change(page)),
            Pattern::LogNewpageRange => {
                file.log_newpage_range(half.clone(), PageLayout::Opaque)?;
                Ok(half.end.into())
            }
            Pattern::Cached => scan(file, method, 0..self.cached_blocks(), check_rows),
        }
    }

    fn change(&self, page: &Page<'_>) -> Result<()> {
        check_rows(page)?;
        let mut bytes = page.write();
        bytes[ROWS - 1] ^= 1;
        let mut blocks = [Block::new(0, TABLE, Fork::Main, page.block())];
        blocks[0].data = &bytes[8..ROWS];
        let mut record = NewRecord::new(Rmgr::GENERIC, 0);
        record.blocks = &blocks;
        let end = self.wal.append_record(&record)?.end;
        bytes.mark_dirty(end);
        Ok(())
    }
}

fn scan(
    file: DataFile<'_>,
    method: StreamMethod,
    blocks: impl Iterator<Item = u32>,
    visit: impl Fn(&Page<'_>) -> Result<()>,
) -> Result<u64> {
    let count = |page: Result<Page<'_>, pool::Error>| visit(&page?).map(|()| 1);
    match method {
        Some(_) => file.stream(blocks).map(count).sum(),
        None => blocks.map(|block| file.read(block)).map(count).sum(),
    }
}

/// A scan's work on a page: one look at each row.
#[inline(never)]
fn check_rows(page: &Page<'_>) -> Result<()> {
    let number = page.block().to_le_bytes();
    let bytes = page.read();
    let (rows, _) = bytes[ROWS..].as_chunks::<64>();
    let intact = rows.iter().all(|row| row[..4] == number);
    ensure!(intact, "block {} holds another block's rows", page.block());
    Ok(())
}
