//! The physical sender: enough of PostgreSQL's replication protocol for `pg_receivewal`.

mod connection;
mod reply;
pub mod request;
mod socket;

use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use self::connection::Connection;
use self::reply::Reply;
use self::request::Refusal;
use crate::disk::OsDisk;
use crate::log::Log;
use crate::{Error, Result, Wal};

/// How often the listener looks for a client, and for the order to stop.
const POLL: Duration = Duration::from_millis(20);
/// How long the clients of a closed log get to take the rest of it.
const GRACE: Duration = Duration::from_secs(2);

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
    /// Reports the oldest position in place of the flushed one, so that a `pg_receivewal` with an
    /// empty folder takes the whole log.
    pub from_oldest: bool,
}

impl Default for SenderOptions {
    fn default() -> Self {
        Self { port: 5432, max_clients: 16, timeout: Duration::from_secs(60), from_oldest: false }
    }
}

/// Streams a log's durable bytes to replication clients, on a Unix socket for its owner alone.
///
/// Each client has a thread of its own and holds nothing that a commit needs. Dropping the sender
/// removes the socket and hangs up. Close the log first, and clients get its end before that.
///
/// ```
/// # let (dir, sockets) = (tempfile::tempdir()?, tempfile::tempdir()?);
/// let wal = walbuf::Wal::open(&dir)?;
/// let sender = walbuf::Sender::start(&wal, &sockets, walbuf::SenderOptions::default())?;
/// // pg_receivewal --host SOCKETS --directory ARCHIVE
/// wal.close()?;
/// drop(sender);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "a sender stops when it is dropped"]
pub struct Sender {
    path: PathBuf,
    /// Dropping the channel stops the listener.
    listener: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Sender {
    /// Starts to listen in `socket_folder`, which clients give as their host.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let wal = walbuf::Wal::open(&dir)?;
    /// assert!(walbuf::Sender::start(&wal, "no/such/folder", Default::default()).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn start(wal: &Wal, socket_folder: impl AsRef<Path>, options: SenderOptions) -> Result<Self> {
        if options.timeout.is_zero() {
            return Err(Error::Invalid("a sender's time-out must be more than zero".into()));
        }
        let path = socket_folder.as_ref().join(format!(".s.PGSQL.{}", options.port));
        let failed = |cause| Error::io("listen at", &path, cause);
        let absolute = std::path::absolute(&path).map_err(failed)?;
        let listener = socket::bind(&path).map_err(failed)?;
        let mut sender = Self { path: absolute, listener: None };
        listener.set_nonblocking(true).map_err(failed)?;
        let (log, (stop, stopped)) = (Arc::clone(&wal.log), mpsc::channel());
        let thread = thread::Builder::new().name("walbuf-listener".into());
        sender.listener =
            Some((stop, thread.spawn(move || listen(&listener, &log, &options, &stopped)).map_err(failed)?));
        Ok(sender)
    }

    /// The socket's path.
    ///
    /// ```
    /// # let (dir, sockets) = (tempfile::tempdir()?, tempfile::tempdir()?);
    /// # let sender = walbuf::Sender::start(&walbuf::Wal::open(&dir)?, &sockets, Default::default())?;
    /// assert!(sender.path().ends_with(".s.PGSQL.5432"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
        if let Some((stop, thread)) = self.listener.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

fn listen(listener: &UnixListener, log: &Arc<Log<OsDisk>>, options: &SenderOptions, stopped: &Receiver<()>) {
    thread::scope(|threads| {
        let mut clients: Vec<(Arc<UnixStream>, thread::ScopedJoinHandle<'_, ()>)> = Vec::new();
        let mut pause = Duration::ZERO;
        while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            clients.retain(|(_, thread)| !thread.is_finished());
            let accepted =
                listener.accept().and_then(|(socket, _)| socket.set_nonblocking(false).map(|()| socket));
            pause = if accepted.is_ok() { Duration::ZERO } else { POLL };
            let Ok(socket) = accepted.map(Arc::new) else { continue };
            if clients.len() >= options.max_clients {
                turn_away(&socket, options.max_clients);
                continue;
            }
            let own = Arc::clone(&socket);
            let serve = move || Connection { log, options, socket: &own }.serve();
            // With no thread to spare, the client sees its connection closed.
            clients.extend(
                thread::Builder::new()
                    .name("walbuf-sender".into())
                    .spawn_scoped(threads, serve)
                    .map(|thread| (socket, thread)),
            );
        }
        let deadline = Instant::now() + if log.ring.check_open().is_err() { GRACE } else { Duration::ZERO };
        while Instant::now() < deadline && clients.iter().any(|(_, thread)| !thread.is_finished()) {
            thread::sleep(POLL);
        }
        clients.iter().for_each(|(socket, _)| drop(socket.shutdown(Shutdown::Both)));
    });
}

fn turn_away(mut socket: &UnixStream, max_clients: usize) {
    // Hanging up on an unread startup packet would reset the connection, and lose the reason.
    let _ =
        socket.set_read_timeout(Some(POLL)).and_then(|()| std::io::Read::read(&mut socket, &mut [0; 1024]));
    let refusal = Refusal { code: "53300", message: format!("too many clients: the limit is {max_clients}") };
    let _ = Reply::default().error("FATAL", &refusal).send(socket);
}
