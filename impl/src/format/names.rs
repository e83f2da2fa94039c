//! File names, and timeline history files.

use std::fmt;

use crate::Lsn;
use crate::lsn::parse_hex;

/// The three fields of a segment file's name. Its position also depends on the segment size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SegmentName {
    pub timeline: u32,
    high: u32,
    low: u32,
}

impl SegmentName {
    pub fn new(timeline: u32, number: u64, segment_size: u64) -> Self {
        let per_high = (1 << 32) / segment_size;
        Self { timeline, high: (number / per_high) as u32, low: (number % per_high) as u32 }
    }

    /// Splits a file name into 24 hexadecimal digits of either case, and what follows them.
    pub fn parse(name: &str) -> Option<(Self, &str)> {
        let field = |index: usize| parse_hex(name.get(index * 8..index * 8 + 8)?);
        Some((Self { timeline: field(0)?, high: field(1)?, low: field(2)? }, &name[24..]))
    }

    /// Whether its position is before that of `other`, whatever their timelines.
    pub fn lies_before(self, other: Self) -> bool {
        (self.high, self.low) < (other.high, other.low)
    }

    /// The segment's number, if the name is possible with this segment size.
    pub fn number(self, segment_size: u64) -> Option<u64> {
        let per_high = (1 << 32) / segment_size;
        // The last 4 GiB are left out, so that no position overflows.
        (u64::from(self.low) < per_high && self.high < u32::MAX)
            .then(|| u64::from(self.high) * per_high + u64::from(self.low))
    }
}

impl fmt::Display for SegmentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08X}{:08X}{:08X}", self.timeline, self.high, self.low)
    }
}

pub fn history_name(timeline: u32) -> String {
    format!("{timeline:08X}.history")
}

/// Splits the name of a history file, in either case, into its timeline and what follows `.history`.
pub fn parse_history_name(name: &str) -> Option<(u32, &str)> {
    let (digits, rest) = name.split_at_checked(8)?;
    let (kind, suffix) = rest.split_at_checked(".history".len())?;
    if kind.eq_ignore_ascii_case(".history") { Some((parse_hex(digits)?, suffix)) } else { None }
}

/// One line of a history file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ancestor {
    pub timeline: u32,
    /// Where the next timeline begins.
    pub left_at: Lsn,
}

/// The ancestors in the history file of `timeline`, oldest first. The error is the number of the
/// first bad line.
pub fn parse_history(text: &str, timeline: u32) -> Result<Vec<Ancestor>, usize> {
    let mut ancestors = Vec::new();
    let mut lowest = 0;
    for (index, line) in text.trim_start_matches('\u{FEFF}').lines().enumerate() {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        match parse_ancestor(line) {
            Some(ancestor) if (lowest..timeline).contains(&ancestor.timeline) => {
                lowest = ancestor.timeline + 1;
                ancestors.push(ancestor);
            }
            _ => return Err(index + 1),
        }
    }
    Ok(ancestors)
}

fn parse_ancestor(line: &str) -> Option<Ancestor> {
    let mut words = line.split_whitespace();
    Some(Ancestor { timeline: words.next()?.parse().ok()?, left_at: words.next()?.parse().ok()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_carry_over_at_four_gibibytes() {
        let name = SegmentName::new(2, 257, 16 << 20);
        assert_eq!(name.to_string(), "000000020000000100000001");
        assert_eq!(SegmentName::parse("000000020000000100000001.partial"), Some((name, ".partial")));
        assert_eq!(name.number(16 << 20), Some(257));
        assert_eq!(name.number(1 << 20), Some(4097));
        assert_eq!(SegmentName::new(1, 300, 1 << 20).number(16 << 20), None);
    }

    #[test]
    fn history_skips_comments_and_names_the_bad_line() {
        let text = "1\t0/3000158\tno recovery target specified\r\n\n# note\n2\t0/5000000\tbefore 2026\n";
        let ancestor = |timeline, left_at| Ancestor { timeline, left_at: Lsn(left_at) };
        assert_eq!(parse_history(text, 3), Ok(vec![ancestor(1, 0x300_0158), ancestor(2, 0x500_0000)]));
        assert_eq!(parse_history(text, 2), Err(4));
        assert_eq!(parse_history("1 soon", 2), Err(1));
    }
}
