//! Reading ahead of readers that are far behind, which only direct I/O does.
//!
//! The counters show it: a reader's own file reads take 128 KiB, and reads ahead up to a whole segment.

#![cfg(target_os = "linux")]

use std::io::Read;
use std::pin::pin;
use std::task::{Context, Waker};

use crate::common::logs::{SEGMENT, fill, payload, removed_but_open, scratch, segment, small};
use tempfile::TempDir;
use walbuf::{Error, Flaw, Lsn, Mark, Options, ReadOptions, Reader, Span, Wal};

const MIB: u64 = 1 << 20;
/// What a reader asks for by itself.
const WINDOW: u64 = 128 << 10;

fn direct() -> Options {
    small().direct_io(true)
}

/// A durable log of `len` bytes, as `fill` writes it.
fn filled(options: Options, len: u64) -> (TempDir, Wal, Vec<Span>) {
    let dir = scratch();
    let wal = options.open(&dir).unwrap();
    let spans = fill(&wal, wal.marks().reserved.0 + len);
    wal.flush(wal.marks().reserved).unwrap();
    (dir, wal, spans)
}

/// Reads on from record `first` of a filled log, at most up to record `end`. Returns the number of the
/// first record that did not come, and the error that came in its place.
fn read_on(reader: &mut Reader, spans: &[Span], first: usize, end: usize) -> (usize, Option<Error>) {
    for (number, span) in spans.iter().enumerate().take(end).skip(first) {
        match reader.try_read() {
            Ok(Some(record)) => {
                assert_eq!(record.span, *span);
                assert!(record.message().unwrap().payload == payload(number, 3000));
            }
            Ok(None) => return (number, None),
            Err(error) => return (number, Some(error)),
        }
    }
    (end, None)
}

/// Fails unless `read` takes most of its bytes in long reads, and none twice.
fn assert_reads_ahead(wal: &Wal, read: impl FnOnce()) {
    let before = wal.stats().reads;
    read();
    let after = wal.stats().reads;
    let (reads, bytes) = (after.file_reads - before.file_reads, after.file_bytes - before.file_bytes);
    assert!(bytes > 3 * WINDOW * reads, "{bytes} bytes in {reads} reads");
    assert!(bytes <= wal.marks().flushed.0 - wal.info().oldest.0, "{bytes} bytes");
}

#[test]
fn every_kind_of_reader_reads_ahead_and_gets_what_was_appended() {
    for segment_size in [SEGMENT, 8 * MIB] {
        let dir = scratch();
        let wal = direct().segment_size(segment_size).open(&dir).unwrap();
        let mut random = fastrand::Rng::with_seed(17);
        // One record is longer than all of a reader's chunks together.
        let payloads: Vec<Vec<u8>> = (0..6000)
            .map(|number| payload(number, if number == 3000 { 5 << 20 } else { random.usize(..4000) }))
            .collect();
        let spans = wal.append_batch(&payloads).unwrap();
        wal.close().unwrap();
        let from = spans[7].start;
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();

        // Blocking reads alone, async reads alone, and each in turn.
        for async_share in [0.0, 1.0, 0.5] {
            assert_reads_ahead(&wal, || {
                let mut reader = wal.logical_reader(None, from).unwrap();
                for (span, payload) in spans.iter().zip(&payloads).skip(7) {
                    let is_async = random.f64() < async_share;
                    let read = if is_async { runtime.block_on(reader.read_async()) } else { reader.read() };
                    let message = read.unwrap().unwrap();
                    assert!(message.span == *span && message.payload == payload, "{span:?}");
                }
                assert!(reader.read().unwrap().is_none());
            });
        }
        assert_reads_ahead(&wal, || {
            let mut summarizer = wal.summarizer(from).unwrap();
            assert_eq!(summarizer.catch_up(std::time::Duration::ZERO).unwrap(), 6000 - 7);
        });

        let end = wal.marks().flushed.0;
        let files = (1..=end / segment_size).map(|number| std::fs::read(segment(&dir, number)).unwrap());
        let log = files.collect::<Vec<_>>().concat();
        let expected = &log[(from.0 + 1 - segment_size) as usize..(end - segment_size) as usize];
        for piece in [100_001, 5 << 20] {
            assert_reads_ahead(&wal, || {
                let mut reader = wal.byte_reader(Lsn(from.0 + 1)).unwrap();
                let mut bytes = vec![0; piece];
                for part in expected.chunks(piece) {
                    assert_eq!(Read::read(&mut reader, &mut bytes).unwrap(), part.len());
                    assert!(bytes[..part.len()] == *part);
                }
            });
        }
    }
}

#[test]
fn a_task_yields_while_its_chunk_is_fetched_and_may_drop_its_future() {
    let (_dir, wal, spans) = filled(direct(), 4 * MIB);
    // This record needs the first chunk, whose fetch it starts.
    let first = spans.partition_point(|span| span.end.0 <= SEGMENT + MIB / 2);
    let yields = || {
        let mut reader = wal.reader(Lsn(0)).unwrap();
        read_on(&mut reader, &spans, 0, first);
        let is_pending = pin!(reader.read_async()).poll(&mut Context::from_waker(Waker::noop())).is_pending();
        let next = if is_pending { first } else { first + 1 };
        assert_eq!(read_on(&mut reader, &spans, next, spans.len()).0, spans.len());
        is_pending
    };
    // The fetch ends before the task looks only if the task is preempted just then.
    assert!((0..50).any(|_| yields()));
}

#[test]
fn nothing_is_read_ahead_before_it_is_durable() {
    let (_dir, wal, mut spans) = filled(direct().segment_size(16 * MIB), 3 * MIB);
    let durable = spans.len();
    for number in durable..3 * durable {
        spans.push(wal.append(&payload(number, 3000)).unwrap());
    }
    let marks = wal.marks();
    assert!(marks.flushed == spans[durable - 1].end && marks.written.0 > marks.flushed.0 + 5 * MIB);

    // A reader that may go further reads the rest for itself.
    let mut eager = wal.reader(ReadOptions::new(Lsn(0)).bound(Mark::Inserted)).unwrap();
    assert_eq!(read_on(&mut eager, &spans, 0, spans.len()).0, spans.len());
    assert!(wal.stats().reads.file_reads > 5 * MIB / WINDOW);

    let mut reader = wal.reader(Lsn(0)).unwrap();
    assert!(matches!(read_on(&mut reader, &spans, 0, spans.len()), (next, None) if next == durable));
    wal.flush(wal.marks().reserved).unwrap();
    assert_reads_ahead(&wal, || {
        assert_eq!(read_on(&mut reader, &spans, durable, spans.len()).0, spans.len())
    });
}

#[test]
fn a_reader_that_lives_on_its_chunks_keeps_no_removed_file_open() {
    let (dir, wal, spans) = filled(direct().spare_segments(0), 10 * MIB);
    let mut reader = wal.reader(Lsn(0)).unwrap();
    let middle = spans.partition_point(|span| span.end.0 < 4 * MIB + WINDOW);
    read_on(&mut reader, &spans, 0, middle);
    assert_eq!(wal.remove_before(spans[middle].start).unwrap(), Lsn(4 * MIB));
    assert_eq!(removed_but_open(&dir), [""; 0]);
}

#[test]
fn a_reader_whose_segments_are_recycled_gets_nothing_more_from_its_chunks() {
    let (_dir, wal, spans) = filled(direct(), 10 * MIB);
    let mut reader = wal.reader(Lsn(0)).unwrap();
    let middle = spans.partition_point(|span| span.end.0 < 4 * MIB + WINDOW);
    read_on(&mut reader, &spans, 0, middle);
    assert!(wal.stats().reads.file_bytes >= 5 * MIB, "the reader is at the start of a chunk");

    wal.remove_before(spans.last().unwrap().start).unwrap();
    fill(&wal, 16 * MIB);
    let (next, error) = read_on(&mut reader, &spans, middle, spans.len());
    assert!(matches!(error, Some(Error::Removed { .. })), "{error:?}");
    assert!(spans[next].start.0 <= spans[middle].end.0 + WINDOW);
}

#[test]
fn a_file_that_fails_ahead_of_the_reader_is_reported_in_its_place_and_only_while_it_fails() {
    // The first segment of a chunk, and then the second, which cuts its read short.
    for number in [4, 5] {
        let (dir, wal, spans) = filled(direct(), 8 * MIB);
        let aside = dir.path().join("aside");
        std::fs::rename(segment(&dir, number), &aside).unwrap();
        let mut reader = wal.reader(Lsn(0)).unwrap();
        let (next, error) = read_on(&mut reader, &spans, 0, spans.len());
        assert!(matches!(error, Some(Error::Damaged { flaw: Flaw::MissingSegment, .. })), "{error:?}");
        assert_eq!(next, spans.partition_point(|span| span.end.0 <= number * SEGMENT));
        // At most four segments, one of them twice, and the next chunk.
        assert!(wal.stats().reads.file_bytes <= 7 * MIB, "a read that failed is not tried again and again");

        std::fs::rename(&aside, segment(&dir, number)).unwrap();
        assert_eq!(read_on(&mut reader, &spans, next, spans.len()).0, spans.len());
    }
}

#[test]
fn nothing_is_read_ahead_for_a_few_records_or_beyond_the_range() {
    let (_dir, wal, spans) = filled(direct(), 10 * MIB);
    // The fetch of the first chunk would be waited for, and so be counted.
    read_on(&mut wal.reader(spans[400].start).unwrap(), &spans, 400, 500);
    let few = wal.stats().reads.file_bytes;
    assert!(few <= 3 * WINDOW, "{few} bytes");

    let until = spans[1200].start;
    let mut reader = wal.reader(ReadOptions::new(Lsn(0)).until(until)).unwrap();
    assert_eq!(read_on(&mut reader, &spans, 0, spans.len()).0, 1200);
    assert!(wal.stats().reads.file_bytes - few <= until.0 - SEGMENT + WINDOW);
}

#[test]
fn nothing_is_read_ahead_in_segments_that_were_switched_early() {
    let dir = scratch();
    let wal = direct().open(&dir).unwrap();
    for _ in 0..8 {
        wal.append(b"little").unwrap();
        wal.switch_segment().unwrap();
    }
    wal.close().unwrap();
    let mut reader = wal.reader(Lsn(0)).unwrap();
    while reader.read().unwrap().is_some() {}
    assert!(wal.stats().reads.file_bytes <= 8 * WINDOW);
}

#[test]
fn nothing_is_read_ahead_from_the_ring_or_through_the_page_cache() {
    for options in [direct().buffers(2048), small()] {
        let (_dir, wal, spans) = filled(options, 6 * MIB);
        let mut reader = wal.reader(Lsn(0)).unwrap();
        read_on(&mut reader, &spans, 0, 400);
        let reads = wal.stats().reads;
        assert!(reads.buffer_bytes + reads.file_bytes <= reader.position().0 - SEGMENT + WINDOW);
    }
}

#[test]
fn a_crowd_of_readers_shares_16_mib_and_gives_it_back() {
    const READERS: u64 = 30;
    let (_dir, wal, spans) = filled(direct(), 10 * MIB);
    let stop = spans.partition_point(|span| span.end.0 < 2 * MIB + WINDOW);
    let mut readers: Vec<Reader> = (0..READERS).map(|_| wal.reader(Lsn(0)).unwrap()).collect();
    for reader in &mut readers {
        assert_eq!(read_on(reader, &spans, 0, stop).0, stop);
    }
    let ahead = wal.stats().reads.file_bytes - READERS * (MIB + WINDOW);
    assert!((4 * MIB..=16 * MIB).contains(&ahead), "{ahead} bytes");

    // The first four hold every chunk. Once they have caught up, the next can have some.
    for reader in &mut readers[..4] {
        assert_eq!(read_on(reader, &spans, stop, spans.len()).0, spans.len());
    }
    assert_reads_ahead(&wal, || {
        assert_eq!(read_on(&mut readers[4], &spans, stop, spans.len()).0, spans.len())
    });
}
