//! The one read that every reader of an open log goes through.

use crate::ring::{Output, Ring};
use crate::sys::{Break, Sys};
use crate::{Mark, ReadStats, Result};

/// What has been written out.
pub trait Files {
    /// Fills `dst` from position `at`. The range is written and lies in one segment.
    fn read(&mut self, at: u64, dst: &mut [u8]) -> Result<()>;
    /// Notes that the reader has got the log up to byte `at` with no read of these files.
    fn served_from_memory(&mut self, at: u64);
}

/// Copies the log from `start` into `dst`, from the ring where it can and from files where it must.
///
/// Returns how many bytes it copied. That is all that lie below `inserted`, or below `written`
/// without `use_ring`, unless a file fails after the first: that error is left for the next call.
pub fn buffer_first<S: Sys, O: Output<S>>(
    ring: &Ring<S, O>,
    use_ring: bool,
    files: &mut impl Files,
    start: u64,
    dst: &mut [u8],
    stats: &mut ReadStats,
) -> Result<usize> {
    let layout = &ring.geometry().layout;
    let mut done = 0;
    while done < dst.len() {
        let from = start + done as u64;
        let hit = if use_ring { ring.read(from, &mut dst[done..]) } else { 0 };
        let at = from + hit as u64;
        if hit > 0 {
            stats.buffer_hits += (layout.page_end(at - 1) - layout.page_start(from)) / layout.page;
            stats.buffer_bytes += hit as u64;
            files.served_from_memory(at - 1);
            done += hit;
        }
        if done == dst.len() {
            break;
        }
        // A page leaves the ring only once it is written, and a miss lets us see that it is. Later
        // pages may be in the ring alone, so the file serves only up to `written`.
        let written = if S::broken(Break::ReadPastWritten) { u64::MAX } else { ring.mark(Mark::Written) };
        let in_file = written.min(layout.segment_end(at)).saturating_sub(at);
        let len = in_file.min((dst.len() - done) as u64) as usize;
        if len == 0 {
            break;
        }
        let at = if S::broken(Break::ShortReadNoAdvance) { from } else { at };
        match files.read(at, &mut dst[done..][..len]) {
            Ok(()) => done += len,
            Err(error) if done == 0 => return Err(error),
            Err(_) => break,
        }
        stats.file_reads += 1;
        stats.file_bytes += len as u64;
    }
    Ok(done)
}
