//! `walbuf dump`.

use std::fmt::{self, Display, Formatter};
use std::io::IsTerminal;

use anyhow::Result;
use bstr::BStr;
use indicatif::ProgressBar;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};
use walbuf::{Block, Flaw, Folder, Lsn, Record, Records};

use crate::Status;
use crate::args::{Range, Reading};
use crate::escape::Escaped;
use crate::output::{self, Output, warn};

/// List the records of PostgreSQL 13 to 19 WAL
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
    /// Go on as the log grows, until --end or an interrupt
    ///
    /// In a walbuf log this lists only records that are known to be durable. In PostgreSQL's WAL it
    /// lists whatever the files hold, and follows a promotion unless --timeline is given.
    #[arg(long, short)]
    follow: bool,
    /// With --follow on a walbuf log, list each record once it is written, durable or not
    #[arg(long, requires = "follow")]
    beyond_durable: bool,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    let folder = args.source.open()?;
    if args.follow {
        return follow(args, &folder, out);
    }
    let info = folder.info();
    let mut records = folder.records(args.range.bounds(&folder)?)?;
    // On a terminal the listing is its own sign of progress.
    let bar = if std::io::stdout().is_terminal() {
        ProgressBar::hidden()
    } else {
        output::byte_progress(info.limit.0 - info.oldest.0)
    };
    while !out.is_closed()
        && let Some(record) = records.read()?
    {
        out.streamed_row(|| Row { record }, || Row { record })?;
        bar.set_position(record.span.end.0 - info.oldest.0);
    }
    drop(bar);
    out.flush()?;
    warn_of_unusual_end(&folder, &records)?;
    Ok(Status::Fine)
}

fn follow(args: &Args, folder: &Folder, out: &mut Output) -> Result<Status> {
    let mut follower = folder.follow(args.range.bounds(folder)?)?;
    if args.beyond_durable {
        follower = follower.beyond_durable();
    }
    while !out.is_closed() && !follower.is_finished() {
        if let Some(record) = follower.try_read()? {
            out.streamed_row(|| Row { record }, || Row { record })?;
            continue;
        }
        // Whoever reads the output gets all of it before the wait.
        out.flush()?;
        if !out.is_closed()
            && let Some(record) = follower.read()?
        {
            out.streamed_row(|| Row { record }, || Row { record })?;
        }
    }
    out.flush()?;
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

/// A record's line, as text or as JSON. A message goes out piece by piece, and is never copied.
struct Row<'a> {
    record: Record<'a>,
}

impl Row<'_> {
    fn prev(&self) -> Lsn {
        self.record.prev.map_or(Lsn(0), Lsn::from)
    }
}

fn image_kind(block: &Block<'_>) -> String {
    let Some(image) = block.image else { return "-".into() };
    match image.compression {
        Some(method) => method.to_string(),
        None => "plain".into(),
    }
}

impl Display for Row<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let record = &self.record;
        write!(f, "{} {} {} {}", record.span.start, self.prev(), record.rmgr, record.bytes().len())?;
        for block in record.blocks() {
            let Block { id, relation, fork, number, .. } = block;
            write!(f, " [{id} {relation} {fork} {number} {}]", image_kind(&block))?;
        }
        if let Some(message) = record.message() {
            write!(f, " {}: {}", Escaped::exact(message.prefix), Escaped::exact(message.payload))?;
        }
        Ok(())
    }
}

impl Serialize for Row<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let record = &self.record;
        let blocks: Value = record.blocks().map(|block| block_as_json(&block)).collect();
        // Serializing `format_args!` streams it as one string.
        let mut row = serializer.serialize_map(None)?;
        row.serialize_entry("lsn", &format_args!("{}", record.span.start))?;
        row.serialize_entry("prev", &format_args!("{}", self.prev()))?;
        row.serialize_entry("end", &format_args!("{}", record.span.end))?;
        row.serialize_entry("rmgr", &format_args!("{}", record.rmgr))?;
        row.serialize_entry("info", &record.info)?;
        row.serialize_entry("xid", &record.xid)?;
        row.serialize_entry("len", &record.bytes().len())?;
        row.serialize_entry("blocks", &blocks)?;
        if let Some(message) = record.message() {
            row.serialize_entry("prefix", &format_args!("{}", BStr::new(message.prefix)))?;
            row.serialize_entry("message", &format_args!("{}", BStr::new(message.payload)))?;
            if str::from_utf8(message.payload).is_err() {
                row.serialize_entry("message_hex", &format_args!("{}", const_hex::display(message.payload)))?;
            }
        }
        row.end()
    }
}

fn block_as_json(block: &Block<'_>) -> Value {
    json!({
        "id": block.id,
        "rel": block.relation.to_string(),
        "fork": block.fork.to_string(),
        "block": block.number,
        "image": image_kind(block),
    })
}
