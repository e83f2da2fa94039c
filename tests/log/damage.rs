//! Damage to a log that knows how far it was durable: opening, `dump` and `repair`.

use std::fs;
use std::path::Path;

use crate::common::logs::{
    SEGMENT, contents, control_file, fill, messages, overwrite, scratch, segment, small,
};
use crate::common::{arg, command, run, walbuf};
use walbuf::{Error, Flaw, Folder, Lsn, Span, Wal};

const PAGE: u64 = 8192;

/// The records of a folder, or the error that stops its reader.
fn read(dir: &Path) -> walbuf::Result<Vec<(Span, Vec<u8>)>> {
    let mut records = Folder::open(dir)?.records(..)?;
    let mut all = Vec::new();
    while let Some(record) = records.read()? {
        all.push((record.span, record.body().to_vec()));
    }
    Ok(all)
}

/// The bytes to flip: all of each segment's first header and of the last page's, all of the first
/// and last records' headers, and a seeded choice of other headers and bodies.
fn places(spans: &[Span], random: &mut fastrand::Rng) -> Vec<u64> {
    let (first, last) = (spans[0], spans[spans.len() - 1]);
    let last_page = (last.end.0 - 1) / PAGE * PAGE;
    let mut places: Vec<u64> = (last_page..last_page + 24).collect();
    for number in first.start.0 / SEGMENT..=last_page / SEGMENT {
        places.extend(number * SEGMENT..number * SEGMENT + 40);
    }
    for span in [first, last] {
        places.extend(span.start.0..span.start.0 + 24);
    }
    for _ in 0..8 {
        let span = spans[random.usize(..spans.len())];
        places.push(span.start.0 + random.u64(..24));
        places.push(random.u64(span.start.0..span.end.0));
        places.push(span.start.0 / PAGE * PAGE + random.u64(..24));
    }
    places
}

/// Flips each bit of those bytes in turn. Returns how many flips were harmless, and how many reported.
fn sweep(dir: &Path, seed: u64) -> (usize, usize) {
    let truth = read(dir).unwrap();
    let spans: Vec<Span> = truth.iter().map(|record| record.0).collect();
    let end = spans[spans.len() - 1].end;
    let sound = contents(dir);
    let (mut harmless, mut reported) = (0, 0);
    for at in places(&spans, &mut fastrand::Rng::with_seed(seed)) {
        let byte = sound[&segment(dir, at / SEGMENT)][(at % SEGMENT) as usize];
        for bit in 0..8 {
            overwrite(dir, Lsn(at), &[byte ^ 1 << bit]);
            let flip = format!("bit {bit} at {}", Lsn(at));
            let is_reported = match read(dir) {
                Ok(records) => {
                    assert!(records == truth, "{flip} changes the records, and nobody says so");
                    false
                }
                Err(Error::Damaged { .. }) => true,
                Err(error) => panic!("{flip}: {error}"),
            };
            match small().open(dir) {
                Ok(wal) => assert_eq!((wal.recovery().end, wal.recovery().cut_bytes), (end, 0), "{flip}"),
                Err(error) => {
                    assert!(is_reported && matches!(error, Error::Damaged { .. }), "{flip}: {error}")
                }
            }
            if is_reported {
                reported += 1;
            } else {
                harmless += 1;
            }
            overwrite(dir, Lsn(at), &[byte]);
        }
        assert!(contents(dir) == sound, "an open has changed the log after a flip at {}", Lsn(at));
    }
    (harmless, reported)
}

#[test]
fn every_flipped_bit_in_a_short_log_is_harmless_or_reported() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    for len in [10, 9000, 40, 40, 40] {
        wal.append(&vec![7; len]).unwrap();
    }
    drop(wal);
    let (harmless, reported) = sweep(dir.path(), 1);
    println!("{harmless} harmless, {reported} reported");
    assert!(harmless > 0 && reported > 800);
}

#[test]
fn every_flipped_bit_in_a_trimmed_log_is_harmless_or_reported() {
    let dir = scratch();
    let wal = small().spare_segments(0).open(&dir).unwrap();
    // The oldest segment opens with the rest of a record. Records of 128 bytes follow, so that one
    // flipped bit in the length of that rest would step over a whole number of them.
    wal.append(&vec![7; SEGMENT as usize - 3100]).unwrap();
    let spans: Vec<Span> = (0..20).map(|_| wal.append(&[7; 71]).unwrap()).collect();
    assert_eq!(spans[1].start.0 - spans[0].start.0, 128);
    wal.switch_segment().unwrap();
    wal.append(&[7; 10_000]).unwrap();
    assert_eq!(wal.remove_before(Lsn(2 * SEGMENT)).unwrap(), Lsn(2 * SEGMENT));
    drop(wal);
    let (harmless, reported) = sweep(dir.path(), 2);
    println!("{harmless} harmless, {reported} reported");
    assert!(harmless > 0 && reported > 800);
}

/// Ways to lose the end of a log of three segments, each with the file and the flaw to be reported.
type Loss = (fn(&Path), u64, Flaw);
const LOSSES: [Loss; 6] = [
    (|dir| overwrite(dir, Lsn(3 * SEGMENT + 10_000), b"rot"), 3, Flaw::Checksum),
    (|dir| overwrite(dir, Lsn(3 * SEGMENT + PAGE), &[0; 512]), 3, Flaw::Magic(0)),
    (|dir| overwrite(dir, Lsn(3 * SEGMENT + 24), b"?"), 3, Flaw::OtherLog),
    (
        |dir| fs::File::options().write(true).open(segment(dir, 3)).unwrap().set_len(20_000).unwrap(),
        3,
        Flaw::ShortSegment,
    ),
    (|dir| fs::remove_file(segment(dir, 3)).unwrap(), 3, Flaw::MissingSegment),
    (|dir| fs::remove_file(segment(dir, 2)).unwrap(), 2, Flaw::MissingSegment),
];

#[test]
fn a_log_that_ends_below_its_mark_is_refused_until_it_is_repaired() {
    for (lose, number, expected) in LOSSES {
        let dir = scratch();
        let spans = fill(&small().open(&dir).unwrap(), 3 * SEGMENT + 50_000);
        let end = spans.last().unwrap().end;
        let _unused = fs::remove_file(segment(&dir, 4));
        lose(dir.path());
        let damaged = contents(&dir);

        let error = Wal::open(&dir).err().unwrap();
        let Error::Damaged { ref path, lsn, flaw, durable, .. } = error else { panic!("{error}") };
        assert_eq!((path, flaw, durable), (&segment(&dir, number), expected, Some(end.into())));
        let stake = format!("{} bytes", end.0 - lsn.0);
        let words = [arg(path), &lsn.to_string(), &stake, "walbuf repair"];
        walbuf(&["append", arg(&dir)]).refuses(&words);
        walbuf(&["dump", arg(&dir)]).refuses(&words);
        assert!(contents(&dir) == damaged);

        let repair = Wal::repair(&dir).unwrap();
        let left: Vec<Span> = spans.into_iter().filter(|span| span.end.0 <= lsn.0).collect();
        assert_eq!((repair.end, repair.cut_bytes), (left.last().unwrap().end, end.0 - repair.end.0));
        for (file, bytes) in damaged.range(segment(&dir, repair.end.0 / SEGMENT)..control_file(&dir)) {
            let name = format!("walbuf-cut-1-{}", file.file_name().unwrap().display());
            let kept = dir.path().join(name);
            assert!(repair.kept.contains(&kept) && fs::read(kept).unwrap().starts_with(bytes));
        }
        let next = Wal::open(&dir).unwrap().append(b"next").unwrap();
        assert!(messages(&dir).iter().map(|message| message.0).eq(left.into_iter().chain([next])));
    }
}

#[test]
fn a_log_whose_segments_are_all_gone_is_damaged_too() {
    let dir = scratch();
    let identity = {
        let wal = small().open(&dir).unwrap();
        wal.append(b"hello").unwrap();
        wal.info().system_id
    };
    fs::remove_file(segment(&dir, 1)).unwrap();
    assert!(matches!(Wal::open(&dir), Err(Error::Damaged { flaw: Flaw::MissingSegment, .. })));
    walbuf(&["dump", arg(&dir)]).refuses(&["the segment is missing", "walbuf repair"]);
    Wal::repair(&dir).unwrap();
    assert_eq!(Wal::open(&dir).unwrap().info().system_id, identity);
}

#[test]
fn the_command_repairs_and_dump_reads_what_it_keeps() {
    let dir = scratch();
    let lines: String = (0..1000).map(|number| format!("line {number}\n")).collect();
    run(&mut command(&["append", arg(&dir), "--segment-size", "1MB"]), lines.as_bytes()).exits(0);
    let sound = contents(&dir);
    assert!(walbuf(&["repair", arg(&dir)]).exits(0).stdout.contains("Nothing was changed"));
    assert!(contents(&dir) == sound);

    overwrite(&dir, Lsn(SEGMENT + 97), b"?");
    let row = &walbuf(&["repair", arg(&dir), "--json"]).exits(0).rows()[0];
    assert_eq!((&row["damage"]["lsn"], &row["end"]), (&"0/00100028".into(), &"0/00100000".into()));
    let kept = walbuf(&["dump", row["kept"][0].as_str().unwrap(), "--start", "0/102000"]).exits(0);
    assert!(kept.stdout.ends_with("line 999\n"));
    assert_eq!(walbuf(&["dump", arg(&dir)]).exits(0).stdout, "");

    walbuf(&["repair", arg(&dir.path().join("missing"))]).refuses(&["missing", "No such file"]);
    walbuf(&["repair", arg(&scratch())]).refuses(&["no log here"]);
    let _open = Wal::open(&dir).unwrap();
    walbuf(&["repair", arg(&dir)]).refuses(&["in use"]);
}

#[test]
fn a_log_without_a_sound_control_file_is_cut_and_keeps_the_last_four_cuts() {
    let dir = scratch();
    for cut in 1..=6 {
        let wal = small().open(&dir).unwrap();
        let spans = [(); 3].map(|()| wal.append(b"hello").unwrap());
        drop(wal);
        match cut % 3 {
            0 => fs::remove_file(control_file(&dir)).unwrap(),
            1 => fs::write(control_file(&dir), "").unwrap(),
            _ => fs::write(control_file(&dir), &fs::read(control_file(&dir)).unwrap()[..45]).unwrap(),
        }
        overwrite(&dir, Lsn(spans[1].start.0 + 60), b"?");
        let before = fs::read(segment(&dir, 1)).unwrap();
        let warning = walbuf(&["append", arg(&dir)]).exits(0).stderr;
        assert!(warning.contains(&format!("walbuf-torn-{cut}-")), "{warning}");
        let copy = fs::read(dir.path().join(format!("walbuf-torn-{cut}-000000010000000000000001"))).unwrap();
        assert!(copy[..] == before[..PAGE as usize]);
        assert_eq!(messages(&dir).last().unwrap().0, spans[0]);
    }
    assert_eq!(contents(&dir).len(), 2 + 4);
}

#[test]
fn a_cut_behind_a_page_header_that_looks_recycled_is_reported_and_kept() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let spans = [9000, 10, 10].map(|len| wal.append(&vec![7; len]).unwrap());
    drop(wal);
    fs::remove_file(control_file(&dir)).unwrap();
    overwrite(&dir, Lsn(SEGMENT + PAGE + 10), &[0]);
    let recovery = Wal::open(&dir).unwrap().recovery();
    assert_eq!(recovery.copy, Some(1));
    assert!(recovery.end.0 + recovery.cut_bytes > spans[2].start.0);
}

#[test]
fn a_torn_last_record_leaves_no_copy() {
    let dir = scratch();
    let last = Wal::open(&dir).unwrap().append(b"hello").unwrap();
    fs::remove_file(control_file(&dir)).unwrap();
    let mut bytes = fs::read(segment(&dir, 1)).unwrap();
    bytes[(last.end.0 % SEGMENT) as usize - 8] ^= 1;
    fs::write(segment(&dir, 1), bytes).unwrap();
    let recovery = Wal::open(&dir).unwrap().recovery();
    assert!(recovery.cut_bytes > 0 && recovery.copy.is_none());
}

#[test]
#[cfg(target_os = "linux")]
fn an_open_that_finds_no_memory_has_cut_nothing() {
    let dir = scratch();
    let spans = fill(&small().open(&dir).unwrap(), SEGMENT + 50_000);
    fs::remove_file(control_file(&dir)).unwrap();
    overwrite(&dir, Lsn(spans[1].start.0 + 100), b"torn");
    let before = contents(&dir);
    let script = r#"ulimit -v 2000000; exec "$0" append "$1" --buffers 2000000"#;
    let mut shell = std::process::Command::new("sh");
    run(shell.args(["-c", script, env!("CARGO_BIN_EXE_walbuf"), arg(&dir)]), b"").refuses(&["no memory"]);
    assert!(contents(&dir) == before);
}
