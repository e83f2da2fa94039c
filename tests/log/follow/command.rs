//! `dump --follow`, beside a writer in another process: walbuf, or PostgreSQL.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::Value;
use walbuf::{Folder, Lsn};

use super::PATIENCE;
use crate::common::cluster::Cluster;
use crate::common::logs::{scratch, small};
use crate::common::{arg, command, lsn_of, postgres, run, walbuf};

/// Kills its process when it is dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// `dump --follow --json`, and what it has listed.
struct Dump {
    _process: Running,
    lines: Receiver<String>,
    rows: Vec<Value>,
}

fn lsn(row: &Value, key: &str) -> Lsn {
    row[key].as_str().unwrap().parse().unwrap()
}

impl Dump {
    fn follow(path: &Path, options: &[&str]) -> Self {
        let args = [&["dump", "--follow", "--json", arg(&path)], options].concat();
        let mut child = command(&args).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { _process: Running(child), lines, rows: Vec::new() }
    }

    fn position(&self) -> Lsn {
        self.rows.last().map_or(Lsn(0), |row| lsn(row, "end"))
    }

    fn catch_up(&mut self, end: Lsn) {
        while self.position() < end {
            let line = self
                .lines
                .recv_timeout(PATIENCE)
                .unwrap_or_else(|why| panic!("{why} at {}", self.position()));
            self.rows.push(serde_json::from_str(&line).unwrap());
        }
    }

    /// Each record links to the one before it, so none is missing and none comes twice.
    fn assert_unbroken(&self) {
        for pair in self.rows.windows(2) {
            assert_eq!(pair[1]["prev"], pair[0]["lsn"]);
        }
    }
}

/// Some are longer than the ring, so that kills leave records cut short.
fn message(life: &str, number: usize) -> String {
    format!("{life} {number} {}", "x".repeat(if number % 8 == 3 { 70_000 } else { number * 53 % 700 }))
}

/// The writer of the next test, which runs this program again for it. It commits until it is killed,
/// and removes what the followers have passed.
fn write_until_killed(dir: &str, life: &str, passed: Lsn) {
    let wal = small().buffers(4).open(dir).unwrap();
    for number in 0..400 {
        let span = wal.append(message(life, number).as_bytes()).unwrap();
        wal.flush(span.end).unwrap();
        println!("\ncommitted {} {number}", span.start);
        if number == 5 {
            wal.remove_before(passed).unwrap();
        }
    }
    thread::sleep(PATIENCE);
}

#[test]
fn each_record_comes_once_while_the_writer_removes_segments_and_is_killed() {
    if let Ok(orders) = env::var("WALBUF_TEST_WRITER") {
        let [life, passed, dir] = orders.splitn(3, ' ').collect::<Vec<_>>().try_into().unwrap();
        return write_until_killed(dir, life, passed.parse().unwrap());
    }
    let dir = scratch();
    let first = small().open(&dir).unwrap().append(b"first").unwrap();
    let mut dumps = [Dump::follow(dir.path(), &[]), Dump::follow(dir.path(), &["--beyond-durable"])];
    let (mut random, mut committed) = (fastrand::Rng::with_seed(16), BTreeMap::new());
    let (mut passed, mut previous_start) = (first.end.lsn(), first.end.lsn());
    for life in 0..30 {
        for dump in &mut dumps {
            dump.catch_up(passed);
        }
        let mut writer = Command::new(env::current_exe().unwrap());
        writer.args(["each_record_comes_once_while_the_writer", "--nocapture"]).stdout(Stdio::piped());
        let mut writer = Running(
            writer.env("WALBUF_TEST_WRITER", format!("{life} {passed} {}", arg(&dir))).spawn().unwrap(),
        );
        let lines = BufReader::new(writer.0.stdout.take().unwrap()).lines().map_while(Result::ok);
        let mut commits = lines.filter_map(|line| {
            let (at, number) = line.strip_prefix("committed ")?.split_once(' ')?;
            Some((at.parse::<Lsn>().ok()?, message(&life.to_string(), number.parse().ok()?)))
        });
        let before_kill: Vec<_> = commits.by_ref().take(random.usize(1..60)).collect();
        thread::sleep(Duration::from_micros(random.u64(..2000)));
        drop(writer);
        // Opening has recorded all earlier lives as durable.
        passed = previous_start;
        previous_start = before_kill[0].0;
        committed.extend(before_kill.into_iter().chain(commits));
    }
    let end = small().open(&dir).unwrap().append(b"last").unwrap().end;
    assert!(Folder::open(&dir).unwrap().info().oldest.0 > 4 << 20, "segments were removed");

    for dump in &mut dumps {
        dump.catch_up(end.lsn());
        dump.assert_unbroken();
        assert_eq!(lsn(&dump.rows[0], "lsn"), first.start.lsn());
        let listed: BTreeMap<Lsn, &Value> =
            dump.rows.iter().map(|row| (lsn(row, "lsn"), &row["message"])).collect();
        assert!(committed.iter().all(|(at, message)| listed[at] == message));
    }
    let [durable, eager] = &dumps;
    assert!(durable.rows == eager.rows);
    let cut_short = durable.rows.iter().filter(|row| row["rmgr"] == "XLOG").count();
    println!("{} committed, {} listed, {cut_short} cut short", committed.len(), durable.rows.len());
}

#[test]
fn it_ends_at_its_end_and_refuses_a_flag_that_needs_it() {
    let dir = scratch();
    let spans = small().open(&dir).unwrap().append_batch(["a", "b"]).unwrap();
    let listing = walbuf(&["dump", "-f", arg(&dir), "--end", &spans[1].end.to_string()]).exits(0);
    assert_eq!(listing.stdout, walbuf(&["dump", arg(&dir)]).exits(0).stdout);
    walbuf(&["dump", "--beyond-durable", arg(&dir)]).refuses(&["--follow"]);
}

/// A running standby of `primary`, which archives what it writes once it is promoted.
fn standby_of(primary: &Cluster) -> Cluster {
    let standby = Cluster::new();
    standby.shell("rm -r data");
    let source = ["-h", arg(&primary.home), "-p", "5432", "-U", "me"];
    standby
        .program("pg_basebackup", &[&source[..], &["-D", "data", "-R", "-N", "-c", "fast"]].concat())
        .exits(0);
    standby.configure(&format!(
        "unix_socket_directories = '{}'\nwal_keep_size = 0\narchive_mode = on\narchive_command = 'cp %p ../archive'",
        arg(&standby.home)
    ));
    standby.program("pg_ctl", &["start", "-w", "-D", "data", "-l", "log"]).exits(0);
    standby
}

/// Writes more than a segment, and returns the end of a record that is flushed.
fn load(server: &Cluster) -> Lsn {
    let lines = server.sql(
        "insert into rows select generate_series(1, 3000);
         select pg_logical_emit_message(true, 'bulk', repeat('x', 1200000));",
    );
    lines[0].parse().unwrap()
}

#[test]
#[ignore = "needs a PostgreSQL server of version 18, and as root one of 15 if only root can run that"]
fn it_agrees_with_pg_waldump_on_a_live_standby_through_recycling_and_a_promotion() {
    let primary = Cluster::new();
    primary.configure("wal_keep_size = 1GB");
    primary.start();
    primary.sql("create table rows (n int)");
    let standby = standby_of(&primary);
    let mut dump = Dump::follow(&standby.path("data"), &[]);
    let oldest = || Folder::open(standby.path("data")).unwrap().info().oldest;

    let first_oldest = oldest();
    for _ in 0..3 {
        // A checkpoint recycles what lies before it, so the follower must have passed that.
        dump.catch_up(load(&primary));
        primary.sql("checkpoint");
        dump.catch_up(load(&primary));
        standby.sql("checkpoint");
    }
    assert!(oldest() > first_oldest, "the standby has recycled segments");
    let kept = standby.sql("select pg_create_physical_replication_slot('follower', true)");
    assert_eq!(kept.len(), 1);
    standby.program("pg_ctl", &["promote", "-w", "-D", "data"]).exits(0);
    dump.catch_up(load(&standby));
    standby.sql("select pg_drop_replication_slot('follower'); checkpoint");
    let end = load(&standby);
    dump.catch_up(end);
    standby.stop();
    primary.stop();

    let history = fs::read_to_string(standby.path("archive/00000002.history")).unwrap();
    let switch = history.split('\t').nth(1).unwrap();
    let waldump = |folder: &Path, timeline: &str, start: &str, end: &str| {
        let mut command = postgres("pg_waldump", primary.major);
        run(command.args(["-p", arg(&folder), "-t", timeline, "-s", start, "-e", end]), b"").exits(0).stdout
    };
    let start = dump.rows[0]["lsn"].as_str().unwrap();
    let expected = waldump(&primary.path("data/pg_wal"), "1", start, switch)
        + &waldump(&standby.path("archive"), "2", switch, &end.to_string());
    assert_eq!(dump.rows.len(), expected.lines().count());
    for (row, line) in dump.rows.iter().zip(expected.lines()) {
        assert_eq!(lsn(row, "lsn"), lsn_of(line));
        assert_eq!(line.split_whitespace().nth(1), row["rmgr"].as_str());
        let (_, len) = line.split_once(", tx:").unwrap().0.rsplit_once('/').unwrap();
        assert_eq!(len.trim(), row["len"].to_string());
    }
    dump.assert_unbroken();
    println!("{} records from {start}, with the promotion at {switch}", dump.rows.len());
}
