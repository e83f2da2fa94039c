//! `walbuf summarize`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::json;
use walbuf::{Lsn, Relation, Summary};

use crate::Status;
use crate::args::{Range, Reading};
use crate::output::{self, Output, warn};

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
    /// Also write a summary file into this folder, for pg_walsummary
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    let summary = summarize(args)?;
    if let Some(folder) = &args.out {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        warn(format_args!("wrote {}", summary.write_into(folder)?.display()));
    }
    for (relation @ Relation { tablespace, database, number }, fork, changes) in summary.forks() {
        let limit = changes.limit().map(|limit| ("limit", limit));
        for (kind, block) in limit.into_iter().chain(changes.blocks().map(|block| ("block", block))) {
            out.row(
                || json!({ "rel": relation.to_string(), "fork": fork.to_string(), kind: block }),
                || format!("TS {tablespace}, DB {database}, REL {number}, FORK {fork}: {kind} {block}"),
            )?;
        }
    }
    Ok(Status::Fine)
}

fn summarize(args: &Args) -> Result<Summary> {
    let folder = args.source.open()?;
    let (info, mut records) = (folder.info(), folder.records(args.range.bounds()?)?);
    let bar = output::byte_progress(info.limit.0 - info.oldest.0);
    let mut summary = Summary::new(info.timeline, args.range.start.unwrap_or(Lsn(0)).max(info.oldest));
    while let Some(record) = records.read()? {
        summary.add(&record)?;
        bar.set_position(summary.end.0 - info.oldest.0);
    }
    drop(bar);
    crate::dump::warn_of_torn_end(&records)?;
    let last = records.end_of_wal().map(|(end, _)| end).filter(|end| end.0 + PAGE_HEADER < summary.start.0);
    if let Some(end) = last.or(args.range.end.filter(|&end| end < summary.start)) {
        bail!(
            "there is nothing to summarize: the range starts at {}, but it or the WAL ends at {end}",
            summary.start
        );
    }
    // A file's name must not claim more than was read.
    match args.range.end {
        Some(end) if records.end_of_wal().is_none() => summary.end = end,
        Some(end) => warn(format_args!("the WAL ends at {}, before --end {end}", summary.end)),
        None => {}
    }
    Ok(summary)
}
