//! Folders with several timelines, as real promotions and recoveries left them.

use std::fs;
use std::path::Path;

use crate::common::logs::{Recorded, SEGMENT, scratch, segment, small};
use crate::common::{Ran, arg, walbuf};
use walbuf::{Lsn, NewRecord, Rmgr, Wal};

fn dump(path: &Path, options: &[&str]) -> Ran {
    walbuf(&[&["dump", "--json", arg(&path)], options].concat())
}

fn messages(ran: &Ran) -> Vec<String> {
    ran.rows().iter().filter_map(|row| row["message"].as_str().map(String::from)).collect()
}

#[track_caller]
fn assert_ends_normally(path: &Path, expected: &[&str]) {
    let ran = dump(path, &[]).exits(0);
    assert_eq!(messages(&ran), expected);
    assert_eq!(ran.stderr, "");
}

/// The names of the files that `summarize --out` writes.
fn summaries(path: &Path, options: &[&str]) -> Vec<String> {
    let out = scratch();
    walbuf(&[&["summarize", arg(&path), "--out", arg(&out)], options].concat()).exits(0);
    let mut names: Vec<String> = out
        .path()
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

fn summary_name(timeline: u32, start: u64, end: u64) -> String {
    format!("{timeline:08X}{start:016X}{end:016X}.summary")
}

#[test]
fn a_second_recovery_to_an_earlier_point_abandons_what_lay_between() {
    let set = Recorded::timelines();
    let archive = set.path("recovered-twice");
    assert_ends_normally(&archive, &["common", "common2", "KEPT-1", "KEPT-2"]);
    for timeline in ["1", "2"] {
        let found = messages(&dump(&archive, &["--timeline", timeline]).exits(0));
        assert!(found.iter().any(|message| message.starts_with("ABANDONED")), "{found:?}");
        assert!(!found.iter().any(|message| message.starts_with("KEPT")), "{found:?}");
    }
}

#[test]
fn the_spares_of_a_standby_that_was_promoted_early_are_not_wal() {
    let set = Recorded::timelines();
    let wal = set.path("promoted-early");
    let spare = |number: u64| wal.join(format!("00000002{number:016X}"));
    assert_ends_normally(&wal, &["a", "new"]);
    assert_eq!(dump(&wal, &["--start", "0/B00000"]).exits(0).stdout, "");

    // The server recycles in the folder's order, so a spare's header can also be a higher segment's.
    fs::rename(spare(0xE), spare(0xB)).unwrap();
    assert_ends_normally(&wal, &["a", "new"]);

    // The old timeline's own segments go at the next checkpoint, and a copy may lack the history.
    let whole = dump(&wal, &["--start", "0/A00000"]).exits(0).stdout;
    for file in [segment(&wal, 9), segment(&wal, 10), wal.join("00000002.history")] {
        fs::remove_file(file).unwrap();
        let ran = dump(&wal, &["--start", "0/A00000"]).exits(0);
        assert_eq!((&ran.stdout, &*ran.stderr), (&whole, ""));
    }
}

/// Turns the recorded set into one where timeline 2 starts at a page edge inside segment 12.
fn fork_inside_the_last_segment(set: &Recorded, new_pages: usize) {
    let mut forked = fs::read(segment(set.wal(), 12)).unwrap();
    for page in forked.chunks_mut(8192).skip(2).take(new_pages) {
        page[4] = 2;
    }
    fs::write(set.wal().join("00000002000000000000000C"), forked).unwrap();
    fs::write(set.wal().join("00000002.history"), "1\t0/C04000\tpromoted\n").unwrap();
}

#[test]
fn the_old_timelines_pages_in_a_reused_spare_end_the_wal() {
    let set = Recorded::new(18);
    fork_inside_the_last_segment(&set, 2);
    let ran = dump(&set.wal(), &[]).exits(0);
    let end: Lsn = ran.rows().last().unwrap()["end"].as_str().unwrap().parse().unwrap();
    assert!((0xC0_4000..=0xC0_8000).contains(&end.0), "{end}");
    assert_eq!(dump(&set.wal(), &["--start", "0/C0A000"]).exits(0).stdout, "");
}

#[test]
fn a_timelines_first_segment_is_read_whole_under_any_name() {
    let set = Recorded::new(18);
    fork_inside_the_last_segment(&set, 6);
    let whole = dump(&segment(set.wal(), 12), &[]).exits(0).stdout;
    fs::copy(set.wal().join("00000002000000000000000C"), set.path("RECOVERYXLOG")).unwrap();
    let ran = dump(&set.path("RECOVERYXLOG"), &[]).exits(0);
    assert!(ran.stdout == whole && ran.stderr.is_empty(), "{}", ran.stderr);
}

#[test]
fn a_timeline_with_no_segment_yet_ends_where_it_starts() {
    let set = Recorded::timelines();
    let archive = set.path("recovered-twice");
    for number in ["0B", "0C"] {
        fs::remove_file(archive.join(format!("0000000300000000000000{number}"))).unwrap();
    }
    for options in [&[][..], &["--timeline", "3"]] {
        let ran = dump(&archive, options).exits(0);
        assert_eq!(messages(&ran), ["common", "common2"]);
        assert_eq!(ran.rows().last().unwrap()["end"], "0/00B000F8");
        assert!(ran.stderr.contains("timeline 3 starts at 0/00B000F8"), "{}", ran.stderr);
    }

    // With nothing left from before that point, the newest timeline that has WAL here is followed.
    for number in 8..=11 {
        fs::remove_file(segment(&archive, number)).unwrap();
    }
    assert_eq!(walbuf::Folder::open(&archive).unwrap().info().timeline, 2);
}

#[test]
fn a_timeline_that_lacks_its_first_segment_is_not_filled_in_from_its_parent() {
    let set = Recorded::timelines();
    let archive = set.path("recovered-twice");
    fs::remove_file(archive.join("00000003000000000000000B")).unwrap();
    let ran = dump(&archive, &[]).refuses(&["00000003000000000000000B", "missing"]);
    assert_eq!(messages(&ran), ["common", "common2"]);
}

#[test]
fn a_summary_is_named_after_the_timeline_of_its_range() {
    let set = Recorded::timelines();
    let archive = set.path("recovered-twice");
    let range = |start, end| summaries(&archive, &["--start", start, "--end", end]);
    let (before, after) = (summary_name(1, 0x90_0028, 0xB0_00F8), summary_name(3, 0xB0_00F8, 0xC0_0000));
    assert_eq!(range("0/900028", "0/B000F8"), std::slice::from_ref(&before));
    assert_eq!(range("0/B000F8", "0/C00000"), std::slice::from_ref(&after));
    assert_eq!(range("0/900028", "0/C00000"), [before, after]);

    let alone = set.path("00000003000000000000000B");
    fs::copy(archive.join("00000003000000000000000B"), &alone).unwrap();
    walbuf(&["summarize", arg(&alone), "--out", arg(&scratch())]).refuses(&["00000003.history"]);
    fs::copy(archive.join("00000003.history"), set.path("00000003.history")).unwrap();
    assert_eq!(summaries(&alone, &["--end", "0/B000F8"]), [summary_name(1, 0xB0_0000, 0xB0_00F8)]);
}

/// Appends a record of PostgreSQL 18 that has `wal_level` at `offset`, and returns its start.
fn state_level(wal: &Wal, operation: u8, offset: usize, level: u8) -> String {
    let mut data = [0xFF; 88];
    data[offset..offset + 4].copy_from_slice(&[level, 0, 0, 0]);
    let mut record = NewRecord::new(Rmgr::XLOG, operation);
    record.main_data = &data;
    wal.append_record(&record).unwrap().start.to_string()
}

#[test]
fn no_summary_is_written_over_wal_of_level_minimal() {
    // A parameter change, each kind of checkpoint, the end of recovery and a checkpoint's start.
    for (operation, offset) in [(0x60, 20), (0x00, 20), (0x10, 20), (0x90, 16), (0xE0, 0)] {
        let dir = scratch();
        let wal = small().open(&dir).unwrap();
        state_level(&wal, operation, offset, 1);
        let lowered = state_level(&wal, operation, offset, 0);
        let inside = crate::common::logs::fill(&wal, 3 * SEGMENT).last().unwrap().start.to_string();
        let raised = state_level(&wal, operation, offset, 2);
        wal.close().unwrap();

        for range in [&[][..], &["--start", &inside], &["--start", &inside, "--end", &raised]] {
            let out = scratch();
            walbuf(&[&["summarize", arg(&dir), "--out", arg(&out)], range].concat())
                .refuses(&["wal_level=minimal"]);
            assert_eq!(out.path().read_dir().unwrap().count(), 0);
        }
        assert_eq!(summaries(dir.path(), &["--end", &lowered]).len(), 1);
        assert_eq!(summaries(dir.path(), &["--start", &raised]).len(), 1);
        assert!(walbuf(&["summarize", arg(&dir)]).exits(0).stderr.contains("wal_level=minimal"));
    }
}

#[test]
fn a_later_checkpoint_tells_the_level_when_nothing_earlier_does() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    wal.append(b"unlogged changes may lie here").unwrap();
    let checkpoint = state_level(&wal, 0x10, 20, 0);
    wal.close().unwrap();
    walbuf(&["summarize", arg(&dir), "--end", &checkpoint, "--out", arg(&scratch())])
        .refuses(&["wal_level=minimal"]);
}

#[test]
fn a_summarizer_remembers_the_level_from_one_summary_to_the_next() {
    let (dir, out) = (scratch(), scratch());
    let wal = small().open(&dir).unwrap();
    let mut summarizer = wal.summarizer(Lsn(0)).unwrap();
    let mut write_next = || {
        wal.flush(wal.append(b"a change").unwrap().end).unwrap();
        summarizer.catch_up(std::time::Duration::ZERO).unwrap();
        summarizer.take().write_into(&out)
    };
    state_level(&wal, 0x60, 20, 0);
    assert!(write_next().is_err() && write_next().is_err());
    state_level(&wal, 0x60, 20, 1);
    assert!(write_next().is_ok());
}
