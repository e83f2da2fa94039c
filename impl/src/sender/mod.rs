//! The physical sender: enough of PostgreSQL's replication protocol for `pg_receivewal`.

mod connection;
mod listener;
mod reply;
pub mod request;
mod socket;
mod stream;
mod system;

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use self::socket::SocketFiles;
use crate::disk::Process;
use crate::{Error, Result, Wal};

/// Settings for a [`Sender`].
///
/// ```
/// let mut options = walbuf::SenderOptions::default();
/// options.max_clients = 2;
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SenderOptions {
    /// The number in the socket's name, `.s.PGSQL.5432` by default. No network port is opened.
    pub port: u16,
    /// The most connections at once. The default is 16.
    pub max_clients: usize,
    /// Drops a client that is silent or takes nothing for this long: a minute by default. A
    /// keepalive goes out six times as often.
    pub timeout: Duration,
    /// How long the clients of a closed log get to take the rest of it, once the sender is told to
    /// stop: 2 seconds by default.
    pub grace: Duration,
    /// Reports the oldest position in place of the flushed one, so that a `pg_receivewal` with an
    /// empty folder takes the whole log.
    pub from_oldest: bool,
}

impl Default for SenderOptions {
    fn default() -> Self {
        Self {
            port: 5432,
            max_clients: 16,
            timeout: Duration::from_secs(60),
            grace: Duration::from_secs(2),
            from_oldest: false,
        }
    }
}

/// Streams a log's durable bytes to replication clients, on a Unix socket for its owner alone.
///
/// Each client has a thread of its own and holds nothing that a commit needs. Dropping the sender
/// removes the socket and hangs up. Close the log first, and clients get [some time](SenderOptions::grace)
/// to reach its end before that.
///
/// ```
/// # let (dir, sockets) = (tempfile::tempdir()?, tempfile::tempdir()?);
/// let wal = walbuf::Wal::open(&dir)?;
/// let sender = walbuf::Sender::start(&wal, &sockets, walbuf::SenderOptions::default())?;
/// // pg_receivewal --host SOCKETS --directory ARCHIVE
/// wal.close()?;
/// assert_eq!(sender.finish(), 0, "no client was cut off");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "a sender stops when it is dropped"]
pub struct Sender {
    path: PathBuf,
    running: Option<Running>,
}

struct Running {
    /// The process that started the sender. A forked child has copies of these fields, but no threads.
    process: Process,
    files: SocketFiles,
    /// Dropping it stops the listener.
    stop: mpsc::Sender<()>,
    listener: JoinHandle<usize>,
}

impl Sender {
    /// Starts to listen in `socket_folder`, which clients give as their host. It takes the lock file
    /// that a PostgreSQL server would, and fails if a live server has that or the socket.
    pub fn start(wal: &Wal, socket_folder: impl AsRef<Path>, options: SenderOptions) -> Result<Self> {
        if options.timeout.is_zero() {
            return Err(Error::Invalid("a sender's time-out must be more than zero".into()));
        }
        let path = socket_folder.as_ref().join(format!(".s.PGSQL.{}", options.port));
        let failed = |cause| Error::io("listen at", &path, cause);
        let absolute = std::path::absolute(&path).map_err(failed)?;
        let (socket, files) = socket::bind(&path, options.port).map_err(failed)?;
        socket.set_nonblocking(true).map_err(failed)?;
        let log = Arc::clone(&wal.log);
        let fetchers = Arc::clone(&wal.fetchers);
        let (stop, stopped) = mpsc::channel();
        let listener = thread::Builder::new()
            .name("walbuf-listener".into())
            .spawn(move || listener::listen(&socket, &log, &fetchers, &options, &stopped))
            .map_err(failed)?;
        let running = Running { process: Process::current(), files, stop, listener };
        Ok(Self { path: absolute, running: Some(running) })
    }

    /// The socket's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Stops as dropping the sender does, and returns how many clients it cut off in the middle of
    /// a stream. Once the log is closed, those are the ones that lack its end.
    pub fn finish(mut self) -> usize {
        self.stop()
    }

    fn stop(&mut self) -> usize {
        let Some(running) = self.running.take() else { return 0 };
        if !running.process.is_current() {
            // The socket and its lock file are the parent's.
            std::mem::forget(running);
            return 0;
        }
        drop(running.files);
        drop(running.stop);
        running.listener.join().unwrap_or(0)
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        self.stop();
    }
}

impl std::fmt::Debug for Sender {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sender").field("path", &self.path).finish_non_exhaustive()
    }
}
