//! File names, and timeline history files.

use std::fmt;

use crate::Lsn;
use crate::lsn::parse_hex;

/// The three fields of a segment file's name. Its position also depends on the segment size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

/// The ancestors in a history file, oldest first, each with the position where it was left.
/// The error is the number of the first bad line.
pub fn parse_history(text: &str, timeline: u32) -> Result<Vec<(u32, Lsn)>, usize> {
    let mut ancestors: Vec<(u32, Lsn)> = Vec::new();
    for (index, line) in text.trim_start_matches('\u{FEFF}').lines().enumerate() {
        let mut fields = line.split_whitespace();
        let Some(first) = fields.next().filter(|first| !first.starts_with('#')) else { continue };
        let entry = first.parse().ok().zip(fields.next().and_then(|lsn| lsn.parse().ok()));
        let in_order =
            |&(id, _): &(u32, Lsn)| id < timeline && ancestors.last().is_none_or(|last| last.0 < id);
        ancestors.push(entry.filter(in_order).ok_or(index + 1)?);
    }
    Ok(ancestors)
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
        assert_eq!(parse_history(text, 3), Ok(vec![(1, Lsn(0x300_0158)), (2, Lsn(0x500_0000))]));
        assert_eq!(parse_history(text, 2), Err(4));
        assert_eq!(parse_history("1 soon", 2), Err(1));
    }
}
