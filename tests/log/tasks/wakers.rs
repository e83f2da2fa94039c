//! What the async calls promise about wake-ups, dropped futures and limits.

use std::pin::pin;
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll, Wake, Waker};

use walbuf::{EndLsn, Error, Lsn, Mark, NewRecord, ReadOptions, Rmgr, Wal};

use super::{PATIENCE, Task, block_on};
use crate::common::logs::{SEGMENT, fill, payload, scratch, segment, small};

#[test]
fn a_commit_needs_no_flush_interval_and_refuses_a_position_beyond_the_end() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let span = block_on(wal.append_async(b"hello")).unwrap();
    block_on(wal.flush_async(span.end)).unwrap();
    assert_eq!(wal.marks().flushed, span.end);
    assert!(matches!(block_on(wal.flush_async(EndLsn(span.end.0 + 8))), Err(Error::BeyondEnd { .. })));
    wal.close().unwrap();
    block_on(wal.flush_async(span.end)).unwrap();
    assert!(matches!(block_on(wal.append_async(b"late")), Err(Error::Closed)));
    assert!(matches!(wal.try_append(b"late"), Err(Error::Closed)));
}

#[test]
fn a_reader_of_each_mark_is_woken_when_that_mark_moves() {
    for mark in [Mark::Inserted, Mark::Written, Mark::Flushed] {
        let dir = scratch();
        let wal = small().open(&dir).unwrap();
        let mut reader = wal.reader(ReadOptions::new(Lsn(0)).bound(mark)).unwrap();
        let (task, mut read) = (Task::new(), pin!(reader.read_async()));
        assert!(task.poll(read.as_mut()).is_pending());
        let span = wal.append(b"hello").unwrap();
        match mark {
            Mark::Inserted => {}
            Mark::Written => _ = wal.append(&[1; 20_000]).unwrap(),
            _ => wal.flush(span.end).unwrap(),
        }
        assert_eq!(task.resume(read).unwrap().unwrap().span, span);
        assert_eq!(wal.marks().flushed >= span.end, mark == Mark::Flushed);
    }
}

#[test]
fn closing_and_poisoning_wake_every_waiter() {
    for is_poisoned in [false, true] {
        let dir = scratch();
        let wal = small().open(&dir).unwrap();
        wal.flush(wal.switch_segment().unwrap().end).unwrap();
        let end = wal.marks().flushed;
        let mut readers =
            [Mark::Flushed, Mark::Written].map(|mark| wal.reader(ReadOptions::new(end).bound(mark)).unwrap());
        let mut waiting = readers.each_mut().map(|reader| (Task::new(), Box::pin(reader.read_async())));
        for (task, read) in &mut waiting {
            assert!(task.poll(read.as_mut()).is_pending());
        }
        if is_poisoned {
            std::fs::create_dir(segment(&dir, 2)).unwrap();
            let committed = block_on(wal.flush_async(wal.append(b"lost").unwrap().end));
            assert!(matches!(committed, Err(Error::Poisoned { .. })), "{committed:?}");
        } else {
            wal.close().unwrap();
        }
        for (task, read) in &mut waiting {
            match task.resume(read.as_mut()) {
                Err(Error::Poisoned { .. }) if is_poisoned => {}
                Ok(None) if !is_poisoned => {}
                other => panic!("{other:?}"),
            }
        }
    }
}

#[test]
fn a_future_holds_one_waker_the_newest_and_none_once_it_is_dropped() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let mut reader = wal.reader(Lsn(0)).unwrap();
    let (old, new) = (Task::new(), Task::new());
    for _ in 0..1000 {
        let mut read = pin!(reader.read_async());
        assert!(old.poll(read.as_mut()).is_pending() && old.poll(read.as_mut()).is_pending());
        assert_eq!(old.wakers_held(), 1);
        assert!(new.poll(read.as_mut()).is_pending());
        assert_eq!((old.wakers_held(), new.wakers_held()), (0, 1));
    }
    assert_eq!(new.wakers_held(), 0);
}

#[test]
fn reads_that_are_dropped_or_mixed_with_blocking_ones_lose_no_record() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let mut spans = fill(&wal, 2 * SEGMENT);
    spans.push(wal.append(&payload(0, 400_000)).unwrap());
    let mut reader = wal.reader(Lsn(0)).unwrap();
    // The reader outlives its log.
    drop(wal);
    let (mut random, mut seen) = (fastrand::Rng::with_seed(1), Vec::new());
    while !reader.is_finished() {
        if let Poll::Ready(record) = Task::new().poll(pin!(reader.read_async())) {
            seen.extend(record.unwrap().map(|record| record.span));
            continue;
        }
        let record = if random.bool() { reader.read() } else { block_on(reader.read_async()) };
        seen.extend(record.unwrap().map(|record| record.span));
    }
    assert_eq!(seen, spans);
}

#[test]
fn a_lagging_reader_is_told_of_removal() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let mut reader = wal.reader(Lsn(0)).unwrap();
    wal.remove_before(fill(&wal, 2 * SEGMENT + 100_000).last().unwrap().start).unwrap();
    assert!(matches!(block_on(reader.read_async()), Err(Error::Removed { .. })));
}

#[test]
fn a_logical_reader_yields_while_it_passes_over_many_records() {
    let dir = scratch();
    let wal = small().buffers(64).open(&dir).unwrap();
    wal.append_batch([b"other"; 1000]).unwrap();
    wal.flush(wal.append_message("orders", b"42").unwrap().end).unwrap();
    let mut orders = wal.logical_reader(Some("orders"), Lsn(0)).unwrap();
    let (task, mut read) = (Task::new(), pin!(orders.read_async()));
    assert!(task.poll(read.as_mut()).is_pending());
    assert_eq!(task.resume(read).unwrap().unwrap().payload, b"42");
}

#[test]
fn the_longest_record_fits_wherever_it_starts_and_a_longer_one_is_refused() {
    const LONGEST: usize = 7 * 8152;
    // A record header, and a long main-data header.
    const HEADERS: usize = 24 + 5;
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let data = payload(1, LONGEST - HEADERS + 1);
    let mut record = NewRecord::new(Rmgr(128), 0);
    record.main_data = &data;
    for refused in [wal.try_append(&record).map(|_| ()), block_on(wal.append_async(&record)).map(|_| ())] {
        assert!(matches!(&refused, Err(Error::Invalid(why)) if why.contains("more buffers")), "{refused:?}");
    }
    record.main_data = &data[1..];
    for number in 0..60 {
        block_on(wal.append_async(&payload(number, number * 137))).unwrap();
        let span = block_on(wal.append_async(&record)).unwrap();
        assert_eq!(wal.read_at(span.start).unwrap().as_record().main_data, record.main_data);
    }
    assert_eq!(wal.stats().forced_evictions, 0);
}

/// A waker that does something once.
struct Action(Mutex<Option<Box<dyn FnOnce() + Send>>>);

impl Wake for Action {
    fn wake(self: Arc<Self>) {
        let action = self.0.lock().unwrap().take();
        if let Some(action) = action {
            action();
        }
    }
}

/// Has `action` run as the waker of a reader of `wal`, which `commit` then serves.
fn run_as_waker(mut reader: walbuf::Reader, action: impl FnOnce() + Send + 'static, commit: impl FnOnce()) {
    let (has_run, ran) = mpsc::channel();
    let action = move || {
        action();
        has_run.send(()).unwrap();
    };
    let waker = Waker::from(Arc::new(Action(Mutex::new(Some(Box::new(action))))));
    let mut read = pin!(reader.read_async());
    assert!(read.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
    commit();
    assert_ne!(ran.recv_timeout(PATIENCE), Err(mpsc::RecvTimeoutError::Timeout), "the waker is stuck");
}

#[test]
fn a_waker_may_use_the_log_panic_or_drop_its_last_handle() {
    let dir = scratch();
    let wal = Arc::new(small().open(&dir).unwrap());
    let at_end = || wal.reader(wal.marks().reserved).unwrap();
    let commit = || wal.flush(wal.append(b"hello").unwrap().end).unwrap();

    let log = Arc::clone(&wal);
    let use_every_lock = move || {
        log.flush(log.append(&[1; 100_000]).unwrap().end).unwrap();
        let mut reader = log.reader(log.marks().reserved).unwrap();
        assert!(Task::new().poll(pin!(reader.read_async())).is_pending());
    };
    run_as_waker(at_end(), use_every_lock, commit);
    assert!(wal.marks().flushed.0 > SEGMENT + 100_000);

    run_as_waker(at_end(), || panic!("a faulty executor"), commit);
    block_on(wal.flush_async(wal.append(b"others are still woken").unwrap().end)).unwrap();

    let (reader, (give, given)) = (at_end(), mpsc::channel::<Arc<Wal>>());
    run_as_waker(
        reader,
        move || drop(given.recv().unwrap()),
        move || {
            wal.flush(wal.append(b"last").unwrap().end).unwrap();
            give.send(wal).unwrap();
        },
    );
    small().open(&dir).expect("the waker has closed the log");
}
