//! Reads through io_uring. All streams of a pool share one ring, so any thread can reap any read.
//!
//! The kernel writes to a read's pages until its completion appears. Until then this module owns the
//! [`Transfer`], and with it the file, the memory and the pages' exclusive locks.

use std::io;
use std::os::fd::AsRawFd;
use std::sync::{Mutex, MutexGuard, PoisonError};

use io_uring::{IoUring, opcode, types};
use rustix::io::Errno;

use super::OsHost;
use crate::Error;
use crate::pool::cache::{EndedRead, Transfer};

/// The most reads in flight. Neither of the ring's queues is smaller, so neither can overflow.
const DEPTH: usize = 256;

pub struct Uring {
    ring: IoUring,
    /// Indexed by `user_data`. Its lock also guards our ends of the ring's two queues.
    submitted: Mutex<Vec<Option<Submitted>>>,
}

struct Submitted {
    transfer: Transfer<OsHost>,
    /// The kernel may read these at any time before the completion.
    _vectors: Vectors,
}

struct Vectors {
    list: Vec<libc::iovec>,
}

// SAFETY: we never follow these pointers, and the pages that they point to are `Send`.
#[allow(unsafe_code)]
unsafe impl Send for Vectors {}

impl Uring {
    pub fn new() -> crate::Result<Self> {
        let ring = IoUring::new(DEPTH as u32).map_err(refusal)?;
        Ok(Self { ring, submitted: Mutex::new((0..DEPTH).map(|_| None).collect()) })
    }

    fn submitted(&self) -> MutexGuard<'_, Vec<Option<Submitted>>> {
        self.submitted.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[allow(unsafe_code)]
    pub fn submit(&self, mut transfer: Transfer<OsHost>) -> Result<(), Transfer<OsHost>> {
        let vector = |mut page: io::IoSliceMut<'_>| libc::iovec {
            iov_base: page.as_mut_ptr().cast(),
            iov_len: page.len(),
        };
        let vectors = Vectors { list: transfer.buffers().into_iter().map(vector).collect() };
        let fd = types::Fd(transfer.file.file.as_raw_fd());
        let read =
            opcode::Readv::new(fd, vectors.list.as_ptr(), vectors.list.len() as u32).offset(transfer.offset);

        let mut submitted = self.submitted();
        let Some(index) = submitted.iter().position(Option::is_none) else { return Err(transfer) };
        // SAFETY: the lock makes this the only view of the submission queue. The descriptor, the
        // vectors and the pages stay in `submitted`, untouched, until the read's completion is seen.
        if unsafe { self.ring.submission_shared().push(&read.build().user_data(index as u64)) }.is_err() {
            return Err(transfer);
        }
        submitted[index] = Some(Submitted { transfer, _vectors: vectors });
        drop(submitted);
        // After a failure the entry stays queued. `reap` submits it, or reports why it cannot.
        let _ = self.ring.submit();
        Ok(())
    }

    #[allow(unsafe_code)]
    pub fn reap(&self) -> io::Result<Vec<EndedRead<OsHost>>> {
        loop {
            let mut submitted = self.submitted();
            let mut ended = Vec::new();
            // SAFETY: the lock makes this the only view of the completion queue.
            for entry in unsafe { self.ring.completion_shared() } {
                if let Some(Submitted { transfer, .. }) = submitted[entry.user_data() as usize].take() {
                    // A negative result is an error number.
                    let result = usize::try_from(entry.result())
                        .map_err(|_| io::Error::from_raw_os_error(-entry.result()));
                    ended.push(EndedRead { transfer, result });
                }
            }
            drop(submitted);
            if !ended.is_empty() {
                return Ok(ended);
            }
            if let Err(error) = self.ring.submit_and_wait(1)
                && !matches!(Errno::from_io_error(&error), Some(Errno::INTR | Errno::AGAIN))
            {
                return Err(error);
            }
        }
    }
}

impl Drop for Uring {
    /// Reads are left only if a stream was leaked. Closing the ring would not wait for them.
    fn drop(&mut self) {
        while self.submitted().iter().any(Option::is_some) {
            if self.reap().is_err() {
                // The kernel may still write to these pages, so they are never freed.
                std::mem::forget(std::mem::take(&mut *self.submitted()));
            }
        }
    }
}

fn refusal(cause: io::Error) -> Error {
    let reason = match Errno::from_io_error(&cause) {
        Some(Errno::NOSYS) => "it was built without it, or a seccomp filter hides it",
        Some(Errno::PERM) => "kernel.io_uring_disabled or a seccomp filter forbids it",
        _ => "it cannot set up a ring",
    };
    Error::Invalid(format!("the kernel refuses io_uring: {reason} ({cause}); use the worker or sync method"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_refusal_names_its_cause_and_the_remedy() {
        let message = super::refusal(super::Errno::PERM.into()).to_string();
        assert!(message.contains("io_uring_disabled") && message.contains("worker or sync"), "{message}");
    }
}
