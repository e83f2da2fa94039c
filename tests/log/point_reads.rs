//! What makes a point read fast, and must not show: skimming, short reads and files that stay open.
//! batches.rs has what a point read promises.

use crate::common::logs::{SEGMENT, fill, flip, overwrite, payload, scratch, small};
use walbuf::{Error, Lsn, PAGE_SIZE, Span, Wal};

const PAGE: u64 = PAGE_SIZE as u64;

fn assert_finds(wal: &Wal, span: Span, payload: &[u8]) {
    let record = wal.read_at(span.start).unwrap();
    assert_eq!(record.as_record().span, span);
    assert!(record.as_record().message().unwrap().payload == payload, "{span:?}");
}

#[test]
fn records_of_any_length_come_back_in_any_order() {
    for direct_io in [false, cfg!(target_os = "linux")] {
        let dir = scratch();
        let wal = small().direct_io(direct_io).open(&dir).unwrap();
        let lengths = (0..1200).chain((0..100_000).step_by(3001));
        let mut records: Vec<(Span, Vec<u8>)> =
            lengths.map(|len| (wal.append(&payload(len, len)).unwrap(), payload(len, len))).collect();
        fastrand::Rng::with_seed(17).shuffle(&mut records);
        for (span, payload) in &records {
            assert_finds(&wal, *span, payload);
        }
    }
}

#[test]
fn a_short_record_early_on_its_page_does_not_cost_the_whole_page() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let spans = wal.append_batch([&[7; 100]; 100]).unwrap();
    assert_finds(&wal, spans[3], &[7; 100]);
    assert!(wal.stats().reads.buffer_bytes <= PAGE / 4);
}

#[test]
fn of_the_records_before_it_on_its_page_only_a_damaged_length_fails_a_point_read() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let spans = wal.append_batch([&[7; 100]; 30]).unwrap();
    fill(&wal, SEGMENT + 200_000);
    overwrite(&dir, Lsn(spans[2].start.0 + 100), b"damage");
    assert_finds(&wal, spans[5], &[7; 100]);

    overwrite(&dir, Lsn(spans[2].start.0 + 100), &[7; 6]);
    // The last length leads to a real record, but passes over the one that this links back to.
    let over_two = (spans[5].start.0 - spans[3].start.0) as u32;
    for len in [0, 8, 168, 4000, over_two] {
        overwrite(&dir, spans[3].start, &u32::to_le_bytes(len));
        let read = wal.read_at(spans[5].start);
        assert!(matches!(read, Err(Error::Damaged { .. })), "{len}: {read:?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn at_most_32_files_stay_open_and_none_that_is_removed_or_of_a_closed_log() {
    assert_files_stay_open(small(), 32);
}

#[test]
#[cfg(target_os = "linux")]
fn the_number_of_files_that_stay_open_can_be_chosen() {
    for files in [0, 2, 36] {
        assert_files_stay_open(small().point_read_files(files), files);
    }
}

#[cfg(target_os = "linux")]
fn assert_files_stay_open(options: walbuf::Options, most: usize) {
    let dir = scratch();
    let folder = dir.path().canonicalize().unwrap();
    let wal = options.spare_segments(0).open(&dir).unwrap();
    let mut spans = Vec::new();
    for _ in 0..40 {
        spans.push(wal.append(b"first").unwrap());
        wal.switch_segment().unwrap();
    }
    wal.flush(fill(&wal, 41 * SEGMENT + 200_000).last().unwrap().end).unwrap();
    // The segments that are open, removed or not, below the one that the writer has.
    let open_files = || {
        let links = std::fs::read_dir("/proc/self/fd").unwrap();
        let paths = links.filter_map(|link| std::fs::read_link(link.ok()?.path()).ok());
        let written = folder.join(format!("00000001{:016X}", 41));
        paths.filter(|path| path.starts_with(&folder) && *path > folder.join("0") && *path < written).count()
    };
    let read_all = |spans: &[Span]| {
        for &span in spans {
            assert_finds(&wal, span, b"first");
        }
    };
    read_all(&spans[..3]);
    read_all(&spans[..3]);
    assert_eq!(open_files(), most.min(3));
    read_all(&spans);
    assert_eq!(open_files(), most);
    wal.remove_before(spans[30].start).unwrap();
    assert_eq!(open_files(), most.min(10));
    wal.close().unwrap();
    assert_eq!(open_files(), 0);
    read_all(&spans[30..]);
    assert_eq!(open_files(), 0);
}

/// The records lie on a page that opens with the rest of another record.
#[test]
fn no_flipped_bit_of_a_length_makes_a_sound_record_no_record() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    wal.append(&[7; 8200]).unwrap();
    let spans = wal.append_batch([&[7; 71]; 20]).unwrap();
    fill(&wal, SEGMENT + 200_000);
    for length in [SEGMENT + 8192 + 16, spans[2].start.0] {
        for bit in 0..32 {
            flip(&dir, length + u64::from(bit / 8), bit % 8);
            for span in &spans[3..] {
                let read = wal.read_at(span.start);
                assert!(matches!(read, Ok(_) | Err(Error::Damaged { .. })), "bit {bit}: {read:?}");
            }
            flip(&dir, length + u64::from(bit / 8), bit % 8);
        }
    }
}
