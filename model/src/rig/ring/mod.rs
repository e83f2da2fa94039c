//! The ring on a tiny layout, with a flat file behind it. Each call checks its own result.

mod batch;
mod file;
mod read;
mod tasks;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use walbuf::checking::{Extent, Framing, Geometry, Layout, MAX_HEADER_WORDS, Resume, Ring};
use walbuf::{EndLsn, Error, Mark, PrepareAhead, Result, Span, StartLsn};

use super::PlanBuilder;
use crate::buffers::{self, Landmark};
use crate::engine::observer::{self, reach, violate};
use crate::engine::{Engine, Shared};
use crate::property::{Property, lsn};
use crate::spec::{self, PageSizes, Spec};
use file::{FileState, FlatFile, NO_DESCRIPTORS};
pub(super) use read::{check_wait_free, measure};
pub use tasks::{EXECUTOR_SITES, TaskRig};

/// A ring of `slots` pages of `words` words, with no headers, one insertion lock and long segments.
pub fn tiny(slots: usize, words: u64) -> Geometry {
    let layout = Layout { page: words * 8, segment: words * 8 * 64, short_header: 0, long_header: 0 };
    Geometry { layout, slots, locks: 1, write_unit: 8, batch: 64 }
}

/// The log as it must be, and what its callers have done to it.
#[derive(Hash)]
struct Expected {
    spec: Spec,
    /// The start of the newest record.
    last: Option<StartLsn>,
    /// Whether a close has begun.
    is_closing: bool,
    /// Whether an append was given up halfway.
    has_hole: bool,
    /// Set once a close or such an append has returned: how many opens had failed by then.
    failed_opens_at_stop: Option<u32>,
}

struct Headers;

impl Framing for Headers {
    fn page_header(&self, page: u64, owed: u64) -> [[u8; 8]; MAX_HEADER_WORDS] {
        std::array::from_fn(|word| {
            std::array::from_fn(|byte| spec::header_byte(page, owed, (word * 8 + byte) as u64))
        })
    }
}

/// A ring and its specification.
pub struct RingRig<S: Engine> {
    /// The shipped ring.
    pub ring: Ring<S, FlatFile<S>>,
    file: Arc<Shared<FileState>>,
    expected: Shared<Expected>,
    /// The number of records that are wholly in the ring.
    copied: Shared<u32>,
}

impl<S: Engine> RingRig<S> {
    /// An empty log that starts at position 0.
    pub fn new(geometry: Geometry) -> Self {
        let Layout { page, segment, short_header, long_header } = geometry.layout;
        let expected = Expected {
            spec: Spec::new(PageSizes { page, segment, short_header, long_header }),
            last: None,
            is_closing: false,
            has_hole: false,
            failed_opens_at_stop: None,
        };
        let file = Arc::default();
        let resume = Resume { end: EndLsn(0), last: None, tail: &[] };
        buffers::watch();
        let ring = Ring::new(geometry, FlatFile::new(Arc::clone(&file), geometry), &resume);
        Self {
            ring: ring.expect("a tiny ring fits"),
            file,
            expected: Shared::new(expected),
            copied: Shared::new(0),
        }
    }

    /// Ends the setup, to add threads.
    pub fn plan(self) -> PlanBuilder<Self> {
        let plan = buffers::ring_plan(*self.ring.geometry());
        PlanBuilder::new(self, plan)
    }

    /// Makes every later write fail.
    pub fn fail_writes(&self) {
        self.file.lock().writes_fail = true;
    }

    /// Makes the next `count` attempts to open a segment fail for want of descriptors.
    pub fn fail_opens(&self, count: u32) {
        self.file.lock().opens_to_fail = count;
    }

    /// How many opens have failed since a close, or an abandoned append, returned.
    pub fn failed_opens_since_stop(&self) -> u32 {
        let at_stop = self.expected.lock().failed_opens_at_stop;
        at_stop.map_or(0, |at_stop| self.file.lock().failed_opens - at_stop)
    }

    /// The number of syncs so far.
    pub fn syncs(&self) -> u32 {
        self.file.look(|file| file.syncs)
    }

    /// The number of records that are wholly in the ring.
    pub fn copied(&self) -> u32 {
        *self.copied.lock()
    }

    /// The end of all reservations so far, as only the specification can know it without a step.
    pub fn end(&self) -> u64 {
        self.expected.look(|expected| expected.spec.end())
    }

    /// Appends `len` bytes and returns their end, unless the log has stopped.
    pub fn append(&self, len: u64) -> Option<u64> {
        self.append_with(len, Extent::Record)
    }

    /// Appends in three pieces, so that a word can straddle two or all of them.
    pub fn append_with(&self, len: u64, extent: Extent) -> Option<u64> {
        let mut insertion = self.unless_stopped(self.ring.reserve(len, extent, &Headers))?;
        let payload = self.check_reservation(len, extent, insertion.span, insertion.prev);
        let (first, rest) = payload.split_at(payload.len() / 3);
        let (second, third) = rest.split_at(rest.len() / 2);
        for piece in [first, second, third] {
            self.unless_stopped(insertion.put(piece))?;
        }
        let span = self.unless_stopped(insertion.finish())?;
        self.copied.update(|copied| *copied += 1);
        Some(span.end.0)
    }

    /// Reserves `len` bytes and gives up, as an append does that panics.
    pub fn abandon(&self, len: u64) {
        if let Some(insertion) = self.unless_stopped(self.ring.reserve(len, Extent::Record, &Headers)) {
            self.check_reservation(len, Extent::Record, insertion.span, insertion.prev);
            self.expected.lock().has_hole = true;
            drop(insertion);
            self.note_stop();
        }
    }

    /// Makes the same reservation in the specification, and returns the record's bytes. No step lies
    /// between the ring's and this, so both sides see the same order.
    fn check_reservation(&self, len: u64, extent: Extent, span: Span, prev: Option<StartLsn>) -> Vec<u8> {
        let mut expected = self.expected.lock();
        let at = expected.spec.end();
        let appended = expected.spec.append(len, extent == Extent::RestOfSegment);
        expected.last = Some(StartLsn(appended.span.start));
        let (start, end) = (span.start.0, span.end.0);
        S::landmark(|| Landmark::Reserved { at, len: (end - at) as usize });
        S::note("ReserveXLogInsertLocation", || format!("reserves {}..{}", lsn(start), lsn(end)));
        if (start..end) != appended.span || prev.map(|prev| prev.0) != appended.prev {
            let (right, start, end) = (lsn(appended.span.start), lsn(start), lsn(end));
            violate(
                Property::ExactRead,
                format!("A record that belongs at {right} was placed at {start}..{end}."),
            );
        }
        if expected.failed_opens_at_stop.is_some() {
            violate(
                Property::Durable,
                "A log that has stopped takes a record, which it can never flush.".into(),
            );
        }
        appended.payload
    }

    /// Flushes, and says whether that was acknowledged.
    pub fn flush(&self, upto: u64) -> bool {
        S::note("XLogFlush", || format!("flush up to {}", lsn(upto)));
        let acknowledged = self.unless_unwritable(self.ring.flush(EndLsn(upto))).is_some();
        if acknowledged {
            self.check_durable("A flush returns", upto);
        }
        acknowledged
    }

    /// Appends and flushes.
    pub fn commit(&self, len: u64) -> bool {
        self.append(len).is_some_and(|end| self.flush(end))
    }

    /// Waits for the insertions below `upto`.
    pub fn await_inserted(&self, upto: u64) {
        self.unless_stopped(self.ring.wait_for_insertions(upto));
    }

    /// The background writer's write.
    pub fn write_behind(&self) {
        self.unless_unwritable(self.ring.write_behind(u64::MAX));
    }

    /// The background writer's round, which may be a drain. It says whether another is to follow at once.
    pub fn write_next(&self) -> bool {
        self.unless_unwritable(self.ring.write_next()).unwrap_or(false)
    }

    /// The background writer's preparation of pages, under PostgreSQL's policy.
    pub fn replace(&self) {
        self.ring.prepare_ahead(PrepareAhead::AllWritten);
    }

    /// Closes the log. If that succeeds, every record must be durable.
    pub fn close(&self) {
        self.expected.update(|expected| expected.is_closing = true);
        if self.unless_stopped(self.ring.close()).is_some() {
            self.check_durable("A close returns", self.end());
        }
        self.file.lock().is_given_up = true;
        self.note_stop();
    }

    fn note_stop(&self) {
        let failed_opens = self.file.lock().failed_opens;
        self.expected.lock().failed_opens_at_stop.get_or_insert(failed_opens);
    }

    /// The check that ends every scenario: once descriptors are free, the whole log can be flushed
    /// and read back.
    pub fn check_all(&self) {
        let mut file = self.file.lock();
        file.opens_to_fail = 0;
        let had_failed_opens = file.failed_opens > 0;
        drop(file);
        // These outcomes are not the scenario's.
        observer::without_outcomes(|| {
            let end = self.end();
            let is_flushed = self.flush(end);
            if !is_flushed && had_failed_opens && !self.may_have_stopped() {
                violate(Property::NoGap, "A commit still fails once descriptors are free.".into());
            }
            let bound = if is_flushed { end } else { self.ring.mark(Mark::Inserted) };
            self.read(0, end, bound);
            self.check_marks();
        });
    }

    /// [`Self::check_all`], and then the calls at the edges: beyond the end of the log, with no time
    /// to wait, and after a close. They cost too many steps to end every scenario.
    pub fn check_all_and_close(&self) {
        self.check_all();
        observer::without_outcomes(|| {
            let end = self.end();
            let last = self.expected.lock().last;
            if self.ring.last_reserved() != last {
                violate(
                    Property::Durable,
                    "The log has lost track of its newest record, which removal keeps.".into(),
                );
            }
            if !matches!(self.ring.flush(EndLsn(end + 8)), Err(Error::BeyondEnd { .. })) {
                violate(Property::Durable, "A flush beyond the end of the log is not refused.".into());
            }
            self.check_waits_that_end_at_once();
            self.close();
            self.append(8);
            self.check_waits_that_end_at_once();
            if self.poll(Mark::Flushed, end).is_ok() || self.ring.check_open().is_ok() {
                violate(Property::Progress, "A reader is not told that the log has stopped.".into());
            }
        });
    }

    /// The log up to `upto` must be in the file, and synced.
    fn check_durable(&self, subject: &str, upto: u64) {
        let below = |bytes: &[u8]| bytes.get(..upto as usize).map(<[u8]>::to_vec);
        let (written, durable) = self.file.look(|file| (below(&file.written), below(&file.durable)));
        if let Some(written) = &written {
            self.check_bytes("The file holds", 0, written);
        }
        if written.is_none() || written != durable {
            violate(Property::Durable, format!("{subject} before the WAL up to {} is synced.", lsn(upto)));
        }
    }

    fn check_bytes(&self, subject: &str, start: u64, bytes: &[u8]) {
        if let Some(at) = self.expected.look(|expected| expected.spec.first_difference(start, bytes)) {
            let found = if bytes[(at - start) as usize] == 0 { "zeros" } else { "another position's bytes" };
            let message = format!("{subject} {found} at {}, in place of what was appended there.", lsn(at));
            violate(Property::ExactRead, message);
        }
    }

    /// Whether the log has a reason to be poisoned. A failed open is one only during a close.
    fn may_be_poisoned(&self) -> bool {
        self.file.look(|file| file.has_failed)
            || self.expected.look(|expected| expected.has_hole)
            || (self.file.look(|file| file.failed_opens > 0) && self.is_closing())
    }

    fn is_closing(&self) -> bool {
        self.expected.look(|expected| expected.is_closing)
    }

    fn may_have_stopped(&self) -> bool {
        self.may_be_poisoned() || self.is_closing()
    }

    /// Passes on the result of a call that may fail only on a stopped log.
    fn unless_stopped<T>(&self, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| self.excuse(error)).ok()
    }

    /// The same for a call that may also fail for want of descriptors.
    fn unless_unwritable<T>(&self, result: Result<T>) -> Option<T> {
        if matches!(&result, Err(Error::Invalid(message)) if message == NO_DESCRIPTORS) {
            reach("refused for want of descriptors");
            return None;
        }
        self.unless_stopped(result)
    }

    fn excuse(&self, error: &Error) {
        match error {
            Error::Closed if self.is_closing() => reach("refused as closed"),
            Error::Poisoned { .. } if self.may_be_poisoned() => reach("refused as poisoned"),
            _ => violate(Property::NoGap, format!("A call fails for no reason: {error}.")),
        }
    }
}
