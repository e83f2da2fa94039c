//! Reads through io_uring. All streams of a pool share one ring, so any thread can reap any read.
//!
//! The kernel writes to a read's pages until its completion appears. Until then this module owns the
//! [`Transfer`], and with it the file, the memory and the pages' exclusive locks.

use std::io;
use std::os::fd::AsRawFd;
use std::sync::{Mutex, MutexGuard, PoisonError};

use io_uring::{IoUring, opcode, types};

use super::Os;
use crate::Error;
use crate::pool::cache::{Ended, Transfer};

/// The most reads in flight. Neither of the ring's queues is smaller, so neither can overflow.
const DEPTH: usize = 256;

pub struct Uring {
    ring: IoUring,
    /// Indexed by `user_data`. Its lock also guards our ends of the ring's two queues.
    flights: Mutex<Vec<Option<Flight>>>,
}

struct Flight {
    transfer: Transfer<Os>,
    /// The kernel may read these at any time before the completion.
    _vectors: Vectors,
}

struct Vectors(Vec<libc::iovec>);

// SAFETY: we never follow these pointers, and the pages that they point to are `Send`.
#[allow(unsafe_code)]
unsafe impl Send for Vectors {}

impl Uring {
    pub fn new() -> crate::Result<Self> {
        let ring = IoUring::new(DEPTH as u32).map_err(refusal)?;
        Ok(Self { ring, flights: Mutex::new((0..DEPTH).map(|_| None).collect()) })
    }

    fn flights(&self) -> MutexGuard<'_, Vec<Option<Flight>>> {
        self.flights.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[allow(unsafe_code)]
    pub fn submit(&self, mut transfer: Transfer<Os>) -> Result<(), Transfer<Os>> {
        let vector = |mut page: io::IoSliceMut<'_>| libc::iovec {
            iov_base: page.as_mut_ptr().cast(),
            iov_len: page.len(),
        };
        let vectors = Vectors(transfer.buffers().into_iter().map(vector).collect());
        let fd = types::Fd(transfer.file.file.as_raw_fd());
        let read = opcode::Readv::new(fd, vectors.0.as_ptr(), vectors.0.len() as u32).offset(transfer.offset);

        let mut flights = self.flights();
        let Some(index) = flights.iter().position(Option::is_none) else { return Err(transfer) };
        // SAFETY: the lock makes this the only view of the submission queue. The descriptor, the
        // vectors and the pages stay in `flights`, untouched, until the read's completion is seen.
        if unsafe { self.ring.submission_shared().push(&read.build().user_data(index as u64)) }.is_err() {
            return Err(transfer);
        }
        flights[index] = Some(Flight { transfer, _vectors: vectors });
        drop(flights);
        // After a failure the entry stays queued. `reap` submits it, or reports why it cannot.
        let _ = self.ring.submit();
        Ok(())
    }

    #[allow(unsafe_code)]
    pub fn reap(&self) -> io::Result<Vec<Ended<Os>>> {
        loop {
            let mut flights = self.flights();
            // SAFETY: the lock makes this the only view of the completion queue.
            let ended: Vec<_> = unsafe { self.ring.completion_shared() }
                .filter_map(|entry| {
                    let result = usize::try_from(entry.result());
                    let result = result.map_err(|_| io::Error::from_raw_os_error(-entry.result()));
                    Some((flights[entry.user_data() as usize].take()?.transfer, result))
                })
                .collect();
            drop(flights);
            if !ended.is_empty() {
                return Ok(ended);
            }
            match self.ring.submit_and_wait(1) {
                Err(error) if !matches!(error.raw_os_error(), Some(libc::EINTR | libc::EAGAIN)) => {
                    return Err(error);
                }
                _ => {}
            }
        }
    }
}

impl Drop for Uring {
    /// Reads are left only if a stream was leaked. Closing the ring would not wait for them.
    fn drop(&mut self) {
        while self.flights().iter().any(Option::is_some) {
            if self.reap().is_err() {
                // The kernel may still write to these pages, so they are never freed.
                std::mem::forget(std::mem::take(&mut *self.flights()));
            }
        }
    }
}

fn refusal(cause: io::Error) -> Error {
    let reason = match cause.raw_os_error() {
        Some(libc::ENOSYS) => "it was built without it, or a seccomp filter hides it",
        Some(libc::EPERM) => "kernel.io_uring_disabled or a seccomp filter forbids it",
        _ => "it cannot set up a ring",
    };
    Error::Invalid(format!("the kernel refuses io_uring: {reason} ({cause}); use the worker or sync method"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_refusal_names_its_cause_and_the_remedy() {
        let message = super::refusal(std::io::Error::from_raw_os_error(libc::EPERM)).to_string();
        assert!(message.contains("io_uring_disabled") && message.contains("worker or sync"), "{message}");
    }
}
