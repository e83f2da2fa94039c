//! One client's connection: `walsender`.

use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use super::SenderOptions;
use super::reply::{self, DATA_HEADER, Reply};
use super::request::{Command, Hangup, Refusal, Request, Startup, read_request, read_startup};
use crate::disk::OsDisk;
use crate::log::Log;
use crate::{ByteReader, Error, Lsn, Mark, ReadOptions};

/// A client refuses a newer server, so the oldest version that walbuf knows suits them all.
const SERVER_VERSION: &str = "13.0 (walbuf)";
/// The most WAL in one message, as in PostgreSQL.
const MAX_SEND: usize = 128 << 10;
/// How long an idle stream sleeps before it looks at what the client has said.
const NAP: Duration = Duration::from_millis(50);

pub struct Connection<'a> {
    pub log: &'a Arc<Log<OsDisk>>,
    pub options: &'a SenderOptions,
    pub socket: &'a UnixStream,
}

impl Connection<'_> {
    pub fn serve(&self) {
        if let Err(Hangup::Fatal(refusal)) = self.converse() {
            let _ = Reply::default().error("FATAL", &refusal).send(self.socket);
        }
        let _ = self.socket.shutdown(Shutdown::Both);
    }

    fn converse(&self) -> Result<(), Hangup> {
        self.socket.set_read_timeout(Some(self.options.timeout))?;
        self.socket.set_write_timeout(Some(self.options.timeout))?;
        self.greet()?;
        loop {
            // Feedback and the end of a copy can trail a stream that has failed.
            let Request::Query(command) = read_request(&mut &*self.socket)? else { continue };
            let answer = match command {
                Ok(Command::Start(from, timeline)) => match self.reader(from, timeline) {
                    Ok(reader) => Ok(self.stream(reader)?),
                    Err(refusal) => Err(refusal),
                },
                Ok(Command::Empty) => Ok(Reply::default().message(b'I', &[])),
                Ok(Command::IdentifySystem) => Ok(self.identify()),
                Ok(Command::Show(setting)) => self.show(&setting),
                Err(refusal) => Err(refusal),
            };
            answer
                .unwrap_or_else(|refusal| Reply::default().error("ERROR", &refusal))
                .ready()
                .send(self.socket)?;
        }
    }

    /// The socket's permissions are the only authentication.
    fn greet(&self) -> Result<(), Hangup> {
        // A client may ask for each of two kinds of encryption first.
        for _ in 0..3 {
            let Startup::Replication { newer } = read_startup(&mut &*self.socket)? else {
                std::io::Write::write_all(&mut &*self.socket, b"N")?;
                continue;
            };
            let reply = if newer {
                Reply::default().message(b'v', &[&(3_u32 << 16).to_be_bytes(), &[0; 4]])
            } else {
                Reply::default()
            };
            let reply = reply.message(b'R', &[&[0; 4]]).setting("server_version", SERVER_VERSION);
            return Ok(reply.setting("integer_datetimes", "on").ready().send(self.socket)?);
        }
        Err(Refusal::violation("encryption was declined already").into())
    }

    fn flushed(&self) -> Lsn {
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
        Ok(ByteReader::new(Arc::clone(self.log), &ReadOptions::new(from))?)
    }

    /// Streams until the client ends the copy, and returns the reply to that.
    fn stream(&self, reader: ByteReader) -> Result<Reply, Hangup> {
        Reply::default().message(b'W', &[&[0; 3]]).send(self.socket)?;
        let (requests, heard) = mpsc::sync_channel(16);
        std::thread::scope(|threads| {
            let listen = move || {
                loop {
                    let request = read_request(&mut &*self.socket);
                    let goes_on = matches!(request, Ok(Request::Feedback { .. }));
                    if requests.send(request).is_err() || !goes_on {
                        return;
                    }
                }
            };
            std::thread::Builder::new().name("walbuf-feedback".into()).spawn_scoped(threads, listen)?;
            // A failure must also wake the listening thread.
            self.send_wal(reader, heard).inspect_err(|_| drop(self.socket.shutdown(Shutdown::Read)))
        })?;
        Ok(Reply::default().message(b'c', &[]).complete("START_STREAMING").complete("START_REPLICATION"))
    }

    /// `XLogSendPhysical`, in a loop.
    fn send_wal(
        &self,
        mut reader: ByteReader,
        heard: Receiver<Result<Request, Hangup>>,
    ) -> Result<(), Hangup> {
        let mut message = vec![0; DATA_HEADER + MAX_SEND];
        let mut last_keepalive = Instant::now();
        loop {
            for request in heard.try_iter().take(16) {
                match request? {
                    Request::Feedback { reply: true } => {
                        Reply::default().keepalive(self.flushed(), false).send(self.socket)?
                    }
                    Request::Feedback { reply: false } => {}
                    Request::CopyDone => return Ok(()),
                    Request::Query(_) => {
                        return Err(Refusal::violation("a command came in the middle of a stream").into());
                    }
                }
            }
            // The reply keeps a quiet client from running into the read time-out.
            if last_keepalive.elapsed() >= self.options.timeout / 6 {
                last_keepalive = Instant::now();
                Reply::default().keepalive(self.flushed(), true).send(self.socket)?;
            }
            let start = reader.position();
            let len = reader.read_timeout(&mut message[DATA_HEADER..], NAP).map_err(Refusal::from)?;
            if len > 0 {
                let message = &mut message[..DATA_HEADER + len];
                reply::frame_data(message, start, self.flushed());
                std::io::Write::write_all(&mut &*self.socket, message)?;
            } else if reader.is_finished() {
                // As a server that shuts down does, once it has sent everything.
                Reply::default().complete("COPY 0").send(self.socket)?;
                return Err(Hangup::Gone);
            }
        }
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
