//! The task's half of the waker protocol.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::waiters::Ticket;
use super::{Attention, Tasks};
use crate::ring::{Output, Ring};
use crate::sys::{Break, Site, Sys};
use crate::{Mark, Result};

/// The future of [`Tasks::reached`]. It has at most one waker in the queue, and takes it out when dropped.
pub struct Reached<'a, S: Sys, O: Output<S>> {
    tasks: &'a Tasks<S>,
    ring: &'a Ring<S, O>,
    mark: Mark,
    upto: u64,
    /// Its place in the queue, from the first time that it had to wait.
    ticket: Option<Ticket>,
}

impl<'a, S: Sys, O: Output<S>> Reached<'a, S, O> {
    pub fn new(tasks: &'a Tasks<S>, ring: &'a Ring<S, O>, mark: Mark, upto: u64) -> Self {
        Self { tasks, ring, mark, upto, ticket: None }
    }

    fn has_come(&self) -> bool {
        self.ring.mark(self.mark) >= self.upto
    }
}

impl<S: Sys, O: Output<S>> Future for Reached<'_, S, O> {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        if self.has_come() {
            return Poll::Ready(Ok(()));
        }
        let Self { tasks, ring, mark, upto, .. } = *self;
        // It is made before the guard, so an early return drops it after the guard.
        let waker = context.waker().clone();
        let mut state = tasks.state.lock(Site::LockTasks);
        // The mark may have moved, and the listener have looked for waiters, before we got the lock.
        if !S::broken(Break::LostTaskWakeup) && self.has_come() {
            return Poll::Ready(Ok(()));
        }
        if let Some(reason) = &state.stopped {
            return Poll::Ready(Err(reason.clone()));
        }
        let ticket = *self.ticket.get_or_insert_with(|| state.waiters.new_ticket(upto));
        let replaced = state.waiters.insert(mark, ticket, waker);
        let needed = Attention::needed_for(mark);
        let must_call = state.attention < needed;
        state.attention = state.attention.max(needed);
        drop(state);

        drop(replaced);
        if must_call {
            ring.call_listener();
        }
        Poll::Pending
    }
}

impl<S: Sys, O: Output<S>> Drop for Reached<'_, S, O> {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            // The guard is gone by the end of this statement, and the waker only after it.
            let _waker = self.tasks.state.lock(Site::LockTasks).waiters.remove(self.mark, ticket);
        }
    }
}
