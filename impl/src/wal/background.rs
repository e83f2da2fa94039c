//! The three background threads. No property depends on their timing, and a blocking call needs none
//! of them. Async calls rely on the writer and the listener.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::disk::OsDisk;
use crate::log::Log;
use crate::tasks::wake_guarded;
use crate::{Error, PrepareAhead, Result, Span};

/// The most log between two wake-ups.
const MAX_STRIDE: u64 = 512 << 10;
/// Prewriting doubles the bytes written to make each sync cheaper. With this much log or more for
/// each sync, that is a loss.
const BULK_BYTES_PER_SYNC: u64 = 128 << 10;
const MIN_TICK: Duration = Duration::from_micros(100);
/// How soon a control file that could not be made or written is tried again.
const RECORD_INTERVAL: Duration = Duration::from_millis(100);

/// The options that concern the background threads.
#[derive(Clone, Copy)]
pub struct Settings {
    pub prepare_ahead: PrepareAhead,
    pub flush_interval: Option<Duration>,
}

/// The threads, while they wait for their log. If this is dropped, they end.
pub struct Unstarted {
    writer: Thread,
    prewriter: Thread,
    listener: Thread,
    wake_prewriter: SyncSender<()>,
}

struct Thread {
    give_log: SyncSender<Arc<Log<OsDisk>>>,
    handle: JoinHandle<()>,
}

/// The running threads that change files. They end once they are woken on a stopped log.
pub struct Threads([JoinHandle<()>; 2]);

/// The running thread that runs wakers. It ends when the log stops.
pub struct Listener(JoinHandle<()>);

/// Wakes the writer and the prewriter as the log grows.
pub struct Wakeups {
    /// The threads wake when a record crosses a multiple of two to this power.
    stride_bits: u32,
    prewriter: SyncSender<()>,
}

/// Makes the threads for a log in `folder`.
pub fn spawn(folder: &Path, settings: Settings) -> Result<Unstarted> {
    let (wake_prewriter, woken) = mpsc::sync_channel(1);
    Ok(Unstarted {
        writer: Thread::spawn("walbuf-writer", folder, move |log| write(log, settings))?,
        prewriter: Thread::spawn("walbuf-prewriter", folder, move |log| prewrite(log, &woken))?,
        listener: Thread::spawn("walbuf-listener", folder, |log| log.tasks.listen(&log.ring, wake_guarded))?,
        wake_prewriter,
    })
}

impl Thread {
    fn spawn(name: &str, folder: &Path, work: impl FnOnce(&Log<OsDisk>) + Send + 'static) -> Result<Self> {
        let (give_log, log) = mpsc::sync_channel::<Arc<Log<OsDisk>>>(1);
        let spawned = thread::Builder::new().name(name.into()).spawn(move || {
            if let Ok(log) = log.recv() {
                work(&log);
            }
        });
        let handle = spawned.map_err(|cause| Error::io("start a thread for", folder, cause))?;
        Ok(Self { give_log, handle })
    }

    fn start(self, log: &Arc<Log<OsDisk>>) -> JoinHandle<()> {
        self.give_log.send(Arc::clone(log)).expect("the thread waits for its log");
        self.handle
    }
}

impl Unstarted {
    pub fn start(self, log: &Arc<Log<OsDisk>>) -> (Wakeups, Threads, Listener) {
        let geometry = log.ring.geometry();
        let sixteenth = geometry.capacity().min(geometry.layout.segment * 4) / 16;
        let stride_bits = sixteenth.clamp(geometry.layout.page, MAX_STRIDE).ilog2();
        (
            Wakeups { stride_bits, prewriter: self.wake_prewriter },
            Threads([self.writer.start(log), self.prewriter.start(log)]),
            Listener(self.listener.start(log)),
        )
    }
}

impl Threads {
    pub fn join(self) {
        for thread in self.0 {
            // A thread that panicked has said so, and it leaves nothing half done.
            let _ = thread.join();
        }
    }
}

impl Listener {
    /// A waker may drop the last handle on the log, and so close it on this very thread.
    pub fn join(self) {
        if self.0.thread().id() != thread::current().id() {
            let _ = self.0.join();
        }
    }
}

impl Wakeups {
    #[inline]
    pub fn appended(&self, log: &Log<OsDisk>, span: Span) {
        if span.start.0 >> self.stride_bits != span.end.0 >> self.stride_bits {
            self.wake(log);
        }
    }

    #[cold]
    pub fn wake(&self, log: &Log<OsDisk>) {
        log.tasks.call_writer();
        // A full channel holds a wake-up already, and a closed one needs none.
        let _ = self.prewriter.try_send(());
    }
}

/// Something that is due at a fixed interval.
struct Timer {
    interval: Duration,
    last: Instant,
}

impl Timer {
    fn new(interval: Duration) -> Self {
        Self { interval, last: Instant::now() }
    }

    fn time_left(&self) -> Duration {
        self.interval.saturating_sub(self.last.elapsed())
    }

    /// Says whether it is due, and if so starts the next interval.
    fn take_due(&mut self) -> bool {
        let is_due = self.time_left().is_zero();
        if is_due {
            self.last = Instant::now();
        }
        is_due
    }
}

/// `XLogBackgroundFlush`. An error either stops the log, which every caller is told, or passes, as a
/// lack of descriptors does. So each is left for a later round to meet again.
fn write(log: &Log<OsDisk>, settings: Settings) {
    let ring = &log.ring;
    let mut record_timer = Timer::new(RECORD_INTERVAL);
    // Each tick flushes what was there a tick ago, so a log with busy committers gets no extra sync.
    let mut flush_timer = Timer::new(match settings.flush_interval {
        Some(interval) => (interval / 2).max(MIN_TICK),
        None => Duration::MAX,
    });
    let mut end_at_last_tick = ring.reserved();
    let mut is_behind = false;
    loop {
        // While writing is what limits the log, the inserters have time to prepare their own pages.
        if !is_behind {
            ring.prepare_ahead(settings.prepare_ahead);
        }
        let pause =
            if is_behind { Duration::ZERO } else { flush_timer.time_left().min(record_timer.time_left()) };
        match log.tasks.serve(ring, Some(Instant::now() + pause)) {
            Ok(has_more) => is_behind = has_more,
            Err(_stopped) => return,
        }
        if flush_timer.take_due() {
            let end = ring.reserved();
            let _ = ring.flush(end_at_last_tick);
            end_at_last_tick = end;
        }
        if record_timer.take_due() {
            let _ = log.record_flushed();
        }
    }
}

/// Makes the next segment once the present one is a quarter full, if commits will gain by it. It also helps a
/// writer that is behind.
fn prewrite(log: &Log<OsDisk>, woken: &Receiver<()>) {
    let layout = log.ring.geometry().layout;
    let mut segment = 0;
    let mut syncs = 0;
    let mut syncs_before_segment = 0;
    let mut has_failed = false;
    let mut helped = 0;
    while woken.recv().is_ok() && log.ring.check_open().is_ok() {
        let end = log.ring.reserved().0;
        if layout.segment_of(end) != segment {
            segment = layout.segment_of(end);
            syncs_before_segment = syncs;
            has_failed = false;
        }
        syncs = log.ring.stats().syncs;
        let filled = end - layout.segment_start(end);
        let commits_gain = syncs - syncs_before_segment > filled / BULK_BYTES_PER_SYNC;
        if filled >= layout.segment / 4 && commits_gain && !has_failed {
            // If this fails for lack of room, the writer makes the segment and reports what it meets.
            has_failed = log.prewrite(segment + 1).is_err();
        }
        if !has_failed {
            match log.help_writer(helped) {
                Ok(end) => helped = end,
                Err(_) => has_failed = true,
            }
        }
    }
}
