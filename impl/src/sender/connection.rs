//! One client's connection: `walsender`.

use std::io::{ErrorKind, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use super::SenderOptions;
use super::reply::Reply;
use super::request::{Hangup, Query, Refusal, Request, Startup, read_request, read_startup};
use crate::disk::OsDisk;
use crate::log::Log;
use crate::read::Fetchers;
use crate::{ByteReader, Error, Lsn, Mark, ReadOptions};

/// A client refuses a newer server, so the oldest version that walbuf knows suits them all.
const SERVER_VERSION: &str = "13.0 (walbuf)";
/// How often a blocked write looks at the clock.
const WRITE_SLICE: Duration = Duration::from_millis(100);

pub struct Connection<'a> {
    pub log: &'a Arc<Log<OsDisk>>,
    pub fetchers: &'a Arc<Fetchers>,
    pub options: &'a SenderOptions,
    pub socket: &'a UnixStream,
    /// Set while the client has asked for WAL that it has not got. The listener reads it.
    pub wants_wal: &'a AtomicBool,
}

impl Connection<'_> {
    pub fn serve(&self) {
        if let Err(Hangup::Fatal(refusal)) = self.converse() {
            let _ = self.send(Reply::default().error("FATAL", &refusal));
        }
        let _ = self.socket.shutdown(Shutdown::Both);
    }

    fn converse(&self) -> Result<(), Hangup> {
        self.socket.set_read_timeout(Some(self.options.timeout))?;
        self.socket.set_write_timeout(Some(WRITE_SLICE))?;
        self.greet()?;
        loop {
            // Feedback and the end of a copy can trail a stream that has failed.
            let Request::Query(query) = read_request(&mut &*self.socket)? else { continue };
            let answer = match query {
                Ok(Query::Start { from, timeline }) => match self.reader(from, timeline) {
                    Ok(reader) => Ok(self.stream(reader)?),
                    Err(refusal) => Err(refusal),
                },
                Ok(Query::Empty) => Ok(Reply::default().message(b'I', &[])),
                Ok(Query::IdentifySystem) => Ok(self.identify()),
                Ok(Query::Show(setting)) => self.show(&setting),
                Err(refusal) => Err(refusal),
            };
            let reply = answer.unwrap_or_else(|refusal| Reply::default().error("ERROR", &refusal));
            self.send(reply.ready())?;
        }
    }

    /// The socket's permissions are the only authentication.
    fn greet(&self) -> Result<(), Hangup> {
        // A client may ask for each of two kinds of encryption first.
        for _ in 0..3 {
            let Startup::Replication { newer, unknown_options } = read_startup(&mut &*self.socket)? else {
                self.write(b"N")?;
                continue;
            };
            let mut reply = Reply::default();
            if newer || !unknown_options.is_empty() {
                reply = reply.negotiate(&unknown_options);
            }
            let reply = reply
                .message(b'R', &[&[0; 4]])
                .setting("server_version", SERVER_VERSION)
                .setting("integer_datetimes", "on");
            return self.send(reply.ready());
        }
        Err(Refusal::violation("encryption was declined already").into())
    }

    pub(super) fn send(&self, reply: Reply) -> Result<(), Hangup> {
        self.write(reply.bytes())
    }

    /// Writes all of `bytes`, unless the client takes none of them for the whole time-out. The socket's
    /// own time-out would not do: a write that got anything out waits for all of it and then succeeds.
    pub(super) fn write(&self, mut bytes: &[u8]) -> Result<(), Hangup> {
        let mut socket = self.socket;
        let mut last_progress = Instant::now();
        while !bytes.is_empty() {
            match socket.write(bytes) {
                Ok(0) => return Err(Hangup::Gone),
                Ok(written) => {
                    bytes = &bytes[written..];
                    last_progress = Instant::now();
                }
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    if last_progress.elapsed() >= self.options.timeout {
                        return Err(Hangup::TimedOut);
                    }
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    pub(super) fn flushed(&self) -> Lsn {
        Lsn(self.log.ring.mark(Mark::Flushed))
    }

    fn identify(&self) -> Reply {
        let segments = &self.log.segments;
        let position =
            if self.options.from_oldest { Lsn(segments.retention.oldest()) } else { self.flushed() };
        let columns = [
            ("systemid", Some(segments.identity.system_id.to_string())),
            ("timeline", Some(segments.identity.timeline.to_string())),
            ("xlogpos", Some(position.to_string())),
            ("dbname", None),
        ];
        Reply::default().row(&columns).complete("IDENTIFY_SYSTEM")
    }

    fn show(&self, setting: &str) -> Result<Reply, Refusal> {
        let value = match setting {
            "wal_segment_size" => format!("{}MB", self.log.segments.identity.layout.segment >> 20),
            "data_directory_mode" => "0700".into(),
            "server_version" => SERVER_VERSION.into(),
            _ => {
                return Err(Refusal {
                    code: "42704",
                    message: format!("walbuf has no setting \"{}\"", setting.escape_default()),
                });
            }
        };
        Ok(Reply::default().row(&[(setting, Some(value))]).complete("SHOW"))
    }

    fn reader(&self, from: Lsn, timeline: Option<u32>) -> Result<ByteReader, Refusal> {
        let ours = self.log.segments.identity.timeline;
        if let Some(theirs) = timeline.filter(|&theirs| theirs != ours) {
            return Err(Refusal::unsupported(format!("this log is on timeline {ours}, not {theirs}")));
        }
        self.log.segments.retention.check(from.0)?;
        let end = self.flushed();
        if from > end {
            return Err(Error::BeyondEnd { lsn: from, end }.into());
        }
        Ok(ByteReader::new(Arc::clone(self.log), self.fetchers, &ReadOptions::new(from))?)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Removed { .. } => "58P01",
            Error::BeyondEnd { .. } => "22023",
            _ => "58030",
        };
        Self { code, message: error.to_string() }
    }
}
