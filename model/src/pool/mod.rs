//! The page pool under check: the shipped code on a simulated data file, over a real log.

mod host;
mod journal;
mod rig;
mod workload;

pub use host::DataFaults;
pub use journal::{CrashingLog, Journal};
pub use rig::{PoolRig, Sizes};
pub use workload::PoolWork;

use crate::fuzz::{assert_holds, execute, sabotage};

/// The fuzz target: a pool's sizes and method, a workload, its schedule, its completion orders, its
/// faults and its crash.
pub fn fuzz(bytes: &[u8]) {
    assert_holds(execute(bytes, sabotage(), PoolWork::plan));
}
