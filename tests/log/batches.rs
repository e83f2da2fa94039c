//! Vectored appends, batches, and reads of one record.

use std::thread;

use crate::common::logs::{
    SEGMENT, control_file, fill, messages, overwrite, payload, scratch, segment, small,
};
use walbuf::{Block, Content, Error, Fork, NewRecord, PAGE_SIZE, Relation, Rmgr, Span, StartLsn, Wal};

const PAGE: u64 = PAGE_SIZE as u64;

fn payload_at(wal: &Wal, span: Span) -> Vec<u8> {
    let record = wal.read_at(span.start).unwrap();
    assert_eq!(record.as_record().span, span);
    record.as_record().message().unwrap().payload.to_vec()
}

/// Appends one message that ends exactly at `end`, on the present page.
fn pad_to(wal: &Wal, end: u64) -> Span {
    // Its headers and prefix take 60 bytes.
    let span = wal.append(&vec![7; (end - wal.marks().reserved.0 - 60) as usize]).unwrap();
    assert_eq!(span.end.0, end);
    span
}

#[test]
fn batches_and_vectored_appends_write_the_same_bytes_as_single_appends() {
    let mut random = fastrand::Rng::with_seed(16);
    let payloads: Vec<Vec<u8>> =
        (0..3000).map(|n| payload(n, random.usize(..if n % 50 == 0 { 90_000 } else { 300 }))).collect();
    let dirs = [scratch(), scratch(), scratch()];
    let [single, batched, vectored] = dirs.each_ref().map(|dir| small().open(dir).unwrap());
    let spans: Vec<Span> = payloads.iter().map(|payload| single.append(payload).unwrap()).collect();
    assert!(spans.iter().any(|span| span.end.0 % PAGE == 0), "a record ends at a page's edge");

    let batch_spans: Vec<Span> =
        payloads.chunks(37).flat_map(|batch| batched.append_batch(batch).unwrap()).collect();
    assert_eq!(batch_spans, spans);
    assert_eq!(batched.last_record(), single.last_record());
    for (payload, span) in payloads.iter().zip(&spans) {
        let (first, rest) = payload.split_at(random.usize(..=payload.len()));
        let (second, third) = rest.split_at(random.usize(..=rest.len()));
        assert_eq!(vectored.append_vectored(&[first, &[], second, third]).unwrap(), *span);
    }
    drop((single, batched, vectored));
    for number in 1..=spans.last().unwrap().end.0 / SEGMENT {
        // The first header names the log.
        let [single, batched, vectored] =
            dirs.each_ref().map(|dir| std::fs::read(segment(dir, number)).unwrap());
        assert!(single[40..] == batched[40..] && single[40..] == vectored[40..], "segment {number}");
    }
}

/// Their headers differ in length, and together outgrow the room that a batch sets aside for them.
#[test]
fn a_batch_of_every_kind_of_record_writes_the_same_bytes_as_single_appends() {
    let table = Relation { tablespace: 1663, database: 5, number: 16384 };
    let mut blocks: Vec<Block<'_>> = (0..33).map(|id| Block::new(id, table, Fork::Main, id.into())).collect();
    for block in &mut blocks {
        block.data = b"changed";
    }
    let empty = NewRecord::new(Rmgr(128), 0x10);
    let mut full = empty;
    (full.xid, full.blocks, full.main_data) = (734, &blocks, b"main");
    let long_prefix = "p".repeat(255);
    let parts: [&[u8]; 3] = [b"key", b"", &[7; 300]];

    let dirs = [scratch(), scratch()];
    let [single, batched] = dirs.each_ref().map(|dir| small().open(dir).unwrap());
    let mut spans = Vec::new();
    let mut batch = Vec::new();
    for _ in 0..50 {
        spans.push(single.append_record(&full).unwrap());
        spans.push(single.append_message(&long_prefix, b"").unwrap());
        spans.push(single.append_record(&empty).unwrap());
        spans.push(single.append_message("", &parts.concat()).unwrap());
        batch.push(Content::from(&full));
        batch.push(Content::message(&long_prefix, b""));
        batch.push(Content::from(&empty));
        batch.push(Content::vectored("", &parts));
    }
    assert_eq!(batched.append_batch(batch).unwrap(), spans);
    drop((single, batched));
    let [single, batched] = dirs.each_ref().map(|dir| std::fs::read(segment(dir, 1)).unwrap());
    assert!(single[40..] == batched[40..]);
}

#[test]
fn no_record_comes_between_those_of_a_batch() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    thread::scope(|threads| {
        for thread in 0..4u8 {
            let wal = &wal;
            threads.spawn(move || {
                for _ in 0..200 {
                    wal.append_batch(&[0, 1, 2, 3, 4].map(|index| [thread, index].repeat(300))).unwrap();
                }
            });
        }
    });
    drop(wal);
    let all = messages(&dir);
    assert_eq!(all.len(), 4 * 200 * 5);
    for batch in all.chunks(5) {
        let thread = batch[0].1[0];
        assert!((0..).zip(batch).all(|(index, (_, payload))| payload.starts_with(&[thread, index])));
    }
}

#[test]
fn one_invalid_record_keeps_its_whole_batch_out() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let switch = NewRecord::new(Rmgr::XLOG, 0x40);
    for invalid in [Content::message("nul\0", b""), Content::from(&switch)] {
        assert!(matches!(wal.append_batch([Content::from(b"fine"), invalid]), Err(Error::Invalid(_))));
        assert!(matches!(wal.try_append(invalid), Err(Error::Invalid(_))));
    }
    assert_eq!(wal.append_batch(Vec::<Content<'_>>::new()).unwrap(), []);
    assert_eq!(wal.last_record(), None);
    wal.flush(wal.append(b"the log is still usable").unwrap().end).unwrap();
}

#[test]
fn a_torn_batch_keeps_a_prefix_and_a_torn_vectored_record_nothing() {
    let parts: [&[u8]; 3] = [&[1; 500], &[2; 500], &[3; 500]];
    for is_vectored in [false, true] {
        let dir = scratch();
        let wal = small().open(&dir).unwrap();
        let spans = if is_vectored {
            vec![wal.append_vectored(&parts).unwrap()]
        } else {
            wal.append_batch(parts).unwrap()
        };
        drop(wal);
        // As a crash leaves it: the last sector is missing, and nothing says that it was durable.
        overwrite(&dir, walbuf::Lsn(spans.last().unwrap().end.0 - 100), &[0; 100]);
        std::fs::remove_file(control_file(&dir)).unwrap();
        let kept = if is_vectored { None } else { Some(spans[1].start) };
        assert_eq!(small().open(&dir).unwrap().last_record(), kept);
    }
}

#[test]
fn a_point_read_of_100_bytes_reads_at_most_two_pages_from_ring_or_file() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let spans: Vec<Span> = (0..8000).map(|number| wal.append(&payload(number, 100)).unwrap()).collect();
    assert!(spans.iter().any(|span| span.start.0 / SEGMENT != span.end.0 / SEGMENT));
    for (number, &span) in spans.iter().enumerate() {
        let before = wal.stats().reads;
        assert_eq!(payload_at(&wal, span), payload(number, 100));
        let after = wal.stats().reads;
        let pages = (span.end.0 - 1) / PAGE - span.start.0 / PAGE + 1;
        let bytes = after.buffer_bytes + after.file_bytes - before.buffer_bytes - before.file_bytes;
        assert!(pages <= 2 && bytes <= pages * PAGE, "{span:?}: {bytes} bytes");
        assert_eq!(after.buffer_hits + after.file_reads - before.buffer_hits - before.file_reads, pages);
    }
    let reads = wal.stats().reads;
    assert!(reads.buffer_hits > 0 && reads.file_reads > 0);
    assert!(wal.marks().flushed < spans.last().unwrap().end, "the newest was read before it was durable");
}

#[test]
fn a_point_read_takes_its_page_once_although_the_inserted_mark_lies_inside_it() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    for number in 0..3 {
        let span = wal.append(&payload(number, 100)).unwrap();
        assert_eq!(payload_at(&wal, span), payload(number, 100));
        assert_eq!(wal.stats().reads.buffer_hits, number as u64 + 1);
    }
}

#[test]
fn every_position_that_starts_no_record_is_refused() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let mut spans = vec![wal.append(b"first").unwrap()];
    spans.push(pad_to(&wal, SEGMENT + PAGE));
    spans.push(wal.append(b"after a page header").unwrap());
    spans.push(wal.append(&payload(0, 20_000)).unwrap());
    spans.push(wal.switch_segment().unwrap());
    spans.push(wal.append(b"last").unwrap());
    let end = wal.marks().reserved.0;
    let near_records = (SEGMENT..SEGMENT + 5 * PAGE).step_by(4).chain(2 * SEGMENT - 16..end);
    for at in near_records.chain([SEGMENT + SEGMENT / 2]) {
        match (wal.read_at(StartLsn(at)), spans.iter().find(|span| span.start.0 == at)) {
            (Ok(record), Some(&span)) => assert_eq!(record.as_record().span, span),
            (Err(Error::NotARecord { lsn, .. }), None) => assert_eq!(lsn.0, at),
            (other, _) => panic!("{at:X}: {:?}", other.map(|record| record.as_record().span)),
        }
    }
    for beyond in [end, u64::MAX] {
        assert!(matches!(wal.read_at(StartLsn(beyond)), Err(Error::BeyondEnd { .. })));
    }
    wal.remove_before(spans.last().unwrap().start).unwrap();
    for removed in [StartLsn(0), spans[0].start] {
        assert!(matches!(wal.read_at(removed), Err(Error::Removed { .. })));
    }
}

#[test]
fn a_sound_record_inside_a_payload_is_not_a_record() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    wal.append(b"first").unwrap();
    let real = wal.read_at(wal.append(b"real").unwrap().start).unwrap();
    let copy = real.as_record().bytes();
    for filler in [4, 300, 9000] {
        // One of these lengths puts the copy on a word boundary.
        for len in filler..filler + 8 {
            let outer = wal.append_vectored(&[&vec![0; len], copy, &[0; 50_000]]).unwrap();
            wal.flush(outer.end).unwrap();
            let file = std::fs::read(segment(&dir, outer.start.0 / SEGMENT)).unwrap();
            let from = (outer.start.0 % SEGMENT) as usize;
            let Some(offset) = file[from..].windows(copy.len()).position(|bytes| bytes == copy) else {
                continue;
            };
            let before = wal.stats().reads;
            let read = wal.read_at(StartLsn(outer.start.0 + offset as u64));
            assert!(matches!(read, Err(Error::NotARecord { .. })), "{read:?}");
            let after = wal.stats().reads;
            // Only the next page tells a long record from a damaged length.
            let bytes = after.buffer_bytes + after.file_bytes - before.buffer_bytes - before.file_bytes;
            assert!(bytes <= 2 * PAGE);
        }
    }
}

#[test]
fn a_point_read_reports_damage() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let spans = fill(&wal, SEGMENT + 200_000);
    wal.flush(wal.marks().reserved).unwrap();
    overwrite(&dir, walbuf::Lsn(spans[5].start.0 + 100), b"damage");
    assert!(matches!(wal.read_at(spans[5].start), Err(Error::Damaged { .. })));
    assert_eq!(payload_at(&wal, spans[20]), payload(20, 3000));
}
