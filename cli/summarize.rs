//! `walbuf summarize`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::json;
use walbuf::{Folder, Lsn, Record, Relation, Summary, WalLevel};

use crate::args::{Range, Reading};
use crate::output::{self, Output, warn};
use crate::{Status, dump};

/// The next record can start this far beyond the end of the WAL.
const PAGE_HEADER: u64 = 40;

/// Print the blocks that WAL changes, as `pg_walsummary -i` does
#[derive(clap::Args)]
#[command(after_help = "Example:\n  walbuf summarize samples/pg18 --start 0/C06AD0 --end 0/C0FC58")]
pub struct Args {
    #[command(flatten)]
    source: Reading,
    #[command(flatten)]
    range: Range,
    /// Also write a summary file for each timeline into this folder, for pg_walsummary
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    let folder = args.source.open()?;
    let info = folder.info();
    let range = args.range.bounds(&folder)?;
    let start = range.start.max(info.oldest);
    let mut records = folder.records(range)?;
    let mut whole = Summary::new(info.timeline, start);
    let mut files = match &args.out {
        Some(destination) => Some(SummaryFiles::new(&folder, start, destination)?),
        None => None,
    };

    let bar = output::byte_progress(info.limit.0 - info.oldest.0);
    while let Some(record) = records.read()? {
        whole.add(&record)?;
        if let Some(files) = &mut files {
            files.add(&record)?;
        }
        bar.set_position(whole.end.0 - info.oldest.0);
    }
    drop(bar);
    dump::warn_of_unusual_end(&folder, &records)?;
    let end_of_wal = records.end_of_wal().map(|(end, _)| end);
    let end = covered_end(&whole, args.range.end, end_of_wal)?;

    if let Some(files) = files {
        files.write(end)?;
    } else if let Err(incomplete) = whole.check_complete() {
        warn(incomplete);
    }
    print(&whole, out)?;
    Ok(Status::Fine)
}

/// Where the summarized stretch ends. A file's name must not claim more than was read.
fn covered_end(summary: &Summary, asked: Option<Lsn>, end_of_wal: Option<Lsn>) -> Result<Lsn> {
    let start = summary.start;
    match (asked, end_of_wal) {
        (_, Some(end)) if end.0 + PAGE_HEADER < start.0 => {
            bail!("there is nothing to summarize: the range starts at {start}, but the WAL ends at {end}")
        }
        (Some(end), _) if end < start => {
            bail!("there is nothing to summarize: the WAL starts at {start}, but the range ends at {end}")
        }
        (Some(end), None) => Ok(end),
        (Some(end), Some(_)) => {
            warn(format_args!("the WAL ends at {}, before --end {end}", summary.end));
            Ok(summary.end)
        }
        (None, _) => Ok(summary.end),
    }
}

fn print(summary: &Summary, out: &mut Output) -> Result<()> {
    for (relation, fork, changes) in summary.forks() {
        let Relation { tablespace, database, number } = relation;
        let mut print_row = |kind: &str, block: u32| {
            out.row(
                || json!({ "rel": relation.to_string(), "fork": fork.to_string(), kind: block }),
                || format!("TS {tablespace}, DB {database}, REL {number}, FORK {fork}: {kind} {block}"),
            )
        };
        if let Some(limit) = changes.limit() {
            print_row("limit", limit)?;
        }
        for block in changes.blocks() {
            print_row("block", block)?;
        }
    }
    Ok(())
}

/// What `--out` writes. As in PostgreSQL, a file covers WAL of one timeline and is named after it.
struct SummaryFiles<'a> {
    folder: &'a Folder,
    destination: &'a Path,
    finished: Vec<Summary>,
    current: Summary,
}

impl<'a> SummaryFiles<'a> {
    fn new(folder: &'a Folder, start: Lsn, destination: &'a Path) -> Result<Self> {
        let Some(timeline) = folder.timeline_at(start) else {
            bail!(
                "a summary is named after its timeline, and only {:08X}.history tells that of {start}; put that file beside the WAL",
                folder.info().timeline
            );
        };
        let mut current = Summary::new(timeline, start);
        if let Some(level) = level_before(folder, start).or_else(|| level_after(folder, start)) {
            current.assume_level(level);
        }
        Ok(Self { folder, destination, finished: Vec::new(), current })
    }

    fn add(&mut self, record: &Record<'_>) -> Result<()> {
        if let Some(timeline) = self.folder.timeline_at(record.span.start.into())
            && timeline != self.current.timeline
        {
            let next = self.current.next(timeline);
            let previous = std::mem::replace(&mut self.current, next);
            if previous.start < previous.end {
                self.finished.push(previous);
            } else {
                self.current.start = record.span.start.into();
            }
        }
        self.current.add(record)?;
        self.current.check_complete().context("no summary file is written")
    }

    fn write(mut self, end: Lsn) -> Result<()> {
        self.current.end = end;
        self.finished.push(self.current);
        std::fs::create_dir_all(self.destination)
            .with_context(|| format!("cannot create {}", self.destination.display()))?;
        for summary in &self.finished {
            warn(format_args!("wrote {}", summary.write_into(self.destination)?.display()));
        }
        Ok(())
    }
}

/// The last `wal_level` that is stated before `start`, looking back a segment at a time. WAL that
/// cannot be read ends the search: it lies outside the range, so it is no error.
fn level_before(folder: &Folder, start: Lsn) -> Option<WalLevel> {
    let info = folder.info();
    let mut until = start;
    while until > info.oldest {
        let from = Lsn((until.0 - 1) / info.segment_size * info.segment_size);
        let mut records = folder.records(from..until).ok()?;
        let mut last = None;
        while let Some(record) = records.read().ok()? {
            last = record.wal_level().or(last);
        }
        if last.is_some() {
            return last;
        }
        until = from;
    }
    None
}

/// The `wal_level` of the first checkpoint from `start` on, unless the settings change before it.
fn level_after(folder: &Folder, start: Lsn) -> Option<WalLevel> {
    let mut records = folder.records(start..).ok()?;
    loop {
        let record = records.read().ok()??;
        if record.is_parameter_change() {
            return None;
        }
        if let Some(level) = record.wal_level() {
            return Some(level);
        }
    }
}
