//! What an append puts in one record, for the appends that take any kind.

use super::encode::{MAX_SUB_HEADERS, Unplaced};
use super::{MESSAGE_HEAD, NewRecord, Scratch, Version, begin_message};
use crate::{Error, Result};

/// The prefix of the messages that [`Wal::append`](crate::Wal::append) writes.
pub const DEFAULT_PREFIX: &str = "walbuf";

/// Room for the headers that come first in any record's body.
pub type Lead = Scratch<MAX_SUB_HEADERS>;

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
    Message { prefix: &'a str, payload: &'a [u8] },
    Vectored { prefix: &'a str, parts: &'a [&'a [u8]] },
    Record(&'a NewRecord<'a>),
}

impl<'a> Content<'a> {
    /// A logical message with a prefix of your own, of up to 255 bytes.
    pub fn message(prefix: &'a str, payload: &'a [u8]) -> Self {
        Self(Kind::Message { prefix, payload })
    }

    /// A logical message whose payload is `parts`, one after the other.
    pub fn vectored(prefix: &'a str, parts: &'a [&'a [u8]]) -> Self {
        Self(Kind::Vectored { prefix, parts })
    }

    /// Checks it against the format's rules, and builds its *lead*: the headers that come first in its body.
    #[inline(always)]
    pub(crate) fn encode(self, version: Version, lead: &mut Lead) -> Result<Unplaced> {
        lead.clear();
        match self.0 {
            Kind::Message { prefix, payload } => {
                begin_message(lead, prefix, payload.len())?;
                MESSAGE_HEAD.measure(lead.filled(), std::iter::once(payload))
            }
            Kind::Vectored { prefix, parts } => {
                begin_message(lead, prefix, parts.iter().map(|part| part.len()).sum())?;
                MESSAGE_HEAD.measure(lead.filled(), parts.iter().copied())
            }
            Kind::Record(record) if record.head().is_switch() => {
                Err(Error::Invalid("a segment switch cannot be appended this way; use switch_segment".into()))
            }
            Kind::Record(record) => {
                *lead = record.sub_headers(version)?;
                record.head().measure(lead.filled(), record.payloads())
            }
        }
    }

    /// Gives `put` each piece of the body that follows the lead, in order.
    #[inline(always)]
    pub(crate) fn put_payloads(self, mut put: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        match self.0 {
            Kind::Message { payload, .. } => put(payload),
            Kind::Vectored { parts, .. } => parts.iter().copied().try_for_each(put),
            Kind::Record(record) => record.payloads().try_for_each(put),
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
