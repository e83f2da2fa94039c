//! Readers that outlive their log, while its folder goes on under another.

use std::fs;
use std::path::Path;

use crate::common::logs::{SEGMENT, fill, overwrite, scratch, segment, small};
use walbuf::{ByteReader, Error, Lsn, Reader, Wal};

/// Readers at the start of a closed log of three segments, each with its first file open.
struct Stale {
    bytes: ByteReader,
    records: Reader,
    /// The first segment, as it was.
    truth: Vec<u8>,
}

fn stale_readers(dir: &Path) -> Stale {
    let wal = small().open(dir).unwrap();
    wal.flush(fill(&wal, 3 * SEGMENT + 200_000).last().unwrap().end).unwrap();
    let mut bytes = wal.byte_reader(Lsn(0)).unwrap();
    let mut records = wal.reader(Lsn(0)).unwrap();
    bytes.read(&mut [0; 8192]).unwrap();
    records.read().unwrap();
    Stale { bytes, records, truth: fs::read(segment(dir, 1)).unwrap() }
}

impl Stale {
    /// Both readers must be told of removal, and the error gives this oldest position.
    fn assert_removed(mut self, expected: u64) {
        let error = self.bytes.read(&mut [0; 8192]).unwrap_err();
        assert!(matches!(error, Error::Removed { oldest, .. } if oldest == Lsn(expected)), "{error}");
        let error = std::iter::repeat_with(|| self.records.read().map(|record| record.is_some()))
            .find(|read| !matches!(read, Ok(true)));
        assert!(matches!(error, Some(Err(Error::Removed { .. }))), "{error:?}");
    }
}

#[test]
fn a_reopen_alone_takes_nothing_from_them() {
    let dir = scratch();
    let mut stale = stale_readers(dir.path());
    let wal = small().open(&dir).unwrap();
    let first_new = fill(&wal, 5 * SEGMENT)[0];
    let mut page = [0; 8192];
    assert_eq!(stale.bytes.read(&mut page).unwrap(), 8192);
    assert!(page == stale.truth[8192..][..8192]);
    while stale.records.read().unwrap().is_some() {}
    assert_eq!(stale.records.position(), first_new.start.into());
}

#[test]
fn they_are_told_when_the_next_writer_recycles_or_removes_their_segment() {
    for spares in [4, 0] {
        let dir = scratch();
        let stale = stale_readers(dir.path());
        let wal = small().spare_segments(spares).open(&dir).unwrap();
        wal.remove_before(Lsn(u64::MAX)).unwrap();
        wal.flush(fill(&wal, 6 * SEGMENT).last().unwrap().end).unwrap();
        stale.assert_removed(3 * SEGMENT);
    }
}

#[test]
fn they_are_told_when_a_repair_gives_their_positions_to_other_records() {
    let dir = scratch();
    let stale = stale_readers(dir.path());
    overwrite(&dir, Lsn(SEGMENT + 5000), b"rot");
    Wal::repair(&dir).unwrap();
    small().open(&dir).unwrap().append(&[9; 500_000]).unwrap();
    stale.assert_removed(SEGMENT);
}

#[test]
fn they_are_told_when_another_log_takes_the_folder() {
    let dir = scratch();
    let stale = stale_readers(dir.path());
    fs::remove_dir_all(&dir).unwrap();
    small().open(&dir).unwrap().append(&[9; 3 << 20]).unwrap();
    // Their own folder is gone, and has no oldest segment.
    stale.assert_removed(0);
}
