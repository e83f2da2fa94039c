//! Async tasks on a tiny ring, each on an executor that sleeps until its waker is run.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use walbuf::checking::{Attempt, Condvar, Geometry, Mutex, Site, SiteDescription, SiteKind, Tasks, Var};
use walbuf::{EndLsn, Mark};

use super::RingRig;
use crate::buffers;
use crate::engine::Engine;
use crate::engine::observer::{reach, violate};
use crate::property::{Property, lsn};
use crate::rig::PlanBuilder;

static LOCK: SiteDescription = SiteDescription::new("LockExecutor", SiteKind::Lock, "executor").hidden();
static PARK: SiteDescription = SiteDescription::new("Park", SiteKind::Wait, "executor");
static UNPARK: SiteDescription = SiteDescription::new("Unpark", SiteKind::Wake, "executor");

/// The executor's own steps, which are no part of the library or of its proof.
pub static EXECUTOR_SITES: [Site; 3] = [Site::new(&LOCK), Site::new(&PARK), Site::new(&UNPARK)];

/// Runs one future on the calling thread. A lost wake-up leaves it asleep for ever.
struct Executor<S: Engine> {
    is_woken: Mutex<S, bool>,
    woken: S::Condvar,
}

impl<S: Engine> Wake for Executor<S> {
    fn wake(self: Arc<Self>) {
        *self.is_woken.lock(Site::new(&LOCK)) = true;
        self.woken.notify_one(Site::new(&UNPARK));
    }
}

impl<S: Engine> Executor<S> {
    fn block_on<T>(self: &Arc<Self>, future: impl Future<Output = T>) -> T {
        let waker = Waker::from(Arc::clone(self));
        let mut future = pin!(future);
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return output;
            }
            reach("the task waits");
            let mut is_woken = self.is_woken.lock(Site::new(&LOCK));
            while !*is_woken {
                is_woken = S::wait(Site::new(&PARK), &self.woken, is_woken, None);
            }
            *is_woken = false;
        }
    }
}

/// A ring, its tasks' queue, and the executor of one task.
pub struct TaskRig<S: Engine> {
    /// The ring, for threads that block.
    pub ring: RingRig<S>,
    tasks: Tasks<S>,
    executor: Arc<Executor<S>>,
}

impl<S: Engine> TaskRig<S> {
    /// An empty log that starts at position 0.
    pub fn new(geometry: Geometry) -> Self {
        let executor =
            Executor { is_woken: Mutex::new(Var::Tasks, false), woken: S::Condvar::new(Var::Tasks) };
        Self { ring: RingRig::new(geometry), tasks: Tasks::default(), executor: Arc::new(executor) }
    }

    /// Ends the setup, with the listener as the first thread. It runs until the log stops.
    pub fn plan(self) -> PlanBuilder<Self> {
        let plan = buffers::ring_plan(*self.ring.ring.geometry());
        PlanBuilder::new(self, plan).thread("listener", |rig| rig.tasks.listen(&rig.ring.ring, Waker::wake))
    }

    /// The background writer with no timer, so that it acts only when it is called.
    pub fn serve(&self) {
        while self.tasks.serve(&self.ring.ring, None).is_ok() {}
    }

    /// Waits until `mark` has reached `upto`, or the log has stopped.
    pub fn await_mark(&self, mark: Mark, upto: u64) {
        let reached = self.executor.block_on(self.tasks.reached(&self.ring.ring, mark, upto));
        if self.ring.unless_stopped(reached).is_some() && !self.ring.has_reached(mark, upto) {
            violate(Property::Progress, format!("A task's wait ends with its mark short of {}.", lsn(upto)));
        }
    }

    /// Does `work` while another future waits for a flush that never comes, and then drops that future.
    /// No other task may be waiting by then.
    pub fn beside_a_waiter(&self, work: impl FnOnce()) {
        let mut waiter = Box::pin(self.tasks.reached(&self.ring.ring, Mark::Flushed, u64::MAX));
        let _ = waiter.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        work();
        drop(waiter);
        if self.tasks.waiting() > 0 {
            violate(Property::Progress, "A future that was dropped still has a waker in the queue.".into());
        }
    }

    /// Commits up to `upto` through the background writer.
    pub fn flush(&self, upto: u64) {
        let flushed = self.executor.block_on(self.tasks.flush(&self.ring.ring, EndLsn(upto)));
        if self.ring.unless_stopped(flushed).is_some() {
            self.ring.check_durable("An async flush ends", upto);
        }
    }

    /// Asks for a commit up to `upto`, and drops the future.
    pub fn ask_for_flush(&self, upto: u64) {
        let flush = pin!(self.tasks.flush(&self.ring.ring, EndLsn(upto)));
        if flush.poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            reach("a second task asks");
        }
    }

    /// Appends `len` bytes, and waits for room as a task.
    pub fn append(&self, len: u64) {
        let attempt = || {
            let attempt = self.ring.try_append(len);
            if matches!(attempt, Ok(Attempt::Full { .. })) {
                reach("the ring is full");
            }
            attempt
        };
        self.ring.unless_stopped(self.executor.block_on(self.tasks.append(&self.ring.ring, attempt)));
    }

    /// Closes the log, which ends the listener and the background writer.
    pub fn close(&self) {
        self.ring.close();
        self.tasks.call_writer();
    }
}
