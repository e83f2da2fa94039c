//! The library, as its users call it.

use std::thread;
use std::time::Duration;

use crate::common::logs::{SEGMENT, fill, messages, payload, scratch, segment, small};
use walbuf::{EndLsn, Error, Lsn, Mark, NewRecord, Options, PAGE_SIZE, PrepareAhead, ReadOptions, Rmgr, Wal};

#[test]
fn handles_can_be_shared_and_sent() {
    fn shared<T: Send + Sync>(_: &T) {}
    fn sent<T: Send>(_: T) {}
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    shared(&wal);
    shared(&Error::Closed);
    sent((
        wal.reader(Lsn(0)),
        wal.byte_reader(Lsn(0)),
        wal.logical_reader(None, Lsn(0)),
        wal.summarizer(Lsn(0)),
        wal.pin(Lsn(0)),
    ));
    assert_eq!(wal.marks().reserved, EndLsn(SEGMENT));
}

/// Real threads on a tiny ring. Each reader must see each writer's records whole and in order.
fn race(options: Options) {
    let dir = scratch();
    let wal = options.open(&dir).unwrap();
    let len = |number: usize| if number % 200 == 199 { 100_000 } else { number * 37 % 900 };
    thread::scope(|threads| {
        for bound in [Mark::Flushed, Mark::Written, Mark::Inserted] {
            let mut reader = wal.logical_reader(None, ReadOptions::new(Lsn(0)).bound(bound)).unwrap();
            threads.spawn(move || {
                let mut next = [0; 10];
                while let Some(message) = reader.read().unwrap() {
                    let number = &mut next[usize::from(message.prefix[0] - b'0')];
                    assert_eq!(message.payload, payload(*number, len(*number)));
                    *number += 1;
                }
                assert_eq!(next, [400; 10]);
            });
        }
        let write = |writer: u8| {
            for number in 0..400 {
                let span = wal.append_message(&writer.to_string(), &payload(number, len(number))).unwrap();
                if number % 50 == 0 {
                    wal.flush(span.end).unwrap();
                }
            }
        };
        thread::scope(|writers| (0..10).for_each(|writer| _ = writers.spawn(move || write(writer))));
        wal.close().unwrap();
    });
    assert!(wal.stats().forced_evictions > 0 && wal.stats().logical.file_reads > 0);
    assert_eq!(messages(&dir).len(), 4000);
}

#[test]
fn writers_and_readers_race_under_each_policy() {
    for policy in [PrepareAhead::Pages(0), PrepareAhead::Pages(2), PrepareAhead::AllWritten] {
        race(small().prepare_ahead(policy));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn writers_and_readers_race_with_direct_io() {
    race(small().direct_io(true));
}

#[test]
fn a_record_may_be_larger_than_the_ring_and_several_segments() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let big = payload(1, 3 * SEGMENT as usize);
    let span = wal.append(&big).unwrap();
    wal.flush(span.end).unwrap();
    assert_eq!(wal.logical_reader(None, span.start).unwrap().read().unwrap().unwrap().payload, big);
    drop(wal);
    assert_eq!(Wal::open(&dir).unwrap().recovery().end, span.end);
}

#[test]
fn readers_see_only_durable_records_unless_they_ask() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let span = wal.append(b"soon").unwrap();
    let mut durable = wal.reader(Lsn(0)).unwrap();
    assert!(durable.try_read().unwrap().is_none());
    assert!(durable.read_timeout(Duration::from_millis(5)).unwrap().is_none() && !durable.is_finished());
    assert!(
        wal.reader(ReadOptions::new(Lsn(0)).bound(Mark::Inserted)).unwrap().try_read().unwrap().is_some()
    );
    wal.flush(span.end).unwrap();
    assert_eq!(durable.try_read().unwrap().unwrap().span, span);
}

/// Nothing writes this log, so nothing wakes the reader: it has to look again by itself.
#[test]
fn a_reader_that_waits_for_the_inserted_mark_sees_an_append_long_before_its_timeout() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let mut reader = wal.reader(ReadOptions::new(Lsn(0)).bound(Mark::Inserted)).unwrap();
    thread::scope(|threads| {
        let waiting = threads.spawn(|| reader.read_timeout(Duration::from_secs(30)).unwrap().is_some());
        thread::sleep(Duration::from_millis(100));
        wal.append(b"soon").unwrap();
        assert!(waiting.join().unwrap());
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_reader_that_lives_on_the_ring_keeps_no_removed_file_open() {
    let dir = scratch();
    let wal = small().spare_segments(0).open(&dir).unwrap();
    let commit = |len| wal.flush(wal.append(&vec![7; len]).unwrap().end).unwrap();
    commit(100_000);
    let mut reader = wal.reader(Lsn(0)).unwrap();
    reader.read().unwrap();
    let file_reads = wal.stats().local.file_reads;
    for _ in 0..100 {
        commit(12_000);
        reader.read().unwrap();
    }
    assert!(file_reads > 0 && wal.stats().local.file_reads == file_reads);
    assert!(wal.remove_before(Lsn(u64::MAX)).unwrap() > Lsn(SEGMENT));
    assert_eq!(crate::common::logs::removed_but_open(&dir), [""; 0]);
}

#[test]
fn the_background_writer_flushes_what_nobody_else_does() {
    let dir = scratch();
    let wal = small().flush_interval(Some(Duration::from_millis(10))).open(&dir).unwrap();
    let span = wal.append(b"eventually").unwrap();
    assert_eq!(wal.reader(Lsn(0)).unwrap().read().unwrap().unwrap().span, span);
}

#[test]
fn one_wake_up_makes_the_background_writer_write_many_batches() {
    let dir = scratch();
    let wal = Options::new().flush_interval(None).open(&dir).unwrap();
    let span = wal.append(&vec![7; 5 << 20]).unwrap();
    let last_whole_page = Lsn(span.end.0 - PAGE_SIZE as u64);
    let mut reader = wal.byte_reader(ReadOptions::new(last_whole_page).bound(Mark::Written)).unwrap();
    assert_eq!(reader.read_timeout(&mut [0], Duration::from_secs(60)).unwrap(), 1);
    assert_eq!(wal.stats().syncs, 0);
}

#[test]
fn closing_wakes_every_kind_of_reader() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    thread::scope(|threads| {
        threads.spawn(|| assert!(wal.reader(Lsn(0)).unwrap().read().unwrap().is_none()));
        threads.spawn(|| {
            assert!(
                wal.reader(ReadOptions::new(Lsn(0)).bound(Mark::Inserted)).unwrap().read().unwrap().is_none()
            )
        });
        threads.spawn(|| assert!(wal.logical_reader(None, Lsn(0)).unwrap().read().unwrap().is_none()));
        threads.spawn(|| assert_eq!(wal.byte_reader(Lsn(0)).unwrap().read(&mut [0; 8]).unwrap(), 0));
        threads.spawn(|| assert_eq!(wal.summarizer(Lsn(0)).unwrap().catch_up(Duration::MAX).unwrap(), 0));
        thread::sleep(Duration::from_millis(20));
        wal.close().unwrap();
    });
    assert!(matches!(wal.append(b"late"), Err(Error::Closed)));
    assert!(matches!(wal.remove_before(Lsn(u64::MAX)), Err(Error::Closed)));
    assert!(
        wal.close().is_ok() && Wal::open(&dir).is_ok(),
        "closing again is harmless, and the folder is free"
    );
}

#[test]
fn the_next_segment_is_prewritten_before_any_commit_needs_it() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    while wal.marks().reserved.0 < SEGMENT * 19 / 10 {
        wal.flush(wal.append(&[1; 3000]).unwrap().end).unwrap();
    }
    let appeared = (0..3000).any(|_| {
        thread::sleep(Duration::from_millis(10));
        segment(&dir, 2).exists()
    });
    assert!(appeared);
    assert!(std::os::unix::fs::MetadataExt::blocks(&segment(&dir, 2).metadata().unwrap()) * 512 >= SEGMENT);
}

#[test]
fn counters_tell_ring_from_files() {
    let dir = scratch();
    let wal = small().prepare_ahead(PrepareAhead::Pages(0)).open(&dir).unwrap();
    let end = wal.append(&[1; 20_000]).unwrap().end;
    wal.flush(end).unwrap();
    let len = end.0 - SEGMENT;
    for files_only in [false, true] {
        wal.byte_reader(ReadOptions::new(Lsn(0)).files_only(files_only))
            .unwrap()
            .read(&mut [0; 30_000])
            .unwrap();
    }
    let (stats, reads) = (wal.stats(), wal.stats().physical);
    assert_eq!((reads.buffer_hits, reads.buffer_bytes, reads.file_reads, reads.file_bytes), (3, len, 1, len));
    assert_eq!(
        (stats.reads, stats.local, stats.syncs, stats.forced_evictions),
        (reads, Default::default(), 1, 0)
    );
    fill(&wal, SEGMENT + 200_000);
    assert!(wal.stats().writes > stats.writes);
}

#[test]
fn bad_calls_are_refused_and_leave_the_log_usable() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    assert!(matches!(wal.flush(EndLsn(SEGMENT + 8)), Err(Error::BeyondEnd { .. })));
    assert!(matches!(wal.reader(Lsn(u64::MAX)), Err(Error::BeyondEnd { .. })));
    assert!(matches!(wal.reader(Lsn(8)), Err(Error::Removed { .. })));
    assert!(matches!(wal.append_message("a\0b", b""), Err(Error::Invalid(_))));
    assert!(matches!(wal.append_message(&"p".repeat(256), b""), Err(Error::Invalid(_))));
    assert!(matches!(wal.append_record(&NewRecord::new(Rmgr(22), 0)), Err(Error::Invalid(_))));
    assert!(matches!(wal.append_record(&NewRecord::new(Rmgr::XLOG, 0x41)), Err(Error::Invalid(_))));
    // The system maps these zeros lazily, and the refusal comes before anything reads them.
    let too_long = wal.append(&vec![0; walbuf::MAX_RECORD_LEN]).unwrap_err();
    assert!(too_long.to_string().contains("over the limit"), "{too_long}");
    assert_eq!(wal.append(b"first").unwrap().start.0, SEGMENT + 40);
}

#[test]
fn bad_options_are_refused_before_anything_is_made() {
    let dir = scratch();
    let folder = dir.path().join("log");
    for options in [
        small().buffers(3),
        small().buffers(usize::MAX),
        small().segment_size(3 << 20),
        small().segment_size(0),
        small().segment_size(2 << 30),
    ] {
        assert!(matches!(options.open(&folder), Err(Error::Invalid(_))));
        assert!(!folder.exists());
    }
    drop(small().version(15.try_into().unwrap()).open(&folder).unwrap());
    for options in [small().segment_size(2 << 20), small().version(18.try_into().unwrap())] {
        assert!(
            options
                .open(&folder)
                .err()
                .unwrap()
                .to_string()
                .contains("PostgreSQL 15 WAL with segments of 1MB")
        );
    }
    assert_eq!(
        Wal::open(&folder).unwrap().info().version.to_string(),
        "15",
        "an empty log keeps its version"
    );
}
