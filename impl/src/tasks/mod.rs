//! Async waits on a ring: the waker protocol. It needs no runtime, only two threads of the log's own.
//!
//! A task that needs a mark to reach a position leaves its waker in a queue here. It never sleeps or
//! does I/O, and holds no insertion lock and no reserved space while it waits.
//!
//! | Thread | Runs | Does |
//! |---|---|---|
//! | The background writer | [`Tasks::serve`] | The commits and writes that tasks ask for |
//! | The listener | [`Tasks::listen`] | Wakes the tasks whose marks have come, whoever moved them |
//!
//! **No wake-up is lost.** A task looks at its mark under the tasks' lock, and leaves its waker before
//! it unlocks. A write-out moves the mark and then gives the listener news, after which the listener
//! looks at the marks under that same lock. So the task sees the mark, or the listener sees the task.
//! A listener with nobody to wake stops hearing of write-outs, and the next task to wait calls it.
//!
//! **Wakers run outside every lock**, on the listener, and are cloned and dropped outside them too.
//! The tasks' lock is held alone, and never during I/O.

mod reached;
mod waiters;

use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use reached::Reached;
use waiters::Waiters;

use crate::ring::{Attempt, Interest, Output, Ring};
use crate::sys::{Break, Condvar, Mutex, Site, Sys, Var};
use crate::{EndLsn, Error, Mark, Result};

/// Appends wake nobody, so whoever waits for [`Mark::Inserted`] looks again this often.
pub const POLL: Duration = Duration::from_millis(1);

/// The tasks that wait on one ring. Every call must be given that ring.
pub struct Tasks<S: Sys> {
    /// The tasks' lock.
    state: Mutex<S, State>,
    /// Where the background writer sleeps.
    writer_called: S::Condvar,
}

#[derive(Default)]
struct State {
    waiters: Waiters,
    /// How closely the listener watches, or will once it has answered a call.
    attention: Attention,
    /// Why the log has stopped. Once it is set, the listener has ended and nobody may wait.
    stopped: Option<Error>,
    /// The highest position that a task has asked to be made durable.
    commit_goal: u64,
    /// Whether the background writer has been called since it last woke.
    is_writer_called: bool,
}

/// How closely the listener watches the ring. Each level includes those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Attention {
    /// It wakes only when called, so a log without async users pays nothing for it.
    #[default]
    Idle,
    /// It wakes at each write-out.
    WriteOuts,
    /// It also scans the insertion locks, every [`POLL`].
    Insertions,
}

impl Attention {
    fn needed_for(mark: Mark) -> Self {
        match mark {
            Mark::Flushed | Mark::Written => Self::WriteOuts,
            Mark::Inserted => Self::Insertions,
        }
    }
}

impl<S: Sys> Default for Tasks<S> {
    fn default() -> Self {
        Self { state: Mutex::new(Var::Tasks, State::default()), writer_called: S::Condvar::new(Var::Tasks) }
    }
}

impl<S: Sys> Tasks<S> {
    /// Waits until `mark` has reached `upto`, and fails if the log stops short of that.
    pub async fn reached(&self, ring: &Ring<S, impl Output<S>>, mark: Mark, upto: u64) -> Result<()> {
        Reached::new(self, ring, mark, upto).await
    }

    /// Has the background writer make the log durable up to `upto`, and waits for that.
    pub async fn flush(&self, ring: &Ring<S, impl Output<S>>, upto: EndLsn) -> Result<()> {
        if ring.mark(Mark::Flushed) >= upto.0 {
            return Ok(());
        }
        let end = ring.reserved();
        if upto > end {
            return Err(Error::BeyondEnd { lsn: upto.into(), end: end.into() });
        }
        self.ask_writer(upto.0);
        self.reached(ring, Mark::Flushed, upto.0).await
    }

    /// Repeats an append that must not wait, each time that it may succeed, until it is made.
    pub async fn append<T>(
        &self,
        ring: &Ring<S, impl Output<S>>,
        mut try_append: impl FnMut() -> Result<Attempt<T>>,
    ) -> Result<T> {
        let mut spins_left = S::SPINS;
        loop {
            match try_append()? {
                Attempt::Made(made) => return Ok(made),
                Attempt::Full { needs_written } => {
                    self.call_writer();
                    self.reached(ring, Mark::Written, needs_written).await?;
                }
                Attempt::Busy => {
                    // A lock is mostly free again at once. If not, its holder waits for the disk.
                    match spins_left.checked_sub(1) {
                        Some(fewer) => spins_left = fewer,
                        None => self.reached(ring, Mark::Inserted, ring.reserved().0).await?,
                    }
                    yield_now().await;
                }
            }
        }
    }

    /// How many tasks wait.
    #[cfg(feature = "checking")]
    pub fn waiting(&self) -> usize {
        self.state.lock(Site::LockTasks).waiters.count()
    }

    /// Makes the background writer begin a round.
    pub fn call_writer(&self) {
        self.ask_writer(0);
    }

    fn ask_writer(&self, commit_goal: u64) {
        let mut state = self.state.lock(Site::LockTasks);
        if commit_goal > state.commit_goal || (commit_goal > 0 && S::broken(Break::LastCommitGoal)) {
            state.commit_goal = commit_goal;
        }
        let was_called = std::mem::replace(&mut state.is_writer_called, true);
        drop(state);
        if !was_called {
            self.writer_called.notify_one(Site::WakeWriter);
        }
    }

    /// The background writer's round: sleeps until it is called or until `deadline`, commits what tasks
    /// have asked for, and writes some pages. It says whether more is left, and fails once the log has stopped.
    ///
    /// A failure of the disk either stops the log, which every task is told, or is transient. So each
    /// is left for a later round to meet again.
    pub fn serve(&self, ring: &Ring<S, impl Output<S>>, deadline: Option<Instant>) -> Result<bool> {
        let mut state = self.state.lock(Site::LockTasks);
        if !state.is_writer_called {
            state = S::wait(Site::AwaitCall, &self.writer_called, state, deadline);
        }
        state.is_writer_called = false;
        let commit_goal = EndLsn(state.commit_goal);
        drop(state);

        ring.check_open()?;
        let _ = ring.flush(commit_goal);
        Ok(ring.write_next().unwrap_or(false))
    }

    /// The listener's life: passes each waker to `wake` when its time has come, until the log stops.
    pub fn listen(&self, ring: &Ring<S, impl Output<S>>, wake: impl Fn(Waker)) {
        let mut attention = Attention::Idle;
        loop {
            let news = match attention {
                Attention::Idle => ring.wait_for_news(Interest::Calls, None),
                Attention::WriteOuts => ring.wait_for_news(Interest::WriteOuts, None),
                Attention::Insertions => ring
                    .wait_for_news(Interest::WriteOuts, Some(Instant::now() + POLL))
                    .and_then(|()| ring.poll_insertions()),
            };

            let mut state = self.state.lock(Site::LockTasks);
            // This counts those who are about to be woken, since they tend to come back at once.
            attention = state.waiters.marks().map(Attention::needed_for).max().unwrap_or_default();
            state.attention = attention;
            state.stopped = news.clone().err();
            let due =
                state.waiters.take_reached(|mark| if news.is_ok() { ring.mark(mark) } else { u64::MAX });
            drop(state);

            for waker in due {
                wake(waker);
            }
            if news.is_err() {
                return;
            }
        }
    }
}

/// Lets the executor run its other tasks first.
pub async fn yield_now() {
    let mut has_yielded = false;
    std::future::poll_fn(|context| {
        if has_yielded {
            return Poll::Ready(());
        }
        has_yielded = true;
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// Runs a waker on one of the log's threads, which other tasks rely on. A panic in it has been
/// reported by the panic hook, and ends only this call.
pub fn wake_guarded(waker: Waker) {
    let _ = std::panic::catch_unwind(|| waker.wake());
}
