//! Programs written against 96bedc9 still compile: each item of its API, and the ways of calling it that
//! rest on type inference, which a new trait implementation can break though no signature changes.

#[rustfmt::skip]
#[allow(dead_code, irrefutable_let_patterns, non_shorthand_field_patterns, clippy::all)]
mod api;

use std::collections::BTreeMap;
use std::error::Error;
use std::io::Read as _;
use std::ops::{Bound, RangeBounds};

use walbuf::{EndLsn, Folder, Lsn, ReadOptions, StartLsn, Wal};

#[test]
fn comparisons_infer_their_right_hand_sides() -> Result<(), Box<dyn Error>> {
    let dir = tempfile::tempdir()?;
    let wal = Wal::open(&dir)?;
    let span = wal.append(b"hello")?;
    wal.flush(span.end)?;
    let mut reader = wal.reader(span.start)?;
    reader.read()?;
    assert_eq!(reader.position(), span.end.into());
    assert!(wal.info().oldest < span.start.into());
    assert_eq!(wal.info().oldest, "0/1000000".parse()?);
    assert_ne!(reader.position(), Default::default());
    assert_eq!(Vec::<StartLsn>::new(), []);
    assert_eq!(Vec::<EndLsn>::new(), vec![]);
    assert_eq!(BTreeMap::from([(span.end, ())]).range(span.end..).count(), 1);
    assert_eq!((span.end..).start_bound(), Bound::Included(&span.end));
    Ok(())
}

#[test]
fn records_takes_every_range_that_it_took() -> Result<(), Box<dyn Error>> {
    fn generic(folder: &Folder, range: impl RangeBounds<Lsn>) -> walbuf::Result<walbuf::Records> {
        folder.records(range)
    }
    let dir = tempfile::tempdir()?;
    let span = Wal::open(&dir)?.append(b"hello")?;
    let (folder, start) = (Folder::open(&dir)?, Lsn::from(span.start));
    let passes = [
        folder.records(..)?,
        folder.records(start..)?,
        folder.records(&start..)?,
        folder.records(..=start)?,
        folder.records(start..span.end.into())?,
        folder.records(span.start.into()..Lsn(u64::MAX))?,
        folder.records((Bound::Included(start), Bound::Unbounded))?,
        generic(&folder, ..)?,
    ];
    for mut records in passes {
        assert_eq!(records.read()?.map(|record| record.span), Some(span));
    }
    Ok(())
}

#[test]
fn a_byte_reader_keeps_its_own_read_beside_the_trait() -> Result<(), Box<dyn Error>> {
    fn through_a_reference(reader: &mut walbuf::ByteReader) -> walbuf::Result<usize> {
        reader.read(&mut [0; 8])
    }
    let dir = tempfile::tempdir()?;
    let wal = Wal::open(&dir)?;
    wal.flush(wal.append(b"hello")?.end)?;
    let mut reader = wal.byte_reader(ReadOptions::new(Lsn(0)))?;
    let read: walbuf::Result<usize> = reader.read(&mut [0; 8]);
    assert_eq!(read? + through_a_reference(&mut reader)?, 16);
    assert_eq!(std::io::empty().read(&mut [0])?, 0);
    Ok(())
}
