//! Accepting clients, and seeing them out when the sender stops.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use super::SenderOptions;
use super::connection::Connection;
use super::reply::Reply;
use super::request::Refusal;
use crate::disk::OsDisk;
use crate::log::Log;
use crate::read::Fetchers;

/// How often the listener looks for a client, and for the order to stop.
const POLL: Duration = Duration::from_millis(20);
/// The part of the grace period in which a client may still ask for a stream.
const TIME_TO_ASK: Duration = Duration::from_secs(2);

struct Client<'scope> {
    socket: Arc<UnixStream>,
    wants_wal: Arc<AtomicBool>,
    thread: ScopedJoinHandle<'scope, ()>,
}

/// Serves clients until `stopped` is disconnected. Returns how many were then cut off from a stream.
pub fn listen(
    listener: &UnixListener,
    log: &Arc<Log<OsDisk>>,
    fetchers: &Arc<Fetchers>,
    options: &SenderOptions,
    stopped: &Receiver<()>,
) -> usize {
    thread::scope(|threads| {
        let mut clients: Vec<Client<'_>> = Vec::new();
        let mut pause = Duration::ZERO;
        while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            clients.retain(|client| !client.thread.is_finished());
            let Some(socket) = accept(listener) else {
                pause = POLL;
                continue;
            };
            pause = Duration::ZERO;
            if clients.len() >= options.max_clients {
                turn_away(&socket, options.max_clients);
                continue;
            }
            let socket = Arc::new(socket);
            let wants_wal = Arc::new(AtomicBool::new(false));
            let serve = {
                let socket = Arc::clone(&socket);
                let wants_wal = Arc::clone(&wants_wal);
                move || Connection { log, fetchers, options, socket: &socket, wants_wal: &wants_wal }.serve()
            };
            // With no thread to spare, the client sees its connection closed.
            if let Ok(thread) =
                thread::Builder::new().name("walbuf-sender".into()).spawn_scoped(threads, serve)
            {
                clients.push(Client { socket, wants_wal, thread });
            }
        }
        // An open log has no end for a client to reach.
        let is_open = log.ring.check_open().is_ok();
        hang_up(&clients, if is_open { Duration::ZERO } else { options.grace })
    })
}

fn accept(listener: &UnixListener) -> Option<UnixStream> {
    let (socket, _) = listener.accept().ok()?;
    socket.set_nonblocking(false).ok()?;
    Some(socket)
}

/// Gives the clients `grace` to finish, and returns how many did not.
fn hang_up(clients: &[Client<'_>], grace: Duration) -> usize {
    let began = Instant::now();
    let is_awaited = |client: &Client<'_>| {
        !client.thread.is_finished() && (client.wants_wal.load(Relaxed) || began.elapsed() < TIME_TO_ASK)
    };
    while began.elapsed() < grace && clients.iter().any(is_awaited) {
        thread::sleep(POLL);
    }
    let cut_off = clients.iter().filter(|client| client.wants_wal.load(Relaxed)).count();
    for client in clients {
        let _ = client.socket.shutdown(Shutdown::Both);
    }
    cut_off
}

fn turn_away(mut socket: &UnixStream, max_clients: usize) {
    // Hanging up on an unread startup packet would reset the connection, and lose the reason.
    if socket.set_read_timeout(Some(POLL)).is_ok() {
        let _ = socket.read(&mut [0; 1024]);
    }
    let refusal = Refusal { code: "53300", message: format!("too many clients: the limit is {max_clients}") };
    let _ = socket.write_all(Reply::default().error("FATAL", &refusal).bytes());
}
