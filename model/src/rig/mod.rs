//! The shipped code, wired to the specification. Scenarios call it through these.

mod log;
mod ring;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use log::{LogRig, LogSizes, Process};
pub use ring::{RingRig, tiny};

use crate::engine::Plan;

/// A plan whose threads share one subject.
pub struct Cast<T>(Arc<T>, Plan);

impl<T: Send + Sync + 'static> Cast<T> {
    /// Adds threads on `subject` to `plan`.
    pub(crate) fn new(subject: T, plan: Plan) -> Self {
        Self(Arc::new(subject), plan)
    }

    /// Adds a thread.
    pub fn thread(self, name: &'static str, body: impl FnOnce(&T) + Send + 'static) -> Self {
        let subject = Arc::clone(&self.0);
        Self(self.0, self.1.thread(name, move || body(&subject)))
    }

    /// Ends the plan with what runs after all threads.
    pub fn finish(self, finish: impl FnOnce(&T) + Send + 'static) -> Plan {
        let Self(subject, plan) = self;
        plan.finish(move || finish(&subject))
    }
}

/// Locks the specification's side. It is never held across a step, and orders no memory in the model.
pub(crate) fn unmodelled<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
