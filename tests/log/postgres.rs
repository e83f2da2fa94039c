//! PostgreSQL's own programs as the judges. docs/testing.md says how they are found.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::common::logs::{Recorded, SEGMENT, scratch, segment, small};
use crate::common::{arg, command, lsn_of, pg_waldump, postgres, run, walbuf};
use walbuf::{Block, Fork, Lsn, NewRecord, Relation, Rmgr};

#[test]
#[ignore = "needs pg_waldump of PostgreSQL 15 and 18"]
fn pg_waldump_lists_every_appended_line_across_pages_segments_and_reopens() {
    // Set WALBUF_PG_VERSIONS to judge other versions too.
    for version in std::env::var("WALBUF_PG_VERSIONS").unwrap_or("15 18".into()).split(' ') {
        let (dir, mut printed) = (scratch(), String::new());
        for round in 0..3 {
            let lines = (0..1500).map(|number| {
                "x".repeat(if number == 700 { 1_200_000 } else { (number * 7 + round) % 1000 }) + "\n"
            });
            let mut append = command(&[
                "append",
                arg(&dir),
                "--pg-version",
                version,
                "--segment-size",
                "1MB",
                "--buffers",
                "8",
            ]);
            printed += &run(&mut append, lines.collect::<String>().as_bytes()).exits(0).stdout;
        }
        let listing = pg_waldump(dir.path(), &[]);
        assert!(
            listing.len() == 4500 && listing.iter().map(|line| lsn_of(line).to_string()).eq(printed.lines()),
            "{version}"
        );
        assert!(listing[1].contains("7 bytes"), "{}", listing[1]);
    }
}

#[test]
#[ignore = "needs pg_waldump of PostgreSQL 15 and 18"]
fn pg_waldump_lists_every_replayed_record_and_block() {
    for set in [15, 18].map(Recorded::new) {
        let copy = set.path("copy");
        set.replay(&[]).exits(0);
        let listing = pg_waldump(&copy, &["--bkp-details"]);
        let count = |start: &str| listing.iter().filter(|line| line.trim_start().starts_with(start)).count();
        assert_eq!(count("rmgr:"), set.expected("records.txt").lines().count());
        assert_eq!(count("blkref"), set.expected("blocks.txt").lines().count());
    }
}

#[test]
#[ignore = "needs PostgreSQL 18's pg_waldump"]
fn pg_waldump_follows_a_switch_that_straddles_a_segment_edge() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let spans = [
        wal.append(&vec![1; SEGMENT as usize - 40 - 127 * 24 - 60 - 8]),
        wal.switch_segment(),
        wal.append(b"after"),
    ]
    .map(Result::unwrap);
    drop(wal);
    assert_eq!((spans[1].start.0, spans[2].start.0), (2 * SEGMENT - 8, 3 * SEGMENT + 40));
    assert!(
        pg_waldump(dir.path(), &[]).iter().map(|line| lsn_of(line)).eq(spans.map(|span| span.start.into()))
    );
}

#[test]
#[ignore = "needs PostgreSQL 18's pg_walsummary"]
fn pg_walsummary_reads_our_lists_and_bitmaps() {
    let (set, dense) = (Recorded::new(18), scratch());
    let wal = small().open(&dense).unwrap();
    // Chunks of 4,095 and 4,096 blocks lie on either side of the switch to a bitmap.
    for number in (0..4095).chain((0..4096).map(|block| 65_536 + block * 3)).chain([u32::MAX - 1]) {
        let blocks =
            [Block::new(0, Relation { tablespace: 1663, database: 5, number: 7 }, Fork::Main, number)];
        let mut record = NewRecord::new(Rmgr(128), 0);
        record.blocks = &blocks;
        wal.append_record(&record).unwrap();
    }
    drop(wal);
    for source in [&set.wal(), dense.path()] {
        let out = scratch();
        let ours = walbuf(&["summarize", arg(&source), "--out", arg(&out)]).exits(0).stdout;
        let file = out.path().read_dir().unwrap().next().unwrap().unwrap().path();
        assert!(
            !ours.is_empty()
                && ours == run(postgres("pg_walsummary", 18).arg("-i").arg(file), b"").exits(0).stdout
        );
    }
}

/// Two clients take the log while it is being written. Each hangs up after three segments, and resumes.
#[test]
#[ignore = "needs pg_receivewal of PostgreSQL 15 and 18"]
fn pg_receivewal_gets_identical_segments_and_resumes() {
    let (dir, sockets, done) = (scratch(), tempfile::tempdir().unwrap(), AtomicBool::new(false));
    let mut serve = command(&[
        "serve",
        arg(&dir),
        "--socket-dir",
        arg(&sockets),
        "--port",
        "7654",
        "--from-oldest",
        "--segment-size",
        "1MB",
        "--buffers",
        "4",
    ]);
    let mut serve = serve.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut input, mut said) =
        (serve.stdin.take().unwrap(), BufReader::new(serve.stderr.take().unwrap()).lines());
    assert!(said.next().unwrap().unwrap().contains("listening"));

    let receive = |major| {
        let archive = scratch();
        for segments in [3, 6] {
            let mut client = postgres("pg_receivewal", major);
            client.args([
                "-h",
                arg(&sockets),
                "-p",
                "7654",
                "-U",
                "anyone",
                "-n",
                "-D",
                arg(&archive),
                "-E",
                &Lsn((segments + 1) * SEGMENT + 100).to_string(),
            ]);
            run(&mut client, b"").exits(0);
            assert!((1..=segments).all(|number| fs::read(segment(&archive, number)).unwrap()
                == fs::read(segment(&dir, number)).unwrap()));
        }
    };
    let received = std::thread::scope(|threads| {
        threads.spawn(|| {
            // Lines longer than the ring can only be served from files.
            for number in (0..3000).take_while(|_| !done.load(SeqCst)) {
                input
                    .write_all(
                        (format!("{number} ").repeat(if number % 20 == 0 { 20_000 } else { 40 }) + "\n")
                            .as_bytes(),
                    )
                    .unwrap();
                std::thread::sleep(std::time::Duration::from_micros(300));
            }
        });
        let received =
            [15, 18].map(|major| threads.spawn(move || receive(major))).map(|client| client.join().is_ok());
        done.store(true, SeqCst);
        received
    });
    drop(input);
    run(Command::new("sh").args(["-c", &format!("kill -TERM {}", serve.id())]), b"").exits(0);
    assert!(serve.wait().unwrap().success() && received == [true; 2]);
    assert_eq!(sockets.path().read_dir().unwrap().count(), 0);
}
