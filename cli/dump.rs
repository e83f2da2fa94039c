//! `walbuf dump`.

use std::fmt::Write;
use std::io::IsTerminal;

use anyhow::Result;
use serde_json::{Value, json};
use walbuf::{Block, Flaw, Folder, Lsn, Record, Records};

use crate::Status;
use crate::args::{Range, Reading};
use crate::output::{self, Output, escape, warn};

/// List the records of PostgreSQL 13 to 18 WAL
///
/// Each line has a record's LSN, the previous record's, the resource manager and the length, and then
/// its block references or its logical message.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  walbuf dump samples/pg18 --start 0/900028 --end 0/903100")]
pub struct Args {
    #[command(flatten)]
    source: Reading,
    #[command(flatten)]
    range: Range,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    let folder = args.source.open()?;
    let (info, mut records) = (folder.info(), folder.records(args.range.bounds()?)?);
    // On a terminal the listing is its own sign of progress.
    let bar = (!std::io::stdout().is_terminal()).then(|| output::byte_progress(info.limit.0 - info.oldest.0));
    while let Some(record) = records.read()?.filter(|_| !out.is_closed()) {
        out.row(|| as_json(&record), || as_text(&record))?;
        bar.iter().for_each(|bar| bar.set_position(record.span.end.0 - info.oldest.0));
    }
    drop(bar);
    out.flush()?;
    warn_of_unusual_end(&folder, &records)?;
    Ok(Status::Fine)
}

/// Unwritten and recycled space are how WAL usually ends. Anything else deserves a word.
pub fn warn_of_unusual_end(folder: &Folder, records: &Records) -> Result<()> {
    let Some((lsn, flaw)) = records.end_of_wal() else { return Ok(()) };
    let timeline = folder.timeline_at(lsn);
    let is_usual = match flaw {
        Flaw::Length(0) | Flaw::Magic(0) | Flaw::PageAddress(_) | Flaw::MissingSegment => true,
        // A spare segment keeps the pages of the timeline that it was first written on.
        Flaw::Timeline(older) => older > 0 && Some(older) < timeline,
        _ => false,
    };
    let beyond = records.bytes_beyond_end()?;
    if beyond > 0 || !is_usual {
        warn(format_args!(
            "the WAL ends at {lsn}, where {flaw}, with {beyond} bytes written from there on: a torn write, damage, or a writer at work"
        ));
    } else if let (Some(parent), Some(timeline)) =
        (folder.timeline_at(Lsn(lsn.0.saturating_sub(1))), timeline)
        && parent != timeline
    {
        warn(format_args!(
            "timeline {timeline} starts at {lsn} and has no WAL here; --timeline {parent} reads the one that it left"
        ));
    }
    Ok(())
}

fn prev(record: &Record<'_>) -> Lsn {
    record.prev.map_or(Lsn(0), Lsn::from)
}

fn image(block: &Block<'_>) -> String {
    block
        .image
        .map_or("-".into(), |image| image.compression.map_or("plain".into(), |method| method.to_string()))
}

fn as_text(record: &Record<'_>) -> String {
    let mut text = format!("{} {} {} {}", record.span.start, prev(record), record.rmgr, record.bytes().len());
    for block in record.blocks() {
        let _ = write!(
            text,
            " [{} {} {} {} {}]",
            block.id,
            block.relation,
            block.fork,
            block.number,
            image(&block)
        );
    }
    if let Some(message) = record.message() {
        let _ = write!(text, " {}: {}", escape(message.prefix), escape(message.payload));
    }
    text
}

fn as_json(record: &Record<'_>) -> Value {
    let block = |block: Block<'_>| {
        let (rel, fork) = (block.relation.to_string(), block.fork.to_string());
        json!({ "id": block.id, "rel": rel, "fork": fork, "block": block.number, "image": image(&block) })
    };
    let mut row = json!({
        "lsn": record.span.start.to_string(),
        "prev": prev(record).to_string(),
        "end": record.span.end.to_string(),
        "rmgr": record.rmgr.to_string(),
        "info": record.info,
        "xid": record.xid,
        "len": record.bytes().len(),
        "blocks": record.blocks().map(block).collect::<Value>(),
    });
    if let Some(message) = record.message() {
        row["prefix"] = String::from_utf8_lossy(message.prefix).into();
        row["message"] = String::from_utf8_lossy(message.payload).into();
        if str::from_utf8(message.payload).is_err() {
            row["message_hex"] =
                message.payload.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into();
        }
    }
    row
}
