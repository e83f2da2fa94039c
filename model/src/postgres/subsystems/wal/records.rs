//! The records that backends insert, and the [`Spec`] that they make.
//!
//! A record's place is decided when the tree reserves it. However the tree does that, it then fills in the
//! record's `xl_prev`. So the next record of the log is the one that points to the last.

use std::cmp::Ordering;
use std::ops::Range;

use crate::postgres::host::interface::{PAGE, SEGMENT};
use crate::property::lsn;
use crate::spec::{PageSizes, Spec};

const SIZES: PageSizes = PageSizes { page: PAGE, segment: SEGMENT, short_header: 24, long_header: 40 };
/// A switch is a record's header alone.
const SWITCH_BYTES: u64 = 24;
/// Offsets in `XLogRecord`.
const XL_PREV: Range<usize> = 8..16;
const XL_INFO: usize = 16;
const XL_RMID: usize = 17;
const XL_CRC: Range<usize> = 20..24;
/// The offset of `xlp_info` in a page, and its bits.
const XLP_INFO: u64 = 2;
const XLP_FIRST_IS_CONTRECORD: u16 = 1;
const XLP_LONG_HEADER: u16 = 2;

/// What page headers hold in this tree.
#[derive(Clone, Copy, Default)]
pub struct PageFormat {
    pub magic: u16,
    pub flags: u16,
    pub system_identifier: u64,
}

#[derive(Clone)]
struct Record {
    /// A copy of the record as it was assembled, in the inserting backend's heap.
    bytes: *const [u8],
    is_switch: bool,
    /// Its `xl_info`, if it is one of `RM_XLOG_ID`.
    info: Option<u8>,
    /// Its `xl_prev`, as its backend has left it.
    link: u64,
    /// Where the specification has put it.
    specified: Option<Range<u64>>,
    /// Where `XLogInsertRecord` says that it is.
    reported: Option<Range<u64>>,
}

#[derive(Clone)]
pub struct Records {
    pub spec: Spec,
    /// Where timeline 1 ends, if it does.
    pub switch: Option<u64>,
    format: PageFormat,
    records: Vec<Record>,
    /// The numbers of those that are not in the specification yet.
    unplaced: Vec<usize>,
    /// The `xl_prev` of the next record.
    last_start: u64,
}

impl Default for Records {
    fn default() -> Self {
        Self::new(PageFormat::default(), &[], 0)
    }
}

impl Records {
    /// A log that starts with these bytes, whose last record starts at `last_start`.
    pub fn new(format: PageFormat, bytes: &[u8], last_start: u64) -> Self {
        let spec = Spec::starting_with(SIZES, bytes);
        Self { spec, switch: None, format, records: Vec::new(), unplaced: Vec::new(), last_start }
    }

    /// Returns the record's number.
    ///
    /// # Safety
    /// `bytes` is a whole record. It stays allocated for this execution.
    pub unsafe fn begin(&mut self, bytes: *const [u8], is_switch: bool) -> usize {
        self.unplaced.push(self.records.len());
        // SAFETY: the caller's promise.
        let header = unsafe { &*bytes };
        let info = (header[XL_RMID] == 0).then_some(header[XL_INFO]);
        self.records.push(Record { bytes, is_switch, info, link: 0, specified: None, reported: None });
        self.records.len() - 1
    }

    pub fn end(&mut self, number: usize, reported: Range<u64>) {
        let record = &mut self.records[number];
        // Nothing is inserted by a call that must be made again, or by a switch where a segment has ended.
        let is_after_segment = reported.start.is_multiple_of(SEGMENT) && reported.start <= self.spec.end();
        if reported.end == 0 || (record.is_switch && reported.is_empty() && is_after_segment) {
            record.specified = Some(reported.clone());
            self.unplaced.retain(|&other| other != number);
        }
        record.reported = Some(reported);
    }

    pub fn unfinished(&self) -> usize {
        self.records.iter().filter(|record| record.reported.is_none()).count()
    }

    /// The first position at which `bytes`, read from `start`, are not the log's. A page may lack the tree's
    /// usual flags, as it does if it was made during a backup.
    pub fn first_difference(&self, start: u64, bytes: &[u8]) -> Option<u64> {
        let at = self.spec.first_difference(start, bytes)?;
        let (got, rest) = bytes[(at - start) as usize..].split_first()?;
        if at % PAGE == XLP_INFO && self.spec.byte(at) == Some(got | self.format.flags as u8) {
            return self.first_difference(at + 1, rest);
        }
        Some(at)
    }

    /// The records that are in the log, with their places.
    fn placed(&self) -> impl Iterator<Item = (&Record, &Range<u64>)> {
        self.records
            .iter()
            .filter_map(|it| Some((it, it.specified.as_ref().filter(|span| !span.is_empty())?)))
    }

    /// The start of the last record of `RM_XLOG_ID` with this `info` before `position`.
    pub fn last_before(&self, position: u64, info: u8) -> Option<u64> {
        let starts =
            self.placed().filter(|(record, _)| record.info == Some(info)).map(|(_, span)| span.start);
        starts.filter(|&start| start < position).max()
    }

    /// The end of the last record that ends at `position` or before.
    pub fn last_end_within(&self, position: u64) -> u64 {
        self.placed().map(|(_, span)| span.end).filter(|&end| end <= position).max().unwrap_or(SEGMENT)
    }

    /// Forgets all from `end` on. Timeline 2 goes on from there.
    pub fn end_timeline(&mut self, end: u64) {
        self.records.retain(|record| record.specified.as_ref().is_some_and(|span| span.end <= end));
        self.last_start = self.placed().map(|(_, span)| span.start).max().unwrap_or(self.last_start);
        self.spec.cut(end);
        self.switch = Some(end);
    }

    fn bytes_of(&self, number: usize) -> &[u8] {
        // SAFETY: the promise made to `begin`.
        unsafe { &*self.records[number].bytes }
    }

    pub fn set_link(&mut self, number: usize, link: u64) {
        self.records[number].link = link;
    }

    /// The number of the log's next record, if the tree has reserved it.
    pub fn next_to_place(&self) -> Option<usize> {
        self.unplaced.iter().copied().find(|&number| self.records[number].link == self.last_start)
    }

    /// Adds that record to the specification, and returns its place.
    pub fn place(&mut self, number: usize) -> Range<u64> {
        self.unplaced.retain(|&other| other != number);
        let mut bytes = self.bytes_of(number).to_vec();
        bytes[XL_PREV].copy_from_slice(&self.records[number].link.to_le_bytes());
        let crc = crc32c::crc32c_append(crc32c::crc32c(&bytes[XL_CRC.end..]), &bytes[..XL_CRC.start]);
        bytes[XL_CRC].copy_from_slice(&crc.to_le_bytes());
        let (format, record) = (self.format, &mut self.records[number]);
        let timeline = if self.switch.is_some() { 2 } else { 1 };
        let header = |page, owed, _| format.header(timeline, page, owed);
        let span = self.spec.append_bytes(&bytes, record.is_switch, header).span;
        self.last_start = span.start;
        record.specified = Some(span.clone());
        span
    }

    /// Once every insertion has ended: what is wrong with the place of one, if anything is.
    pub fn misplaced(&self) -> Option<String> {
        self.records.iter().find_map(|record| {
            let reported = record.reported.as_ref()?;
            let (start, end) = (lsn(reported.start), lsn(reported.end));
            let Some(specified) = &record.specified else {
                return Some(format!("The record at {start} does not point to the one before it."));
            };
            let ends = if record.is_switch && !specified.is_empty() {
                ends_of_switch(specified.start)
            } else {
                [specified.end; 2]
            };
            let is_right = reported.start == specified.start && ends.contains(&reported.end);
            let (right_start, right_end) = (lsn(specified.start), lsn(ends[0]));
            (!is_right).then(|| {
                format!("The record that belongs at {right_start}..{right_end} is at {start}..{end}.")
            })
        })
    }
}

/// A switch takes the rest of its segment, but the tree reports where its record ends. At a page's edge, that
/// may be on either side of the next page's header.
fn ends_of_switch(start: u64) -> [u64; 2] {
    let (end, next_page) = (start + SWITCH_BYTES, (start + 1).next_multiple_of(PAGE));
    let header = if next_page.is_multiple_of(SEGMENT) { SIZES.long_header } else { SIZES.short_header };
    match end.cmp(&next_page) {
        Ordering::Less => [end; 2],
        Ordering::Equal => [end, end + header],
        Ordering::Greater => [end + header; 2],
    }
}

impl PageFormat {
    /// The header of the page at `page`, on which `owed` bytes of a record go on.
    fn header(self, timeline: u32, page: u64, owed: u64) -> Vec<u8> {
        let is_long = page.is_multiple_of(SEGMENT);
        let mut flags = self.flags;
        if owed > 0 {
            flags |= XLP_FIRST_IS_CONTRECORD;
        }
        if is_long {
            flags |= XLP_LONG_HEADER;
        }
        let mut header = [self.magic.to_le_bytes(), flags.to_le_bytes()].concat();
        header.extend(timeline.to_le_bytes());
        header.extend(page.to_le_bytes());
        // xlp_rem_len, and the padding after it.
        header.extend(owed.to_le_bytes());
        if is_long {
            header.extend(self.system_identifier.to_le_bytes());
            header.extend((SEGMENT as u32).to_le_bytes());
            header.extend((PAGE as u32).to_le_bytes());
        }
        header
    }
}
