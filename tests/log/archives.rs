//! Archives as people keep them: a result is whole, or it is an error that names the files.

use std::fs;
use std::path::Path;

use crate::common::logs::{Recorded, SEGMENT, fill, scratch, segment, small};
use crate::common::{arg, walbuf};
use walbuf::Folder;

fn dump(path: &Path) -> String {
    walbuf(&["dump", arg(&path)]).exits(0).stdout
}

#[test]
fn a_segment_with_an_unknown_suffix_is_named_wherever_it_lies() {
    for (number, suffix) in [(12, "lzma"), (10, "br"), (9, "gz.aes"), (12, "partial.enc")] {
        let set = Recorded::new(18);
        let (wal, whole) = (set.wal(), dump(&set.wal()));
        let packed = segment(&wal, number).with_extension(suffix);
        fs::write(&packed, "no magic number").unwrap();
        assert_eq!(dump(&wal), whole, "a copy beside its segment does no harm");
        fs::remove_file(segment(&wal, number)).unwrap();
        let name = packed.file_name().unwrap().to_str().unwrap();
        walbuf(&["dump", arg(&wal)]).refuses(&[name]);
        walbuf(&["summarize", arg(&wal)]).refuses(&[name]);
        walbuf(&["replay", arg(&wal), arg(&set.path("copy"))]).refuses(&[name]);
        walbuf(&["dump", arg(&wal), "--start", "0/A00000"]).exits(if number == 9 { 0 } else { 2 });
    }
}

#[test]
fn such_a_file_is_a_stray_in_a_log_that_has_a_control_file() {
    let dir = scratch();
    let last = small().open(&dir).unwrap().append(b"hello").unwrap();
    fs::write(segment(&dir, 7).with_extension("bak"), "").unwrap();
    assert_eq!(small().open(&dir).unwrap().recovery().end, last.end);
    assert_eq!(dump(dir.path()).lines().count(), 1);
}

#[test]
fn a_history_file_that_cannot_be_read_is_named() {
    for (name, bytes) in [
        ("00000003.history.gz", &b"\x1F\x8B"[..]),
        ("00000003.history.aes", b"?"),
        ("00000003.history", b"\x1F\x8B"),
    ] {
        let set = Recorded::timelines();
        let wal = set.path("recovered-twice");
        fs::remove_file(wal.join("00000003.history")).unwrap();
        fs::write(wal.join(name), bytes).unwrap();
        walbuf(&["dump", arg(&wal)]).refuses(&[name, "decompress"]);
        for file in fs::read_dir(&wal).unwrap().map(|entry| entry.unwrap()) {
            if file.file_name().to_str().unwrap().starts_with("00000003000") {
                fs::remove_file(file.path()).unwrap();
            }
        }
        walbuf(&["dump", arg(&wal)]).refuses(&[name, "decompress"]);
    }
}

#[test]
fn subfolders_are_read_if_an_archiver_has_named_them_and_are_else_named() {
    let set = Recorded::new(18);
    let (wal, whole) = (set.wal(), dump(&set.wal()));
    let mut subfolder = wal.join("0000000100000000");
    fs::create_dir(&subfolder).unwrap();
    for number in (9..=12).rev() {
        fs::rename(segment(&wal, number), segment(&subfolder, number)).unwrap();
        assert_eq!(dump(&wal), whole);
    }
    fs::rename(segment(&subfolder, 9), segment(&wal, 9)).unwrap();
    fs::create_dir(wal.join("2026")).unwrap();
    for name in ["later", "2026/12"] {
        fs::rename(&subfolder, wal.join(name)).unwrap();
        subfolder = wal.join(name);
        walbuf(&["dump", arg(&wal)]).refuses(&[&format!("{name}/00000001000000000000000A"), "subfolder"]);
    }
}

#[test]
fn a_follower_sees_a_segment_arrive_in_a_subfolder() {
    let (source, archive) = (scratch(), scratch());
    let spans = fill(&small().open(&source).unwrap(), 2 * SEGMENT + 10_000);
    let subfolder = archive.path().join("0000000100000000");
    fs::create_dir(&subfolder).unwrap();
    fs::copy(segment(&source, 1), segment(&subfolder, 1)).unwrap();
    let mut follower = Folder::open(&archive).unwrap().follow(..).unwrap();
    // It waits long enough to trust the folders' times.
    while follower.read_timeout(std::time::Duration::from_millis(150)).unwrap().is_some() {}
    fs::copy(segment(&source, 2), segment(&subfolder, 2)).unwrap();
    while follower.try_read().unwrap().is_some() {}
    assert_eq!(follower.position(), spans.last().unwrap().end.lsn());
}
