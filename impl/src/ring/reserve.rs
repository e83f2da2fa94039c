//! Reserving space: `ReserveXLogInsertLocation`.
//!
//! Every append passes through one lock here, so little happens under it. Space is counted in
//! *usable* bytes, which leave out page headers, and is turned into positions after the unlock.

use super::{Output, Resume, Ring};
use crate::aligned::Padded;
use crate::layout::{Layout, WORD};
use crate::sys::{Mutex, Site, Sys, Var};
use crate::{EndLsn, Span, StartLsn};

/// How much space a record takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Its own length, rounded up to a word.
    Record,
    /// That and the rest of its segment, which stays zero.
    RestOfSegment,
    /// It is the first of several adjacent records. Both numbers count usable bytes from its start.
    Batch {
        /// Where the last record starts.
        last_start: u64,
        /// Where that record's padding ends.
        end: u64,
    },
}

/// Why no space was reserved.
pub enum Refusal {
    /// The log has begun to close, or is poisoned.
    Stopped,
    /// The space would have ended here, which is beyond the caller's limit.
    BeyondLimit(EndLsn),
}

/// The space that one record, or one batch, got.
pub struct Reserved {
    /// Where the record lies.
    pub span: Span,
    /// The start of the record before it.
    pub prev: Option<StartLsn>,
    /// Where the log ended before it. At a page edge, a page header lies between this and the record.
    pub from: EndLsn,
}

pub struct Reservation<S: Sys> {
    /// How usable bytes map to positions.
    layout: Layout,
    /// The reservation lock: `insertpos_lck`.
    state: Padded<Mutex<S, State>>,
}

struct State {
    /// `CurrBytePos`: the end of reserved space, in usable bytes.
    end: u64,
    /// `PrevBytePos`: the start of the newest record, in usable bytes.
    last: Option<u64>,
    /// False from the moment that the log begins to close, or is poisoned.
    open: bool,
}

impl<S: Sys> Reservation<S> {
    pub fn new(layout: Layout, resume: &Resume<'_>) -> Self {
        let end = layout.usable(resume.end.0);
        let last = resume.last.map(|last| layout.usable(last.0));
        Self { layout, state: Padded(Mutex::new(Var::Reservation, State { end, last, open: true })) }
    }

    /// Reserves space for `len` bytes, which must end within `limit` usable bytes of the log's start.
    /// The caller holds an insertion lock (rule 1).
    #[inline(always)]
    pub fn take(&self, len: u64, extent: Extent, limit: u64) -> Result<Reserved, Refusal> {
        let layout = &self.layout;
        let mut state = self.state.lock(Site::Reserve);
        if !state.open {
            return Err(Refusal::Stopped);
        }
        let start = state.end;
        let padded_end = start + len.next_multiple_of(WORD as u64);
        let (last, end) = match extent {
            Extent::Record => (start, padded_end),
            Extent::RestOfSegment => (start, padded_end.next_multiple_of(layout.usable_per_segment())),
            Extent::Batch { last_start, end } => (start + last_start, start + end),
        };
        if end > limit {
            return Err(Refusal::BeyondLimit(layout.end_lsn(end)));
        }
        state.end = end;
        let prev = state.last.replace(last);
        drop(state);

        Ok(Reserved {
            span: Span { start: layout.start_lsn(start), end: layout.end_lsn(end) },
            prev: prev.map(|prev| layout.start_lsn(prev)),
            from: layout.end_lsn(start),
        })
    }

    /// Whether the log has not yet begun to close, and is not poisoned.
    pub fn takes_appends(&self) -> bool {
        self.state.lock(Site::CheckReserving).open
    }

    /// Refuses every later reservation.
    pub fn stop(&self) {
        self.state.lock(Site::StopReserving).open = false;
    }
}

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// The end of reserved space.
    pub fn reserved(&self) -> EndLsn {
        let end = self.reservation.state.lock(Site::ReadReserved).end;
        self.geometry.layout.end_lsn(end)
    }

    /// The start of the newest reserved record.
    pub fn last_reserved(&self) -> Option<StartLsn> {
        let last = self.reservation.state.lock(Site::ReadReserved).last;
        last.map(|last| self.geometry.layout.start_lsn(last))
    }
}
