//! The shipped code, wired to the specification. Scenarios call it through these.

mod log;
mod pool;
mod ring;

use std::sync::Arc;

pub use log::{LogRig, LogSizes, Process, ReaderSetup};
pub use pool::{CrashingLog, DataFaults, Journal, PoolRig, PoolSizes};
pub use ring::{EXECUTOR_SITES, RingRig, TaskRig, tiny};

use crate::engine::Plan;

/// A plan in the making, whose threads share one rig.
pub struct PlanBuilder<T> {
    rig: Arc<T>,
    plan: Plan,
}

impl<T: Send + Sync + 'static> PlanBuilder<T> {
    /// Starts adding threads on `rig` to `plan`.
    pub(crate) fn new(rig: T, plan: Plan) -> Self {
        Self { rig: Arc::new(rig), plan }
    }

    /// Adds a thread.
    pub fn thread(mut self, name: &'static str, body: impl FnOnce(&T) + Send + 'static) -> Self {
        let rig = Arc::clone(&self.rig);
        self.plan = self.plan.thread(name, move || body(&rig));
        self
    }

    /// Ends the plan with what runs after all threads.
    pub fn finish(self, finish: impl FnOnce(&T) + Send + 'static) -> Plan {
        let Self { rig, plan } = self;
        plan.finish(move || finish(&rig))
    }
}
