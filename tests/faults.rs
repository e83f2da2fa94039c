//! Real threads and real files, behind a disk that fails or freezes on command.

mod common;

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread;

use common::logs::{SEGMENT, messages, scratch};
use walbuf::checking::{Access, Config, Disk, Extent, Framing, Log, OsDisk, ReaderKind, Std, Tail, Wait};
use walbuf::{Error, Lsn, ReadOptions, Span, Wal};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Call {
    Read,
    Write,
    Sync,
}

/// Runs a hook before each call, which may fail it.
struct Hooked(OsDisk, Box<dyn Fn(Call) -> io::Result<()> + Send + Sync>);

impl Disk for Hooked {
    type Sys = Std;
    type File = <OsDisk as Disk>::File;

    fn folder(&self) -> &Path {
        self.0.folder()
    }
    fn list(&self) -> io::Result<Vec<String>> {
        self.0.list()
    }
    fn open(&self, name: &str, access: Access) -> io::Result<Self::File> {
        self.0.open(name, access)
    }
    fn read(&self, file: &mut Self::File, offset: u64, dst: &mut [u8]) -> io::Result<usize> {
        self.1(Call::Read).and_then(|()| self.0.read(file, offset, dst))
    }
    fn write(&self, file: &Self::File, offset: u64, words: &[AtomicU64], bytes: &[u8]) -> io::Result<usize> {
        self.1(Call::Write).and_then(|()| self.0.write(file, offset, words, bytes))
    }
    fn set_len(&self, file: &Self::File, len: u64) -> io::Result<()> {
        self.0.set_len(file, len)
    }
    fn sync(&self, file: &Self::File) -> io::Result<()> {
        self.1(Call::Sync).and_then(|()| self.0.sync(file))
    }
    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.0.rename(from, to)
    }
    fn remove(&self, name: &str) -> io::Result<()> {
        self.0.remove(name)
    }
    fn sync_folder(&self) -> io::Result<()> {
        self.0.sync_folder()
    }
}

/// A log with one committed record, whose hook runs at the next call of one kind.
fn open(
    dir: &Path,
    call: Call,
    hook: impl Fn() -> io::Result<()> + Send + Sync + 'static,
) -> (Arc<Log<Hooked>>, Span) {
    let armed = Arc::new(AtomicBool::new(false));
    let own = Arc::clone(&armed);
    let disk = Hooked(
        OsDisk::new(dir.into(), false),
        Box::new(move |now| if now == call && own.swap(false, SeqCst) { hook() } else { Ok(()) }),
    );
    let config = Config {
        page: 8192,
        segment: Some(SEGMENT),
        version: None,
        system_id: 1,
        now: 0,
        slots: 4,
        locks: 2,
        max_pinned: 0,
        spare_segments: 1,
    };
    let log = Arc::new(Log::open(disk, config).unwrap());
    let first = commit(&log, 10).unwrap();
    armed.store(true, SeqCst);
    (log, first)
}

fn commit(log: &Log<Hooked>, len: usize) -> walbuf::Result<Span> {
    let span = log.append_message("test", &vec![1; len])?;
    log.ring.flush(span.end).map(|()| span)
}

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
    for (call, len) in [(Call::Write, 10), (Call::Write, 100_000), (Call::Sync, 10)] {
        let dir = scratch();
        let (log, first) = open(dir.path(), call, || Err(io::Error::from_raw_os_error(28)));
        assert_poisons(dir.path(), &log, first, "No space left", || assert!(commit(&log, len).is_err()));
    }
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
    let (log, first) = open(dir.path(), Call::Read, || Ok(()));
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
    let (log, _) = open(dir.path(), Call::Read, || Ok(()));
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
    let (log, _) = open(dir.path(), Call::Read, move || {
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
