//! The physical sender, against a client that speaks the protocol by hand.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::common::logs::{SEGMENT, fill, scratch, segment, small};
use crate::common::{arg, command, run};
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
        Self::start_at(server.sender.path(), settings)
    }

    fn start_at(socket: &Path, settings: &[u8]) -> Self {
        let mut client = Self(UnixStream::connect(socket).unwrap());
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
    drop(UnixListener::bind(&path).unwrap());
    assert!(
        Sender::start(&wal, &sockets, SenderOptions::default()).is_ok(),
        "a dead server's socket is replaced"
    );
}

#[test]
fn the_private_folder_of_a_killed_sender_is_replaced_and_other_files_are_kept() {
    let Server { sender, wal, sockets, dir: _dir } = serve(|options| options.port = 7);
    drop(sender);
    let start = || {
        let mut options = SenderOptions::default();
        options.port = 7;
        Sender::start(&wal, &sockets, options)
    };
    let private = sockets.path().join(".wal7");
    let draft = private.join("s");

    for killed_after_binding in [false, true] {
        fs::create_dir(&private).unwrap();
        if killed_after_binding {
            drop(UnixListener::bind(&draft).unwrap());
        }
        drop(start().unwrap());
        assert_eq!(sockets.path().read_dir().unwrap().count(), 0);
    }

    fs::create_dir(&private).unwrap();
    fs::write(&draft, "not a socket").unwrap();
    let error = start().err().unwrap().to_string();
    assert!(error.contains(".wal7"), "{error}");
    assert_eq!(fs::read_to_string(&draft).unwrap(), "not a socket");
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
    let files: Vec<u8> = (1..=4).flat_map(|number| fs::read(segment(&server.dir, number)).unwrap()).collect();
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

#[test]
fn the_sockets_lock_file_is_taken_and_respected_as_postgres_does() {
    let Server { sender, wal, sockets, dir: _dir } = serve(|_| ());
    let lock = sockets.path().join(".s.PGSQL.5432.lock");
    let ours = fs::read_to_string(&lock).unwrap();
    assert_eq!(ours.lines().next().unwrap(), std::process::id().to_string());
    drop(sender);

    // A server that is alive, and has not made its socket yet. An empty file is one in the making.
    let start = || Sender::start(&wal, &sockets, SenderOptions::default());
    let mut server = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    for theirs in [String::new(), format!("{}\n/data\n1\n5432\n/tmp\n", server.id())] {
        fs::write(&lock, &theirs).unwrap();
        assert!(start().err().unwrap().to_string().contains(".s.PGSQL.5432.lock"));
        assert_eq!(fs::read_to_string(&lock).unwrap(), theirs);
    }
    server.wait().unwrap();
    drop(start().expect("a dead server's lock file is replaced"));
    fs::write(&lock, ours).unwrap();
    drop(start().expect("and so is a dead sender's, though its number is in use again"));
    assert_eq!(sockets.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_socket_and_a_lock_file_that_another_server_has_put_in_our_place_stay() {
    let Server { sender, sockets, wal: _wal, dir: _dir } = serve(|_| ());
    let (socket, lock) = (sender.path().to_owned(), sockets.path().join(".s.PGSQL.5432.lock"));
    fs::remove_file(&socket).unwrap();
    let _ = fs::remove_file(&lock);
    let _theirs = UnixListener::bind(&socket).unwrap();
    fs::write(&lock, "1\n").unwrap();
    drop(sender);
    assert!(UnixStream::connect(socket).is_ok() && lock.exists());
}

#[test]
fn a_message_ends_at_the_end_of_a_record_or_a_page() {
    let server = serve(|_| ());
    let spans = fill(&server.wal, 2 * SEGMENT + 10_000);
    server.wal.close().unwrap();
    let mut client = Client::connect(&server);
    client.query(&format!("START_REPLICATION {}", spans[1].start));
    let mut end = 0;
    while let Some((tag, body)) = client.next() {
        if tag == b'd' && body[0] == b'w' {
            end = u64::from_be_bytes(body[1..9].try_into().unwrap()) + body.len() as u64 - 25;
            assert!(end.is_multiple_of(8192) || spans.iter().any(|span| span.end.0 == end), "{}", Lsn(end));
        }
    }
    assert_eq!(end, spans.last().unwrap().end.0);
}

#[test]
fn unknown_protocol_options_are_reported() {
    let server = serve(|_| ());
    let mut client = Client::start(&server, b"_pq_.One\0a\0replication\0true\0user\0_pq_.no\0_pq_.two\0\0\0");
    assert_eq!(client.next().unwrap(), (b'v', b"\0\x03\0\0\0\0\0\x02_pq_.One\0_pq_.two\0".into()));
    client.until(b'Z');
    assert_eq!(Client::start(&server, b"replication\0true\0\0").next().unwrap().0, b'R');
}

/// The client takes nothing, but is never silent. A write that is cut short must not start the
/// time-out anew, which would take twice as long.
#[test]
fn a_stalled_client_is_dropped_after_one_time_out() {
    let timeout = Duration::from_secs(5);
    let server = serve(|options| options.timeout = timeout);
    server.wal.flush(fill(&server.wal, 3 * SEGMENT).last().unwrap().end).unwrap();
    let mut client = Client::connect(&server);
    client.query("START_REPLICATION 0/100000").until(b'W');
    let began = Instant::now();
    while client.0.write_all(&[&b"d\0\0\0\x26r"[..], &[0; 33]].concat()).is_ok() {
        assert!(began.elapsed() < timeout * 9 / 5, "the client is still connected");
        std::thread::sleep(Duration::from_millis(100));
    }
    assert!(began.elapsed() > timeout / 2);
}

/// `walbuf serve` on a log with `len` bytes of WAL, and a client that has asked for all and taken none.
struct Serving {
    serve: Child,
    client: Client,
    len: usize,
    sockets: TempDir,
    _dir: TempDir,
}

impl Serving {
    fn new(at_least: u64, options: &[&str]) -> Self {
        let (dir, sockets) = (scratch(), tempfile::tempdir().unwrap());
        let len = fill(&small().open(&dir).unwrap(), SEGMENT + at_least).last().unwrap().end.0 - SEGMENT;
        let mut serve = command(&[&["serve", arg(&dir), "--socket-dir", arg(&sockets)], options].concat());
        let mut serve = serve.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(serve.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        let mut client = Client::start_at(&sockets.path().join(".s.PGSQL.5432"), b"replication\0true\0\0");
        client.query("START_REPLICATION 0/100000").until(b'W');
        Self { serve, client, len: len as usize, sockets, _dir: dir }
    }

    /// Sends SIGTERM, and waits until the socket is gone.
    fn signal(&self) {
        run(Command::new("sh").args(["-c", &format!("kill -TERM {}", self.serve.id())]), b"").exits(0);
        while self.sockets.path().read_dir().unwrap().count() > 0 {
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// The exit status, and what was said after the first line.
    fn end(self) -> (Option<i32>, String) {
        let output = self.serve.wait_with_output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    }
}

#[test]
fn serve_lets_a_lagging_client_finish() {
    // The smaller log fits into the socket's buffer. A client that cannot report on it may give up.
    let mut all = [2 * SEGMENT, 1000].map(|at_least| Serving::new(at_least, &[]));
    for serving in &all {
        serving.signal();
    }
    std::thread::sleep(Duration::from_secs(3));
    for serving in &mut all {
        serving.client.send(b"d", &[&b"r"[..], &[0; 33]].concat());
        assert_eq!(serving.client.stream().len(), serving.len);
    }
    assert_eq!(all.map(|serving| serving.end().0), [Some(0); 2]);
}

#[test]
fn serve_says_so_when_it_gives_up_on_a_client() {
    let patient = Serving::new(2 * SEGMENT, &["--grace", "1h"]);
    patient.signal();
    patient.signal();
    let hasty = Serving::new(2 * SEGMENT, &["--grace", "100ms"]);
    hasty.signal();
    for (serving, words) in [(patient, "second signal"), (hasty, "gave up on 1 client")] {
        let (status, said) = serving.end();
        assert!(status == Some(2) && said.contains(words), "{status:?} {said}");
    }
}

#[test]
fn serve_does_not_wait_for_a_client_that_has_left_or_streams_nothing() {
    let mut serving = Serving::new(2 * SEGMENT, &["--grace", "1h"]);
    serving.client =
        Client::start_at(&serving.sockets.path().join(".s.PGSQL.5432"), b"replication\0true\0\0");
    serving.client.until(b'Z');
    serving.signal();
    assert_eq!(serving.end(), (Some(0), String::new()));
}
