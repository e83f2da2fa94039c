//! Logical messages: the records of `pg_logical_emit_message`.

use super::encode::announce_main_data;
use super::{Fields, Head, Record, Rmgr, Scratch};
use crate::{Error, Result, Span};

/// `xl_logical_message` up to its prefix.
const FIXED_FIELDS: usize = 24;
const MAX_PREFIX: usize = 255;
/// The most that [`begin_message`] writes.
pub const MAX_MESSAGE_LEAD: usize = 5 + FIXED_FIELDS + MAX_PREFIX + 1;

/// A logical message: opaque bytes under a prefix that says whose they are.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # let wal = walbuf::Wal::open(&dir)?;
/// let span = wal.append_message("orders", b"42")?;
/// wal.flush(span.end)?;
/// let mut reader = wal.reader(span.start)?;
/// let message = reader.read()?.unwrap().message().unwrap();
/// assert_eq!((message.prefix, message.payload), (&b"orders"[..], &b"42"[..]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message<'a> {
    /// Where its record lies.
    pub span: Span,
    /// The database it was sent in. walbuf writes 0.
    pub database: u32,
    /// Whether it counts only if its transaction commits. walbuf writes `false`.
    pub transactional: bool,
    /// The prefix, in the writer's encoding.
    pub prefix: &'a [u8],
    /// The content.
    pub payload: &'a [u8],
}

impl<'a> Message<'a> {
    #[inline]
    pub(super) fn parse(record: &Record<'a>) -> Option<Self> {
        if record.rmgr != Rmgr::LOGICAL_MESSAGE || record.info & 0xF0 != 0 {
            return None;
        }
        let mut fields = Fields::new(record.main_data);
        let database = fields.u32()?;
        let transactional = fields.u8()? != 0;
        let _padding = fields.bytes(3)?;
        let prefix_len = usize::try_from(fields.u64()?).ok()?;
        let payload_len = usize::try_from(fields.u64()?).ok()?;
        let prefix = fields.bytes(prefix_len)?.strip_suffix(&[0])?;
        Some(Self { span: record.span, database, transactional, prefix, payload: fields.bytes(payload_len)? })
    }
}

/// The header fields of the messages that walbuf writes.
pub const MESSAGE_HEAD: Head = Head { rmgr: Rmgr::LOGICAL_MESSAGE, info: 0, xid: 0 };

/// Writes a message's body up to its payload.
#[inline(always)]
pub fn begin_message<const N: usize>(body: &mut Scratch<N>, prefix: &str, payload_len: usize) -> Result<()> {
    const { assert!(N >= MAX_MESSAGE_LEAD) };
    if prefix.len() > MAX_PREFIX || prefix.bytes().any(|byte| byte == 0) {
        return Err(Error::Invalid(format!(
            "a message's prefix must have at most {MAX_PREFIX} bytes and no NUL"
        )));
    }
    let prefix_len = prefix.len() + 1;
    announce_main_data(body, FIXED_FIELDS + prefix_len + payload_len);
    // No database, not transactional, and padding.
    body.push(&[0; 8]);
    body.push(&(prefix_len as u64).to_le_bytes()).push(&(payload_len as u64).to_le_bytes());
    body.push(prefix.as_bytes()).push(&[0]);
    Ok(())
}
