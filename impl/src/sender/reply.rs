//! What the server sends.

use super::request::Refusal;
use crate::Lsn;
use crate::clock::now;

/// The bytes of an `XLogData` message before its WAL.
pub const DATA_HEADER: usize = 30;
const PROTOCOL_3_0: u32 = 3 << 16;
const TEXT_TYPE: u32 = 25;
const NULL_LENGTH: i32 = -1;

/// Messages that go out in one write.
#[derive(Default)]
#[must_use]
pub struct Reply {
    bytes: Vec<u8>,
}

impl Reply {
    pub fn message(mut self, tag: u8, parts: &[&[u8]]) -> Self {
        let body = parts.concat();
        self.bytes.push(tag);
        self.bytes.extend((body.len() as u32 + 4).to_be_bytes());
        self.bytes.extend(body);
        self
    }

    /// `NegotiateProtocolVersion`: we speak 3.0, and know none of these options.
    pub fn negotiate(self, unknown_options: &[Vec<u8>]) -> Self {
        let mut names = Vec::new();
        for name in unknown_options {
            names.extend(name);
            names.push(0);
        }
        let count = unknown_options.len() as u32;
        self.message(b'v', &[&PROTOCOL_3_0.to_be_bytes(), &count.to_be_bytes(), &names])
    }

    pub fn setting(self, name: &str, value: &str) -> Self {
        self.message(b'S', &[name.as_bytes(), &[0], value.as_bytes(), &[0]])
    }

    /// A result of one row of text.
    pub fn row(self, columns: &[(&str, Option<String>)]) -> Self {
        let count = (columns.len() as u16).to_be_bytes();
        let mut description = Vec::new();
        let mut values = Vec::new();
        for (name, value) in columns {
            // No table or column behind it; variable size, no modifier, text format.
            description
                .extend([name.as_bytes(), &[0; 7], &TEXT_TYPE.to_be_bytes(), &[0xFF; 6], &[0; 2]].concat());
            match value {
                Some(value) => {
                    values.extend((value.len() as i32).to_be_bytes());
                    values.extend(value.bytes());
                }
                None => values.extend(NULL_LENGTH.to_be_bytes()),
            }
        }
        self.message(b'T', &[&count, &description]).message(b'D', &[&count, &values])
    }

    pub fn complete(self, command: &str) -> Self {
        self.message(b'C', &[command.as_bytes(), &[0]])
    }

    pub fn ready(self) -> Self {
        self.message(b'Z', &[b"I"])
    }

    /// `severity` is ERROR if the connection goes on, and FATAL if not.
    pub fn error(self, severity: &str, Refusal { code, message }: &Refusal) -> Self {
        self.message(
            b'E',
            &[format!("S{severity}\0V{severity}\0C{code}\0M{}\0\0", message.replace('\0', "")).as_bytes()],
        )
    }

    pub fn keepalive(self, end: Lsn, reply: bool) -> Self {
        self.message(b'd', &[b"k", &end.0.to_be_bytes(), &now().to_be_bytes(), &[reply.into()]])
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

/// Fills in the header of `message`, whose WAL is in place behind it.
pub fn frame_data(message: &mut [u8], start: Lsn, end: Lsn) {
    let len = (message.len() as u32 - 1).to_be_bytes();
    let header =
        [&b"d"[..], &len, b"w", &start.0.to_be_bytes(), &end.0.to_be_bytes(), &now().to_be_bytes()].concat();
    message[..DATA_HEADER].copy_from_slice(&header);
}
