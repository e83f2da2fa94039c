//! The four readers, each from the ring, from files, and from both.

use std::time::Duration;

use crate::common::logs::{Recorded, SEGMENT, payload, scratch, segment, small};
use walbuf::{Folder, Lsn, NewRecord, Options, ReadOptions, Rmgr, Span, Summary, Wal};

/// Runs `test` on a log that `write` fills, with every read served from the ring, from files, or from either.
fn on_each_path<T>(write: impl Fn(&Wal) -> T, test: impl Fn(&Wal, &T, &dyn Fn(Lsn) -> ReadOptions)) {
    for (buffers, files_only, expected) in
        [(1024, false, (true, false)), (1024, true, (false, true)), (40, false, (true, true))]
    {
        let dir = scratch();
        let wal = small().buffers(buffers).open(&dir).unwrap();
        let written = write(&wal);
        wal.close().unwrap();
        test(&wal, &written, &|from| ReadOptions::new(from).files_only(files_only));
        assert_eq!((wal.stats().reads.buffer_hits > 0, wal.stats().reads.file_reads > 0), expected);
    }
}

/// Messages of two prefixes, among other records and a switch. Returns every record, with its prefix.
fn mixed(wal: &Wal) -> Vec<(Span, &'static str)> {
    let append = |number: usize| match number % 5 {
        _ if number == 60 => (wal.switch_segment().unwrap(), ""),
        0 => (wal.append_record(&NewRecord::new(Rmgr(128), 0)).unwrap(), ""),
        kind => {
            let prefix = ["orders", "orders-old"][kind % 2];
            (wal.append_message(prefix, &payload(number, number * number % 23_000)).unwrap(), prefix)
        }
    };
    (0..220).map(append).collect()
}

#[test]
fn the_local_reader_resumes_from_any_record_with_no_gap_or_repeat() {
    on_each_path(mixed, |wal, records, from| {
        for (index, (span, _)) in records.iter().enumerate() {
            for (position, skipped) in [(span.start.into(), index), (span.end.into(), index + 1)] {
                let mut reader = wal.reader(from(position)).unwrap();
                let got: Vec<_> =
                    std::iter::from_fn(|| reader.read().unwrap().map(|record| record.span)).take(5).collect();
                assert!(
                    got.into_iter().eq(records[skipped..].iter().map(|record| record.0).take(5)),
                    "from {position}"
                );
            }
        }
        assert_eq!(wal.stats().local, wal.stats().reads);
    });
}

#[test]
fn the_logical_reader_filters_and_resumes_after_every_message() {
    on_each_path(mixed, |wal, records, from| {
        let (mut position, mut got) = (Lsn(0), Vec::new());
        loop {
            let mut reader = wal.logical_reader(Some("orders"), from(position)).unwrap();
            let Some(message) = reader.read().unwrap() else { break };
            got.push(message.span);
            position = reader.position();
        }
        assert!(
            got.into_iter().eq(records.iter().filter(|record| record.1 == "orders").map(|record| record.0))
        );
        assert_eq!(wal.stats().logical, wal.stats().reads);
    });
}

#[test]
fn a_range_ends_without_waiting() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let records = mixed(&wal);
    wal.flush(wal.marks().reserved).unwrap();
    for (until, count) in [(Lsn::from(records[100].0.start), 90), (records[219].0.end.into(), 210)] {
        let mut reader = wal.reader(ReadOptions::new(records[10].0.start).until(until)).unwrap();
        assert_eq!(std::iter::from_fn(|| reader.read().unwrap().map(drop)).count(), count);
        assert!(reader.is_finished());
    }
}

#[test]
fn the_byte_reader_gives_the_files_bytes_in_pieces_of_any_size() {
    for (direct_io, files_only) in [(false, false), (false, true), (cfg!(target_os = "linux"), true)] {
        let dir = scratch();
        let wal = small().buffers(40).direct_io(direct_io).open(&dir).unwrap();
        mixed(&wal);
        wal.close().unwrap();
        let (mut reader, mut got) =
            (wal.byte_reader(ReadOptions::new(Lsn(0)).files_only(files_only)).unwrap(), Vec::<u8>::new());
        for size in [1, 7, 8192, 300_001, 13].into_iter().cycle().take(100) {
            let mut piece = vec![0; size];
            let len = reader.read(&mut piece).unwrap();
            got.extend(&piece[..len]);
        }
        let files: Vec<u8> =
            (1..=3).flat_map(|number| std::fs::read(segment(&dir, number)).unwrap()).collect();
        assert!(reader.is_finished() && got == files[..(wal.marks().flushed.0 - SEGMENT) as usize]);
    }
}

#[test]
fn a_live_summarizer_agrees_with_the_folder() {
    let set = Recorded::new(18);
    let mut expected = Summary::new(1, Lsn(0));
    let mut records = Folder::open(set.wal()).unwrap().records(..).unwrap();
    let all: Vec<_> = std::iter::from_fn(|| records.read().unwrap().map(|record| record.to_buf())).collect();
    all.iter().for_each(|record| expected.add(&record.as_record()).unwrap());
    let copy =
        |wal: &Wal| all.iter().map(|record| wal.append_copy(&record.as_record()).unwrap()).last().unwrap();
    on_each_path(copy, |wal, last, from| {
        let mut summarizer = wal.summarizer(from(Lsn(0))).unwrap();
        assert_eq!(summarizer.catch_up(Duration::ZERO).unwrap(), 6968);
        let summary = summarizer.take();
        assert!(summary.forks().eq(expected.forks()) && summary.end == last.end.into());
        assert_eq!(wal.summarizer(from(last.start.into())).unwrap().catch_up(Duration::ZERO).unwrap(), 1);
        assert_eq!(wal.stats().summarizer, wal.stats().reads);
    });
}

#[test]
fn a_summarizer_never_passes_a_record_that_it_cannot_understand() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let span = wal.append_record(&NewRecord::new(Rmgr::STORAGE, 0x20)).unwrap();
    wal.flush(wal.append(b"later").unwrap().end).unwrap();
    let mut summarizer = wal.summarizer(Lsn(0)).unwrap();
    for _ in 0..2 {
        assert!(
            summarizer.catch_up(Duration::ZERO).unwrap_err().to_string().contains(&span.start.to_string())
        );
    }
}

#[test]
fn dropping_a_database_is_numbered_differently_before_version_15() {
    for (version, info) in [(14, 0x10), (15, 0x20)] {
        let dir = scratch();
        let wal =
            Options::new().segment_size(SEGMENT).version(version.try_into().unwrap()).open(&dir).unwrap();
        let mut record = NewRecord::new(Rmgr::DATABASE, info);
        let main_data = [7, 2, 1663, 1700].map(u32::to_le_bytes);
        record.main_data = main_data.as_flattened();
        wal.flush(wal.append_record(&record).unwrap().end).unwrap();
        let mut summarizer = wal.summarizer(Lsn(0)).unwrap();
        summarizer.catch_up(Duration::ZERO).unwrap();
        let limits: Vec<_> = summarizer
            .take()
            .forks()
            .map(|(relation, _, changes)| (relation.to_string(), changes.limit()))
            .collect();
        assert_eq!(limits, [("1663/7/0".into(), Some(0)), ("1700/7/0".into(), Some(0))]);
    }
}
