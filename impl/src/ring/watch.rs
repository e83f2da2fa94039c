//! Waiting for a mark to move, and stopping the log, which ends every such wait.
//!
//! A sleeper looks at its mark under the watch's lock. The writer moves the mark and then takes that
//! lock to look for sleepers. So one of the two sees the other, and no wake-up is lost.
//!
//! One thread, the *listener*, waits on behalf of all async tasks. It sleeps until there is *news*,
//! which the same lock guards, and then looks at the marks for them. So the ring never runs a waker.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::{Output, Ring};
use crate::aligned::Padded;
use crate::sys::{Atomic, Break, Condvar, Mutex, Site, Sys, Var};
use crate::{Error, Mark, Result};

pub struct Watch<S: Sys> {
    /// The watch's lock.
    state: Mutex<S, State>,
    /// Where threads sleep until a mark moves or the log stops.
    changed: S::Condvar,
    /// Where the listener sleeps.
    news: S::Condvar,
    /// 1 once `state` has a reason for stopping, else 0. It lets a poll do without the lock.
    has_stopped: Padded<S::Atomic>,
}

/// What wakes the listener, besides the log's stopping.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interest {
    /// Only [`Ring::call_listener`].
    Calls,
    /// That, and each write-out.
    WriteOuts,
}

#[derive(Default)]
struct State {
    /// Why the log has stopped: it is closed or poisoned.
    stopped: Option<Error>,
    /// How many sleep until the next sync.
    awaiting_sync: usize,
    /// How many sleep until the next write.
    awaiting_write: usize,
    /// Whether there has been a write-out or a call since the listener last woke.
    has_news: bool,
    /// What the listener waits for, while it sleeps.
    listener: Option<Interest>,
}

impl State {
    fn sleepers(&mut self, mark: Mark) -> &mut usize {
        match mark {
            Mark::Flushed => &mut self.awaiting_sync,
            Mark::Written | Mark::Inserted => &mut self.awaiting_write,
        }
    }
}

impl<S: Sys> Watch<S> {
    pub fn new() -> Self {
        Self {
            state: Mutex::new(Var::Watch, State::default()),
            changed: S::Condvar::new(Var::Watch),
            news: S::Condvar::new(Var::Watch),
            has_stopped: Padded(S::Atomic::new(Var::Stopped, 0)),
        }
    }

    /// Follows a write-out, which says what it did.
    pub fn wake(&self, wrote: bool, synced: bool) {
        if !wrote && !synced {
            return;
        }
        let mut state = self.state.lock(Site::LockWatch);
        state.has_news = true;
        let State { awaiting_sync, awaiting_write, listener, .. } = *state;
        drop(state);
        if listener == Some(Interest::WriteOuts) {
            self.news.notify_one(Site::WakeListener);
        }
        if (synced && awaiting_sync > 0) || (wrote && awaiting_write > 0) {
            self.changed.notify_all(Site::WakeWatchers);
        }
    }

    /// Wakes every sleeper for good. The first reason stands, and is returned.
    fn stop(&self, reason: Error) -> Error {
        let mut state = self.state.lock(Site::LockWatch);
        let first = state.stopped.get_or_insert(reason).clone();
        // Relaxed: whoever sees this goes on to take the lock that we hold.
        self.has_stopped.store(Site::AnnounceStop, 1, Relaxed);
        let listener = state.listener;
        drop(state);
        self.changed.notify_all(Site::WakeWatchers);
        if listener.is_some() {
            self.news.notify_one(Site::WakeListener);
        }
        first
    }
}

impl<S: Sys, O: Output<S>> Ring<S, O> {
    /// Sleeps until `mark` is beyond `at` (true) or `deadline` has passed (false), and fails if the
    /// log has stopped short of that. Only a write-out wakes it; appends wake nobody.
    pub fn wait_beyond(&self, mark: Mark, at: u64, deadline: Option<Instant>) -> Result<bool> {
        let mut state = self.watch.state.lock(Site::LockWatch);
        // The caller has looked, but the mark may have moved before we got the lock.
        let mut is_beyond = !S::broken(Break::LostWakeup) && self.mark(mark) > at;
        while !is_beyond {
            if let Some(reason) = &state.stopped {
                return Err(reason.clone());
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(false);
            }
            *state.sleepers(mark) += 1;
            state = S::wait(Site::AwaitMark, &self.watch.changed, state, deadline);
            *state.sleepers(mark) -= 1;
            is_beyond = self.mark(mark) > at;
        }
        Ok(true)
    }

    /// [`Self::wait_beyond`] with no time to wait. It takes no lock until the log has stopped, so a
    /// reader that polls cannot hold up a commit.
    pub fn poll_beyond(&self, mark: Mark, at: u64) -> Result<bool> {
        // Relaxed: a stale 0 only makes the reader come back.
        if self.watch.has_stopped.load(Site::PeekStop, Relaxed) == 0 {
            return Ok(self.mark(mark) > at);
        }
        // This cannot sleep. Under the lock it sees the mark's last value, or else gives the reason.
        self.wait_beyond(mark, at, None)
    }

    /// The listener's sleep, until there is news or until `deadline`. It may end early, and fails once
    /// the log has stopped.
    pub fn wait_for_news(&self, interest: Interest, deadline: Option<Instant>) -> Result<()> {
        let mut state = self.watch.state.lock(Site::LockWatch);
        if !state.has_news && state.stopped.is_none() {
            state.listener = Some(interest);
            state = S::wait(Site::AwaitNews, &self.watch.news, state, deadline);
            state.listener = None;
        }
        state.has_news = false;
        match &state.stopped {
            Some(reason) => Err(reason.clone()),
            None => Ok(()),
        }
    }

    /// Ends the listener's sleep, or else its next one.
    pub fn call_listener(&self) {
        self.watch.state.lock(Site::LockWatch).has_news = true;
        self.watch.news.notify_one(Site::WakeListener);
    }

    /// Refuses new appends, flushes those that have begun, and wakes every waiter.
    pub fn close(&self) -> Result<()> {
        self.reservation.stop();
        if let Err(cause) = self.flush(self.reserved()) {
            // Even a transient failure is final here. Nothing may be written later, not even the records
            // before a hole, because by then the files may be another writer's.
            let error = self.poison(cause);
            self.writer.refuse(error.clone());
            return Err(error);
        }
        self.watch.stop(Error::Closed);
        Ok(())
    }

    /// Stops the log for good, and returns the error that everyone gets from here on. Records that
    /// are whole may still be flushed, unless it is the writer that has failed.
    pub(crate) fn poison(&self, cause: Error) -> Error {
        // In this order, so that an append that is refused finds the cause.
        let error = self.watch.stop(Error::Poisoned { cause: Arc::new(cause) });
        self.reservation.stop();
        error
    }

    /// The error for a call that was refused. A close refuses appends before it has a reason on record.
    pub(super) fn why_stopped(&self) -> Error {
        self.check_open().err().unwrap_or(Error::Closed)
    }

    /// Fails once the log is closed or poisoned.
    pub fn check_open(&self) -> Result<()> {
        match &self.watch.state.lock(Site::LockWatch).stopped {
            Some(reason) => Err(reason.clone()),
            None => Ok(()),
        }
    }
}
