//! The two background threads. They only spare appends work, so no property depends on their timing.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::disk::OsDisk;
use crate::log::Log;
use crate::{Error, Mark, PrepareAhead, Result, Span};

/// The most log between two wake-ups.
const MAX_STRIDE: u64 = 512 << 10;
/// Prewriting doubles the bytes written to make each sync cheaper. With this much log or more for
/// each sync, that is a loss.
const BULK_BYTES_PER_SYNC: u64 = 128 << 10;
const MIN_TICK: Duration = Duration::from_micros(100);
/// How often the control file is brought up to date.
const RECORD_INTERVAL: Duration = Duration::from_millis(100);

/// The options that concern the background threads.
#[derive(Clone, Copy)]
pub struct Settings {
    pub prepare_ahead: PrepareAhead,
    pub flush_interval: Option<Duration>,
}

/// What a thread does until the log stops.
type Work = fn(&Log<OsDisk>, &Receiver<()>, Settings);

/// The threads, while they wait for their log. If this is dropped, they end.
pub struct Unstarted([Thread; 2]);

struct Thread {
    give_log: SyncSender<Arc<Log<OsDisk>>>,
    wake: SyncSender<()>,
    handle: JoinHandle<()>,
}

/// The running threads. They end once they are woken on a stopped log.
pub struct Threads([JoinHandle<()>; 2]);

/// Wakes the threads as the log grows.
pub struct Wakeups {
    /// The threads wake when a record crosses a multiple of two to this power.
    stride_bits: u32,
    threads: [SyncSender<()>; 2],
}

/// Makes the threads for a log in `folder`.
pub fn spawn(folder: &Path, settings: Settings) -> Result<Unstarted> {
    let spawn_one = |name: &str, work: Work| {
        let (give_log, log) = mpsc::sync_channel::<Arc<Log<OsDisk>>>(1);
        let (wake, woken) = mpsc::sync_channel(1);
        let spawned = thread::Builder::new().name(name.into()).spawn(move || {
            if let Ok(log) = log.recv() {
                work(&log, &woken, settings);
            }
        });
        let handle = spawned.map_err(|cause| Error::io("start a thread for", folder, cause))?;
        Ok::<_, Error>(Thread { give_log, wake, handle })
    };
    Ok(Unstarted([spawn_one("walbuf-writer", write)?, spawn_one("walbuf-prewriter", prewrite)?]))
}

impl Unstarted {
    pub fn start(self, log: &Arc<Log<OsDisk>>) -> (Wakeups, Threads) {
        for thread in &self.0 {
            thread.give_log.send(Arc::clone(log)).expect("the thread waits for its log");
        }
        let geometry = log.ring.geometry();
        let sixteenth = geometry.capacity().min(geometry.layout.segment * 4) / 16;
        let stride_bits = sixteenth.clamp(geometry.layout.page, MAX_STRIDE).ilog2();
        let [writer, prewriter] = self.0;
        (
            Wakeups { stride_bits, threads: [writer.wake, prewriter.wake] },
            Threads([writer.handle, prewriter.handle]),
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

impl Wakeups {
    #[inline]
    pub fn appended(&self, span: Span) {
        if span.start.0 >> self.stride_bits != span.end.0 >> self.stride_bits {
            self.wake();
        }
    }

    #[cold]
    pub fn wake(&self) {
        for thread in &self.threads {
            // A full channel holds a wake-up already, and a closed one needs none.
            let _ = thread.try_send(());
        }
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
fn write(log: &Log<OsDisk>, woken: &Receiver<()>, settings: Settings) {
    let ring = &log.ring;
    let batch = ring.geometry().batch * ring.geometry().layout.page;
    let mut record_timer = Timer::new(RECORD_INTERVAL);
    // Each tick flushes what was there a tick ago, so a log with busy committers gets no extra sync.
    let mut flush_timer = Timer::new(match settings.flush_interval {
        Some(interval) => (interval / 2).max(MIN_TICK),
        None => Duration::MAX,
    });
    let mut end_at_last_tick = ring.reserved();
    let mut is_behind = false;
    loop {
        ring.prepare_ahead(settings.prepare_ahead);
        let pause =
            if is_behind { Duration::ZERO } else { flush_timer.time_left().min(record_timer.time_left()) };
        if woken.recv_timeout(pause) == Err(RecvTimeoutError::Disconnected) || ring.check_open().is_err() {
            return;
        }
        // One batch a round. Inserters that found the ring full then refill it while the next batch
        // is written; if they waited for all of it, the disk would stand idle while they worked.
        is_behind = ring.write_behind(ring.mark(Mark::Written) + batch).unwrap_or(false);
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

/// Makes the next segment once the present one is a quarter full, if commits will gain by it.
fn prewrite(log: &Log<OsDisk>, woken: &Receiver<()>, _: Settings) {
    let layout = log.ring.geometry().layout;
    let mut segment = 0;
    let mut syncs = 0;
    let mut syncs_before_segment = 0;
    let mut has_failed = false;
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
    }
}
