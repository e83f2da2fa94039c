//! Two faster ways over a page's records. Neither reports a flaw: each gives up, and the decoder's
//! steps then find out what is wrong.

use super::{Decoder, Phase};
use crate::decode::Source;
use crate::format::{RECORD_HEADER, RecordHeader, Sections};
use crate::layout::WORD;
use crate::{Span, StartLsn};

impl Decoder {
    /// The common case, with the same checks as the steps make: a sound and wanted record comes next,
    /// all on this page and in the window. In any other case it changes nothing.
    #[inline]
    pub(super) fn take_whole_record(&mut self) -> Option<Span> {
        let (start, layout) = (self.at, &self.log.layout);
        if self.phase != Phase::Between || layout.page_offset(start) == 0 || !self.range.contains(&start) {
            return None;
        }
        let place = self.window.rest_of_page(start)?;
        let rest = &self.window.bytes()[place.clone()];
        let len = u32::from_le_bytes(*rest.first_chunk()?) as usize;
        let bytes = rest.get(..len)?;
        let header = RecordHeader::parse(bytes)?;
        header.check(self.log.version, self.first_page, self.previous).ok()?;
        let sections = Sections::check(header, bytes, self.log.version).ok()?;
        Some(self.finish(start, len as u64, sections, Some(place.start..place.start + len)))
    }

    /// Before the first advance: follows the lengths of the first page's records, and checks nothing
    /// else of them. If they lead to exactly the start of the range, it moves there and says so.
    pub fn skim(&mut self, source: &mut impl Source) -> bool {
        while self.phase != Phase::Between {
            if self.step(source).is_err() {
                return false;
            }
        }
        let (mut at, mut previous) = (self.at, None);
        while at + RECORD_HEADER as u64 <= self.range.start {
            let Ok(Some(place)) = self.window.fetch(source, at, RECORD_HEADER as u64) else { return false };
            let bytes = &self.window.bytes()[place];
            let len = u32::from_le_bytes(*bytes.first_chunk().expect("the header is whole"));
            let header = RecordHeader::parse(bytes).expect("the header is whole");
            // No record follows a switch on its page.
            if (len as usize) < RECORD_HEADER || header.head.is_switch() {
                return false;
            }
            previous = Some(StartLsn(at));
            at += u64::from(len).next_multiple_of(WORD as u64);
        }
        if at != self.range.start {
            return false;
        }
        self.at = at;
        self.previous = previous;
        true
    }
}
