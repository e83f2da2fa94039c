//! Reopening, damage and retention, on real files. The engines cover crashes; see model/.

use std::fs;

use crate::common::logs::{
    Recorded, SEGMENT, contents, control_file, fill, messages, overwrite, scratch, segment, small,
};
use walbuf::{Error, Flaw, Folder, Lsn, Wal};

/// A message takes this many bytes beyond a payload of 256 or more.
const OVERHEAD: u64 = 60;

#[test]
fn a_log_resumes_mid_page_and_on_page_and_segment_edges() {
    for (usable, end) in [(1000, 1040), (8152, 8192), (SEGMENT - 40 - 127 * 24, SEGMENT)] {
        let dir = scratch();
        let first = small().open(&dir).unwrap().append(&vec![1; (usable - OVERHEAD) as usize]).unwrap();
        assert_eq!(first.end.0, SEGMENT + end);
        drop(Wal::open(&dir).unwrap());
        let wal = Wal::open(&dir).unwrap();
        assert_eq!(
            (wal.recovery().end, wal.recovery().cut_bytes, wal.marks().flushed),
            (first.end, 0, first.end)
        );
        let second = wal.append(b"second").unwrap();
        drop(wal);
        assert_eq!(messages(&dir).iter().map(|message| message.0).collect::<Vec<_>>(), [first, second]);
    }
}

#[test]
fn logs_of_the_first_release_open_whole_and_go_on() {
    let released = Recorded::format_1();
    let payloads = |log: &str| messages(released.path(log)).into_iter().map(|message| message.1);
    for (log, version, lines) in
        [("closed", 18, vec!["walbuf"; 30_000]), ("crashed", 15, vec!["1", "2", "3"])]
    {
        let wal = Wal::open(released.path(log)).unwrap();
        assert_eq!(u32::from(wal.info().version), version);
        assert_eq!(wal.recovery().abandoned.is_some(), log == "crashed");
        wal.append(b"next").unwrap();
        drop(wal);
        assert!(payloads(log).eq(lines.into_iter().chain(["next"]).map(str::as_bytes)));
        assert!(control_file(released.path(log)).exists());
    }
}

#[test]
fn a_torn_tail_is_cut_reported_and_never_comes_back() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let spans: Vec<_> = (0..5).map(|_| wal.append(&[7; 300]).unwrap()).collect();
    drop(wal);
    // A tail can tear only beyond the mark in the control file.
    fs::remove_file(control_file(&dir)).unwrap();
    overwrite(&dir, Lsn(spans[2].start.0 + 100), b"torn");
    let wal = Wal::open(&dir).unwrap();
    assert_eq!(
        (wal.recovery().end, wal.recovery().cut_bytes),
        (spans[1].end, spans[4].end.0 - spans[1].end.0)
    );
    assert_eq!(wal.append(&[8; 300]).unwrap(), spans[2]);
    drop(wal);
    assert_eq!(messages(&dir).len(), 3);
}

#[test]
fn a_record_cut_at_a_segment_edge_keeps_its_shipped_part() {
    let dir = scratch();
    let spans = fill(&small().open(&dir).unwrap(), 2 * SEGMENT);
    let (cut, shipped) = (*spans.last().unwrap(), fs::read(segment(&dir, 1)).unwrap());
    fs::remove_file(control_file(&dir)).unwrap();
    overwrite(&dir, Lsn(2 * SEGMENT), &[0; 512]);
    let wal = Wal::open(&dir).unwrap();
    assert_eq!(wal.recovery().abandoned, Some(cut.start));
    let next = wal.append(b"next").unwrap();
    drop(wal);
    assert!(fs::read(segment(&dir, 1)).unwrap() == shipped);

    let mut records = Folder::open(&dir).unwrap().records(Lsn::from(cut.start)..).unwrap();
    let overwrite = records.read().unwrap().unwrap();
    assert_eq!(
        (overwrite.span.start.0, overwrite.info, overwrite.prev),
        (2 * SEGMENT + 40, 0xD0, Some(spans[spans.len() - 2].start))
    );
    assert_eq!(overwrite.main_data[..8], cut.start.0.to_le_bytes());
    assert_eq!(records.read().unwrap().unwrap().span, next);
}

#[test]
fn damage_that_no_crash_explains_is_an_error_and_changes_nothing() {
    let assert_damaged = |damage: &dyn Fn(&std::path::Path, Lsn), number, wanted: Flaw| {
        let dir = scratch();
        let spans = fill(&small().open(&dir).unwrap(), 3 * SEGMENT);
        let _unused = fs::remove_file(segment(&dir, 4));
        damage(dir.path(), spans[spans.len() - 2].start.into());
        let before = contents(&dir);
        let Err(Error::Damaged { path, lsn, flaw, .. }) = Wal::open(&dir) else {
            panic!("{wanted:?} went unnoticed")
        };
        assert_eq!((path, lsn.0 / SEGMENT, flaw), (segment(&dir, number), number, wanted));
        assert!(contents(&dir) == before);
    };
    assert_damaged(&|dir, _| fs::remove_file(segment(dir, 2)).unwrap(), 2, Flaw::MissingSegment);
    assert_damaged(&|dir, last| overwrite(dir, Lsn(last.0 + 100), b"rot"), 2, Flaw::Checksum);
    assert_damaged(&|dir, _| overwrite(dir, Lsn(3 * SEGMENT), b"??"), 3, Flaw::Magic(0x3F3F));
    assert_damaged(&|dir, _| overwrite(dir, Lsn(3 * SEGMENT + 3), &[0x40]), 3, Flaw::PageFlags(0x4003));
    assert_damaged(&|dir, _| overwrite(dir, Lsn(3 * SEGMENT + 4), &[3]), 3, Flaw::Timeline(3));
    assert_damaged(
        &|dir, _| overwrite(dir, Lsn(3 * SEGMENT + 8), &[1]),
        3,
        Flaw::PageAddress(Lsn(3 * SEGMENT + 1)),
    );
    assert_damaged(&|dir, _| fs::write(segment(dir, 9), "").unwrap(), 4, Flaw::MissingSegment);
}

#[test]
fn segments_that_hold_wal_are_not_removed_for_lack_of_a_first_header() {
    let dir = scratch();
    fill(&small().open(&dir).unwrap(), 3 * SEGMENT + 50_000);
    [2, 3].iter().for_each(|number| overwrite(&dir, Lsn(number * SEGMENT), &[0; 512]));
    let before = contents(&dir);
    assert!(matches!(Wal::open(&dir), Err(Error::Damaged { .. })) && contents(&dir) == before);
    crate::common::walbuf(&["dump", crate::common::arg(&dir)]).refuses(&["damaged WAL at 0/00200000"]);
}

#[test]
fn segments_that_hold_only_the_rest_of_a_record_are_refused_and_kept() {
    let dir = scratch();
    small().open(&dir).unwrap().append(&vec![7; SEGMENT as usize + 100]).unwrap();
    fs::remove_file(control_file(&dir)).unwrap();
    fs::remove_file(segment(&dir, 1)).unwrap();
    let before = contents(&dir);
    let error = small().open(&dir).err().unwrap();
    assert!(error.to_string().contains("only the rest of a record"), "{error}");
    assert!(contents(&dir) == before);
}

#[test]
fn opening_does_not_scan_old_segments_and_a_reader_reports_their_damage() {
    let dir = scratch();
    let spans = fill(&small().open(&dir).unwrap(), 3 * SEGMENT);
    overwrite(&dir, Lsn(spans[1].start.0 + 100), b"rot");
    let wal = Wal::open(&dir).unwrap();
    assert_eq!(wal.recovery().end, spans.last().unwrap().end);
    let mut reader = wal.reader(Lsn(0)).unwrap();
    assert_eq!(reader.read().unwrap().unwrap().span, spans[0]);
    for _ in 0..2 {
        assert!(
            matches!(reader.read(), Err(Error::Damaged { lsn, flaw: Flaw::Checksum, .. }) if lsn == spans[1].start.into())
        );
    }
}

#[test]
fn old_segments_are_recycled_up_to_a_limit_and_their_stale_records_stay_dead() {
    let dir = scratch();
    let wal = small().spare_segments(2).open(&dir).unwrap();
    fill(&wal, 7 * SEGMENT + 10_000);
    let mut behind = wal.reader(Lsn(0)).unwrap();
    assert_eq!(wal.remove_before(Lsn(u64::MAX)).unwrap(), Lsn(7 * SEGMENT));
    assert!(matches!(behind.read(), Err(Error::Removed { oldest, .. }) if oldest == Lsn(7 * SEGMENT)));
    let last = *fill(&wal, 9 * SEGMENT + 5000).last().unwrap();
    drop(wal);
    assert!(contents(&dir).into_keys().take(3).eq((7..=9).map(|number| segment(&dir, number))));
    assert!(fs::read(segment(&dir, 9)).unwrap()[500_000..].iter().any(|&byte| byte != 0), "it was recycled");
    assert_eq!(messages(&dir).last().unwrap().0, last);
    let recovery = Wal::open(&dir).unwrap().recovery();
    assert_eq!((recovery.end, recovery.cut_bytes), (last.end, 0));
}

#[test]
fn a_pin_holds_segments_but_not_beyond_the_cap() {
    let dir = scratch();
    let wal = small().max_pinned(3 * SEGMENT).open(&dir).unwrap();
    let pin = wal.pin(Lsn(0)).unwrap();
    let remove = || wal.remove_before(Lsn(u64::MAX)).unwrap().0 / SEGMENT;
    fill(&wal, 3 * SEGMENT + 10_000);
    assert_eq!(remove(), 1);
    pin.advance(Lsn(2 * SEGMENT + 8));
    assert_eq!(remove(), 2);
    fill(&wal, 6 * SEGMENT + 10_000);
    assert_eq!(remove(), 3, "the cap overrides the pin");
    assert_eq!(remove(), 6, "a pin that has lost its position holds nothing");
    assert!(matches!(wal.pin(Lsn(2 * SEGMENT)), Err(Error::Removed { .. })));
}
