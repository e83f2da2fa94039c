//! What concerns the whole process: its file descriptors, and its forked children.

mod common;

use std::fs::File;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use common::logs::{SEGMENT, contents, fill, messages, scratch, segment, small};
use walbuf::{Error, Lsn, Reader, Wal};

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

#[test]
fn files_that_are_open_for_point_reads_give_way_to_any_call_that_lacks_a_descriptor() {
    let _alone = ALONE.lock();
    let dir = scratch();
    let spans = fill(&small().open(&dir).unwrap(), 5 * SEGMENT);
    let in_segment = |number| spans.iter().find(|span| span.start.0 > number * SEGMENT).unwrap().start;
    type Call<'a> = &'a dyn Fn(&Wal) -> walbuf::Result<()>;
    let calls: [Call; 4] = [
        &|wal| wal.read_at(in_segment(4)).map(drop),
        &|wal| wal.reader(Lsn(0))?.read().map(drop),
        &|wal| wal.flush(wal.append(b"committed")?.end),
        &|wal| wal.append(b"flushed by the close").and_then(|_| wal.close()),
    ];
    for call in calls {
        let wal = small().open(&dir).unwrap();
        for number in 1..=3 {
            wal.read_at(in_segment(number)).unwrap();
        }
        let taken = use_up_descriptors();
        let result = call(&wal);
        drop(taken);
        result.unwrap();
    }
    assert_eq!(messages(&dir).len(), spans.len() + 2);
}

/// Forks a child that runs `body` on its copy of `value`, and says whether that returned true.
#[allow(unsafe_code)]
fn in_child<T>(value: &mut Option<T>, body: fn(T) -> bool) -> bool {
    // SAFETY: the child runs only `body`, which takes no lock that another thread holds for long,
    // and the alarm ends it if it does. `status` outlives the call that fills it.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(20);
            // A panic that went on would end the child's only thread, and so the child, with status 0.
            let outcome =
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| body(value.take().unwrap())));
            libc::_exit(if matches!(outcome, Ok(true)) { 0 } else { 1 });
        }
        let mut status = 0;
        libc::waitpid(child, &mut status, 0) == child && status == 0
    }
}

#[test]
fn a_forked_child_can_use_a_log_of_its_own_which_its_child_cannot() {
    let _alone = ALONE.lock();
    let dir = scratch();
    let mut wal = Some(small().open(&dir).unwrap());
    assert!(in_child(&mut wal, |_inherited| {
        let dir = scratch();
        let mut own = small().open(&dir).ok();
        own.is_some() && in_child(&mut own, |own| own.close().is_err()) && own.unwrap().close().is_ok()
    }));
}

/// The C library does not hear of this child, and so runs no handler of `pthread_atfork` in it.
#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[allow(unsafe_code)]
fn a_child_of_the_bare_system_call_is_refused_too() {
    let _alone = ALONE.lock();
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let mut status = 0;
    // SAFETY: the child only makes an error before it exits, and the alarm ends it if it waits for a lock.
    // `status` outlives the call that fills it.
    unsafe {
        let child = libc::syscall(libc::SYS_fork) as libc::pid_t;
        if child == 0 {
            libc::alarm(20);
            libc::_exit(if wal.close().is_err() { 0 } else { 1 });
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    assert_eq!(status, 0);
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

#[test]
#[cfg(target_os = "linux")]
fn a_forked_child_does_not_wait_for_what_its_parent_is_reading_ahead() {
    let _alone = ALONE.lock();
    let dir = scratch();
    let wal = small().direct_io(true).open(&dir).unwrap();
    fill(&wal, 12 * SEGMENT);
    wal.close().unwrap();
    let reads_on: fn(Reader) -> bool = |mut reader| {
        while reader.read().unwrap().is_some() {}
        reader.position().0 > 12 * SEGMENT
    };
    // On entering a chunk, the reader has just asked for the next.
    let fork_at = |segment| {
        let mut reader = wal.reader(Lsn(0)).unwrap();
        while reader.read().unwrap().unwrap().span.end.0 < segment * SEGMENT {}
        std::thread::sleep(Duration::from_micros(50));
        in_child(&mut Some(reader), reads_on)
    };
    for segment in [2, 4, 6, 8] {
        // A fetcher may hold retention's lock just as the process forks.
        assert!(fork_at(segment) || fork_at(segment));
    }
}

#[test]
fn a_forked_child_is_told_when_its_parent_recycles_the_segment_that_it_reads() {
    let _alone = ALONE.lock();
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    wal.flush(fill(&wal, 3 * SEGMENT).last().unwrap().end).unwrap();
    let mut reader = wal.byte_reader(Lsn(0)).unwrap();
    reader.read(&mut [0; 8192]).unwrap();
    let mut inherited = Some((reader, dir.path().to_owned()));
    assert!(in_child(&mut inherited, |(mut reader, dir)| {
        let reads_on = reader.read(&mut [0; 8192]).is_ok();
        // To the child, the parent's recycling is no more than this.
        std::fs::rename(segment(&dir, 1), segment(&dir, 9)).unwrap();
        reads_on && matches!(reader.read(&mut [0; 8192]), Err(Error::Removed { .. }))
    }));
    let at_end = wal.reader(wal.marks().reserved).unwrap();
    assert!(in_child(&mut Some(at_end), |mut reader| reader.read().is_err()), "it would wait for ever");
}

#[test]
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn the_lock_ends_with_the_writer_although_its_child_lives_on() {
    let _alone = ALONE.lock();
    let dir = scratch();
    let (leash, holder) = std::io::pipe().unwrap();
    let mut setting = Some((dir.path().to_owned(), leash, holder));
    assert!(in_child(&mut setting, |(dir, mut leash, holder)| {
        std::mem::forget(small().open(dir).unwrap());
        drop(holder);
        // SAFETY: the child only reads a pipe, which ends when the test drops its end, and exits.
        unsafe {
            if libc::fork() == 0 {
                let _ = std::io::Read::read(&mut leash, &mut [0]);
                libc::_exit(0);
            }
        }
        true
    }));
    small().open(&dir).unwrap();
}
