//! A few threads that read files for all of a log's readers.
//!
//! A thread starts when a read finds none idle, and ends after a while without work. So a log whose
//! readers keep up has none, and a reader that outlives its log is still served.

use std::collections::BTreeMap;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::Duration;

use crate::chunk::Chunks;
use crate::disk::Process;
use crate::tasks::wake_guarded;

const MAX_THREADS: usize = 4;
/// How long a thread waits for another read.
const LINGER: Duration = Duration::from_secs(1);

/// One log's threads, and the reads that wait for them.
pub struct Fetchers {
    /// A forked child has none of the threads, and a lock that one of them held stays held there.
    pub(super) process: Process,
    queue: Mutex<Queue>,
    /// Where idle threads sleep.
    has_work: Condvar,
    /// The memory that they read ahead into.
    pub(super) chunks: Chunks,
}

#[derive(Default)]
struct Queue {
    /// By number, which is the order of arrival.
    jobs: BTreeMap<u64, Job>,
    jobs_made: u64,
    threads: usize,
    idle_threads: usize,
}

type Job = Box<dyn FnOnce() + Send>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Fetchers {
    pub fn new() -> Self {
        Self {
            process: Process::current(),
            queue: Mutex::default(),
            has_work: Condvar::new(),
            chunks: Chunks::default(),
        }
    }

    /// Has a thread run `read`. It fails only in a forked child, or if there is no thread and none can be
    /// started.
    pub(super) fn start<T: Send + 'static>(
        self: &Arc<Self>,
        read: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<Fetch<T>> {
        let state = Mutex::new(AnswerState { result: None, waker: None });
        let answer = Arc::new(Answer { state, has_result: Condvar::new() });
        let number = self.submit(Box::new({
            let answer = Arc::clone(&answer);
            move || answer.give(panic::catch_unwind(AssertUnwindSafe(read)))
        }))?;
        Ok(Fetch { fetchers: Arc::clone(self), number, answer })
    }

    /// Queues a job, and returns its number.
    fn submit(self: &Arc<Self>, job: Job) -> io::Result<u64> {
        if !self.process.is_current() {
            return Err(io::Error::other("a forked child has none of its parent's threads"));
        }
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

    /// Takes a job back, unless a thread has begun it.
    fn withdraw(&self, number: u64) -> Option<Job> {
        lock(&self.queue).jobs.remove(&number)
    }

    fn work(&self) {
        while let Some(job) = self.next_job() {
            job();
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

/// Where a thread leaves its result.
struct Answer<T> {
    /// A task looks for the result and leaves its waker under this one lock.
    state: Mutex<AnswerState<T>>,
    /// Where a blocking reader sleeps.
    has_result: Condvar,
}

struct AnswerState<T> {
    /// What the read gave, or its panic.
    result: Option<thread::Result<T>>,
    waker: Option<Waker>,
}

impl<T> Answer<T> {
    fn give(&self, result: thread::Result<T>) {
        let mut state = lock(&self.state);
        state.result = Some(result);
        let waker = state.waker.take();
        drop(state);
        self.has_result.notify_one();
        if let Some(waker) = waker {
            wake_guarded(waker);
        }
    }
}

/// A read that was given to the threads. Dropping it cancels the read, unless that has begun.
pub(super) struct Fetch<T> {
    fetchers: Arc<Fetchers>,
    /// The number of its job.
    number: u64,
    answer: Arc<Answer<T>>,
}

impl<T> Fetch<T> {
    /// Takes the result, if the read has ended. If that has panicked, the panic goes on in the caller.
    pub fn take(&self) -> Option<T> {
        let result = lock(&self.answer.state).result.take()?;
        Some(result.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    }

    /// Blocks until there is a result to take. If no thread has begun the read, the caller does it,
    /// and so never waits behind other readers.
    pub fn wait(&self) {
        if let Some(job) = self.fetchers.withdraw(self.number) {
            job();
        }
        let state = lock(&self.answer.state);
        drop(self.answer.has_result.wait_while(state, |state| state.result.is_none()));
    }

    /// Ready once there is a result to take.
    pub fn poll_ended(&self, context: &mut Context<'_>) -> Poll<()> {
        let mut waker = Some(context.waker().clone());
        let mut state = lock(&self.answer.state);
        if state.result.is_some() {
            return Poll::Ready(());
        }
        // The old waker is dropped after the guard.
        std::mem::swap(&mut state.waker, &mut waker);
        Poll::Pending
    }
}

impl<T> Drop for Fetch<T> {
    fn drop(&mut self) {
        if self.fetchers.process.is_current() {
            self.fetchers.withdraw(self.number);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_a_read_goes_to_its_reader_and_costs_no_thread() {
        let fetchers = Arc::new(Fetchers::new());
        for _ in 0..=MAX_THREADS {
            let fetch = fetchers.start::<()>(|| panic!("no memory")).unwrap();
            let state = lock(&fetch.answer.state);
            let patience = Duration::from_secs(60);
            drop(fetch.answer.has_result.wait_timeout_while(state, patience, |state| state.result.is_none()));
            let payload = panic::catch_unwind(AssertUnwindSafe(|| fetch.take())).unwrap_err();
            assert_eq!(payload.downcast_ref(), Some(&"no memory"));
        }
    }

    #[test]
    #[allow(unsafe_code)]
    fn a_forked_child_leaves_alone_a_lock_that_was_held_at_the_fork() {
        let fetchers = Arc::new(Fetchers::new());
        let fetch = fetchers.start(|| ()).unwrap();
        let held = lock(&fetchers.queue);
        let mut status = 0;
        // SAFETY: the child only allocates and frees before it exits, and the alarm ends it if it waits.
        // `status` outlives the call that fills it.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(20);
                drop(fetch);
                libc::_exit(if fetchers.start(|| ()).is_err() { 0 } else { 1 });
            }
            assert_eq!(libc::waitpid(child, &mut status, 0), child);
        }
        drop(held);
        assert_eq!(status, 0);
    }
}
