//! The readers of a log, each of which compares what it gets with the specification.

use std::sync::Arc;
use std::time::Instant;

use walbuf::checking::{ByteTail, Cursor, ReaderKind, Tail, Wait};
use walbuf::{Error, Lsn, Mark, ReadOptions};

use super::Process;
use super::ledger::{Entry, OURS, RecordsRead};
use crate::buffers;
use crate::disk::SimDisk;
use crate::engine::Engine;
use crate::engine::observer::{self, reach, violate};
use crate::engine::weak::Weak;
use crate::property::{Property, lsn};
use crate::rig::ring::{check_wait_free, measure};

/// How far a reader reads, and where from.
#[derive(Clone, Copy, Debug)]
pub struct ReaderSetup {
    /// The mark that it stays below.
    pub bound: Mark,
    /// Whether it passes the ring by.
    pub files_only: bool,
}

impl ReaderSetup {
    const DEFAULT: Self = Self { bound: Mark::Flushed, files_only: false };

    /// Every setup that a reader can have.
    pub const ALL: [Self; 5] = [
        Self::DEFAULT,
        Self { bound: Mark::Flushed, files_only: true },
        Self { bound: Mark::Written, files_only: false },
        Self { bound: Mark::Written, files_only: true },
        Self { bound: Mark::Inserted, files_only: false },
    ];

    fn options(self, from: u64) -> ReadOptions {
        ReadOptions::new(Lsn(from)).bound(self.bound).files_only(self.files_only)
    }

    /// `bounded-read`, for a reader that has got the bytes up to `end`.
    fn check_bound(self, end: u64) {
        if buffers::fact_of_marks(|marks| end > marks.get(self.bound)) {
            let (end, bound) = (lsn(end), lsn(buffers::marks().get(self.bound)));
            violate(Property::BoundedRead, format!("A reader gets up to {end}, but its mark is at {bound}."));
        }
    }
}

impl Process {
    /// A reader of the flushed records from `from` on, or from the oldest with 0.
    pub fn reader(&self, from: u64) -> RecordReader<'_> {
        self.reader_with(ReaderSetup::DEFAULT, from)
    }

    /// The same with any setup.
    pub fn reader_with(&self, setup: ReaderSetup, from: u64) -> RecordReader<'_> {
        let from = if from == 0 { self.log.segments.retention.oldest() } else { from };
        let tail = Tail::new(Arc::clone(&self.log), &setup.options(from), ReaderKind::Local);
        RecordReader { process: self, setup, tail: self.excused_or_removed(tail), from, got: Vec::new() }
    }

    /// A reader of the flushed bytes from `from` on, or from the oldest with 0.
    pub fn byte_reader(&self, from: u64) -> BytesReader<'_> {
        self.byte_reader_with(ReaderSetup::DEFAULT, from)
    }

    /// The same with another setup. Its bytes are compared with the files, so it must stay below `written`.
    pub fn byte_reader_with(&self, setup: ReaderSetup, from: u64) -> BytesReader<'_> {
        let tail = ByteTail::new(Arc::clone(&self.log), &setup.options(from));
        BytesReader { process: self, setup, tail: self.excused_or_removed(tail) }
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

    /// The two reads under async readers and point reads, with no other thread left. Both stay below
    /// the mark as it stands. One must get all of that, and the other may give up but takes no lock.
    /// It ends with a flush, to compare their bytes with the files.
    pub fn check_reads_that_never_wait(&self, setup: ReaderSetup, from: u64) {
        const LEN: usize = 100;
        let cursor = Cursor::new(Arc::clone(&self.log), &setup.options(from), ReaderKind::Local);
        let Some((mut cursor, _)) = self.excused(cursor) else { return };
        let there = LEN.min(buffers::marks().get(setup.bound).saturating_sub(from) as usize);
        let (mut from_ring, mut from_anywhere) = ([0xEE; LEN], [0xEE; LEN]);
        let (hit, cost) = measure::<Weak, _>(|| cursor.read_from_ring(from, &mut from_ring));
        check_wait_free("A read of the ring alone", cost, LEN as u64);
        let Some(read) = self.excused(cursor.read_below_bound(from, &mut from_anywhere)) else { return };
        if read < there || (hit == Some(0) && there > 0) {
            violate(Property::NoGap, format!("A read at {} leaves out bytes below its mark.", lsn(from)));
        }
        if hit.is_none() && there == 0 {
            violate(
                Property::Progress,
                "A task that has caught up is sent to the files, and never sleeps.".into(),
            );
        }

        let reads = [&from_ring[..hit.unwrap_or(0)], &from_anywhere[..read]];
        for bytes in reads.into_iter().filter(|bytes| !bytes.is_empty()) {
            setup.check_bound(from + bytes.len() as u64);
        }
        self.flush(self.log.ring.reserved());
        for bytes in reads {
            self.compare_with_files(from, bytes);
        }
    }

    /// Flushed bytes never change, so their file has them, or had them when it was retired.
    fn compare_with_files(&self, start: u64, bytes: &[u8]) {
        let identity = &self.log.segments.identity;
        let layout = &identity.layout;
        let mut file = Vec::new();
        for (at, byte) in (start..).zip(bytes) {
            if at == start || at == layout.segment_start(at) {
                let name = identity.segment_name(layout.segment_of(at));
                file = self.rig.disk.peek_even_retired(&name).unwrap_or_default();
            }
            if file.get((at - layout.segment_start(at)) as usize) != Some(byte) {
                let message = format!("A reader gets a byte at {} that was not appended there.", lsn(at));
                return violate(Property::ExactRead, message);
            }
        }
    }
}

/// A record reader whose records are compared with the ledger when the process ends.
pub struct RecordReader<'a> {
    process: &'a Process,
    setup: ReaderSetup,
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
                    self.setup.check_bound(record.span.end.0);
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

    /// Reads what is there. Everything below its mark by now must be among it.
    pub fn drain(&mut self) {
        let bound = match self.setup.bound {
            // Such a reader raises the mark itself, so it is owed every append that has returned.
            Mark::Inserted => self.process.rig.ledger().end(),
            mark => self.process.log.ring.mark(mark),
        };
        while self.read(Wait::No) {}
        if self.has_failed() {
            return;
        }
        let next = self.got.last().map_or(self.from, |last| last.span.end.0);
        let missed = self.process.rig.ledger.look(|ledger| {
            ledger.entries.range(next..).find(|(_, entry)| entry.span.end.0 <= bound).map(|(&start, _)| start)
        });
        if let Some(start) = missed {
            violate(Property::NoGap, format!("A reader stops before the record at {}.", lsn(start)));
        }
    }

    /// `progress`, for a reader that has drained an open log, with no other thread left: it neither
    /// sleeps beyond its deadline nor, unless it follows the inserted mark, takes a lock to poll.
    pub fn check_caught_up(&mut self) {
        // The engine has no clock, but it never gets to sleep with a deadline that has passed.
        self.read(Wait::Until(Instant::now()));
        let (_, cost) = measure::<Weak, _>(|| self.read(Wait::No));
        if self.setup.bound != Mark::Inserted {
            check_wait_free("A reader that has caught up", cost, 8);
        }
    }
}

impl Drop for RecordReader<'_> {
    fn drop(&mut self) {
        let reading = RecordsRead { from: self.from, entries: std::mem::take(&mut self.got) };
        self.process.rig.ledger.update(|ledger| ledger.readings.push(reading.clone()));
    }
}

/// A reader of bytes. It has no checksum to fall back on, so each read is compared with the files.
pub struct BytesReader<'a> {
    process: &'a Process,
    setup: ReaderSetup,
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
        let failed_calls = self.process.rig.disk.failed_calls();
        let read = tail.read(&mut bytes, wait);
        // Only a fault that this very read has met excuses it. An earlier one, even a fatal one, does not.
        let has_met_fault = self.process.rig.disk.failed_calls() > failed_calls;
        if let Err(error @ (Error::Poisoned { .. } | Error::Io { .. })) = &read
            && start < flushed
            && !has_met_fault
        {
            violate(Property::NoGap, format!("A read of flushed bytes at {} fails: {error}.", lsn(start)));
        }
        let Some(read) = self.process.excused_or_removed(read) else {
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
            self.setup.check_bound(end);
            self.process.compare_with_files(start, &bytes[..read]);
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
}
