//! Results on standard output, and progress and warnings on standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::Value;

use crate::escape::{Escaped, TerminalSafeJson};

/// Standard output. A closed pipe is no error: later lines are dropped, and the exit status stands.
pub struct Output {
    json: bool,
    stream: BufWriter<Stdout>,
    closed: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json, stream: BufWriter::with_capacity(64 << 10, io::stdout()), closed: false }
    }

    /// Prints one result, in the form that was asked for.
    pub fn row<T: Display>(&mut self, json: impl FnOnce() -> Value, text: impl FnOnce() -> T) -> Result<()> {
        self.streamed_row(json, text)
    }

    /// As [`Self::row`], for a result that is too large to be built in memory as a JSON value.
    pub fn streamed_row<J: Serialize, T: Display>(
        &mut self,
        json: impl FnOnce() -> J,
        text: impl FnOnce() -> T,
    ) -> Result<()> {
        if !self.json {
            return self.line(text());
        }
        let mut serializer = serde_json::Serializer::with_formatter(&mut self.stream, TerminalSafeJson);
        let written = json().serialize(&mut serializer).map_err(io::Error::from);
        self.check(written)?;
        self.line("")
    }

    /// Prints a result that text output has in another form.
    pub fn json_only(&mut self, row: Value) -> Result<()> {
        if self.json { self.row(|| row, || "") } else { Ok(()) }
    }

    /// Prints a heading or a remark, which JSON output leaves out.
    pub fn text(&mut self, text: impl Display) -> Result<()> {
        if self.json { Ok(()) } else { self.line(text) }
    }

    pub fn flush(&mut self) -> Result<()> {
        // With nothing to write, do not wait for the lock of a thread that is stuck on a full pipe.
        let flushed = if self.stream.buffer().is_empty() { Ok(()) } else { self.stream.flush() };
        self.check(flushed)
    }

    /// Whether nobody reads the output any more.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    fn line(&mut self, line: impl Display) -> Result<()> {
        let written = writeln!(self.stream, "{line}");
        self.check(written)
    }

    fn check(&mut self, result: io::Result<()>) -> Result<()> {
        if result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            self.closed = true;
        }
        if self.closed { Ok(()) } else { result.context("cannot write to standard output") }
    }
}

/// Prints to standard error. File names may hold anything, so control characters are escaped.
pub fn warn(message: impl Display) {
    let _ = writeln!(io::stderr(), "walbuf: {}", Escaped::sentence(&message.to_string()));
}

/// Bytes as one line of text that a terminal only displays, and that maps back to them.
pub fn escape(bytes: &[u8]) -> String {
    Escaped::exact(bytes).to_string()
}

/// A bar that counts `len` things. It shows only on a terminal.
pub fn progress(len: usize, things: &str) -> ProgressBar {
    bar(len as u64, &format!("{{elapsed}} {{wide_bar}} {{pos}}/{{len}} {things}"))
}

/// A bar that counts bytes. It shows only on a terminal.
pub fn byte_progress(len: u64) -> ProgressBar {
    bar(len, "{elapsed} {wide_bar} {bytes}/{total_bytes}")
}

fn bar(len: u64, template: &str) -> ProgressBar {
    if !io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template(template).expect("a valid template");
    let bar = ProgressBar::new(len).with_style(style).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(250));
    bar
}
