//! Reopening, damage and retention, on real files. The engines cover crashes; see model/.

use std::fs;

use crate::common::logs::{
    SEGMENT, contents, control_file, fill, flip, messages, overwrite, scratch, segment, small, snapshot,
};
use crate::common::{arg, walbuf};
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
    walbuf(&["dump", arg(&dir)]).refuses(&["damaged WAL at 0/00200000"]);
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

#[test]
fn each_version_has_its_own_flag_for_an_overwritten_continuation() {
    for (version, magic, flag, other_flag) in [(18, 0xD118_u16, 8, 4), (19, 0xD122, 4, 8)] {
        let dir = scratch();
        small().version(version.try_into().unwrap()).open(&dir).unwrap().append(&[7; 10_000]).unwrap();
        fs::remove_file(control_file(&dir)).unwrap();
        overwrite(&dir, Lsn(SEGMENT + 8192), &[0; 8192]);
        let next = Wal::open(&dir).unwrap().append(b"next").unwrap();
        assert_eq!(
            fs::read(segment(&dir, 1)).unwrap()[8192..8195],
            [&magic.to_le_bytes()[..], &[flag]].concat()
        );
        assert_eq!(messages(&dir), [(next, b"next".to_vec())]);
        overwrite(&dir, Lsn(SEGMENT + 8194), &[other_flag]);
        assert!(matches!(Wal::open(&dir), Err(Error::Damaged { .. })));
    }
}

#[test]
fn no_byte_of_a_recycled_first_header_keeps_the_log_shut() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let last = *fill(&wal, 2 * SEGMENT + 10_000).last().unwrap();
    wal.remove_before(last.start).unwrap();
    drop(wal);
    for byte in 0..40 {
        let copy = snapshot(&dir);
        flip(&copy, 3 * SEGMENT + byte, 6);
        assert_eq!(messages(&copy).last().unwrap().0, last, "byte {byte}");
        assert_eq!(small().open(&copy).unwrap().recovery().end, last.end, "byte {byte}");
    }
}

#[test]
fn a_copy_that_the_writer_has_outrun_is_refused_and_repairs_to_a_prefix() {
    for has_control_file in [true, false] {
        let dir = scratch();
        let wal = small().open(&dir).unwrap();
        let before = *fill(&wal, SEGMENT + 300_000).last().unwrap();
        wal.flush(before.end).unwrap();
        let copy = snapshot(&dir);
        fill(&wal, 3 * SEGMENT + 300_000);
        drop(wal);
        [2, 3]
            .iter()
            .for_each(|&number| _ = fs::copy(segment(&dir, number), segment(&copy, number)).unwrap());
        if !has_control_file {
            fs::remove_file(control_file(&copy)).unwrap();
        }
        assert!(matches!(Wal::open(&copy), Err(Error::Damaged { lsn, .. }) if lsn == before.end.lsn()));
        Wal::repair(&copy).unwrap();
        assert_eq!(Wal::open(&copy).unwrap().recovery().end, before.end);
    }
}

#[test]
fn the_loss_of_the_oldest_segments_is_told_until_it_is_accepted() {
    let accepts: [fn(&std::path::Path); 2] = [
        |dir| _ = Wal::repair(dir).unwrap(),
        |dir| _ = Wal::open(dir).unwrap().remove_before(Lsn(0)).unwrap(),
    ];
    for accept in accepts {
        let dir = scratch();
        fill(&small().open(&dir).unwrap(), 2 * SEGMENT + 10_000);
        fs::remove_file(segment(&dir, 1)).unwrap();
        for command in ["append", "dump", "append"] {
            let said = walbuf(&[command, arg(&dir)]).exits(0).stderr;
            assert!(said.contains("from 0/00100000 to 0/00200000 are gone"), "{said}");
        }
        assert_eq!(Wal::open(&dir).unwrap().recovery().missing_from, Some(Lsn(SEGMENT)));
        accept(dir.path());
        assert_eq!(Wal::open(&dir).unwrap().recovery().missing_from, None);
        assert_eq!(Folder::open(&dir).unwrap().missing_from(), None);
    }
}
