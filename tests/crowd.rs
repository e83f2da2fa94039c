//! A thousand committers and a thousand subscribers on two threads. This program has one test, so that
//! it can count the process's threads and descriptors.

mod common;

use std::sync::Arc;
use std::time::Duration;

use common::logs::{scratch, small};
use tokio::task::JoinHandle;
use walbuf::{Lsn, Reader, Span, Wal};

const COMMITTERS: usize = 1000;
const SUBSCRIBERS: usize = 1000;
const ROUNDS: usize = 2;
/// The test's two, the runtime's two, the log's four and four for file reads.
const MAX_THREADS: usize = 12;

/// A record's place, and the number of its committer's round.
type Seen = (Span, u32);

async fn commit(wal: Arc<Wal>, committer: usize) -> Vec<Seen> {
    let mut committed = Vec::new();
    for round in 0..ROUNDS {
        let number = (committer * ROUNDS + round) as u32;
        let span = wal.append_async(&number.to_le_bytes().repeat(40)).await.unwrap();
        wal.flush_async(span.end).await.unwrap();
        assert!(wal.marks().flushed >= span.end);
        committed.push((span, number));
    }
    committed
}

async fn subscribe(mut reader: Reader) -> Vec<Seen> {
    let mut seen = Vec::new();
    while let Some(record) = reader.read_async().await.unwrap() {
        let payload = record.message().unwrap().payload;
        seen.push((record.span, u32::from_le_bytes(*payload.last_chunk().unwrap())));
    }
    seen
}

/// The entries of a folder under `/proc/self`, or 0 where the system has none.
fn count(folder: &str) -> usize {
    std::fs::read_dir(format!("/proc/self/{folder}")).map_or(0, Iterator::count)
}

#[test]
fn every_subscriber_gets_every_record_in_order_with_no_thread_for_each() {
    let dir = scratch();
    // The ring holds a seventh of the log, so appends wait for room and subscribers fall back on files.
    let wal = Arc::new(small().open(&dir).unwrap());
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).build().unwrap();
    let subscriber = || runtime.spawn(subscribe(wal.reader(Lsn(0)).unwrap()));
    let mut subscribers: Vec<_> = (0..SUBSCRIBERS / 2).map(|_| subscriber()).collect();
    let committers: Vec<_> =
        (0..COMMITTERS).map(|number| runtime.spawn(commit(Arc::clone(&wal), number))).collect();

    let wait_for = |tasks: &[JoinHandle<Vec<Seen>>]| {
        for _ in 0..60_000 {
            assert!(count("task") <= MAX_THREADS, "{} threads", count("task"));
            assert!(count("fd") <= 40, "{} descriptors", count("fd"));
            if tasks.iter().all(JoinHandle::is_finished) {
                return;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        panic!("a task never ends");
    };
    wait_for(&committers);
    subscribers.extend((0..SUBSCRIBERS / 2).map(|_| subscriber()));
    wal.close().unwrap();
    wait_for(&subscribers);

    let mut committed: Vec<Seen> =
        committers.into_iter().flat_map(|task| runtime.block_on(task).unwrap()).collect();
    committed.sort_by_key(|(span, _)| span.start);
    assert_eq!(committed.len(), COMMITTERS * ROUNDS);
    for subscriber in subscribers {
        assert!(runtime.block_on(subscriber).unwrap() == committed);
    }
    let stats = wal.stats();
    println!("{stats:?}");
    assert!(stats.reads.file_reads > 0 && stats.reads.buffer_hits > 0);
    assert_eq!(stats.forced_evictions, 0, "no task has written on its own thread");
}
