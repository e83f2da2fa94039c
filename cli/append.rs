//! `walbuf append`.

use std::io::{self, BufRead, BufReader, Read, StdinLock};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use walbuf::{MAX_RECORD_LEN, Options, Span, Version, Wal};

use crate::Status;
use crate::args::Writing;
use crate::output::Output;

/// The size of one read of standard input.
const READ_LEN: usize = 256 << 10;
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
    /// The PostgreSQL version whose format a new log gets, from 13 to 19 [default: 18]
    #[arg(long, value_name = "N", value_parser = parse_version)]
    pg_version: Option<Version>,
    /// The messages' prefix
    #[arg(long, default_value = "walbuf")]
    prefix: String,
    #[command(flatten)]
    writing: Writing,
}

fn parse_version(text: &str) -> Result<Version> {
    let major: u32 = text.parse().ok().context("give a major version from 13 to 19")?;
    Ok(Version::try_from(major)?)
}

impl Args {
    pub fn open(&self) -> Result<Wal> {
        let mut options = Options::new();
        if let Some(version) = self.pg_version {
            options = options.version(version);
        }
        self.writing.open(options, &self.dir)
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
    let mut lines = Lines::new();
    let mut pending = Vec::new();
    loop {
        let appended = match lines.read() {
            Ok(None) => return acknowledge(wal, &mut pending, out),
            Ok(Some(message)) => wal.append_message(&args.prefix, message).map_err(anyhow::Error::from),
            Err(error) => Err(error),
        };
        match appended {
            Ok(span) => pending.push(span),
            Err(error) => {
                // The lines before a bad one are still made durable and acknowledged.
                acknowledge(wal, &mut pending, out)?;
                return Err(error.context(format!("line {}", lines.number)));
            }
        }
        if !lines.has_next_ready() {
            acknowledge(wal, &mut pending, out)?;
        }
    }
}

/// Standard input, line by line.
struct Lines {
    input: BufReader<StdinLock<'static>>,
    /// The last line, with its ending.
    line: Vec<u8>,
    /// Its number, from 1 on.
    number: u64,
}

impl Lines {
    fn new() -> Self {
        Self { input: BufReader::with_capacity(READ_LEN, io::stdin().lock()), line: Vec::new(), number: 0 }
    }

    /// Whether a whole line can be read without waiting.
    fn has_next_ready(&self) -> bool {
        self.input.buffer().contains(&b'\n')
    }

    /// The next line without its ending, or `None` at the end of the input.
    fn read(&mut self) -> Result<Option<&[u8]>> {
        self.number += 1;
        self.fill_line()?;
        let mut line = &self.line[..];
        if self.number == 1 {
            if self.is_utf16() {
                bail!("the input is UTF-16; convert it first, for example with iconv -f UTF-16 -t UTF-8");
            }
            line = line.strip_prefix(UTF8_MARK).unwrap_or(line);
        }
        if line.is_empty() {
            return Ok(None);
        }
        Ok(Some(line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line)))
    }

    /// Memory is reserved before each read, as `read_until` would abort the program for lack of it.
    fn fill_line(&mut self) -> Result<()> {
        self.line.clear();
        self.line.shrink_to(2 * READ_LEN);
        loop {
            let len = self.line.len();
            ensure!(self.line.try_reserve(READ_LEN).is_ok(), "no memory for more than {len} bytes of it");
            let mut piece = (&mut self.input).take(READ_LEN as u64);
            let read = piece.read_until(b'\n', &mut self.line).context("cannot read standard input")?;
            ensure!(self.line.len() < MAX_RECORD_LEN, "it is longer than a record can be (1020MB)");
            if read < READ_LEN || self.line.ends_with(b"\n") {
                return Ok(());
            }
        }
    }

    /// Split at single bytes, UTF-16 would turn into nonsense. It has a NUL beside its newline or in its
    /// first character, which other binary lines that start like its byte-order mark do not.
    fn is_utf16(&self) -> bool {
        if !UTF16_MARKS.iter().any(|mark| self.line.starts_with(mark)) {
            return false;
        }
        let first_character = &self.line[2..self.line.len().min(4)];
        let last_character = &self.line[self.line.len() - 2..];
        first_character.contains(&0) || last_character.contains(&0) || self.input.buffer().starts_with(&[0])
    }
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
