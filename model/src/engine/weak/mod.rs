//! The weak-memory engine: shuttle runs the threads, and this adds C++20's memory model.
//!
//! One sequence of choices decides an execution: which thread runs, which store each load reads, where
//! each store falls among its word's other stores, and which faults the disk has. A [`Driver`] makes
//! them depth-first, at random, from a fuzzer's bytes, or from a recording.
//!
//! | File | Holds |
//! |---|---|
//! | `memory` | The memory model. It makes no choices. |
//! | `word`, `copy`, `accesses`, `waits` | The door for every subject: accesses to words, fences, and ways to wait. |
//! | `backend`, `atomic`, `locks` | The same as a [`Sys`](walbuf::checking::Sys), where each call is a step. |
//! | `execution` | Who can run, and who runs next. |
//! | `fairness`, `endless` | Loops that wait for another thread, and loops that never end. |
//! | `decisions`, `choices`, `schedule` | How choices are asked for, who makes them, and how they are written down. |
//! | `reduction` | How a depth-first search skips what it has searched in another order. |
//! | `search`, `event` | Running many executions, and what is recorded of each. |
//!
//! It cannot produce load buffering, where a load reads a store that runs later, nor a spurious
//! wake-up or a time-out. SeqCst fences are modelled. A SeqCst access of the Rust code's is refused
//! as unsupported, and one of C's orders what it does on every processor.

mod accesses;
mod atomic;
mod backend;
mod choices;
mod copy;
mod decisions;
mod endless;
mod event;
mod execution;
mod fairness;
mod locks;
mod memory;
mod reduction;
mod schedule;
mod search;
mod waits;
mod word;

pub use atomic::WeakAtomic;
pub use backend::Weak;
pub use choices::{Bounds, Choice, Driver, UNBOUNDED};
pub use copy::{Copied, Scrutiny};
pub use event::{Event, Operation, Recording};
pub use execution::SiteUse;
pub use memory::MemoryModel;
pub use reduction::{MAX_ENTRIES, UNREDUCED_BOUND};
pub use schedule::Schedule;
pub use search::{Exploration, Failure, Search};
pub use waits::Spinlock;
pub use word::{Order, Word};
