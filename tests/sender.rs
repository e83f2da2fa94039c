//! The physical sender, against a client that speaks the protocol by hand.

mod common;

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use common::logs::{SEGMENT, fill, scratch, segment, small};
use tempfile::TempDir;
use walbuf::{Lsn, Sender, SenderOptions, Wal};

struct Server {
    sender: Sender,
    wal: Wal,
    dir: TempDir,
    /// In the system's folder, as a socket's path must be short.
    sockets: TempDir,
}

fn serve(configure: impl FnOnce(&mut SenderOptions)) -> Server {
    let (dir, sockets, mut options) = (scratch(), tempfile::tempdir().unwrap(), SenderOptions::default());
    configure(&mut options);
    let wal = small().open(&dir).unwrap();
    Server { sender: Sender::start(&wal, &sockets, options).unwrap(), wal, dir, sockets }
}

struct Client(UnixStream);

impl Client {
    fn start(server: &Server, settings: &[u8]) -> Self {
        let mut client = Self(UnixStream::connect(server.sender.path()).unwrap());
        client.0.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        client.send(b"", &[&[0, 3, 0, 0], settings].concat());
        client
    }

    fn connect(server: &Server) -> Self {
        let mut client = Self::start(server, b"user\0me\0replication\0true\0\0");
        client.until(b'Z');
        client
    }

    fn send(&mut self, tag: &[u8], body: &[u8]) {
        self.0.write_all(&[tag, &(body.len() as u32 + 4).to_be_bytes(), body].concat()).unwrap();
    }

    fn query(&mut self, text: &str) -> &mut Self {
        self.send(b"Q", format!("{text}\0").as_bytes());
        self
    }

    fn next(&mut self) -> Option<(u8, Vec<u8>)> {
        let mut head = [0; 5];
        self.0.read_exact(&mut head).ok()?;
        let mut body = vec![0; u32::from_be_bytes(head[1..].try_into().unwrap()) as usize - 4];
        self.0.read_exact(&mut body).ok().map(|()| (head[0], body))
    }

    fn until(&mut self, tag: u8) -> Vec<u8> {
        std::iter::from_fn(|| self.next())
            .find(|message| message.0 == tag)
            .expect("the connection stays open")
            .1
    }

    #[track_caller]
    fn assert_error(&mut self, words: &str) {
        let error = String::from_utf8(self.until(b'E')).unwrap();
        assert!(error.contains(words), "{error:?}");
    }

    /// All WAL until the server hangs up.
    fn stream(&mut self) -> Vec<u8> {
        let data = std::iter::from_fn(|| self.next()).filter(|(tag, body)| *tag == b'd' && body[0] == b'w');
        data.flat_map(|(_, body)| body[25..].to_vec()).collect()
    }
}

#[test]
fn the_socket_is_private_exclusive_and_removed_afterwards() {
    let Server { sender, wal, sockets, dir: _dir } = serve(|_| ());
    let path = sender.path().to_owned();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(
        Sender::start(&wal, &sockets, SenderOptions::default())
            .err()
            .unwrap()
            .to_string()
            .contains("another server")
    );
    drop(sender);
    assert_eq!(sockets.path().read_dir().unwrap().count(), 0);
    drop(std::os::unix::net::UnixListener::bind(&path).unwrap());
    assert!(
        Sender::start(&wal, &sockets, SenderOptions::default()).is_ok(),
        "a dead server's socket is replaced"
    );
}

#[test]
fn a_stalled_or_vanished_client_delays_neither_commits_nor_other_clients() {
    let server = serve(|_| ());
    let [mut stalled, mut vanished, mut healthy] = [(); 3].map(|()| Client::connect(&server));
    for client in [&mut stalled, &mut vanished, &mut healthy] {
        client.query("START_REPLICATION 0/100000 TIMELINE 1").until(b'W');
    }
    drop(vanished);
    fill(&server.wal, 4 * SEGMENT);
    server.wal.close().unwrap();
    let files: Vec<u8> =
        (1..=4).flat_map(|number| std::fs::read(segment(&server.dir, number)).unwrap()).collect();
    assert!(healthy.stream() == files[..(server.wal.marks().flushed.0 - SEGMENT) as usize]);
    assert!(server.wal.stats().physical.file_reads > 0);
}

#[test]
fn a_refused_command_leaves_the_connection_usable() {
    let server = serve(|_| ());
    fill(&server.wal, 2 * SEGMENT + 10_000);
    server.wal.remove_before(Lsn(u64::MAX)).unwrap();
    let mut client = Client::connect(&server);
    for (command, words) in [
        ("START_REPLICATION 0/100000", "C58P01\0Mthe WAL at 0/00100000 has been removed"),
        ("START_REPLICATION 0/0", "has been removed"),
        ("START_REPLICATION PHYSICAL 9/0", "beyond the end"),
        ("START_REPLICATION 0/200000 TIMELINE 2", "timeline 1"),
        ("START_REPLICATION SLOT s 0/200000", "no replication slots"),
        ("START_REPLICATION soon", "the form is"),
        ("BASE_BACKUP", "BASE_BACKUP is not supported"),
        ("SHOW work_mem", "no setting"),
    ] {
        client.query(command).assert_error(words);
    }
    assert!(client.query("show wal_segment_size;").until(b'D').ends_with(b"1MB"));
    client.query("START_REPLICATION 0/200000").until(b'd');
    client.send(b"c", b"");
    client.until(b'c');
    client.query("IDENTIFY_SYSTEM").until(b'D');
}

#[test]
fn limits_and_protocol_errors_end_the_connection_with_the_reason() {
    let server = serve(|options| options.max_clients = 3);
    let [mut long, mut odd, _idle] = [(); 3].map(|()| Client::connect(&server));
    Client::start(&server, b"replication\0true\0\0").assert_error("too many clients");
    long.0.write_all(b"Q\x7F\xFF\xFF\xFF").unwrap();
    long.assert_error("outside 4 to 10000");
    odd.send(b"P", b"\0\0");
    odd.assert_error("message 'P'");
    assert!(long.next().is_none() && odd.next().is_none());
    Client::start(&serve(|_| ()), b"user\0me\0\0").assert_error("replication=true");
}

#[test]
fn keepalives_go_out_and_a_silent_client_is_dropped() {
    let server = serve(|options| options.timeout = Duration::from_millis(1500));
    let mut client = Client::connect(&server);
    let keepalive = client.query("START_REPLICATION 0/100000").until(b'd');
    assert_eq!((keepalive[0], &keepalive[1..9], keepalive[17]), (b'k', &SEGMENT.to_be_bytes()[..], 1));
    assert!(client.stream().is_empty());
    assert_eq!(client.0.read(&mut [0]).unwrap(), 0, "the server hung up");
}
