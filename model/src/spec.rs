//! The specification: an append-only sequence of bytes, and three marks on it.
//!
//! It shares no code with the ring. It lays records out one byte at a time, with no arithmetic on
//! usable positions.

use std::ops::Range;

/// Sizes in bytes.
#[derive(Clone, Copy, Debug, Hash)]
pub struct PageSizes {
    /// A page.
    pub page: u64,
    /// A segment.
    pub segment: u64,
    /// The header of most pages.
    pub short_header: u64,
    /// The header of a segment's first page.
    pub long_header: u64,
}

/// The log as it must read, from position 0.
#[derive(Clone, Hash)]
pub struct Spec {
    sizes: PageSizes,
    bytes: Vec<u8>,
    last: Option<u64>,
}

/// Where the specification put a record.
pub struct Appended {
    /// From its first byte to the end of its padding.
    pub span: Range<u64>,
    /// The start of the record before it.
    pub prev: Option<u64>,
    /// Its bytes, which are never zero and depend on their positions.
    pub payload: Vec<u8>,
}

/// A byte of the header of the page at `page`, on which `owed` bytes of a record go on.
pub fn header_byte(page: u64, owed: u64, index: u64) -> u8 {
    0x80 | (page / 8 + owed * 3 + index) as u8
}

impl Spec {
    /// An empty log.
    pub fn new(sizes: PageSizes) -> Self {
        Self { sizes, bytes: Vec::new(), last: None }
    }

    /// A log whose next record will come after `bytes`.
    pub fn starting_with(sizes: PageSizes, bytes: &[u8]) -> Self {
        Self { sizes, bytes: bytes.to_vec(), last: None }
    }

    /// Forgets all that follows the record which ends at `end`.
    pub fn cut(&mut self, end: u64) {
        self.bytes.truncate(end as usize);
    }

    /// Appends a record of `len` bytes. A switch also takes the rest of its segment.
    pub fn append(&mut self, len: u64, switch: bool) -> Appended {
        let header = |page, owed, len| (0..len).map(|index| header_byte(page, owed, index)).collect();
        self.lay_out(len, switch, header, |_, at| 1 + (at % 127) as u8)
    }

    /// The same for a log of real records. `header` gives the header of a page, from the page's position,
    /// the bytes of a record that go on there, and the header's length.
    pub fn append_bytes(
        &mut self,
        record: &[u8],
        switch: bool,
        header: impl Fn(u64, u64, u64) -> Vec<u8>,
    ) -> Appended {
        self.lay_out(record.len() as u64, switch, header, |index, _| record[index as usize])
    }

    /// `byte` gives a byte of the record from its index and its position.
    fn lay_out(
        &mut self,
        len: u64,
        switch: bool,
        header: impl Fn(u64, u64, u64) -> Vec<u8>,
        byte: impl Fn(u64, u64) -> u8,
    ) -> Appended {
        let PageSizes { page, segment, short_header, long_header } = self.sizes;
        let (mut start, mut payload) = (0, Vec::with_capacity(len as usize));
        for done in 0..len {
            let at = self.end();
            if at.is_multiple_of(page) {
                let header_len = if at.is_multiple_of(segment) { long_header } else { short_header };
                let owed = if done == 0 { 0 } else { len - done };
                self.bytes.extend(header(at, owed, header_len));
            }
            if done == 0 {
                start = self.end();
            }
            let byte = byte(done, self.end());
            payload.push(byte);
            self.bytes.push(byte);
        }
        self.bytes.resize(self.end().next_multiple_of(if switch { segment } else { 8 }) as usize, 0);
        Appended { span: start..self.end(), prev: self.last.replace(start), payload }
    }

    /// The byte at a position, if the log is that long.
    pub fn byte(&self, at: u64) -> Option<u8> {
        self.bytes.get(at as usize).copied()
    }

    /// The end of the log.
    pub fn end(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// The first position at which `bytes`, read from `at`, are not the log's.
    pub fn first_difference(&self, at: u64, bytes: &[u8]) -> Option<u64> {
        if self.bytes.get(at as usize..).is_some_and(|rest| rest.starts_with(bytes)) {
            return None;
        }
        (at..).zip(bytes).find(|&(at, byte)| self.bytes.get(at as usize) != Some(byte)).map(|(at, _)| at)
    }
}

/// The three marks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Marks {
    /// Durable.
    pub flushed: u64,
    /// In files.
    pub written: u64,
    /// Copied.
    pub inserted: u64,
}

impl Marks {
    /// One of the three.
    pub fn get(self, mark: walbuf::Mark) -> u64 {
        match mark {
            walbuf::Mark::Flushed => self.flushed,
            walbuf::Mark::Written => self.written,
            _ => self.inserted,
        }
    }

    /// Whether these marks are in order, and none is behind where it was `before`.
    pub fn may_follow(self, before: Self) -> bool {
        let ordered = self.flushed <= self.written && self.written <= self.inserted;
        ordered
            && before.flushed <= self.flushed
            && before.written <= self.written
            && before.inserted <= self.inserted
    }
}

impl std::fmt::Display for Marks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [flushed, written, inserted] =
            [self.flushed, self.written, self.inserted].map(crate::property::lsn);
        write!(f, "flushed {flushed}, written {written}, inserted {inserted}")
    }
}
