//! The other two ways into the ring: a batch, and an append that must not wait.

use walbuf::checking::{Attempt, Extent};
use walbuf::{EndLsn, Result, Span, StartLsn};

use super::{Headers, RingRig};
use crate::buffers::Landmark;
use crate::engine::Engine;
use crate::engine::observer::violate;
use crate::property::{Property, lsn};
use crate::spec::Appended;

impl<S: Engine> RingRig<S> {
    /// Appends records of these lengths under one reservation.
    pub fn append_batch(&self, lens: &[u64]) -> Option<()> {
        let padded = |lens: &[u64]| lens.iter().map(|len| len.next_multiple_of(8)).sum();
        let extent = Extent::Batch { last_start: padded(&lens[..lens.len() - 1]), end: padded(lens) };
        let mut insertion = self.unless_stopped(self.ring.reserve(lens[0], extent, &Headers))?;
        let records = self.expect_batch(lens);
        let mut spans = Vec::new();
        for (index, record) in records.iter().enumerate() {
            if index > 0 {
                spans.push(self.unless_stopped(insertion.next_record(lens[index]))?);
            }
            if insertion.prev != record.prev.map(StartLsn) {
                violate(
                    Property::ExactRead,
                    format!("The record at {} has a wrong link.", lsn(record.span.start)),
                );
            }
            self.unless_stopped(insertion.put(&record.payload))?;
        }
        spans.push(self.unless_stopped(insertion.finish())?);
        for (span, record) in spans.into_iter().zip(&records) {
            if span != (Span { start: StartLsn(record.span.start), end: EndLsn(record.span.end) }) {
                let (right, start) = (lsn(record.span.start), lsn(span.start.0));
                violate(
                    Property::ExactRead,
                    format!("The record at {right} is given a wrong span, from {start}."),
                );
            }
        }
        Some(())
    }

    /// Makes a batch's reservation in the specification.
    fn expect_batch(&self, lens: &[u64]) -> Vec<Appended> {
        let mut expected = self.expected.lock();
        let at = expected.spec.end();
        let records: Vec<Appended> = lens.iter().map(|&len| expected.spec.append(len, false)).collect();
        expected.last = records.last().map(|last| StartLsn(last.span.start));
        let end = expected.spec.end();
        S::landmark(|| Landmark::Reserved { at, len: (end - at) as usize });
        S::note("ReserveXLogInsertLocation", || format!("reserves {}..{} for a batch", lsn(at), lsn(end)));
        records
    }

    /// Appends `len` bytes, unless that would have to wait. It may not write, so the slots that it
    /// takes must hold pages that are written already.
    pub fn try_append(&self, len: u64) -> Result<Attempt<u64>> {
        let geometry = *self.ring.geometry();
        let mut insertion = match self.ring.try_reserve(len, &Headers)? {
            Attempt::Made(insertion) => insertion,
            Attempt::Full { needs_written } => {
                if needs_written > geometry.layout.page_start(self.end()) {
                    violate(
                        Property::Progress,
                        "An append waits for a page that nobody will complete.".into(),
                    );
                }
                return Ok(Attempt::Full { needs_written });
            }
            Attempt::Busy => return Ok(Attempt::Busy),
        };
        let payload = self.check_reservation(len, Extent::Record, insertion.span, insertion.prev);
        let pages_end = insertion.span.end.0.next_multiple_of(geometry.layout.page);
        if pages_end > self.newest(walbuf::Mark::Written) + geometry.capacity() {
            violate(
                Property::Progress,
                "An append that must not wait reserves space that needs a write.".into(),
            );
        }
        insertion.put(&payload)?;
        Ok(Attempt::Made(insertion.finish()?.end.0))
    }
}
