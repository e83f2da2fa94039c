//! Showing users' bytes as text that a terminal only displays. Nothing here copies its input, which
//! may be a message of a gigabyte.

use std::fmt::{self, Display, Formatter};
use std::io;

/// Bytes as one line, with `\n`, `\u{1b}` or `\xff` for what is not plain text.
pub struct Escaped<'a> {
    bytes: &'a [u8],
    doubles_backslashes: bool,
}

impl<'a> Escaped<'a> {
    /// The text maps back to the bytes.
    pub fn exact(bytes: &'a [u8]) -> Self {
        Self { bytes, doubles_backslashes: true }
    }

    /// Backslashes stay as they are, for a sentence that may quote escapes itself.
    pub fn sentence(text: &'a str) -> Self {
        Self { bytes: text.as_bytes(), doubles_backslashes: false }
    }
}

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_escaped =
            |character| acts_on_terminal(character) || (character == '\\' && self.doubles_backslashes);
        for chunk in self.bytes.utf8_chunks() {
            let text = chunk.valid();
            let mut done = 0;
            for (at, character) in text.match_indices(is_escaped) {
                write!(f, "{}{}", &text[done..at], character.escape_default())?;
                done = at + character.len();
            }
            f.write_str(&text[done..])?;
            for byte in chunk.invalid() {
                write!(f, "\\x{byte:02x}")?;
            }
        }
        Ok(())
    }
}

/// Compact JSON that also escapes what acts on a terminal. JSON itself asks that only of the first 32
/// control characters.
pub struct TerminalSafeJson;

impl serde_json::ser::Formatter for TerminalSafeJson {
    fn write_string_fragment<W: ?Sized + io::Write>(&mut self, writer: &mut W, text: &str) -> io::Result<()> {
        let mut done = 0;
        for (at, character) in text.char_indices() {
            if acts_on_terminal(character) {
                write!(writer, "{}\\u{:04x}", &text[done..at], u32::from(character))?;
                done = at + character.len_utf8();
            }
        }
        writer.write_all(&text.as_bytes()[done..])
    }
}

/// Control characters, line separators, and the marks that reorder bidirectional text.
fn acts_on_terminal(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaping_leaves_no_control_character() {
        assert_eq!(Escaped::exact(b"a\tb\x1b[31m\r\n\\\xff").to_string(), r"a\tb\u{1b}[31m\r\n\\\xff");
        assert_eq!(Escaped::sentence("grüß \\ \u{9b}\u{202e}").to_string(), r"grüß \ \u{9b}\u{202e}");
    }
}
