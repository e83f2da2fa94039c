//! Results on standard output, and progress and warnings on standard error.

use std::fmt::{Display, Write as _};
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;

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
        if self.json { self.line(escape_json(&json())) } else { self.line(text()) }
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
        self.closed |= result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
        if self.closed { Ok(()) } else { result.context("cannot write to standard output") }
    }
}

/// Prints to standard error. File names may hold anything, so control characters are escaped.
pub fn warn(message: impl Display) {
    let _ = writeln!(io::stderr(), "walbuf: {}", escape_with(message.to_string().as_bytes(), false));
}

/// Bytes as one line of text that a terminal only displays, and that maps back to them.
pub fn escape(bytes: &[u8]) -> String {
    escape_with(bytes, true)
}

fn escape_with(bytes: &[u8], backslashes: bool) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if acts_on_terminal(character) || (character == '\\' && backslashes) {
                text.extend(character.escape_default());
            } else {
                text.push(character);
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}

/// Control characters, line separators, and the marks that reorder bidirectional text.
fn acts_on_terminal(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// JSON itself escapes only the first 32 control characters.
fn escape_json(value: &Value) -> String {
    let json = value.to_string();
    let mut text = String::with_capacity(json.len());
    for character in json.chars() {
        if acts_on_terminal(character) {
            let _ = write!(text, "\\u{:04x}", u32::from(character));
        } else {
            text.push(character);
        }
    }
    text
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

#[cfg(test)]
mod tests {
    use super::escape;

    #[test]
    fn escaping_leaves_no_control_character() {
        assert_eq!(escape(b"a\tb\x1b[31m\r\n\\\xff"), r"a\tb\u{1b}[31m\r\n\\\xff");
        assert_eq!(escape("grüß \u{9b}\u{202e}".as_bytes()), r"grüß \u{9b}\u{202e}");
    }
}
