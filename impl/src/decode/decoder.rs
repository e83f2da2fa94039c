//! Turning pages into checked records: `XLogReadRecord`.
//!
//! The decoder can stop at any byte and go on later. A record that lies on one page is borrowed
//! from the window. A longer one is put together page by page, so memory grows only with bytes
//! that were really read, never by a length field.

use std::ops::Range;

use super::window::{Source, Window};
use crate::format::{
    Head, Identity, MAX_RECORD_LEN, Opening, PageHeader, RECORD_HEADER, RecordHeader, Sections,
};
use crate::layout::WORD;
use crate::{EndLsn, Error, Flaw, Record, Span, StartLsn};

/// The assembly buffer gives back memory beyond this, once a long record is done with.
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
    /// The source failed.
    Error(Error),
}

/// An unfinished record that has left its first page.
#[derive(Clone, Copy, Debug)]
pub struct Fragment {
    pub start: StartLsn,
    /// The last page that it was followed onto.
    pub page: u64,
}

/// What the next bytes belong to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// The first page, which may open with anything.
    Seeking,
    /// A record that began before the first page, with this many bytes to go.
    Skipping(u32),
    /// A new record.
    Between,
    /// The record in `assembly`, with its start and the bytes to go.
    Assembling(u64, u32),
}

pub struct Decoder {
    log: Identity,
    /// Where wanted records start.
    range: Range<u64>,
    /// The page where decoding began.
    first_page: u64,
    window: Window,
    at: u64,
    state: State,
    timeline: u32,
    assembly: Vec<u8>,
    /// The last record, with its place in the window or else in `assembly`.
    last: Option<(Span, Sections, Option<Range<usize>>)>,
    fragment: Option<Fragment>,
    skipped_continuation: bool,
    /// The skipped bytes look like the end of a segment switch's header.
    skipped_switch: bool,
}

impl Decoder {
    /// Decodes the records that start in `range`, whose ends may be any positions.
    pub fn new(log: Identity, range: Range<u64>) -> Self {
        let first_page = log.layout.page_start(range.start);
        Self {
            log,
            range,
            first_page,
            window: Window::new(log.layout),
            at: first_page,
            state: State::Seeking,
            timeline: 0,
            assembly: Vec::new(),
            last: None,
            fragment: None,
            skipped_continuation: false,
            skipped_switch: false,
        }
    }

    /// Moves to the next record. After a halt it stays where it is, and can be called again.
    #[inline]
    pub fn advance(&mut self, source: &mut impl Source) -> Result<Span, Halt> {
        loop {
            match self.step(source) {
                Ok(Some(span)) if span.start.0 >= self.range.start => return Ok(span),
                Ok(_) => {}
                Err(Halt::Flaw(_, flaw)) if self.last.is_none() && self.seek_again(flaw) => {}
                Err(halt) => return Err(halt),
            }
        }
    }

    /// The record that [`Self::advance`] has just found.
    #[inline(always)]
    pub fn record(&self) -> Record<'_> {
        let (span, sections, place) = self.last.as_ref().expect("advance has found a record");
        sections.record(*span, place.clone().map_or(&self.assembly, |range| &self.window.bytes[range]))
    }

    /// The first position that is not decoded.
    pub fn position(&self) -> u64 {
        self.at
    }

    /// The end of the last record, or else the start of the range.
    pub fn resume_point(&self) -> u64 {
        self.last.as_ref().map_or(0, |last| last.0.end.0).max(self.range.start)
    }

    /// After [`Halt::Pending`], the first byte that the source lacks.
    pub fn wanted(&self) -> u64 {
        self.window.end()
    }

    /// The newest record that was begun, and neither finished nor followed by a finished one.
    pub fn fragment(&self) -> Option<Fragment> {
        self.fragment
    }

    /// Whether the first page opened in the middle of a record.
    pub fn skipped_continuation(&self) -> bool {
        self.skipped_continuation
    }

    /// Decoding may have begun behind a segment switch, where there are only zeros.
    #[cold]
    fn seek_again(&mut self, flaw: Flaw) -> bool {
        let segment = self.log.layout.segment_start(self.first_page);
        self.first_page = match flaw {
            Flaw::Length(0) if self.skipped_switch => self.log.layout.segment_end(self.at),
            _ if self.first_page > segment => segment,
            _ => return false,
        };
        (self.at, self.state, self.timeline) = (self.first_page, State::Seeking, 0);
        (self.fragment, self.skipped_switch) = (None, false);
        true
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
        if self.at + header >= self.range.end && !matches!(self.state, State::Assembling(..)) {
            return Err(Halt::EndOfRange);
        }
        if header > 0 {
            return self.open_page(source, header).map(|()| None);
        }
        let room = layout.page_end(self.at) - self.at;
        match self.state {
            State::Seeking | State::Between => self.begin_record(source, room),
            State::Skipping(owed) => self.skip(source, owed, room).map(|()| None),
            State::Assembling(start, owed) => self.assemble(source, start, owed, room),
        }
    }

    fn open_page(&mut self, source: &mut impl Source, len: u64) -> Result<(), Halt> {
        let page = self.at;
        if let State::Assembling(start, _) = self.state {
            self.fragment = Some(Fragment { start: StartLsn(start), page });
        }
        let place = self.fetch(source, len)?;
        let header = PageHeader::parse(&self.window.bytes[place]).expect("the header is whole");
        let opening = header.check(&self.log, page, self.timeline).map_err(|flaw| Halt::Flaw(page, flaw))?;
        self.state = match (self.state, opening) {
            (_, Opening::Overwrite) | (State::Seeking | State::Between, Opening::Record) => State::Between,
            (State::Seeking, Opening::Continuation(owed)) => State::Skipping(owed),
            (State::Skipping(owed) | State::Assembling(_, owed), Opening::Continuation(left))
                if left == owed =>
            {
                self.state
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
        let Head { info, rmgr, .. } = Head::SWITCH;
        self.skipped_switch = matches!(owed, 8 | 16)
            && self.window.bytes[place]
                .rchunks(WORD)
                .take(1)
                .any(|word| word.starts_with(&[info, rmgr.0, 0, 0]));
        self.skipped_continuation = true;
        self.at += len.next_multiple_of(WORD as u64);
        self.state = if len < owed.into() { State::Skipping(owed - len as u32) } else { State::Between };
        Ok(())
    }

    #[inline]
    fn begin_record(&mut self, source: &mut impl Source, room: u64) -> Result<Option<Span>, Halt> {
        let start = self.at;
        let place = self.fetch(source, size_of::<u32>() as u64)?;
        let len = u32::from_le_bytes(self.window.bytes[place].try_into().expect("four bytes"));
        if !(RECORD_HEADER..=MAX_RECORD_LEN).contains(&(len as usize)) {
            return Err(Halt::Flaw(start, Flaw::Length(len)));
        }
        if u64::from(len) > room {
            self.assembly.clear();
            self.assembly.shrink_to(KEPT_CAPACITY);
            self.state = State::Assembling(start, len);
            return Ok(None);
        }
        let place = self.fetch(source, len.into())?;
        let sections = self.check(start, &self.window.bytes[place.clone()])?;
        Ok(Some(self.finish(start, len.into(), sections, Some(place))))
    }

    fn assemble(
        &mut self,
        source: &mut impl Source,
        start: u64,
        owed: u32,
        room: u64,
    ) -> Result<Option<Span>, Halt> {
        let (len, before) = (room.min(owed.into()), self.assembly.len());
        let place = self.fetch(source, len)?;
        self.assembly.extend_from_slice(&self.window.bytes[place]);
        let checked = if len == u64::from(owed) {
            self.check(start, &self.assembly).map(Some)
        } else if before < RECORD_HEADER && self.assembly.len() >= RECORD_HEADER {
            self.check_header(start, &self.assembly).map(|_| None)
        } else {
            Ok(None)
        };
        if let Some(sections) = checked.inspect_err(|_| self.assembly.truncate(before))? {
            return Ok(Some(self.finish(start, len, sections, None)));
        }
        self.at += len;
        self.state = State::Assembling(start, owed - len as u32);
        Ok(None)
    }

    #[inline]
    fn check_header(&self, start: u64, bytes: &[u8]) -> Result<RecordHeader, Halt> {
        let header = RecordHeader::parse(bytes).expect("the header is whole");
        let previous = self.last.as_ref().map(|last| last.0.start);
        header.check(self.log.version, start, previous).map_err(|flaw| Halt::Flaw(start, flaw))?;
        Ok(header)
    }

    #[inline]
    fn check(&self, start: u64, bytes: &[u8]) -> Result<Sections, Halt> {
        Sections::check(self.check_header(start, bytes)?, bytes, self.log.version)
            .map_err(|flaw| Halt::Flaw(start, flaw))
    }

    /// Steps over the last `len` bytes of a record.
    #[inline]
    fn finish(&mut self, start: u64, len: u64, sections: Sections, place: Option<Range<usize>>) -> Span {
        self.at += len.next_multiple_of(WORD as u64);
        if sections.header.head.is_switch() {
            self.at = self.at.next_multiple_of(self.log.layout.segment);
        }
        let span = Span { start: StartLsn(start), end: EndLsn(self.at) };
        (self.state, self.fragment, self.last) = (State::Between, None, Some((span, sections, place)));
        span
    }
}
