//! What an append puts in one record, for the appends that take any kind.

use super::encode::{MAX_SUB_HEADERS, Unplaced};
use super::message::MAX_LEAD;
use super::{Head, MESSAGE_HEAD, NewRecord, Scratch, Version, begin_message};
use crate::{Error, Result};

/// The prefix of the messages that [`Wal::append`](crate::Wal::append) writes.
pub const DEFAULT_PREFIX: &str = "walbuf";

/// What one record is to hold, borrowed from the caller.
///
/// A reference to bytes converts into a message with the prefix `walbuf`, as [`Wal::append`] writes,
/// and a reference to a [`NewRecord`] into that record. A segment switch is refused.
///
/// ```
/// use walbuf::{Content, NewRecord, Rmgr};
/// # let dir = tempfile::tempdir()?;
/// # let wal = walbuf::Wal::open(&dir)?;
/// wal.append_batch([
///     Content::from(b"plain bytes"),
///     Content::message("orders", b"42"),
///     Content::vectored("orders", &[b"key", b"value"]),
///     Content::from(&NewRecord::new(Rmgr(128), 0x10)),
/// ])?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// [`Wal::append`]: crate::Wal::append
#[derive(Clone, Copy, Debug)]
pub struct Content<'a>(Kind<'a>);

#[derive(Clone, Copy, Debug)]
enum Kind<'a> {
    /// Its payload is `first` and then each of `rest`.
    Message {
        prefix: &'a str,
        first: &'a [u8],
        rest: &'a [&'a [u8]],
    },
    Record(&'a NewRecord<'a>),
}

impl<'a> Content<'a> {
    /// A logical message with a prefix of your own, of up to 255 bytes.
    pub fn message(prefix: &'a str, payload: &'a [u8]) -> Self {
        Self(Kind::Message { prefix, first: payload, rest: &[] })
    }

    /// A logical message whose payload is `parts`, one after the other.
    pub fn vectored(prefix: &'a str, parts: &'a [&'a [u8]]) -> Self {
        Self(Kind::Message { prefix, first: &[], rest: parts })
    }

    /// Checks it against the format's rules, and builds the start of its body.
    pub(crate) fn encode(self, version: Version) -> Result<Encoded<'a>> {
        match self.0 {
            Kind::Message { prefix, first, rest } => {
                let mut lead = Scratch::new();
                let len = first.len() + rest.iter().map(|part| part.len()).sum::<usize>();
                begin_message(&mut lead, prefix, len)?;
                Ok(Encoded::Message { lead, first, rest })
            }
            Kind::Record(record) if record.head().is_switch() => {
                Err(Error::Invalid("a segment switch cannot be appended this way; use switch_segment".into()))
            }
            Kind::Record(record) => Ok(Encoded::Record { sub_headers: record.sub_headers(version)?, record }),
        }
    }
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Content<'a> {
    fn from(bytes: &'a T) -> Self {
        Self::message(DEFAULT_PREFIX, bytes.as_ref())
    }
}

impl<'a, 'b: 'a> From<&'a NewRecord<'b>> for Content<'a> {
    fn from(record: &'a NewRecord<'b>) -> Self {
        Self(Kind::Record(record))
    }
}

/// A [`Content`] with the headers that come first in its body.
#[allow(clippy::large_enum_variant, reason = "an append does not allocate")]
pub enum Encoded<'a> {
    Message { lead: Scratch<MAX_LEAD>, first: &'a [u8], rest: &'a [&'a [u8]] },
    Record { sub_headers: Scratch<MAX_SUB_HEADERS>, record: &'a NewRecord<'a> },
}

impl Encoded<'_> {
    /// The pieces of the record's body, in order.
    pub fn body(&self) -> impl Iterator<Item = &[u8]> + Clone {
        let (start, rest, record): ([&[u8]; 2], &[&[u8]], _) = match self {
            Self::Message { lead, first, rest } => ([lead.filled(), first], rest, None),
            Self::Record { sub_headers, record } => {
                ([sub_headers.filled(), &[]], &[], Some(record.payloads()))
            }
        };
        start.into_iter().chain(rest.iter().copied()).chain(record.into_iter().flatten())
    }

    pub fn head(&self) -> Head {
        match self {
            Self::Message { .. } => MESSAGE_HEAD,
            Self::Record { record, .. } => record.head(),
        }
    }

    /// Checks the record's length, and sums its body.
    pub fn measure(&self) -> Result<Unplaced> {
        self.head().measure(self.body())
    }
}
