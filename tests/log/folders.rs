//! The WAL folders that people really have.

use std::fs;
use std::io::Write;
use std::path::Path;

use crate::common::logs::{Recorded, SEGMENT, contents, overwrite, scratch, segment, small};
use crate::common::{arg, walbuf};
use walbuf::Lsn;

/// The recorded set has segments 9 to 12, and a message from 10 runs into 11.
const RECORDS: usize = 6968;

fn count(path: &Path, options: &[&str]) -> usize {
    walbuf(&[&["dump", arg(&path)], options].concat()).exits(0).stdout.lines().count()
}

/// The three commands that read must agree, and change nothing.
fn assert_reads_whole(set: &Recorded, path: &Path) {
    let before = contents(path);
    assert_eq!(count(path, &[]), RECORDS);
    assert!(
        walbuf(&["replay", arg(&path), arg(&set.path("copy"))])
            .exits(0)
            .stdout
            .starts_with("6968 records, 0 mismatches")
    );
    assert_eq!(
        walbuf(&["summarize", arg(&path)]).exits(0).stdout,
        walbuf(&["summarize", arg(&crate::common::repo("samples/pg18"))]).stdout
    );
    assert!(contents(path) == before);
}

fn assert_refused(path: &Path, words: &[&str]) {
    let copy = scratch();
    for command in
        [&["dump", arg(&path)][..], &["summarize", arg(&path)], &["replay", arg(&path), arg(&copy)]]
    {
        walbuf(command).refuses(words);
    }
}

#[test]
fn a_data_directory_with_everything_that_pg_wal_collects() {
    let set = Recorded::new(18);
    let (data, wal) = (set.path("data"), set.path("data/pg_wal"));
    fs::create_dir(&data).unwrap();
    fs::rename(set.wal(), &wal).unwrap();
    fs::write(data.join("PG_VERSION"), "18\n").unwrap();
    for folder in ["archive_status", "summaries", "lost+found"] {
        fs::create_dir(wal.join(folder)).unwrap();
    }
    let strays = [
        "000000010000000000000009.00000028.backup",
        "00000002.history",
        "archive_status/000000010000000000000009.done",
        ".DS_Store",
        "xlogtemp.12",
        "notes é.txt",
    ];
    strays.iter().for_each(|stray| fs::write(wal.join(stray), "1\t0/C0FDA0\tstray\n").unwrap());
    fs::write(segment(&wal, 13), vec![0; SEGMENT as usize]).unwrap();
    fs::copy(segment(&wal, 9), segment(&wal, 14)).unwrap();
    fs::write(segment(&wal, 15), "").unwrap();
    assert_reads_whole(&set, &data);
    assert_eq!(count(&wal, &[]), RECORDS);

    let link = set.path("link");
    std::os::unix::fs::symlink(&wal, &link).unwrap();
    let before = contents(&wal);
    for folder in [&data, &wal, &link, &wal.join("new"), &link.join("new")] {
        walbuf(&["append", arg(folder)]).refuses(&["belongs to PostgreSQL"]);
    }
    fs::remove_file(data.join("PG_VERSION")).unwrap();
    walbuf(&["append", arg(&wal)]).refuses(&["archive_status"]);
    assert!(contents(&wal) == before);
}

#[test]
fn partial_files_and_lower_case_names() {
    let set = Recorded::new(18);
    let wal = set.wal();
    fs::rename(segment(&wal, 10), wal.join("00000001000000000000000a")).unwrap();
    fs::rename(segment(&wal, 12), segment(&wal, 12).with_extension("partial")).unwrap();
    fs::write(segment(&wal, 11).with_extension("partial"), &fs::read(segment(&wal, 11)).unwrap()[..8192])
        .unwrap();
    assert_reads_whole(&set, &wal);
    walbuf(&["append", arg(&wal)]).refuses(&["read but not continued"]);
}

#[test]
fn one_segment_file_under_any_name_and_a_first_segment_that_starts_mid_record() {
    let set = Recorded::new(18);
    let starts: Vec<Lsn> =
        set.expected("records.txt").lines().map(|line| line[..10].parse().unwrap()).collect();
    let in_segment = |number| starts.iter().filter(|start| start.0 / SEGMENT == number).count();
    assert_eq!(count(&segment(set.wal(), 12), &[]), in_segment(12));
    fs::copy(segment(set.wal(), 12), set.path("saved.wal")).unwrap();
    assert_eq!(count(&set.path("saved.wal"), &[]), in_segment(12));
    assert_eq!(count(&segment(set.wal(), 10), &[]), in_segment(10) - 1, "its last record is unfinished");
    [9, 10].iter().for_each(|&number| fs::remove_file(segment(set.wal(), number)).unwrap());
    assert_eq!(count(&set.wal(), &[]), in_segment(11) + in_segment(12));
}

#[test]
fn several_timelines_are_followed_through_their_history() {
    let set = Recorded::new(18);
    let wal = set.wal();
    // Timeline 2 leaves at the start of segment 12, and ends two records sooner.
    let mut forked = fs::read(segment(&wal, 12)).unwrap();
    forked[0xFCB0..].fill(0);
    forked.chunks_mut(8192).take(8).for_each(|page| page[4] = 2);
    fs::write(wal.join("00000002000000000000000C"), forked).unwrap();
    assert_refused(&wal, &["several timelines", "00000002.history"]);
    fs::write(wal.join("00000002.history"), "one\n").unwrap();
    assert_refused(&wal, &["00000002.history", "line 1"]);
    fs::write(wal.join("00000002.history"), "1\t0/C00000\tno recovery target specified\n").unwrap();
    assert_eq!((count(&wal, &[]), count(&wal, &["--timeline", "1"])), (RECORDS - 2, RECORDS));
    walbuf(&["dump", arg(&wal), "--timeline", "3"]).refuses(&["no segment lies on timeline 3"]);
    walbuf(&["append", arg(&wal)]).refuses(&["another timeline"]);
}

#[test]
fn compressed_segments_are_named_as_such() {
    let set = Recorded::new(18);
    let (plain, zipped) = (segment(set.wal(), 10), segment(set.wal(), 10).with_extension("gz"));
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&fs::read(&plain).unwrap()).unwrap();
    fs::write(&zipped, encoder.finish().unwrap()).unwrap();
    assert_eq!(count(&set.wal(), &[]), RECORDS, "a copy beside its segment does no harm");
    assert_refused(&zipped, &["compressed", "gunzip"]);
    fs::remove_file(&plain).unwrap();
    assert_refused(&set.wal(), &["00000001000000000000000A.gz", "compressed", "gunzip"]);
    fs::rename(&zipped, &plain).unwrap();
    assert_refused(&set.wal(), &["00000001000000000000000A", "compressed"]);
}

#[test]
fn an_unknown_version_is_named_and_left_alone() {
    let set = Recorded::new(18);
    overwrite(set.wal(), Lsn(9 * SEGMENT), &0xD101_u16.to_le_bytes());
    let before = contents(set.wal());
    assert_refused(&set.wal(), &["unknown WAL version", "0xD101", "13 to 19"]);
    walbuf(&["append", arg(&set.wal())]).refuses(&["unknown WAL version"]);
    assert!(contents(set.wal()) == before);
}

#[test]
fn the_betas_of_19_are_named_as_such() {
    let set = Recorded::new(19);
    for magic in [0xD120_u16, 0xD121] {
        overwrite(set.wal(), Lsn(9 * SEGMENT), &magic.to_le_bytes());
        assert_refused(&set.wal(), &["beta", "PostgreSQL 19", &format!("{magic:#06X}")]);
    }
}

#[test]
fn the_checkpoints_of_19_state_their_level() {
    let set = Recorded::new(19);
    let mut records = walbuf::Folder::open(set.wal()).unwrap().records(..).unwrap();
    let mut levels = Vec::new();
    while let Some(record) = records.read().unwrap() {
        levels.extend(record.wal_level());
    }
    assert!(levels.len() > 5 && levels.iter().all(|&level| level == walbuf::WalLevel::Replica), "{levels:?}");
}

#[test]
fn two_clusters_in_one_folder_are_told_apart() {
    let (ours, theirs) = (Recorded::new(18), Recorded::new(15));
    fs::copy(segment(theirs.wal(), 8), segment(ours.wal(), 8)).unwrap();
    assert_refused(
        &ours.wal(),
        &["two clusters", "7723105827394653627", "7723105838533807680", "own folder"],
    );
}

#[test]
fn what_is_no_wal_says_what_to_name_instead() {
    let dir = scratch();
    assert_refused(dir.path(), &["no WAL segments", "pg_wal"]);
    assert_refused(&dir.path().join("absent"), &["absent", "No such file"]);
    let odd = dir.path().join("notes\x1b[2J.txt");
    fs::write(&odd, "hello").unwrap();
    assert_refused(&odd, &["not a WAL segment", r"notes\u{1b}[2J.txt"]);
    walbuf(&["append", arg(&odd)]).refuses(&["needs a folder"]);
    fs::write(segment(&dir, 1), vec![0; SEGMENT as usize]).unwrap();
    assert_refused(dir.path(), &["no segment here starts with a WAL header"]);
}

#[test]
fn older_damage_is_an_error_after_the_records_before_it() {
    let set = Recorded::new(18);
    overwrite(set.wal(), Lsn(0x90_0080 + 30), b"?");
    let ran =
        walbuf(&["dump", arg(&set.wal())]).refuses(&["0/00900080", "000000010000000000000009", "checksum"]);
    assert_eq!(ran.stdout.lines().count(), 2);
    fs::remove_file(segment(set.wal(), 10)).unwrap();
    walbuf(&["dump", arg(&set.wal()), "--start", "0/902000"])
        .refuses(&["00000001000000000000000A", "missing"]);
    fs::File::options().write(true).open(segment(set.wal(), 9)).unwrap().set_len(20_000).unwrap();
    walbuf(&["dump", arg(&set.wal()), "--start", "0/902000"])
        .refuses(&["000000010000000000000009", "cut short"]);
}

#[test]
fn damage_in_the_newest_segment_ends_the_listing_with_a_warning() {
    let set = Recorded::new(18);
    overwrite(set.wal(), Lsn(0xC0_FCB0 + 30), b"?");
    let ran = walbuf(&["dump", arg(&set.wal())]).exits(0);
    assert!(
        ran.stdout.lines().count() == RECORDS - 2 && ran.stderr.contains("ends at 0/00C0FCB0"),
        "{}",
        ran.stderr
    );
    overwrite(set.wal(), Lsn(0xC0_2000), &[0; 8192]);
    assert!(walbuf(&["dump", arg(&set.wal())]).exits(0).stderr.contains("ends at 0/00C02000"));
}

#[test]
fn names_with_a_checksum_after_them() {
    let set = Recorded::new(18);
    let wal = set.wal();
    let suffixed = |number, digit: &str| wal.join(format!("00000001{number:016X}-{}", digit.repeat(40)));
    for number in 9..=12 {
        fs::rename(segment(&wal, number), suffixed(number, "a")).unwrap();
    }
    fs::write(suffixed(9, "a").with_extension("zst"), "").unwrap();
    assert_reads_whole(&set, &wal);
    walbuf(&["append", arg(&wal)]).refuses(&["read but not continued"]);
    fs::copy(suffixed(10, "a"), suffixed(10, "b")).unwrap();
    assert_refused(&wal, &["two copies", "A-aaaa", "A-bbbb"]);
    fs::remove_file(suffixed(9, "a")).unwrap();
    assert_refused(&wal, &["aaaa.zst", "compressed"]);
}

#[test]
fn a_pipe_is_named_as_such_and_never_waited_for() {
    let set = Recorded::new(18);
    for name in ["00000001000000000000000D", "00000002.history"] {
        let pipe = set.wal().join(name);
        crate::common::run(std::process::Command::new("mkfifo").arg(&pipe), b"").exits(0);
        assert_refused(&pipe, &[name, "is a pipe"]);
        assert_refused(&set.wal(), &[name, "is a pipe"]);
        walbuf(&["append", arg(&set.wal())]).refuses(&[name, "is a pipe"]);
        fs::remove_file(pipe).unwrap();
    }
    walbuf(&["dump", "/dev/stdin"]).refuses(&["is a pipe"]);
}

#[test]
fn a_record_over_the_limit_is_told_from_a_damaged_length() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    wal.append(b"first").unwrap();
    let start = wal.append(&[1; 10_000]).unwrap().start;
    drop(wal);
    let (len, second_page) = (walbuf::MAX_RECORD_LEN as u32 + 1, SEGMENT + 8192);
    overwrite(&dir, start, &len.to_le_bytes());
    assert!(walbuf(&["dump", arg(&dir)]).stderr.contains("the record has length"));

    // The next page agrees, as it does in what PostgreSQL 15 and older can write.
    overwrite(&dir, Lsn(second_page + 16), &(len - (second_page - start.0) as u32).to_le_bytes());
    let before = contents(&dir);
    for command in ["dump", "append"] {
        let ran = walbuf(&[command, arg(&dir)]).refuses(&[&start.to_string(), "over walbuf's limit"]);
        assert!(!ran.stderr.contains("damage"), "{}", ran.stderr);
    }
    assert!(contents(&dir) == before);
}

#[test]
fn images_of_another_block_size_are_named_as_such() {
    for size in [4096_u16, 16_384] {
        let dir = scratch();
        // One block reference with a whole image: id, flags, no data, the image's header, its place.
        let body = [&[0, 0x10, 0, 0][..], &size.to_le_bytes(), &[0, 0, 2], &[1; 16], &vec![7; size.into()]];
        let wal = small().open(&dir).unwrap();
        let mut record = walbuf::NewRecord::new(walbuf::Rmgr::XLOG, 0xB0);
        let (body, filler) = (body.concat(), vec![0; usize::from(size) + 20]);
        record.main_data = &filler;
        let start = wal.append_record(&record).unwrap().start.0;
        drop(wal);

        // Put that body in place of the filler's, which is as long.
        let header = fs::read(segment(&dir, 1)).unwrap()[40..60].to_vec();
        let checksum = crc32c::crc32c_append(crc32c::crc32c(&body), &header);
        let mut at = start + 20;
        for byte in checksum.to_le_bytes().into_iter().chain(body) {
            if at.is_multiple_of(8192) {
                at += 24;
            }
            overwrite(&dir, Lsn(at), &[byte]);
            at += 1;
        }
        let ran = walbuf(&["dump", arg(&dir)]).refuses(&["BLCKSZ"]);
        assert!(!ran.stderr.contains("damage"), "{}", ran.stderr);
    }
}
