//! The whole log, with real headers on small pages, on the simulated disk, through crashes.
//!
//! The specification here is a ledger of the messages appended and acknowledged, and a copy of
//! every byte that has been below the flushed mark.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use walbuf::checking::{Config, Log, ReaderKind, Tail, Wait};
use walbuf::{Error, Lsn, NewRecord, ReadOptions, Rmgr, Span};

use super::{PlanBuilder, unmodelled};
use crate::disk::{Crash, Faults, SimDisk};
use crate::engine::observer::{self, reach, violate};
use crate::engine::weak::{Choice, Weak};
use crate::engine::{Engine, Plan};
use crate::property::{Property, lsn};

/// The resource manager of the rig's own records.
const OURS: Rmgr = Rmgr(128);
/// A record header and a short main-data header.
const OVERHEAD: usize = 26;

/// The sizes of a small log.
#[derive(Clone, Copy, Debug)]
pub struct LogSizes {
    /// Bytes in a page: a power of two from 64 on.
    pub page: u64,
    /// Pages in a segment.
    pub segment_pages: u64,
    /// Pages in the ring.
    pub slots: usize,
    /// Insertion locks.
    pub locks: usize,
}

/// Records, each with its payload.
type Records = Vec<(Span, Vec<u8>)>;

struct Entry {
    span: Span,
    payload: Vec<u8>,
    acknowledged: bool,
}

#[derive(Default)]
struct Ledger {
    /// By start.
    entries: BTreeMap<u64, Entry>,
    appends: u8,
    /// The highest position that anyone has asked to remove before.
    removable: u64,
    /// For each segment, its bytes that have been below the flushed mark.
    shipped: BTreeMap<u64, Vec<u8>>,
    /// Where each reader started, and what it got.
    readings: Vec<(u64, Records)>,
}

/// A disk, and what must be on it.
#[derive(Clone)]
pub struct LogRig {
    /// The disk.
    pub disk: SimDisk,
    sizes: LogSizes,
    ledger: Arc<Mutex<Ledger>>,
}

/// One life of a process that has the log open.
pub struct Process {
    /// The shipped log.
    pub log: Arc<Log<SimDisk>>,
    rig: LogRig,
}

impl LogRig {
    /// An empty disk with no faults.
    pub fn new(sizes: LogSizes) -> Self {
        Self { disk: SimDisk::default(), sizes, ledger: Arc::default() }
    }

    /// Opens the log, again after each fault that stops it, and checks what recovery gives.
    /// Returns `None` after a violation.
    pub fn open(&self) -> Option<Process> {
        let LogSizes { page, segment_pages, slots, locks } = self.sizes;
        let segment = Some(page * segment_pages);
        let config = Config {
            page,
            segment,
            version: None,
            system_id: 7,
            now: 0,
            slots,
            locks,
            max_pinned: u64::MAX,
            spare_segments: 1,
        };
        while !observer::violated() {
            Weak::note("StartupXLOG", || "recovery starts".into());
            match Log::open(self.disk.clone(), config) {
                Ok(log) => {
                    let process = Process { log: Arc::new(log), rig: self.clone() };
                    let faults = self.disk.allow(Faults::default());
                    // A fault that recovery could ignore may still have killed the process.
                    if self.disk.has_failed() {
                        self.crash(None);
                        self.disk.allow(faults);
                        continue;
                    }
                    process.check_recovery();
                    self.disk.allow(faults);
                    return Some(process).filter(|_| !observer::violated());
                }
                Err(_) if self.disk.has_failed() => {
                    reach("recovery is interrupted");
                    self.crash(None);
                }
                Err(error) => violate(Property::Durable, format!("Recovery fails: {error}.")),
            }
        }
        None
    }

    fn crash(&self, crash: Option<Crash>) {
        self.disk
            .restart(crash.unwrap_or_else(|| [Crash::Power, Crash::Process][Weak::choose(Choice::Other, 2)]));
    }
}

impl Process {
    /// Ends the setup, to add threads.
    pub fn plan(self, faults: Faults) -> PlanBuilder<Self> {
        self.rig.disk.allow(faults);
        let plan = Plan::new(Some(*self.log.ring.geometry())).whole_pages();
        PlanBuilder::new(self, plan)
    }

    /// Sets the faults that may still happen.
    pub fn allow(&self, faults: Faults) {
        self.rig.disk.allow(faults);
    }

    /// Appends a record of `len` bytes, from 27 to 281, that no other equals.
    pub fn append(&self, len: usize) -> Option<Span> {
        let number = {
            let appends = &mut unmodelled(&self.rig.ledger).appends;
            *appends = appends.wrapping_add(1);
            *appends
        };
        let payload = vec![number; len - OVERHEAD];
        let mut record = NewRecord::new(OURS, 0);
        record.main_data = &payload;
        let span = self.excused(self.log.append_record(&record))?;
        Weak::note("XLogInsert", || {
            format!("record {number} is at {}..{}", lsn(span.start.0), lsn(span.end.0))
        });
        unmodelled(&self.rig.ledger)
            .entries
            .insert(span.start.0, Entry { span, payload, acknowledged: false });
        Some(span)
    }

    /// Flushes, and acknowledges every record that ends by `upto`.
    pub fn flush(&self, upto: walbuf::EndLsn) -> bool {
        let acknowledged = self.excused(self.log.ring.flush(upto)).is_some();
        if acknowledged {
            Weak::note("XLogFlush", || format!("acknowledges {}", lsn(upto.0)));
            unmodelled(&self.rig.ledger)
                .entries
                .values_mut()
                .for_each(|entry| entry.acknowledged |= entry.span.end <= upto);
        }
        acknowledged
    }

    /// Appends and flushes.
    pub fn commit(&self, len: usize) -> Option<Span> {
        self.append(len).filter(|span| self.flush(span.end))
    }

    /// Appends a segment switch.
    pub fn switch_segment(&self) {
        self.excused(self.log.switch_segment());
    }

    /// The background writer's write.
    pub fn write_behind(&self) {
        self.excused(self.log.ring.write_behind(u64::MAX));
    }

    /// Prewrites the segment after the one that holds the end of the log.
    pub fn prewrite(&self) {
        let next = self.log.segments.identity.layout.segment_of(self.log.ring.reserved().0) + 1;
        self.excused(self.log.segments.prewrite(next));
    }

    /// Removes or recycles what lies before `before`.
    pub fn remove_before(&self, before: u64) {
        let mut ledger = unmodelled(&self.rig.ledger);
        ledger.removable = ledger.removable.max(before);
        drop(ledger);
        self.excused(self.log.remove_before(Lsn(before)));
    }

    /// A reader of the flushed records from `from` on, or from the oldest with 0.
    pub fn reader(&self, from: u64) -> Reader<'_> {
        let from = if from == 0 { self.log.segments.retention.oldest() } else { from };
        let tail =
            self.reading(Tail::new(Arc::clone(&self.log), &ReadOptions::new(Lsn(from)), ReaderKind::Local));
        Reader { process: self, tail, from, got: Vec::new() }
    }

    /// Ends this process, in a way that the engine chooses if `crash` is `None`, and opens the log again.
    pub fn restart(&self, crash: Option<Crash>) -> Option<Self> {
        self.check_readings();
        self.check_shipped(observer::marks().flushed);
        self.rig.crash(crash);
        self.rig.open()
    }

    /// The check that ends every scenario with faults: a crash and recovery, a power failure and
    /// recovery again, and then the log must take a record and give it back.
    pub fn crash_and_check(&self, crash: Option<Crash>) {
        let Some(next) = self.restart(crash) else { return };
        next.allow(Faults::default());
        observer::without_outcomes(|| {
            if let Some(last) = next.restart(Some(Crash::Power)) {
                last.commit(OVERHEAD + 1);
                last.reader(0).drain();
                last.check_readings();
            }
        });
    }

    /// Each reader must have got consecutive records of the ledger, starting with the right one.
    pub fn check_readings(&self) {
        let ledger = &mut *unmodelled(&self.rig.ledger);
        for (from, got) in std::mem::take(&mut ledger.readings) {
            let mut expected = ledger.entries.range(from..).map(|(_, entry)| entry);
            for (span, payload) in got {
                let message = match expected.next() {
                    Some(entry) if (entry.span, &entry.payload) == (span, &payload) => continue,
                    Some(entry) if entry.span.start < span.start => {
                        format!("skips the record at {}", lsn(entry.span.start.0))
                    }
                    _ => format!("gets a record at {} that was not appended there", lsn(span.start.0)),
                };
                violate(Property::ExactRead, format!("A reader {message}."));
            }
        }
    }

    /// `durable`. What recovery gives is called flushed, so it counts as acknowledged from here on.
    fn check_recovery(&self) {
        let report = self.log.recovery;
        Weak::note("StartupXLOG", || format!("the log ends at {}", lsn(report.end.0)));
        if report.abandoned.is_some() {
            reach("a cut record is overwritten");
        }
        let got = match self.read_all() {
            Ok(got) => got,
            Err(error) => {
                return violate(Property::Durable, format!("The recovered log cannot be read: {error}."));
            }
        };
        let oldest = self.log.segments.retention.oldest();
        let mut ledger = unmodelled(&self.rig.ledger);
        let kept_from = oldest.min(ledger.removable);
        let mut entries = std::mem::take(&mut ledger.entries).split_off(&kept_from).into_values();
        for (span, payload) in got {
            match entries.next() {
                Some(entry) if (entry.span, &entry.payload) == (span, &payload) => {
                    reach(if entry.acknowledged {
                        "an acknowledged record survives"
                    } else {
                        "an unacknowledged record survives"
                    });
                    ledger.entries.insert(span.start.0, Entry { acknowledged: true, ..entry });
                }
                _ => violate(
                    Property::Durable,
                    format!(
                        "Recovery gives record {} at {}, which is not next in the log.",
                        payload[0],
                        lsn(span.start.0)
                    ),
                ),
            }
        }
        for lost in entries {
            reach("an unacknowledged record is lost");
            if lost.acknowledged {
                violate(
                    Property::Durable,
                    format!(
                        "Record {} at {} was acknowledged, and is lost.",
                        lost.payload[0],
                        lsn(lost.span.start.0)
                    ),
                );
            }
        }
        drop(ledger);
        self.check_shipped(observer::marks().flushed);
    }

    fn read_all(&self) -> walbuf::Result<Records> {
        let mut tail = Tail::new(Arc::clone(&self.log), &ReadOptions::new(Lsn(0)), ReaderKind::Summarizer)?;
        let mut got = Vec::new();
        while tail.advance(Wait::No)? {
            let record = tail.record();
            got.extend((record.rmgr == OURS).then(|| (record.span, record.main_data.to_vec())));
        }
        Ok(got)
    }

    /// `stable-flushed`: compares the files with what was flushed before, and notes what is now.
    fn check_shipped(&self, flushed: u64) {
        let (identity, oldest) = (&self.log.segments.identity, self.log.segments.retention.oldest());
        let size = identity.layout.segment;
        let shipped = &mut unmodelled(&self.rig.ledger).shipped;
        let newest = flushed.div_ceil(size).max(shipped.last_key_value().map_or(0, |(number, _)| number + 1));
        for number in oldest / size..newest {
            let mut now = self.rig.disk.peek(&identity.segment_name(number)).unwrap_or_default();
            now.truncate(flushed.saturating_sub(number * size) as usize);
            let before = shipped.insert(number, now.clone()).unwrap_or_default();
            if let Some(offset) = (0..before.len()).find(|&offset| now.get(offset) != Some(&before[offset])) {
                let at = lsn(number * size + offset as u64);
                violate(
                    Property::StableFlushed,
                    format!(
                        "The byte at {at} was flushed, so it may have been shipped, and now it is open to change."
                    ),
                );
            }
        }
    }

    /// Passes on a result. Only a fault of the disk excuses an error.
    fn excused<T>(&self, result: walbuf::Result<T>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(_) if self.rig.disk.has_failed() => reach("a call fails"),
            Err(error) => violate(Property::NoGap, format!("A call fails on a sound disk: {error}.")),
        }
        None
    }

    /// Passes on a reader's result, which may also say that the position was removed.
    fn reading<T>(&self, result: walbuf::Result<T>) -> Option<T> {
        match result {
            Err(Error::Removed { lsn, .. }) if lsn.0 < unmodelled(&self.rig.ledger).removable => {
                reach("the reader is told of removal")
            }
            Err(Error::Damaged { lsn: at, flaw, .. }) => {
                violate(
                    Property::ExactRead,
                    format!("A reader gets bytes at {} that were not appended there: {flaw}.", lsn(at.0)),
                );
            }
            result => return self.excused(result),
        }
        None
    }
}

/// A record reader whose records are compared with the ledger when the process ends.
pub struct Reader<'a> {
    process: &'a Process,
    tail: Option<Tail<SimDisk>>,
    from: u64,
    got: Records,
}

impl Reader<'_> {
    /// Reads one of the rig's records, and says whether there was one.
    pub fn read(&mut self, wait: Wait) -> bool {
        while let Some(tail) = &mut self.tail {
            match self.process.reading(tail.advance(wait)) {
                Some(true) if tail.record().rmgr == OURS => {
                    let record = tail.record();
                    Weak::note("XLogReadRecord", || {
                        format!("returns the record at {}", lsn(record.span.start.0))
                    });
                    if record.span.end.0 > observer::marks().flushed {
                        let message = format!(
                            "A reader gets the record at {} before it is flushed.",
                            lsn(record.span.start.0)
                        );
                        violate(Property::BoundedRead, message);
                    }
                    reach("the reader gets a record");
                    self.got.push((record.span, record.main_data.to_vec()));
                    return true;
                }
                Some(true) => {}
                Some(false) => break,
                None => self.tail = None,
            }
        }
        false
    }

    /// How many records it has read.
    pub fn count(&self) -> usize {
        self.got.len()
    }

    /// Reads what is there. Everything flushed by now must be among it.
    pub fn drain(&mut self) {
        let flushed = self.process.log.ring.mark(walbuf::Mark::Flushed);
        while self.read(Wait::No) {}
        let next = self.got.last().map_or(self.from, |last| last.0.end.0);
        let ledger = unmodelled(&self.process.rig.ledger);
        if let Some((start, _)) =
            ledger.entries.range(next..).find(|(_, entry)| self.tail.is_some() && entry.span.end.0 <= flushed)
        {
            violate(Property::NoGap, format!("A reader stops before the flushed record at {}.", lsn(*start)));
        }
    }
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        unmodelled(&self.process.rig.ledger).readings.push((self.from, std::mem::take(&mut self.got)));
    }
}
