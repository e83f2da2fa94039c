//! Reads of a tiny ring and waits for its marks, each checked.

use std::time::Instant;

use walbuf::checking::{Files, WORD, buffer_first};
use walbuf::{Error, Mark, ReadStats, Result};

use super::RingRig;
use crate::buffers::{self, Landmark};
use crate::engine::Engine;
use crate::engine::observer::{self, reach, violate};
use crate::property::{Property, lsn};
use crate::spec::Marks;

/// One read's way to the file. It also learns which bytes came from the ring.
struct Fallback<'a, S: Engine> {
    rig: &'a RingRig<S>,
    /// The position that the read has come to.
    at: u64,
    /// How many of the ring's words hold bytes that the read has kept.
    words_kept: u64,
    /// What the read's own counters must say.
    stats: ReadStats,
}

impl<S: Engine> Files for Fallback<'_, S> {
    fn read(&mut self, at: u64, dst: &mut [u8]) -> Result<()> {
        S::pause();
        let end = at + dst.len() as u64;
        S::note("WALRead", || format!("pread {}..{}", lsn(at), lsn(end)));
        S::landmark(|| Landmark::ReadFile { at, len: dst.len() });
        if !self.rig.has_reached(Mark::Written, end) {
            let (end, written) = (lsn(end), lsn(self.rig.newest(Mark::Written)));
            let message =
                format!("A reader takes the file up to {end}, but WAL is written only up to {written}.");
            violate(Property::BoundedRead, message);
        }
        let bytes: Vec<u8> = self
            .rig
            .file
            .look(|file| (at..end).map(|at| file.written.get(at as usize).copied().unwrap_or(0)).collect());
        dst.copy_from_slice(&bytes);
        self.stats.file_reads += 1;
        self.stats.file_bytes += end - at;
        self.at = end;
        Ok(())
    }

    fn served_from_memory(&mut self, last: u64) {
        self.words_kept += last / WORD as u64 - self.at / WORD as u64 + 1;
        let page = self.rig.ring.geometry().layout.page;
        self.stats.buffer_hits += last / page - self.at / page + 1;
        self.stats.buffer_bytes += last + 1 - self.at;
        self.at = last + 1;
    }
}

impl<S: Engine> RingRig<S> {
    /// Reads up to `len` bytes through the buffer-first read, and returns how many it got. The
    /// caller has seen a mark at `bound`, so nothing below that may be left out.
    pub fn read(&self, start: u64, len: u64, bound: u64) -> u64 {
        S::note("WALReadFromBuffers", || format!("asks for {}..{}", lsn(start), lsn(start + len)));
        S::landmark(|| Landmark::Asks { at: start, len: len as usize });
        let mut dst = vec![0xEE; len as usize];
        let mut stats = ReadStats::default();
        let mut files = Fallback { rig: self, at: start, words_kept: 0, stats: ReadStats::default() };
        let (got, cost) =
            measure::<S, _>(|| buffer_first(&self.ring, true, &mut files, start, &mut dst, &mut stats));
        let got = got.expect("the flat file cannot fail");
        S::note("WALReadFromBuffers", || format!("returns {got} bytes"));
        S::landmark(|| Landmark::Returns { at: start, bytes: dst[..got].into() });

        self.check_bytes("A read returns", start, &dst[..got]);
        let end = start + got as u64;
        if end < bound.min(start + len) {
            let (end, bound) = (lsn(end), lsn(bound));
            violate(
                Property::NoGap,
                format!("A read stops at {end}, although its caller saw the log reach {bound}."),
            );
        }
        // The limit on steps and the outcomes rest on these.
        assert_eq!((end, stats), (files.at, files.stats), "a read miscounts what it has copied");
        check_wait_free("A read", cost, self.step_limit(&stats, files.words_kept));
        reach(match (stats.buffer_bytes > 0, stats.file_bytes > 0) {
            (true, false) => "hit",
            (true, true) => "short read",
            (false, true) => "miss",
            (false, false) => "nothing to read",
        });
        if cost.words_copied > files.words_kept {
            reach("copy rejected");
        }
        got as u64
    }

    /// The most steps that a read may take, given what it got. Nothing that other threads do adds to it.
    fn step_limit(&self, stats: &ReadStats, words_kept: u64) -> u64 {
        // Two tag checks and a fence.
        const PER_PAGE: u64 = 3;
        let kept = stats.buffer_hits * PER_PAGE + words_kept;
        // A pass over the ring loads two marks, and ends at the first copy that it rejects. Another
        // pass follows only once the file has given some bytes.
        let rejected = PER_PAGE + self.ring.geometry().layout.page / WORD as u64;
        kept + (stats.file_reads + 1) * (2 + rejected)
    }

    /// Loads a mark as a user does. Whatever lies below `flushed` must be durable by then.
    fn mark(&self, mark: Mark) -> u64 {
        let at = self.ring.mark(mark);
        if mark == Mark::Flushed {
            self.check_durable("A reader sees the log flushed", at);
        }
        at
    }

    /// Reads everything below a mark.
    pub fn read_below(&self, mark: Mark) -> u64 {
        let bound = self.mark(mark);
        self.read(0, bound, bound)
    }

    /// Follows a mark until the log reaches `upto` or stops, and returns how far it got and why not further.
    pub fn follow(&self, mark: Mark, upto: u64) -> (u64, Option<Error>) {
        let mut at = 0;
        while at < upto && !observer::violated() {
            let bound = self.mark(mark);
            if bound > at {
                at += self.read(at, bound - at, bound);
                continue;
            }
            if let Some(error) = self.wait_beyond(mark, at) {
                return (at, Some(error));
            }
        }
        (at, None)
    }

    /// Sleeps until a mark is beyond `at`, or returns why it never will be.
    pub fn wait_beyond(&self, mark: Mark, at: u64) -> Option<Error> {
        reach("reader waits");
        match self.ring.wait_beyond(mark, at, None) {
            Ok(true) if self.has_reached(mark, at + 1) => {}
            Ok(_) => violate(Property::Progress, format!("A wait ends with its mark still at {}.", lsn(at))),
            Err(error) => {
                self.excuse(&error);
                return Some(error);
            }
        }
        None
    }

    /// A mark's newest value, whatever this thread has seen of it. It takes no step under an engine.
    pub(super) fn newest(&self, mark: Mark) -> u64 {
        if S::IS_OBSERVED { buffers::marks().get(mark) } else { self.ring.mark(mark) }
    }

    /// Whether that value is at least `at`.
    pub(super) fn has_reached(&self, mark: Mark, at: u64) -> bool {
        if S::IS_OBSERVED {
            buffers::fact_of_marks(|marks| marks.get(mark) >= at)
        } else {
            self.ring.mark(mark) >= at
        }
    }

    /// Reads the marks as a user does, and checks their order.
    pub fn check_marks(&self) {
        let seen = self.ring.marks();
        let marks = Marks { flushed: seen.flushed.0, written: seen.written.0, inserted: seen.inserted.0 };
        if !marks.may_follow(Marks::default()) || seen.inserted > seen.reserved {
            let reserved = lsn(seen.reserved.0);
            violate(Property::OrderedMarks, format!("A caller sees {marks}, reserved {reserved}."));
        }
        self.check_durable("A caller sees the log flushed", marks.flushed);
    }

    /// With no other thread left, a call that need not wait must tell where `flushed` stands.
    pub(super) fn check_waits_that_end_at_once(&self) {
        let flushed = self.ring.mark(Mark::Flushed);
        // The engines have no clock, but they never get to sleep with a deadline that has passed.
        let deadline = Some(Instant::now());
        for at in [flushed.saturating_sub(1), flushed] {
            for answer in [self.ring.wait_beyond(Mark::Flushed, at, deadline), self.poll(Mark::Flushed, at)] {
                let is_beyond = self.unless_stopped(answer).unwrap_or(false);
                if is_beyond != (flushed > at) {
                    let (at, flushed) = (lsn(at), lsn(flushed));
                    violate(
                        Property::NoGap,
                        format!("A reader at {at} is misled about the flushed mark, {flushed}."),
                    );
                }
            }
        }
    }

    /// Asks whether a mark is beyond `at`, as a reader does that must not wait.
    pub fn poll(&self, mark: Mark, at: u64) -> Result<bool> {
        let (answer, cost) = measure::<S, _>(|| self.ring.poll_beyond(mark, at));
        if !self.may_have_stopped() {
            check_wait_free("A poll", cost, 2);
        }
        answer
    }
}

/// Runs `call`, and returns what it cost this thread.
pub fn measure<S: Engine, T>(call: impl FnOnce() -> T) -> (T, observer::Activity) {
    let before = observer::activity(S::thread_number());
    let result = call();
    let after = observer::activity(S::thread_number());
    let cost = observer::Activity {
        steps: after.steps - before.steps,
        locks: after.locks - before.locks,
        words_copied: after.words_copied - before.words_copied,
    };
    (result, cost)
}

/// The second half of `progress`: a call takes no lock, and ends within `limit` steps of its own.
pub fn check_wait_free(call: &str, cost: observer::Activity, limit: u64) {
    if cost.locks > 0 {
        violate(Property::Progress, format!("{call} takes a lock, so a stalled thread can hold it up."));
    } else if cost.steps > limit {
        violate(
            Property::Progress,
            format!("{call} takes {} steps, where {limit} must be enough.", cost.steps),
        );
    }
}
