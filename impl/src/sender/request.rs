//! What a replication client sends. Every length is checked before anything is allocated.

use std::io::{self, Read};

use crate::Lsn;

/// The longest message, which is also PostgreSQL's limit for a startup packet.
const MAX_MESSAGE: u32 = 10_000;
const CANCEL_REQUEST: u32 = 80_877_102;
const SSL_REQUEST: u32 = 80_877_103;
const GSS_REQUEST: u32 = 80_877_104;

/// An error for the client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The SQLSTATE.
    pub code: &'static str,
    /// The cause.
    pub message: String,
}

impl Refusal {
    pub(super) fn unsupported(message: impl Into<String>) -> Self {
        Self { code: "0A000", message: message.into() }
    }

    pub(super) fn violation(message: impl Into<String>) -> Self {
        Self { code: "08P01", message: message.into() }
    }
}

/// Why a connection ends.
#[derive(Debug, PartialEq, Eq)]
pub enum Hangup {
    /// The client has left.
    Gone,
    /// The client has been silent or stalled for too long.
    TimedOut,
    /// The client is told why.
    Fatal(Refusal),
}

impl From<io::Error> for Hangup {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => Self::TimedOut,
            _ => Self::Gone,
        }
    }
}

impl From<Refusal> for Hangup {
    fn from(refusal: Refusal) -> Self {
        Self::Fatal(refusal)
    }
}

/// A connection's first message.
#[derive(Debug, PartialEq, Eq)]
pub enum Startup {
    /// It asks for encryption, and will start again once that is declined.
    Encryption,
    /// It asks for physical replication.
    Replication {
        /// Whether it wants a protocol newer than 3.0.
        newer: bool,
        /// The protocol options that it names, which all start with `_pq_.`. walbuf knows none.
        unknown_options: Vec<Vec<u8>>,
    },
}

/// Any later message.
#[derive(Debug, PartialEq, Eq)]
pub enum Request {
    /// A command, or why it cannot be run.
    Query(Result<Query, Refusal>),
    /// A report from a client that is streaming.
    Feedback {
        /// Whether it wants a keepalive now.
        reply: bool,
    },
    /// The client ends the stream.
    CopyDone,
}

/// A replication command.
#[derive(Debug, PartialEq, Eq)]
pub enum Query {
    /// No command at all.
    Empty,
    /// `IDENTIFY_SYSTEM`.
    IdentifySystem,
    /// `SHOW`, with the setting in lower case.
    Show(String),
    /// `START_REPLICATION`.
    Start {
        /// The first position to send.
        from: Lsn,
        /// The timeline, if one is named.
        timeline: Option<u32>,
    },
}

/// Reads a length that counts itself, and then the body.
fn read_body(input: &mut impl Read) -> Result<Vec<u8>, Hangup> {
    let mut len = [0; 4];
    input.read_exact(&mut len)?;
    let len = u32::from_be_bytes(len);
    if !(4..=MAX_MESSAGE).contains(&len) {
        return Err(
            Refusal::violation(format!("a message has length {len}, outside 4 to {MAX_MESSAGE}")).into()
        );
    }
    let mut body = vec![0; len as usize - 4];
    input.read_exact(&mut body)?;
    Ok(body)
}

/// Reads a connection's first message.
pub fn read_startup(input: &mut impl Read) -> Result<Startup, Hangup> {
    let body = read_body(input)?;
    let (version, settings) =
        body.split_first_chunk().ok_or(Refusal::violation("the startup packet is too short"))?;
    let (major, minor) = match u32::from_be_bytes(*version) {
        SSL_REQUEST | GSS_REQUEST => return Ok(Startup::Encryption),
        CANCEL_REQUEST => return Err(Hangup::Gone),
        version => (version >> 16, version & 0xFFFF),
    };
    if major != 3 {
        return Err(Refusal::unsupported(format!(
            "protocol {major}.{minor} is not supported; walbuf speaks 3.0"
        ))
        .into());
    }
    let mut is_physical = false;
    let mut unknown_options = Vec::new();
    let mut words = settings.split(|&byte| byte == 0);
    while let (Some(name), Some(value)) = (words.next(), words.next()) {
        if name.starts_with(b"_pq_.") {
            unknown_options.push(name.to_vec());
        } else if name.eq_ignore_ascii_case(b"replication") {
            is_physical = matches!(&value.to_ascii_lowercase()[..], b"true" | b"on" | b"yes" | b"1");
        }
    }
    if !is_physical {
        return Err(Refusal::unsupported(
            "walbuf serves only physical replication; connect with replication=true",
        )
        .into());
    }
    Ok(Startup::Replication { newer: minor > 0, unknown_options })
}

/// Reads any later message. A goodbye is [`Hangup::Gone`].
pub fn read_request(input: &mut impl Read) -> Result<Request, Hangup> {
    let mut tag = [0];
    input.read_exact(&mut tag)?;
    match (tag[0], &read_body(input)?[..]) {
        (b'Q', [text @ .., 0]) => Ok(Request::Query(parse_query(&String::from_utf8_lossy(text)))),
        (b'd', [b'r', report @ .., reply]) if report.len() == 32 => {
            Ok(Request::Feedback { reply: *reply != 0 })
        }
        // A standby's oldest transactions, which mean nothing here.
        (b'd', [b'h', ..]) => Ok(Request::Feedback { reply: false }),
        (b'c', []) => Ok(Request::CopyDone),
        (b'X', _) => Err(Hangup::Gone),
        (tag, _) => {
            Err(Refusal::violation(format!("message '{}' is malformed or not supported", tag.escape_ascii()))
                .into())
        }
    }
}

fn parse_query(text: &str) -> Result<Query, Refusal> {
    let text = text.trim().trim_end_matches(';').to_ascii_uppercase();
    let words: Vec<_> = text.split_whitespace().collect();
    match words[..] {
        [] => Ok(Query::Empty),
        ["IDENTIFY_SYSTEM"] => Ok(Query::IdentifySystem),
        ["SHOW", setting] => Ok(Query::Show(setting.to_ascii_lowercase())),
        ["START_REPLICATION", "SLOT", ..]
        | ["CREATE_REPLICATION_SLOT" | "READ_REPLICATION_SLOT" | "DROP_REPLICATION_SLOT", ..] => {
            Err(Refusal::unsupported("walbuf has no replication slots; connect without one"))
        }
        ["START_REPLICATION", "PHYSICAL", ref rest @ ..] | ["START_REPLICATION", ref rest @ ..] => {
            parse_start(rest).ok_or_else(|| Refusal {
                code: "42601",
                message: "the form is START_REPLICATION [PHYSICAL] LSN [TIMELINE N]".into(),
            })
        }
        [command, ..] => Err(Refusal::unsupported(format!(
            "{} is not supported in this form; walbuf knows IDENTIFY_SYSTEM, SHOW and START_REPLICATION",
            command.escape_default()
        ))),
    }
}

fn parse_start(words: &[&str]) -> Option<Query> {
    let (from, timeline) = match words {
        [from] => (from, None),
        [from, "TIMELINE", timeline] => (from, Some(timeline.parse().ok()?)),
        _ => return None,
    };
    Some(Query::Start { from: from.parse().ok()?, timeline })
}
