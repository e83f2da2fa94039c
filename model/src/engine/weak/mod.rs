//! The weak-memory engine: shuttle runs the threads, and this adds C++20's release/acquire memory.
//!
//! One sequence of choices decides an execution: which thread runs, which store each load reads, and
//! which faults the disk has. A [`Driver`] makes them depth-first, at random, from a fuzzer's bytes,
//! or from a recording. There is no partial-order reduction to get wrong.
//!
//! It cannot produce:
//! - load buffering, where a load reads a store that runs later;
//! - a store that is ordered before an earlier one. Two unordered plain stores to one word are
//!   reported instead, so that no such order is possible in an execution that passes;
//! - a failed compare-and-set that reads a stale value;
//! - a spurious wake-up or a time-out.
//!
//! SeqCst fences are modelled. SeqCst accesses count as acquire and release only.

mod backend;
mod choices;
mod event;
mod execution;
mod memory;
mod search;

pub use backend::{Weak, WeakAtomic};
pub use choices::{Bounds, Choice, Driver, Schedule};
pub use event::{Event, Operation, Recording};
pub use execution::SiteUse;
pub use search::{Exploration, Search};
