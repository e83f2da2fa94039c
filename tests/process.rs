//! What concerns the whole process: its file descriptors, and its forked children.

mod common;

use std::fs::File;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use common::logs::{SEGMENT, contents, fill, messages, scratch, small};
use walbuf::{Error, Lsn, Wal};

/// Each test here disturbs any other that runs beside it.
static ALONE: Mutex<()> = Mutex::new(());

/// Takes every descriptor that the process may have, until the result is dropped.
#[allow(unsafe_code)]
fn use_up_descriptors() -> Vec<File> {
    let limit = libc::rlimit { rlim_cur: 256, rlim_max: 256 };
    // SAFETY: `limit` outlives the call, which only reads it.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
    std::iter::from_fn(|| File::open("/dev/null").ok()).collect()
}

#[test]
fn commits_go_on_once_descriptors_are_free() {
    let _alone = ALONE.lock();
    let dir = scratch();
    let wal = small().buffers(512).flush_interval(Some(Duration::from_millis(2))).open(&dir).unwrap();
    let taken = use_up_descriptors();
    let last = *fill(&wal, 2 * SEGMENT + 5000).last().unwrap();
    let refusal = wal.flush(last.end).unwrap_err();
    assert!(matches!(refusal, Error::Io { .. }) && refusal.to_string().contains("open files"), "{refusal}");
    drop(taken);

    // The background writer has met the same error, and is still at work.
    let deadline = Instant::now() + Duration::from_secs(60);
    while wal.marks().flushed < last.end {
        assert!(Instant::now() < deadline);
        std::thread::yield_now();
    }
    wal.flush(wal.append(b"later").unwrap().end).unwrap();
    wal.remove_before(Lsn(u64::MAX)).unwrap();
    wal.close().unwrap();
}

#[test]
fn an_append_that_needs_a_file_waits_for_a_descriptor() {
    let _alone = ALONE.lock();
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let taken = use_up_descriptors();
    let appended = std::thread::scope(|threads| {
        let appender = threads.spawn(|| fill(&wal, 2 * SEGMENT + 5000));
        while wal.marks().reserved.0 < SEGMENT + 8 * 8192 {
            std::thread::yield_now();
        }
        drop(taken);
        appender.join().unwrap()
    });
    wal.close().unwrap();
    assert_eq!(messages(&dir).len(), appended.len());
}

/// Forks a child that runs `body` on its copy of `wal`, and says whether that returned true.
#[allow(unsafe_code)]
fn in_child(wal: &mut Option<Wal>, body: fn(Wal) -> bool) -> bool {
    // SAFETY: the child runs only `body`, which takes no lock that another thread holds for long,
    // and the alarm ends it if it does. `status` outlives the call that fills it.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(20);
            libc::_exit(if body(wal.take().unwrap()) { 0 } else { 1 });
        }
        let mut status = 0;
        libc::waitpid(child, &mut status, 0) == child && status == 0
    }
}

#[test]
fn a_forked_child_writes_nothing_and_unlocks_nothing() {
    let _alone = ALONE.lock();
    let dir = scratch();
    let mut wal = Some(small().open(&dir).unwrap());
    wal.as_ref().unwrap().append(b"not flushed at the fork").unwrap();
    let before = contents(&dir);
    let drops: fn(Wal) -> bool = |wal| {
        drop(wal);
        true
    };
    let closes: fn(Wal) -> bool = |wal| wal.close().is_err_and(|error| error.to_string().contains("forked"));
    let flushes: fn(Wal) -> bool = |wal| wal.flush(wal.marks().reserved).is_err();
    for body in [drops, closes, flushes] {
        // A background thread may hold a lock just as the process forks, which only a flush would need.
        assert!(in_child(&mut wal, body) || in_child(&mut wal, body));
        assert!(contents(&dir) == before);
        assert!(matches!(Wal::open(&dir), Err(Error::Locked { .. })));
    }
    drop(wal);
    assert_eq!(messages(&dir).len(), 1);
}
