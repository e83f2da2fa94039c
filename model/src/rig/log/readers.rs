//! The readers of a log, each of which compares what it gets with the specification.

use std::sync::Arc;

use walbuf::checking::{ByteTail, ReaderKind, Tail, Wait};
use walbuf::{Lsn, Mark, ReadOptions};

use super::Process;
use super::ledger::{Entry, OURS, Reading};
use crate::disk::SimDisk;
use crate::engine::Engine;
use crate::engine::observer::{self, reach, violate};
use crate::engine::weak::Weak;
use crate::property::{Property, lsn};

impl Process {
    /// A reader of the flushed records from `from` on, or from the oldest with 0.
    pub fn reader(&self, from: u64) -> RecordReader<'_> {
        let from = if from == 0 { self.log.segments.retention.oldest() } else { from };
        let tail = Tail::new(Arc::clone(&self.log), &ReadOptions::new(Lsn(from)), ReaderKind::Local);
        RecordReader { process: self, tail: self.excused_or_removed(tail), from, got: Vec::new() }
    }

    /// A reader of the flushed bytes from `from` on, or from the oldest with 0.
    pub fn byte_reader(&self, from: u64) -> BytesReader<'_> {
        let tail = ByteTail::new(Arc::clone(&self.log), &ReadOptions::new(Lsn(from)));
        BytesReader { process: self, tail: self.excused_or_removed(tail) }
    }

    /// `retention`: reads the first record from `from` on, where a pin is.
    pub fn read_pinned(&self, from: u64) {
        let mut reader = self.reader(from);
        reader.read(Wait::No);
        if reader.has_failed() {
            violate(
                Property::Retention,
                format!("The log is pinned at {}, and cannot be read there.", lsn(from)),
            );
        }
    }

    /// Compares what the record readers have got with the ledger.
    pub fn check_readings(&self) {
        self.rig.ledger().check_readings();
    }
}

/// A record reader whose records are compared with the ledger when the process ends.
pub struct RecordReader<'a> {
    process: &'a Process,
    /// It is gone after an error.
    tail: Option<Tail<SimDisk>>,
    from: u64,
    got: Vec<Entry>,
}

impl RecordReader<'_> {
    /// Reads one of the rig's records, and says whether there was one.
    pub fn read(&mut self, wait: Wait) -> bool {
        while let Some(tail) = &mut self.tail {
            match self.process.excused_or_removed(tail.advance(wait)) {
                Some(true) if tail.record().rmgr == OURS => {
                    let record = tail.record();
                    Weak::note("XLogReadRecord", || {
                        format!("returns the record at {}", lsn(record.span.start.0))
                    });
                    reach("the reader gets a record");
                    check_flushed(record.span.end.0);
                    self.got.push(Entry { span: record.span, payload: record.main_data.to_vec() });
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

    /// Whether an error has ended it.
    pub fn has_failed(&self) -> bool {
        self.tail.is_none()
    }

    /// Reads what is there. Everything flushed by now must be among it.
    pub fn drain(&mut self) {
        let flushed = self.process.log.ring.mark(Mark::Flushed);
        while self.read(Wait::No) {}
        if self.has_failed() {
            return;
        }
        let next = self.got.last().map_or(self.from, |last| last.span.end.0);
        let ledger = self.process.rig.ledger();
        if let Some((start, _)) = ledger.entries.range(next..).find(|(_, entry)| entry.span.end.0 <= flushed)
        {
            violate(Property::NoGap, format!("A reader stops before the flushed record at {}.", lsn(*start)));
        }
    }
}

impl Drop for RecordReader<'_> {
    fn drop(&mut self) {
        let reading = Reading { from: self.from, entries: std::mem::take(&mut self.got) };
        self.process.rig.ledger().readings.push(reading);
    }
}

/// A reader of bytes. It has no checksum to fall back on, so each read is compared with the files.
pub struct BytesReader<'a> {
    process: &'a Process,
    /// It is gone after an error.
    tail: Option<ByteTail<SimDisk>>,
}

impl BytesReader<'_> {
    /// Reads up to `len` bytes, and says whether there were any. All that is flushed must be there.
    pub fn read(&mut self, len: usize, wait: Wait) -> bool {
        let Some(tail) = &mut self.tail else { return false };
        let flushed = self.process.log.ring.mark(Mark::Flushed);
        let Lsn(start) = tail.position();
        let mut bytes = vec![0; len];
        let Some(read) = self.process.excused_or_removed(tail.read(&mut bytes, wait)) else {
            self.tail = None;
            return false;
        };
        let end = start + read as u64;
        Weak::note("XLogSendPhysical", || format!("gets {}..{}", lsn(start), lsn(end)));
        if tail.position() != Lsn(end) || (read == 0 && start < flushed) {
            violate(Property::NoGap, format!("A reader of bytes does not go on from {}.", lsn(end)));
        }
        if read > 0 {
            reach("the reader gets bytes");
            check_flushed(end);
            self.compare(start, &bytes[..read]);
        }
        read > 0
    }

    /// Reads what is there, `len` bytes at a time.
    pub fn drain(&mut self, len: usize) {
        while self.read(len, Wait::No) && !observer::violated() {}
    }

    /// Reads a closed log to its end, where the reader must finish.
    pub fn drain_to_close(&mut self) {
        self.drain(100);
        if self.tail.as_ref().is_some_and(|tail| !tail.is_finished()) {
            violate(Property::Progress, "A reader at the end of a closed log does not finish.".into());
        }
    }

    /// The position of the next byte, unless an error has ended the reader.
    pub fn position(&self) -> Option<u64> {
        self.tail.as_ref().map(|tail| tail.position().0)
    }

    /// Flushed bytes never change, so their file has them, or had them when it was retired.
    fn compare(&self, start: u64, bytes: &[u8]) {
        let identity = &self.process.log.segments.identity;
        let layout = &identity.layout;
        let mut file = Vec::new();
        for (at, byte) in (start..).zip(bytes) {
            if at == start || at == layout.segment_start(at) {
                let name = identity.segment_name(layout.segment_of(at));
                file = self.process.rig.disk.peek_even_retired(&name).unwrap_or_default();
            }
            if file.get((at - layout.segment_start(at)) as usize) != Some(byte) {
                let message = format!("A reader gets a byte at {} that was not appended there.", lsn(at));
                return violate(Property::ExactRead, message);
            }
        }
    }
}

/// `bounded-read`, for a reader of the flushed mark that has got the bytes up to `end`.
fn check_flushed(end: u64) {
    let flushed = observer::marks().flushed;
    if end > flushed {
        let (end, flushed) = (lsn(end), lsn(flushed));
        violate(Property::BoundedRead, format!("A reader gets up to {end}, but only {flushed} is flushed."));
    }
}
