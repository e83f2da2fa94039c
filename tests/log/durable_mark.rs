//! What was acknowledged is known to be: the durable mark, and the marks as places to resume from.

use std::collections::BTreeSet;

use crate::common::logs::{SEGMENT, flip, payload, scratch, small, snapshot};
use walbuf::{Error, Flaw, Folder, Lsn, Wal};

#[test]
fn once_a_flush_returns_a_follower_has_the_record_and_its_damage_is_refused() {
    for direct_io in [false, cfg!(target_os = "linux")] {
        let dir = scratch();
        let wal = small().direct_io(direct_io).open(&dir).unwrap();
        let mut follower = Folder::open(&dir).unwrap().follow(..).unwrap();
        let mut unflushed = wal.append(b"first").unwrap();
        for number in 0..20 {
            let span = unflushed;
            wal.flush(span.end).unwrap();
            unflushed = wal.append(&payload(number, 100)).unwrap();
            assert_eq!(follower.try_read().unwrap().map(|record| record.span), Some(span));
            let killed = snapshot(&dir);
            flip(&killed, span.start.0 + 30, 0);
            assert!(matches!(Wal::open(&killed), Err(Error::Damaged { .. })));
        }
    }
}

/// A ring of eight pages makes the appends write, and they sync at each segment's end.
#[test]
fn every_mark_is_the_end_of_the_last_record_that_it_covers() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let mut follower = Folder::open(&dir).unwrap().follow(..).unwrap();
    let mut ends = BTreeSet::from([wal.marks().reserved]);
    let mut random = fastrand::Rng::with_seed(5);
    let mut before = wal.marks();
    while wal.marks().reserved.0 < 12 * SEGMENT {
        let longest = random.choice([100, 100, 100, 9000, 9000, 300_000]).unwrap();
        ends.insert(wal.append(&vec![0; random.usize(..longest)]).unwrap().end);
        let marks = wal.marks();
        assert!(
            [marks.flushed, marks.written, marks.inserted].iter().all(|mark| ends.contains(mark)),
            "{marks:?}"
        );
        assert!(marks.flushed <= marks.written && marks.written <= marks.inserted, "{marks:?}");
        assert!(
            before.flushed <= marks.flushed && before.inserted <= marks.inserted,
            "{before:?}, {marks:?}"
        );
        before = marks;
        // The segment before that of a written byte is synced.
        let synced = (marks.written.0 - 1) / SEGMENT * SEGMENT;
        assert!(ends.iter().rfind(|end| end.0 <= synced) <= Some(&wal.marks().flushed), "{marks:?}");
        while follower.try_read().unwrap().is_some() {}
        assert!(follower.position() >= marks.flushed.lsn());
    }
}

#[test]
fn a_length_that_runs_past_the_end_of_the_log_is_damage_to_every_reader() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let folder = Folder::open(&dir).unwrap();
    let spans = wal.append_batch([&[7; 100]; 20]).unwrap();
    drop(wal);
    let wal = small().open(&dir).unwrap();
    // The record then ends later on its page, or on a later page.
    for bit in [4, 7] {
        flip(&dir, spans[3].start.0 + 1, bit);
        let mut reader = wal.reader(walbuf::ReadOptions::new(Lsn(0)).files_only(true)).unwrap();
        let mut followers = [folder.follow(..).unwrap(), folder.follow(..).unwrap().beyond_durable()];
        for span in &spans[..3] {
            assert_eq!(reader.try_read().unwrap().unwrap().span, *span);
            followers
                .iter_mut()
                .for_each(|follower| assert_eq!(follower.try_read().unwrap().unwrap().span, *span));
        }
        assert!(matches!(reader.try_read(), Err(Error::Damaged { flaw: Flaw::Overrun, .. })));
        followers
            .iter_mut()
            .for_each(|follower| assert!(matches!(follower.try_read(), Err(Error::Damaged { .. }))));
        flip(&dir, spans[3].start.0 + 1, bit);
    }
}
