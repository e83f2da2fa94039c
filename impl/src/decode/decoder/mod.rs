//! Turning pages into checked records: `XLogReadRecord`.
//!
//! The decoder can stop at any byte and go on later. A record that lies on one page is borrowed
//! from the window. A longer one is put together page by page, so memory grows only with bytes
//! that were really read, never by a length field.

mod shortcuts;

use std::ops::Range;

use super::window::{Source, Window};
use crate::format::{
    Head, Identity, MAX_RECORD_LEN, Opening, PageHeader, RECORD_HEADER, RecordHeader, Sections,
    extend_checksum,
};
use crate::layout::WORD;
use crate::{EndLsn, Error, Flaw, PAGE_SIZE, Record, Span, StartLsn};

/// The pages that one read of a stream of records asks for: 128 KiB of real ones.
const READ_AHEAD: u64 = 16;
/// An assembly buffer that has grown beyond this is given back once its record is done with.
const KEPT_CAPACITY: usize = 1 << 20;

/// Why there is no next record.
#[derive(Clone, Debug)]
pub enum Halt {
    /// The source has no more bytes.
    Pending,
    /// The next record starts beyond the range.
    EndOfRange,
    /// The record or page at this position fails a check.
    Flaw(u64, Flaw),
    /// The source failed, or the record is sound but beyond what walbuf can take.
    Error(Error),
}

/// An unfinished record that has left its first page.
#[derive(Clone, Copy, Debug)]
pub struct Fragment {
    pub start: StartLsn,
    /// The last page that it was followed onto.
    pub page: u64,
}

/// What the next bytes belong to. `owed` counts the bytes of a record that are still to come.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// The first page, which may open with anything.
    Seeking,
    /// A record that began before the first page.
    Skipping { owed: u32 },
    /// A new record.
    Between,
    /// The record in `assembly`.
    Assembling { start: u64, owed: u32 },
}

/// A record that has passed every check.
struct Decoded {
    span: Span,
    sections: Sections,
    /// Its place in the window. With none, it is in `assembly`.
    place: Option<Range<usize>>,
}

pub struct Decoder {
    log: Identity,
    /// Where wanted records start.
    range: Range<u64>,
    /// The page where decoding began.
    first_page: u64,
    window: Window,
    /// The first position that is not decoded.
    at: u64,
    phase: Phase,
    /// The timeline of the last page. The next may not have a lower one.
    timeline: u32,
    /// The bytes so far of a record that spans pages.
    assembly: Vec<u8>,
    /// Whether only spans are wanted, so that a long record need not be kept.
    spans_only: bool,
    /// The checksum of the part of the body that `assembly` has dropped, if it has.
    dropped: Option<u32>,
    last: Option<Decoded>,
    /// The start of the record before the next, whether that was decoded or skimmed.
    previous: Option<StartLsn>,
    fragment: Option<Fragment>,
    skipped_continuation: bool,
    /// The skipped bytes look like the end of a segment switch's header.
    skipped_switch: bool,
}

impl Decoder {
    /// Decodes the records that start in `range`, whose ends may be any positions.
    pub fn new(log: Identity, range: Range<u64>) -> Self {
        Self::with_window(log, range, READ_AHEAD)
    }

    /// As [`Self::new`], for a caller that never asks for [`Self::record`]. Its memory is bounded, and of
    /// a long record it checks the header and the checksum.
    pub fn of_spans(log: Identity, range: Range<u64>) -> Self {
        Self { spans_only: true, ..Self::new(log, range) }
    }

    /// A decoder that asks its source for no page that it does not need. [`Self::restart`] gives it a range.
    pub fn page_by_page(log: Identity) -> Self {
        Self::with_window(log, 0..0, 1)
    }

    fn with_window(log: Identity, range: Range<u64>, pages: u64) -> Self {
        let first_page = log.layout.page_start(range.start);
        Self {
            log,
            range,
            first_page,
            window: Window::new(log.layout, pages),
            at: first_page,
            phase: Phase::Seeking,
            timeline: 0,
            assembly: Vec::new(),
            spans_only: false,
            dropped: None,
            last: None,
            previous: None,
            fragment: None,
            skipped_continuation: false,
            skipped_switch: false,
        }
    }

    /// Moves to the next record. After a halt it stays where it is, and can be called again.
    #[inline]
    pub fn advance(&mut self, source: &mut impl Source) -> Result<Span, Halt> {
        if self.assembly.capacity() > KEPT_CAPACITY {
            self.give_back_memory();
        }
        match self.take_whole_record() {
            Some(span) => Ok(span),
            None => self.advance_by_steps(source),
        }
    }

    #[inline(never)]
    fn advance_by_steps(&mut self, source: &mut impl Source) -> Result<Span, Halt> {
        loop {
            match self.step(source) {
                Ok(Some(span)) if span.start.0 >= self.range.start => return Ok(span),
                Ok(_) => self.give_back_memory(),
                Err(Halt::Flaw(_, flaw)) if self.previous.is_none() && self.seek_again(flaw) => {}
                Err(halt) => return Err(halt),
            }
        }
    }

    fn give_back_memory(&mut self) {
        if self.assembly.capacity() > KEPT_CAPACITY && !matches!(self.phase, Phase::Assembling { .. }) {
            self.assembly = Vec::new();
        }
    }

    /// The record that [`Self::advance`] has just found.
    #[inline(always)]
    pub fn record(&self) -> Record<'_> {
        let last = self.last.as_ref().expect("advance has found a record");
        let bytes = match &last.place {
            Some(place) => &self.window.bytes()[place.clone()],
            None => &self.assembly,
        };
        last.sections.record(last.span, bytes)
    }

    /// The first position that is not decoded.
    pub fn position(&self) -> u64 {
        self.at
    }

    /// The start of the record that is being put together, or else [`Self::position`].
    pub fn record_start(&self) -> u64 {
        match self.phase {
            Phase::Assembling { start, .. } => start,
            _ => self.at,
        }
    }

    /// The end of the last record, or else the start of the range.
    pub fn resume_point(&self) -> u64 {
        match &self.last {
            Some(last) => last.span.end.0.max(self.range.start),
            None => self.range.start,
        }
    }

    /// After [`Halt::Pending`], the first byte that the source lacks.
    pub fn wanted(&self) -> u64 {
        self.window.end()
    }

    /// After [`Halt::Pending`]: fails if the source has given all up to `end`, where a record is known to
    /// end, and the decoder still waits for the rest of one that began earlier.
    pub fn check_ends_at(&self, end: u64) -> Result<(), Halt> {
        if self.wanted() >= end && self.record_start() < end {
            return Err(Halt::Flaw(self.record_start(), Flaw::Overrun));
        }
        Ok(())
    }

    /// The newest record that was begun, and neither finished nor followed by a finished one.
    pub fn fragment(&self) -> Option<Fragment> {
        self.fragment
    }

    /// Whether the first page opened in the middle of a record.
    pub fn skipped_continuation(&self) -> bool {
        self.skipped_continuation
    }

    /// After a halt: makes the next step ask the source for the present page again.
    pub fn forget_read_ahead(&mut self) {
        self.window.clear();
    }

    /// After a halt: forgets all that was read beyond the last record, which a writer at work may have
    /// changed since. `log` is the same log, perhaps on a newer timeline.
    pub fn rewind(&mut self, log: Identity) {
        self.log = log;
        self.window.clear();
        match &self.last {
            Some(last) => self.go_to(last.span.end.0, Phase::Between),
            None => self.seek_from(log.layout.page_start(self.range.start)),
        }
    }

    /// Begins again on `range`, and keeps nothing but its memory.
    pub fn restart(&mut self, range: Range<u64>) {
        self.range = range;
        self.last = None;
        self.skipped_continuation = false;
        self.rewind(self.log);
    }

    /// Before the first record: decides whether `flaw` only shows that decoding began in the wrong
    /// place, and if so moves. It may have begun behind a segment switch, where there are only zeros.
    #[cold]
    fn seek_again(&mut self, flaw: Flaw) -> bool {
        let layout = &self.log.layout;
        let is_unwritten = matches!(flaw, Flaw::Length(0) | Flaw::Magic(0) | Flaw::PageAddress(_));
        let segment = layout.segment_start(self.first_page);
        let page = if flaw == Flaw::Length(0) && self.skipped_switch {
            layout.segment_end(self.at)
        } else if self.first_page == segment || (is_unwritten && self.phase != Phase::Seeking) {
            // A page with a sound header is not behind a switch, so this is where the WAL ends.
            return false;
        } else if is_unwritten && self.first_page == layout.page_start(self.range.start) {
            // The WAL may end at the very edge of the page before, which is cheap to find out.
            self.first_page - layout.page
        } else {
            segment
        };
        self.seek_from(page);
        true
    }

    fn seek_from(&mut self, page: u64) {
        self.first_page = page;
        self.previous = None;
        self.go_to(page, Phase::Seeking);
    }

    fn go_to(&mut self, at: u64, phase: Phase) {
        self.at = at;
        self.phase = phase;
        self.timeline = 0;
        self.fragment = None;
        self.skipped_switch = false;
    }

    #[inline]
    fn fetch(&mut self, source: &mut impl Source, len: u64) -> Result<Range<usize>, Halt> {
        self.window.fetch(source, self.at, len).map_err(Halt::Error)?.ok_or(Halt::Pending)
    }

    /// Takes a page header, or what one record has on the present page.
    #[inline]
    fn step(&mut self, source: &mut impl Source) -> Result<Option<Span>, Halt> {
        let layout = self.log.layout;
        let header = if self.at == layout.page_start(self.at) { layout.header_len(self.at) } else { 0 };
        if self.at + header >= self.range.end && !matches!(self.phase, Phase::Assembling { .. }) {
            return Err(Halt::EndOfRange);
        }
        if header > 0 {
            self.open_page(source, header)?;
            return Ok(None);
        }
        let room = layout.page_end(self.at) - self.at;
        match self.phase {
            Phase::Seeking | Phase::Between => self.begin_record(source, room),
            Phase::Assembling { start, owed } => self.assemble(source, start, owed, room),
            Phase::Skipping { owed } => {
                self.skip(source, owed, room)?;
                Ok(None)
            }
        }
    }

    fn open_page(&mut self, source: &mut impl Source, len: u64) -> Result<(), Halt> {
        let page = self.at;
        if let Phase::Assembling { start, .. } = self.phase {
            self.fragment = Some(Fragment { start: StartLsn(start), page });
        }
        let place = self.fetch(source, len)?;
        let header = PageHeader::parse(&self.window.bytes()[place]).expect("the header is whole");
        let lowest_timeline = self.timeline.max(source.lowest_timeline(page));
        let opening =
            header.check(&self.log, page, lowest_timeline).map_err(|flaw| Halt::Flaw(page, flaw))?;
        self.phase = match (self.phase, opening) {
            (_, Opening::Overwrite) | (Phase::Seeking | Phase::Between, Opening::Record) => Phase::Between,
            (Phase::Seeking, Opening::Continuation(owed)) => Phase::Skipping { owed },
            (Phase::Skipping { owed } | Phase::Assembling { owed, .. }, Opening::Continuation(left))
                if left == owed =>
            {
                self.phase
            }
            _ => return Err(Halt::Flaw(page, Flaw::Continuation)),
        };
        self.timeline = header.timeline;
        self.at += len;
        Ok(())
    }

    fn skip(&mut self, source: &mut impl Source, owed: u32, room: u64) -> Result<(), Halt> {
        let len = room.min(owed.into());
        let place = self.fetch(source, len)?;
        // A switch is a bare header, whose last word starts with its operation and resource manager.
        let Head { info, rmgr, .. } = Head::SWITCH;
        self.skipped_switch = matches!(owed, 8 | 16)
            && self.window.bytes()[place.end - WORD..place.end].starts_with(&[info, rmgr.0, 0, 0]);
        self.skipped_continuation = true;
        self.at += len.next_multiple_of(WORD as u64);
        self.phase =
            if len < owed.into() { Phase::Skipping { owed: owed - len as u32 } } else { Phase::Between };
        Ok(())
    }

    #[inline]
    fn begin_record(&mut self, source: &mut impl Source, room: u64) -> Result<Option<Span>, Halt> {
        let start = self.at;
        let place = self.fetch(source, size_of::<u32>() as u64)?;
        let len = u32::from_le_bytes(self.window.bytes()[place].try_into().expect("four bytes"));
        if !(RECORD_HEADER..=MAX_RECORD_LEN).contains(&(len as usize)) {
            return Err(self.refuse_length(source, len, room));
        }
        if u64::from(len) > room {
            self.assembly.clear();
            self.dropped = None;
            self.phase = Phase::Assembling { start, owed: len };
            return Ok(None);
        }
        let place = self.fetch(source, len.into())?;
        let sections = self.check(start, &self.window.bytes()[place.clone()])?;
        Ok(Some(self.finish(start, len.into(), sections, Some(place))))
    }

    /// PostgreSQL 15 and older can write records beyond the limit. Such a length is no flaw if the
    /// next page's header counts the same bytes.
    #[cold]
    fn refuse_length(&mut self, source: &mut impl Source, len: u32, room: u64) -> Halt {
        let (start, next_page) = (StartLsn(self.at), self.at + room);
        if len as usize > MAX_RECORD_LEN
            && let Ok(Some(place)) =
                self.window.fetch(source, next_page, self.log.layout.header_len(next_page))
            && let Some(header) = PageHeader::parse(&self.window.bytes()[place])
            && header.check(&self.log, next_page, self.timeline)
                == Ok(Opening::Continuation(len - room as u32))
        {
            return Halt::Error(Error::Invalid(format!(
                "the record at {start} has {len} bytes, which is over walbuf's limit of 1020MB; start after it"
            )));
        }
        Halt::Flaw(start.0, Flaw::Length(len))
    }

    fn assemble(
        &mut self,
        source: &mut impl Source,
        start: u64,
        owed: u32,
        room: u64,
    ) -> Result<Option<Span>, Halt> {
        let len = room.min(owed.into());
        if self.spans_only && self.assembly.len() as u64 > READ_AHEAD * self.log.layout.page {
            self.dropped = Some(extend_checksum(self.dropped.unwrap_or(0), &self.assembly[RECORD_HEADER..]));
            self.assembly.truncate(RECORD_HEADER);
        }
        let before = self.assembly.len();
        let place = self.fetch(source, len)?;
        if self.assembly.capacity() - before < place.len() {
            self.grow_assembly(start, place.len(), owed as usize)?;
        }
        self.assembly.extend_from_slice(&self.window.bytes()[place]);
        if len == u64::from(owed) {
            let sections = self.check_assembly(start).inspect_err(|_| self.assembly.truncate(before))?;
            return Ok(Some(self.finish(start, len, sections, None)));
        }
        // The header is checked as soon as it is whole, since the length may be left-over bytes.
        if before < RECORD_HEADER && self.assembly.len() >= RECORD_HEADER {
            self.check_header(start, &self.assembly).inspect_err(|_| self.assembly.truncate(before))?;
        }
        self.at += len;
        self.phase = Phase::Assembling { start, owed: owed - len as u32 };
        Ok(None)
    }

    /// Doubles the buffer, by at least `needed` bytes and at most the `owed` that are to come.
    #[cold]
    fn grow_assembly(&mut self, start: u64, needed: usize, owed: usize) -> Result<(), Halt> {
        let have = self.assembly.len();
        self.assembly
            .try_reserve_exact(have.clamp(needed, owed))
            .map_err(|_| Halt::Error(Error::no_memory_for_record(StartLsn(start), have + owed)))
    }

    #[inline]
    fn check_header(&self, start: u64, bytes: &[u8]) -> Result<RecordHeader, Halt> {
        let header = RecordHeader::parse(bytes).expect("the header is whole");
        header
            .check(self.log.version, self.first_page, self.previous)
            .map_err(|flaw| Halt::Flaw(start, flaw))?;
        Ok(header)
    }

    fn check_assembly(&self, start: u64) -> Result<Sections, Halt> {
        let Some(dropped) = self.dropped else { return self.check(start, &self.assembly) };
        let header = self.check_header(start, &self.assembly)?;
        Sections::check_sum(header, dropped, &self.assembly, self.log.version)
            .map_err(|flaw| Halt::Flaw(start, flaw))
    }

    #[inline]
    fn check(&self, start: u64, bytes: &[u8]) -> Result<Sections, Halt> {
        let header = self.check_header(start, bytes)?;
        Sections::check(header, bytes, self.log.version).map_err(|flaw| {
            if flaw == Flaw::Body && Sections::fit_another_block_size(header, bytes, self.log.version) {
                return Halt::Error(Error::Invalid(format!(
                    "the record at {} has page images from a server whose BLCKSZ is not {PAGE_SIZE}; use that server's pg_waldump",
                    StartLsn(start)
                )));
            }
            Halt::Flaw(start, flaw)
        })
    }

    /// Steps over the last `len` bytes of a record.
    #[inline(always)]
    fn finish(&mut self, start: u64, len: u64, sections: Sections, place: Option<Range<usize>>) -> Span {
        self.at += len.next_multiple_of(WORD as u64);
        if sections.header.head.is_switch() {
            self.at = self.at.next_multiple_of(self.log.layout.segment);
        }
        let span = Span { start: StartLsn(start), end: EndLsn(self.at) };
        self.phase = Phase::Between;
        self.fragment = None;
        self.previous = Some(span.start);
        self.last = Some(Decoded { span, sections, place });
        span
    }
}
