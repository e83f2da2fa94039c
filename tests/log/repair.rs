//! Recovery and repair destroy nothing by surprise.

use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::{fs, io};

use crate::common::hooked::{Call, Hooked, commit};
use crate::common::logs::{SEGMENT, contents, control_file, fill, flip, messages, scratch, segment, small};
use crate::common::{arg, walbuf};
use walbuf::checking::repair;
use walbuf::{Error, Flaw, Lsn, Wal};

/// A disk whose process dies at the `nth` call that `counts`.
fn dying(
    dir: &std::path::Path,
    nth: usize,
    counts: impl Fn(&Call) -> bool + Send + Sync + 'static,
) -> Hooked {
    let seen = AtomicUsize::new(0);
    Hooked::new(dir, move |call| {
        if counts(&call) {
            seen.fetch_add(1, SeqCst);
        }
        if seen.load(SeqCst) >= nth { Err(io::Error::other("killed")) } else { Ok(()) }
    })
}

#[test]
fn recoveries_that_are_killed_halfway_share_one_whole_copy() {
    let dir = scratch();
    let spans = fill(&small().open(&dir).unwrap(), SEGMENT + 900_000);
    fs::remove_file(control_file(&dir)).unwrap();
    flip(&dir, spans[3].start.0 + 30, 0);
    let before = fs::read(segment(&dir, 1)).unwrap();
    let inode = segment(&dir, 1).metadata().unwrap().ino();
    for _ in 0..6 {
        assert!(
            dying(dir.path(), 3, move |call| matches!(call, Call::Write(to, _) if *to == inode))
                .open_log()
                .is_err()
        );
    }
    assert!(fs::read(segment(&dir, 1)).unwrap() != before);
    assert_eq!(Wal::open(&dir).unwrap().recovery().copy, Some(1));
    let copy = fs::read(dir.path().join("walbuf-torn-1-000000010000000000000001")).unwrap();
    assert!(copy.len() > 900_000 && before.starts_with(&copy));
}

#[test]
fn a_dry_run_says_what_the_repair_does_and_offers_the_longer_part() {
    let dir = scratch();
    let spans = fill(&small().open(&dir).unwrap(), 4 * SEGMENT + 500_000);
    flip(&dir, spans[3].start.0 + 30, 0);
    flip(&dir, 2 * SEGMENT + 100_000, 0);
    let damaged = contents(&dir);
    walbuf(&["dump", arg(&dir)]).refuses(&["--dry-run", "deleting this segment"]);
    let said = walbuf(&["repair", "--dry-run", arg(&dir)]).exits(0).stdout;
    assert!(said.contains("would end it") && said.contains("from 0/00300000 on, is sound"), "{said}");
    let planned = walbuf(&["repair", "--dry-run", "--json", arg(&dir)]).exits(0).rows();
    assert!(contents(&dir) == damaged);
    assert_eq!(walbuf(&["repair", "--json", arg(&dir)]).exits(0).rows(), planned);

    let dir = scratch();
    fill(&small().open(&dir).unwrap(), 4 * SEGMENT + 500_000);
    flip(&dir, 3 * SEGMENT + 100_000, 0);
    assert_eq!(Wal::plan_repair(&dir).unwrap().sound_from, None, "the cut keeps more");
}

#[test]
fn the_repair_that_finishes_names_what_an_interrupted_one_has_kept() {
    for nth in 2..=8 {
        let dir = scratch();
        let spans = fill(&small().open(&dir).unwrap(), 5 * SEGMENT);
        fs::remove_file(control_file(&dir)).unwrap();
        flip(&dir, spans[3].start.0 + 30, 0);
        assert!(repair(dying(dir.path(), nth, |call| *call == Call::SyncFolder), 8192).is_err());
        let mut named = Wal::repair(&dir).unwrap().kept;
        named.sort();
        assert!(
            contents(&dir).into_keys().filter(|path| arg(path).contains("walbuf-cut-")).eq(named),
            "{nth}"
        );
    }
}

#[test]
fn the_control_file_of_another_log_is_named_and_nothing_is_cut() {
    // The restored segments replace the new log's, or lie beyond it, or are of another size.
    for (restored, size) in [(1..=3, SEGMENT), (1..=1, SEGMENT), (3..=3, SEGMENT), (2..=3, 2 * SEGMENT)] {
        let (backup, dir) = (scratch(), scratch());
        fill(&small().segment_size(size).open(&backup).unwrap(), 3 * size + 10_000);
        // This log's identifier is 1, and so far from any that the clock gives.
        let new = Hooked::new(dir.path(), |_| Ok(())).open_log().unwrap();
        new.record_flushed().unwrap();
        commit(&new, 10).unwrap();
        for number in restored {
            fs::copy(segment(&backup, number), segment(&dir, number)).unwrap();
        }
        let before = contents(&dir);
        for command in ["append", "repair", "dump"] {
            walbuf(&[command, arg(&dir)]).refuses(&["walbuf.control", "another"]);
        }
        assert!(contents(&dir) == before);
    }
}

#[test]
fn a_newer_control_file_beside_an_older_backup_is_named_too() {
    let dir = scratch();
    let wal = small().spare_segments(0).open(&dir).unwrap();
    fill(&wal, 3 * SEGMENT + 10_000);
    let oldest = fs::read(segment(&dir, 1)).unwrap();
    wal.remove_before(Lsn(u64::MAX)).unwrap();
    drop(wal);
    [3, 4].iter().for_each(|&number| _ = fs::remove_file(segment(&dir, number)));
    fs::write(segment(&dir, 1), oldest).unwrap();
    walbuf(&["repair", arg(&dir)]).refuses(&["walbuf.control", "given up every segment"]);
}

#[test]
fn an_unreadable_block_is_damage_at_its_position_and_a_repair_gets_past_it() {
    // The block holds the first header, or records, or nothing yet.
    for offset in [0, 20_480, 800_000 / 4096 * 4096] {
        let dir = scratch();
        let spans = fill(&small().open(&dir).unwrap(), 2 * SEGMENT + 100_000);
        let (inode, is_bad) = (segment(&dir, 2).metadata().unwrap().ino(), AtomicBool::new(true));
        let disk = Hooked::new(dir.path(), move |call| match call {
            Call::Read(file, bytes)
                if file == inode
                    && bytes.start < offset + 4096
                    && bytes.end > offset
                    && is_bad.load(SeqCst) =>
            {
                Err(io::Error::from_raw_os_error(libc::EIO))
            }
            Call::Write(file, bytes) if file == inode && bytes.contains(&offset) => {
                is_bad.store(false, SeqCst);
                Ok(())
            }
            _ => Ok(()),
        });
        let bad = 2 * SEGMENT + offset;
        if bad < spans.last().unwrap().end.0 {
            let error = disk.open_log().err().unwrap();
            assert!(
                matches!(error, Error::Damaged { flaw: Flaw::Unreadable, lsn, .. } if lsn.0 == bad),
                "{error}"
            );
            repair(disk.clone(), 8192).unwrap();
        }
        disk.open_log().unwrap();
        assert!(
            messages(&dir)
                .iter()
                .map(|message| message.0)
                .eq(spans.into_iter().filter(|span| span.end.0 <= bad))
        );
    }
}
