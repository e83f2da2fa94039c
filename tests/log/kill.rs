//! A real appending process, killed 200 times on one folder.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use crate::common::logs::{messages, scratch};
use crate::common::{arg, command, lsn_of, pg_waldump};
use walbuf::Lsn;

/// Some lines are longer than the ring, so that kills leave records cut short.
fn line(life: usize, number: usize) -> String {
    format!("{life} {number} {}\n", "x".repeat(if number % 16 == 7 { 70_000 } else { number * 53 % 700 }))
}

/// Returns each LSN that was printed, with its life and line.
fn kill_repeatedly(dir: &Path) -> BTreeMap<Lsn, (usize, usize)> {
    let (mut random, mut printed) = (fastrand::Rng::with_seed(4), BTreeMap::new());
    for life in 0..200 {
        let mut append = command(&["append", arg(&dir), "--segment-size", "1MB", "--buffers", "4"]);
        let mut append = append.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut input, output) =
            (append.stdin.take().unwrap(), BufReader::new(append.stdout.take().unwrap()));
        let mut lsns = output.lines().map(|lsn| lsn.unwrap().parse::<Lsn>().unwrap());
        thread::scope(|threads| {
            threads.spawn(move || {
                (0..100).try_for_each(|number| input.write_all(line(life, number).as_bytes())).map(|()| input)
            });
            // One kill in four does not wait for an acknowledgement, and so can land in recovery.
            let first = (life % 4 != 0).then(|| lsns.next().expect("the log opens after every kill"));
            thread::sleep(Duration::from_micros(random.u64(..if first.is_some() { 1500 } else { 8000 })));
            append.kill().unwrap();
            append.wait().unwrap();
            for (number, lsn) in first.into_iter().chain(lsns).enumerate() {
                assert_eq!(printed.insert(lsn, (life, number)), None, "{lsn} was acknowledged twice");
            }
        });
    }
    printed
}

#[test]
fn every_printed_lsn_survives() {
    let dir = scratch();
    let printed = kill_repeatedly(dir.path());
    let stored: BTreeMap<Lsn, _> =
        messages(&dir).into_iter().map(|(span, payload)| (span.start.into(), payload)).collect();
    assert!(printed.len() >= 150);
    for (lsn, (life, number)) in printed {
        assert!(
            stored
                .get(&lsn)
                .is_some_and(|payload| payload == line(life, number).trim_end_matches('\n').as_bytes()),
            "{lsn}"
        );
    }
}

#[test]
#[ignore = "needs PostgreSQL 18's pg_waldump"]
fn pg_waldump_reads_what_is_left() {
    let dir = scratch();
    let printed = kill_repeatedly(dir.path());
    let listing = pg_waldump(dir.path(), &[]);
    let listed: Vec<Lsn> = listing.iter().map(|line| lsn_of(line)).collect();
    assert!(printed.keys().all(|lsn| listed.binary_search(lsn).is_ok()));
    let overwrites = listing.iter().filter(|line| line.contains("OVERWRITE_CONTRECORD")).count();
    println!("{} acknowledged, {} listed, {overwrites} records cut short", printed.len(), listed.len());
    assert_eq!(listed.len(), messages(&dir).len() + overwrites);
}
