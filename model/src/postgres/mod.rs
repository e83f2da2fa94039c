//! PostgreSQL's own C as a subject of the checker. docs/postgres.md is its guide.
//!
//! The tree's files are compiled with a sanitizer's hooks, and linked with the harness in model/harness. The
//! hooks call the weak-memory engine, so the searches, the specification, the shrinker and the traces are
//! those of the Rust ring.
//!
//! | File | Holds |
//! |---|---|
//! | `tree`, `build` | Recognising a tree, and making a library of it in the cache. |
//! | `library`, `places`, `abi`, `faults` | The loaded library: its scenarios, its lines, its types and its crashes. |
//! | `server` | Backends, shared memory, files and records, and what must hold of them. |
//! | `calls` | What the harness calls, in the engine's terms. |
//! | `search`, `self_test` | Searching one scenario, in a process of its own. |
//! | `barriers`, `coverage`, `limits` | What is weakened, what has run, and what a verdict rests on. |

// Running C is unsafe by nature. A tree that corrupts memory can only end the process that searches it.
#![allow(unsafe_code)]

mod abi;
mod barriers;
mod build;
mod calls;
mod coverage;
mod faults;
mod library;
mod limits;
mod places;
mod search;
mod self_test;
mod server;
mod tree;

pub use barriers::{Barrier, BarrierKind, Weakening};
pub use build::{Build, Compiler};
pub use coverage::{Coverage, Unreached};
pub use library::{Library, Script};
pub use limits::{ASSUMPTIONS, NOT_MODELLED};
pub use search::Subject;
pub use self_test::{SCENARIO as SELF_TEST_SCENARIO, SelfTest};
pub use server::cells::Steps;
pub use tree::Tree;
