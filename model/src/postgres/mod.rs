//! PostgreSQL's own C as a subject of the checker. docs/postgres.md is its guide.
//!
//! The tree's files are compiled with a sanitizer's hooks, and linked with the harness in model/harness. The
//! hooks call the weak-memory engine, so the searches, the specification, the shrinker and the traces are
//! those of the Rust ring.
//!
//! | File | Holds |
//! |---|---|
//! | `trees/` | What is read from a tree's text: its version, its definitions and its list of modules. |
//! | `build/` | Making a library of a tree in the cache, and adding the files that a run turns out to need. |
//! | `host/` | Running that library as several backends: hooks, shared memory and waits. |
//! | `subsystems/` | The manifests, and each subsystem's specification. |
//! | `search`, `self_test` | Searching one scenario, in a process of its own. |
//! | `barriers`, `coverage`, `limits` | What is weakened, what has run, and what a verdict rests on. |

// Running C is unsafe by nature. A tree that corrupts memory can only end the process that searches it.
#![allow(unsafe_code)]

mod barriers;
mod build;
mod coverage;
mod host;
mod limits;
mod search;
mod self_test;
pub mod subsystems;
mod trees;

pub use barriers::{Barrier, BarrierKind, Weakening};
pub use build::{Build, Compiler, Extension, Linked};
pub use coverage::{Coverage, Unreached};
pub use host::cells::Steps;
pub use host::library::{Library, Script};
pub use limits::{ASSUMPTIONS, NOT_MODELLED};
pub use search::Subject;
pub use self_test::{SCENARIO as SELF_TEST_SCENARIO, SelfTest};
pub use trees::Tree;
