//! What Rust programmers expect of the library's types, and the options for its folder.

use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::common::logs::{SEGMENT, contents, fill, scratch, segment, small};
use walbuf::{Error, Folder, Lsn, LsnRange, ReadOptions, Span, Wal};

#[test]
fn an_error_keeps_its_message_and_its_kind_as_an_io_error() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let locked = Wal::open(&dir).unwrap_err();
    let converted = io::Error::from(locked.clone());
    assert_eq!((converted.kind(), converted.to_string()), (ErrorKind::ResourceBusy, locked.to_string()));
    assert!(matches!(converted.downcast(), Ok(Error::Locked { .. })));

    wal.switch_segment().unwrap();
    std::fs::create_dir(segment(&dir, 2)).unwrap();
    let poisoned = wal.flush(wal.append(b"lost").unwrap().end).unwrap_err();
    assert_eq!(io::Error::from(poisoned).kind(), ErrorKind::IsADirectory);
}

#[test]
fn a_byte_reader_is_an_io_reader() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    fill(&wal, 2 * SEGMENT);
    let mut reader = wal.byte_reader(ReadOptions::new(Lsn(0)).until(Lsn(2 * SEGMENT))).unwrap();
    wal.close().unwrap();
    let mut copy = Vec::new();
    reader.read_to_end(&mut copy).unwrap();
    assert!(copy == std::fs::read(segment(&dir, 1)).unwrap());
}

#[test]
fn a_range_may_be_of_any_kind_of_position() {
    let dir = scratch();
    let spans = small().open(&dir).unwrap().append_batch(["a", "b", "c", "d"]).unwrap();
    let folder = Folder::open(&dir).unwrap();
    fn read(folder: &Folder, range: impl LsnRange) -> Vec<Span> {
        let mut records = folder.records(range).unwrap();
        std::iter::from_fn(|| records.read().unwrap().map(|record| record.span)).collect()
    }
    assert_eq!(read(&folder, ..), spans);
    assert_eq!(read(&folder, spans[0].end..), spans[1..]);
    assert_eq!(read(&folder, spans[0].end..spans[2].end), spans[1..3]);
    assert_eq!(read(&folder, spans[1].start..=spans[2].start), spans[1..3]);
    assert_eq!(read(&folder, ..spans[2].start), spans[..2]);
    assert_eq!(read(&folder, spans[1].start.lsn()..spans[1].end.lsn()), spans[1..2]);
}

#[test]
fn without_create_a_missing_log_is_an_error_and_nothing_is_made() {
    let dir = scratch();
    let existing_only = small().create(false);
    for folder in [dir.path().join("missing"), dir.path().into()] {
        assert_eq!(io::Error::from(existing_only.open(folder).unwrap_err()).kind(), ErrorKind::NotFound);
        assert!(contents(&dir).is_empty());
    }
    drop(small().open(&dir).unwrap());
    existing_only.open(&dir).expect("a log with no record is a log");
}

#[test]
fn the_group_may_read_old_new_and_recycled_files_only_when_asked() {
    let dir = scratch();
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    let all_have = |expected| contents(&dir).keys().all(|path| mode(path) == expected);
    std::fs::set_permissions(&dir, std::fs::Permissions::from_mode(0o700)).unwrap();
    fill(&small().open(&dir).unwrap(), 2 * SEGMENT);
    assert!(all_have(0o600));

    let wal = small().group_readable(true).open(&dir).unwrap();
    wal.remove_before(wal.append(b"hello").unwrap().start).unwrap();
    fill(&wal, 5 * SEGMENT);
    drop(wal);
    assert!(all_have(0o640));
    assert_eq!(mode(dir.path()), 0o750);
}
