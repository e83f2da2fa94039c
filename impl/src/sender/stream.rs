//! Streaming WAL to one client, with a second thread that reads the client's feedback.

use std::net::Shutdown;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use super::connection::Connection;
use super::reply::{self, DATA_HEADER, Reply};
use super::request::{Hangup, Refusal, Request, read_request};
use super::system::has_unread_output;
use crate::{ByteReader, PAGE_SIZE};

/// The most WAL in one message, as in PostgreSQL. It is a whole number of pages.
const MAX_SEND: usize = 128 << 10;
/// How long an idle stream sleeps before it looks at what the client has said.
const IDLE_WAIT: Duration = Duration::from_millis(50);
/// How long a client that has all of a closed log may go on sending feedback.
const LAST_WORDS: Duration = Duration::from_millis(500);
/// The most messages from the client that wait to be handled.
const MAX_WAITING: usize = 16;

type Heard = Result<Request, Hangup>;

impl Connection<'_> {
    /// Streams until the client ends the copy, and returns the reply to that.
    pub(super) fn stream(&self, reader: ByteReader) -> Result<Reply, Hangup> {
        self.wants_wal.store(true, Relaxed);
        let streamed = thread::scope(|threads| {
            self.send(Reply::default().message(b'W', &[&[0; 3]]))?;
            let (requests, heard) = mpsc::sync_channel(MAX_WAITING);
            let feedback = thread::Builder::new()
                .name("walbuf-feedback".into())
                .spawn_scoped(threads, move || self.read_feedback(&requests))?;
            let sent = self.send_wal(reader, heard);
            if sent.is_err() {
                // This wakes the other thread.
                let _ = self.socket.shutdown(Shutdown::Read);
            }
            feedback.join().unwrap_or(Err(Hangup::Gone))?;
            sent
        });
        // A client that is dropped for its slowness has not got what it asked for.
        self.wants_wal.store(streamed == Err(Hangup::TimedOut), Relaxed);
        streamed?;
        Ok(Reply::default().message(b'c', &[]).complete("START_STREAMING").complete("START_REPLICATION"))
    }

    /// Passes on what the client says, up to the first thing that is not feedback. It fails only if
    /// the client is silent for too long.
    fn read_feedback(&self, requests: &SyncSender<Heard>) -> Result<(), Hangup> {
        loop {
            let request = read_request(&mut &*self.socket);
            if request == Err(Hangup::TimedOut) {
                // This ends the stream even in the middle of a write.
                let _ = self.socket.shutdown(Shutdown::Both);
                let _ = requests.send(request);
                return Err(Hangup::TimedOut);
            }
            let is_feedback = matches!(request, Ok(Request::Feedback { .. }));
            if requests.send(request).is_err() || !is_feedback {
                return Ok(());
            }
        }
    }

    /// `XLogSendPhysical`, in a loop.
    fn send_wal(&self, mut reader: ByteReader, heard: Receiver<Heard>) -> Result<(), Hangup> {
        let mut message = vec![0; DATA_HEADER + MAX_SEND];
        let mut last_keepalive = Instant::now();
        // Some WAL may still lie in the socket's buffer.
        let mut is_unread = false;
        loop {
            for request in heard.try_iter().take(MAX_WAITING) {
                match request? {
                    Request::Feedback { reply: true } => self.send_keepalive(false)?,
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
                self.send_keepalive(true)?;
            }

            // The protocol lets a message end inside a record only at a page edge. A read stops at
            // such an edge, or at the flushed mark, which is one too unless it ends a record.
            let start = reader.position();
            let room = MAX_SEND - start.0 as usize % PAGE_SIZE;
            let len =
                reader.read_timeout(&mut message[DATA_HEADER..][..room], IDLE_WAIT).map_err(Refusal::from)?;
            if len > 0 {
                let message = &mut message[..DATA_HEADER + len];
                reply::frame_data(message, start, self.flushed());
                self.write(message)?;
                is_unread = true;
                continue;
            }
            is_unread = is_unread && has_unread_output(self.socket);
            if reader.is_finished() {
                if !is_unread {
                    return self.end_with_the_log(&heard);
                }
                thread::sleep(IDLE_WAIT);
            }
        }
    }

    fn send_keepalive(&self, wants_reply: bool) -> Result<(), Hangup> {
        self.send(Reply::default().keepalive(self.flushed(), wants_reply))
    }

    /// Ends the stream as a server that shuts down does. The client may still be working through what
    /// it has read, and would give up on that if its feedback could not be sent.
    fn end_with_the_log(&self, heard: &Receiver<Heard>) -> Result<(), Hangup> {
        self.send(Reply::default().complete("COPY 0"))?;
        self.socket.shutdown(Shutdown::Write)?;
        self.wants_wal.store(false, Relaxed);
        let began = Instant::now();
        while let Some(left) = LAST_WORDS.checked_sub(began.elapsed()) {
            if heard.recv_timeout(left).is_err() {
                break;
            }
        }
        Err(Hangup::Gone)
    }
}
