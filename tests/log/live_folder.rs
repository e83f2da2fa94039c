//! A `Folder` whose writer goes on: it gives the right records or `Removed`, and never claims damage.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::common::logs::{SEGMENT, fill, overwrite, scratch, segment, small};
use crate::common::{arg, walbuf};
use walbuf::{Error, Folder, Lsn, Records};

/// Reads to the end, and gives the end of the last record.
fn read_on(records: &mut Records) -> walbuf::Result<u64> {
    let mut end = 0;
    while let Some(record) = records.read()? {
        end = record.span.end.0;
    }
    Ok(end)
}

#[track_caller]
fn assert_removed(records: &mut Records, oldest_segment: u64) {
    match read_on(records) {
        Err(Error::Removed { lsn, oldest, .. }) => {
            assert!(lsn < oldest && oldest.0 == oldest_segment * SEGMENT)
        }
        other => panic!("{other:?}"),
    }
}

/// A closed log with WAL in segments 1 to 4. Gives its end.
fn four_segments(folder: &Path) -> u64 {
    fill(&small().open(folder).unwrap(), 4 * SEGMENT + 50_000).last().unwrap().end.0
}

#[test]
fn a_segment_that_is_recycled_under_a_reader_is_removed() {
    // The reader is in an older segment, or in the newest, where a flaw would pass for the end.
    for written in [3 * SEGMENT, SEGMENT + 800_000] {
        let dir = scratch();
        let wal = small().open(&dir).unwrap();
        wal.flush(fill(&wal, written).last().unwrap().end).unwrap();
        let folder = Folder::open(&dir).unwrap();
        let [mut begun, mut unbegun] = [(); 2].map(|()| folder.records(..).unwrap());
        begun.read().unwrap().unwrap();

        fill(&wal, 4 * SEGMENT + 10_000);
        wal.remove_before(Lsn(4 * SEGMENT)).unwrap();
        wal.flush(fill(&wal, 9 * SEGMENT).last().unwrap().end).unwrap();
        assert_removed(&mut begun, 4);
        assert_removed(&mut unbegun, 4);
        assert_eq!(unbegun.bytes_beyond_end().unwrap(), 0);
    }
}

/// PostgreSQL retires segments in the folder's order, so older ones can outlast a newer.
#[test]
fn a_gap_is_removal_if_it_opens_later_or_lies_before_the_servers_checkpoint() {
    let data = scratch();
    let wal = data.path().join("pg_wal");
    four_segments(&wal);
    let folder = Folder::open(&data).unwrap();
    fs::remove_file(segment(&wal, 2)).unwrap();
    assert_removed(&mut folder.records(..).unwrap(), 3);

    let records = || Folder::open(&data).unwrap().records(..).unwrap();
    let write_control = |redo: u64| {
        let fields = [folder.info().system_id, 0, 0, 0, redo, redo];
        fs::create_dir_all(data.path().join("global")).unwrap();
        fs::write(data.path().join("global/pg_control"), fields.map(u64::to_le_bytes).as_flattened())
            .unwrap();
    };
    assert!(matches!(read_on(&mut records()), Err(Error::Damaged { .. })));
    write_control(3 * SEGMENT - 8);
    assert!(matches!(read_on(&mut records()), Err(Error::Damaged { .. })));
    write_control(3 * SEGMENT + 40);
    assert_removed(&mut records(), 3);

    // The commands start after such a gap, unless they are asked for what lies before it.
    let first_segment = |options: &[&str]| {
        let ran = walbuf(&[&["dump", arg(&data)], options].concat()).exits(0);
        (ran.stdout[..10].parse::<Lsn>().unwrap().0 / SEGMENT, ran.stderr.contains("starting at 0/00300000"))
    };
    assert_eq!(first_segment(&[]), (3, true));
    assert_eq!(first_segment(&["--end", "0/110000"]), (1, false));
    walbuf(&["dump", arg(&data), "--start", "0/100000"]).refuses(&["has been removed"]);
}

#[test]
fn a_gap_in_the_listing_is_no_damage_once_it_is_filled_or_overtaken() {
    let dir = scratch();
    let end = four_segments(dir.path());
    let aside = dir.path().join("aside");
    fs::rename(segment(&dir, 2), &aside).unwrap();
    let folder = Folder::open(&dir).unwrap();
    fs::rename(&aside, segment(&dir, 2)).unwrap();
    assert_eq!(read_on(&mut folder.records(..).unwrap()).unwrap(), end);

    let mut records = folder.records(..).unwrap();
    records.read().unwrap();
    for number in [1, 2] {
        fs::remove_file(segment(&dir, number)).unwrap();
    }
    assert_removed(&mut records, 3);
}

#[test]
fn a_partial_segment_that_is_finished_meanwhile_is_read_under_its_new_name() {
    let dir = scratch();
    let end = four_segments(dir.path());
    let partial = segment(&dir, 4).with_extension("partial");
    fs::rename(segment(&dir, 4), &partial).unwrap();
    let folder = Folder::open(&dir).unwrap();
    fs::rename(&partial, segment(&dir, 4)).unwrap();
    assert_eq!(read_on(&mut folder.records(..).unwrap()).unwrap(), end);
}

#[test]
fn a_spare_that_is_deleted_meanwhile_is_the_end() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    wal.append(b"one").unwrap();
    let end = wal.switch_segment().unwrap().end.0;
    drop(wal);
    fs::copy(segment(&dir, 1), segment(&dir, 2)).unwrap();
    let folder = Folder::open(&dir).unwrap();
    fs::remove_file(segment(&dir, 2)).unwrap();
    let mut records = folder.records(..).unwrap();
    assert_eq!((read_on(&mut records).unwrap(), records.bytes_beyond_end().unwrap()), (end, 0));
}

#[test]
fn damage_stays_damage_while_older_segments_go() {
    let dir = scratch();
    four_segments(dir.path());
    overwrite(&dir, Lsn(3 * SEGMENT + 100_000), b"damage");
    let mut records = Folder::open(&dir).unwrap().records(Lsn(2 * SEGMENT)..).unwrap();
    fs::remove_file(segment(&dir, 1)).unwrap();
    for _ in 0..2 {
        assert!(matches!(read_on(&mut records), Err(Error::Damaged { .. })));
    }
}

/// Each message holds its segment's number. The writer recycles a segment for every message.
#[test]
fn listing_and_reading_race_with_a_writer_that_recycles() {
    let (dir, done) = (scratch(), AtomicBool::new(false));
    let wal = small().open(&dir).unwrap();
    let read_once = || {
        let mut records = Folder::open(&dir)?.records(..)?;
        while let Some(record) = records.read()? {
            let number = record.span.start.0 / SEGMENT;
            assert!(record.message().is_none_or(|message| message.payload == number.to_le_bytes()));
        }
        records.bytes_beyond_end()
    };
    std::thread::scope(|threads| {
        threads.spawn(|| {
            while !done.load(SeqCst) {
                let result = read_once();
                assert!(matches!(result, Ok(_) | Err(Error::Removed { .. })), "{result:?}");
            }
        });
        let written = (1..=100_u64).try_for_each(|number| {
            wal.append(&number.to_le_bytes())?;
            wal.switch_segment()?;
            wal.remove_before(Lsn(number.saturating_sub(number % 3) * SEGMENT)).map(|_| ())
        });
        done.store(true, SeqCst);
        written.unwrap();
    });
}
