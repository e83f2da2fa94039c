//! Real threads and real files, behind a disk that fails or freezes on command.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread;

use crate::common::hooked::{Call, Hooked, commit};
use crate::common::logs::{messages, scratch};
use walbuf::checking::{Extent, Framing, Log, ReaderKind, Tail, Wait};
use walbuf::{Error, Lsn, Mark, ReadOptions, Span, Wal};

/// A log with one committed record, whose hook runs at the next call that `is_hit`.
fn open(
    dir: &Path,
    is_hit: fn(&Call) -> bool,
    hook: impl Fn() -> io::Result<()> + Send + Sync + 'static,
) -> (Arc<Log<Hooked>>, Span) {
    let armed = Arc::new(AtomicBool::new(false));
    let own = Arc::clone(&armed);
    let disk =
        Hooked::new(dir, move |call| if is_hit(&call) && own.swap(false, SeqCst) { hook() } else { Ok(()) });
    let log = disk.open_log().unwrap();
    let first = commit(&log, 10).unwrap();
    armed.store(true, SeqCst);
    (log, first)
}

const READ: fn(&Call) -> bool = |call| matches!(call, Call::Read(..));
const WRITE: fn(&Call) -> bool = |call| matches!(call, Call::Write(..));
const SYNC: fn(&Call) -> bool = |call| *call == Call::Sync;
const SYNC_FOLDER: fn(&Call) -> bool = |call| *call == Call::SyncFolder;

fn reader(log: &Arc<Log<Hooked>>, files_only: bool) -> Tail<Hooked> {
    Tail::new(Arc::clone(log), &ReadOptions::new(Lsn(0)).files_only(files_only), ReaderKind::Local).unwrap()
}

/// `fail` must stop the log: a waiting reader gets the one good record and then `cause`, as do all committers.
fn assert_poisons(dir: &Path, log: &Arc<Log<Hooked>>, first: Span, cause: &str, fail: impl FnOnce()) {
    let is_poisoned =
        |error: Error| matches!(error, Error::Poisoned { .. }) && error.to_string().contains(cause);
    thread::scope(|threads| {
        threads.spawn(|| {
            let mut reader = reader(log, false);
            assert!(reader.advance(Wait::Forever).unwrap());
            assert!(is_poisoned(reader.advance(Wait::Forever).unwrap_err()));
        });
        fail();
        (0..4).for_each(|_| _ = threads.spawn(|| assert!(is_poisoned(commit(log, 10).unwrap_err()))));
    });
    assert!(is_poisoned(log.ring.close().unwrap_err()));
    assert!(reader(log, true).advance(Wait::No).unwrap(), "the log can still be read");
    assert_eq!(messages(dir)[0].0, first);
    assert!(Wal::open(dir).unwrap().append(b"again").is_ok());
}

#[test]
fn a_full_disk_or_one_failed_sync_poisons_the_log() {
    for (call, len) in [(WRITE, 10), (WRITE, 100_000), (SYNC, 10)] {
        let dir = scratch();
        let (log, first) = open(dir.path(), call, || Err(io::Error::from_raw_os_error(28)));
        assert_poisons(dir.path(), &log, first, "No space left", || assert!(commit(&log, len).is_err()));
    }
}

#[test]
fn a_failed_write_or_sync_beside_the_commits_poisons_the_log_too() {
    let prewrite: fn(&Log<Hooked>) -> walbuf::Result<()> = |log| log.prewrite(2);
    let record: fn(&Log<Hooked>) -> walbuf::Result<()> = Log::record_flushed;
    for (call, work) in [(WRITE, prewrite), (SYNC, prewrite), (SYNC_FOLDER, prewrite), (SYNC_FOLDER, record)]
    {
        let dir = scratch();
        let (log, _) = open(dir.path(), call, || Err(io::Error::other("the disk has failed")));
        assert!(matches!(work(&log), Err(Error::Poisoned { .. })));
        assert!(commit(&log, 10).unwrap_err().to_string().contains("the disk has failed"));
        assert!(log.ring.close().and(log.release()).is_err());
    }
}

#[test]
fn a_closed_log_gives_from_its_files_only_what_it_had_flushed() {
    let dir = scratch();
    let (log, first) = open(dir.path(), SYNC, || Err(io::Error::other("the disk has failed")));
    let unsynced = log.append_message("test", b"the next writer may put another record here").unwrap();
    assert!(log.ring.close().is_err() && log.release().is_err());
    assert_eq!(log.ring.mark(Mark::Written), unsynced.end.0);
    let options = ReadOptions::new(Lsn(0)).files_only(true).bound(Mark::Written);
    let mut reader = Tail::new(log, &options, ReaderKind::Local).unwrap();
    assert!(reader.advance(Wait::No).unwrap() && reader.record().span == first);
    assert!(matches!(reader.advance(Wait::No), Err(Error::Poisoned { .. })));
}

/// Panics at the next page edge.
struct Panics;

impl Framing for Panics {
    fn page_header(&self, _: u64, _: u64) -> [[u8; 8]; 5] {
        panic!("in the middle of a record")
    }
}

#[test]
fn a_panic_inside_an_append_hangs_nobody() {
    let dir = scratch();
    let (log, first) = open(dir.path(), READ, || Ok(()));
    assert_poisons(dir.path(), &log, first, "abandoned", || {
        let mut insertion = log.ring.reserve(10_000, Extent::Record, &Panics).unwrap();
        let behind_the_hole = log.append_message("test", b"later").unwrap();
        thread::scope(|threads| {
            threads.spawn(|| assert!(log.ring.flush(behind_the_hole.end).is_err()));
            assert!(catch_unwind(AssertUnwindSafe(move || insertion.put(&[1; 10_000]))).is_err());
        });
    });
}

#[test]
fn a_closed_log_writes_nothing_more_even_before_a_hole() {
    let dir = scratch();
    let (log, _) = open(dir.path(), READ, || Ok(()));
    let unflushed = log.append_message("test", b"before the hole").unwrap();
    log.ring.wait_for_insertions(unflushed.end.0).unwrap();
    drop(log.ring.reserve(100, Extent::Record, &Panics));
    assert!(log.ring.close().is_err() && log.ring.flush(unflushed.end).is_err());
    assert_eq!(messages(&dir).len(), 1);
}

#[test]
fn a_reader_frozen_in_a_file_read_delays_no_commit_and_is_told_of_removal() {
    let (dir, meet) = (scratch(), Arc::new(Barrier::new(2)));
    let frozen = Arc::clone(&meet);
    let (log, _) = open(dir.path(), READ, move || {
        frozen.wait();
        frozen.wait();
        Ok(())
    });
    thread::scope(|threads| {
        threads.spawn(|| assert!(matches!(reader(&log, true).advance(Wait::No), Err(Error::Removed { .. }))));
        meet.wait();
        for _ in 0..30 {
            commit(&log, 100_000).unwrap();
            log.remove_before(Lsn(u64::MAX)).unwrap();
        }
        meet.wait();
    });
}
