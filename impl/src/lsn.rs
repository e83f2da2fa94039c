//! Positions in the log.

use std::fmt;
use std::ops::{Bound, Range, RangeBounds, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};
use std::str::FromStr;

/// A byte position in the log, page headers included: PostgreSQL's `XLogRecPtr`.
///
/// ```
/// let lsn: walbuf::Lsn = "0/900028".parse()?;
/// assert_eq!(lsn, walbuf::Lsn(0x90_0028));
/// assert_eq!(lsn.to_string(), "0/00900028");
/// # Ok::<(), walbuf::ParseLsnError>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lsn(pub u64);

/// Where a record begins. At a page edge this lies after the page header.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StartLsn(pub u64);

/// Where a record, or a stretch of log, ends. At a page edge this lies before the page header.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # let wal = walbuf::Wal::open(&dir)?;
/// let span = wal.append(b"hello")?;
/// wal.flush(span.end)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// The start of the next record can lie beyond the end of the log, so it cannot be flushed:
///
/// ```compile_fail,E0308
/// # let dir = tempfile::tempdir()?;
/// # let wal = walbuf::Wal::open(&dir)?;
/// let span = wal.append(b"hello")?;
/// wal.flush(span.start)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EndLsn(pub u64);

/// The place of one record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    /// The record's first byte, which is its name in listings.
    pub start: StartLsn,
    /// Just past the record's padding. Flush up to here to make the record durable.
    pub end: EndLsn,
}

/// Text that is not an LSN.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("an LSN is two hexadecimal numbers of up to 8 digits around a slash, such as 0/00900028")]
#[non_exhaustive]
pub struct ParseLsnError;

impl FromStr for Lsn {
    type Err = ParseLsnError;

    fn from_str(text: &str) -> Result<Self, ParseLsnError> {
        let (high, low) = text.trim().split_once('/').ok_or(ParseLsnError)?;
        let high = parse_hex(high).ok_or(ParseLsnError)?;
        let low = parse_hex(low).ok_or(ParseLsnError)?;
        Ok(Self(u64::from(high) << 32 | u64::from(low)))
    }
}

/// One to eight hexadecimal digits in either case, with no sign.
pub(crate) fn parse_hex(digits: &str) -> Option<u32> {
    let plain = digits.len() <= 8 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    if plain { u32::from_str_radix(digits, 16).ok() } else { None }
}

impl StartLsn {
    /// The plain position, which compares with that of an [`EndLsn`].
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// let span = wal.append(b"hello")?;
    /// assert!(span.start.lsn() < span.end.lsn());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub const fn lsn(self) -> Lsn {
        Lsn(self.0)
    }
}

impl EndLsn {
    /// The plain position, which compares with that of a [`StartLsn`].
    pub const fn lsn(self) -> Lsn {
        Lsn(self.0)
    }
}

// There is no `PartialEq` between the three types. With one, `assert_eq!(reader.position(),
// span.end.into())` and `assert_eq!(ends, [])` could not infer their right-hand sides.

impl From<StartLsn> for Lsn {
    fn from(start: StartLsn) -> Self {
        Self(start.0)
    }
}

impl From<EndLsn> for Lsn {
    fn from(end: EndLsn) -> Self {
        Self(end.0)
    }
}

/// A range of positions: any [`RangeBounds<Lsn>`], or one of Rust's ranges over [`StartLsn`] or [`EndLsn`].
/// So `..`, `Lsn(0)..`, `span.end..` and `first.start..=last.start` all are one. It is sealed.
pub trait LsnRange: sealed::Bounds {}

impl<R: sealed::Bounds> LsnRange for R {}

mod sealed {
    use std::ops::Bound;

    pub trait Bounds {
        /// The start and the end.
        fn lsn_bounds(&self) -> (Bound<super::Lsn>, Bound<super::Lsn>);
    }
}

impl<R: RangeBounds<Lsn>> sealed::Bounds for R {
    fn lsn_bounds(&self) -> (Bound<Lsn>, Bound<Lsn>) {
        (self.start_bound().cloned(), self.end_bound().cloned())
    }
}

macro_rules! ranges_over {
    ($position:ty: $($range:ident),*) => {$(
        impl sealed::Bounds for $range<$position> {
            fn lsn_bounds(&self) -> (Bound<Lsn>, Bound<Lsn>) {
                (self.start_bound().map(|at| at.lsn()), self.end_bound().map(|at| at.lsn()))
            }
        }
    )*};
}

ranges_over!(StartLsn: Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive);
ranges_over!(EndLsn: Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive);

macro_rules! print_as_lsn {
    ($($kind:ty),*) => {$(
        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:X}/{:08X}", self.0 >> 32, self.0 as u32)
            }
        }

        impl fmt::Debug for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )*};
}

print_as_lsn!(Lsn, StartLsn, EndLsn);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_either_case_padded_or_not() {
        for text in ["A/00C0FDA0", "a/c0fda0", "0000000A/C0FDA0", " A/C0FDA0\r\n"] {
            assert_eq!(text.parse(), Ok(Lsn(0xA_00C0_FDA0)), "{text:?}");
        }
    }

    #[test]
    fn refuses_other_text() {
        for text in ["", "/", "0/", "12", "0/+1", "0/0x10", "0/123456789", "0/1/2", "0/é"] {
            assert_eq!(text.parse::<Lsn>(), Err(ParseLsnError), "{text:?}");
        }
    }
}
