//! A real log whose disk stands still. A lease on a segment makes the kernel hold up whoever opens it.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use walbuf::{Lsn, Mark, ReadOptions, Wal};

use super::{PATIENCE, Task, block_on};
use crate::common::logs::{SEGMENT, fill, messages, scratch, segment, small};

/// Until it is dropped, opening the file blocks: for 45 s by the kernel's default, beyond [`PATIENCE`].
struct Stall(File);

#[allow(unsafe_code)]
impl Stall {
    fn new(path: &Path) -> Self {
        let file = File::open(path).unwrap();
        // SAFETY: neither call is passed memory. The kernel tells a lease's holder of each open by SIGIO.
        let leased = unsafe {
            libc::signal(libc::SIGIO, libc::SIG_IGN);
            libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_WRLCK)
        };
        assert_eq!(leased, 0, "{}", std::io::Error::last_os_error());
        Self(file)
    }

    /// Whether somebody is stuck in an open.
    fn has_caught(&self) -> bool {
        // SAFETY: no memory is passed.
        unsafe { libc::fcntl(self.0.as_raw_fd(), libc::F_GETLEASE) != libc::F_WRLCK }
    }
}

fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !is_so() {
        assert!(Instant::now() < deadline, "it never happens that {what}");
        thread::sleep(Duration::from_millis(1));
    }
}

/// A log at the start of segment 3, whose file is a recycled one and is stalled.
fn stalled_log(dir: &Path) -> (Arc<Wal>, Stall) {
    let wal = small().open(dir).unwrap();
    wal.switch_segment().unwrap();
    wal.remove_before(wal.append(b"kept").unwrap().start).unwrap();
    wal.flush(wal.switch_segment().unwrap().end).unwrap();
    assert_eq!(wal.marks().flushed.0, 3 * SEGMENT);
    (Arc::new(wal), Stall::new(&segment(dir, 3)))
}

/// Runs `work` on a thread that stands for the executor's, and fails if it is held up.
fn without_blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (done, result) = mpsc::channel();
    thread::spawn(move || done.send(work()));
    result.recv_timeout(PATIENCE).expect("the thread neither blocks nor panics")
}

#[test]
fn no_call_blocks_a_one_thread_executor_while_the_ring_is_full() {
    let dir = scratch();
    let (wal, stall) = stalled_log(dir.path());
    let (log, start) = (Arc::clone(&wal), wal.marks().flushed);
    let (runtime, tasks, appended) = without_blocking(move || {
        let mut appended = 0;
        while log.try_append(&[1; 1000]).unwrap().is_some() {
            appended += 1;
        }
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let mut tasks = Vec::new();
        for _ in 0..20 {
            let (appender, committer, end) = (Arc::clone(&log), Arc::clone(&log), log.marks().reserved);
            let mut reader = log.reader(start).unwrap();
            tasks.push(runtime.spawn(async move { _ = appender.append_async(&[2; 1000]).await.unwrap() }));
            tasks.push(runtime.spawn(async move { committer.flush_async(end).await.unwrap() }));
            tasks.push(runtime.spawn(async move { assert!(reader.read_async().await.unwrap().is_some()) }));
        }
        // Tasks run in order, so this one's end shows that each of those has given the thread back.
        runtime.block_on(runtime.spawn(async {})).unwrap();
        (runtime, tasks, appended)
    });
    wait_until("the background writer meets the stall", || stall.has_caught());
    assert!(appended > 50 && tasks.iter().all(|task| !task.is_finished()));
    assert_eq!(wal.marks().written, start);

    drop(stall);
    without_blocking(move || {
        for task in tasks {
            runtime.block_on(task).unwrap();
        }
    });
    wal.close().unwrap();
    assert_eq!(messages(&dir).len(), 1 + appended + 20);
}

#[test]
fn no_call_blocks_behind_threads_that_hold_every_insertion_lock() {
    let dir = scratch();
    let (wal, stall) = stalled_log(dir.path());
    let first = wal.append(b"before the stall").unwrap();
    let blocking: Vec<_> = (0..8)
        .map(|_| {
            let wal = Arc::clone(&wal);
            thread::spawn(move || wal.append(&[1; 100_000]).unwrap())
        })
        .collect();
    wait_until("all have reserved", || wal.marks().reserved.0 > 3 * SEGMENT + 800_000 && stall.has_caught());

    let log = Arc::clone(&wal);
    let (has_polled, polled) = mpsc::channel();
    let executor = thread::spawn(move || {
        assert_eq!(log.try_append(b"no").unwrap(), None);
        assert_eq!(log.read_at(first.start).unwrap().as_record().span, first);
        let mut reader = log.reader(ReadOptions::new(first.start).bound(Mark::Inserted)).unwrap();
        assert_eq!(block_on(reader.read_async()).unwrap().unwrap().span, first);
        let (appender, subscriber) = (Task::new(), Task::new());
        let (mut append, mut read) = (pin!(log.append_async(b"later")), pin!(reader.read_async()));
        assert!(subscriber.poll(read.as_mut()).is_pending());
        // It yields a few times, and then sleeps.
        let mut polls = 0;
        while polls == 0 || appender.woken.try_recv().is_ok() {
            assert!(appender.poll(append.as_mut()).is_pending());
            polls += 1;
            assert!(polls < 1000, "the task spins");
        }
        has_polled.send(()).unwrap();
        appender.resume(append).unwrap();
        assert!(subscriber.resume(read).unwrap().is_some());
    });
    polled.recv_timeout(PATIENCE).expect("the thread neither blocks nor panics");
    drop(stall);
    executor.join().unwrap();
    for thread in blocking {
        thread.join().unwrap();
    }
}

#[test]
fn a_lagging_reader_leaves_its_file_read_to_another_thread_and_survives_dropped_futures() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let spans = fill(&wal, 2 * SEGMENT + 200_000);
    wal.flush(wal.marks().reserved).unwrap();
    let stall = Stall::new(&segment(&dir, 1));
    let mut reader = wal.reader(Lsn(0)).unwrap();
    let mut reader = without_blocking(move || {
        for _ in 0..100 {
            assert!(Task::new().poll(pin!(reader.read_async())).is_pending());
        }
        reader
    });
    wait_until("a fetcher meets the stall", || stall.has_caught());
    block_on(wal.flush_async(wal.append(b"commits go on").unwrap().end)).unwrap();
    drop(stall);
    assert_eq!(block_on(reader.read_async()).unwrap().unwrap().span, spans[0]);
    assert_eq!(wal.stats().reads.file_reads, 1, "the dropped futures shared one read");
}
