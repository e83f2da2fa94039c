//! The calls that a process makes on its open log. Each checks its own result.

use std::sync::Arc;

use walbuf::checking::{CONTROL_FILE, Control, Layout, Log, PinId};
use walbuf::{EndLsn, Error, Lsn, NewRecord, Span};

use super::LogRig;
use super::ledger::{Entry, OURS};
use crate::buffers;
use crate::disk::{Faults, SimDisk};
use crate::engine::Engine;
use crate::engine::observer::{reach, violate};
use crate::engine::weak::Weak;
use crate::property::{Property, lsn};
use crate::rig::PlanBuilder;

/// A record header and a short main-data header.
const OVERHEAD: usize = 26;
/// The shortest record that has a number.
pub(super) const SHORTEST: usize = OVERHEAD + 1;

/// One life of a process that has the log open.
pub struct Process {
    /// The shipped log.
    pub log: Arc<Log<SimDisk>>,
    pub(super) rig: LogRig,
    /// Whether recovery met no fault. On a full disk it leaves a last file that holds no valid WAL as it is.
    pub(super) is_blank_beyond_end: bool,
}

impl Process {
    pub(super) fn new(rig: LogRig, log: Log<SimDisk>) -> Self {
        Self { log: Arc::new(log), is_blank_beyond_end: !rig.disk.has_failed(), rig }
    }

    /// Ends the setup, to add threads.
    pub fn plan(self, faults: Faults) -> PlanBuilder<Self> {
        self.allow(faults);
        let plan = buffers::log_plan(self.log.ring.geometry().layout.page);
        PlanBuilder::new(self, plan)
    }

    /// Sets the faults that may still happen.
    pub fn allow(&self, faults: Faults) {
        self.rig.disk.allow(faults);
    }

    /// Leaves the disk with so many free sectors, or with no limit.
    pub fn set_free_room(&self, sectors: Option<usize>) {
        self.rig.disk.set_free_room(sectors);
    }

    /// From here on, no earlier fault excuses an error.
    pub fn forget_failures(&self) {
        self.rig.disk.forget_failures();
    }

    /// The log's sizes.
    pub fn layout(&self) -> Layout {
        self.log.segments.identity.layout
    }

    /// Appends a record of `len` bytes, from 27 to 281, that no other equals.
    pub fn append(&self, len: usize) -> Option<Span> {
        let number = {
            let mut ledger = self.rig.ledger();
            ledger.appends = ledger.appends.wrapping_add(1);
            ledger.appends
        };
        let payload = vec![number; len - OVERHEAD];
        let mut record = NewRecord::new(OURS, 0);
        record.main_data = &payload;
        let span = self.excused(self.log.append_record(&record))?;
        Weak::note("XLogInsert", || {
            format!("record {number} is at {}..{}", lsn(span.start.0), lsn(span.end.0))
        });
        self.rig.ledger.update(|ledger| {
            _ = ledger.entries.insert(span.start.0, Entry { span, payload: payload.clone() })
        });
        Some(span)
    }

    /// Flushes, and acknowledges every record that ends by `upto`.
    pub fn flush(&self, upto: EndLsn) -> bool {
        let acknowledged = self.excused(self.log.ring.flush(upto)).is_some();
        if acknowledged {
            Weak::note("XLogFlush", || format!("acknowledges {}", lsn(upto.0)));
            self.rig.ledger.update(|ledger| ledger.acknowledge(upto));
            self.check_mark(upto);
        }
        acknowledged
    }

    /// `durable`: on a sound disk, the control file vouches for a record by the time it is acknowledged.
    fn check_mark(&self, EndLsn(upto): EndLsn) {
        let LogRig { disk, ledger, config } = &self.rig;
        if !ledger.look(|ledger| ledger.keeps_mark) || disk.has_failed() {
            return;
        }
        let end = ledger.look(|ledger| ledger.last_end_by(upto));
        let control =
            disk.peek(CONTROL_FILE).and_then(|bytes| Control::decode(bytes.first_chunk()?, config.page));
        // A short write of a later mark can leave the file torn for a moment.
        if control.is_some_and(|control| control.durable < end) {
            violate(
                Property::Durable,
                format!("The log is acknowledged up to {}, and its mark is not there.", lsn(end)),
            );
        }
    }

    /// Appends and flushes.
    pub fn commit(&self, len: usize) -> Option<Span> {
        self.append(len).filter(|span| self.flush(span.end))
    }

    /// Appends a segment switch.
    pub fn switch_segment(&self) -> Option<Span> {
        self.excused(self.log.switch_segment())
    }

    /// The background writer's write.
    pub fn write_behind(&self) {
        self.excused(self.log.ring.write_behind(u64::MAX));
    }

    /// Makes the control file, as opening a real log does, or brings it up to date.
    pub fn record_flushed(&self) {
        if self.excused(self.log.record_flushed()).is_some() {
            self.rig.ledger.update(|ledger| ledger.keeps_mark = true);
        }
    }

    /// Prewrites the segment after the one that holds the end of the log.
    pub fn prewrite(&self) {
        let next = self.layout().segment_of(self.log.ring.reserved().0) + 1;
        self.excused(self.log.prewrite(next));
    }

    /// Prewrites the segment after that, if the next one is there.
    pub fn prewrite_after_next(&self) {
        let next = self.layout().segment_of(self.log.ring.reserved().0) + 1;
        self.excused(self.log.prewrite(next + 1));
    }

    /// Removes or recycles what lies before `before`, and returns the oldest position that is left.
    pub fn remove_before(&self, before: u64) -> Option<u64> {
        let mut ledger = self.rig.ledger();
        ledger.removable = ledger.removable.max(before);
        drop(ledger);
        let Lsn(oldest) = self.excused(self.log.remove_before(Lsn(before)))?;
        let below = self.log.segments.identity.segment_name(self.layout().segment_of(oldest) - 1);
        if self.rig.disk.peek(&below).is_some() && !self.rig.disk.has_failed() {
            let message = format!("The log is said to start at {}, but has an older file.", lsn(oldest));
            violate(Property::Retention, message);
        }
        Some(oldest)
    }

    /// Pins the log from `at` on, unless that has been removed.
    pub fn pin(&self, at: u64) -> Option<PinId> {
        self.excused_or_removed(self.log.segments.retention.pin(at))
    }

    /// `retention`: the log starts at `expected`, as its pins and the calls so far demand.
    pub fn check_oldest(&self, expected: u64) {
        let oldest = self.log.segments.retention.oldest();
        if oldest != expected {
            let (oldest, expected) = (lsn(oldest), lsn(expected));
            violate(
                Property::Retention,
                format!("The log starts at {oldest}, and should start at {expected}."),
            );
        }
    }

    /// Closes the log, which acknowledges all of it, and says whether that succeeded.
    pub fn close(&self) -> bool {
        let flushed = self.log.ring.close();
        let released = self.log.release();
        let acknowledged = self.excused(flushed.and(released)).is_some();
        if acknowledged {
            let end = self.log.ring.reserved();
            self.rig.ledger().acknowledge(end);
        }
        acknowledged
    }

    /// A failed write or sync has stopped the log, whoever met it.
    pub(super) fn check_stopped_by_failure(&self) {
        if self.rig.disk.has_lost_write() && self.log.ring.check_open().is_ok() {
            violate(Property::Durable, "A write or a sync has failed, and the log goes on.".into());
        }
    }

    /// Passes on a result. Only a fault of the disk excuses an error.
    pub(super) fn excused<T>(&self, result: walbuf::Result<T>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(_) if self.rig.disk.has_failed() => reach("a call fails"),
            Err(error) => violate(Property::NoGap, format!("A call fails on a sound disk: {error}.")),
        }
        None
    }

    /// Passes on a reader's result, which may also say that the position was removed.
    pub(super) fn excused_or_removed<T>(&self, result: walbuf::Result<T>) -> Option<T> {
        match result {
            Err(Error::Removed { lsn, oldest, .. })
                if lsn < oldest && self.rig.ledger.look(|ledger| lsn.0 < ledger.removable) =>
            {
                reach("the reader is told of removal");
            }
            Err(Error::Damaged { lsn: at, flaw, .. }) => {
                let message =
                    format!("A reader gets bytes at {} that were not appended there: {flaw}.", lsn(at.0));
                violate(Property::ExactRead, message);
            }
            result => return self.excused(result),
        }
        None
    }
}
