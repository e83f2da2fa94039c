//! The two background threads. They only spare appends work, so no property depends on their timing.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::disk::{Disk, OsDisk};
use crate::log::Log;
use crate::{Error, Mark, PrepareAhead, Result, Span};

/// The most log between two rings of the bell.
const MAX_STRIDE: u64 = 512 << 10;
/// Prewriting doubles the bytes written to make each sync cheaper. With this much log or more for
/// each sync, that is a loss.
const BULK_BYTES_PER_SYNC: u64 = 128 << 10;
const MIN_TICK: Duration = Duration::from_micros(100);

#[derive(Clone, Copy)]
pub struct Duties {
    pub prepare_ahead: PrepareAhead,
    pub flush_interval: Option<Duration>,
}

/// Wakes the threads as the log grows. They end once they are woken on a stopped log.
pub struct Bell {
    /// A power of two: the bell rings when a record crosses a multiple of it.
    stride: u64,
    threads: [SyncSender<()>; 2],
}

impl Bell {
    #[inline]
    pub fn appended(&self, span: Span) {
        if span.start.0 ^ span.end.0 >= self.stride {
            self.ring();
        }
    }

    #[cold]
    pub fn ring(&self) {
        for thread in &self.threads {
            // A full channel holds a wake-up already, and a closed one needs none.
            let _ = thread.try_send(());
        }
    }
}

pub fn start(log: &Arc<Log<OsDisk>>, duties: Duties) -> Result<(Bell, [JoinHandle<()>; 2])> {
    let spawn = |name: &str, work: fn(&Log<OsDisk>, &Receiver<()>, Duties) -> Result<()>| {
        let (bell, rung) = mpsc::sync_channel(1);
        let own = Arc::clone(log);
        // The only errors are a closed and a poisoned log, which every caller is told itself.
        let thread = thread::Builder::new().name(name.into()).spawn(move || drop(work(&own, &rung, duties)));
        thread
            .map(|thread| (bell, thread))
            .map_err(|cause| Error::io("start a thread for", log.segments.disk.folder(), cause))
    };
    let (writer, prewriter) = (spawn("walbuf-writer", write)?, spawn("walbuf-prewriter", prewrite)?);
    let geometry = log.ring.geometry();
    let stride = 1
        << (geometry.capacity().min(geometry.layout.segment * 4) / 16)
            .clamp(geometry.layout.page, MAX_STRIDE)
            .ilog2();
    Ok((Bell { stride, threads: [writer.0, prewriter.0] }, [writer.1, prewriter.1]))
}

/// `XLogBackgroundFlush`.
fn write(log: &Log<OsDisk>, rung: &Receiver<()>, duties: Duties) -> Result<()> {
    let ring = &log.ring;
    // Each tick flushes what was there a tick ago, so a log with busy committers gets no extra sync.
    let tick = duties.flush_interval.map_or(Duration::MAX, |interval| (interval / 2).max(MIN_TICK));
    let batch = ring.geometry().batch * ring.geometry().layout.page;
    let (mut last_tick, mut aged, mut behind) = (Instant::now(), ring.reserved(), false);
    loop {
        ring.prepare_ahead(duties.prepare_ahead);
        let pause = if behind { Duration::ZERO } else { tick.saturating_sub(last_tick.elapsed()) };
        if rung.recv_timeout(pause) == Err(RecvTimeoutError::Disconnected) {
            return Ok(());
        }
        ring.check_open()?;
        // One batch a round. Inserters that found the ring full then refill it while the next batch
        // is written; if they waited for all of it, the disk would stand idle while they worked.
        behind = ring.write_behind(ring.mark(Mark::Written) + batch)?;
        if last_tick.elapsed() >= tick {
            last_tick = Instant::now();
            ring.flush(std::mem::replace(&mut aged, ring.reserved()))?;
        }
    }
}

/// Makes the next segment once the present one is a quarter full, if commits will gain by it.
fn prewrite(log: &Log<OsDisk>, rung: &Receiver<()>, _: Duties) -> Result<()> {
    let layout = log.ring.geometry().layout;
    let (mut segment, mut syncs, mut syncs_before, mut failed) = (0, 0, 0, false);
    while rung.recv().is_ok() {
        log.ring.check_open()?;
        let end = log.ring.reserved().0;
        if layout.segment_of(end) != segment {
            (segment, syncs_before, failed) = (layout.segment_of(end), syncs, false);
        }
        syncs = log.ring.stats().syncs;
        let filled = end - layout.segment_start(end);
        if filled >= layout.segment / 4 && syncs - syncs_before > filled / BULK_BYTES_PER_SYNC && !failed {
            // If this fails, say on a full disk, the writer makes the segment and reports what it meets.
            failed = log.segments.prewrite(segment + 1).is_err();
        }
    }
    Ok(())
}
