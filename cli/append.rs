//! `walbuf append`.

use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use walbuf::{MAX_RECORD_LEN, Options, Span, Version, Wal};

use crate::Status;
use crate::args::Writing;
use crate::output::Output;

const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";
const UTF16_MARKS: [&[u8]; 2] = [b"\xFF\xFE", b"\xFE\xFF"];

/// Append each line of standard input as a logical message, and print its LSN once it is durable
///
/// The line's ending, LF or CRLF, is dropped, and so is a UTF-8 byte-order mark at the start. All other
/// bytes are kept as they are, and an empty line is an empty message.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo hello | walbuf append log")]
pub struct Args {
    /// The log's folder, which is created or recovered
    dir: PathBuf,
    /// The PostgreSQL version whose format a new log gets, from 13 to 18 [default: 18]
    #[arg(long, value_name = "N", value_parser = parse_version)]
    pg_version: Option<Version>,
    /// The messages' prefix
    #[arg(long, default_value = "walbuf")]
    prefix: String,
    #[command(flatten)]
    writing: Writing,
}

fn parse_version(text: &str) -> Result<Version> {
    Ok(text.parse::<u32>().ok().context("give a major version from 13 to 18")?.try_into()?)
}

impl Args {
    pub fn open(&self) -> Result<Wal> {
        self.writing.open(self.pg_version.into_iter().fold(Options::new(), Options::version), &self.dir)
    }
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    let wal = args.open()?;
    append_input(args, &wal, out)?;
    wal.close()?;
    Ok(Status::Fine)
}

/// Appends standard input to its end. Lines that arrive together share one flush.
pub fn append_input(args: &Args, wal: &Wal, out: &mut Output) -> Result<()> {
    let mut input = BufReader::with_capacity(256 << 10, io::stdin().lock());
    let (mut line, mut pending) = (Vec::new(), Vec::new());
    for number in 1_u64.. {
        let appended = read_line(&mut input, &mut line, number == 1).and_then(|message| {
            Ok(message.map(|message| wal.append_message(&args.prefix, message)).transpose()?)
        });
        pending.extend(appended.iter().flatten());
        // The lines before a bad one are still made durable and acknowledged.
        if !matches!(appended, Ok(Some(_))) || !input.buffer().contains(&b'\n') {
            acknowledge(wal, &mut pending, out)?;
        }
        if appended.with_context(|| format!("line {number}"))?.is_none() {
            break;
        }
    }
    Ok(())
}

fn read_line<'a>(
    input: &mut BufReader<impl Read>,
    line: &'a mut Vec<u8>,
    first: bool,
) -> Result<Option<&'a [u8]>> {
    line.clear();
    input.take(MAX_RECORD_LEN as u64).read_until(b'\n', line).context("cannot read standard input")?;
    ensure!(line.len() < MAX_RECORD_LEN, "it is longer than a record can be (1020MB)");
    // Split at single bytes, UTF-16 would turn into nonsense. Other binary lines have no NUL next
    // to their newline or their first character.
    let beside = line.iter().skip(2).take(2).chain(line.iter().rev().take(2)).chain(input.buffer().first());
    if first
        && UTF16_MARKS.iter().any(|mark| line.starts_with(mark))
        && beside.into_iter().any(|&byte| byte == 0)
    {
        bail!("the input is UTF-16; convert it first, for example with iconv -f UTF-16 -t UTF-8");
    }
    let line = line.strip_prefix(UTF8_MARK).filter(|_| first).unwrap_or(line);
    let message = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
    Ok((!line.is_empty()).then_some(message))
}

fn acknowledge(wal: &Wal, pending: &mut Vec<Span>, out: &mut Output) -> Result<()> {
    if let Some(last) = pending.last() {
        wal.flush(last.end)?;
    }
    for Span { start, end } in pending.drain(..) {
        out.row(|| json!({ "lsn": start.to_string(), "end": end.to_string() }), || start)?;
        // One write a line, so that a kill never leaves half an LSN behind.
        out.flush()?;
    }
    Ok(())
}
