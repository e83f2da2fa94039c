//! The ring on a tiny layout, with a flat file behind it. Each call checks its own result.

use std::io;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use walbuf::checking::{
    Extent, Files, Framing, Geometry, Layout, MAX_HEADER_WORDS, Output, Resume, Ring, buffer_first,
};
use walbuf::{EndLsn, Error, Mark, PrepareAhead, ReadStats, Result};

use super::{PlanBuilder, unmodelled};
use crate::engine::observer::{self, reach, violate};
use crate::engine::{Engine, Landmark, Plan};
use crate::property::{Property, lsn};
use crate::spec::{self, Marks, PageSizes, Spec};

/// A ring of `slots` pages of `words` words, with no headers, one insertion lock and long segments.
pub fn tiny(slots: usize, words: u64) -> Geometry {
    let layout = Layout { page: words * 8, segment: words * 8 * 64, short_header: 0, long_header: 0 };
    Geometry { layout, slots, locks: 1, write_unit: 8, batch: 64 }
}

/// The log as it must be, and the file as it is.
struct RigState {
    spec: Spec,
    file: Vec<u8>,
    /// How much of the file is synced, counting the zeros after a partial page.
    synced: usize,
    syncs: u32,
    copied: u32,
    writes_fail: bool,
}

/// The ring's output, and the readers' fallback.
pub struct FlatFile<S>(Arc<Mutex<RigState>>, PhantomData<fn() -> S>);

impl<S: Engine> Output<S> for FlatFile<S> {
    fn open(&mut self, _: u64) -> Result<(), walbuf::checking::OutputError> {
        Ok(())
    }

    fn write(&mut self, at: u64, pages: &[S::Atomic], tail: &[u8]) -> Result<()> {
        S::pause();
        if unmodelled(&self.0).writes_fail {
            S::note("XLogWrite", || "pwrite fails".into());
            return Err(Error::Invalid(io::Error::from(io::ErrorKind::StorageFull).to_string()));
        }
        let end = at as usize + pages.len() * 8 + tail.len();
        S::note("XLogWrite", || format!("pwrite {}..{}", lsn(at), lsn(end as u64)));
        let mut bytes: Vec<u8> = pages.iter().flat_map(|word| S::read_for_file(word).to_ne_bytes()).collect();
        bytes.extend(tail);
        S::landmark(|| Landmark::Wrote { at, bytes: bytes.clone() });
        let file = &mut unmodelled(&self.0).file;
        file.resize(file.len().max(end), 0);
        file[at as usize..end].copy_from_slice(&bytes);
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        S::pause();
        S::note("XLogWrite", || "fdatasync".into());
        S::landmark(|| Landmark::Synced);
        let state = &mut *unmodelled(&self.0);
        (state.synced, state.syncs) = (state.file.len(), state.syncs + 1);
        Ok(())
    }
}

impl<S: Engine> Files for FlatFile<S> {
    fn read(&mut self, at: u64, dst: &mut [u8]) -> Result<()> {
        S::pause();
        S::note("WALRead", || format!("pread {}..{}", lsn(at), lsn(at + dst.len() as u64)));
        S::landmark(|| Landmark::ReadFile { at, len: dst.len() });
        let file = &unmodelled(&self.0).file;
        (at as usize..).zip(dst).for_each(|(at, byte)| *byte = file.get(at).copied().unwrap_or(0));
        Ok(())
    }

    fn served_from_ring(&mut self, _: u64) {}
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
    state: Arc<Mutex<RigState>>,
}

impl<S: Engine> RingRig<S> {
    /// An empty log that starts at position 0.
    pub fn new(geometry: Geometry) -> Self {
        let Layout { page, segment, short_header, long_header } = geometry.layout;
        let spec = Spec::new(PageSizes { page, segment, short_header, long_header });
        let state = Arc::new(Mutex::new(RigState {
            spec,
            file: Vec::new(),
            synced: 0,
            syncs: 0,
            copied: 0,
            writes_fail: false,
        }));
        let resume = Resume { end: EndLsn(0), last: None, tail: &[] };
        let ring = Ring::new(geometry, FlatFile(Arc::clone(&state), PhantomData), &resume)
            .expect("a tiny ring fits");
        Self { ring, state }
    }

    /// Ends the setup, to add threads.
    pub fn plan(self) -> PlanBuilder<Self> {
        let plan = Plan::new(Some(*self.ring.geometry())).ring_alone();
        PlanBuilder::new(self, plan)
    }

    /// Makes every later write fail.
    pub fn fail_writes(&self) {
        unmodelled(&self.state).writes_fail = true;
    }

    /// The number of syncs so far.
    pub fn syncs(&self) -> u32 {
        unmodelled(&self.state).syncs
    }

    /// The number of records that are wholly in the ring.
    pub fn copied(&self) -> u32 {
        unmodelled(&self.state).copied
    }

    /// The end of all reservations so far, as only the specification can know it without a step.
    pub fn end(&self) -> u64 {
        unmodelled(&self.state).spec.end()
    }

    /// Appends `len` bytes and returns their end, unless the log has stopped.
    pub fn append(&self, len: u64) -> Option<u64> {
        self.append_with(len, Extent::Record)
    }

    /// Appends in two pieces, so that a word can straddle them.
    pub fn append_with(&self, len: u64, extent: Extent) -> Option<u64> {
        let mut insertion = self.stopped_or(self.ring.reserve(len, extent, &Headers))?;
        // No step lies between a reservation and this, so both sides see the same order.
        let at = self.end();
        let expected = unmodelled(&self.state).spec.append(len, extent == Extent::RestOfSegment);
        let (start, end) = (insertion.span.start.0, insertion.span.end.0);
        S::landmark(|| Landmark::Reserved { at, len: (end - at) as usize });
        S::note("ReserveXLogInsertLocation", || format!("reserves {}..{}", lsn(start), lsn(end)));
        if (start..end, insertion.prev.map(|prev| prev.0)) != (expected.span.clone(), expected.prev) {
            let message = format!(
                "A record that belongs at {} was placed at {}..{}.",
                lsn(expected.span.start),
                lsn(start),
                lsn(end)
            );
            violate(Property::ExactRead, message);
        }
        let (first, second) = expected.payload.split_at(len as usize / 3);
        self.stopped_or(
            insertion.put(first).and_then(|()| insertion.put(second)).and_then(|()| insertion.finish()),
        )?;
        unmodelled(&self.state).copied += 1;
        Some(end)
    }

    /// Flushes, and says whether that was acknowledged.
    pub fn flush(&self, upto: u64) -> bool {
        S::note("XLogFlush", || format!("flush up to {}", lsn(upto)));
        let acknowledged = self.stopped_or(self.ring.flush(EndLsn(upto))).is_some();
        if acknowledged {
            let state = unmodelled(&self.state);
            if state.synced < upto as usize {
                violate(
                    Property::Durable,
                    format!("A flush to {} returns before that much is synced.", lsn(upto)),
                );
            }
            check_bytes(&state.spec, "The file holds", 0, &state.file[..state.synced.min(upto as usize)]);
        }
        acknowledged
    }

    /// Appends and flushes.
    pub fn commit(&self, len: u64) -> bool {
        self.append(len).is_some_and(|end| self.flush(end))
    }

    /// Waits for the insertions below `upto`.
    pub fn await_inserted(&self, upto: u64) {
        self.stopped_or(self.ring.wait_for_insertions(upto));
    }

    /// The background writer's write.
    pub fn write_behind(&self) {
        self.stopped_or(self.ring.write_behind(u64::MAX));
    }

    /// The background writer's preparation of pages, under PostgreSQL's policy.
    pub fn replace(&self) {
        self.ring.prepare_ahead(PrepareAhead::AllWritten);
    }

    /// Reads up to `len` bytes through the buffer-first read, and returns how many it got. The
    /// caller has seen a mark at `bound`, so nothing below that may be left out.
    pub fn read(&self, start: u64, len: u64, bound: u64) -> u64 {
        S::note("WALReadFromBuffers", || format!("asks for {}..{}", lsn(start), lsn(start + len)));
        S::landmark(|| Landmark::Asks { at: start, len: len as usize });
        let (mut dst, mut stats, words_before) =
            (vec![0xEE; len as usize], ReadStats::default(), observer::words_read());
        let mut files = FlatFile::<S>(Arc::clone(&self.state), PhantomData);
        let got = buffer_first(&self.ring, true, &mut files, start, &mut dst, &mut stats)
            .expect("the flat file cannot fail");
        S::note("WALReadFromBuffers", || format!("returns {got} bytes"));
        S::landmark(|| Landmark::Returns { at: start, bytes: dst[..got].into() });
        check_bytes(&unmodelled(&self.state).spec, "A read returns", start, &dst[..got]);
        let end = start + got as u64;
        if end < bound.min(start + len) {
            violate(
                Property::NoGap,
                format!(
                    "A read stops at {}, although its caller saw the log reach {}.",
                    lsn(end),
                    lsn(bound)
                ),
            );
        }
        reach(match (stats.buffer_bytes > 0, stats.file_bytes > 0) {
            (true, false) => "hit",
            (true, true) => "short read",
            (false, true) => "miss",
            (false, false) => "nothing to read",
        });
        if observer::words_read() - words_before > stats.buffer_bytes.div_ceil(8) {
            reach("copy rejected");
        }
        got as u64
    }

    /// Reads everything below a mark.
    pub fn read_below(&self, mark: Mark) -> u64 {
        let bound = self.ring.mark(mark);
        self.read(0, bound, bound)
    }

    /// Follows a mark until the log reaches `upto` or stops, and returns how far it got and why not further.
    pub fn follow(&self, mark: Mark, upto: u64) -> (u64, Option<Error>) {
        let mut at = 0;
        while at < upto && !observer::violated() {
            let bound = self.ring.mark(mark);
            if bound > at {
                at += self.read(at, bound - at, bound);
                continue;
            }
            reach("reader waits");
            if let Err(error) = self.ring.wait_beyond(mark, at, None) {
                return (at, Some(error));
            }
        }
        (at, None)
    }

    /// Reads the marks as a user does, and checks their order.
    pub fn check_marks(&self) {
        let seen = self.ring.marks();
        let marks = Marks { flushed: seen.flushed.0, written: seen.written.0, inserted: seen.inserted.0 };
        if !marks.may_follow(Marks::default()) || seen.inserted > seen.reserved {
            violate(
                Property::OrderedMarks,
                format!("A caller sees {marks}, reserved {}.", lsn(seen.reserved.0)),
            );
        }
    }

    /// The check that ends every scenario: the whole log can be flushed and read back.
    pub fn check_all(&self) {
        // These outcomes are not the scenario's.
        observer::without_outcomes(|| {
            let end = self.end();
            let bound = if self.flush(end) { end } else { self.ring.mark(Mark::Inserted) };
            self.read(0, end, bound);
            self.check_marks();
        });
    }

    /// Passes on a result. The only errors that the tiny ring may give are those of a stopped log.
    fn stopped_or<T>(&self, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(Error::Closed) => reach("refused as closed"),
            Err(Error::Poisoned { .. }) => reach("refused as poisoned"),
            Err(error) => violate(Property::NoGap, format!("A call fails for no reason: {error}.")),
        }
        None
    }
}

fn check_bytes(spec: &Spec, subject: &str, start: u64, bytes: &[u8]) {
    if let Some(at) = spec.first_difference(start, bytes) {
        let found = if bytes[(at - start) as usize] == 0 { "zeros" } else { "another position's bytes" };
        violate(
            Property::ExactRead,
            format!("{subject} {found} at {}, in place of what was appended there.", lsn(at)),
        );
    }
}
