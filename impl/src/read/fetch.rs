//! File reads for async readers, on a few threads that all of a log's readers share.
//!
//! A thread starts when a read finds none idle, and ends after a while without work. So a log whose
//! readers keep up has none, and a reader that outlives its log is still served. Each read opens its
//! file and closes it, so a thousand lagging readers hold no more descriptors than there are threads.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::Duration;

use super::Cursor;
use crate::disk::{Disk, OsDisk};
use crate::tasks::wake_guarded;
use crate::{Error, Result};

const MAX_THREADS: usize = 4;
/// How long a thread waits for another read.
const LINGER: Duration = Duration::from_secs(1);

/// One log's threads, and the reads that wait for them.
#[derive(Default)]
pub struct Fetchers {
    queue: Mutex<Queue>,
    /// Where idle threads sleep.
    has_work: Condvar,
}

#[derive(Default)]
struct Queue {
    /// By number, which is the order of arrival.
    jobs: BTreeMap<u64, Job>,
    jobs_made: u64,
    threads: usize,
    idle_threads: usize,
}

struct Job {
    cursor: Cursor<OsDisk>,
    at: u64,
    len: usize,
    answer: Arc<Mutex<Answer>>,
}

/// Where a thread leaves its result. The task looks and leaves its waker under the same lock.
#[derive(Default)]
struct Answer {
    bytes: Option<Result<Vec<u8>>>,
    waker: Option<Waker>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Fetchers {
    /// Queues a read, and returns its number.
    fn submit(self: &Arc<Self>, job: Job) -> io::Result<u64> {
        let mut queue = lock(&self.queue);
        if queue.jobs.len() >= queue.idle_threads && queue.threads < MAX_THREADS {
            let fetchers = Arc::clone(self);
            match thread::Builder::new().name("walbuf-fetcher".into()).spawn(move || fetchers.work()) {
                Ok(_) => queue.threads += 1,
                Err(error) if queue.threads == 0 => return Err(error),
                // The others will get to it.
                Err(_) => {}
            }
        }
        queue.jobs_made += 1;
        let number = queue.jobs_made;
        queue.jobs.insert(number, job);
        drop(queue);
        self.has_work.notify_one();
        Ok(number)
    }

    fn work(&self) {
        while let Some(job) = self.next_job() {
            job.run();
        }
    }

    /// `None` ends the thread.
    fn next_job(&self) -> Option<Job> {
        let mut queue = lock(&self.queue);
        queue.idle_threads += 1;
        let waited = self.has_work.wait_timeout_while(queue, LINGER, |queue| queue.jobs.is_empty());
        let (mut queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
        queue.idle_threads -= 1;
        let Some((_, job)) = queue.jobs.pop_first() else {
            queue.threads -= 1;
            return None;
        };
        Some(job)
    }
}

impl Job {
    fn run(self) {
        let Self { mut cursor, at, len, answer } = self;
        let mut bytes = vec![0; len];
        let result = cursor.read_below_bound(at, &mut bytes).map(|read| {
            bytes.truncate(read);
            bytes
        });
        drop(cursor);
        let mut answer = lock(&answer);
        answer.bytes = Some(result);
        let waker = answer.waker.take();
        drop(answer);
        if let Some(waker) = waker {
            wake_guarded(waker);
        }
    }
}

/// One reader's file reads. It has at most one under way, which outlasts a future that is dropped.
pub struct Fetcher {
    fetchers: Arc<Fetchers>,
    fetch: Option<Fetch>,
}

struct Fetch {
    /// The number of its job.
    number: u64,
    at: u64,
    answer: Arc<Mutex<Answer>>,
}

impl Fetcher {
    pub fn new(fetchers: Arc<Fetchers>) -> Self {
        Self { fetchers, fetch: None }
    }

    /// Reads as `cursor` would, but gives 0 bytes where that needs a file read which has not ended. It
    /// then [is under way](Self::is_under_way).
    pub(super) fn read(&mut self, cursor: &mut Cursor<OsDisk>, at: u64, dst: &mut [u8]) -> Result<usize> {
        if let Some(fetch) = &self.fetch
            && fetch.at == at
        {
            let Some(result) = lock(&fetch.answer).bytes.take() else { return Ok(0) };
            self.fetch = None;
            let bytes = result?;
            let len = bytes.len().min(dst.len());
            dst[..len].copy_from_slice(&bytes[..len]);
            return Ok(len);
        }
        // A blocking read may have moved the reader on.
        self.cancel();
        if let Some(read) = cursor.read_from_ring(at, dst) {
            return Ok(read);
        }
        let answer = Arc::default();
        let job = Job { cursor: cursor.duplicate(), at, len: dst.len(), answer: Arc::clone(&answer) };
        let folder = cursor.log.segments.disk.folder();
        let number =
            self.fetchers.submit(job).map_err(|cause| Error::io("start a thread for", folder, cause))?;
        self.fetch = Some(Fetch { number, at, answer });
        Ok(0)
    }

    pub(super) fn is_under_way(&self) -> bool {
        self.fetch.is_some()
    }

    /// Ready once no file read is under way.
    pub(super) fn poll_ended(&self, context: &mut Context<'_>) -> Poll<()> {
        let Some(fetch) = &self.fetch else { return Poll::Ready(()) };
        let mut waker = Some(context.waker().clone());
        let mut answer = lock(&fetch.answer);
        if answer.bytes.is_some() {
            return Poll::Ready(());
        }
        // The old waker is dropped after the guard.
        std::mem::swap(&mut answer.waker, &mut waker);
        Poll::Pending
    }

    fn cancel(&mut self) {
        if let Some(fetch) = self.fetch.take() {
            // The guard is gone by the end of this statement, and the job only after it.
            let _job = lock(&self.fetchers.queue).jobs.remove(&fetch.number);
        }
    }
}

impl Drop for Fetcher {
    fn drop(&mut self) {
        self.cancel();
    }
}
