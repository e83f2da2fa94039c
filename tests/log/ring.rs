//! What the ring promises beyond the checked properties: panics, retries on a clock, how far pages are
//! prepared, the counters, and the sizes that it refuses.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use walbuf::checking::{
    Extent, Framing, Geometry, Layout, MAX_HEADER_WORDS, Output, OutputError, Resume, Ring, Std, WORD,
};
use walbuf::{EndLsn, Error, Mark, PrepareAhead, Result};
use walbuf_model::rig::{RingRig, tiny};

/// Far longer than any call here takes, even on a loaded machine.
const HANG: Duration = Duration::from_secs(60);
const PAGE: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Call {
    Open,
    Write,
    Sync,
}

#[derive(Clone, Copy)]
enum Answer {
    Succeed,
    Fail,
    Panic,
}

/// An output that reports each call to the test, and waits to be told what to do.
struct Scripted {
    calls: Sender<Call>,
    answers: Receiver<Answer>,
}

impl Scripted {
    fn ask(&self, call: Call) -> Result<()> {
        self.calls.send(call).unwrap();
        match self.answers.recv().unwrap() {
            Answer::Succeed => Ok(()),
            Answer::Fail => Err(Error::Invalid("no descriptor".into())),
            Answer::Panic => panic!("the output panics in {call:?}"),
        }
    }
}

impl Output<Std> for Scripted {
    fn open(&mut self, _: u64) -> Result<(), OutputError> {
        self.ask(Call::Open).map_err(OutputError::Transient)
    }

    fn write(&mut self, _: u64, _: &[AtomicU64], _: &[u8]) -> Result<()> {
        self.ask(Call::Write)
    }

    fn sync(&mut self) -> Result<()> {
        self.ask(Call::Sync)
    }
}

struct NoHeaders;

impl Framing for NoHeaders {
    fn page_header(&self, _: u64, _: u64) -> [[u8; WORD]; MAX_HEADER_WORDS] {
        Default::default()
    }
}

type TestRing = Ring<Std, Scripted>;

fn append(ring: &TestRing, len: u64) -> Result<EndLsn> {
    let mut insertion = ring.reserve(len, Extent::Record, &NoHeaders)?;
    insertion.put(&vec![1; len as usize])?;
    Ok(insertion.finish()?.end)
}

/// A ring that is full and unwritten, and the test's end of its output.
struct Fixture {
    ring: Arc<TestRing>,
    calls: Receiver<Call>,
    answers: Sender<Answer>,
}

/// A call on a thread of its own, which is left behind if it hangs.
struct Pending<T>(Receiver<thread::Result<T>>);

impl<T> Pending<T> {
    fn join(self) -> thread::Result<T> {
        self.0.recv_timeout(HANG).expect("the call hangs")
    }
}

fn one_page_batches(slots: usize, segment_pages: u64) -> Geometry {
    let geometry = tiny(slots, PAGE / WORD as u64);
    Geometry { batch: 1, layout: Layout { segment: segment_pages * PAGE, ..geometry.layout }, ..geometry }
}

impl Fixture {
    /// The ring has one page.
    fn new() -> Self {
        Self::with(tiny(1, PAGE / WORD as u64))
    }

    /// The ring holds a segment of four batches, which the background writer would drain.
    fn with_whole_segment() -> Self {
        Self::with(one_page_batches(4, 4))
    }

    fn with(geometry: Geometry) -> Self {
        let (call_sender, calls) = mpsc::channel();
        let (answers, answer_receiver) = mpsc::channel();
        let output = Scripted { calls: call_sender, answers: answer_receiver };
        let geometry = Geometry { locks: 2, ..geometry };
        let ring = Ring::new(geometry, output, &Resume { end: EndLsn(0), last: None, tail: &[] }).unwrap();
        append(&ring, geometry.capacity()).unwrap();
        Self { ring: Arc::new(ring), calls, answers }
    }

    fn spawn<T: Send + 'static>(&self, call: impl FnOnce(&TestRing) -> T + Send + 'static) -> Pending<T> {
        let (sender, receiver) = mpsc::channel();
        let ring = Arc::clone(&self.ring);
        let worker = thread::spawn(move || call(&ring));
        thread::spawn(move || sender.send(worker.join()).is_ok());
        Pending(receiver)
    }

    /// Lets calls succeed until one of this kind comes, which is left waiting for its answer.
    fn run_until(&self, wanted: Call) {
        while self.calls.recv_timeout(HANG).expect("the output is not called") != wanted {
            self.answers.send(Answer::Succeed).unwrap();
        }
    }
}

fn assert_poisoned<T>(result: Result<T>, cause: &str) {
    let error = result.err().expect("the call fails");
    assert!(matches!(error, Error::Poisoned { .. }) && error.to_string().contains(cause), "{error}");
}

/// `holder` takes the write lock and panics in `call`, while others wait in every way that there is.
fn assert_a_panic_wakes_everyone(call: Call, holder: fn(&TestRing)) {
    let fixture = Fixture::new();
    let holder = fixture.spawn(holder);
    fixture.run_until(call);
    let followers = [(); 3].map(|()| fixture.spawn(|ring| ring.flush(EndLsn(PAGE))));
    let reader = fixture.spawn(|ring| ring.wait_beyond(Mark::Flushed, 0, None));
    let appender = fixture.spawn(|ring| append(ring, 2 * PAGE));
    // Most have gone to sleep by then. One that comes later must get the same answer.
    thread::sleep(Duration::from_millis(50));
    fixture.answers.send(Answer::Panic).unwrap();

    assert!(holder.join().is_err(), "the panic reaches the caller");
    for follower in followers {
        assert_poisoned(follower.join().unwrap(), "panicked");
    }
    assert_poisoned(reader.join().unwrap(), "panicked");
    assert_poisoned(appender.join().unwrap(), "panicked");
    assert_poisoned(fixture.spawn(TestRing::close).join().unwrap(), "panicked");
    assert!(fixture.calls.try_recv().is_err(), "nothing is written or synced after the panic");
    assert_eq!(fixture.ring.mark(Mark::Flushed), 0);
}

#[test]
fn a_panic_in_the_commit_leader_poisons_the_log_and_wakes_everyone() {
    for call in [Call::Open, Call::Write, Call::Sync] {
        assert_a_panic_wakes_everyone(call, |ring| _ = ring.flush(EndLsn(PAGE)));
    }
}

#[test]
fn a_panic_in_the_background_writer_poisons_the_log_and_wakes_everyone() {
    assert_a_panic_wakes_everyone(Call::Write, |ring| _ = ring.write_behind(u64::MAX));
}

#[test]
fn a_panic_in_an_eviction_poisons_the_log_and_wakes_everyone() {
    assert_a_panic_wakes_everyone(Call::Write, |ring| _ = append(ring, 8));
}

/// A `Wal` that is dropped by a panic elsewhere closes, and so commits, while its thread unwinds.
#[test]
fn a_commit_during_an_unrelated_panic_poisons_nothing() {
    struct FlushOnDrop<'a>(&'a TestRing);

    impl Drop for FlushOnDrop<'_> {
        fn drop(&mut self) {
            _ = self.0.flush(EndLsn(PAGE));
        }
    }

    let fixture = Fixture::new();
    let thread = fixture.spawn(|ring| {
        let _flush = FlushOnDrop(ring);
        panic!("unrelated");
    });
    fixture.run_until(Call::Sync);
    fixture.answers.send(Answer::Succeed).unwrap();
    assert!(thread.join().is_err());
    assert_eq!(fixture.ring.mark(Mark::Flushed), PAGE);
    fixture.ring.check_open().unwrap();
}

#[test]
fn an_append_waits_for_a_descriptor_while_a_flush_is_refused() {
    let fixture = Fixture::new();
    let flush = fixture.spawn(|ring| ring.flush(EndLsn(PAGE)));
    fixture.run_until(Call::Open);
    fixture.answers.send(Answer::Fail).unwrap();
    assert!(matches!(flush.join().unwrap(), Err(Error::Invalid(_))));

    let appender = fixture.spawn(|ring| append(ring, 8));
    for _ in 0..5 {
        fixture.run_until(Call::Open);
        fixture.answers.send(Answer::Fail).unwrap();
    }
    fixture.run_until(Call::Write);
    fixture.answers.send(Answer::Succeed).unwrap();
    assert_eq!(appender.join().unwrap().unwrap(), EndLsn(PAGE + 8));
    fixture.ring.check_open().unwrap();
}

#[test]
fn a_close_ends_the_wait_for_a_descriptor_and_names_the_cause() {
    let fixture = Fixture::new();
    let appender = fixture.spawn(|ring| append(ring, 8));
    fixture.run_until(Call::Open);
    let reader = fixture.spawn(|ring| ring.wait_beyond(Mark::Flushed, 0, None));
    let close = fixture.spawn(TestRing::close);
    let Fixture { calls, answers, .. } = fixture;
    // From here on every open fails.
    thread::spawn(move || while answers.send(Answer::Fail).is_ok() && calls.recv().is_ok() {});
    assert_poisoned(appender.join().unwrap(), "no descriptor");
    assert_poisoned(close.join().unwrap(), "no descriptor");
    assert_poisoned(reader.join().unwrap(), "no descriptor");
}

#[test]
fn preparing_ahead_takes_as_many_written_pages_as_the_policy_says() {
    use PrepareAhead::{AllWritten, Pages};
    // The log is 3.5 pages long, so the ring is full, and its last page is not written to the end.
    for (policy, replaced) in
        [(Pages(0), 0), (Pages(1), 1), (Pages(2), 2), (Pages(usize::MAX), 3), (AllWritten, 3)]
    {
        let rig = RingRig::<Std>::new(tiny(4, 4));
        rig.commit(112);
        rig.ring.prepare_ahead(policy);
        let gone: Vec<u64> = (0..4).filter(|page| rig.ring.read(page * 32, &mut [0; 8]) == 0).collect();
        assert_eq!(gone, Vec::from_iter(0..replaced), "{policy:?}");
    }
}

#[test]
fn the_background_writer_takes_whole_pages_below_its_limit_and_says_if_there_is_more() {
    let rig = RingRig::<Std>::new(tiny(4, 2));
    rig.append(56);
    for (limit, written, has_more) in [(24, 16, true), (55, 48, true), (56, 48, false), (u64::MAX, 48, false)]
    {
        assert_eq!(rig.ring.write_behind(limit).unwrap(), has_more, "{limit}");
        assert_eq!(rig.ring.mark(Mark::Written), written, "{limit}");
    }
    assert_eq!(rig.ring.stats().syncs, 0);
}

#[test]
fn the_background_writer_drains_the_rest_of_a_segment_only_if_that_is_short_and_all_there() {
    // In pages: the ring, a segment, the log, and what one round writes. Then its number of writes.
    for (slots, segment, log, written, writes) in
        [(4, 4, 4, 4, 1), (8, 4, 5, 4, 1), (4, 4, 3, 1, 1), (16, 16, 16, 16, 4), (17, 17, 17, 1, 1)]
    {
        let rig = RingRig::<Std>::new(one_page_batches(slots, segment));
        rig.append(log * PAGE);
        let has_more = rig.ring.write_next().unwrap();
        let outcome = (rig.ring.mark(Mark::Written), rig.ring.stats().writes, has_more);
        assert_eq!(outcome, (written * PAGE, writes, log > written), "{log} pages, in segments of {segment}");
    }
}

/// A drain would wait for an inserter, which meanwhile would have to do all the writing itself.
#[test]
fn the_background_writer_drains_no_more_than_the_ring_holds() {
    let fixture = Fixture::with(one_page_batches(2, 4));
    // Two opens and two writes: the inserter's, and then the background writer's.
    for _ in 0..4 {
        fixture.answers.send(Answer::Succeed).unwrap();
    }
    let mut unfinished = fixture.ring.reserve(2 * PAGE, Extent::Record, &NoHeaders).unwrap();
    unfinished.put(&[1; PAGE as usize]).unwrap();
    assert!(fixture.spawn(TestRing::write_next).join().unwrap().unwrap());
    assert_eq!(fixture.ring.mark(Mark::Written), 2 * PAGE);
}

/// Starts a drain, and then an append that needs the room. The drain's write awaits its answer.
fn append_during_a_drain(fixture: &Fixture) -> Pending<Result<EndLsn>> {
    fixture.spawn(TestRing::write_next);
    fixture.run_until(Call::Write);
    let appender = fixture.spawn(|ring| append(ring, 8));
    thread::sleep(Duration::from_millis(5));
    appender
}

#[test]
fn an_append_that_waits_for_a_drain_does_not_wait_for_its_sync() {
    let ends_during_the_sync = || {
        let fixture = Fixture::with_whole_segment();
        let appender = append_during_a_drain(&fixture);
        fixture.answers.send(Answer::Succeed).unwrap();
        fixture.run_until(Call::Sync);
        let appended = appender.0.recv_timeout(Duration::from_secs(2));
        fixture.answers.send(Answer::Succeed).unwrap();
        matches!(appended, Ok(Ok(Ok(_))))
    };
    // On a loaded machine the appender can use up its naps before the write is answered.
    assert!((0..5).any(|_| ends_during_the_sync()));
}

#[test]
fn an_append_that_waits_for_a_drain_hears_of_its_failure_or_panic() {
    for (answer, cause) in [(Answer::Fail, "no descriptor"), (Answer::Panic, "panicked")] {
        let fixture = Fixture::with_whole_segment();
        let appender = append_during_a_drain(&fixture);
        fixture.answers.send(answer).unwrap();
        assert_poisoned(appender.join().unwrap(), cause);
        assert_eq!(fixture.ring.mark(Mark::Written), 0);
    }
}

#[test]
fn each_write_is_as_large_as_it_may_be_and_no_sync_is_wasted() {
    let geometry = tiny(4, 4);
    let rig = RingRig::<Std>::new(Geometry {
        batch: 3,
        layout: Layout { segment: 256, ..geometry.layout },
        ..geometry
    });
    let counters = || {
        let stats = rig.ring.stats();
        [stats.writes, stats.written_bytes, stats.syncs, stats.forced_evictions]
    };
    rig.commit(8);
    assert_eq!(counters(), [1, 32, 1, 0], "a page's first write covers all of it");
    rig.commit(8);
    assert_eq!(counters(), [2, 40, 2, 0], "a later one covers only what is new");
    rig.append(120);
    assert_eq!(counters(), [3, 120, 2, 1], "an eviction takes a whole batch along");
    rig.commit(120);
    assert_eq!(counters()[2..], [3, 2], "the sync at a segment's end serves the commit too");
}

#[test]
fn sizes_that_break_the_protocol_are_refused() {
    let good = tiny(2, 8);
    let with = |layout| Geometry { layout, ..good };
    for bad in [
        Geometry { slots: 0, ..good },
        Geometry { locks: 0, ..good },
        Geometry { batch: 0, ..good },
        Geometry { write_unit: 4, ..good },
        Geometry { write_unit: 24, ..good },
        with(Layout { page: 48, segment: 96, ..good.layout }),
        with(Layout { segment: 96, ..good.layout }),
        with(Layout { short_header: 4, ..good.layout }),
        with(Layout { long_header: 48, ..good.layout }),
        with(Layout { page: 16, long_header: 16, ..good.layout }),
    ] {
        assert!(std::panic::catch_unwind(|| RingRig::<Std>::new(bad)).is_err(), "{bad:?}");
    }
}
